"""The strong-motion archives' formats: PEER, CSMIP V2, ESM and USGS SMC.

Each is known by a line that it alone has, and a file may hold several channels one after another.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np

from hybridlab.arrays import Array
from hybridlab.errors import InputError
from hybridlab.laboratory.records.statements import Channel, Header, read_header
from hybridlab.laboratory.tables.table import HEAD, read_block
from hybridlab.laboratory.tables.text import NOT_NUMERIC, read_number, uncommented
from hybridlab.laboratory.tables.timestamps import NUMBER, as_float, is_clock
from hybridlab.quantities import tidy

Lines = Sequence[str]

_PEER = re.compile(r"(?=.*\bdt\b)(?=.*\d).*\bnpts\b", re.I)
_CSMIP = re.compile(r"\W*(\d{1,12})\W+points of (accel|veloc|displ)\w* data equally", re.I)
_CSMIP_TOP = re.compile(r"\W*corrected accelerogram.*\bchan", re.I)
_ESM = re.compile(r'[\s"]*NDATA\s*:', re.I)
_ESM_FIELD = re.compile(r'[\s"]*([A-Z][\w/^]*+)\s*:(.*)', re.I)
_SMC = re.compile(
    r'[\s"]*\d[\s,;]+(unknown|(?:un)?corrected.accelerogram|velocity|displacement'
    r"|response.spectra|fourier.amplitude.*)\W*$",
    re.I,
)
_DECIMALS = re.compile(r"[-+\d\s]*+[.,][-+\d\s.,;eEdD]++")
_SAVE = "save its accelerations as a plain column"
# These would pass for plain numbers, with their header's numbers or a scale factor misread.
_UNREAD = {
    r"\W*response and fourier amplitude spectra": "a CSMIP V3 file of spectra: use its V2 file",
    r".*\(format v\d+\.\d+ with +\d+ text lines": f"a COSMOS file, which is not read: {_SAVE}",
    r"scale factor +\d+\(gal\)/": "a K-NET file whose header has been edited: use the original",
}


def archive_channels(lines: Lines) -> list[Channel]:
    """The file's channels, or none if it is in no archive's format."""
    head = list(map(_spaced, lines[:HEAD]))
    for mark_text, form in _UNREAD.items():
        if any(re.match(mark_text, line, re.I) for line in head):
            raise InputError(f"it is {form}")
    readers: dict[re.Pattern[str], Callable[[Lines, list[int]], Iterator[Channel]]]
    readers = {_SMC: _smc, _CSMIP: _csmip, _ESM: _esm, _PEER: _peer}
    for mark, reader in readers.items():
        if any(mark.match(uncommented(line)) for line in head):
            marks = [i for i in _worded(lines, 0) if mark.match(uncommented(_spaced(lines[i])))]
            return list(reader(lines, marks))
    if any(map(_CSMIP_TOP.match, head)):
        raise InputError("it is cut short: it has a CSMIP header, but no accelerations")
    if any(re.match(r"\W*uncorrected accelerogram data", line, re.I) for line in head):
        raise InputError("it is an uncorrected CSMIP V1 file: use its V2 file")
    return []


def _spaced(line: str) -> str:
    """A header's line with one space between words, whatever has been put there."""
    return re.sub(r"(?:[\s;]|,(?!\d)|(?<=[a-zA-Z]),)+", " ", line[:300])


def _check_passed_over(lines: Lines, start: int, stop: int) -> None:
    """Numbers between channels are a channel whose header is damaged: the rest would move up."""
    rows = [i for i in range(start, stop) if _DECIMALS.fullmatch(lines[i][:300])]
    if len(rows) > 3:
        raise InputError(f"the numbers from line {rows[0] + 1} on have no header that can be read")


def _worded(lines: Lines, start: int) -> Iterator[int]:
    """The lines from `start` on that hold something other than numbers and comments."""
    suspects = (i for i in range(start, len(lines)) if lines[i].strip(" 0123456789.E+-"))
    return (i for i in suspects if NOT_NUMERIC.search(uncommented(lines[i])))


def _block(lines: Lines, start: int, count: int | None) -> tuple[Array, int]:
    """The `count` values from line `start` on, and where they stop."""
    stop = next(_worded(lines, start), len(lines))
    block = read_block(lines, start, stop)
    values = block.numbers(None)
    if count is None:
        raise InputError(f"the header above line {start + 1} does not say how many values follow")
    promise = f"its header promises {count} values, but it holds {len(values)}"
    if len(values) < count and stop < len(lines):
        found = lines[stop].strip()[:80]
        raise InputError(f"line {stop + 1} has {found!r} where numbers belong: {promise} before it")
    if len(values) < count:
        raise InputError(f"it is cut short at line {(block.lines or [start])[-1]}: {promise}")
    if values[count:].any():  # the last line may be padded with zeros
        raise InputError(f"{promise}, up to line {block.lines[-1]}")
    if (
        len(values) > count and len(set(map(len, block.rows[:-2]))) > 1
    ):  # the padding could hide a gap
        raise InputError(f"{promise}, on lines of unequal length")
    return values[:count], stop


def _channel(header: Header, values: Array) -> Channel:
    return Channel(header, lambda: values)


def _peer(lines: Lines, marks: list[int]) -> Iterator[Channel]:
    """A few lines of text, the last with NPTS and DT."""
    if len(marks) == 1 and _are_columns(lines, marks[0] + 1):
        return
    top = 0
    for mark in marks:
        _check_passed_over(lines, top, mark)
        header = read_header(enumerate(lines[top : mark + 1], top + 1))
        header.name = lines[max(mark - 2, top)].strip()[:80]
        values, top = _block(lines, mark + 1, max(header.counts, default=None))
        yield _channel(header, values)
    if any("peer" in line.lower() for line in lines[top:] if uncommented(line)):
        raise InputError(f"it is cut short in the header that starts at line {top + 1}")


def _are_columns(lines: Lines, start: int) -> bool:
    """Whether a PEER header has been kept above headings, or above rows of time and value."""
    lines = lines[: start + HEAD]
    stop = next(_worded(lines, start), len(lines))
    block = read_block(lines, start, stop)
    if not block.rows:
        return stop < len(lines)
    return len(block.rows[0]) == 2 and is_clock(block.sample(0))


def _csmip(lines: Lines, marks: list[int]) -> Iterator[Channel]:
    """For each channel a header, then acceleration, velocity and displacement, each announced."""
    top, has_acceleration = 0, any("accel" in lines[mark].lower() for mark in marks)
    for mark in marks:
        text = tidy(_spaced(lines[mark]))
        size = re.search(rf"(\d+)\W+points of (\w{{5}}).*?spaced at\W*?({NUMBER}) ?s\b(.*)", text)
        if not size:
            raise InputError(f"line {mark + 1} is cut short, or gives no time step")
        units = read_header([(mark + 1, size[4])]).units or ["cm/s2"]  # as the format defines
        header = Header(units=units, step=as_float(size[3]))
        names = (re.match(r"\W*(chan\w* +\d+:.*)", line, re.I) for line in lines[top:mark])
        header.name = next((" ".join(name[1].split()[:4]) for name in names if name), "")
        if size[2] != "accel":
            if has_acceleration:
                _check_passed_over(lines, top, mark)
            kind = "velocity" if size[2] == "veloc" else "displacement"
            header.other = f"line {mark + 1} says it is a {kind}"
        values, top = _block(lines, mark + 1, int(size[1]))
        yield _channel(header, values)
    if any(_CSMIP_TOP.match(line[:300]) for line in lines[top:]):
        raise InputError(f"it is cut short in the header that follows line {top + 1}")


def _esm(lines: Lines, marks: list[int]) -> Iterator[Channel]:
    """Lines of KEY: value, then the values."""
    top = 0
    for mark in marks:
        _check_passed_over(lines, top, mark)
        start = mark
        while start < len(lines) and (
            _ESM_FIELD.match(lines[start]) or not uncommented(lines[start]).strip()
        ):
            start += 1
        matches = filter(None, map(_ESM_FIELD.match, lines[top:start]))
        fields = {match[1].upper(): match[2].strip(' \t",;')[:80] for match in matches}
        step, count = fields.get("SAMPLING_INTERVAL_S", ""), fields["NDATA"]
        header = read_header([(mark + 1, f"units: {fields.get('UNITS', '')}")])
        header.name, header.step = (
            fields.get("STREAM", ""),
            read_number(step.replace(",", "."), "."),
        )
        kind = fields.get("DATA_TYPE", "").lower()
        if kind and ("acc" not in kind or "spectr" in kind):
            header.other = f"its DATA_TYPE is {kind}"
        elif header.other:
            header.other = f"its UNITS are {fields['UNITS']}"
        values, top = _block(lines, start, int(count) if count.isdecimal() else None)
        yield _channel(header, values)
    if any(line.startswith("EVENT_") for line in lines[top:]):
        raise InputError(f"it is cut short in the header that starts at line {top + 1}")


def _smc(lines: Lines, marks: list[int]) -> Iterator[Channel]:
    """11 lines of text, 48 integers, 50 reals, comments, then values in cm/s²."""
    top = 0
    for mark in marks:
        below = range(mark + 1, len(lines))
        first = next((i for i in below if _is_eight_integers(lines[i][:300])), len(lines))
        filled = (i for i in range(first, len(lines)) if uncommented(lines[i]).strip())
        rows = list(islice(filled, 16))
        if len(rows) < 16:
            raise InputError(f"it is cut short in the SMC header that starts at line {mark + 1}")
        integers = read_block(lines, first, rows[5] + 1).numbers(None)
        reals = read_block(lines, rows[6], rows[15] + 1)
        if (len(integers), len(reals.cells(None))) != (48, 50):
            raise InputError(f"lines {first + 1} to {rows[15] + 1} are not a whole SMC header")
        text = " ".join(lines[mark:first])[:2000]
        component = re.search(r"component *= *(\w+)", text, re.I)
        header = Header(component[1] if component else "", ["cm/s2"])
        kind = " ".join(re.findall("[a-z]+", lines[mark].lower()))
        if "accelerogram" not in kind:
            header.other = f"line {mark + 1} says its type is {kind}"
            yield _channel(header, np.empty(0))
            top = len(lines)  # its numbers are left unread, whatever their layout
            continue
        _check_passed_over(lines, top, mark)
        rate = read_number(reals.cells(None)[1], reals.decimal or ",")
        if rate is None or not 0 < rate < 1e30:  # 1.7E+38 stands for "none"
            raise InputError(
                f"line {rows[6] + 1} gives no sampling rate, so its time is uneven: "
                "use the corrected file"
            )
        header.step = 1 / rate
        start, comments = rows[15] + 1, integers[15]
        while start < len(lines) and _is_smc_comment(lines[start], comments > 0):
            comments -= bool(lines[start].strip())
            start += 1
        count = int(integers[16]) if integers[16] > 0 else None
        values, top = _block(lines, start, count)
        yield _channel(header, values)


def _is_eight_integers(line: str) -> bool:
    return bool(re.fullmatch(r'[\s,;"]*+(?:[-−]?\d++[\s,;|"]*+){8}', uncommented(line)))


def _is_smc_comment(line: str, expected: bool) -> bool:
    """They should start with a bar, and their stated number is not always right."""
    return line.lstrip(' "')[:1] in "|" or (expected and bool(NOT_NUMERIC.search(line)))
