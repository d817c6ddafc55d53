"""Kriging from results that are censored (known only by a bound), or that have their own noise.

Pass or fail is a bound at the threshold, for which this is a probit classifier. Expectation
propagation turns each bound into a *site*: an equivalent result with its own noise. Eqs. 5 to 8
then hold as they stand, with each test's noise on the diagonal of R.

Bounds may say too little to fix β, σ² and the length scales, so each of these has a weak prior.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg.lapack import dpotri, dpotrs, dtrtrs
from scipy.optimize import minimize

from hybridlab.arrays import Array
from hybridlab.errors import InputError
from hybridlab.kriging.estimation import (
    LARGEST,
    NUGGET_BOUNDS,
    SCALE_BOUNDS,
    Estimate,
    Problem,
    cholesky,
)
from hybridlab.kriging.kernels import correlate, scale_gradient
from hybridlab.kriging.propagation import propagate

# The priors, for standardised inputs and results. Each term of β is normal with the variance σ².
# The others are lognormal, with this median and this standard deviation of the logarithm.
SCALE_PRIOR = (3.0, 1.0)
ERROR_SCALE_PRIOR = (10.0, 0.5)  # a formula's error varies slowly, and what does not is scatter
VERDICT_SCALE_PRIOR = (1.5, 0.5)  # pass and fail cannot show a bend between two tests
VARIANCE_PRIOR = (3.0, 3.0)
VARIANCE_BOUNDS = (1e-6, 1e8)
BOUND_NUGGET = 1e-8  # the least noise of a bound, which keeps its site's precision finite


class Observations(NamedTuple):
    """An array each, with a value for each test. A plain number has `lower` equal to `upper`."""

    lower: Array
    upper: Array
    noise: Array  # its own standard deviation, in the units of the results
    nugget: Array  # its own variance over σ²

    @classmethod
    def of(
        cls,
        y: ArrayLike,
        at_least: ArrayLike | None = None,
        at_most: ArrayLike | None = None,
        noise: ArrayLike | None = None,
        nugget: ArrayLike | None = None,
    ) -> Self:
        """Check what `Kriging.fit` is given, in which NaN or None stands for nothing."""
        count = np.size(y)
        given = {"y": y, "at_least": at_least, "at_most": at_most, "noise": noise, "nugget": nugget}
        values, lower, upper, *noises = (_column(*item, count) for item in given.items())
        lower, upper = np.fmax(lower, -np.inf), np.fmin(upper, np.inf)
        exact = ~np.isnan(values)
        faults = {
            "neither a result nor a bound": ~exact & np.isinf(lower) & np.isinf(upper),
            "both a result and a bound": exact & (np.isfinite(lower) | np.isfinite(upper)),
            "at_least above at_most": lower > upper,
            "a negative or infinite noise": np.any(np.less(noises, 0) | np.isinf(noises), axis=0),
            "an infinite result": np.isinf(values),
        }
        for fault, rows in faults.items():
            if rows.any():
                raise InputError(f"the test at index {rows.argmax()} has {fault}")
        lower[exact] = upper[exact] = values[exact]
        return cls(lower, upper, *np.nan_to_num(noises))

    @property
    def censored(self) -> NDArray[np.bool_]:
        return self.lower < self.upper

    @property
    def plain(self) -> bool:
        """Whether all are numbers with no noise of their own, as in the paper."""
        return not (self.censored.any() or self.noise.any() or self.nugget.any())

    @property
    def values(self) -> Array:
        """Each result, or its bound, or the middle of its two bounds."""
        lower = np.where(np.isinf(self.lower), self.upper, self.lower)
        return (lower + np.where(np.isinf(self.upper), lower, self.upper)) / 2

    def select(self, rows: Any) -> Self:
        return type(self)(*(column[rows] for column in self))

    def standardised(self, mean: Array | float, spread: Array | float) -> Self:
        lower, upper = (self.lower - mean) / spread, (self.upper - mean) / spread
        return self._replace(lower=lower, upper=upper, noise=self.noise / spread)

    def arguments(self) -> dict[str, Any]:
        """The keywords with which `Kriging.fit` takes these in."""
        if self.plain:
            return {"y": self.lower}
        return {
            "y": np.where(self.censored, np.nan, self.lower),
            "at_least": np.where(self.censored & np.isfinite(self.lower), self.lower, np.nan),
            "at_most": np.where(self.censored & np.isfinite(self.upper), self.upper, np.nan),
            "noise": self.noise,
        }


def _column(name: str, values: ArrayLike | None, count: int) -> Array:
    try:
        column = np.full(count, np.asarray(values, dtype=float))
    except (TypeError, ValueError):
        raise InputError(f"{name} must be one number, or one for each of {count} tests") from None
    if (np.abs(column[np.isfinite(column)]) > LARGEST).any():
        raise InputError(f"a value is larger than {LARGEST:g}: change its units")
    return column


class Sites(NamedTuple):
    """Results and bounds alike, as results with noise, in units of σ."""

    y: Array
    noise: Array  # the variance, to go on the diagonal of R beside the common nugget
    correction: float  # from the log likelihood of the sites to that of the bounds


def prior_covariance(problem: Problem, scales: Array) -> Array:
    """The covariance of the response at the tests, over σ²: R, and the trend's share."""
    scaled = problem.x / scales[:, None]
    return correlate(problem.kernel.nu, scaled, scaled) + problem.trend @ problem.trend.T


def sites(known: Observations, covariance: Array, nugget: float, variance: float) -> Sites:
    """Condition on the results that are numbers, and then propagate the bounds."""
    lower, upper = known.lower / np.sqrt(variance), known.upper / np.sqrt(variance)
    y, noise = lower.copy(), known.nugget + known.noise**2 / variance
    exact, bounded = np.flatnonzero(~known.censored), np.flatnonzero(known.censored)
    if not len(bounded):
        return Sites(y, noise, 0.0)
    mu, Sigma = np.zeros(len(bounded)), covariance[bounded][:, bounded]
    if len(exact):
        rows = covariance[exact]
        L = cholesky(rows[:, exact], nugget, covariance[exact, exact] - 1 + noise[exact])[0]
        white = dtrtrs(L, np.column_stack([y[exact], rows[:, bounded]]), lower=1)[0]
        mu, Sigma = white[:, 0] @ white[:, 1:], Sigma - white[:, 1:].T @ white[:, 1:]
    blur = noise[bounded] + nugget + BOUND_NUGGET
    y[bounded], variances, correction = propagate(
        mu, np.ascontiguousarray(Sigma), lower[bounded], upper[bounded], blur
    )
    noise[bounded] = variances - nugget
    return Sites(y, noise, correction)


def objective(logs: Array, problem: Problem, known: Observations) -> tuple[float, Array]:
    """−2 log L and its gradient in `logs`: of the scales, of σ², and of any unknown nugget."""
    inputs, values = len(problem.x), np.exp(logs)
    scales, variance = values[:inputs], values[inputs]
    nugget = values[-1] if problem.nugget is None else problem.nugget
    covariance = prior_covariance(problem, scales)
    y, noise, correction = sites(known, covariance, nugget, variance)
    L = cholesky(covariance, nugget, covariance.diagonal() - 1 + noise)[0]
    weights = dpotrs(L, y, lower=1)[0]
    value = y @ weights + 2 * np.log(L.diagonal()).sum() + len(y) * np.log(2 * np.pi)
    value += np.count_nonzero(~known.censored) * np.log(variance) - 2 * correction

    # Where the sites have settled, the gradient is that of results with fixed noise.
    by_covariance = np.ascontiguousarray(dpotri(L, lower=1)[0].T - np.outer(weights, weights))
    by_scales = scale_gradient(problem.kernel.nu, problem.x / scales[:, None], by_covariance)
    fixed_noise = noise - known.nugget - BOUND_NUGGET * known.censored  # does not grow with σ²
    by_variance = len(y) - y @ weights - by_covariance.diagonal() @ fixed_noise
    gradient = np.append(by_scales, [by_variance, nugget * by_covariance.trace()])
    return float(value), gradient[: len(logs)]


def estimate(
    problem: Problem,
    known: Observations,
    start: Estimate | None,
    scales: Array | None,
    variance: float | None,
    scale_prior: tuple[float, float],
) -> Estimate:
    """The most probable nugget, and the most probable `scales` and `variance` unless given.

    The priors leave no need for several descents.
    """
    inputs, noisy = len(problem.x), problem.nugget is None
    medians, widths = np.transpose([scale_prior] * inputs + [VARIANCE_PRIOR])
    limits = [SCALE_BOUNDS] * inputs + [VARIANCE_BOUNDS] + [NUGGET_BOUNDS] * noisy
    if scales is not None:
        limits[:inputs] = [(scale, scale) for scale in scales]
    if variance is not None:
        limits[inputs] = (variance, variance)
    bounds = np.log(limits)

    def with_priors(logs: Array) -> tuple[float, Array]:
        value, gradient = objective(logs, problem, known)
        z = (logs[: inputs + 1] - np.log(medians)) / widths
        gradient[: inputs + 1] += 2 * z / widths
        return value + z @ z, gradient

    guess = [*start.scales, start.variance, start.nugget] if start else [*medians, 1e-2]
    logs = np.clip(np.log(guess[: len(bounds)]), *bounds.T)
    options = {"ftol": 1e-4, "gtol": 1e-2, "maxls": 8}
    best = minimize(with_priors, logs, (), "L-BFGS-B", jac=True, bounds=bounds, options=options)
    values = np.exp(best.x)
    nugget = values[-1] if problem.nugget is None else problem.nugget
    return Estimate(float(best.fun), values[:inputs], float(nugget), float(values[inputs]))
