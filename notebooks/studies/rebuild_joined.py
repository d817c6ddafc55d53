"""Run the long parts of the notebook studies/joined, into four files joined-*.csv.

Name a folder to keep each case in, and to resume from.
"""

import sys
from pathlib import Path

import pandas as pd

from hybridlab.compendium.notebooks import to_rebuild
from hybridlab.files import atomic_write
from joined_study import Study, stored

DATA = to_rebuild()


def folder(name: str) -> Path | None:
    return Path(sys.argv[1], name) if sys.argv[1:] else None


def write(name: str, table: pd.DataFrame) -> None:
    with atomic_write(DATA / f"joined-{name}.csv") as draft:
        table.to_csv(draft, index=False, float_format="%.6g", lineterminator="\n")


study = Study()
write("sweep", study.dense_sweep(store=folder("sweep")))
write("tests", study.told())
write("scores", study.scores(stored("sweep"), store=folder("scores")))
write("boundaries", study.boundaries(stored("sweep"), store=folder("boundaries")))
