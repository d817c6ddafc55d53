"""Cross-validate the damper's models on the measured earthquakes, into measured-models.csv.

It first trains measured-start.json, the network from which every fold starts, and it keeps one
fold's fits in measured-fold/. It needs `hybridlab fetch`. It resumes from runs/measured-models:
delete that to fit afresh.
"""

from pathlib import Path

import pandas as pd
from tqdm import tqdm

import hybridlab as hl
from damper_studies_folds import DRAWN, FOLDS, STORED_FOLD, fit_fold, score_fold
from damper_studies_network import pretrain_on_sines
from hybridlab.compendium.notebooks import to_rebuild
from hybridlab.files import atomic_write
from hybridlab.laboratory.brfd import CREDIT, EARTHQUAKES

SEEDS = (0, 1, 2)

start, table = to_rebuild("measured-start.json"), to_rebuild("measured-models.csv")
folder = Path("runs/measured-models")
folder.mkdir(parents=True, exist_ok=True)
tests, scores = hl.laboratory_tests(), []
if not (folder / "start.json").exists():
    sines = [test for name, test in tests.items() if name not in EARTHQUAKES]
    pretrain_on_sines(sines, progress=True).save(folder / "start.json")
hl.load_network(folder / "start.json").save(start)
for fold in tqdm(FOLDS, "cross-validating", unit="fold"):
    seeds = SEEDS if fold in EARTHQUAKES else SEEDS[:1]
    models = list(fit_fold(tests, fold, seeds=seeds, folder=folder))
    scores.append(score_fold(tests, fold, models))
with atomic_write(table) as draft:
    pd.concat(scores).to_csv(draft, index=False, float_format="%.4f", lineterminator="\n")
for name in DRAWN.values():
    fit, path = folder / f"{STORED_FOLD}-{name}.json", to_rebuild("measured-fold", f"{name}.json")
    if name.startswith("network"):
        hl.load_network(fit).save(path)
    else:
        hl.load_damper(fit).save(path, credit=CREDIT, left_out=STORED_FOLD)
