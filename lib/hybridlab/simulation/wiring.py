"""Between the integrator and the parts: deformations go out, forces come back, both are kept."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from hybridlab.arrays import Array
from hybridlab.errors import InputError, SimulationError
from hybridlab.jit import jit
from hybridlab.simulation.substructure import Part

DIVERGED = 1e6  # m or rad: beyond any structure, yet far from overflow


class Wiring:
    """The parts of one run, and their `deformations`, `forces` and `readings`, side by side."""

    def __init__(self, parts: Sequence[Part], size: int, steps: int, dt: float) -> None:
        if not all(isinstance(part, Part) for part in parts):
            raise InputError("each part must be a Part(name, substructure, coupling)")
        if len({part.name for part in parts}) != len(parts) or not parts:
            raise InputError("a simulation needs at least one part, each with its own name")
        _check_names(parts)
        self.parts, self.dt = parts, dt
        self.wires = []
        widths = [len(getattr(part.substructure, "channels", ())) for part in parts]
        self.readings = np.zeros((steps, sum(widths)))
        first = 0
        for part, log in zip(parts, np.hsplit(self.readings, np.cumsum(widths)), strict=False):
            if part.coupling.shape[1] != size:
                raise InputError(f"the coupling of {part.name!r} must have {size} columns")
            rows = slice(first, first + len(part.coupling))
            self.wires.append((part.substructure, rows, log if log.size else None))
            first = rows.stop
        self.scatter = np.vstack([part.coupling for part in parts]).copy(order="C")
        self.gather = np.hstack([part.count * part.coupling.T for part in parts]).copy(order="C")
        self.deformations, self.forces = np.zeros((steps, first)), np.zeros((steps, first))
        self.restoring = np.zeros(size)

    def impose(self, i: int, u: Array) -> Array:
        """Take every part to step `i`, and return the restoring force until the next call."""
        deformation, force = self.deformations[i], self.forces[i]
        if not _multiply(self.scatter, u, deformation) < DIVERGED:
            raise SimulationError("the displacements diverged", stopped_by="divergence")
        for substructure, rows, log in self.wires:
            answer = substructure.step(deformation[rows], self.dt)
            if i == 0:
                self._check(rows, answer)
            force[rows] = answer
            if log is not None:
                log[i] = substructure.readings  # type: ignore[attr-defined]
        if not _multiply(self.gather, force, self.restoring) < math.inf:
            worst = np.abs(force).argmax()  # a NaN counts as the largest
            name = self.parts[sum(rows.stop <= worst for _, rows, _ in self.wires)].name
            raise SimulationError(f"the force of {name!r} is not finite", stopped_by="error")
        return self.restoring

    def _check(self, rows: slice, answer: ArrayLike) -> None:
        """NumPy would spread one force over many deformations, and take None for NaN."""
        given, due = 0 if answer is None else np.size(answer), rows.stop - rows.start
        if given != due:
            name = self.parts[[wire[1] for wire in self.wires].index(rows)].name
            raise InputError(f"the step of {name!r} returned {given} forces for {due} deformations")

    def probe(self, u: Array) -> Array:
        """The restoring force at a trial displacement, which changes no part."""
        forces = []
        for part in self.parts:
            trial = getattr(part.substructure, "trial", None)
            if trial is None:
                raise InputError(
                    f"{part.name!r} has no `trial` method: like a specimen, it cannot be "
                    "iterated on. Use an explicit integrator"
                )
            forces.append(trial(part.coupling @ u, self.dt))
        return self.gather @ np.hstack(forces)


def _check_names(parts: Sequence[Part]) -> None:
    """One history must not overwrite another in the result."""
    taken = {"input_energy", "kinetic_energy", "damping_energy", "energy_error"}
    taken |= {"step_time", "wall_time"}
    for part in parts:
        channels = getattr(part.substructure, "channels", ())
        for quantity in ("deformation", "force", "energy", "dof", *channels):
            if (name := f"{part.name}_{quantity}") in taken:
                raise InputError(f"two histories would be {name!r}: rename the part or its channel")
            taken.add(name)


@jit(fastmath={"reassoc"})
def _multiply(matrix: Array, vector: Array, product: Array) -> float:
    """Fill in the product, and return the length of `vector`: one call where NumPy needs two."""
    for i in range(len(product)):
        total = 0.0
        for j in range(len(vector)):
            total += matrix[i, j] * vector[j]
        product[i] = total
    square = 0.0
    for j in range(len(vector)):
        square += vector[j] ** 2
    return math.sqrt(square)
