"""The constants of the default model. docs/localizer.md has the equations."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Tuning:
    """The values are for signal strengths, in dB. `for_ranges` gives those in metres."""

    # Learned by `fit`, and stored in the map
    bandwidth: float = 0.7  # of the pooling kernel, in spacings of the cells
    heard_weight: float = 0.7  # the power of the chance of hearing; presence is correlated
    emphasis: float = 0.0  # growth of a reading's weight with its level, per dB

    # Priors for pooling
    visit_scans: float = 2.0  # one visit of a cell says at most as much as this many scans
    cell_scans: float = 8.0  # likewise all visits of a cell, when it is pooled with others
    prior_deviation: float = 4.0  # of the readings at one place, from fading and people
    prior_scans: float = 6.0  # how many scans that prior is worth
    # The weight, in scans, of the prior that a rarely heard level is faint.
    faint_scans: float = 0.03
    prior_pairs: float = 3.0  # joint readings that a correlation between BSSIDs needs to count half

    # Priors for a reading
    outlier: float = 1e-4  # the density, per dB, of a reading that says nothing about the place
    has_gross_errors: bool = False  # one reading may be off by more than all others together
    surprise: float = 0.005  # the least chance of hearing, and of missing, an access point anywhere
    unheard_weight: float = 0.7  # access points fall silent together, so silence counts less
    incomplete: float = 3.0  # the shape of the gamma prior on how complete a scan is
    usual_scan: float = 12.0  # radios; beyond these, errors are shared and evidence grows as a root
    chance_repeats: float = 0.3  # the share of fresh readings that equal the previous by chance

    # Priors for the receiver and the site
    offset_deviation: float = 1.0  # of a scan's offset around what is known, with heavy tails
    receiver_deviation: float = 3.0  # of the offset of a receiver that has not been heard yet
    place_deviation: float = 3.0  # by which a place may make all readings look off together
    distrust: float = 10.0  # the running squared error at which an access point counts half
    loudness: float = 0.1  # growth, per dB, of how surely a reading would have been surveyed
    audible: float = 80.0  # m over which the access points that are heard change by a factor e
    renewal: float = 0.05  # the spread of the unfamiliarity on a site whose state is known

    def for_ranges(self) -> "Tuning":
        """That a range was not measured says little about the place, and ranges are not cached."""
        return replace(
            self,
            emphasis=0.0,
            prior_deviation=0.3,
            outlier=2e-3,
            has_gross_errors=True,
            unheard_weight=0.0,
            chance_repeats=1.0,
            offset_deviation=0.1,
            receiver_deviation=0.3,
            place_deviation=0.5,
            distrust=4.0,
            loudness=0.0,
        )


LEARNED = ("bandwidth", "heard_weight", "emphasis")


def candidates(tuning: Tuning, spacing: float) -> list[Tuning]:
    """What `fit` tries on a survey whose cells lie `spacing` metres apart, narrowest kernel first.

    A dense survey resolves the fine structure of every access point. Between the points of a
    sparse one only the slopes of the strong ones can be trusted. The last choice is for a receiver
    that goes on reporting access points long after it has passed them.
    """
    sparseness = min(max(2 * spacing - 1, 0.0), 1.0)
    tuning = replace(tuning, emphasis=0.025 * sparseness)
    narrow = [replace(tuning, bandwidth=factor * tuning.bandwidth) for factor in (1, 2)]
    wide = replace(tuning, bandwidth=4 * tuning.bandwidth)
    return [*narrow, wide, replace(wide, heard_weight=0.2)] if sparseness > 0.5 else narrow
