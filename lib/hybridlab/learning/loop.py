"""AK-HS: the loop in which a kriging model chooses each next test, and the rules that end it."""

from collections.abc import Iterator
from typing import NamedTuple

from hybridlab.arrays import Array
from hybridlab.learning.candidates import CERTAIN_U, Candidates
from hybridlab.learning.classifier import Classifier
from hybridlab.learning.pool import Pool
from hybridlab.learning.results import Results

LEARNING = {"u": Candidates.least_u, "feasibility": Candidates.most_feasible}


def learn(
    results: Results, whole: Pool, stop: "Stop", batch: int = 1, learning: str = "u"
) -> Iterator[Array]:
    """Yield the points to test next, as rows, until a rule of `stop` holds or none is left.

    The caller tests them and adds to `results` before it comes back, which may be another day.

    >>> from hybridlab.learning.inputs import Inputs
    >>> from hybridlab.learning.response import Test
    >>> inputs = Inputs({"x": (0, 2)})
    >>> results, pool = Results(inputs, 1, "above"), Pool(inputs, initial=4, size=500)
    >>> for [[x]] in learn(results, pool, Stop(budget=7)):
    ...     results.tests.append(Test({"x": x}, x**2))
    >>> results.classifier().predict([[0.95], [1.05]])
    array([False,  True])
    """
    while not stop.rule(results, whole):
        pool = whole.suited_to(results)  # for a rare failure, the candidates come from the tails
        count = min(batch, stop.budget - len(results.tests))
        chosen = pool.due(results)[:count]  # the space-filling start, or a test to repeat
        if must_explore(results, pool):
            chosen = pool.top_up(chosen, count, results)
        else:
            classifier = results.classifier()  # Eqs. 5 to 8: μ and σ from all tests so far
            if not len(chosen) and pool.scouts(results):
                chosen = pool.top_up(chosen, 1, results)
            elif not len(chosen) and not mostly_verdicts(classifier):
                # Eq. 9: x* is the candidate most likely to be misclassified, that of least U.
                x_star, _ = LEARNING[learning](pool.candidates, classifier, pool.closed(results))
                chosen = pool.candidates.points[[x_star]]
            # Any others are spread over all that is in doubt.
            chosen = pool.top_up(chosen, count, results, classifier)
        if not len(chosen):
            return
        yield chosen


def must_explore(results: Results, pool: Pool) -> bool:
    """Whether the model cannot guide yet: in the start, or while it is sure of only one side."""
    if len(pool.start_left(results)) or not results.unspoiled() or pool.closed(results).all():
        return True
    return not (results.bracketed() or 0 < least_u(results, pool) < CERTAIN_U)


def least_u(results: Results, pool: Pool) -> float:
    """The least U of any candidate that is still open."""
    return pool.candidates.least_u(results.classifier(), pool.closed(results))[1]


def mostly_verdicts(classifier: Classifier) -> bool:
    """Whether most tests are only pass or fail, in some response.

    Those leave U near 0 beside a test, so the least U would stay in one place.
    """
    return any((m.model.y_train_ == m.threshold).mean() > 0.75 for m in classifier.modes.values())


class Stop(NamedTuple):
    """When to stop. See `Campaign.run`."""

    budget: int
    min_u: float | None = None
    band_width: float | None = None

    def rule(self, results: Results, pool: Pool) -> str | None:
        """The name of the rule that holds, if any does."""
        if (self.min_u or self.band_width) and results.bracketed() and not len(pool.due(results)):
            pool = pool.suited_to(results)
            if self.min_u and least_u(results, pool) >= self.min_u:
                return "min_u"
            if self.band_width:
                estimate, lower, upper = pool.statistics(results).share
                if estimate and upper - lower <= self.band_width * estimate:
                    return "band_width"
        return "budget" if len(results.tests) >= self.budget else None
