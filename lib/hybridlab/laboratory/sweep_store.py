"""The folder in which a sweep keeps its finished cases.

It holds a manifest, and for each case a netCDF file with its SHA-256 digest beside it. Each version
of the experiment's code has files of its own, told apart by a prefix that the manifest lists.
"""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

import xarray as xr

from hybridlab.errors import InputError, warn
from hybridlab.files import atomic_write
from hybridlab.laboratory import fingerprints
from hybridlab.laboratory.files import check_writable, sha256
from hybridlab.laboratory.netcdf import read_netcdf, write_netcdf
from hybridlab.stored import read_stored, write_stored

Case: TypeAlias = dict[str, Any]
MANIFEST = "sweep.json"


class SweepStore:
    """Opens or creates the folder, and refuses one that holds another experiment's cases.

    `run` gives a case's result afresh, in case the stored ones must be checked.
    """

    def __init__(
        self,
        folder: str | Path,
        experiment: Callable[..., Any],
        cases: Sequence[Case],
        run: Callable[[Case], object],
    ) -> None:
        self._folder, self._experiment, self._prefix = Path(folder), experiment, ""
        check_writable(self._folder)
        name = fingerprints.name(experiment)
        manifest: dict[str, Any] = {"experiment": name}
        if (self._folder / MANIFEST).exists():
            with read_stored(self._folder / MANIFEST, "sweep") as (_, manifest):
                manifest["experiment"] = str(manifest["experiment"])
        held, settings = manifest["experiment"], manifest.get("settings", [])
        # Release 0.1.0 kept the name alone.
        same = held == name and (not settings or fingerprints.settings(experiment) in settings)
        if not same and manifest["version"] == 1 and held.split()[0] == name.split()[0]:
            # That version hashed our own objects with the paths that their classes then had.
            same = fingerprints.holds_our_objects(experiment) and self._repeats(cases, run)
        if not same:
            other = f"{held}, not of {name}" if held != name else f"{name}, with other settings"
            raise InputError(f"{folder} holds a sweep of {other}: choose another folder")
        # Version 1 knew no code, so its cases are taken for those of the code that opens it.
        code, known = fingerprints.code(experiment), manifest.get("code", {})
        self._prefix = known.get(code, f"{code}-" if known else "")
        self._manifest: dict[str, Any] = {"experiment": name, "settings": settings, "code": known}
        self.note_state()

    def note_state(self) -> None:
        """An experiment that has counted its calls or filled a cache is still the same one."""
        before = json.dumps(self._manifest)
        self._manifest["code"].setdefault(fingerprints.code(self._experiment), self._prefix)
        if (settings := fingerprints.settings(self._experiment)) not in self._manifest["settings"]:
            self._manifest["settings"].append(settings)
        if json.dumps(self._manifest) != before:
            write_stored(self._folder / MANIFEST, "sweep", self._manifest)

    def read(self, case: Case) -> xr.Dataset | None:
        """The case's result, if it is kept."""
        path = self._path(case)
        if not path.exists():
            return None
        digest = path.with_suffix(".sha256")  # release 0.1.0 wrote none
        with suppress(Exception):
            if not digest.exists() or digest.read_text("ascii") == sha256(path):
                return read_netcdf(path)
        warn(f"{path} is damaged, so its case runs again")
        return None

    def write(self, case: Case, result: xr.Dataset) -> None:
        """Keep a result. One that cannot be kept costs a warning, since the sweep returns it."""
        try:
            write_netcdf(result, path := self._path(case))
            with atomic_write(path.with_suffix(".sha256")) as draft:
                draft.write_text(sha256(path), "ascii")
        except (OSError, TypeError, ValueError) as error:
            warn(f"the case {case} could not be stored, so keep the sweep's result: {error}")

    def _repeats(self, cases: Sequence[Case], run: Callable[[Case], object]) -> bool:
        """Whether the first and the last of the stored cases come out the same again."""
        kept = [case for case in cases if self._path(case).exists()]
        try:
            for case in kept[:: max(len(kept) - 1, 1)]:
                xr.testing.assert_allclose(run(case), self.read(case), rtol=1e-7, atol=0)
        except (AssertionError, TypeError):
            return False
        return bool(kept)

    def _path(self, case: Case) -> Path:
        # By its values and not its place, so that the grid may grow. 2 and 2.0 are one value.
        values = {k: v if isinstance(v, str) or v % 1 else int(v) for k, v in case.items()}
        digest = hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()
        return self._folder / f"{self._prefix}{digest[:20]}.nc"
