"""What the user declares that the rig can do: a function, or a condition written as text.

A journal keeps a condition as its text. It cannot keep a function, so it keeps the function's
answer for every point that the campaign could ask for.
"""

import ast
import base64
import warnings
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridlab.arrays import Array
from hybridlab.errors import InputError, check_choice

Feasible = Callable[..., Any] | str

OPERATIONS: dict[type, Any] = {
    **{ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide},
    **{ast.Pow: np.power, ast.USub: np.negative, ast.UAdd: np.positive},
    **{ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal},
    **{ast.Eq: np.equal, ast.NotEq: np.not_equal},
    **{ast.And: np.logical_and, ast.Or: np.logical_or, ast.Not: np.logical_not},
}


def answers(feasible: Any, names: Sequence[str], points: Array) -> NDArray[np.bool_]:
    """Whether each point can be tested, by a function, a condition, or what `to_json` kept."""
    if isinstance(feasible, dict):
        return _from_json(feasible, points)
    if isinstance(feasible, str):
        try:
            with np.errstate(all="ignore"):
                tree = ast.parse(feasible.strip(), mode="eval").body
                allowed = _value(tree, dict(zip(names, points.T, strict=True)))
        except (SyntaxError, RecursionError, TypeError, OverflowError):
            raise InputError(
                "feasible may hold the inputs' names, numbers, + - * / **, comparisons, and, or "
                f"and not, as in 'k1 <= 600 or k2 >= 300'; it is {feasible!r}"
            ) from None
    elif callable(feasible):
        allowed = [feasible(**dict(zip(names, x.tolist(), strict=True))) for x in points]
    else:
        raise InputError(f"feasible must be a function or a condition as text, not {feasible!r}")
    allowed = np.asarray(allowed)
    if allowed.shape != (len(points),) or not np.isin(allowed, (0, 1)).all():
        raise InputError("feasible must be True or False at each point, as a comparison is")
    if not allowed.any():
        raise InputError("feasible allows none of the candidates: it must be True where tests work")
    return allowed.astype(bool)


def to_json(feasible: Feasible, points: Array, allowed: NDArray[np.bool_]) -> Any:
    if isinstance(feasible, str):
        return feasible
    bits = base64.b64encode(np.packbits(allowed).tobytes()).decode()
    return {"last_candidate": points[-1].tolist(), "answers": bits}


def _from_json(stored: dict[str, Any], points: Array) -> NDArray[np.bool_]:
    bits = np.unpackbits(np.frombuffer(base64.b64decode(stored["answers"]), np.uint8))
    if 0 <= len(bits) - len(points) < 8 and np.allclose(
        stored["last_candidate"], points[-1], atol=0
    ):
        return bits[: len(points)].astype(bool)
    warnings.warn(
        "the journal's answers of feasible are for other candidates than these, and are not "
        "used: give the function again, as Campaign.open(path, feasible=...)",
        stacklevel=2,
    )
    return np.ones(len(points), dtype=bool)


def _value(node: ast.expr, inputs: dict[str, Array]) -> Any:
    """Evaluate arithmetic and logic alone, so that opening a journal can run no code."""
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
