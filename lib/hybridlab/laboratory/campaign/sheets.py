"""A campaign's tests as a table, for people who work in a spreadsheet."""

import re
from collections.abc import Sequence
from math import isnan
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from hybridlab.errors import InputError, naming, warn
from hybridlab.kriging.estimator import MOST_POINTS
from hybridlab.laboratory.campaign.history import (
    OUTCOME,
    VERDICTS,
    History,
    check_responses,
    headings,
    keywords,
    read_verdict,
)
from hybridlab.laboratory.campaign.matching import Row, half_digit, new_rows
from hybridlab.laboratory.files import write_csv
from hybridlab.laboratory.tables.table import Table, read_table
from hybridlab.laboratory.tables.text import read_content, read_pages
from hybridlab.learning.classifier import SOLE
from hybridlab.learning.response import Response, Test
from hybridlab.learning.results import Results
from hybridlab.quantities import UNITS, split_heading, symbol, tidy

Names = dict[tuple[str, str], str]  # the headings, by response and part

LABELS = ("test", "specimen", "sample", "id", "no", "run")  # columns that tell replicates apart
OTHER_UNIT = 20  # the factor from all that a campaign knows, at which results seem in another unit
_STATISTIC = (
    r"(means?|averages?|avg|(sub)?totals?|sum|median|min(imum)?|max(imum)?|range|count|variance"
    r"|s\.?d|st\.? ?dev|std|standard (dev|err)\w*|c\.?o?\.?v|mittelwert|summe|moyenne|promedio)"
)
# Such as `Mean`, `Std. dev.`, `Total (n = 3)` or `Average of series A`, but not `total collapse`.
_SUMMARY = re.compile(
    rf"(?i)\W*((grand|overall|series) )?{_STATISTIC}\W*( (dev\w*|values?|of .*|\w))?\W*(\(.*)?"
)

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


def write_tests(path: str | Path, results: Results, planned: Sequence[dict[str, float]]) -> None:
    """An earlier table may hold results typed in by hand, so none is ever replaced."""
    path = Path(path).expanduser()
    if path.suffix.lower() in (".xlsx", ".xls"):
        raise InputError(f"the table is written as CSV, which Excel opens: name it {path.stem}.csv")
    if path.exists():
        raise InputError(f"{path} already exists: choose another name")
    names = headings(results)

    def cells(test: Test, keys: list[tuple[str, str]]) -> list[object]:
        values = [getattr(test.of(name), part) for name, part in keys]
        return [("no", "yes")[value] if isinstance(value, bool) else value for value in values]

    def row(number: int | None, test: Test, status: str) -> list[object]:
        return [number, *test.point, *cells(test, main), status, test.note, *cells(test, extras)]

    # After the columns that every table has come those that some test needs.
    main = [key for key in names if key[1] == "result"]
    extras = [
        k for k in names if k not in main and any(cells(t, [k]) != [None] for t in results.tests)
    ]
    heads = [*map(names.get, main), "status", "note", *map(names.get, extras)]
    rows: list[Sequence[object]] = [
        ["test", *results.inputs.given, *heads],
        *(
            row(n, test, "spoiled" if test.spoiled else "done")
            for n, test in enumerate(results.tests, 1)
        ),
        *(row(None, place, "excluded") for place in results.exclusions),
        *(row(None, Test(x), "planned") for x in planned),
    ]
    try:
        write_csv(path, rows, for_excel=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def read_tests(
    path: str | Path, history: History, result: str, decimal: str | None
) -> tuple[list[Row], list[Test], dict[str, str]]:
    """The table's tests, exclusions and units, as far as the history lacks them."""
    results, inputs = history.results, list(history.results.inputs.given)
    if result in inputs:
        raise InputError(f"{result} is an input, so it cannot be the column of results")
    names = headings(results)
    if not results.several:
        others = {key: name for key, name in names.items() if name not in (SOLE, result)}
        names = {(SOLE, "result"): result} | others
    elif result != SOLE:
        raise InputError(f"name the columns of results {', '.join(results.responses)}")
    with naming(path):
        table = _find_table(read_pages(read_content(path)), inputs, names, decimal)
        if len(table.rows) > 2 * MOST_POINTS:
            raise InputError(f"it has {len(table.rows)} rows; a campaign holds {MOST_POINTS} tests")
        _refuse_named_summaries(table)
        columns, units = _read_columns(table, history, names)
        rows, places = _read_rows(table, columns, results, names)
        first = next(iter(results.responses))
        _refuse_sums_and_means(table, [row._replace(test=row.test.of(first)) for row in rows])
        noise = any(names.get((name, "noise")) in table.places for name in results.responses)
        rows, remarks = new_rows(rows, history, noise)
        for row in (row for row in rows if not row.test.spoiled):
            with naming(f"line {row.line}"):
                results.inputs.check_near(row.test.x)
        for name in results.responses.keys() & units:
            _check_size_of_results([row.test.of(name) for row in rows], results, name, units[name])
    if units and rows:
        stated = ", ".join(f"{name} in {unit}" for name, unit in units.items())
        warn(
            f"{path} gives {stated}. The campaign takes these as its units from now on, so check "
            "that its ranges and its threshold are in them"
        )
    for remark in remarks[:10]:
        warn(f"{path}: {remark}")
    held = [place.x for place in results.exclusions]
    return rows, [place for place in places if place.x not in held], units


def _find_table(pages: Any, inputs: list[str], names: Names, decimal: str | None) -> Table:
    """The table with the inputs and some column of outcomes."""

    def read(required: list[str]) -> Table:
        others = [*_labels(inputs, names), "status", "note"]
        others += [name for name in names.values() if name not in required]
        return read_table(pages, required, others, decimal)

    main = [name for (_, part), name in names.items() if part == "result"]
    try:
        table = read(inputs + main)
    except InputError as error:
        if names.get((SOLE, "result"), SOLE) != SOLE:
            raise
        try:
            table = read(inputs)
        except InputError:
            raise error from None
        stated = {key[0] for key in names if key[1] in OUTCOME and names[key] in table.places}
        if set(main) <= set(table.places) or len(stated) < len(main):
            raise
    found = [name for key, name in names.items() if key[1] != "failed" and name in table.places]
    # The decimal mark is judged from the columns that are required.
    return table if found in ([], main) else read(inputs + found)


def _labels(inputs: Sequence[str], names: Names) -> list[str]:
    taken = {split_heading(name)[0].casefold() for name in (*inputs, *names.values())}
    return [label for label in LABELS if label not in taken]


def _read_columns(
    table: Table, history: History, names: Names
) -> tuple[dict[str, list[float | None]], dict[str, str]]:
    """The numbers by heading, in the campaign's units, and the units that it did not know yet.

    It knows a unit from an input's name, as in `depth_mm`, or from the first table to state one.
    """
    for heading in (names[name, "result"] for name in history.results.responses):
        for line, cell in zip(table.lines, table.texts(heading), strict=True):
            if cell[:1] in (*"<>≤≥",) or (cell.isalpha() and cell.casefold() in VERDICTS):
                own = f"{heading}_" if history.results.several else ""
                raise InputError(
                    f"line {line}: {heading} is {cell[:40]!r}; put a bound in a column named "
                    f"{own}at_least or {own}at_most, and yes or no in one named {own}failed"
                )
    inputs = history.results.inputs.given
    known = {
        name: unit
        for name in (*inputs, *history.results.responses)
        if symbol(unit := split_heading(name)[1])
    }
    known |= history.units()
    quantities = {name: name for name in inputs}
    quantities |= {heading: name for (name, part), heading in names.items() if part != "failed"}
    stated = {name: _stated_unit(table, name) for name in quantities if name in table.places}
    shared = {quantities[name]: unit for name, unit in reversed(stated.items()) if unit}
    columns, new = {}, dict[str, str]()
    for name in stated:
        quantity, factor = quantities[name], 1.0
        if unit := stated[name] or shared.get(quantity, ""):
            factor = _factor(name, unit, known.get(quantity) or new.setdefault(quantity, unit))
        values = table.numbers(table.places[name], name, True).tolist()
        if factor != 1:  # 1.48 kN is 1480 N, and not 1480.0000000000002
            values = [float(f"{factor * value:.15g}") for value in values]
        columns[name] = [None if isnan(value) else value for value in values]
    return columns, new


def _stated_unit(table: Table, name: str) -> str:
    """The column's unit. A bracket that is part of its name, as in `k (top)`, may be no unit."""
    own = split_heading(name)[1]
    stated = [unit for unit in table.units(table.places[name]) if symbol(unit) or unit != own]
    units = {symbol(unit) or tidy(unit): unit for unit in stated}
    if len(units) > 1 and all(map(symbol, units.values())):
        raise InputError(f"its {name} is in both {' and '.join(units.values())}: keep one unit")
    return " ".join(units.values())[:200]


def _factor(name: str, stated: str, wanted: str) -> float:
    """What turns numbers in the unit that is stated into the one that is wanted."""
    first, second = symbol(stated), symbol(wanted)
    for sizes in UNITS.values():
        if first in sizes and second in sizes:
            return sizes[first] / sizes[second]
    if len({re.sub(r"[\s·⋅*.]", "", tidy(unit)) for unit in (stated, wanted)}) > 1:
        raise InputError(
            f"its {name} is in {stated}, and the campaign's in {wanted}, which it cannot convert "
            f"between: give that column in {wanted}"
        )
    return 1.0


def _check_size_of_results(tests: Sequence[Test], results: Results, name: str, unit: str) -> None:
    """Refuse to take on a unit in which the threshold and the earlier results cannot be."""

    def sizes(tests: Sequence[Test]) -> list[float]:
        return [abs(x) for test in tests for x in (test.result, test.at_least, test.at_most) if x]

    threshold = results.responses[name].threshold
    new, known = sizes(tests), sizes([*results.of(name), Test({}, threshold)])
    if not (symbol(unit) and new and known):
        return
    if max(new) * OTHER_UNIT < min(known) or min(new) > OTHER_UNIT * max(known):
        raise InputError(
            f"its results are in {unit}, and of quite another size than the campaign's, whose unit "
            f"is not known and whose threshold is {threshold:g}: convert them to that "
            "unit, or take the unit out of the heading if they are in it"
        )


def _refuse_named_summaries(table: Table) -> None:
    """A word that stands in every row, as the unit `min` might, names no summary."""
    everywhere = set.intersection(*map(set, table.rows)) if len(table.rows) > 1 else set()
    for line, cells, status in zip(table.lines, table.rows, table.texts("status"), strict=True):
        for cell in cells:
            if not status and cell not in everywhere and _SUMMARY.fullmatch(cell[:200]):
                raise _summary_error(line, f"is marked {cell[:40]!r}")


def _refuse_sums_and_means(table: Table, rows: Sequence[Row]) -> None:
    """In any language, a summary shows in its numbers: those of three or more rows above it."""
    statuses = dict(zip(table.lines, table.texts("status"), strict=True))
    measured = [row for row in rows if row.test.result is not None]
    values = np.array([[*row.test.point, row.test.result] for row in measured], dtype=float)
    for count, row in list(enumerate(measured))[3:]:
        above, slack = values[:count], half_digit(values[count])
        if statuses[row.line] or (np.ptp(above, axis=0) <= 20 * slack)[[0, -1]].any():
            continue  # among so few possible values, a test may be the mean by chance
        for name, summary in (("sum", above.sum(axis=0)), ("mean", above.mean(axis=0))):
            if (np.abs(values[count] - summary) <= slack).all():
                raise _summary_error(row.line, f"is the {name} of the rows above it")


def _summary_error(line: int, finding: str) -> InputError:
    return InputError(
        f"line {line} {finding}, so it seems to be no specimen: delete it, or write done in a "
        "column named status if it is a test"
    )


def _read_rows(
    table: Table, columns: dict[str, list[float | None]], results: Results, names: Names
) -> tuple[list[Row], list[Test]]:
    """The rows that are tests, and the excluded points."""
    inputs = list(results.inputs.given)
    identities = {label: table.texts(label) for label in _labels(inputs, names)}
    verdicts = {n: table.texts(names.get((n, "failed"), "")) for n in results.responses}
    texts = table.texts("status"), table.texts("note")
    rows, places = [], []
    for i, (line, word, note) in enumerate(zip(table.lines, *texts, strict=True)):
        x = {name: value for name in inputs if (value := columns[name][i]) is not None}
        cells: dict[tuple[str, str], Any]
        cells = {key: columns[name][i] for key, name in names.items() if name in columns}
        with naming(f"line {line}"):
            for name, response in results.responses.items():
                measured = Test(x, **{part: cells[n, part] for n, part in cells if n == name})
                cells[name, "failed"] = _verdict(verdicts[name][i], measured, response)
            test, status = _read_row(Test(x, note=note, **keywords(cells)), word, results)
        if status == "excluded":
            places.append(test)
        elif status != "planned":
            labels = {label: cells[i][:200] for label, cells in identities.items() if cells[i]}
            rows.append(
                Row(line, test, labels | ({"status": status} if status == "repeat" else {}))
            )
    return rows, places


def _verdict(text: str, measured: Test, response: Response) -> bool | None:
    """The cell `failed`, where it is all that a row gives. Beside a number it must agree."""
    if measured.spoiled:
        return read_verdict(text) if text else None
    if VERDICTS.get(text.casefold()) not in (None, response.side(measured)):
        raise InputError(
            f"failed is {text!r}, which the result or bound does not bear out at the threshold "
            f"{response.threshold:g}: clear one of them"
        )
    return None


def _read_row(test: Test, word: str, results: Results) -> tuple[Test, str]:
    """A row's test, and its status as one of `STATUSES`."""
    if test.spoiled and not test.x:  # a remark below the table
        return test, "planned"
    words = normalize("NFKC", word).casefold().translate(str.maketrans(":;,.()", " " * 6)).split()
    status = _MEANINGS.get(words[0] if words else "done")
    if status in ("done", "repeat") and words[1:]:  # `done, but invalid`
        status = None
    if status is None and not test.spoiled and word.casefold() in VERDICTS:
        # A status such as `failed` is the specimen's or the test's: the result must show which.
        status = "done" if VERDICTS[word.casefold()] == results.side(test) else None
    if status is None:
        raise InputError(
            f"the status is {word[:40]!r}; write {', '.join(STATUSES)} or nothing, "
            "and put pass or fail in a column named failed"
        )
    if status == "planned":
        if test.spoiled:
            return test, status
        status = "done"
    if blank := [name for name in results.inputs.given if name not in test.x]:
        raise InputError(f"{blank[0]} is blank")
    if status in ("spoiled", "excluded"):
        # A row that was excluded from the analysis, but has a result, did use a specimen.
        return Test(test.x, None, test.note), status if test.spoiled else "spoiled"
    if test.spoiled:
        raise InputError(
            "the result is blank; give it, or write planned or spoiled in a column named status"
        )
    check_responses(test, results)
    return test, status
