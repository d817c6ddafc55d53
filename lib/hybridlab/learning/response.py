"""One response of the specimens: what each test gave for it, and the model that is fitted."""

from typing import Any, NamedTuple

import numpy as np

from hybridlab.arrays import Array
from hybridlab.errors import InputError, check_choice, check_number
from hybridlab.kriging.bounds import Observations
from hybridlab.kriging.estimation import LARGEST
from hybridlab.kriging.estimator import Kriging, check_settings, deviance
from hybridlab.learning.classifier import SIDES
from hybridlab.learning.inputs import Inputs
from hybridlab.learning.jumps import beyond_a_jump
from hybridlab.learning.prior import Prior
from hybridlab.learning.suspects import Suspect, find_suspects, stands_out

PARTS = ("result", "at_least", "at_most", "failed", "noise")  # of what a test gave
LEAST_CODED = 5  # settings with only two results between them, which are then codes for the sides
KEPT = 1e-3  # of its range: an input this near to the value asked was at most rounded
PRIOR_TRIAL = 7  # tests, from which a model with no prior may compete
PRIOR_CREDIT = 10.0  # what that model must gain in −2 log L


class Test(NamedTuple):
    """A test gave a result, or bounds on it, or pass or fail. With none of these it is spoiled.

    Where there are several responses, `responses` holds those `PARTS` for each, by its name.
    """

    x: dict[str, float]
    result: float | None = None
    note: str = ""
    at_least: float | None = None
    at_most: float | None = None
    failed: bool | None = None
    noise: float | None = None
    asked: dict[str, float] | None = None  # the point in whose place it was run, if not `x`
    withdrawn: bool = False  # it was spoiled only afterwards
    responses: dict[str, dict[str, Any]] | None = None

    def of(self, name: str) -> "Test":
        """The test as if this response had been its only one."""
        return self._replace(responses=None, **self.responses[name]) if self.responses else self

    @property
    def spoiled(self) -> bool:
        return self.result is self.at_least is self.at_most is self.failed is self.responses is None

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


class Response:
    """A quantity with a threshold. Its methods take tests that hold this response alone."""

    def __init__(
        self, inputs: Inputs, threshold: float, failure: Any, kriging: Kriging | None
    ) -> None:
        self.inputs = inputs
        self.threshold = check_number("threshold", threshold, -LARGEST, LARGEST)
        self.failure = check_choice("failure side", failure, SIDES)
        self.settings = _settings(Kriging() if kriging is None else kriging, inputs)
        self.prior: Prior | None = None  # to be set before anything is fitted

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

    def coded(self, tests: list[Test]) -> bool:
        """Whether the results are only two numbers about the threshold, such as 0 and 1."""
        numeric = [test for test in tests if test.result is not None]
        values = {test.result or 0.0 for test in numeric}
        if len(values) != 2 or not min(values) <= self.threshold <= max(values):
            return False
        others = sum(not test.spoiled for test in tests) - len(numeric)
        return len({test.point for test in numeric}) >= max(LEAST_CODED, others)

    def verdicts(self, tests: list[Test], settings: dict[str, Any] | None = None) -> set[bool]:
        """The sides, True for failed, whose numbers say no more than which side they are on.

        A smooth response through codes or across a jump would be sure and wrong. A fixed nugget,
        as in the paper's setting, asks for just that, so no jump is sought then.
        """
        if self.coded(tests):
            return {True, False}
        if (settings or self.settings)["nugget"] != "auto":
            return set()
        numeric = [test for test in tests if test.result is not None]
        points = self.inputs.relative(self.inputs.array(test.x for test in numeric))
        gaps = np.abs(np.array([test.result for test in numeric], dtype=float) - self.threshold)
        return beyond_a_jump(points, gaps, np.array(list(map(self.side, numeric)), dtype=bool))

    def data(self, tests: list[Test], settings: dict[str, Any] | None = None) -> Data:
        verdicts = self.verdicts(tests, settings)
        read = {n: test for n, test in enumerate(tests, 1) if not test.spoiled}
        for n, test in read.items():
            if verdicts and test.result is not None and self.side(test) in verdicts:
                read[n] = Test(test.x, failed=self.side(test))
        rows = [(*self.bounds(test), test.noise or 0.0, 0.0) for test in read.values()]
        points = self.inputs.array(test.x for test in read.values())
        return Data(list(read), points, Observations(*np.reshape(rows, (-1, 4)).T))

    def fit(self, tests: list[Test]) -> tuple[Kriging, list[int], list[int]]:
        """The model, the numbers of the slips that it leaves out, and of those still in doubt."""
        numbers, points, known = self.data(tests)
        model = self._model(self.settings, points, known)
        left_out, doubted = self._slips(tests) if stands_out(model, known) else ([], [])
        if left_out:
            kept = ~np.isin(numbers, left_out)
            model = self._model(self.settings, points[kept], known.select(kept))
        return model, left_out, doubted

    def suspects(self, tests: list[Test]) -> dict[int, Suspect]:
        """By number, the tests that the others contradict."""
        # A model that the user has fixed may not suit the response, and would blame sound tests.
        free = _settings(Kriging(), self.inputs)
        numbers, points, known = self.data(tests, free)
        found = find_suspects(points, known, lambda *data: self._model(free, *data))
        return {numbers[row]: found[row] for row in sorted(found)}

    def _slips(self, tests: list[Test]) -> tuple[list[int], list[int]]:
        """The suspects to leave out of the model, and those that a repeat should settle.

        Until a jump is recognised, it makes suspects of sound tests. So a suspect
        is left out only if another test at its point refutes it, or if it is alone, looks like a
        slip of the pen, and no sound result is of its size.
        Two suspects at one point confirm each other.
        """
        suspects = self.suspects(tests)
        sound = {n for n, test in enumerate(tests, 1) if not test.spoiled} - suspects.keys()
        twins = {n: run_at(tests[n - 1], tests, self.inputs) - {n} for n in suspects}
        refuted = [n for n in suspects if twins[n] & sound]
        doubted = [n for n in suspects if n not in refuted]
        if any(twins[n] & suspects.keys() or not suspects[n].slipped for n in doubted):
            return refuted, []
        if len(doubted) == 1:
            told = tests[doubted[0] - 1].result or 0.0
            ratios = [told / result for n in sound if (result := tests[n - 1].result)]
            if not any(1 / 2 < ratio < 2 for ratio in ratios):
                return sorted(refuted + doubted), doubted
        return refuted, doubted

    def _model(self, settings: dict[str, Any], points: Array, known: Observations) -> Kriging:
        """The model with the prior, unless the tests are much likelier without it."""
        if not self.prior:
            return self._kriging(settings, points, known)
        model = Kriging(**settings).fit(points, prior=self.prior, **known.arguments())
        if len(points) < PRIOR_TRIAL:
            return model
        plain = self._kriging(settings, points, known)
        return plain if deviance(plain) + PRIOR_CREDIT < deviance(model) else model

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


def run_at(test: Test, others: list[Test], inputs: Inputs) -> set[int]:
    """The numbers of the `others` that were run at this test's point, or were meant to be."""
    slack = KEPT * np.minimum(np.abs(test.point), inputs.upper - inputs.lower)
    return {
        number
        for number, other in enumerate(others, 1)
        if other.target == test.point
        or (np.abs(np.subtract(other.point, test.point)) <= slack).all()
    }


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
