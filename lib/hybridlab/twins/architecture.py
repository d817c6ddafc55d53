"""The OCP-NN as the paper draws it (Figs. 2 and 3), and its physics layers.

    measured F, x, T1, T2 → LSTM 16 ┐
                                    ├→ LSTM 48 → LSTM 48 → dense 2 → σ0, σ1 → LuGre layer → force
    own x and its rate    → LSTM 16 ┘

The LSTMs tick more slowly than the controller, and the physics layer runs at every step. Between
ticks the outputs hold or, in a smooth network, ramp from the last tick's to this one's. `forward`
puts the layers together plainly, for training, and `stepping` is the fast form of the same, for
simulations. Both run the very equations of the classes below.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numba.extending import register_jitable

from hybridlab.arrays import Array
from hybridlab.errors import check_choice, check_number, check_positive
from hybridlab.jit import jit
from hybridlab.mechanics.backends import for_jax
from hybridlab.mechanics.law import Law
from hybridlab.mechanics.laws import stored_law
from hybridlab.mechanics.lugre import LuGre, check_lugre, lugre_force, lugre_step

LSTMS = ("measured", "own", "first", "second")
SIGMAS = {"sigma0": ("N/m", "bristle stiffness σ0"), "sigma1": ("N s/m", "microdamping σ1")}


def weight_shapes(widths: Sequence[int], channels: int, outputs: int) -> dict[str, tuple[int, int]]:
    """An LSTM's rows are its inputs, its state and its bias; its columns the gates i, f, g, o."""
    measured, own, first, second = widths
    inputs = (channels, 2, measured + own, first)
    shapes = {
        name: (size + width + 1, 4 * width)
        for name, size, width in zip(LSTMS, inputs, widths, strict=True)
    }
    return shapes | {"dense": (second + 1, outputs)}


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

    capacity: Any  # N
    x: Any  # m
    v: Any  # m/s
    since_tick: Any  # travel since the LSTMs last ticked, m
    dt: float


class PhysicsLayer(ABC):
    """The last layer of a network, which turns its outputs into a force."""

    kind: ClassVar[str]  # its name in a file
    can_ramp: ClassVar = True  # whether the outputs may ramp from tick to tick
    # Whether a gradient is quicker if it computes the step's terms again than if it stores them.
    recomputed: ClassVar = False
    capacity: float  # the nominal slip force at which its levels hold, N

    @property
    def rest(self) -> Any:
        """The state at the start."""
        return 0.0

    @property
    def reports(self) -> dict[str, tuple[str, str]]:
        """The units and long name of each parameter that is recorded with the force."""
        return SIGMAS

    @property
    def levels(self) -> list[int]:
        """The outputs that are in proportion to the capacity."""
        return []

    @abstractmethod
    def bounds(self, scales: Scales) -> list[tuple[float, float]]:
        """A sigmoid keeps each output within its bounds; infinite ones leave it free."""

    @abstractmethod
    def step(self, outputs: Sequence[Any], state: Any, now: Step) -> tuple[Any, Any]:
        """The new state and the force: the plain form, in JAX."""

    @abstractmethod
    def compiled(self, capacity: float) -> Callable:
        """The fast form: many steps at once, at this capacity (N).

        It takes (outputs, x, since_tick, dt, state, the x before, table), with a row for each step.
        It fills the table with the force and the parameters that it `reports`, and returns the
        last state.
        """

    @abstractmethod
    def constant_force(self, baseline: Any, x: Any, dt: float, capacity: float) -> Array:
        """The force along a history, with the constant parameters `baseline` and no network."""

    @abstractmethod
    def entries(self, baseline: Any) -> dict[str, Any]:
        """What a file keeps of the layer and of its baseline."""


@dataclass(frozen=True)
class PaperLayer(PhysicsLayer):
    """A layer of the authors' papers. It has two outputs, and knows the friction damper."""

    friction: LuGre  # Fc, Fs and vs
    capacity: float
    widths: ClassVar = (16, 16, 48, 48)  # of the LSTMs before it

    @staticmethod
    @abstractmethod
    def equations(friction: LuGre, outputs: Any, state: Any, now: Step) -> tuple:
        """The new state, the force, σ0 and σ1, in arithmetic that both JAX and Numba can run."""

    @abstractmethod
    def first_outputs(self) -> tuple[float, float]:
        """What an untrained network should give."""

    def step(self, outputs: Sequence[Any], state: Any, now: Step) -> tuple[Any, Any]:
        friction = self.friction.scaled(now.capacity / self.capacity)
        return self.equations(friction, outputs, state, now)[:2]

    def compiled(self, capacity: float) -> Callable:
        friction = self.friction.scaled(capacity / self.capacity)
        return partial(_loop_of(self.equations), np.array([*friction, capacity], dtype=float))

    def constant_force(self, baseline: LuGre, x: Any, dt: float, capacity: float) -> Array:
        return lugre_force(baseline.scaled(capacity / self.capacity), x, dt)

    def entries(self, baseline: LuGre) -> dict[str, Any]:
        return {"friction": self.friction._asdict(), "baseline": baseline._asdict()}


class PhysicsBased(PaperLayer):
    """The paper's network: it gives σ0 and σ1 to the LuGre law of Eqs. 1 and 2."""

    kind = "physics-based"

    @staticmethod
    @register_jitable
    def equations(friction: LuGre, outputs: Any, z: Any, now: Step) -> tuple:
        sigma0, sigma1 = outputs
        z, force = lugre_step(friction, sigma0, sigma1, z, now.v, now.dt)
        return z, force, sigma0, sigma1

    def bounds(self, scales: Scales) -> list[tuple[float, float]]:
        return [(0.0, scales.sigma0), (0.0, scales.sigma1)]

    def first_outputs(self) -> tuple[float, float]:
        return self.friction.sigma0, self.friction.sigma1


class Incremental(PhysicsBased):
    """Keeps the bristles' force σ0 z, and not their deflection z, when σ0 changes."""

    kind = "incremental"

    @staticmethod
    @register_jitable
    def equations(friction: LuGre, outputs: Any, elastic: Any, now: Step) -> tuple:
        sigma0, sigma1 = outputs
        z, force = lugre_step(friction, sigma0, sigma1, elastic / sigma0, now.v, now.dt)
        return sigma0 * z, force, sigma0, sigma1


class DataDriven(PaperLayer):
    """Has no law: it gives the force over the capacity, and its slope in x until the next tick."""

    kind = "data-driven"
    can_ramp = False

    @staticmethod
    @register_jitable
    def equations(friction: LuGre, outputs: Any, unused: Any, now: Step) -> tuple:
        level, slope = outputs
        return unused, now.capacity * level + slope * now.since_tick, slope, 0.0

    def bounds(self, scales: Scales) -> list[tuple[float, float]]:
        return [(-math.inf, math.inf), (0.0, scales.sigma0)]

    def first_outputs(self) -> tuple[float, float]:
        return 0.0, self.friction.sigma0


class Offline(DataDriven):
    """The data-driven network without its measured branch."""

    kind = "offline"
    widths = (0, 48, 48, 48)


@dataclass(frozen=True)
class LawLayer(PhysicsLayer):
    """Any law: the network gives each of its parameters."""

    law: Law
    capacity: float
    kind = "law"
    recomputed = True

    def step(self, outputs: Sequence[Any], state: Any, now: Step) -> tuple[Any, Any]:
        return for_jax(self.law.step)(state, now.x, now.v, now.dt, *outputs)

    def compiled(self, capacity: float) -> Callable:
        run, free = self.law.run, np.flatnonzero([n in self.reports for n in self.law.parameters])

        def loop(
            outputs: Array, x: Array, _: Array, dt: float, state: Any, before: float, table: Array
        ) -> Any:
            table[:, 0], _, state = run(outputs, x, dt, state, before)
            table[:, 1:] = outputs.take(free, axis=1)
            return state

        return loop

    @property
    def rest(self) -> Any:
        return self.law.rest

    @property
    def reports(self) -> dict[str, tuple[str, str]]:
        free = [name for name, (low, high) in self.law.parameters.items() if low < high]
        return {name: SIGMAS.get(name, ("SI", name)) for name in free}

    @property
    def levels(self) -> list[int]:
        return [i for i, name in enumerate(self.law.parameters) if name in self.law.levels]

    def bounds(self, scales: Scales) -> list[tuple[float, float]]:
        return list(self.law.parameters.values())

    def constant_force(self, baseline: dict, x: Any, dt: float, capacity: float) -> Array:
        levels = {name: baseline[name] * capacity / self.capacity for name in self.law.levels}
        return self.law.force(x, dt, **baseline | levels)

    def entries(self, baseline: dict) -> dict[str, Any]:
        return {"law": self.law.describe(), "baseline": baseline}


PAPER_LAYERS = {each.kind: each for each in (PhysicsBased, Incremental, DataDriven, Offline)}


def paper_layer(kind: str, friction: LuGre, capacity: float) -> PaperLayer:
    """One of the papers' layers, by name."""
    layer: Any = PAPER_LAYERS[check_choice("network kind", kind, PAPER_LAYERS)]
    return layer(friction, check_positive("capacity", capacity))


def stored_layer(content: Mapping[str, Any], given: Law | None) -> tuple[PhysicsLayer, Any]:
    """The layer and the baseline of a network's file. A user's own law must be `given` again."""
    baseline, capacity = content["baseline"], check_positive("capacity", content["capacity"])
    if content["kind"] == LawLayer.kind:
        law = stored_law(content["law"], given)
        values = {n: check_number(n, baseline[n], *ends) for n, ends in law.parameters.items()}
        return LawLayer(law, capacity), values
    friction = check_lugre(LuGre(**content["friction"]))
    return paper_layer(content["kind"], friction, capacity), check_lugre(LuGre(**baseline))


@cache
def _loop_of(equations: Callable) -> Callable:
    """The loop over time steps, compiled around the equations of a `PaperLayer`."""

    def loop(
        p: Array, outputs: Array, x: Array, since_tick: Array, dt: float, z: float, before: float,
        table: Array,
    ) -> float:  # fmt: skip
        friction, capacity = LuGre(p[0], p[1], p[2], p[3], p[4], p[5], p[6], p[7]), p[8]
        for i in range(len(x)):
            now = Step(capacity, x[i], (x[i] - before) / dt, since_tick[i], dt)
            z, table[i, 0], table[i, 1], table[i, 2] = equations(friction, outputs[i], z, now)
            before = x[i]
        return z

    # Numba tells cached functions apart by name.
    loop.__qualname__ = f"loop.{equations.__qualname__}"
    return jit()(loop)
