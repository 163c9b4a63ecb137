"""Replacing a map safely: one command at a time, and never losing what cannot be made again."""

from __future__ import annotations

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ssp_localization.core.errors import SspError
from ssp_localization.formats.atomic import atomic_write
from ssp_localization.formats.map_file import load_history
from ssp_localization.models.radio_map import RadioMap


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait until no other command is changing the map at this path, if there is one."""
    while path.is_file():
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if os.path.samestat(os.fstat(file.fileno()), path.stat()):  # not replaced meanwhile
                yield
                return
    yield


def previous_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.previous")


def keep_previous(path: Path) -> None:
    """Copy the map that is about to be replaced, with its permissions."""
    with path.open("rb") as old, atomic_write(previous_path(path)) as copy:
        shutil.copyfileobj(old, copy)
    shutil.copymode(path, previous_path(path))


def loss_by_replacing(path: Path, new: RadioMap) -> str:
    """What the map at this path holds that neither the new one nor its surveys do; else empty."""
    try:
        origin, ledger = load_history(path)
    except SspError:
        return "a map that this version cannot read"
    if origin.alignments > new.origin.alignments:
        return "a map that was moved by `ssp align`"
    if new.ledger.includes(ledger) if ledger else set(origin.surveys) <= set(new.origin.surveys):
        return ""
    if origin.updates:
        return "what `ssp update` has learned"
    missing = [name for name in origin.surveys if not Path(name).exists()]
    return f"a map of {missing[0]}, which is no longer there" if missing else ""
