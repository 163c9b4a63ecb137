"""haiyaoyu/RTT-Indoor-localization-data-set: levels and Wi-Fi RTT ranges on laps."""

import json
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ssp_localization.datasets.tables import RANGE, Site, find, stack

PERIOD_MS = 2000  # the first scan of each period is kept, of up to five a second
NOT_HEARD = 0
TIME, TRUTH = "M1 Time Stamp (ms)", "M1 Ground Truth"
SURVEY_PHONE = 13


class Laps(NamedTuple):
    place: str
    survey: tuple[int, ...]
    runs: tuple[int, ...]
    has_ranges: bool = False
    run_phone: int = SURVEY_PHONE

    def convert(self, source: Path) -> Site:
        survey = (self._lap(source, number, SURVEY_PHONE) for number in self.survey)
        return stack(survey), stack(self._lap(source, n, self.run_phone) for n in self.runs)

    def _lap(self, source: Path, number: int, phone: int) -> pd.DataFrame:
        (path,) = find(source, f"raw_data/{self.place}/{number}/{number}{phone}.csv")
        scans = pd.read_csv(path)
        scans = scans[~(scans[TIME] // PERIOD_MS).duplicated()]
        if TRUTH in scans:  # as a list in one cell
            x, y = zip(*map(json.loads, scans[TRUTH]), strict=True)
        else:
            x, y = scans[f"{TRUTH}_x"], scans[f"{TRUTH}_y"]
        facts = pd.DataFrame({"run": f"lap{number}", "time": scans[TIME] / 1000, "x": x, "y": y})
        names = [title.split()[0] for title in scans.filter(like=" RSS (dBm)")]
        columns = {f"{name} RSS (dBm)": name for name in names}
        columns |= {f"{name} RTT Distance (m)": RANGE + name for name in names if self.has_ranges}
        readings = scans[list(columns)].rename(columns=columns)
        return facts.join(readings.mask(readings == NOT_HEARD))


MALL = Laps("Shopping Mall", (7, 9, 10), (11,))
