"""Files written by version 0.2.0, beside what that version made of them. Never rewrite them.

The simulated survey has ranges and rooms, and lacks the east corridor. The update added that
corridor, and an access point that had changed its address.
"""

from pathlib import Path

import numpy as np
import pytest

from ssp_localization.api import (
    LocalizerSettings,
    load_map,
    locate,
    read_recording,
    save_map,
    update,
)

FOLDER = Path(__file__).parent / "format2"


@pytest.fixture(scope="module")
def expected():
    with np.load(FOLDER / "expected.npz") as archive:
        return dict(archive)


@pytest.fixture(scope="module")
def run():
    return read_recording(FOLDER / "rssi.run")


def track(radio_map, run, **choices):
    return np.array([e.pose[:2] for e in locate(radio_map, run, LocalizerSettings(**choices))])


def test_the_survey_and_the_bag_open_whole(expected, run):
    rows = [(s.scan.stamp, *s.pose, s.floor, *s.odometry) for s in run]
    np.testing.assert_array_equal(rows, expected["run.samples"])
    assert [sample.room.encode() for sample in run] == expected["run.rooms"].tolist()
    np.testing.assert_array_equal(
        np.concatenate([s.rssi for s in run.scans]), expected["run.levels"]
    )
    np.testing.assert_array_equal([[*s.ranges.values()] for s in run.scans], expected["run.ranges"])
    for found, scan in zip(read_recording(FOLDER / "bag").scans, run.scans[:8], strict=True):
        assert found.rssi == pytest.approx(scan.rssi)
        assert found.ranges == pytest.approx(scan.ranges)


@pytest.mark.parametrize(("name", "file"), [("horus", "rssi.run"), ("fila", "csi.run")])
def test_the_papers_method_gives_the_same_positions(expected, name, file):
    found = track(load_map(FOLDER / f"{name}.map"), read_recording(FOLDER / file), tracker="paper")
    np.testing.assert_allclose(found, expected[f"{name}.track"])


@pytest.mark.parametrize("name", ["pooled", "updated"])
def test_the_default_model_keeps_its_cells_levels_ranges_and_rooms(expected, run, name, tmp_path):
    save_map(load_map(FOLDER / f"{name}.map"), tmp_path / "again.map")
    radio_map = load_map(tmp_path / "again.map")
    model, places = radio_map.model, radio_map.model.positions.tolist()
    assert [bssid.encode() for bssid in model.bssids] == expected[f"{name}.bssids"].tolist()
    order = [places.index(place) for place in expected[f"{name}.positions"].tolist()]
    levels = np.array([model.expected_levels(bssid)[order] for bssid in model.bssids])
    assert np.nanmean(abs(levels - expected[f"{name}.levels"])) < 0.6
    assert np.mean(np.isnan(levels) == np.isnan(expected[f"{name}.levels"])) > 0.98
    assert (model.sensors, bool(radio_map.rooms)) == (("Wi-Fi", "ranges"), True)
    now, then = (
        np.linalg.norm(each - run.positions, axis=1).mean()
        for each in (track(radio_map, run), expected[f"{name}.track"])
    )
    assert now < 1.1 * then


def test_an_old_map_can_be_updated_and_an_updated_one_is_known_for_that(run):
    assert update(load_map(FOLDER / "pooled.map"), run).new_access_points
    assert [load_map(FOLDER / f"{n}.map").origin.updates for n in ("pooled", "updated")] == [0, 1]
