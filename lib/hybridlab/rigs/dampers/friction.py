"""Models of the friction damper, and the files of every damper model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from hybridlab.arrays import Array
from hybridlab.errors import InputError, check_choice, check_number, check_positive
from hybridlab.files import bundled
from hybridlab.mechanics.law import READINGS, Law
from hybridlab.mechanics.laws import MissingLawError, stored_law
from hybridlab.mechanics.lugre import LuGre, LuGreDamper, check_lugre, lugre_run
from hybridlab.mechanics.unit_slips import check_capacity
from hybridlab.rigs.dampers.devices import BoucWen, FittedLaw, Viscous
from hybridlab.rigs.dampers.drum import Drum, DrumParameters
from hybridlab.rigs.dampers.emulator import DamperParameters, FrictionDamperRig, check_parameters
from hybridlab.rigs.dampers.model import Damper
from hybridlab.simulation.substructure import Bounds, Substructure
from hybridlab.stored import read_stored, write_stored

BUNDLED = ("measured", "ensemble", "emulator", "lugre")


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

    def substructure(self, capacity: float | None = None) -> LuGreDamper:
        damper = LuGreDamper((self if capacity is None else self.at(capacity)).law)
        damper.bounds = self.bounds
        return damper

    def save(self, path: str | Path, **notes: Any) -> None:
        content = {"notes": notes, "capacity": self.capacity, "parameters": self.law._asdict()}
        write_stored(path, "lugre", content)

    def _force(self, deformation: Array, dt: float, initial_force: float) -> Array:
        return lugre_run(self.law, deformation, dt, initial_force)


@dataclass(frozen=True)
class Emulator(Damper):
    """The emulator: a mechanical model of the damper, with slack, bands and a drum."""

    parameters: DamperParameters

    @property
    def bounds(self) -> Bounds:
        return self.parameters.bounds

    def substructure(self, capacity: float | None = None, seed: Any = None) -> FrictionDamperRig:
        """One test at this capacity (N). A `seed` adds scatter, ringing and sensor noise."""
        return FrictionDamperRig(self.parameters, capacity, seed)

    def save(self, path: str | Path, **notes: Any) -> None:
        write_stored(path, "emulator", {"notes": notes, "parameters": self.parameters._asdict()})

    def _force(self, deformation: Array, dt: float, initial_force: float) -> Array:
        rig = FrictionDamperRig(self.parameters, initial_force=initial_force)
        return rig.run(deformation, dt)[:, 0]


@dataclass(frozen=True)
class Ensemble(Damper):
    """The mean force of several noise-free emulators. Like each, it is bounded and dissipative."""

    members: tuple[DamperParameters, ...]

    @property
    def bounds(self) -> Bounds:
        return Bounds(*np.max([Emulator(member).bounds for member in self.members], axis=0))

    def substructure(self, capacity: float | None = None) -> Substructure:
        own = np.array([member.capacity_negative for member in self.members])
        own *= check_capacity(capacity, own.mean()) / own.mean()
        return _Mean(list(map(FrictionDamperRig, self.members, own)), self.bounds)

    def save(self, path: str | Path, **notes: Any) -> None:
        members = [member._asdict() for member in self.members]
        write_stored(path, "ensemble", {"notes": notes, "members": members})

    def _force(self, deformation: Array, dt: float, initial_force: float) -> Array:
        forces = [Emulator(p)._force(deformation, dt, initial_force) for p in self.members]
        return np.mean(forces, axis=0)


class _Mean:
    channels: ClassVar = READINGS
    evidence = "emulated"

    def __init__(self, rigs: Sequence[FrictionDamperRig], bounds: Bounds) -> None:
        self._rigs, self.bounds, self.readings = rigs, bounds, np.zeros(2)

    def step(self, deformation: Array, dt: float) -> float:
        force = sum(rig.step(deformation, dt) for rig in self._rigs) / len(self._rigs)
        self.readings = np.array([force, deformation[0]])
        return force


def load_damper(name: str | Path, law: Law | None = None) -> Any:
    """Open a bundled model of the real damper at 36 lb of pretension, or a saved model.

    Parameters
    ----------
    name
        "measured" predicts the laboratory's forces best, "emulator" stands in for the device in
        simulations, and "lugre" is the best constant LuGre law. "ensemble" is the mean of four
        emulators, which release 0.1.0 called "measured". Or a file that `save` wrote.
    law
        Your own `Law`, if the model was fitted with one. A file holds no code.

    Returns
    -------
    Damper
        It has `force`, `substructure`, `bounds` and `save`.

    Examples
    --------
    >>> import hybridlab as hl
    >>> import numpy as np
    >>> deformation = 0.02 * np.sin(np.pi * np.arange(4096) / 1024)  # m
    >>> force = hl.load_damper("measured").force(deformation, dt=1 / 1024)
    >>> print(f"{force.max() / 1e3:.0f} kN")
    14 kN
    """
    path = Path(name)
    if name in BUNDLED or not (path.suffix or path.is_file()):
        path = bundled("data", f"{check_choice('damper', name, BUNDLED)}.json")
    kinds = ("drum", "ensemble", "emulator", "lugre", "viscous", "bouc-wen", "law")
    try:
        with read_stored(path, *kinds) as (kind, content):
            return _from_stored(kind, content, law)
    except MissingLawError as error:
        raise InputError(f"{path} {error}") from None


def _from_stored(kind: str, content: dict[str, Any], law: Law | None) -> Damper:
    if kind == "drum":
        return Drum(tuple(DrumParameters(**p) for p in content["members"]))
    if kind == "ensemble":
        if not content["members"]:
            raise InputError("it has no members")
        return Ensemble(tuple(check_parameters(DamperParameters(**p)) for p in content["members"]))
    parameters = content["parameters"]
    if kind == "emulator":
        return Emulator(check_parameters(DamperParameters(**parameters)))
    if kind == "lugre":
        capacity = check_positive("capacity", content["capacity"])
        return ConstantLuGre(check_lugre(LuGre(**parameters)), capacity)
    if kind == "law":
        law = stored_law(content["law"], law)
        values = {n: check_number(n, parameters[n], *ends) for n, ends in law.parameters.items()}
        bounds = Bounds(*(check_number("bounds", value, 0) for value in content["bounds"]))
        return FittedLaw(law, values, bounds)
    return Viscous(**parameters) if kind == "viscous" else BoucWen(**parameters)
