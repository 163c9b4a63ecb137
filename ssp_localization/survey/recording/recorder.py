"""The rules of recording: which scans are stored, and at which pose."""

import math
import time
from collections import Counter
from enum import Enum
from itertools import takewhile

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import NO_FLOOR, Pose, is_odometry_frame, was_reset
from ssp_localization.core.recording import Sample
from ssp_localization.core.scan import Scan
from ssp_localization.formats.survey_file import SurveyWriter
from ssp_localization.formats.waypoints import Waypoints
from ssp_localization.survey.recording.visit import RADIUS, PoseAt, Visit, stood_still
from ssp_localization.survey.review.coverage import Coverage, Point
from ssp_localization.survey.settings import RecordingSettings

REST = 2.0  # the pause after a commit is this many times its duration
MAX_PENDING = 1000  # scans kept in memory while the disk refuses them
SILENCE = 45.0  # s after which a stop no longer waits for a receiver; phones rest for up to 40


class Committer:
    """Commits each scan at once, unless they come faster than that: then several share a commit."""

    def __init__(self, writer: SurveyWriter) -> None:
        self._writer = writer
        self._due = 0.0
        self.problem = ""

    @property
    def full(self) -> bool:
        return bool(self.problem) and len(self._writer.pending) >= MAX_PENDING

    def poll(self) -> bool:
        """Commit if it is time, and say whether that was tried."""
        started = time.monotonic()
        if started < self._due or not (self._writer.pending or self.problem):
            return False
        try:
            self._writer.commit()
            self.problem = ""
        except SspError as error:
            self.problem = str(error)
        ended = time.monotonic()
        self._due = ended + REST * (ended - started)
        return True


class KeptOut(Enum):
    PAUSED = "paused"
    MOVING = "moving"
    NOT_NEEDED = "not needed"
    OTHER_DEVICE = "other device"
    BAD_SCAN = "bad scan"
    REPEATED = "repeated"
    NO_POSE = "no pose"
    UNCERTAIN_POSE = "uncertain pose"
    DROPPED = "dropped"
    ERROR = "error"


class Recorder:
    """A scan passes `admit` when it arrives, then `record` once its pose can be known."""

    def __init__(
        self, writer: SurveyWriter, settings: RecordingSettings, plan: Waypoints | None = None
    ) -> None:
        self._writer, self._settings, self._plan = writer, settings, plan
        self._antenna = Pose(settings.antenna_x, settings.antenna_y, 0.0)
        self._device = settings.device or None  # a receiver or a carrier
        self._heard: dict[str, float] = {}  # the stamp of each receiver's latest scan
        self._receivers: set[str] = set()  # those of them that have not fallen silent
        self.paused = False
        self.handled = 0
        self.kept_out: Counter[KeptOut] = Counter()
        self.trouble = ""  # why the latest scan was kept out against the user's wish
        self._refusal = ""  # by the file, of the latest scan
        self.committer = Committer(writer)
        self.latest_point: Point | None = None
        self._visit = self._new_visit()
        self.new_run()
        samples = self._load()
        self._observed: tuple[float, Pose] | None = None
        if samples and settings.mode == "stops":
            self._resume_stop(samples)

    @property
    def pending(self) -> int:
        return len(self._writer.pending)

    @property
    def stored(self) -> int:
        """Scans that are safe on the disk."""
        return self.coverage.scans - self.pending

    @property
    def error(self) -> str:
        """Why scans are not being stored."""
        return self.committer.problem or self._refusal

    def new_run(self) -> None:
        """Start a new track, whose stamps may lie before the earlier ones."""
        self._run = ""
        self._stamps: dict[str, float] = {}  # of each receiver's latest stored scan

    def reconfigure(self, settings: RecordingSettings, plan: Waypoints | None) -> None:
        """Go on under other rules, on another floor or by another plan, or raise and stay as is."""
        before = self._settings, self._plan
        self._writer.commit()
        self._settings, self._plan = settings, plan
        try:
            self._load()
        except SspError:
            self._settings, self._plan = before
            raise
        self._visit, self.latest_point = self._new_visit(), None
        if settings.floor != before[0].floor:
            self.new_run()

    def note_dropped(self, count: int) -> None:
        """Count scans that were published and never arrived."""
        self.kept_out[KeptOut.DROPPED] += count
        self.handled += count

    def observe(self, stamp: float, pose: Pose, frame: str) -> None:
        """Follow the robot between scans, since a reset of its odometry frame starts a new run."""
        if self.frame in ("", frame):
            then, before = self._observed or (stamp, pose)
            if was_reset(before, pose, self._settings.max_speed * max(stamp - then, 0)):
                self.new_run()
            self._observed = stamp, pose

    def admit(self, scan: Scan) -> bool:
        try:
            scan.check()
        except SspError as error:
            return self._keep_out(KeptOut.BAD_SCAN, str(error))
        if self._device is None:
            self._device = scan.carrier
        if self._device not in (scan.device, scan.carrier):
            trouble = f"scans come from {scan.device!r}, but the device is {self._device!r}"
            return self._keep_out(KeptOut.OTHER_DEVICE, trouble)
        self._note_receiver(scan)
        return self._keep_out(KeptOut.PAUSED) if self.paused else True

    def record(
        self,
        scan: Scan,
        pose_at: PoseAt,
        frame: str,
        deviation: float = 0.0,
        odometry: Pose | None = None,
    ) -> bool:
        """Store the scan if the rules allow. `deviation` is that of its pose, in metres."""
        settings = self._settings
        if self.committer.full:
            return self._keep_out(KeptOut.ERROR)
        if (
            scan.stamp <= self._stamps.get(scan.device, -math.inf)
            or _identity(scan) in self._stored
        ):
            return self._keep_out(KeptOut.REPEATED, "a scan's stamp repeats or goes backwards")
        if (pose := pose_at(scan.stamp)) is None:
            return self._keep_out(KeptOut.NO_POSE, "there is no pose at the scan's stamp")
        if settings.mode == "stops" and not stood_still(scan, pose, pose_at, settings.settle_time):
            return self._keep_out(KeptOut.MOVING)
        if self._visit.is_left_at(pose):
            self._visit = self._new_visit()
        if self._visit.scans[scan.device] >= self._visit.wanted:
            return self._keep_out(KeptOut.NOT_NEEDED)
        self._visit.anchor = self._visit.anchor or pose
        # Odometry's covariance grows without bound, or is a placeholder.
        if not (deviation <= settings.max_deviation or is_odometry_frame(frame)):
            self._visit.doubted += 1
            trouble = f"the pose is uncertain by {deviation:.2f} m, which is over max_deviation"
            return self._keep_out(KeptOut.UNCERTAIN_POSE, trouble)
        return self._store(scan, pose, frame, odometry)

    def capture(self) -> None:
        """Take a point's scans, in the mode `service`."""
        if self._settings.mode != "service":
            raise SspError(f"capture needs the mode service, not {self._settings.mode}")
        if self.paused:
            raise SspError("the survey is paused; resume it first")
        if not self._visit.complete:
            raise SspError(f"the last point is still being taken: {self._progress()}")
        self._visit = self._new_visit()
        self._visit.wanted = self._settings.scans_per_point

    def discard(self) -> int:
        """Take back the newest point, and say how many scans it had."""
        if not (count := self._writer.discard_last_point()):
            raise SspError("there is no point to discard")
        self._load()
        self._visit, self.latest_point = self._new_visit(), None
        return count

    def may_leave(self, robot: Pose) -> bool:
        """Whether a robot that waits there for the survey can go on."""
        if self.paused or self.error:
            return False
        if self._settings.mode == "motion":
            return self._plan is not None  # without one, it waits for someone else
        return self._visit.releases(robot) and not self.pending

    def state(self) -> tuple[str, str]:
        """A word for programs and a phrase for people."""
        mode, visit = self._settings.mode, self._visit
        if self.error:
            return "error", self.error
        if self.paused:
            return "paused", ""
        if self.trouble:
            return "waiting", self.trouble
        if self._plan and not self.coverage.gaps:
            return "done", "every waypoint has its scans"
        if mode == "service" and visit.complete:
            return "waiting", "for a call of ~/capture"
        if mode == "stops" and (visit.complete or not visit.taken):
            return "waiting", "for the next stop"
        return "recording", "" if mode == "motion" else self._progress()

    def _note_receiver(self, scan: Scan) -> None:
        self._heard[scan.device] = scan.stamp
        self._heard = {d: at for d, at in self._heard.items() if abs(scan.stamp - at) <= SILENCE}
        self._receivers.clear()
        self._receivers.update(self._heard)

    def _progress(self) -> str:
        return f"{self._visit.taken} of {self._visit.wanted} scans"

    def _load(self) -> tuple[Sample, ...]:
        survey, floor = self._writer.read(), self._settings.floor
        samples = survey.usable().samples if survey.samples else ()
        if samples and floor == NO_FLOOR != samples[0].floor:
            raise SspError(f"{survey.source} has floors; set the floor")
        if samples and floor != NO_FLOOR == samples[0].floor:
            raise SspError(f"{survey.source} has no floors; set none, or use another file")
        self.frame = survey.frame if samples else ""
        self.coverage = Coverage(samples, self._plan, floor, self._settings.scans_needed)
        self._stored = {_identity(sample.scan) for sample in samples}
        return samples

    def _new_visit(self) -> Visit:
        mode = self._settings.mode
        wanted = {"motion": math.inf, "stops": self._settings.scans_per_point, "service": 0}[mode]
        return Visit(self._writer.last_point + 1, wanted, RADIUS[mode], self._receivers)

    def _resume_stop(self, samples: tuple[Sample, ...]) -> None:
        visit, floor = self._visit, self._settings.floor
        visit.anchor = self._base(samples[-1])
        here = takewhile(
            lambda s: s.floor == floor and not visit.is_left_at(self._base(s)), reversed(samples)
        )
        visit.scans.update(sample.scan.device for sample in here)
        visit.point -= bool(visit.scans)

    def _store(self, scan: Scan, pose: Pose, frame: str, odometry: Pose | None) -> bool:
        run = self._run or f"run-{self._writer.last_scan + 1}"
        odometry = odometry and odometry.carrying(self._antenna)
        floor, room = self._settings.floor, self._settings.room.strip()
        sample = Sample(scan, pose.carrying(self._antenna), floor, odometry, run, room)
        try:
            if self._plan and frame != self._plan.frame:
                raise SspError(f"the plan is in the frame {self._plan.frame!r}, not {frame!r}")
            self._writer.append(sample, frame, self._visit.point)
        except SspError as error:
            self._refusal = str(error)
            return self._keep_out(KeptOut.ERROR)
        self.frame, self._run, self._stamps[scan.device] = frame, run, scan.stamp
        self._refusal = self.trouble = ""
        self._stored.add(_identity(scan))
        self.latest_point = self.coverage.add(sample)
        self._visit.scans[scan.device] += 1
        self.handled += 1
        self.committer.poll()
        return True

    def _keep_out(self, reason: KeptOut, trouble: str = "") -> bool:
        self.kept_out[reason] += 1
        self.handled += 1
        self.trouble = trouble
        return False

    def _base(self, sample: Sample) -> Pose:
        assert sample.pose
        return sample.pose.carrying(self._antenna.inverse())


def _identity(scan: Scan) -> int:
    """Tells a scan that a bag plays again from a new one with the same stamp."""
    return hash((scan.stamp, scan.device, *scan.rssi.tolist()))
