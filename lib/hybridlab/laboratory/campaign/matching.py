"""Which rows of an imported table are tests that the campaign holds already."""

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridlab.arrays import Array
from hybridlab.errors import InputError
from hybridlab.laboratory.campaign.history import OUTCOME, History, Test

SAVED = 1e-8  # a spreadsheet saves about ten digits
COARSEST = 0.01  # of an input's range: values further apart are not one value, rounded


class Row(NamedTuple):
    line: int
    test: Test
    number: int | None  # in the column `test`
    repeat: bool  # the user says that it is a test of its own


def new_rows(rows: Sequence[Row], history: History, noise: bool) -> tuple[list[Row], list[str]]:
    """The rows that are new tests, and remarks on those that might not be.

    A row is compared with every state that each test has had, so that an old table cannot bring
    back a corrected slip. Each test answers for one row only, so that true repeats all count.
    `noise` says whether the table has that column.
    """
    entries = [entry for entry in history.entries if entry["test"] is not None]
    if not entries or not rows:
        return list(rows), []
    fields, inputs = (*OUTCOME, "noise") if noise else OUTCOME, len(history.inputs.given)
    numbers = np.array([entry["test"] for entry in entries])
    held = _values([Test.of(entry) for entry in entries], fields)
    told = dict(
        zip((row.line for row in rows), _values([row.test for row in rows], fields), strict=True)
    )
    held_digit, free = _half_digit(held), np.ones(len(held), dtype=bool)
    widest = np.full(held.shape[1], np.inf)
    widest[:inputs] = COARSEST * (history.inputs.upper - history.inputs.lower)

    def equal(row: Row, rounded: bool) -> NDArray[np.bool_]:
        """For each state and each value, whether the row has it too."""
        values = told[row.line]
        slack = SAVED * np.abs(values)
        if rounded:
            digit = np.maximum(held_digit, _half_digit(values))
            slack = slack + np.where(
                numbers[:, None] == row.number, digit, np.minimum(digit, widest)
            )
        return (np.abs(held - values) <= slack) | (np.isnan(held) & np.isnan(values))

    def take(row: Row, rounded: bool) -> bool:
        found = numbers[free & equal(row, rounded).all(axis=1)]
        if len(found):
            free[numbers == (row.number if row.number in found else found[0])] = False
        return bool(len(found))

    inexact = [row for row in rows if not take(row, rounded=False)]
    new = [row for row in inexact if row.repeat or not take(row, rounded=True)]
    remarks = []
    if rounded := sorted({row.line for row in inexact} - {row.line for row in new}):
        remarks.append(
            f"{len(rounded)} of its rows, from line {rounded[0]}, differ from earlier tests only "
            "by rounding, and are passed over. Give the status repeat to any that is a new test"
        )
    measured = ~np.isnan(held[:, inputs:]).all(axis=1)  # a lost specimen is there to be repeated
    for row in (row for row in new if not row.repeat):
        differing = (~equal(row, rounded=True)[:, :inputs]).sum(axis=1)
        same_result = equal(row, rounded=False)[:, inputs] & (row.test.result is not None)
        same_result &= len(set(numbers[same_result])) == 1  # not a code such as 0 or 1
        alike = (differing == 0) | ((differing == 1) & same_result)
        named = alike & (numbers == row.number)
        if not len(found := np.flatnonzero(named if named.any() else alike & free & measured)):
            continue
        what = "other inputs" if differing[found[-1]] else "another result"
        finding = f"line {row.line}: the campaign holds {what} for test {numbers[found[-1]]}"
        if named.any() or len(new) < len(rows):  # the table has been imported before, and changed
            raise InputError(
                f"{finding}; correct that test, or give the row the status repeat to add it"
            )
        remarks.append(f"{finding}. The row is added as a new test: spoil one if they are the same")
    return new, remarks


def _values(tests: Sequence[Test], fields: Sequence[str]) -> Array:
    rows = [[*test.x.values(), *(getattr(test, name) for name in fields)] for test in tests]
    return np.array(rows, dtype=float)


@np.vectorize(otypes=[float])
def _half_digit(value: float) -> float:
    """How far a number may be from the one that was rounded to it, to whole numbers at most."""
    exponent = Decimal(f"{value:.15g}").as_tuple().exponent
    return 0.5 * 10.0 ** min(exponent, 0) if isinstance(exponent, int) else 0.0
