"""Response spectra, and scaling to a design spectrum."""

import math

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy import signal

from hybridlab.arrays import Array, check_series, labelled, provenance
from hybridlab.errors import InputError, check_number, check_positive
from hybridlab.experiments.records import resample, unpack
from hybridlab.units import G

FINER = 8  # straight lines then lose 1 % at the highest frequency that a record can hold


def response_spectrum(
    record: xr.DataArray, periods: ArrayLike, damping: float = 0.05
) -> xr.DataArray:
    """Pseudo-acceleration ω² max|u| of linear oscillators.

    The integration is exact for an acceleration that is linear between samples. Straight lines
    would weaken a period of five steps by an eighth, so for periods under 20 steps the record is
    first sampled more finely, by band-limited interpolation.

    Parameters
    ----------
    record
        Ground acceleration on an even `time` coordinate, as `read_record` gives it. Other `units`
        than m/s² and s in their attributes, and dates or timedeltas, are converted.
    periods
        In s. A period of zero gives the peak ground acceleration.
    damping
        The ratio to critical damping.

    Returns
    -------
    xarray.DataArray
        In m/s², against `period`.

    Examples
    --------
    >>> import hybridlab as hl
    >>> spectrum = hl.response_spectrum(hl.load_record("Gilroy"), [0, 0.5, 1])
    >>> (spectrum / 9.81).values.round(2).tolist()
    [0.55, 1.06, 0.27]
    """
    values, dt = unpack(record)
    periods = check_series("periods", np.atleast_1d(periods))
    if periods.min() < 0:
        raise InputError(f"periods cannot be negative, and one is {periods.min():g}")
    damping = check_number("damping (a ratio, so 0.05 for 5 %)", damping, 0, 1)
    short = (periods >= dt / 10) & (periods < 20 * dt)
    fine = signal.resample_poly(values, FINER, 1, window=("kaiser", 8)) if short.any() else values
    peaks = [
        _peak_response(*((fine, dt / FINER) if is_short else (values, dt)), period, damping)
        for period, is_short in zip(periods, short, strict=True)
    ]
    return xr.DataArray(
        labelled("period", peaks, "m/s²", "pseudo-acceleration"),
        coords={"period": labelled("period", periods, "s", "period")},
        name="pseudo_acceleration",
    ).assign_attrs(provenance(record.attrs.get("evidence", "measured"), damping=damping))


def _peak_response(values: Array, dt: float, period: float, damping: float) -> float:
    if period < dt / 10:  # rigid, as far as these samples can tell
        return float(np.abs(values).max())
    step = dt / math.ceil(40 * dt / period)  # 40 samples a cycle miss a peak by 0.3 % at most
    # The largest swing can come after the ground has stopped.
    free = np.zeros(min(math.ceil(period / step), 100_000))
    ground = np.concatenate([resample(values, dt, step), free])
    omega = 2 * np.pi * step / period  # time in steps keeps the filter well conditioned
    oscillator = ([omega**2], [1, 2 * damping * omega, omega**2])
    numerator, denominator, _ = signal.cont2discrete(oscillator, 1.0, method="foh")
    return float(np.abs(signal.lfilter(numerator[0], denominator, ground)).max())


def design_spectrum(periods: ArrayLike, sds_g: float = 1.0, sd1_g: float = 0.6) -> Array:
    """The design spectrum of ASCE 7-10, section 11.4.5, in m/s², up to its long-period corner."""
    corner = check_positive("sd1_g", sd1_g) / check_positive("sds_g", sds_g)
    relative = np.asarray(periods, dtype=float) / corner
    return G * sds_g * np.minimum(0.4 + 3 * relative, 1 / np.maximum(relative, 1))


def design_scale(
    record: xr.DataArray, period: float, sds_g: float = 1.0, sd1_g: float = 0.6
) -> float:
    """The factor that fits the record's spectrum to the design one by least squares.

    The fit spans 0.2 to 1.5 times the structure's `period`, the range of ASCE 7-10, section 16.1.3.
    It joins the samples by straight lines at every period, as a simulation's fast clock does.
    """
    periods = check_positive("period", period) * np.geomspace(0.2, 1.5, 40)
    values, dt = unpack(record)
    spectrum = np.array([_peak_response(values, dt, each, 0.05) for each in periods])
    if not spectrum.any():
        raise InputError("the record is all zeros, so no factor scales it")
    return float(spectrum @ design_spectrum(periods, sds_g, sd1_g) / (spectrum @ spectrum))
