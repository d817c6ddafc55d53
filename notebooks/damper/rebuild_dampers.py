"""Refit the damper models to the measured tests, which `hybridlab fetch` brings.

python notebooks/damper/rebuild_dampers.py [emulator] [lugre] [measured] [ensemble] [network-sines]
"""

import sys
from dataclasses import replace

import hybridlab as hl
from hybridlab.errors import check_choice
from hybridlab.experiments.pipeline import training_deformations
from hybridlab.files import bundled
from hybridlab.laboratory.brfd import (
    CREDIT,
    EARTHQUAKES,
    HELD_OUT,
    fit_ensemble,
    fit_measured,
    laboratory_tests,
)
from hybridlab.laboratory.training import own_bench, pretrain
from hybridlab.rigs.dampers.calibration import fit_loops, fit_lugre
from hybridlab.rigs.dampers.friction import ConstantLuGre

MODELS = ("emulator", "lugre", "measured", "ensemble", "network-sines")

tests = list(laboratory_tests().values())
most = [test for test in tests if test.name != HELD_OUT]
sines = [test for test in tests if test.name not in EARTHQUAKES]


def notes(used):
    return {"credit": CREDIT, "fitted_to": [test.name for test in used]}


for name in [check_choice("model", name, MODELS) for name in sys.argv[1:]] or MODELS:
    print(f"Fitting {name}", flush=True)
    path = bundled("data", f"{name}.json")
    if name == "emulator":
        hl.fit_damper(most).save(path, **notes(most))
    elif name == "lugre":
        capacity = hl.load_damper("emulator").parameters.capacity_negative
        ConstantLuGre(fit_lugre(most), capacity).save(path, **notes(most))
    elif name == "measured":
        fit_measured(tests).save(path, **notes(tests))
    elif name == "ensemble":
        fit_ensemble(tests, fit_loops(tests)).save(path, **notes(tests))
    else:  # it has met no measured earthquake, so cross-validation can start from it
        bench = own_bench(sines)
        motions = [
            d.second for d in training_deformations(capacities=[bench.capacity], bench=bench)
        ]
        network = pretrain(bench, motions, epochs=30, seed=0, progress=True)
        replace(network, training=network.training | notes(sines)).save(path)
