"""The difference between two models' errors, with its paired standard error."""

from typing import NamedTuple

import pandas as pd
from scipy import stats


class Difference(NamedTuple):
    """The mean difference over some independent `units`, and its standard error."""

    mean: float
    error: float
    units: int

    @property
    def is_clear(self) -> bool:
        """Whether Student's 95 % interval leaves out zero."""
        return bool(abs(self.mean) > stats.t.ppf(0.975, self.units - 1) * self.error)

    def __str__(self) -> str:
        if self.units < 2:
            return f"{self.mean:.2f}, with no standard error"
        return f"{self.mean:.2f} ± {self.error:.2f}" + ("" if self.is_clear else ", within chance")


def paired(first: pd.Series, second: pd.Series, unit: str) -> Difference:
    """`first` less `second`, which are errors in the same runs.

    `unit` is the level of their index whose values are independent, such as the record. Runs that
    share one, such as its seeds, are averaged first.

    Examples
    --------
    >>> records = pd.Index(["Kobe", "Kobe", "Tabas", "Gilroy"], name="record")
    >>> print(paired(pd.Series([4, 6, 3, 6], records), pd.Series([2, 2, 2, 4], records), "record"))
    2.00 ± 0.58, within chance
    """
    each = (first - second).dropna().groupby(level=unit).mean()
    return Difference(float(each.mean()), float(each.sem()), len(each))
