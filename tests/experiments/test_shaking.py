"""`shake` against solutions that share nothing with it."""

import numpy as np
import pytest
import xarray as xr
from scipy.integrate import solve_ivp
from scipy.signal import lsim

import hybridlab as hl

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
MASSES, STIFFNESSES = np.array([2e4, 2e4, 1.5e4]), np.array([2.4e7, 2e7, 1.5e7])
BUILDING = hl.ShearBuilding(MASSES, STIFFNESSES, [4, 3, 3])
RECORD = hl.load_record("Gilroy").sel(time=slice(6))
STRONG = RECORD.sel(time=slice(3, 4.5))
PEAK = RECORD.sel(time=slice(4, 6))


def ground_at(time):
    return np.interp(time, RECORD["time"].values, RECORD.values)


def solve(storeys, states=0, method="RK23"):
    """The floors' sway under `PEAK`. `storeys` gives the shears and its states' rates."""
    time, ground = PEAK["time"].values, PEAK.values
    across = np.eye(3) - np.eye(3, k=-1)

    def rates(t, state):
        u, v = state[:3], state[3:6]
        shears, own = storeys(across @ u, across @ v, state[6:])
        forces = across.T @ shears + BUILDING.damping @ v
        return [*v, *(-forces / MASSES - np.interp(t, time, ground)), *own]

    start = np.zeros(6 + states)
    return solve_ivp(rates, time[[0, -1]], start, method, time, rtol=1e-5, atol=1e-7).y[:3].T


def assert_close(expected, history, percent):
    ours = history.interp(time=RECORD["time"][: len(expected)])
    assert max(hl.deviation(expected[:-1], ours[:-1])) < percent


def test_a_linear_building_against_lsim():
    pulls = -np.hstack([BUILDING.stiffness, BUILDING.damping]) / MASSES[:, None]
    system = np.vstack([np.eye(3, 6, 3), pulls]), np.c_[[0, 0, 0, -1, -1, -1]]
    outputs = np.vstack([np.eye(3, 6), pulls])
    exact = lsim((*system, outputs, np.zeros((6, 1))), RECORD.values, RECORD["time"].values)[1]
    run = hl.shake(BUILDING, RECORD)
    assert_close(exact[:, 2], run["sway"].sel(floor=3), 0.5)
    assert_close((exact[:, 1] - exact[:, 0]) / 3, run["drift"].sel(floor=2), 0.5)
    assert_close(exact[:, 5], run["floor_acceleration"].sel(floor=3), 1)
    assert_close(STIFFNESSES[0] * exact[:, 0], run["storey_shear"].sel(floor=1), 0.5)
    np.testing.assert_allclose(run["ground_acceleration"], ground_at(run["time"]), atol=1e-12)
    assert (run.evidence, run.record, run.structure) == ("formula", RECORD.title, repr(BUILDING))


def test_a_yielding_building_against_solve_ivp():
    strengths = np.array([2e5, 1.6e5, 1e5])

    def bilinear(drift, rate, held):
        slipping = (np.abs(held) >= strengths / STIFFNESSES) & (held * rate > 0)
        return STIFFNESSES * (0.05 * drift + 0.95 * held), np.where(slipping, 0, rate)

    building = hl.ShearBuilding(MASSES, STIFFNESSES, 3, yield_forces=strengths, hardening=0.05)
    run = hl.shake(building, PEAK)
    assert_close(solve(bilinear, 3)[:, 2], run["sway"][:, 2], 1)
    assert hl.deviation(hl.shake(BUILDING, PEAK)["sway"][:, 2], run["sway"][:, 2]).rms > 30


@pytest.mark.parametrize(("coefficient", "exponent"), [(2e5, 0.4), (1e5, 0.15), (2e6, 1.7)])
def test_power_law_dampers_need_no_bound(coefficient, exponent):
    def damped(drift, rate, _):
        # Rounded below 0.1 mm/s, or the solver would stall wherever a damper sticks.
        forces = coefficient * rate * (rate**2 + 1e-8) ** ((exponent - 1) / 2)
        return STIFFNESSES * drift + forces * [2, 1, 0], []

    damper = hl.Viscous(coefficient, exponent)
    run = hl.shake(BUILDING, PEAK, [damper.substructure(), damper, None], count=[2, 1, 1])
    assert_close(solve(damped, method="LSODA")[:, 2], run["sway"][:, 2], 1)
    assert "implicit in damper1, damper2" in run.integrator
    assert f"2 × viscous(coefficient={coefficient}, exponent={exponent})" in run.parts


def test_a_perfect_actuator_leaves_a_viscous_damper_as_it_is_and_its_load_cell_still_counts():
    def shaken(**settings):
        device = hl.Viscous(2e5, 0.2).substructure()
        rig = hl.Actuator(delay=0, lag=0, **settings).drive(device) if settings else device
        return hl.shake(BUILDING, 0.3 * STRONG, [rig, None, None], dt=1 / 2048)

    alone, driven = shaken(), shaken(speed=None)
    for name in ("sway", "damper1_force"):
        xr.testing.assert_equal(driven[name], alone[name])
    rounded = shaken(load_cell=hl.Sensor(resolution=2e3))
    assert 0.01 < hl.deviation(alone["sway"][:, 0], rounded["sway"][:, 0]).rms < 10


def test_simulate_needs_no_bound_for_a_viscous_damper_either():
    run = hl.shake(BUILDING, 0.3 * STRONG, [hl.Viscous(2e5, 0.2), None, None], dt=1 / 1024)
    parts = [hl.Part("frame", BUILDING.substructure(), np.eye(3))]
    parts += [hl.Part("damper", hl.Viscous(2e5, 0.2).substructure(), [1, 0, 0])]
    model = hl.Model(BUILDING.mass, BUILDING.damping, BUILDING.stiffness)
    own = hl.simulate(model, parts, -np.outer(run["ground_acceleration"], MASSES), run.dt)
    np.testing.assert_allclose(own["displacement"], run["sway"], atol=1e-9)


def test_a_power_law_on_the_frames_braces_converges_and_the_frame_stays_new():
    frame, dampers, record = hl.Frame(), [hl.Viscous(2e5, 0.4)] * 2, STRONG
    run, fine = (hl.shake(frame, record, dampers, dt=dt) for dt in (None, 1 / 16384))
    assert run.dt > fine.dt
    roof = fine["sway"][:, 1].interp(time=run["time"][:-1])
    assert max(hl.deviation(roof, run["sway"][:-1, 1])) < 1
    xr.testing.assert_equal(hl.shake(frame, record), hl.shake(hl.Frame(), record))
    assert "implicit" in hl.shake_frame(hl.ground_motion(RECORD)[:50], dampers).integrator


def test_a_late_viscous_damper_on_a_massless_brace_is_stopped():
    rig = hl.Actuator().drive(hl.Viscous(2e5, 0.3).substructure())
    with pytest.raises(hl.SimulationError, match="actuator of 'damper1' is too late") as stop:
        hl.shake(hl.Frame(), 0.3 * STRONG[:100], [rig, None])
    assert stop.value.stopped_by == "inaccuracy"


class Coulomb:
    """Friction that states neither bounds nor a law, so that nothing steadies it at rest."""

    last = 0.0

    def step(self, deformation, dt):
        travel, self.last = deformation[0] - self.last, deformation[0]
        return 2e5 * np.sign(travel)


@pytest.mark.parametrize("dt", [None, 1 / 2000])
def test_a_force_that_chatters_is_stopped_at_any_step(dt):
    with pytest.raises(hl.SimulationError, match="'damper1' chatters") as stop:
        hl.shake(BUILDING, STRONG, [Coulomb(), None, None], dt=dt)
    assert float(stop.value.history["time"][-1]) == pytest.approx(1.5, abs=0.01)


def test_a_noisy_load_cell_is_no_chatter():
    rig = hl.Actuator(0, 0, load_cell=hl.Sensor(noise=5e4)).drive(hl.Springs(1e7))
    with pytest.warns(UserWarning, match="of the energy"):  # which so much noise does upset
        force = hl.shake(BUILDING, 0.3 * STRONG, [rig, None, None], dt=1e-3)["damper1_force"]
    assert force.diff("time").std() > force.std()


def test_too_much_added_mass_stops_the_default_step_and_warns_at_ones_own():
    options = {"devices": [hl.Springs(1e6), None, None], "bounds": hl.Bounds(0, 1e7)}
    with pytest.raises(hl.SimulationError, match="more mass"):
        hl.shake(BUILDING, STRONG, dt=1 / 1024, **options)
    with pytest.warns(UserWarning, match="more mass"):
        hl.shake(BUILDING, STRONG, dt=1 / 500, **options)


def test_a_stiff_building_that_loses_energy_is_refused_and_the_chosen_step_is_right():
    stiff, record = hl.ShearBuilding(MASSES, 3e9, 3.0, damping_ratio=0), RECORD[300:1100]
    with pytest.raises(hl.SimulationError, match=r" \d\.\d % of the energy"):
        hl.shake(stiff, record, dt=1 / 1024)
    assert hl.shake(stiff, record).energy_imbalance < 0.02


def test_a_short_excerpt_gets_a_step_to_match():
    run, fine = (hl.shake(BUILDING, STRONG[:12], dt=dt) for dt in (None, 1 / 65536))
    np.testing.assert_allclose(run["sway"][-1], fine["sway"].interp(time=run["time"][-1]), 0.03)


def test_one_device_cannot_stand_in_three_storeys_but_one_model_can():
    model, record = hl.BoucWen(2e7, 5e4), STRONG[:100]
    with pytest.raises(hl.InputError, match="one and the same"):
        hl.shake(BUILDING, record, [model.substructure()] * 3)
    own = hl.shake(BUILDING, record, [model.substructure() for _ in range(3)])
    xr.testing.assert_equal(hl.shake(BUILDING, record, [model] * 3), own)


def test_ones_own_matrices_may_have_joints_that_are_no_floors():
    # A cantilever, whose massless rotation leaves the stiffness 3 EI / L³.
    stiffness = 2e6 * np.array([[12, -6], [-6, 4]])
    run = hl.shake(hl.Model([2e4, 0], [2e4, 0], stiffness), RECORD, heights=3, influence=[1, 0])
    exact = lsim(([-1], [1, 1, 300]), RECORD.values, RECORD["time"].values)[1]
    assert_close(exact / 3, run["drift"].sel(floor=1), 0.5)


def test_ones_own_matrices_take_devices_by_storey_or_by_coupling():
    model = hl.Model(BUILDING.mass, BUILDING.damping, BUILDING.stiffness)
    expected = hl.shake(BUILDING, RECORD, [None, hl.Springs(4e6), None], rest=1)
    run = hl.shake(model, RECORD, [hl.Part("brace", hl.Springs(2e6), [-1, 1, 0], 2)], rest=1)
    xr.testing.assert_allclose(run["sway"], expected["sway"])
    assert float(run["time"][-1]) == pytest.approx(7, abs=0.01)
    assert "drift" not in run


def test_a_twin_below_its_device_still_reads_this_steps_measurement():
    class Copy:
        def __init__(self, watched):
            self.watched = watched

        def step(self, deformation, dt):
            return self.watched.readings[0]

    device = hl.Viscous(1e4).substructure()
    run = hl.shake(BUILDING, RECORD, [Copy(device), device, None])
    np.testing.assert_array_equal(run["damper1_force"], run["damper2_force"])


def test_a_soft_storey_collapses():
    weak = hl.ShearBuilding(MASSES, STIFFNESSES, 3, yield_forces=[None, 2e4, None], hardening=0)
    with pytest.raises(hl.SimulationError, match="storey 2 collapsed") as stop:
        hl.shake(weak, 8 * RECORD)
    assert stop.value.stopped_by == "collapse"
    assert float(abs(stop.value.history["drift"][-1, 1])) == pytest.approx(0.1, abs=2e-3)


class Unbounded:
    def step(self, deformation, dt):
        return deformation


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"structure": hl.FrameDesign()}, "not a FrameDesign"),
        ({"record": RECORD.values}, "DataArray"),
        ({"devices": Unbounded()}, "must be a list"),
        ({"devices": [Unbounded()]}, "None where there is none"),
        ({"devices": [Unbounded(), None, None], "count": [1, 2]}, "count and bounds"),
        ({"devices": [Unbounded(), None, None], "bounds": 2e6}, "bounds of 'damper1'"),
        ({"structure": hl.Frame(), "devices": [Unbounded(), None]}, "joint without mass"),
        ({"structure": hl.Model([1, 1], 0, 1), "influence": [1, 0.5]}, "influence"),
        ({"heights": 3}, "for a Model"),
        ({"dt": 1024}, "in seconds"),
        ({"dt": 1e-7}, "in seconds"),
        ({"rest": 1e6}, "steps"),
    ],
)
def test_what_does_not_fit_is_named(wrong, cause):
    with pytest.raises(hl.InputError, match=cause):
        hl.shake(**{"structure": BUILDING, "record": RECORD} | wrong)


@pytest.mark.parametrize(
    "call",
    [
        lambda: hl.ShearBuilding([2e4] * 20_000, 2e7, 3.0),
        lambda: hl.Frame(hl.FrameDesign(bays=10_000)),
        lambda: hl.Frame(iterations=10**9),
        lambda: hl.ground_motion(RECORD, rest=1e6),
        lambda: hl.ground_motion(RECORD, dt=1e-9),
        lambda: hl.plate_test(100, 600, duration=1e300, dt=1e-300),
    ],
)
def test_an_absurd_size_is_refused_at_once(call):
    with pytest.raises(hl.InputError):
        call()
