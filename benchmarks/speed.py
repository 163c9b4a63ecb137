"""Time a scan, and the cost of fitting, beside scikit-learn's k-NN and the paper's method."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from benchmarks.measuring import in_fresh_process, peak_megabytes, show
from benchmarks.peer import weighted_knn
from benchmarks.sites import SITES, read_site
from benchmarks.trials import Figures
from ssp_localization.api import LocalizerSettings, Pose, Recording, RssiScan, Sample, fit, locate

CAMPUS = (250, 200)  # m; a survey point on every square metre
CAMPUS_ACCESS_POINTS = 2_000
REPEATS = 3  # the fastest counts


def campus() -> tuple[Recording, Recording]:
    """A simulated open site: path loss, smooth shadowing and 3 dB of noise."""
    random = np.random.default_rng(0)
    radios = random.uniform(0, CAMPUS, (CAMPUS_ACCESS_POINTS, 2))
    waves, tree = random.normal(0, 0.4, radios.shape), KDTree(radios)
    names = np.array([f"ap{number}" for number in range(len(radios))], object)

    def sample(stamp: float, place: np.ndarray) -> Sample:
        near = np.array(tree.query_ball_point(place, 30))
        loss = 35 * np.log10(np.linalg.norm(radios[near] - place, axis=1) + 1)
        levels = np.round(
            -38 - loss + 4 * np.sin(waves[near] @ place) + random.normal(0, 3, len(near))
        )
        heard = levels > -87
        return Sample(RssiScan(stamp, tuple(names[near[heard]]), levels[heard]), Pose(*place))

    angles = np.arange(2_000) / 80  # 1 m/s around a circle
    circle = np.divide(CAMPUS, 2) + 80 * np.column_stack([np.cos(angles), np.sin(angles)])
    survey, run = (
        Recording(tuple(sample(float(stamp), place) for stamp, place in enumerate(places)))
        for places in (np.indices(CAMPUS, float).reshape(2, -1).T, circle)
    )
    return survey, run


def with_true_odometry(run: Recording) -> Recording:
    """For timing alone: this site has no odometry, and the work does not depend on its quality."""
    return replace(run, samples=tuple(s._replace(odometry=s.pose._replace(yaw=0.0)) for s in run))


def milliseconds(work: Callable[[], object], scans: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return 1e3 * min(once() for _ in range(REPEATS)) / scans


def measure_ours(site: str, model: str, odometry: bool) -> tuple[float, float, float]:
    """Milliseconds a scan, seconds to fit, and the peak MB of reading and fitting."""
    survey, run = campus() if site == "campus" else read_site(site)
    start = time.perf_counter()
    radio_map = fit(survey, model)
    fitting, memory = time.perf_counter() - start, peak_megabytes()
    settings = LocalizerSettings(max_speed=SITES.get(site, 2.0))
    run = with_true_odometry(run) if odometry else run
    assert Figures.of(list(locate(radio_map, run, settings)), run).mean < 5
    return milliseconds(lambda: list(locate(radio_map, run, settings)), len(run)), fitting, memory


def measure_knn(site: str) -> tuple[float, float, float]:
    survey, run = read_site(site)
    start = time.perf_counter()
    regressor, asked = weighted_knn(survey, run)
    fitting, rows = time.perf_counter() - start, asked[::15, None]
    return (
        milliseconds(lambda: list(map(regressor.predict, rows)), len(rows)),
        fitting,
        peak_megabytes(),
    )


def rows() -> Iterator[list[str]]:
    cases = [
        ("scikit-learn, weighted 3-NN", measure_knn, "three-floors"),
        ("Horus with SSP (the paper)", measure_ours, "three-floors", "horus", False),
        ("Default, Wi-Fi only", measure_ours, "three-floors", "pooled", False),
        ("Default, with odometry", measure_ours, "three-floors", "pooled", True),
        ("Default, simulated campus", measure_ours, "campus", "pooled", False),
    ]
    peer = 0.0
    for label, *call in cases:
        scan, fitting, memory = in_fresh_process(*call)
        peer = peer or scan
        ratio = "" if "campus" in call else f"{peer / scan:.0f}"
        yield [label, f"{scan:.2f}", ratio, f"{fitting:.1f}", f"{memory:.0f}"]


if __name__ == "__main__":
    show(["Method", "ms per scan", "Times faster", "Fitting, s", "Peak memory, MB"], rows())
