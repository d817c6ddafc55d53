"""Warnings of numbers that are possible, but more likely in the wrong unit."""

import numpy as np
from numpy.typing import ArrayLike

from hybridlab.arrays import Array, check_series
from hybridlab.errors import InputError, check_positive, warn

DAMPER_STROKE, LONGEST_STROKE = 0.5, 1.5  # m: beyond any friction damper, and any isolator
RATE_LIKE = 20.0  # s: a longer time step is more likely a sampling rate


def suspect_unit(name: str, value: float, low: float, high: float, unit: str) -> None:
    """Warn of a value outside its usual range. It is used as given, since it may be meant."""
    if not low <= value <= high:
        warn(f"{name} is {value:.3g}, which looks like a slip of units: it must be in {unit}")


def check_motion(
    deformation: ArrayLike, dt: float, stroke: float = DAMPER_STROKE
) -> tuple[Array, float]:
    """Return the history (m) and its time step (s). No such device moves more than ±`stroke`."""
    x, dt = check_series("deformation", deformation), check_positive("dt", dt)
    suspect_unit("the deformation's span", np.ptp(x), 0, 2 * stroke, "m. Is it in mm?")
    if dt >= RATE_LIKE:
        warn(f"dt is {dt:g} s. For {dt:g} samples a second, give 1 / {dt:g}")
    return x, dt


def check_duration(steps: int, dt: float) -> None:
    """Refuse a rate given as `dt`, for a model that would subdivide each of those steps."""
    if dt >= RATE_LIKE and dt * steps > 86400:
        raise InputError(
            f"with dt = {dt:g} s the test would last for days. "
            f"For {dt:g} samples a second, give 1 / {dt:g}"
        )


def check_capacity(capacity: float | None, usual: float) -> float:
    """Return the capacity (N), or else the `usual` one of this model."""
    if capacity is None:
        return usual
    capacity = check_positive("capacity", capacity)
    suspect_unit("capacity", capacity, usual / 50, usual * 50, f"N, and this model has {usual:.0f}")
    return capacity
