"""What a run does with its parts: it wires, checks, describes and closes them."""

import dataclasses
import math
from collections.abc import Sequence
from contextlib import suppress
from numbers import Real
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import ArrayLike

from hybridlab.arrays import Array
from hybridlab.errors import InputError, SimulationError
from hybridlab.jit import jit
from hybridlab.simulation.substructure import Part, capabilities, is_substructure, layers

DIVERGED = 1e6  # m or rad: beyond any structure, yet far from overflow
# By id, since not every object has a hash: those that hold the state of a run that is over.
_SPENT: WeakValueDictionary[int, Any] = WeakValueDictionary()


def check_parts(parts: Sequence[Part], size: int) -> None:
    """The parts must fit the model, and no history may overwrite another in the result."""
    if not all(isinstance(part, Part) for part in parts):
        raise InputError("each part must be a Part(name, substructure, coupling)")
    if len({part.name for part in parts}) != len(parts) or not parts:
        raise InputError("a simulation needs at least one part, each with its own name")
    taken = {"input_energy", "kinetic_energy", "damping_energy", "energy_error"}
    taken |= {"step_time", "wall_time"}
    for part in parts:
        if part.coupling.shape[1] != size:
            raise InputError(f"the coupling of {part.name!r} must have {size} columns")
        channels = capabilities(part.substructure).channels
        for quantity in ("deformation", "force", "energy", "dof", *channels):
            if (name := f"{part.name}_{quantity}") in taken:
                raise InputError(f"two histories would be {name!r}: rename the part or its channel")
            taken.add(name)


class Wiring:
    """Between the integrator and the parts: deformations go out, and forces come back.

    It keeps the `deformations`, `forces` and `readings` of all parts, side by side.
    """

    def __init__(self, parts: Sequence[Part], size: int, steps: int, dt: float) -> None:
        self.parts, self.dt = parts, dt
        self.scatter = np.vstack([part.coupling for part in parts]).copy(order="C")
        self.gather = np.hstack([part.count * part.coupling.T for part in parts]).copy(order="C")
        sizes = [len(part.coupling) for part in parts]
        widths = [len(capabilities(part.substructure).channels) for part in parts]
        self.deformations, deformations = _side_by_side(steps, sizes)
        self.forces, forces = _side_by_side(steps, sizes)
        self.readings, readings = _side_by_side(steps, widths)
        logs = [log if log.size else None for log in readings]
        self.wires = list(zip(parts, deformations, forces, logs, strict=True))
        self.restoring = np.zeros(size)
        self.trials = [capabilities(part.substructure).trial for part in parts]

    def impose(self, i: int, u: Array) -> Array:
        """Take every part to step `i`, and return the restoring force until the next call."""
        if not _multiply(self.scatter, u, self.deformations[i]) < DIVERGED:
            raise SimulationError("the displacements diverged", stopped_by="divergence")
        for part, deformations, forces, log in self.wires:
            answer = part.substructure.step(deformations[i], self.dt)
            if i == 0:
                _check_answer(part, answer)
            if isinstance(answer, float):  # NumPy sets an item five times as fast as a row
                forces[i, 0] = answer
            else:
                forces[i] = answer
            if log is not None:
                log[i] = part.substructure.readings  # type: ignore[attr-defined]
        if not _multiply(self.gather, self.forces[i], self.restoring) < math.inf:
            largest = [np.abs(forces[i]).max() for _, _, forces, _ in self.wires]
            name = self.parts[int(np.argmax(largest))].name  # a NaN counts as the largest
            raise SimulationError(f"the force of {name!r} is not finite", stopped_by="error")
        return self.restoring

    def probe(self, u: Array) -> Array:
        """The restoring force at a trial displacement, which changes no part."""
        forces = []
        for part, trial in zip(self.parts, self.trials, strict=True):
            if trial is None:
                raise InputError(
                    f"{part.name!r} has no `trial` method: like a specimen, it cannot be "
                    "iterated on. Use an explicit integrator"
                )
            forces.append(trial(part.coupling @ u, self.dt))
        return self.gather @ np.hstack(forces)


def _side_by_side(steps: int, widths: Sequence[int]) -> tuple[Array, list[Array]]:
    """An empty history, and a view of each part's columns in it."""
    history = np.zeros((steps, sum(widths)))
    return history, np.hsplit(history, np.cumsum(widths)[:-1])


def _check_answer(part: Part, answer: ArrayLike) -> None:
    """NumPy would spread one force over many deformations, and take None for NaN."""
    given, due = 0 if answer is None else np.size(answer), len(part.coupling)
    if given != due:
        raise InputError(
            f"the step of {part.name!r} returned {given} forces for {due} deformations"
        )


@jit(fastmath={"reassoc"})
def _multiply(matrix: Array, vector: Array, product: Array) -> float:
    """Fill in the product, and return the length of `vector`: one call where NumPy needs two."""
    for i in range(len(product)):
        total = 0.0
        for j in range(len(vector)):
            total += matrix[i, j] * vector[j]
        product[i] = total
    square = 0.0
    for j in range(len(vector)):
        square += vector[j] ** 2
    return math.sqrt(square)


class Usage:
    """Refuses a substructure that keeps a state, if it serves in two places or in a second run.

    One keeps no state if it says that it is `stateless`, or if its attributes are mere numbers and
    text that stepping leaves as they were.
    """

    def __init__(self, parts: Sequence[Part]) -> None:
        self._uses = [(part.name, layer) for part in parts for layer in layers(part.substructure)]
        self._before = {id(layer): dict(getattr(layer, "__dict__", {})) for _, layer in self._uses}
        for name, layer in self._uses:
            if id(layer) in _SPENT:
                raise InputError(
                    f"the substructure of {name!r} still has the state of an earlier run: make a "
                    "new one for each run. To go on with it, give the earlier run close=False; if "
                    "it keeps no state, give it the attribute stateless = True"
                )
        self.check_shared()

    def check_shared(self) -> None:
        """Before a run, and again after it, when a number may have changed."""
        first: dict[int, str] = {}
        for name, layer in self._uses:
            if first.setdefault(id(layer), name) != name and self._remembers(layer):
                raise InputError(
                    f"{first[id(layer)]!r} and {name!r} are one and the same substructure: make "
                    "one for each. If it keeps no state, give it the attribute stateless = True"
                )

    def spend(self) -> None:
        """The run is over, and no other may start from the state that it left."""
        for _, layer in self._uses:
            if self._remembers(layer):
                with suppress(TypeError):  # not every object can be referred to weakly
                    _SPENT[id(layer)] = layer

    def _remembers(self, layer: Any) -> bool:
        if capabilities(layer).stateless:
            return False
        now = getattr(layer, "__dict__", None)
        plain = now is not None and all(isinstance(each, Real | str) for each in now.values())
        return not plain or now != self._before[id(layer)]


def check_watched(parts: Sequence[Part]) -> None:
    """Refuse a twin whose device the run does not step, if only inside a user's own wrapper."""
    stepped = [layer for part in parts for layer in layers(part.substructure)]
    for wrapper in [layer for layer in stepped if capabilities(layer).watched is None]:
        stepped += getattr(wrapper, "__dict__", {}).values()
    for part in parts:
        for layer in layers(part.substructure):
            watched = capabilities(layer).watched
            if is_substructure(watched) and not any(watched is each for each in stepped):
                raise InputError(
                    f"{part.name!r} watches a device that is not in this run: give it the very "
                    "substructure that the run steps, or that a wrapper holds as its `specimen`"
                )


def close_parts(parts: Sequence[Part]) -> list[BaseException]:
    """Close every part, whatever the others raise, and return what they raised.

    A wrapper that has `close` answers for its specimen.
    """
    closers, errors = {}, []
    for part in parts:
        for layer in layers(part.substructure):
            if callable(close := capabilities(layer).close):
                closers[id(layer)] = close
                break
    for close in closers.values():
        try:
            close()
        except BaseException as error:
            errors.append(error)
    return errors


def evidence(parts: Sequence[Part]) -> str:
    """What a run of these parts is evidence of. One that does not say may be a formula or a rig."""
    stated = {
        str(offers.evidence or ("unstated" if offers.watched is None else "formula"))
        for part in parts
        for offers in map(capabilities, layers(part.substructure))
    }
    if "unstated" in stated:
        return "unstated"
    return " and ".join(sorted(stated - {"formula"})) or "formula"


def describe(thing: Any) -> str:
    """Its own `repr`, or else its class and the numbers and settings among its attributes."""
    if isinstance(thing, np.ndarray):
        return repr(thing.tolist()) if thing.size <= 400 else f"an array of shape {thing.shape}"
    if type(thing).__repr__ is not object.__repr__ and not dataclasses.is_dataclass(thing):
        return repr(thing)
    settings = []
    for name, value in getattr(thing, "__dict__", {}).items():
        public = not name.startswith(("_", "readings"))
        if (
            name in ("specimen", "_seed")
            or _is_settings(value)
            or (public and isinstance(value, Real | np.ndarray))
            or (public and _is_settings(thing) and isinstance(value, str | tuple))
        ):
            settings.append(f"{name.lstrip('_')}={describe(value)}")
    return f"{type(thing).__name__.lstrip('_')}({', '.join(settings)})"


def _is_settings(thing: Any) -> bool:
    """Whether it is a dataclass or a named tuple."""
    return dataclasses.is_dataclass(type(thing)) or hasattr(type(thing), "_fields")
