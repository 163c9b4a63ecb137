"""What users can choose when locating."""

from dataclasses import dataclass

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import Pose
from ssp_localization.core.settings import Settings, setting
from ssp_localization.tracking.windows import WINDOWS


@dataclass(frozen=True)
class LocalizerSettings(Settings):
    max_speed: float = setting(
        4.0,
        "The top speed of the robot or walker. The paper's tracker needs it; the adaptive one "
        "learns the usual speed.",
        unit="m/s",
        minimum=0.001,
    )
    sigma: float = setting(
        0.0,
        "The width of the window. 0 uses max_speed times the time since the previous scan.",
        unit="m",
        minimum=0,
    )
    window: str = setting(
        "auto",
        "The shape of the window around the previous position. auto leaves it to the tracker, "
        "none locates each scan on its own, and any other shape selects the paper's tracker.",
        choices=("auto", *WINDOWS),
    )
    top_k: int = setting(
        0,
        "How many of the likeliest points the paper's tracker averages. 0 means 3 for that "
        "tracker, and the posterior mean for the adaptive one.",
        minimum=0,
    )
    odometry: bool = setting(True, "Use odometry whenever it is present.")
    antenna_x: float = setting(0.0, "How far the antenna is ahead of the base.", unit="m")
    antenna_y: float = setting(0.0, "How far the antenna is left of the base.", unit="m")
    scans_per_update: int = setting(
        1,
        "Score this many of the latest scans together (S2), with the paper's tracker.",
        minimum=1,
        maximum=100,
    )
    align_at_stops: bool = setting(
        False,
        "While odometry shows a stop, pool its scans and ignore the previous position, with the "
        "paper's tracker.",
    )
    visit_prior: float = setting(
        0.0,
        "For fixes without a previous position, the share of the prior that favours places "
        "visited earlier. 0 is uniform.",
        minimum=0,
        maximum=0.99,
    )
    tracker: str = setting(
        "auto",
        "Which tracker to use. auto picks the paper's for the paper's RSSI models and whenever "
        "one of its options is set, and otherwise the adaptive one.",
        choices=("auto", "adaptive", "paper"),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.tracker == "adaptive" and self.asks_for_the_paper:
            raise SspError(
                "a named window, top_k, scans_per_update and align_at_stops are options of the "
                "paper's tracker; leave them out, or leave tracker at auto"
            )

    @property
    def antenna(self) -> Pose:
        """On the robot's base."""
        return Pose(self.antenna_x, self.antenna_y, 0.0)

    @property
    def asks_for_the_paper(self) -> bool:
        """Whether any choice was made that only the paper's tracker offers."""
        return (
            self.window not in ("auto", "none")
            or self.top_k > 0
            or self.scans_per_update > 1
            or self.align_at_stops
        )

    def tracker_for(self, usual: str) -> str:
        """The tracker to use with a model whose own choice is `usual`."""
        if self.tracker != "auto":
            return self.tracker
        return "paper" if self.asks_for_the_paper else usual

    def reach(self, elapsed: float) -> float:
        """The window's sigma in metres after `elapsed` seconds: the paper's d_max by default."""
        return self.sigma or self.max_speed * elapsed
