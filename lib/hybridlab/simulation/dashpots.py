"""The α methods for a structure with numerical dashpots, F = C sign(v) |v|^α.

With α < 1 the tangent has no bound at rest. An explicit step then either chatters or, given a
generous bound, moves too much mass. So the dashpots' law alone is taken implicitly: in place of the
force that it gave last, a step uses the force f that it will give at the step's end. The dashpots'
velocities over the step are linear in that force,

    v = v_free − W f,      f = C sign(v) |v|^α,

which is solved before any part moves. All other parts stay explicit, and may be specimens. So does
whatever a dashpot's measured force differs by from its law, such as a load cell's noise.
"""

import math
from typing import Any

import numpy as np
from numba.extending import register_jitable

from hybridlab.arrays import Array
from hybridlab.errors import SimulationError
from hybridlab.jit import jit
from hybridlab.simulation.alpha_step import FastAlphaStep
from hybridlab.simulation.integrators import Integrator, KRAlpha
from hybridlab.simulation.parts import Wiring
from hybridlab.simulation.substructure import Model, Part, capabilities

TOLERANCE, MOST_ITERATIONS = 1e-8, 200


def power_law(part: Part) -> tuple[float, float] | None:
    """(C, α), if the part is a dashpot."""
    law = capabilities(part.substructure).power_law
    return law if isinstance(law, tuple) and len(part.coupling) == 1 else None


def with_dashpots(integrator: Integrator, wiring: Wiring) -> Integrator:
    """An α method, made implicit in the parts that state a `power_law`; any other as it is."""
    if isinstance(integrator, KRAlpha) and any(map(power_law, wiring.parts)):
        return ImplicitDashpots(integrator, wiring)
    return integrator


class ImplicitDashpots:
    """An α `method` for one run of these wired parts."""

    def __init__(self, method: KRAlpha, wiring: Wiring) -> None:
        parts = [part for part in wiring.parts if power_law(part)]
        self.method, self.wiring, self.names = method, wiring, [part.name for part in parts]
        self.laws = np.array([power_law(part) for part in parts], dtype=float)
        self.coupling = np.vstack([part.coupling for part in parts])
        self.counts = np.array([part.count for part in parts])
        among_all = [part in parts for part in wiring.parts for _ in part.coupling]
        self.columns = np.flatnonzero(among_all)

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
    """Its forces are those of all the devices of a part, which makes W symmetric."""

    def __init__(self, owner: ImplicitDashpots, *arguments: Any) -> None:
        super().__init__(owner.method, *arguments)
        self.deformations, self.columns, self.i = owner.wiring.deformations, owner.columns, 0
        self.laws = owner.laws * np.c_[owner.counts, np.ones(len(owner.counts))]
        self.last = owner.counts * owner.wiring.forces[0, self.columns]
        # For each dashpot: its row, and what a newton of its force takes from y.
        self.rows = np.array([owner.coupling, (1 - self.alpha_f) * owner.coupling @ self.solve.T])
        self.W = self.reach / self.dt * self.rows[0] @ self.rows[1].T
        # Within one step a dashpot feels only its neighbours, so W is all but banded.
        i, j = np.nonzero(1e-16 * np.outer(np.diag(self.W), np.diag(self.W)) < self.W**2)
        self.band = int(np.abs(i - j).max(initial=0))
        # Load the kernels now, or a paced run would be late at its first step.
        self._anticipate(self.vectors.copy())
        _law_forces(self.laws, self.deformations, 0, self.columns, self.dt, self.last.copy())

    def predict(self, F: Array, probe: object) -> Array:
        if not self._anticipate(self.vectors):
            message = "the viscous dampers' forces could not be solved for: take a shorter step"
            raise SimulationError(message, stopped_by="divergence")
        return super().predict(F, probe)

    def correct(self, F: Array, R: Array) -> None:
        super().correct(F, R)
        self.i += 1
        _law_forces(self.laws, self.deformations, self.i, self.columns, self.dt, self.last)

    def _anticipate(self, vectors: Array) -> bool:
        lever = self.reach / self.dt
        return _exchange_forces(vectors, self.rows, self.W, self.band, self.laws, self.last, lever)


@jit()
def _law_forces(laws: Array, x: Array, step: int, columns: Array, dt: float, force: Array) -> None:
    """Fill in the `force` that each law gives over this step of the deformations x."""
    for i in range(len(force)):
        speed = (x[step, columns[i]] - x[step - 1, columns[i]]) / dt
        force[i] = math.copysign(laws[i, 0] * abs(speed) ** laws[i, 1], speed)


@jit()
def _exchange_forces(
    vectors: Array, rows: Array, W: Array, band: int, laws: Array, last: Array, lever: float
) -> bool:
    """Find the next forces, put them in place of the `last` ones, and say if they settled.

    A Gauss–Seidel sweep always makes headway, but little along a row of dashpots that stick. A
    Newton step between two sweeps moves such a row as one.
    """
    v, y, unbalance = vectors[1], vectors[2], vectors[3]
    force, speed = last.copy(), np.zeros(len(last))  # the speed is kept at v_free − W f
    for i in range(len(last)):
        for j in range(len(y)):
            speed[i] += rows[0, i, j] * (v[j] + lever * y[j])
    settled, iterations = _sweep(W, laws, force, speed), 0
    while not settled and iterations < MOST_ITERATIONS:
        if band:
            _newton(W, band, laws, force, speed)
        settled, iterations = _sweep(W, laws, force, speed), iterations + 1
    for i in range(len(last)):
        for j in range(len(y)):
            unbalance[j] -= rows[0, i, j] * (force[i] - last[i])
            y[j] -= rows[1, i, j] * (force[i] - last[i])
    return settled


@register_jitable
def _sweep(W: Array, laws: Array, force: Array, speed: Array) -> bool:
    """Solve for each force with the others held, and say if none of them changed much."""
    largest = unsettled = 0.0
    for i in range(len(force)):
        free = speed[i] + W[i, i] * force[i]
        change = math.copysign(_force(abs(free), W[i, i], laws[i, 0], laws[i, 1]), free) - force[i]
        force[i] += change
        for k in range(len(force)):
            speed[k] -= W[k, i] * change
        largest, unsettled = max(largest, abs(force[i])), max(unsettled, abs(change))
    return not unsettled > TOLERANCE * largest


@register_jitable(error_model="numpy")
def _force(free: float, mobility: float, coefficient: float, exponent: float) -> float:
    """The root f of (f / C)^(1/α) + W f = v_free, by Newton's method from above."""
    force = min(coefficient * free**exponent, free / mobility)
    for _ in range(50):
        if not force > 0:
            return 0.0
        speed = _speed(force, coefficient, exponent)
        # In log f the left side is convex for any α, so no step overshoots.
        step = (speed + mobility * force - free) / (speed / exponent + mobility * force)
        force *= math.exp(-step)
        if step < 1e-6:  # and the next would be its square
            break
    return force


@register_jitable
def _speed(force: float, coefficient: float, exponent: float) -> float:
    """The law's inverse."""
    return math.copysign((abs(force) / coefficient) ** (1 / exponent), force)


@register_jitable(error_model="numpy")
def _newton(W: Array, band: int, laws: Array, force: Array, speed: Array) -> None:
    """Move all forces towards the speeds that their laws need, by a step that overshoots little."""
    n = len(force)
    tangent, gap, step, slowing = W.copy(), np.empty(n), np.empty(n), np.zeros(n)
    for i in range(n):
        needed = _speed(force[i], laws[i, 0], laws[i, 1])
        gap[i] = step[i] = speed[i] - needed
        # The last term is for two dashpots that stick side by side, and share their force anyhow.
        tangent[i, i] += (needed / force[i] / laws[i, 1] if needed else 0.0) + 1e-12 * W[i, i]
    _solve_banded(tangent, band, step)
    descent = 0.0
    for i in range(n):
        descent += gap[i] * step[i]
        for k in range(n):
            slowing[i] += W[i, k] * step[k]
    # The gaps are the gradient of a convex potential. Halve the step until it does not climb that.
    for halvings in range(40):
        share, climb = 0.5**halvings, 0.0
        for i in range(n):
            needed = _speed(force[i] + share * step[i], laws[i, 0], laws[i, 1])
            climb += (needed - speed[i] + share * slowing[i]) * step[i]
        if climb <= descent / 2:
            for i in range(n):
                force[i] += share * step[i]
                speed[i] -= share * slowing[i]
            return


@register_jitable(error_model="numpy")
def _solve_banded(A: Array, band: int, b: Array) -> None:
    """Gauss's elimination, in place, since Numba cannot call LAPACK's banded solver."""
    for i in range(len(b)):
        end = min(i + band + 1, len(b))
        for k in range(i + 1, end):
            ratio = A[k, i] / A[i, i]
            b[k] -= ratio * b[i]
            for j in range(i + 1, end):
                A[k, j] -= ratio * A[i, j]
    for i in range(len(b) - 1, -1, -1):
        for j in range(i + 1, min(i + band + 1, len(b))):
            b[i] -= A[i, j] * b[j]
        b[i] /= A[i, i]
