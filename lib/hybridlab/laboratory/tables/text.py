"""From a user's file to pages of lines and cells."""

import csv
import io
import math
import os
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from charset_normalizer import from_bytes

from hybridlab.errors import InputError
from hybridlab.laboratory.tables.numbers import NOT_NUMERIC, Stored, is_number, read_numbers

MOST_BYTES = 50_000_000  # an hour at 500 Hz, with its times, takes 40 MB
MOST_LINES, MOST_VALUES = 2_000_000, 8_000_000
HEAD = 1000  # a table must start within so many lines
_WIDE = [f"utf_{bits}{order}" for bits in (16, 32) for order in ("", "_le", "_be")]
_ENCODINGS = ["ascii", "utf_8", "cp1252", "latin_1", *_WIDE]

# A spreadsheet's #N/A, #DIV/0! or ######## is a missing value, and does not start a comment.
ERROR = r"#(?:N/?[AVD]\b|[A-Z/0¡¿]{3,12}[!?]|#{2,24}+(?=$|[\s,;]++-?[\d.]++(?!\s[a-z])))"
_COMMENT = re.compile(rf'(?:^"?|(?<=[\s,;]))(?!{ERROR})(?:[#%!]|//)')
_QUOTED = re.compile(r'(?m)(?:^|(?<=[,;\t|])) ?"(?:[^"]|"")*+"(?= *(?:[,;\t|]|$))')
_TOUCHING = re.compile(r"[.,]\d*+(?:[-+−.,]|[eEdD](?: |.\d++\S))")
_BARE_JOINT = re.compile(r"[.,]\d++(?:[eEdD][-+−]?\d++)?[.,]\d")
# A sign after a decimal starts the next value, unless it is an exponent that has lost its E.
_SIGN_JOINT = re.compile(r"([.,]\d*+(?:[eEdD][-+−]?\d++|(?![-+−]\d{2,3}(?![\d.,]))))(?=[-+−])")
Row = tuple[int, list[str]]  # a line's number, from 1, and its cells


@dataclass
class Page:
    """The lines of a text file. What separates their cells is yet to be found."""

    lines: Sequence[str]

    def rows(self, separator: str, start: int = 0, stop: int | None = None) -> Iterator[Row]:
        """The rows of `lines[start:stop]`, without the blank cells that end them."""
        lines = self.lines[start:stop]
        text, spaced = "\n".join([*lines, ""]), separator == " "
        marks = {":", "|\n"} if spaced else {" ", "\t", "\xa0", f"{separator}\n"} - {separator}
        tidy = not any(mark in text for mark in {'"', ",\n", ";\n", *marks})
        if tidy and not (spaced and _TOUCHING.search(text)):  # as most long files are
            rows = (line.split(separator) if line else [] for line in lines)
            return enumerate(map(str.split, lines) if spaced else rows, start + 1)
        return _split(lines, separator, start)

    def row(self, index: int, separator: str) -> list[str]:
        """The cells of one line, or of as much of it as shows what it is."""
        return cells_of(self.lines[index], separator)

    def cuts(self, index: int) -> Iterator[tuple[str, list[str]]]:
        """Each separator that a line of headings may have, with the cells that it gives."""
        # NumPy writes them as a comment.
        line = re.sub(r"(?i)^[#%!/ ]*((column|unit)s?\s*:)?", "", self.lines[index][:20_000])
        yield from ((each, cells_of(line, each)) for each in "\t;,|" if each in line.rstrip())
        for gap in (r"\s\s+", r"(?<=[)\]])\s+", r"(?<!\s)\s++(?![(\[])"):
            if len(row := re.split(gap, line.strip())) > 1 and '"' not in line:
                yield " ", row
        yield from ((each, cells_of(line, each)) for each in " ,")

    def separator(self, start: int = 0, stop: int | None = None) -> str:
        """The separator that leaves the most digits in cells that are numbers."""
        head = (uncommented(line[:1000]).rstrip(",;| ") for line in self.lines[start:stop][:HEAD])
        sample = [line for line in head if re.search(r"\d", line)]
        sample = [line for line in sample if re.match(r"\W*\d", line)][-30:] or sample[-30:]

        def digits(separator: str) -> int:
            cells = (cell for line in sample for cell in cells_of(line, separator))
            return sum(map(str.isdecimal, "".join(filter(is_number, cells))))

        text = "\n".join(map(str.rstrip, sample))
        present = [each for each in ";|\t," if each in text]
        # Tabs can mark a blank cell, but only if they are not there just to align the columns.
        if len({line.count("\t") for line in sample[:-1]}) > 1 or re.match(r".*\S *\t *\t", text):
            present = [each for each in present if each != "\t" or NOT_NUMERIC.search(text)]
        # With one comma a line, it is a decimal mark unless the number before it keeps rising.
        if not re.search(r"\.|,.*,|,(?!\d)", text):
            firsts = read_numbers([line.partition(",")[0] for line in sample], ".")
            if len(firsts) < 2 or np.mean(np.diff(firsts) > 0) < 0.7:
                present = [each for each in present if each != ","]
        return max([*present, " "], key=digits) if present else " "


@dataclass
class Sheet(Page):
    """A workbook's sheet, which comes in cells. Its lines serve only to search it for words."""

    cells: Sequence[list[str]]

    def rows(self, separator: str, start: int = 0, stop: int | None = None) -> Iterator[Row]:
        return enumerate(self.cells[start:stop], start + 1)

    def row(self, index: int, separator: str) -> list[str]:
        return self.cells[index]

    def cuts(self, index: int) -> Iterator[tuple[str, list[str]]]:
        yield "", self.cells[index]

    def separator(self, start: int = 0, stop: int | None = None) -> str:
        return ""


def check_size(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise InputError(f"it is too large: it is over the limit of {limit:,} {what}")


def read_content(path: str | Path) -> bytes:
    """The bytes of a file that is neither empty nor too large."""
    try:
        with Path(os.path.expanduser(path)).open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from None
    check_size(len(content), MOST_BYTES, "bytes")
    if not content.strip():
        raise InputError("it is empty")
    return content


def read_pages(content: bytes) -> list[Page]:
    """The one page of a text file, or the sheets of a workbook."""
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("it is an old or protected Excel file: save it as .xlsx or CSV")
    if content.startswith(b"PK\x03\x04"):
        return list(_sheets(content))
    # It takes long runs of signed numbers for a wrong decoding, so it gets short ones and no limit.
    found = from_bytes(content, chunk_size=32, threshold=math.inf, cp_isolation=_ENCODINGS)
    if "\0" in (text := str(found.best() or "")):
        raise InputError("it is a binary file of a form that is not known: save it as CSV")
    text = text.rstrip("\x1a").replace("\ufeff", "")  # DOS's last byte, and joined files' marks
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    check_size(text.count("\n"), MOST_LINES, "lines")
    apart = np.isin(np.arange(256), list(b" \t\n,;|"))[np.frombuffer(text.encode(), np.uint8)]
    check_size(int(np.count_nonzero(apart[:-1] > apart[1:])), MOST_VALUES, "values")
    return [Page(_lines(text))]


def _lines(text: str) -> list[str]:
    """The lines, but a row with a break in a quoted cell stands whole in the place of its last."""
    lines = text.split("\n")
    line = done = 0
    for cell in _QUOTED.finditer(text) if '"' in text else ():
        if "\n" in cell[0]:
            line, done = line + text.count("\n", done, cell.start()), cell.start()
            last = line + cell[0].count("\n")
            first, *others = (re.split("[,;\t|]", each) for each in lines[line : last + 1])
            # Ditto marks and lone quotation marks would make one cell of several rows.
            if not any(len(r) >= len(first) and sum(map(is_number, r)) > 1 for r in others):
                lines[line : last + 1] = [""] * (last - line) + ["\n".join(lines[line : last + 1])]
    return lines


def _sheets(content: bytes) -> Iterator[Sheet]:
    import openpyxl

    def read(values: bool) -> Iterator[list[tuple[object, ...]]]:
        for sheet in openpyxl.load_workbook(io.BytesIO(content), True, data_only=values).worksheets:
            sheet.reset_dimensions()  # some programs state them wrongly
            yield list(islice(sheet.values, MOST_LINES + 1))

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive, warnings.catch_warnings():
            check_size(sum(member.file_size for member in archive.infolist()), MOST_BYTES, "bytes")
            # A program that cannot calculate stores nothing or 0, and asks Excel to do it.
            stale = re.search(b'fullCalcOnLoad="[1t]', archive.read("xl/workbook.xml"))
            warnings.simplefilter("ignore")  # of styles, which do not matter here
            sheets = list(zip(read(values=True), read(values=False), strict=True))
    except Exception as error:  # openpyxl lets through whatever its XML and zip readers raise
        raise InputError(f"it is not a readable Excel workbook: {error}") from None

    def cell(value: object, formula: object) -> str:
        value = formula if value is None or (stale and value == 0) else value
        if type(value) in (int, float):
            return Stored(value)
        return "" if value is None else str(value).strip()

    for values, formulas in sheets:
        check_size(len(values), MOST_LINES, "lines")
        check_size(sum(map(len, values)), MOST_VALUES, "values")
        cells = [trimmed(list(map(cell, *row))) for row in zip(values, formulas, strict=True)]
        yield Sheet(["\t".join(row) for row in cells], cells)


def uncommented(line: str) -> str:
    if "#" in line or "%" in line or "!" in line or "//" in line:
        return _COMMENT.split(line, maxsplit=1)[0]
    return line


def _split(lines: Sequence[str], separator: str, start: int) -> Iterator[Row]:
    prepared = (_prepared(line, separator) for line in [*lines, ""])
    reader = csv.reader(prepared, delimiter=separator, skipinitialspace=True)
    for count in range(1, len(lines) + 1):
        try:
            cells = trimmed(list(map(str.strip, next(reader))))
            if reader.line_num > count:
                raise csv.Error('a quotation is not closed on it; remove a lone " or double it')
        except csv.Error as error:
            raise InputError(f"line {start + count} cannot be split: {error}") from None
        yield start + count, cells


def cells_of(line: str, separator: str) -> list[str]:
    line = _prepared(line[:20_000], separator).replace("\n", " ")
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return trimmed(list(map(str.strip, cells)))


def trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _prepared(line: str, separator: str) -> str:
    """A line that `csv` can split, without the semicolon by which MATLAB closes a row."""
    if separator != " " and '"' not in line:
        return line.removesuffix(";") if line[-2:-1].isdecimal() else line
    if line.strip() == '""':  # how a lone column marks a gap
        return "NaN"
    bare = uncommented(line)
    remark = line[len(bare) :]
    if remark.count('"') % 2 and not bare.count('"') % 2:  # as in 2" grips
        remark = remark.replace('"', "")
    if separator == " ":
        return f"{_spaced(bare.rstrip(',;| '))} {remark}".strip()
    return bare + remark


def _spaced(line: str) -> str:
    """Put spaces between fixed-width values that touch, and none inside a date and time."""
    if ":" in line:
        line = re.sub(r"(?<=\d[-/.]\d\d) (?=\d+:\d\d:)", "T", line)
    elif _TOUCHING.search(line) and not NOT_NUMERIC.search(line := line.rstrip()):
        marks = [found.start() for found in re.finditer("[.,]", line)]
        width = marks[-1] - marks[-2] if _BARE_JOINT.search(line) else 0
        if width > 5 and marks == list(range(marks[0], len(line), width)):
            line = " ".join(line[max(i - width, 0) : i] for i in range(len(line), 0, -width)[::-1])
        line = _SIGN_JOINT.sub(r"\1 ", re.sub(r"(?<=[\d.][eEdD]) (?=\d\d)", "+", line))
    return " ".join(line.split())
