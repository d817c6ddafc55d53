"""The bundled accelerograms, and the part that each plays in the damper paper."""

import csv
import os
import re
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from hybridlab.errors import InputError, check_choice, check_count
from hybridlab.experiments.records import make_record
from hybridlab.files import bundled
from hybridlab.laboratory.external import external_file
from hybridlab.laboratory.records.reader import read_record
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
# The paper names no components; these are each record's first.
ORIGINALS = {
    "Kobe": ("RSN1108_KOBE_KBU000.AT2", "Kobe University, Kobe 1995 (RSN 1108)"),
    "Tabas": ("RSN143_TABAS_TAB-L1.AT2", "Tabas, Tabas 1978 (RSN 143)"),
    "Hollister": ("RSN778_LOMAP_HDA165.AT2", "Hollister Diff. Array, Loma Prieta 1989 (RSN 778)"),
    "Ferndale": ("RSN20_NCALIF.FH_H-FRN044.AT2", "Ferndale City Hall, N. California 1954 (RSN 20)"),
    "Emeryville": ("RSN758_LOMAP_EMY260.AT2", "Emeryville, Loma Prieta 1989 (RSN 758)"),
}
_SECOND_COMPONENTS = {
    "Kobe": "RSN1108_KOBE_KBU090.AT2",
    "Tabas": "RSN143_TABAS_TAB-T1.AT2",
    "Hollister": "RSN778_LOMAP_HDA255.AT2",
    "Ferndale": "RSN20_NCALIF.FH_H-FRN314.AT2",
    "Emeryville": "RSN758_LOMAP_EMY350.AT2",
}
OPTIONS = {"units": str, "dt": float, "channel": int}
EDITIONS = ("bundled", "paper")

# Split by station: none of these stations is among the stand-ins.
_TRAINING_STATIONS = (68, 160, 174, 181, 182, 721, 723, 725, 753, 802, 825, 900, 1004)
TRAINING = (*(f"RSN{rsn}a" for rsn in _TRAINING_STATIONS), "RSN160b")
# Other components from the training stations: for watching a training and comparing recipes.
DEVELOPMENT = ("RSN174b", "RSN753b", "RSN1004b")


@cache
def catalogue() -> dict[str, dict[str, str]]:
    """Event, station, owner and component of each bundled record, by name."""
    with bundled("data", "records.csv").open(encoding="utf-8") as file:
        return {row["name"]: row for row in csv.DictReader(file)}


def split_options(name: str) -> tuple[str, dict[str, Any]]:
    """Part `"quake.txt, units=g, dt=0.02"` into the path and the arguments of `read_record`."""
    path, *settings = re.split(r"\s*,\s*(?=\w+\s*=)", name)
    if os.path.isfile(name):
        return name, {}
    options = {}
    for key, _, text in (map(str.strip, setting.partition("=")) for setting in settings):
        try:
            options[key] = OPTIONS[check_choice("option", key, OPTIONS)](text.strip("\"'"))
        except ValueError as error:
            raise InputError(f"cannot use {key}={text} for {path}: {error}") from None
    return path, options


def load_record(name: str | Path, edition: str = "bundled", component: int = 1) -> xr.DataArray:
    """One of the paper's records, a bundled one, or a user's file.

    Parameters
    ----------
    name
        One of the paper's records (`"Kobe"`, `"Tabas"`, `"Hollister"`, `"Gilroy"`, `"Ferndale"`,
        and its journal version's `"Emeryville"`), a bundled one (`"RSN829a"`), or a path. What a
        file does not state follows its path, so that one parameter of a notebook holds it all:
        `"quake.txt, units=g, dt=0.02, channel=2"`.
    edition
        `"bundled"` gives a stand-in for the paper's record, and says so in its title. `"paper"`
        gives the record itself, from the files that `hybridlab fetch` brings.
    component
        Which horizontal component of one of the paper's records, 1 or 2. A bundled record's name
        ends in its component, a or b, and a file takes `channel=`.

    Returns
    -------
    xarray.DataArray
        The ground acceleration in m/s² against `time` in s, unscaled, with a `title`.

    Examples
    --------
    >>> import hybridlab as hl
    >>> hl.load_record("Ferndale").title
    'Rio Dell Overpass, Cape Mendocino 1992 (RSN 829), standing in for Ferndale'
    >>> hl.load_record("Gilroy", component=2).component
    'G03090'
    """
    name, options = split_options(str(name))
    if check_count("component", component) > 2:
        raise InputError(f"component must be 1 or 2, not {component}")
    second = ", second component" if component == 2 else ""
    if second and name not in STAND_INS:
        raise InputError(
            f"component=2 is for {', '.join(STAND_INS)}, and not for {name}. A bundled record's "
            "name ends in its component, a or b, and a file takes channel= after its path"
        )
    if check_choice("edition of the records", edition, EDITIONS) == "paper" and name in ORIGINALS:
        file, title = ORIGINALS[name]
        path = external_file(f"records/{_SECOND_COMPONENTS[name] if second else file}")
        return read_record(path, units="g").assign_attrs(title=title + second)
    names = [*STAND_INS, *catalogue()]
    if options or (name not in names and (re.search(r"[./\\~]", name) or os.path.isfile(name))):
        try:
            return read_record(name, **options)
        except InputError as error:
            if not re.search(r"\bpass (units|dt|channel)", str(error)):
                raise
            example = f"{name}, units=g, dt=0.02, channel=1"
            raise InputError(f'{error}. Options follow the path, as in "{example}"') from None
    try:
        row = catalogue()[STAND_INS.get(check_choice("record", name, names), name)]
    except InputError as error:
        raise InputError(f"{error}. Nor is there a file of that name in {Path.cwd()}") from None
    if second:
        row = catalogue()[f"RSN{row['rsn']}b"]
    title = f"{row['station']}, {row['event'].split('-')[0]} {row['year']} (RSN {row['rsn']})"
    title += second
    if name in ORIGINALS:
        title += f", standing in for {name}"
    with np.load(bundled("data", "records.npz")) as records:
        values = G * records[row["name"]].astype(float)
    return make_record(values, float(row["dt_s"]), title, component=row["component"])
