"""What the history shows of where a test would be wasted: repeats, and places that give nothing."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from hybridlab.arrays import Array
from hybridlab.laboratory.campaign.history import Test
from hybridlab.learning.criteria import distance_from
from hybridlab.learning.inputs import Inputs
from hybridlab.learning.models import Models
from hybridlab.learning.stock import Stock

SAME = 1e-5  # values this close, relative to their size, are one setting; `next` prints six digits
KEPT = 1e-3  # of its range: an input this near to the value asked was at most rounded
HABIT = 5  # tests moved from where they were asked, from which the laboratory's rounding is judged
SCATTERED_LOSSES = 3  # at different points, which are no longer put down to chance
WARINESS = 2.0  # how many times nearer a candidate must be to a good test than to a wasted one


def target(test: Test) -> tuple[float, ...]:
    """The point that a test was meant for."""
    return tuple((test.asked or test.x).values())


def moved_by(told: Array, asked: Array, inputs: Inputs) -> Array:
    """How far each test is from each point asked, with a reward for each input that it kept.

    A test with one input moved to another size may come nearer to a point that it was not for.
    """
    told, asked = inputs.relative(told), inputs.relative(asked)
    distances = cdist(told, asked)
    for i, value in enumerate(inputs.given.values()):
        if not isinstance(value, Stock):
            distances -= np.abs(told[:, i, None] - asked[:, i]) < KEPT
    return distances


def still_excluded(models: Models, count: int | None = None) -> list[Test]:
    """The exclusions that no result at the same point has lifted."""
    run = {tuple(test.x.values()) for test in _decided(models, count)}
    return [place for place in models.history.exclusions if target(place) not in run]


def untestable(models: Models, count: int | None = None) -> list[Test]:
    """The exclusions, and those of the first `count` tests whose places seem to give nothing.

    A test gives nothing if its specimen is lost, or its bounds leave its side open. That is put
    down to chance until it happens twice at one point, or at several, or a point is excluded.
    A result that is spoiled afterwards shows that the rig can test there, unless that recurs.
    """
    history = models.history
    tests = history.tests[:count]
    decided = [models.side(test) is not None for test in tests]
    if all(decided) and not history.exclusions:
        return []
    done = {x for test in _decided(models, count) for x in (target(test), tuple(test.x.values()))}
    losses = {
        number: test
        for number, test in enumerate(tests, 1)
        if not decided[number - 1] and not {target(test), tuple(test.x.values())} & done
    }
    tries = Counter(map(target, losses.values()))
    withdrawn = {entry["test"] for entry in history.entries if entry["event"] == "spoil"}
    lost = [test for n, test in losses.items() if n not in withdrawn or tries[target(test)] > 1]
    excluded = still_excluded(models, count)
    if excluded or len(lost) >= SCATTERED_LOSSES or max(tries.values(), default=0) > 1:
        return lost + excluded
    return []


def near_untestable(evened: Array, bad: Array, good: Array) -> NDArray[np.bool_]:
    """A nearest-neighbour classifier. Each good test at the edge of a bad region shrinks it."""
    return distance_from(bad, evened) < WARINESS * distance_from(good, evened)


def repeats(
    points: Array, tests: Sequence[Test], inputs: Inputs, design: Array | None = None
) -> NDArray[np.bool_]:
    """Which points these tests have answered, or would become one of them when rounded.

    Earlier results on a grid look like the initial design, rounded. So once that `design` is done,
    rounding is assumed only if it explains the tests that were asked for since.
    """
    repeated = np.zeros(len(points), dtype=bool)
    moved = [test for test in tests if test.asked]
    settings = points
    if len(moved) >= HABIT:
        since = tests[tests.index(moved[0]) :]
        told, asked = inputs.array(test.x for test in since), np.array(list(map(target, since)))
        habits = list(map(_habit, asked.T, told.T, inputs.lower, inputs.upper))

        def rounded(x: Array) -> Array:
            return np.transpose([habit(column) for habit, column in zip(habits, x.T, strict=True)])

        if design is None:
            settings = rounded(points)
        elif (later := (asked != told).any(1) & (cdist(asked, design).min(1) > 0)).any():
            explained = np.isclose(rounded(asked[later]), told[later], atol=0).all(axis=1)
            settings = rounded(points) if explained.mean() >= 0.5 else points
    for among, done in (
        (settings, inputs.array(test.x for test in tests)),
        (points, np.array(list(map(target, moved)))),
    ):
        for x in done:
            slack = SAME * np.minimum(np.abs(x), inputs.upper - inputs.lower)
            rows = np.flatnonzero(np.abs(among[:, 0] - x[0]) <= slack[0])
            repeated[rows[(np.abs(among[rows] - x) <= slack).all(axis=1)]] = True
    return repeated


def _decided(models: Models, count: int | None) -> list[Test]:
    return [test for test in models.history.tests[:count] if models.side(test) is not None]


def _habit(asked: Array, told: Array, lower: float, upper: float) -> Callable[[Array], Array]:
    """What the laboratory makes of the values of one input, by what it made of those asked.

    It may go to the nearest size, or up, or down. The sizes may be even steps, or a few that keep
    coming back. The habit that explains the most tests is taken.
    """
    sizes = np.unique(told)
    exact = [Fraction(f"{size:.12g}") for size in sizes]
    scale = math.lcm(*(size.denominator for size in exact))
    step = math.gcd(*(int((size - exact[0]) * scale) for size in exact)) / scale

    def to_step(cut: float, x: Array) -> Array:
        rounded = sizes[0] + step * np.ceil((x - sizes[0]) / step - cut)
        rounded[rounded < min(lower, sizes[0])] += step
        rounded[rounded > max(upper, sizes[-1]) + step / 1000] -= step
        return rounded

    def to_size(cut: float, x: Array) -> Array:
        return sizes[np.searchsorted(sizes[:-1] + cut * np.diff(sizes), x)]

    kinds = [to_step] * (step > 0) + [to_size] * (len(sizes) <= len(told) / 2)
    habits = [partial(kind, cut) for kind in kinds for cut in (0.5, 0.0, 1.0)]
    return max(habits, key=lambda habit: np.isclose(habit(asked), told, atol=0).sum())
