"""Every way of writing a table gives the fixes of the clean one."""

import csv
import gzip
import io
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest

from ssp_localization.core.scan import AccessPoints
from ssp_localization.formats.recordings import read_recording
from ssp_localization.mapping.fit import fit
from ssp_localization.simulation.protocols import robot_site
from ssp_localization.tracking.localizer import locate

START = datetime(2025, 3, 1, 9, 30, tzinfo=timezone.utc)
OFFSET = (-7_500.0, 4_864_800.0)


class Scans:
    """Rows of (time, x, y, levels) with None for not heard, and forms to write them in."""

    def __init__(self, recording, bssids):
        self.bssids = list(bssids)
        levels = AccessPoints(bssids).levels(recording.scans, np.nan)
        levels[levels < -85] = np.nan
        self.rows = [
            (sample.scan.stamp, *np.round(sample.pose[:2], 3).tolist(), _cells(row))
            for sample, row in zip(recording, levels, strict=True)
        ]

    def wide(self, header=("time", "x", "y"), names=None, unheard="", cells=lambda *txy: txy):
        body = [
            [*cells(*txy), *(unheard if level is None else level for level in levels)]
            for *txy, levels in self.rows
        ]
        return [[*header, *(names or self.bssids)], *body]

    def published(self, name, header, unheard, cells):
        """Access points first, then the rest."""
        names = [name.format(number) for number in range(len(self.bssids))]
        rows = self.wide(header, names, unheard, cells)
        return text([row[len(header) :] + row[: len(header)] for row in rows])

    def long(self, header=("time", "x", "y"), cells=lambda *txy: txy):
        body = [
            [*cells(*txy), "guest, 2nd floor", bssid, 2412, level]
            for *txy, levels in self.rows
            for bssid, level in zip(self.bssids, levels, strict=True)
            if level is not None
        ]
        return [[*header, "SSID", "BSSID", "frequency", "RSSI"], *body]


def _cells(levels):
    return [None if np.isnan(level) else int(level) for level in levels]


def text(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return file.getvalue()


def iso(time, zone=timezone.utc):
    return (START + timedelta(seconds=time)).astimezone(zone).isoformat()


def by_bssid(rows):
    return [rows[0], *sorted(rows[1:], key=lambda row: row[-3])]


def uji(scans):
    header = ("LONGITUDE", "LATITUDE", "FLOOR", "BUILDINGID", "SPACEID", "USERID", "TIMESTAMP")
    return scans.published(
        "WAP{:03}", header, 100, lambda t, x, y: (x, y, 2, 0, -60, 11, int(t) + 1371713733)
    )


def sod(scans):
    header = ("ECoord", "NCoord", "FloorID", "BuildingID", "UserID", "PhoneID", "SampleTimes")
    return scans.published("MAC{:03}", header, 100, lambda t, x, y: (x, y, 4, 2, 5, 4, t % 30))


def wifine(scans):
    header = ("num_visible_APs", "timestamp", "x", "y", "z", "floorID")
    return scans.published("{:02}", header, -100.0, lambda t, x, y: (9, t, x, y, -31.3, 0))


FORMS = {
    "semicolons and decimal commas": lambda s: text(s.wide(), delimiter=";").replace(".", ","),
    "tabs": lambda s: text(s.wide(), delimiter="\t"),
    "spaces after commas": lambda s: text(s.wide()).replace(",", ", "),
    "all quoted": lambda s: text(s.wide(), quoting=csv.QUOTE_ALL),
    "byte-order mark and CRLF": lambda s: "\ufeff" + text(s.wide(), lineterminator="\r\n"),
    "upper case and dashes": lambda s: text(s.wide()).upper().replace(":", "-"),
    "a title": lambda s: 'Survey of "Hall 2; time, place\nFloor,2\n\n' + text(s.wide()),
    "a title of known words": lambda s: "Run 3 floor 2 time x y yaw device\n" + text(s.long()),
    "a comment": lambda s: text(s.wide()).replace("\n", "\n# a door, open\n", 3),
    "empty rows": lambda s: text(s.wide()).replace("\n", "\n\n,,,\n"),
    "trailing commas": lambda s: text(s.wide()).replace("\n", ",,\n"),
    "short rows": lambda s: "".join(row.rstrip(",") + "\n" for row in text(s.wide()).split()),
    "a repeated header": lambda s: text(s.wide()[:9] + s.wide()[:1] + s.wide()[9:]),
    "a footer": lambda s: text(s.wide()) + "Exported on Monday\n",
    **{
        f"not heard as {marker}": lambda s, marker=marker: text(s.wide(unheard=marker))
        for marker in ("NaN", "n/a", 0, 100, -100, "-100.0", -110, -200)
    },
    "no times": lambda s: text(s.wide(("x", "y"), cells=lambda t, x, y: (x, y))),
    "ISO 8601": lambda s: text(s.wide(cells=lambda t, x, y: (iso(t), x, y))).replace("+00:00", "Z"),
    "ISO 8601 in changing zones": lambda s: text(
        s.wide(cells=lambda t, x, y: (iso(t, timezone(timedelta(hours=t % 3))), x, y))
    ),
    "times of day": lambda s: text(s.wide(cells=lambda t, x, y: (iso(t)[11:19], x, y))),
    "epoch milliseconds": lambda s: text(s.wide(cells=lambda t, x, y: (1.7e12 + 1e3 * t, x, y))),
    "units in the header": lambda s: text(
        s.wide(("Time (s)", "X [cm]", "y_cm"), cells=lambda t, x, y: (t, 100 * x, 100 * y))
    ),
    "a row of units": lambda s: text(s.wide(cells=lambda t, x, y: (t, 100 * x, y))).replace(
        "\n", "\ns,cm,m,dBm\n", 1
    ),
    "metadata that looks like levels": lambda s: text(
        s.wide(("", "time", "x", "y", "noise", "7"), cells=lambda *txy: (5, *txy, -92, -40))
    ),
    "spaces": lambda s: "# " + text(s.wide(unheard="NaN")).replace(",", "  "),
    "compact dates": lambda s: text(
        s.wide(cells=lambda t, x, y: (f"{START + timedelta(seconds=t):%Y%m%d%H%M%S}000", x, y))
    ),
    "long": lambda s: text(s.long()),
    "long, sorted by BSSID": lambda s: text(by_bssid(s.long())),
    "long, with numbers that start again": lambda s: text(
        s.long(("scan", "x", "y"), lambda t, x, y: (t % 10, x, y))
    ),
    "long, with places alone": lambda s: text(s.long(("x", "y"), lambda t, x, y: (x, y))),
    "UJIIndoorLoc": uji,
    "SODIndoorLoc": sod,
    "WiFine": wifine,
    "the paper's authors": lambda s: text(
        [["", "", *["eduroam"] * len(s.bssids)], *s.wide("XY", None, -100, lambda t, x, y: (x, y))]
    ),
}


@pytest.fixture(scope="module")
def tables():
    site = robot_site(3)
    bssids = AccessPoints.heard_in(site.survey.scans).bssids
    return Scans(site.survey.select(range(300)), bssids), Scans(site.run.select(range(40)), bssids)


@pytest.fixture(scope="module")
def fixes(tables, tmp_path_factory):
    def locate_in(form, model="horus"):
        paths = [tmp_path_factory.mktemp("form") / "table.csv" for _ in tables]
        for path, scans in zip(paths, tables, strict=True):
            path.write_bytes(form(scans).encode())
        radio_map = fit(read_recording(paths[0]), model)
        run = read_recording(paths[1], truth=False)
        return np.array([estimate.pose[:2] for estimate in locate(radio_map, run)])

    return locate_in


@pytest.fixture(scope="module")
def clean(fixes, tables):
    assert all(any(None in row[-1] for row in scans.rows) for scans in tables)
    return fixes(lambda scans: text(scans.wide()))


@pytest.mark.parametrize("form", FORMS)
def test_form_gives_the_fixes_of_the_clean_table(form, fixes, clean):
    np.testing.assert_allclose(fixes(FORMS[form]), clean, rtol=0, atol=1e-6)


@pytest.mark.parametrize("model", ["horus", None])
def test_coordinates_offset_by_millions(fixes, model):
    def far(scans):
        shifted = scans.wide(cells=lambda t, x, y: (t, x + OFFSET[0], y + OFFSET[1]))
        return text(shifted)

    near = fixes(lambda scans: text(scans.wide()), model)
    np.testing.assert_allclose(fixes(far, model) - OFFSET, near, rtol=0, atol=1e-4)


@pytest.mark.parametrize("marker", ["", 100, -100, -110])
def test_a_cut_table_gives_the_same_first_scans(tables, tmp_path, marker):
    rows, path = tables[1].wide(unheard=marker), tmp_path / "run.csv.gz"
    for length in (1, 2, 5, 40):
        path.write_bytes(gzip.compress(text(rows[: length + 1]).encode()))
        levels = [scan.rssi.tolist() for scan in read_recording(path).scans]
        assert levels == [list(filter(None, row[-1])) for row in tables[1].rows[:length]]
