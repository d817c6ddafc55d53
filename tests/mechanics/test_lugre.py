import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from hybridlab.mechanics.lugre import LuGre, lugre_force, lugre_step, stribeck
from hybridlab.rigs.dampers.devices import ConstantLuGre

LAW = LuGre(6442.5e3, 29.61e3, 19.75e3, 22.91e3, 21.93e3, 24.43e3, 0.025, sigma2=500.0)


def friction_level(v):
    coulomb, static = (22.91e3, 24.43e3) if v > 0 else (19.75e3, 21.93e3)
    return coulomb + (static - coulomb) * np.exp(-((v / 0.025) ** 2))


@pytest.mark.parametrize("v", [-0.2, -0.02, 0.01, 0.3])
def test_steady_slip_follows_the_stribeck_curve(v):
    force = lugre_force(LAW, v * np.arange(8000) * 1e-3, 1e-3)
    assert force[-1] == pytest.approx(np.sign(v) * friction_level(v) + 500 * v)


def test_the_same_step_runs_on_numpys_arrays():
    v = np.array([-0.2, -0.02, 0.01, 0.3])
    np.testing.assert_allclose(stribeck(LAW, v), list(map(friction_level, v)))
    compiled = [lugre_force(LAW, [0, each * 0.01], 0.01)[1] for each in v]
    np.testing.assert_allclose(lugre_step(LAW, LAW.sigma0, LAW.sigma1, 0.0, v, 0.01)[1], compiled)


def test_whole_numbers_are_not_truncated():
    np.testing.assert_array_equal(lugre_force(LAW, [0, 1], 1), lugre_force(LAW, [0.0, 1.0], 1.0))


def test_against_scipys_solution_of_the_differential_equation():
    def rate(t, z):
        v = 0.01 * np.pi * np.sin(np.pi * t)
        return v - LAW.sigma0 * abs(v) * z / friction_level(v)

    t = np.linspace(0, 3, 30001)
    z = solve_ivp(rate, (0, 3), [0], t_eval=t, rtol=1e-9, atol=1e-12).y[0]
    rates = np.array([rate(*state) for state in zip(t, z, strict=True)])
    expected = LAW.sigma0 * z + LAW.sigma1 * rates + 5 * np.pi * np.sin(np.pi * t)
    np.testing.assert_allclose(
        lugre_force(LAW, 0.01 * (1 - np.cos(np.pi * t)), t[1]), expected, atol=15
    )


@given(st.integers(0, 1000), st.floats(1e-4, 10))
def test_the_bristles_never_exceed_static_friction_at_any_step(seed, dt):
    x = np.random.default_rng(seed).normal(0, 0.02, 200)
    force = lugre_force(LAW._replace(sigma1=0.0, sigma2=0.0), x, dt)
    assert -21.93e3 <= force.min() < 0 < force.max() <= 24.43e3


def test_the_substructure_gives_the_same_force_and_trials_leave_no_trace():
    x, forces = 0.01 * np.sin(np.linspace(0, 9, 300)), []
    damper = ConstantLuGre(LAW, 23e3).substructure()
    for value in x:
        damper.trial(np.array([1.0]), 0.01)
        forces.append(damper.step(np.array([value]), 0.01))
    np.testing.assert_allclose(forces, lugre_force(LAW, x, 0.01))
