import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal
from scipy.optimize import fsolve

from hybridlab import InputError, SimulationError
from hybridlab.rigs.actuator import Actuator
from hybridlab.rigs.sensors import Sensor
from hybridlab.simulation.compensators import AdaptiveTimeSeries, PolynomialExtrapolation
from hybridlab.simulation.coordinator import simulate
from hybridlab.simulation.integrators import ExplicitNewmark
from hybridlab.simulation.metrics import tracking
from hybridlab.simulation.substructure import Model, Part, Springs

DT = 1 / 1024
T = np.arange(1024) * DT
FREE = {"stroke": None, "speed": None, "transducer": Sensor()}
MASS, NUMERICAL, PHYSICAL = 1.0, 60.0, 100.0  # kg, and the two springs in N/m
OMEGA = np.sqrt((NUMERICAL + PHYSICAL) / MASS)


def positions(actuator, targets, seed=0):
    rig = actuator.drive(Springs(1), seed=seed)  # a unit spring's force is the true position
    return np.array([rig.step(np.array([target]), DT) for target in targets])


def free_vibration(actuator, damping, compensator=None):
    rig = actuator.drive(Springs(PHYSICAL), compensator)
    parts = [Part("frame", Springs(NUMERICAL), 1), Part("rig", rig, 1)]
    model = Model(MASS, damping, NUMERICAL + PHYSICAL)
    return simulate(model, parts, np.zeros((8192, 1)), DT, ExplicitNewmark(), velocity=0.1)


def apparent_damping(run):
    """From the decay of the peaks, which go as exp(−c t / 2m)."""
    u = run["displacement"].values[:, 0]
    peaks = signal.find_peaks(u)[0][4:]
    return -2 * MASS * np.polyfit(peaks * DT, np.log(u[peaks]), 1)[0]


@given(st.floats(0, 0.02), st.floats(1e-4, 0.02))
def test_delay_and_lag_against_scipy(delay, lag):
    def target(t):
        return 0.01 * np.sin(20 * np.maximum(t, 0)) ** 2

    expected = signal.lsim(([1], [lag, 1]), target(T - delay), T)[1]
    np.testing.assert_allclose(
        positions(Actuator(delay, lag, **FREE), target(T)), expected, atol=2e-6
    )


def test_an_ideal_actuator_is_no_actuator():
    np.testing.assert_array_equal(positions(Actuator(0, 0, **FREE), np.cos(T)), np.cos(T))


@pytest.mark.parametrize(("delay", "lag"), [(0.002, 0), (0.0075, 0), (0.002, 0.003)])
def test_a_delay_acts_as_negative_damping(delay, lag):
    run = free_vibration(Actuator(delay, lag, **FREE), damping=1.0)
    assert apparent_damping(run) - 1.0 == pytest.approx(-PHYSICAL * (delay + lag), rel=0.01)
    assert tracking(run, "rig").delay == pytest.approx(delay + lag, rel=0.01)


@pytest.mark.parametrize("damping", [0.5, 3.0])
def test_the_loop_goes_unstable_where_its_characteristic_equation_says(damping):
    def characteristic(unknowns):
        s, delay = 1j * unknowns[0], unknowns[1]
        value = MASS * s**2 + damping * s + NUMERICAL + PHYSICAL * np.exp(-s * delay)
        return value.real, value.imag

    critical = fsolve(characteristic, (OMEGA, damping / PHYSICAL))[1]
    before, after = (
        apparent_damping(free_vibration(Actuator(share * critical, 0, **FREE), damping))
        for share in (0.99, 1.01)
    )
    assert before > 0 > after


@pytest.mark.parametrize(
    "compensator", [PolynomialExtrapolation(0.01), AdaptiveTimeSeries(0)], ids=repr
)
def test_compensation_gives_an_unstable_loop_its_damping_back(compensator):
    assert apparent_damping(free_vibration(Actuator(**FREE), 0.5)) < -0.4
    run = free_vibration(Actuator(), 0.5, compensator)
    assert apparent_damping(run) == pytest.approx(0.5, rel=0.1)


@pytest.mark.parametrize(
    ("limits", "reason"),
    [({"speed": None}, "stroke limit of ±45 mm"), ({}, "speed limit of 330 mm/s")],
)
def test_an_unstable_loop_stops_at_the_first_limit(limits, reason):
    with pytest.raises(SimulationError, match=rf"stopped at \d.*{reason}") as stop:
        free_vibration(Actuator(**limits), damping=0.2)
    position = stop.value.history["rig_force"].values[:, 0] / PHYSICAL
    share = (
        np.abs(position).max() / 0.045 if limits else np.abs(np.diff(position)).max() / DT / 0.33
    )
    assert 0.98 < share <= 1


def test_a_saturated_piston_travels_at_its_top_speed_and_catches_up():
    jump = np.where(T > 0, 0.033, 0)
    moved = positions(Actuator(0, 0, at_speed_limit="saturate"), jump)
    np.testing.assert_allclose(moved, np.minimum(0.33 * T, 0.033), atol=1e-12)


def test_saturation_is_recorded():
    run = free_vibration(Actuator(speed=0.08, at_speed_limit="saturate", stroke=None), damping=3.0)
    speed = np.abs(np.diff(run["rig_force"].values[:, 0])) / PHYSICAL / DT
    assert run["rig_actuator_saturated"].any()
    np.testing.assert_array_equal(run["rig_actuator_saturated"][1:], np.isclose(speed, 0.08))


def test_the_load_cell_is_noisy_and_follows_the_seed():
    noisy, still = Actuator(load_cell=Sensor(noise=2.0)), np.zeros(1024)
    assert positions(noisy, still).std() == pytest.approx(2, rel=0.1)
    np.testing.assert_array_equal(positions(noisy, still, 3), positions(noisy, still, 3))
    assert (positions(noisy, still, 3) != positions(noisy, still, 4)).all()


@pytest.mark.parametrize(
    "bad", [{"delay": 10}, {"lag": -1}, {"stroke": 0}, {"at_speed_limit": "x"}]
)
def test_bad_settings_are_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        Actuator(**bad)


def test_it_drives_one_degree_of_freedom():
    with pytest.raises(InputError, match="not 2"):
        Actuator().drive(Springs(np.eye(2))).step(np.zeros(2), DT)
