"""Accelerograms as plain numbers: which columns are clocks, and which are channels."""

import re
from dataclasses import replace
from functools import partial

import numpy as np

from hybridlab.arrays import Array
from hybridlab.errors import InputError
from hybridlab.laboratory.records.channel import Channel, described
from hybridlab.laboratory.tables.clock import even_step, is_clock, uneven
from hybridlab.laboratory.tables.headings import COMPONENT, INDEX, OTHERS, is_time
from hybridlab.laboratory.tables.statements import scaling, stated_counts, stated_step
from hybridlab.laboratory.tables.table import UNKNOWN_FORM, Table
from hybridlab.laboratory.tables.text import uncommented
from hybridlab.quantities import UNITS, split_heading, symbol, tidy, unit_size

MOST_COLUMNS = 200  # more can only be one series, running along its lines
_UNIT_LIKE = re.compile(r"[a-zµμ]+|.*[/%^].*|m?V|LSB|k?Hz|.*[ -]g|.*[x×*] ?10.*")
_SPECTRAL = re.compile(r"(?i)period|freq|p?sa\b|f\W+hz")
_NEXT_SERIES = re.compile(r"(?i) *[#%!/]\W*(chan\w*\W+\d|component|velocity|displacement)")


def column_channels(table: Table, dt: float | None, along_lines: bool) -> list[Channel]:
    """The table's series: one for each column beside the time, or all its values in turn."""
    _check_is_record(table)
    # A title such as `units g, Kobe` falls in two, but puts no acceleration over a column of time.
    if _is_headed(table, 0) and is_clock(table.sample(0)) and not any(map(is_time, table.headings)):
        table = replace(table, headings=[])
    table = _in_pairs(_below_sizes(table, dt))
    whole, counts = described(table.above()), stated_counts(table.above())
    whole.doubt = whole.doubt or scaling(table.among())
    if table.width <= MOST_COLUMNS and len(table.rows) > 1:
        clocks = _clocks(table, dt or whole.step)
        if clocks or (not along_lines and _side_by_side(table, counts)):
            _check_count(counts, len(table.rows), table)
            step = _step(table, clocks[0], dt) if clocks else whole.step
            common = replace(described(table.preamble()), step=step, doubt=whole.doubt)
            return _columns(table, clocks, common)
    _check_count(counts, sum(map(len, table.rows)), table)
    return [replace(whole, read=partial(table.numbers, None))]


def _columns(table: Table, clocks: list[int], common: Channel) -> list[Channel]:
    """A channel for each column. Beside a headed acceleration, one of temperatures is none."""
    filled = [i for i in range(table.width) if i not in clocks and any(table.cells(i))]
    if not (channels := {i: _channel(table, i, common) for i in filled}):
        raise InputError("it has a column of time, but none of acceleration")
    headed = [each for i, each in channels.items() if _is_headed(table, i) and not each.other]
    # With no clock, the headings may be a title with a comma in it, so the caller is asked.
    bare = [i for i in filled if len(table.sample(i)) and not table.units(i)]
    sure = clocks or all(_is_headed(table, i) for i in bare)
    return headed if headed and sure else list(channels.values())


def _check_is_record(table: Table) -> None:
    """Refuse a spectrum, a table on its side, a spoilt first value and a second series."""
    above, opening = table.above(), table.sample(None)
    spectral = table.width > 1 and any(map(_SPECTRAL.match, table.headings))
    if spectral or (any("spectr" in text.lower() for _, text in above) and (opening >= 0).all()):
        raise InputError(f"it is a spectrum, not an acceleration history: see line {above[-1][0]}")
    if len(table.rows) < 5 and table.width > 8 and is_clock(opening[: table.width]):
        raise InputError(f"time runs along line {table.lines[0]}: put it in a column")
    if table.width == 1 and len(table.rows) > 11 and above:
        # It looks like a title, but for its decimals.
        decimals = max(len(table.rows[0][0].replace(",", ".").partition(".")[2]), 3)
        spoilt = rf"(?i)(?!.*([=:]|dt|step|pga|peak|max))\S*? ?[-+]?\d*[.,]\d{{{decimals}}} ?\D*"
        if sum(text[0] == "#" for _, text in above) == 1 == len(above) - len(table.headings):
            spoilt += "|#+"  # a cell that was too narrow, since it rules nothing off
        if re.fullmatch(spoilt, text := uncommented(above[-1][1][:300]).strip()):
            raise InputError(f"line {above[-1][0]} has {text[:30]!r} where a number belongs")
    for number, line in table.among():
        if number < table.lines[-1] and _NEXT_SERIES.match(line[:300]):
            raise InputError(f"line {number} starts another series: save each on its own")


def _below_sizes(table: Table, dt: float | None) -> Table:
    """The table without the bare count and step that many programs write above the values.

    They are passed over if the values and their clock bear both out, and else refused.
    """
    rows = max(3 - table.width, 1)  # that hold the first two numbers
    cells, numbers = table.cells(None, rows)[:2], table.sample(None)[:2].tolist()
    rest = replace(table, lines=table.lines[rows:], rows=table.rows[rows:])
    if table.headings[1:] or len(rest.rows) < 5 or len(numbers) < 2:
        return table
    values = sum(map(len, rest.rows))
    sizes = {len(rest.rows), values, values // 2 if table.width > 1 else values}
    steps = [dt or 0, *np.diff(rest.sample(0)[:2])]
    for cell, count, other in zip(cells, numbers, numbers[::-1], strict=True):
        if cell.isdecimal() and any(abs(count - size) <= 1 for size in sizes):
            if count in sizes and table.width < 3 and other and np.isclose(other, steps).any():
                return rest
            if not even_step(table.sample(0)[:3]):
                line = table.lines[cells.index(cell) * (rows - 1)]
                raise InputError(f"line {line} seems to count the values: put # before it")
    if table.width == 1 and numbers[0] == dt and len(cells[0]) < min(map(len, rest.cells(0, 10))):
        raise InputError(f"line {table.lines[0]} seems to be the time step: put # before it")
    return table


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


def _side_by_side(table: Table, counts: list[int]) -> bool:
    """Whether each column may be a series, as against one series that runs along the lines."""
    width = table.width
    if width == 1:
        return _is_headed(table, 0)
    if table.headings or len(table.rows) in counts:
        return True
    values = table.numbers(None)
    whole = values[: len(values) // width * width].reshape(-1, width)
    if len(whole) < 2 or any(0 <= len(values) - count < 2 for count in counts):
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


def _channel(table: Table, column: int, common: Channel) -> Channel:
    """What the file says of all its columns, with this one's heading and unit."""
    name, stated = table.heading(column), _units(table, column)
    if stated and not split_heading(name)[1]:
        name = f"{name} ({stated[0]})".strip()
    own = described([(0, name)]).units
    kinds = [kind for kind, pattern in OTHERS.items() if pattern.search(name)]
    kinds = [] if "acc" in name.lower() else kinds
    kinds += ["displacement" for unit in stated if symbol(unit) in UNITS["length"]]
    kinds += ["velocity" for unit in stated if tidy(unit).endswith("/s")]
    channel = replace(common, name=name or f"column {column + 1}")
    channel.read = partial(table.numbers, column)
    # Beside a known unit, a word describes the column, but a scale is part of the unit.
    if units := own + [unit for unit in stated if symbol(unit) or "10" in unit or not own]:
        channel.units = units + [unit for unit in common.units if symbol(unit)]
    if kinds or own or "acc" in name.lower():
        channel.other = f"line {table.top or 1} says it is a {kinds[0]}" if kinds else ""
    return channel


def _step(table: Table, column: int, dt: float | None) -> float | None:
    """The step of the time column. One that only counts the rows leaves it to the header."""
    time, name = table.numbers(column, stamps=True), table.heading(column)
    stamped, stated = ":" in table.rows[0][column], stated_step(table.above())
    unit = 1.0 if stamped else unit_size("time", "time", _units(table, column) or ["s"])
    if not (step := even_step(time, (stated or dt or 0) / unit)):
        raise uneven(time, table.lines)
    counted = _counts(time[:100]) or INDEX.match(name)
    if counted and not (stamped or is_time(name) or table.units(column)):
        return stated
    if stated and abs(stated / (unit * step) - 1) > 5e-3:
        raise InputError(
            f"its header gives a step of {stated:g} s, but its times {unit * step:g} s"
        )
    return unit * step


def _check_count(counts: list[int], count: int, table: Table) -> None:
    """A count often leaves out the sample at time zero, and a header may keep an earlier one."""
    if not counts or any(0 <= count - stated < 2 for stated in counts):
        return
    promise = f"its header promises {max(counts)} values, but it holds {count}"
    if count < max(counts):
        raise InputError(f"it is cut short at line {table.lines[-1]}: {promise}")
    if count / max(counts) in (2, 3):  # such as acceleration, velocity and displacement
        raise InputError(f"{UNKNOWN_FORM} ({promise})")
