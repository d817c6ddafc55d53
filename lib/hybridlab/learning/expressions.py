"""Arithmetic and logic on the inputs, written as text, which a file can keep."""

import ast
from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from hybridlab.arrays import Array
from hybridlab.errors import InputError, check_choice

LONGEST = 10_000  # characters
EXAMPLES = {"feasible": "k1 <= 600 or k2 >= 300", "prior": "400 + 30 * (k1 * k2)**0.25"}
OPERATIONS: dict[type, Any] = {
    **{ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide},
    **{ast.Pow: np.power, ast.USub: np.negative, ast.UAdd: np.positive},
    **{ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal},
    **{ast.Eq: np.equal, ast.NotEq: np.not_equal},
    **{ast.And: np.logical_and, ast.Or: np.logical_or, ast.Not: np.logical_not},
}


def evaluate(argument: str, text: str, names: Sequence[str], points: Array) -> Array:
    """The value of `text` at each point. `argument` is the one of `EXAMPLES` that it came as."""
    if len(text) > LONGEST:
        raise InputError(f"{argument} has over {LONGEST} characters: give it as a Python function")
    inputs = dict(zip(names, points.T, strict=True))
    try:
        with np.errstate(all="ignore"):
            return np.full(len(points), _value(ast.parse(text.strip(), mode="eval").body, inputs))
    # Python's parser raises MemoryError where brackets or signs are nested too deeply.
    except (SyntaxError, RecursionError, MemoryError, TypeError, OverflowError):
        raise InputError(
            f"{argument} may hold the inputs' names, numbers, + - * / **, comparisons, and, or "
            f"and not, as in {EXAMPLES[argument]!r}; it is {text[:200]!r}"
        ) from None


def _value(node: ast.expr, inputs: dict[str, Array]) -> Any:
    """Evaluate arithmetic and logic alone, so that text from a file can run no code."""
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
