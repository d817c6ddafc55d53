"""Records: DataArrays of ground acceleration in m/s² on an even clock, and the bundled ones."""

import csv
from functools import cache
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy import interpolate, signal

from hybridlab.arrays import Array, check_series, clock, labelled, provenance
from hybridlab.errors import InputError, check_choice, check_number, check_positive, naming
from hybridlab.files import bundled
from hybridlab.quantities import unit_size
from hybridlab.units import G

# The paper's records cannot be redistributed. Each has a bundled stand-in from a like event,
# except Gilroy, which is bundled itself.
STAND_INS = {
    "Kobe": "RSN1086a",
    "Tabas": "RSN828a",
    "Hollister": "RSN752a",
    "Gilroy": "RSN767a",
    "Ferndale": "RSN829a",
    "Emeryville": "RSN752a",  # of the authors' journal paper; the same event as Hollister
}
# Split by station: none of these stations is among the stand-ins.
_TRAINING_STATIONS = (68, 160, 174, 181, 182, 721, 723, 725, 753, 802, 825, 900, 1004)
TRAINING = (*(f"RSN{rsn}a" for rsn in _TRAINING_STATIONS), "RSN160b")


@cache
def catalogue() -> dict[str, dict[str, str]]:
    """Event, station, owner and component of each bundled record, by name."""
    with bundled("data", "records.csv").open(encoding="utf-8") as file:
        return {row["name"]: row for row in csv.DictReader(file)}


def bundled_record(name: str, component: int = 1) -> xr.DataArray:
    """A record of the catalogue, or the first or second component of a stand-in."""
    key = STAND_INS.get(check_choice("record", name, [*STAND_INS, *catalogue()]), name)
    row = catalogue()[key if component == 1 else f"{key[:-1]}b"]
    title = f"{row['station']}, {row['event'].split('-')[0]} {row['year']} (RSN {row['rsn']})"
    if component == 2:
        title += ", second component"
    if name in STAND_INS and name != "Gilroy":
        title += f", standing in for {name}"
    with np.load(bundled("data", "records.npz")) as records:
        values = G * records[row["name"]].astype(float)
    return make_record(values, float(row["dt_s"]), title, component=row["component"])


def make_record(acceleration: ArrayLike, dt: float, title: str, **attrs: Any) -> xr.DataArray:
    """Label accelerations in m/s², `dt` seconds apart."""
    values = check_series("acceleration", acceleration, shortest=2)
    record = xr.DataArray(
        labelled("time", values, "m/s²", "ground acceleration"),
        coords=clock(len(values), check_positive("dt", dt)),
        name="acceleration",
    )
    return record.assign_attrs(provenance("measured", title=title, **attrs))


def unpack(record: xr.DataArray) -> tuple[Array, float]:
    """A record's accelerations in m/s² and its time step in s, whatever `units` each carries."""
    if not isinstance(record, xr.DataArray) or "time" not in record.coords:
        raise InputError("a record is a DataArray with a `time` coordinate: see read_record")
    values = check_series("the record", record, shortest=2)
    dt = even_step(record, "the record")
    with naming("the record"):
        return values * unit_of(record, "acceleration"), dt


def even_step(history: xr.DataArray, name: str) -> float:
    """The step (s) of a history's time."""
    time = history["time"]
    if time.dtype.kind in "mM":
        steps = np.diff(time.values) / np.timedelta64(1, "s")
    else:
        with naming(name):
            steps = np.diff(check_series("its time", time)) * unit_of(time, "time")
    if not len(steps) or not steps[0] > 0 or not np.allclose(steps, steps[0], 1e-6, 2e-9):
        raise InputError(f"the time of {name} must rise in even steps")
    return float(steps.mean())


def unit_of(array: xr.DataArray, quantity: str) -> float:
    """The size of the array's unit. With none stated, it is in SI."""
    return unit_size(quantity, quantity, [str(array.units)]) if array.attrs.get("units") else 1


def resample(values: Array, dt: float, new_dt: float) -> Array:
    """Put samples on another clock.

    On a much faster one, or a multiple of their own, they are joined by straight lines. On any
    other the lines' corners would alias, so a spline joins them. For a slower one, what lies above
    0.4 of its rate is first filtered out, with no delay.
    """
    old = np.arange(len(values)) * dt
    new = np.arange(int(old[-1] / new_dt + 1e-9) + 1) * new_dt
    ratio = dt / new_dt
    if ratio > 3 or np.isclose(ratio, round(ratio), rtol=1e-6, atol=0):
        return np.interp(new, old, values)
    if ratio < 1:
        low_pass = signal.butter(16, 0.4 / new_dt, fs=1 / dt, output="sos")
        values = signal.sosfiltfilt(low_pass, values, padlen=min(len(values) - 1, 200))
    return interpolate.make_interp_spline(old, values, k=7 if len(values) > 7 else 1)(new)


def arias_window(values: ArrayLike, start: float = 0.05, stop: float = 0.95) -> slice:
    """The samples between two shares of the Arias intensity: by default, the strong motion.

    Parameters
    ----------
    values
        A record, or any evenly sampled accelerations. Their unit does not matter.
    start, stop
        Shares of the final value of ∫a² dt, from 0 to 1.

    Returns
    -------
    slice
        Of the samples, for use as an index. Its length is the significant duration.

    Examples
    --------
    >>> import hybridlab as hl
    >>> record = hl.load_record("Gilroy")
    >>> strong = record[hl.arias_window(record)]
    >>> print(f"{strong.time[-1] - strong.time[0]:.1f} s")
    6.4 s
    """
    shares = [check_number("start", start, 0, 1), check_number("stop", stop, start, 1)]
    intensity = np.cumsum(check_series("values", values) ** 2)
    first, last = np.searchsorted(intensity, intensity[-1] * np.array(shares))
    return slice(int(first), int(last) + 1)
