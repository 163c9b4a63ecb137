import numpy as np
import pytest

from ssp_localization.core.scan import RssiScan
from ssp_localization.mapping.fit import fit
from ssp_localization.simulation.protocols import robot_site
from ssp_localization.simulation.radio import BSSIDS, Radio
from ssp_localization.tracking.ageing import Ageing
from ssp_localization.tracking.localizer import Localizer
from ssp_localization.tracking.settings import LocalizerSettings


@pytest.fixture(scope="module")
def corridor(site):
    survey, run = site("robot-corridor")
    return fit(survey), run.scans


def drive(radio_map, scans, rename=lambda bssid: bssid):
    """Yield the ageing after each scan. An access point that is renamed to None is unplugged."""
    localizer = Localizer(radio_map, LocalizerSettings(max_speed=0.5))
    ageing = Ageing(radio_map.model)
    for scan in scans:
        levels = {rename(r.bssid): r.rssi for r in scan.readings() if rename(r.bssid)}
        changed = RssiScan.from_levels(scan.stamp, levels)
        ageing.add(changed, localizer.update(changed))
        yield ageing


def test_a_fresh_map_is_never_called_aged(corridor):
    assert not any(ageing.aged for ageing in drive(*corridor))


def test_unplugged_access_points_are_listed(corridor):
    removed = set(corridor[0].model.access_points.bssids[::3])
    *_, ageing = drive(*corridor, lambda bssid: None if bssid in removed else bssid)
    assert ageing.aged
    assert ageing.gone_share == pytest.approx(1 / 3, abs=0.1)
    assert set(ageing.gone) <= removed
    assert ageing.unknown_share < 0.05


def test_replaced_access_points_age_the_map_even_without_a_fix(corridor):
    *_, ageing = drive(*corridor, lambda bssid: f"new {bssid}")
    assert (ageing.aged, ageing.unknown_share) == (True, 1.0)
    assert ageing.new
    assert not ageing.gone  # the robot may as well have left the building


def test_the_gone_share_is_right_when_nearly_all_are_replaced(corridor):
    kept = set(corridor[0].model.bssids[::10])
    *_, ageing = drive(*corridor, lambda bssid: bssid if bssid in kept else f"new {bssid}")
    assert ageing.gone_share == pytest.approx(0.9, abs=0.1)


@pytest.fixture(scope="module")
def building():
    site = robot_site(3)
    return fit(site.survey), site.run.scans


def altered(scan, change):
    """`change` takes a BSSID and its level, and gives the readings that replace them."""
    levels = {b: level for r in scan.readings() for b, level in change(r.bssid, r.rssi).items()}
    return RssiScan.from_levels(scan.stamp, levels)


def test_new_gone_and_changed_access_points_are_named(building):
    radio_map, scans = building
    unplugged, turned_down, copied = BSSIDS[0], BSSIDS[3], BSSIDS[5]

    def change(bssid, level):
        readings = {bssid: level - 15 * (bssid == turned_down)}
        return (
            {} if bssid == unplugged else readings | ({"extra": level} if bssid == copied else {})
        )

    *_, ageing = drive(radio_map, [altered(scan, change) for scan in scans])
    assert (ageing.new, ageing.gone, ageing.changed) == (["extra"], [unplugged], [turned_down])


def test_another_receivers_offset_is_no_change(building):
    radio_map, scans = building
    *_, ageing = drive(radio_map, [altered(s, lambda b, level: {b: level - 12}) for s in scans])
    assert (ageing.new, ageing.gone, ageing.changed) == ([], [], [])


@pytest.mark.parametrize("hidden", [BSSIDS[:3], BSSIDS])
def test_standing_still_does_not_age_the_map(building, hidden):
    """The dock hides some access points or all, and others are heard only there."""
    radio_map, _ = building
    dock = np.tile([3.0, 1.0], (600, 1))
    parked = Radio(3).scans(np.arange(600.0), dock, np.random.default_rng(0))
    noise = np.random.default_rng(1).normal
    parked = [altered(scan, lambda b, level: {b: level + noise(0, 4)}) for scan in parked]
    for ageing in drive(radio_map, parked, lambda b: f"other {b}" if b in hidden else b):
        assert (ageing.aged, ageing.gone, ageing.new) == (False, [], [])
