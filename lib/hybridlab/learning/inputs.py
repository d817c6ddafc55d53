"""A campaign's inputs: ranges, stock sizes or distributions, and the points drawn from them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from scipy.special import ndtr, ndtri
from scipy.stats import qmc

from hybridlab.arrays import Array
from hybridlab.errors import InputError, check_number
from hybridlab.kriging.estimation import LARGEST
from hybridlab.kriging.estimator import MOST_INPUTS

DESIGNS = ("sobol", "lhs")
TAIL = 1e-5  # a distribution's range leaves out this probability at each open end
FAR_SCORE = 6.0  # beyond it, Φ is too near to 0 or 1 for `_quantiles`
RESERVED = ("test", "result", "status", "note")  # the other columns of a campaign's table
INDEPENDENT = (
    "the inputs must be independent, each with a distribution of its own: for correlated ones, "
    "give independent variables, and transform them inside the experiment"
)


@dataclass(frozen=True, init=False)
class Stock:
    """The sizes in which an input of a `Campaign` is to be had. It asks for no others.

    The failed share counts each size equally. The classifier also answers between them.

    Parameters
    ----------
    sizes : iterable of float
        Two or more different values, in the units of the input.

    Examples
    --------
    >>> import hybridlab as hl
    >>> campaign = hl.Campaign({"k1": (10, 1000), "k2": hl.Stock([100, 400, 1000])}, 1200)
    >>> sorted({x["k2"] for x in campaign.ask_batch(10)})
    [100.0, 400.0, 1000.0]
    """

    sizes: tuple[float, ...]

    def __init__(self, sizes: Iterable[float]) -> None:
        if not isinstance(sizes, Iterable) or isinstance(sizes, str):
            raise InputError(f"Stock takes a list of sizes, not {sizes!r}")
        distinct = {check_number("a stock size", size, -LARGEST, LARGEST) for size in sizes}
        if len(distinct) < 2:
            raise InputError("Stock needs two or more different sizes: leave a fixed input out")
        object.__setattr__(self, "sizes", tuple(sorted(distinct)))


class Inputs:
    """Independent inputs by name, each a pair of bounds, a `Stock` or a SciPy distribution."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        if _is_joint(given) or (isinstance(given, Mapping) and any(map(_is_joint, given.values()))):
            raise InputError(INDEPENDENT)
        if not isinstance(given, Mapping) or not given:
            raise InputError("inputs must map at least one name to its (lower, upper) bounds")
        if len(given) > MOST_INPUTS:
            raise InputError(f"a campaign takes at most {MOST_INPUTS} inputs, not {len(given)}")
        for name in given:
            if not isinstance(name, str) or not name.strip() or name.lower() in RESERVED:
                raise InputError(
                    f"an input's name must be text other than {', '.join(RESERVED)}, not {name!r}"
                )
        self.given = {name: _check(name, value) for name, value in given.items()}
        self.ranges = {name: _range(value) for name, value in self.given.items()}
        self.unbounded = [name for name, value in self.given.items() if _is_unbounded(value)]
        self.lower, self.upper = np.array(list(self.ranges.values())).T

    def design(self, kind: str, count: int, rng: np.random.Generator) -> Array:
        """Points that fill the ranges, with the tails that a sample of the inputs would miss."""
        unit = self._unit(kind, count, rng)
        for column, value in zip(unit.T, self.given.values(), strict=True):
            if _is_unbounded(value):
                column[:] = ndtr((1 - 2 * column) * ndtri(TAIL))  # even steps in normal score
        return self._quantiles(unit)

    def population(self, count: int, rng: np.random.Generator) -> Array:
        """Scrambled Sobol' points that follow the inputs' distributions."""
        return self._quantiles(self._unit("sobol", count, rng))

    def at_scores(self, scores: Array) -> Array:
        """The points that have these normal scores."""
        points = self._quantiles(ndtr(scores))
        for column, z, value in zip(points.T, scores.T, self.given.values(), strict=True):
            if _is_unbounded(value) and (far := np.abs(z) > FAR_SCORE).any():
                tail = ndtr(-np.abs(z[far]))
                column[far] = np.where(z[far] < 0, value.ppf(tail), value.isf(tail))
        return points

    def reached(self, points: Array) -> dict[str, tuple[float, float]]:
        """The ranges, with those of unbounded inputs widened to hold these tests."""
        ranges = dict(self.ranges)
        for column, (name, ends) in zip(points.T.tolist(), self.ranges.items(), strict=True):
            if name in self.unbounded:
                ranges[name] = min(*ends, *column), max(*ends, *column)
        return ranges

    def relative(self, points: Array) -> Array:
        """The points with each range mapped to 0…1."""
        return (points - self.lower) / (self.upper - self.lower)

    def evened(self, points: Array) -> Array:
        """The points on the scales from 0 to 1 that `design` fills evenly, to judge nearness by."""
        unit = np.ascontiguousarray(self.relative(points))
        for i, value in enumerate(self.given.values()):
            if isinstance(value, Stock):
                unit[:, i] = np.interp(
                    points[:, i], value.sizes, np.linspace(0, 1, len(value.sizes))
                )
            elif not isinstance(value, tuple):
                unit[:, i] = value.cdf(points[:, i])
            if _is_unbounded(value):
                unit[:, i] = (1 - ndtri(np.clip(unit[:, i], 1e-12, 1 - 1e-12)) / ndtri(TAIL)) / 2
        return unit

    def array(self, points: Iterable[Mapping[str, float]]) -> Array:
        """Checked points as the rows of an array."""
        return np.reshape([list(x.values()) for x in points], (-1, len(self.given)))

    def point(self, x: Mapping[str, float]) -> dict[str, float]:
        """The inputs of one test, checked and in order."""
        if not hasattr(x, "keys") or set(x.keys()) != set(self.given):
            raise InputError(f"a test needs a value for each of {', '.join(self.given)}, not {x!r}")
        return {name: check_number(name, x[name], -LARGEST, LARGEST) for name in self.given}

    def check_near(self, x: Mapping[str, float]) -> None:
        """Refuse inputs that would distort the model, and are likely a slip of units."""
        for name, value in x.items():
            lower, upper = self.ranges[name]
            if far_outside(np.array(value), lower, upper, 1):
                raise InputError(
                    f"{name} = {value:g} lies far outside its range, {lower:g} to {upper:g}: give "
                    "it in the units of that range, or start a campaign with a wider one"
                )

    def too_far(self, points: Array) -> NDArray[np.bool_]:
        """The points that `check_near` would refuse."""
        columns = zip(points.T, self.lower, self.upper, strict=True)
        return np.any([far_outside(*column, 1) for column in columns], axis=0)

    def _quantiles(self, unit: Array) -> Array:
        points = np.asfortranarray(unit)
        for column, value in zip(points.T, self.given.values(), strict=True):
            if isinstance(value, tuple):
                column[:] = value[0] + (value[1] - value[0]) * column
            elif isinstance(value, Stock):
                column[:] = np.take(
                    value.sizes, (column * len(value.sizes)).astype(int), mode="clip"
                )
            else:
                column[:] = value.ppf(np.maximum(column, 2.0**-31))
        return points

    def _unit(self, kind: str, count: int, rng: np.random.Generator) -> Array:
        if kind == "lhs":
            return qmc.LatinHypercube(len(self.given), rng=rng).random(count)
        return qmc.Sobol(len(self.given), rng=rng).random_base2((count - 1).bit_length())[:count]


def far_outside(values: Array, lower: float, upper: float, widths: float) -> NDArray[np.bool_]:
    """Which values lie so many `widths` beyond a range, or under a tenth of its least magnitude.

    A narrow range counts as half as wide as its values are large, since no unit is that near.
    """
    reach = widths * max(upper - lower, abs(lower) / 2, abs(upper) / 2)
    tiny = ((values > 0) & (values < lower / 10)) | ((values < 0) & (values > upper / 10))
    return tiny | (values < lower - reach) | (values > upper + reach)


def distribution(family: str, *args: float, **keywords: float) -> Any:
    """The continuous distribution that `scipy.stats` has under this name."""
    if _is_joint(getattr(stats, family, None)):
        raise InputError(INDEPENDENT)
    if not isinstance(getattr(stats, family, None), stats.rv_continuous):
        raise InputError(f"scipy.stats has no continuous distribution named {family!r}")
    try:
        return getattr(stats, family)(*args, **keywords)
    except TypeError:
        raise InputError(f"scipy.stats.{family} takes other parameters than {args}") from None


def _is_joint(value: Any) -> bool:
    """Whether this is a distribution of several variables. SciPy gives them no public base."""
    return isinstance(value, stats.gaussian_kde) or "multivariate" in type(value).__module__


def _is_unbounded(value: Any) -> bool:
    return not isinstance(value, tuple | Stock) and not np.isfinite(value.support()).all()


def _check(name: str, value: Any) -> Any:
    if isinstance(value, Stock):
        return value
    family = getattr(value, "dist", None)
    if isinstance(family, stats.rv_continuous):
        if type(getattr(stats, family.name, None)) is not type(family):
            raise InputError(f"the distribution of {name} must be one that scipy.stats names")
        for parameter in (*value.args, *value.kwds.values()):
            check_number(f"a parameter of the distribution of {name}", parameter)
        with np.errstate(all="ignore"):
            lower, upper = _range(value)
        if not -LARGEST < lower < upper < LARGEST:
            raise InputError(f"the distribution of {name} has parameters that it does not allow")
        return value
    value = value.tolist() if isinstance(value, np.ndarray) else value
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise InputError(
            f"{name} needs (lower, upper) bounds, Stock([...]) or a continuous distribution "
            f"such as scipy.stats.norm(0, 1), not {value!r}"
        )
    lower, upper = (check_number(f"a bound of {name}", end, -LARGEST, LARGEST) for end in value)
    if lower >= upper:
        raise InputError(f"the lower bound of {name}, {lower:g}, is not below its upper, {upper:g}")
    return lower, upper


def _range(value: Any) -> tuple[float, float]:
    if isinstance(value, tuple):
        return value
    if isinstance(value, Stock):
        return value.sizes[0], value.sizes[-1]
    ends = np.array(value.support())
    lower, upper = ends if np.isfinite(ends).all() else value.ppf([TAIL, 1 - TAIL])
    return float(lower), float(upper)
