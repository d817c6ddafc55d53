"""The kriging models of a campaign: one for each number of tests, fitted when first needed."""

from typing import NamedTuple

import numpy as np

from hybridlab.arrays import Array
from hybridlab.errors import InputError
from hybridlab.kriging.estimator import Kriging, check_settings
from hybridlab.kriging.observations import Observations
from hybridlab.laboratory.campaign.history import History, Test
from hybridlab.learning.classifier import Classifier

LEAST_CODED = 5  # settings with only two results between them, which are then codes for the sides


class Data(NamedTuple):
    """The tests that are not spoiled."""

    numbers: list[int]
    points: Array
    observations: Observations


class Models:
    def __init__(self, history: History, threshold: float, failure: str, kriging: Kriging) -> None:
        if not isinstance(kriging, Kriging):
            raise InputError(f"kriging must be a hybridlab.Kriging, not {kriging!r}")
        self.history, self.threshold, self.failure = history, threshold, failure
        self.settings = check_settings(kriging, len(history.inputs.given))
        if isinstance(self.settings["nugget"], list):
            raise InputError("a campaign takes one nugget: give each test's own as tell(noise=...)")
        for i, (name, (lower, _)) in enumerate(history.inputs.ranges.items()):
            if lower <= 0:
                if self.settings["scale"][i] == "log":
                    raise InputError(f"{name} reaches {lower:g}, so it can have no log scale")
                self.settings["scale"][i] = "linear"
        self.fitted: dict[int, Classifier] = {}  # to be cleared when a test is amended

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

    def coded(self, count: int | None = None) -> bool:
        """Whether the results are only two numbers about the threshold, such as 0 and 1."""
        tests = [test for test in self.history.tests[:count] if test.result is not None]
        results = {test.result or 0.0 for test in tests}
        if len(results) != 2 or not min(results) <= self.threshold <= max(results):
            return False
        others = sum(not test.spoiled for test in self.history.tests[:count]) - len(tests)
        return len({tuple(test.x.values()) for test in tests}) >= max(LEAST_CODED, others)

    def data(self, count: int | None = None) -> Data:
        """What the model learns from the first `count` tests, or from all."""
        tests = {
            n: test for n, test in enumerate(self.history.tests[:count], 1) if not test.spoiled
        }
        if self.coded(count):  # a smooth response through such steps would be sure and wrong
            steps = {n: test for n, test in tests.items() if test.result is not None}
            tests |= {n: Test(test.x, failed=self.side(test)) for n, test in steps.items()}
        rows = [(*self.bounds(test), test.noise or 0.0, 0.0) for test in tests.values()]
        points = self.history.inputs.array(test.x for test in tests.values())
        return Data(list(tests), points, Observations(*np.reshape(rows, (-1, 4)).T))

    def classifier(self, count: int | None = None) -> Classifier:
        """The classifier from the first `count` tests, or from all."""
        held = len(self.history.tests)
        count = held if count is None else count
        if count not in self.fitted:
            numbers, points, observations = self.data(count)
            if count > held or not numbers:
                raise InputError(
                    f"no classifier from {count} tests: "
                    f"the campaign holds {held}, and {len(numbers)} of them give a result"
                )
            model, ranges = self.fit(points, observations), dict(self.history.inputs.ranges)
            self.fitted[count] = Classifier(model, self.threshold, self.failure, ranges)
        return self.fitted[count]

    def fit(self, points: Array, observations: Observations) -> Kriging:
        model, values, inputs = Kriging(**self.settings), observations.values, self.history.inputs
        if (values == self.threshold).all() and observations.censored.any():
            # Pass and fail alone say nothing of the response's size, and any σ classifies alike.
            model.set_params(variance=self.settings["variance"] or self.threshold**2 or 1.0)
        elif np.ptp(values) == 0:
            # Equal results would give σ = 0. Assume that the threshold may be met further away.
            lengths = (inputs.upper - inputs.lower) / 3
            variance = max((values[0] - self.threshold) ** 2, observations.noise.max() ** 2, 1e-200)
            model.set_params(scale="linear", length_scale=lengths, variance=variance)
        return model.fit(points, **observations.arguments())
