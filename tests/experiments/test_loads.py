"""Forces on the floors, against closed forms."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import hybridlab as hl

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
BUILDING = hl.ShearBuilding([2e4, 2e4, 1.5e4], [2.4e7, 2e7, 1.5e7], 3.0, damping_ratio=0.2)
RECORD = hl.load_record("Gilroy").sel(time=slice(3))
TIME = np.arange(301) / 100


def labelled(values, time=TIME, **coords):
    return xr.DataArray(values, {"time": time, **coords}, ("time", "floor")[: np.ndim(values)])


GUST = labelled(1e4 * np.sin(np.outer(TIME, [5, 7, 11])))


def test_a_sudden_force_gives_the_step_response():
    mass, omega, ratio, force = 1e4, 4 * np.pi, 0.05, 3e4
    building = hl.ShearBuilding([mass], mass * omega**2, 3.0, ratio)
    run = hl.shake(building, forces=labelled(np.full(301, force)))
    t, damped = run.time.values, omega * np.sqrt(1 - ratio**2)
    free = np.cos(damped * t) + ratio * omega / damped * np.sin(damped * t)
    static = force / (mass * omega**2)
    exact = static * (1 - np.exp(-ratio * omega * t) * free)
    # After a sudden start, an explicit α method runs about one step early.
    np.testing.assert_allclose(run.sway[:, 0], exact, atol=1.1 * omega * run.dt * static)
    assert run.sway.max().item() == pytest.approx(exact.max(), rel=0.001)
    assert run.floor_acceleration[10].item() == pytest.approx(force / mass, rel=0.03)
    assert run.input_energy[-1].item() == pytest.approx(force * exact[-1], rel=0.003)
    assert (run.record, run.ground_acceleration.any()) == ("none", False)


def test_a_sine_on_one_floor_settles_on_the_receptance_with_a_dashpot():
    omega, time = 12.0, np.arange(801) / 200
    forces = labelled(20 * np.sin(omega * time), time, floor=2).assign_attrs(units="kN")
    run = hl.shake(BUILDING, forces=forces, devices=[hl.Viscous(3e5), None, None])
    damping = BUILDING.damping + np.diag([3e5, 0, 0])
    dynamic = BUILDING.stiffness + 1j * omega * damping - omega**2 * BUILDING.mass
    late = run.sel(time=slice(3, None))
    exact = np.outer(np.exp(1j * omega * late.time), np.linalg.solve(dynamic, [0, 2e4, 0])).imag
    np.testing.assert_allclose(late.sway, exact, atol=0.005 * exact.max())


def test_steady_forces_give_the_shears_of_statics():
    run = hl.shake(BUILDING, forces=labelled(np.tile([1e4, 2e4, 4e4], (301, 1))), rest=3.0)
    np.testing.assert_allclose(run.storey_shear.interp(time=2.9), [7e4, 6e4, 4e4], rtol=0.002)
    assert abs(run.storey_shear[-1]).max() < 100


@pytest.mark.parametrize("structure", [BUILDING, hl.Frame()], ids=["shear", "frame"])
def test_the_floors_inertia_as_forces_acts_as_the_record_does(structure):
    masses = structure.floors.astype(bool) @ np.diag(structure.mass)
    pushed = hl.shake(structure, forces=labelled(-np.outer(RECORD, masses), RECORD.time.values))
    np.testing.assert_allclose(pushed.sway, hl.shake(structure, RECORD).sway, atol=1e-9)


def test_a_record_and_longer_forces_add_up_and_the_log_keeps_them(tmp_path):
    short = RECORD.sel(time=slice(2))
    both = hl.shake(BUILDING, short, forces=GUST.T, log=tmp_path / "log")
    parts = hl.shake(BUILDING, short, rest=1.0), hl.shake(BUILDING, forces=GUST)
    np.testing.assert_allclose(both.sway, sum(run.sway.values for run in parts), atol=1e-12)
    assert hl.open_run(tmp_path / "log").identical(both)


def test_a_plain_array_takes_the_records_clock_or_the_step():
    values = 1e4 * np.sin(np.outer(RECORD.time, [5, 7, 11]))
    plain = hl.shake(BUILDING, RECORD, forces=values, dt=1 / 2048)
    named = hl.shake(BUILDING, RECORD, forces=labelled(values, RECORD.time.values), dt=1 / 2048)
    np.testing.assert_array_equal(plain.sway, named.sway)
    assert hl.shake(BUILDING, forces=values, dt=1 / 512).sizes["time"] == len(values)


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"forces": None}, "nothing loads"),
        ({"forces": GUST, "record": [hl.Viscous(1e5)] * 3}, "devices= by name"),
        ({"forces": GUST.values}, "no clock"),
        ({"forces": GUST.values.T, "dt": 0.001}, "each of the 3 floors"),
        ({"forces": 1e4, "dt": 0.001}, "each of the 3 floors"),
        ({"forces": "wind.csv"}, "must hold numbers"),
        ({"forces": pd.DataFrame(GUST.values, TIME), "dt": 0.001}, "give a DataArray"),
        ({"forces": GUST[:, 0]}, "each of the 3 floors"),
        ({"forces": GUST[:1]}, "even steps"),
        ({"forces": GUST.rename(floor="storey")}, "they have time, storey"),
        ({"forces": GUST.assign_coords(floor=[0, 1, 2])}, "numbered 1 to 3"),
        ({"forces": GUST.assign_coords(time=TIME**2)}, "even steps"),
        ({"forces": GUST.where(GUST.time < 2)}, "must be finite"),
        ({"forces": GUST.assign_attrs(units="m/s")}, "forces: its force units"),
        ({"forces": GUST[50:], "record": RECORD}, "start at the same time"),
        ({"forces": GUST.assign_coords(time=1e6 * TIME)}, "steps"),
    ],
)
def test_forces_that_do_not_fit_are_named(wrong, cause):
    with pytest.raises(hl.InputError, match=cause):
        hl.shake(BUILDING, **wrong)
