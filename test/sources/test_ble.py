"""Bluetooth beacons: their names, ESP-AT's lines, and bleak's reports."""

import asyncio
import os
import threading
import tty

import pytest

from ssp_localization.sources.beacon_names import BeaconNames, advertised
from ssp_localization.sources.esp32 import at
from ssp_localization.sources.selection import AddressFilter

UUID = "00112233445566778899aabbccddeeff"
IBEACON = f"0201061aff4c000215{UUID}0001ff02c5"
EDDYSTONE = "0303aafe1516aafe00bf0102030405060708090aa1a2a3a4a5a6"
TELEMETRY = "0303aafe1116aafe20000bb8170000000001000000ff"
PHONE = "02011a0aff4c001005071c3024dc"
PUBLIC, STATIC = "00:00:5e:00:53:0a", "c0:00:5e:00:53:0b"
RESOLVABLE, UNRESOLVABLE = "5b:00:5e:00:53:0c", "1b:00:5e:00:53:0d"
ANSWER = (
    f'+BLESCAN:"{RESOLVABLE}",-60,{IBEACON},,1\r\nOK\r\n+BLESCAN:{RESOLVABLE},-65,{IBEACON},,1\r\n'
    f'+BLESCAN:"{UNRESOLVABLE}",-40,{PHONE},,1\r\n+BLESCAN:"{PUBLIC}",-70,,,0\r\n'
    f'+BLESCAN:"{PUBLIC}",127,,,0\r\n+BLESCANDONE\r\n'
)
LEVELS = {f"ble:ibeacon:{UUID}:1:65282": -62.5, f"ble:{PUBLIC}": -70}


def levels(scan):
    return dict(zip(scan.bssids, scan.rssi.tolist(), strict=True))


@pytest.mark.parametrize(
    ("address", "is_random", "data", "name"),
    [
        (RESOLVABLE, True, IBEACON, f"ble:ibeacon:{UUID}:1:65282"),
        (STATIC, True, EDDYSTONE, "ble:eddystone:0102030405060708090a:a1a2a3a4a5a6"),
        (STATIC.upper(), True, TELEMETRY, f"ble:{STATIC}"),
        (PUBLIC, False, "", f"ble:{PUBLIC}"),
        (RESOLVABLE, True, PHONE, ""),
        (UNRESOLVABLE, True, IBEACON[:-4], ""),
        (UNRESOLVABLE, True, "01ff0116ff", ""),
    ],
)
def test_names(address, is_random, data, name):
    assert BeaconNames().name(address, is_random, *advertised(bytes.fromhex(data))) == name


def test_a_beacon_keeps_its_name_in_its_other_advertisements():
    names = BeaconNames()
    first, second = (
        names.name(STATIC, True, *advertised(bytes.fromhex(data)))
        for data in (EDDYSTONE, TELEMETRY)
    )
    assert first == second


def test_beacons_can_be_allowed_and_denied():
    admits = AddressFilter(["BLE:ibeacon:*"], ["ble:ibeacon:*:1:23"]).admits
    names = f"ble:ibeacon:{UUID}:12:3", f"ble:ibeacon:{UUID}:1:23", f"ble:{PUBLIC}", PUBLIC
    assert [admits(name) for name in names] == [True, False, False, False]


def test_a_saved_session_of_esp_at():
    sweeps = at.parse_beacons(ANSWER * 2)
    assert [{r.bssid: r.rssi for r in sweep.readings} for sweep in sweeps] == [LEVELS] * 2


@pytest.fixture
def board():
    """The port of a board with ESP-AT, and the commands that it has had."""
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    commands = []
    answers = {"AT+BLESCAN=1,1": ANSWER, "AT+CWLAP": f'+CWLAP:(-61,"{PUBLIC}",6)\r\nOK\r\n'}

    def serve():
        with open(ours, "rb", closefd=False) as lines:
            while (command := lines.readline().decode().strip()) != "end":
                commands.append(command)
                os.write(ours, answers.get(command, "OK\r\n").encode())

    (thread := threading.Thread(target=serve)).start()
    yield os.ttyname(theirs), commands
    os.write(theirs, b"\nend\n")
    thread.join()
    os.close(ours)
    os.close(theirs)


def test_a_board_scans_for_beacons_alone(listener, board):
    port, commands = board
    scans = listener(f"ble:{port}", interval=0).run(scans=2).scans
    assert [(scan.device, levels(scan)) for scan in scans[:2]] == [("ble", LEVELS)] * 2
    assert ("AT+BLEINIT=1" in commands, "AT+CWLAP" in commands) == (True, False)


def test_a_board_takes_turns_between_wifi_and_bluetooth(listener, board):
    both = listener("esp32", serial=board[0], bluetooth=True, device="mast").run(scans=2)
    assert [(scan.device, levels(scan)) for scan in both.scans[:2]] == [
        ("mast", {PUBLIC: -61}),
        ("ble@mast", LEVELS),
    ]


def test_bleaks_reports_are_averaged_and_a_failure_is_retried(listener, monkeypatch):
    bleak = pytest.importorskip("bleak")
    started = []

    class Scanner:
        def __init__(self, hear, bluez):
            self.hear = hear
            started.append(bluez)

        async def start(self):
            if len(started) == 1:
                raise bleak.exc.BleakError("No powered Bluetooth adapters found.")
            asyncio.get_running_loop().call_later(0.05, self.report)

        async def stop(self):
            pass

        def report(self):
            by_company, _ = advertised(bytes.fromhex(IBEACON))
            for address, kind, data, rssi in (
                (RESOLVABLE, "random", by_company, -60),
                (RESOLVABLE, "random", by_company, -65),
                (UNRESOLVABLE, "random", {}, -40),
                (PUBLIC, "public", {}, -70),
                (PUBLIC, "public", {}, -127),
            ):
                device = bleak.BLEDevice(address.upper(), None, {"props": {"AddressType": kind}})
                self.hear(device, bleak.AdvertisementData(None, data, {}, [], None, rssi, ()))

    monkeypatch.setattr(bleak, "BleakScanner", Scanner)
    ble = listener("ble:hci1", interval=0.2).run(scans=1, told="bluetoothctl power on")
    assert (ble.scans[0].device, levels(ble.scans[0])) == ("hci1", LEVELS)
    assert started[1] == {"filters": {"DuplicateData": True}, "adapter": "hci1"}
