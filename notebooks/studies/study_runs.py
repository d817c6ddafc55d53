"""What the studies tell a reader whose parameters take a run out of its usual range."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr

from hybridlab.compendium import damper_cases
from hybridlab.compendium.report import require
from hybridlab.errors import SimulationError
from hybridlab.units import KN


def first_seconds(ground: xr.DataArray, duration_s: float) -> xr.DataArray:
    """The start of a ground motion, with a sentence if that leaves out its strongest shaking."""
    start = ground.sel(time=slice(duration_s))
    require(start[:-2].any(), f"the ground does not move within duration_s = {duration_s:g}")
    peak = float(abs(ground).idxmax())
    if peak > duration_s:
        print(f"duration_s = {duration_s:g} ends before the strongest shaking, at {peak:.1f} s.")
    return start


def until_stopped(name: str, run: Callable[..., xr.Dataset], *args: Any, **kw: Any) -> xr.Dataset:
    """Call `run`. If it stops, say why and return the history so far, which has an `outcome`."""
    try:
        return run(*args, **kw)
    except SimulationError as stop:
        print(f"{name} {stop}.")
        return stop.history


def with_stop(label: str, run: xr.Dataset) -> str:
    """A curve's label, which says so if its run stopped early."""
    return f"{label} (to {float(run.time[-1]):.1f} s)" if "outcome" in run.attrs else label


def note_limits(name: str, run: xr.Dataset) -> bool:
    """Say, and return, whether a run takes a damper past the stroke or speed of the real rig."""
    x = np.array([run[each] for each in run if str(each).endswith("_deformation")])
    speed = np.abs(np.diff(x)).max(initial=0) / run.attrs["dt"]
    sentences = damper_cases.beyond_rig(name, np.abs(x).max(initial=0), speed)
    for sentence in sentences:
        print(sentence)
    return bool(sentences)


def note_capacity(capacity_kN: float) -> None:
    """Say so if the shipped networks were not trained at this capacity."""
    for sentence in damper_cases.beyond_training(capacity_kN * KN):
        print(sentence)
