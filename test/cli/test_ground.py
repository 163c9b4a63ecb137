import numpy as np
import pytest
from scipy.spatial import KDTree

from ssp_localization.cli.main import main as ssp
from ssp_localization.formats.map_file import save_map
from ssp_localization.formats.occupancy import FREE, read_occupancy_map
from ssp_localization.mapping.fit import fit
from ssp_localization.simulation.protocols import robot_site


@pytest.fixture(scope="module")
def survey():
    return robot_site().survey.select(range(100))


@pytest.fixture
def map_file(survey, tmp_path):
    save_map(fit(survey), tmp_path / "site.map")
    return str(tmp_path / "site.map")


def test_the_free_space_is_the_ground_that_was_driven(survey, map_file, tmp_path, capsys):
    assert ssp(["ground", map_file, "-o", str(tmp_path / "ground.yaml")]) == 0
    assert "pieces" not in capsys.readouterr().err
    grid = read_occupancy_map(tmp_path / "ground.yaml")
    driven = np.rint(grid.to_cells(survey.positions)).astype(int)
    assert (grid.cells[tuple(driven.T)] == FREE).all()
    distances, _ = KDTree(survey.positions).query(grid.to_world(np.argwhere(grid.cells == FREE)))
    assert 0.7 < distances.max() < 1.3


def test_a_lasers_map_is_not_overwritten_and_gaps_are_named(map_file, tmp_path, capsys):
    (tmp_path / "map.pgm").write_text("a laser's")
    command = ["ground", map_file, "-o", str(tmp_path / "map.yaml"), "--margin", "0.1"]
    assert ssp(command) != 0
    assert (tmp_path / "map.pgm").read_text() == "a laser's"
    assert ssp([*command, "--force"]) == 0
    assert "pieces" in capsys.readouterr().err
    assert ssp([*command, "--force", "--floor", "2"]) != 0
    assert "has no floors" in capsys.readouterr().err
