"""Model selection by penalised likelihood: each input's scale, the kernel, and noise or none."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridlab.arrays import Array
from hybridlab.kriging.estimation import NUGGET_BOUNDS, Estimate, Problem
from hybridlab.learning.criteria import spread_out

SUBSAMPLE = 150  # the most points on which forms are compared, since the cost grows as N³

# What each departure from the simplest form must gain in −2 log L. The penalty on noise is small,
# because a model that overlooks noise is overconfident. A wrong scale or kernel wastes tests.
LOG_PENALTY = 5.0  # for each input
NOISE_PENALTY = 2.0
KERNEL_PENALTY = 10.0  # a few points look smoother than the response is


class Form(NamedTuple):
    logarithmic: tuple[bool, ...]  # for each input
    kernel: str
    nugget: float | None  # None: noise of a level to be estimated


def subsample(points: Array) -> NDArray[np.intp]:
    """Up to `SUBSAMPLE` rows: half far apart to show the shape, half in sequence for the noise."""
    if len(points) <= SUBSAMPLE:
        return np.arange(len(points))
    apart = spread_out(points, np.zeros(len(points)), points[:1], SUBSAMPLE // 2)
    return np.union1d(apart, np.linspace(0, len(points) - 1, SUBSAMPLE // 2).astype(int))


def choose_form(
    problem: Callable[[Form], Problem],
    estimate: Callable[[Problem, int, Estimate | None], Estimate],
    scales: Sequence[str],
    kernels: Sequence[str],
    nugget: float | None,
) -> tuple[Form, Estimate]:
    """The likeliest form after penalties, among those that these settings leave open.

    The search goes from the simplest form to the best of its neighbours until none is better.
    """
    free = [i for i, scale in enumerate(scales) if scale == "auto"]
    nuggets = [NUGGET_BOUNDS[0], None] if nugget is None else [nugget]
    fits: dict[Form, Estimate] = {}

    def cost(form: Form) -> float:
        return (
            fits[form].misfit
            + LOG_PENALTY * sum(form.logarithmic)
            + NOISE_PENALTY * (form.nugget is None)
            + KERNEL_PENALTY * (form.kernel != kernels[0])
        )

    def flip(form: Form, inputs: Sequence[int]) -> Form:
        flipped = tuple(log != (i in inputs) for i, log in enumerate(form.logarithmic))
        return form._replace(logarithmic=flipped)

    def neighbours(form: Form) -> Iterator[tuple[Form, Estimate | None]]:
        """The forms one change away, each with an estimate to start from if one is close."""
        for level in nuggets:
            yield from ((Form(form.logarithmic, kernel, level), None) for kernel in kernels)
        yield from ((flip(form, [i]), fits[form]) for i in free)

    # Try all linear and all logarithmic: one input on the wrong scale can hide the others' gain.
    form = Form(tuple(scale == "log" for scale in scales), kernels[0], nuggets[0])
    for end in dict.fromkeys([form, flip(form, free)]):
        for trial in (end._replace(nugget=level) for level in nuggets):
            fits[trial] = estimate(problem(trial), 1, None)
    visited = set()
    while (form := min(fits, key=cost)) not in visited:
        visited.add(form)
        for other, start in neighbours(form):
            if other not in fits:
                fits[other] = estimate(problem(other), 1, start)
    return form, fits[form]
