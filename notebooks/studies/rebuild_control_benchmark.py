"""Run two controllers on the control benchmark's nominal plant, and 20 others, in each case.

The benchmark's sample controller runs on the nominal plant alone.
It needs the benchmark's record (`hybridlab fetch`), and takes about eight minutes of one core.
"""

import pandas as pd

from hybridlab.compendium.control_benchmark import InverseAndPI, LeadAndPI, evaluate
from hybridlab.compendium.notebooks import to_rebuild

TABLE = to_rebuild("control-benchmark.csv")
CONTROLLERS = {
    "inverse": InverseAndPI(proportional=0, integral=0),
    "inverse and PI": InverseAndPI(),
}

tables = {name: evaluate(controller, range(21)) for name, controller in CONTROLLERS.items()}
tables["sample"] = evaluate(LeadAndPI())
table = pd.concat(tables, names=["controller"]).reset_index("controller").round(5)
table.to_csv(TABLE, index=False, lineterminator="\n")
