import numpy as np
import pytest
import xarray as xr

from hybridlab import InputError, SimulationError
from hybridlab.simulation.coordinator import simulate
from hybridlab.simulation.integrators import ImplicitNewmark
from hybridlab.simulation.substructure import Model, Part, Springs

pytestmark = pytest.mark.filterwarnings("ignore:.* spoils")
MODEL, LOAD = Model(1.0, 0.2, 12.0), np.sin(np.linspace(0, 9, 200))[:, None]


class Specimen:
    def __init__(self, breaks_at=None):
        self.channels = {"count": ("1", "steps taken")}
        self.readings, self.breaks_at = [0], breaks_at

    def step(self, deformation, dt):
        self.readings = [self.readings[0] + 1]
        return np.nan if self.readings[0] == self.breaks_at else 3 * deformation


def test_splitting_a_structure_changes_nothing():
    whole = simulate(MODEL, [Part("all", Springs(12), 1)], LOAD, 0.02)
    parts = [Part("frame", Springs(6), 1), Part("rig", Specimen(), -0.5, count=8)]
    split = simulate(MODEL, parts, LOAD, 0.02)
    np.testing.assert_allclose(split["displacement"], whole["displacement"], atol=1e-14)
    np.testing.assert_allclose(split["rig_force"], -1.5 * whole["displacement"], atol=1e-14)
    assert split["rig_count"].values.tolist() == list(range(1, 201))


def test_a_specimen_cannot_be_iterated_on():
    with pytest.raises(InputError, match=r"'rig'.*explicit"):
        simulate(MODEL, [Part("rig", Specimen(), 1)], LOAD, 0.02, ImplicitNewmark())


@pytest.mark.parametrize("step", [1, 2, 50, 200])
def test_a_force_that_is_no_number_stops_the_run_at_that_step(step):
    specimen, when = Specimen(breaks_at=step), f"{(step - 1) * 0.02:.4g}"
    with pytest.raises(SimulationError, match=f"stopped at {when} s: the force of 'rig'") as stop:
        simulate(MODEL, [Part("k", Springs(1), 1), Part("rig", specimen, 1)], LOAD, 0.02)
    history = stop.value.history
    assert history.sizes["time"] == step - 1
    assert specimen.readings == [step]
    assert all(np.isfinite(variable).all() for variable in history.values())


def test_a_part_can_stop_the_run_and_the_history_is_kept():
    class Fuse(Springs):
        def step(self, deformation, dt):
            if deformation[0] > 0.1:
                raise SimulationError("the fuse broke")
            return super().step(deformation, dt)

    whole = simulate(MODEL, [Part("fuse", Springs(12), 1)], LOAD, 0.02)
    with pytest.raises(SimulationError, match="the fuse broke") as stop:
        simulate(MODEL, [Part("fuse", Fuse(12), 1)], LOAD, 0.02)
    before = whole.isel(time=slice(np.argmax(whole["displacement"].values > 0.1)))
    xr.testing.assert_allclose(stop.value.history, before)
    assert stop.value.history.attrs["outcome"] == str(stop.value)


def test_a_part_may_keep_the_deformations_it_is_given():
    class Dashpot:
        last = np.zeros(1)

        def step(self, deformation, dt):
            velocity, self.last = (deformation - self.last) / dt, deformation
            return 0.5 * velocity

    run = simulate(MODEL, [Part("k", Springs(12), 1), Part("c", Dashpot(), 1)], LOAD, 0.02)
    expected = 0.5 * np.diff(run["displacement"], axis=0) / 0.02
    np.testing.assert_allclose(run["c_force"][1:], expected, atol=1e-12)


def test_what_is_too_large_is_refused_at_once():
    with pytest.raises(InputError, match="steps"):
        simulate(MODEL, [Part("k", Springs(1), 1)], np.broadcast_to(1.0, (30_000_000, 1)), 0.02)
    with pytest.raises(InputError, match="20000 degrees of freedom"):
        Model(np.ones(20_000), 0, 1)


def test_shapes_that_do_not_fit_are_named():
    with pytest.raises(InputError, match="coupling of 'rig'"):
        simulate(MODEL, [Part("rig", Specimen(), [1, 0])], LOAD, 0.02)
    with pytest.raises(InputError, match="load"):
        simulate(MODEL, [Part("rig", Specimen(), 1)], LOAD.ravel(), 0.02)
    with pytest.raises(InputError, match="initial velocity"):
        simulate(MODEL, [Part("rig", Specimen(), 1)], LOAD, 0.02, velocity=[1, 2])
    with pytest.raises(InputError, match="needs a method step"):
        Part("rig", np.tanh, 1)
    with pytest.raises(InputError, match="'rig' returned 2 forces for 1"):
        simulate(MODEL, [Part("rig", Springs([[1], [1]]), 1)], LOAD, 0.02)


def test_a_vector_or_a_number_is_a_diagonal():
    np.testing.assert_array_equal(Springs([1, 2, 3]).step(np.ones(3), 0.1), [1, 2, 3])
    model = Model([1, 2], 0, np.eye(2), device_damping=[3, 4])
    np.testing.assert_array_equal(model.device_damping, np.diag([3, 4]))
    np.testing.assert_array_equal(Model([1, 2], 0, 1, 5).device_damping, np.diag([5, 5]))
    for wrong in ([1, 2, 3], np.ones((1, 2)), np.nan, "stiff"):
        with pytest.raises(InputError, match="device_damping"):
            Model([1, 2], 0, 1, wrong)
    with pytest.raises(InputError, match="3 springs cannot take 2"):
        Springs([1, 2, 3]).step(np.ones(2), 0.1)


@pytest.mark.parametrize(("wrong", "cause"), [(ImplicitNewmark, "brackets"), ("newmark", "MKR")])
def test_what_is_no_integrator_is_refused(wrong, cause):
    with pytest.raises(InputError, match=cause):
        simulate(MODEL, [Part("k", Springs(1), 1)], LOAD, 0.02, wrong)


def test_no_history_overwrites_another():
    with pytest.raises(InputError, match="damping_energy"):
        simulate(MODEL, [Part("damping", Specimen(), 1)], LOAD, 0.02)
    specimen = Specimen()
    specimen.channels = {"force": ("N", "load cell")}
    with pytest.raises(InputError, match="rig_force"):
        simulate(MODEL, [Part("rig", specimen, 1)], LOAD, 0.02)
