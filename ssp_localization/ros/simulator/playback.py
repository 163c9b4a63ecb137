"""Playing a simulated drive or a recording, in step with the nodes that listen."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from std_srvs.srv import Trigger

from ssp_localization import msg
from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import Pose
from ssp_localization.core.recording import Recording, Sample, end_to_end
from ssp_localization.formats.recordings import read_recording
from ssp_localization.ros import convert
from ssp_localization.ros.diagnostics import OK, Health
from ssp_localization.ros.node import LATCHED, SspNode
from ssp_localization.ros.scans import ScanPublisher
from ssp_localization.ros.simulator.parameters import SimulatorParameters
from ssp_localization.ros.simulator.robot import BASE_FRAME, Robot
from ssp_localization.ros.simulator.site import route_of
from ssp_localization.simulation.protocols import PROTOCOLS, route_site
from ssp_localization.simulation.world import World

TICK = 0.05  # s of real time between poses
DISCOVERY = 1.0  # s granted to nodes that `wait_for` does not name
RUN_GAP = 10.0  # s put between runs whose stamps overlap; a longer pause is skipped

_STATUS_TYPES = {
    "survey": msg.SurveyStatus,
    "localizer": msg.LocalizerStatus,
    "evaluator": msg.EvaluatorStatus,
}

Steps = Iterator[None]  # a script that yields whenever it has to wait


class Playback:
    def __init__(self, node: SspNode[SimulatorParameters], world: World) -> None:
        self._node, settings = node, node.settings
        recording, grid = self._load(world), world.map_of(settings.floor)
        if settings.laser and not all(
            s.odometry and s.pose and math.isfinite(s.pose.yaw) for s in recording
        ):
            raise SspError("laser needs odometry and a true heading at every scan")
        self._samples, frame = list(on_one_timeline(recording)), recording.frame or "map"
        self._robot = Robot(node, frame, grid, any(sample.odometry for sample in recording))
        self._scans = ScanPublisher(node, recording.kind)
        if settings.laser or settings.occupancy_map or not settings.file:
            walls = convert.occupancy_message(grid, frame)
            node.create_publisher(type(walls), "map", LATCHED).publish(walls)
        self._reset = node.create_client(Trigger, "localizer/reset")

        self._sent = 0
        self._failure: SspError | None = None
        self._followers = LockStep(node, self._advance)
        self._script = self._play()
        node.every(TICK, self._advance)
        node.diagnose("progress", lambda: Health(OK, self._progress()))

    def adopt(self, settings: SimulatorParameters) -> None:
        if settings != self._node.settings:
            raise SspError("only a simulator with drive:=cmd_vel can be changed while it runs")

    def close(self) -> None:
        if self._failure:
            raise self._failure
        self._node.deliver(5.0 * self._node.finished)
        self._node.get_logger().info(self._progress())

    def _load(self, world: World) -> Recording:
        settings = self._node.settings
        if settings.file:
            recording = read_recording(Path(settings.file).expanduser())
            for note in recording.notes:
                self._node.get_logger().warning(note)
            return recording
        if settings.occupancy_map or settings.route:
            site = route_site(settings.seed, world, settings.floor, route_of(settings, world))
        else:
            site = PROTOCOLS[settings.protocol](settings.seed)
        return getattr(site, settings.drive)

    def _progress(self) -> str:
        return f"sent {self._sent} of {len(self._samples)} scans"

    def _advance(self) -> None:
        try:
            next(self._script)
        except StopIteration:
            self._node.finished = True
        except SspError as error:
            self._failure, self._node.finished = error, True

    def _play(self) -> Steps:
        yield from self._await_listeners()
        previous, due = None, time.monotonic()
        for sample in self._samples:
            self._robot.head_for(previous or sample, sample)
            if previous and previous.run != sample.run:
                yield from self._start_new_track()
            elif previous and self._node.settings.rate:
                seconds = (
                    min(sample.scan.stamp - previous.scan.stamp, RUN_GAP) / self._node.settings.rate
                )
                start, due = due, max(due + seconds, time.monotonic() - TICK)
                while (now := time.monotonic()) < due:
                    self._publish_between(previous, sample, (now - start) / (due - start))
                    yield
            yield from self._send(sample)
            previous = sample

    def _await_listeners(self) -> Steps:
        named = set(self._node.settings.wait_for)
        yield from self._until(lambda: sorted(named - self._followers.handled.keys()))
        yield from self._until(lambda: sorted(named - {"evaluator"} - self._scan_subscribers()))
        while not self._scans.has_subscribers:
            yield
        settled = time.monotonic() + (0 if named else DISCOVERY)
        while time.monotonic() < settled:
            yield
        self._followers.begin()

    def _scan_subscribers(self) -> set[str]:
        topic = self._scans.topic
        return {info.node_name for info in self._node.get_subscriptions_info_by_topic(topic)}

    def _start_new_track(self) -> Steps:
        if "localizer" in self._followers.due:
            yield from self._until(lambda: ["localizer"] * (not self._reset.service_is_ready()))
            answer = self._reset.call_async(Trigger.Request())
            yield from self._until(lambda: ["localizer"] * (not answer.done()))

    def _send(self, sample: Sample) -> Steps:
        state = (sample.scan.stamp, sample.pose, sample.odometry)
        self._robot.publish(*state)
        self._scans.publish(sample.scan, BASE_FRAME)
        self._sent += 1
        self._followers.sent()
        if not (self._followers.due or self._node.settings.rate):
            yield
        repeat = time.monotonic() + TICK
        for _ in self._until(self._followers.behind):
            if time.monotonic() > repeat:  # poses are heard best-effort, so one may have been lost
                self._robot.publish(*state)
            yield

    def _until(self, missing: Callable[[], list[str]]) -> Steps:
        deadline = time.monotonic() + self._node.settings.patience
        while names := missing():
            if time.monotonic() > deadline:
                raise SspError(
                    f"the {' and the '.join(names)} node did not answer within "
                    f"{self._node.settings.patience:g} s; {self._progress()}"
                )
            yield

    def _publish_between(self, first: Sample, second: Sample, fraction: float) -> None:
        def between(a: Pose | None, b: Pose | None) -> Pose | None:
            return a.interpolate(b, fraction) if a and b else None

        stamp = first.scan.stamp + fraction * (second.scan.stamp - first.scan.stamp)
        truth, odometry = between(first.pose, second.pose), between(first.odometry, second.odometry)
        self._robot.publish(stamp, truth, odometry)


def on_one_timeline(recording: Recording) -> Iterator[Sample]:
    """Keep the stamps, except that a run is delayed if it would start before the last has ended."""
    stamps = recording.stamps + max(0, math.ceil(-recording.stamps.min()))
    stamps = end_to_end(stamps, (sample.run for sample in recording), RUN_GAP)
    for sample, stamp in zip(recording, stamps.tolist(), strict=True):
        yield sample._replace(scan=replace(sample.scan, stamp=stamp))


class LockStep:
    def __init__(self, node: SspNode[Any], on_progress: Callable[[], None]) -> None:
        self._on_progress = on_progress
        self.handled: dict[str, int] = {}  # by each node that has reported
        self.due: dict[str, int] = {}  # by each node that is kept in step
        for name, kind in _STATUS_TYPES.items():
            node.listen(kind, f"{name}/status", partial(self._note, name), LATCHED)

    def begin(self) -> None:
        """Keep in step with the nodes that have reported so far."""
        self.due = dict(self.handled)

    def sent(self) -> None:
        self.due = {name: count + 1 for name, count in self.due.items()}

    def behind(self) -> list[str]:
        return [name for name, count in self.due.items() if self.handled[name] < count]

    def _note(self, name: str, status: Any) -> None:
        self.handled[name] = status.scans
        self._on_progress()
