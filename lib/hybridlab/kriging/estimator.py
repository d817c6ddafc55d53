"""Universal kriging as a scikit-learn estimator. Its equations are in equations.py."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from hybridlab.arrays import Array, check_series
from hybridlab.errors import InputError, check_choice, check_number, check_positive
from hybridlab.kriging import bounds
from hybridlab.kriging.bounds import Observations
from hybridlab.kriging.equations import Inverse, Predictor
from hybridlab.kriging.estimation import (
    ESTIMATIONS,
    LARGEST,
    NUGGET_BOUNDS,
    SUBSAMPLE,
    TINY,
    Estimate,
    Form,
    Problem,
    Solution,
    cholesky,
    choose_form,
    estimate,
    informative,
    solve,
    subsample,
)
from hybridlab.kriging.kernels import KERNELS, correlate

TRENDS = ("constant", "linear", "quadratic")
SCALES = ("auto", "linear", "log")
AUTO_KERNELS = ("matern52", "gaussian")
MOST_POINTS, MOST_INPUTS = 2000, 30
FEW_POINTS = 50  # up to this number, redundant points do little harm
EXACT = 1e-9  # a nugget up to this only steadies the algebra, and is no scatter
LEAST_FREEDOM = 3.0  # with fewer degrees, Student's t has no variance
FAR_BELOW = 100  # a log scale is not trusted at values this many times below the least fitted
CHUNK = 2**16  # correlations held at once while predicting: they stay in the processor's cache


class Kriging(RegressorMixin, BaseEstimator):
    """The response as a trend plus a Gaussian process: y(x) = βᵀf(x) + σ Z(x).

    Whatever is `"auto"` is chosen by likelihood. The paper's setting is
    `Kriging(scale="linear", kernel="matern52", nugget=1e-10)`, and a fixed `length_scale` gives
    `"auto"` those meanings too.

    Parameters
    ----------
    trend : {"constant", "linear", "quadratic"}
        The functions f. Where the points are too few to fix β, the next lower trend is used.
    kernel : {"auto", "matern52", "matern32", "gaussian"}
        The correlation of Z, with one length scale per input.
    estimation : {"likelihood", "leave-one-out"}
        How the length scales and σ² are found. With bounds, or noise for each test, it is always
        by likelihood.
    scale : {"auto", "linear", "log"}, or one of them for each input
        Whether the model sees an input or its logarithm, which needs positive values.
    length_scale : float or array, optional
        Fixes the length scales, in the units of the inputs or of their natural logarithms.
    variance : float, optional
        Fixes σ².
    nugget : "auto", float or array
        Added to the diagonal of the correlation matrix: the variance of noise over σ², for all
        tests or for each. `fit` also takes each test's noise in the units of the results.

    Attributes
    ----------
    trend_, kernel_, scale_, length_scale_, variance_, nugget_
        The values that the fit used.
    noise_
        The standard deviation of a result about the response. Predictions leave it out.
    X_train_, y_train_
        The data of the fit. A censored result appears as its bound.

    Examples
    --------
    >>> import hybridlab as hl
    >>> model = hl.Kriging().fit([[0], [1], [2], [3], [4], [5]], [0, 1, 4, 9, 16, 25])
    >>> mean, std = model.predict([[2.5], [8]], return_std=True)
    >>> print(mean[0].round(), std[0] < std[1])
    6.0 True
    """

    nugget_: Any
    variance_: float
    _points: Array

    def __init__(
        self,
        *,
        trend: str = "constant",
        kernel: str = "auto",
        estimation: str = "likelihood",
        scale: str | Sequence[str] = "auto",
        length_scale: ArrayLike | None = None,
        variance: float | None = None,
        nugget: ArrayLike | str = "auto",
    ) -> None:
        self.trend = trend
        self.kernel = kernel
        self.estimation = estimation
        self.scale = scale
        self.length_scale = length_scale
        self.variance = variance
        self.nugget = nugget

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        at_least: ArrayLike | None = None,
        at_most: ArrayLike | None = None,
        noise: ArrayLike | None = None,
        prior: Callable[[Array], tuple[Array, Array]] | None = None,
    ) -> Self:
        """Estimate what is not fixed, and return the model.

        Parameters
        ----------
        X, y : array_like
            The inputs, with a row for each test, and the results. Any units will do.
        at_least, at_most : array_like, optional
            The bounds of the results that are NaN in `y`, and NaN for the other tests.
        noise : float or array_like, optional
            Each result's own standard deviation, in its units. The nugget comes on top of it.
        prior : callable, optional
            Gives a formula's value p and a factor at rows of inputs. What is kriged is then the
            formula's error, (y − p) / factor. `Campaign(prior=...)` makes one from the formula.
        """
        if at_least is None and at_most is None:
            points, y = self._validate(X, y, y_numeric=True)
            y = check_series("y", y)
        else:
            points = self._validate(X, np.zeros(np.size(y)))[0]
        _check_size(points)
        settings = check_settings(self, points.shape[1])
        own_nugget = settings["nugget"] if isinstance(settings["nugget"], list) else None
        self._observations = Observations.of(y, at_least, at_most, noise, own_nugget)
        self.X_train_, self.y_train_ = points.copy(), self._observations.values
        self._y_mean, self._y_spread = self.y_train_.mean(), float(_spread(self.y_train_))
        self.prior_, errors = prior, self._observations
        if prior:  # the formula's error is expected to be about 0
            errors = errors.standardised(*prior(points))
            self._y_mean, self._y_spread = 0.0, float(np.sqrt(np.mean(errors.values**2))) or 1.0

        if own_nugget is not None:
            settings["nugget"] = 0.0
        if errors.plain and not prior:
            self._fit_plain(settings)
        else:
            self._fit_with_priors(settings, errors.standardised(self._y_mean, self._y_spread))
        if own_nugget is not None:
            self.nugget_ = self.nugget_ + self._observations.nugget
        self.noise_ = np.sqrt(self.nugget_ * self.variance_).tolist()
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """Predict the response at each row of `X`.

        Returns
        -------
        mean, std : ndarray
            Eq. 7 and, only with `return_std`, the root of Eq. 8, in the units of the results.
        """
        check_is_fitted(self)
        points = self._validate(X, reset=False)
        for i in np.flatnonzero(self._logarithmic):
            if (least := points[:, i].min()) < self.X_train_[:, i].min() / FAR_BELOW:
                raise InputError(
                    f"input {i + 1} is on a log scale, where {least:g} lies too far below the "
                    'tests to predict: fit with scale="linear", or test there'
                )
        return self.evaluate(points, return_std)

    def evaluate(self, points: Array, return_std: bool = False) -> Any:
        """`predict` with no checks, for an array of points that are known to be sound."""
        mean, variance = np.empty(len(points)), np.empty(len(points) if return_std else 0)
        size = max(CHUNK // len(self.y_train_), 512)
        for chunk in (slice(first, first + size) for first in range(0, len(points), size)):
            x = (_warp(points[chunk], self._logarithmic) - self._x_mean) / self._x_spread
            f = _basis(x, TRENDS.index(self.trend_))
            r = correlate(KERNELS[self.kernel_].nu, self._points, x / self._scales[:, None])
            mean[chunk] = self._y_mean + self._y_spread * self._predictor.mean(f, r)
            if return_std:  # rounding can leave a variance just below zero
                variance[chunk] = np.maximum(self._predictor.variance(f, r, self.variance_), 0)
        std = np.sqrt(variance, out=variance)
        if self.prior_:
            formula, factor = self.prior_(points)
            mean, std = formula + factor * mean, factor * std if return_std else std
        return (mean, std) if return_std else mean

    def _fit_plain(self, settings: dict[str, Any]) -> None:
        form, found = self._estimate(settings)
        problem, sample = self._problem(form), None
        if (
            settings["length_scale"] is None
            and len(problem.y) > FEW_POINTS
            and found.nugget < EXACT
        ):
            found, sample = self._without_redundant(form, found)
        R = self._adopt(form, problem, found.scales)
        L, self.nugget_ = cholesky(R, found.nugget)
        self._predictor = Predictor(problem.trend, Inverse(L), problem.y)
        self._least_nugget = self.nugget_
        self._misfit = found.misfit / min(len(problem.y), SUBSAMPLE) + 1 + np.log(2 * np.pi)

        if settings["variance"] is not None:
            self.variance_ = settings["variance"]
        elif self.estimation == "likelihood":
            sigma2 = sample.variance if sample else self._predictor.sigma2
            self.variance_ = sigma2 * self._y_spread**2
        else:
            sample = sample or solve(problem, found.scales, found.nugget)
            errors, precision = sample.leave_one_out()
            self.variance_ = float(np.mean(errors**2 * precision.diagonal())) * self._y_spread**2

    def _fit_with_priors(self, settings: dict[str, Any], known: Observations) -> None:
        """Fit to what may say too little: bounds, noisy results, or a formula's few errors."""
        form, kernels, nugget = self._open_choices(settings)
        variance = settings["variance"] and settings["variance"] / self._y_spread**2
        rows = subsample(self.X_train_ / _spread(self.X_train_))
        scale_prior = bounds.ERROR_SCALE_PRIOR if self.prior_ else bounds.SCALE_PRIOR
        if known.censored.all() and np.ptp(known.values) == 0:
            scale_prior = bounds.VERDICT_SCALE_PRIOR

        def fit(form: Form, start: Estimate | None) -> Estimate:
            problem, scales = self._problem(form, rows), self._fixed_scales(settings, form)
            return bounds.estimate(
                problem, known.select(rows), start, scales, variance, scale_prior
            )

        if (scales := self._fixed_scales(settings, form)) is None:
            form, found = choose_form(fit, settings["scale"], kernels, nugget)
        elif variance is None:
            found = fit(form, None)
        else:
            found = Estimate(np.nan, scales, form.nugget or 0.0, variance)
        problem = self._problem(form)
        covariance = bounds.prior_covariance(problem, found.scales)
        sites = bounds.sites(known, covariance, found.nugget, found.variance)
        R, F = self._adopt(form, problem, found.scales), problem.trend
        Y, own = sites.y * np.sqrt(found.variance), sites.noise
        if known.censored.any() or self.prior_:
            # The prior on β acts as one more test for each term, too far away to be correlated.
            terms = F.shape[1]
            R, F = block_diag(R, np.eye(terms)), np.vstack([F, np.eye(terms)])
            Y, own = np.pad(Y, (0, terms)), np.pad(own, (0, terms), constant_values=-found.nugget)
            self._points = np.pad(self._points, [(0, 0), (0, terms)], constant_values=LARGEST)
        L, self.nugget_ = cholesky(R, found.nugget, own)
        self._predictor = Predictor(F, Inverse(L), Y)
        self._least_nugget = self.nugget_ + sites.noise.min()
        self.variance_ = found.variance * self._y_spread**2
        self._misfit = found.misfit / len(rows)

    def _adopt(self, form: Form, problem: Problem, scales: Array) -> Array:
        """Keep this form and these length scales, and return the tests' correlations R."""
        self._logarithmic = np.array(form.logarithmic)
        self._x_mean, self._x_spread = _standard(_warp(self.X_train_, self._logarithmic))
        self._scales, self._points = scales, problem.x / scales[:, None]
        self.trend_, self.kernel_ = TRENDS[self._degree(problem.x)], form.kernel
        self.scale_ = ["log" if log else "linear" for log in form.logarithmic]
        self.length_scale_ = (scales * self._x_spread[:, 0]).copy()
        return problem.kernel(cdist(self._points.T, self._points.T))

    def _open_choices(self, settings: dict[str, Any]) -> tuple[Form, Sequence[str], float | None]:
        """The simplest form that the settings allow, the kernels, and the nugget if it is fixed."""
        scales = settings["scale"]
        for i in np.flatnonzero(self.X_train_.min(axis=0) <= 0):
            if scales[i] == "log":
                raise InputError(f"input {i + 1} is not always positive, so it has no log scale")
            scales[i] = "linear"
        kernels = AUTO_KERNELS if self.kernel == "auto" else (self.kernel,)
        nugget = None if settings["nugget"] == "auto" else settings["nugget"]
        exact = NUGGET_BOUNDS[0] if nugget is None else nugget
        return Form(tuple(scale == "log" for scale in scales), kernels[0], exact), kernels, nugget

    def _fixed_scales(self, settings: dict[str, Any], form: Form) -> Array | None:
        if settings["length_scale"] is None:
            return None
        spread = _standard(_warp(self.X_train_, np.array(form.logarithmic)))[1][:, 0]
        return settings["length_scale"] / spread

    def _estimate(self, settings: dict[str, Any]) -> tuple[Form, Estimate]:
        form, kernels, nugget = self._open_choices(settings)
        points, scales, exact = self.X_train_, settings["scale"], form.nugget or 0.0
        if (fixed := self._fixed_scales(settings, form)) is not None:
            return form, Estimate(np.nan, fixed, exact)
        if np.ptp(self.y_train_) == 0:  # any length scale fits
            return form, Estimate(np.nan, np.ones(len(scales)), exact)
        rows = subsample(points / _spread(points))
        if "auto" in scales or len(kernels) > 1 or nugget is None:
            form, found = choose_form(
                lambda f, start: estimate(self._problem(f, rows), 1, start), scales, kernels, nugget
            )
        else:
            found = estimate(self._problem(form, rows)._replace(method=self.estimation))
            if len(rows) == len(points):
                return form, found
        if self.estimation != "likelihood":
            whole = self._problem(form)._replace(nugget=found.nugget, method=self.estimation)
            return form, estimate(whole)
        if len(rows) < len(points):  # scatter may show only in the points that were left out
            found = estimate(self._problem(form._replace(nugget=nugget)), start=found)
        return form, found

    def _without_redundant(self, form: Form, found: Estimate) -> tuple[Estimate, Solution | None]:
        """Estimate again if most points only repeat what the others say, as in a tight cluster.

        Each would count as a perfect prediction, and shrink σ² and the length scales.
        """
        whole, sample = self._problem(form), None
        for _ in range(2):  # which points are redundant depends on the scales in turn
            rows = informative(whole, found.scales)
            if not 2 < len(rows) <= len(whole.y) / 2:
                break
            part = self._problem(form, rows)._replace(nugget=found.nugget, method=self.estimation)
            again = estimate(part)
            solution = solve(part, again.scales, again.nugget)
            if solve(whole, again.scales, again.nugget).variance > solution.variance:
                break  # the others contradict these, so they are not redundant
            found, sample = again, solution
        return found, sample

    def _problem(self, form: Form, rows: Any = slice(None)) -> Problem:
        """These rows of the data, standardised, for a model of this form."""
        x = _warp(self.X_train_, np.array(form.logarithmic))
        mean, spread = _standard(x)
        x = np.ascontiguousarray(((x - mean) / spread)[:, rows])
        y = (self.y_train_[rows] - self._y_mean) / self._y_spread
        return Problem(x, _basis(x, self._degree(x)).T, y, KERNELS[form.kernel], form.nugget)

    def _degree(self, x: Array) -> int:
        """The highest degree of trend that the points determine, with two to spare for Z."""
        for degree in range(TRENDS.index(self.trend), 0, -1):
            f = _basis(x, degree)
            if x.shape[1] >= len(f) + 2 and np.linalg.matrix_rank(f, rtol=1e-8) == len(f):
                return degree
        return 0

    def _validate(self, *arrays: Any, **options: Any) -> Any:
        # scikit-learn's checks take as long as a small fit, and a campaign's arrays need none.
        if all(map(_is_sound, arrays, (2, 1))) and len(arrays[0]) == len(arrays[-1]):
            options["skip_check_array"] = True
        try:
            return validate_data(self, *arrays, dtype=np.float64, **options)
        except ValueError as error:
            raise InputError(str(error)) from None


def interpolation_errors(model: Kriging, nodes: Array) -> tuple[Array, Array]:
    """Bounds on the errors of interpolating linearly between `nodes`, along each input.

    They are of μ, and of the process itself in rms: h²/8 times a bound on the second derivative.
    That of μ comes from its norm in the kernel's space.
    """
    norm = model._y_spread * np.sqrt(len(model._predictor.weights) * model._predictor.sigma2)
    steps = np.diff(_warp(nodes, model._logarithmic)) / model.length_scale_[:, None]
    error = KERNELS[model.kernel_].curvature * steps**2 / 8
    return norm * error, np.sqrt(model.variance_) * error


def largest_std(model: Kriging) -> float:
    """A bound on σ(x) under a constant trend: the error of copying the least noisy result."""
    return (model.variance_ * (2 + model._least_nugget)) ** 0.5


def left_out_errors(model: Kriging) -> tuple[Array, Array]:
    """Each result less what the others predict (Dubrule, 1983), and that over its deviation.

    The second is for ranking, and is in proportion only: its squares average about 1.
    """
    predictor, count = model._predictor, len(model.y_train_)
    precision = (predictor.R_inv.L_inv**2).sum(axis=0)
    precision = np.maximum(precision - predictor.G_inv.quadratic(predictor.Ft_R_inv), 1e-12)
    errors = model._y_spread * predictor.weights / precision
    scores = predictor.weights / np.sqrt(precision * (predictor.sigma2 + TINY))
    return errors[:count] * _factor(model, model.X_train_), scores[:count]


def deviance(model: Kriging) -> float:
    """−2 log L of the results in their own units, by which models of the same tests compare."""
    units = model._y_spread * _factor(model, model.X_train_)[~model._observations.censored]
    return float(len(model.y_train_) * model._misfit + 2 * np.log(units).sum())


def scatter_at(model: Kriging, points: Array) -> tuple[Array, float]:
    """The standard deviation of a specimen about the response, and its degrees of freedom.

    With P = R⁻¹ less the trend's share, the Fisher information on the log of the scatter's variance
    is nugget² tr(P²) / 2. That of ν replicates about a known mean is ν / 2. Exact results give 0
    and ∞.
    """
    if (nugget := np.min(model.nugget_)) <= EXACT:
        return np.zeros(len(points)), np.inf
    predictor, count = model._predictor, len(model.y_train_)
    trend = predictor.G_inv.L_inv @ predictor.Ft_R_inv
    P = (predictor.R_inv.L_inv.T @ predictor.R_inv.L_inv - trend.T @ trend)[:count, :count]
    freedom = max(nugget**2 * np.sum(P**2), LEAST_FREEDOM)
    return np.min(model.noise_) * _factor(model, points), float(freedom)


def training_data(model: Kriging) -> dict[str, Array]:
    """The keywords, beside `X`, with which `fit` takes this model's data again."""
    return model._observations.arguments()


def check_settings(model: Kriging, inputs: int) -> dict[str, Any]:
    """The model's arguments, checked, as plain values that JSON can hold."""
    scales = [model.scale] * inputs if np.ndim(model.scale) == 0 else list(model.scale)
    if len(scales) != inputs:
        raise InputError(f"scale needs 1 or {inputs} values, not {len(scales)}")
    lengths = None
    if model.length_scale is not None:
        lengths = check_series("length_scale", np.atleast_1d(model.length_scale)).tolist()
        if len(lengths) not in (1, inputs) or min(lengths) <= 0:
            raise InputError(f"length_scale needs 1 or {inputs} positive values")
    return {
        "trend": check_choice("trend", model.trend, TRENDS),
        "kernel": check_choice("kernel", model.kernel, ("auto", *KERNELS)),
        "estimation": check_choice("estimation", model.estimation, ESTIMATIONS),
        "scale": [check_choice("scale", scale, SCALES) for scale in scales],
        "length_scale": lengths,
        "variance": None if model.variance is None else check_positive("variance", model.variance),
        "nugget": _check_nugget(model.nugget),
    }


def _factor(model: Kriging, points: Array) -> Array:
    return model.prior_(points)[1] if model.prior_ else np.ones(len(points))


def _check_nugget(nugget: Any) -> str | float | list[float]:
    if np.ndim(nugget):
        return [check_number("nugget", value, 0) for value in check_series("nugget", nugget)]
    return "auto" if nugget == "auto" else check_number("nugget", nugget, 0)


def _is_sound(values: Any, dimensions: int) -> bool:
    plain = type(values) is np.ndarray and values.dtype == np.float64 and values.ndim == dimensions
    return plain and values.size > 0 and bool(np.isfinite(values).all())


def _check_size(points: Array) -> None:
    if len(points) > MOST_POINTS or points.shape[1] > MOST_INPUTS:
        raise InputError(
            f"kriging takes at most {MOST_POINTS} points of {MOST_INPUTS} inputs, "
            f"not {len(points)} of {points.shape[1]}"
        )
    if np.abs(points).max() > LARGEST:
        raise InputError(f"a value is larger than {LARGEST:g}: change its units")


def _warp(points: Array, logarithmic: Array) -> Array:
    """A row for each input, on its scale. A log scale takes values ≤ 0 as tiny positive ones."""
    x = np.array(points.T, order="C")
    for i in np.flatnonzero(logarithmic):
        x[i] = np.log(np.maximum(x[i], TINY))
    return x


def _standard(x: Array) -> tuple[Array, Array]:
    return x.mean(axis=1)[:, None], _spread(x.T)[:, None]


def _spread(values: Array) -> Array:
    """The standard deviation, or 1 where the values do not vary."""
    spread = values.std(axis=0)
    return np.where((np.ptp(values, axis=0) > 0) & (spread > 0), spread, 1.0)


def _basis(x: Array, degree: int) -> Array:
    """The trend functions f(x), a row each."""
    rows = [np.ones((1, x.shape[1])), x]
    if degree == 2:
        first, second = np.triu_indices(len(x))
        rows.append(x[first] * x[second])
    return np.concatenate(rows[: degree + 1])
