"""Files written by version 0.1.0, beside what that version made of them. Never rewrite them.

The simulated survey has two floors, double peaks and skews of both signs, and the maps were fitted
with settings other than the defaults.
"""

from pathlib import Path

import numpy as np
import pytest
from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from ssp_localization.api import LocalizerSettings, ReadSettings, load_map, locate, read_recording

FOLDER = Path(__file__).parent / "format1" / "pinned"
PAPER_MODELS = ("horus", "dgd", "kernel", "histogram", "lognormal", "gp", "fila", "biloc")
WINDOWS = {
    "gaussian": {"window": "gaussian"},
    "hann": {"window": "hann", "top_k": 1},
    "circular": {"window": "circular", "sigma": 4.0},
    "three_scans": {"window": "tukey", "scans_per_update": 3},
}


@pytest.fixture(scope="module")
def expected():
    with np.load(FOLDER / "expected.npz") as archive:
        return dict(archive)


def map_and_run(name):
    radio_map = load_map(FOLDER / f"{name}.map")
    return radio_map, read_recording(FOLDER / f"{radio_map.model.kind.lower()}.run")


def track(name, **choices):
    estimates = locate(*map_and_run(name), LocalizerSettings(max_speed=1.0, **choices))
    return np.array([(*estimate.pose, estimate.floor) for estimate in estimates])


def test_the_surveys_open_whole(expected):
    rssi, csi = (read_recording(FOLDER / f"{kind}.survey") for kind in ("rssi", "csi"))
    for kind, survey in (("rssi", rssi), ("csi", csi)):
        rows = [(s.scan.stamp, *s.pose, s.floor, *(s.odometry or [np.nan] * 3)) for s in survey]
        np.testing.assert_array_equal(rows, expected[f"{kind}.samples"])
    readings = [reading for scan in rssi.scans for reading in scan.readings()]
    assert [reading.bssid.encode() for reading in readings] == expected["rssi.bssids"].tolist()
    np.testing.assert_array_equal([r[1:4] for r in readings], expected["rssi.readings"])
    for part in ("amplitude", "phase", "rssi"):
        np.testing.assert_array_equal(
            [getattr(s, part) for s in csi.scans], expected[f"csi.{part}"]
        )


@pytest.mark.parametrize("name", PAPER_MODELS)
def test_a_map_gives_the_same_likelihoods(expected, name):
    radio_map, run = map_and_run(name)
    model = radio_map.model
    places = np.column_stack([model.positions, model.floors])
    np.testing.assert_array_equal(places, expected[f"{name}.positions"])
    found = [*map(model.log_likelihood, run.scans[::4]), model.joint_log_likelihood(run.scans[:3])]
    pinned = [*expected[f"{name}.likelihoods"], expected[f"{name}.joint"]]
    np.testing.assert_allclose(found, pinned, rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize("name", PAPER_MODELS)
def test_the_papers_method_gives_the_same_positions(expected, name, window):
    found = track(name, **WINDOWS[window])
    np.testing.assert_allclose(found, expected[f"{name}.{window}"])


def test_the_default_model_keeps_its_cells_and_levels(expected):
    """Today's model scores them in another way, so they are compared with the file's arrays."""
    model, stored = load_map(FOLDER / "pooled.map").model, np.load(FOLDER / "pooled.map")
    places = np.column_stack([model.positions, model.floors]).tolist()
    order = [places.index(place) for place in expected["pooled.positions"].tolist()]
    row, heard, mean = (stored[f"field.{name}"] for name in ("row", "heard", "mean"))
    for bssid, rows in zip(model.bssids, row, strict=True):
        is_heard, levels = (part[rows].ravel()[: len(order)] for part in (heard > 0.6, mean))
        assert model.expected_levels(bssid)[order][is_heard] == pytest.approx(
            levels[is_heard], abs=0.6
        )


@pytest.mark.parametrize("variant", ["wifi", "odometry"])
def test_the_default_localizer_is_as_good_on_that_map(expected, variant):
    found, pinned = track("pooled", odometry=variant == "odometry"), expected[f"pooled.{variant}"]
    truth = map_and_run("pooled")[1].positions
    now, then = (np.linalg.norm(each[:, :2] - truth, axis=1).mean() for each in (found, pinned))
    assert now <= 1.25 * then  # the run has only 48 scans, so a few of them decide
    assert np.mean(found[:, 3] == 1) >= np.mean(pinned[:, 3] == 1) - 0.05


def test_the_bag_opens_whole():
    bag = read_recording(FOLDER / "bag", ReadSettings(scan_topic="/wifi/scan"))
    for found, sample in zip(bag, map_and_run("horus")[1].samples[:8], strict=True):
        assert found.scan.bssids == sample.scan.bssids
        assert found.scan.rssi == pytest.approx(sample.scan.rssi)
        assert (*found.pose, *found.odometry) == pytest.approx((*sample.pose, *sample.odometry))
    bag = read_recording(FOLDER / "bag", ReadSettings(scan_topic="/wifi/csi"), truth=False)
    for found, scan in zip(bag.scans, map_and_run("fila")[1].scans[:2], strict=True):
        np.testing.assert_array_equal(found.amplitude, scan.amplitude)


def test_the_released_messages_keep_their_fields():
    """ROS matches publishers by a hash of the fields, so any change would stop old bags playing."""
    store = get_typestore(Stores.ROS2_HUMBLE)
    for file in (Path(__file__).parents[2] / "msg").glob("*.msg"):
        store.register(get_types_from_msg(file.read_text(), f"ssp_localization/msg/{file.stem}"))
    with Reader(FOLDER / "bag") as bag:
        ours = [c for c in bag.connections if c.msgtype.startswith("ssp_localization")]
        assert len(ours) == 5
        assert [store.hash_rihs01(c.msgtype) for c in ours] == [c.digest for c in ours]
