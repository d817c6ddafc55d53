"""Laboratory tests of a damper."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from hybridlab.errors import InputError, check_choice, check_count, check_positive, naming, warn
from hybridlab.laboratory.tables.clock import even_step, on_even_clock
from hybridlab.laboratory.tables.headings import is_time
from hybridlab.laboratory.tables.statements import named_units, scaling, stated_step
from hybridlab.laboratory.tables.table import Table, read_table
from hybridlab.laboratory.tables.text import Page, read_content, read_pages
from hybridlab.quantities import unit_size
from hybridlab.rigs.dampers.measurement import DamperTest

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
        disagrees with the file's is refused. If its header speaks of scaling or converting, they
        must say what the numbers are as they stand.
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
        If unevenly stamped rows were put on an even clock, which keeps their peaks.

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
        pages = read_pages(read_content(path))
        tensions = "tension" in units or "tension_1" in columns or "tension_2" in columns
        find = _by_heading if all(isinstance(own, str) for own in columns.values()) else _by_place
        table, places = find(pages, columns, COLUMNS[1 : 5 if tensions else 3], decimal)
        if len(set(places.values())) < len(places):
            raise InputError("columns gives two quantities the same place or heading")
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
            if not (step := even_step(time, dt)):
                step, series = on_even_clock(time, table.lines, series)
                warn(f"{path}: its time is uneven, so it was put on an even clock of {step:g} s")
        elif not (step := stated_step(table.above() + table.among()) or dt):
            raise InputError(
                f"it lacks {columns.get('time', 'time')}: name it in columns, or pass dt"
            )
        if dt and abs(dt / step - 1) > 1e-3:
            raise InputError(f"its time step is {step:g} s, not dt={dt:g}")
    deformation, force, *bands = series
    both = np.transpose(bands) if bands else None
    return DamperTest(Path(path).stem, dt or step, deformation, force, both)


def _by_heading(
    pages: list[Page], columns: Mapping[str, str | int], names: Sequence[str], decimal: str | None
) -> tuple[Table, dict[str, int]]:
    headings = {name: str(columns.get(name, name)) for name in COLUMNS}
    needed = [headings[name] for name in names]
    spare = [heading for heading in headings.values() if heading not in needed]
    table = read_table(pages, needed, spare, decimal)
    places = {name: table.places[own] for name, own in headings.items() if own in table.places}
    if not {"tension_1", "tension_2"} <= set(places):
        places = {name: place for name, place in places.items() if name in COLUMNS[:3]}
    # Machines have their own names for it, such as Running Time and X_Value.
    if "time" not in places and (times := [i for i, h in enumerate(table.headings) if is_time(h)]):
        places["time"] = times[0]
    return table, places


def _by_place(
    pages: list[Page], columns: Mapping[str, str | int], names: Sequence[str], decimal: str | None
) -> tuple[Table, dict[str, int]]:
    names = ["time", *names] if "time" in columns else names
    places = {name: check_count(f"the column of {name}", columns.get(name)) - 1 for name in names}
    table = read_table(pages, decimal=decimal)
    if (last := max(places.values()) + 1) > table.width:
        raise InputError(f"it has {table.width} columns, so there is no column {last}")
    return table, places


def _unit(table: Table, place: int, name: str, units: Mapping[str, str]) -> float:
    """The size of a column's unit. A sentence in the preamble can gainsay one, but not give it."""
    key, stated = name.partition("_")[0], table.units(place)
    quantity, given = QUANTITIES[key], units.get(key)
    if name == "time" and table.heading(place) == "X_Value" and not (stated or given):
        return 1.0  # LabVIEW's time is always in seconds
    named = named_units(table.preamble(), quantity)
    if given:
        return unit_size(key, quantity, stated or named, given)
    doubt = scaling(table.above() + table.among())
    return unit_size(key, quantity, stated + named if stated else [], None, doubt)
