"""A device's force law: one step function, and the bounds of its parameters."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from types import FunctionType
from typing import Any

import numpy as np
from numba import njit
from numba.core.errors import NumbaError
from numba.np.unsafe.ndarray import to_fixed_tuple
from numpy.typing import ArrayLike

from hybridlab.arrays import Array
from hybridlab.errors import InputError, check_choice, check_number
from hybridlab.jit import jit
from hybridlab.mechanics.backends import for_numba, with_globals
from hybridlab.mechanics.device import NumericalDevice
from hybridlab.mechanics.unit_slips import LONGEST_STROKE, check_motion


class Law:
    """A force law of your own, to fit with `fit_damper` or to put under a network.

    Parameters
    ----------
    step
        A function `step(state, x, v, dt, first_parameter, ...)` that returns the new state and the
        force (N), after a step of `dt` (s) at the velocity v (m/s) to the deformation x (m). It
        may call NumPy, `math` and other such functions. To train a network through it, choose with
        `np.where` and not with `if`.
    parameters
        Each parameter's bounds `(low, high)` in SI, or one number to hold it fixed. Positive bounds
        are searched on a logarithmic scale.
    rest
        The state at the start: a number, or a tuple of them.
    levels
        The parameters that are in proportion to a damper's stated capacity, if it has one.

    Examples
    --------
    Dahl's friction, whose state is its force:

    >>> import hybridlab as hl
    >>> import numpy as np
    >>> def dahl(force, x, v, dt, stiffness, slip):
    ...     force = (force + stiffness * v * dt) / (1 + stiffness * abs(v) * dt / slip)
    ...     return force, force
    >>> law = hl.Law(dahl, {"stiffness": (1e5, 1e8), "slip": (1e2, 1e5)})
    >>> round(law.force(np.linspace(0, 0.05, 500), 0.001, stiffness=4e6, slip=9e3)[-1])
    9000
    """

    def __init__(
        self,
        step: Callable,
        parameters: Mapping[str, tuple[float, float] | float],
        rest: float | tuple[float, ...] = 0.0,
        levels: Sequence[str] = (),
    ) -> None:
        step = getattr(step, "py_func", step)  # one that Numba has compiled already
        if not isinstance(step, FunctionType) or not isinstance(parameters, Mapping):
            raise InputError("a law takes a plain function, and a dict of its parameters' bounds")
        names = list(inspect.signature(step).parameters)[4:]
        if set(names) != set(parameters) or not names:
            raise InputError(
                f"after (state, x, v, dt), {step.__name__} takes {names}, "
                f"but there are bounds for {list(parameters)}"
            )
        self.step, self.name = step, step.__name__
        self.parameters = {name: _bounds(name, parameters[name]) for name in names}
        state = tuple(check_number("rest", value) for value in np.ravel(rest))
        self.rest: Any = state if np.ndim(rest) else state[0]
        self.levels = tuple(check_choice("parameter", name, names) for name in levels)

    def __repr__(self) -> str:
        return f"Law({self.name}, {self.parameters}, rest={self.rest}, levels={self.levels})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Law) and (self.step, repr(self)) == (other.step, repr(other))

    def __hash__(self) -> int:
        return hash((self.step, repr(self)))

    def within(self, **parameters: tuple[float, float] | float) -> "Law":
        """The same law, with other bounds or fixed values for some of its parameters."""
        return Law(self.step, self.parameters | parameters, self.rest, self.levels)

    def between(self, shares: ArrayLike) -> Array:
        """The parameters that lie at these shares, from 0 to 1, of the way between their bounds."""
        low, high = np.array(list(self.parameters.values())).T
        ratio = np.divide(high, low, out=np.ones_like(low), where=low > 0)
        return np.where(low > 0, low * ratio ** np.asarray(shares), low + (high - low) * shares)

    def shares(self, values: ArrayLike) -> Array:
        """The inverse of `between`. A fixed parameter lies half way."""
        shares = []
        for value, (low, high) in zip(np.ravel(values), self.parameters.values(), strict=True):
            scale: Any = np.log if low > 0 else float
            along = scale(np.clip(value, low, high)) - scale(low)
            shares.append(along / (scale(high) - scale(low)) if high > low else 0.5)
        return np.array(shares)

    def ordered(self, values: Mapping[str, float]) -> Array:
        """Values by name, in the order of the step's arguments. Fixed ones may be left out."""
        given = {name: low for name, (low, high) in self.parameters.items() if low == high}
        given |= {check_choice("parameter", n, self.parameters): v for n, v in values.items()}
        return np.array([check_number(name, given.get(name)) for name in self.parameters])

    def force(self, deformation: ArrayLike, dt: float, **values: float) -> Array:
        """The force (N) along a history (m) with time step `dt` (s), from rest, at these values."""
        x, dt = check_motion(deformation, dt, LONGEST_STROKE)
        return self.run(self.ordered(values)[None], x, dt, self.rest, x[0])[0]

    def substructure(self, **values: float) -> NumericalDevice:
        """A device at rest with these values of the parameters, for a simulation."""
        row = self.ordered(values)
        settings = dict(zip(self.parameters, row.tolist(), strict=True))
        return NumericalDevice(partial(self._advance, row[None]), self.rest, self.name, settings)

    def run(self, values: Array, x: Array, dt: float, state: Any, previous: float) -> tuple:
        """The force at each x, the state before each, and the last state.

        `values` has one row of parameters, or one for each step. `previous` is the x before.
        """
        try:
            return _compiled(self.step, len(self.parameters))(values, x, dt, state, previous)
        except NumbaError as error:
            raise InputError(
                f"{self.name} cannot be compiled. It must return a state like rest={self.rest} "
                f"and a force, and use only arithmetic, NumPy and math. Numba says: {error}"
            ) from None

    def _advance(self, values: Array, state: Any, previous: float, x: Array, dt: float) -> tuple:
        force, _, state = self.run(values, x, dt, state, previous)
        return np.array((force, x)), state

    def steepest(self, values: Array, x: Array, dt: float) -> tuple[float, float]:
        """The largest stiffness (N/m) and damping (N s/m) that the law shows along a history.

        The velocity is changed by a tenth of its peak, in an instant and over a step. Damping
        answers both alike, and stiffness only the second.
        """
        states, speeds = self.run(values, x, dt, self.rest, x[0])[1], np.diff(x, prepend=x[0]) / dt
        change, instant, slopes = np.abs(speeds).max() / 10 or 1e-3, dt / 1000, [(0.0, 0.0)]
        for i in range(1, len(x), len(x) // 100 + 1):
            state = tuple(states[i]) if isinstance(self.rest, tuple) else states[i, 0]
            for v, dv in ((0.0, change), (0.0, -change), (speeds[i], change)):
                (a, b), (c, d) = (
                    [
                        self.step(state, x[i - 1] + u * h, u, h, *values[i % len(values)])[1]
                        for u in (v, v + dv)
                    ]
                    for h in (instant, dt)
                )
                slopes.append(((d - c - b + a) / (dv * (dt - instant)), (b - a) / dv))
        stiffness, damping = np.max(slopes, axis=0)
        return float(stiffness), float(damping)

    def describe(self) -> dict[str, Any]:
        """What a file keeps of the law. It holds no code, but forces by which to know it again."""
        state, values, forces = self.rest, self.between(0.6), []
        for phase in np.arange(60) / 4:  # a sine that grows from 0.1 mm to 0.1 m
            size = 1e-4 * 1.6**phase
            state, force = self.step(
                state, size * np.sin(phase), size * np.cos(phase), 0.25, *values
            )
            forces.append(float(np.nan_to_num(force)))
        return {
            "name": self.name,
            "module": "hybridlab" if _is_built_in(self.step) else None,
            "parameters": self.parameters,
            "rest": self.rest,
            "levels": self.levels,
            "forces": forces[3::4],
        }


def _is_built_in(step: Callable) -> bool:
    return (step.__module__ or "").startswith("hybridlab.")


def _bounds(name: str, bounds: Any) -> tuple[float, float]:
    pair = [bounds, bounds] if np.ndim(bounds) == 0 else list(bounds)
    if len(pair) != 2:
        raise InputError(f"{name} takes bounds (low, high) or one fixed number, not {bounds!r}")
    low = check_number(f"the lower bound of {name}", pair[0])
    return low, check_number(f"the upper bound of {name}", pair[1], low)


_STEP: Any = None  # `_compiled` gives these two their values, in a copy of `_run` for each law
_COUNT = 0


def _run(values: Array, x: Array, dt: float, state: Any, previous: float) -> tuple:
    force, states = np.empty(len(x)), np.empty((len(x), np.asarray(state).size))
    for i in range(len(x)):
        states[i] = state
        parameters: Any = to_fixed_tuple(values[i % len(values)], _COUNT)  # type: ignore[call-arg]
        state, force[i] = _STEP(state, x[i], (x[i] - previous) / dt, dt, *parameters)
        previous = x[i]
    return force, states, state


@cache
def _compiled(step: Callable, count: int) -> Callable:
    run = with_globals(_run, _STEP=for_numba(step), _COUNT=count)
    if not _is_built_in(step):
        return njit(run)
    run.__qualname__ = f"run.{step.__name__}"  # Numba tells cached functions apart by name
    return jit(step.__module__)(run)
