"""The runs of the study of quiet tails, for its notebook and for its stored results."""

from functools import cache, lru_cache
from typing import Any, NamedTuple

import pandas as pd

import hybridlab as hl
from hybridlab.compendium.force_scores import CONSTANT, window_errors
from hybridlab.units import KN

STORED = "quiet-tails.csv"
NETWORKS = ("physics-based", "smooth", "incremental", "smooth-incremental")
GROUPS = {  # each record's name and component
    "Table 1": [(name, 1) for name in ("Kobe", "Tabas", "Hollister", "Gilroy")],
    "First check": [(name, part) for name in ("Ferndale", "Emeryville") for part in (1, 2)],
    "Fresh": [(name, 2) for name in ("Kobe", "Tabas", "Hollister", "Gilroy")],
}


class Case(NamedTuple):
    """One pair of emulated tests, under one of the paper's own records."""

    group: str
    record: str
    component: int
    capacity_kN: float
    seed: int


def cases(capacity_kN: float, seeds: range) -> list[Case]:
    """Every record with every seed."""
    return [
        Case(group, *record, capacity_kN, seed)
        for group, records in GROUPS.items()
        for record in records
        for seed in seeds
    ]


@lru_cache(maxsize=2)
def predictions(case: Case) -> tuple[Any, dict[str, Any], slice]:
    """The pair of tests, each model's force (N), and the samples of the strong motion."""
    capacity = case.capacity_kN * KN
    deformations, strong = _simulated(case.record, case.component, capacity)
    test = hl.paired_tests(deformations, case.seed)
    networks = _networks()
    forces = {CONSTANT: networks[NETWORKS[0]].baseline_force(test.deformation, test.dt, capacity)}
    for name, network in networks.items():
        forces[name] = network.force(test.deformation, test.dt, test.measured, capacity).values
    return test, forces, strong


def errors_of(case: Case) -> pd.DataFrame:
    """Each model's errors, in both windows."""
    test, forces, strong = predictions(case)
    return window_errors(test.force, forces, strong)


@lru_cache(maxsize=2)
def _simulated(record: str, component: int, capacity: float) -> tuple[Any, slice]:
    ground = hl.ground_motion(hl.load_record(record, "paper", component))
    return hl.frame_deformations(ground, capacity), hl.arias_window(ground.values)


@cache
def _networks() -> dict[str, Any]:
    return {name: hl.load_network(name) for name in NETWORKS}
