"""Each source, through the bridge's process, into a subscriber."""

import asyncio
import os
import socket
import struct
import time
from pathlib import Path

import aiohttp
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from nav_msgs.msg import Odometry
from rosgraph_msgs.msg import Clock
from ssp_localization.msg import CsiFrame, RssiScan, SurveyStatus

from benchmarks.captures import frame, pcap
from ssp_localization.core.pose import Pose
from ssp_localization.formats.survey_file import read_survey
from ssp_localization.ros.convert import odometry_message, scan_from_message, seconds, stamp_message
from ssp_localization.ros.node import LATCHED
from ssp_localization.ros.processes import node_command
from ssp_localization.sources.logs import read_csi_scans

BSSID = "00:00:5e:00:53:0a"
IW = f"printf 'BSS {BSSID}(on wlan0)\\n\\tsignal: -70.00 dBm\\n\\tlast seen: 500 ms ago\\n'"


@pytest.fixture
def on_path(tmp_path, monkeypatch):
    def install(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    return install


@pytest.fixture
def log(tmp_path):
    """200 packets of random CSI for 3 antennas, 1 ms apart."""
    random = np.random.default_rng(0)
    header = struct.Struct("<I4x5BbBBH2x")
    (tmp_path / "csi.dat").write_bytes(
        b"".join(
            b"\x00\xd5\xbb"
            + header.pack(1000 * n, 3, 1, 40, 41, 42, -90, 30, 36, 192)
            + random.bytes(192)
            for n in range(200)
        )
    )
    return tmp_path / "csi.dat"


def records(log):
    data = log.read_bytes()
    return [data[start : start + 215] for start in range(0, len(data), 215)]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def ready(ros, bridge, topic, sign="listening"):
    """A message published before discovery ends would reach no one."""
    ros.wait(lambda: sign in bridge.output and ros.node.count_publishers(topic))
    ros.diagnostic("bridge: source")


def assert_whole_log(scans, log):
    expected = list(read_csi_scans(log))
    for field in ("amplitude", "phase", "rssi"):
        got, wanted = ([getattr(scan, field) for scan in some] for some in (scans, expected))
        np.testing.assert_allclose(got, wanted, atol=1e-5)
    assert np.diff([scan.stamp for scan in scans]).min() > 0
    assert abs(scans[-1].stamp - time.time()) < 120


def receive_whole_log(ros, frames, log):
    ros.wait(lambda: len(frames) >= 20)
    assert_whole_log([scan_from_message(frame) for frame in frames], log)


@pytest.mark.parametrize(
    ("source", "script"),
    [
        ("iw", IW),
        ("adb", f"echo '  {BSSID}  2412  -70(0:-72/1:-75)  0.500  secret  [ESS]'"),
        ("nmcli", "printf '%s\\n' '" + BSSID.upper().replace(":", "\\:") + ":2412 MHz:50'"),
    ],
    ids=["iw", "adb", "nmcli"],
)
def test_a_program_feeds_a_subscriber(ros, on_path, tmp_path, source, script):
    on_path(source, f"[ -e {tmp_path}/go ] || exit 1\n{script}")
    scans = ros.collect(RssiScan, "robot/wifi/scan")
    ros.start("bridge", namespace="robot", source=source, device="mast", frame_id="/antenna")
    ros.wait(lambda: ros.node.count_publishers("/robot/wifi/scan"))
    ros.diagnostic("robot/bridge: source", "failed with code 1", DiagnosticStatus.ERROR)
    before = time.time()
    (tmp_path / "go").touch()
    scan = ros.wait(lambda: scans)[0]
    assert [(reading.bssid, reading.rssi) for reading in scan.readings] == [(BSSID, -70)]
    assert (scan.device, scan.header.frame_id) == ("mast", "antenna")
    assert before - 2 < seconds(scan.header.stamp) < time.time()


def test_a_hanging_program_blocks_nothing_and_ends_with_the_node(ros, on_path, tmp_path):
    on_path("iw", f"echo $$ > {tmp_path}/new; mv {tmp_path}/new {tmp_path}/pid; exec sleep 600")
    bridge = ros.start("bridge", source="iw", timeout=600)
    ros.wait((tmp_path / "pid").exists)
    ros.diagnostic("bridge: source", "waiting")
    assert bridge.stop() == 0
    assert not Path("/proc", (tmp_path / "pid").read_text().strip()).exists()


def test_scans_are_stamped_on_simulated_time(ros, on_path):
    on_path("iw", IW)
    scans = ros.collect(RssiScan, "wifi/scan")
    ros.start("bridge", source="iw", use_sim_time=True)
    ros.diagnostic("bridge: source", "/clock")
    assert not scans
    clock = ros.publisher(Clock, "/clock")
    ros.wait(lambda: scans, repeat=lambda: clock.publish(Clock(clock=stamp_message(1000.0))))
    assert 990 < seconds(scans[0].header.stamp) <= 999.5
    ros.diagnostic("bridge: source", "1 access point heard", DiagnosticStatus.OK)


def test_phones_feed_a_subscriber(ros, monkeypatch):
    monkeypatch.setenv("SSP_TOKEN", "swordfish")
    port, scans = free_port(), ros.collect(RssiScan, "wifi/scan")
    ready(ros, ros.start("bridge", source="http", port=port), "/wifi/scan")
    find3 = {"f": "lab", "d": "pixel", "l": "", "t": 1, "s": {"wifi": {BSSID: -40}}}

    async def phones():
        url = f"http://127.0.0.1:{port}/swordfish"
        async with aiohttp.ClientSession() as web, web.ws_connect(f"{url}/ws?device=pixel") as app:
            await web.post(f"{url}/data", data="{")
            await web.post(f"{url}/data", json=find3)
            assert await app.receive_json(timeout=60) == {"sensors": find3}
            for since_boot in (10**8, 10**9):
                termux = [{"bssid": BSSID, "rssi": -60, "timestamp": since_boot}]
                await web.post(f"{url}/data?device=moto", json=termux)

    asyncio.run(phones())
    ros.wait(lambda: len(scans) == 2)
    assert [(s.device, s.readings[0].rssi) for s in scans] == [("pixel", -40), ("moto", -60)]


@pytest.mark.parametrize("speed", [1, 0])
def test_a_finished_log_waits_for_its_subscriber(ros, log, speed):
    ros.start("bridge", source="csitool", file=log, speed=speed)
    ros.diagnostic("bridge: source", "waiting for a subscriber")
    frames = ros.collect(CsiFrame, "wifi/csi")
    receive_whole_log(ros, frames, log)
    ros.diagnostic("bridge: source", "200 CSI packets", DiagnosticStatus.OK)


def test_a_growing_log_feeds_a_subscriber(ros, log, tmp_path):
    growing, frames = tmp_path / "growing.dat", ros.collect(CsiFrame, "wifi/csi")
    with growing.open("wb", buffering=0) as logger, log.open("rb") as packets:
        bridge = ros.start("bridge", source="csitool", file=growing, follow=True)
        ready(ros, bridge, "/wifi/csi", "following")
        while burst := packets.read(4096):
            logger.write(burst)
    receive_whole_log(ros, frames, log)


@pytest.mark.parametrize("step", [1, -1], ids=["big-endian", "little-endian"])
def test_tcp_feeds_a_subscriber(ros, log, step):
    port, frames = free_port(), ros.collect(CsiFrame, "wifi/csi")
    bridge = ros.start("bridge", source="csitool", port=port)
    ready(ros, bridge, "/wifi/csi")
    with socket.create_connection(("127.0.0.1", port)) as card:
        for record in records(log):
            card.sendall(record[:2][::step] + record[2:])
        receive_whole_log(ros, frames, log)
        assert bridge.stop() == 0


def test_netlink_feeds_a_subscriber(ros, log):
    kernel, theirs = socket.socketpair(type=socket.SOCK_DGRAM)
    python, flag, program, *rest = node_command(
        "bridge", {"source": "csitool", "transport": "netlink"}
    )
    pair = (
        "import socket; from ssp_localization.sources.csitool import netlink; "
        f"netlink.connect = lambda group: socket.socket(fileno={theirs.fileno()}); "
    )
    frames = ros.collect(CsiFrame, "wifi/csi")
    with kernel, theirs:
        bridge = ros.execute(python, flag, pair + program, *rest, pass_fds=[theirs.fileno()])
        ready(ros, bridge, "/wifi/csi", "")
        kernel.settimeout(60)
        for record in records(log):
            kernel.send(bytes(32) + struct.pack("=H2x", 213) + record[2:] + bytes(3))
        receive_whole_log(ros, frames, log)


def test_csi_goes_through_the_survey_node_into_its_file(ros, log, tmp_path):
    file = tmp_path / "site.survey"
    survey = ros.start("survey", file=file, pose_topic="odom", max_wait=60, pose_tolerance=60)
    odometry = ros.publisher(Odometry, "odom")
    statuses = ros.collect(SurveyStatus, "survey/status", LATCHED)

    def stand():
        odometry.publish(odometry_message(time.time(), Pose(2.0, 3.0, 0.0), "odom", "base_link"))

    ros.start("bridge", source="csitool", file=log)
    ros.wait(lambda: statuses and statuses[-1].stored == 20, repeat=stand)
    assert survey.stop() == 0
    stored = read_survey(file)
    assert_whole_log(stored.scans, log)
    assert np.unique(stored.positions, axis=0).tolist() == [[2, 3]]


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"source": "iw", "channels": "99999x"}, "channels"),
        ({"file": "absent.txt"}, "absent.txt"),
        ({"source": "http", "token": "swordfish"}, "token_file"),
    ],
)
def test_bad_parameters_end_the_node_with_one_line(ros, parameters, cause):
    bridge = ros.start("bridge", **parameters)
    assert ros.exit_code(bridge) == 1
    assert cause in bridge.output.splitlines()[-1]


def test_two_sources_share_a_carrier_and_outlive_each_other(ros, on_path, tmp_path):
    on_path("iw", f"test -e {tmp_path}/unplugged && echo 'No such device' >&2 && exit 1; {IW}")
    on_path("wpa_cli", f"echo 'id=0\nbssid={BSSID}\nlevel=-'$((40 + $$ % 50))'\nage=0\n####'")
    scans = ros.collect(RssiScan, "wifi/scan")
    ros.start("bridge", source="iw:wlan1,wpa:wlan0", device="cart", interval=0.6)
    ros.wait(lambda: {scan.device for scan in scans} == {"wlan0@cart", "wlan1@cart"})
    (tmp_path / "unplugged").touch()
    ros.diagnostic("bridge: source iw:wlan1", "no such radio")
    scans.clear()
    assert {scan.device for scan in ros.wait(lambda: scans)} == {"wlan0@cart"}


def test_a_capture_keeps_its_stamps_and_follows_simulated_time(ros, tmp_path):
    (tmp_path / "capture").write_bytes(pcap((t, frame(BSSID, -50)) for t in (100.0, 101.25, 200.0)))
    scans, clock = ros.collect(RssiScan, "wifi/scan"), ros.node.create_publisher(Clock, "/clock", 1)
    ros.start("bridge", source="monitor", file=tmp_path / "capture", use_sim_time=True)
    ros.wait(lambda: len(scans) >= 2, lambda: clock.publish(Clock(clock=stamp_message(150.0))))
    ros.diagnostic("bridge: source", "51 s ahead of /clock")
    assert [seconds(scan.header.stamp) for scan in scans] == pytest.approx([100, 101.25], abs=1e-5)
    ros.wait(lambda: scans[2:], lambda: clock.publish(Clock(clock=stamp_message(101.5))))
    assert scans[2].header == scans[0].header
