"""The search for the length scales and the nugget, and then for the form of the model.

It solves Eqs. 5 and 6 thousands of times on small matrices, so it calls LAPACK directly.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dgeqrf, dpotrf, dpotri, dpstrf, dtrtri, dtrtrs
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from hybridlab.arrays import Array
from hybridlab.errors import InputError
from hybridlab.kriging.kernels import Kernel, correlate, scale_gradient

ESTIMATIONS = ("likelihood", "leave-one-out")
SCALE_BOUNDS = (1e-2, 1e2)  # in standard deviations of each input
NUGGET_BOUNDS = (1e-10, 10.0)  # the lower one stands for exact results
TINY = 1e-300
LARGEST = 1e100  # of any value, so that squares stay finite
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


class Problem(NamedTuple):
    """Standardised tests, and the form of the model to fit to them."""

    x: Array  # a row for each input
    trend: Array  # F
    y: Array
    kernel: Kernel
    nugget: float | None  # None: to be estimated
    method: str = "likelihood"


class Estimate(NamedTuple):
    misfit: float  # the least value of `objective`
    scales: Array
    nugget: float
    variance: float = np.nan  # σ², where it must be sought because Eq. 6 does not give it


class Solution(NamedTuple):
    """The generalised least-squares solution. L is R's Cholesky factor, and L⁻¹F = Q G."""

    lower: Array  # L
    white_trend: Array  # L⁻¹F
    triangle: Array  # G, in the upper triangle
    beta: Array  # Eq. 5
    weights: Array  # R⁻¹ (y − F β)
    variance: float  # Eq. 6
    nugget: float

    def leave_one_out(self) -> tuple[Array, Array]:
        """Each point's error when it is left out, and the matrix that gives it (Dubrule, 1983)."""
        whiten = dtrtri(self.lower, lower=1)[0]  # L⁻¹
        trend = np.triu(dtrtri(self.triangle)[0]).T @ self.white_trend.T @ whiten  # Qᵀ L⁻¹
        precision = whiten.T @ whiten - trend.T @ trend
        # A point that alone fixes a trend term has no prediction without it.
        np.fill_diagonal(precision, np.maximum(precision.diagonal(), 1e-12))
        return self.weights / precision.diagonal(), precision


def cholesky(R: Array, nugget: float, own: Array | float = 0.0) -> tuple[Array, float]:
    """The factor of R with the nugget on its diagonal, and that nugget, raised if it must be.

    `own` is added to the diagonal too, for tests that have a noise of their own.
    """
    while True:
        R.flat[:: len(R) + 1] = 1 + nugget + own
        lower, failed = dpotrf(R.T, lower=1)
        if not failed:
            return lower, nugget
        if nugget > LARGEST:
            raise InputError("the results cannot be fitted: change their units")
        nugget = max(10 * nugget, 1e-14)


def solve(problem: Problem, scales: Array, nugget: float) -> Solution:
    """The fast form of Eqs. 5 and 6; `equations.Predictor` is the plain one."""
    count, terms = problem.trend.shape
    scaled = problem.x / scales[:, None]
    lower, nugget = cholesky(correlate(problem.kernel.nu, scaled, scaled), nugget)
    white = dtrtrs(lower, np.column_stack([problem.trend, problem.y]), lower=1)[0]
    packed = dgeqrf(white)[0][:terms]
    beta = dtrtrs(packed[:, :-1], packed[:, -1])[0]
    residual = white[:, -1] - white[:, :-1] @ beta
    weights = dtrtrs(lower, residual, lower=1, trans=1)[0]
    variance = float(residual @ residual) / count
    return Solution(lower, white[:, :-1], packed[:, :-1], beta, weights, variance, nugget)


def informative(problem: Problem, scales: Array) -> NDArray[np.intp]:
    """The points whose exact results the others do not determine, by pivoted Cholesky."""
    scaled = problem.x / scales[:, None]
    correlation = correlate(problem.kernel.nu, scaled, scaled)
    _, pivots, rank, _ = dpstrf(correlation.T, NUGGET_BOUNDS[0], lower=1)
    return np.sort(pivots[:rank] - 1)


def objective(logs: Array, problem: Problem) -> tuple[float, Array]:
    """What is minimised, and its gradient in `logs`: of the scales, then of any unknown nugget."""
    values = np.exp(logs)
    scales = values[: len(problem.x)]
    solution = solve(problem, scales, values[-1] if problem.nugget is None else problem.nugget)
    weights = solution.weights
    if problem.method == "likelihood":  # −2 log L, with β and σ² at their best
        variance = solution.variance + TINY
        value = len(weights) * np.log(variance) + 2 * np.log(solution.lower.diagonal()).sum()
        by_correlation = dpotri(solution.lower, lower=1)[0].T
        by_correlation -= weights[:, None] * (weights / variance)
    else:
        errors, precision = solution.leave_one_out()
        squares, ratios = errors @ errors + TINY, errors / precision.diagonal()
        value = np.log(squares)
        half = (precision * errors * ratios) @ precision - np.outer(precision @ ratios, weights)
        by_correlation = (half + half.T) / squares
    scaled = problem.x / scales[:, None]
    gradient = scale_gradient(problem.kernel.nu, scaled, np.ascontiguousarray(by_correlation))
    if problem.nugget is None:
        gradient = np.append(gradient, solution.nugget * by_correlation.trace())
    return float(value), gradient


def estimate(problem: Problem, descents: int = 2, start: Estimate | None = None) -> Estimate:
    """Minimise from `start`, or from the best few of five fixed guesses, so no seed is needed."""
    inputs, noisy = len(problem.x), problem.nugget is None
    if start:
        starts = [np.log([*start.scales, start.nugget][: inputs + noisy])]
    else:
        guesses = [(0.3, 1e-2), (1, 1e-3), (3, 1e-4), (10, 1e-6), (3, 0.1) if noisy else (0.1, 1)]
        starts = [np.log([scale] * inputs + [nugget] * noisy) for scale, nugget in guesses]
        starts.sort(key=lambda logs: objective(logs, problem)[0])
    bounds = np.log([SCALE_BOUNDS] * inputs + [NUGGET_BOUNDS] * noisy)
    # Near a singular R the value is too rough for a long line search to gain anything.
    options = {"ftol": 1e-6, "gtol": 1e-3, "maxls": 8}
    fits = [
        minimize(objective, logs, (problem,), "L-BFGS-B", jac=True, bounds=bounds, options=options)
        for logs in starts[:descents]
    ]
    best = min(fits, key=lambda fit: fit.fun)
    values = np.exp(best.x)
    nugget = values[-1] if problem.nugget is None else problem.nugget
    return Estimate(float(best.fun), values[:inputs], float(nugget))


def subsample(points: Array) -> NDArray[np.intp]:
    """Up to `SUBSAMPLE` rows: half far apart to show the shape, half in sequence for the noise."""
    if len(points) <= SUBSAMPLE:
        return np.arange(len(points))
    apart = spread_out(points, points[:1], SUBSAMPLE // 2)
    return np.union1d(apart, np.linspace(0, len(points) - 1, SUBSAMPLE // 2).astype(int))


def choose_form(
    fit: Callable[[Form, Estimate | None], Estimate],
    scales: Sequence[str],
    kernels: Sequence[str],
    nugget: float | None,
) -> tuple[Form, Estimate]:
    """The likeliest form after penalties, among those that these settings leave open.

    The search goes from the simplest form to the best of its neighbours until none is better.
    `fit` estimates a model of one form, from a start if it is given one.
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
            fits[trial] = fit(trial, None)
    visited = set()
    while (form := min(fits, key=cost)) not in visited:
        visited.add(form)
        for other, start in neighbours(form):
            if other not in fits:
                fits[other] = fit(other, start)
    return form, fits[form]


def distance_from(others: Array, points: Array) -> Array:
    """How far each of the `points` is from the nearest of the `others`."""
    distance = np.full(len(points), np.inf)
    for other in others:
        distance = np.minimum(distance, cdist([other], points)[0])
    return distance


def spread_out(points: Array, taken: Array, count: int, weight: Array | float = 1.0) -> list[int]:
    """Pick `count` points in turn, by the greatest weight times distance from those taken."""
    distance = distance_from(taken, points)
    chosen: list[int] = []
    for _ in range(count):
        chosen.append(int((weight * distance).argmax()))
        distance = np.minimum(distance, cdist(points[chosen[-1:]], points)[0])
    return chosen
