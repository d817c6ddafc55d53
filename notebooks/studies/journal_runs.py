"""The runs of the study of the journal's models, for its notebook and for its stored results."""

from functools import cache, lru_cache
from typing import Any, NamedTuple

import pandas as pd

import hybridlab as hl
from hybridlab.compendium.force_scores import CONSTANT, window_errors
from hybridlab.units import KN

STORED = "journal.csv"
VALIDATION, CLOSED = ("Kobe", "Tabas", "Hollister", "Gilroy"), ("Ferndale", "Emeryville")
FILTER, NETWORKS = "Kalman filter", {"Physics-based": "smooth", "Data-driven": "data-driven"}
FORMS = ("physics-based", "smooth", "incremental", "smooth-incremental")

_network = cache(hl.load_network)


class Case(NamedTuple):
    """One record. The `run` is "validation" or "tails", or names the model in the closed loop."""

    records: str
    component: int
    capacity_kN: float
    seed: int
    record: str
    run: str


def journal_cases(*settings: Any) -> list[Case]:
    """The open loop, and then each model in the closed loop."""
    closed = [Case(*settings, record, name) for record in CLOSED for name in (FILTER, *NETWORKS)]
    return [Case(*settings, record, "validation") for record in VALIDATION] + closed


def tail_cases(records: str, component: int, capacity_kN: float, seeds: range) -> list[Case]:
    return [Case(records, component, capacity_kN, s, r, "tails") for r in VALIDATION for s in seeds]


def tail_forces(test: Any) -> dict[str, Any]:
    """The force of the constant law, of each form of the network, and of the twin."""
    x, models = test.deformation, {name: _network(name).without_shadow() for name in FORMS}
    forces = {CONSTANT: models[FORMS[0]].baseline_force(x, test.dt, test.capacity)}
    for name, model in (models | {"Twin": hl.Twin()}).items():
        forces[name] = model.force(x, test.dt, test.measured, test.capacity).values
    return forces


def errors_of(case: Case) -> pd.DataFrame:
    """Each model's errors, in both windows."""
    capacity, paper = case.capacity_kN * KN, _network("smooth")
    law, ground = paper.baseline.scaled(capacity / paper.capacity), ground_of(case)
    if case.run in ("validation", "tails"):
        test = hl.paired_tests(_simulated(case._replace(seed=0, run="")), case.seed)
        true, forces = test.force, tail_forces(test) if case.run == "tails" else _forces(test, law)
    else:
        device = hl.load_damper("emulator").substructure(capacity, case.seed)
        if case.run == FILTER:
            twin = hl.KalmanDamper(law, device)
        else:
            twin = _network(NETWORKS[case.run]).without_shadow().substructure(capacity, device)
        run = hl.shake_frame(ground, [device, twin])
        again = hl.device_test(
            run.damper2_deformation.values, capacity, case.seed, "after the RTHS"
        )
        true, forces = again.measured_force, {case.run: run.damper2_force}
    return window_errors(true, forces, hl.arias_window(ground.values))


def ground_of(case: Case) -> Any:
    return hl.ground_motion(hl.load_record(case.record, case.records, case.component))


def _forces(test: Any, law: hl.LuGre) -> dict[str, Any]:
    forces = {FILTER: hl.KalmanDamper(law).force(test.deformation, test.dt, test.measured)}
    for name, weights in NETWORKS.items():
        network = _network(weights).without_shadow()
        forces[name] = network.force(test.deformation, test.dt, test.measured, test.capacity)
    return forces


@lru_cache(maxsize=4)
def _simulated(case: Case) -> Any:
    return hl.frame_deformations(ground_of(case), case.capacity_kN * KN)
