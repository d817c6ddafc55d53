"""What the words above a record's numbers say of their units, step, count and quantity."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from hybridlab.arrays import Array
from hybridlab.laboratory.tables.timestamps import IS, NUMBER, stated_step
from hybridlab.quantities import LENGTH, symbol, tidy

# A unit counts only where the words lead up to it: "in g", "(g)", "acc_g", "units: g".
_LEAD = (
    rf"(?:^|[(\[_]\s?|\bin\s|units?(?:{IS}+(?:of|are|is|in))*{IS}+|\bacc[a-z.]*(?:{IS}|/)+|\ba/)"
)
_SCALE = r"(?:[x×*]\s?)?[\d.][\d.e^*/+-]*+\s?[x×*]?\s?"
_UNIT = rf"(?:k?{LENGTH}/s2|m?gal|[muμ%]?g)(?![a-z\d])(?:\s?[x×*/]\s?[\d.]+)?"
_STATED_UNIT = re.compile(rf"{_LEAD}((?:{_SCALE})?{_UNIT}|counts|volts)")
_OTHER_UNIT = re.compile(rf"{_LEAD}({LENGTH}/s|[cm]?m|in(?=[)\]]))(?![\w/^*-])")
# Remarks on the peak, the site or an earlier state of the data use units of their own.
_ASIDE = re.compile(
    r"\b(?:pg[avd]|peak|max|min(?!\W*[)\]])|rms|initial|vs_?30|shear|depth|elev|dist|sensitiv|range"
    r"|full.scale)[^,;]*|(?:^|(?<=[,;]))[^,;]*(?:convert|original|multipl|divid)[^,;]*"
)
_POINTS = r"(?:data )?(?:points|samples|values)\b"
_COUNT = re.compile(
    rf"(?:\bnpts|\bndata|(?:number|no\.?) of {_POINTS})[\s:=,;|]+(\d{{1,12}})\b"
    rf"|(?<![\w.,])(\d{{1,12}})(?: {_POINTS}(?! ?(?:per|/|across|a |each))|{IS}+{NUMBER}{IS}+npts)"
)


@dataclass
class Header:
    """What a file says of one series. Nothing in it is a default."""

    name: str = ""
    units: list[str] = field(default_factory=list)  # several, if the words are at odds
    step: float | None = None
    counts: list[int] = field(default_factory=list)
    other: str = ""  # why it is not an acceleration


@dataclass
class Channel:
    header: Header
    read: Callable[[], Array]  # left until it is chosen, so that a gap in another does no harm


def read_header(lines: Iterable[tuple[int, str]]) -> Header:
    """Gather the statements in numbered lines of free text."""
    texts = [(number, _ASIDE.sub("", tidy(line).lstrip("#%!/* "))) for number, line in lines]
    header, unknown = Header(step=stated_step(texts)), []
    for _, text in texts:
        header.units += _STATED_UNIT.findall(text)
        header.counts += [int(first or second) for first, second in _COUNT.findall(text)]
        unknown += re.findall(rf"^units?{IS}+(?!si$|none$|metric$)([^\s,;]+)[,;]*$", text)
    accelerations = any("accel" in text for _, text in texts)
    for number, text in texts:
        said = re.search(r"(velocity|displacement)(?!.pulse)(.(?:time|hist|series))?", text)
        if said and not accelerations and (said[2] or not header.units):
            header.other = f"line {number} says it is a {said[1]}"
        unit = None if header.units else _OTHER_UNIT.search(text)
        if unit and ("/" in unit[1] or "unit" in unit[0] or "displ" in text):
            kind = "velocity" if "/" in unit[1] else "displacement"
            header.other = f"line {number} says it is a {kind}, in {unit[1]}"
    header.units = header.units or [unit for unit in unknown if not symbol(unit)]
    return header
