"""Rerun every emulated verdict over its seeds and assumptions, into robustness.csv.

Name notebooks, such as damper/rths, to rerun those alone. It needs `hybridlab fetch`.
"""

import sys

import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm

from hybridlab.compendium.notebooks import to_rebuild
from hybridlab.files import atomic_write
from robustness_runs import ASSUMPTIONS, rerun, settings

PATH = to_rebuild("robustness.csv")


def rows(notebook: str, records: str, varied: str) -> list[dict[str, object]]:
    cases = [
        delayed(rerun)(notebook, records, each) for each in settings(notebook, records, varied)
    ]
    done = Parallel(n_jobs=-1, return_as="generator")(cases)
    runs = pd.concat(tqdm(done, f"{notebook}, {records}, {varied}", len(cases)))
    return [
        {
            "notebook": notebook,
            "records": records,
            "quantity": quantity,
            "varied": varied,
            "runs": len(scores),
            "theirs": scores.theirs.iloc[0],
            "agreed": "".join("ny"[int(agrees)] for agrees in scores.agrees),
            "ours": " ".join(f"{value:.5g}" for value in scores.ours),
        }
        for quantity, scores in runs.groupby(level=0, sort=False)
    ]


old = pd.read_csv(PATH, dtype=str).to_dict("records") if PATH.exists() else []
new = []
for notebook, records in ASSUMPTIONS:
    if notebook in sys.argv[1:] or not sys.argv[1:]:
        new += rows(notebook, records, "seed") + rows(notebook, records, "assumption")
    else:
        new += [row for row in old if (row["notebook"], row["records"]) == (notebook, records)]
with atomic_write(PATH) as draft:
    pd.DataFrame(new).to_csv(draft, index=False, lineterminator="\n")
