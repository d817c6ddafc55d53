"""The LuGre friction law (Canudas de Wit, Olsson, Åström and Lischinsky, 1995)."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable
from numba.np.unsafe.ndarray import to_fixed_tuple
from numpy.typing import ArrayLike

from hybridlab.arrays import Array
from hybridlab.errors import check_number, check_positive
from hybridlab.jit import jit
from hybridlab.mechanics.law import Law
from hybridlab.mechanics.unit_slips import LONGEST_STROKE, check_motion


class LuGre(NamedTuple):
    """The parameters of the LuGre friction law, Eqs. 1 and 2 of the damper paper.

    F = σ0 z + σ1 ż + σ2 v, with ż = v − σ0 |v| z / g(v) and g(v) = Fc + (Fs − Fc) exp(−(v/vs)²).

    Attributes
    ----------
    sigma0
        Bristle stiffness σ0, N/m.
    sigma1
        Microdamping σ1, N s/m.
    coulomb_negative, coulomb_positive
        Coulomb friction Fc in each direction, N. Both are positive numbers.
    static_negative, static_positive
        Static friction Fs in each direction, N.
    stribeck_speed
        The speed vs over which friction passes from Fs to Fc, m/s.
    sigma2
        Viscous friction σ2, N s/m.

    Examples
    --------
    >>> import hybridlab as hl
    >>> law = hl.LuGre(6e6, 3e4, 18e3, 14e3, 20e3, 15e3, stribeck_speed=0.025)
    >>> law.scaled(0.5).coulomb_positive
    7000.0
    """

    sigma0: float
    sigma1: float
    coulomb_negative: float
    coulomb_positive: float
    static_negative: float
    static_positive: float
    stribeck_speed: float
    sigma2: float = 0.0

    def scaled(self, factor: float) -> "LuGre":
        """The same law with every friction level times `factor`: another band pretension."""
        return self._replace(
            coulomb_negative=factor * self.coulomb_negative,
            coulomb_positive=factor * self.coulomb_positive,
            static_negative=factor * self.static_negative,
            static_positive=factor * self.static_positive,
        )


def check_lugre(law: LuGre) -> LuGre:
    """Return the law's parameters as floats, if friction could have them."""
    return LuGre(
        *(
            check_number(name, value, 0)
            if name in ("sigma1", "sigma2")
            else check_positive(name, value)
            for name, value in law._asdict().items()
        )
    )


# These two use operators alone, with no `if` and no `exp` of one library, so that NumPy, Numba and
# JAX can all run them: fitting, simulation and training share one law.
@register_jitable
def stribeck(law: LuGre, v: Any) -> Any:
    """The Stribeck curve g(v): the size of the friction force (N) in steady slip at v (m/s)."""
    Fc = (v < 0) * law.coulomb_negative + (v >= 0) * law.coulomb_positive
    Fs = (v < 0) * law.static_negative + (v >= 0) * law.static_positive
    return Fc + (Fs - Fc) * math.e ** -(v * v / law.stribeck_speed**2)


@register_jitable
def lugre_step(law: LuGre, sigma0: Any, sigma1: Any, z: Any, v: Any, dt: float) -> tuple[Any, Any]:
    """Return z and the force after one backward-Euler step, which is stable at any `dt`.

    σ0 and σ1 are arguments because the network changes them from step to step.
    """
    g = stribeck(law, v)
    z_new = g * (z + v * dt) / (g + sigma0 * abs(v) * dt)  # Eq. 2
    z_dot = (z_new - z) / dt
    return z_new, sigma0 * z_new + sigma1 * z_dot + law.sigma2 * v  # Eq. 1


def lugre(
    elastic: Any, x: Any, v: Any, dt: float, sigma0: Any, sigma1: Any, level: Any,
    coulomb_negative: Any, coulomb_positive: Any, static_negative: Any, static_positive: Any,
    stribeck_speed: Any,
) -> tuple[Any, Any]:  # fmt: skip
    """The law with every friction force times `level`. Its state is the bristles' force σ0 z."""
    law = LuGre(
        sigma0, sigma1, level * coulomb_negative, level * coulomb_positive,
        level * static_negative, level * static_positive, stribeck_speed, 0.0,
    )  # fmt: skip
    z, force = lugre_step(law, sigma0, sigma1, elastic / sigma0, v, dt)
    return sigma0 * z, force


# As a network's physics layer: narrow it to one device with `within`.
LUGRE = Law(
    lugre,
    {"sigma0": (1e2, 1e11), "sigma1": (0, 1e8), "level": (0.1, 10), "stribeck_speed": (1e-4, 1)}
    | dict.fromkeys(LuGre._fields[2:6], (1.0, 1e8)),
    levels=["level"],
)


def lugre_force(law: LuGre, deformation: ArrayLike, dt: float, initial_force: float = 0.0) -> Array:
    """The force of a LuGre law along a deformation history that starts at rest.

    Parameters
    ----------
    law
        The law's parameters.
    deformation
        The history, m.
    dt
        Its time step, s.
    initial_force
        The force that the bristles hold at the start, N.

    Returns
    -------
    numpy.ndarray
        The force at each sample, N.

    Examples
    --------
    In steady slip, well above the Stribeck speed, the force is the Coulomb friction.

    >>> import hybridlab as hl
    >>> import numpy as np
    >>> law = hl.LuGre(6e6, 3e4, 18e3, 14e3, 20e3, 15e3, stribeck_speed=0.025)
    >>> round(hl.lugre_force(law, np.linspace(0, 0.1, 1001), dt=0.001)[-1])
    14000
    """
    x, dt = check_motion(deformation, dt, LONGEST_STROKE)
    z = check_number("initial_force", initial_force) / law.sigma0
    return lugre_run(np.array(law, float), z, x[0], x, dt)[0][0]


@jit()
def lugre_run(
    parameters: Array, z: float, previous: float, deformation: Array, dt: float
) -> tuple[Array, float]:
    """A `Device`'s `advance`. Numba takes an array faster than a named tuple."""
    law = LuGre(*to_fixed_tuple(parameters, 8))  # type: ignore[call-arg]
    readings = np.empty((2, len(deformation)))
    for i, x in enumerate(deformation):
        z, readings[0, i] = lugre_step(law, law.sigma0, law.sigma1, z, (x - previous) / dt, dt)
        previous = readings[1, i] = x
    return readings, z
