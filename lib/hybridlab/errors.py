"""The package's errors, and the checks of input that raise them."""

import math
import os
import re
import sys
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any

# What could move a terminal's cursor, change its colours or turn its text round.
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The text with its control characters spelt out, so that a terminal shows them."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


class InputError(ValueError):
    """Input that cannot be used. It is a `ValueError`, and its message names the cause.

    Examples
    --------
    >>> import hybridlab as hl
    >>> try:
    ...     hl.Sensor(noise=-1)
    ... except hl.InputError as error:
    ...     print(error)
    noise must be at least 0, not -1
    """

    def __str__(self) -> str:
        return printable(super().__str__())  # it may quote a user's file


class SimulationError(RuntimeError):
    """A simulation that could not go on. A part may raise it too, as an interlock would.

    Attributes
    ----------
    history : xarray.Dataset
        The run's result, up to the step before.
    stopped_by : str
        The kind of stop: "collapse", "divergence", "inaccuracy", "lateness", "error", or
        "interlock" if the part that raised it named none. The history has the same attribute.

    Examples
    --------
    >>> import numpy as np
    >>> import hybridlab as hl
    >>> rig = hl.Part("rig", hl.Actuator(stroke=0.01).drive(hl.Springs(100.0)), 1)
    >>> try:
    ...     hl.simulate(hl.Model(1, 0, 100), [rig], np.ones((1000, 1)), dt=0.001)
    ... except hl.SimulationError as stop:
    ...     print(stop, "after", stop.history.sizes["time"], "steps:", stop.stopped_by)
    stopped at 0.1... s: the actuator hit its stroke limit of ±10 mm after 1... steps: interlock
    """

    def __init__(self, message: str, history: Any = None, *, stopped_by: str | None = None) -> None:
        super().__init__(message)
        self.history, self.stopped_by = history, stopped_by


def warn(message: str) -> None:
    """Warn at the user's own line, however deep in the package the cause was found."""
    package, frame, level = os.path.dirname(__file__) + os.sep, sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith((package, "<string>")):
        frame, level = frame.f_back, level + 1
    warnings.warn(printable(message), stacklevel=level)


@contextmanager
def naming(what: object) -> Iterator[None]:
    """Put a name, such as a file's, before the message of any InputError."""
    try:
        yield
    except InputError as error:
        error.args = (f"{what}: {error}",)
        raise


def unwrap_interrupt(error: BaseException) -> BaseException:
    """Ctrl-C during a call of compiled code arrives as the cause of a `SystemError`."""
    cause: BaseException | None = error
    while isinstance(cause, SystemError):
        cause = cause.__cause__
    return cause if isinstance(cause, KeyboardInterrupt | SystemExit) else error


def check_number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """Return `value` as a finite float in [low, high]."""
    if getattr(value, "shape", None) == ():  # NumPy and xarray scalars
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}")
    if not low <= float(value) <= high:
        allowed = f"at least {low:g}" if high == math.inf else f"between {low:g} and {high:g}"
        raise InputError(f"{name} must be {allowed}, not {value!r}")
    return float(value)


def check_positive(name: str, value: Any) -> float:
    """Return `value` as a finite float above zero."""
    number = check_number(name, value)
    if number <= 0:
        raise InputError(f"{name} must be positive, not {value!r}")
    return number


def check_count(name: str, value: Any, low: int = 1) -> int:
    """Return `value` as a whole number of at least `low`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < low:
        raise InputError(f"{name} must be a whole number of at least {low}, not {value!r}")
    return int(value)


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    """Return `value` if it is one of `choices`; otherwise name the nearest."""
    if isinstance(value, str) and value in choices:
        return value
    message = f"unknown {name} {value!r}"
    by_lower = {choice.lower(): choice for choice in choices}
    for nearest in get_close_matches(str(value).lower(), by_lower, n=1, cutoff=0):
        message += f"; the nearest is {by_lower[nearest]!r}"
    if 1 < len(choices) <= 8:
        message += f" (choose from {', '.join(choices)})"
    raise InputError(message)
