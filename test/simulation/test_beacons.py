"""The simulated Bluetooth beacons."""

import numpy as np

from ssp_localization import api
from ssp_localization.simulation.beacons import BEACONS, NAMES, with_beacons, with_poor_wifi
from ssp_localization.simulation.protocols import beacon_site, robot_site


def test_a_second_receiver_hears_each_beacon_best_nearby():
    poor = with_poor_wifi(robot_site().run)
    run = with_beacons(poor, 0, np.random.default_rng(0))
    assert len({bssid for scan in poor.scans for bssid in scan.bssids}) == 3
    assert {scan.carrier for scan in run.scans} == {"simulated"}
    assert (np.diff(run.stamps) > 0).all()
    for name, place in zip(NAMES, BEACONS, strict=True):
        levels = np.array([scan.cells().get(name, -100) for scan in run.scans])
        assert np.linalg.norm(run.positions[levels.argmax()] - place) < 6


def test_beacons_help_where_wifi_is_poor_and_either_radio_may_fail():
    def errors(radio_map, run):
        pairs = zip(api.locate(radio_map, run), run, strict=True)
        return np.array([estimate.pose.distance_to(sample.pose) for estimate, sample in pairs])

    survey, run, *_ = beacon_site()
    wifi_survey, wifi_run = map(with_poor_wifi, robot_site()[:2])
    radio_map = api.fit(survey)
    assert errors(radio_map, run).mean() < errors(api.fit(wifi_survey), wifi_run).mean()
    for device in ("simulated", "ble@simulated"):
        rows = [n for n, scan in enumerate(run.scans) if n < 100 or scan.device == device]
        assert errors(radio_map, run.select(rows)).mean() < 3
