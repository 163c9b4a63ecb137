"""The building and the route that the simulator's parameters describe."""

from pathlib import Path

from ssp_localization.formats.occupancy import read_occupancy_map
from ssp_localization.formats.waypoints import read_waypoints
from ssp_localization.ros.simulator.parameters import SimulatorParameters
from ssp_localization.simulation.robot import Route
from ssp_localization.simulation.world import MappedWorld, World
from ssp_localization.survey.planning.plan import plan, route_through
from ssp_localization.survey.settings import PlanSettings

# The simulated robot rounds its corners, so its route keeps further from walls than it is wide.
ROUTING = PlanSettings(spacing=1.5, robot_radius=0.35)


def world_of(settings: SimulatorParameters) -> World:
    maps = {floor: read_occupancy_map(path) for floor, path in settings.floor_maps.items()}
    return MappedWorld(maps, settings.seed) if maps else World()


def route_of(settings: SimulatorParameters, world: World) -> Route:
    """Through the given waypoints, or else all over the floor."""
    grid = world.map_of(settings.floor)
    if settings.route:
        waypoints = read_waypoints(Path(settings.route).expanduser())
        return Route.there_and_back(route_through(grid, waypoints.positions, ROUTING))
    return Route.there_and_back(plan(grid, ROUTING).route) if settings.floor_maps else Route([0.0])
