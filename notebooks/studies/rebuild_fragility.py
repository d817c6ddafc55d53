"""Run every bundled record at rising intensities, with and without dampers, into fragility.csv.

An empty drift is a collapse. Name a folder to keep each run in, and to resume from.
"""

import sys

from fragility_runs import sweep_drifts
from hybridlab.compendium.notebooks import to_rebuild
from hybridlab.files import atomic_write

path = to_rebuild("fragility.csv")
drift = sweep_drifts(store=sys.argv[1] if sys.argv[1:] else None)
with atomic_write(path) as draft:
    drift.to_series().to_csv(draft, float_format="%.5g", lineterminator="\n")
