"""The rig's limits, which the user declares by a function, or by a condition written as text."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridlab.arrays import Array
from hybridlab.errors import InputError
from hybridlab.kriging.estimator import MOST_POINTS
from hybridlab.learning.expressions import evaluate

Feasible = Callable[..., Any] | str

STEPS = 10  # of the walk to further points, for each input


class Limits(NamedTuple):
    allowed: NDArray[np.bool_]  # for each of the points that were drawn
    further: Array  # more points to choose from, where too few of those are allowed


def find_limits(feasible: Feasible, names: Sequence[str], points: Array, seed: int) -> Limits:
    """Which of the `points` can be tested, and enough others if they are few."""
    allows = _as_function(feasible, names)
    if not (allowed := allows(points)).any():
        raise InputError(
            "feasible allows none of the candidates: it must be True where tests work. If that "
            "region is very small, choose inputs that fill it, such as the steps between sizes"
        )
    if allowed.sum() >= (enough := min(MOST_POINTS, len(points) // 10)):
        return Limits(allowed, points[:0])
    # Walk from the allowed points: draw one input afresh, and keep the step if it is allowed too.
    rng = np.random.default_rng([seed, 1])
    walkers = rng.choice(points[allowed], enough)
    for i in list(range(len(names))) * STEPS:
        trials = walkers.copy()
        trials[:, i] = rng.choice(points[:, i], enough)
        walkers = np.where(allows(trials)[:, None], trials, walkers)
    new = set(map(tuple, walkers.tolist())) - set(map(tuple, points[allowed].tolist()))
    return Limits(allowed, np.reshape(sorted(new), (-1, len(names))))


def _as_function(feasible: Feasible, names: Sequence[str]) -> Callable[[Array], NDArray[np.bool_]]:
    if not isinstance(feasible, str) and not callable(feasible):
        raise InputError(f"feasible must be a function or a condition as text, not {feasible!r}")

    def allows(points: Array) -> NDArray[np.bool_]:
        if isinstance(feasible, str):
            answers = evaluate("feasible", feasible, names, points)
        else:
            answers = np.array(
                [feasible(**dict(zip(names, x.tolist(), strict=True))) for x in points]
            )
        if answers.shape != (len(points),) or not np.isin(answers, (0, 1)).all():
            raise InputError("feasible must be True or False at each point, as a comparison is")
        return answers.astype(bool)

    return allows
