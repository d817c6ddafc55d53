"""Lognormal fragility curves, by maximum likelihood.

    P(failure | x) = Φ(ln(x / θ) / β) = Φ(a + b ln x)

The second form is a probit regression, whose log-likelihood is concave in (a, b).
"""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike
from scipy import stats
from scipy.optimize import minimize
from scipy.special import log_ndtr, ndtr

from hybridlab.arrays import Array, check_series, labelled
from hybridlab.errors import InputError, check_number, check_positive
from hybridlab.version import __version__

FEWEST_RECORDS = 3
STOP, COLLAPSE = "case_stop", "collapse"  # the coordinate by which a sweep tells why a case is NaN
HINT = "If collapses were counted as safe, as `NaN >= limit` makes them, give demand= and limit="


def fragility(
    intensity: ArrayLike,
    failed: ArrayLike | None = None,
    *,
    demand: ArrayLike | None = None,
    limit: float | None = None,
    runs: ArrayLike = 1,
    record: ArrayLike | None = None,
    at: ArrayLike | None = None,
    confidence: float = 0.95,
) -> xr.Dataset:
    """Fit P(failure) = Φ(ln(intensity / θ) / β) to runs that failed or did not.

    The arrays broadcast against each other: by name if they are DataArrays, as from `sweep`.

    Parameters
    ----------
    intensity : array_like
        Of each run, in any unit.
    failed : array_like
        Whether each run failed. NaN is a collapse, and counts as a failure.
    demand, limit : array_like and float
        In place of `failed`: a run fails if its demand, such as a peak drift, reaches the limit or
        is NaN. With plain arrays, `failed=demand >= limit` would make every collapse safe.
    runs : array_like
        How many runs each entry stands for. `failed` then counts the failures among them.
    record : array_like, optional
        The record, or the station, of each run. Runs that share one are not independent, and the
        band allows for that. By default each row of a table of records by intensities is one
        record, and so is each pass through the intensities in a flat list.
    at : array_like, optional
        The intensities at which to give the curve; by default 200, up to the highest tested.
    confidence : float
        Of the band at each intensity, and of the parameters' intervals.

    Returns
    -------
    xarray.Dataset
        `median_intensity` θ and `dispersion` β, with `median_interval` and `dispersion_interval`.
        Along `intensity`: the `probability`, and its band `lower` and `upper`. Along `stripe`,
        each intensity tested: its `runs`, `failures` and, among those, `collapses`.

    Raises
    ------
    InputError
        If the runs fix no curve: all are safe, all failed, one intensity parts the safe from the
        failed, or failures do not rise with intensity. Also if a sweep's case failed by an error,
        and not by a collapse.

    Examples
    --------
    Five records at four intensities. One collapses the frame, and leaves no drift.

    >>> import numpy as np
    >>> import hybridlab as hl
    >>> drift = [
    ...     [0.4, 0.9, 1.7, 2.6],
    ...     [0.6, 1.5, 2.9, 4.4],
    ...     [0.3, 0.8, 1.2, 1.8],
    ...     [0.9, 2.3, 5.1, np.nan],
    ...     [0.5, 1.2, 2.2, 3.0],
    ... ]
    >>> fit = hl.fragility([0.5, 1.0, 1.5, 2.0], demand=drift, limit=2.0)
    >>> print(f"θ = {fit.median_intensity:.2f}, β = {fit.dispersion:.2f}")
    θ = 1.40, β = 0.39
    >>> fit.failures.values
    array([0, 1, 3, 4])
    """
    if not 0 < check_number("confidence", confidence) < 1:
        raise InputError(f"confidence must lie between 0 and 1, as 0.95 does, not {confidence:g}")
    if (failed is None) == (demand is None) or (demand is None) != (limit is None):
        raise InputError("give either failed, or demand and its limit")
    outcome = {"failed": _collapses(failed)} if demand is None else {"demand": _collapses(demand)}
    table = _tabulate({"intensity": intensity, **outcome, "runs": runs}, record)
    table = _count(table, None if limit is None else check_positive("limit", limit))
    stripes = table.groupby("intensity")[["runs", "failures", "collapses"]].sum()
    _check_overlap(stripes)
    at = np.linspace(0, stripes.index[-1], 201)[1:] if at is None else np.atleast_1d(at)
    if (at := check_series("at", at)).min() < 0:
        raise InputError(f"at must hold intensities of 0 or more, not {at.min():g}")

    logs = np.log(table["intensity"].to_numpy())
    centre, spread = logs.mean(), logs.std()  # standardised, so that the unit does not matter
    fitted, ellipses = _probit((logs - centre) / spread, table, confidence)
    if fitted[1] < 1e-6:
        raise InputError(f"failures do not rise with intensity. {HINT}")
    _check_rise(stripes)

    rows = np.vander((np.log(np.maximum(at, 1e-300)) - centre) / spread, 2, increasing=True)
    probit, margin = rows @ fitted, np.sqrt(np.einsum("ij,ejk,ik->ei", rows, ellipses, rows).max(0))
    crossings = np.array([_crossings(fitted, ellipse) for ellipse in ellipses])
    slopes = fitted[1] + np.sqrt(ellipses[:, 1, 1].max()) * np.array([1, -1])
    with np.errstate(over="ignore", divide="ignore"):  # few runs may leave an interval open
        median = np.exp(centre - spread * fitted[0] / fitted[1])
        medians = np.exp(centre + spread * np.array([crossings.min(), crossings.max()]))
        dispersions = spread / np.maximum(slopes, 0)

    unit = getattr(intensity, "attrs", {}).get("units", "those of the intensity")
    results = {
        "median_intensity": labelled((), median, unit, "intensity at which half fail, θ"),
        "dispersion": labelled((), spread / fitted[1], "1", "logarithmic standard deviation, β"),
        "median_interval": labelled("end", medians, unit, "confidence interval of θ"),
        "dispersion_interval": labelled("end", dispersions, "1", "confidence interval of β"),
        "probability": labelled("intensity", ndtr(probit), "1", "probability of failure"),
        "lower": labelled("intensity", ndtr(probit - margin), "1", "lower end of the band"),
        "upper": labelled("intensity", ndtr(probit + margin), "1", "upper end of the band"),
        **{name: labelled("stripe", stripes[name].to_numpy(), "1", name) for name in stripes},
    }
    coords = {
        "intensity": labelled("intensity", at, unit, "intensity"),
        "stripe": labelled("stripe", stripes.index.to_numpy(), unit, "intensity tested"),
        "end": ["lower", "upper"],
    }
    attrs = {"confidence": confidence, "hybridlab_version": __version__}
    return xr.Dataset(results, coords, attrs | ({} if limit is None else {"limit": float(limit)}))


def _collapses(outcome: Any) -> Any:
    """A sweep's outcomes with NaN for each collapse. Any other case without one is refused."""
    if STOP not in getattr(outcome, "coords", ()):
        return outcome
    stop = outcome[STOP].broadcast_like(outcome)
    unknown = (stop != "") & (outcome.isnull() | (outcome.dtype == bool))
    if (errors := unknown & (stop != COLLAPSE)).any():
        first = stop.isel(errors.argmax(...))
        case = {dim: first[dim].item() for dim in stop.dims}
        raise InputError(
            f"{errors.sum().item()} of the sweep's cases failed, and not by a collapse; the first, "
            f"{case}, with {first.item()}. Mend those or leave them out. "
            "Your own experiment tells a collapse by returning NaN"
        )
    return outcome.where(~unknown)


def _tabulate(given: dict[str, Any], record: Any) -> pd.DataFrame:
    """A row for each entry of the broadcast arrays, and its `record` if entries share any."""
    if record is not None:
        given = given | {"record": record}
    # Axes keep the order of the largest DataArray. A plain list goes along the axis of its name.
    dims = max((getattr(values, "dims", ()) for values in given.values()), key=len)
    try:
        named = {
            name: values if isinstance(values, xr.DataArray) else xr.DataArray(values, dims=name)
            for name, values in given.items()
            if isinstance(values, xr.DataArray) or (name in dims and np.ndim(values) == 1)
        }
        spread = xr.broadcast(*xr.align(*named.values(), join="exact")) if named else ()
        spread = tuple(array.transpose(*dims, ...) for array in spread)
        given = given | dict(zip(named, spread, strict=True))
        arrays = dict(zip(given, np.broadcast_arrays(*given.values()), strict=True))
    except ValueError as error:
        raise InputError(f"{', '.join(given)} must match in shape and labels: {error}") from None
    for name in arrays.keys() - {"record"}:
        try:
            arrays[name] = arrays[name].astype(float)
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} must hold numbers: {error}") from None
    levels = arrays["intensity"].squeeze()
    if not levels.size or not (np.isfinite(levels) & (levels > 0)).all():
        raise InputError("intensity must hold one or more values, all positive and finite")

    if record is None and levels.ndim > 1:
        names = [dim for dim, size in spread[0].sizes.items() if size > 1] if named else []
        alike = [axis for axis in range(levels.ndim) if not np.diff(levels, axis=axis).any()]
        if levels.ndim > 2 or not (alike or ("record" in names and len(names) == 2)):
            raise InputError(
                f"which runs share a record is not clear from the dimensions "
                f"{tuple(names) or levels.shape}: select one structure's runs, or give record="
            )
        arrays["record"] = np.indices(levels.shape)[alike[0] if alike else names.index("record")]
    table = pd.DataFrame({name: values.ravel() for name, values in arrays.items()})
    if "record" not in table and (table["runs"] == 1).all():
        passes = _passes(table["intensity"])
        if passes.nunique() >= FEWEST_RECORDS:
            table["record"] = passes
    return table


def _passes(levels: pd.Series) -> pd.Series:
    """Which pass through the intensities each run of a flat list is in: most likely, its record."""
    if levels.value_counts().nunique() == 1:  # a whole table, by rows or by columns
        return levels.groupby(levels).cumcount()
    if levels.is_monotonic_increasing or levels.is_monotonic_decreasing:  # stripes of any sizes
        return levels * 0
    return (levels == levels[0]).cumsum()  # ladders that end where their record collapses


def _count(table: pd.DataFrame, limit: float | None) -> pd.DataFrame:
    """Add each row's `failures` and `collapses`."""
    runs = table["runs"]
    if not ((runs >= 1) & (runs % 1 == 0)).all():
        raise InputError("runs must hold whole numbers of at least 1")
    outcome = table["failed" if limit is None else "demand"]
    collapsed = outcome.isna()
    if (runs > 1).any() and (limit is not None or collapsed.any()):
        raise InputError("with runs, failed must count each entry's failures, collapses included")
    if limit is not None and (outcome < 0).any():
        raise InputError(f"demand must be a magnitude, such as a peak, not {outcome.min():g}")
    failures = (outcome if limit is None else outcome >= limit).astype(float).mask(collapsed, 1)
    if (wrong := ~failures.between(0, runs) | (failures % 1 != 0)).any():
        first = failures[wrong].iloc[0]
        raise InputError(
            f"failed must be true or false, or a count of at most runs, not {first:g}. "
            "Give a response, such as drift, as demand= and limit="
        )
    counts = {"runs": runs, "failures": failures, "collapses": collapsed}
    return table.assign(**{name: values.astype(int) for name, values in counts.items()})


def _check_overlap(stripes: pd.DataFrame) -> None:
    """The likelihood has a maximum only if the safe and the failed intensities overlap."""
    failed, safe = (
        stripes.index[n > 0] for n in (stripes.failures, stripes.runs - stripes.failures)
    )
    if failed.empty:
        raise InputError(f"no run failed, so no curve fits: add intensities above {safe[-1]:g}")
    if safe.empty:
        raise InputError(f"every run failed, so no curve fits: add intensities below {failed[0]:g}")
    if len(stripes) == 1:
        raise InputError(f"a curve needs two intensities or more, and all runs are at {safe[0]:g}")
    if failed[-1] <= safe[0]:
        raise InputError(f"failures do not rise with intensity. {HINT}")
    if safe[-1] <= failed[0]:
        raise InputError(
            f"every run below {failed[0]:g} is safe and every run above {safe[-1]:g} failed, so a "
            "step fits best and the dispersion is unknown: add records, and intensities near there"
        )


def _check_rise(stripes: pd.DataFrame) -> None:
    """Refuse runs of which clearly fewer fail at the highest intensity than at a lower one."""
    share = stripes.failures / stripes.runs
    pair = stripes.loc[[share.index[-1], share.idxmax()]]
    counts = np.array([pair.failures, pair.runs - pair.failures])
    if stats.fisher_exact(counts, alternative="less").pvalue < 0.01:
        top, peak = (f"{row.failures} of {row.runs} at {row.Index:g}" for row in pair.itertuples())
        raise InputError(
            f"failures fall from {peak} to {top}, which no fragility curve does. {HINT}"
        )


def _probit(x: Array, table: pd.DataFrame, confidence: float) -> tuple[Array, Array]:
    """The likeliest (a, b), and its covariances, each times the square of its critical value."""
    rows = np.vander(x, 2, increasing=True)
    failures, safe = table["failures"].to_numpy(), (table["runs"] - table["failures"]).to_numpy()

    def terms(fitted: Array) -> tuple[float, Array, Array]:
        """The log-likelihood, and each row's score and Fisher information."""
        z = rows @ fitted
        log_p, log_q, log_density = log_ndtr(z), log_ndtr(-z), -(z**2 + np.log(2 * np.pi)) / 2
        up, down = np.exp(log_density - log_p), np.exp(log_density - log_q)
        scores = (failures * up - safe * down)[:, None] * rows
        information = np.einsum("i,ij,ik->ijk", (failures + safe) * up * down, rows, rows)
        return failures @ log_p + safe @ log_q, scores, information

    def cost(fitted: Array) -> tuple[float, Array]:
        likelihood, scores, _ = terms(fitted)
        return -likelihood, -scores.sum(axis=0)

    fitted = minimize(cost, np.zeros(2), jac=True, method="BFGS", tol=1e-8).x
    _, scores, information = terms(fitted)
    total, level = information.sum(axis=0), (1 + confidence) / 2
    ellipses = [stats.norm.ppf(level) ** 2 * np.linalg.inv(total)]
    if "record" in table:
        codes, records = pd.factorize(table["record"], use_na_sentinel=False)
        if (count := len(records)) < FEWEST_RECORDS:
            raise InputError(f"a band needs {FEWEST_RECORDS} records or more, not {count}")
        own_scores, own_information = np.zeros((count, 2)), np.zeros((count, 2, 2))
        np.add.at(own_scores, codes, scores)
        np.add.at(own_information, codes, information)
        # The jackknife: how far one Newton step moves the fit when each record is left out.
        moves = np.einsum("ijk,ik->ij", np.linalg.pinv(total - own_information), own_scores)
        covariance = (count - 1) / count * moves.T @ moves
        ellipses.append(stats.t.ppf(level, count - 1) ** 2 * covariance)
    return fitted, np.array(ellipses)


def _crossings(fitted: Array, ellipse: Array) -> Array:
    """Where the ends of the band pass one half: Fieller's interval of −a / b."""
    form = np.outer(fitted, fitted) - ellipse
    if form[1, 1] <= 0:  # the slope may be zero
        return np.array([-np.inf, np.inf])
    return np.roots([form[1, 1], 2 * form[0, 1], form[0, 0]]).real.astype(float)
