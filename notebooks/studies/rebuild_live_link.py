"""The law of `hl.Twin()` in twin.json, and then the stored runs of the study of the live link.

It needs `hybridlab fetch`, and about eight minutes. live-link-forces.csv has the open loop
at the notebook's defaults, and live_link.csv the closed loop.
"""

from itertools import product

import hybridlab as hl
import live_link_runs as runs
from hybridlab.compendium.notebooks import to_rebuild
from hybridlab.experiments.earthquake import DT
from hybridlab.experiments.records import TRAINING
from hybridlab.rigs.dampers.measurement import DamperTest
from hybridlab.twins import friction
from stored_cases import rebuild

VALIDATION = ("Kobe", "Tabas", "Hollister", "Gilroy")
# Ten stations that no training or tuning has met: the papers' six, and four of their stand-ins.
STATIONS = [("paper", name) for name in (*VALIDATION, "Ferndale", "Emeryville")]
STATIONS += [("bundled", name) for name in ("Kobe", "Tabas", "Hollister", "Ferndale")]
CONDITIONS = [*product((0.75, 1.3), (0.7, 1.4), [1.0]), (1.0, 1.0, 0.6)]


def emulated_test(record: str, gain: float) -> DamperTest:
    """Up to 8 s of the first storey's strong motion, times `gain`, on the noise-free emulator."""
    ground = hl.ground_motion(hl.load_record(record))
    strong = hl.arias_window(ground.values)
    x = hl.frame_deformations(ground[: strong.stop], friction.CAPACITY).first
    x = gain * x[max(strong.start - 1024, 0) :][:8192]
    test = hl.load_damper("emulator").substructure(friction.CAPACITY).impose(x - x[0], DT)
    return DamperTest(record, DT, x - x[0], test.measured_force.values)


def fit_law() -> None:
    tests = list(map(emulated_test, TRAINING[:12:2], (1, 2, 0.7, 1.5, 1, 2.5)))
    names = [test.name for test in tests]
    hl.fit_damper(tests, friction.LAW).save(to_rebuild("twin.json"), fitted_to_emulator_in=names)


def open_loop() -> None:
    nominal = [runs.Case("bundled", record, 23.0, 0) for record in VALIDATION]
    delays = (0, 20, 100, 500, 2000, 5000)
    plan = runs.experiments(nominal, (0.75, 1.3), (0.7, 1.4), 0.6, delays, 40)
    rebuild(to_rebuild(runs.STORED_FORCES), runs.every_case(plan), runs.force_errors)


def closed_loop() -> None:
    """Three draws of each component, which take the conditions in turn."""
    draws = enumerate(product(STATIONS, (1, 2), range(3)))
    loops = [runs.Loop(*station, part, n, *CONDITIONS[n % 5]) for n, (station, part, _) in draws]
    rebuild(to_rebuild(runs.STORED_LOOPS), loops, runs.loop_errors)


if __name__ == "__main__":
    fit_law()
    open_loop()
    closed_loop()
