"""One law of the friction damper at many capacities and slacks: `Twin()`, and the witnesses."""

from functools import cache
from typing import Any

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from hybridlab.arrays import Array
from hybridlab.files import bundled
from hybridlab.jit import jit
from hybridlab.mechanics.backends import for_numba
from hybridlab.mechanics.backlash import BACKLASH, backlash_step
from hybridlab.mechanics.law import Law
from hybridlab.rigs.dampers.catalogue import load_damper
from hybridlab.simulation.substructure import Bounds

CAPACITY = 18e3  # N: the nominal one, at which the law was fitted to the emulator
# Factors on the nominal capacity and slack. The gain makes up what lies between them.
CAPACITIES, SLACKS = (a.ravel() for a in np.meshgrid(1.4 ** np.r_[-5:4], 1.4 ** np.r_[-2:4]))
BOUNDS = Bounds(stiffness=24e6, damping=60e3)  # half as much again as the law's, for the gain
PRIOR = np.exp(-(np.log(CAPACITIES) ** 2 + np.log(SLACKS) ** 2) / (2 * 0.5**2))
WITNESSES = CAPACITIES == 1  # a few are enough to tell what force a damper holds
SHARPNESS = 6  # of the onset of slip


def loosening_backlash(
    state: Any, x: Any, v: Any, dt: float, slack: Any, slip_negative: Any, slip_positive: Any,
    stiffness: Any, take_up: Any, retardation: Any, drag: Any, drag_travel: Any,
    loosening_negative: Any, loosening_positive: Any, swing_time: Any,
) -> tuple[Any, Any]:  # fmt: skip
    """The backlash law, whose bands lose their grip for a moment after a quick reversal.

    Their swing is the squared speed while they carry little force, through a lag. A swing of
    `loosening` m/s halves the slip force.
    """
    stretch, dragging, force, swing = state
    swing += (v * v / (1 + (force / 500) ** 2) - swing) * dt / (swing_time + dt)
    (stretch, dragging), force = backlash_step(
        (stretch, dragging), v, dt, SHARPNESS, slack,
        slip_negative / (1 + swing / loosening_negative**2),
        slip_positive / (1 + swing / loosening_positive**2),
        stiffness, take_up, retardation, drag, drag_travel,
    )  # fmt: skip
    return (stretch, dragging, force, swing), force


LAW = Law(
    loosening_backlash,
    BACKLASH.parameters
    | {"loosening_negative": (0.01, 1), "loosening_positive": (0.01, 1), "swing_time": (5e-3, 0.3)},
    rest=(0.0, 0.0, 0.0, 0.0),
)
_step = for_numba(loosening_backlash)


@cache
def nominal() -> Any:
    """The law as a damper model. `notebooks/studies/rebuild_live_link.py` fits it."""
    return load_damper(bundled("data", "twin.json"), LAW)


class Candidates:
    """The `chosen` ones at rest, about a nominal capacity (N). They step in one compiled call."""

    def __init__(self, capacity: float, chosen: Any = ...) -> None:
        self.values = np.tile(LAW.ordered(nominal().values), (len(PRIOR), 1))
        self.values[:, 0] *= SLACKS
        self.values[:, 1:3] *= CAPACITIES[:, None] * capacity / CAPACITY
        self.values = self.values[chosen]
        self.states, self.position = np.zeros((len(self.values), 4)), np.array([np.nan])

    def __call__(self, measured: Array, deformation: Array, dt: float) -> Array:
        return _forces(self.values, self.states, self.position, deformation, dt)


@jit()
def _forces(values: Array, states: Array, position: Array, deformation: Array, dt: float) -> Array:
    forces = np.empty((len(deformation), len(values)))
    for i, x in enumerate(deformation):
        v = 0.0 if np.isnan(position[0]) else (x - position[0]) / dt  # at rest, wherever it starts
        position[0] = x
        for k in range(len(values)):
            state: Any = to_fixed_tuple(states[k], 4)  # type: ignore[call-arg]
            row: Any = to_fixed_tuple(values[k], 11)
            state, forces[i, k] = _step(state, x, v, dt, *row)
            states[k, 0], states[k, 1], states[k, 2], states[k, 3] = state
    return forces
