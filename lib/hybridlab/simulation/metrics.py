"""How far one history is from another: a force, a whole run, or an actuator's motion."""

from functools import partial
from typing import NamedTuple

import numpy as np
import scipy  # which loads `signal` at its first use
import xarray as xr
from numpy.typing import ArrayLike

from hybridlab.arrays import Array, check_series, labelled
from hybridlab.errors import InputError, check_number, check_positive
from hybridlab.version import __version__

LONGEST_DELAY = 0.1  # s: how far either way `equivalent_delay` looks
FAINTEST = 1e-6  # of a target's greatest power: anything less is not counted as excitation


class Errors(NamedTuple):
    nrmse: float
    mae: float
    r2: float
    trac: float


def force_errors(measured: ArrayLike, predicted: ArrayLike) -> Errors:
    """Compare a predicted force history with the measured one, as the damper paper does.

    Parameters
    ----------
    measured, predicted : array_like
        Two histories of one length, in the same units.

    Returns
    -------
    nrmse, mae, r2, trac : float
        A named tuple: the root-mean-square error in % of the measured range; the mean absolute
        error, in the force's units; the coefficient of determination; and the time response
        assurance criterion, (y·ŷ)² / ((y·y)(ŷ·ŷ)).

    Examples
    --------
    >>> import hybridlab as hl
    >>> errors = hl.force_errors([-10.0, 10.0], [-9.0, 9.0])
    >>> errors.nrmse, errors.mae, errors.trac
    (5.0, 1.0, 1.0)
    """
    y, guess = _pair(measured=measured, predicted=predicted)
    if np.ptp(y) == 0:
        raise InputError("the measured force is constant, so it has no range to normalise by")
    mean_square = np.mean((guess - y) ** 2)
    return Errors(
        nrmse=float(100 * np.sqrt(mean_square) / np.ptp(y)),
        mae=float(np.mean(np.abs(guess - y))),
        r2=float(1 - mean_square / y.var()),
        trac=float((y @ guess) ** 2 / ((y @ y) * (guess @ guess))) if guess.any() else 0.0,
    )


class Deviation(NamedTuple):
    rms: float  # of the error, over the reference's, in %
    peak: float  # of the error, over the reference's, in %


class Tracking(NamedTuple):
    delay: float  # s; negative if the actuator is early
    rms: float  # as in `Deviation`
    peak: float


def deviation(reference: ArrayLike, actual: ArrayLike) -> Deviation:
    """The error of one history against another, such as a run's against the ideal run's.

    Parameters
    ----------
    reference, actual : array_like
        Two histories of one length, in the same units.

    Returns
    -------
    rms, peak : float
        A named tuple: the error's rms and peak, in % of the reference's.

    Examples
    --------
    >>> import hybridlab as hl
    >>> hl.deviation([3.0, 4.0], [3.0, 5.0])
    Deviation(rms=20.0, peak=25.0)
    """
    reference, actual = _pair(reference=reference, actual=actual)
    if not reference.any():
        raise InputError("the reference is zero throughout, so an error has no size relative to it")
    error = actual - reference
    return Deviation(
        rms=float(100 * np.linalg.norm(error) / np.linalg.norm(reference)),
        peak=float(100 * np.abs(error).max() / np.abs(reference).max()),
    )


def equivalent_delay(target: ArrayLike, measured: ArrayLike, dt: float) -> float:
    """The time shift that brings the target closest to the measurement, by least squares.

    Parameters
    ----------
    target, measured : array_like
        Two histories of one length, in the same units.
    dt : float
        Their time step (s).

    Returns
    -------
    float
        The delay (s), of at most 0.1 s either way. It is negative if the measurement is early.

    Examples
    --------
    >>> import numpy as np
    >>> import hybridlab as hl
    >>> t = np.arange(0, 2, 0.001)
    >>> round(hl.equivalent_delay(np.sin(9 * t), np.sin(9 * (t - 0.0125)), 0.001), 4)
    0.0125
    """
    target, measured = _pair(target=target, measured=measured)
    reach = min(int(np.ceil(LONGEST_DELAY / dt)), len(target) // 4)
    middle = measured[reach : len(measured) - reach]
    shifted = np.lib.stride_tricks.sliding_window_view(target, len(middle))[::-1]
    misfits = np.array([np.sum((middle - earlier) ** 2) for earlier in shifted])
    # A periodic motion fits as well whole periods away, so walk downhill from no shift.
    best = reach
    while 0 < best < 2 * reach and (move := int(misfits[best - 1 : best + 2].argmin()) - 1):
        best += move
    if not 0 < best < 2 * reach:
        raise InputError(f"the two histories do not line up within {reach * dt:.3g} s")
    left, centre, right = misfits[best - 1 : best + 2]
    return float((best - reach + (left - right) / (2 * (left - 2 * centre + right))) * dt)


def tracking(run: xr.Dataset, part: str) -> Tracking:
    """Compare the measured position of a part's actuator with the deformation asked of the part.

    Parameters
    ----------
    run : xarray.Dataset
        The result of a simulation.
    part : str
        The name of a part that an `Actuator` drove.

    Returns
    -------
    delay, rms, peak : float
        A named tuple: the `equivalent_delay` (s), and the `deviation` (%).

    Examples
    --------
    >>> import numpy as np
    >>> import hybridlab as hl
    >>> rig = hl.Part("rig", hl.Actuator(delay=0.004, lag=0).drive(hl.Springs(100.0)), 1)
    >>> run = hl.simulate(hl.Model(1, 2, 100), [rig], np.ones((2000, 1)), dt=0.001)
    >>> print(f"{1e3 * hl.tracking(run, 'rig').delay:.1f} ms")
    4.0 ms
    """
    target, measured = _driven(run, part)
    delay = equivalent_delay(target, measured, run.attrs["dt"])
    return Tracking(delay, *deviation(target, measured))


def frequency_response(
    target: ArrayLike | xr.Dataset,
    measured: ArrayLike | str,
    dt: float | None = None,
    *,
    resolution: float | None = None,
    coherence: float = 0.9,
) -> xr.Dataset:
    """The gain and the lag of a measured motion against its target, at each frequency.

    The estimate is H = S_tm / S_tt, from Welch's cross and auto spectra. Only frequencies that the
    target excites are returned, so a sine gives one and a chirp its whole band. What happens only
    in the first or the last half of a segment can be a few percent off.

    Parameters
    ----------
    target, measured : array_like
        Two histories of one length, in the same units. Or, as for `tracking`, a run and the name of
        a part that an actuator drove.
    dt : float
        The histories' time step (s). A run knows its own.
    resolution : float, optional
        About how far apart the frequencies lie (Hz). By default the spectra are averaged over
        segments of an eighth of the history, and of at most 4 s.
    coherence : float
        Frequencies at which the target explains less than this share of the motion are left out.

    Returns
    -------
    xarray.Dataset
        `gain`, `lag` (s; negative if the measurement is early), `phase` (degrees) and `coherence`,
        against `frequency` (Hz).

    Examples
    --------
    A first-order lag of 20 ms passes 1/√2 of the motion at 8 Hz, 45° late.

    >>> import numpy as np
    >>> import hybridlab as hl
    >>> target = 0.002 * np.sin(50 * np.arange(8000) / 1000)
    >>> measured = hl.Actuator(delay=0, lag=0.02).follow(target, 0.001)
    >>> at = hl.frequency_response(target, measured, 0.001).sel(frequency=8, method="nearest")
    >>> print(f"{at['gain']:.2f}, {at['phase']:.0f}°, {1e3 * at['lag']:.1f} ms")
    0.71, -45°, 15.7 ms
    """
    if isinstance(target, xr.Dataset):
        dt, (target, measured) = target.attrs.get("dt"), _driven(target, measured)
    dt = check_positive("dt", dt)
    x, y = _pair(64, target=target, measured=measured)
    if not np.ptp(x) or not np.ptp(y):
        raise InputError("the target and the measurement must both move")
    length = max(min(len(x) // 8, round(4 / dt)), 8)
    if resolution is not None:
        check_number("resolution (Hz)", resolution, 2 / (len(x) * dt), 1 / (8 * dt))
        length = round(1 / (resolution * dt))

    x, y = x - x.mean(), y - y.mean()
    spectrum = partial(
        scipy.signal.csd, fs=1 / dt, nperseg=length, noverlap=3 * length // 4, detrend=False
    )
    bins, cross = spectrum(x, y)
    power = spectrum(x, x)[1].real
    # A window leaks power into nearby bins, where phase / frequency would be the wrong lag. The
    # phase that the target gains in one step tells which frequency a bin really holds.
    frequency = np.angle(spectrum(x[:-1], x[1:])[1]) / (2 * np.pi * dt)
    with np.errstate(invalid="ignore", divide="ignore"):
        explained = np.abs(cross) ** 2 / (power * spectrum(y, y)[1].real)
    kept = (bins > 0) & (np.abs(frequency - bins) <= 0.501 * bins[1])
    kept &= power > FAINTEST * power.max()
    kept &= explained >= check_number("coherence", coherence, 0, 1)
    if not kept.any():
        raise InputError(
            f"no frequency has a coherence of {coherence:g} between measurement and target: "
            "give a longer history, or a lower `coherence`"
        )

    frequency, response = frequency[kept], cross[kept] / power[kept]
    phase = np.unwrap(np.angle(response))
    data = {
        "gain": (np.abs(response), "1", "gain"),
        "lag": (-phase / (2 * np.pi * frequency), "s", "lag"),
        "phase": (np.degrees(phase), "degrees", "phase"),
        "coherence": (explained[kept], "1", "coherence"),
    }
    return xr.Dataset(
        {name: labelled("frequency", *entry) for name, entry in data.items()},
        coords={"frequency": labelled("frequency", frequency, "Hz", "frequency")},
        attrs={"dt": dt, "resolution": bins[1], "hybridlab_version": __version__},
    ).sortby("frequency")


def _driven(run: xr.Dataset, part: object) -> tuple[Array, Array]:
    """The target and the measured position of a part's actuator."""
    if not isinstance(part, str) or f"{part}_actuator_position" not in run:
        raise InputError(f"this run has no part {part!r} that an actuator drove")
    return run[f"{part}_deformation"].values.ravel(), run[f"{part}_actuator_position"].values


def _pair(shortest: int = 1, **histories: ArrayLike) -> tuple[Array, Array]:
    """Two histories of one length, which an error calls by their keywords."""
    first, second = (check_series(name, values, shortest) for name, values in histories.items())
    if len(first) != len(second):
        raise InputError(f"{len(second)} values cannot be compared with {len(first)}")
    return first, second
