"""What the words around a table say of its step, its length, its units and its scale."""

import re
from collections.abc import Iterable

import numpy as np

from hybridlab.errors import InputError
from hybridlab.quantities import UNITS, symbol, tidy

Words = Iterable[tuple[int, str]]  # lines of free text, each with its number

NUMBER = r"(?:\d++[.,]\d++|\d++\.?|[.,]\d++)(?:e[-+]?\d++)?"
IS = r"(?:[\s:=;|]|(?<=\S)(?<![=:;]),|,(?!\d++(?!\.)))"  # the comma of ",02" is a decimal mark
_SECONDS = rf"({'|'.join(UNITS['time'])})\b"
_STEP = re.compile(
    r"(?<![a-z])(?:dt|δt|delta.?t|time.?(?:step|increment|interval)|sampl[a-z]+.(?:interval|period)"
    r"|equal.spacing|equally.spaced|(?:step|spacing|intervals?|increment)(?=(?: of)?[^a-z]*m?s\b)"
    r"|delta_x(?!\W+1(?:[.,]0*)?(?![\d.,]*[1-9e])))"  # LabVIEW writes 1 for an unknown step
    rf"(?:[\s_]?[(\[]?{_SECONDS}[)\]]?)?(?:{IS}|of|at|is)*+({NUMBER})(?:/(\d+))?\s?(?:{_SECONDS})?"
)
_RATE = re.compile(
    r"(?<![a-z])(?:fs|sampl[a-z]+.(?:rate|freq[a-z]*|at))(?:[\s_]?[(\[]?hz[)\]]?)?"
    rf"(?:{IS}|of|is)*+({NUMBER})\s?(khz)?|(?<![\d.,])({NUMBER})\s?(?:sps|samples/s)\b"
)
_POINTS = r"(?:data )?(?:points|samples|values)\b"
_COUNT = re.compile(
    rf"(?:\bnpts|\bndata|(?:number|no\.?) of {_POINTS})[\s:=,;|]+(\d{{1,12}})\b"
    rf"|(?<![\w.,])(\d{{1,12}})(?: {_POINTS}(?! ?(?:per|/|across|a |each))|{IS}+{NUMBER}{IS}+npts)"
)
# Sylmar Converter Station, the Factor Building and a sensor's full scale are no such words.
SCALING = re.compile(
    r"(?i)scal(?:ed|ing|e.?factor)|(?<!full.)scale ?[:=]|^\W*scale\W+\d|(?:scale|divid).*\bby\b"
    r"|factor(?:\W|of)*\d|multipl[yi]|convert(?!er)|conversion|normali[sz]ed|original\W+units"
    r"|(?:values |data |[(\[])[x×*/] ?10|\d times\b|\bgain\W+\d|amplified|\bsf ?[:=]"
)
_LEAD = r"\b(?:in|are|is|and|units?|(?:force|load|time|stroke|displacement|deformation)s? ?[:=])"


def stated_step(lines: Words) -> float | None:
    """The step that the words give, as `dt = 0.02` or `Sampling rate: 50 Hz`."""
    first = None
    for number, line in lines:
        text = tidy(line)
        if found := re.match(rf"\W*\d+{IS}+({NUMBER}){IS}+npts", text):  # PEER's older order
            step = _as_float(found[1])
        elif found := _STEP.search(text):
            unit = UNITS["time"][found[4] or found[1] or "s"]
            step = unit * _as_float(found[2]) / (float(found[3] or 1) or 1)
        elif found := _RATE.search(text):
            step = 1 / (_as_float(found[1] or found[3]) * (1000 if found[2] else 1) or np.inf)
        else:
            continue
        if not 1e-9 < step < 1e9 or abs(step / (first := first or step) - 1) > 5e-3:
            earlier = f", and an earlier one {first:g}" if first else ""
            raise InputError(f"line {number} gives a time step of {step:g} s{earlier}")
    return first


def _as_float(number: str) -> float:
    return float(number.replace(",", "."))  # here a comma can only be a decimal mark


def stated_counts(lines: Words) -> list[int]:
    """The numbers of values that the words give, as `NPTS= 4000` or `1559 points`."""
    return [int("".join(found)) for _, line in lines for found in _COUNT.findall(tidy(line))]


def named_units(lines: Words, quantity: str) -> list[str]:
    """The units of a quantity in such sentences as `Forces are in kN`."""
    words = []
    for line in (line[:300] for _, line in lines if not SCALING.search(line)):
        lead = "" if re.match(r"(?i)\W*(all )?units?\b", line) else rf"{_LEAD}\W+"
        # Before a word, `in` is no inch.
        words += re.findall(rf"(?i){lead}(?=\b(?!in +(?!and)\w)([^\W\d]+)\b(?!/))", line)
    return [word for word in words if symbol(word) in UNITS[quantity]]


def scaling(lines: Words) -> str:
    """Which line speaks of scaling or converting, or "". Such a sentence is never parsed.

    It may tell what has been done or what is yet to do, so only the caller can say which.
    """
    for number, line in lines:
        if SCALING.search(line[:300]):
            return (
                f"line {number} speaks of scaling ({line.strip()[:60]!r}), which is never applied"
            )
    return ""
