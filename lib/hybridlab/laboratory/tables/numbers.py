"""From cells to numbers, with either decimal mark."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from hybridlab.arrays import Array

NOT_NUMERIC = re.compile(r"""[^\d\s.,;|"'+\-−eEdD]""")
_NUMBERS = {
    mark: re.compile(
        rf"([+-]?)([1-9]\d{{0,2}}(?:[\s'’{other}]\d{{3}})+|\d*+)(?:[{mark}](\d*+))?"
        rf"(?:[eEdD]([+-]?\d+)|(?(3)([+-]\d{{2,3}})|(?!)))?"
    )
    for mark, other in (".,", ",.")
}


class Stored(str):
    """A workbook's number, as against text that looks like one. It has no decimal mark to doubt."""


def read_number(cell: str, decimal: str | None) -> float | None:
    """A finite number. It may have thousands marks, or Fortran's exponents: 1.5D-3, 0.15-102."""
    if isinstance(cell, Stored):
        return float(cell)
    if not decimal and re.search("[.,]", cell):
        return None
    match = _NUMBERS[decimal or "."].fullmatch(cell.strip().replace("−", "-").removeprefix("'"))
    if not match or not (match[2] or match[3]):
        return None
    whole = "".join(filter(str.isdecimal, match[2]))
    value = float(f"{match[1]}{whole}.{match[3] or 0}e{match[4] or match[5] or 0}")
    return value if math.isfinite(value) else None


def is_number(cell: str) -> bool:
    return read_number(cell, ".") is not None or read_number(cell, ",") is not None


def read_numbers(cells: Sequence[str], decimal: str | None, thousands: bool = True) -> Array:
    """Many cells at once, and NaN for what is no number, as 1,234 is without `thousands`."""
    text, other = "".join(cells), "." if decimal == "," else ","
    if decimal and other not in text and "_" not in text:  # else `float` would misread it
        with suppress(ValueError):
            pointed = cells if decimal == "." else [cell.replace(",", ".") for cell in cells]
            return np.array(pointed, dtype=float)
    marks = (decimal if thousands or other not in c or str(decimal) in c else None for c in cells)
    return np.array(list(map(read_number, cells, marks)), dtype=float)


def decimal_mark(cells: Iterable[str], doubtful: str = ",") -> str | None:
    """The mark that some number shows. None if only such as 1,200, with a `doubtful` mark, do."""
    mark: str | None = "."
    for cell in cells:
        if ("." in cell or "," in cell) and not isinstance(cell, Stored):
            marks = [each for each in ".," if read_number(cell, each) is not None]
            if len(marks) == 1:
                return marks[0]
            mark = None if marks and any(each in cell for each in doubtful) else mark
    return mark


def is_cut(cells: Sequence[str], last_line: str) -> bool:
    """Whether the file stops inside the last of these numbers, as their fixed format shows."""
    *tails, tail = (cell.replace(",", ".").partition(".")[2] for cell in cells[-200:])
    last = cells[-1]
    # Programs often write zero without decimals.
    if last in ("", "0") or isinstance(last, Stored) or NOT_NUMERIC.search(last):
        return False
    if len(tails) < 3 or len(set(map(len, tails))) > 1 or len(tail) >= len(tails[0]):
        return False
    exponents = not any(map(str.isdecimal, tails))
    if not last_line.endswith(last):  # the line has its end, so only a lost exponent tells
        return exponents and last.strip("+-0.,") != "" and not re.search("[eEdD]", last)
    return exponents or any(each.endswith("0") for each in tails)
