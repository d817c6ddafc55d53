"""What is known of each result that a model is fitted to: its value or bounds, and its noise."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hybridlab.arrays import Array
from hybridlab.errors import InputError

LARGEST = 1e100  # of any value, so that squares stay finite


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

    def standardised(self, mean: float, spread: float) -> Self:
        lower, upper = (self.lower - mean) / spread, (self.upper - mean) / spread
        return self._replace(lower=lower, upper=upper, noise=self.noise / spread)

    def arguments(self) -> dict[str, Array]:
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
