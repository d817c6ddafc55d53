from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import xarray as xr

import hybridlab as hl
from hybridlab import (
    Actuator,
    AdaptiveTimeSeries,
    FrameDesign,
    Sensor,
    deviation,
    ground_motion,
    hybrid_simulation,
    load_record,
    shake_frame,
    tracking,
)
from hybridlab.experiments.earthquake import DT

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore:the twin .* may be far off")
CAPACITY = 18e3
WINDOWS = {"Ferndale": (2, 6), "Kobe": (4, 8), "Gilroy": (1.5, 5)}  # s


@cache
def strong_part(name="Ferndale", intensity=1.0, dt=DT):
    return ground_motion(load_record(name), intensity, dt=dt).sel(time=slice(*WINDOWS[name]))


def roof(run):
    return run["sway"].values[:, -1]


@pytest.fixture(scope="module")
def network():
    return hl.load_network()


@pytest.fixture(scope="module")
def ideal(network):
    return hybrid_simulation(strong_part(), network, CAPACITY)


@pytest.mark.parametrize(
    ("name", "damper"),
    [("Kobe", None), ("Gilroy", "lugre"), ("Kobe", "emulator"), ("Ferndale", "network")],
)
def test_energy_balances_and_halving_the_step_changes_little(name, damper, network):
    def run(dt):
        # Without noise, which another step would draw anew.
        kind = "lugre" if damper == "lugre" else "emulator"
        first, second = (hl.load_damper(kind).substructure(CAPACITY) for _ in range(2))
        if damper == "network":
            second = network.substructure(CAPACITY, first)
        return shake_frame(strong_part(name, dt=dt), [first, second] if damper else [])

    coarse, fine = run(DT), run(DT / 2)
    assert fine.attrs["energy_imbalance"] < coarse.attrs["energy_imbalance"] < 0.01
    assert np.abs(roof(fine)).max() == pytest.approx(np.abs(roof(coarse)).max(), rel=0.01)


def test_the_hybrid_simulation_balances_and_an_ideal_actuator_changes_nothing(network, ideal):
    perfect = Actuator(delay=0, lag=0, transducer=Sensor())
    run = hybrid_simulation(strong_part(), network, CAPACITY, actuator=perfect)
    assert run.attrs["energy_imbalance"] < 0.01
    xr.testing.assert_equal(run[list(ideal)], ideal)


def test_the_adaptive_compensator_brings_the_test_back_to_the_ideal_one(network, ideal, tmp_path):
    late, compensated = (
        hybrid_simulation(strong_part(), network, CAPACITY, actuator=Actuator(), compensator=method)
        for method in (None, AdaptiveTimeSeries())
    )
    assert tracking(late, "damper1").delay == pytest.approx(0.01, rel=0.02)
    assert abs(tracking(compensated, "damper1").delay) < DT / 4
    assert deviation(roof(ideal), roof(late)).rms > 5
    assert deviation(roof(ideal), roof(compensated)).rms < 2
    assert compensated.attrs["energy_imbalance"] < 0.01 < late.attrs["energy_imbalance"]
    compensated.to_netcdf(tmp_path / "run.nc", engine="h5netcdf")


def test_a_short_stroke_stops_the_test_with_its_history(network):
    with pytest.raises(hl.SimulationError, match="stroke limit of ±10 mm") as stop:
        hybrid_simulation(strong_part(), network, CAPACITY, actuator=Actuator(stroke=0.01))
    assert float(abs(stop.value.history["damper1_actuator_position"][-1])) > 0.0096
    assert "sway" in stop.value.history
    assert (stop.value.history.stopped_by, stop.value.history.capacity) == ("interlock", CAPACITY)


def test_a_device_of_ones_own_takes_the_emulators_place(network, ideal):
    class Rig:
        def __init__(self):
            self._inside = hl.load_damper("emulator").substructure(CAPACITY, seed=0)
            self.channels, self.readings = self._inside.channels, self._inside.readings

        def step(self, deformation, dt):
            force = self._inside.step(deformation, dt)
            self.readings = self._inside.readings
            return force

    run = hybrid_simulation(strong_part(), network, CAPACITY, device=Rig())
    xr.testing.assert_equal(run, ideal)
    assert (run.evidence, ideal.evidence) == ("unstated", "emulated")


def test_the_preset_bounds_give_way_to_a_stiffer_dampers_own():
    run = shake_frame(strong_part()[:50], [hl.BoucWen(4e7, 2e4), hl.load_damper("lugre")])
    assert run.bounds == repr({"damper1": hl.Bounds(4e7, 6e4), "damper2": hl.Bounds(24e6, 6e4)})


def test_a_coarse_step_warns(network):
    with pytest.warns(UserWarning, match=r"0\.02 s .* spoils"):
        shake_frame(strong_part("Gilroy", dt=0.02))
    with pytest.warns(UserWarning, match="spoils"):
        hybrid_simulation(strong_part("Gilroy", dt=1 / 128), network, CAPACITY)


def test_at_the_default_step_a_peak_is_right_or_the_run_is_refused(network):
    def run(devices, dt=DT, seconds=1.5):
        ground = strong_part("Gilroy", dt=dt)[: round(seconds / dt)]
        return hybrid_simulation(ground, network, CAPACITY, devices=devices)

    heavy, fine = run(12), run(12, DT / 4)
    assert heavy.added_mass > 0.02
    assert np.abs(roof(heavy)).max() == pytest.approx(np.abs(roof(fine)).max(), rel=0.03)
    with pytest.raises(hl.SimulationError, match=r" [3-5]\.\d % more mass"):
        run(20)
    assert run(4, seconds=0.01).energy_imbalance > 0.05  # a warm-up is let through


def test_a_collapse_stops_the_run_with_a_finite_history():
    with pytest.raises(hl.SimulationError, match=r"stopped at \d.* storey 1 collapsed") as stop:
        shake_frame(ground_motion(load_record("Kobe"), 4))
    history = stop.value.history
    assert stop.value.stopped_by == history.attrs["stopped_by"] == "collapse"
    assert float(abs(history["drift"][-1, 0])) == pytest.approx(0.1, abs=1e-3)
    assert all(np.isfinite(variable).all() for variable in history.values())


def test_one_device_serves_five_networks_on_six_storeys(network):
    design = FrameDesign()
    tall = {
        "storey_heights": (2.0,) * 6,
        "floor_masses": (12e3,) * 6,
        "beams": design.beams[:1] * 6,
    }
    run = hybrid_simulation(
        strong_part(), network, CAPACITY, design=replace(design, bays=2, **tall)
    )
    assert run.attrs["energy_imbalance"] < 0.01
    assert [name for name in run if name.endswith("tension_1")] == ["damper1_tension_1"]
    assert all(run[f"damper{storey}_energy"][-1] > 0 for storey in range(1, 7))


def test_what_does_not_fit_is_named(network):
    with pytest.raises(hl.InputError, match="cannot take 1 dampers"):
        shake_frame(strong_part(), [hl.load_damper("lugre").substructure()])
    with pytest.raises(hl.InputError, match="needs an actuator"):
        hybrid_simulation(strong_part(), network, CAPACITY, compensator=AdaptiveTimeSeries())
