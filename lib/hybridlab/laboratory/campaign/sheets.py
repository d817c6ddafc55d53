"""A campaign's tests as a table, for people who work in a spreadsheet."""

import warnings
from collections.abc import Sequence
from math import isnan
from pathlib import Path
from typing import Any
from unicodedata import normalize

from hybridlab.errors import InputError, naming
from hybridlab.files import atomic_write
from hybridlab.kriging.estimator import MOST_POINTS
from hybridlab.laboratory.campaign.history import (
    OUTCOME,
    VERDICTS,
    History,
    Test,
    check_outcome,
    outcome_names,
    read_verdict,
)
from hybridlab.laboratory.campaign.matching import Row, new_rows
from hybridlab.laboratory.tables.table import Table, csv_bytes, read_table
from hybridlab.laboratory.tables.text import read_content, read_pages
from hybridlab.learning.models import Models
from hybridlab.quantities import split_heading, symbol, tidy

# Any other status is refused, since it may say that the result is not to be used.
STATUSES = {
    "done": "ok okay good valid sound complete completed finished tested run measured checked "
    "verified approved accepted final new",
    "repeat": "repeated retest retested",
    "planned": "pending todo",
    "spoiled": "spoilt spoil invalid void voided rejected discarded aborted lost bad",
    "excluded": "untestable infeasible",
}
_MEANINGS = {word: status for status in STATUSES for word in (status, *STATUSES[status].split())}


def write_tests(path: str | Path, log: History, planned: Sequence[dict[str, float]]) -> None:
    """An earlier table may hold results typed in by hand, so none is ever replaced."""
    path = Path(path).expanduser()
    if path.suffix.lower() in (".xlsx", ".xls"):
        raise InputError(f"the table is written as CSV, which Excel opens: name it {path.stem}.csv")
    if path.exists():
        raise InputError(f"{path} already exists: choose another name")
    names = outcome_names(log.inputs.given)
    # After the columns that every table has come those that some test needs.
    extras = [
        name for name in list(names)[1:] if any(getattr(t, name) is not None for t in log.tests)
    ]

    def row(number: int | None, test: Test, status: str) -> list[object]:
        cells = test._asdict() | {"failed": {True: "yes", False: "no", None: None}[test.failed]}
        return [number, *test.x.values(), test.result, status, test.note, *map(cells.get, extras)]

    rows: list[Sequence[object]] = [
        ["test", *log.inputs.given, "result", "status", "note", *map(names.get, extras)],
        *(
            row(n, test, "spoiled" if test.spoiled else "done")
            for n, test in enumerate(log.tests, 1)
        ),
        *(row(None, place, "excluded") for place in log.exclusions),
        *(row(None, Test(x), "planned") for x in planned),
    ]
    try:
        with atomic_write(path) as draft:
            draft.write_bytes(csv_bytes(rows))
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def read_tests(
    path: str | Path, models: Models, result: str, decimal: str | None
) -> tuple[list[Test], list[Test]]:
    """The table's tests and exclusions that the history does not hold yet."""
    log, inputs = models.history, list(models.history.inputs.given)
    if result in inputs:
        raise InputError(f"{result} is an input, so it cannot be the column of results")
    names = {part: name for part, name in outcome_names(inputs).items() if name != result}
    names["result"] = result
    with naming(path):
        table, numeric = _find_table(
            read_pages(read_content(path), decimal), inputs, names, decimal
        )
        if len(table.rows) > 2 * MOST_POINTS:
            raise InputError(f"it has {len(table.rows)} rows; a campaign holds {MOST_POINTS} tests")
        stated = _stated_units(table, numeric)
        rows, places = _read_rows(table, models, names)
        rows, remarks = new_rows(rows, log, names.get("noise") in table.places)
    if stated and rows:
        warnings.warn(
            f"{path} gives {', '.join(stated)}. A campaign converts no units, so check that its "
            "ranges and its threshold are in these",
            stacklevel=3,
        )
    for remark in remarks[:10]:
        warnings.warn(f"{path}: {remark}", stacklevel=3)
    held = [place.x for place in log.exclusions]
    return [row.test for row in rows], [place for place in places if place.x not in held]


def _find_table(
    pages: Any, inputs: list[str], names: dict[str, str], decimal: str | None
) -> tuple[Table, list[str]]:
    """The table with the inputs and some column of outcomes, and its columns of numbers."""

    def read(required: list[str]) -> Table:
        others = ["test", "status", "note", *(n for n in names.values() if n not in required)]
        return read_table(pages, required, others, decimal)

    try:
        table = read([*inputs, names["result"]])
    except InputError as error:
        if names["result"] != "result":
            raise
        try:
            table = read(inputs)
        except InputError:
            raise error from None
        if "result" in table.places or not any(names.get(part) in table.places for part in OUTCOME):
            raise
    found = [name for part, name in names.items() if part != "failed" and name in table.places]
    # The decimal mark is judged from the columns that are required.
    return table if found in ([], [names["result"]]) else read(inputs + found), inputs + found


def _stated_units(table: Table, names: Sequence[str]) -> list[str]:
    """The table's units that the names do not vouch for, as `k1 (N/mm)` and `load_kN` do."""
    stated = []
    for name in names:
        own = split_heading(name)[1]
        for unit in dict.fromkeys(table.units(table.places[name])):
            if not own:
                stated.append(f"{name} in {unit}")
            elif symbol(own) and symbol(unit) and symbol(own) != symbol(unit):
                raise InputError(f"its {name} is in {unit}, not {own}")
            elif tidy(unit) != tidy(own):
                stated.append(f"{name} in {unit}")
    return stated


def _read_rows(table: Table, models: Models, names: dict[str, str]) -> tuple[list[Row], list[Test]]:
    """The rows that are tests, and the excluded points."""

    def numbers(name: str | None) -> list[float | None]:
        if name is None or name not in table.places:
            return [None] * len(table.rows)
        return [
            None if isnan(x) else x for x in table.numbers(table.places[name], name, True).tolist()
        ]

    for line, cell in zip(table.lines, table.texts(names["result"]), strict=True):
        if cell[:1] in (*"<>≤≥",) or (cell.isalpha() and cell.casefold() in VERDICTS):
            raise InputError(
                f"line {line}: {names['result']} is {cell[:40]!r}; put a bound in a column named "
                "at_least or at_most, and yes or no in one named failed"
            )
    inputs = {name: numbers(name) for name in models.history.inputs.given}
    outcomes = {part: numbers(names.get(part)) for part in (*OUTCOME[:3], "noise")}
    texts = [table.texts(name) for name in ("test", "status", "note", names.get("failed", ""))]
    rows, places = [], []
    for i, (line, label, word, note, verdict) in enumerate(zip(table.lines, *texts, strict=True)):
        x = {name: value for name, column in inputs.items() if (value := column[i]) is not None}
        outcome: dict[str, Any] = {part: column[i] for part, column in outcomes.items()}
        try:
            test, status = _read_row(Test(x, note=note, **outcome), word, verdict, models)
        except InputError as error:
            raise InputError(f"line {line}: {error}") from None
        if status == "excluded":
            places.append(test)
        elif status != "planned":
            number = int(label[:9]) if label.isdecimal() else None
            rows.append(Row(line, test, number, status == "repeat"))
    return rows, places


def _read_row(test: Test, word: str, verdict: str, models: Models) -> tuple[Test, str]:
    """A row's test, and its status as one of `STATUSES`."""
    if test.spoiled and not verdict and not test.x:  # a remark below the table
        return test, "planned"
    words = normalize("NFKC", word).casefold().translate(str.maketrans(":;,.()", " " * 6)).split()
    status = _MEANINGS.get(words[0] if words else "done")
    if status in ("done", "repeat") and words[1:]:  # `done, but invalid`
        status = None
    if status is None and not test.spoiled and word.casefold() in VERDICTS:
        # A status such as `failed` is the specimen's or the test's: the result must show which.
        status = "done" if VERDICTS[word.casefold()] == models.side(test) else None
    if status is None:
        raise InputError(
            f"the status is {word[:40]!r}; write {', '.join(STATUSES)} or nothing, "
            "and put pass or fail in a column named failed"
        )
    if status == "planned":
        if test.spoiled and not verdict:
            return test, status
        status = "done"
    if blank := [name for name in models.history.inputs.given if name not in test.x]:
        raise InputError(f"{blank[0]} is blank")
    if status in ("spoiled", "excluded"):
        # A row that was excluded from the analysis, but has a result, did use a specimen.
        return Test(test.x, None, test.note), status if test.spoiled and not verdict else "spoiled"
    if test.spoiled:
        if not verdict:
            raise InputError(
                "the result is blank; give it, or write planned or spoiled in a column named status"
            )
        test = test._replace(failed=read_verdict(verdict))
    elif VERDICTS.get(verdict.casefold()) not in (None, models.side(test)):
        raise InputError(
            f"failed is {verdict!r}, which the result or bound does not bear out at the threshold "
            f"{models.threshold:g}: clear one of them"
        )
    check_outcome(test)
    return test, status
