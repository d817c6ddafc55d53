"""Results that the others contradict, as one with a slipped decimal point does."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hybridlab.arrays import Array
from hybridlab.kriging.bounds import Observations
from hybridlab.kriging.estimator import Kriging, left_out_errors

FEWEST_OTHERS = 7  # tests, with which to contradict one
MOST_SET_ASIDE = 3  # tests in a row that are set aside with no suspect among them
# A suspect misses what the others predict by this many standard deviations of that prediction,
# and by this many of their results. The second spares a kink, at which a smooth model is too sure.
LEAST_Z, LEAST_MISS = 6.0, 1.0
SLIPS = np.array([-1, 1e-6, 1e-3, 1e-2, 0.1, 10, 100, 1e3, 1e6])  # a sign, a decimal point, a unit
NEAR = 1.5  # the factor within which a mended slip must meet the prediction


class Suspect(NamedTuple):
    predicted: float  # by the others
    slipped: bool  # whether one of `SLIPS` explains it


def stands_out(model: Kriging, known: Observations) -> bool:
    """A quick look for slips, which spares nearly every fit the search of `find_suspects`.

    A slip is several times too large or too small, and makes much of the model's variance alone.
    """
    if (count := len(known.lower)) <= FEWEST_OTHERS:
        return False
    y, (errors, scores) = model.y_train_, left_out_errors(model)
    for row in np.flatnonzero((scores**2 > count / 4) & ~known.censored):
        told, predicted = y[row], y[row] - errors[row]
        alike = told * predicted > 0 and abs(predicted) / 4 < abs(told) < 4 * abs(predicted)
        if not alike and abs(errors[row]) > LEAST_MISS * np.delete(y, row).std():
            return True
    return False


def find_suspects(
    points: Array, known: Observations, fit: Callable[[Array, Observations], Kriging]
) -> dict[int, Suspect]:
    """By row, the tests that the others contradict.

    A wrong result distorts the model until it looks plausible, and may hide a second one. So the
    tests of greatest leave-one-out error are set aside in turn, and the model is estimated anew
    each time. Those that then agree with it are taken back, until none does.
    """
    if len(points) <= FEWEST_OTHERS:
        return {}
    model, kept = fit(points, known), np.ones(len(points), dtype=bool)

    def contradicted() -> dict[int, Suspect]:
        rows = np.flatnonzero(~kept)
        judged = {int(row): _judge(model, points[row], known.select(row)) for row in rows}
        return {row: suspect for row, suspect in judged.items() if suspect}

    found: dict[int, Suspect] = {}
    fewest = max(FEWEST_OTHERS, 0.75 * len(points))
    while kept.sum() - 1 >= fewest and (~kept).sum() < len(found) + MOST_SET_ASIDE:
        kept[np.flatnonzero(kept)[np.abs(left_out_errors(model)[1]).argmax()]] = False
        model = fit(points[kept], known.select(kept))
        found |= contradicted()
    while found and len(found) < (~kept).sum():
        kept = ~np.isin(np.arange(len(points)), list(found))
        model = fit(points[kept], known.select(kept))
        found = contradicted()
    return found


def _judge(others: Kriging, point: Array, test: Observations) -> Suspect | None:
    """One test, against a model that has not seen it."""
    (mean,), (std,) = others.evaluate(point[None], return_std=True)
    std = np.sqrt(std**2 + others.noise_**2 + test.noise**2)
    allowed = max(LEAST_Z * std, LEAST_MISS * others.y_train_.std())
    if test.lower - allowed <= mean <= test.upper + allowed:
        return None
    # Nearly any result is some multiple of a prediction that may be zero, which explains nothing.
    if test.censored or abs(mean) <= LEAST_Z * std / 2:
        return Suspect(float(mean), False)
    mended = test.lower / SLIPS
    fits = (np.abs(mended - mean) <= allowed) & (mended / mean > 1 / NEAR) & (mended / mean < NEAR)
    return Suspect(float(mean), bool(fits.any()))
