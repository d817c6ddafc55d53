"""Stops, closing, reuse and evidence."""

import pickle

import numpy as np
import pytest
import xarray as xr

import hybridlab as hl

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
DT = 0.005
MODEL, LOAD = hl.Model(1.0, 0.2, 12.0), np.sin(np.linspace(0, 9, 600))[:, None]


class Rig:
    def __init__(self, error=None, at=None, close_error=None):
        self.error, self.at, self.close_error = error, at, close_error
        self.steps = self.closed = 0

    def step(self, deformation, dt):
        if self.steps == self.at:
            raise self.error
        self.steps += 1
        return 6 * deformation

    def close(self):
        self.closed += 1
        if self.close_error:
            raise self.close_error


def run(*substructures, **options):
    parts = [hl.Part(f"p{i}", each, 1) for i, each in enumerate(substructures)]
    return hl.simulate(MODEL, parts, LOAD, DT, **options)


class Tripped(hl.SimulationError):
    pass


@pytest.mark.parametrize("at", [0, 1, 300])
@pytest.mark.parametrize(
    ("kind", "stopped_by"),
    [
        (TimeoutError, "error"),
        (KeyboardInterrupt, "interrupt"),
        (SystemExit, "interrupt"),
        (Tripped, "interlock"),
    ],
)
def test_whatever_a_part_raises_carries_the_history_and_all_are_closed(kind, stopped_by, at):
    rigs = Rig(), Rig(error := kind("no answer"), at)
    with pytest.raises(kind, match="no answer") as stop:
        run(*rigs, close=False)
    assert stop.value is error
    assert [rig.closed for rig in rigs] == [1, 1]
    history = pickle.loads(pickle.dumps(error)).history  # as from a worker
    xr.testing.assert_equal(history, run(Rig(), Rig()).isel(time=slice(at)))
    assert history.stopped_by == stopped_by


def test_ctrl_c_within_compiled_code_is_still_an_interrupt():
    outer, inner = SystemError("returned a result with an exception set"), SystemError()
    outer.__cause__, inner.__cause__ = inner, KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt) as stop:
        run(Rig(outer, 9))
    assert (stop.value.history.stopped_by, stop.value.history.sizes["time"]) == ("interrupt", 9)
    with pytest.raises(KeyboardInterrupt):  # and is no failed case, after which a sweep goes on
        hl.sweep(lambda at: Rig(outer, at).step(0, DT), {"at": [0]}, progress=False)
    with pytest.raises(SystemError):
        run(Rig(SystemError(), 9))


def test_a_part_that_cannot_close_hides_neither_the_cause_nor_the_run():
    first, second = Rig(TimeoutError(), 9, OSError("valve")), Rig()
    with pytest.raises(TimeoutError), pytest.warns(UserWarning, match="could not close.*valve"):
        run(first, second)
    assert second.closed == 1
    with pytest.raises(OSError, match="valve") as stop:
        run(Rig(close_error=OSError("valve")))
    assert stop.value.history.sizes["time"] == len(LOAD)


def test_a_finished_run_closes_once_through_an_actuator_unless_told_not_to():
    behind, kept = Rig(), Rig()
    run(hl.Actuator(0, 0, None, None).drive(behind))
    run(kept, close=False)
    assert (behind.closed, kept.closed) == (1, 0)


class Slider:
    force = last = 0.0

    def step(self, deformation, dt):
        self.force = min(max(self.force + 6 * (deformation[0] - self.last), -0.2), 0.2)
        self.last = deformation[0]
        return self.force


class Cubic:
    def __init__(self, stiffness):
        self.stiffness = stiffness

    def step(self, deformation, dt):
        return self.stiffness * deformation**3


def behind_an_actuator(specimen):
    return hl.Actuator(0, 0, None, None).drive(specimen)


@pytest.mark.parametrize("make", [Slider, hl.Viscous(0.1).substructure])
@pytest.mark.parametrize("wrap", [lambda device: device, behind_an_actuator])
def test_a_part_that_remembers_serves_in_one_place_and_one_run(make, wrap):
    device = make()
    with pytest.raises(hl.InputError, match="'p0' and 'p1' are one and the same"):
        run(device, wrap(device))
    run(hl.Springs(6), device := make())
    with pytest.raises(hl.InputError, match="'p1' still has the state of an earlier run"):
        run(hl.Springs(6), wrap(device))


def test_a_part_that_remembers_nothing_serves_at_will():
    (declared := Cubic(np.array([6.0]))).stateless = True
    for device in (hl.Springs(6), Cubic(6.0), declared):
        xr.testing.assert_identical(run(device, device), run(device, device))


def test_a_run_goes_on_from_one_that_was_left_open():
    model, load = hl.Model(1.0, 0.2, 12.0), np.sin(np.linspace(0, 9, 1200))[:, None]
    spring, slider = hl.Part("k", hl.Springs(6), 1), hl.Part("slider", Slider(), 1)
    end = hl.simulate(model, [spring, slider], load[:600], DT, close=False).isel(time=-1)
    state = {name: end[name] for name in ("displacement", "velocity")}
    second = hl.simulate(model, [spring, slider], load[599:], DT, **state)
    whole = hl.simulate(model, [spring, hl.Part("slider", Slider(), 1)], load, DT)
    assert hl.deviation(whole["displacement"][599:], second["displacement"]).peak < 0.5


def test_a_stopped_run_spends_its_parts_and_a_refused_one_does_not():
    slider = Slider()
    with pytest.raises(hl.InputError, match="explicit"):
        run(slider, integrator=hl.ImplicitNewmark())
    with pytest.raises(TimeoutError):
        run(slider, Rig(TimeoutError(), 99), close=False)
    with pytest.raises(hl.InputError, match="earlier run"):
        run(slider)


def test_a_twin_needs_its_device_in_the_run():
    class Wrapper:
        def __init__(self, inner):
            self.inner, self.step = inner, inner.step

    def twin(device):
        (twin := Slider()).watched = device
        return twin

    for wrap in (lambda device: device, behind_an_actuator):
        with pytest.raises(hl.InputError, match="'p1' watches a device that is not in this run"):
            run(Slider(), wrap(twin(Slider())))
    for wrap in (Wrapper, behind_an_actuator):
        run(hl.Springs(6), wrap(device := Slider()), twin(device))


def test_a_run_claims_only_what_its_parts_state():
    (measured := Rig()).evidence = "measured"
    assert run(hl.Springs(6)).evidence == "formula"
    assert run(behind_an_actuator(hl.Springs(6))).evidence == "emulated"
    assert run(hl.Springs(6), measured).evidence == "measured"
    assert run(behind_an_actuator(Rig())).evidence == "unstated"
    assert run(Rig(), attrs={"evidence": "measured"}).evidence == "measured"
