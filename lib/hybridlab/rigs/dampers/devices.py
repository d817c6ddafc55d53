"""Devices that follow a formula: LuGre, viscous, Bouc–Wen, and a law of one's own."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from hybridlab.arrays import Array
from hybridlab.errors import InputError, check_number, check_positive
from hybridlab.mechanics.device import NumericalDevice
from hybridlab.mechanics.law import Law
from hybridlab.mechanics.laws import BOUC_WEN, VISCOUS
from hybridlab.mechanics.lugre import LuGre, lugre_run
from hybridlab.mechanics.unit_slips import LONGEST_STROKE, check_capacity
from hybridlab.rigs.dampers.damper import Damper
from hybridlab.simulation.substructure import Bounds
from hybridlab.stored import write_stored


@dataclass(frozen=True)
class ConstantLuGre(Damper):
    """A LuGre law, and the nominal capacity (N) at which it holds."""

    law: LuGre
    capacity: float
    evidence = "formula"

    @property
    def bounds(self) -> Bounds:
        # On a reversal the bristles unload at twice their stiffness.
        return Bounds(2 * self.law.sigma0, 2 * self.law.sigma1 + self.law.sigma2)

    def at(self, capacity: float) -> "ConstantLuGre":
        """The same law at another capacity (N)."""
        factor = check_capacity(capacity, self.capacity) / self.capacity
        return ConstantLuGre(self.law.scaled(factor), capacity)

    def substructure(self, capacity: float | None = None) -> NumericalDevice:
        law = LuGre(*map(float, (self if capacity is None else self.at(capacity)).law))
        device = NumericalDevice(partial(lugre_run, np.array(law)), 0.0, "LuGre", law._asdict())
        device.bounds = self.bounds
        return device

    def save(self, path: str | Path, **notes: Any) -> None:
        content = {"notes": notes, "capacity": self.capacity, "parameters": self.law._asdict()}
        write_stored(path, "lugre", content)

    def _force(self, deformation: Array, dt: float, initial_force: float) -> Array:
        device = self.substructure()
        device.state = initial_force / self.law.sigma0
        return device.run(deformation, dt)[0]


class LawDamper(Damper):
    """A `Law` with constant parameters."""

    evidence = "formula"
    stroke = LONGEST_STROKE
    law: Law

    @property
    def values(self) -> dict[str, float]:
        """The law's parameters, by name."""
        return {name: getattr(self, name) for name in self.law.parameters}

    def substructure(self, capacity: float | None = None) -> NumericalDevice:
        if capacity is not None:
            raise InputError(f"a {self.law.name} device has no capacity to set: leave it out")
        device = self.law.substructure(**self.values)
        device.bounds = self.bounds
        return device

    def _force(self, deformation: Array, dt: float, initial_force: float) -> Array:
        values = self.law.ordered(self.values)[None]
        return self.law.run(values, deformation, dt, self.law.rest, deformation[0])[0]


@dataclass(frozen=True)
class Viscous(LawDamper):
    """A fluid viscous damper, F = C sign(v) |v|^α. It has `force`, `substructure` and `save`.

    The velocity is that over the latest time step, as a simulation gives it.

    Parameters
    ----------
    coefficient
        C, in N (s/m)^α: the force at 1 m/s.
    exponent
        α, which is 1 for a linear dashpot and 0.2 to 0.6 for most dampers in buildings.

    Examples
    --------
    >>> import hybridlab as hl
    >>> import numpy as np
    >>> damper = hl.Viscous(coefficient=2e5, exponent=0.5)
    >>> ramp = 0.25 * np.arange(100) / 1000  # m, at 0.25 m/s
    >>> print(f"{damper.force(ramp, dt=0.001)[-1]:.0f} N")
    100000 N
    """

    coefficient: float
    exponent: float = 1.0
    law: ClassVar[Law] = VISCOUS  # type: ignore[misc]

    def __post_init__(self) -> None:
        object.__setattr__(self, "coefficient", check_positive("coefficient", self.coefficient))
        object.__setattr__(self, "exponent", check_number("exponent", self.exponent, 0.01, 3))

    @property
    def bounds(self) -> Bounds:
        """`bounds_at` 20 mm/s, or at 1 m/s if the damping grows with the speed."""
        return self.bounds_at(0.02 if self.exponent < 1 else 1.0)

    def bounds_at(self, speed: float) -> Bounds:
        """No stiffness, and the larger of the secant and the tangent damping at `speed` (m/s).

        With α < 1 the damping has no bound at rest. An explicit integrator is then stable above
        this speed, and may chatter below it. A lower speed acts as more added mass.
        """
        secant = self.coefficient * check_positive("speed", speed) ** (self.exponent - 1)
        return Bounds(0.0, max(self.exponent, 1) * secant)

    def substructure(self, capacity: float | None = None) -> NumericalDevice:
        device: Any = super().substructure(capacity)
        # With these, `shake` solves it implicitly, or else bounds it at the record's own speed.
        device.power_law, device.bounds_at = (self.coefficient, self.exponent), self.bounds_at
        return device

    def save(self, path: str | Path, **notes: Any) -> None:
        write_stored(path, "viscous", {"notes": notes, "parameters": asdict(self)})


@dataclass(frozen=True)
class BoucWen(LawDamper):
    """A yielding device, after Bouc and Wen (1976). It has `force`, `substructure` and `save`.

    F = α k x + (1 − α) Fy z + c v, with ż = (k v / Fy) (1 − |z|ⁿ (β sign(v z) + γ)). With
    γ = 1 − β, z lies between −1 and 1. A history's first deformation counts as x = 0.

    Parameters
    ----------
    stiffness
        The initial stiffness k, N/m.
    yield_force
        Fy, N. It is the device's `capacity`.
    hardening
        α, the stiffness after yield over k.
    exponent
        n, at least 1. The larger it is, the sharper the yield.
    beta
        β. The hysteretic part unloads at 2β times its initial stiffness.
    damping
        A dashpot c in parallel, N s/m.

    Examples
    --------
    >>> import hybridlab as hl
    >>> import numpy as np
    >>> brace = hl.BoucWen(stiffness=1e7, yield_force=2e4, hardening=0.05)
    >>> print(f"{brace.force(np.linspace(0, 0.02, 200), dt=0.01)[-1] / 1e3:.1f} kN")
    29.0 kN
    """

    stiffness: float
    yield_force: float
    hardening: float = 0.0
    exponent: float = 2.0
    beta: float = 0.5
    damping: float = 0.0
    law: ClassVar[Law] = BOUC_WEN  # type: ignore[misc]

    def __post_init__(self) -> None:
        checked = {
            "stiffness": check_positive("stiffness", self.stiffness),
            "yield_force": check_positive("yield_force", self.yield_force),
            "hardening": check_number("hardening", self.hardening, 0, 0.999),
            "exponent": check_number("exponent", self.exponent, 1, 100),
            "beta": check_number("beta", self.beta, 0.01, 10),
            "damping": check_number("damping", self.damping, 0),
        }
        vars(self).update(checked)

    @property
    def bounds(self) -> Bounds:
        unloading = self.hardening + (1 - self.hardening) * max(2 * self.beta, 1)
        return Bounds(unloading * self.stiffness, self.damping)

    def substructure(self, capacity: float | None = None) -> NumericalDevice:
        device = replace(self, yield_force=check_capacity(capacity, self.yield_force))
        return LawDamper.substructure(device)

    def save(self, path: str | Path, **notes: Any) -> None:
        write_stored(path, "bouc-wen", {"notes": notes, "parameters": asdict(self)})

    def _force(self, deformation: Array, dt: float, initial_force: float) -> Array:
        z = np.clip(initial_force / ((1 - self.hardening) * self.yield_force), -1, 1)
        values = self.law.ordered(self.values)[None]
        return self.law.run(values, deformation - deformation[0], dt, float(z), 0.0)[0]


@dataclass(frozen=True)
class FittedLaw(LawDamper):
    """A law of one's own, as `fit_damper` returns it. It always starts from the law's `rest`.

    Its bounds are the most stiffness and damping that it showed along the tests.
    """

    law: Law
    fitted: dict[str, float]
    steepest: Bounds

    @property
    def values(self) -> dict[str, float]:
        return self.fitted

    @property
    def bounds(self) -> Bounds:
        return self.steepest

    def save(self, path: str | Path, **notes: Any) -> None:
        content = {"law": self.law.describe(), "parameters": self.fitted, "bounds": self.steepest}
        write_stored(path, "law", {"notes": notes} | content)
