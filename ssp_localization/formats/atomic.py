"""Writing a file whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

from ssp_localization.core.errors import SspError

SQLITE_MAGIC = b"SQLite format 3\0"


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that becomes `path` on success. A survey file is never replaced."""
    if path.exists() and not (path.is_file() or path.is_dir()):  # /dev/stdout, a pipe
        with path.open("wb") as file:
            yield file
        return
    target = path.resolve()
    draft = target.with_name(f".ssp-{os.urandom(8).hex()}.part")
    try:
        if target.is_file() and is_sqlite(target):
            raise SspError(f"{path} is a survey or a bag and is never overwritten; name a new file")
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryFile(dir=target.parent) as nameless:  # so that a kill leaves nothing
            yield nameless
            nameless.seek(0)
            with draft.open("wb") as file:
                shutil.copyfileobj(nameless, file)
                file.flush()
                os.fsync(file.fileno())
        if target.is_file():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise SspError(f"cannot write {path}: {error.strerror}") from error
    finally:
        if draft.exists():
            draft.unlink()


def head(path: Path, size: int = 4096) -> bytes:
    """The first bytes, which tell what kind of file it is."""
    with path.open("rb") as file:
        return file.read(size)


def is_sqlite(path: Path) -> bool:
    return head(path).startswith(SQLITE_MAGIC)
