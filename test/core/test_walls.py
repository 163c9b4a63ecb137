import numpy as np
import pytest
from click.testing import CliRunner

from benchmarks import trials
from ssp_localization import api
from ssp_localization.cli.main import ssp
from ssp_localization.core.walls import FREE, OCCUPIED, UNKNOWN, Walls
from ssp_localization.simulation.building import is_free


def kept_out(cells, x, y, variances=(1.0, 1.0)):
    walls = Walls(np.array(cells, np.int8), np.array([(10.0, 20.0), (1.0, 0.0)]))
    estimate = api.Estimate(0, api.Status.TRACKING, "", api.Pose(x, y, 0.0), np.diag(variances))
    return walls.keep_out(estimate)


def test_an_estimate_leaves_a_wall_in_the_direction_in_which_it_is_least_sure():
    cells = np.full((5, 5), OCCUPIED)
    cells[2, 3] = cells[0, 2] = FREE
    assert kept_out(cells, 12, 22).pose[:2] == (13, 22)
    moved = kept_out(cells, 12, 22, (0.1, 1.0))
    assert (moved.pose[:2], moved.covariance.tolist()) == ((12, 20), [[0.1, 0], [0, 5]])


def test_free_cells_and_ground_beyond_the_map_are_left_alone():
    cells = np.full((3, 30), UNKNOWN)
    cells[:, 0] = FREE
    for x in (10.2, 30.0, 99.0):
        assert kept_out(cells, x, 21).pose.x == x
    assert kept_out(cells, 12, 21).pose.x == 10


def test_no_estimate_lies_in_a_wall_of_the_map_that_fit_was_given(tmp_path):
    site = api.simulate("robot")
    survey, _, occupancy = api.write_site(site, tmp_path)
    words = ["fit", str(survey), "-o", str(tmp_path / "site.map"), "--occupancy", str(occupancy)]
    assert CliRunner().invoke(ssp, words).exit_code == 0
    settings = api.LocalizerSettings(window="none")
    run = trials.strongest(site.run, 2)  # vague scans, whose mean often lies among the offices

    def blocked(radio_map):
        positions = [e.pose[:2] for e in api.locate(radio_map, run, settings)]
        return np.sum(~is_free(np.array(positions)))

    assert blocked(api.load_map(tmp_path / "site.map")) == 0 < blocked(api.fit(site.survey))


def test_walls_in_another_frame_are_refused(tmp_path):
    site = api.simulate("robot")
    walls = Walls.of(api.read_occupancy_map(api.write_site(site, tmp_path)[2]))
    with pytest.raises(api.SspError, match="not in one frame"):
        api.fit(site.survey, walls=walls.moved(lambda positions: positions + 4))
