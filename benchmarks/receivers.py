"""What each kind of receiver achieves: `python -m benchmarks.receivers [PART...]`.

The parts are kinds, speed, joined, bridge and beacons. Only `bridge` needs ROS.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from rosbags.rosbag2 import Writer

from benchmarks.captures import DATA as DATA_FRAME
from benchmarks.captures import frame, frames_of, pcap, pcapng
from benchmarks.measuring import in_fresh_process, peak_megabytes, run_parts, show
from benchmarks.sites import read_site
from ssp_localization import api
from ssp_localization.cli.main import main as ssp
from ssp_localization.core.scan import BLUETOOTH
from ssp_localization.formats.bag.writer import odometry_message, write_message
from ssp_localization.simulation.beacons import with_poor_wifi
from ssp_localization.simulation.protocols import beacon_site, robot_site
from ssp_localization.sources.monitor.files import read_sweeps

RATE = 5000  # frames per second
EPOCH = 1_700_000_000.0  # s at which the made-up logs begin
EAST = 14.0  # m; the simulated building has poor Wi-Fi beyond this
SEEDS = range(10, 20)
KINDS = {
    "Monitor mode": ("robot-corridor", "robot-loop"),
    "Sweeps": ("robot-corridor-sweeps", "robot-loop-sweeps", "few-aps"),
    "Sweeps with ranges": ("few-aps-ranges",),
    "A phone in a hand": ("three-floors", "mall-floor"),
    "Bluetooth": ("flat-ble", "hall-ble"),
}


def kinds() -> None:
    """Mean errors on the public sites, with default settings, over the scans that get a fix."""

    def row(receiver: str, site: str) -> list[str]:
        survey, run = read_site(site)
        radio_map = api.fit(survey)
        alone = _errors(radio_map, run, odometry=False)
        has_odometry = run.samples[0].odometry is not None
        aided = f"{np.nanmean(_errors(radio_map, run, odometry=True)):.2f}" if has_odometry else ""
        return [receiver, site, f"{np.nanmean(alone):.2f}", aided, f"{np.isnan(alone).mean():.0%}"]

    header = ["Receiver", "Site", "Alone (m)", "With odometry (m)", "Without a fix"]
    show(header, (row(receiver, site) for receiver, sites in KINDS.items() for site in sites))


def speed() -> None:
    """CPU time and memory for RATE frames per second from 200 access points."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "capture")
        for write, share, seconds in (
            (pcap, 1, 10),
            (pcap, 1, 100),
            (pcapng, 1, 10),
            (pcap, 0.2, 10),
        ):
            path.write_bytes(write(_busy_air(seconds, share)))
            cpu, megabytes = in_fresh_process(_read_capture, path)
            rows.append(
                [write.__name__, f"{share:.0%}", seconds, f"{cpu / seconds:.0%}", megabytes]
            )
        rows.append(["live", "100%", 30, *_listen(Path(folder), 30)])
    show(["Input", "Beacons", "Seconds", "Of a core", "Peak MB"], rows)


def _busy_air(seconds: float, share: float) -> Iterator[tuple[float, bytes]]:
    beacons = [frame(f"02:00:00:00:00:{n:02x}", -40 - n % 50) for n in range(200)]
    other = frame("02:00:00:00:01:00", -50, kind=DATA_FRAME)
    for n in range(int(seconds * RATE)):
        yield EPOCH + n / RATE, beacons[n % 200] if n % 100 < 100 * share else other


def _read_capture(path: Path) -> tuple[float, int]:
    start = time.process_time()
    for _ in read_sweeps(path, 1.0, print):
        pass
    return time.process_time() - start, round(peak_megabytes())


def _listen(folder: Path, seconds: int) -> tuple[str, str]:
    """`ssp scan monitor` on three channels, with stand-ins for tcpdump and iw."""
    (folder / "frames").write_bytes(pcap(_busy_air(0.04, 1)))
    programs = {
        "iw": "#!/bin/sh\nprintf 'phy#0\\n\\tInterface wlan1\\n\\t\\ttype monitor\\n'",
        "tcpdump": f"#!{sys.executable}\nimport itertools, os, time\n"
        f"data, start = open({str(folder / 'frames')!r}, 'rb').read(), time.monotonic()\n"
        "os.write(1, data[:24])\n"
        "for n in itertools.count():\n"
        "    os.write(1, data[24:])\n"
        "    late = time.monotonic() - start - n * 0.04\n"
        "    assert late < 1, 'the reader fell behind'\n"
        "    time.sleep(max(0, -late))",
    }
    for name, text in programs.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    command = [sys.executable, "-m", ssp.__module__, "scan", "monitor", "--channels", "1,6,11"]
    environment = {**os.environ, "PATH": f"{folder}:{os.environ['PATH']}"}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment) as process:
        time.sleep(5)
        cpu, before = _usage(process.pid)
        time.sleep(seconds)
        later, after = _usage(process.pid)
        process.terminate()
    return f"{(later - cpu) / seconds:.0%}", f"{before}, then {after}"


def _usage(pid: int) -> tuple[float, int]:
    """CPU seconds, with those of the calls of iw, and the peak MB."""
    ticks = sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:17]))
    peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
    return ticks / os.sysconf("SC_CLK_TCK"), int(peak) // 1024


@contextmanager
def _corridor_logs(ahead: float = 0.0) -> Iterator[Path]:
    """A folder with robot-corridor's survey and run, each as a capture and a bag of poses."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for drive, recording in zip(("survey", "run"), read_site("robot-corridor"), strict=True):
            frames = ((EPOCH + stamp, data) for stamp, data in frames_of(recording))
            (folder / f"{drive}.pcap").write_bytes(pcap(frames))
            with Writer(folder / drive, version=8) as bag:
                for scan, pose, _, odometry, *_ in recording:
                    stamp = EPOCH + ahead + scan.stamp
                    write_message(bag, "/odom", stamp, odometry_message(stamp, odometry, "odom"))
                    write_message(bag, "/amcl_pose", stamp, odometry_message(stamp, pose, "map"))
        yield folder


def _join(folder: Path, drive: str) -> api.Recording:
    capture, bag, table = (str(folder / f"{drive}{end}") for end in (".pcap", "", ".csv"))
    assert not ssp(["export", capture, "--truth-file", bag, "--odometry-file", bag, "-o", table])
    return api.read_recording(table)


def _errors(radio_map: api.RadioMap, run: api.Recording, **settings: object) -> np.ndarray:
    """m for each scan; NaN without a fix or without truth."""
    estimates = api.locate(radio_map, run, api.LocalizerSettings(**settings))
    positions = np.array([e.pose[:2] if e.pose else (np.nan, np.nan) for e in estimates])
    return np.linalg.norm(positions - run.positions, axis=1)


def joined() -> None:
    """Mean errors on robot-corridor, from its tables and from captures joined with bags."""

    def errors(survey: api.Recording, run: api.Recording) -> list[str]:
        radio_map = api.fit(survey)
        return [f"{np.nanmean(_errors(radio_map, run, odometry=o)):.3f}" for o in (False, True)]

    rows = [["Tables", *errors(*read_site("robot-corridor"))]]
    for ahead in (0.0, 1234.5):
        with _corridor_logs(ahead) as folder:
            label = f"Captures, and bags that are {ahead:g} s ahead"
            rows.append([label, *errors(_join(folder, "survey"), _join(folder, "run"))])
    show(["Input", "Wi-Fi alone (m)", "With odometry (m)"], rows)


def bridge() -> None:
    """The run's capture through the bridge into the localizer node, under simulated time."""
    from ssp_localization.ros.processes import private_domain

    with _corridor_logs() as folder, private_domain():
        api.save_map(api.fit(_join(folder, "survey")), folder / "site.map")
        errors = [f"{_through_nodes(folder, odometry):.3f}" for odometry in (False, True)]
    show(["Input", "Wi-Fi alone (m)", "With odometry (m)"], [["The bridge", *errors]])


def _through_nodes(folder: Path, odometry: bool) -> float:
    from geometry_msgs.msg import PoseWithCovarianceStamped
    from nav_msgs.msg import Odometry
    from rosgraph_msgs.msg import Clock
    from ssp_localization.msg import LocalizerStatus

    from benchmarks.graph import Graph
    from ssp_localization.ros import convert
    from ssp_localization.ros.node import LATCHED

    ros, (_, run) = Graph(folder), read_site("robot-corridor")
    try:
        poses = ros.collect(PoseWithCovarianceStamped, "wifi/pose")
        statuses = ros.collect(LocalizerStatus, "localizer/status", LATCHED)
        ros.start("localizer", map=folder / "site.map", odometry=odometry, use_sim_time=True)
        ros.start("bridge", source="monitor", file=folder / "run.pcap", use_sim_time=True)
        wheels = ros.publisher(Odometry, "odom", subscribers=odometry)
        clock = ros.publisher(Clock, "/clock", subscribers=2)
        ros.wait(lambda: statuses)
        for scan, _, _, reckoned, *_ in run:
            now, answered = EPOCH + scan.stamp, len(statuses)
            wheels.publish(convert.odometry_message(now, reckoned, "odom", "base_link"))
            tick = Clock(clock=convert.stamp_message(now))  # the scan of the second before is due
            ros.wait(
                lambda n=answered, is_first=scan is run.scans[0]: is_first or len(statuses) > n,
                lambda tick=tick: clock.publish(tick),
            )
    finally:
        ros.close()
    stamps = np.array([convert.seconds(message.header.stamp) for message in poses]) - EPOCH
    found = np.array([(m.pose.pose.position.x, m.pose.pose.position.y) for m in poses])
    truth = np.column_stack([np.interp(stamps, run.stamps, axis) for axis in run.positions.T])
    print(f"{len(poses)} poses for {len(run)} scans", file=sys.stderr)
    return float(np.linalg.norm(found - truth, axis=1).mean())


def beacons() -> None:
    """Simulated: Wi-Fi only in the west of the building, and four beacons in the east."""
    results: dict[str, list[list[float]]] = {}
    for seed in SEEDS:
        poor = [with_poor_wifi(recording) for recording in robot_site(seed)[:2]]
        survey, run, *_ = beacon_site(seed)
        both = api.fit(survey)
        trials = {
            "Wi-Fi alone": (api.fit(poor[0]), poor[1]),
            "Wi-Fi and beacons": (both, run),
            "Bluetooth lost halfway": (both, _losing(run, bluetooth=True)),
            "Wi-Fi lost halfway": (both, _losing(run, bluetooth=False)),
        }
        for name, (radio_map, drive) in trials.items():
            in_east = drive.positions[:, 0] > EAST
            alone, aided = (_errors(radio_map, drive, odometry=o) for o in (False, True))
            lost = np.isnan(alone).sum() + np.isnan(aided).sum()
            figures = [np.nanmean(alone[in_east]), np.nanmean(aided[in_east]), lost, 2 * len(drive)]
            results.setdefault(name, []).append(figures)
    means = {name: np.mean(rows, axis=0) for name, rows in results.items()}
    show(
        ["Receivers", "Error in the east (m)", "With odometry (m)", "Scans without a fix"],
        (
            [name, f"{a:.2f}", f"{b:.2f}", f"{lost / n:.2%}"]
            for name, (a, b, lost, n) in means.items()
        ),
    )


def _losing(run: api.Recording, bluetooth: bool) -> api.Recording:
    middle = run.stamps.mean()
    kept = (
        sample
        for sample in run
        if sample.scan.stamp < middle or sample.scan.bssids[0].startswith(BLUETOOTH) != bluetooth
    )
    return replace(run, samples=tuple(kept))


if __name__ == "__main__":
    run_parts(kinds, speed, joined, bridge, beacons)
