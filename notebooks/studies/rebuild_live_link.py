"""The stored runs of the study of the live link. It needs `hybridlab fetch`, and a few minutes.

live-link-forces.csv has the open loop at the notebook's defaults.
live_link.csv has the closed loop in the papers' six records with three seeds each, which take the
five hidden conditions in turn.
"""

from itertools import product

import pandas as pd
from tqdm import tqdm

import hybridlab as hl
import live_link_runs as runs
from hybridlab.compendium.notebooks import to_rebuild
from hybridlab.files import atomic_write
from stored_cases import rebuild

RECORDS = ("Gilroy", "Kobe", "Tabas", "Hollister", "Ferndale", "Emeryville")
STEADY = [hl.Condition(capacity, slack) for capacity in (0.75, 1.3) for slack in (0.7, 1.4)]

path = to_rebuild(runs.STORED_LOOPS)
nominal = [runs.Case("bundled", record, 23.0, 0) for record in RECORDS[:4]]
plan = runs.experiments(nominal, (0.75, 1.3), (0.7, 1.4), 0.6, (0, 20, 100, 500, 2000, 5000), 40)
rebuild(to_rebuild(runs.STORED_FORCES), runs.every_case(plan), runs.force_errors)

tables = []
for number, (record, seed) in enumerate(tqdm(list(product(RECORDS, range(3))))):
    ground = hl.ground_motion(hl.load_record(record, "paper"))
    condition = [*STEADY, runs.drifting(ground, 0.6)][number % 5]
    errors = runs.roof_errors(ground, runs.closed_loops(ground, condition, 23e3, seed))
    factors = {name: getattr(condition, name) for name in ("capacity", "slack", "drift")}
    tables.append(errors.round(3).reset_index().assign(record=record, seed=seed, **factors))
with atomic_write(path) as draft:
    pd.concat(tables).to_csv(draft, index=False, lineterminator="\n")
