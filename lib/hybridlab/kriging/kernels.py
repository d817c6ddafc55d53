"""Kernels: the correlation R(h) of two points that lie h length scales apart.

`nu` is the smoothness ν in the Matérn family. `curvature` is √R⁗(0), which bounds the second
derivative of a function of unit norm in the kernel's space.
"""

import math

import numpy as np

from hybridlab.arrays import Array
from hybridlab.jit import jit


class Matern32:
    """R(h) = (1 + √3 h) exp(−√3 h)"""

    nu, curvature = 3 / 2, np.inf

    def __call__(self, h: Array) -> Array:
        return (1 + np.sqrt(3) * h) * np.exp(-np.sqrt(3) * h)


class Matern52:
    """R(h) = (1 + √5 h + 5h²/3) exp(−√5 h)"""

    nu, curvature = 5 / 2, 5.0

    def __call__(self, h: Array) -> Array:
        return (1 + np.sqrt(5) * h + 5 * h**2 / 3) * np.exp(-np.sqrt(5) * h)


class Gaussian:
    """R(h) = exp(−h²/2)"""

    nu, curvature = np.inf, np.sqrt(3)

    def __call__(self, h: Array) -> Array:
        return np.exp(-(h**2) / 2)


Kernel = Matern32 | Matern52 | Gaussian
KERNELS: dict[str, Kernel] = dict(matern32=Matern32(), matern52=Matern52(), gaussian=Gaussian())  # noqa: C408

# The fast forms and their gradient follow. A campaign spends most of its time in them. Each takes a
# kernel's smoothness `nu`, and points as the columns of an array, in units of the length scales.

_TAYLOR = tuple(1 / math.factorial(power) for power in range(14))
_LN2_HIGH, _LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the lowest bits
_FARTHEST = 1e5  # of h²; every correlation is zero well before this, and infinity would give NaN


@jit(fastmath={"contract"})
def _exp_minus(x: float) -> float:
    """exp(−x) for x ≥ 0, to the last digit. Unlike a call to `exp`, it runs in vector registers."""
    x = min(x, 300.0)  # products of smaller values would be subnormal, and slow
    shifted = _ROUNDER - x * (1 / math.log(2))
    whole = shifted - _ROUNDER
    rest = (-x - whole * _LN2_HIGH) - whole * _LN2_LOW
    square = rest * rest
    even = odd = 0.0  # two short sums, which the processor runs in parallel
    for power in range(12, -1, -2):
        even, odd = even * square + _TAYLOR[power], odd * square + _TAYLOR[power + 1]
    series = even + rest * odd
    return series * np.int64((np.float64(shifted).view(np.int64) + 1023) << 52).view(np.float64)


@jit(fastmath={"contract"})
def correlate(nu: float, first: Array, second: Array) -> Array:
    """The correlations, with a row for each point of `first` and a column for each of `second`."""
    out = np.empty((first.shape[1], second.shape[1]))
    quadratic_term = 1 / 3 if nu == 5 / 2 else 0.0
    for i in range(len(out)):
        row = out[i]  # holds h² at first
        row[:] = 0.0
        for k in range(len(first)):
            here, there = first[k, i], second[k]
            for j in range(len(row)):
                row[j] += (there[j] - here) * (there[j] - here)
        if nu == math.inf:
            for j in range(len(row)):
                row[j] = _exp_minus(row[j] / 2)
        else:
            for j in range(len(row)):
                s = math.sqrt(2 * nu * min(row[j], _FARTHEST))
                row[j] = (1 + s * (1 + quadratic_term * s)) * _exp_minus(s)
    return out


@jit()
def scale_gradient(nu: float, points: Array, by_correlation: Array) -> Array:
    """Turn a gradient in R (symmetric; its upper triangle is read) into one in log length scale."""
    gradient = np.zeros(len(points))
    for i in range(points.shape[1]):
        for j in range(i + 1, points.shape[1]):
            square = 0.0
            for k in range(len(points)):
                square += (points[k, i] - points[k, j]) ** 2
            if nu == 3 / 2:  # −R′(h)/h
                decay = 3 * _exp_minus(math.sqrt(3 * square))
            elif nu == 5 / 2:
                s = math.sqrt(5 * square)
                decay = 5 / 3 * (1 + s) * _exp_minus(s)
            else:
                decay = _exp_minus(square / 2)
            decay *= 2 * by_correlation[i, j]
            for k in range(len(points)):
                gradient[k] += decay * (points[k, i] - points[k, j]) ** 2
    return gradient
