"""What loads a building: a ground motion and forces on its floors, each on a clock of its own."""

from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from hybridlab.arrays import Array, check_array
from hybridlab.errors import InputError, check_number, check_positive, naming
from hybridlab.experiments.records import even_step, resample, unit_of
from hybridlab.simulation.recording import check_length


class History(NamedTuple):
    values: Array  # a row for each sample
    dt: float  # s


def floor_forces(forces: Any, floors: int, record: Any, dt: float | None) -> History:
    """The forces (N) by time and floor. A plain array is on the record's clock, or else on `dt`."""
    if isinstance(forces, xr.DataArray):
        values, step = _by_floor(forces, floors), even_step(forces, "the forces")
        if record is not None and _start(record) != _start(forces):
            raise InputError(
                "the record and the forces must start at the same time: pad the later with zeros"
            )
    elif hasattr(forces, "index") and not isinstance(forces, list | tuple | str):
        raise InputError("forces in a table need labels: give a DataArray by `time` and `floor`")
    else:
        values = check_array("forces", forces)
        if record is not None and values.shape[:1] == record.shape[:1]:
            step = even_step(record, "the record")
        elif dt is not None:
            step = check_positive("dt", dt)
        else:
            raise InputError(
                "forces have no clock: give a DataArray with a `time` coordinate, or an array with "
                "a row for each sample of the record, or for each step of dt="
            )
    values = values[:, None] if values.ndim == 1 else values
    if values.shape[1:] != (floors,) or len(values) < 2:
        raise InputError(
            f"forces need two or more rows, one for each time, and a column for each of the "
            f"{floors} floors; their shape is {values.shape}"
        )
    return History(values, step)


def _by_floor(forces: xr.DataArray, floors: int) -> Array:
    """In newtons. If they name their floors, the others have none."""
    if "floor" in forces.coords and not forces["floor"].ndim:
        forces = forces.expand_dims("floor")
    if "time" not in forces.indexes or set(forces.dims) - {"time", "floor"}:
        raise InputError(
            "forces need the dimensions `time`, with its coordinate, and `floor`; "
            f"they have {', '.join(map(str, forces.dims))}"
        )
    if "floor" in forces.indexes:
        named, every = forces.indexes["floor"], range(1, floors + 1)
        if not named.is_unique or not set(named) <= set(every):
            raise InputError(
                f"the floors are numbered 1 to {floors}, each once; forces has {named.tolist()}"
            )
        forces = forces.reindex(floor=every, fill_value=0)
    with naming("forces"):
        size = unit_of(forces, "force")
    return size * check_array("forces", forces.transpose("time", ...))


def _start(history: xr.DataArray) -> Any:
    time = history["time"]
    if time.dtype.kind == "M":
        return time.values[0]
    if time.dtype.kind == "m":
        return round(time.values[0] / np.timedelta64(1, "s"), 9)
    return round(float(time[0]) * unit_of(time, "time"), 9)


def on_clock(values: Array, own_dt: float, dt: float, rest: float) -> Array:
    """A history at steps of `dt`, and then `rest` seconds of zeros."""
    dt, rest = check_positive("dt", dt), check_number("rest", rest, 0)
    duration = own_dt * len(values)
    if not 1e-6 <= dt < min(1.0, duration):
        raise InputError(f"dt is the time step in seconds, such as 1/1024, and cannot be {dt:g}")
    check_length((duration + rest) / dt, values[0].size)
    if dt != own_dt:
        values = np.apply_along_axis(resample, 0, values, own_dt, dt)
    return padded(values, len(values) + round(rest / dt))


def padded(values: Array, steps: int) -> Array:
    """The history, and then zeros up to so many steps."""
    return np.concatenate([values, np.zeros((steps - len(values), *values.shape[1:]))])
