from pathlib import Path

import pytest

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import NO_FLOOR
from ssp_localization.formats.floor_maps import maps_by_floor


def test_each_entry_names_its_floor():
    maps = maps_by_floor(["-1=/a=b.yaml", " 2 = ~/c.yaml "], "maps")
    assert maps == {-1: Path("/a=b.yaml"), 2: Path.home() / "c.yaml"}


def test_a_single_entry_needs_no_floor():
    assert maps_by_floor(["a.yaml"], "maps") == {NO_FLOOR: Path.cwd() / "a.yaml"}


@pytest.mark.parametrize("entries", [["1=a.yaml", "1=b.yaml"], ["1=a.yaml", "b.yaml"]])
def test_an_ambiguous_entry_is_named(entries):
    with pytest.raises(SspError, match=r"maps takes one map for each floor.*b\.yaml"):
        maps_by_floor(entries, "maps")
