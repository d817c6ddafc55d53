"""Run every bundled record at rising intensities, with and without dampers, into fragility.csv.

An empty drift is a collapse. Name a folder to keep each run in, and to resume from.
"""

import sys

from fragility_runs import sweep_drifts
from hybridlab.files import atomic_write, bundled

drift = sweep_drifts(store=sys.argv[1] if sys.argv[1:] else None)
with atomic_write(bundled("data", "fragility.csv")) as draft:
    drift.to_series().to_csv(draft, float_format="%.5g", lineterminator="\n")
