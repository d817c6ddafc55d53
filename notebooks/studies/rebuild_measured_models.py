"""Cross-validate the damper's models on the measured earthquakes, into measured-models.csv.

It first trains measured-start.json, the network from which every fold starts. It needs `hybridlab
fetch`. The fits are kept in runs/measured-models, from which it resumes: delete that to fit afresh.
"""

from pathlib import Path

import pandas as pd
from tqdm import tqdm

import hybridlab as hl
from damper_studies_folds import FOLDS, fit_fold, score_fold
from damper_studies_network import pretrain_on_sines
from hybridlab.files import atomic_write, bundled
from hybridlab.laboratory.brfd import EARTHQUAKES

SEEDS = (0, 1, 2)

folder = Path("runs/measured-models")
folder.mkdir(parents=True, exist_ok=True)
tests, scores = hl.laboratory_tests(), []
if not (folder / "start.json").exists():
    sines = [test for name, test in tests.items() if name not in EARTHQUAKES]
    pretrain_on_sines(sines, progress=True).save(folder / "start.json")
hl.load_network(folder / "start.json").save(bundled("data", "measured-start.json"))
for fold in tqdm(FOLDS, "cross-validating", unit="fold"):
    seeds = SEEDS if fold in EARTHQUAKES else SEEDS[:1]
    models = list(fit_fold(tests, fold, seeds=seeds, folder=folder))
    scores.append(score_fold(tests, fold, models))
with atomic_write(bundled("data", "measured-models.csv")) as draft:
    pd.concat(scores).to_csv(draft, index=False, float_format="%.4f", lineterminator="\n")
