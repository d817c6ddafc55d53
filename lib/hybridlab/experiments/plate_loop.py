"""The steps of the plate's hybrid simulation in one compiled call.

This is the fast form of the loop in `simulate`, for a plate between two springs. It calls the same
kernels in the same order, and gives the same digits. A campaign spends most of its time here.
"""

from typing import Any

import numpy as np

from hybridlab.arrays import Array
from hybridlab.errors import SimulationError
from hybridlab.jit import jit
from hybridlab.rigs.plate import PlateRig, equilibrium
from hybridlab.simulation.alpha_step import correct_step, predict_step
from hybridlab.simulation.parts import DIVERGED
from hybridlab.simulation.recording import Recording


def fast_loop(springs: Array, rig: PlateRig, stepper: Any, recording: Recording) -> None:
    """Fill in the recording of the parts `springs` and `plate`, from its second step on."""
    names = ("load", "displacement", "velocity", "deformation", "force", "readings")
    histories = tuple(recording.histories[name] for name in names)
    errors = np.array([rig.sensor_errors() for _ in histories[0][1:]])
    method = stepper.vectors, stepper.matrices, stepper.dt, stepper.reach, stepper.alpha_f
    recording.done = _steps(method, springs, rig.beam, rig.axial, errors, histories)
    if recording.done < len(histories[0]):
        raise SimulationError("the displacements diverged", stopped_by="divergence")


@jit()
def _steps(
    method: Any, springs: Array, beam: Any, axial: float, errors: Array, histories: Any
) -> int:
    vectors, matrices, dt, reach, alpha_f = method
    loads, u, v, deformations, forces, readings = histories
    restoring = np.zeros(3)
    for i in range(1, len(loads)):
        predict_step(vectors, dt, reach)
        exact = equilibrium(*beam, vectors[0], axial)
        if not (abs(vectors[0, 2]) < DIVERGED and np.isfinite(exact.sum())):
            return i
        axial, readings[i, 0] = exact[2], exact[3] + errors[i - 1, 3]
        for j in range(3):
            u[i, j] = deformations[i, 2 + j] = vectors[0, j]
            restoring[j] = forces[i, 2 + j] = exact[j] + errors[i - 1, j]
        for j in range(2):
            deformations[i, j], forces[i, j] = u[i, j], springs[j] * u[i, j]
            restoring[j] += forces[i, j]
        correct_step(vectors, matrices, alpha_f, loads[i], restoring)
        for j in range(3):
            v[i, j] = vectors[1, j]
    return len(loads)
