"""The one loop that runs every simulation, hybrid or purely numerical."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any, TypeAlias

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from hybridlab.arrays import Array, check_array
from hybridlab.errors import InputError, SimulationError, check_positive, unwrap_interrupt, warn
from hybridlab.simulation.accuracy import judge
from hybridlab.simulation.dashpots import with_dashpots
from hybridlab.simulation.integrators import Integrator, check_integrator
from hybridlab.simulation.pacing import Pacer
from hybridlab.simulation.parts import (
    Usage,
    Wiring,
    check_parts,
    check_watched,
    close_parts,
    describe,
    evidence,
)
from hybridlab.simulation.recording import RecordedPart, Recording, Shaking, check_length, storable
from hybridlab.simulation.substructure import Model, Part, capabilities
from hybridlab.version import __version__

Callback: TypeAlias = Callable[[], object]
Observer: TypeAlias = Callable[[Recording], AbstractContextManager[Callback | None]]
FastLoop: TypeAlias = Callable[[Any, Recording], None]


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
    close: bool = True,
    attrs: Mapping[str, Any] | None = None,
    observer: Observer | None = None,
    fast_loop: FastLoop | None = None,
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
        Start each step on a tick of the wall clock, `dt` apart. After a late step, True or "hold"
        goes on at that pace, and "stop" ends the run. "catch up" fires the next steps without a
        pause until the run is back on the clock, which is not for hardware.
    late_limit
        How late (s) a step may end before "stop" stops.
    close
        Call each substructure's `close()`, if it has one, after a run that reaches its end. With
        False the parts stay open for another run. A run that stops closes them in any case.
    attrs
        Your own notes on the run, which join its attributes.
    observer
        Given the run's `Recording`, it returns a context that lasts until the outcome is known.
        What that context yields, unless None, is called after each step.
    fast_loop
        A compiled form of the steps for these very parts, given the stepper and the `Recording`.

    Returns
    -------
    The histories `displacement` and `velocity`, and for each part `<name>_deformation`,
    `<name>_force` (of one device) and `<name>_<channel>`; the terms of `energy_balance`; and, if
    paced, `step_time`, `wall_time` and `lateness`. It warns if the step is too coarse for them.

    Raises
    ------
    SimulationError
        When the run diverges, chatters or is late, or a part gives no finite force or raises this
        error itself, as one does that collapses or hits a limit. Its `history` holds the steps
        before that. Whatever else a part raises, and Ctrl-C, gains a `history` too.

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
    parts = [parts] if isinstance(parts, Part) else parts
    recording, wiring = _prepare(model, parts, load, dt)
    u, v = recording.histories["displacement"], recording.histories["velocity"]
    u[0], v[0] = _initial("displacement", displacement, u), _initial("velocity", velocity, v)
    recording.attrs |= storable({"integrator": repr(integrator), **(attrs or {}), "dt": dt})
    pacer = None
    if paced:
        pacer = Pacer(len(u), dt, paced if isinstance(paced, str) else "hold", late_limit)
        recording.histories["timing"], recording.attrs["paced"] = pacer.timing, pacer.when_late
    usage = Usage(parts)

    with observer(recording) if observer else nullcontext() as callback:
        errors: list[BaseException] = []
        try:
            integrator = _integrate(
                model, wiring, integrator, recording, pacer, callback, fast_loop
            )
            usage.check_shared()
        except BaseException as error:
            errors.append(unwrap_interrupt(error))
        if close or errors:  # first of all, since a rig is waiting
            errors += close_parts(parts)
            if recording.done > 1:
                usage.spend()
        run = recording.dataset()
        if not errors:
            default_step = isinstance(load, Shaking) and load.default_step
            errors += judge(run, recording, model, integrator, default_step)
        if errors:
            recording.attrs |= _explain(errors[0], recording.done * dt)
    run.attrs |= recording.attrs
    if errors:
        for other in errors[1:]:
            warn(f"a part could not close: {other!r}")
        vars(errors[0])["history"] = run
        raise errors.pop(0)  # or this frame and the error would keep each other alive
    if "caution" in run.attrs:
        warn(run.attrs["caution"])
    return run


def _integrate(
    model: Model,
    wiring: Wiring,
    integrator: Integrator,
    recording: Recording,
    pacer: Pacer | None,
    callback: Callback | None,
    fast_loop: FastLoop | None,
) -> Integrator:
    """Fill in the recording from its initial state, and return the integrator that did it."""
    loads, u, v = (recording.histories[name] for name in ("load", "displacement", "velocity"))
    restoring, probe = wiring.impose(0, u[0]), wiring.probe
    integrator = with_dashpots(integrator, wiring)  # only now has a remote part stated its law
    recording.attrs["integrator"] = repr(integrator)
    stepper = integrator.start(model, wiring.dt, u[0], v[0], loads[0], restoring)
    recording.done = 1
    if fast_loop:
        fast_loop(stepper, recording)
    for i in range(recording.done, len(loads)):
        if pacer:
            pacer.begin_step()
        force = loads[i]
        u[i] = command = stepper.predict(force, probe)
        stepper.correct(force, wiring.impose(i, command))
        v[i] = stepper.v
        if pacer:
            pacer.end_step(i)
        recording.done = i + 1
        if callback:
            callback()
    if pacer:
        pacer.wait()
    return integrator


def _prepare(
    model: Model, parts: Sequence[Part], load: ArrayLike | Shaking, dt: float
) -> tuple[Recording, Wiring]:
    """Check the load and the parts, and make room for the histories."""
    size, floors, histories = len(model.mass), None, {}
    check_parts(parts, size)
    check_watched(parts)
    recorded = [
        RecordedPart(
            str(part.name),
            part.count,
            len(part.coupling),
            dict(capabilities(part.substructure).channels),
        )
        for part in parts
    ]
    width = 3 * size + sum(2 * part.size + len(part.channels) for part in recorded)
    if isinstance(load, Shaking):
        check_length(len(load.ground), width)
        floors, histories["ground"] = load.floors, load.ground[:, None]
        pushes = 0.0 if load.forces is None else load.forces @ np.array(floors.rows)
        load = pushes - np.outer(load.ground, load.masses)
    loads = check_array("load", load)
    if loads.ndim != 2 or loads.shape[1] != size or not len(loads):
        raise InputError(f"load must be finite, with a row per step and {size} columns")
    check_length(len(loads), width)
    wiring = Wiring(parts, size, len(loads), dt)
    histories |= {
        "load": np.require(loads, requirements=["C", "W"]),
        "displacement": np.zeros(loads.shape),
        "velocity": np.zeros(loads.shape),
        "deformation": wiring.deformations,
        "force": wiring.forces,
        "readings": wiring.readings,
    }
    attrs = {"evidence": evidence(parts), "hybridlab_version": __version__}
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
