"""A record by its name: one of the damper paper's, a bundled one, or a user's file."""

import os
import re
from pathlib import Path
from typing import Any

import xarray as xr

from hybridlab.errors import InputError, check_choice, check_count
from hybridlab.experiments.records import STAND_INS, bundled_record, catalogue
from hybridlab.laboratory.external import PEER, external_file
from hybridlab.laboratory.records.reader import read_record
from hybridlab.quantities import MissingOption

# The paper names no components; these are each record's first.
ORIGINALS = {
    "Kobe": ("RSN1108_KOBE_KBU000.AT2", "Kobe University, Kobe 1995 (RSN 1108)"),
    "Tabas": ("RSN143_TABAS_TAB-L1.AT2", "Tabas, Tabas 1978 (RSN 143)"),
    "Hollister": ("RSN778_LOMAP_HDA165.AT2", "Hollister Diff. Array, Loma Prieta 1989 (RSN 778)"),
    "Ferndale": ("RSN20_NCALIF.FH_H-FRN044.AT2", "Ferndale City Hall, N. California 1954 (RSN 20)"),
    "Emeryville": ("RSN758_LOMAP_EMY260.AT2", "Emeryville, Loma Prieta 1989 (RSN 758)"),
}
OPTIONS = {"units": str, "dt": float, "channel": int}
EDITIONS = ("bundled", "paper")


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
        components = [each for each in PEER if each.startswith(f"records/{file.split('_')[0]}_")]
        path = external_file(components[component - 1])
        return read_record(path, units="g").assign_attrs(title=title + second)
    names = [*STAND_INS, *catalogue()]
    if options or (name not in names and (re.search(r"[./\\~]", name) or os.path.isfile(name))):
        try:
            return read_record(name, **options)
        except MissingOption as error:
            example = f"{name}, units=g, dt=0.02, channel=1"
            raise InputError(f'{error}. Options follow the path, as in "{example}"') from None
    try:
        check_choice("record", name, names)
    except InputError as error:
        raise InputError(
            f"{error}. Nor is there a file of that name in {Path.cwd()}. "
            f"The records are {', '.join(names)}"
        ) from None
    return bundled_record(name, component)
