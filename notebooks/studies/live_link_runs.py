"""The runs of the study of the live link, for its notebook and for its stored results."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

import hybridlab as hl
from backlash_filter import BacklashKalman
from hybridlab.files import bundled
from hybridlab.units import KN

STORED_FORCES, STORED_LOOPS = "live-link-forces.csv", "live_link.csv"
MODELS = ("Offline", "Kalman filter", "Linked", "Perfect twin", "Second device", "Exact model")
WATCHERS = ["Kalman filter", "Linked"]
WATCHED = ("The device", "The wrong device", "A simulation", "A cut link")

_network = cache(hl.load_network)


class Case(NamedTuple):
    """One test in the open loop: its record, the dampers' `Condition`, and what is watched."""

    records: str
    record: str
    capacity_kN: float
    seed: int
    capacity: float = 1.0
    slack: float = 1.0
    drift: float = 1.0
    watched: str = WATCHED[0]
    delay_ms: float = 0.0


def experiments(
    nominal: Sequence[Case],
    capacities: Sequence[float],
    slacks: Sequence[float],
    drift: float,
    delays_ms: Sequence[float],
    error_percent: float,
) -> dict[str, dict[Any, list[Case]]]:
    """The cases of each experiment, by the value of what it varies. `nominal` has one a record."""

    def each(cases: Sequence[Case], **changes: Any) -> list[Case]:
        return [case._replace(**changes) for case in cases]

    steady = [c for a in capacities for b in slacks for c in each(nominal, capacity=a, slack=b)]
    factors = np.maximum(1 + error_percent / 100 * np.array([-1, -0.5, 0, 0.5, 1]), 0.1).round(6)
    return {
        "hidden": {
            "Capacity and slack": steady,
            "Drifting capacity": each(nominal, drift=drift),
            "Nothing": list(nominal),
        },
        "watched": {name: each(steady, watched=name) for name in WATCHED},
        "delay": {delay: each(steady, delay_ms=delay) for delay in sorted(delays_ms)},
        "capacity": {factor: each(nominal, capacity=factor) for factor in factors.tolist()},
    }


def every_case(plan: dict[str, dict[Any, list[Case]]]) -> list[Case]:
    """The cases of `experiments` in one list."""
    return [case for varied in plan.values() for cases in varied.values() for case in cases]


def force_errors(case: Case) -> pd.DataFrame:
    """Each model's NRMSE (%), over the `whole` test and the `strong` motion.

    With a spoilt link only the `WATCHERS` are run, and the test ends with the strong motion.
    """
    capacity, sound = case.capacity_kN * KN, (case.watched, case.delay_ms) == (WATCHED[0], 0)
    ground, deformations = _simulated(case.records, case.record, capacity)
    strong = hl.arias_window(ground.values)
    if not sound:  # no model looks ahead, so the tail cannot matter to the strong motion
        first, second = (x[: strong.stop] for x in (deformations.first, deformations.second))
        deformations = deformations._replace(first=first, second=second)
    during = drifting(ground, case.drift).during
    test = hl.Condition(case.capacity, case.slack, case.drift, during).paired_tests(
        deformations, case.seed
    )
    x, dt, watched = test.deformation, test.dt, _watched(case, deformations, test)
    models: dict[str, Callable[[], Any]] = {
        "Paper's form": lambda: _network("physics-based").force(x, dt, watched, capacity),
        "Offline": lambda: _network("linked-offline").force(x, dt, capacity=capacity),
        "Kalman filter": lambda: BacklashKalman(_network("linked"), capacity).force(x, dt, watched),
        "Linked": lambda: _network("linked").force(x, dt, watched, capacity),
    }
    forces = {name: np.asarray(models[name]()) for name in (models if sound else WATCHERS)}
    return _nrmse(test.force, forces, strong)


def _watched(case: Case, deformations: Any, test: Any) -> xr.Dataset:
    if case.watched == "The wrong device":
        inverse = hl.Condition(1 / case.capacity, 1 / case.slack)
        return inverse.paired_tests(deformations, case.seed).measured
    if case.watched == "A simulation":
        return hl.Condition().substructure(test.capacity).impose(deformations.first, test.dt)
    link = hl.Link(cut=0.0) if case.watched == "A cut link" else hl.Link(case.delay_ms / 1e3)
    return link.received(test.measured)


@lru_cache(maxsize=16)
def _simulated(records: str, record: str, capacity: float) -> tuple[xr.DataArray, Any]:
    ground = hl.ground_motion(hl.load_record(record, records))
    return ground, hl.frame_deformations(ground, capacity)


def _nrmse(truth: Any, predictions: dict[str, Any], strong: slice) -> pd.DataFrame:
    spans = (slice(None), strong)
    rows = [[hl.force_errors(truth[s], y[s]).nrmse for s in spans] for y in predictions.values()]
    return pd.DataFrame(rows, pd.Index(list(predictions), name="model"), ["whole", "strong"])


def drifting(ground: xr.DataArray, factor: float) -> hl.Condition:
    """Dampers that start out nominal, and whose capacity drifts during the strong motion."""
    strong = ground.time.values[hl.arias_window(ground.values)]
    return hl.Condition(drift=factor, during=(float(strong[0]), float(strong[-1])))


def closed_loops(
    ground: xr.DataArray,
    condition: hl.Condition,
    capacity: float,
    seed: int,
    models: Iterable[str] = MODELS,
) -> dict[str, xr.Dataset]:
    """The "Truth", with a device in both storeys, and a run with each model in the second.

    A "Perfect twin" is a copy of the watched device, scatter and all. A "Second device" has a
    scatter and a ringing of its own. The "Exact model" has neither, and is told the condition.
    """
    linked, offline = _network("linked"), _network("linked-offline")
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
        runs[name] = hl.shake_frame(ground, [device, second_storeys[name](device)])
    return runs


def roof_errors(ground: xr.DataArray, runs: dict[str, xr.Dataset]) -> pd.DataFrame:
    """Each model's roof NRMSE (%), over the `whole` record and its `strong` motion."""
    roofs = {name: run["sway"].values[:, -1] for name, run in runs.items()}
    return _nrmse(roofs.pop("Truth"), roofs, hl.arias_window(ground.values))


def stored_loops() -> pd.DataFrame:
    """What `rebuild_live_link.py` found: a row for each record, seed and model."""
    return pd.read_csv(bundled("data", STORED_LOOPS))
