"""A lesson's exercises: each runs apart from the lesson, and is then checked."""

import ast
import builtins
import inspect
import linecache
import math
import traceback
import warnings
from collections.abc import Callable
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from IPython import get_ipython
from IPython.display import display
from numpy.typing import ArrayLike

from hybridlab.arrays import Array

NOT_ATTEMPTED = "Not attempted yet. Fill in this cell, and run it again."
RIGHT = "Right."
CLOSE = "Close: give more digits."
NOT_YET = "Not yet."

CELL = "<exercise>"  # the file name of a student's code
ROUNDING = 0.05  # the largest share of an answer that is put down to rounding

# Factors that name their own cause, whether the answer is too large or too small by them.
SLIPS = {
    -1.0: "the sign is the wrong way round",
    2.0: "it is out by a factor of 2",
    2 * math.pi: "it is out by a factor of 2π, as between Hz and rad/s",
    100.0: "it is out by a factor of 100, as between a share and a percentage",
    1000.0: "it is out by a factor of 1000, so look at the units",
}

Checker = Callable[[Any], None]


class Exercises:
    """The checks by number, and the cell magic `%%exercise NUMBER` that calls them.

    Such a cell runs on a copy of the notebook's names, so it cannot spoil the lesson, and only the
    names that are new come out of it. A check is handed the answer and nothing else.
    """

    def __init__(self) -> None:
        self._checks: dict[str, tuple[Checker, dict[str, Any]]] = {}
        self._made: dict[str, Any] = {}  # what has come out of the cells

    def add(self, number: str, **given: Any) -> Callable[[Checker], Checker]:
        """Decorate a function that calls `check`. Its one argument is named as the answer is.

        `given` holds the lesson's own values on which the answer rests.
        """

        def register(checker: Checker) -> Checker:
            self._checks[number] = checker, given
            return checker

        return register

    def enable(self) -> None:
        shell = get_ipython()

        def exercise(line: str, cell: str) -> None:
            self.run(line.strip(), shell.transform_cell(cell), shell.user_ns)

        shell.register_magic_function(exercise, "cell")

    def run(self, number: str, source: str, names: dict[str, Any]) -> None:
        if number not in self._checks:
            print(f"There is no exercise {number!r}. The first line must be like %%exercise 1.2")
            return
        checker, given = self._checks[number]
        (answer,) = inspect.signature(checker).parameters
        if any(name not in names for name in given):
            print("Run the lesson's cells first: Run ▸ Run All Above Selected Cell.")
            return
        if changed := [name for name in given if not np.array_equal(names[name], given[name])]:
            print(f"Another cell has changed {', '.join(changed)}. The check keeps the lesson's.")

        made = {name for name, value in self._made.items() if names.get(name) is value}
        own = {
            name: value if name.startswith("_") else _copy(value) for name, value in names.items()
        }
        if answer in made:
            own.pop(answer, None)  # of an earlier try
        try:
            _execute(source, own)
        except NotImplementedError:
            print(NOT_ATTEMPTED)
        except Exception as error:
            print(f"{NOT_YET} This cell raised {_describe(error)}")
        else:
            if answer not in own:
                print(f"{NOT_YET} The check looks for your answer under the name {answer}.")
            elif own[answer] is None:
                print(NOT_ATTEMPTED)  # at once, since a check may run for a second
            else:
                with warnings.catch_warnings(action="ignore"):  # they speak of the check's own runs
                    checker(own[answer])
        new = (own.keys() - names.keys() - vars(builtins).keys()) | (own.keys() & made)
        for name in new:
            names[name] = self._made[name] = own[name]


def _copy(value: Any) -> Any:
    """Safe from changes in place, such as `force /= KN`."""
    if type(value) in (list, tuple):
        return type(value)(map(_copy, value))
    if type(value) is dict:
        return {key: _copy(item) for key, item in value.items()}
    return value.copy() if isinstance(value, np.ndarray) else value


def _execute(source: str, names: dict[str, Any]) -> None:
    """As Jupyter runs a cell: the value of a last expression is shown."""
    linecache.cache[CELL] = len(source), None, source.splitlines(keepends=True), CELL
    module = ast.parse(source, CELL)
    last = module.body.pop() if module.body and isinstance(module.body[-1], ast.Expr) else None
    exec(compile(module, CELL, "exec"), names)
    if isinstance(last, ast.Expr):
        value = eval(compile(ast.Expression(last.value), CELL, "eval"), names)
        if value is not None and not source.rstrip().endswith(";"):
            display(value)


def check(
    answer: Any,
    expected: ArrayLike,
    hint: str,
    *,
    trial: Callable[[Any], ArrayLike] | None = None,
    outcome: str | None = None,
    tolerance: float = 0.01,
) -> None:
    """Print whether an answer is right, and if it is not, what is amiss and the `hint`.

    A number that is the right one rounded too far is told so, and gets no hint.

    Parameters
    ----------
    answer
        A value, or a function. None, and a function that raises `NotImplementedError`, are stubs.
    trial
        Puts the answer to use; what it returns is compared with `expected` in the answer's place.
    outcome
        For an answer of one number, names the one that the trial returns. A wrong answer is told
        that along with `expected`, so give it only where that does not give the answer away.
    tolerance
        The error allowed, as a share of the largest expected value.
    """
    wanted = np.asarray(expected, dtype=float)
    try:
        if answer is None or answer is ...:
            raise NotImplementedError
        fault = _misshapen(answer, np.zeros(())) if outcome else None
        with np.errstate(all="ignore"):  # a NaN is reported in words
            fault = fault or _fault(_tried(answer, trial), wanted, tolerance, outcome)
    except NotImplementedError:
        print(NOT_ATTEMPTED)
        return
    except _NoReturnError:
        fault = "Your function returned nothing: it needs a `return`."
    except Exception as error:
        fault = f"Trying your answer raised {_describe(error)}"
    if fault is None:
        print(RIGHT)
    elif _is_rounded(answer, wanted, trial):
        print(CLOSE)
    else:
        print(f"{NOT_YET} {fault}\nHint: {hint}")


class _NoReturnError(Exception):
    pass


def _tried(answer: Any, trial: Callable[[Any], ArrayLike] | None) -> Any:
    def returning(*inputs: Any) -> Any:
        if (result := answer(*inputs)) is None:
            raise _NoReturnError
        return result

    if not trial:
        return answer
    return trial(returning if callable(answer) else np.squeeze(answer)[()])


def _is_rounded(answer: Any, wanted: Array, trial: Callable[[Any], ArrayLike] | None) -> bool:
    """Whether the right answer lies among the numbers that round to this one."""
    if not isinstance(answer, Real) or not math.isfinite(answer) or wanted.size != 1:
        return False
    value = float(answer)
    last_digit = 10.0 ** int(Decimal(repr(value)).normalize().as_tuple().exponent)
    reach = min(last_digit / 2, ROUNDING * abs(value))
    try:
        with np.errstate(all="ignore"):
            ends = np.array([trial(x) if trial else x for x in (value - reach, value + reach)])
        return bool(ends.min() <= wanted.item() <= ends.max())
    except Exception:  # the trial cannot use such a number, so it is not close
        return False


def _describe(error: Exception) -> str:
    """In place of a traceback: the error, and the student's line that led to it."""
    lines = [f.line for f in traceback.extract_tb(error.__traceback__) if f.filename == CELL]
    words = str(error)
    if isinstance(error, SyntaxError):
        words, lines = error.msg, [(error.text or "").strip()]
    if lines:
        words += f"\nin the line: {lines[-1]}"
    if isinstance(error, NameError):
        words += "\nIf that name is the lesson's, run the cells above first."
    return f"{type(error).__name__}: {words}"


def _misshapen(found: Any, wanted: Array) -> str | None:
    if callable(found):
        return f"The answer is a function, and should be {_size(wanted)}."
    values = _numbers(found)
    if values is None:
        return "The result should hold real numbers only."
    if values.squeeze().shape != wanted.squeeze().shape:
        return f"The result is {_size(values)}, and should be {_size(wanted)}."
    return None if np.isfinite(values).all() else "The result holds NaN or infinity."


def _fault(found: Any, wanted: Array, tolerance: float, outcome: str | None) -> str | None:
    """What is wrong with `found`, in a sentence, or None if it is right."""
    if fault := _misshapen(found, wanted):
        return fault
    values = np.real(np.asarray(found)).reshape(wanted.shape)

    def matches(factor: float) -> bool:
        return bool(np.abs(values / factor - wanted).max() <= tolerance * np.abs(wanted).max())

    if matches(1):
        return None
    if outcome:
        return f"With your answer, {outcome} is {values.item():.4g} and not {wanted.item():.4g}."
    for factor, cause in SLIPS.items():
        if matches(factor) or matches(1 / factor):
            return f"It looks as if {cause}."
    if wanted.size > 1:
        return "Some of the values are off."
    return f"The result is too {'high' if values > wanted else 'low'}."


def _numbers(found: Any) -> Array | None:
    try:
        values = np.real_if_close(found)  # newer NumPy gives real eigenvalues a complex type
    except ValueError:  # rows of unequal length
        return None
    return values.astype(float) if values.dtype.kind in "biuf" else None


def _size(values: Array) -> str:
    return "one number" if values.size == 1 else f"an array of shape {values.shape}"
