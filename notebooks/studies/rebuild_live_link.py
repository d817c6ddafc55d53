"""The closed loop in the papers' six records with three seeds each, into live_link.csv.

The runs take the five hidden conditions in turn. It needs `hybridlab fetch`, and a few minutes.
"""

from itertools import product

import pandas as pd
from tqdm import tqdm

import hybridlab as hl
from hybridlab.files import atomic_write, bundled
from live_link_runs import closed_loops, drifting, roof_errors

RECORDS = ("Gilroy", "Kobe", "Tabas", "Hollister", "Ferndale", "Emeryville")
STEADY = [hl.Condition(capacity, slack) for capacity in (0.75, 1.3) for slack in (0.7, 1.4)]

tables = []
for number, (record, seed) in enumerate(tqdm(list(product(RECORDS, range(3))))):
    ground = hl.ground_motion(hl.load_record(record, "paper"))
    condition = [*STEADY, drifting(ground, 0.6)][number % 5]
    errors = roof_errors(ground, closed_loops(ground, condition, 23e3, seed))
    factors = {name: getattr(condition, name) for name in ("capacity", "slack", "drift")}
    tables.append(errors.round(3).reset_index().assign(record=record, seed=seed, **factors))
with atomic_write(bundled("data", "live_link.csv")) as draft:
    pd.concat(tables).to_csv(draft, index=False, lineterminator="\n")
