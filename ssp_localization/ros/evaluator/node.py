"""The evaluator node: poses against ground truth, as they arrive."""

from __future__ import annotations

import math
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from geometry_msgs.msg import PoseWithCovarianceStamped
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python

from ssp_localization import msg
from ssp_localization.core.errors import SspError
from ssp_localization.core.estimate import Estimate, Status
from ssp_localization.core.pose import Pose
from ssp_localization.core.settings import Settings
from ssp_localization.evaluation.live import LiveRun
from ssp_localization.formats.occupancy import read_occupancy_map
from ssp_localization.formats.site_file import load_site
from ssp_localization.ros import convert
from ssp_localization.ros.diagnostics import OK, WARN, Health
from ssp_localization.ros.evaluator.parameters import EvaluatorParameters
from ssp_localization.ros.localizer.parameters import LocalizerParameters
from ssp_localization.ros.node import LATCHED, STATUSES, SspNode, run
from ssp_localization.ros.on_demand import PathPublisher
from ssp_localization.ros.player import log_ready
from ssp_localization.ros.poses import Holding, Poses, TopicPoses
from ssp_localization.ros.scans import listen_to_scans

PATH_LENGTH = 1000


class Evaluator(SspNode[EvaluatorParameters]):
    def __init__(self) -> None:
        super().__init__("evaluator", EvaluatorParameters)
        settings = self.settings
        # Whatever could spoil the report fails now, not after the run.
        self._map = self._layout = self._occupancy = None
        if settings.map:
            self._map, self._layout = load_site(settings.map_file, settings.site_file)
        if settings.occupancy_map:
            self._occupancy = read_occupancy_map(Path(settings.occupancy_map).expanduser())
        self._output = Path(settings.output).expanduser()
        self._output.mkdir(parents=True, exist_ok=True)

        self._run = LiveRun()
        self._frame = ""  # of the poses
        self._truth = self._open_truth()
        self._holding: Holding[Estimate] = Holding(
            self, self._has_truth, self._score, settings.max_wait
        )
        self._path = PathPublisher(self, "~/true_path", PATH_LENGTH)
        self._statuses = self.create_publisher(msg.EvaluatorStatus, "~/status", LATCHED)
        self._poses = self.listen(PoseWithCovarianceStamped, "wifi/pose", self._add_pose)
        self.listen(msg.LocalizerStatus, "localizer/status", self._add_status, STATUSES)
        if self._map:
            listen_to_scans(self, self._map.model.kind, self._run.add_scan)
        self._localizer = RemoteSettings(self, "localizer", LocalizerParameters)
        self.serve("~/save", self._save)
        self.diagnose("poses", self._poses.health)
        self.diagnose("truth", self._truth_health)
        self.diagnose("errors", lambda: Health(OK, str(self._run.tally)))
        log_ready(self, f"the report will go to {self._output}", self._is_subscribed)

    def on_clock_jump(self) -> None:
        self._holding.flush()
        self._truth.clear()
        self._path.clear(self._frame)
        self._run.start_again()

    def close(self) -> None:
        self._holding.flush()
        self.get_logger().info(self._save())

    def _is_subscribed(self) -> bool:
        """The localizer's answer shows that it has found this node."""
        searching = isinstance(self._truth, TopicPoses) and self._truth.searching
        wanted = self.settings.truth_topic != "none"
        return bool(self._localizer.values) and not (wanted and searching)

    def _open_truth(self) -> Poses:
        settings = self.settings
        if convert.frame_name(settings.truth_topic) == "tf":
            from ssp_localization.ros.tf import TfPoses

            return TfPoses(self, settings.map_frame, settings.base_frame)
        return TopicPoses(self, settings.truth_topic, settings.pose_tolerance, self._add_truth)

    def _has_truth(self, estimate: Estimate) -> bool:
        return self.settings.truth_topic == "none" or self._truth.covers(estimate.stamp)

    def _add_truth(self, message: Any, pose: Pose) -> None:
        self._holding.release()

    def _add_pose(self, message: Any) -> None:
        self._frame = convert.frame_name(message.header.frame_id)
        self._holding.add(convert.estimate_from_message(message))

    def _add_status(self, message: Any) -> None:
        if not self._run.tally.scans:
            self._publish_status(0.0)  # tells a simulator that the localizer reaches this node
        if not message.scans:
            return
        stamp, status = convert.seconds(message.header.stamp), Status(message.status)
        verdict = Estimate(stamp, status, message.reason, floor=message.floor)
        self._run.add_verdict(verdict, message.processing_time)
        if status is Status.NO_FIX:
            self._holding.add(verdict)

    def _score(self, estimate: Estimate) -> None:
        truth = None if self._frame_problem() else self._truth.at(estimate.stamp)
        self._run.add(estimate, truth)
        if truth and self._frame:
            self._path.add(estimate.stamp, truth, self._frame)
        self._publish_status(estimate.stamp)

    def _publish_status(self, stamp: float) -> None:
        header = convert.header(stamp, self._frame)
        self._statuses.publish(msg.EvaluatorStatus(header=header, **asdict(self._run.tally)))

    def _frame_problem(self) -> str:
        alike = ("", self._frame, convert.frame_name(self.settings.truth_frame))
        if not self._frame or self._truth.frame in alike:
            return ""
        return (
            f"the truth is in frame {self._truth.frame!r} and the poses in {self._frame!r}; "
            "if the two coincide, set truth_frame"
        )

    def _truth_health(self) -> Health:
        problem = self._frame_problem()
        return Health(WARN, problem) if problem else self._truth.health()

    def _save(self) -> str:
        from ssp_localization.evaluation.report import write_report  # Matplotlib loads slowly

        tally = self._run.tally
        if not tally.scans:
            raise SspError(f"no pose arrived on {self._poses.topic}, so there is no report")
        notes = []
        if math.isnan(tally.mean) and tally.no_truth:
            notes.append(f"no pose could be scored: {self._truth_health().message}")
            self.get_logger().warning(notes[0])
        used = self._localizer.values
        evaluation = self._run.evaluation(self._poses.topic, self._map, used.get("device", ""))
        settings = {"localizer": used, **evaluation.settings, "evaluator": asdict(self.settings)}
        evaluation = replace(evaluation, settings=settings, notes=[*notes, *evaluation.notes])
        page = write_report(self._output, evaluation, self._occupancy, self._layout)
        mean = evaluation.metrics.mean_error_all
        overall = "" if mean is None else f"; mean over all scans {mean:.2f} m"
        return f"{tally}{overall}; the report is {page}"


class RemoteSettings:
    """`values` is empty until the node called `name` has answered."""

    def __init__(self, node: SspNode[Any], name: str, settings: type[Settings]) -> None:
        self.values: dict[str, Any] = {}
        self._names = list(settings.declarations())
        self._client = node.create_client(GetParameters, f"{name}/get_parameters")
        self._timer = node.every(0.2, self._ask)

    def _ask(self) -> None:
        if self._client.service_is_ready():
            answer = self._client.call_async(GetParameters.Request(names=self._names))
            answer.add_done_callback(self._take)

    def _take(self, answer: Any) -> None:
        # A node that is still starting, or is not the one meant, answers with no values.
        values = map(parameter_value_to_python, answer.result().values)
        self.values = {k: v for k, v in zip(self._names, values, strict=False) if v is not None}
        if self.values:
            self._timer.cancel()


def main() -> int:
    return run(Evaluator)
