"""Where a campaign tests next: its initial design, and then the candidates of a population."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from hybridlab.arrays import Array
from hybridlab.errors import InputError
from hybridlab.laboratory.campaign.history import Test
from hybridlab.learning.candidates import Candidates, Mask, Statistics
from hybridlab.learning.criteria import CERTAIN_U, most_feasible, spread_out, uncertain, untested
from hybridlab.learning.models import Models
from hybridlab.learning.stock import Stock
from hybridlab.learning.testable import near_untestable, repeats, target, untestable

MOST_VALUES = 50_000_000  # candidates times inputs


class Exhausted(InputError):
    """Fewer useful settings are left than were asked for."""

    def __init__(self, left: int) -> None:
        self.left = left
        amount = f"only {left} useful settings are" if left else "no useful setting is"
        super().__init__(f"{amount} left: all others have been tested, or cannot be")


@dataclass
class Planner:
    """Chooses tests from the history alone, so a reopened campaign asks for the same ones."""

    models: Models
    seed: int
    initial: int
    design: str
    population_size: int
    learning: str
    feasible: Mask | None = None  # for each of `all_points`; to be set before anything is chosen

    def __post_init__(self) -> None:
        self.history, self.inputs = self.models.history, self.models.history.inputs
        self._stocked = [isinstance(value, Stock) for value in self.inputs.given.values()]
        # The latest answers, by the number of entries in the history for which they hold.
        self._left: dict[int, Array] = {}
        self._closed: dict[tuple[int, int], Mask | None] = {}

    @cached_property
    def candidates(self) -> Candidates:
        rng = np.random.default_rng(self.seed).spawn(2)[1]
        return Candidates(self.inputs.population(self.population_size, rng))

    def all_points(self) -> Array:
        """Every point that could be asked for: the design as it was drawn, then the candidates."""
        return np.vstack([self._drawn_design, self.candidates.points])

    @cached_property
    def initial_design(self) -> Array:
        """The design, with candidates in place of its points that are infeasible or come twice."""
        design = self._drawn_design
        if self.feasible is not None:
            design = design[self.feasible[: self.initial]]
        design = design[np.sort(np.unique(design, axis=0, return_index=True)[1])]
        if len(design) == self.initial:
            return design
        closed = self._never | repeats(self.candidates.points, self._as_tests(design), self.inputs)
        u = np.where(closed, np.inf, 0)
        return np.vstack([design, self._spread(u, design, self.initial - len(design))])

    def design_left(self) -> Array:
        """The points of the initial design that are still to be tested."""
        if (key := len(self.history.entries)) not in self._left:
            self._left = {key: self._find_design_left()}
        return self._left[key]

    def bracketed(self) -> bool:
        """Whether the initial design is done, and both a failed and a safe test have been seen."""
        sides = set(map(self.models.side, self.history.tests))
        return {True, False} <= sides and not len(self.design_left())

    def closed(self, count: int | None = None) -> Mask | None:
        """The candidates not to ask for after `count` tests; None if just those that were run."""
        key = (len(self.history.entries), len(self.history.tests[:count]))
        if key not in self._closed:
            self._closed = {key: self._find_closed(count)}
        return self._closed[key]

    def least_u(self) -> tuple[int, float]:
        return self.candidates.least_u(self.models.classifier(), self.closed())

    def statistics(self, count: int | None = None) -> Statistics:
        return self.candidates.statistics(self.models.classifier(count), self.closed(count))

    def choose(self, count: int) -> Array:
        """The next `count` points: what is left of the initial design, and then candidates."""
        chosen = self.design_left()[:count]
        if len(chosen) == count:
            return chosen
        population, closed, from_design = self.candidates.points, self.closed(), len(chosen)
        tests = self._unspoiled()
        tested = self.inputs.array(test.x for test in tests)
        # Fill the space while the model has seen only one side, and is certain that it is all.
        if from_design or not tests or not (self.bracketed() or 0 < self.least_u()[1] < CERTAIN_U):
            u = self.candidates.without(tested, np.zeros(len(population)), closed)
            u[repeats(population, self._as_tests(chosen), self.inputs)] = np.inf
        elif self.learning == "feasibility" or self._mostly_pass_or_fail():
            u, std = self.candidates.u_and_std(self.models.classifier(), closed)
            chosen = population[[most_feasible(u, std)]]
        else:
            index, least = self.least_u()
            chosen = population[[index]]
            if count == 1 and np.isfinite(least):
                return chosen
            u = self.candidates.u_and_std(self.models.classifier(), closed)[0]
        if (left := from_design + int(np.isfinite(u).sum())) < count:
            if closed is not None:
                raise Exhausted(left)
            raise InputError(f"only {left} of the {len(u)} candidates are untested, not {count}")
        if len(chosen) == count:
            return chosen
        bad = self.inputs.array(test.x for test in untestable(self.models))
        more = self._spread(u, np.vstack([tested, bad, chosen]), count - len(chosen), 50 * count)
        return np.vstack([chosen, more])

    def _spread(self, u: Array, taken: Array, count: int, least: int = 1) -> Array:
        """Up to `count` candidates in doubt, far from each other and from those `taken`."""
        population, relative = self.candidates.points, self.inputs.relative
        pool = uncertain(u, least)
        rows = spread_out(
            relative(population[pool]), u[pool], relative(taken), min(count, len(pool))
        )
        return population[pool[rows]]

    def _mostly_pass_or_fail(self) -> bool:
        """Pass or fail leaves U near 0 beside a test, so the least U would stay in one place."""
        known = self.models.classifier().model.y_train_
        return bool(np.mean(known == self.models.threshold) > 0.75)

    def _find_design_left(self) -> Array:
        design, relative = self.initial_design, self.inputs.relative
        tests, seen = self._unspoiled(), set()
        answered: dict[tuple[float, ...], None] = {}  # a set that keeps its order
        for test in tests:  # a repeat answers no further point, unless one was asked for
            if test.asked or tuple(test.x.values()) not in seen:
                answered[target(test)] = None
            seen.add(tuple(test.x.values()))
            if len(answered) == len(design):
                return design[:0]
        left = untested(
            relative(design), relative(np.reshape(list(answered), (-1, design.shape[1])))
        )
        if bad := untestable(self.models):
            given_up = cdist(relative(np.array(list(map(target, bad)))), relative(design)).argmin(1)
            left = [row for row in left if row not in given_up]
        return design[left][~repeats(design[left], tests, self.inputs)]

    def _find_closed(self, count: int | None) -> Mask | None:
        tests, bad = self._unspoiled(count), untestable(self.models, count)
        moved = any(test.asked for test in tests)
        if not (bad or moved or any(self._stocked) or self.feasible is not None):
            return None
        done = repeats(self.candidates.points, tests + bad, self.inputs, self.initial_design)
        closed = self._never | done
        if bad:
            good = [test for test in tests if self.models.side(test) is not None]
            places = (self.inputs.evened(self.inputs.array(t.x for t in ts)) for ts in (bad, good))
            wary = closed | near_untestable(self._evened, *places)
            if not wary.all():  # when nothing else is left, the doubtful places are worth a try
                return wary
        return closed

    def _unspoiled(self, count: int | None = None) -> list[Test]:
        return [test for test in self.history.tests[:count] if not test.spoiled]

    def _as_tests(self, points: Array) -> list[Test]:
        return [Test(dict(zip(self.inputs.given, x, strict=True))) for x in points]

    @cached_property
    def _drawn_design(self) -> Array:
        rng = np.random.default_rng(self.seed).spawn(2)[0]
        return self.inputs.design(self.design, self.initial, rng)

    @cached_property
    def _never(self) -> Mask:
        """The candidates that are infeasible, or copies of another, as stock sizes give."""
        never = np.full(self.population_size, all(self._stocked))
        if all(self._stocked):
            never[np.unique(self.candidates.points, axis=0, return_index=True)[1]] = False
        return never if self.feasible is None else never | ~self.feasible[self.initial :]

    @cached_property
    def _evened(self) -> Array:
        return self.inputs.evened(self.candidates.points)
