"""The rig's limits, which the user declares by a function, or by a condition written as text."""

import ast
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridlab.arrays import Array
from hybridlab.errors import InputError, check_choice
from hybridlab.kriging.estimator import MOST_POINTS

Feasible = Callable[..., Any] | str

LONGEST = 10_000  # characters of a condition
STEPS = 10  # of the walk to further points, for each input
OPERATIONS: dict[type, Any] = {
    **{ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide},
    **{ast.Pow: np.power, ast.USub: np.negative, ast.UAdd: np.positive},
    **{ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal},
    **{ast.Eq: np.equal, ast.NotEq: np.not_equal},
    **{ast.And: np.logical_and, ast.Or: np.logical_or, ast.Not: np.logical_not},
}


class Limits(NamedTuple):
    allowed: NDArray[np.bool_]  # for each of the points that were drawn
    further: Array  # more points to choose from, where too few of those are allowed


def find_limits(feasible: Feasible, names: Sequence[str], points: Array, seed: int) -> Limits:
    """Which of the `points` can be tested, and enough others if they are few."""
    allows = _as_function(feasible, names)
    if not (allowed := allows(points)).any():
        raise InputError(
            "feasible allows none of the candidates: it must be True where tests work. If that "
            "region is very small, choose inputs that fill it, such as the steps between sizes"
        )
    if allowed.sum() >= (enough := min(MOST_POINTS, len(points) // 10)):
        return Limits(allowed, points[:0])
    # Walk from the allowed points: draw one input afresh, and keep the step if it is allowed too.
    rng = np.random.default_rng([seed, 1])
    walkers = rng.choice(points[allowed], enough)
    for i in list(range(len(names))) * STEPS:
        trials = walkers.copy()
        trials[:, i] = rng.choice(points[:, i], enough)
        walkers = np.where(allows(trials)[:, None], trials, walkers)
    new = set(map(tuple, walkers.tolist())) - set(map(tuple, points[allowed].tolist()))
    return Limits(allowed, np.reshape(sorted(new), (-1, len(names))))


def _as_function(feasible: Feasible, names: Sequence[str]) -> Callable[[Array], NDArray[np.bool_]]:
    if isinstance(feasible, str) and len(feasible) > LONGEST:
        raise InputError(f"feasible has over {LONGEST} characters: give it as a Python function")
    if not isinstance(feasible, str) and not callable(feasible):
        raise InputError(f"feasible must be a function or a condition as text, not {feasible!r}")

    def allows(points: Array) -> NDArray[np.bool_]:
        if isinstance(feasible, str):
            answers = _evaluate(feasible, dict(zip(names, points.T, strict=True)))
        else:
            answers = np.array(
                [feasible(**dict(zip(names, x.tolist(), strict=True))) for x in points]
            )
        if answers.shape != (len(points),) or not np.isin(answers, (0, 1)).all():
            raise InputError("feasible must be True or False at each point, as a comparison is")
        return answers.astype(bool)

    return allows


def _evaluate(text: str, inputs: dict[str, Array]) -> Array:
    try:
        with np.errstate(all="ignore"):
            return np.asarray(_value(ast.parse(text.strip(), mode="eval").body, inputs))
    # Python's parser raises MemoryError where brackets or signs are nested too deeply.
    except (SyntaxError, RecursionError, MemoryError, TypeError, OverflowError):
        raise InputError(
            "feasible may hold the inputs' names, numbers, + - * / **, comparisons, and, or "
            f"and not, as in 'k1 <= 600 or k2 >= 300'; it is {text[:200]!r}"
        ) from None


def _value(node: ast.expr, inputs: dict[str, Array]) -> Any:
    """Evaluate arithmetic and logic alone, so that a condition from a file can run no code."""
    match node:
        case ast.Constant(value=int() | float() as number):
            return float(number)
        case ast.Name(id=name):
            return inputs[check_choice("input", name, inputs)]
        case ast.UnaryOp(op=op, operand=operand) if type(op) in OPERATIONS:
            return OPERATIONS[type(op)](_value(operand, inputs))
        case ast.BinOp(left=left, op=op, right=right) if type(op) in OPERATIONS:
            return OPERATIONS[type(op)](_value(left, inputs), _value(right, inputs))
        case ast.BoolOp(op=op, values=values):
            return reduce(OPERATIONS[type(op)], (_value(value, inputs) for value in values))
        case ast.Compare(left, ops, others) if all(type(op) in OPERATIONS for op in ops):
            pairs = pairwise(_value(value, inputs) for value in (left, *others))
            holds = (OPERATIONS[type(op)](*pair) for op, pair in zip(ops, pairs, strict=True))
            return reduce(np.logical_and, holds)
    raise SyntaxError
