"""The ranges of the notebooks' parameters, and the one call that checks them."""

import math
import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import hybridlab as hl
from hybridlab.arrays import Array
from hybridlab.errors import (
    InputError,
    check_choice,
    check_count,
    check_number,
    check_positive,
    naming,
)
from hybridlab.units import N_MM

# A range takes a parameter's name and value, and raises an InputError that starts from the name.
Range = Callable[[str, Any], object]


@dataclass(frozen=True)
class Number:
    """One finite number from `low` to `high`. `above` and `below` are bounds that are left out."""

    low: float = -math.inf
    high: float = math.inf
    _: KW_ONLY
    above: float = -math.inf
    below: float = math.inf

    def __call__(self, name: str, value: Any) -> None:
        number = check_number(name, value, self.low, self.high)
        if number <= self.above:
            raise InputError(f"{name} must be above {self.above:g}, not {value!r}")
        if number >= self.below:
            raise InputError(f"{name} must be under {self.below:g}, not {value!r}")


@dataclass(frozen=True)
class Whole:
    """One whole number from `low` to `high`."""

    low: int = 1
    high: float = math.inf

    def __call__(self, name: str, value: Any) -> None:
        check_number(name, check_count(name, value, self.low), self.low, self.high)


class OneOf:
    """One of these words, or of these numbers."""

    def __init__(self, *choices: Any) -> None:
        self.choices = choices

    def __call__(self, name: str, value: Any) -> None:
        if isinstance(self.choices[0], str):
            check_choice(name, value, self.choices)
        elif isinstance(value, bool) or not isinstance(value, Real) or value not in self.choices:
            listed = ", ".join(map(str, self.choices))
            raise InputError(f"{name} must be one of {listed}, not {value!r}")


@dataclass(frozen=True)
class ListOf:
    """From `fewest` to `most` values in the range `each`, with none repeated if `distinct`."""

    each: Range
    fewest: int = 1
    most: float = math.inf
    distinct: bool = False

    def __call__(self, name: str, values: Any) -> None:
        listed = isinstance(values, list | tuple | range) or np.ndim(values) == 1
        if not (listed and self.fewest <= len(values) <= self.most):
            ends = {self.fewest: "", math.inf: " or more"}
            count = f"{self.fewest}{ends.get(self.most, f' to {self.most}')}"
            raise InputError(f"{name} must be a list of {count} values, not {values!r}")
        for value in values:
            self.each(f"each of {name}", value)
        if self.distinct and len(set(values)) < len(values):
            raise InputError(f"{name} must not repeat a value, as {values!r} does")


@dataclass(frozen=True)
class Interval:
    """`[lower, higher]`, both in the range `each`."""

    each: Range

    def __call__(self, name: str, ends: Any) -> None:
        ListOf(self.each, 2, 2)(name, ends)
        if ends[0] >= ends[1]:
            raise InputError(f"{name} must go from lower to higher, not {ends!r}")


def _name_or_file(name: str, value: Any) -> None:
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"{name} must be one name or file, in quotes, not {value!r}")


def _record(name: str, value: Any) -> None:
    _name_or_file(name, value)
    with naming(name), warnings.catch_warnings(action="ignore"):  # the notebook's reading warns
        hl.load_record(value)


def _weights(name: str, value: Any) -> None:
    _name_or_file(name, value)
    with naming(name):
        hl.load_network(value)


def _workers(name: str, value: Any) -> None:
    if check_count(name, value, -1) == 0:
        raise InputError(f"{name} must be 1 or more, or -1 for all cores, not 0")


POSITIVE: Range = check_positive
NAME_OR_FILE: Range = _name_or_file

# The parameters that mean the same in several notebooks.
SHARED: dict[str, Range] = {
    "seed": Whole(0),
    "seeds": Whole(1),
    "workers": _workers,
    # The plate. The limits of its ramp and its bow are those of `plate_test`.
    **dict.fromkeys(("modulus_MPa", "length_mm", "width_mm", "thickness_mm"), POSITIVE),
    "y_adm_N": POSITIVE,
    "k1_range_Nmm": Interval(POSITIVE),
    "k2_range_Nmm": Interval(POSITIVE),
    "total_tests": Whole(1, 2000),
    "load_N": POSITIVE,
    "ramp_s": Number(0.78, 39000),
    "bow_mm": Number(1e-4, 9.19),
    "scatter_percent": Number(0, 20),
    # Ground motions
    "records": OneOf("bundled", "paper"),
    "record": _record,
    "validation": ListOf(_record),
    "component": OneOf(1, 2),
    "intensity": POSITIVE,
    "intensities": ListOf(POSITIVE, distinct=True),
    "sds_g": POSITIVE,
    "sd1_g": POSITIVE,
    "duration_s": POSITIVE,
    # The damper, its network and the frame
    "capacity_kN": POSITIVE,
    "window": OneOf("whole", "strong"),
    "weights": _weights,
    "epochs": Whole(1),
    "storeys": Whole(1),
    "bays": Whole(1),
    "damping_percent": Number(0, below=100),
    "rho_inf": Number(0, 1),
}


def check_parameters(variables: Mapping[str, Any], shared: str = "", /, **own: Range) -> None:
    """Refuse, by name and before the long work, a parameter that is outside its range.

    `variables` is the notebook's `globals()`, so it is all one whether the runner or a reader set
    them. `shared` names those whose ranges are in `SHARED`, and the others bring their own.

    Examples
    --------
    >>> check_parameters({"seed": 0, "bay_m": [3.8, 5.0]}, "seed", bay_m=POSITIVE)
    Traceback (most recent call last):
    hybridlab.errors.InputError: bay_m must be a finite number, not [3.8, 5.0]
    """
    for name, check in ({name: SHARED[name] for name in shared.split()} | own).items():
        check(name, variables[name])


def spring_box(k1_range_nmm: ArrayLike, k2_range_nmm: ArrayLike) -> dict[str, Array]:
    """The inputs of a campaign on the plate, in N·m/rad."""
    return {"k1": N_MM * np.array(k1_range_nmm), "k2": N_MM * np.array(k2_range_nmm)}


def no_boundary(loads: Array, threshold: float) -> str:
    """A sentence if these critical loads (N) of a box are all on one side of the threshold."""
    low, high = np.min(loads), np.max(loads)
    if low <= threshold < high:
        return ""
    return (
        f"This box holds no boundary: its critical loads run from {low:.0f} to {high:.0f} N, so "
        f"every plate {'is safe' if low > threshold else 'fails'} at y_adm_N = {threshold:g}."
    )
