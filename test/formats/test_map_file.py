import json
import zipfile

import numpy as np
import pytest

from ssp_localization.api import (
    Pose,
    Recording,
    RssiScan,
    Sample,
    SspError,
    fit,
    load_map,
    save_map,
    write_survey,
    write_table,
)
from ssp_localization.cli.main import main
from ssp_localization.formats.atomic import atomic_write
from ssp_localization.formats.map_file import HEADER

SURVEY = Recording((Sample(RssiScan.from_levels(0, {"a": -50}), Pose(0, 0)),))


@pytest.fixture
def path(tmp_path):
    save_map(fit(SURVEY), tmp_path / "site.map")
    return tmp_path / "site.map"


def test_a_newer_format_is_refused_by_name(tmp_path):
    with zipfile.ZipFile(tmp_path / "new.map", "w") as archive:
        archive.writestr(HEADER, json.dumps({"format": 4}))
    with pytest.raises(SspError, match=r"new\.map: map format 4 is newer"):
        load_map(tmp_path / "new.map")


def test_a_map_keeps_its_origin_and_only_its_own_settings(tmp_path):
    unposed = SURVEY.samples[0]._replace(pose=None)
    fitted = fit(Recording((*SURVEY.samples, unposed), source="east.csv"), "histogram")
    save_map(fitted, tmp_path / "map")
    loaded = load_map(tmp_path / "map")
    assert loaded.settings == {"spacing": 1.0, "bin_width": 10.0}
    assert (loaded.origin, loaded.calibration) == (fitted.origin, fitted.calibration)
    assert loaded.origin.surveys == ("east.csv",)
    assert "left out 1 of 2 scans" in loaded.origin.warnings[0]


def test_a_missing_map_is_named(tmp_path):
    with pytest.raises(SspError, match=r"absent\.map: No such file"):
        load_map(tmp_path / "absent.map")


def test_a_damaged_map_is_refused_or_still_whole(path):
    whole, levels = path.read_bytes(), load_map(path).model.maps[0].field.table
    for place in range(0, len(whole), 7):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            found = load_map(path).model.maps[0].field.table
        except SspError:
            continue
        assert np.array_equal(found, levels)


def test_a_map_with_a_damaged_directory_gets_one_line_and_can_be_fitted_again(path, capsys):
    path.write_bytes(path.read_bytes().replace(b"PK\1\2", bytes(4)))
    assert main(["info", str(path)]) == 1
    assert "is damaged" in capsys.readouterr().err
    save_map(fit(SURVEY), path)
    assert load_map(path).scan_count == 1


@pytest.mark.parametrize("write", [write_survey, write_table])
def test_a_map_never_replaces_a_survey(tmp_path, write):
    write(SURVEY, tmp_path / "survey")
    with pytest.raises(SspError, match="never overwritten"):
        save_map(fit(SURVEY), tmp_path / "survey")


def test_a_failed_write_leaves_the_old_file_and_no_draft(path):
    def interrupted():
        with atomic_write(path) as file:
            file.write(b"half")
            raise KeyboardInterrupt

    before = path.read_bytes()
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])
