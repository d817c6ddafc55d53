"""Laboratory tests of a damper."""

import json
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from hybridlab.arrays import Array
from hybridlab.errors import InputError, check_choice, check_count, check_positive, naming
from hybridlab.laboratory.tables.headings import is_time
from hybridlab.laboratory.tables.table import Table, read_table
from hybridlab.laboratory.tables.text import read_content, read_pages
from hybridlab.laboratory.tables.timestamps import even_clock, even_step, stated_step
from hybridlab.quantities import unit_size
from hybridlab.rigs.dampers.measurement import DamperTest
from hybridlab.units import INCH, KIP, LBF

QUANTITIES = {"time": "time", "deformation": "length", "force": "force", "tension": "force"}
COLUMNS = ("time", "deformation", "force", "tension_1", "tension_2")


def read_damper_test(
    path: str | Path,
    units: Mapping[str, str] | None = None,
    columns: Mapping[str, str | int] | None = None,
    decimal: str | None = None,
    dt: float | None = None,
) -> DamperTest:
    """Read a damper's test from a table, such as an MTS, Instron or LabVIEW export.

    Parameters
    ----------
    path
        A text, CSV or Excel file.
    units
        Of `"time"`, `"deformation"`, `"force"` and `"tension"`, where the file does not state
        them: for example `{"time": "s", "deformation": "mm", "force": "kN"}`. A unit that
        disagrees with the file's is refused.
    columns
        The headings, where they differ from `time`, `deformation`, `force`, `tension_1` (taut under
        a negative force) and `tension_2`: for example `{"force": "Load"}`. Or every column's place
        from 1: `{"time": 1, "deformation": 2, "force": 3}`.
    decimal
        `"."` or `","`, if the numbers themselves do not tell.
    dt
        The time step in s, if the file has no column of time and its header gives none.

    Returns
    -------
    DamperTest
        The step in s, the deformation in m, and the force and any band tensions in N.

    Warns
    -----
    UserWarning
        If extra or repeated samples had to be put on an even clock. A pause is refused.

    Examples
    --------
    >>> import hybridlab as hl
    >>> from pathlib import Path
    >>> _ = Path("run.csv").write_text("Time,Stroke,Load\\ns,mm,kN\\n0,0,0\\n0.01,0.5,1.5\\n")
    >>> test = hl.read_damper_test("run.csv", columns={"deformation": "Stroke", "force": "Load"})
    >>> print(test.dt, test.deformation.max(), test.force.max())
    0.01 0.0005 1500.0
    """
    if not isinstance(units, Mapping | None) or not isinstance(columns, Mapping | None):
        raise InputError('units and columns are mappings, such as {"force": "kN"}')
    units = {check_choice("quantity", name, QUANTITIES): own for name, own in (units or {}).items()}
    columns = {check_choice("column", name, COLUMNS): own for name, own in (columns or {}).items()}
    dt = None if dt is None else check_positive("dt", dt)
    with naming(path):
        pages = read_pages(read_content(path), decimal)
        by_heading = all(isinstance(own, str) for own in columns.values())
        tensions = "tension" in units or "tension_1" in columns or "tension_2" in columns
        find = _by_heading if by_heading else _by_place
        table, places = find(pages, columns, tensions, decimal)
        if len(table.rows) < 2:
            raise InputError("it holds fewer than two rows of numbers")
        series = [
            table.numbers(places[name], f"the {name}") * _unit(table, places[name], name, units)
            for name in COLUMNS[1:]
            if name in places
        ]
        times = table.cells(places.get("time", table.width))  # LabVIEW may leave them blank
        if any(times):
            time = table.numbers(places["time"], "the time", stamps=True)
            time *= 1.0 if ":" in times[0] else _unit(table, places["time"], "time", units)
            step, series = _evenly(path, time, table.lines, series, dt)
        elif not (step := stated_step(table.above()) or dt or 0.0):
            raise InputError(
                f"it lacks {columns.get('time', 'time')}: name it in columns, or pass dt"
            )
        if dt and abs(dt / step - 1) > 1e-3:
            raise InputError(f"its time step is {step:g} s, not dt={dt:g}")
    deformation, force, *bands = series
    both = np.transpose(bands) if bands else None
    return DamperTest(Path(path).stem, dt or step, deformation, force, both)


def _by_heading(
    pages: list[list[str]], columns: Mapping[str, str | int], tensions: bool, decimal: str | None
) -> tuple[Table, dict[str, int]]:
    headings = {name: str(columns.get(name, name)) for name in COLUMNS}
    needed = [headings[name] for name in COLUMNS[1 : 5 if tensions else 3]]
    spare = [heading for heading in headings.values() if heading not in needed]
    table = read_table(pages, needed, spare, decimal)
    places = {name: table.places[own] for name, own in headings.items() if own in table.places}
    if not {"tension_1", "tension_2"} <= set(places):
        places = {name: place for name, place in places.items() if name in COLUMNS[:3]}
    # Machines have their own names for it, such as Running Time and X_Value.
    if "time" not in places and (times := [i for i, h in enumerate(table.headings) if is_time(h)]):
        places["time"] = times[0]
    if len(set(places.values())) < len(places):
        raise InputError("columns gives two quantities the same heading")
    return table, places


def _by_place(
    pages: list[list[str]], columns: Mapping[str, str | int], tensions: bool, decimal: str | None
) -> tuple[Table, dict[str, int]]:
    names = COLUMNS[0 if "time" in columns else 1 : 5 if tensions else 3]
    places = {name: check_count(f"the column of {name}", columns.get(name)) - 1 for name in names}
    if len(set(places.values())) < len(places):
        raise InputError("columns gives two quantities the same place")
    table = read_table(pages, decimal=decimal)
    if (last := max(places.values()) + 1) > table.width:
        raise InputError(f"it has {table.width} columns, so there is no column {last}")
    return table, places


def _unit(table: Table, place: int, name: str, units: Mapping[str, str]) -> float:
    key, stated = name.partition("_")[0], table.units(place)
    size = unit_size(name, QUANTITIES[key], stated, units.get(key))
    if len(set(stated)) > 1 and not unit_size(name, QUANTITIES[key], stated, None):
        raise InputError(f"it gives its {name} both in {' and '.join(dict.fromkeys(stated))}")
    if name == "time" and table.heading(place) == "X_Value":
        size = size or 1.0  # LabVIEW's time is always in seconds
    if size is None:
        raise InputError(f"it states no unit for its {name}: add that to units, under {key!r}")
    return size


def _evenly(
    path: str | Path, time: Array, lines: list[int], series: list[Array], dt: float | None
) -> tuple[float, list[Array]]:
    """The step and the series, joined by straight lines on an even clock if they are not on one."""
    try:
        return even_step(time, lines, jitter=0.3, expected=dt), series  # loggers stamp a bit late
    except InputError:
        clock = even_clock(time, lines)
    step, last = float(f"{clock[1] - clock[0]:.9g}"), np.append(np.diff(time) > 0, True)
    odd = int(np.abs(np.diff(time) - step).argmax()) + 1
    warnings.warn(
        f"{path}: its time is uneven, as at line {lines[odd]}, so its {len(time)} rows were "
        f"interpolated to {len(clock)} on an even clock with a step of {step:g} s",
        stacklevel=3,
    )
    return step, [np.interp(clock, time[last], values[last]) for values in series]


def read_brfd_test(path: str | Path) -> DamperTest:
    """Read a file of Coble, Huggins, Cao, Ricles and Downey's friction damper dataset."""
    path = Path(path)
    try:
        content = json.loads(path.read_bytes())
        _, deformation, force, _, *tensions = np.array(content["data"], dtype=float).T
        dt, both = content["dt"], np.column_stack(tensions)[:, [0, 1]]
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, IndexError):
        raise InputError(
            f"{path} is not a whole test of the damper dataset: expected JSON with `dt`, "
            "and six columns under `data`"
        ) from None
    return DamperTest(path.stem, dt, INCH * deformation, KIP * force, LBF * both)
