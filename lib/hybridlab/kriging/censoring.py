"""Kriging from results that are censored (known only by a bound), or that have their own noise.

Pass or fail is a bound at the threshold, for which this is a probit classifier. Expectation
propagation turns each bound into a *site*: an equivalent result with its own noise. Eqs. 5 to 8
then hold as they stand, with each test's noise on the diagonal of R.

Bounds may say too little to fix β, σ² and the length scales, so each of these has a weak prior.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotri, dpotrs, dtrtrs
from scipy.optimize import minimize

from hybridlab.arrays import Array
from hybridlab.kriging.compiled import correlate, scale_gradient
from hybridlab.kriging.estimation import (
    NUGGET_BOUNDS,
    SCALE_BOUNDS,
    Estimate,
    Problem,
    cholesky,
)
from hybridlab.kriging.propagation import propagate

# The priors, for standardised inputs and results. Each term of β is normal with the variance σ².
# The others are lognormal, with this median and this standard deviation of the logarithm.
SCALE_PRIOR = (3.0, 1.0)
VARIANCE_PRIOR = (3.0, 3.0)
VARIANCE_BOUNDS = (1e-6, 1e8)
BOUND_NUGGET = 1e-8  # the least noise of a bound, which keeps its site's precision finite


class Sites(NamedTuple):
    """Results and bounds alike, as results with noise, in units of σ."""

    y: Array
    noise: Array  # the variance, to go on the diagonal of R beside the common nugget
    correction: float  # from the log likelihood of the sites to that of the bounds


def prior_covariance(problem: Problem, scales: Array) -> Array:
    """The covariance of the response at the tests, over σ²: R, and the trend's share."""
    scaled = problem.x / scales[:, None]
    return correlate(problem.kernel.nu, scaled, scaled) + problem.trend @ problem.trend.T


def sites(problem: Problem, covariance: Array, nugget: float, variance: float) -> Sites:
    """Condition on the results that are numbers, and then propagate the bounds."""
    known = problem.observations
    assert known is not None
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


def objective(logs: Array, problem: Problem) -> tuple[float, Array]:
    """−2 log L and its gradient in `logs`: of the scales, of σ², and of any unknown nugget."""
    known, inputs, values = problem.observations, len(problem.x), np.exp(logs)
    assert known is not None
    scales, variance = values[:inputs], values[inputs]
    nugget = values[-1] if problem.nugget is None else problem.nugget
    covariance = prior_covariance(problem, scales)
    y, noise, correction = sites(problem, covariance, nugget, variance)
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


def estimate(problem: Problem, descents: int = 1, start: Estimate | None = None) -> Estimate:
    """The most probable scales, σ² and nugget. The priors leave no need for several descents."""
    inputs, noisy = len(problem.x), problem.nugget is None
    medians, widths = np.transpose([SCALE_PRIOR] * inputs + [VARIANCE_PRIOR])
    limits = [SCALE_BOUNDS] * inputs + [VARIANCE_BOUNDS] + [NUGGET_BOUNDS] * noisy
    if problem.scales is not None:
        limits[:inputs] = [(scale, scale) for scale in problem.scales]
    if problem.variance is not None:
        limits[inputs] = (problem.variance, problem.variance)
    bounds = np.log(limits)

    def with_priors(logs: Array) -> tuple[float, Array]:
        value, gradient = objective(logs, problem)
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
