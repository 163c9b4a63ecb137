"""The simulated Bluetooth beacons."""

import numpy as np

from ssp_localization.simulation.beacons import BEACONS, NAMES, with_beacons, with_poor_wifi
from ssp_localization.simulation.protocols import robot_site


def test_a_second_receiver_hears_each_beacon_best_nearby():
    poor = with_poor_wifi(robot_site().run)
    run = with_beacons(poor, 0, np.random.default_rng(0))
    assert len({bssid for scan in poor.scans for bssid in scan.bssids}) == 3
    assert {scan.carrier for scan in run.scans} == {"simulated"}
    assert (np.diff(run.stamps) > 0).all()
    for name, place in zip(NAMES, BEACONS, strict=True):
        levels = np.array([scan.cells().get(name, -100) for scan in run.scans])
        assert np.linalg.norm(run.positions[levels.argmax()] - place) < 6
