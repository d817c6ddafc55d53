"""Run two controllers on 20 perturbed plants in each of the control benchmark's four cases.

It needs the benchmark's record (`hybridlab fetch`), and takes about eight minutes of one core.
"""

import pandas as pd

from hybridlab.compendium.control_benchmark import InverseAndPI, evaluate
from hybridlab.files import bundled

CONTROLLERS = {
    "inverse": InverseAndPI(proportional=0, integral=0),
    "inverse and PI": InverseAndPI(),
}

tables = {name: evaluate(controller, plants=20) for name, controller in CONTROLLERS.items()}
table = pd.concat(tables, names=["controller"]).reset_index("controller").round(3)
table.to_csv(bundled("data", "control-benchmark.csv"), index=False, lineterminator="\n")
