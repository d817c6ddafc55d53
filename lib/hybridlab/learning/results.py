"""What the tests gave, and the classifier that is fitted to them."""

from copy import copy
from typing import Any, NamedTuple, Self

import numpy as np

from hybridlab.arrays import Array
from hybridlab.errors import InputError, check_choice, check_number
from hybridlab.kriging.bounds import Observations
from hybridlab.kriging.estimation import LARGEST
from hybridlab.kriging.estimator import Kriging, check_settings
from hybridlab.learning.classifier import SIDES, Classifier
from hybridlab.learning.inputs import Inputs
from hybridlab.learning.suspects import Suspect, find_suspects, stands_out

LEAST_CODED = 5  # settings with only two results between them, which are then codes for the sides
KEPT = 1e-3  # of its range: an input this near to the value asked was at most rounded


class Test(NamedTuple):
    """A test gave a result, or bounds on it, or pass or fail. With none of these it is spoiled."""

    x: dict[str, float]
    result: float | None = None
    note: str = ""
    at_least: float | None = None
    at_most: float | None = None
    failed: bool | None = None
    noise: float | None = None
    asked: dict[str, float] | None = None  # the point in whose place it was run, if not `x`
    withdrawn: bool = False  # it was spoiled only afterwards

    @property
    def spoiled(self) -> bool:
        return self.result is self.at_least is self.at_most is self.failed is None

    @property
    def point(self) -> tuple[float, ...]:
        return tuple(self.x.values())

    @property
    def target(self) -> tuple[float, ...]:
        """The point that it was meant for."""
        return tuple((self.asked or self.x).values())


class Data(NamedTuple):
    """The tests that are not spoiled, as kriging takes them."""

    numbers: list[int]
    points: Array
    observations: Observations


class Fit(NamedTuple):
    classifier: Classifier
    left_out: list[int]  # the numbers of the tests that it takes for slips
    doubted: list[int]  # of those that look like slips, and that no other test has settled


class Results:
    """The tests in order, and the points that cannot be tested. Models are fitted when needed.

    Append to `tests` and `exclusions`, but change an earlier test only by `amend`.
    """

    def __init__(
        self, inputs: Inputs, threshold: float, failure: str, kriging: Kriging | None = None
    ) -> None:
        self.inputs = inputs
        self.threshold = check_number("threshold", threshold, -LARGEST, LARGEST)
        self.failure = check_choice("failure side", failure, SIDES)
        self.settings = _settings(Kriging() if kriging is None else kriging, inputs)
        self.tests: list[Test] = []
        self.exclusions: list[Test] = []
        self._amendments = 0
        self._fits: dict[int, Fit] = {}  # by the number of tests

    @property
    def state(self) -> tuple[int, int, int]:
        """It changes whenever the results do."""
        return len(self.tests), len(self.exclusions), self._amendments

    def amend(self, number: int, test: Test) -> None:
        """Replace the test of this number, counted from 1."""
        self.tests[number - 1] = test
        self._amendments, self._fits = self._amendments + 1, {}

    def first(self, count: int) -> Self:
        """The results as if there had been only so many tests, to be looked at."""
        if count > len(self.tests):
            raise InputError(
                f"no classifier from {count} tests: the campaign holds {len(self.tests)}"
            )
        earlier = copy(self)
        earlier.tests = self.tests[:count]
        return earlier

    def unspoiled(self) -> list[Test]:
        return [test for test in self.tests if not test.spoiled]

    def decided(self) -> list[Test]:
        return [test for test in self.tests if self.side(test) is not None]

    def still_excluded(self) -> list[Test]:
        """The exclusions that no result at the same point has lifted."""
        run = {test.point for test in self.decided()}
        return [place for place in self.exclusions if place.point not in run]

    def bounds(self, test: Test) -> tuple[float, float]:
        """Between which values the test's result lies. Pass or fail is a bound at the threshold."""
        if test.result is not None:
            return test.result, test.result
        if test.failed is not None:
            below = test.failed == (self.failure == "below")
            return (-np.inf, self.threshold) if below else (self.threshold, np.inf)
        lower = -np.inf if test.at_least is None else test.at_least
        return lower, np.inf if test.at_most is None else test.at_most

    def side(self, test: Test) -> bool | None:
        """Whether the test failed; None if it is spoiled, or its bounds span the threshold."""
        lower, upper = self.bounds(test)
        if lower < self.threshold < upper:
            return None
        return upper <= self.threshold if self.failure == "below" else lower >= self.threshold

    def bracketed(self) -> bool:
        """Whether both a failed and a safe test have been seen."""
        return {True, False} <= set(map(self.side, self.tests))

    def coded(self) -> bool:
        """Whether the results are only two numbers about the threshold, such as 0 and 1."""
        tests = [test for test in self.tests if test.result is not None]
        values = {test.result or 0.0 for test in tests}
        if len(values) != 2 or not min(values) <= self.threshold <= max(values):
            return False
        others = len(self.unspoiled()) - len(tests)
        return len({test.point for test in tests}) >= max(LEAST_CODED, others)

    def data(self) -> Data:
        tests = {n: test for n, test in enumerate(self.tests, 1) if not test.spoiled}
        if self.coded():  # a smooth response through such steps would be sure and wrong
            steps = {n: test for n, test in tests.items() if test.result is not None}
            tests |= {n: Test(test.x, failed=self.side(test)) for n, test in steps.items()}
        rows = [(*self.bounds(test), test.noise or 0.0, 0.0) for test in tests.values()]
        points = self.inputs.array(test.x for test in tests.values())
        return Data(list(tests), points, Observations(*np.reshape(rows, (-1, 4)).T))

    def classifier(self) -> Classifier:
        return self.fit().classifier

    def fitted(self) -> bool:
        return len(self.tests) in self._fits

    def fit(self) -> Fit:
        """Fit kriging to the tests, and again without any that prove to be slips."""
        if (count := len(self.tests)) not in self._fits:
            numbers, points, known = self.data()
            if not numbers:
                raise InputError(f"no classifier from {count} tests: none of them gives a result")
            model = self._kriging(self.settings, points, known)
            left_out, doubted = self._slips() if stands_out(model, known) else ([], [])
            if left_out:
                kept = ~np.isin(numbers, left_out)
                model = self._kriging(self.settings, points[kept], known.select(kept))
            classifier = Classifier(model, self.threshold, self.failure, dict(self.inputs.ranges))
            self._fits[count] = Fit(classifier, left_out, doubted)
        return self._fits[count]

    def to_repeat(self) -> list[int]:
        """The numbers of the tests that look like slips, unless a repeat has been tried."""
        return [
            number
            for number in self.fit().doubted
            if not self._run_at(self.tests[number - 1], self.tests[number:] + self.exclusions)
        ]

    def suspects(self) -> dict[int, Suspect]:
        """By number, the tests that the others contradict."""
        numbers, points, known = self.data()
        # A model that the user has fixed may not suit the response, and would blame sound tests.
        free = _settings(Kriging(), self.inputs)
        found = find_suspects(points, known, lambda *data: self._kriging(free, *data))
        return {numbers[row]: found[row] for row in sorted(found)}

    def _slips(self) -> tuple[list[int], list[int]]:
        """The suspects to leave out of the model, and those that a repeat should settle.

        A response that jumps makes suspects of sound tests. So a suspect is left out only if
        another test at its point refutes it, or if it is alone, looks like a slip of the pen, and
        no sound result is of its size. Two suspects at one point confirm each other.
        """
        suspects = self.suspects()
        sound = {n for n, test in enumerate(self.tests, 1) if not test.spoiled} - suspects.keys()
        twins = {n: self._run_at(self.tests[n - 1], self.tests) - {n} for n in suspects}
        refuted = [n for n in suspects if twins[n] & sound]
        doubted = [n for n in suspects if n not in refuted]
        if any(twins[n] & suspects.keys() or not suspects[n].slipped for n in doubted):
            return refuted, []
        if len(doubted) == 1:
            told = self.tests[doubted[0] - 1].result or 0.0
            ratios = [told / result for n in sound if (result := self.tests[n - 1].result)]
            if not any(1 / 2 < ratio < 2 for ratio in ratios):
                return sorted(refuted + doubted), doubted
        return refuted, doubted

    def _run_at(self, test: Test, others: list[Test]) -> set[int]:
        """The numbers of the `others` that were run at this test's point, or were meant to be."""
        slack = KEPT * np.minimum(np.abs(test.point), self.inputs.upper - self.inputs.lower)
        return {
            number
            for number, other in enumerate(others, 1)
            if other.target == test.point
            or (np.abs(np.subtract(other.point, test.point)) <= slack).all()
        }

    def _kriging(self, settings: dict[str, Any], points: Array, known: Observations) -> Kriging:
        model, values = Kriging(**settings), known.values
        if (values == self.threshold).all() and known.censored.any():
            # Pass and fail alone say nothing of the response's size, and any σ classifies alike.
            model.set_params(variance=settings["variance"] or self.threshold**2 or 1.0)
        elif np.ptp(values) == 0:
            # Equal results would give σ = 0. Assume that the threshold may be met further away.
            lengths = (self.inputs.upper - self.inputs.lower) / 3
            variance = max((values[0] - self.threshold) ** 2, known.noise.max() ** 2, 1e-200)
            model.set_params(scale="linear", length_scale=lengths, variance=variance)
        return model.fit(points, **known.arguments())


def _settings(kriging: Kriging, inputs: Inputs) -> dict[str, Any]:
    """The model's arguments, checked, with a log scale only where the range is positive."""
    if not isinstance(kriging, Kriging):
        raise InputError(f"kriging must be a hybridlab.Kriging, not {kriging!r}")
    settings = check_settings(kriging, len(inputs.given))
    if isinstance(settings["nugget"], list):
        raise InputError("a campaign takes one nugget: give each test's own as tell(noise=...)")
    for i, (name, (lower, _)) in enumerate(inputs.ranges.items()):
        if lower <= 0:
            if settings["scale"][i] == "log":
                raise InputError(f"{name} reaches {lower:g}, so it can have no log scale")
            settings["scale"][i] = "linear"
    return settings
