"""What loop closure found, and whether to trust it."""

from dataclasses import dataclass

from ssp_localization.core.arrays import Floats, Ints
from ssp_localization.core.recording import Recording
from ssp_localization.core.wording import counted

MAX_ERROR = 1.5  # m: half of the error at which a fix counts as misleading
SPARSEST = 8.0  # m between scans, beyond which they seldom meet those of another pass
MOST_OUTLIERS = 0.8  # with few access points, most matches are false even on a correct path
MOST_UNPLACED = 1 / 3  # the share of the scans that may get no pose
MOST_CONFLICTS = 0.05  # the share of the path that may lie on places with other fingerprints


@dataclass(frozen=True, eq=False)
class Slam:
    survey: Recording  # a sample for each of the input's; without a pose where none was found
    odometry: Floats  # [sample, (x, y)]: the path before, with resets bridged; NaN likewise
    drive: Ints  # [sample]; -1 likewise
    length: float  # m driven
    spacing: float  # m: the usual step from one scan to the next
    scale: float  # the factor by which the path is longer than its odometry
    closures: Ints  # [closure, 2]: samples that were taken at one place
    rejected: int  # matches of fingerprints that the path contradicts
    outlier_share: float  # the rejected matches' share of the evidence
    error: float  # m: the mean error to expect, on the least certain piece of the path
    cost: float  # nats: minus the log of the probability of the scans and the odometry
    weakest: float  # s: the stamp of the least certain scan
    conflicts: float  # the share of the path that lies on another pass with other fingerprints
    unplaced: float  # the share of the scans with odometry that got no pose
    tied: bool  # whether the poses are in the building's frame, and so have its scale
    notes: tuple[str, ...]  # what was left out or assumed

    def problem(self, max_error: float = MAX_ERROR) -> str:
        """Why the poses cannot be trusted, and the remedy; empty if they can."""
        matches = len(self.closures) + self.rejected
        if self.error > max_error and self.spacing > SPARSEST:
            return (
                f"its scans lie {self.spacing:.0f} m apart, which is too far to see where its "
                f"{self.length:,.0f} m of odometry returns to a place; drive more slowly, or use a "
                "receiver that scans more often"
            )
        if self.error > max_error:
            cause = "returns too seldom" if len(self.closures) else "is never seen to return"
            return (
                f"its {self.length:,.0f} m of odometry {cause} to a place that it has passed, so "
                f"the poses may be {self.error:.1f} m wrong, most of all at the time "
                f"{self.weakest:.0f} s; drive back over 10 m or more of the path, best to its "
                "start, or give `ssp slam` --known positions or a larger --max-error"
            )
        if self.unplaced > MOST_UNPLACED:
            return (
                f"{self.unplaced:.0%} of its scans are in drives that share too little ground with "
                "the rest; let drives overlap by 10 m or more, or take each on its own"
            )
        if self.outlier_share > MOST_OUTLIERS or self.conflicts > MOST_CONFLICTS:
            return (
                f"no path fits both its odometry and its fingerprints ({self.rejected:,} of "
                f"{matches:,} matches rejected; {self.conflicts:.0%} of the path crosses places "
                "with other fingerprints); check the odometry's units and axes, and give each "
                "floor its number"
            )
        return ""

    def __str__(self) -> str:
        drives = len(set(self.drive.tolist()) - {-1})
        return (
            f"{self.length:,.0f} m in {counted(drives, 'drive')}, with "
            f"{counted(len(self.closures), 'loop closure')} ({self.rejected:,} rejected); expect "
            f"the poses to be {self.error:.2f} m wrong"
            + (
                f"; distances are {self.scale:.3f} times the odometry's"
                if self.tied
                else ", not counting a shift, turn or stretch of the whole path"
            )
        )
