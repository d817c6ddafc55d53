"""On a pretended clock, so that a busy machine cannot fail these."""

import numpy as np
import pytest
import xarray as xr

from hybridlab import InputError, SimulationError
from hybridlab.simulation import pacing
from hybridlab.simulation.coordinator import simulate
from hybridlab.simulation.substructure import Model, Part, Springs

pytestmark = pytest.mark.filterwarnings("ignore:.* spoils")
DT, LOAD = 0.01, np.ones((21, 1))


class Clock:
    now = busy = 0.0

    def perf_counter(self):
        self.now += 1e-6
        return self.now

    def thread_time(self):
        return self.busy

    def sleep(self, seconds):
        self.now += seconds


class Slow(Springs):
    """Takes a tenth of a tick at each step, but 2.55 ticks at step 5."""

    def __init__(self, clock):
        super().__init__(1)
        self.clock, self.starts = clock, []

    def step(self, deformation, dt):
        seconds = (2.55 if len(self.starts) == 5 else 0.1) * dt
        self.starts.append(self.clock.now)
        self.clock.now += seconds
        self.clock.busy += seconds
        return super().step(deformation, dt)


def test_steps_start_on_their_ticks_and_late_ones_are_counted(monkeypatch):
    monkeypatch.setattr(pacing, "time", clock := Clock())
    slow = Slow(clock)
    run = simulate(Model(1, 0, 1), [Part("k", slow, 1)], LOAD, DT, paced="catch up")
    ticks = (np.array(slow.starts[1:]) - slow.starts[1]) / DT
    np.testing.assert_allclose(ticks, [*range(5), 6.55, 6.65, *range(7, 20)], atol=0.01)
    assert run.attrs["missed_ticks"] == 2
    np.testing.assert_allclose(run["lateness"][4:8] / DT, [0, 1.55, 0.65, 0], atol=0.01)
    assert float(run["step_time"][5]) == pytest.approx(2.55 * DT)


class Stalling(Springs):
    """Waits a tenth of a tick for its rig, but 20 ticks at step 5, before or after its command."""

    def __init__(self, clock, before):
        super().__init__(1)
        self.clock, self.before, self.commands = clock, before, []

    def step(self, deformation, dt):
        wait = (20 if len(self.commands) == 5 else 0.1) * dt
        self.commands.append(self.clock.now + self.before * wait)
        self.clock.now += wait
        return super().step(deformation, dt)


@pytest.mark.parametrize("before", [False, True])
@pytest.mark.parametrize(
    "pace", [{"paced": True}, {"paced": "hold"}, {"paced": "stop", "late_limit": 0.5}]
)
def test_a_held_pace_fires_no_burst_after_a_stall(monkeypatch, before, pace):
    monkeypatch.setattr(pacing, "time", clock := Clock())
    rig = Stalling(clock, before)
    run = simulate(Model(1, 0, 1), [Part("k", rig, 1)], LOAD, DT, **pace)
    gaps = np.diff(rig.commands[1:]) / DT
    assert gaps.min() > 0.99
    np.testing.assert_allclose(gaps[5:], 1, atol=0.01)
    assert run.attrs["missed_ticks"] == 1
    np.testing.assert_allclose(run["wall_time"][4:7] / DT, [0.1, 20, 0.1], atol=0.01)
    assert run["step_time"].max() == 0


def test_a_late_run_can_stop_before_its_next_command(monkeypatch):
    monkeypatch.setattr(pacing, "time", clock := Clock())
    rig = Stalling(clock, before=False)
    with pytest.raises(SimulationError, match="190 ms late") as stop:
        simulate(Model(1, 0, 1), [Part("k", rig, 1)], LOAD, DT, paced="stop", late_limit=0.1)
    assert stop.value.stopped_by == "lateness"
    assert stop.value.history.sizes["time"] == len(rig.commands) == 6
    with pytest.raises(InputError, match="nearest is 'hold'"):
        simulate(Model(1, 0, 1), [Part("k", Springs(1), 1)], LOAD, DT, paced="held")


def test_pacing_changes_no_number_and_takes_the_time_simulated():
    start = pacing.time.perf_counter()
    paced = simulate(Model(1, 0, 1), [Part("k", Springs(1), 1)], LOAD, DT, paced=True)
    assert pacing.time.perf_counter() - start >= 20 * DT
    free = simulate(Model(1, 0, 1), [Part("k", Springs(1), 1)], LOAD, DT)
    xr.testing.assert_equal(paced[list(free)], free)
