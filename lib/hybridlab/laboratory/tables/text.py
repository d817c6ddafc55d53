"""From a user's file to lines, cells and numbers."""

import csv
import io
import math
import os
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
from charset_normalizer import from_bytes

from hybridlab.arrays import Array
from hybridlab.errors import InputError

MOST_BYTES = 50_000_000  # an hour at 500 Hz, with its times, takes 40 MB
MOST_LINES, MOST_VALUES = 2_000_000, 8_000_000
_WIDE = [f"utf_{bits}{order}" for bits in (16, 32) for order in ("", "_le", "_be")]
ENCODINGS = ["ascii", "utf_8", "cp1252", "latin_1", *_WIDE]
NOT_NUMERIC = re.compile(r"""[^\d\s.,;|"'+\-−eEdD]""")

# A spreadsheet's #N/A, #DIV/0! or ######## is a missing value, and does not start a comment.
ERROR = r"#(?:N/?[AVD]\b|[A-Z/0¡¿]{3,12}[!?]|#{2,24}+(?=$|[\s,;]++-?[\d.]++(?!\s[a-z])))"
_COMMENT = re.compile(rf'(?:^"?|(?<=[\s,;]))(?!{ERROR})(?:[#%!]|//)')
_TOUCHING = re.compile(r"[.,]\d*+(?:[-+−.,]|[eEdD](?: |.\d++\S))")
_BARE_JOINT = re.compile(r"[.,]\d++(?:[eEdD][-+−]?\d++)?[.,]\d")
# A sign after a decimal starts the next value, unless it is an exponent that has lost its E.
_SIGN_JOINT = re.compile(r"([.,]\d*+(?:[eEdD][-+−]?\d++|(?![-+−]\d{2,3}(?![\d.,]))))(?=[-+−])")
_NUMBERS = {
    mark: re.compile(
        rf"([+-]?)([1-9]\d{{0,2}}(?:[\s'’{other}]\d{{3}})+|\d*+)(?:[{mark}](\d*+))?"
        rf"(?:[eEdD]([+-]?\d+)|(?(3)([+-]\d{{2,3}})|(?!)))?"
    )
    for mark, other in (".,", ",.")
}
Row = tuple[int, list[str]]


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


def read_pages(content: bytes, decimal: str | None = None) -> list[list[str]]:
    """The lines of a text file, or those of each sheet of a workbook with tabs between cells."""
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("it is an old or protected Excel file: save it as .xlsx or CSV")
    if content.startswith(b"PK\x03\x04"):
        return list(_sheets(content, decimal))
    # It takes long runs of signed numbers for a wrong decoding, so it gets short ones and no limit.
    best = from_bytes(content, chunk_size=32, threshold=math.inf, cp_isolation=ENCODINGS).best()
    text = str(best or "\0")
    if "\0" in text or len(re.findall("[\x01-\x08\x0e-\x19]", text[:2000])) > 2:
        raise InputError("it is a binary file of a form that is not known: save it as CSV")
    text = text.rstrip("\x1a").replace("\ufeff", "")  # DOS ends a file with Ctrl-Z
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    check_size(text.count("\n"), MOST_LINES, "lines")
    apart = np.isin(np.arange(256), list(b" \t\n,;|"))[np.frombuffer(text.encode(), np.uint8)]
    check_size(int(np.count_nonzero(apart[:-1] > apart[1:])), MOST_VALUES, "values")
    return [text.split("\n")]


def _sheets(content: bytes, decimal: str | None) -> Iterator[list[str]]:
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

    def cell(value: object, formula: object, mark: str) -> str:
        value = formula if value is None or (stale and value == 0) else value
        if isinstance(value, int | float):  # a fourth decimal keeps 1.125 from reading as 1125
            return re.sub(r"\.(\d{3})$", r".\g<1>0", str(value)).replace(".", mark)
        return "" if value is None else '"{}"'.format(str(value).replace('"', '""'))

    for values, formulas in sheets:
        check_size(len(values), MOST_LINES, "lines")
        check_size(sum(map(len, values)), MOST_VALUES, "values")
        texts = [value for row in values for value in row if isinstance(value, str)]
        if not (mark := decimal or decimal_mark(texts)):
            raise InputError("it has numbers such as 1,200 stored as text: set decimal")
        rows = zip(values, formulas, strict=True)
        yield ["\t".join(cell(*pair, mark) for pair in zip(*row, strict=True)) for row in rows]


def uncommented(line: str) -> str:
    if "#" in line or "%" in line or "!" in line or "//" in line:
        return _COMMENT.split(line, maxsplit=1)[0]
    return line


def split_rows(lines: Sequence[str], separator: str, start: int = 0) -> Iterator[Row]:
    """The line number and the cells of each row, without the blank cells that end it."""
    joined, done = "\n".join([*lines, ""]), 0
    quoted, spaced = '"' in joined, separator == " "
    marks = {'"', ":"} if spaced else {'"', " ", "\t", "\xa0", f"{separator}\n"} - {separator}
    plain = not any(mark in joined for mark in marks) and not (spaced and _TOUCHING.search(joined))

    def prepared() -> Iterator[str]:
        for count, line in enumerate(lines):
            if count == done and (spaced or '"' in line):  # else a quoted cell goes on
                bare = uncommented(line)
                remark = line[len(bare) :]
                if remark.count('"') % 2 and not bare.count('"') % 2:  # as in 2" grips
                    remark = remark.replace('"', "")
                line = f"{_spaced(bare)} {remark}".strip() if spaced else bare + remark
            yield line + "\n"

    reader = csv.reader(lines if plain else prepared(), delimiter=separator, skipinitialspace=True)
    try:
        if plain:  # as most long files are
            yield from enumerate(map(str.split, lines) if spaced else reader, start + 1)
            return
        for row in reader:
            if quoted and _swallows(lines[done : reader.line_num], separator, len(row)):
                raise csv.Error('a quotation is not closed on it; remove a lone " or double it')
            done, cells = reader.line_num, list(map(str.strip, row))
            while cells and not cells[-1]:
                cells.pop()
            yield start + done, cells or ([""] if lines[done - 1].strip() == '""' else [])  # a gap
    except csv.Error as error:
        line = start + (reader.line_num if plain else done + 1)
        raise InputError(f"line {line} cannot be split: {error}") from None


def _swallows(span: Sequence[str], separator: str, width: int) -> bool:
    """Whether a lone quotation mark, or a pair of ditto marks, makes one cell of several rows."""
    rows = (line.split(separator) for line in span[1:])
    full = any(len(row) >= width and sum(map(is_number, row)) > 1 for row in rows)
    return full or (len(span) > 1 and "".join(span).count('"') % 2 == 1)


def cells_of(line: str, separator: str) -> list[str]:
    """The cells of one line, or of as much of it as shows what it is."""
    return next(split_rows([line[:20_000]], separator))[1]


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


def read_number(cell: str, decimal: str) -> float | None:
    """A finite number. It may have thousands marks, or Fortran's exponents: 1.5D-3, 0.15-102."""
    match = _NUMBERS[decimal].fullmatch(cell.strip().replace("−", "-").removeprefix("'"))
    if not match or not (match[2] or match[3]):
        return None
    whole = "".join(filter(str.isdecimal, match[2]))
    value = float(f"{match[1]}{whole}.{match[3] or 0}e{match[4] or match[5] or 0}")
    return value if math.isfinite(value) else None


def is_number(cell: str) -> bool:
    return read_number(cell, ".") is not None or read_number(cell, ",") is not None


def read_numbers(cells: Sequence[str], decimal: str) -> Array:
    """Many cells at once. What is not a finite number stays so, or becomes NaN."""
    text = "".join(cells)
    if "_" not in text and (decimal == "." or "." not in text):  # else `float` would misread it
        with suppress(ValueError):
            pointed = cells if decimal == "." else [cell.replace(",", ".") for cell in cells]
            return np.array(pointed, dtype=float)
    return np.array([read_number(cell, decimal) for cell in cells], dtype=float)


def decimal_mark(cells: Iterable[str], doubtful: str = ",") -> str | None:
    """The mark that some number shows. None if only such as 1,200, with a `doubtful` mark, do."""
    mark: str | None = "."
    for cell in cells:
        if "." in cell or "," in cell:
            marks = [each for each in ".," if read_number(cell, each) is not None]
            if len(marks) == 1:
                return marks[0]
            mark = None if marks and any(each in cell for each in doubtful) else mark
    return mark


def is_cut(cells: Sequence[str], last_line: str) -> bool:
    """Whether the file stops inside the last of these numbers, as their fixed format shows."""
    *tails, tail = (cell.replace(",", ".").partition(".")[2] for cell in cells[-200:])
    last = cells[-1]
    if last in ("", "0") or NOT_NUMERIC.search(last):  # programs often write zero without decimals
        return False
    if len(tails) < 3 or len(set(map(len, tails))) > 1 or len(tail) >= len(tails[0]):
        return False
    exponents = not any(map(str.isdecimal, tails))
    if not last_line.endswith(last):  # the line has its end, so only a lost exponent tells
        return exponents and last.strip("+-0.,") != "" and not re.search("[eEdD]", last)
    return exponents or any(each.endswith("0") for each in tails)
