"""What `ssp scan` prints: a JSON object a line."""

import json
import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from ssp_localization.core.errors import SspError
from ssp_localization.core.recording import Recording, Sample
from ssp_localization.core.scan import Reading, RssiScan, Scan
from ssp_localization.formats.atomic import head
from ssp_localization.formats.table.cells import epoch_seconds
from ssp_localization.sources.packets import Grouper, Packets

MAX_LINE = 1 << 22  # characters
PACKETS = 10  # of CSI in one scan, as in the bridge by default

_MALFORMED = (
    SspError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    RecursionError,
)


def is_scan_lines(path: Path) -> bool:
    is_named = path.suffix.lower() in (".json", ".jsonl", ".ndjson")
    return is_named or head(path).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")


def read_scan_lines(path: Path) -> Recording:
    samples: list[Sample] = []
    notes, grouper = [], Grouper(PACKETS)
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            try:
                samples += map(Sample, _scans(line, grouper))
            except _MALFORMED as error:
                is_cut = isinstance(error, json.JSONDecodeError) and not line.endswith("\n")
                if not (is_cut and samples):
                    raise SspError(f"{path}, line {number}: {_fault(error)}") from error
                notes.append(f"the last line, {number}, is cut off and is left out")
    if not samples:
        raise SspError(f"{path} is empty, or has too few CSI packets for a scan")
    return Recording(tuple(samples), source=str(path), notes=tuple(notes))


def stream_scans(lines: TextIO, note: Callable[[str], None]) -> Iterator[Scan]:
    """Each scan as soon as its line is complete. A bad line is told to `note` and skipped."""
    grouper = Grouper(PACKETS)
    for number, line in enumerate(iter(partial(lines.readline, MAX_LINE), ""), 1):
        try:
            scans = _scans(line, grouper)
        except _MALFORMED as error:
            note(f"line {number}: {_fault(error)}")
        else:
            yield from scans


def _scans(line: str, grouper: Grouper) -> list[Scan]:
    """A line holds a whole RSSI scan, or a CSI packet that may complete a scan."""
    if not line.strip():
        return []
    fields = json.loads(line)
    stamp, device = epoch_seconds(float(fields["stamp"])), str(fields.get("device") or "").strip()
    if "amplitude" in fields:
        return list(grouper.add(_packet(stamp, fields), device))
    return [_rssi_scan(stamp, device, fields)]


def _packet(stamp: float, fields: dict[str, Any]) -> Packets:
    if "scaled" not in fields:
        raise SspError(
            "this CSI was printed by an older version; name the radio's log in a table's `file` "
            "column"
        )
    csi = np.array(fields["amplitude"], float) * np.exp(1j * np.array(fields["phase"], float))
    return Packets(
        np.array([stamp]),
        np.array([_optional(fields, "rssi")]),
        csi[None],
        np.array([csi.shape]),
        np.array([str(fields.get("transmitter") or "")]),
        None if fields["carriers"] is None else np.array(fields["carriers"], int),
        bool(fields["scaled"]),
    )


def _rssi_scan(stamp: float, device: str, fields: dict[str, Any]) -> RssiScan:
    readings = [
        Reading(
            each["bssid"], float(each["rssi"]), _optional(each, "frequency"), _optional(each, "age")
        )
        for each in fields["readings"]
    ]
    ranges = {bssid: float(metres) for bssid, metres in (fields.get("ranges") or {}).items()}
    return RssiScan.from_readings(stamp, readings, device, ranges)


def _optional(reading: dict[str, Any], key: str) -> float:
    return math.nan if reading.get(key) is None else float(reading[key])


def _fault(error: Exception) -> str:
    cause = (
        f"it lacks {error}" if isinstance(error, KeyError) else str(error).partition(": line")[0]
    )
    return f"{cause}; expected one scan per line, as `ssp scan` prints them"
