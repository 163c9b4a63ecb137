"""The map and the site file behind the page, as they are on the disk now."""

from __future__ import annotations

import hashlib
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ssp_localization.core.errors import SspError
from ssp_localization.core.site import FloorPlan, SiteLayout
from ssp_localization.formats.atomic import atomic_write
from ssp_localization.formats.map_file import load_map
from ssp_localization.formats.site_file import read_site_of, site_path, write_site_file
from ssp_localization.formats.site_schema import Entry, document_of, layout_from
from ssp_localization.models.radio_map import RadioMap

SECTIONS = ("plans", "rooms", "points")


class ConflictError(SspError):
    """An edit was made to something that is no longer so."""


@dataclass(frozen=True, eq=False)
class Snapshot:
    bare_map: RadioMap  # as its file has it
    layout: SiteLayout
    map_version: str  # changes with the map's file
    site_version: str  # likewise with the site file
    problem: str = ""  # why newer files could not be read

    @property
    def version(self) -> str:
        return f"{self.map_version} {self.site_version} {self.problem}"

    @cached_property
    def radio_map(self) -> RadioMap:
        """With the site's rooms."""
        return replace(self.bare_map, rooms=self.layout.rooms_over(self.bare_map.rooms))


class SiteStore:
    """`current` may be read from any thread."""

    def __init__(self, map_path: Path, site_file: Path | None = None) -> None:
        self.map_path, self.path = map_path, site_file or site_path(map_path)
        self._lock = threading.RLock()
        self._tried = self._versions()
        radio_map = load_map(map_path)
        self.current = Snapshot(radio_map, self._read(radio_map), *self._tried)

    def refresh(self) -> None:
        """Take in what others have written. If that is unreadable, keep what was last good."""
        with self._lock:
            if (versions := self._versions()) == self._tried:
                return
            self._tried, current = versions, self.current
            try:
                is_same_map = versions[0] == current.map_version
                radio_map = current.bare_map if is_same_map else load_map(self.map_path)
                self.current = Snapshot(radio_map, self._read(radio_map), *versions)
            except SspError as error:
                self.current = replace(current, problem=str(error))

    def entries(self, layout: SiteLayout, section: str) -> list[Entry]:
        """The form in which the page gets plans, rooms and points, and hands them back."""
        return document_of(layout, self.path.parent)[section]

    def edit(
        self, section: str, before: Entry | None, after: Entry | None, carry: bool = False
    ) -> None:
        """Add, replace or remove one entry, provided that nobody has changed it meanwhile.

        With `carry`, a plan that is placed anew takes its floor's rooms and points along.
        """
        if section not in SECTIONS:
            raise SspError(f"a site has no {section!r}")
        if section == "plans" and after and after.get("image") != (before or {}).get("image"):
            raise SspError("a plan gets its image by an upload")
        with self._editing() as old:
            layout = self._replaced(old, section, before, after)
            write_site_file(_carried(old, layout) if carry else layout, self.path)

    def add_plan(self, plan: FloorPlan, image: bytes, before: Entry | None) -> None:
        """Store the image beside the site file. Of `plan.image`, only the suffix is used."""
        folder = self.path.with_name(f"{self.path.name.partition('.')[0]}.plans")
        path = folder / (hashlib.sha256(image).hexdigest()[:12] + plan.image.suffix)
        (after,) = self.entries(SiteLayout(plans=(replace(plan, image=path),)), "plans")
        with self._editing() as old:
            if before is None and old.plan(plan.floor):
                raise ConflictError("someone else has just added a plan for this floor")
            layout = self._replaced(old, "plans", before, after)
            with atomic_write(path) as file:
                file.write(image)
            write_site_file(layout, self.path)

    def _replaced(
        self, layout: SiteLayout, section: str, before: Entry | None, after: Entry | None
    ) -> SiteLayout:
        document = document_of(layout, self.path.parent)
        entries = document[section]
        if before is not None and before not in entries:
            raise ConflictError(
                "someone else has changed or removed this meanwhile; cancel to see their version"
            )
        place = len(entries) if before is None else entries.index(before)
        entries[place : place + 1] = [] if after is None else [after]
        edited = layout_from(document, self.path.parent)
        if not edited.floors <= layout.floors | set(self.current.bare_map.model.floors.tolist()):
            raise SspError("the map has no such floor")
        return edited

    @contextmanager
    def _editing(self) -> Iterator[SiteLayout]:
        """Give the layout as it is on the disk, and keep other servers of the site waiting."""
        with self._lock, _locked(self.path.parent):
            self.refresh()
            if self.current.problem:
                raise SspError(f"{self.current.problem}; mend that first")
            yield self.current.layout
            self.refresh()

    def _read(self, radio_map: RadioMap) -> SiteLayout:
        return read_site_of(radio_map, self.path) if self.path.exists() else SiteLayout()

    def _versions(self) -> tuple[str, str]:
        return file_version(self.map_path), file_version(self.path)


def file_version(path: Path) -> str:
    """Text that changes whenever the file does."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_ino:x}-{status.st_mtime_ns:x}-{status.st_size:x}"


def _carried(old: SiteLayout, new: SiteLayout) -> SiteLayout:
    """Keep the rooms and points of each floor where they were on its plan."""
    for plan in set(new.plans) - set(old.plans):
        if (earlier := old.plan(plan.floor)) and earlier.placement and plan.placement:
            move = earlier.placement.move_to(plan.placement)
            rooms = (r.moved(move) if r.floor == plan.floor else r for r in new.rooms)
            points = (p.moved(move) if p.floor == plan.floor else p for p in new.points)
            new = replace(new, rooms=tuple(rooms), points=tuple(points))
    return new


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    import fcntl  # not on Windows, where a site can only be viewed

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
