"""The OCP-NN as the paper draws it (Figs. 2 and 3), and its relatives.

    measured F, x, T1, T2 → LSTM 16 ┐
                                    ├→ LSTM 48 → LSTM 48 → dense 2 → σ0, σ1 → LuGre layer → force
    own x and its rate    → LSTM 16 ┘

The LSTMs tick more slowly than the controller, and the physics layer runs at every step. Between
ticks the outputs hold or, in a smooth network, ramp from the last tick's to this one's. `forward`
puts the layers together plainly, for training, and `stepping` is the fast form of the same, for
simulations. Both run the very `step` functions below.
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from numba.extending import register_jitable

from hybridlab.mechanics.law import Law
from hybridlab.mechanics.lugre import LuGre, lugre_step
from hybridlab.mechanics.translation import for_jax

LSTMS = ("measured", "own", "first", "second")


class Scales(NamedTuple):
    """Typical sizes in SI, which bring the inputs near 1, and the upper bounds of σ0 and σ1."""

    force: float = 20e3
    deformation: float = 20e-3
    tension: float = 10e3
    speed: float = 0.02
    # The integrator's stability rests on these bounds.
    sigma0: float = 24e6
    sigma1: float = 60e3


class Step(NamedTuple):
    """What a physics layer is told at each step, besides the network's outputs."""

    friction: Any  # a LuGre law's Fc, Fs and vs at this capacity
    capacity: Any  # N
    x: Any  # m
    v: Any  # m/s
    since_tick: Any  # travel since the LSTMs last ticked, m
    dt: float


class PhysicsBased:
    """The paper's network: it gives σ0 and σ1 to the LuGre law of Eqs. 1 and 2."""

    widths: ClassVar = (16, 16, 48, 48)  # of the LSTMs

    @staticmethod
    def bounds(scales: Scales) -> list[tuple]:
        """A sigmoid keeps each output within its bounds; infinite ones leave it free."""
        return [(0.0, scales.sigma0), (0.0, scales.sigma1)]

    @staticmethod
    def start(law: LuGre) -> tuple[float, float]:
        """The outputs that an untrained network should give."""
        return law.sigma0, law.sigma1

    @staticmethod
    @register_jitable
    def step(outputs: Any, z: Any, now: Step) -> tuple:
        """The new state, the force, σ0 and σ1, in arithmetic that both JAX and Numba can run."""
        sigma0, sigma1 = outputs
        z, force = lugre_step(now.friction, sigma0, sigma1, z, now.v, now.dt)
        return z, force, sigma0, sigma1


class Incremental(PhysicsBased):
    """Keeps the bristles' force σ0 z, and not their deflection z, when σ0 changes."""

    @staticmethod
    @register_jitable
    def step(outputs: Any, elastic: Any, now: Step) -> tuple:
        sigma0, sigma1 = outputs
        z, force = lugre_step(now.friction, sigma0, sigma1, elastic / sigma0, now.v, now.dt)
        return sigma0 * z, force, sigma0, sigma1


class DataDriven:
    """Has no law: it gives the force over the capacity, and its slope in x until the next tick."""

    widths: ClassVar = (16, 16, 48, 48)

    @staticmethod
    def bounds(scales: Scales) -> list[tuple]:
        return [(-math.inf, math.inf), (0.0, scales.sigma0)]

    @staticmethod
    def start(law: LuGre) -> tuple[float, float]:
        return 0.0, law.sigma0

    @staticmethod
    @register_jitable
    def step(outputs: Any, unused: Any, now: Step) -> tuple:
        level, slope = outputs
        return unused, now.capacity * level + slope * now.since_tick, slope, 0.0


class Offline(DataDriven):
    """The data-driven network without its measured branch."""

    widths: ClassVar = (0, 48, 48, 48)


@dataclass(frozen=True)
class OnLaw:
    """Any law as the physics layer: the network gives each of its parameters."""

    law: Law

    def bounds(self, scales: Scales) -> list[tuple]:
        return list(self.law.parameters.values())

    def step(self, outputs: Any, state: Any, now: Step) -> tuple:
        """The law's step in JAX. Its fast form is `Law.run`."""
        return for_jax(self.law.step)(state, now.x, now.v, now.dt, *outputs)


KINDS: dict[str, Any] = {
    "physics-based": PhysicsBased,
    "incremental": Incremental,
    "data-driven": DataDriven,
    "offline": Offline,
}
