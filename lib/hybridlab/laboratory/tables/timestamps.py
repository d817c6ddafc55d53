"""A file's clock: its column of time or its stated step, and how even it is."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from hybridlab.arrays import Array
from hybridlab.errors import InputError
from hybridlab.quantities import UNITS, tidy

STAMP = re.compile(r"(?<![\d:])(?:(\d\d?):|(?=\d+:\d\d[.,]))(\d\d?):(\d\d(?:[.,]\d+)?)(?![\d:])")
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


def stated_step(lines: Iterable[tuple[int, str]]) -> float | None:
    """The step that numbered lines of text give, as `dt = 0.02` or `Sampling rate: 50 Hz`."""
    first = None
    for number, line in lines:
        text = tidy(line)
        if found := re.match(rf"\W*\d+{IS}+({NUMBER}){IS}+npts", text):  # PEER's older order
            step = as_float(found[1])
        elif found := _STEP.search(text):
            unit = UNITS["time"][found[4] or found[1] or "s"]
            step = unit * as_float(found[2]) / (float(found[3] or 1) or 1)
        elif found := _RATE.search(text):
            step = 1 / (as_float(found[1] or found[3]) * (1000 if found[2] else 1) or np.inf)
        else:
            continue
        if not 1e-9 < step < 1e9 or abs(step / (first := first or step) - 1) > 5e-3:
            earlier = f", and an earlier one {first:g}" if first else ""
            raise InputError(f"line {number} gives a time step of {step:g} s{earlier}")
    return first


def as_float(number: str) -> float:
    """A match of NUMBER, in which a comma can only be a decimal mark."""
    return float(number.replace(",", "."))


def stamp_seconds(cells: Sequence[str]) -> Array:
    """The seconds from the first of such stamps as 14:05:09.25, and NaN for any other cell."""
    stamps = (STAMP.search(cell.replace(",", ".")) for cell in cells)
    parts = np.array([stamp.groups("0") if stamp else ["nan"] * 3 for stamp in stamps], float)
    # Dates are written in too many ways, so the time of day is followed across noon and midnight.
    seconds = np.unwrap(parts @ [3600, 60, 1], period=43200 if parts[:, 0].any() else 3600)
    return np.round(seconds - seconds[0], 9)


def is_clock(column: ArrayLike) -> bool:
    """Whether these look like times, even faulty ones: they move evenly, or mostly one way."""
    moves = np.diff(column)
    moves = moves[moves != 0]
    if len(moves) < 2:
        return False
    usual = np.median(moves)
    even = np.mean(np.abs(moves - usual) < 0.1 * abs(usual)) > 0.6
    return bool(even or (len(moves) >= 8 and max(np.mean(moves > 0), np.mean(moves < 0)) > 0.8))


def even_step(
    time: Array, lines: Sequence[int], jitter: float = 0.02, expected: float | None = None
) -> float:
    """The step of time stamps that rise evenly, but for their rounding and a share of `jitter`."""
    counts, elapsed = np.arange(len(time)), time - time[0]
    step = float(elapsed[-1] / counts[-1])
    quanta = (10.0**-digits for digits in range(10))
    rounding = next((q for q in quanta if np.abs(time / q - np.round(time / q)).max() < 1e-3), 0.0)
    # A lost or repeated sample is off by a whole step, so rounding may excuse only part of one.
    slack = min(max(1.01 * rounding, jitter * step, 1e-5 * np.abs(time).max()), 0.3 * step)
    drift, jumps = np.abs(elapsed - step * counts), np.abs(np.diff(time) - step)
    if step > 0 and drift.max() < 1e-6 * step:
        return step
    # Coarser stamps are even if they are the expected clock, rounded.
    if expected and np.ptp(elapsed - expected * counts) < (1 - 1e-6) * rounding:
        return expected
    if step <= 0 or jumps.max() >= slack:
        raise _uneven(time, lines, np.abs(np.diff(time) - _usual_step(time)))
    if drift.max() > 2 * slack:
        raise _uneven(time, lines, drift[1:])
    whole_rate = 1 / max(round(1 / step), 1)
    return whole_rate if np.abs(elapsed - whole_rate * counts).max() <= slack else step


def even_clock(time: Array, lines: Sequence[int]) -> Array:
    """Even times at the usual step, for stamps that have extra or repeated samples but no pause."""
    steps, usual = np.diff(time), _usual_step(time)
    # A long step beside a short one is a late stamp. Any other is a pause, or lost samples.
    beside = np.minimum(np.append(steps[1:], usual), np.append(usual, steps[:-1]))
    pauses = (steps > 1.5 * usual) & (steps + beside > 2.4 * usual)
    if len(repeats := np.flatnonzero(steps == 0)) > 2 + len(steps) / 20 and steps.min() == 0:
        cure = "if they are only rounded, pass the true step as dt"
        raise InputError(f"line {lines[repeats[0] + 1]}: its time stamps often repeat: {cure}")
    if usual <= 0 or steps.min() < 0 or pauses.any():
        raise _uneven(time, lines, pauses)
    return time[0] + float(f"{usual:.9g}") * np.arange(int((time[-1] - time[0]) / usual + 1e-3) + 1)


def _usual_step(time: Array) -> float:
    return float(np.quantile(np.diff(time), 0.5, method="lower"))


def _uneven(time: Array, lines: Sequence[int], faults: np.ndarray) -> InputError:
    """The error for the first step backward, or else for the step with the largest fault."""
    backward = np.diff(time) < 0
    row = int((backward if backward.any() else faults).argmax()) + 1
    return InputError(
        f"line {lines[row]}: time does not rise in even steps; it "
        f"{'runs backward' if backward.any() else 'is uneven'} "
        f"from {time[row - 1]:.10g} to {time[row]:.10g}"
    )
