from dataclasses import replace

import numpy as np
import pytest

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import Pose
from ssp_localization.mapping.align import align, find_offset
from ssp_localization.mapping.fit import fit
from ssp_localization.simulation.protocols import robot_site


def moved(motion, points):
    return np.array([motion.compose(Pose(*point))[:2] for point in points])


@pytest.mark.parametrize("seed", range(10))
def test_finds_any_motion_despite_noise_outliers_and_gaps(seed):
    rng = np.random.default_rng(seed)
    source = rng.uniform(0, 40, (200, 2)) + seed * 5e5
    truth = moved(Pose(*rng.uniform(-100, 100, 2), rng.uniform(-np.pi, np.pi)), source)
    target = truth + rng.normal(0, 0.5, truth.shape)
    target[:70] += rng.uniform(-30, 30, (70, 2))
    target[-5:] = np.nan
    offset = find_offset(source, target)
    assert np.abs(offset(source) - truth).max() < 0.4
    assert offset.is_clear


def test_noise_is_no_offset():
    rng = np.random.default_rng(0)
    source = rng.uniform(0, 20, (60, 2))
    assert not find_offset(source, source + rng.normal(0, 4, source.shape)).is_clear
    assert find_offset(source, source * np.nan) is None


def test_an_offset_in_words():
    square = np.array([(0, 0), (10, 0), (10, 10), (0, 10)])
    offset = find_offset(square, np.roll(square, -1, axis=0) + np.array([3, 4]))
    assert str(offset) == "a turn of 90.0 degrees about (5.0, 5.0) and a shift of (3.00, 4.00) m"


@pytest.fixture(scope="module")
def site():
    survey, run, _ = robot_site()
    return fit(survey), run


@pytest.mark.parametrize("count", [1, 25])
def test_a_short_drive_is_refused(site, count):
    with pytest.raises(SspError, match="drive further"):
        align(site[0], site[1].select(range(count)))


def test_poses_of_other_scans_and_odometry_are_refused(site):
    radio_map, run = site
    poses = np.random.default_rng(0).permutation([sample.pose for sample in run])
    samples = tuple(s._replace(pose=Pose(*pose)) for s, pose in zip(run, poses, strict=True))
    with pytest.raises(SspError, match="not pinned down"):
        align(radio_map, replace(run, samples=samples))
    with pytest.raises(SspError, match="not odometry"):
        align(radio_map, replace(run, frame="odom"))


def jumped(run, rows):
    away = Pose(9, -6, 0.4)
    samples = (s._replace(pose=away.compose(s.pose)) if n in rows else s for n, s in enumerate(run))
    return replace(run, samples=tuple(samples))


@pytest.mark.parametrize("start", [60, 160, 240])
def test_poses_that_jump_to_another_frame_are_refused(site, start):
    radio_map, run = site
    with pytest.raises(SspError, match="two frames"):
        align(radio_map, jumped(run, range(start, len(run))))


def test_a_short_spell_of_wrong_poses_is_left_out_and_named(site):
    radio_map, run = site
    offset = align(radio_map, jumped(run, range(100, 115)))
    assert offset.distance < 0.4
    assert offset.left_out[0] == pytest.approx((105, 115), abs=5)
    assert offset.note.startswith("left out the poses from 1")
