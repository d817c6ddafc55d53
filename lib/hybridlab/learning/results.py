"""What the tests gave, and the classifier that is fitted to them."""

from collections.abc import Mapping
from copy import copy
from typing import NamedTuple, Self

from hybridlab.errors import InputError
from hybridlab.kriging.estimator import Kriging
from hybridlab.learning.classifier import SOLE, Classifier
from hybridlab.learning.inputs import RESERVED, Inputs
from hybridlab.learning.response import PARTS, Response, Test, run_at
from hybridlab.learning.suspects import Suspect

MOST_RESPONSES = 20
KEYWORDS = (*RESERVED, *PARTS, "x", "spoiled", "excluded")


class Fit(NamedTuple):
    classifier: Classifier
    left_out: dict[int, str]  # the numbers of the tests that it takes for slips, and in what
    doubted: list[int]  # of those that look like slips, and that no other test has settled


class Results:
    """The tests in order, and the points that cannot be tested. Models are fitted when needed.

    Append to `tests` and `exclusions`, but change an earlier test only by `amend`.
    """

    def __init__(
        self,
        inputs: Inputs,
        threshold: float | Mapping[str, float],
        failure: str | Mapping[str, str],
        kriging: Kriging | None = None,
    ) -> None:
        self.inputs, self.several = inputs, isinstance(threshold, Mapping)
        thresholds = threshold if isinstance(threshold, Mapping) else {SOLE: threshold}
        names = _check_names(list(thresholds), inputs) if self.several else [SOLE]
        sides = failure if isinstance(failure, Mapping) else dict.fromkeys(names, failure)
        if set(sides) != set(names):
            raise InputError(
                f"failure needs one side for all, or one for each of {', '.join(names)}"
            )
        self.responses = {n: Response(inputs, thresholds[n], sides[n], kriging) for n in names}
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

    def of(self, name: str) -> list[Test]:
        """The tests, each with what it gave for this response alone."""
        return [test.of(name) for test in self.tests]

    def unspoiled(self) -> list[Test]:
        return [test for test in self.tests if not test.spoiled]

    def decided(self) -> list[Test]:
        return [test for test in self.tests if self.side(test) is not None]

    def still_excluded(self) -> list[Test]:
        """The exclusions that no result at the same point has lifted."""
        run = {test.point for test in self.decided()}
        return [place for place in self.exclusions if place.point not in run]

    def side(self, test: Test) -> bool | None:
        """Whether the test failed in any response; None if it is spoiled, or leaves that open."""
        sides = [response.side(test.of(name)) for name, response in self.responses.items()]
        return True if any(sides) else None if None in sides else False

    def bracketed(self) -> bool:
        """Whether both a failed and a safe test have been seen."""
        return {True, False} <= set(map(self.side, self.tests))

    def classifier(self) -> Classifier:
        return self.fit().classifier

    def fitted(self) -> bool:
        return len(self.tests) in self._fits

    def fit(self) -> Fit:
        """Fit kriging to the tests, and again without any that prove to be slips."""
        if (count := len(self.tests)) not in self._fits:
            if not self.unspoiled():
                raise InputError(f"no classifier from {count} tests: none of them gives a result")
            parts, left_out, doubted = {}, dict[int, str](), set()
            for name, response in self.responses.items():
                model, slips, doubts = response.fit(self.of(name))
                parts[name] = model, response.threshold, response.failure
                left_out |= dict.fromkeys(slips, name)
                doubted.update(doubts)
            ranges = self.inputs.reached(self.inputs.array(test.x for test in self.unspoiled()))
            self._fits[count] = Fit(Classifier.joined(parts, ranges), left_out, sorted(doubted))
        return self._fits[count]

    def to_repeat(self) -> list[int]:
        """The numbers of the tests that look like slips, unless a repeat has been tried."""
        return [
            number
            for number in self.fit().doubted
            if not run_at(
                self.tests[number - 1], self.tests[number:] + self.exclusions, self.inputs
            )
        ]

    def suspects(self) -> dict[int, tuple[str, Suspect]]:
        """By number, the tests that the others contradict, each with the response that they do."""
        found = {
            number: (name, suspect)
            for name, response in self.responses.items()
            for number, suspect in response.suspects(self.of(name)).items()
        }
        return dict(sorted(found.items()))


def _check_names(names: list[str], inputs: Inputs) -> list[str]:
    """Each response needs headings of its own in a table: `clamp`, `clamp_noise` and so on."""
    if not 0 < len(names) <= MOST_RESPONSES:
        raise InputError(f"a campaign takes 1 to {MOST_RESPONSES} responses, not {len(names)}")
    taken = {*KEYWORDS, *(name.casefold() for name in inputs.given)}
    for name in names:
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"a response's name must be text, not {name!r}")
        headings = {name.casefold(), *(f"{name.casefold()}_{part}" for part in PARTS[1:])}
        if clash := headings & taken:
            raise InputError(
                f"a response cannot be named {name!r}: {min(clash)} is taken by an input, by "
                f"another response, or as one of {', '.join(dict.fromkeys(KEYWORDS))}"
            )
        taken |= headings
    return names
