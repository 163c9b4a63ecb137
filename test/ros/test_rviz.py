"""What is drawn, and the layouts."""

from pathlib import Path

import numpy as np
import pytest
import yaml

from ssp_localization.core.colours import PROBABILITY
from ssp_localization.core.pose import Pose
from ssp_localization.ros import markers
from ssp_localization.ros.heat_map import MAX_SQUARES, heat_map
from ssp_localization.ros.layouts import PANELS, fitted_layout

RESOURCE = Path(__file__).parents[2] / "resource"


def vertices(marker):
    """[vertex, (x, y, green, opacity)]; the green falls as the value rises."""
    pairs = zip(marker.points, marker.colors, strict=True)
    return np.array([(point.x, point.y, color.g, color.a) for point, color in pairs])


@pytest.mark.parametrize("width", [10, 200])
def test_a_heat_map_is_smooth_bounded_and_ends_with_the_data(width):
    positions = np.argwhere(np.ones((width, width))) + np.array([100.0, -50.0])
    values = np.where(positions[:, 1] < width / 2 - 50, (positions[:, 0] - 100) / width, np.nan)
    drawn = vertices(heat_map("a", "map", positions, values, PROBABILITY, 1.0, 0.0))
    assert len(drawn) <= 6 * MAX_SQUARES
    x, y, green, _ = drawn[drawn[:, 3] > 0.5].T
    assert (x.min(), x.max(), y.max()) == pytest.approx(
        (100, 99 + width, width / 2 - 51), abs=width / 12
    )
    assert np.corrcoef(x, green)[0, 1] < -0.97
    assert np.ptp(drawn[:, 2].reshape(-1, 3), axis=1)[drawn[::3, 3] == 1].max() < 0.1


def test_a_heat_map_keeps_near_a_long_track():
    track = np.column_stack([np.arange(0, 100, 0.5), np.zeros(200)])
    drawn = vertices(heat_map("a", "map", track, np.ones(200), PROBABILITY, 0.5, 0.0))
    assert np.abs(drawn[drawn[:, 3] > 0, 1]).max() < 0.7


@pytest.mark.parametrize("width", [10, 500])
def test_the_ground_is_bounded_and_has_the_surveyed_area(width):
    positions = np.argwhere(np.ones((2 * width, 100))) / 2
    triangles = vertices(markers.ground("a", "map", positions, 0.5))[:, :2].reshape(-1, 3, 2)
    assert len(triangles) <= 2 * markers.MAX_STRIPS
    areas = np.linalg.det(triangles[:, 1:] - triangles[:, :1]) / 2
    assert areas.sum() == pytest.approx(width * 50, rel=0.05)


def test_one_position_makes_a_spot():
    drawn = vertices(
        heat_map("a", "map", np.array([[3.0, 4.0]]), np.ones(1), PROBABILITY, 1.0, 0.0)
    )
    assert np.average(drawn[:, :2], 0, drawn[:, 3]) == pytest.approx((3, 4))


def test_the_robot_points_only_where_it_is_known_to():
    def reach(yaw):
        return vertices(markers.robot("a", "map", Pose(1, 2, yaw), markers.BLUE))[:, 0].max()

    assert reach(1.0) > 1.5 * reach(np.nan)


@pytest.mark.parametrize("name", ["survey.rviz", "localize.rviz"])
def test_a_layout_holds_the_whole_site(name):
    site = np.array([(-80.0, 5.0), (40.0, 25.0)])
    file = fitted_layout(RESOURCE / name, site, "world")
    layout = yaml.safe_load(file.read_text())
    file.unlink()
    manager = layout["Visualization Manager"]
    view = manager["Views"]["Current"]
    pixels = np.abs(site - (view["X"], view["Y"])).max(axis=0) * 2 * view["Scale"]
    assert 0.5 < pixels[0] / (layout["Window Geometry"]["Width"] - PANELS[0]) < 1
    assert manager["Global Options"]["Fixed Frame"] == "world"
