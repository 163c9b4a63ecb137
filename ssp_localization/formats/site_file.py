"""The site file: a radio map's floor plans, rooms and named points, in YAML beside the map."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import NO_FLOOR
from ssp_localization.core.rooms import Move
from ssp_localization.core.site import SiteLayout
from ssp_localization.formats.atomic import atomic_write
from ssp_localization.formats.map_file import load_map
from ssp_localization.models.radio_map import RadioMap

SUFFIX = ".site.yaml"
HEADING = "# A site file of ssp_localization. Positions are in metres, in the radio map's frame.\n"


def site_path(map_path: str | Path) -> Path:
    """Where a map's site file is looked for: `office.site.yaml` beside `office.map`."""
    path = Path(map_path)
    return path.with_name(path.name.removesuffix(".map") + SUFFIX)


def read_site_file(path: str | Path) -> SiteLayout:
    # Most maps have no site file, and their commands start sooner without YAML.
    from ssp_localization.formats.site_schema import layout_from
    from ssp_localization.formats.yaml_file import read_mapping

    path = Path(path)
    document = read_mapping(path, "a site", required=())
    try:
        return layout_from({} if document is None else document, path.parent)
    except SspError as error:
        raise SspError(f"{path}: {error}") from error


def write_site_file(layout: SiteLayout, path: str | Path) -> None:
    import yaml

    from ssp_localization.formats.site_schema import document_of

    path = Path(path)
    document = document_of(layout, path.parent)
    text = yaml.safe_dump(document, sort_keys=False, allow_unicode=True, default_flow_style=None)
    with atomic_write(path) as file:
        file.write((HEADING + text).encode())


def load_site(
    map_path: str | Path, site_file: str | Path | None = None
) -> tuple[RadioMap, SiteLayout]:
    """A map whose estimates carry the site's rooms, and the site's layout.

    Without `site_file` the one beside the map is read, and the layout is empty if there is none.
    """
    radio_map, path = load_map(map_path), Path(site_file or site_path(map_path))
    if not (site_file or path.exists()):
        return radio_map, SiteLayout()
    layout = read_site_of(radio_map, path)
    return replace(radio_map, rooms=layout.rooms_over(radio_map.rooms)), layout


def read_site_of(radio_map: RadioMap, path: Path) -> SiteLayout:
    """A site file, checked against the floors of its map."""
    layout = read_site_file(path)
    try:
        return _on_floors_of(radio_map, layout)
    except SspError as error:
        raise SspError(f"{path}: {error}") from error


def _on_floors_of(radio_map: RadioMap, layout: SiteLayout) -> SiteLayout:
    """Give the layout the map's floor where only one of the two numbers its single floor."""
    floors = set(radio_map.model.floors.tolist())
    if NO_FLOOR not in floors | layout.floors or layout.floors <= floors:
        return layout
    if len(floors) > 1:
        numbers = ", ".join(map(str, sorted(floors)))
        raise SspError(f"the map has the floors {numbers}; give each plan, room and point a floor")
    if len(layout.floors) > 1:
        raise SspError("it has several floors, but the map has one; `ssp label` numbers a survey's")
    (floor,) = floors
    return SiteLayout(
        tuple(replace(plan, floor=floor) for plan in layout.plans),
        tuple(replace(room, floor=floor) for room in layout.rooms),
        tuple(replace(point, floor=floor) for point in layout.points),
    )


@contextmanager
def site_following(old_map: Path, new_map: Path, move: Move | None = None) -> Iterator[None]:
    """Give the map that the block writes the site file of the old one, moved as the map was.

    A bad site file is refused before the block. One that is replaced is kept as NAME.previous.
    """
    source, target = site_path(old_map), site_path(new_map)
    in_place = source.resolve() == target.resolve()
    if not source.exists() or (in_place and move is None):
        yield
        return
    layout = read_site_file(source)
    yield
    _replace_site_file(layout.moved(move) if move else layout, target)


@contextmanager
def site_kept(map_path: Path, new_map: RadioMap, note: Callable[[str], None]) -> Iterator[None]:
    """Keep a site file right while the block replaces its map by one that was fitted anew.

    A map from odometry has a frame of its own, and so has one from a new SLAM map.
    """
    from ssp_localization.mapping.frames import frame_change

    path, moved, remark = site_path(map_path), None, ""
    if path.exists() and map_path.exists():
        try:
            if offset := frame_change(load_map(map_path), new_map):
                moved = read_site_file(path).moved(offset)
                remark = f"moved {path} into the new map's frame, by {offset}"
        except SspError as error:
            remark = f"check in `ssp view` that {path} still fits the map: {error}"
    yield
    if moved is not None:
        _replace_site_file(moved, path)
    if remark:
        note(remark)


def _replace_site_file(layout: SiteLayout, path: Path) -> None:
    if path.exists():
        with atomic_write(path.with_name(f"{path.name}.previous")) as file:
            file.write(path.read_bytes())
    write_site_file(layout, path)
