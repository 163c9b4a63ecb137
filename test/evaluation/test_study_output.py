"""Tables and figures, from studies whose errors are known."""

from dataclasses import replace

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from scipy import signal

from ssp_localization.core.errors import SspError
from ssp_localization.core.estimate import Estimate, Status
from ssp_localization.core.pose import Pose
from ssp_localization.core.recording import Recording, Sample
from ssp_localization.core.scan import RssiScan
from ssp_localization.evaluation.learned import BASELINES
from ssp_localization.evaluation.study import plots, tables
from ssp_localization.evaluation.study.confidence import independent_count, margin
from ssp_localization.evaluation.study.csv_tables import csv_tables
from ssp_localization.evaluation.study.experiments import WITH, WITHOUT, Study, Timing
from ssp_localization.evaluation.study.markup import Table
from ssp_localization.evaluation.study.seeds import Seeds
from ssp_localization.evaluation.study.styles import style_of
from ssp_localization.models.registry import PAPER_MODELS
from ssp_localization.models.settings import FitSettings
from ssp_localization.tracking.settings import LocalizerSettings

TRUTH = (Pose(0, 0), Pose(0, 0), Pose(0, 0), None)
RUN = Recording(
    tuple(Sample(RssiScan.from_levels(t, {"ap": -50}), p, run="=A1") for t, p in enumerate(TRUTH))
)


def study(error=1.0, seed=0, models=("horus",)):
    """With SSP, a model errs by `error`, then by 2 m more, then has no fix."""
    result = Study(RUN, RUN, LocalizerSettings(), FitSettings(), seed)

    def outcome(metres):
        estimates = [Estimate(0, Status.TRACKING, "", Pose(metres + x, 0)) for x in (0, 2, 0)]
        return result.score([*estimates[:2], Estimate.no_fix(2, "silence"), estimates[2]])

    result.accuracy = {m: {WITHOUT: outcome(5.0), WITH: outcome(error)} for m in models}
    result.history = {m: {0.0: outcome(1.0), 1.5: outcome(50.0)} for m in models}
    result.timings = dict.fromkeys(models, Timing(1.0, 1.1))
    result.baselines = {"hidden Markov filter on lognormal": outcome(9.0)}
    result.learned = {name: outcome(error) for name in BASELINES}
    return result


def test_seeds_are_averaged_and_their_spread_is_in_brackets():
    results = Seeds([study(1.0, 0), study(2.0, 1), study(3.0, 2)])
    # The scan without a fix is scored at the one before: 5, 7 and 7 m without a window.
    row = ["horus", "6.33 ± 0.94 (0.00)", "3.33 ± 0.94 (1.00)", "47%", "75%"]
    assert tables.accuracy_table(results, "paper").rows == [row]
    _, rows = csv_tables(results)["seeds"]
    means = [cells[2:4] for cells in rows if cells[1] == WITH]
    assert means == [["0", "2.0000"], ["1", "3.0000"], ["2", "4.0000"]]


def test_only_like_studies_are_averaged():
    slower = replace(study(), settings=LocalizerSettings(max_speed=1.0))
    for studies in ([], [study(), study(models=["gp"])], [study(), slower]):
        with pytest.raises(SspError, match="the same methods and settings"):
            Seeds(studies)


def test_each_scan_has_a_row_and_names_stay_text():
    header, rows = csv_tables(Seeds([study(models=["=x"])]))["errors"]
    columns = dict(zip(header, zip(*rows, strict=True), strict=True))
    assert columns["'=x with SSP"] == ("1.0000", "3.0000", "", "")
    assert (columns["x"], columns["run"][0]) == (("0", "0", "0", ""), "'=A1")


def test_names_are_escaped():
    table = Table(["sigma / d_max", "Gain"], [[r"[a_b]\input{c}&#$^~<|", "-5%"]])
    assert table.latex().splitlines()[2:5:2] == [
        r"$\sigma$ / $d_{\max}$ & Gain \\",
        r"{[}a\_b{]}\textbackslash{}input\{c\}\&\#\$\textasciicircum{}\textasciitilde{}"
        r"\textless{}\textbar{} & $-$5\% \\",
    ]
    assert table.markdown().splitlines()[2] == r"| \[a_b\]\\input{c}\&#\$^\~\<\| | -5% |"


def test_the_cdf_counts_scans_without_a_fix_but_not_those_without_truth():
    (axes,) = plots.all_models(Seeds([study(models=["horus", "gp"])])).axes
    assert [line.get_ydata()[-1] for line in axes.lines] == pytest.approx([200 / 3] * 4)


def test_a_method_has_one_colour_and_within_a_figure_a_marker_of_its_own():
    def colours(models):
        results = Seeds([study(models=models)])
        figures = (draw(results) for draw in (plots.all_models, plots.accuracy, plots.history))
        lines = [line for figure in figures for axes in figure.axes for line in axes.lines]
        return {line.get_color() for line in lines if line.get_label().startswith("gp")}

    assert colours(["gp"]) == colours(["mine", "horus", "gp"]) == {style_of("gp")["color"]}
    for methods in (
        [*PAPER_MODELS, "pooled", "mine"],
        [*BASELINES, "weighted k-NN", "Kalman filter on gp", "hidden Markov filter on gp"],
    ):
        assert len({style_of(method)["marker"] for method in methods}) == len(methods)


@pytest.mark.parametrize("correlation", [0.0, 0.9])
def test_the_confidence_interval_holds_the_true_mean_also_if_errors_persist(correlation):
    noise = np.random.default_rng(0).normal(size=(300, 600))
    runs = 5 + signal.lfilter([1], [1, -correlation], noise)
    expected = 600 * (1 - correlation) / (1 + correlation)
    assert np.median([independent_count(run) for run in runs]) == pytest.approx(expected, rel=0.2)
    held = [abs(run.mean() - 5) < margin([run], True) for run in runs]
    assert 0.9 < np.mean(held) < 0.99


def test_seeds_on_one_run_do_not_narrow_the_interval():
    errors = np.random.default_rng(0).random(100)
    assert margin([errors] * 9, True) == pytest.approx(margin([errors], True))
    assert margin([errors] * 9, False) == pytest.approx(margin([errors], True) / 3, rel=0.02)


def test_a_scan_without_a_fix_counts_as_a_wrong_floor():
    samples = (s._replace(pose=Pose(0, 0), floor=row % 2) for row, s in enumerate(RUN))
    run = Recording(tuple(samples))
    result = Study(run, run, LocalizerSettings(), FitSettings())
    fixes = [Estimate(0, Status.TRACKING, "", Pose(1, 0), floor=0)] * 3
    result.given = {"mine": result.score([*fixes, Estimate.no_fix(3, "silence")])}
    table = tables.method_table({"": Seeds([result])})
    assert table.header == ["Method", "Error (m)", "Right floor"]
    assert table.rows == [("mine", "1.00 (1.00 to 1.00)", "50%")]


@pytest.mark.parametrize("draw", [plots.all_models, plots.baselines, plots.history, plots.times])
def test_a_legend_is_on_the_page_and_off_the_panels(draw):
    figure = draw(Seeds([study(models=[*PAPER_MODELS, r"_my $\model$"])]))
    renderer = FigureCanvasAgg(figure).get_renderer()
    box = figure.legends[0].get_window_extent(renderer)
    assert 0 <= box.x0 < box.x1 <= figure.bbox.x1
    assert all(axes.get_tightbbox(renderer).y1 < box.y0 for axes in figure.axes)
    assert not any(axes.get_legend() for axes in figure.axes)
