"""Identify an actuator from a record of its command and its position.

The model is a gain g, a dead time τ, and lags of the first and the second order:

    x / u = g exp(−τ s) / ((1 + T s) (1 + 2 ζ s / ω + s² / ω²) …)

It is stable for any positive parameters. The fit minimises the error of the simulated position,
which noise on the measurement does not bias.
"""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, optimize, signal

from hybridlab.arrays import Array, check_series
from hybridlab.errors import InputError, check_count, check_number, check_positive
from hybridlab.rigs.actuator import PERFECT, Actuator

LONGEST = 0.5  # s: no actuator for a hybrid test is later than this
WORTHWHILE = 0.9  # a higher order must leave at most this share of the error
CLOSE_ENOUGH = 0.002  # an error, relative to the motion, that no higher order need improve on
POOR = 0.2  # an error, beyond the noise's, that no model of an actuator should leave


class _Fit(NamedTuple):
    error: float  # rms, over the position's standard deviation
    smooth_error: float  # the same, without what is white noise
    gain: float
    delay: float
    lag: float
    denominator: Array  # of the second-order lags


def fit_actuator(
    command: ArrayLike, position: ArrayLike, dt: float, order: int | None = None
) -> Actuator:
    """Identify an actuator's dynamics from a test, such as a chirp or band-limited noise.

    The model is a dead time and a transfer function with no zeros. It holds for the frequencies,
    the amplitude and the specimen of that test. A constant offset between the two signals is taken
    for the transducer's zero, and left out.

    Parameters
    ----------
    command, position : array_like
        What the actuator was told and what it did, in the same units.
    dt : float
        Their time step (s).
    order : int, optional
        The number of poles, from 1 to 5. By default it is 1, 2 or 3: a higher one is taken only if
        it removes a tenth of the error.

    Returns
    -------
    Actuator
        With no limits and perfect sensors; `dataclasses.replace` adds yours. `delay` is the dead
        time, `lag` the first-order lag of an odd order, and `plant` the gain and the other poles.

    Examples
    --------
    >>> import numpy as np
    >>> import hybridlab as hl
    >>> t = np.arange(0, 4, 0.001)
    >>> command = 0.002 * np.sin(15 * t**2)
    >>> position = hl.Actuator(delay=0.004, lag=0.02).follow(command, 0.001)
    >>> fitted = hl.fit_actuator(command, position, 0.001)
    >>> print(f"{1e3 * fitted.delay:.1f} ms dead, {1e3 * fitted.lag:.1f} ms of lag")
    4.0 ms dead, 20.0 ms of lag
    """
    u, x = check_series("the command", command, 50), check_series("the position", position, 50)
    if check_positive("dt", dt) > 0.1:
        raise InputError(f"dt is the time step in seconds, and {dt:g} is too long for an actuator")
    if order is not None:
        check_number("order", check_count("order", order), 1, 5)
    if len(u) != len(x):
        raise InputError(f"the command has {len(u)} values, but the position has {len(x)}")
    if not np.ptp(u) or not np.ptp(x):
        raise InputError("the command and the position must both move")

    test = _Test(u, x, dt)
    best = test.fit(order or 1)
    for higher in () if order else (2, 3):
        if best.error > CLOSE_ENOUGH and (fit := test.fit(higher)).error < WORTHWHILE * best.error:
            best = fit
    _judge(best, test)
    plant = signal.lti([best.gain], best.denominator)
    return Actuator(best.delay, best.lag, None, None, transducer=PERFECT, plant=plant)


class _Test:
    """The record, and the model's answer to it. That is worked out in the frequency domain."""

    def __init__(self, u: Array, x: Array, dt: float) -> None:
        self.u, self.x, self.dt = u, x, dt
        reach = min(round(LONGEST / dt), len(u) // 4)
        shift = _best_shift(u, x, reach)
        self.late, self.leads = max(shift, 1) * dt, shift < 0

        # The padding lets the answer die away before the transform wraps it round.
        self.size = fft.next_fast_len(len(u) + round(20 * self.late / dt) + 2 * reach, real=True)
        self.spectrum = fft.rfft(u - u[0], self.size)
        self.s = 2j * np.pi * fft.rfftfreq(self.size, dt)
        # The record may begin in motion, of which the model knows nothing.
        self.scored = slice(min(round(5 * self.late / dt), len(u) // 10), len(u))
        self.motion = x[self.scored] - x[self.scored].mean()

    def misfit(self, delay: float, lag: float, denominator: Array) -> tuple[Array, float]:
        """The relative error at each sample, and the gain that makes it least."""
        response = np.exp(-delay * self.s) / ((1 + lag * self.s) * np.polyval(denominator, self.s))
        answer = fft.irfft(response * self.spectrum, self.size)[self.scored]
        answer -= answer.mean()
        gain = answer @ self.motion / (answer @ answer)
        return (gain * answer - self.motion) / np.linalg.norm(self.motion), float(gain)

    def fit(self, order: int) -> _Fit:
        pairs, odd = divmod(order, 2)

        def model(parameters: Array) -> tuple[float, float, Array]:
            """From τ, T if the order is odd, and each 1/ω and 2ζ/ω, in units of the lateness."""
            times = parameters * self.late
            factors = [[a**2, b, 1] for a, b in times[1 + odd :].reshape(-1, 2)]
            denominator = reduce(np.convolve, factors, np.ones(1))
            return float(times[0]), float(times[1]) if odd else 0.0, denominator

        # The second-order lags start slow and damped, or else fast and resonant.
        starts = [
            [0.2, *[0.6] * odd, *np.outer(0.5 ** np.arange(pairs), pair).ravel()]
            for pair in ([(0.4, 0.6), (0.2, 0.1)] if pairs else [(0, 0)])
        ]
        lowest = [0, *[0] * odd, *[1e-3] * 2 * pairs]
        fits = [
            optimize.least_squares(
                lambda parameters: self.misfit(*model(parameters))[0],
                start,
                bounds=(lowest, 2 * LONGEST / self.late),
                ftol=1e-4,
                max_nfev=40,
            )
            for start in starts
        ]
        found = model(min(fits, key=lambda fit: fit.cost).x)
        errors, gain = self.misfit(*found)
        # White noise adds nothing to the product of neighbouring errors.
        square, smooth = errors @ errors, max(float(errors[1:] @ errors[:-1]), 0.0)
        return _Fit(math.sqrt(square), math.sqrt(smooth), gain, *found)


def _best_shift(u: Array, x: Array, reach: int) -> int:
    """By how many samples, of at most `reach` either way, `x` comes after `u`."""
    middle, u = x[reach:-reach], u - u.mean()
    ones = np.ones(len(middle))
    products, sums, squares = (
        signal.correlate(whole, window, "valid", "fft")[::-1]
        for whole, window in ((u, middle - middle.mean()), (u, ones), (u**2, ones))
    )
    likeness = products / np.sqrt(np.maximum(squares - sums**2 / len(ones), 1e-9 * u @ u))
    # A periodic command is as like the position whole periods away: take the nearest peak.
    peaks = signal.find_peaks(likeness, height=0.9 * likeness.max())[0]
    return int(min(peaks - reach, key=abs, default=0))


def _judge(fit: _Fit, test: _Test) -> None:
    """Refuse what cannot be an actuator, and a model that the record does not support."""
    if fit.error > 0.7:
        raise InputError(
            f"the position does not follow the command (the best fit is {fit.error:.0%} off): "
            "are these the right columns, in this order?"
        )
    if test.leads and fit.gain > 0:
        raise InputError("the position comes before the command: are the two swapped?")
    if not 0.5 <= fit.gain <= 2:
        raise InputError(
            f"the position is {fit.gain:.3g} times the command: give both in the same units, "
            "and with the same sign"
        )
    if fit.smooth_error > POOR:
        raise InputError(
            f"the best fit is {fit.smooth_error:.0%} rms off the position, apart from noise: give "
            "a test in which the actuator was at no limit, or a higher `order`"
        )
    frequency, power = signal.periodogram(test.u, 1 / test.dt, window="hann")
    low, high = frequency[np.searchsorted(np.cumsum(power) / power.sum(), [0.02, 0.98])]
    if high < 1.5 * low:
        raise InputError(
            f"the command holds little but {frequency[power.argmax()]:.3g} Hz, which cannot tell a "
            "delay from a lag: use a chirp or noise, or `frequency_response` for this frequency"
        )
