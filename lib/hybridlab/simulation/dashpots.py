"""The α methods for a structure with numerical dashpots, F = C sign(v) |v|^α.

With α < 1 the tangent has no bound at rest. An explicit step then either chatters or, given a
generous bound, moves too much mass. So the dashpots alone are taken implicitly: in place of the
force that they gave last, a step uses the force f that they will give at its end. Their velocities
over the step are linear in it,

    v = v_free − W f,      f = C sign(v) |v|^α,

which is solved before any part moves. All other parts stay explicit, and may be specimens.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from hybridlab.arrays import Array
from hybridlab.jit import jit
from hybridlab.simulation.alpha_step import FastAlphaStep
from hybridlab.simulation.integrators import KRAlpha
from hybridlab.simulation.substructure import Model, Part

TOLERANCE, MOST_SWEEPS = 1e-8, 500


class ImplicitDashpots:
    """An α `method`, for parts whose substructures have `power_law`, which is (C, α).

    The first of their `readings` is their latest force.
    """

    def __init__(self, method: KRAlpha, parts: Sequence[Part]) -> None:
        self.method, self.names = method, [part.name for part in parts]
        self.dashpots: list[Any] = [part.substructure for part in parts]
        self.laws = np.array([dashpot.power_law for dashpot in self.dashpots], dtype=float)
        self.coupling = np.vstack([part.coupling for part in parts])
        self.counts = np.array([part.count for part in parts])

    def __repr__(self) -> str:
        return f"{self.method!r}, implicit in {', '.join(self.names)}"

    def start(
        self, model: Model, dt: float, u: Array, v: Array, load: Array, restoring: Array
    ) -> FastAlphaStep:
        return _Step(self, model, dt, u, v, load, restoring)

    def added(self, velocity: Array, dt: float) -> float:
        """Σ v ΔM v over a run. A force that leads by half a step acts as the mass ½ Δt ∂F/∂v."""
        (coefficient, exponent), speed = self.laws.T, np.abs(velocity @ self.coupling.T)
        return dt / 2 * np.sum(self.counts * exponent * coefficient * speed ** (exponent + 1))


class _Step(FastAlphaStep):
    def __init__(self, owner: ImplicitDashpots, *arguments: Any) -> None:
        super().__init__(owner.method, *arguments)
        self.dashpots, self.laws = owner.dashpots, owner.laws
        # For each dashpot: its row, and what a newton of its force takes from the unbalance and y.
        pushes = owner.counts[:, None] * owner.coupling
        self.rows = np.array([owner.coupling, pushes, (1 - self.alpha_f) * pushes @ self.solve.T])
        self.mobility = self.reach / self.dt * owner.coupling @ self.rows[2].T
        self._anticipate(self.vectors.copy())  # loads the kernel

    def predict(self, F: Array, probe: object) -> Array:
        self._anticipate(self.vectors)
        return super().predict(F, probe)

    def _anticipate(self, vectors: Array) -> None:
        last = np.array([dashpot.readings[0] for dashpot in self.dashpots], dtype=float)
        _exchange_forces(vectors, self.rows, self.mobility, self.laws, last, self.reach / self.dt)


@jit()
def _exchange_forces(
    vectors: Array, rows: Array, W: Array, laws: Array, last: Array, lever: float
) -> None:
    """Find the next forces by Gauss–Seidel sweeps, and put them in place of the `last` ones."""
    v, y, unbalance = vectors[1], vectors[2], vectors[3]
    force, speed = last.copy(), np.zeros(len(last))
    for i in range(len(last)):
        for j in range(len(y)):
            speed[i] += rows[0, i, j] * (v[j] + lever * y[j])
    for _ in range(MOST_SWEEPS):
        largest = unsettled = 0.0
        for i in range(len(last)):
            free = speed[i] + W[i, i] * force[i]
            change = math.copysign(_force(abs(free), W[i, i], laws[i, 0], laws[i, 1]), free)
            change -= force[i]
            force[i] += change
            for k in range(len(last)):
                speed[k] -= W[k, i] * change
            largest, unsettled = max(largest, abs(force[i])), max(unsettled, abs(change))
        if not unsettled > TOLERANCE * largest:
            break
    for i in range(len(last)):
        for j in range(len(y)):
            unbalance[j] -= rows[1, i, j] * (force[i] - last[i])
            y[j] -= rows[2, i, j] * (force[i] - last[i])


@jit(error_model="numpy")
def _force(free: float, mobility: float, coefficient: float, exponent: float) -> float:
    """The root f of (f / C)^(1/α) + W f = v_free, by Newton's method from above."""
    force = min(coefficient * free**exponent, free / mobility)
    for _ in range(50):
        if not force > 0:
            return 0.0
        speed = (force / coefficient) ** (1 / exponent)
        # In log f the left side is convex for any α, so no step overshoots.
        step = (speed + mobility * force - free) / (speed / exponent + mobility * force)
        force *= math.exp(-step)
        if step < 1e-6:  # and the next would be its square
            break
    return force
