"""The strong-motion archives' formats: PEER, CSMIP V2, ESM and USGS SMC.

Each is known by a line that it alone has, and a file may hold several channels one after another.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from hybridlab.arrays import Array
from hybridlab.errors import InputError
from hybridlab.laboratory.records.channel import Channel, described
from hybridlab.laboratory.tables.numbers import NOT_NUMERIC, read_number
from hybridlab.laboratory.tables.statements import stated_counts
from hybridlab.laboratory.tables.table import read_block
from hybridlab.laboratory.tables.text import HEAD, Page, uncommented

# What a header says: its channel, the line at which the values start, and how many they are.
Header = tuple[Channel, int, int | None]

_PEER = re.compile(r"(?=.*\bdt\b)(?=.*\d).*\bnpts\b", re.I)
_CSMIP = re.compile(r"\W*(\d{1,12})\W+points of (accel|veloc|displ)\w* data equally", re.I)
_CSMIP_TOP = re.compile(r"\W*corrected accelerogram.*\bchan", re.I)
_CSMIP_V1 = re.compile(r"\W*(file \d+ of )?uncorrected accelerogram", re.I)
_ESM = re.compile(r'[\s"]*NDATA\s*:', re.I)
_ESM_FIELD = re.compile(r'[\s"]*([A-Z][\w/^]*+)\s*:(.*)', re.I)
_SMC = re.compile(
    r'[\s"]*\d[\s,;]+(unknown|(?:un)?corrected.accelerogram|velocity|displacement'
    r"|response.spectra|fourier.amplitude.*)\W*$",
    re.I,
)
_INTEGERS = re.compile(r'[\s,;"]*+(?:[-−]?\d++[\s,;|"]*+){8}')
_DECIMALS = re.compile(r"[-+\d\s]*+[.,][-+\d\s.,;eEdD]++")
_SAVE = "save its accelerations as a plain column"
# These would pass for plain numbers, with their header's numbers or a scale factor misread.
_UNREAD = {
    r"\W*response and fourier amplitude spectra": "a CSMIP V3 file of spectra: use its V2 file",
    r".*\(format v\d+\.\d+ with +\d+ text lines": f"a COSMOS file, which is not read: {_SAVE}",
    r"scale factor +\d+\(gal\)/": "a K-NET file whose header has been edited: use the original",
}


def archive_channels(page: Page) -> list[Channel]:
    """The file's channels, or none if it is in no archive's format."""
    head = list(map(_spaced, page.lines[:HEAD]))
    for pattern, form in _UNREAD.items():
        if any(re.match(pattern, line, re.I) for line in head):
            raise InputError(f"it is {form}")
    is_v2 = any(map(_CSMIP_TOP.match, head))  # whose header also names the V1 file
    if not is_v2 and any(map(_CSMIP_V1.match, head)):
        raise InputError(f"it is an uncorrected V1 file: use its V2 file, or {_SAVE}")
    for mark, read_header in {_SMC: _smc, _CSMIP: _csmip, _ESM: _esm, _PEER: _peer}.items():
        if any(mark.match(uncommented(line)) for line in head):
            worded = _worded(page, 0)
            marks = [i for i in worded if mark.match(uncommented(_spaced(page.lines[i])))]
            if mark is _PEER and len(marks) == 1 and _are_columns(page, marks[0] + 1):
                return []
            return list(_channels(page, marks, read_header))
    if is_v2:
        raise InputError("it is cut short: it has a CSMIP header, but no accelerations")
    return []


def _channels(
    page: Page, marks: list[int], read_header: Callable[[Page, int, int], Header]
) -> Iterator[Channel]:
    top = 0
    for mark in marks:
        channel, start, count = read_header(page, top, mark)
        # Numbers before a header are a channel whose own is damaged: the rest would move up.
        rows = [i for i in range(top, mark) if _DECIMALS.fullmatch(page.lines[i][:300])]
        if len(rows) > 3 and (read_header is not _csmip or channel.other):  # CSMIP's has numbers
            first = rows[0] + 1
            raise InputError(f"the numbers from line {first} on have no header that can be read")
        top = next(_worded(page, start), len(page.lines))
        if count or not channel.other:
            channel.read = partial(np.copy, _values(page, start, top, count))
        yield channel


def _spaced(line: str) -> str:
    """A header's line with one space between words, whatever has been put there."""
    return re.sub(r"(?:[\s;]|,(?!\d)|(?<=[a-zA-Z]),)+", " ", line[:300])


def _worded(page: Page, start: int) -> Iterator[int]:
    """The lines from `start` on that hold something other than numbers and comments."""
    lines = page.lines
    suspects = (i for i in range(start, len(lines)) if lines[i].strip(" 0123456789.E+-"))
    return (i for i in suspects if NOT_NUMERIC.search(uncommented(lines[i])))


def _values(page: Page, start: int, stop: int, count: int | None) -> Array:
    """The `count` values of `lines[start:stop]`."""
    block = read_block(page, start, stop)
    values = block.numbers(None)
    if count is None:
        raise InputError(f"the header above line {start + 1} does not say how many values follow")
    promise = f"its header promises {count} values, but it holds {len(values)}"
    if len(values) < count and stop < len(page.lines):
        found = page.lines[stop].strip()[:80]
        raise InputError(f"line {stop + 1} has {found!r} where numbers belong: {promise} before it")
    if len(values) < count:
        raise InputError(f"it is cut short at line {(block.lines or [start])[-1]}: {promise}")
    # The last line may be padded with zeros, but among unequal lines they could hide a gap.
    if values[count:].any() or (len(values) > count and len(set(map(len, block.rows[:-2]))) > 1):
        raise InputError(f"{promise}, up to line {block.lines[-1]}")
    return values[:count]


def _are_columns(page: Page, start: int) -> bool:
    """Whether a PEER header has been kept above headings, or above rows of time and value."""
    stop = next(_worded(Page(page.lines[: start + HEAD]), start), start + HEAD)
    rows = read_block(page, start, stop).rows
    return len(rows[0]) == 2 if rows else stop < len(page.lines)


def _peer(page: Page, top: int, mark: int) -> Header:
    """A few lines of text, the last with NPTS and DT."""
    words = list(enumerate(page.lines[top : mark + 1], top + 1))
    channel = described(words)
    channel.name = page.lines[max(mark - 2, top)].strip()[:80]
    return channel, mark + 1, max(stated_counts(words), default=None)


def _csmip(page: Page, top: int, mark: int) -> Header:
    """For each channel a header, then acceleration, velocity and displacement, each announced."""
    words = [(mark + 1, _spaced(page.lines[mark]))]
    channel = described(words)
    channel.units = channel.units or ["cm/s2"]  # as the format defines
    names = (re.match(r"\W*(chan\w* +\d+:.*)", line, re.I) for line in page.lines[top:mark])
    channel.name = next((" ".join(name[1].split()[:4]) for name in names if name), "")
    if "accel" not in page.lines[mark].lower():
        channel.other = f"line {mark + 1} says it is a velocity or a displacement"
    return channel, mark + 1, max(stated_counts(words), default=None)


def _esm(page: Page, top: int, mark: int) -> Header:
    """Lines of KEY: value, then the values."""
    lines = page.lines
    filled = (i for i in range(mark, len(lines)) if uncommented(lines[i]).strip())
    start = next((i for i in filled if not _ESM_FIELD.match(lines[i])), len(lines))
    matches = filter(None, map(_ESM_FIELD.match, lines[top:start]))
    fields = {match[1].upper(): match[2].strip(' \t",;')[:80] for match in matches}
    step = read_number(fields.get("SAMPLING_INTERVAL_S", "").replace(",", "."), ".")
    channel = Channel(
        fields.get("STREAM", ""), [fields["UNITS"]] if fields.get("UNITS") else [], step
    )
    kind, count = fields.get("DATA_TYPE", "").lower(), fields.get("NDATA", "")
    if kind and ("acc" not in kind or "spectr" in kind):
        channel.other = f"its DATA_TYPE is {kind}"
    return channel, start, int(count) if count.isdecimal() else None


def _smc(page: Page, top: int, mark: int) -> Header:
    """11 lines of text, 48 integers, 50 reals, comments, then values in cm/s²."""
    lines = page.lines
    filled = [i for i in range(mark, min(mark + HEAD, len(lines))) if uncommented(lines[i]).strip()]
    whole = (i for i in filled if _INTEGERS.fullmatch(uncommented(lines[i][:300])))
    first = next(whole, len(lines))
    if len(rows := [i for i in filled if i >= first][:16]) < 16:
        raise InputError(f"it is cut short in the SMC header that starts at line {mark + 1}")
    integers = read_block(page, first, rows[5] + 1).numbers(None)
    reals = read_block(page, rows[6], rows[15] + 1)
    if (len(integers), len(reals.cells(None))) != (48, 50):
        raise InputError(f"lines {first + 1} to {rows[15] + 1} are not a whole SMC header")
    # Comments should start with a bar. Some do not, and their stated number is not always right.
    rest = ((i, uncommented(lines[i]).lstrip(' "')) for i in range(rows[15] + 1, len(lines)))
    numeric = (i for i, line in rest if line[:1] not in "|" and not NOT_NUMERIC.search(line))
    start = next(numeric, len(lines))
    component = re.search(r"component *= *(\w+)", " ".join(lines[mark:first])[:2000], re.I)
    channel = Channel(component[1] if component else "", ["cm/s2"])
    if "accelerogram" not in (kind := " ".join(re.findall("[a-z]+", lines[mark].lower()))):
        channel.other = f"line {mark + 1} says its type is {kind}"
        return channel, start, None  # its numbers are left unread, whatever their layout
    rate = read_number(reals.cells(None)[1], reals.decimal or ",")
    if rate is None or not 0 < rate < 1e30:  # 1.7E+38 stands for "none"
        cause = "gives no sampling rate, so its time is uneven"
        raise InputError(f"line {rows[6] + 1} {cause}: use the corrected file")
    channel.step = 1 / rate
    return channel, start, int(integers[16]) if integers[16] > 0 else None
