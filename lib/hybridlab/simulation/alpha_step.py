"""One step of the KR-α and MKR-α methods: first as it is written, then compiled.

Kolay and Ricles (2014, 2017) solve the weighted equation of motion

    M (I − α3) a′ + M α3 a + C v_w + R_w = F_w,      x_w = (1 − αf) x′ + αf x,

where a prime marks the new step. The method is explicit, because

    v′ = v + Δt α1 a,      u′ = u + Δt v + Δt² α2 a.

Its matrices come from the model, and give it the stability of an implicit method:

    α1 = D⁻¹ M,     α2 = (½ + γ) α1,     α3 = D⁻¹ E,
    D = M + γ Δt C + β Δt² K,            E = αm M + αf γ Δt C + αf β Δt² K.

A frame's rotations have no mass, and so no acceleration to solve for. The step therefore carries
y = α1 a in place of a. Since M α3 = E α1, the equation of motion becomes

    (D − E) y′ = F_w − C v_w − R_w − E y.
"""

from typing import Any

import numpy as np

from hybridlab.arrays import Array
from hybridlab.errors import InputError
from hybridlab.jit import jit
from hybridlab.simulation.substructure import Model

NO_INERTIA = "a degree of freedom has no mass, damping or stiffness"


def invert(matrix: Array, cause: str) -> Array:
    """The inverse. A singular matrix is refused with this `cause`."""
    try:
        return np.linalg.inv(matrix).astype(float)
    except np.linalg.LinAlgError:
        raise InputError(cause) from None


class AlphaStep:
    """The state of one run of a `method`, which has `alpha_m`, `alpha_f`, `gamma` and `beta`."""

    def __init__(
        self, method: Any, model: Model, dt: float, u: Array, v: Array, F: Array, R: Array
    ) -> None:
        alpha_m, alpha_f, gamma, beta = method.alpha_m, method.alpha_f, method.gamma, method.beta
        M, K, C = model.mass, model.stiffness, model.damping + model.device_damping
        D = M + gamma * dt * C + beta * dt**2 * K
        E = alpha_m * M + alpha_f * (gamma * dt * C + beta * dt**2 * K)
        self.dt, self.gamma, self.alpha_f = dt, float(gamma), float(alpha_f)
        self.C, self.E, self.solve = model.damping, E, invert(D - E, NO_INERTIA)
        self.u, self.v = u.copy(), v.copy()
        self.unbalance = F - self.C @ v - R
        self.y = invert(D, NO_INERTIA) @ self.unbalance

    def predict(self, F: Array, probe: object) -> Array:
        self.u = self.u + self.dt * self.v + (0.5 + self.gamma) * self.dt**2 * self.y
        self.v = self.v + self.dt * self.y
        return self.u

    def correct(self, F: Array, R: Array) -> None:
        unbalance = F - self.C @ self.v - R
        weighted = (1 - self.alpha_f) * unbalance + self.alpha_f * self.unbalance
        self.y = self.solve @ (weighted - self.E @ self.y)
        self.unbalance = unbalance


class FastAlphaStep(AlphaStep):
    """The same step in two compiled calls. NumPy's dozen calls cost as much as a whole frame."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        # Each argument costs a compiled call time, so the vectors and the matrices go stacked.
        self.vectors = np.array([self.u, self.v, self.y, self.unbalance, self.y])
        self.u, self.v, self.y, self.unbalance, _ = self.vectors
        self.matrices = np.array([self.C, self.E, self.solve])
        self.reach = (0.5 + self.gamma) * self.dt**2
        # Load the kernels now, or a paced run would be late at its first step.
        predict_step(spare := self.vectors.copy(), self.dt, self.reach)
        correct_step(spare, self.matrices, self.alpha_f, self.u, self.v)

    def predict(self, F: Array, probe: object) -> Array:
        predict_step(self.vectors, self.dt, self.reach)
        return self.u

    def correct(self, F: Array, R: Array) -> None:
        correct_step(self.vectors, self.matrices, self.alpha_f, F, R)


@jit()
def predict_step(vectors: Array, dt: float, reach: float) -> None:
    u, v, y = vectors[0], vectors[1], vectors[2]
    for i in range(len(u)):
        u[i] = u[i] + dt * v[i] + reach * y[i]
        v[i] += dt * y[i]


@jit(fastmath={"reassoc"})
def correct_step(vectors: Array, matrices: Array, alpha_f: float, F: Array, R: Array) -> None:
    v, y, last_unbalance, right_side = vectors[1], vectors[2], vectors[3], vectors[4]
    C, E, solve = matrices[0], matrices[1], matrices[2]
    for i in range(len(y)):
        unbalance, carried = F[i] - R[i], 0.0
        for j in range(len(y)):
            unbalance -= C[i, j] * v[j]
            carried += E[i, j] * y[j]
        right_side[i] = (1 - alpha_f) * unbalance + alpha_f * last_unbalance[i] - carried
        last_unbalance[i] = unbalance
    for i in range(len(y)):
        total = 0.0
        for j in range(len(y)):
            total += solve[i, j] * right_side[j]
        y[i] = total
