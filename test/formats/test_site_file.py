import math
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.path import Path as Polygon

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import NO_FLOOR, Pose
from ssp_localization.core.rooms import NO_ROOMS, Room, Rooms
from ssp_localization.core.site import FloorPlan, NamedPoint, Pair, SiteLayout
from ssp_localization.formats.map_file import load_map, save_map
from ssp_localization.formats.site_file import (
    load_site,
    read_site_file,
    site_following,
    site_kept,
    site_path,
    write_site_file,
)
from ssp_localization.mapping.fit import fit
from ssp_localization.simulation.protocols import robot_site
from ssp_localization.tracking.localizer import locate

TEXT = """
plans:
- image: plans/ground.png
  pairs:
  - {pixel: [0, 100], position: [0, 0]}
  - {pixel: [200, 100], position: [0, 10]}
rooms:
- name: Küche <b>
  corners: [[0, 0], [21, 0], [21, 2], [0, 2]]
points:
- {name: Dock, position: [1, 2], yaw: 0.5}
"""


def box(name, left, bottom, right, top, floor=NO_FLOOR):
    return Room(name, ((left, bottom), (right, bottom), (right, top), (left, top)), floor)


def quarter_turn(positions):
    return positions @ np.array([[0, 1], [-1, 0]]) + (100, 0)


@pytest.fixture(scope="module")
def drive():
    survey = robot_site().survey.select(range(330))
    return replace(survey, samples=tuple(sample._replace(room="") for sample in survey))


@pytest.fixture(scope="module")
def radio_map(drive):
    return fit(drive)


@pytest.fixture
def map_file(tmp_path, radio_map):
    save_map(radio_map, tmp_path / "office.map")
    (tmp_path / "office.site.yaml").write_text(TEXT, encoding="utf-8")
    return tmp_path / "office.map"


def test_two_pairs_place_a_plan(map_file):
    plan = load_site(map_file)[1].plan(NO_FLOOR)
    assert plan.image == map_file.parent / "plans/ground.png"
    # To the right on the plan is north, so up on the plan is west, at 5 cm per pixel.
    assert plan.placement.positions(np.array([[0, 0]])) == pytest.approx(np.array([[-5, 0]]))
    assert plan.placement.pixels(np.array([[-5, 10]])) == pytest.approx(np.array([[200, 0]]))
    assert plan.misses == pytest.approx([0, 0], abs=1e-9)


def test_a_known_resolution_is_kept_and_shows_in_the_misses():
    pairs = Pair((0, 0), (0, 0)), Pair((100, 0), (12, 0))
    assert FloorPlan("plan.png", pairs, resolution=0.1).misses == pytest.approx([1, 1])


def test_polygons_agree_with_matplotlib():
    random = np.random.default_rng(0)
    for _ in range(30):
        angles = np.sort(random.uniform(0, math.tau, 9))
        corners = random.uniform(1, 5, (9, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
        points = random.uniform(-5, 5, (200, 2))
        inside = Room("star", tuple(map(tuple, corners))).contains(points)
        assert (inside == Polygon(corners).contains_points(points)).all()


def test_the_smallest_polygon_counts_and_undrawn_labels_hold_outside():
    labelled = Rooms(np.array(["hall", "store"]), np.array([[11, 5], [30, 5]]), np.array([1, 1]))
    drawn = box("booth", 1, 1, 2, 2, 1), box("hall", 0, 0, 10, 10, 1), box("roof", 0, 0, 9, 9, 2)
    rooms = SiteLayout(rooms=drawn).rooms_over(labelled)
    points = np.array([[1.5, 1.5], [5, 5], [11, 5], [30, 5], [5, 5]])
    names = rooms.at(points, np.array([1, 1, 1, 1, 2]))
    assert names.tolist() == ["booth", "hall", "", "store", "roof"]


def test_the_probability_is_the_gaussians_share():
    rooms = SiteLayout(rooms=(box("east", 0, -50, 50, 50),)).rooms_over(NO_ROOMS)
    name, probability = rooms.likeliest(np.array([1.0, 0]), np.eye(2), NO_FLOOR)
    assert (name, probability) == ("east", pytest.approx(0.841, abs=0.02))


def test_estimates_carry_the_drawn_room(map_file, drive):
    estimates = list(locate(load_site(map_file)[0], drive))
    named = np.array([estimate.room == "Küche <b>" for estimate in estimates])
    assert np.mean(named == (drive.positions[:, 1] < 2)) > 0.9


def test_a_map_without_a_site_file_has_an_empty_layout(map_file):
    site_path(map_file).unlink()
    radio_map, layout = load_site(map_file)
    assert not layout
    assert not radio_map.rooms
    with pytest.raises(SspError, match="cannot read"):
        load_site(map_file, map_file.with_name("other.yaml"))


def test_drawn_rooms_are_not_saved_into_the_map(map_file):
    save_map(load_site(map_file)[0], map_file)
    assert not load_map(map_file).rooms


def test_a_file_reads_back_as_written(map_file, tmp_path):
    layout = replace(load_site(map_file)[1], points=(NamedPoint("012", (1, 2), floor=-1),))
    write_site_file(layout, tmp_path / "copy.yaml")
    assert read_site_file(tmp_path / "copy.yaml") == layout


def test_it_follows_a_map_that_is_moved_in_place(map_file):
    with site_following(map_file, map_file, quarter_turn):
        pass
    layout = load_site(map_file)[1]
    assert layout.point("dock").pose == pytest.approx((98, 1, 0.5 + math.pi / 2), abs=1e-3)
    assert layout.rooms[0].corners[1] == (100, 21)
    assert layout.plans[0].pairs[1] == ((200, 100), (90, 0))
    assert map_file.with_name("office.site.yaml.previous").read_text(encoding="utf-8") == TEXT


def test_it_follows_a_map_into_another_folder(map_file, tmp_path):
    with site_following(map_file, tmp_path / "new/renewed.map"):
        pass
    copy = read_site_file(tmp_path / "new/renewed.site.yaml")
    assert copy.plans[0].image.resolve() == tmp_path / "plans/ground.png"
    assert copy.rooms == load_site(map_file)[1].rooms


def test_it_stays_if_the_map_is_not_written(map_file):
    with pytest.raises(OSError, match="full"), site_following(map_file, map_file, quarter_turn):
        raise OSError("the disk is full")
    assert site_path(map_file).read_text(encoding="utf-8") == TEXT


def test_it_follows_a_new_fit_only_if_that_has_another_frame(map_file, drive):
    def dock_after_fitting(survey):
        notes, new_map = [], fit(survey)
        with site_kept(map_file, new_map, notes.append):
            save_map(new_map, map_file)
        return load_site(map_file)[1].point("dock").position, "".join(notes)

    later = robot_site().run
    assert dock_after_fitting(later) == ((1, 2), "")
    turned = tuple(s._replace(pose=Pose(100, 0, math.pi / 2).compose(s.pose)) for s in drive)
    dock, note = dock_after_fitting(replace(drive, samples=turned))
    assert (dock, note[:5]) == (pytest.approx((98, 1), abs=0.5), "moved")
    renamed = (replace(s.scan, bssids=tuple(f"new {b}" for b in s.scan.bssids)) for s in later)
    elsewhere = tuple(s._replace(scan=scan) for s, scan in zip(later, renamed, strict=True))
    same_dock, note = dock_after_fitting(replace(later, samples=elsewhere))
    assert (same_dock, note[:19]) == (dock, "check in `ssp view`")


def test_it_survives_the_numbering_of_a_single_floor(map_file, radio_map):
    def save_with(floors):
        (own,) = radio_map.model.maps
        maps = [replace(own, ground=replace(own.ground, floors=floors))]
        save_map(replace(radio_map, model=radio_map.model.of(maps)), map_file)

    count = len(radio_map.model.floors)
    save_with(np.full(count, 3))
    assert load_site(map_file)[1].floors == {3}
    save_with(np.arange(count) % 2)
    with pytest.raises(SspError, match="the floors 0, 1; give each"):
        load_site(map_file)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("rooms:", "room:", "unknown key 'room'"),
        ("Küche <b>", "012", "room 1: the name 10 is not text; put it in quotes"),
        ("[21, 2], [0, 2]", "[5, 0]", "enclose an area"),
        ("[1, 2]", "[1,5, 2,5]", r"point 1: position must be \[x, y\]"),
        ("[1, 2]", "[.nan, 2]", "must be a number"),
        ("[200, 100]", "[0, 100]", "plan 1: its pairs all mark one spot"),
        ("yaw: 0.5", "floor: first", "floor must be a whole number"),
        ("points:", "points:\n- {name: dock, position: [0, 0]}", "two points are named 'dock'"),
        ("plans:", "format: 2\nplans:", "newer"),
        ("plans:", "plans: [", "not valid YAML"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(map_file, old, new, message):
    site_path(map_file).write_text(TEXT.replace(old, new), encoding="utf-8")
    with pytest.raises(SspError, match=message) as error:
        load_site(map_file)
    assert "office.site.yaml" in str(error.value)


def test_an_unknown_point_names_the_known_ones(map_file):
    with pytest.raises(SspError, match=r"no point named 'lift' \(it has 'Dock'\)"):
        load_site(map_file)[1].point("lift")
