"""The survey node: stores scans at the robot's pose. docs/survey.md is its guide."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from std_msgs.msg import Empty

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import is_odometry_frame
from ssp_localization.core.scan import FULL, KINDS, Scan
from ssp_localization.core.wording import counted
from ssp_localization.formats.survey_file import SurveyWriter
from ssp_localization.formats.waypoints import Waypoints, read_waypoints
from ssp_localization.msg import SurveyStatus
from ssp_localization.ros import convert
from ssp_localization.ros.diagnostics import OK, Health
from ssp_localization.ros.markers import MarkerPublisher
from ssp_localization.ros.node import LATCHED, SspNode, run
from ssp_localization.ros.poses import Holding
from ssp_localization.ros.scans import listen_to_scans
from ssp_localization.ros.survey import status, view
from ssp_localization.ros.survey.parameters import SurveyParameters
from ssp_localization.ros.survey.robot import Robot
from ssp_localization.survey.recording.recorder import Recorder
from ssp_localization.survey.review.reviewer import Reviewer

LOG_PERIOD = 15.0  # s
RULES = ("floor", "room", "plan", "mode", "scans_per_point", "settle_time", "max_deviation")
LIVE = (*RULES, "access_point")


class Survey(SspNode[SurveyParameters]):
    def __init__(self) -> None:
        super().__init__("survey", SurveyParameters, LIVE)
        settings = self.settings
        self._file = Path(settings.file).expanduser().absolute()
        plan = _read_plan(settings)
        self._robot = Robot(self, self._on_pose)
        self._writer = SurveyWriter(self._file)
        self._recorder = Recorder(self._writer, settings, plan)
        self._reviewer = Reviewer(self._file, plan, settings, settings.review_period)
        self._driver = self._start_driving(plan) if plan and settings.drive else None
        self._frame = plan.frame if plan else convert.frame_name(settings.map_frame)
        self._held: Holding[Scan] = Holding(
            self, lambda scan: self._robot.covers(scan.stamp), self._record, settings.max_wait
        )
        self._inputs = [listen_to_scans(self, kind, self._on_scan) for kind in KINDS]
        self._release = self.create_publisher(Empty, "input_at_waypoint/input", 1)
        self._status = self.create_publisher(SurveyStatus, "~/status", LATCHED)
        self._markers = MarkerPublisher(self, self._draw, period=1.0)
        self._logged_error = self._logged_frame = ""
        self.serve("~/pause", self._pause)
        self.serve("~/resume", self._resume)
        self.serve("~/capture", self._capture)
        self.serve("~/discard", self._discard)
        self.diagnose("scans", self._scans_health)
        self.diagnose("pose", self._robot.poses.health)
        self.diagnose("recording", lambda: status.recording_health(self._recorder))
        self.diagnose("quality", lambda: status.quality_health(self._reviewer))
        self.every(0.1, self._follow_robot)
        self.every(0.05, self._commit)
        self.every(1.0, self._look_back)
        self.every(LOG_PERIOD, self._log_progress)
        self.get_logger().info(f"{self._file} holds {status.tally(self._recorder)}")
        self._publish_status()

    def on_clock_jump(self) -> None:
        self._held.flush()
        self._robot.clear()
        self._recorder.new_run()

    def on_loss(self, topic: str, count: int) -> None:
        super().on_loss(topic, count)
        if any(topic.removesuffix(FULL) == scans.topic for scans in self._inputs):
            self._recorder.note_dropped(count)

    def adopt(self, settings: SurveyParameters) -> None:
        changed = {key for key in RULES if getattr(settings, key) != getattr(self.settings, key)}
        if not changed:
            return
        plan = _read_plan(settings)
        self._held.flush()
        self._recorder.reconfigure(settings, plan)
        self._reviewer.close()
        self._reviewer = Reviewer(self._file, plan, settings, settings.review_period)
        if self._driver and changed & {"floor", "plan"}:
            self._pause()  # the floor and its plan come one after the other
            self._driver.follow(plan)

    def close(self) -> None:
        self._held.flush()
        if self._driver:
            self._driver.halt()
        self._markers.erase()
        self._reviewer.close()
        try:
            self._writer.close()
        except SspError as error:
            lost = counted(self._recorder.pending, "scan")
            raise SspError(f"{lost} could not be stored: {error}") from error
        finally:
            self.get_logger().info(f"{self._file} holds {status.tally(self._recorder)}")

    def _start_driving(self, plan: Waypoints) -> Any:
        from ssp_localization.ros.survey.nav2 import Nav2Driver

        driver = Nav2Driver(self, self._recorder, plan, self._robot.pose, self._interrupted)
        self.diagnose("route", driver.health)
        return driver

    def _on_pose(self) -> None:
        self._observe()
        self._held.release()

    def _observe(self) -> None:
        poses = self._robot.poses
        if poses.frame != self._logged_frame:  # survey.launch.py opens RViz on this line
            self._logged_frame = poses.frame
            self.get_logger().info(f"poses are in the frame '{poses.frame}'")
        if is_odometry_frame(poses.frame) and (pose := self._robot.pose()):
            self._recorder.observe(poses.latest, pose, poses.frame)

    def _follow_robot(self) -> None:
        """InputAtWaypoint forgets what came before the robot arrived, so the release repeats."""
        self._observe()
        if (pose := self._robot.pose()) and self._recorder.may_leave(pose):
            self._release.publish(Empty())

    def _on_scan(self, scan: Scan) -> None:
        if self._recorder.admit(scan):
            self._held.add(scan)
        else:
            self._publish_status()

    def _record(self, scan: Scan) -> None:
        self._observe()
        robot, stamp = self._robot, scan.stamp
        deviation, odometry = robot.deviation(stamp), robot.odometry.at(stamp)
        if self._recorder.record(scan, robot.poses.at, robot.poses.frame, deviation, odometry):
            self._changed()
        self._publish_status()

    def _commit(self) -> None:
        if self._recorder.committer.poll():
            self._changed()
            self._publish_status()

    def _pause(self) -> str:
        self._recorder.paused = True
        if self._driver:
            self._driver.halt()
        self._publish_status()
        return "paused"

    def _interrupted(self, reason: str) -> None:
        self._recorder.paused = True
        self.get_logger().warning(f"paused: {reason}; call ~/resume to go on")
        self._publish_status()

    def _resume(self) -> str:
        self._recorder.paused = False
        if self._driver:
            self._driver.resume()
        self._publish_status()
        return "resumed"

    def _capture(self) -> str:
        self._recorder.capture()
        self._publish_status()
        return f"taking {counted(self.settings.scans_per_point, 'scan')}"

    def _discard(self) -> str:
        count = self._recorder.discard()
        self._changed()
        self._publish_status()
        return f"discarded {counted(count, 'scan')}"

    def _changed(self) -> None:
        self._reviewer.outdated = True

    def _look_back(self) -> None:
        self._reviewer.poll()
        self._markers.changed()  # the robot moves
        self._publish_status()

    def _draw(self) -> Any:
        frame = self._recorder.frame or self._robot.poses.frame or self._frame
        review, robot = self._reviewer.quality, self._robot.pose()
        return view.draw(self._recorder, review, robot, frame, self.settings)

    def _scans_health(self) -> Health:
        return max(self._inputs, key=lambda scans: (scans.count, scans.published)).health()

    def _publish_status(self) -> None:
        recorder = self._recorder
        if recorder.error not in ("", self._logged_error):
            self.get_logger().error(recorder.error)
        self._logged_error = recorder.error
        header = convert.header(self.now(), recorder.frame)
        waiting = len(self._held) + recorder.pending
        more = {"header": header, "file": str(self._file), "waiting": waiting}
        self._status.publish(status.status_message(recorder, self._reviewer.quality, **more))

    def _log_progress(self) -> None:
        """The terminal is all that many users watch."""
        self.get_logger().info(status.tally(self._recorder))
        checks = (check() for check in self._checks.values())
        if problems := [health.message for health in checks if health and health.level != OK]:
            self.get_logger().warning("; ".join(problems))


def _read_plan(settings: SurveyParameters) -> Waypoints | None:
    if settings.drive and (not settings.plan or settings.mode == "service"):
        raise SspError("drive needs a plan, and the mode motion or stops")
    return read_waypoints(Path(settings.plan).expanduser()) if settings.plan else None


def main() -> int:
    return run(Survey)
