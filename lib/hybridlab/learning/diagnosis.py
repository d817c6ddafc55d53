"""Reasons to doubt a campaign: results that contradict the others, and a share that says little."""

from collections import Counter

import numpy as np

from hybridlab.kriging.estimator import Kriging, residuals
from hybridlab.learning.models import Models
from hybridlab.learning.planner import MOST_VALUES, Planner

FEW_FAILING = 30  # candidates; the sampling error of fewer is a fifth of the share or more
ENOUGH_FAILING = 100
MANY_TESTS, WIDE_BAND = 100, 0.2  # after so many, a band this wide for its share has stalled
FEWEST_OTHERS = 7  # tests, with which to contradict one
MOST_SET_ASIDE = 3  # tests in a row that are set aside with no suspect among them
# A suspect misses what the others predict by this many standard deviations of that prediction,
# and by this many of their results. The second spares a kink, at which a smooth model is too sure.
LEAST_Z, LEAST_MISS = 6.0, 1.0


def suspects(models: Models) -> dict[int, float]:
    """The number of each test that the others contradict, and the result that they predict.

    A wrong result distorts the model until it looks plausible, and may hide a second one. So the
    tests of greatest leave-one-out error are set aside in turn, and the model is estimated anew
    each time. Those that then agree with it are taken back, until none does.
    """
    # A model that the user has fixed may not suit the response, and would blame sound tests.
    models = Models(models.history, models.threshold, models.failure, Kriging())
    numbers, points, known = models.data()
    if len(numbers) <= FEWEST_OTHERS:
        return {}
    model, kept = models.classifier().model, np.ones(len(numbers), dtype=bool)

    def contradicted() -> dict[int, float]:
        rows = np.flatnonzero(~kept)
        mean, std = model.evaluate(points[rows], return_std=True)
        miss = np.maximum(known.lower[rows] - mean, mean - known.upper[rows])
        std = np.sqrt(std**2 + model.noise_**2 + known.noise[rows] ** 2)
        wrong = (miss > LEAST_Z * std) & (miss > LEAST_MISS * model.y_train_.std())
        return dict(zip(rows[wrong].tolist(), mean[wrong].tolist(), strict=True))

    found: dict[int, float] = {}
    fewest = max(FEWEST_OTHERS, 0.75 * len(numbers))
    while kept.sum() - 1 >= fewest and (~kept).sum() < len(found) + MOST_SET_ASIDE:
        kept[np.flatnonzero(kept)[np.abs(residuals(model)).argmax()]] = False
        model = models.fit(points[kept], known.select(kept))
        found |= contradicted()
    while found and len(found) < (~kept).sum():
        kept = ~np.isin(np.arange(len(numbers)), list(found))
        model = models.fit(points[kept], known.select(kept))
        found = contradicted()
    return {numbers[row]: mean for row, mean in found.items()}


def too_few_failing(planner: Planner) -> str | None:
    """What to say if the initial design is done, and too few candidates fail to give a share."""
    if not planner.models.data().numbers or len(planner.design_left()):
        return None
    model, threshold = planner.models.classifier().model, planner.models.threshold
    sign, failing = 1 if planner.models.failure == "below" else -1, 0
    population = planner.candidates.points
    for part in np.array_split(population, len(population) // 2000 + 1):
        failing += int(np.count_nonzero(sign * (model.evaluate(part) - threshold) <= 0))
        if failing >= min(FEW_FAILING, len(population) / 10):
            return None
    size, most = len(population), MOST_VALUES // population.shape[1]
    if (upper := planner.statistics().share.upper) * size >= ENOUGH_FAILING:
        return (
            f"The model fails {failing} of the {size} candidates, but is unsure of many more: the "
            f"failed share may be up to {upper:.2g}. Run more tests."
        )
    wanted = int(float(f"{ENOUGH_FAILING * size / max(failing, 1):.1g}"))
    if failing:
        finding = f"Only {failing} of the {size} candidates fail, too few to give the failed share."
    else:
        finding = (
            f"None of the {size} candidates fails. That does not make the failed share 0: it may "
            f"be up to about {3 / size:.1g}, or more if no test has come near the failures."
        )
    more = (
        f"Import these tests into a campaign with {wanted} candidates or more. For rarer failures, "
    )
    return (
        f"{finding} {more if wanted <= most else 'For failures this rare, '}learn the boundary "
        "over ranges that reach it, and apply that classifier in importance sampling."
    )


def stalled(planner: Planner) -> str | None:
    """What to say if many tests have left much in doubt, as the least U can at a kink."""
    if (count := len(planner.models.data().numbers)) < MANY_TESTS:
        return None
    estimate, lower, upper = planner.statistics().share
    if not 0 < WIDE_BAND * estimate < upper - lower:
        return None
    return (
        f"After {count} tests the failed share may still be anywhere from {lower:.2g} to "
        f"{upper:.2g}. Tests that are chosen one at a time can keep to the parts of the boundary "
        "that are known: go on in batches of ten, which spread over all that is in doubt."
    )


def cautions(planner: Planner) -> list[str]:
    models, tests = planner.models, planner.history.tests
    sides, known = set(map(models.side, tests)), models.data().observations
    if not len(known.lower):
        return []
    said = []
    if len(planner.design_left()):
        said.append("The space-filling start is not finished, so do not rely on this yet.")
    elif not {True, False} <= sides:
        missing = "been safe" if True in sides else "failed"
        said.append(f"No test has {missing}, so do not rely on this yet.")
    if doubt := too_few_failing(planner) or stalled(planner):
        said.append(doubt)
    for number, mean in sorted(suspects(models).items()):
        side = (
            "a failure" if (mean <= models.threshold) == (models.failure == "below") else "a pass"
        )
        expected = side if known.censored.all() else f"about {mean:.4g}"
        said.append(
            f"Test {number} is suspect: the others predict {expected}. "
            "Check it, and correct or spoil it if it is wrong."
        )
    if (known.values == models.threshold).all() and known.censored.all():
        said.append(
            "Pass and fail alone can hide a bend of the boundary, and the band is then too "
            "narrow. Record numbers or bounds where the rig gives any."
        )
    results = Counter(test.result for test in tests if test.result is not None)
    if models.coded():
        said.append("The results take only two values, so they are read as pass and fail.")
    elif len(results) > 2:
        for end, bound in ((max(results), "at least"), (min(results), "at most")):
            if len({tuple(test.x.values()) for test in tests if test.result == end}) > 3:
                said.append(
                    f"{results[end]} results are exactly {end:g}. If the rig cut them off there, "
                    f"correct them to bounds: {bound} {end:g}."
                )
    return said
