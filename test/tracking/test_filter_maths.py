"""The parts of the adaptive tracker, each against an answer that is found another way."""

import cmath
import math

import numpy as np
import pytest
from scipy import stats

from ssp_localization.core.calibration import Calibration, SensorCalibration
from ssp_localization.core.estimate import Status
from ssp_localization.core.evidence import Evidence
from ssp_localization.core.ground import Ground
from ssp_localization.models.distances import DISTANCE_PRIOR, TAIL, MisfitModel
from ssp_localization.tracking.belief import (
    DRIFT,
    FIRST_BIAS,
    ROTATION,
    SCALE,
    Belief,
    Gaussian,
    Mode,
)
from ssp_localization.tracking.correction import Correction
from ssp_localization.tracking.fix import Fix, Summary
from ssp_localization.tracking.motion import BY_WHEELS, MotionModel
from ssp_localization.tracking.odometry import Step
from ssp_localization.tracking.outskirts import ANY_CELL, outskirts
from ssp_localization.tracking.receivers import Receivers, Sighting
from ssp_localization.tracking.smoother import FilterStep, smooth
from ssp_localization.tracking.switching import Switching
from ssp_localization.tracking.tuning import Tuning

SIZE, TUNING = 10, Tuning()
GRID = np.indices((81, 41)).reshape(2, -1).T / 2  # 40 x 20 m
GROUND = Ground.of_cells(GRID, np.zeros(len(GRID), int), 0.5)


def drawn(random, deviation=0.25, around=0.0):
    root = random.normal(0, deviation, (SIZE, SIZE))
    return Gaussian(random.normal(around, deviation, SIZE), root @ root.T)


def belief(state_of, weights):
    moments = np.array([[state_of(m, d).moments() for d in range(6)] for m in Mode])
    return Belief(moments * weights[..., None, None], np.zeros(len(Mode), int))


def moved(state, step, speed, tuning=TUNING, failed=False):
    moments = state.moments()[None, None]
    transition = MotionModel(tuning, 1, 1e3).transition(moments, step, [speed], failed)
    return Gaussian.of(transition.applied(moments)[0, 0]), transition


def exactly(rotation=1 + 0j, **parts):
    mean = np.zeros(SIZE)
    mean[ROTATION] = rotation.real, rotation.imag
    for index, value in parts.items():
        mean[{"speed": 2, "drift": DRIFT, "bias": FIRST_BIAS}[index]] = value
    return Gaussian(mean, np.zeros((SIZE, SIZE)))


def test_weighted_moments_are_those_of_samples_from_the_mixture():
    random = np.random.default_rng(0)
    parts, counts = [drawn(random, around=centre) for centre in (0, 2)], (150_000, 50_000)
    samples = np.vstack(
        [random.multivariate_normal(*g, n) for g, n in zip(parts, counts, strict=True)]
    )
    mean, covariance = Gaussian.of(0.3 * parts[0].moments() + 0.1 * parts[1].moments())
    assert mean == pytest.approx(samples.mean(axis=0), abs=0.01)
    assert covariance == pytest.approx(np.cov(samples.T), abs=0.02)


def test_mixing_equals_a_slow_loop_over_the_hypotheses():
    random, switching = np.random.default_rng(0), Switching(TUNING, 4.0)
    weights = random.random((len(Mode), 6)) * np.array([[0], [0], [1], [1], [1], [1e-3], [1e-4]])
    before = belief(lambda *_: drawn(random), weights + 1e-90)
    after = switching.mix(before, switching.first_habits, Step(5.0), False).belief
    stays = same = math.exp(-5 / TUNING.mode_time)
    expected = sum(
        ((1 - stays) / 3 + stays * (mode == Mode.FAST))
        * ((1 - same) * DISTANCE_PRIOR[2] + same * (distance == 2))
        * before.moments[mode, distance]
        for mode in range(Mode.SLOW, Mode.RIVAL)
        for distance in range(6)
    )
    assert after.moments[Mode.FAST, 2] == pytest.approx(expected)
    assert after.weights[: Mode.JUMP].sum() == pytest.approx(weights[: Mode.JUMP].sum())


@pytest.mark.parametrize("distance", [0, 1])
def test_a_gaussian_likelihood_gives_the_kalman_update_and_its_evidence(distance):
    random, tuning = np.random.default_rng(0), Tuning(outlier=1e-12, look_alike=1e9)
    states = [drawn(random, around=np.array([20, 10, *[0] * 8])) for _ in Mode]
    calibration = Calibration(spacing=0.5, lag=2.0, mean_error=1.0)
    correction = Correction(GROUND, calibration, 0, SIZE, tuning)
    evidence = Evidence.everywhere(-np.square(GRID - (20.5, 9.5)).sum(axis=1))
    prior = belief(lambda mode, _: states[mode], np.full((len(Mode), 6), 1 / 42))
    posterior = correction.correct(prior, evidence, 0.5, 0.0, True).belief

    error = calibration.of_sensor(0).errors[distance]
    bias = error * (tuning.far_bias_share if distance else tuning.bias_share)
    shown = np.hstack([np.eye(2), -2 * np.eye(2), np.zeros((2, 4)), bias * np.eye(2)])
    densities = []
    for mode, (mean, covariance) in enumerate(states[:3]):
        spread = shown @ covariance @ shown.T + (1 + (tuning.blur * 0.5) ** 2) * np.eye(2)
        gain, found = (
            covariance @ shown.T @ np.linalg.inv(spread),
            Gaussian.of(posterior.moments[mode, distance]),
        )
        assert found.mean == pytest.approx(mean + gain @ ((20.5, 9.5) - shown @ mean), abs=1e-3)
        assert found.covariance == pytest.approx(covariance - gain @ shown @ covariance, abs=1e-3)
        densities.append(stats.multivariate_normal.pdf((20.5, 9.5), shown @ mean, spread))
    if not distance:
        weights = posterior.weights[:3, 0]
        assert weights / weights.sum() == pytest.approx(densities / sum(densities), abs=0.02)


def test_an_outlier_leaves_the_track_as_it_was():
    state = Gaussian(np.array([5, 5, *[0.0] * 8]), 0.01 * np.eye(SIZE))
    weights = np.outer([1, *[1e-50] * 6], [1, *[1e-50] * 5])
    correction = Correction(GROUND, Calibration(spacing=0.5), 0, SIZE, TUNING)
    evidence = Evidence.everywhere(-np.square(GRID - (35, 15)).sum(axis=1))
    posterior, outlier, _ = correction.correct(
        belief(lambda *_: state, weights), evidence, 1.0, 0.0, True
    )
    assert Gaussian.of(posterior.moments[0, 0]).mean == pytest.approx(state.mean)
    assert outlier == pytest.approx(1)


def test_coasting_equals_many_sampled_walks():
    random, tick, decay = np.random.default_rng(0), 0.1, math.exp(-0.1 / TUNING.persistence)
    x, speed = np.zeros(20_000), np.full(20_000, 0.5)
    for _ in range(200):
        x += speed * tick
        speed = decay * speed + random.normal(0, TUNING.cruise * math.sqrt(1 - decay**2), len(x))
    x += random.normal(0, TUNING.wander * 20, len(x))
    (mean, covariance), _ = moved(exactly(speed=0.5), Step(20.0), 1.0)
    assert mean[[0, 2]] == pytest.approx([x.mean(), speed.mean()], rel=0.03)
    assert covariance[np.ix_([0, 2], [0, 2])] == pytest.approx(np.cov(x, speed), rel=0.05)


def test_the_matrix_of_a_driven_step_equals_finite_differences():
    step, start = Step(2.0, 0.6 + 0.3j, 0.2, True), exactly(cmath.exp(0.7j), drift=0.05).mean

    def driven(state):
        rotation = complex(*state[ROTATION])
        shift, turned = (
            rotation * step.shift,
            cmath.exp(1j * (cmath.phase(rotation) + 2 * state[DRIFT])),
        )
        position = complex(*state[:2]) + shift * (1 + state[SCALE])
        biases = state[FIRST_BIAS:] * math.exp(-abs(step.shift) / TUNING.bias_length)
        pairs = np.array([position, shift / 2, turned]).view(float)
        return np.array([*pairs, state[DRIFT], state[SCALE], *biases])

    (mean, _), transition = moved(Gaussian(start, np.zeros((SIZE, SIZE))), step, BY_WHEELS)
    jacobian = np.column_stack([driven(start + h) - driven(start - h) for h in 1e-6 * np.eye(SIZE)])
    assert mean == pytest.approx(driven(start))
    assert transition.matrix[0, :-1, :-1] == pytest.approx(jacobian / 2e-6, abs=1e-6)


def test_the_noise_of_a_driven_step_by_hand():
    (_, covariance), _ = moved(exactly(1j), Step(4.0, 2 + 0j, -0.5, True), BY_WHEELS)
    across = 4 * TUNING.heading_noise**2 + 0.5 * TUNING.turn_noise**2
    expected = [*[2 * TUNING.slip**2] * 2, 1e-6, 1e-6, across, 1e-6]
    expected += [4 * TUNING.drift_noise**2, 2 * TUNING.scale_noise**2]
    expected += [*[1 - math.exp(-4 / TUNING.bias_length)] * 2]
    assert covariance == pytest.approx(np.diag(expected), abs=1e-9)


def test_standing_still_neither_forgets_the_bias_nor_adds_noise():
    state = exactly(bias=1.5)
    (mean, covariance), _ = moved(state, Step(3600.0, 0j), BY_WHEELS)
    assert mean == pytest.approx(state.mean)
    assert covariance == pytest.approx(0, abs=2e-6)


def test_a_known_rotation_returns_to_the_unit_circle_and_an_unknown_one_keeps_its_size():
    known = exactly(0.8 + 0j)
    known.covariance[ROTATION, ROTATION] = 0.04 * np.eye(2)
    (mean, covariance), _ = moved(known, Step(1.0, 0j), BY_WHEELS)
    assert mean[ROTATION] == pytest.approx([1, 0])
    assert covariance[4, 4] < 0.005
    assert covariance[5, 5] == pytest.approx(0.04 / 0.8**2)  # the angle is as uncertain as before
    unknown = exactly(0.1 + 0j)
    unknown.covariance[ROTATION, ROTATION] = 0.05 * np.eye(2)
    assert moved(unknown, Step(1.0, 0j), BY_WHEELS)[0].moments()[
        ROTATION, ROTATION
    ].trace() == pytest.approx(1)


def test_failed_wheels_lose_the_heading_with_travel():
    step = Step(1.0, 9 + 0j, 0.0, True)
    assert moved(exactly(), step, 0.1, failed=True)[0].rotation()[1] == math.inf
    assert moved(exactly(), step, 0.1)[0].rotation()[1] < 0.001


def test_only_the_skidding_mode_doubts_a_turn():
    moments = np.array([[exactly().moments()]] * 2)
    step = Step(1.0, 0j, math.pi / 2, True)
    after = MotionModel(TUNING, 1, 1e3).transition(moments, step, [BY_WHEELS] * 2).applied(moments)
    assert Gaussian.of(after[Mode.WHEELS, 0]).rotation()[1] < math.radians(3) ** 2
    assert Gaussian.of(after[Mode.SKIDDING, 0]).rotation()[1] > math.radians(45) ** 2


def test_unsurveyed_ground_lies_around_the_edges_and_most_around_the_corners():
    shares = outskirts(GROUND, 1.0)
    middle, edge, corner = (
        shares[(place == GRID).all(axis=1)].item() for place in ((20, 10), (20, 0), (0, 0))
    )
    assert middle == pytest.approx(ANY_CELL)
    assert 1 < edge < corner
    assert shares.mean() == pytest.approx(1)


def test_a_receiver_that_kept_disagreeing_is_not_trusted_after_a_chance_agreement():
    def second_odds(metres_apart):
        receivers = Receivers({})
        for stamp, metres in enumerate(metres_apart):
            receivers = receivers.heard("first", 0, stamp, 0.05, Sighting(0j, 0, 2.0))
            receivers = receivers.heard("second", 1, stamp, 0.05, Sighting(metres + 0j, 0, 0.5))
        assert receivers.fault_odds()["first"] == 0
        return receivers.fault_odds()["second"]

    assert second_odds([1] * 20) < 0.01
    assert second_odds([15] * 50 + [1] * 20) > 100
    assert second_odds([15] * 500 + [1] * 200) < 0.01


def test_the_smoother_equals_conditioning_the_joint_gaussian():
    random = np.random.default_rng(0)
    first, noise = drawn(random), drawn(random).covariance
    matrix, constant = np.eye(SIZE) + random.normal(0, 0.2, (SIZE, SIZE)), random.normal(size=SIZE)
    cross, measured = first.covariance @ matrix.T, random.normal(size=2)
    joint = np.block([[first.covariance, cross], [cross.T, matrix @ cross + noise]])
    mean, seen = np.append(first.mean, matrix @ first.mean + constant), slice(SIZE, SIZE + 2)
    gain = joint[:, seen] @ np.linalg.inv(joint[seen, seen] + np.eye(2))
    mean, joint = mean + gain @ (measured - mean[seen]), joint - gain @ joint[seen]

    def fix(state):
        return Fix(0.0, Status.TRACKING, "", state, 0, 0.0, None)

    step = np.block([[matrix, constant[:, None]], [np.zeros(SIZE), 1]]), np.pad(noise, (0, 1))
    links = [
        FilterStep(fix(first), None, None),
        FilterStep(fix(Gaussian(mean[SIZE:], joint[SIZE:, SIZE:])), *step),
    ]
    found = smooth(links)[0].state
    assert found.mean == pytest.approx(mean[:SIZE], abs=1e-5)
    assert found.covariance == pytest.approx(joint[:SIZE, :SIZE], abs=1e-5)


def test_the_misfit_on_surveyed_ground_has_a_logistic_density():
    model = MisfitModel(SensorCalibration.extended([1.0], [-0.5], 0.3))
    for misfit in (-2.0, -0.4, 3.0):
        expected = stats.logistic.logpdf(misfit, -0.5, TAIL * math.sqrt(0.3**2 + 0.16))
        assert model.log_likelihood(misfit, 0.16)[0] == pytest.approx(expected)


@pytest.mark.parametrize("wheels", [0.6, 0.4])
def test_a_mode_without_a_heading_takes_it_away_only_once_it_leads(wheels):
    known, unknown = exactly(cmath.exp(0.7j)), exactly(0j)
    unknown.covariance[ROTATION, ROTATION] = np.eye(2) / 2
    unknown.mean[0] = 1.0
    weights = np.full((len(Mode), 6), 1e-12)
    weights[Mode.WHEELS, 0], weights[Mode.SKIDDING, 0] = wheels, 1 - wheels
    mixture = belief(lambda mode, _: known if mode == Mode.WHEELS else unknown, weights)

    state = Summary.of(mixture, same_place=3.0).state
    assert state.mean[0] == pytest.approx(1 - wheels)
    assert state.covariance[0, 0] == pytest.approx(wheels * (1 - wheels))
    expected = (0.7, 0.0) if wheels > 0.5 else (math.nan, math.inf)
    assert state.rotation() == pytest.approx(expected, abs=1e-6, nan_ok=True)
