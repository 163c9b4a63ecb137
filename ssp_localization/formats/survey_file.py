"""The survey file: raw scans with their poses in SQLite. docs/survey.md has the format.

It keeps SQLite's rollback journal rather than a write-ahead log, so that every stored scan is in
the one file that users copy off the robot, and so that reading it needs no write access.
"""

from __future__ import annotations

import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ssp_localization.core.errors import SspError
from ssp_localization.core.recording import Recording, Sample
from ssp_localization.formats import survey_schema as schema
from ssp_localization.formats.atomic import SQLITE_MAGIC, atomic_write

BUSY_TIMEOUT = 20.0  # s to wait for another program's transaction


def is_survey(path: Path) -> bool:
    """Tell a survey file from anything else, such as a bag in SQLite."""
    with path.open("rb") as file:
        header = file.read(72)
    application_id = int.from_bytes(header[68:], "big")
    return header.startswith(SQLITE_MAGIC) and application_id == schema.APPLICATION_ID


def read_survey(path: str | Path) -> Recording:
    """Read the scans stored so far; a survey node may be adding to them."""
    path = Path(path)
    if not path.is_file():
        raise SspError(f"cannot read the survey {path}: no such file")
    with _reading(path):
        try:
            return _read(path, path)
        except sqlite3.OperationalError:
            journal = path.with_name(f"{path.name}-journal")
            if not journal.exists():
                raise
        # The writer was killed within a transaction, and here we may not roll that back.
        with TemporaryDirectory() as folder:
            for file in (journal, path):
                shutil.copyfile(file, Path(folder, file.name))
            return _read(Path(folder, path.name), path)


def write_survey(recording: Recording, path: str | Path) -> None:
    """Write a whole recording as a new survey file."""
    with atomic_write(Path(path)) as file, TemporaryDirectory() as folder:
        draft = Path(folder, "draft")
        with _writing(Path(path)), closing(_connect(draft, "rwc")) as database:
            schema.create(database)
            with _transaction(database):
                schema.set_frame(database, recording.frame)
                for point, sample in enumerate(recording, 1):
                    schema.insert(database, sample, point if recording.at_antenna else None)
        with draft.open("rb") as written:
            shutil.copyfileobj(written, file)


class SurveyWriter:
    """Creates a survey file or adds to one. Scans are pending until a `commit` succeeds."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.pending: list[tuple[Sample, int | None]] = []
        with ExitStack() as stack:
            with _writing(self.path):
                stack.enter_context(_sole_writer(self.path))
            with _reading(self.path):
                self._database = stack.enter_context(closing(_connect(self.path, "rw")))
                is_new = schema.is_blank(self._database)
            if is_new:
                with _writing(self.path):
                    schema.create(self._database)
            with _reading(self.path):
                schema.check(self._database, self.path)
                self.last_scan, self.last_point = schema.last_numbers(self._database)
                self._kind, self._frame = schema.kind(self._database), schema.frame(self._database)
            with _writing(self.path):
                schema.upgrade(self._database)
            stack.callback(self.commit)
            self.close = stack.pop_all().close

    def __enter__(self) -> SurveyWriter:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def read(self) -> Recording:
        """The committed scans."""
        with _reading(self.path):
            return _recording(self._database, self.path)

    def append(self, sample: Sample, frame: str, point: int | None = None) -> None:
        """Add a scan whose pose is in `frame`, as part of the numbered point."""
        if self._kind is None:
            self._kind, self._frame = sample.scan.kind, frame
        if sample.scan.kind != self._kind:
            raise SspError(
                f"{self.path} holds {self._kind} scans; record {sample.scan.kind} into another file"
            )
        if frame != self._frame:
            raise SspError(
                f"{self.path} has its poses in the frame {self._frame!r}, not {frame!r}; "
                "use that frame or another file"
            )
        self.pending.append((sample, point))
        self.last_scan, self.last_point = self.last_scan + 1, max(self.last_point, point or 0)

    def commit(self) -> None:
        """Put the pending scans on the disk. If that fails, they stay pending."""
        if self.pending:
            with _writing(self.path), _transaction(self._database):
                schema.set_frame(self._database, self._frame)
                for sample, point in self.pending:
                    schema.insert(self._database, sample, point)
            self.pending.clear()

    def label(self, rows: Iterable[int], floor: int | None, room: str | None) -> None:
        """Set the floor, the room or both for these of the scans that `read` gives."""
        with _writing(self.path), _transaction(self._database):
            schema.label(self._database, rows, floor, room)

    def discard_last_point(self) -> int:
        """Mark the newest point's scans as discarded, and say how many there were."""
        self.commit()
        with _writing(self.path):
            count = schema.discard_last_point(self._database)
            self._kind = schema.kind(self._database)
        return count


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    uri = f"{path.resolve().as_uri()}?mode={mode}"
    return sqlite3.connect(uri, timeout=BUSY_TIMEOUT, isolation_level=None, uri=True)


def _read(file: Path, source: Path) -> Recording:
    # SQLite opens a protected file read-only, and otherwise can undo a cut-off transaction.
    with closing(_connect(file, "rw")) as database:
        schema.check(database, source)
        return _recording(database, source)


def _recording(database: sqlite3.Connection, source: Path) -> Recording:
    samples = tuple(schema.samples(database))
    return Recording(samples, schema.frame(database), str(source), (), schema.at_antenna(database))


@contextmanager
def _transaction(database: sqlite3.Connection) -> Iterator[None]:
    with database:
        database.execute("BEGIN IMMEDIATE")
        yield


@contextmanager
def _sole_writer(path: Path) -> Iterator[None]:
    """Hold a lock that the system drops with the process, however that ends."""
    import fcntl  # not on Windows, where surveys are only read

    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise SspError(
                f"{path} is being written by another survey node; stop it or name another file"
            ) from error
        yield


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, LookupError, TypeError, ValueError, EOFError) as error:
        raise SspError(f"{path} is not a survey file, or is damaged: {error}") from error


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SspError(f"cannot write {path}: {error.strerror}") from error
    except sqlite3.Error as error:
        raise SspError(
            f"cannot write {path}: {error}; what was stored is safe. Check the disk's free space, "
            "and that no other program is editing the file"
        ) from error
