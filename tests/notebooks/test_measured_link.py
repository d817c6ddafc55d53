"""The measured link's study: its laws, files, pairs and scores, and the MR damper's network."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.optimize import brentq

import hybridlab as hl
import link_devices
from hybridlab.mechanics.laws import BINGHAM_MAXWELL
from hybridlab.rigs.dampers.measurement import DamperTest
from link_devices import DEVICES, MR, SWINGING_BANDS, mr_earthquake, mr_sines, stored
from link_scores import by_halves, left_out_pairs, mismatched, predicted, twin_of, watching
from link_training import (
    AdjustableLaw,
    Trial,
    fit_adjustable,
    measured_pairs,
    moving_average,
    side_by_side,
)

VALVE = {"yield_force": 800.0, "yield_speed": 0.004, "viscosity": 3e3, "stiffness": 2e6}
LAW = AdjustableLaw(BINGHAM_MAXWELL, (0, 1), np.array([[0.0] * 6, [1.0, 0, 0, 0, 0, 0]]))


def made_up(frequency, current, seconds=2.0):
    x = 0.01 * np.sin(2 * np.pi * frequency * np.arange(round(seconds * 200)) / 200)
    test = DamperTest(f"{frequency} Hz at {current}", 0.005, x, LAW.force(x, 0.005, current))
    return Trial(test, f"{frequency} Hz", current)


def device(x, dt, yield_force):
    """Round numbers near the real damper's, which the network has not met."""
    valve = {"yield_speed": 0.003, "viscosity": 4 * yield_force, "stiffness": 7e6}
    rest = {"gas_stiffness": 2e3, "offset": 0}
    return BINGHAM_MAXWELL.force(x, dt, yield_force=yield_force, **valve, **rest)


def test_the_law_solves_its_differential_equation():
    def speed(force):
        return brentq(lambda u: 800 * u / (abs(u) + 0.004) + 3e3 * u - force, -9, 9)

    def rate(t, force):
        return 2e6 * (0.002 * 20 * np.cos(20 * t) - speed(force[0]))

    t = np.arange(20_000) * 2e-5
    x = 0.002 * np.sin(20 * t)
    exact = solve_ivp(rate, t[[0, -1]], [0.0], "LSODA", t, rtol=1e-7).y[0] + 1e3 * x + 20
    force = BINGHAM_MAXWELL.force(x, 2e-5, **VALVE, gas_stiffness=1e3, offset=20)
    np.testing.assert_allclose(force, exact, atol=1.5)


@given(st.floats(1e-5, 0.5), st.integers(0, 1000))
def test_the_valve_is_bounded_and_passive_at_any_step(dt, seed):
    travel = np.append(0, np.random.default_rng(seed).uniform(-0.2, 0.2, 50) * min(dt, 0.01))
    force = BINGHAM_MAXWELL.force(travel.cumsum(), dt, **VALVE, gas_stiffness=0, offset=0)
    assert np.abs(force).max() < 800 + 3e3 * 0.2
    assert np.cumsum(force * travel).min() >= 0


def test_a_moving_average_has_a_boxcars_gain_and_no_delay():
    sine = np.sin(2 * np.pi * np.arange(3000) / 1000)
    smoothed = moving_average(sine, 0.001, 0.3)
    np.testing.assert_allclose(smoothed[200:-200], np.sinc(0.3) * sine[200:-200], atol=2e-3)


def test_a_fit_to_smoothed_tests_finds_the_sharp_force_between_their_settings():
    coefficients = np.array([[0.3, 0, 0.5, 0.4, 0, 0], [1.0, 0, 0.5, 0, 0, 0]])
    truth, t = AdjustableLaw(BINGHAM_MAXWELL, (0, 1), coefficients), np.arange(600) / 200
    trials = []
    for current in (0, 1):
        for x in (0.01 * np.sin(3 * t), 0.002 * np.sin(25 * t)):
            force = moving_average(truth.force(x, 0.005, current), 0.005, 0.1)
            trials.append(Trial(DamperTest("sine", 0.005, x, force), "sine", current, 0.1))
    fitted, x = fit_adjustable(BINGHAM_MAXWELL, trials, 1), 0.004 * np.sin(12 * t)
    assert hl.force_errors(truth.force(x, 0.005, 0.4), fitted.force(x, 0.005, 0.4)).nrmse < 0.5


def test_the_files_are_read_in_si_and_at_their_currents(external):
    sines = mr_sines()
    assert len(sines) == 30
    for trial in sines:
        amplitude = float(trial.motion.split()[0]) / 1e3
        assert np.ptp(trial.test.deformation) / 2 == pytest.approx(amplitude, rel=0.25)
    for trials in (sines[15:20], mr_earthquake()):
        peaks = [trial.test.force.max() for trial in trials]
        assert peaks == sorted(peaks)
        assert 1e3 < peaks[-1] < 2e3


@pytest.mark.parametrize("content", [None, b"", b"MATLAB 5.0 MAT-file, cut short"])
def test_a_missing_or_damaged_earthquake_says_what_to_do(tmp_path, monkeypatch, content):
    monkeypatch.setenv("HYBRIDLAB_DATA", str(tmp_path))
    if content is not None:
        (tmp_path / "mr").mkdir()
        (tmp_path / "mr/validacion.mat").write_bytes(content)
    with pytest.raises(hl.InputError, match=r"validacion\.mat.*hybridlab fetch"):
        mr_earthquake()


def test_a_pair_shares_its_setting_and_not_its_motion():
    trials = [made_up(frequency, current) for frequency in (0.5, 1, 2) for current in (0, 1)]
    named = {trial.test.name: trial for trial in trials}
    for pair in measured_pairs(trials, LAW, 40, np.random.default_rng(0)):
        own, watched = (named[name] for name in pair.name.split(", watching "))
        assert own.setting == watched.setting
        assert own.motion != watched.motion
        np.testing.assert_allclose(pair.force[pair.weight > 0], own.test.force, atol=1e-6)
        np.testing.assert_array_equal(pair.measured.measured_force[:400], watched.test.force)


def test_a_short_watched_test_repeats_without_a_jump():
    short, own = made_up(1, 0, seconds=0.25), made_up(0.5, 0)
    watched, x, first = side_by_side(short, own, lead=0.5)
    assert (first, len(x), len(watched.test.force)) == (100, 500, 500)
    assert np.abs(np.diff(watched.test.deformation)).max() < 0.01 * 2 * np.pi / 200


def test_the_recipe_needs_no_earthquake(tmp_path, monkeypatch):
    trials = [made_up(frequency, current) for frequency in (0.5, 2) for current in (0, 1)]
    monkeypatch.setenv("HYBRIDLAB_DATA", str(tmp_path))  # so the earthquake cannot be read
    monkeypatch.setattr(link_devices, "mr_sines", lambda: trials)
    monkeypatch.setattr(link_devices, "MR", MR._replace(measured=3, emulated=2))
    plan, shipped = link_devices.mr("mr", 4, 0), hl.load_network("mr")
    assert (len(plan.examples), plan.recipe.epochs) == (5, 4)
    for name in ("layer", "widths", "channels", "tick"):
        assert getattr(plan.start, name) == getattr(shipped, name)


def test_the_shipped_weights_come_from_the_recipe_and_the_sines():
    training, recipe = hl.load_network("mr").training, MR
    assert training["examples"] == recipe.measured + recipe.emulated
    assert len(training["loss"]) == recipe.epochs
    assert [name for name in training["fitted_to"] if "Hz" in name] == training["fitted_to"]
    assert "Quiroz" in training["credit"]


@pytest.mark.parametrize("dt", [0.005, 1 / 1024])
@pytest.mark.parametrize("yield_force", [250, 600, 1100])
@pytest.mark.parametrize(("amplitude", "frequency"), [(0.002, 0.5), (0.002, 5), (0.004, 3)])
def test_it_holds_on_small_quick_unsmoothed_motion(amplitude, frequency, yield_force, dt):
    t = np.arange(0, 5, dt)
    x, seen = amplitude * np.sin(2 * np.pi * frequency * t), 0.003 * np.sin(9 * t)
    watched = {"measured_deformation": seen, "measured_force": device(seen, dt, yield_force)}
    force = hl.load_network("mr").force(x, dt, watched).values
    assert hl.force_errors(device(x, dt, yield_force)[t > 1], force[t > 1]).nrmse < 4


def test_it_follows_a_current_that_changes():
    t, network = np.arange(4000) / 200, hl.load_network("mr")
    x, seen = 0.005 * np.sin(6 * t), 0.008 * np.sin(4 * t)
    truth, watched = (
        np.where(t < 10, device(motion, 0.005, 300), device(motion, 0.005, 1000))
        for motion in (x, seen)
    )
    force = network.force(x, 0.005, {"measured_deformation": seen, "measured_force": watched})
    for span in (slice(400, 2000), slice(2400, None)):
        assert hl.force_errors(truth[span], force[span]).nrmse < 4


def test_it_scores_under_7_percent_on_the_measured_earthquake(external):
    network = hl.load_network("mr")
    for trial in mr_earthquake():
        x, force = trial.test.deformation, trial.test.force
        other = {"measured_deformation": x, "measured_force": force}
        other = {name: np.roll(values, len(x) // 2) for name, values in other.items()}
        guess = moving_average(network.force(x, 0.001, other).values, 0.001, 0.3)
        assert hl.force_errors(force, guess).nrmse < 7


def test_a_twin_finds_the_setting_from_the_watched_force_alone():
    own, watched = made_up(2, 0.85), made_up(0.5, 0.85)._replace(setting=np.nan)
    force = predicted(watching(twin_of(LAW)), watched, own)
    assert hl.force_errors(own.test.force[100:], force[100:]).nrmse < 1


def test_a_stored_error_of_the_twin_is_what_the_code_gives(external):
    device = DEVICES["mr"]
    trials, fold = device.sines(), device.folds[2]
    twin = twin_of(device.recipe.fit([trial for trial in trials if trial.motion not in fold]))
    watched, own = next(left_out_pairs(trials, fold))
    error = hl.force_errors(own.test.force, predicted(watching(twin), watched, own)).nrmse
    rows = pd.read_csv(stored("errors.csv")).query("motion == @own.motion")
    assert rows.query("setting == @own.setting").twin.iloc[0] == pytest.approx(error, abs=0.02)


def test_a_half_is_never_handed_its_own_force():
    trial = made_up(0.5, 1, seconds=4)
    copied = by_halves(lambda x, watched: watched.test.force, trial, trial)
    np.testing.assert_allclose(copied, np.roll(trial.test.force, 400), atol=1e-6)


def test_each_left_out_test_watches_the_other_motion():
    trials = [made_up(motion, current) for motion in (0.5, 2) for current in (0, 0.5, 1)]
    pairs = list(left_out_pairs(trials, ("0.5 Hz", "2 Hz")))
    assert len(pairs) == 6
    for watched, own in pairs:
        wrong = mismatched(trials, watched)
        assert wrong.motion == watched.motion != own.motion
        assert wrong.setting != watched.setting == own.setting


def test_the_friction_law_crosses_its_slack_and_then_slips():
    values = dict(zip(SWINGING_BANDS.parameters, SWINGING_BANDS.between(0.5), strict=True))
    values |= {"slip_positive": 9e3, "stiffness": 5e6, "slack": 0.008, "take_up": 0, "drag": 0}
    x = np.linspace(0, 0.01, 1000)
    expected = np.clip(5e6 * (x - 0.004), 0, 9e3)
    state = SWINGING_BANDS.rest
    for now, v, force in zip(x, np.diff(x, prepend=0) / 0.1, expected, strict=True):
        state, found = SWINGING_BANDS.step(state, now, v, 0.1, **values)  # uncompiled, for speed
        assert found == pytest.approx(force, abs=10)


@pytest.mark.parametrize(("name", "settings"), [("friction", 2), ("mr", 5)])
def test_the_table_leaves_every_motion_out_once_for_each_seed(name, settings):
    errors = pd.read_csv(stored("errors.csv")).query("device == @name and motion != 'earthquake'")
    assert errors.seed.nunique() > 1
    for _, rows in errors.groupby("seed"):
        assert rows.motion.value_counts().to_dict() == {
            motion: settings for fold in DEVICES[name].folds for motion in fold
        }


@pytest.mark.parametrize("name", DEVICES)
def test_the_stored_networks_were_trained_alike_and_without_their_fold(external, name):
    device = DEVICES[name]
    linked, offline = (
        hl.load_network(stored(f"{name}-{kind}.json"), device.recipe.law)
        for kind in ("linked", "offline")
    )
    known = [trial.test.name for trial in device.sines() if trial.motion not in device.folds[0]]
    assert linked.training["fitted_to"] == offline.training["fitted_to"] == known
    assert linked.training["recipe"] == offline.training["recipe"]
    assert (linked.watches, offline.watches) == (("measured_force", "measured_rate"), ())
