"""What a fitted law misses, as springs, sliders and dashpots beside it, after Iwan (1966).

    F = a F_law + level (Σ bᵢⱼ hᵢ(x) zⱼ + Σ cⱼ clip(v / vⱼ) + Σ dⱼ clip(x / xⱼ))

Each zⱼ is a spring that slips at its own reach, and the hats hᵢ let the friction vary along the
stroke. F is linear in the weights, so least squares needs no start. Only the springs' weights d may
be negative, or the sliders and dashpots would drive the motion. A network pretrains on this model.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear

from hybridlab.arrays import Array
from hybridlab.jit import jit
from hybridlab.rigs.dampers.measurement import DamperTest

REACHES = np.geomspace(0.01, 0.7, 12)  # of the sliders and the springs, as shares of the stroke
PLACES = np.array([-1, -0.4, -0.15, 0, 0.15, 0.4, 1])  # of the hats, likewise
SPEEDS = np.geomspace(0.02, 0.7, 5)  # at which the dashpots level off, as shares of the top speed
SLIDERS, SPRINGS = len(PLACES) * len(REACHES), 2 * len(REACHES) + 1
RIDGE = 0.003  # draws the weights towards the law alone, where the tests leave them open


class Iwan(NamedTuple):
    """The elements for tests of this `stroke` (m) and top `speed` (m/s). The weights are a to d."""

    stroke: float
    speed: float

    def force(self, weights: Array, level: float, law_force: Array, x: Array, dt: float) -> Array:
        """F (N) along the history x (m), where the law alone gives `law_force`."""
        hats, z, others = self._elements(x, dt)
        (a,), b, rest = np.split(weights, [1, 1 + SLIDERS])
        sliders = np.sum((b.reshape(len(PLACES), -1) @ z) * hats, axis=0)
        return a * law_force + level * (sliders + rest @ others)

    def fit(self, tests: Sequence[DamperTest], level: float, law_forces: Sequence[Array]) -> Array:
        """The weights with the least mean square NRMSE, given the law's force in each test."""
        rows: list = []
        for test, law_force in zip(tests, law_forces, strict=True):
            hats, z, others = self._elements(test.deformation, test.dt)
            sliders = (hats[:, None] * z).reshape(SLIDERS, -1)
            table = np.vstack([law_force, level * sliders, level * others, test.force]).T
            scale = np.ptp(test.force) * np.sqrt(len(table) * len(tests))
            rows.append(np.linalg.qr(table / scale, "r"))  # the same least squares, in few rows
        count = rows[0].shape[1] - 1
        rows.append(RIDGE * np.column_stack([np.eye(count), np.eye(count)[0]]))
        table, lowest = np.vstack(rows), np.zeros(count)
        lowest[-SPRINGS:] = -np.inf
        return lsq_linear(table[:, :-1], table[:, -1], (lowest, np.inf), "bvls").x

    def _elements(self, deformation: Array, dt: float) -> tuple[Array, Array, Array]:
        """The hats, the sliders, and the dashpots and springs, with a row for each."""
        x = (deformation - deformation[0]) / self.stroke
        v = np.diff(x, prepend=0) * self.stroke / dt / self.speed
        hats = np.array([np.interp(x, PLACES, peak) for peak in np.eye(len(PLACES))])
        stretch, dashpots = x / REACHES[:, None], np.clip(v / SPEEDS[:, None], -1, 1)
        others = np.vstack([dashpots, v, stretch.clip(0, 1), stretch.clip(-1, 0), x])
        return hats, _slide(stretch), others


@jit()
def _slide(stretch: Array) -> Array:
    """The force of each spring and slider in series, from −1 to 1."""
    z = np.zeros(stretch.shape)
    for j, x in enumerate(stretch):
        for i in range(1, len(x)):
            z[j, i] = min(max(z[j, i - 1] + x[i] - x[i - 1], -1.0), 1.0)
    return z
