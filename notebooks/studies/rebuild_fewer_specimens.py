"""Run the campaigns of the notebook studies/fewer_specimens, into fewer-specimens.csv."""

import pandas as pd
from tqdm import tqdm

from campaign_studies import RELIABILITY, STORED, Comparison
from hybridlab.compendium.notebooks import to_rebuild
from hybridlab.files import atomic_write

TARGET = to_rebuild(STORED)

study = Comparison()
pair = ["paper's", "defaults"]
plan = {
    "Newmark": (pair, 5),
    "Newmark with scatter": (study.settings, 5),
    "Wave": (pair, 5),
    "Emulated rig": (pair, 3),
    **dict.fromkeys(RELIABILITY, (["defaults"], 1)),
}
runs = [
    (problem, setting, seed)
    for problem, (settings, seeds) in plan.items()
    for setting in settings
    for seed in range(seeds)
]
table = pd.concat(study.run(*run) for run in tqdm(runs, unit="campaign"))
with atomic_write(TARGET) as draft:
    table.to_csv(draft, index=False, float_format="%.6g", lineterminator="\n")
