"""What each part of the default localizer earns, by switching off one at a time."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from benchmarks.judge.scenarios import FAMILIES, draw
from benchmarks.judge.scoring import Score
from benchmarks.measuring import show
from ssp_localization.api import RadioMap, fit, locate
from ssp_localization.models.pooled.tuning import Tuning as ModelTuning
from ssp_localization.tracking.tuning import Tuning

CASES = [(family, seed) for family in FAMILIES for seed in (0, 1)]  # a simulated and a real site
OF_MODEL = {
    "Pooling": {"bandwidth": 0.01},
    "Heard or not, apart from level": {"heard_weight": 0.0, "unheard_weight": 1e-9},
    "Weights for BSSIDs of one radio": {"prior_pairs": 1e9},
    "The receiver's offset": {
        "offset_deviation": 0.01,
        "receiver_deviation": 0.01,
        "place_deviation": 0.01,
    },
    "Counting a visit, not its scans": {"visit_scans": 1e9, "cell_scans": 1e9},
}
OF_TRACKER = {
    "Velocity": {"cruise": 0.0, "wander": 1.0},
    "Learning the carrier's habits": {"habit_rate": 0.0},
    "Odometry's drift": {"drift_deviation": 1e-9, "drift_noise": 0.0},
    "Odometry's scale": {"scale_deviation": 1e-9, "scale_noise": 0.0},
    "Skidding": {"skids": 1e-9},
    "The map's bias": {"bias_share": 1e-3},
    "A wider bias off the survey": {"far_bias_share": 0.05, "range_bias": 0.0},
    "Look-alike places": {"look_alike": 1e9},
    "Odds in favour of trusted odometry": {"slipping": 1.0, "carried": 1.0},
    "Counting a misfit once per spot": {"fresh_length": 1e-9},
    "Jumps": {"kidnapping": 1e-30},
}

_draw = cache(draw)


@cache
def _map(case: tuple[str, int], part: str | None) -> RadioMap:
    return fit(_draw(*case).survey, tuning=ModelTuning(**OF_MODEL.get(part, {})), keep_poses=True)


def _scores(part: str) -> Iterator[tuple[float, float, float]]:
    for case in CASES:
        scenario, radio_map = _draw(*case), _map(case, part if part in OF_MODEL else None)
        estimates = locate(radio_map, scenario.run, None, Tuning(**OF_TRACKER.get(part, {})))
        score = Score.of(list(estimates), scenario.run, scenario.survey)
        yield score.error, score.misleading, score.inside


def rows() -> Iterator[list[str]]:
    usual = None
    for part in ("Nothing", *OF_TRACKER, *OF_MODEL):
        errors, *shares = np.transpose(list(_scores(part)))
        usual = errors if usual is None else usual
        changes = np.exp(np.log(errors / usual).mean()), (errors / usual).max()
        yield [
            part,
            *(f"{change - 1:+.0%}" for change in changes),
            *(f"{np.nanmean(share):.1%}" for share in shares),
        ]


if __name__ == "__main__":
    show(["Without", "Error", "At worst", "Misleading", "Inside the ellipse"], rows())
