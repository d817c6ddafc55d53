import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hybridlab.rigs.actuator import Actuator
from hybridlab.rigs.sensors import Sensor
from hybridlab.simulation.coordinator import simulate
from hybridlab.simulation.integrators import ExplicitNewmark, MKRAlpha
from hybridlab.simulation.substructure import Model, Part, Springs


def test_each_term_of_a_step_load_against_its_closed_form():
    m, c, k, force, dt = 2.0, 4.0, 200.0, 10.0, 1e-3
    parts = [Part("spring", Springs(k / 4), 1, count=4)]
    run = simulate(Model(m, c, k), parts, np.full((12_000, 1), force), dt, ExplicitNewmark())
    t, decay, omega = run["time"].values, c / (2 * m), np.sqrt(k / m - (c / (2 * m)) ** 2)
    velocity = force / (m * omega) * np.exp(-decay * t) * np.sin(omega * t)
    np.testing.assert_allclose(run["kinetic_energy"], m * velocity**2 / 2, atol=1e-4)
    # At rest again, the spring holds half the load's work and the dashpot has taken the other.
    end = run.isel(time=-1)
    terms = [end[f"{name}_energy"] for name in ("input", "spring", "damping")]
    np.testing.assert_allclose(terms, force**2 / k * np.array([1, 0.5, 0.5]), rtol=1e-3)


def test_the_balance_exposes_an_integrator_that_dissipates():
    def imbalance(dt):
        parts, still = [Part("k", Springs(100), 1)], np.zeros((round(min(10 / dt, 2e4)), 1))
        run = simulate(Model(1, 0, 100), parts, still, dt, MKRAlpha(0), velocity=1.0)
        return run.attrs["energy_imbalance"], float(run["energy_error"][-1])

    assert imbalance(1e-4)[0] < 0.005
    assert imbalance(0.1)[0] > 0.5
    assert imbalance(0.1)[1] == pytest.approx(0.5, rel=1e-3)  # all of ½ m v² is gone


def test_the_balance_exposes_what_a_late_actuator_puts_in():
    k, delay, dt = 100.0, 0.004, 1e-3
    rig = Actuator(delay, 0, None, None, transducer=Sensor()).drive(Springs(k))
    load = np.sin(3 * dt * np.arange(5000))[:, None]
    run = simulate(Model(1, 2, k), [Part("rig", rig, 1)], load, dt, ExplicitNewmark())
    negative_dashpot = -k * delay * float((run["velocity"] ** 2).sum()) * dt
    assert float(run["energy_error"][-1]) == pytest.approx(negative_dashpot, rel=0.15)


@settings(max_examples=10)
@given(st.integers(1, 5), st.integers(0, 10**6))
def test_any_linear_structure_balances(size, seed):
    rng = np.random.default_rng(seed)
    mass, damping, stiffness = (a @ a.T + np.eye(size) for a in rng.normal(size=(3, size, size)))
    load = np.sin(np.outer(np.arange(2000) * 2e-3, rng.uniform(0.5, 5, size)))
    parts = [Part("k", Springs(stiffness), np.eye(size))]
    run = simulate(Model(mass, damping, stiffness), parts, load, 2e-3, ExplicitNewmark())
    assert run.attrs["energy_imbalance"] < 1e-4
