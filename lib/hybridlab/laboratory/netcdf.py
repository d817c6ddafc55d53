"""Datasets as netCDF files, under any names."""

import json
from pathlib import Path

import xarray as xr

from hybridlab.files import atomic_write

_NAMES = "hybridlab_names"  # the attribute that keeps the names which netCDF cannot


def write_netcdf(dataset: xr.Dataset, path: str | Path) -> None:
    """Replace the file whole, or raise `OSError` and leave it as it was."""
    names = dict.fromkeys([*dataset.variables, *dataset.dims])
    odd = [name for name in names if not isinstance(name, str) or "/" in name or name in ("", ".")]
    stand_ins = {f"{_NAMES}_{i}": name for i, name in enumerate(odd)}
    dataset = dataset.drop_encoding().rename({name: own for own, name in stand_ins.items()})
    if odd:
        dataset = dataset.assign_attrs({_NAMES: json.dumps(stand_ins)})
    checked = {
        name: {"fletcher32": True}
        for name, each in dataset.variables.items()
        if each.dtype == float and each.size > 1
    }
    # In memory first, because HDF5 crashes the process if the disk fills under it.
    content = dataset.to_netcdf(engine="h5netcdf", encoding=checked)
    with atomic_write(path) as draft:
        draft.write_bytes(content)


def read_netcdf(path: str | Path) -> xr.Dataset:
    """What `write_netcdf` was given. HDF5 reports damage by errors of many kinds."""
    dataset = xr.load_dataset(path, engine="h5netcdf", decode_timedelta=False).drop_encoding()
    return dataset.rename(json.loads(dataset.attrs.pop(_NAMES, "{}")))
