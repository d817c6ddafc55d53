"""The MR damper's law and files, and a law that follows a setting."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.optimize import brentq

import hybridlab as hl
from hybridlab.laboratory.adjustable import AdjustableLaw, Trial, fit_adjustable, moving_average
from hybridlab.laboratory.mr import mr_earthquake, mr_sines
from hybridlab.mechanics.laws import BINGHAM_MAXWELL
from hybridlab.rigs.dampers.measurement import DamperTest

VALVE = {"yield_force": 800.0, "yield_speed": 0.004, "viscosity": 3e3, "stiffness": 2e6}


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
