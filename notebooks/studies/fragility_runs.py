"""The sweep of `studies/fragility`: every bundled record at rising intensities."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

import hybridlab as hl
from hybridlab.experiments.records import STAND_INS, catalogue
from hybridlab.files import bundled
from hybridlab.units import KN

RECORDS = tuple(catalogue())
INTENSITIES = (0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 4.0, 5.0)
CAPACITY, RATE = 18 * KN, 1024  # N, and steps a second


def peak_drift(dampers: str, record: str, intensity: float, capacity: float, rate: float) -> float:
    """The peak storey drift (%), `"with"` or `"without"` dampers. It is NaN after a collapse."""
    ground = hl.ground_motion(hl.load_record(record), intensity, dt=1 / rate)
    strong = ground[hl.arias_window(ground.values, 0.001, 0.99)]
    storeys = range(2 if dampers == "with" else 0)
    devices = [hl.load_damper("emulator").substructure(capacity) for _ in storeys]
    try:
        return 100 * abs(hl.shake_frame(strong, devices)["drift"]).max().item()
    except hl.SimulationError as stop:
        if stop.stopped_by != "collapse":
            raise
        return np.nan


def sweep_drifts(
    records: Sequence[str] = RECORDS,
    intensities: Sequence[float] = INTENSITIES,
    capacity: float = CAPACITY,
    rate: float = RATE,
    **options: Any,
) -> xr.DataArray:
    """`peak_drift` by dampers, record and intensity. The options are those of `sweep`."""
    grid: Any = {"dampers": ["without", "with"], "record": records, "intensity": intensities}
    result = hl.sweep(partial(peak_drift, capacity=capacity, rate=rate), grid, **options)
    for failure in result["failure"].values[result["failed"]]:
        raise hl.SimulationError(f"a case failed, and not by collapse: {failure}")
    return result["result"].rename("drift")


def stored_drifts(
    records: Sequence[str] = RECORDS,
    intensities: Sequence[float] = INTENSITIES,
    capacity: float = CAPACITY,
    rate: float = RATE,
) -> xr.DataArray | None:
    """The same from `data/fragility.csv`, or None unless that holds every case."""
    held = set(records) <= set(RECORDS) and set(intensities) <= set(INTENSITIES)
    if not held or (capacity, rate) != (CAPACITY, RATE):
        return None
    table = pd.read_csv(bundled("data", "fragility.csv"), index_col=[0, 1, 2])
    cases = {"dampers": ["without", "with"], "record": [*records], "intensity": [*intensities]}
    return table["drift"].to_xarray().sel(cases)


def stations(records: Sequence[str]) -> xr.DataArray:
    """The station of each bundled record. Any other record counts as a station of its own."""
    rows = [catalogue().get(STAND_INS.get(name, name), {"station": name}) for name in records]
    return xr.DataArray([row["station"] for row in rows], {"record": list(records)})
