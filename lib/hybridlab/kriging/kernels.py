"""Kernels: the correlation R(h) of two points that lie h length scales apart.

`nu` is the smoothness ν in the Matérn family. `curvature` is √R⁗(0), which bounds the second
derivative of a function of unit norm in the kernel's space. The fast forms are in compiled.py.
"""

import numpy as np

from hybridlab.arrays import Array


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
