"""Read an accelerogram file, whose form is judged from its content."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import xarray as xr

from hybridlab.errors import InputError, check_count, check_positive, naming, warn
from hybridlab.experiments.records import make_record
from hybridlab.laboratory.records.channel import Channel
from hybridlab.laboratory.records.columns import column_channels
from hybridlab.laboratory.records.formats import archive_channels
from hybridlab.laboratory.records.seismic import seismic_channels
from hybridlab.laboratory.tables.table import read_table
from hybridlab.laboratory.tables.text import read_content, read_pages
from hybridlab.quantities import symbol, unit_size
from hybridlab.units import G

HIGHEST_PEAK = 2.5  # g; only a handful of records pass it
# Values in g that are taken for cm/s² fall below the first. Archives do hold such weak motions.
LOWEST_PEAK, LOWEST_STATED_PEAK = 2e-3, 1e-6


class MissingOption(InputError):
    """The file leaves open what the option `needs` must say: "units", "dt" or "channel"."""

    def __init__(self, message: str, needs: str = "", channels: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.needs, self.channels = needs, list(channels)


def read_record(
    path: str | Path, dt: float | None = None, units: str | None = None, channel: int | None = None
) -> xr.DataArray:
    """Read an accelerogram from a file.

    The step and the units are never guessed. What the file does not state must be given, and what
    is given must agree with it. If its header speaks of scaling or converting, `units` must say
    what the numbers are as they stand.

    Parameters
    ----------
    path
        PEER AT2, CSMIP V2, ESM, USGS SMC, or plain numbers as text or in a workbook. K-NET,
        KiK-net, SAC and miniSEED files need ObsPy.
    dt
        The time step, in s.
    units
        Such as "g", "m/s2", "cm/s2", "gal", "mm/s2", "in/s2", "ft/s2", "mg" or "%g".
    channel
        Which of several accelerations, from 1. An archive's file gives its first by default;
        among plain columns the choice must be made. 0 says that values with no column of time
        are one series, which runs along the lines.

    Returns
    -------
    xarray.DataArray
        Ground acceleration in m/s², on a `time` coordinate in s that starts at zero. Its
        attributes hold a `title`, the file's `sha256` and, if there are several, its `channels`.

    Raises
    ------
    InputError
        With the file, the cause and the line. If an option would settle it, the error's `needs`
        is "units", "dt" or "channel", and its `channels` lists the channels' names.

    Warns
    -----
    UserWarning
        If the peak is implausible.

    Examples
    --------
    >>> import hybridlab as hl
    >>> from pathlib import Path
    >>> _ = Path("quake.csv").write_text("time (s),acc (g)\\n0,0.1\\n0.02,-0.25\\n0.04,0.05\\n")
    >>> record = hl.read_record("quake.csv")
    >>> print(f"{record.time[1]:.2f} s, {abs(record).max():.2f} m/s²")
    0.02 s, 2.45 m/s²
    """
    with naming(path):
        content = read_content(path)
        dt = None if dt is None else check_positive("dt", dt)
        channel = None if channel is None else check_count("channel", channel, low=0)
        channels, archived = _accelerations(content, dt, channel)
        names = [each.name or f"channel {n}" for n, each in enumerate(channels, 1)]
        number = _choose(names, 1 if archived and channel is None else channel)
        chosen = channels[number - 1]
        if len(values := chosen.read()) < 2:
            raise InputError("it holds fewer than two values")
        step = _step(chosen.step, dt, names)
        values = _unit(chosen, units, names) * values
        peak = np.abs(values).max() / G
        if not (LOWEST_STATED_PEAK if chosen.units else LOWEST_PEAK) <= peak <= HIGHEST_PEAK:
            slip = f"a peak of {peak:.3g} g is implausible; check the units"
            if chosen.doubt:
                raise MissingOption(f"{chosen.doubt}, and {slip}", "units", names)
            warn(f"{path}: {slip}")
        if len(values) > 20 and (values.min() > 0 or values.max() < 0):
            raise InputError(
                "its values never change sign, as a ground acceleration does: if it is no "
                "spectrum, subtract its offset, such as gravity"
            )
        record = make_record(
            values, step, Path(path).name, sha256=hashlib.sha256(content).hexdigest()
        )
    if len(channels) > 1:
        name = f" ({chosen.name})" if chosen.name else ""
        record.attrs["title"] += f", channel {number} of {len(channels)}{name}"
        record.attrs["channels"] = names
    return record


def _accelerations(
    content: bytes, dt: float | None, channel: int | None
) -> tuple[list[Channel], bool]:
    """The file's channels of acceleration, and whether it is in an archive's form."""
    if not (archived := seismic_channels(content)):
        pages = read_pages(content)
        archived = [each for page in pages for each in archive_channels(page)]
    channels = archived or column_channels(read_table(pages), dt, along_lines=channel == 0)
    if accelerations := [each for each in channels if not each.other]:
        return accelerations, bool(archived)
    raise InputError(f"it holds no acceleration: {channels[0].other}")


def _choose(names: list[str], number: int | None) -> int:
    if len(names) == 1 and not number:
        return 1
    if number and number <= len(names):
        return number
    if len(names) == 1:
        raise InputError(f"it holds one channel, so there is no channel {number}")
    listed = "; ".join(f"{n} ({name})" for n, name in enumerate(names[:30], 1))
    problem = "pass channel to choose one"
    if number is not None:
        problem = f"there is no channel {number}"
    message = f"{problem}; its {len(names)} channels are {listed}"
    if number is None and names[0] != "column 2":  # which would follow a column of time
        message += ". If it has no times, and one series runs along its lines, pass channel=0"
    raise MissingOption(message, "channel", names)


def _step(stated: float | None, given: float | None, names: list[str]) -> float:
    if stated is None:
        if given is None:
            raise MissingOption("it states no time step: pass dt, in seconds", "dt", names)
        return given
    if not 1e-9 < stated < 1e9 or (given is None and stated >= 1):
        cure = "if it is in ms, say so, as in the heading `t [ms]`; if it is right, pass dt too"
        raise MissingOption(f"its time step reads as {stated:g} s: {cure}", "dt", names)
    if given is not None and abs(given / stated - 1) > 1e-3:
        raise InputError(f"its time step is {stated:g} s, not dt={given:g}")
    return stated


def _unit(channel: Channel, given: str | None, names: list[str]) -> float:
    size = unit_size("acceleration", "acceleration", channel.units, given)
    if size and (given or not channel.doubt):
        return size
    cause, cure = "it states no units", 'such as "g" or "m/s2"'
    if channel.doubt:
        cause, cure = channel.doubt, "to read its numbers as they stand; apply any factor yourself"
    elif channel.units:
        both = dict.fromkeys(symbol(unit) or unit for unit in channel.units)
        cause, cure = f"it names the units {' and '.join(both)}", "to say which its numbers are in"
    raise MissingOption(f"{cause}: pass units, {cure}", "units", names)
