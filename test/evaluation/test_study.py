from dataclasses import replace

import numpy as np
import pytest

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import Pose
from ssp_localization.core.recording import Recording, Sample
from ssp_localization.core.scan import RssiScan
from ssp_localization.evaluation import learned
from ssp_localization.evaluation.metrics import Comparison
from ssp_localization.evaluation.sharing import SharedMap
from ssp_localization.evaluation.study.experiments import (
    ADAPTIVE,
    ADAPTIVE_ALONE,
    WITH,
    WITHOUT,
    run_study,
)
from ssp_localization.evaluation.study.lockstep import Variant, follow
from ssp_localization.evaluation.study.networks import choose_networks
from ssp_localization.mapping.fit import fit
from ssp_localization.models.paper import gp
from ssp_localization.models.settings import FitSettings
from ssp_localization.simulation.protocols import robot_site
from ssp_localization.tracking.localizer import Localizer, locate
from ssp_localization.tracking.settings import LocalizerSettings

SURVEY, DRIVE, _ = robot_site()
RUN = Recording(tuple(s._replace(run=str(row // 20)) for row, s in enumerate(DRIVE.samples[:40])))


@pytest.mark.parametrize(
    "chosen",
    [
        LocalizerSettings(max_speed=0.5),
        LocalizerSettings(sigma=2.0, window="hann", top_k=1, scans_per_update=2),
    ],
)
def test_the_study_agrees_with_locate(chosen):
    study = run_study(SURVEY, RUN, chosen, models=["horus"])
    radio_map = fit(SURVEY, "horus")

    def mean(**changes):
        estimates = list(locate(radio_map, RUN, replace(chosen, **changes)))
        return Comparison(estimates, RUN.samples).metrics.mean

    assert study.accuracy["horus"][WITH].metrics.mean == mean()
    assert study.accuracy["horus"][WITHOUT].metrics.mean == mean(window="none")
    assert len(study.windows["horus"]) == 16
    for (window, k), outcome in study.windows["horus"].items():
        assert outcome.metrics.mean == pytest.approx(mean(window=window, sigma=k * chosen.reach(1)))


@pytest.mark.parametrize("model", ["horus", "pooled"])
def test_each_variant_uses_one_tracker_whatever_the_model(model):
    study, radio_map = run_study(SURVEY, RUN, models=[model]), fit(SURVEY, model)
    for variant, choices in {
        WITH: {"tracker": "paper"},
        WITHOUT: {"tracker": "paper", "window": "none"},
        ADAPTIVE: {"tracker": "adaptive", "odometry": False},
        ADAPTIVE_ALONE: {"tracker": "adaptive", "window": "none"},
    }.items():
        expected = Comparison(
            list(locate(radio_map, RUN, LocalizerSettings(**choices))), RUN.samples
        )
        assert study.accuracy[model][variant].errors == pytest.approx(expected.errors)


def test_a_named_tracker_is_the_only_one():
    study = run_study(
        SURVEY, RUN, LocalizerSettings(tracker="adaptive", odometry=False), models=["horus"]
    )
    assert (list(study.accuracy["horus"]), study.windows) == ([ADAPTIVE_ALONE, ADAPTIVE], {})


def test_two_carriers_in_one_run_keep_their_own_tracks():
    first, second = (
        [s._replace(scan=s.scan.of_device(name)) for s in DRIVE.samples[start : start + 10]]
        for name, start in (("a", 0), ("b", 100))
    )
    run = Recording(tuple(sample for pair in zip(first, second, strict=True) for sample in pair))
    expected = Comparison(list(locate(fit(SURVEY, "horus"), run)), run.samples).errors
    assert run_study(SURVEY, run, models=["horus"]).accuracy["horus"][WITH].errors == pytest.approx(
        expected
    )


def test_each_scan_is_scored_once_for_all_variants(monkeypatch):
    radio_map, scored = fit(SURVEY, "horus"), []
    score = radio_map.model.log_likelihood
    monkeypatch.setattr(
        type(radio_map.model), "log_likelihood", lambda _, scan: scored.append(scan) or score(scan)
    )
    shared = SharedMap(**vars(radio_map))
    follow({key: Variant(lambda: Localizer(shared)) for key in range(3)}, RUN, "test")
    assert scored == RUN.scans


@pytest.mark.parametrize("error", [0.0, 0.5, 1.5])
def test_the_error_put_into_the_history_has_the_size_asked_for(error):
    # Every place sounds the same, so each estimate is the centre of its window.
    def sample(stamp, x, y):
        return Sample(RssiScan.from_levels(stamp, {"ap": -50}), Pose(float(x), float(y)))

    survey = Recording(tuple(sample(0, x, y) for x in range(-25, 26) for y in range(-25, 26)))
    run = Recording(tuple(sample(2.0 * step, step % 2, 0) for step in range(400)))
    localizer = Localizer(fit(survey, "horus"), LocalizerSettings(max_speed=3.0, top_k=1))
    estimates = follow({"": Variant(lambda: localizer, error)}, run, "test")[""]
    offsets = np.array([estimate.pose[:2] for estimate in estimates[1:]]) - run.positions[:-1]
    assert np.sqrt(np.mean(offsets**2) * 2) == pytest.approx(error * 6, rel=0.08)


def test_a_model_that_is_too_small_is_left_out_unless_it_was_asked_for(monkeypatch):
    monkeypatch.setattr(gp, "MAX_POINTS", 2)
    survey, run = SURVEY.select(range(60)), RUN.select(range(3))
    study = run_study(survey, run, fit_settings=FitSettings(spacing=2.0))
    assert list(study.accuracy) == ["horus", "dgd", "kernel", "histogram", "lognormal", "pooled"]
    assert "left out gp" in study.notes[0]
    with pytest.raises(SspError, match="raise the spacing"):
        run_study(survey, run, models=["gp"])


def test_another_seed_equals_a_fresh_study_and_changes_only_what_is_random():
    pytest.importorskip("sklearn")
    arguments = SURVEY.select(range(100)), RUN.select(range(10))
    first, fresh = (
        run_study(*arguments, models=["horus"], learned=["relm"], seed=seed) for seed in (0, 1)
    )

    def means(study):
        outcomes = study.learned["RELM"], study.history["horus"][1.0], study.accuracy["horus"][WITH]
        return np.array([outcome.metrics.mean for outcome in outcomes])

    assert means(first.with_seed(1)).tolist() == means(fresh).tolist()
    assert (means(first) == means(fresh)).tolist() == [False, False, True]


def test_learned_baselines_are_chosen_by_name_and_missing_ones_noted(monkeypatch):
    monkeypatch.setattr(learned, "find_spec", lambda library: library == "torch")
    assert choose_networks("RSSI", ["lstm", "P-MIMO LSTM"]) == (["P-MIMO LSTM"], [])
    assert choose_networks("RSSI", ["none"]) == ([], [])
    networks, (note,) = choose_networks("CSI", ["all"])
    assert ("CNN" in networks, "MLP" in networks, "MLP" in note) == (True, False, True)
    with pytest.raises(SspError, match=r"no learned baseline 'mlp'.*lstm.*install"):
        choose_networks("RSSI", ["MLP"])


def test_missing_truth_is_named():
    def blind(recording):
        return Recording(tuple(sample._replace(pose=None) for sample in recording))

    with pytest.raises(SspError, match="no true positions"):
        run_study(SURVEY, blind(RUN))
    with pytest.raises(SspError, match="a survey needs x and y"):
        run_study(blind(SURVEY), RUN)
