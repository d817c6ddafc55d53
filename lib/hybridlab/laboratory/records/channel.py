"""One series of a record's file, and what the words above it say that it is."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from hybridlab.arrays import Array
from hybridlab.laboratory.tables.statements import IS, SCALING, Words, scaling, stated_step
from hybridlab.quantities import LENGTH, symbol, tidy

# A bare g counts only where the words lead up to it: "in g", "(g)", "acc_g", "units: g", "are g".
_LEAD = (
    rf"(?:^|[(\[_]\s?|\b(?:in|are|or)\s|(?:units?(?:{IS}+(?:of|is))?|\bvalues){IS}+"
    rf"|\bacc[a-z.]*(?:{IS}|/)+|\ba/|(?<![\d.] )(?<![\w./])(?={LENGTH}/s2))"
)
_SCALE = r"(?:[x×*]\s?)?[\d.][\d.e^*/+-]*+\s?[x×*]?\s?"
_UNIT = rf"(?:k?{LENGTH}/s2|m?gal|[muμ%]?g)(?![a-z\d])(?:\s?[x×*/]\s?[\d.]+)?"
_STATED_UNIT = re.compile(rf"{_LEAD}((?:{_SCALE})?{_UNIT}|counts|volts)")
_OTHER_UNIT = re.compile(rf"{_LEAD}({LENGTH}/s|[cm]?m|in(?=[)\]]))(?![\w/^*-])")
# Remarks on the peak, the site, the sensor or gravity use units of their own.
_ASIDE = re.compile(
    r"\b(?:pg[avd]|peak|max|min(?!\W*[)\]])|rms|initial|vs_?30|shear|depth|elev|dist|sensitiv|range"
    r"|full.scale|(?:1 ?g (?:=|is)|g ?=) ?\d)[^,;]*"
)


@dataclass
class Channel:
    """What a file says of one series. Nothing in it is a default."""

    name: str = ""
    units: list[str] = field(default_factory=list)  # several, if the words are at odds
    step: float | None = None
    other: str = ""  # why it is not an acceleration
    doubt: str = ""  # why the caller must say what its numbers are
    read: Callable[[], Array] = lambda: np.empty(0)  # once chosen, so that others' gaps do no harm


def described(lines: Words) -> Channel:
    """The channel that lines of free text describe."""
    lines = list(lines)
    texts = [(number, _ASIDE.sub("", tidy(line).lstrip("#%!/* "))) for number, line in lines]
    channel, unknown = Channel(step=stated_step(texts), doubt=scaling(lines)), []
    accelerations = any("accel" in text for _, text in texts)
    texts = [(number, text) for number, text in texts if not SCALING.search(text)]
    for _, text in texts:
        channel.units += _STATED_UNIT.findall(text)
        unknown += re.findall(rf"^units?{IS}+(?!si$|none$|metric$)([^\s,;]+)[,;]*$", text)
    for number, text in texts:
        said = re.search(r"(velocity|displacement)(?!.pulse)(.(?:time|hist|series))?", text)
        if said and not accelerations and (said[2] or not channel.units):
            channel.other = f"line {number} says it is a {said[1]}"
        unit = None if channel.units else _OTHER_UNIT.search(text)
        if unit and ("/" in unit[1] or "unit" in text[: unit.end()] or "displ" in text):
            kind = "velocity" if "/" in unit[1] else "displacement"
            channel.other = f"line {number} says it is a {kind}, in {unit[1]}"
    channel.units = channel.units or [unit for unit in unknown if not symbol(unit)]
    return channel
