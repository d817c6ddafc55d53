"""Fit any law's parameters to tests."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.optimize import least_squares
from scipy.stats import qmc

from hybridlab.arrays import Array
from hybridlab.errors import InputError
from hybridlab.mechanics.law import Law
from hybridlab.mechanics.laws import BOUC_WEN, VISCOUS
from hybridlab.rigs.dampers.calibration import fit_lugre, slip_level, weighted_error
from hybridlab.rigs.dampers.damper import Damper
from hybridlab.rigs.dampers.devices import BoucWen, ConstantLuGre, FittedLaw, Viscous
from hybridlab.rigs.dampers.measurement import DamperTest
from hybridlab.simulation.substructure import Bounds


def fit_formula(tests: Sequence[DamperTest], model: str | Law) -> Any:
    """The best damper with constant parameters: "lugre", "viscous", "bouc-wen" or a `Law`."""
    if isinstance(model, Law):
        values = fit_law(tests, model)
        row = model.ordered(values)[None]
        slopes = [model.steepest(row, test.deformation, test.dt) for test in tests]
        return FittedLaw(model, values, Bounds(*np.max(slopes, axis=0).tolist()))
    if model == "lugre":
        law = fit_lugre(tests)
        return ConstantLuGre(law, law.coulomb_negative)
    force, stroke, speed = sizes(tests)
    if model == "viscous":
        near = VISCOUS.within(coefficient=(force / 1e3, 1e3 * force / min(speed, 1) ** 2))
        return Viscous(**fit_law(tests, near, Viscous))
    near = BOUC_WEN.within(
        stiffness=(force / stroke / 2, 500 * force / stroke),
        yield_force=(force / 100, 5 * force),
        damping=(0, 2 * force / speed),
    )
    return BoucWen(**fit_law(tests, near, BoucWen))


def sizes(tests: Sequence[DamperTest]) -> tuple[float, float, float]:
    """The tests' largest force (N), amplitude (m) and speed (m/s), once they prove fit to use."""
    slip_level(tests)
    return (
        max(float(np.percentile(np.abs(test.force), 99)) for test in tests),
        max(float(np.ptp(test.deformation)) / 2 for test in tests),
        max(float(np.percentile(np.abs(np.diff(t.deformation)), 99.9)) / t.dt for t in tests),
    )


def fit_law(
    tests: Sequence[DamperTest],
    law: Law,
    device: Callable[..., Damper] | None = None,
    near: Mapping[str, float] | None = None,
) -> dict[str, float]:
    """The law's parameters, within its bounds, with the least mean square NRMSE.

    `device` makes a damper of them, if the law has a class that reads a test's initial force.
    Parameters that the tests do not settle stay `near` the given ones.
    """
    slip_level(tests)
    low, high = np.array(list(law.parameters.values())).T
    free = low < high
    if not free.any():
        raise InputError(f"every parameter of {law.name} is fixed: give bounds to those to fit")

    def values(shares: Array) -> dict[str, float]:
        every = np.zeros(len(free))
        every[free] = shares
        return dict(zip(law.parameters, law.between(every).clip(low, high).tolist(), strict=True))

    def residuals(shares: Array) -> Array:
        model = device(**values(shares)) if device else FittedLaw(law, values(shares), Bounds(0, 0))
        errors = [weighted_error(t, model._force(t.deformation, t.dt, t.force[0])) for t in tests]
        if near:
            errors.append(0.05 * (shares - starts[0]))
        return np.nan_to_num(np.concatenate(errors), nan=1e3).clip(-1e3, 1e3)

    if near:
        starts = [law.shares(law.ordered(near))[free]]
    else:  # the best three of a coarse search, since a law can have several minima
        spread = qmc.Sobol(int(free.sum()), seed=0).random(64)
        starts = sorted(spread, key=lambda shares: float(np.square(residuals(shares)).sum()))[:3]
    fits = [least_squares(residuals, x, bounds=(0, 1), ftol=1e-6, max_nfev=60) for x in starts]
    best = min(fits, key=lambda fit: fit.cost)
    if np.abs(best.fun).max() >= 1e3:
        raise InputError(f"{law.name} gives no finite force on these tests, within its bounds")
    return values(best.x)
