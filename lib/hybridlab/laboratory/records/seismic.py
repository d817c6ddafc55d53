"""K-NET and KiK-net, SAC and miniSEED files, which ObsPy reads."""

import io
import re
import warnings
from functools import partial
from typing import Any

import numpy as np

from hybridlab.arrays import Array
from hybridlab.errors import InputError
from hybridlab.laboratory.records.channel import Channel
from hybridlab.laboratory.tables.text import MOST_VALUES, check_size, read_pages

_NAMES = {"KNET": "K-NET or KiK-net", "SAC": "SAC", "SACXY": "SAC", "MSEED": "miniSEED"}
_SAC_QUANTITIES = {6: "displacement", 7: "velocity", 50: "voltage"}  # the codes of its field IDEP


def seismic_channels(content: bytes) -> list[Channel]:
    """The file's channels, or none if it is in none of these forms."""
    if not (form := _form(content)):
        return []
    try:
        import obspy
    except ImportError:
        raise InputError(
            f"it is a {_NAMES[form]} file, which needs ObsPy: pip install obspy"
        ) from None
    if form == "KNET":
        content = "\n".join(filter(str.strip, read_pages(content)[0].lines)).encode()

    def read(headonly: bool) -> Any:
        # Given a name, ObsPy would take it for a pattern or an address, so it gets the bytes.
        options = {"round_sampling_interval": False} if form == "SAC" else {}
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                warnings.filterwarnings("error", "readMSEEDBuffer|.*integrity check")
                return obspy.read(
                    io.BytesIO(content), form, headonly, check_compression=False, **options
                )
        except Exception as error:  # each of its readers raises errors of its own
            cause = " ".join(str(error).split())[:200]
            raise InputError(f"it is not a whole {_NAMES[form]} file: {cause}") from None

    check_size(sum(trace.stats.npts for trace in read(True)), MOST_VALUES, "values")
    pieces: dict[str, list[Any]] = {}
    for trace in read(False):
        pieces.setdefault(trace.id, []).append(trace)
    return [_channel(first, len(others)) for first, *others in pieces.values()]


def _form(content: bytes) -> str:
    head = content[:2000]
    if b"Origin Time" in head[:20] and b"Scale Factor" in head:
        return "KNET"
    if re.match(rb"[\d \0]{6}[DRQMV][ \0]", head) and (b"\0" in head or head[6:11] == b"V 010"):
        return "MSEED"
    if head[304:308].strip(b"\0") in (b"\6", b"\7"):  # its header's version, in either byte order
        return "SAC"
    return "SACXY" if head.count(b" -12345.0") > 10 and b"\n-12345  " in head else ""


def _channel(trace: Any, gaps: int) -> Channel:
    """Only K-NET has units. SAC's rule of nm/s² is seldom kept, and miniSEED has none."""
    stats = trace.stats
    channel = Channel(trace.id, ["m/s2"] if "knet" in stats else [], float(f"{stats.delta:.7g}"))
    channel.read = partial(_values, trace, gaps)
    if kind := _SAC_QUANTITIES.get(stats.get("sac", {}).get("idep")):
        channel.other = f"its header says it is a {kind}"
    return channel


def _values(trace: Any, gaps: int) -> Array:
    stats = trace.stats
    if gaps:
        raise InputError(f"{trace.id} has a gap or an overlap at {stats.endtime}")
    if trace.data.dtype.kind not in "if" or not stats.npts:
        raise InputError(f"{trace.id} holds no samples")
    values = np.asarray(trace.data, dtype=float)
    if "knet" in stats:
        if stats.npts < (promised := round(stats.knet.duration * stats.sampling_rate)):
            raise InputError(f"it is cut short: it holds {stats.npts} of {promised} values")
        values = stats.calib * (values - values.mean())  # the counts have an offset
        if abs((peak := 100 * np.abs(values).max()) - stats.knet.accmax) > 0.02 * peak + 0.002:
            raise InputError(f"its header gives a peak of {stats.knet.accmax} gal, not {peak:.3f}")
    # Some programs multiply by a file's scale factor, and others divide.
    elif stats.calib != 1 or (values.any() and not (values % 1).any()):
        raise InputError(
            f"{trace.id} holds a digitizer's counts: remove the instrument's response in ObsPy, "
            "and save the accelerations as floats with a calibration factor of 1"
        )
    # The second letter is SEED's code for the instrument, and 8 is SAC's for an acceleration.
    elif stats.channel[1:2] in ("H", "L", "P") and stats.get("sac", {}).get("idep") != 8:
        raise InputError(
            f"{trace.id} is a seismometer's channel, which holds velocity: differentiate it in "
            "ObsPy. Once it holds acceleration, save it with an accelerometer's code, such as HNE"
        )
    return values
