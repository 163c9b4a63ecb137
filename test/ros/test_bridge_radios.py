"""The ESP32, Nexmon, Atheros, wpa and ranging sources, through the bridge into a subscriber."""

import os
import select
import socket
import struct
import tty

import numpy as np
import pytest
from ssp_localization.msg import CsiFrame, CsiLinks, RangedScan, RssiScan

A, B = "00:00:5e:00:53:0a", "00:00:5e:00:53:0b"
BOOT = b"\xff\xfe\x00ets Jun  8 2016 00:22:57\r\nrst:0x1 (POWERON_RESET)\r\nready\r\n"


class Board:
    """A pseudo-terminal behind a link, as a board is in /dev/serial/by-id."""

    def __init__(self, link):
        self.link = link
        self.plug_in()

    def plug_in(self):
        self._ours, self._theirs = os.openpty()
        tty.setraw(self._theirs)
        self.link.symlink_to(os.ttyname(self._theirs))

    def unplug(self):
        self.link.unlink()
        os.close(self._ours)
        os.close(self._theirs)

    def commands(self):
        waiting = select.select([self._ours], [], [], 0)[0]
        return os.read(self._ours, 4096).split() if waiting else []

    def write(self, data):
        for byte in data:
            os.write(self._ours, bytes([byte]))


@pytest.fixture
def board(tmp_path):
    board = Board(tmp_path / "board")
    yield board
    board.unplug()


def start(ros, topic, sign, **parameters):
    """A message published before discovery ends would reach no one."""
    bridge = ros.start("bridge", **parameters)
    ros.wait(lambda: sign in bridge.output and ros.node.count_publishers(topic))
    ros.diagnostic("bridge: source")


def links(message):
    return [(link.transmitter, len(link.rssi), link.subcarriers) for link in message.links]


def test_esp_at_survives_boot_logs_and_unplugging(ros, board):
    def answer():
        for command in board.commands():
            rows = f'+CWLAP:(-61,"{A}",6)\r\n' * (command == b"AT+CWLAP")
            board.write(BOOT * (command == b"AT") + command + f"\r\n{rows}\r\nOK\r\n".encode())

    scans = ros.collect(RssiScan, "wifi/scan")
    ros.start("bridge", source="esp32", serial=board.link, interval=0.2)
    (reading,) = ros.wait(lambda: scans, answer)[0].readings
    assert (reading.bssid, reading.rssi, reading.frequency) == (A, -61, 2437)
    board.unplug()
    ros.diagnostic("bridge: source", "plug")
    scans.clear()
    board.plug_in()
    ros.wait(lambda: scans, answer)


def test_an_esp32s_csi_keeps_its_transmitters_apart(ros, board):
    def send():
        board.commands()
        board.write(BOOT)
        for sender in (A, B, A):
            numbers = ",".join(["3", "4"] * 64)
            board.write(f'CSI_DATA,1,{sender},-50,{"0," * 18}128,0,"[{numbers}]"\n'.encode())

    messages = ros.collect(CsiLinks, "wifi/csi/full")
    bridge = ros.start("bridge", source="esp32", serial=board.link, packets=2)
    ros.wait(board.commands)
    ros.wait(lambda: [(A, 2, 62), (B, 1, 62)] in map(links, messages), send)
    assert bridge.stop() == 0


def test_nexmon_over_udp_goes_on_after_garbage(ros):
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    full = ros.collect(CsiLinks, "wifi/csi/full")
    start(ros, "/wifi/csi/full", "listening", source="nexmon", port=address[1], packets=3)
    with socket.socket(type=socket.SOCK_DGRAM) as firmware:
        for sequence, antenna in np.ndindex(3, 2):
            fields = 0x1111, -50, bytes.fromhex("00005e00530a"), sequence, antenna, 0x1006, 0x65
            datagram = struct.pack("<Hbx6s4H128h", *fields, *[3 + 3 * antenna, 0] * 64)
            for data in (datagram[: 50 * sequence], bytes(300), datagram):
                firmware.sendto(data, address)
    first = ros.wait(lambda: full)[0]
    assert links(first) == [(A, 3, 52)]
    amplitude = first.links[0].amplitude
    assert np.divide(amplitude[1::2], amplitude[::2]) == pytest.approx(2)


def test_a_growing_atheros_log(ros, tmp_path):
    frames = ros.collect(CsiFrame, "wifi/csi")
    with (tmp_path / "log").open("wb", buffering=0) as log:
        start(ros, "/wifi/csi", "following", source="atheros", file=log.name, follow=True)
        for number in range(10):
            status = struct.pack("<HQHH4x4B3xH", 165, 1000 * number, 140, 2437, 56, 1, 1, 45, 0)
            for byte in status + b"\x01" * 140:
                log.write(bytes([byte]))
    (frame,) = ros.wait(lambda: frames)
    assert (frame.subcarriers, frame.antennas, list(frame.rssi)) == (56, 1, [-50] * 10)


@pytest.mark.parametrize(
    ("source", "program", "printed", "ranges"),
    [
        ("wpa", "wpa_cli", f"id=0\nbssid={A}\nfreq=2412\nlevel=-70\nage=0\n####", []),
        (
            "iw",
            "iw",
            f"BSS {A}\n freq: 2412\n signal: -70.00 dBm\n last seen: 0 ms ago\n * FTM Responder\n"
            f" Peer {A}: status=0 (SUCCESS)\n  DIST_AVG: $(($$ % 9999))",
            [A],
        ),
    ],
    ids=["wpa", "iw with ranges"],
)
def test_ranges_choose_the_topic(ros, tmp_path, monkeypatch, source, program, printed, ranges):
    (tmp_path / program).write_text(f'#!/bin/sh\necho "{printed}"\n')
    (tmp_path / program).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    scans, full = ros.collect(RssiScan, "wifi/scan"), ros.collect(RangedScan, "wifi/scan/full")
    ros.start("bridge", source=source, ranges=True)
    first = ros.wait(lambda: full if ranges else scans)[0]
    assert first.readings[0].rssi == -70
    assert [each.bssid for each in getattr(first, "ranges", [])] == ranges
    assert ranges or not full
