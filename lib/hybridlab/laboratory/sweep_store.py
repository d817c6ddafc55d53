"""The folder in which a sweep keeps its finished cases.

It holds a manifest, and for each case a netCDF file with its SHA-256 digest beside it.
"""

import hashlib
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, TypeAlias

import joblib
import xarray as xr

from hybridlab.errors import InputError, warn
from hybridlab.files import atomic_write, check_writable, sha256
from hybridlab.stored import VERSIONS, check_version

Case: TypeAlias = dict[str, Any]
FORMAT, VERSION = "hybridlab sweep", VERSIONS["sweep"]


class SweepStore:
    """Opens or creates the folder, and refuses one that holds another experiment's cases."""

    def __init__(self, folder: str | Path, experiment: Callable[..., Any]) -> None:
        self._folder, self._experiment = Path(folder), experiment
        check_writable(self._folder)
        path, name = self._folder / "sweep.json", _identify(experiment)
        self._manifest: dict[str, Any] = {"format": FORMAT, "version": VERSION, "experiment": name}
        if not path.exists():
            self._note_settings()
        try:
            manifest = json.loads(path.read_bytes())
            ours = manifest["format"] == FORMAT
        except (OSError, ValueError, KeyError, TypeError):
            ours = False
        if not ours:
            raise InputError(f"{path} is not the manifest of a hybridlab sweep")
        check_version(path, "sweep", manifest.get("version"))
        if manifest.get("experiment") != name:
            raise InputError(
                f"{folder} holds a sweep of {manifest.get('experiment')}, not of {name}: "
                "choose another folder"
            )
        self._manifest = manifest
        if "settings" not in manifest:  # release 0.1.0 kept the name alone
            if "<" in name or not isinstance(experiment, FunctionType | partial):
                warn(f"{folder} is taken for a sweep of this very {name}, by its name alone")
        elif self._fingerprint() not in manifest["settings"]:
            raise InputError(
                f"{folder} holds a sweep of another {name}, or of this one with other settings: "
                f'choose another folder. If its results still hold, delete "settings" from {path}'
            )
        self._note_settings()

    def __enter__(self) -> None:
        pass

    def __exit__(self, *error: object) -> None:
        # An experiment that counts its calls or fills a cache is still the same experiment.
        with suppress(OSError):
            self._note_settings()

    def _fingerprint(self) -> str:
        return hashlib.sha256(json.dumps(_settings(self._experiment)).encode()).hexdigest()[:20]

    def _note_settings(self) -> None:
        known, now = self._manifest.setdefault("settings", []), self._fingerprint()
        if now not in known:
            known.append(now)
            with atomic_write(self._folder / "sweep.json") as draft:
                draft.write_text(json.dumps(self._manifest), encoding="utf-8")

    def read(self, case: Case) -> xr.Dataset | None:
        """The case's result, if it is kept."""
        path = self._path(case)
        if not path.exists():
            return None
        digest = path.with_suffix(".sha256")  # release 0.1.0 wrote none
        with suppress(Exception):  # HDF5 reports damage by errors of many kinds
            if not digest.exists() or digest.read_text("ascii") == sha256(path):
                result = xr.load_dataset(path, engine="h5netcdf", decode_timedelta=False)
                return result.drop_encoding()
        warn(f"{path} is damaged, so its case runs again")
        return None

    def write(self, case: Case, result: xr.Dataset) -> None:
        """Keep a result. One that cannot be kept costs a warning, and not the sweep."""
        try:
            path = self._path(case)
            with atomic_write(path) as draft, atomic_write(path.with_suffix(".sha256")) as digest:
                result.to_netcdf(draft, engine="h5netcdf")
                digest.write_text(sha256(draft), "ascii")
        except (OSError, TypeError, ValueError) as error:
            warn(f"the case {case} could not be stored: {error}")

    def _path(self, case: Case) -> Path:
        # By its values and not its place, so that the grid may grow. 2 and 2.0 are one value.
        values = {k: v if isinstance(v, str) or v % 1 else int(v) for k, v in case.items()}
        digest = hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()
        return self._folder / f"{digest[:20]}.nc"


def _identify(experiment: Callable[..., Any]) -> str:
    """Its name, and any arguments bound to it."""
    if isinstance(experiment, partial):
        bound = _hash((experiment.args, experiment.keywords))
        return f"{_identify(experiment.func)} with arguments {bound}"
    return getattr(experiment, "__qualname__", type(experiment).__qualname__)


def _hash(thing: Any) -> str | None:
    """None if it cannot be pickled, as a lambda or an open file cannot."""
    try:
        return joblib.hash(thing)
    except Exception:
        return None


def _settings(thing: Any, within: tuple[int, ...] = ()) -> Any:
    """What tells it from another of its name: a closure's values, an object's attributes.

    A named function's code is left out, so that a fault in it can be mended. A lambda has no name,
    so its code counts, and the global values that it names.
    """
    if id(thing) in within or isinstance(thing, ModuleType | type):
        return getattr(thing, "__name__", None)
    if isinstance(thing, FunctionType):
        members: list[Any] = [thing.__qualname__, thing.__defaults__, thing.__kwdefaults__]
        for cell in thing.__closure__ or ():
            with suppress(ValueError):  # a variable that has no value yet
                members.append(cell.cell_contents)
        if thing.__name__ == "<lambda>":
            members += [thing.__code__, *map(thing.__globals__.get, thing.__code__.co_names)]
    elif isinstance(thing, CodeType):
        members = [thing.co_code, thing.co_consts, thing.co_names]
    elif isinstance(thing, MethodType):
        members = [thing.__func__, thing.__self__]
    elif isinstance(thing, partial):
        members = [thing.func, thing.args, thing.keywords]
    elif callable(thing) and hasattr(thing, "__wrapped__"):  # it is cached, or compiled
        members = [thing.__wrapped__]
    elif isinstance(thing, Mapping) and not isinstance(thing, xr.Dataset):
        members = sorted(thing.items(), key=lambda item: repr(item[0]))
    elif isinstance(thing, list | tuple):
        members = list(thing)
    elif digest := _hash(thing):
        return digest
    else:
        members = [type(thing), getattr(thing, "__dict__", None)]
    return [_settings(member, (*within, id(thing))) for member in members]
