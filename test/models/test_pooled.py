"""The default model, against slow loops and surveys whose properties are known."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from ssp_localization.api import (
    FitSettings,
    Localizer,
    Pose,
    Recording,
    RssiScan,
    Sample,
    SspError,
    fit,
    load_map,
    save_map,
)
from ssp_localization.core.calibration import Calibration
from ssp_localization.core.ground import Ground
from ssp_localization.mapping.calibration import held_out_errors
from ssp_localization.mapping.folds import split_into_folds
from ssp_localization.models.pooled import field as constants
from ssp_localization.models.pooled.model import Pooled
from ssp_localization.models.pooled.pooling import pool
from ssp_localization.models.pooled.responders import geometry
from ssp_localization.models.pooled.sums import Sums
from ssp_localization.models.pooled.tuning import Tuning
from ssp_localization.models.pooled.weights import freshness

TUNING = Tuning(bandwidth=2.0, offset_deviation=1e-3)
BEACONS = np.arange(0, 121, 5.0)  # m along a corridor


def corridor(xs, lag=0.0, seed=0):
    """A scan a second; each hears the beacons near where the carrier was `lag` seconds ago."""
    random, stamps = np.random.default_rng(seed), np.arange(len(xs), dtype=float)
    samples = []
    for stamp, x, then in zip(stamps, xs, np.interp(stamps - lag, stamps, xs), strict=True):
        levels = -35 - 3 * abs(BEACONS - then) + random.normal(0, 2, len(BEACONS))
        heard = {f"ap{number:02}": level for number, level in enumerate(levels) if level > -90}
        samples.append(Sample(RssiScan.from_levels(stamp, heard), Pose(x, 0)))
    return Recording(tuple(samples))


def pooled(survey, width=0.5):
    """The model at a bandwidth of 2 spacings."""
    fitter = next(Pooled.fitters(survey, FitSettings(spacing=2 * width), TUNING))
    return fitter(np.ones(len(survey), bool))


def at(model, cell, column):
    return model.maps[0].field.at(np.array(column), cell).tolist()


def passes(count, length=40.0):
    out = np.arange(0, length, 0.4)
    return np.concatenate([out[:: (-1) ** number] for number in range(count)])


def test_pooling_equals_a_slow_loop():
    random, xs, tuning = np.random.default_rng(0), np.arange(0, 7.0, 0.5), Tuning(bandwidth=2.0)
    scans, levels = random.integers(1, 9, len(xs)), random.normal(12, 5, len(xs))
    heard = np.flatnonzero(random.random(len(xs)) < 0.6)
    moments = scans[heard] * levels[heard] ** np.array([[0], [0], [1], [2]])
    sums = Sums.merging(scans, heard, 0 * heard, moments, baseline=-90.0)
    ground = Ground.of_cells(np.column_stack([xs, 0 * xs]), np.zeros(len(xs), int), 0.5)
    row, table = pool(sums, 1, ground, tuning)
    for cell, x in enumerate(xs):
        weights = np.exp(-abs(xs - x)) * scans / (1 + scans / tuning.cell_scans)
        mean = np.average([*levels[heard], 0], weights=[*weights[heard], tuning.faint_scans])
        squares = [*(levels[heard] - mean) ** 2, tuning.prior_deviation**2]
        scale = math.sqrt(np.average(squares, weights=[*weights[heard], tuning.prior_scans]))
        expected = [weights[heard].sum() / weights.sum(), mean - 90, scale]
        assert table[:, row[0, 0], cell].tolist() == pytest.approx(expected, rel=2e-3)


def test_the_likelihood_equals_a_slow_loop_over_students_t():
    survey = corridor(passes(1))
    model, scan = pooled(survey), survey.scans[30]
    field, measured = model.maps[0].field, model.scorer(Calibration()).measure(scan)[0]
    measured = measured._replace(cutoff=-120.0, offset_variance=1e-9, present=1.0)
    match = field.match(measured, np.arange(2))
    levels, size = dict(zip(measured.columns, measured.values, strict=True)), measured.size
    shape, slow = TUNING.unheard_weight * size + TUNING.incomplete, []
    for cell in range(len(model.positions)):
        offset, total, missing = match.offsets[cell].item(), 0, 0
        for column, weight in enumerate(field.weight):
            share, mean, scale = at(model, cell, column)
            chance = TUNING.surprise + (1 - 2 * TUNING.surprise) * share
            if column in levels:
                density = stats.t.pdf(levels[column] - offset, 3, mean, scale) / stats.t.pdf(0, 3)
                total += weight * math.log(chance**TUNING.heard_weight * density + TUNING.outlier)
            else:
                missing -= weight * math.log((1 - chance) / (1 - TUNING.surprise))
        total -= shape * math.log1p(TUNING.unheard_weight * missing / shape)
        slow.append(total * math.sqrt(12 / max(size, 12)) - 2 * math.log1p(offset**2 / 3e-9))
    assert match.log_likelihood[: len(slow)] == pytest.approx(slow, abs=0.1)


def test_the_evidence_points_further_from_the_survey_the_further_a_scan_is():
    radio_map, found = fit(corridor(passes(4))), []
    for x in (30, 46, 60):
        scans = corridor(np.full(9, x, float), seed=1).scans
        found.append(sum(radio_map.scorer().score(scan).distances for scan in scans).argmax())
    assert found[0] <= 1 < found[1] <= found[2]


def test_waiting_teaches_a_receiver_nothing():
    scorer = fit(corridor(passes(4))).scorer()
    states = []
    for scan in changed(corridor(np.full(50, 20.0)), lambda _, heard: heard | {"new": -50}).scans:
        _, scorer = scorer.observe(scan)
        states.append(scorer.state[:4])
    assert len(set(states)) == 1


def test_responders_are_found_from_ranges_with_outliers():
    random = np.random.default_rng(0)
    cells = random.uniform(0, 20, (200, 2))
    ranges = np.hypot(np.linalg.norm(cells - (26, 7), axis=1), 1.5) + 2 + random.normal(0, 0.2, 200)
    ranges[:20] += 10
    moments = ranges ** np.array([[0], [0], [1], [2]])
    sums = Sums.merging(np.ones(200), np.arange(200), np.zeros(200, int), moments, 0.0)
    ground = Ground.of_cells(np.vstack([cells, (26, 37)]), np.zeros(201, int), 1.0)
    assert geometry(sums, ground, 1)(np.array(0), np.array(200)) == pytest.approx(32, abs=0.7)


def test_the_search_finds_the_best_cell_among_few(monkeypatch):
    monkeypatch.setattr(constants, "SEARCH_BUDGET", 0)
    survey = corridor(np.arange(0, 120, 0.1))
    model = pooled(survey, 0.1)
    for scan in survey.scans[::37]:
        cells, scores, *_ = model.evidence(scan)
        assert len(cells) < len(model.positions) / 3
        assert cells[scores.argmax()] == model.log_likelihood(scan).argmax()


def changed(recording, change):
    """`change(row, {bssid: dBm})` gives each scan's new levels."""
    scans = (
        RssiScan.from_levels(s.stamp, change(row, dict(zip(s.bssids, s.rssi, strict=True))))
        for row, s in enumerate(recording.scans)
    )
    return Recording(tuple(s._replace(scan=new) for s, new in zip(recording, scans, strict=True)))


def test_a_hotspot_that_rides_along_for_a_while_is_distrusted():
    survey = corridor(passes(1))
    riding = changed(
        survey, lambda row, levels: levels | {"phone": -40 + row % 5} if row < 50 else levels
    )
    assert fit(riding).model.distrusted == ("phone",)
    assert fit(survey).model.distrusted == ()


def test_an_access_point_that_has_moved_is_distrusted_during_the_run():
    localizer = Localizer(fit(corridor(passes(4))))
    run = changed(corridor(passes(1)[:60], seed=1), lambda _, levels: levels | {"ap07": -40})
    fixes = [localizer.update(scan).pose for scan in run.scans]
    errors = [abs(fix.x - x) for fix, x in zip(fixes[20:], run.positions[20:, 0], strict=True)]
    assert localizer.learned()["distrusted access points"] == "ap07"
    assert np.mean(errors) < 0.6


def test_one_access_point_out_of_place_does_not_make_short_scans_foreign():
    def few(_, levels):
        return {name: levels[name] for name in list(levels)[::2]} | {"ap11": -40}

    run = changed(corridor(np.arange(0, 20, 0.4), seed=1), few)
    localizer = Localizer(fit(corridor(passes(4))))
    assert all(localizer.update(scan).pose for scan in run.scans)


def test_the_deny_list_leaves_access_points_out():
    names = {f"ap{number:02}": f"02:00:00:00:00:{number:02}" for number in range(25)}
    survey = changed(
        corridor(passes(1)), lambda _, levels: {names[k]: v for k, v in levels.items()}
    )
    bssids = fit(survey, settings=FitSettings(deny=("02:00:00:00:00:0*",))).model.bssids
    assert bssids == ("02:00:00:00:00:10", "02:00:00:00:00:11")


def test_ranges_sharpen_the_fix_and_levels_serve_when_they_stop(tmp_path):
    def ranged(recording, random):
        def ranges(x):
            return {"west": x + 3 + random.normal(0, 0.1), "east": 45 - x + random.normal(0, 0.1)}

        samples = (s._replace(scan=replace(s.scan, ranges=ranges(s.pose.x))) for s in recording)
        return Recording(tuple(samples))

    def error(run):
        localizer = Localizer(load_map(tmp_path / "map"))
        return np.mean([abs(localizer.update(s.scan).pose.x - s.pose.x) for s in run])

    def noisy(recording):
        return changed(
            recording, lambda _, levels: {k: v + random.normal(0, 3) for k, v in levels.items()}
        )

    random = np.random.default_rng(0)
    run = noisy(corridor(passes(1), seed=1))
    save_map(fit(ranged(noisy(corridor(passes(4))), random)), tmp_path / "map")
    assert error(ranged(run, random)) < 0.7 * error(run) < 0.5


def test_bssids_of_one_radio_share_one_vote():
    def with_twins(scan):
        levels = dict(zip(scan.bssids, scan.rssi, strict=True))
        return RssiScan.from_levels(scan.stamp, levels | dict.fromkeys("ab", levels["ap01"]))

    survey = corridor(passes(20, length=10))
    model = fit(Recording(tuple(s._replace(scan=with_twins(s.scan)) for s in survey))).model
    weight = dict(zip(model.access_points.bssids, model.maps[0].field.weight, strict=True))
    assert [weight[name] for name in ("a", "b", "ap01")] == pytest.approx([1 / 3] * 3, abs=0.06)
    assert weight["ap02"] == pytest.approx(1, abs=0.1)


def test_cached_readings_count_for_less_but_chance_repeats_do_not():
    assert list(freshness(np.arange(10) < 2, 0.3)) == [1] * 10
    assert freshness(np.arange(10) < 6, 0.3) == pytest.approx([0.5] * 6 + [1] * 4)


def test_nothing_is_pooled_across_floors():
    downstairs = [Sample(RssiScan.from_levels(0, {"a": -40, "b": -60}), Pose(0, 0), 0)]
    upstairs = [Sample(RssiScan.from_levels(1, {"b": -60}), Pose(0, 0), 1)]
    model = fit(Recording(tuple(downstairs + upstairs))).model
    assert list(np.isnan(model.expected_levels("a"))) == list(model.floors == 1)


@pytest.mark.parametrize("lag", [0, 3])
def test_the_receivers_lag_is_learned(lag):
    assert fit(corridor(passes(8), lag)).calibration.lag == pytest.approx(lag, abs=0.5)


def test_the_expected_error_is_that_of_new_scans():
    survey, run = corridor(passes(8)), corridor(passes(4), seed=1)
    radio_map = fit(survey)
    model, errors = radio_map.model, []
    for scan, pose, *_ in run:
        log_likelihood = radio_map.calibration.tempering * model.log_likelihood(scan)
        weights = np.exp(log_likelihood - log_likelihood.max())
        errors.append(abs(np.average(model.positions[:, 0], weights=weights) - pose.x))
    assert radio_map.expected_error.mean == pytest.approx(np.mean(errors), rel=0.3)
    assert held_out_errors(survey).mean() == pytest.approx(radio_map.expected_error.mean, rel=0.1)


def test_a_mistyped_position_is_contained_or_named():
    survey = corridor(passes(8))

    def with_one_at(x):
        return replace(
            survey, samples=(*survey.samples, survey.samples[50]._replace(pose=Pose(x, 0)))
        )

    assert fit(with_one_at(9e3)).expected_error.mean < 1  # alone it would add 11 m
    with pytest.raises(SspError, match=r"a scan at \(5e\+06, 0\)"):
        fit(with_one_at(5e6))


def test_folds_hold_long_stretches_where_passes_overlap_and_never_split_a_stop():
    assert np.count_nonzero(np.diff(split_into_folds(corridor(passes(8))))) == 4
    stops = split_into_folds(corridor(np.repeat(np.arange(0, 30, 3.0), 20))).reshape(10, 20)
    assert (stops == np.arange(10)[:, None] % 4).all()


def test_a_survey_too_small_to_test_promises_nothing():
    survey = corridor(np.zeros(30))
    assert fit(survey).expected_error is None
    assert np.isnan(held_out_errors(replace(survey, samples=survey.samples[:1]))).all()
