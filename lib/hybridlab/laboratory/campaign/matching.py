"""Which rows of an imported table are tests that the campaign holds already."""

from collections.abc import Sequence
from decimal import Decimal
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridlab.arrays import Array
from hybridlab.errors import InputError
from hybridlab.laboratory.campaign.history import OUTCOME, History, as_test
from hybridlab.learning.response import Test

SAVED = 1e-8  # a spreadsheet saves about ten digits
COARSEST = 0.01  # of an input's range: values further apart are not one value, rounded


class Row(NamedTuple):
    line: int
    test: Test
    labels: dict[str, str]  # such as its test number, and the status `repeat`

    @property
    def number(self) -> int | None:
        label = self.labels.get("test", "")
        return int(label[:9]) if label.isdecimal() else None

    @property
    def measured(self) -> bool:
        """Whether it has a result that is a number."""
        parts = map(self.test.of, self.test.responses or [""])
        return any(part.result is not None for part in parts)

    @property
    def repeat(self) -> bool:
        """Whether the user says that it is a test of its own."""
        return "status" in self.labels


def new_rows(rows: Sequence[Row], history: History, noise: bool) -> tuple[list[Row], list[str]]:
    """The rows that are new tests, and remarks on those that might not be.

    A row is compared with every state that each test has had, so that an old table cannot bring
    back a corrected slip. Each test answers for one row only, so that true repeats all count,
    and for no row with another label or note.
    `noise` says whether the table has that column.
    """
    entries = [entry for entry in history.entries if entry["test"] is not None]
    if not entries or not rows:
        return list(rows), []
    parts, inputs = (*OUTCOME, "noise") if noise else OUTCOME, len(history.results.inputs.given)
    fields = list(product(history.results.responses, parts))
    numbers = np.array([entry["test"] for entry in entries])
    held = _values([as_test(entry) for entry in entries], fields)
    told = dict(
        zip((row.line for row in rows), _values([row.test for row in rows], fields), strict=True)
    )
    held_digit, free = half_digit(held), np.ones(len(held), dtype=bool)
    widest = np.full(held.shape[1], np.inf)
    widest[:inputs] = COARSEST * (history.results.inputs.upper - history.results.inputs.lower)

    labels = [entry.get("labels", {}) for entry in entries if entry["event"] == "test"]
    notes = np.array([_words(entry["note"]) for entry in entries], dtype=object)

    naming = {line: named[numbers - 1] for line, named in _naming(rows, labels).items()}

    def equal(row: Row, rounded: bool) -> NDArray[np.bool_]:
        """For each state and each value, whether the row has it too."""
        values = told[row.line]
        slack = SAVED * np.abs(values)
        if rounded:
            digit, named = np.maximum(held_digit, half_digit(values)), naming[row.line] > 0
            slack = slack + np.where(named[:, None], digit, np.minimum(digit, widest))
        return (np.abs(held - values) <= slack) | (np.isnan(held) & np.isnan(values))

    def same_note(row: Row) -> NDArray[np.bool_]:
        """A note may be left out, or be added to a test that the row names."""
        note = _words(row.test.note)
        return (notes == note) | (not note) | ((notes == "") & (naming[row.line] > 0))

    def take(row: Row, rounded: bool, among: NDArray[np.bool_] | bool = True) -> bool:
        same = among & free & (naming[row.line] >= 0) & same_note(row)
        same &= equal(row, rounded).all(axis=1)
        if same.any():
            free[numbers == numbers[np.argmax(same * (1 + naming[row.line]))]] = False
        return bool(same.any())

    inexact = [row for row in rows if not row.repeat and not take(row, rounded=False)]
    new = [row for row in inexact if not take(row, rounded=True)]
    # A repeat is held only if it came in as one, or with this table.
    repeats = np.array(["status" in labels[number - 1] for number in numbers]) | (not free.all())
    new += [row for row in rows if row.repeat and not take(row, False, repeats)]
    new.sort(key=lambda row: row.line)
    remarks = []
    if rounded := sorted({row.line for row in inexact} - {row.line for row in new}):
        remarks.append(
            f"{len(rounded)} of its rows, from line {rounded[0]}, differ from earlier tests only "
            "by rounding, and are passed over. Give the status repeat to any that is a new test"
        )
    added = {row.line for row in new}
    nameless = [row for row in rows if not (row.labels or row.test.note or row.line in added)]
    if new and (lines := [row.line for row in nameless if not row.measured]):
        remarks.append(
            f"{len(lines)} of its rows, from line {lines[0]}, equal earlier tests, and are passed "
            "over. If they are other specimens, number them in a column named test"
        )
    measured = ~np.isnan(held[:, inputs:]).all(axis=1)  # a lost specimen is there to be repeated
    for row in (row for row in new if not row.repeat):
        differing = (~equal(row, rounded=True)[:, :inputs]).sum(axis=1)
        same_result = equal(row, rounded=False)[:, inputs] & row.measured
        same_result &= len(set(numbers[same_result])) == 1  # not a code such as 0 or 1
        alike = ((differing == 0) | ((differing == 1) & same_result)) & (naming[row.line] >= 0)
        named = alike & (naming[row.line] > 0) & same_note(row)
        if not len(found := np.flatnonzero(named if named.any() else alike & free & measured)):
            continue
        what = "other inputs" if differing[found[-1]] else "another result"
        what = "another note" if equal(row, rounded=True)[found[-1]].all() else what
        finding = f"line {row.line}: the campaign holds {what} for test {numbers[found[-1]]}"
        if named.any() or len(new) < len(rows):  # the table has been imported before, and changed
            raise InputError(
                f"{finding}; correct that test, or give the row the status repeat to add it"
            )
        remarks.append(f"{finding}. The row is added as a new test: spoil one if they are the same")
    return new, remarks


def _naming(rows: Sequence[Row], labels: Sequence[dict[str, str]]) -> dict[int, NDArray[np.int8]]:
    """By line, for each test: 1 if the row's labels name it, −1 if another, and else 0."""
    keys = {key for row in rows for key in row.labels} - {"status"}
    held = {key: np.array([each.get(key, "") for each in labels]) for key in keys}
    naming = {}
    for row in rows:
        named = np.zeros(len(labels), dtype=np.int8)
        # A table may count in its own way, so equal measured values outweigh another number,
        # unless that carries on from the campaign's. Equal verdicts show nothing.
        if row.number and (not row.measured or 0 < row.number - len(labels) <= len(rows)):
            named[:] = -1
        for key in sorted(keys & row.labels.keys(), key=lambda key: key != "test"):
            same = held[key] == row.labels[key]
            named[same & ((named == 0) | (key == "test"))] = 1
            named[~same & (held[key] != "")] = -1
            if key == "test" and row.number:  # as an exported table numbers them
                named[row.number - 1 : row.number] = 1
        naming[row.line] = named
    return naming


def _words(note: str) -> str:
    """A spreadsheet may change a note's spaces and line breaks."""
    return " ".join(note.split())


def _values(tests: Sequence[Test], fields: Sequence[tuple[str, str]]) -> Array:
    rows = [[*t.point, *(getattr(t.of(name), part) for name, part in fields)] for t in tests]
    return np.array(rows, dtype=float)


@np.vectorize(otypes=[float])
def half_digit(value: float) -> float:
    """How far a number may be from the one that was rounded to it, to whole numbers at most."""
    exponent = Decimal(f"{value:.15g}").as_tuple().exponent
    return 0.5 * 10.0 ** min(exponent, 0) if isinstance(exponent, int) else 0.0
