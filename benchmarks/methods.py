"""The figures of docs/methods.md: python -m benchmarks.methods [PART]..."""

import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from benchmarks.measuring import in_fresh_process, peak_megabytes, run_parts, show
from benchmarks.sites import DATA, SHORT_LIST, SITES, read_site
from ssp_localization.cli.main import main as ssp
from ssp_localization.core.pose import Pose
from ssp_localization.core.recording import Recording, Sample
from ssp_localization.evaluation.metrics import Comparison
from ssp_localization.evaluation.study import experiments
from ssp_localization.evaluation.study.experiments import WITH, WITHOUT, Study, run_study
from ssp_localization.formats.map_file import save_map
from ssp_localization.mapping.fit import fit
from ssp_localization.models.radio_map import RadioMap
from ssp_localization.models.registry import MODELS, PAPER_MODELS
from ssp_localization.models.settings import FitSettings
from ssp_localization.simulation.protocols import csi_site, paper_site
from ssp_localization.sources.logs import read_csi_scans
from ssp_localization.tracking.localizer import locate
from ssp_localization.tracking.settings import LocalizerSettings

SEEDS = range(10)
RSSI_MODELS = [name for name in PAPER_MODELS if MODELS[name].kind == "RSSI"]


def simulated_rssi() -> None:
    every_point = FitSettings(spacing=0.5)  # the default would merge the 0.7 m grid's points
    studies = [run_study(*paper_site(seed)[:2], fit_settings=every_point) for seed in SEEDS]
    _show_gains(studies)
    windows = experiments.PAPER_WINDOWS
    rows = [
        [
            f"{k:g}",
            *(_over_seeds(s.windows["horus"][w, k].metrics.mean for s in studies) for w in windows),
        ]
        for k in experiments.SIGMAS
    ]
    show(["horus: sigma / d_max", *windows], rows)
    errors = experiments.HISTORY_ERRORS
    means = [_over_seeds(s.history["horus"][e].metrics.mean for s in studies) for e in errors]
    show(["E / d_max", *map(str, errors)], [["horus", *means]])


def simulated_csi() -> None:
    _show_gains([run_study(*csi_site(seed)[:2]) for seed in SEEDS])


def real_sites() -> None:
    """Mean errors without and with SSP, and the baselines'."""
    cells = defaultdict(list)
    for site, speed in SHORT_LIST.items():
        study = run_study(
            *read_site(site),
            LocalizerSettings(max_speed=speed, tracker="paper"),
            models=RSSI_MODELS,
        )
        for model, outcomes in study.accuracy.items():
            cells[model].append(
                " → ".join(f"{outcomes[v].metrics.mean:.2f}" for v in (WITHOUT, WITH))
            )
        for method, outcome in study.baselines.items():
            cells[method].append(f"{outcome.metrics.mean:.2f}")
    show(["Mean error (m)", *SHORT_LIST], [[method, *row] for method, row in cells.items()])


def costs() -> None:
    rows = (in_fresh_process(_cost, model, site) for model in RSSI_MODELS for site in SHORT_LIST)
    show(["Model", "Site", "Time (s)", "Memory (MB)", "Map (MB)", "ms per scan", "SSP adds"], rows)


def spots() -> None:
    survey, run = read_spots(DATA, (1, 2)), read_spots(DATA, (3, 4))
    variants = {
        "biloc": ("biloc", FitSettings()),
        "biloc, amplitude alone": ("biloc", FitSettings(angle_weight=0.0)),
        "fila": ("fila", FitSettings()),
        "fila, Pearson prior": ("fila", FitSettings(pearson_prior=True)),
    }
    rows = []
    for label, (model, settings) in variants.items():
        start = time.perf_counter()
        radio_map = fit(survey, model, settings)
        seconds = time.perf_counter() - start
        rows.append([label, f"{spot_hit_rate(radio_map, run):.1%}", f"{seconds:.1f}"])
    show(["Model", f"Right of {len(run)} scans", "Fit (s)"], rows)


def study_time() -> None:
    with tempfile.TemporaryDirectory() as folder:
        ssp(["simulate", "-o", folder])
        start = time.perf_counter()
        tables = f"{folder}/survey.csv.gz", f"{folder}/runs.csv.gz"
        ssp(["study", *tables, "-o", folder, "--learned", "none"])
        print(f"ssp study took {time.perf_counter() - start:.0f} s\n")


def read_spots(data: Path, rounds: Sequence[int]) -> Recording:
    """The spots have no published coordinates, so each gets its number as its x."""
    logs = [log for r in rounds for log in sorted(data.glob(f"csi/spots/d03_p{r:02}_l*.dat"))]
    if not logs:
        sys.exit(f"skipped: {data} has no CSI spots; set SSP_DATA to the public data sets")
    samples = (
        Sample(scan, Pose(float(log.stem[-2:]), 0.0), run=log.stem)
        for log in logs
        for scan in read_csi_scans(log, packets=10)
    )
    return Recording(tuple(samples))


def spot_hit_rate(radio_map: RadioMap, run: Recording) -> float:
    estimates = locate(radio_map, run, LocalizerSettings(window="none", top_k=1))
    return float(np.mean(Comparison(list(estimates), run.samples).errors < 0.5))


def _cost(model: str, site: str) -> list[str]:
    settings, start = LocalizerSettings(max_speed=SITES[site]), time.perf_counter()
    survey, run = read_site(site)
    radio_map = fit(survey, model)
    list(locate(radio_map, run, settings))
    seconds = time.perf_counter() - start
    memory = peak_megabytes()
    with tempfile.NamedTemporaryFile() as file:
        save_map(radio_map, file.name)
        size = Path(file.name).stat().st_size / 1e6
    timing = experiments.time_ssp(radio_map, run, settings)
    figures = (
        f"{seconds:.1f} {memory:.0f} {size:.1f} {timing.with_ssp:.2f} {timing.added_percent:.0f}%"
    )
    return [model, site, *figures.split()]


def _show_gains(studies: Sequence[Study]) -> None:
    rows = []
    for model in studies[0].timings:
        before, after = (
            np.array([s.accuracy[model][variant].metrics.mean for s in studies])
            for variant in (WITHOUT, WITH)
        )
        worst = (
            np.mean([s.accuracy[model][v].metrics.max for s in studies]) for v in (WITHOUT, WITH)
        )
        timing = experiments.Timing(*np.median([s.timings[model] for s in studies], axis=0))
        rows.append(
            [
                model,
                _over_seeds(before),
                _over_seeds(after),
                _over_seeds(100 * (1 - after / before), digits=0),
                " → ".join(f"{error:.1f}" for error in worst),
                f"{timing.with_ssp:.2f}",
                f"{timing.added_percent:.0f}%",
            ]
        )
    show(
        [
            "Model",
            "Without (m)",
            "With SSP (m)",
            "Gain (%)",
            "Largest (m)",
            "ms per scan",
            "SSP adds",
        ],
        rows,
    )
    rows = [
        [method, _over_seeds(s.baselines[method].metrics.mean for s in studies)]
        for method in studies[0].baselines
    ]
    show(["Baseline", "Mean error (m)"], rows)


def _over_seeds(values: Iterable[float], digits: int = 2) -> str:
    sample = list(values)
    return f"{np.mean(sample):.{digits}f} ± {np.std(sample, ddof=1):.{digits}f}"


if __name__ == "__main__":
    run_parts(simulated_rssi, simulated_csi, real_sites, spots, costs, study_time)
