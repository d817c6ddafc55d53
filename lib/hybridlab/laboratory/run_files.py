"""Save a run for later, or for other programs, and open it again."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from scipy.io import savemat

from hybridlab.errors import InputError
from hybridlab.files import atomic_write
from hybridlab.laboratory.files import write_csv
from hybridlab.laboratory.netcdf import read_netcdf, write_netcdf
from hybridlab.laboratory.run_log import HEADER, STEPS, read_log
from hybridlab.simulation.recording import storable
from hybridlab.stored import VERSIONS, check_version

STAMP = {"format": "hybridlab run", "format_version": VERSIONS["run"]}
_OWN = "hybridlab_run_"  # put before an attribute of the run that has a name of the stamp's


def save_run(run: xr.Dataset, path: str | Path) -> None:
    """Write a run in the format that the path's suffix names. A file of that name is replaced.

    Parameters
    ----------
    run : xarray.Dataset
        The result of a simulation, the `history` of a stopped one, or a selection from either.
    path
        `.nc` is netCDF, which keeps everything and which `open_run` opens. The other two are for
        other programs. `.csv` is a flat table with a row per step and headings such as
        "sway_3 (m)". `.mat` gives MATLAB each history, and the structures `units` and `attrs`;
        a history with one of those two names gets an underscore after it.

    Examples
    --------
    >>> import hybridlab as hl
    >>> run = hl.shake(hl.ShearBuilding([2e4], [8e6], [3.0]), hl.load_record("Gilroy")[:200])
    >>> hl.save_run(run[["sway", "drift"]], "run.csv")
    >>> with open("run.csv", encoding="utf-8-sig") as table:
    ...     print(table.readline())
    time (s),sway_1 (m),drift_1 (1)
    """
    if not isinstance(run, xr.Dataset):
        raise InputError(f"a run is a Dataset, such as run[['sway']], not a {type(run).__name__}")
    writers = {".nc": _write_netcdf, ".csv": _write_table, ".mat": _write_matlab}
    suffix = Path(path).suffix.lower()
    if suffix not in writers:
        raise InputError(f"the name {path} must end in .nc, .csv or .mat")
    try:
        writers[suffix](run, Path(path))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot write {path}: {error}") from None


def open_run(path: str | Path) -> xr.Dataset:
    """Open a run that `save_run` wrote as netCDF, or the folder that a run had as its `log`.

    Parameters
    ----------
    path
        A log may be that of a run which was killed, or is still going.

    Returns
    -------
    xarray.Dataset
        What the run returned. If the log ends early, the attribute `outcome` says so.

    Examples
    --------
    >>> import hybridlab as hl
    >>> building, record = hl.ShearBuilding([2e4], [8e6], [3.0]), hl.load_record("Gilroy")[:200]
    >>> run = hl.shake(building, record, log="first-test")
    >>> hl.open_run("first-test")["sway"].equals(run["sway"])
    True
    """
    path = Path(path)
    if not path.exists():
        raise InputError(f"there is no run at {path}")
    if path.is_dir() or path.name in (HEADER, STEPS):
        return read_log(path if path.is_dir() else path.parent)
    try:
        run = read_netcdf(path)
    except Exception as error:  # HDF5 reports damage by errors of many kinds
        raise InputError(f"{path} is damaged, or is no run saved as .nc: {error}") from None
    if run.attrs.pop("format", None) != STAMP["format"]:
        raise InputError(f"{path} was not written by save_run: try xarray.load_dataset")
    run.attrs = storable(run.attrs)
    check_version(path, "run", run.attrs.pop("format_version", None))
    run.attrs = {name.removeprefix(_OWN): value for name, value in run.attrs.items()}
    return run


def _stamped(run: xr.Dataset) -> dict[str, Any]:
    attrs = storable(run.attrs).items()
    return {_OWN * (name in STAMP) + name: value for name, value in attrs} | STAMP


def _write_netcdf(run: xr.Dataset, path: Path) -> None:
    write_netcdf(run.drop_attrs(deep=False).assign_attrs(_stamped(run)), path)


def _write_table(run: xr.Dataset, path: Path) -> None:
    if "time" not in run.dims:
        raise InputError("a table has a row per step, and this run has no dimension `time`")
    headings, columns = [], []
    for name in ("time", *run.data_vars):
        history = run[name].broadcast_like(run["time"]).transpose("time", ...)
        units = f" ({history.attrs['units']})" if "units" in history.attrs else ""
        # Floors go by their numbers. Degrees of freedom have none, and count from 1 like them.
        labels = [
            history[dim].values if dim in history.coords else range(1, history.sizes[dim] + 1)
            for dim in history.dims[1:]
        ]
        for place in np.ndindex(history.shape[1:]):
            words = [str(name), *(str(along[i]) for along, i in zip(labels, place, strict=True))]
            headings.append("_".join(words) + units)
            columns.append(history.values[:, *place].tolist())
    write_csv(path, [headings, *zip(*columns, strict=True)], for_excel=True)


def _write_matlab(run: xr.Dataset, path: Path) -> None:
    histories = _for_matlab(run.variables, taken=("units", "attrs"))
    content = {name: each.values for name, each in histories.items()}
    content["units"] = {name: each.attrs.get("units", "") for name, each in histories.items()}
    content["attrs"] = _for_matlab(_stamped(run))
    with atomic_write(path) as draft:
        savemat(draft, content, long_field_names=True, oned_as="column")


def _for_matlab(entries: Mapping[Any, Any], taken: tuple[str, ...] = ()) -> dict[str, Any]:
    """The entries under names that MATLAB allows. One that is `taken` gets an underscore."""
    names = [re.sub(r"^(?![a-zA-Z])", "x", str(name)) + "_" * (name in taken) for name in entries]
    names = [re.sub(r"\W", "_", name, flags=re.ASCII)[:63] for name in names]
    if len(set(names)) < len(names):
        raise InputError("two names are alike in MATLAB's alphabet: rename a part")
    return dict(zip(names, entries.values(), strict=True))
