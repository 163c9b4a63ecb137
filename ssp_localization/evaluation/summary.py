"""The table of figures that the terminal and the report both show."""

from rich import box
from rich.table import Table

from ssp_localization.core.wording import counted
from ssp_localization.evaluation.metrics import Evaluation
from ssp_localization.tracking.ageing import Changes

MOST_NAMED = 20  # access points in one line; metrics.json has them all

_ROWS = (
    ("Mean error", "mean", "{:.2f} m"),
    ("Mean over all scans", "mean_error_all", "{:.2f} m"),
    ("Standard deviation", "std", "{:.2f} m"),
    ("Median", "median", "{:.2f} m"),
    ("75th percentile", "p75", "{:.2f} m"),
    ("95th percentile", "p95", "{:.2f} m"),
    ("Maximum", "max", "{:.2f} m"),
    ("Scans with a fix", "fix_rate", "{:.1%}"),
    ("Scans without", "no_fix", "{:,}"),
    ("Right floor", "floor_hit_rate", "{:.1%}"),
    ("Right room", "room_hit_rate", "{:.1%}"),
    ("Truth in 95% ellipse", "ellipse_coverage", "{:.1%}"),
    ("Median heading error", "median_heading_error_deg", "{:.1f}°"),
    ("Time per scan", "ms_per_scan", "{:.2f} ms"),
)


def summary_rows(evaluation: Evaluation) -> dict[str, list[str]]:
    """A cell for each method, under the name of each figure that some method has."""
    rows = {}
    for label, key, form in _ROWS:
        values = [getattr(method.metrics, key) for method in evaluation.comparisons.values()]
        if any(value is not None for value in values):
            rows[label] = ["n/a" if value is None else form.format(value) for value in values]
    return rows


def summary_line(evaluation: Evaluation) -> str:
    metrics = evaluation.metrics
    if not evaluation.has_truth:
        return f"{metrics.scans:,} scans, {metrics.no_fix:,} without a fix."
    return (
        f"{metrics.scans:,} scans: {metrics.scored:,} scored, {metrics.no_fix:,} without a fix, "
        f"{metrics.no_truth:,} without ground truth."
    )


def status_shares(evaluation: Evaluation) -> dict[str, float]:
    metrics = evaluation.metrics
    return {status: count / max(metrics.scans, 1) for status, count in metrics.statuses.items()}


def findings(evaluation: Evaluation) -> dict[str, str]:
    """What needs no ground truth, as lines under their labels."""
    shares = (
        f"{share:.1%} {status}" for status, share in status_shares(evaluation).items() if share
    )
    return {"Status": ", ".join(shares), **worded_changes(evaluation.changes)}


def worded_changes(changes: Changes | None) -> dict[str, str]:
    if changes is None:
        return {}
    named = {"New": changes.new, "Gone": changes.gone, "Changed": changes.changed}
    lines = {label: _listed(bssids) for label, bssids in named.items() if bssids}
    verdict = f"{len(changes.new)} new, {len(changes.gone)} gone, {len(changes.changed)} changed"
    if changes.checked:
        verdict += f"; the drive checked {counted(changes.checked, 'access point')} of the map"
    elif not lines:
        verdict = "the drive was tracked over too little ground to check them"
    return {"Access points": verdict, **lines}


def _listed(bssids: tuple[str, ...]) -> str:
    more = len(bssids) - MOST_NAMED
    return ", ".join(bssids[:MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def summary_table(evaluation: Evaluation) -> Table:
    table = Table("", box=box.SIMPLE_HEAD, caption=summary_line(evaluation), caption_justify="left")
    for method in evaluation.comparisons:
        table.add_column(method, justify="right")
    for label, cells in summary_rows(evaluation).items():
        table.add_row(label, *cells)
    return table
