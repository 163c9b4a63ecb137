"""A bounded record of a robot's drives, in survey files, for `ssp update` to learn from."""

import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import Pose
from ssp_localization.core.recording import Sample
from ssp_localization.formats.survey_file import SurveyWriter
from ssp_localization.survey.recording.recorder import MAX_PENDING
from ssp_localization.survey.recording.visit import RADIUS

FILES = 10  # that share the size limit; the oldest goes as a whole
SCANS_AT_A_STOP = 10  # a night at the dock must not push out the day's drives


class Journal:
    """Writes `NAME-DATE-TIME-NUMBER.survey` in `folder`, and deletes no file of another name."""

    def __init__(self, folder: Path, name: str, size: float, frame: str, antenna: Pose) -> None:
        """`size` is in bytes."""
        self._folder, self._name, self._size = folder, name, size
        self._frame, self._antenna = frame, antenna
        self._writer: SurveyWriter | None = None
        self._pending: list[Sample] = []
        self._files = self._runs = 0
        self.stored = self.lost = 0
        self.problem = ""
        self.new_run()
        folder.mkdir(parents=True, exist_ok=True)

    def new_run(self) -> None:
        self._runs += 1
        self._stop: Pose | None = None
        self._at_stop: Counter[str] = Counter()  # scans by device

    def add(self, sample: Sample) -> None:
        """Keep a sample of the robot's base until the next `commit`."""
        try:
            sample.scan.check()
        except SspError:
            return
        odometry = sample.odometry
        if not (odometry and self._stop and self._stop.distance_to(odometry) <= RADIUS["stops"]):
            self._stop, self._at_stop = odometry, Counter()
        self._at_stop[sample.scan.device] += 1
        if self._at_stop[sample.scan.device] > SCANS_AT_A_STOP:
            return
        if len(self._pending) >= MAX_PENDING:
            self.lost += 1
            return
        pose, odometry = (p and p.carrying(self._antenna) for p in (sample.pose, odometry))
        self._pending.append(sample._replace(pose=pose, odometry=odometry, run=str(self._runs)))
        if len(self._pending) == MAX_PENDING // 2:
            self.commit()

    def commit(self) -> None:
        """If the disk refuses the scans, they wait for the next try, and `problem` says why."""
        if not self._pending:
            return
        try:
            writer = self._current()
            for sample in self._pending:
                run = f"{writer.path.stem}/{sample.run}"
                writer.append(sample._replace(run=run), self._frame, writer.last_point + 1)
            writer.commit()
        except (SspError, OSError) as error:
            self.problem = str(error)
            if self._writer:
                self._writer.pending.clear()
        else:
            self.stored += len(self._pending)
            self._pending, self.problem = [], ""

    def close(self) -> None:
        self.commit()
        self.lost += len(self._pending)
        if self._writer:
            self._writer.close()

    def _current(self) -> SurveyWriter:
        """The open file, unless it is full, or someone has taken it away."""
        if self._writer:
            with suppress(FileNotFoundError):
                if self._writer.path.stat().st_size < self._size / FILES:
                    return self._writer
            self._writer.close()
            self._writer = None
        self._make_room()
        self._files += 1
        date = time.strftime("%Y%m%d-%H%M%S", time.gmtime())
        file = self._folder / f"{self._name}-{date}-{self._files:04}.survey"
        try:
            self._writer = SurveyWriter(file)
        except SspError:
            if file.exists() and not file.stat().st_size:  # a full disk would gather one a try
                file.unlink()
            raise
        return self._writer

    def _make_room(self) -> None:
        room = self._size * (1 - 1 / FILES)
        pattern = f"{self._name}-{'[0-9]' * 8}-{'[0-9]' * 6}-[0-9]*.survey"
        for file in sorted(self._folder.glob(pattern), reverse=True):
            room -= file.stat().st_size
            if room < 0:
                file.unlink()
