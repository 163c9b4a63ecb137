"""The localizer node: a pose for each scan."""

from __future__ import annotations

import time

from geometry_msgs.msg import PoseWithCovarianceStamped

from ssp_localization import msg
from ssp_localization.core.errors import SspError
from ssp_localization.core.estimate import Estimate, Status
from ssp_localization.core.pose import NO_FLOOR, Pose
from ssp_localization.core.recording import Sample
from ssp_localization.core.scan import Scan
from ssp_localization.formats.site_file import load_site
from ssp_localization.models.radio_map import RadioMap
from ssp_localization.ros import convert
from ssp_localization.ros.diagnostics import OK, WARN, Health
from ssp_localization.ros.localizer.laser import LaserHeading
from ssp_localization.ros.localizer.parameters import FIXED, LocalizerParameters
from ssp_localization.ros.localizer.ready import ReadyState
from ssp_localization.ros.localizer.scans import OdometryReading, ScanFeed
from ssp_localization.ros.localizer.seeding import AmclHelp
from ssp_localization.ros.localizer.starting import Starting
from ssp_localization.ros.localizer.view import LocalizerView
from ssp_localization.ros.node import RELIABLE, STATUSES, SspNode, run
from ssp_localization.ros.player import log_ready
from ssp_localization.tracking.ageing import Ageing
from ssp_localization.tracking.guidance import Guidance
from ssp_localization.tracking.localizer import Localizer
from ssp_localization.tracking.readiness import Readiness
from ssp_localization.tracking.start import Start


class LocalizerNode(SspNode[LocalizerParameters]):
    def __init__(self) -> None:
        live = LocalizerParameters.declarations().keys() - set(FIXED)
        super().__init__("localizer", LocalizerParameters, live)
        settings = self.settings
        radio_map, layout = load_site(settings.map_file, settings.site_file)
        model = radio_map.model
        self._frame = _frame(settings, radio_map)
        self._localizer = Localizer(radio_map, settings.for_locating)
        finds_heading = settings.odometry and settings.tracker_for(model.tracker) != "paper"
        if settings.broadcast_tf and not finds_heading:
            raise SspError("broadcast_tf needs odometry and the adaptive tracker, for the heading")
        self._ageing = Ageing(model) if model.bssids else None
        self._guidance = Guidance(self._localizer)
        self._starting = Starting(self, self._frame, self._localizer, layout)
        self._journal = None
        if settings.journal:
            from ssp_localization.ros.localizer.journal import open_journal

            self._journal = open_journal(self, self._frame)

        self._poses = self.create_publisher(PoseWithCovarianceStamped, "wifi/pose", RELIABLE)
        self._predictions = self.create_publisher(
            PoseWithCovarianceStamped, "wifi/predicted_pose", 10
        )
        self._rooms = self.create_publisher(msg.RoomEstimate, "wifi/room", RELIABLE)
        self._statuses = self.create_publisher(msg.LocalizerStatus, "~/status", STATUSES)
        self._view = LocalizerView(self, self._localizer, self._frame)
        self._feed = ScanFeed(self, model.kind, self._locate, self._add_odometry, self._reset)
        self._amcl = AmclHelp(self, self._frame, self._localizer, self._feed, self._start_from)
        self._laser = None
        if settings.auto_seed and finds_heading:
            self._laser = LaserHeading(self, self._frame, self._feed)
        self._ready = ReadyState(self, self._frame, self._guidance, self._feed, self._amcl)
        self._ready.on_judged.append(self._on_judged)
        self.serve("~/reset", self._reset)
        self.serve("~/load_map", lambda: self._take_map(self.settings))
        self.diagnose("fix", self._fix_health)
        self.diagnose("map age", self._map_health)

        self._status = msg.LocalizerStatus(
            status=Status.NO_FIX.value, reason="no scan has arrived", floor=NO_FLOOR
        )
        self._statuses.publish(self._status)
        log_ready(self, self._describe())

    def on_clock_jump(self) -> None:
        self._feed.restart()
        self._amcl.restart()
        self._reset()

    def adopt(self, settings: LocalizerParameters) -> None:
        if (settings.map, settings.site) != (self.settings.map, self.settings.site):
            self._take_map(settings)
        if settings.for_locating != self.settings.for_locating:
            self._localizer.reconfigure(settings=settings.for_locating)

    def close(self) -> None:
        self._feed.restart()
        self._starting.close()
        self.deliver(5.0 if self.settings.player else 0.0)
        if self._journal:
            self._journal.close()
            if lost := self._journal.lost:
                self.get_logger().error(f"the journal lost {lost} scans: {self._journal.problem}")

    def _describe(self) -> str:
        model = self._localizer.radio_map.model
        return f"{model.name} model, {len(model.positions)} positions, frame {self._frame!r}"

    def _take_map(self, settings: LocalizerParameters) -> str:
        radio_map, _ = load_site(settings.map_file, settings.site_file)
        kind = self._localizer.radio_map.model.kind
        if (radio_map.model.kind, _frame(settings, radio_map)) != (kind, self._frame):
            raise SspError(
                f"{settings.map} is not a map of {kind} scans in the frame {self._frame!r}; "
                "restart the node to use it"
            )
        self._localizer.reconfigure(radio_map)
        self._ageing = Ageing(radio_map.model) if radio_map.model.bssids else None
        self.get_logger().info(text := f"loaded {settings.map}: {self._describe()}")
        return text

    def _reset(self) -> str:
        for part in (self._localizer, self._guidance, self._view, self._amcl):
            part.reset()
        self._starting.forget()
        if self._laser:
            self._laser.reset()
        if self._journal:
            self._journal.new_run()
        return "the next scan starts a new track"

    def _start_from(self, start: Start) -> None:
        self._localizer.seed(start.pose, start.covariance, start.floor)
        self._guidance.reset(is_given=True)
        self._starting.give_up()
        x, y, _ = start.pose
        self.get_logger().info(f"the track continues from ({x:.2f}, {y:.2f}), {start.name}")

    def _locate(self, scan: Scan, odometry: Pose | None) -> None:
        if odometry and (found := self._find_start(scan, odometry)):
            self._start_from(found)
            self._amcl.note_start(found, odometry)
        start = time.perf_counter()
        estimate = self._localizer.update(scan, odometry)
        elapsed = time.perf_counter() - start
        self._guidance.add_fix(self.now(), estimate)
        if estimate.pose:
            self._poses.publish(convert.estimate_message(estimate, self._frame))
            self._feed.follow(scan)
        self._publish_status(estimate, odometry is not None, elapsed)
        # Nobody waits for the rest.
        if estimate.pose and estimate.rooms and self._rooms.get_subscription_count():
            self._rooms.publish(convert.room_message(estimate, self._frame))
        self._view.add(scan, estimate)
        pose, floor = self._amcl.add(estimate, odometry) or (None, NO_FLOOR)
        if self._journal and scan.kind == self._localizer.radio_map.model.kind:
            self._journal.add(Sample(scan, pose, floor, odometry))
        if self._ageing and scan.bssids:
            self._ageing.add(scan, estimate)

    def _find_start(self, scan: Scan, odometry: Pose) -> Start | None:
        """The laser has the last word, since it also notices a robot that was turned by hand."""
        near = confirmed = self._starting.confirm(scan, odometry)
        fix = self._amcl.fix
        lacks_heading = not self.settings.is_good_heading(fix.yaw_variance)
        if (
            fix.status is Status.TRACKING
            and lacks_heading
            and not (near or self._ready.readiness.ready)
        ):
            near = Start.at(fix)
        if not (self._laser and near and self._amcl.has_map_of(near.floor)):
            return confirmed
        map_error = self._localizer.radio_map.calibration.error
        return self._laser.match(near, map_error, odometry) or confirmed

    def _publish_status(self, estimate: Estimate, odometry: bool, elapsed: float) -> None:
        self._status = msg.LocalizerStatus(
            header=convert.header(estimate.stamp, self._frame),
            scans=self._status.scans + 1,
            status=estimate.status.value,
            reason=estimate.reason,
            floor=int(estimate.floor),
            odometry=odometry,
            processing_time=elapsed,
        )
        self._statuses.publish(self._status)

    def _add_odometry(self, odometry: OdometryReading) -> None:
        self._starting.add_odometry(odometry.reported)
        self._ready.add_odometry(odometry)
        if self._predictions.get_subscription_count():
            estimate = self._localizer.predict(odometry.stamp, odometry.pose)
            if estimate and estimate.pose:
                self._predictions.publish(convert.estimate_message(estimate, self._frame))

    def _on_judged(self, readiness: Readiness) -> None:
        predicted = self._guidance.predicted
        self._view.show(self._ready.warning, predicted)
        if odometry := self._feed.latest_odometry:
            self._starting.remember(predicted if readiness.ready else None, odometry.reported)

    def _fix_health(self) -> Health:
        status = self._status
        values = {"scans": status.scans, "processing time (ms)": 1000 * status.processing_time}
        if status.floor != NO_FLOOR:
            values["floor"] = status.floor
        values.update(self._localizer.learned())
        good = Status(status.status) in (Status.TRACKING, Status.RELOCALIZED)
        text = ": ".join(filter(None, [status.status, status.reason]))
        if good and self._ready.scans_have_stopped:
            return Health(WARN, self._ready.readiness.reason, values)
        return Health(OK if good else WARN, text, values)

    def _map_health(self) -> Health | None:
        if (ageing := self._ageing) is None:
            return None
        text = (
            f"{ageing.gone_share:.0%} of the surveyed access points are gone, and "
            f"{ageing.unknown_share:.0%} of the strong readings are from unknown ones"
        )
        values = {name: " ".join(getattr(ageing, name)) for name in ("gone", "new", "changed")}
        if ageing.aged:
            return Health(WARN, f"the map has aged, so run `ssp update`: {text}", values)
        return Health(OK, text, values)


def _frame(settings: LocalizerParameters, radio_map: RadioMap) -> str:
    return convert.frame_name(settings.map_frame or radio_map.frame or "map")


def main() -> int:
    return run(LocalizerNode)
