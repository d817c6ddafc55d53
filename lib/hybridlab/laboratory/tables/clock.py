"""A column of time: its stamps, its step, and the rule for a clock that is uneven."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy.ndimage import grey_opening

from hybridlab.arrays import Array
from hybridlab.errors import InputError
from hybridlab.laboratory.tables.text import MOST_VALUES

STAMP = re.compile(r"(?<![\d:])(\d\d?:\d\d?:\d\d|\d\d?:\d\d(?=[.,]))(?:[.,](\d+))?(?![\d:])")
SLACK = 0.3  # of a step, by which a stamp may be rounded or late


def stamp_seconds(cells: Sequence[str]) -> Array:
    """The seconds from the first of such stamps as 2024-03-14 14:05:09.25. NaN is no stamp."""
    wholes, fractions = [], []
    for cell in cells:
        before, time, fraction, after = (STAMP.split(cell, maxsplit=1) + [""] * 3)[:4]
        hour = "0:" if time.count(":") == 1 else ""
        wholes.append(f"{before.replace('_', ' ')}{hour}{time}{after}" if time else "")
        fractions.append(float(f"0.{fraction or 0}"))
    places, distinct = pd.factorize(np.array(wholes))  # pandas then parses each second only once

    if STAMP.fullmatch(cells[0]):  # it may be a time elapsed, of more than a day
        readings: list[Any] = [pd.to_timedelta(distinct, errors="coerce")]
    else:  # 01/02 is followed by 02/02 or by 01/03, and a test does not take a month
        parse = partial(pd.to_datetime, distinct, errors="coerce", utc=True, format="mixed")
        readings = [parse(dayfirst=False), parse(dayfirst=True)]
    seconds = min((np.array((each - each[0]).total_seconds()) for each in readings), key=np.ptp)
    if not re.search(r"\d", STAMP.sub("", cells[0])):  # with no date, the clock comes round
        seconds = np.unwrap(seconds, period=86400 if cells[0].count(":") > 1 else 3600)
    return np.round(seconds[places] + fractions - fractions[0], 9)


def is_clock(column: ArrayLike) -> bool:
    """Whether these look like times, even faulty ones: they move evenly, or mostly one way."""
    moves = np.diff(column)
    moves = moves[moves != 0]
    if len(moves) < 2:
        return False
    usual = np.median(moves)
    even = np.mean(np.abs(moves - usual) < 0.1 * abs(usual)) > 0.6
    return bool(even or (len(moves) >= 8 and max(np.mean(moves > 0), np.mean(moves < 0)) > 0.8))


def even_step(time: Array, expected: float | None = None) -> float | None:
    """The step of stamps that rise evenly but for their rounding and SLACK, or else None."""
    counts, steps = np.arange(len(time)), np.diff(time)

    def drift(step: float) -> float:
        return float(np.ptp(time - step * counts))

    step = float(steps.mean())
    if drift(step) < 1e-6 * step:
        return float((time[-1] - time[0]) / counts[-1])
    quanta = (10.0**-digits for digits in range(10))
    rounding = next((q for q in quanta if np.abs(time / q - np.round(time / q)).max() < 1e-3), 0.0)
    if expected and drift(expected) < (1 - 1e-6) * rounding:  # however coarse the stamps are
        return expected
    if np.abs(steps - step).max() >= SLACK * step or drift(step) > 2 * SLACK * step:
        return None
    whole_rate = 1 / max(round(1 / step), 1)
    return whole_rate if drift(whole_rate) <= 1.01 * max(np.ptp(steps), drift(step)) else step


def on_even_clock(
    time: Array, lines: Sequence[int], series: Sequence[Array]
) -> tuple[float, list[Array]]:
    """The step and the series of unevenly stamped rows, which must have no gap.

    The step is the shortest that the rows keep up. Straight lines join the rows, and a peak
    between two ticks goes to the nearer one.
    """
    steps = np.diff(time)
    # An extra row cuts one step in two, so it takes three in a row to show a rate.
    kept_up = np.maximum(grey_opening(steps, 3), np.quantile(steps, 0.5, method="lower"))
    gaps = steps > 1.9 * kept_up
    step = float(f"{sliding_window_view(steps, min(3, len(steps))).max(axis=1).min():.9g}")
    if steps.min() == 0 and (not step or np.sum(steps == 0) > 2 + len(steps) / 20):
        cure = "if they are only rounded, pass the true step as dt"
        line = lines[int(steps.argmin()) + 1]
        raise InputError(f"line {line}: its time stamps often repeat: {cure}")
    if steps.min() < 0 or gaps.any() or time[-1] - time[0] > MOST_VALUES * step:
        raise uneven(time, lines, steps * gaps if gaps.any() else steps)
    ticks = (time - time[0]) / step
    even = np.arange(np.ceil(ticks[-1] - 1e-3) + 1)
    joined = [np.interp(even, ticks, values) for values in series]
    for values, new in zip(series, joined, strict=True):
        turns, middle = np.flatnonzero(np.diff(np.sign(np.diff(values)))) + 1, values.mean()
        for peak, tick in zip(values[turns], np.round(ticks[turns]).astype(int), strict=True):
            if abs(peak - middle) > abs(new[tick] - middle):
                new[tick] = peak
    return step, joined


def uneven(time: Array, lines: Sequence[int], faults: Array | None = None) -> InputError:
    """The error for the first step backward, or else for the step with the largest fault."""
    steps = np.diff(time)
    faults = np.abs(steps - np.median(steps)) if faults is None else faults
    backward = steps < 0
    row = int((backward if backward.any() else faults).argmax()) + 1
    return InputError(
        f"line {lines[row]}: time does not rise in even steps; it "
        f"{'runs backward' if backward.any() else 'is uneven'} from {time[row - 1]:.10g} to "
        f"{time[row]:.10g}. Mend that row, or save the part on each side of it on its own"
    )
