"""Refit the damper models to the measured tests, which `hybridlab fetch` brings.

python notebooks/studies/rebuild_dampers.py [emulator] [lugre] [measured] [ensemble]
"""

import sys

import hybridlab as hl
from damper_fits import HELD_OUT, fit_ensemble, fit_measured
from hybridlab.compendium.notebooks import to_rebuild
from hybridlab.errors import check_choice
from hybridlab.laboratory.brfd import CREDIT
from hybridlab.rigs.dampers.calibration import fit_loops, fit_lugre
from hybridlab.rigs.dampers.devices import ConstantLuGre

MODELS = ("emulator", "lugre", "measured", "ensemble")
names = [check_choice("model", name, MODELS) for name in sys.argv[1:]] or MODELS
paths = {name: to_rebuild(f"{name}.json") for name in names}

tests = list(hl.laboratory_tests().values())
most = [test for test in tests if test.name != HELD_OUT]


def notes(used):
    return {"credit": CREDIT, "fitted_to": [test.name for test in used]}


for name, path in paths.items():
    print(f"Fitting {name}", flush=True)
    if name == "emulator":
        hl.fit_damper(most).save(path, **notes(most))
    elif name == "lugre":
        capacity = hl.load_damper("emulator").parameters.capacity_negative
        ConstantLuGre(fit_lugre(most), capacity).save(path, **notes(most))
    elif name == "measured":
        fit_measured(tests).save(path, **notes(tests))
    else:
        fit_ensemble(tests, fit_loops(tests)).save(path, **notes(tests))
