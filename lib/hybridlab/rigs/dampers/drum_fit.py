"""Fit the drum model to tests. Its breakaways are sudden, so the search uses no gradients."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import differential_evolution
from scipy.stats import qmc

from hybridlab.arrays import Array
from hybridlab.errors import check_count
from hybridlab.rigs.dampers.calibration import _slip_level
from hybridlab.rigs.dampers.drum import (
    LANES,
    DrumParameters,
    advance,
    at_rest,
    is_stable,
    subdivided,
)
from hybridlab.rigs.dampers.measurement import DamperTest

# The range of each parameter. Those that hold a force or a mass are per unit of slip force.
_FORCE_LIKE = {
    "capacity_negative": (0.5, 2),
    "capacity_positive": (0.5, 2),
    "mass": (1e-3, 1e-2),
    "slack_stiffness": (1, 100),
    "stiffness_negative": (100, 1000),
    "stiffness_positive": (100, 1000),
    "drag": (3e-3, 0.1),
    "loosening_force": (0.03, 1),
}
_RANGES = _FORCE_LIKE | {
    "fade_negative": (0.01, 1),
    "fade_positive": (0.01, 1),
    "fade_speed": (0.01, 0.3),
    "creep": (0.01, 1),
    "slack": (1e-3, 1e-2),
    "take_up_negative": (3e-4, 1e-2),
    "take_up_positive": (3e-4, 1e-2),
    "retardation": (3e-4, 1e-2),
    "drag_share": (0.01, 0.3),
    "drag_travel": (1e-4, 3e-3),
    "loosening_negative": (3e-3, 0.3),
    "loosening_positive": (3e-3, 0.3),
    "swing_time": (3e-3, 0.1),
    "gripping_travel": (1e-5, 1e-2),
}


def fit_drum(
    tests: Sequence[DamperTest],
    weights: Sequence[float] | Array | None = None,
    seed: int | np.random.Generator = 0,
    generations: int = 200,
) -> DrumParameters:
    """The drum with the least weighted mean NRMSE, by differential evolution.

    The search starts from random points over the whole ranges, and from no earlier fit.
    """
    level, names = _slip_level(tests), DrumParameters._fields
    ranges = np.log([np.multiply(_RANGES[n], level if n in _FORCE_LIKE else 1) for n in names])
    speeds = [(np.diff(t.deformation, prepend=t.deformation[0]) / t.dt).astype("f4") for t in tests]

    def nrmse(table: Array, test: DamperTest, speeds: Array) -> Array:
        h, substeps = subdivided(test.dt)
        error = advance(at_rest(table, test.force[0]), speeds, np.float32(h), substeps)
        error -= test.force.astype("f4")[:, None]
        return np.sqrt(np.einsum("ij,ij->j", error, error) / len(error)) / np.ptp(test.force)

    def cost(logs: Array) -> Array:
        table = np.ascontiguousarray(np.exp(logs.T), "f4")
        errors = [nrmse(table, *pair) for pair in zip(tests, speeds, strict=True)]
        mean = np.average(errors, axis=0, weights=weights)
        return np.where(is_stable(DrumParameters(*np.exp(logs))), mean, 1e3)

    rng = np.random.default_rng(seed)
    found = differential_evolution(
        cost,
        ranges,
        maxiter=check_count("generations", generations),
        init=qmc.scale(qmc.LatinHypercube(len(names), seed=rng).random(LANES), *ranges.T),
        tol=0,
        seed=rng,
        polish=False,
        updating="deferred",
        vectorized=True,
    )
    return DrumParameters(*np.exp(found.x).tolist())
