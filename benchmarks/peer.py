"""scikit-learn's weighted k-NN, as users would set it up."""

from sklearn.neighbors import KNeighborsRegressor

from ssp_localization.core.arrays import Floats
from ssp_localization.core.recording import Recording
from ssp_localization.core.scan import AccessPoints


def weighted_knn(survey: Recording, run: Recording) -> tuple[KNeighborsRegressor, Floats]:
    """The fitted regressor, and the run's scans as its rows, with -100 dBm for unheard."""
    access_points = AccessPoints.heard_in(survey.scans)
    known, asked = (access_points.levels(part.scans).astype(float) for part in (survey, run))
    return KNeighborsRegressor(3, weights="distance").fit(known, survey.positions), asked
