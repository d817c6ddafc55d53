"""A shear building: rigid floors that only sway, on storeys that are linear or yield."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh

from hybridlab.arrays import Array, check_series
from hybridlab.errors import InputError, SimulationError, check_number, check_positive
from hybridlab.jit import jit
from hybridlab.mechanics.unit_slips import suspect_unit

LONGEST_MEMBER = 100.0  # m: a longer storey or bay was given in millimetres or centimetres
MOST_FREEDOMS = 2000  # the matrices are dense, so a step's cost grows with their square


class ShearBuilding:
    """A building with one degree of freedom for each floor, for `shake`. It keeps no state.

    Every list runs from the ground up. After `masses`, one number may stand for all storeys.

    Parameters
    ----------
    masses : array_like
        Of the floors (kg).
    stiffnesses, heights : array_like
        Of the storeys (N/m, m).
    damping_ratio : float
        Rayleigh's, in the first two modes, on the initial stiffness.
    yield_forces : array_like, optional
        The shear (N) at which each storey yields. It stays linear with None.
    hardening : float
        The stiffness after yield over that before. The loops are bilinear and kinematic.
    collapse_drift : float or None
        The storey drift ratio at which a simulation stops. None is no limit.

    Attributes
    ----------
    mass, damping, stiffness
        Its matrices.
    floors, dampers
        A row per storey that turns displacements into the floor's sway, or into the deformation of
        a damper on a rigid brace.
    periods
        Of its modes (s), without dampers.

    Examples
    --------
    >>> import hybridlab as hl
    >>> building = hl.ShearBuilding([2e4, 2e4, 1.5e4], 2e7, heights=3.0, yield_forces=2e5)
    >>> building.periods.round(2)
    array([0.42, 0.15, 0.11])
    """

    def __init__(
        self,
        masses: ArrayLike,
        stiffnesses: ArrayLike,
        heights: ArrayLike,
        damping_ratio: float = 0.02,
        *,
        yield_forces: Any = None,
        hardening: float = 0.02,
        collapse_drift: float | None = 0.1,
    ) -> None:
        storeys = len(check_series("masses", np.atleast_1d(np.array(masses, dtype=object))))
        check_freedoms("the building", storeys)
        self.masses = by_storey("masses", masses, storeys)
        self.stiffnesses = by_storey("stiffnesses", stiffnesses, storeys)
        self.heights = check_heights(heights, storeys)
        self.yield_forces = by_storey("yield_forces", yield_forces, storeys, unlimited=True)
        self.damping_ratio = check_number("damping_ratio", damping_ratio, 0, 1)
        self.hardening = check_number("hardening", hardening, 0, 1)
        self.collapse_drift = collapse_drift
        if collapse_drift is not None:
            self.collapse_drift = check_number("collapse_drift", collapse_drift, 1e-6, 1)

        self.floors = np.eye(storeys)
        self.dampers = np.diff(self.floors, axis=0, prepend=0)
        self.mass = np.diag(self.masses)
        self.stiffness = self.dampers.T @ np.diag(self.stiffnesses) @ self.dampers
        self.periods = 2 * np.pi / np.sqrt(eigh(self.stiffness, self.mass, eigvals_only=True))
        self.damping = rayleigh(self.mass, self.stiffness, self.periods, self.damping_ratio)
        suspect_unit("the first period", self.periods[0], 0.025, 12, "s, from kg and N/m")
        drift = min(self.yield_forces / self.stiffnesses / self.heights)
        suspect_unit("the drift at yield", drift, 3e-5, math.inf, "m/m, from yield_forces in N")

    def __repr__(self) -> str:
        yields = [force if force < math.inf else None for force in self.yield_forces.tolist()]
        return (
            f"ShearBuilding({self.masses.tolist()}, {self.stiffnesses.tolist()}, "
            f"{self.heights.tolist()}, damping_ratio={self.damping_ratio}, yield_forces={yields}, "
            f"hardening={self.hardening}, collapse_drift={self.collapse_drift})"
        )

    def substructure(self) -> "Storeys":
        """The storeys at rest, for `simulate`. They turn the floors' sway into restoring forces."""
        return Storeys(self)


class Storeys:
    """The storeys of a shear building during one run."""

    evidence = "formula"

    def __init__(self, building: ShearBuilding) -> None:
        self._building, self._limit = building, building.collapse_drift or math.inf
        self._table = np.array([building.stiffnesses, building.yield_forces, building.heights])
        self._slip = np.zeros(len(building.masses))

    def __repr__(self) -> str:
        return repr(self._building)

    def step(self, deformation: Array, dt: float) -> Array:
        force, drift = self._resist(deformation, self._slip)
        if drift > self._limit:
            raise collapse(np.diff(deformation, prepend=0) / self._building.heights, self._limit)
        return force

    def trial(self, deformation: Array, dt: float) -> Array:
        return self._resist(deformation, self._slip.copy())[0]

    def _resist(self, sway: Array, slip: Array) -> tuple[Array, float]:
        if len(sway) != len(slip):  # the kernel does not check its indices
            raise InputError(f"the building has {len(slip)} floors")
        force = np.zeros(len(slip))
        return force, _floor_forces(self._table, self._building.hardening, sway, slip, force)


@jit()
def _floor_forces(table: Array, hardening: float, sway: Array, slip: Array, force: Array) -> float:
    """Move `slip`, fill in `force`, and return the largest drift ratio.

    A bilinear storey is a spring beside a second one, which slips at the yield drift.
    """
    largest = 0.0
    for i in range(len(sway)):
        stiffness, reach, height = table[0, i], table[1, i] / table[0, i], table[2, i]
        drift = sway[i] - sway[i - 1] if i else sway[i]
        slip[i] = min(max(slip[i], drift - reach), drift + reach)
        shear = stiffness * (drift - (1 - hardening) * slip[i])
        force[i] += shear
        if i:
            force[i - 1] -= shear
        largest = max(largest, abs(drift) / height)
    return largest


def rayleigh(mass: Array, stiffness: Array, periods: Array, ratio: float) -> Array:
    """The damping matrix that has this ratio in the first two modes, or in the only one."""
    first, second = 2 * np.pi / periods[[0, min(1, len(periods) - 1)]]
    return 2 * ratio / (first + second) * (first * second * mass + stiffness)


def collapse(drifts: Array, limit: float) -> SimulationError:
    """The error that names the storey with the largest of these drift ratios."""
    message = f"storey {np.abs(drifts).argmax() + 1} collapsed: its drift passed {100 * limit:g} %"
    return SimulationError(message, stopped_by="collapse")


def by_storey(name: str, values: Any, storeys: int, unlimited: bool = False) -> Array:
    """A positive number for each storey. If they are `unlimited`, None stands for infinity."""
    given = np.array(values, dtype=object)
    if given.shape not in ((), (storeys,)):
        raise InputError(f"{name} needs one value, or one for each of the {storeys} storeys")
    return np.array(
        [
            math.inf if unlimited and value in (None, math.inf) else check_positive(name, value)
            for value in np.broadcast_to(given, storeys)
        ]
    )


def check_freedoms(name: str, size: int) -> None:
    """Refuse a structure whose matrices would be too large to step with."""
    if size > MOST_FREEDOMS:
        raise InputError(
            f"{name} has {size} degrees of freedom, and a simulation takes at most "
            f"{MOST_FREEDOMS}: condense the model"
        )


def check_heights(values: Any, storeys: int) -> Array:
    """A height for each storey, in metres."""
    heights = by_storey("heights", values, storeys)
    if heights.max() > LONGEST_MEMBER:
        raise InputError(f"a storey cannot be {heights.max():g} m high: heights are in metres")
    return heights
