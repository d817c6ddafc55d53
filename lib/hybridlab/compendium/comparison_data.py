"""The scores and tables of a comparison's runs, as one Dataset."""

import json
from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from hybridlab.compendium.comparison_plan import Plan, Run
from hybridlab.compendium.job import Job
from hybridlab.compendium.labels import brief, described, identifier, plain
from hybridlab.compendium.notebooks import Notebook
from hybridlab.version import __version__

# A parameter's name ends in its unit.
UNITS = {unit: unit for unit in ("N", "kN", "m", "mm", "s", "ms", "Hz", "g", "t", "kg", "MPa", "A")}
UNITS |= {"Nmm": "N·mm/rad", "percent": "%"}


class Outcome(NamedTuple):
    """What a run gave. One that failed has a `cause`, and neither scores nor tables."""

    run: Run
    job: Job
    cause: str
    warnings: Sequence[str]
    scores: Mapping[str, dict[str, Any]] = MappingProxyType({})  # scorecard rows, with a `value`
    tables: Mapping[str, pd.DataFrame] = MappingProxyType({})


def gather(plan: Plan, outcomes: Sequence[Outcome]) -> xr.Dataset:
    """With several notebooks, each one's variables begin with its name."""
    parts: list[xr.Dataset] = []
    for notebook in plan.notebooks:
        prefix = f"{identifier(notebook.name)}_" if len(plan.notebooks) > 1 else ""
        axes = plan.axes(notebook)
        part = xr.Dataset(coords={name: _coordinate(notebook, name, axes[name]) for name in axes})
        own = [each for each in outcomes if each.run.notebook is notebook]
        for label, values, attrs in _quantities(own):
            name = identifier(prefix + label, part.variables)
            rows = [f"{prefix}{attrs['table']}_row"] if "table" in attrs else []
            values = np.reshape(values, [*map(len, axes.values()), *np.shape(values)[1:]])
            part[name] = [*axes, *rows], values, attrs | {"notebook": notebook.name}
            if rows and values.dtype.kind == "U":
                sound = values.reshape(len(own), -1)[[not each.cause for each in own]]
                if (sound == sound[0]).all():  # these are the names of the rows
                    part = part.drop_vars(name).assign_coords({name: (rows, sound[0], attrs)})
        parts.append(part)
    return xr.merge(parts, join="outer", compat="no_conflicts").assign_attrs(
        format="hybridlab comparison",
        format_version=1,
        hybridlab_version=__version__,
        records=plan.records,
        fixed=json.dumps(plan.fixed),
    )


def _coordinate(notebook: Notebook, name: str, values: list[Any]) -> xr.Variable:
    numbers = all(type(value) in (int, float) for value in values)
    attrs = {"long_name": name, "meaning": notebook.meanings[name]}
    attrs["units"] = UNITS.get(name.rpartition("_")[2], "1") if "_" in name else "1"
    return xr.Variable(name, values if numbers else [_text(value) for value in values], attrs)


def _text(value: object) -> str:
    return brief(value).encode(errors="backslashreplace").decode()


def _quantities(runs: Sequence[Outcome]) -> Iterator[tuple[str, Any, dict[str, str]]]:
    """The name, the value in each run, and the attributes, of everything that any run gave."""
    yield "failed", [bool(each.cause) for each in runs], described("whether the run failed")
    yield "failure", [each.cause for each in runs], described("why it failed")
    for quantity, row in {k: v for each in runs for k, v in each.scores.items()}.items():
        values = [each.scores.get(quantity, {}).get("value", np.nan) for each in runs]
        attrs = described(quantity) | {"score": quantity, "evidence": row["evidence"]}
        yield attrs["long_name"], values, attrs | {"theirs": row["theirs"]}
    for name in dict.fromkeys(name for each in runs for name in each.tables):
        tables = [each.tables.get(name, pd.DataFrame()).reset_index(drop=True) for each in runs]
        rows = range(max(map(len, tables)))
        for column in dict.fromkeys(column for table in tables for column in table.columns):
            cells = [table.reindex(index=rows, columns=[column]).iloc[:, 0] for table in tables]
            whole = pd.concat([each.astype(object) for each in cells]).infer_objects()
            if pd.api.types.is_numeric_dtype(whole):
                values = whole.astype(float).to_list()
            else:
                values = ["" if pd.isna(cell) is True else _text(cell) for cell in whole]
            attrs = described(plain(str(column))) | {"table": identifier(name)}
            yield f"{name} {attrs['long_name']}", np.reshape(values, (len(runs), -1)), attrs
