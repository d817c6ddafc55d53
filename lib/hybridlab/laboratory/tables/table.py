"""The one reader of users' tables, for records, damper tests and campaigns.

A table is found under the headings that the caller names, or else where its numbers start. What
could be read in two ways is refused. Messages name the line, and `naming` adds the file.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np

from hybridlab.arrays import Array
from hybridlab.errors import InputError
from hybridlab.laboratory.tables import text
from hybridlab.laboratory.tables.headings import (
    EVENTS,
    are_units,
    cut_labels,
    find_names,
    is_heading,
    rows_naming,
)
from hybridlab.laboratory.tables.text import cells_of, is_number, uncommented
from hybridlab.laboratory.tables.timestamps import STAMP, stamp_seconds, stated_step
from hybridlab.quantities import split_heading, symbol

HEAD = 1000  # a table must start within so many lines
UNKNOWN_FORM = "its form is not known, so save the series that you want as a plain column"
_GAP = re.compile(rf"{text.ERROR}|=\w|-?1\.#|1e\d|(?i:[-+]?(nan|inf|infinity|n/?a|null|none)$)")
_FOOTER = re.compile(r"\W*(end|eof)\b.*|[-=*_`~\s]{3,}", re.I)
# How a heading ends if its numbers are scaled, or are not yet in a unit that we can convert.
_UNCONVERTED = re.compile(
    r"(?i)(?<=[ _/])(?:mv|volts?|counts|kg|ton(?:ne|f)?s?)$|(?:(?<=/ )|(?<= in ))v$"
    r"|(?<=[)\]] )[x×*] ?10.*"
)
# Text that a spreadsheet would run as a formula, or turn into a number, perhaps already guarded.
_AT_RISK = re.compile(r"(?is)'*\s*([=+\-@\t\r#].*|[$(]?[\d.,][\d\s.,:/%e+\-)]*|true|false)")


@dataclass
class Table:
    """Rows of cells, and what stands above them."""

    source: Sequence[str]  # all the page's lines
    separator: str
    top: int = 0  # the line of the headings, from 1, below which any units stand
    headings: list[str] = field(default_factory=list)
    places: dict[str, int] = field(default_factory=dict)  # of the columns that were sought by name
    unit_rows: list[list[str]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)  # of each row
    rows: list[tuple[str, ...]] = field(default_factory=list)
    width: int = 0
    decimal: str | None = "."  # None if the numbers do not tell

    def above(self) -> list[tuple[int, str]]:
        """The numbered lines before the first row."""
        stop = self.lines[0] - 1 if self.lines else 0
        return [(n, line) for n, line in enumerate(self.source[:stop], 1) if line.strip()]

    def heading(self, column: int) -> str:
        return self.headings[column] if column < len(self.headings) else ""

    def cells(self, column: int | None) -> list[str]:
        """One column, or with None every cell in reading order."""
        if column is None:
            return list(chain.from_iterable(self.rows))
        return [row[column] if column < len(row) else "" for row in self.rows]

    def texts(self, name: str) -> list[str]:
        """A named column as text, which is blank if the table has no such column."""
        return list(map(_unguard, self.cells(self.places.get(name, self.width))))

    def units(self, column: int) -> list[str]:
        """The units that a column's heading and the rows of units give it, known or not."""
        cells = [row[column] for row in self.unit_rows if column < len(row)]
        stated = [cell if symbol(cell) else split_heading(cell)[1] or cell for cell in cells]
        stated.append(split_heading(self.heading(column))[1])
        # Such words as (filtered) describe the column, as does a word beside a known unit.
        stated = [unit for unit in stated if not re.fullmatch(r"(?i)[-=_()\s]*|raw|\w+ed", unit)]
        unconverted = _UNCONVERTED.findall(self.heading(column)[:200])
        return ([unit for unit in stated if symbol(unit)] or stated) + unconverted

    def sample(self, column: int | None) -> Array:
        """Enough of a column's numbers to tell what they are, without the gaps."""
        values = self._read(Table((), "", rows=self.rows[:2000]).cells(column)[:5000], True)
        return values[np.abs(values) < 1e30]

    def numbers(
        self, column: int | None, name: str = "", blanks: bool = False, stamps: bool = False
    ) -> Array:
        """A column's finite numbers. If allowed, `blanks` become NaN and clock `stamps` seconds."""
        cells = self.cells(column)
        # A typed table is too short, and too loosely formatted, to show that it is cut.
        if len(cells) > (20 if self.places else 0) and text.is_cut(cells, self.source[-1]):
            raise InputError(f"it is cut short: line {self.lines[-1]} stops at {cells[-1][:30]!r}")
        values = self._read(cells, stamps)
        # Fortran programs mark a gap with about the largest number that they can hold.
        for place in np.flatnonzero(~(np.abs(values) < (np.inf if blanks else 1e30))):
            if cells[place] or not blanks:
                ends = np.cumsum([len(row) if column is None else 1 for row in self.rows])
                line = self.lines[np.searchsorted(ends, place, side="right")]
                raise InputError(self._fault(line, cells[place][:40], name))
        return values

    def _read(self, cells: list[str], stamps: bool) -> Array:
        if stamps and STAMP.search(cells[0]):
            return stamp_seconds(cells)
        values = text.read_numbers(cells, mark := self.decimal or ".")
        # Under no headings, 1,234 among decimal points is likelier a slip than a thousand.
        if not self.decimal:
            values[["." in cell or "," in cell for cell in cells]] = np.nan
        elif not self.places and (other := ".,".replace(mark, "")) in "".join(cells):
            values[[other in cell and mark not in cell for cell in cells]] = np.nan
        return values

    def _fault(self, line: int, cell: str, name: str) -> str:
        cause = ""
        if cell.startswith("="):
            cause = ": recalculate the workbook in a spreadsheet, and save it"
        elif is_number(cell) and not self.decimal:
            cure = "set decimal to '.' or ','" if name else "save it with decimal points"
            cause = f": its mark may be a decimal or a thousands mark, so {cure}"
        elif is_number(cell) and str(self.decimal) not in cell:
            cause = f": the table's decimal mark is {self.decimal!r}"
        if name:
            found = f"{cell!r}, which is not a finite number{cause}" if cell else "blank"
            return f"line {line}: {name} is {found}"
        if not cell and line == self.lines[-1] and self.width > 1:
            return f"it is cut short, or has a gap: line {line} lacks a value"
        return f"line {line} has {repr(cell) if cell else 'a gap'} where a number belongs{cause}"


def read_table(
    pages: Sequence[Sequence[str]],
    columns: Sequence[str] = (),
    optional: Sequence[str] = (),
    decimal: str | None = None,
) -> Table:
    """The table under the headings of these numeric `columns`, or without them the only one.

    Names match whatever their case, and with a unit after them. The decimal mark is taken from the
    numbers unless `decimal` gives it.
    """
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal must be '.' or ',', not {decimal!r}")
    tables = _by_name(pages, columns, optional) if columns else list(map(_by_numbers, pages))
    if len(filled := [table for table in tables if len(table.rows) > (not columns)]) > 1:
        raise InputError(f"it has such a table on {len(filled)} sheets: save one on its own")
    table = (filled or tables)[0]
    if not (table.rows or columns):
        raise InputError("it holds no series of numbers")
    _check_width(table)
    table.unit_rows = list(_unit_rows(table))
    while not columns and all(not row[0] and row[1:] for row in table.rows):  # a margin
        table.rows, table.width = [row[1:] for row in table.rows], table.width - 1
        table.headings, *table.unit_rows = (row[1:] for row in [table.headings, *table.unit_rows])
    numeric = [table.cells(table.places[name]) for name in columns] or table.rows
    # Semicolons suggest a continental spreadsheet, in which 1.250 may be a thousand and more.
    doubtful = ".," if columns and table.separator == ";" else ","
    table.decimal = decimal or text.decimal_mark(chain.from_iterable(numeric), doubtful)
    return table


def _unit_rows(table: Table) -> Iterator[list[str]]:
    """The rows between the headings and the numbers, and any above that name each column's unit."""
    for number, line in table.above():
        bare = re.sub(r"(?i)^[#%!/ ]*(units?: )?", "", line[:20_000])
        row = cells_of(bare, table.separator)
        if len(row) < 2 or table.separator == " ":
            row = cut_labels(bare, table.width) or row
        if row[:1] == ["Y_Unit_Label"]:  # LabVIEW's, in its preamble
            yield ["", *row[1:]]
        elif number <= table.top:
            is_whole = len(row) == table.width > 1 and not re.match(r"in \S+$", bare)
            if is_whole and row != table.headings and all(map(symbol, row)):
                yield row
        elif row != table.headings:
            is_remark = len(row) == 1 < table.width and not any(map(symbol, row[0].split()[:50]))
            if are_units(row) or (uncommented(line).strip() and not is_remark):
                yield row


def read_block(lines: Sequence[str], start: int, stop: int) -> Table:
    """The bare numbers of `lines[start:stop]`."""
    body = _bare(lines[start:stop])
    table = _fill(Table(lines, _separator(body)), body, start)
    table.rows = [row if row[0] or not row[1:] else row[1:] for row in table.rows]  # a margin
    table.decimal = text.decimal_mark(chain.from_iterable(table.rows))
    return table


def _by_name(
    pages: Sequence[Sequence[str]], columns: Sequence[str], optional: Sequence[str]
) -> list[Table]:
    tables, missing = [], list(columns)
    for page in pages:
        # Spaces are tried last, since a title may use the names as words.
        cuts = sorted(rows_naming(page[:HEAD], columns), key=lambda found: found[1][0] == " ")
        for top, (separator, row) in cuts:
            found = find_names(list(map(_unguard, row)), [*columns, *optional])
            missing = min(missing, lacks := [n for n in columns if n not in found], key=len)
            if not lacks:
                if twice := [name for name, places in found.items() if len(places) > 1]:
                    raise InputError(f"line {top}: two columns are named {twice[0]}")
                table = Table(page, separator, top, row, {n: at for n, (at,) in found.items()})
                tables.append(_fill(table, page[top:], top, [found[name][0] for name in columns]))
                _check_is_first(table)
                break
    if not tables:
        message = f"it needs a header row with {', '.join(columns)}; it lacks {', '.join(missing)}"
        hint = ". If its encoding is not Unicode or Windows-1252, save it as UTF-8"
        raise InputError(message if "".join(missing).isascii() else message + hint)
    return tables


def _check_is_first(table: Table) -> None:
    """Refuse to start at a later block, as when the first one's headings differ or are lost."""
    rows = (cells_of(line, table.separator) for line in table.source[: table.top - 1])
    full = {
        line: row[0]
        for line, row in enumerate(rows, 1)
        if len(row) == table.width and all(map(_is_value, filter(None, row)))
    }
    # A preamble may have a few rows of settings, or Instron's results for specimens 1, 2, 3...
    if len(full) > 4 and list(full.values()) != [str(n + 1) for n in range(len(full))]:
        raise InputError(f"line {min(full)} starts rows above the headings on line {table.top}")


def _by_numbers(lines: Sequence[str]) -> Table:
    table = Table(lines, _separator(body := _bare(lines)))
    head = [cells_of(line, table.separator) for line in body[:HEAD]]
    if not (numeric := [i for i, row in enumerate(head) if any(map(is_number, row))]):
        return table
    # If every row has words, as with a column of notes, start from the last and go up.
    start = next((i for i in numeric if all(map(_is_value, filter(None, head[i])))), numeric[-1])
    table.width = len(head[start])
    for above in reversed([i for i in range(start) if head[i]]):
        if not _is_row(head[above], table.width):
            break
        start = above
    # One or two rows right above the numbers may be their headings and their units.
    table.top = start
    for index in [i for i in range(start) if re.search(r"\w", lines[i])][:-3:-1]:
        row = cut_labels(lines[index], table.width)
        if table.top == start and are_units(row):
            table.top = index
        elif row and (table.top < start or any(map(is_heading, row))):
            table.top, table.headings = index + 1, row
        if table.headings or not row:
            break
    return _fill(table, body[start:], start)


def _is_value(cell: str) -> bool:
    return is_number(cell) or bool(_GAP.match(cell) or STAMP.search(cell))


def _is_row(cells: list[str], width: int) -> bool:
    """Whether cells with a note or a slip among them are still data, unlike `dt,0.02`."""
    values = [_is_value(cell) for cell in cells[:width] if cell]
    if len(cells) != width:
        return len(cells) > width > 1 and all(values) and "." in "".join(cells[:width])
    pointed = any(is_number(cell) and not cell.strip("0").isdecimal() for cell in cells)
    if pointed and re.search(r"\d", cells[0]):  # a whole number may be a title's year
        return True
    is_title = cells[0].startswith("###") or (width == 1 and ":" in cells[0])  # a rule, or a date
    return not values or (2 * sum(values) > len(values) and not is_title)


def _separator(lines: Sequence[str]) -> str:
    """The separator that leaves the most digits in cells that are numbers."""
    sample = [line[:1000] for line in lines[:HEAD] if re.search(r"\d", line)]
    sample = [line for line in sample if re.match(r"\W*\d", line)][-30:] or sample[-30:]

    def digits(separator: str) -> int:
        cells = chain.from_iterable(cells_of(line, separator) for line in sample)
        return sum(map(str.isdecimal, "".join(filter(is_number, cells))))

    joined = "\n".join(map(str.rstrip, sample))
    present = [each for each in ";|\t," if each in joined]
    # Tabs can mark a blank cell, but only if they are not there just to align the columns.
    if len({line.count("\t") for line in sample[:-1]}) > 1 or re.match(r".*\S *\t *\t", joined):
        present = [each for each in present if each != "\t" or text.NOT_NUMERIC.search(joined)]
    # With one comma a line, it is a decimal mark unless the number before it keeps rising.
    if not re.search(r"\.|,.*,|,(?!\d)", joined):
        firsts = text.read_numbers([line.partition(",")[0] for line in sample], ".")
        if len(firsts) < 2 or np.mean(np.diff(firsts) > 0) < 0.7:
            present = [each for each in present if each != ","]
    return max([*present, " "], key=digits)


def _bare(lines: Sequence[str]) -> list[str]:
    joined = "".join(lines)
    bare = map(uncommented, lines) if any(mark in joined for mark in "#%!/") else lines
    return [line.rstrip(",;| ") for line in bare]  # MATLAB closes a row with ;


def _fill(table: Table, body: Sequence[str], start: int, numeric: Sequence[int] = ()) -> Table:
    """Read the rows, but no units, comments, closing END, or header repeated before a block."""
    rows, separator, last = table.rows, table.separator, len(table.headings) - 1
    table.width = table.width or last + 1
    notes = set(range(last + 1)) - set(numeric) if numeric else set()  # in which # is only text
    events = last > 0 and EVENTS.match(table.heading(last))
    repeats: set[tuple[str, ...]] = set()
    titles: set[str] = set()
    for line, cells in text.split_rows(body, separator, start):
        if numeric and uncommented(source := table.source[line - 1]) != source:
            cells = _without_comment(cells, notes, numeric, line)
        if events and cells[last:] and not is_number(cells[last]):
            del cells[last:]
        if not (row := tuple(cells)):
            continue
        if not "-." <= row[0] < ":":  # else it opens with a number, as nearly every row does
            if row[0] == "Delta_X":  # LabVIEW's step, which must not change
                stated_step([*table.above(), (line, table.source[line - 1])])
            is_rule = row[0][:3] == "###" and len(row) == 1 < table.width  # not a wide number
            if row in repeats or row[0] in titles or is_rule:
                continue
        if not rows:
            found = [row[i] for i in numeric if i < len(row)]
            found = found if any(found) else list(filter(is_number, row[:1]))
            if numeric and not any(_GAP.match(c) or re.match(r"\W*\d(?!/)", c) for c in found):
                continue  # units, such as kN or 1/s
            head = [cells_of(t, separator) for t in table.source[: line - 1] if table.headings]
            repeats = {tuple(each) for each in head if not all(map(_is_value, each))}
            repeats.add(tuple(table.headings[: last if events else None]))
            # Such lines as `Data Acquisition  Time: 1.5 s` differ from block to block.
            titles = {r[0] for r in repeats if r and r[0][:1].isalpha() and any(map(_is_value, r))}
            titles = set() if row[0][:1].isalpha() else titles
        table.lines.append(line)
        rows.append(row)
    while rows and _FOOTER.fullmatch(" ".join(rows[-1])):
        if numeric and any(map(is_number, rows[-1])):  # a specimen named `End plate`
            break
        del rows[-1], table.lines[-1]
    return table


def _without_comment(
    cells: list[str], notes: set[int], numeric: Sequence[int], line: int
) -> list[str]:
    """A row up to its comment. A label, as in `#A4,100,600,1187`, does not start one."""
    numbers = sum(is_number(cells[i]) for i in numeric if i < len(cells))
    if cells and not uncommented(cells[0] or "-") and not (numbers and re.match(r"#\w", cells[0])):
        if 0 in notes and numbers == len(numeric):
            raise InputError(f"line {line} may be a comment or a row: delete it, or its first mark")
        return []
    for i, cell in enumerate(cells):
        bare = uncommented(cell).strip()
        if bare != cell and i not in notes and (i or bare) and cell[-2:] != " %":
            return [*cells[:i], bare] if bare else cells[:i]
    return cells


def _check_width(table: Table) -> None:
    """A cell too many or too few may have shifted the others. A last line may be short."""
    widths = list(map(len, table.rows))
    if not table.places:
        table.width = int(np.bincount(widths[:-1] or widths).argmax())
    least = 0 if table.places and table.separator != " " else table.width
    odd = [row for row, width in enumerate(widths) if not least <= width <= table.width]
    if not odd or (odd == [len(widths) - 1] and widths[-1] < least and not table.places):
        return
    found = f"line {table.lines[odd[0]]} has {widths[odd[0]]} values"
    if table.places:
        raise InputError(f"{found} under {table.width} headings")
    if len(odd) > 2 or (len(odd) == 2 and widths[odd[0]] == widths[-1]):
        raise InputError(f"{UNKNOWN_FORM} ({found} where most have {table.width})")
    raise InputError(f"{found} where others have {table.width}: mend it, or put # before it")


def csv_bytes(rows: Iterable[Sequence[Any]]) -> bytes:
    """CSV that Excel opens with its accents, and in which text cannot turn into a formula."""
    text = io.StringIO()
    for row in rows:
        guarded = [f"'{c}" if isinstance(c, str) and _AT_RISK.fullmatch(c) else c for c in row]
        csv.writer(text).writerow(guarded)
    return text.getvalue().encode("utf-8-sig", errors="replace")


def _unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _AT_RISK.fullmatch(text) else text
