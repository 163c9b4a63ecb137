"""A capture of Wi-Fi beacons as a recording, with a scan for each second."""

from pathlib import Path

from ssp_localization.core.errors import SspError
from ssp_localization.core.recording import Recording, Sample
from ssp_localization.sources.freshness import Freshness
from ssp_localization.sources.monitor.files import read_sweeps
from ssp_localization.sources.settings import SourceSettings


def read_capture(path: Path) -> Recording:
    """The same scans as `ssp scan monitor --file` prints with its default settings."""
    settings = SourceSettings()
    freshness, notes = Freshness(settings), list[str]()
    samples, faults = [], []
    for end, sweep in read_sweeps(path, settings.interval, notes.append):
        try:
            samples.append(Sample(freshness.scan(sweep, end)))
        except SspError as error:
            faults.append(str(error))
    if not samples:
        raise SspError(f"{path}: {faults[0]}")
    if faults:
        notes.append(f"{len(faults):,} s gave no scan; in the first, {faults[0]}")
    return Recording(tuple(samples), source=str(path), notes=tuple(notes))
