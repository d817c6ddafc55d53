"""Stored results that two studies compare with, since they need OpenSees or take minutes."""

import numpy as np
import pandas as pd

from hybridlab.arrays import Array
from hybridlab.files import bundled


def opensees_results() -> dict[str, Array]:
    """What `tests/verification/opensees_reference.py` found for the default frame."""
    return dict(np.load(bundled("data", "opensees.npz")))


def benchmark_results() -> pd.DataFrame:
    """What `evaluate` gave for the controllers of `rebuild_control_benchmark.py`."""
    return pd.read_csv(bundled("data", "control-benchmark.csv")).fillna({"stopped": ""})
