"""The errors of predicted forces in both windows, as a table and in words.

A record's quiet time lowers its errors, so no notebook gives those of the whole record alone.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hybridlab.simulation.metrics import force_errors
from hybridlab.twins.network import Network
from hybridlab.units import KN

METRICS = ["NRMSE (%)", "MAE (kN)", "R²", "TRAC"]
WINDOWS = {"whole": "whole record", "strong": "strong motion"}
CONSTANT = "Constant LuGre"


def network_name(network: Network) -> str:
    """What a figure or a table calls this network."""
    names = {"physics-based": "OCP-NN", "offline": "Offline network"}
    return names.get(network.kind, f"{network.kind.capitalize()} OCP-NN")


def window_errors(
    measured: ArrayLike, forces: Mapping[str, ArrayLike], strong: slice
) -> pd.DataFrame:
    """The `METRICS` of each model's force (N), by `Model` and `Window`.

    Those of the `strong` samples are NaN if the run stopped before the last of them.
    """
    rows, reached = {}, strong.stop <= np.size(measured)
    for model, force in forces.items():
        for window, span in (("whole", slice(None)), ("strong", strong)):
            y, guess = np.asarray(measured)[span] / KN, np.asarray(force)[span] / KN
            known = len(y) > 1 and (reached or window == "whole")
            rows[model, window] = force_errors(y, guess) if known else [math.nan] * len(METRICS)
    index = pd.MultiIndex.from_tuples(rows, names=["Model", "Window"])
    return pd.DataFrame(list(map(list, rows.values())), index, METRICS)


def average(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The mean of like tables, entry by entry."""
    return pd.DataFrame(np.mean(tables, axis=0), tables[0].index, tables[0].columns)


def as_number(value: float, digits: int = 2) -> str:
    """A number for a sentence or a legend, or "none" where there is none."""
    return f"{value:.{digits}f}" if math.isfinite(value) else "none"


def in_both_windows(
    errors: pd.DataFrame,
    metric: str = METRICS[0],
    digits: int = 2,
    windows: Mapping[str, str] = WINDOWS,
) -> str:
    """One metric of every model, for a note in the scorecard."""
    values = errors[metric].map(lambda value: as_number(value, digits))
    models = "; ".join(
        f"{model} {values[model, 'whole']} ({values[model, 'strong']})"
        for model in errors.index.unique("Model")
    )
    return f"{windows['whole'].capitalize()} ({windows['strong']}): {models}"


def ranking(errors: pd.DataFrame, windows: Mapping[str, str] = WINDOWS) -> str:
    """Say whether the network, which is the first model, beats the best of the others."""
    nrmse = errors[METRICS[0]].dropna().groupby("Window", sort=False)
    wins = {windows[str(key)]: each.iloc[0] < each.iloc[1:].min() for key, each in nrmse}
    won, lost = (" and the ".join(k for k in wins if wins[k] == side) for side in (True, False))
    outcomes = [
        f"{verb} constant LuGre over the {where}"
        for verb, where in (("beats", won), ("loses to", lost))
        if where
    ]
    return f"The network {', but '.join(outcomes)}."
