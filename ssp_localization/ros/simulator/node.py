"""The simulator node: plays a recording or a simulated drive, or obeys `cmd_vel`."""

from __future__ import annotations

from ssp_localization.ros.node import SspNode, run
from ssp_localization.ros.simulator.driving import Driving
from ssp_localization.ros.simulator.parameters import LIVE, SimulatorParameters
from ssp_localization.ros.simulator.playback import Playback
from ssp_localization.ros.simulator.site import world_of


class Simulator(SspNode[SimulatorParameters]):
    def __init__(self) -> None:
        super().__init__("simulator", SimulatorParameters, LIVE)
        mode = Driving if self.settings.drive == "cmd_vel" else Playback
        self._mode = mode(self, world_of(self.settings))

    def adopt(self, settings: SimulatorParameters) -> None:
        self._mode.adopt(settings)

    def close(self) -> None:
        self._mode.close()


def main() -> int:
    return run(Simulator)
