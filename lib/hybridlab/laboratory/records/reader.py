"""Read an accelerogram file, whose form is judged from its content."""

import hashlib
from pathlib import Path

import numpy as np
import xarray as xr

from hybridlab.arrays import Array
from hybridlab.errors import InputError, check_count, check_positive, naming, warn
from hybridlab.experiments.records import make_record
from hybridlab.laboratory.records.channel import Channel
from hybridlab.laboratory.records.columns import column_channels
from hybridlab.laboratory.records.formats import archive_channels
from hybridlab.laboratory.records.seismic import seismic_channels
from hybridlab.laboratory.tables.table import read_table
from hybridlab.laboratory.tables.text import read_content, read_pages
from hybridlab.quantities import MissingOption, unit_size
from hybridlab.units import G

HIGHEST_PEAK = 2.5  # g; only a handful of records pass it
# Values in g that are taken for cm/s² fall below the first. Archives do hold such weak motions.
LOWEST_PEAK, LOWEST_STATED_PEAK = 2e-3, 1e-6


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
        try:
            number = _choose(names, 1 if archived and channel is None else channel)
            values, step = _in_si(chosen := channels[number - 1], dt, units, path)
        except MissingOption as error:
            error.channels = names
            raise
    record = make_record(values, step, Path(path).name, sha256=hashlib.sha256(content).hexdigest())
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
    problem = "pass channel to choose one" if number is None else f"there is no channel {number}"
    if number is None and names[0] != "column 2":  # which would follow a column of time
        listed += ". If it has no times, and one series runs along its lines, pass channel=0"
    raise MissingOption(f"{problem}; its {len(names)} channels are {listed}", "channel")


def _in_si(
    channel: Channel, dt: float | None, units: str | None, path: str | Path
) -> tuple[Array, float]:
    """The channel's accelerations and step, if they can be a ground motion's."""
    if len(values := channel.read()) < 2:
        raise InputError("it holds fewer than two values")
    if not (step := channel.step or dt):
        raise MissingOption("it states no time step: pass dt, in seconds", "dt")
    if not 1e-9 < step < 1e9 or (step >= 1 and not dt):
        cure = "if it is in ms, say so, as in the heading `t [ms]`; if it is right, pass dt too"
        raise MissingOption(f"its time step reads as {step:g} s: {cure}", "dt")
    if dt and abs(dt / step - 1) > 1e-3:
        raise InputError(f"its time step is {step:g} s, not dt={dt:g}")
    values = values * unit_size("acceleration", "acceleration", channel.units, units, channel.doubt)
    peak = np.abs(values).max() / G
    if not (LOWEST_STATED_PEAK if channel.units else LOWEST_PEAK) <= peak <= HIGHEST_PEAK:
        slip = f"a peak of {peak:.3g} g is implausible; check the units"
        if channel.doubt:
            raise MissingOption(f"{channel.doubt}, and {slip}", "units")
        warn(f"{path}: {slip}")
    if len(values) > 20 and (values.min() > 0 or values.max() < 0):
        raise InputError(
            "its values never change sign, as a ground acceleration does: if it is no spectrum, "
            "subtract its offset, such as gravity"
        )
    return values, step
