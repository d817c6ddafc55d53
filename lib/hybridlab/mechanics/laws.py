"""The viscous, Bouc–Wen and MR laws, and every built-in law by the name that a file gives it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hybridlab.mechanics.backlash import BACKLASH
from hybridlab.mechanics.law import Law
from hybridlab.mechanics.lugre import LUGRE


def viscous(
    state: Any, x: Any, v: Any, dt: float, coefficient: Any, exponent: Any
) -> tuple[Any, Any]:
    """F = C sign(v) |v|^α."""
    return state, coefficient * np.sign(v) * abs(v) ** exponent


def bouc_wen(
    z: Any, x: Any, v: Any, dt: float,
    stiffness: Any, yield_force: Any, hardening: Any, exponent: Any, beta: Any, damping: Any,
) -> tuple[Any, Any]:  # fmt: skip
    """F = α k x + (1 − α) Fy z + c v, with ż = (k v / Fy) (1 − |z|ⁿ (β sign(v z) + 1 − β))."""
    travel = stiffness * v * dt / yield_force / 4
    for _ in range(4):  # linearly implicit, so of second order and stable at any step
        shape = beta * np.sign(v * z) + 1 - beta
        power = (abs(z) + 1e-12) ** (exponent - 1)
        decay = max(exponent * power * shape * np.sign(v * z), 0.0)
        z = z + travel * (1 - abs(z) * power * shape) / (1 + abs(travel) * decay / 2)
        z = min(max(z, -1.0), 1.0)
    return z, hardening * stiffness * x + (1 - hardening) * yield_force * z + damping * v


VISCOUS = Law(viscous, {"coefficient": (1.0, 1e9), "exponent": (0.05, 2.5)})
BOUC_WEN = Law(
    bouc_wen,
    {
        "stiffness": (1e2, 1e11),
        "yield_force": (1.0, 1e8),
        "hardening": (0.0, 0.9),
        "exponent": (1.0, 20.0),
        "beta": (0.05, 2.0),
        "damping": (0.0, 1e8),
    },
)


def bingham_maxwell(
    fluid: Any, x: Any, v: Any, dt: float, yield_force: Any, yield_speed: Any, viscosity: Any,
    stiffness: Any, gas_stiffness: Any, offset: Any,
) -> tuple[Any, Any]:  # fmt: skip
    """A spring k in series with a valve, whose force at the speed u is Fy u / (|u| + u0) + c u.

    The state is the force in both. The accumulator's gas adds a soft spring and an offset. A
    backward-Euler step makes u the root of a quadratic, so the law is stable at any step. The
    spring comes first, so noise on the deformation is not differentiated.
    """
    trial = fluid + stiffness * v * dt  # were the valve shut
    a = viscosity + stiffness * dt
    b = yield_force + a * yield_speed - abs(trial)
    u = 2 * trial * yield_speed / (b + np.sqrt(b * b + 4 * a * abs(trial) * yield_speed))
    fluid = trial - stiffness * u * dt
    return fluid, fluid + gas_stiffness * x + offset


BINGHAM_MAXWELL = Law(
    bingham_maxwell,
    {
        "yield_force": (50.0, 3e3),
        "yield_speed": (2e-4, 0.1),
        "viscosity": (50.0, 2e4),
        "stiffness": (2e5, 1e7),
        "gas_stiffness": (0.0, 4e3),
        "offset": (-100.0, 100.0),
    },
)


BUILT_IN = {law.name: law for law in (LUGRE, BACKLASH, VISCOUS, BOUC_WEN, BINGHAM_MAXWELL)}


def stored_law(described: Mapping[str, Any], given: Law | None) -> Law:
    """The law that `describe` described: the `given` one, or else one of this package's."""
    name = described["name"]
    if given is None and described["module"]:  # a law of the user's may have a built-in's name
        given = BUILT_IN.get(name)
    if not isinstance(given, Law):
        raise MissingLawError(
            f"was made with the law {name!r}, and a file holds no code: "
            f"give that hl.Law again, as law="
        )
    if list(given.parameters) == list(described["parameters"]):
        law = Law(given.step, described["parameters"], given.rest, described["levels"])
        if np.allclose(law.describe()["forces"], described["forces"], rtol=1e-6):
            return law
    raise MissingLawError(f"was made with a law {name!r} that gives other forces than this one")


class MissingLawError(Exception):
    """A sound file lacks its law. It is no `ValueError`, which would call the file damaged."""
