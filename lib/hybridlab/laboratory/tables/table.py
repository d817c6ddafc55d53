"""The one reader of users' tables, for records, damper tests and campaigns.

A table is found under the headings that the caller names, or else where its numbers start. What
could be read in two ways is refused. Messages name the line, and `naming` adds the file.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from hybridlab.arrays import Array
from hybridlab.errors import InputError
from hybridlab.laboratory.files import unguard
from hybridlab.laboratory.tables.clock import STAMP, stamp_seconds
from hybridlab.laboratory.tables.headings import (
    EVENTS,
    are_units,
    cut_labels,
    find_names,
    is_heading,
    plain,
)
from hybridlab.laboratory.tables.numbers import decimal_mark, is_cut, is_number, read_numbers
from hybridlab.laboratory.tables.text import ERROR, HEAD, Page, trimmed, uncommented
from hybridlab.quantities import split_heading, symbol

UNKNOWN_FORM = "its form is not known, so save the series that you want as a plain column"
_GAP = re.compile(rf"{ERROR}|=\w|-?1\.#|1e\d|(?i:[-+]?(nan|inf|infinity|n/?a|null|none)$)")
_FOOTER = re.compile(r"\W*(end|eof)\b.*|[-=*_`~\s]{3,}", re.I)


@dataclass
class Table:
    """Rows of cells, and what stands above them."""

    page: Page
    separator: str
    top: int = 0  # the line of the headings, from 1, below which any units stand
    headings: list[str] = field(default_factory=list)
    places: dict[str, int] = field(default_factory=dict)  # of the columns that were sought by name
    unit_rows: dict[int, list[str]] = field(default_factory=dict)  # by line
    lines: list[int] = field(default_factory=list)  # of each row
    rows: list[tuple[str, ...]] = field(default_factory=list)
    skipped: list[int] = field(default_factory=list)  # comments and headers among the rows
    width: int = 0
    decimal: str | None = "."  # None if the numbers do not tell

    def above(self) -> list[tuple[int, str]]:
        """The numbered lines before the first row."""
        stop = self.lines[0] - 1 if self.lines else 0
        return [(n, line) for n, line in enumerate(self.page.lines[:stop], 1) if line.strip()]

    def among(self) -> list[tuple[int, str]]:
        """The numbered lines that were passed over after the first row."""
        return [(n, self.page.lines[n - 1]) for n in self.skipped]

    def preamble(self) -> list[tuple[int, str]]:
        """The lines above that speak of the whole table, as headings and rows of units do not."""
        labels = {self.top if self.headings else 0, *self.unit_rows}
        return [(n, line) for n, line in self.above() if n not in labels]

    def heading(self, column: int) -> str:
        return self.headings[column] if column < len(self.headings) else ""

    def cells(self, column: int | None, stop: int | None = None) -> list[str]:
        """One column, or with None every cell in reading order."""
        if column is None:
            return list(chain.from_iterable(self.rows[:stop]))
        return [row[column] if column < len(row) else "" for row in self.rows[:stop]]

    def texts(self, name: str) -> list[str]:
        """A named column as text, which is blank if the table has no such column."""
        return [str(unguard(cell)) for cell in self.cells(self.places.get(name, self.width))]

    def units(self, column: int) -> list[str]:
        """The units that a column's heading and the rows of units give it, known or not."""
        cells = [row[column] for row in self.unit_rows.values() if column < len(row)]
        stated = [cell if symbol(cell) else split_heading(cell)[1] or cell for cell in cells]
        stated.append(split_heading(self.heading(column))[1])
        # Such words as (filtered) describe the column, as does a word beside a known unit.
        stated = [unit for unit in stated if not re.fullmatch(r"(?i)[-=_()\s]*|raw|\w+ed", unit)]
        return [unit for unit in stated if symbol(unit)] or stated

    def sample(self, column: int | None) -> Array:
        """Enough of a column's numbers to tell what they are, without the gaps."""
        values = self._read(self.cells(column, 2000)[:5000], stamps=True)
        return values[np.abs(values) < 1e30]

    def numbers(
        self, column: int | None, name: str = "", blanks: bool = False, stamps: bool = False
    ) -> Array:
        """A column's finite numbers. If allowed, `blanks` become NaN and clock `stamps` seconds."""
        cells = self.cells(column)
        # A typed table is too short, and too loosely formatted, to show that it is cut.
        if len(cells) > (20 if self.places else 0) and is_cut(cells, self.page.lines[-1]):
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
        if stamps and cells and STAMP.search(cells[0]):
            return stamp_seconds(cells)
        # Under no headings, 1,234 among decimal points is likelier a slip than a thousand.
        return read_numbers(cells, self.decimal, thousands=bool(self.places))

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
        return f"line {line} has {repr(cell) if cell else 'a gap'} where a number belongs{cause}"


def read_table(
    pages: Sequence[Page],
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
    table.unit_rows = dict(_unit_rows(table))
    while not columns and all(not row[0] and row[1:] for row in table.rows):  # a margin
        table.rows, table.width = [row[1:] for row in table.rows], table.width - 1
        table.headings = table.headings[1:]
        table.unit_rows = {line: row[1:] for line, row in table.unit_rows.items()}
    numeric = [table.cells(table.places[name]) for name in columns] or table.rows
    # Semicolons suggest a continental spreadsheet, in which 1.250 may be a thousand and more.
    doubtful = ".," if columns and table.separator == ";" else ","
    table.decimal = decimal or decimal_mark(chain.from_iterable(numeric), doubtful)
    return table


def read_block(page: Page, start: int, stop: int) -> Table:
    """The bare numbers of `lines[start:stop]`."""
    table = _fill(Table(page, page.separator(start, stop)), start, stop)
    table.rows = [row if row[0] or not row[1:] else row[1:] for row in table.rows]  # a margin
    table.decimal = decimal_mark(chain.from_iterable(table.rows))
    return table


def _by_name(pages: Sequence[Page], columns: Sequence[str], optional: Sequence[str]) -> list[Table]:
    tables, missing = [], list(columns)
    for page in pages:
        head = (plain(line.replace('""', '"')) for line in page.lines[:HEAD])
        naming = [i for i, line in enumerate(head) if any(plain(name) in line for name in columns)]
        cuts = [(i + 1, *cut) for i in naming for cut in page.cuts(i)]
        # Spaces are tried last, since a title may use the names as words.
        for top, separator, row in sorted(cuts, key=lambda cut: cut[1] == " "):
            found = find_names(list(map(unguard, row)), [*columns, *optional])
            missing = min(missing, lacks := [n for n in columns if n not in found], key=len)
            if not lacks:
                if twice := [name for name, places in found.items() if len(places) > 1]:
                    raise InputError(f"line {top}: two columns are named {twice[0]}")
                table = Table(page, separator, top, row, {n: at for n, (at,) in found.items()})
                tables.append(_fill(table, top, numeric=[found[name][0] for name in columns]))
                _check_is_first(table)
                break
    if not tables:
        message = f"it needs a header row with {', '.join(columns)}; it lacks {', '.join(missing)}"
        hint = ". If its encoding is not Unicode or Windows-1252, save it as UTF-8"
        raise InputError(message if "".join(missing).isascii() else message + hint)
    return tables


def _check_is_first(table: Table) -> None:
    """Refuse to start at a later block, as when the first one's headings differ or are lost."""
    rows = {i + 1: table.page.row(i, table.separator) for i in range(table.top - 1)}
    full = {n: row[0] for n, row in rows.items() if len(row) == table.width and _are_values(row)}
    # A preamble may have a few rows of settings, or Instron's results for specimens 1, 2, 3...
    if len(full) > 4 and list(full.values()) != [str(n + 1) for n in range(len(full))]:
        raise InputError(f"line {min(full)} starts rows above the headings on line {table.top}")


def _by_numbers(page: Page) -> Table:
    table = Table(page, page.separator())
    indices = range(min(HEAD, len(page.lines)))
    head = [_without_comment(page.row(i, table.separator)) for i in indices]
    if not (numeric := [i for i, row in enumerate(head) if any(map(is_number, row))]):
        return table
    # If every row has words, as with a column of notes, start from the last and go up.
    start = next((i for i in numeric if _are_values(head[i])), numeric[-1])
    table.width = len(head[start])
    for above in reversed([i for i in range(start) if head[i]]):
        if not _is_row(head[above], table.width):
            break
        start = above
    # One or two rows right above the numbers may be their headings and their units.
    table.top = start
    for index in [i for i in range(start) if re.search(r"\w", page.lines[i])][:-3:-1]:
        row = cut_labels(page, index, table.width)
        if table.top == start and are_units(row):
            table.top = index
        elif row and (table.top < start or any(map(is_heading, row))):
            table.top, table.headings = index + 1, row
        if table.headings or not row:
            break
    return _fill(table, start)


def _is_value(cell: str) -> bool:
    return is_number(cell) or bool(_GAP.match(cell) or STAMP.search(cell))


def _are_values(cells: Sequence[str]) -> bool:
    return all(map(_is_value, filter(None, cells)))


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


def _fill(table: Table, start: int, stop: int | None = None, numeric: Sequence[int] = ()) -> Table:
    """Read the rows, but no units, comments, closing END, or header repeated before a block."""
    page, rows, last = table.page, table.rows, len(table.headings) - 1
    table.width = table.width or last + 1
    events = last > 0 and EVENTS.match(table.heading(last))
    text = "".join(page.lines[start:stop])
    commented = any(mark in text for mark in "#%!/")
    header: set[tuple[str | None, ...]] = set()
    for line, cells in page.rows(table.separator, start, stop):
        if not cells:
            continue
        if commented and uncommented(source := page.lines[line - 1]) != source:
            cells = _without_comment(cells, numeric, table.width, line)
        # Nearly every row opens with a number, and then is neither a header nor a rule of #.
        if not cells or (not "-." <= cells[0] < ":" and _is_aside(cells, header, table.width)):
            table.skipped += [line] if rows else []
            continue
        if events and cells[last:] and not is_number(cells[last]):
            cells = cells[:last]
        if not rows:
            if numeric and not _opens_rows(cells, numeric):
                continue
            above = (page.row(i, table.separator) for i in range(line - 1) if table.headings)
            header = {_wording(row) for row in above if not _are_values(row)} - {_wording(cells)}
        table.lines.append(line)
        rows.append(tuple(cells))
    while rows and _FOOTER.fullmatch(" ".join(rows[-1])):
        if numeric and any(map(is_number, rows[-1])):  # a specimen named `End plate`
            break
        del rows[-1], table.lines[-1]
    return table


def _opens_rows(cells: list[str], numeric: Sequence[int]) -> bool:
    """Whether a line under the headings holds values, and not such units as kN or 1/s."""
    found = [cells[i] for i in numeric if i < len(cells)]
    found = found if any(found) else list(filter(is_number, cells[:1]))
    return any(_GAP.match(cell) or re.match(r"\W*\d(?!/)", cell) for cell in found)


def _wording(cells: list[str]) -> tuple[str | None, ...]:
    """What stays the same in `Data Acquisition  Time: 1.5 s` from one block to the next."""
    return tuple(None if _is_value(cell) else cell for cell in cells)


def _is_aside(cells: list[str], header: set[tuple[str | None, ...]], width: int) -> bool:
    is_rule = cells[0][:3] == "###" and len(cells) == 1 < width  # else it is too wide a number
    return is_rule or bool(header and _wording(cells) in header)


def _without_comment(
    cells: list[str], numeric: Sequence[int] = (), width: int = 0, line: int = 0
) -> list[str]:
    """A row up to its comment. Beside `numeric` columns are notes and labels, such as `#A4`."""
    notes = set(range(width)) - set(numeric) if numeric else set()
    numbers = sum(is_number(cells[i]) for i in numeric if i < len(cells))
    if cells and not uncommented(cells[0] or "-") and not (numbers and re.match(r"#\w", cells[0])):
        if 0 in notes and numbers == len(numeric):
            raise InputError(f"line {line} may be a comment or a row: delete it, or its first mark")
        return []
    for i, cell in enumerate(cells):
        bare = uncommented(cell)
        if bare != cell and i not in notes and (i or bare) and cell[-2:] != " %":
            return trimmed([*cells[:i], bare.rstrip(";\t ")])
    return cells


def _unit_rows(table: Table) -> Iterator[tuple[int, list[str]]]:
    """The rows between the headings and the numbers, and any above that name each column's unit."""
    for number, line in table.above():
        row = table.page.row(number - 1, table.separator)
        if row[:1] == ["Y_Unit_Label"]:  # LabVIEW's, in its preamble
            yield number, ["", *row[1:]]
        elif number <= table.top:
            cuts = (row for _, row in table.page.cuts(number - 1) if row != table.headings)
            whole = [row for row in cuts if len(row) == table.width > 1 and all(map(symbol, row))]
            if whole and not re.match(r"\W*in \S+$", line):
                yield number, whole[0]
        else:
            is_comment = not uncommented(line).strip()
            if len(row) < 2 or table.separator == " " or is_comment:
                row = cut_labels(table.page, number - 1, table.width) or row
            is_remark = len(row) == 1 < table.width and not any(map(symbol, row[0].split()[:50]))
            if row != table.headings and (are_units(row) or not (is_comment or is_remark)):
                yield number, row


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
    raise InputError(f"{found} where most have {table.width}: mend it, or else {UNKNOWN_FORM}")
