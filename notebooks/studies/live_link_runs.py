"""The runs of the study of the live link, for its notebook and for its stored results."""

import warnings
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

import hybridlab as hl
from hybridlab.files import bundled
from hybridlab.units import KN

STORED_FORCES, STORED_LOOPS = "live-link-forces.csv", "live_link.csv"
WATCHED = ("The device", "The wrong device", "A simulation", "A cut link")
WATCHERS = ["Linked network", "Twin"]
FAR_CONDITIONS = ((1, 1), (0.2, 1), (0.4, 1.3), (0.75, 1.4), (1.4, 0.7), (2.5, 1), (1, 2.5))
FAR_RECORDS = ("Gilroy", "Ferndale", "Kobe")


@cache
def models() -> dict[str, Any]:
    paper = hl.load_network()
    return {
        "Paper's network": paper,
        "Twin of it": hl.Twin(paper),
        "Offline network": hl.load_network("linked-offline"),
        "Linked network": hl.load_network("linked"),
        "Twin": hl.Twin(),
    }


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
    watched_record: str = "the same"
    seconds: float = np.inf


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
    far = [
        Case("bundled", record, 18.0, 0, *condition, seconds=14.0)
        for record in FAR_RECORDS
        for condition in FAR_CONDITIONS
    ]
    unlike = [c for r in FAR_RECORDS for c in each(far, watched_record=r) if c.record != r]
    return {
        "far": {"Alike": far, "Unlike": unlike},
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
    """Each model's NRMSE (%), over the `whole` test and the `strong` motion, and its own view.

    That is its `estimated` error, on the scale of `whole`, and whether it gave a `caution`. With a
    spoilt link only the `WATCHERS` are run, and the test ends with the strong motion.
    """
    capacity, sound = case.capacity_kN * KN, (case.watched, case.delay_ms) == (WATCHED[0], 0)
    ground, deformations = _simulated(case.records, case.record, capacity, case.seconds)
    strong = hl.arias_window(ground.values)
    if case.watched_record != "the same":
        other = _simulated(case.records, case.watched_record, capacity, case.seconds)[1]
        deformations = deformations._replace(first=other.first)
    if not sound:  # no model looks ahead, so the tail cannot matter to the strong motion
        first, second = (x[: strong.stop] for x in (deformations.first, deformations.second))
        deformations = deformations._replace(first=first, second=second)
    test = condition_of(case, ground).paired_tests(deformations, case.seed)
    watched, rows = _watched(case, deformations, test), {}
    for name in models() if sound else WATCHERS:
        force = models()[name].force(test.deformation, test.dt, watched, capacity)
        scale = np.ptp(force.values) / np.ptp(test.force)
        rows[name] = _nrmse(test.force, force.values, strong) | {
            "estimated": scale * force.attrs.get("estimated_nrmse", 0.0),
            "caution": float("caution" in force.attrs),
        }
    return pd.DataFrame.from_dict(rows, "index").rename_axis("model")


def _watched(case: Case, deformations: Any, test: Any) -> xr.Dataset:
    if case.watched == "The wrong device":
        inverse = hl.Condition(1 / case.capacity, 1 / case.slack)
        return inverse.paired_tests(deformations, case.seed).measured
    if case.watched == "A simulation":
        return hl.Condition().substructure(test.capacity).impose(deformations.first, test.dt)
    link = hl.Link(cut=0.0) if case.watched == "A cut link" else hl.Link(case.delay_ms / 1e3)
    return link.received(test.measured)


@lru_cache(maxsize=16)
def _simulated(records: str, record: str, capacity: float, seconds: float) -> tuple[Any, Any]:
    ground = hl.ground_motion(hl.load_record(record, records)).sel(time=slice(seconds))
    return ground, hl.frame_deformations(ground, capacity)


def _nrmse(truth: Any, guess: Any, strong: slice) -> dict[str, float]:
    spans = {"whole": slice(None), "strong": strong}
    return {name: hl.force_errors(truth[s], guess[s]).nrmse for name, s in spans.items()}


def condition_of(case: Any, ground: xr.DataArray) -> hl.Condition:
    """Any drift of the capacity takes place during the strong motion."""
    strong = ground.time.values[hl.arias_window(ground.values)]
    return hl.Condition(case.capacity, case.slack, case.drift, (strong[0], strong[-1]))


class Loop(NamedTuple):
    """One draw of the closed loop at 23 kN: its record, and the dampers' `Condition`."""

    records: str
    record: str
    component: int
    seed: int
    capacity: float
    slack: float
    drift: float


LOOP_MODELS = ("Offline network", "Linked network", "Twin, link cut", "Twin")


def closed_loops(
    ground: xr.DataArray, condition: hl.Condition, capacity: float, seed: int, names: Iterable[str]
) -> dict[str, xr.Dataset]:
    """The "Truth", with a device in both storeys, and a run with each model in the second."""
    runs = {}
    for name in ("Truth", *names):
        device = condition.substructure(capacity, [seed, 1])
        device = hl.Link(cut=0.0).attach(device) if name == "Twin, link cut" else device
        if name == "Truth":
            second = condition.substructure(capacity, [seed, 2])
        else:
            second = models()[name.removesuffix(", link cut")].substructure(capacity, device)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "the twin")  # the run keeps it as its `caution`
            runs[name] = hl.shake_frame(ground, [device, second])
    return runs


def roof_errors(ground: xr.DataArray, runs: dict[str, xr.Dataset]) -> pd.DataFrame:
    """Each model's roof NRMSE (%), over the `whole` record and its `strong` motion."""
    roofs = {name: run["sway"].values[:, -1] for name, run in runs.items()}
    truth, strong = roofs.pop("Truth"), hl.arias_window(ground.values)
    rows = {name: _nrmse(truth, roof, strong) for name, roof in roofs.items()}
    return pd.DataFrame.from_dict(rows, "index").rename_axis("model")


def stored_loops() -> pd.DataFrame:
    return pd.read_csv(bundled("data", STORED_LOOPS))


def loop_errors(loop: Loop, names: Iterable[str] = LOOP_MODELS) -> pd.DataFrame:
    ground = hl.ground_motion(hl.load_record(loop.record, loop.records, loop.component))
    runs = closed_loops(ground, condition_of(loop, ground), 23 * KN, loop.seed, names)
    return roof_errors(ground, runs)
