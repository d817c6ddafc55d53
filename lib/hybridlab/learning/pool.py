"""The points that may still be asked for: what is left of the start, and the open candidates.

A candidate is closed if it has been tested, would be rounded to a tested point, lies beyond the
rig's limits, or lies near places that gave nothing. All of it follows from the results alone.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import gammaincinv

from hybridlab.arrays import Array
from hybridlab.kriging.equations import misclassification_probability
from hybridlab.kriging.estimation import TINY, distance_from, spread_out
from hybridlab.learning.candidates import CERTAIN_U, Candidates, Mask, Rows, remembered
from hybridlab.learning.classifier import LEVELS, Z95, Classifier, Share, margin_and_std, reserves
from hybridlab.learning.feasible import Limits
from hybridlab.learning.inputs import Inputs, Stock
from hybridlab.learning.response import Test
from hybridlab.learning.results import Results
from hybridlab.learning.tails import importance_sampling, radial_sample

MOST_VALUES = 50_000_000  # candidates times inputs
MOST_IN_DOUBT = 20_000  # candidates among which a batch is spread
NEGLIGIBLE = 0.05  # of a rare failure's probability: no test is spent on what lies beyond
SCOUT = 7  # in the tails, one test in so many looks for another region of failure
PARTS = 16  # of the population, whose scatter gives its sampling error
SAME = 1e-5  # values this close, relative to their size, are one setting; `next` prints six digits
HABIT = 5  # tests moved from where they were asked, from which the laboratory's rounding is judged
SCATTERED_LOSSES = 3  # at different points, which are no longer put down to chance
WARINESS = 2.0  # how many times nearer a candidate must be to a good test than to a wasted one


class Statistics(NamedTuple):
    share: Share
    widened: Share  # by the sampling error
    min_u: float


class Pool:
    """A space-filling start of `initial` points, and a population of `size` candidates."""

    few = 30.0  # failing candidates; the sampling error of fewer is a fifth of the share or more

    def __init__(
        self, inputs: Inputs, seed: int = 0, initial: int = 10, design: str = "sobol", *, size: int
    ) -> None:
        self.inputs, self.seed = inputs, seed
        self.initial, self.design, self.size = initial, design, size
        self.limits: Limits | None = None  # to be set before anything is chosen
        self._stocked = [isinstance(value, Stock) for value in inputs.given.values()]
        self._statistics: dict[object, Statistics] = {}
        self.tails: Tails | None = None
        if inputs.unbounded and not isinstance(self, Tails):
            self.tails = Tails(inputs, seed, initial, design, size=size)

    @cached_property
    def population(self) -> Array:
        """The sample of the inputs over which Ω_f is measured."""
        points = self.inputs.population(self.size, np.random.default_rng(self.seed).spawn(2)[1])
        points.flags.writeable = False
        return points

    @cached_property
    def candidates(self) -> Candidates:
        """The population, and any further points that narrow limits made it need."""
        if self.limits and len(self.limits.further):
            return Candidates(np.vstack([self.population, self.limits.further]))
        return Candidates(self.population)

    def suited_to(self, results: Results) -> "Pool":
        """This pool, or that of the tails if too few of these candidates fail."""
        if not self.tails or len(self.start_left(results)) or not results.unspoiled():
            return self
        return self.tails if self.few_failing(results) is not None else self

    @remembered
    def few_failing(self, results: Results) -> int | None:
        """The number of candidates that the model fails, or None if they are enough."""
        failing = 0
        for part in np.array_split(self.population, self.size // 2000 + 1):
            failing += int(np.count_nonzero(reserves(results.classifier(), part).min(axis=0) <= 0))
            if failing >= min(self.few, self.size / 10):
                return None
        return failing

    def scouts(self, results: Results) -> bool:
        """Whether the next test is to lie far from all others, whatever the model expects."""
        return False

    def drawn(self) -> Array:
        """The start as it was drawn, and then the population: the points that `limits` judge."""
        return np.vstack([self._drawn_start, self.population])

    def due(self, results: Results) -> Array:
        """The points that come before any candidate: the start, and then tests to repeat."""
        if len(start := self.start_left(results)) or not results.unspoiled():
            return start
        return self.inputs.array(results.tests[n - 1].x for n in results.to_repeat())

    @remembered
    def start_left(self, results: Results) -> Array:
        """The start's points still to test, when each test stands in for the nearest one left."""
        start, relative = self._start, self.inputs.relative
        tests, seen = results.unspoiled(), set()
        answered: dict[tuple[float, ...], None] = {}  # a set that keeps its order
        for test in tests:  # a repeat answers no further point, unless one was asked for
            if test.asked or test.point not in seen:
                answered[test.target] = None
            seen.add(test.point)
            if len(answered) >= len(start):
                return start[:0]
        left = list(range(len(start)))
        for target in answered:
            left.pop(cdist(relative(np.array([target])), relative(start[left])).argmin())
        if bad := untestable(results):
            given_up = cdist(relative(np.array([t.target for t in bad])), relative(start)).argmin(1)
            left = [row for row in left if row not in given_up]
        return start[left][~repeats(start[left], tests, self.inputs)]

    @remembered
    def closed(self, results: Results) -> Mask:
        """The candidates not to ask for."""
        tests, bad = results.unspoiled(), untestable(results)
        if not (bad or self.limits or any(self._stocked) or any(test.asked for test in tests)):
            return self._exactly(self.inputs.array(test.x for test in tests))
        closed = self._never | repeats(
            self.candidates.points, tests + bad, self.inputs, self._start
        )
        if bad:
            # A nearest-neighbour classifier: each good test at the edge of a bad region shrinks it.
            to_bad, to_good = (
                distance_from(self.inputs.evened(self.inputs.array(t.x for t in ts)), self._evened)
                for ts in (bad, results.decided())
            )
            wary = closed | (to_bad < WARINESS * to_good)
            if not wary.all():  # when nothing else is left, the doubtful places are worth a try
                return wary
        return closed

    def top_up(
        self, chosen: Array, count: int, results: Results, classifier: Classifier | None = None
    ) -> Array:
        """Add open candidates to those `chosen`, up to `count`, far from each other and all tests.

        With a classifier they keep to where it is in doubt. Without one they fill the space.
        """
        if len(chosen) == count:
            return chosen
        closed = self.closed(results)
        if classifier:
            u = self.candidates.u_and_std(classifier, closed)[0]
        else:
            u = np.where(closed, np.inf, 0.0)
        tested = self.inputs.array(test.x for test in results.unspoiled() + untestable(results))
        return self._spread(chosen, count, u, tested, 50 * count)

    def statistics(self, results: Results) -> Statistics:
        if (key := (results.classifier(), results.state)) not in self._statistics:
            margin, closed = self.candidates.margins(results.classifier()), self.closed(results)
            if (min_u := np.where(closed, np.inf, np.abs(margin)).min()) > CERTAIN_U:
                min_u = self.candidates.least_u(results.classifier(), closed)[1]
            share, error = self._share(results.classifier(), margin[: self.size])
            lower, upper = max(share.lower - Z95 * error, 0), min(share.upper + Z95 * error, 1)
            if (failing := share.upper * self.size) < self.few:
                # A small count is Poisson, and its upper limit lies beyond the normal one.
                upper = min(max(upper, gammaincinv(failing + 1, 0.975) / self.size), 1)
            self._statistics[key] = Statistics(share, Share(share[0], lower, upper), float(min_u))
        return self._statistics[key]

    def _share(self, classifier: Classifier, margin: Array) -> tuple[Share, float]:
        """Ω_f from the population's margins, and the standard error that comes of its size."""
        parts = [part.mean() for part in np.array_split(margin <= 0, min(PARTS, self.size))]
        return Share.of(margin), max(np.std(parts) / np.sqrt(max(len(parts) - 1, 1)), 1 / self.size)

    def _spread(self, chosen: Array, count: int, u: Array, tested: Array, least: int) -> Array:
        """Pick by Φ(−U) times distance, among those with U ≤ 2, or the `least` of smallest U."""
        points, relative = self.candidates.points, self.inputs.relative
        tests = [Test(dict(zip(self.inputs.given, x, strict=True))) for x in chosen]
        last = min(least, len(u)) - 1
        in_doubt = (u <= max(CERTAIN_U, np.partition(u, last)[last])) & np.isfinite(u)
        rows = np.flatnonzero(in_doubt)
        # The first Sobol' points are as well spread as all of them.
        rows = rows[~repeats(points[rows], tests, self.inputs)][:MOST_IN_DOUBT]
        weight = misclassification_probability(np.minimum(u[rows], CERTAIN_U))
        taken, more = np.vstack([tested, chosen]), min(count - len(chosen), len(rows))
        picked = spread_out(relative(points[rows]), relative(taken), more, weight)
        return np.vstack([chosen, points[rows[picked]]])

    def _exactly(self, tested: Array) -> Mask:
        """The fast form of `repeats`, for tests that were run just where they were asked."""
        order, firsts = self._by_first_input
        rows = order[np.minimum(firsts.searchsorted(tested[:, 0]), self.size - 1)]
        found = np.zeros(self.size, dtype=bool)
        found[rows[(self.population[rows] == tested).all(axis=1)]] = True
        return found

    @cached_property
    def _by_first_input(self) -> tuple[Rows, Array]:
        order = self.population[:, 0].argsort()
        return order, self.population[order, 0]

    @cached_property
    def _drawn_start(self) -> Array:
        rng = np.random.default_rng(self.seed).spawn(2)[0]
        return self.inputs.design(self.design, self.initial, rng)

    @cached_property
    def _start(self) -> Array:
        """The start, with candidates in place of its points that are infeasible or come twice."""
        start = self._drawn_start
        if self.limits:
            start = start[self.limits.allowed[: self.initial]]
        start = start[np.sort(np.unique(start, axis=0, return_index=True)[1])]
        if len(start) == self.initial:
            return start
        return self._spread(start, self.initial, np.where(self._never, np.inf, 0), start[:0], 1)

    @cached_property
    def _never(self) -> Mask:
        """The candidates that are infeasible, or copies of another, as stock sizes give."""
        never = np.full(len(self.candidates.points), all(self._stocked))
        if all(self._stocked):
            never[np.unique(self.candidates.points, axis=0, return_index=True)[1]] = False
        if self.limits:
            never[: self.size] |= ~self.limits.allowed[self.initial :]
        return never

    @cached_property
    def _evened(self) -> Array:
        return self.inputs.evened(self.candidates.points)


class Tails(Pool):
    """Candidates that reach far into the tails, for a failure too rare to sample."""

    few = TINY  # any that fail are enough, since Ω_f comes of importance sampling about them

    @cached_property
    def population(self) -> Array:
        rng = np.random.default_rng(self.seed).spawn(3)[2]
        sample = radial_sample(len(self.inputs.given), self.size, rng)
        self._scores, self._weights, self._beyond = sample
        return self.inputs.at_scores(self._scores)

    def scouts(self, results: Results) -> bool:
        """The start does not reach the tails, where the model may be sure without having looked."""
        return len(results.tests) % SCOUT == 0

    def _share(self, classifier: Classifier, margin: Array) -> tuple[Share, float]:
        def below(level: float) -> tuple[float, float]:
            def fails(scores: Array) -> Mask:
                return margin_and_std(classifier, self.inputs.at_scores(scores))[0] <= level

            rows = margin <= level
            return importance_sampling(fails, self._scores[rows], self._weights[rows], self.seed)

        (estimate, error), (lower, _), (upper, _) = map(below, LEVELS)
        return Share(estimate, min(lower, estimate), max(upper, estimate)), error

    @remembered
    def closed(self, results: Results) -> Mask:
        """Also those so far out that all beyond them is negligible beside what fails."""
        closed = super().closed(results).copy()
        fails = reserves(results.classifier(), self.population).min(axis=0) <= 0
        share = np.average(fails, weights=self._weights) if results.bracketed() else 0.0
        closed[: self.size] |= self._beyond < NEGLIGIBLE * share
        return closed | self.inputs.too_far(self.candidates.points)


def untestable(results: Results) -> list[Test]:
    """The exclusions, and the tests whose places seem to give nothing.

    A test gives nothing if its specimen is lost, or its bounds leave its side open. That is put
    down to chance until it happens twice at one point, or at several, or a point is excluded.
    A result that is spoiled afterwards shows that the rig can test there, unless that recurs.
    """
    losses = [test for test in results.tests if results.side(test) is None]
    if not losses and not results.exclusions:
        return []
    done = {x for test in results.decided() for x in (test.target, test.point)}
    losses = [test for test in losses if not {test.target, test.point} & done]
    tries = Counter(test.target for test in losses)
    lost = [test for test in losses if not test.withdrawn or tries[test.target] > 1]
    excluded = results.still_excluded()
    if excluded or len(lost) >= SCATTERED_LOSSES or max(tries.values(), default=0) > 1:
        return lost + excluded
    return []


def repeats(
    points: Array, tests: Sequence[Test], inputs: Inputs, design: Array | None = None
) -> Mask:
    """Which points these tests have answered, or would become one of them when rounded.

    Earlier results on a grid look like the initial design, rounded. So once that `design` is done,
    rounding is assumed only if it explains the tests that were asked for since.
    """
    repeated = np.zeros(len(points), dtype=bool)
    moved = [test for test in tests if test.asked]
    settings = points
    if len(moved) >= HABIT:
        since = tests[tests.index(moved[0]) :]
        told, asked = inputs.array(test.x for test in since), np.array([t.target for t in since])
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
        (points, np.array([test.target for test in moved])),
    ):
        for x in done:
            slack = SAME * np.minimum(np.abs(x), inputs.upper - inputs.lower)
            rows = np.flatnonzero(np.abs(among[:, 0] - x[0]) <= slack[0])
            repeated[rows[(np.abs(among[rows] - x) <= slack).all(axis=1)]] = True
    return repeated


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
