"""The errors of predicted forces in both windows, as a table and in words.

A record's quiet time lowers its errors, so no notebook gives those of the whole record alone.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hybridlab.simulation.metrics import force_errors
from hybridlab.units import KN

METRICS = ["NRMSE (%)", "MAE (kN)", "R²", "TRAC"]
WINDOWS = {"whole": "whole record", "strong": "strong motion"}
CONSTANT = "Constant LuGre"


def window_errors(
    measured: ArrayLike, forces: Mapping[str, ArrayLike], strong: slice, samples: int = 0
) -> pd.DataFrame:
    """The `METRICS` of each model's force (N), by `Model` and `Window`.

    All are NaN if the run stopped early: within the `strong` samples, or short of the number of
    `samples` in its record.
    """
    rows, complete = {}, np.size(measured) >= max(strong.stop, samples)
    for model, force in forces.items():
        for window, span in (("whole", slice(None)), ("strong", strong)):
            y, guess = np.asarray(measured)[span] / KN, np.asarray(force)[span] / KN
            known = complete and len(y) > 1
            rows[model, window] = force_errors(y, guess) if known else [math.nan] * len(METRICS)
    index = pd.MultiIndex.from_tuples(rows, names=["Model", "Window"])
    return pd.DataFrame(list(map(list, rows.values())), index, METRICS)


def average(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The mean of like tables, entry by entry."""
    return pd.DataFrame(np.mean(tables, axis=0), tables[0].index, tables[0].columns)


def in_both_windows(
    errors: pd.DataFrame,
    metric: str = METRICS[0],
    digits: int = 2,
    windows: Mapping[str, str] = WINDOWS,
) -> str:
    """One metric of every model, for a note in the scorecard."""
    values = errors[metric].map(
        lambda value: f"{value:.{digits}f}" if math.isfinite(value) else "none"
    )
    models = "; ".join(
        f"{model} {values[model, 'whole']} ({values[model, 'strong']})"
        for model in errors.index.unique("Model")
    )
    return f"{windows['whole'].capitalize()} ({windows['strong']}): {models}"
