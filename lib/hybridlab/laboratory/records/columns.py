"""Accelerograms as plain numbers: which columns are clocks, and which are channels."""

import re
from dataclasses import replace
from functools import partial

import numpy as np

from hybridlab.arrays import Array
from hybridlab.errors import InputError
from hybridlab.laboratory.records.statements import Channel, Header, read_header
from hybridlab.laboratory.tables.headings import COMPONENT, INDEX, OTHERS, is_time
from hybridlab.laboratory.tables.table import UNKNOWN_FORM, Table
from hybridlab.laboratory.tables.text import uncommented
from hybridlab.laboratory.tables.timestamps import even_step, is_clock
from hybridlab.quantities import UNITS, split_heading, symbol, tidy, unit_size

MOST_COLUMNS = 200  # more can only be one series, running along its lines
_UNIT_LIKE = re.compile(r"[a-zµμ]+|.*[/%^].*|m?V|LSB|k?Hz|.*[ -]g|[x×*] ?10.*")
_NEXT_SERIES = re.compile(r"(?i) *[#%!/]\W*(chan\w*\W+\d|component|velocity|displacement)")


def column_channels(table: Table, dt: float | None, along_lines: bool) -> list[Channel]:
    """The table's series: one for each column beside the time, or all its values in turn."""
    _check_is_record(table, dt)
    table, header = _in_pairs(table), read_header(table.above())
    if table.width <= MOST_COLUMNS and len(table.rows) > 1:
        clocks = _clocks(table, dt or header.step)
        if clocks or (not along_lines and _side_by_side(table, header)):
            _check_count(header, len(table.rows), table)
            # A heading speaks for its own column, and the other lines for all.
            common = read_header(
                x for x in table.above() if x[0] < table.top + (not table.headings)
            )
            common.step = _step(table, clocks[0], header, dt) if clocks else header.step
            filled = [i for i in range(table.width) if i not in clocks and any(table.cells(i))]
            if not (channels := {i: _channel(table, i, common) for i in filled}):
                raise InputError("it has a column of time, but none of acceleration")
            # Beside a column that is headed as an acceleration, one of temperatures is no channel.
            headed = [c for i, c in channels.items() if _is_headed(table, i) and not c.header.other]
            # With no clock, the headings may be a title with a comma in it, so the caller is asked.
            bare = [i for i in filled if len(table.sample(i)) and not table.units(i)]
            sure = clocks or all(_is_headed(table, i) for i in bare)
            return headed if headed and sure else list(channels.values())
    _check_count(header, sum(map(len, table.rows)), table)
    return [Channel(header, partial(table.numbers, None))]


def _check_is_record(table: Table, dt: float | None) -> None:
    """Refuse a spectrum, and what would be strung into the record from above or below it."""
    above, line, opening = table.above(), table.lines[0], table.sample(None)
    spectral = table.width > 1 and any(
        re.match(r"(?i)period|freq|p?sa\b|f\W+hz", h) for h in table.headings
    )
    if spectral or (any("spectr" in text.lower() for _, text in above) and (opening >= 0).all()):
        raise InputError(f"it is a spectrum, not an acceleration history: see line {above[-1][0]}")
    if len(table.rows) < 5 and table.width > 8 and is_clock(opening[: table.width]):
        raise InputError(f"time runs along line {line}: put it in a column")
    if table.width == 1 and len(table.rows) > 11:
        first, *others = (row[0] for row in table.rows[:12])
        if first.isdecimal() and 0 < len(table.rows) - float(first) < 3:
            raise InputError(f"line {line} seems to count the values: put # before it")
        if len(first) < min(map(len, others)) and dt in opening[:1]:
            raise InputError(f"line {line} seems to be the time step: put # before it")
        # A spoilt first value looks like a title, but for its decimals.
        decimals = max(len(first.replace(",", ".").partition(".")[2]), 3)
        spoilt = (
            rf"(?i)(?!.*([=:]|dt|step|pga|peak|max))\S*? ?[-+]?\d*[.,]\d{{{decimals}}}(?!\d) ?\S*"
        )
        if sum(text[0] == "#" for _, text in above) == 1 == len(above) - len(table.headings):
            spoilt += "|#+"  # a cell that was too narrow, since it rules nothing off
        if above and re.fullmatch(spoilt, text := uncommented(above[-1][1][:300]).strip()):
            raise InputError(f"line {above[-1][0]} has {text[:30]!r} where a number belongs")
    for number in np.setdiff1d(np.arange(line, table.lines[-1]), np.array(table.lines), True):
        if _NEXT_SERIES.match(table.source[number - 1][:300]):
            raise InputError(f"line {number} starts another series: save each on its own")


def _in_pairs(table: Table) -> Table:
    """Old files have several pairs of time and value on a line: give each pair a row."""
    values = table.sample(None)
    paired = table.width > 2 and table.width % 2 == 0 and is_clock(values[::2])
    if not paired or is_clock(values) or np.mean(np.diff(values[::2]) > 0) <= 0.8:
        return table
    numbered = zip(table.lines, table.rows, strict=True)
    pairs = [(line, row[i : i + 2]) for line, row in numbered for i in range(0, len(row), 2)]
    lines, rows = [line for line, _ in pairs], [pair for _, pair in pairs]
    return replace(table, lines=lines, rows=rows, width=2, headings=table.headings[:2])


def _clocks(table: Table, dt: float | None) -> list[int]:
    """The columns that hold time or count the rows, the time first."""
    names = list(map(table.heading, range(table.width)))
    samples = [table.sample(i) for i in range(len(names))]
    rising = [i for i, sample in enumerate(samples) if is_clock(sample)]
    times = [i for i, name in enumerate(names) if is_time(name) and len(samples[i])]
    if len(names) == 1:
        return times and rising
    counters = [i for i in rising if INDEX.match(names[i]) or _counts(samples[i])]
    # Unnamed, time is in the first column that is no count, unless a long record shows otherwise.
    unnamed = [i for i in rising if len(samples[i]) > 8 and not _is_headed(table, i)]
    first = int(0 in counters and len(names) > 2)
    times = times or [i for i in rising if i == first or (i in unnamed and i not in counters)]
    # However faulty the rest, a first column that opens with a step of dt is time.
    if not times and not _is_headed(table, 0) and len(opening := samples[0][:2]) == 2:
        opens_so = dt and np.isclose(opening[1] - opening[0], dt, 1e-6, 0)
        if (opens_so or not dt) if len(names) == 2 else (opens_so and not opening[0]):
            times = [0]
    # Some exports repeat the time beside each component.
    copies = [i for i in rising if times and np.array_equal(samples[i], samples[times[0]])]
    return list(dict.fromkeys([*times[:1], *copies, *(counters if len(names) > 2 else [])]))


def _counts(sample: Array) -> bool:
    return len(sample) > 1 and not (sample % 1).any() and np.median(np.diff(sample)) == 1


def _is_headed(table: Table, column: int) -> bool:
    """Whether a column's heading or unit shows that it is a component of the motion."""
    named = any(pattern.search(table.heading(column)) for pattern in (COMPONENT, *OTHERS.values()))
    return named or any(symbol(unit) in UNITS["acceleration"] for unit in table.units(column))


def _side_by_side(table: Table, header: Header) -> bool:
    """Whether each column may be a series, as against one series that runs along the lines."""
    width = table.width
    if width == 1:
        return _is_headed(table, 0)
    if table.headings or len(table.rows) in header.counts:
        return True
    values = table.numbers(None)
    whole = values[: len(values) // width * width].reshape(-1, width)
    if len(whole) < 2 or any(0 <= len(values) - count < 2 for count in header.counts):
        return False
    # A sample is nearer to the next in time than to any other.
    down, across = np.abs(np.diff(whole, axis=0)).mean(), np.abs(np.diff(whole)).mean()
    if len(values) % width:  # a short last line ends a series, unless the file has been cut
        return bool(len(whole) >= 30 and down < 0.7 * across)
    return bool(down <= 1.2 * max(across, np.abs(whole[1:, 0] - whole[:-1, -1]).mean()))


def _units(table: Table, column: int) -> list[str]:
    """A column's units, but not a direction or a place, as in (N), (090) or (Takatori)."""
    units = [unit for unit in table.units(column) if not COMPONENT.fullmatch(unit)]
    known = [unit for unit in units if symbol(unit) and unit not in ("N", "S")]
    return known + [u for u in units if not symbol(u) and _UNIT_LIKE.fullmatch(u)]


def _channel(table: Table, column: int, common: Header) -> Channel:
    """What the file says of all its columns, overruled by this one's heading and unit."""
    name, stated = table.heading(column), _units(table, column)
    if stated and not split_heading(name)[1]:
        name = f"{name} ({stated[0]})".strip()
    own = read_header([(0, name)])
    kinds = [kind for kind, pattern in OTHERS.items() if pattern.search(name)]
    kinds = [] if "acc" in name.lower() else kinds
    kinds += ["displacement" for unit in stated if symbol(unit) in UNITS["length"]]
    kinds += ["velocity" for unit in stated if tidy(unit).endswith("/s")]
    header = replace(common, name=name or f"column {column + 1}")
    header.units = own.units or stated or common.units
    if kinds or own.units or "acc" in name.lower():
        header.other = f"line {table.top or 1} says it is a {kinds[0]}" if kinds else ""
    return Channel(header, partial(table.numbers, column))


def _step(table: Table, column: int, header: Header, dt: float | None) -> float | None:
    """The step of the time column. One that only counts the rows gives none."""
    time, name = table.numbers(column, stamps=True), table.heading(column)
    stamped = ":" in table.rows[0][column]
    counted = _counts(time[:100]) or INDEX.match(name)
    if counted and not (stamped or is_time(name) or table.units(column)):
        even_step(time, table.lines)
        return header.step
    unit = unit_size("time", "time", [] if stamped else _units(table, column), None) or 1.0
    step = unit * even_step(time, table.lines, expected=(header.step or dt or 0) / unit)
    if header.step and abs(header.step / step - 1) > 5e-3:
        raise InputError(f"its header gives a step of {header.step:g} s, but its times {step:g} s")
    return step


def _check_count(header: Header, count: int, table: Table) -> None:
    """A count often leaves out the sample at time zero, and a header may keep an earlier one."""
    if not header.counts or any(0 <= count - stated < 2 for stated in header.counts):
        return
    promise = f"its header promises {max(header.counts)} values, but it holds {count}"
    if count < max(header.counts):
        raise InputError(f"it is cut short at line {table.lines[-1]}: {promise}")
    if count / max(header.counts) in (2, 3):  # such as acceleration, velocity and displacement
        raise InputError(f"{UNKNOWN_FORM} ({promise})")
