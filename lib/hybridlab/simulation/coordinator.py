"""The one loop that runs every simulation, hybrid or purely numerical."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from tqdm import tqdm

from hybridlab.arrays import Array, check_array
from hybridlab.errors import InputError, SimulationError, check_positive, unwrap_interrupt, warn
from hybridlab.laboratory.run_files import storable
from hybridlab.laboratory.run_log import RunLog
from hybridlab.simulation.accuracy import added_mass, warn_if_spoiled
from hybridlab.simulation.floors import Shaking
from hybridlab.simulation.integrators import Integrator, check_integrator
from hybridlab.simulation.pacing import Pacer
from hybridlab.simulation.parts import Usage, close_parts, describe, evidence
from hybridlab.simulation.recording import RecordedPart, Recording
from hybridlab.simulation.substructure import Model, Part
from hybridlab.simulation.wiring import Wiring
from hybridlab.version import __version__


def simulate(
    model: Model,
    parts: Sequence[Part],
    load: ArrayLike | Shaking,
    dt: float,
    integrator: Integrator | None = None,
    *,
    displacement: ArrayLike = 0.0,
    velocity: ArrayLike = 0.0,
    paced: bool | str = False,
    late_limit: float = 0.0,
    log: str | Path | None = None,
    close: bool = True,
    attrs: Mapping[str, Any] | None = None,
    progress: bool = False,
) -> xr.Dataset:
    """Integrate M a + C v + R(u) = F, asking the parts for R once a step, in their order.

    Parameters
    ----------
    model, parts
        The matrices, and the substructures with their places.
    load
        F (N), with a row per time step and a column per degree of freedom. For a ground motion,
        see `shake`.
    dt
        The time step (s).
    integrator
        MKR-α with ρ∞ = 0.5 unless given.
    displacement, velocity
        The initial state (m, m/s).
    paced
        Start each step on a tick of the wall clock, `dt` apart. After a late step, "hold" goes on
        at that pace and "stop" ends the run: use one of these for hardware. True, or "catch up",
        fires the next steps without a pause until the run is back on the clock.
    late_limit
        How late (s) a step may end before "stop" stops.
    log
        A new folder, to which the run is written as it goes. `open_run` opens it.
    close
        Call each substructure's `close()`, if it has one, after a run that reaches its end. With
        False the parts stay open for another run. A run that stops closes them in any case.
    attrs
        Your own notes on the run, which join its attributes.
    progress
        Show a progress bar.

    Returns
    -------
    The histories `displacement` and `velocity`, and for each part `<name>_deformation`,
    `<name>_force` (of one device) and `<name>_<channel>`; the terms of `energy_balance`; and, if
    paced, `step_time`, `wall_time` and `lateness`. It warns if the step or the bounds spoil them.

    Raises
    ------
    SimulationError
        When the run diverges or is late, or a part gives no finite force or raises this error
        itself, as one does that collapses or hits a limit. Its `history` holds the steps before
        that. Whatever else a part raises, and Ctrl-C, passes through and gains a `history` too.

    Examples
    --------
    A damped mass settles under a steady load of 50 N.

    >>> import numpy as np
    >>> import hybridlab as hl
    >>> model = hl.Model(mass=1.0, damping=40.0, stiffness=1000.0)
    >>> parts = [hl.Part("spring", hl.Springs(1000.0), coupling=1)]
    >>> run = hl.simulate(model, parts, load=np.full((1000, 1), 50.0), dt=0.001)
    >>> print(f"{run['displacement'][-1].item():.3f} m, {run['spring_force'][-1].item():.0f} N")
    0.050 m, 50 N
    """
    dt, integrator = check_positive("dt", dt), check_integrator(integrator)
    if not isinstance(model, Model):
        raise InputError(f"the model must be a Model(mass, damping, stiffness), not {model!r}")
    recording, wiring = _prepare(model, [parts] if isinstance(parts, Part) else parts, load, dt)
    loads, u, v = (recording.histories[name] for name in ("load", "displacement", "velocity"))
    u[0], v[0] = _initial("displacement", displacement, u), _initial("velocity", velocity, v)
    recording.attrs |= storable({"integrator": repr(integrator), **(attrs or {}), "dt": dt})
    pacer = None
    if paced:
        pacer = Pacer(len(u), dt, paced if isinstance(paced, str) else "catch up", late_limit)
        recording.histories["timing"], recording.attrs["paced"] = pacer.timing, pacer.when_late
    usage = Usage(wiring.parts, u[0])
    writer = None if log is None else RunLog(log, recording)

    errors: list[BaseException] = []
    try:
        stepper = integrator.start(model, dt, u[0], v[0], loads[0], wiring.impose(0, u[0]))
        recording.done, probe, steps = 1, wiring.probe, range(1, len(loads))
        for i in tqdm(steps, unit="step") if progress else steps:
            if pacer:
                pacer.begin_step()
            force = loads[i]
            u[i] = command = stepper.predict(force, probe)
            stepper.correct(force, wiring.impose(i, command))
            v[i] = stepper.v
            if pacer:
                pacer.end_step(i)
            recording.done = i + 1
        if pacer:
            pacer.wait()
    except BaseException as error:
        errors.append(unwrap_interrupt(error))

    try:
        if close or errors:  # first of all, since a rig is waiting
            errors += close_parts(wiring.parts)
        if errors:
            recording.attrs |= _explain(errors[0], recording.done * dt)
        else:
            recording.attrs["added_mass"] = added_mass(recording, model, integrator)
    finally:
        if writer:
            writer.close()
    run = recording.dataset()
    usage.finish(u[max(recording.done - 1, 0)])
    if errors:
        for other in errors[1:]:
            warn(f"a part could not close: {other!r}")
        vars(errors[0])["history"] = run
        raise errors.pop(0)  # or this frame and the error would keep each other alive
    warn_if_spoiled(run, recording)
    return run


def _prepare(
    model: Model, parts: Sequence[Part], load: ArrayLike | Shaking, dt: float
) -> tuple[Recording, Wiring]:
    """Check the load and the parts, and make room for the histories."""
    size, floors, histories = len(model.mass), None, {}
    if isinstance(load, Shaking):
        floors, histories["ground"] = load.floors, load.ground[:, None]
        load = -np.outer(load.ground, load.masses)
    loads = np.require(check_array("load", load), requirements=["C", "W"])
    if loads.ndim != 2 or loads.shape[1] != size or not len(loads):
        raise InputError(f"load must be finite, with a row per step and {size} columns")
    wiring = Wiring(parts, size, len(loads), dt)
    histories |= {
        "load": loads,
        "displacement": np.zeros(loads.shape),
        "velocity": np.zeros(loads.shape),
        "deformation": wiring.deformations,
        "force": wiring.forces,
        "readings": wiring.readings,
    }
    recorded, attrs = [], {"evidence": evidence(parts), "hybridlab_version": __version__}
    for part in parts:
        channels = dict(getattr(part.substructure, "channels", {}))
        recorded.append(RecordedPart(str(part.name), part.count, len(part.coupling), channels))
    attrs["parts"] = "\n".join(
        f"{part.name}: {part.count} × {describe(part.substructure)}" for part in parts
    )
    return Recording(histories, model.mass, model.damping, recorded, floors, attrs), wiring


def _initial(name: str, value: ArrayLike, history: Array) -> Array:
    state, size = check_array(f"the initial {name}", value), history.shape[1]
    if state.shape not in ((), (1,), (size,)):
        raise InputError(f"the initial {name} must be finite, with one value or {size}")
    return state


def _explain(error: BaseException, time: float) -> dict[str, str]:
    """Make the error say when it stopped the run, and return the attributes that say so too."""
    when = f"stopped at {time:.4g} s"
    if isinstance(error, SimulationError):
        error.args = (outcome := f"{when}: {error}",)
        error.stopped_by = getattr(error, "stopped_by", None) or "interlock"
        return {"outcome": outcome, "stopped_by": error.stopped_by}
    if time:
        with suppress(AttributeError):  # an exception may be frozen
            error.add_note(f"The run {when}. Its steps until then are this exception's `history`.")
    kind = "error" if isinstance(error, Exception) else "interrupt"
    return {"outcome": f"{when}: {error!r}", "stopped_by": kind}
