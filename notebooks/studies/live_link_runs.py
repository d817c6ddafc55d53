"""The closed loop of the study of the live link, for its notebook and for its stored runs."""

from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd
import xarray as xr

from hybridlab.experiments.condition import Condition
from hybridlab.experiments.earthquake import shake_frame
from hybridlab.experiments.records import arias_window
from hybridlab.files import bundled
from hybridlab.simulation.metrics import force_errors
from hybridlab.twins.kalman_backlash import BacklashKalman
from hybridlab.twins.network import load_network

__all__ = ["MODELS", "BacklashKalman", "closed_loops", "drifting", "roof_errors", "stored_loops"]

MODELS = ("Offline", "Kalman filter", "Linked", "Perfect twin", "Second device", "Exact model")


def drifting(ground: xr.DataArray, factor: float) -> Condition:
    """Dampers that start out nominal, and whose capacity drifts during the strong motion."""
    strong = ground.time.values[arias_window(ground.values)]
    return Condition(drift=factor, during=(float(strong[0]), float(strong[-1])))


def closed_loops(
    ground: xr.DataArray,
    condition: Condition,
    capacity: float,
    seed: int,
    models: Iterable[str] = MODELS,
) -> dict[str, xr.Dataset]:
    """The "Truth", with a device in both storeys, and a run with each model in the second.

    A "Perfect twin" is a copy of the watched device, scatter and all. A "Second device" has a
    scatter and a ringing of its own. The "Exact model" has neither, and is told the condition.
    """
    linked, offline = load_network("linked"), load_network("linked-offline")
    second_storeys: dict[str, Callable[[Any], Any]] = {
        "Truth": lambda _: condition.substructure(capacity, [seed, 2]),
        "Offline": lambda _: offline.substructure(capacity),
        "Kalman filter": lambda device: BacklashKalman(linked, capacity, device),
        "Linked": lambda device: linked.substructure(capacity, device),
        "Perfect twin": lambda _: condition.substructure(capacity, [seed, 1]),
        "Second device": lambda _: condition.substructure(capacity, [seed, 3]),
        "Exact model": lambda _: condition.substructure(capacity),
    }
    runs = {}
    for name in ("Truth", *models):
        device = condition.substructure(capacity, [seed, 1])
        runs[name] = shake_frame(ground, [device, second_storeys[name](device)])
    return runs


def roof_errors(ground: xr.DataArray, runs: dict[str, xr.Dataset]) -> pd.DataFrame:
    """Each model's roof NRMSE (%), over the `whole` record and its `strong` motion."""
    roofs = {name: run["sway"].values[:, -1] for name, run in runs.items()}
    truth, spans = roofs.pop("Truth"), (slice(None), arias_window(ground.values))
    rows = [[force_errors(truth[s], roof[s]).nrmse for s in spans] for roof in roofs.values()]
    return pd.DataFrame(rows, pd.Index(list(roofs), name="model"), ["whole", "strong"])


def stored_loops() -> pd.DataFrame:
    """What `rebuild_live_link.py` found: a row for each record, seed and model."""
    return pd.read_csv(bundled("data", "live_link.csv"))
