"""Whether a run's step or bounds spoiled its answer, judged from the run itself.

An integrator errs in three ways. It takes energy out or puts it in, which the energy balance shows.
It lengthens the periods, as an added mass would, which that balance does not show. And where a
device is stiffer than its bounds, that device's force chatters.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from hybridlab.arrays import Array
from hybridlab.errors import SimulationError, warn
from hybridlab.simulation.dashpots import ImplicitDashpots
from hybridlab.simulation.integrators import KRAlpha
from hybridlab.simulation.recording import Recording
from hybridlab.simulation.substructure import Model

ADDED_MASS_LIMIT, IMBALANCE_LIMIT = 0.03, 0.05  # at which a peak can be a few per cent off
ROUGHNESS_LIMIT = 0.3  # the rms change of a force in one step, over its rms
SHORT = 200  # steps: too few to tell a chatter from a sudden start


def added_mass_matrix(model: Model, method: KRAlpha, dt: float) -> Array:
    """What an α method's D holds beyond the mass and the damping that the structure really has."""
    return method.gamma * dt * model.device_damping + method.beta * dt**2 * model.stiffness


def added_mass(recording: Recording, model: Model, integrator: Any) -> float:
    """The mass that the integrator added, as a share of the mass that moved in this run."""
    dt, histories = recording.attrs["dt"], recording.histories
    v, deformation, force = histories["velocity"], histories["deformation"], histories["force"]
    motion = v.T @ v
    if isinstance(integrator, ImplicitDashpots):
        added = np.sum(added_mass_matrix(model, integrator.method, dt) * motion)
        added += integrator.added(v, dt)
    elif isinstance(integrator, KRAlpha):
        added = np.sum(added_mass_matrix(model, integrator, dt) * motion)
    else:  # Newmark's error in the period is that of the share (β − 1/12) (ω Δt)²
        change = np.diff(v, axis=0)
        beta = getattr(integrator, "beta", 0.0)
        added = abs(beta - 1 / 12) * np.sum(model.mass * (change.T @ change))
    # In a vibration the next two are alike. In a slow test the second rules, and mass matters less.
    inertial = np.sum(model.mass * motion)
    products = np.einsum("ij,ij->j", force, deformation) - force.sum(0) * deformation.mean(0)
    elastic = products @ [part.devices for part in recording.parts for _ in range(part.size)]
    return float(added / max(inertial, elastic)) if added else 0.0


def judge(
    run: xr.Dataset, recording: Recording, model: Model, integrator: Any, default_step: bool
) -> list[SimulationError]:
    """Note a finished run's `added_mass`, and return the error, if any, that rejects the run.

    Whoever chose a step, perhaps to see what it does, is only warned that it is too coarse. Free
    vibrations are spared even that, since they are how one studies an integrator.
    """
    dt = recording.attrs["dt"]
    share = recording.attrs["added_mass"] = added_mass(recording, model, integrator)
    if not recording.histories["load"].any():
        return []
    # A sudden start costs about a few steps' worth, which tells only in a brief warm-up.
    start = 5 / run.sizes["time"]
    if chatterer := _chattering(run, recording):
        fault = f"the force of {chatterer!r} chatters from step to step"
    elif share > max(ADDED_MASS_LIMIT, start):
        fault = f"the step of {dt:.3g} s and the bounds act as {100 * share:.1f} % more mass"
    elif (lost := _own_imbalance(run, recording)) > max(IMBALANCE_LIMIT, start):
        fault = f"the step of {dt:.3g} s leaves {100 * lost:.1f} % of the energy unaccounted for"
    else:
        return []
    fault += ", which spoils the answer: take a shorter dt, or bounds that fit the parts closely"
    if driven := [part.name for part in recording.parts if "actuator_command" in part.channels]:
        fault += f". Or the actuator of {driven[0]!r} is too late for so stiff a specimen"
    if chatterer or default_step:
        return [SimulationError(fault, stopped_by="inaccuracy")]
    warn(fault)
    return []


def _own_imbalance(run: xr.Dataset, recording: Recording) -> float:
    """Beyond the limit, leave out the actuators' share, which is a result and not an error."""
    if run.attrs["energy_imbalance"] > IMBALANCE_LIMIT:
        ideal = [part._replace(channels={}) for part in recording.parts]
        run = replace(recording, parts=ideal).dataset()
    return run.attrs["energy_imbalance"]


def _chattering(run: xr.Dataset, recording: Recording) -> str | None:
    """The first part that works, and whose force is much rougher than the masses' motion."""
    if run.sizes["time"] <= SHORT:
        return None
    momentum = recording.histories["velocity"] @ recording.mass
    limit = max(ROUGHNESS_LIMIT, 2 * _roughness(momentum))
    idle = 0.01 * np.ptp(run["input_energy"].values)
    for name, *_ in recording.parts:
        if f"{name}_force" in run and np.ptp(run[f"{name}_energy"].values) > idle:
            force = run[f"{name}_force"].values
            if _roughness(force) > limit and not _is_noise(force):
                return name
    return None


def _is_noise(history: Array) -> bool:
    """A sensor's white noise is part of the result. Its jumps, unlike a chatter's, do not recur."""
    jumps = np.diff(history, axis=0)
    echoes = [np.sum(jumps[lag:] * jumps[:-lag]) for lag in range(2, 10)]
    return bool(np.abs(echoes).max() < 0.3 * np.sum(jumps**2))


def _roughness(history: Array) -> float:
    """The rms change in one step, over the rms."""
    return float(np.linalg.norm(np.diff(history, axis=0)) / (np.linalg.norm(history) or 1))
