"""Command an actuator ahead of its target, so that it arrives on time.

Like an integrator, a compensator holds settings only. Its `start` returns the function that holds
the state of one run: given this step's target and the last measured position, it gives the command.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np
import scipy  # which loads `signal` at its first use
from numba.extending import register_jitable

from hybridlab.arrays import Array
from hybridlab.errors import InputError, check_count, check_number, check_positive
from hybridlab.jit import jit

Command: TypeAlias = Callable[[float, float], float]


class Compensator(Protocol):
    def start(self, dt: float, position: float) -> Command:
        """Begin a run at rest at this position."""


@dataclass(frozen=True)
class NoCompensation:
    """Commands the target itself."""

    def start(self, dt: float, position: float) -> Command:
        return lambda target, measured: target


@dataclass(frozen=True)
class PolynomialExtrapolation:
    """A compensator that commands the target `delay` ahead, on a polynomial through past ones.

    The points lie about one delay τ apart, as in Horiuchi's method; closer ones would amplify
    noise. The cubic is then 4 x(t) − 6 x(t − τ) + 4 x(t − 2τ) − x(t − 3τ).

    Parameters
    ----------
    delay : float
        How far to look ahead (s).
    order : int
        The polynomial's. A higher one tracks slow motion better, but makes a stiff specimen ring
        sooner.

    Examples
    --------
    On a ramp of 1 mm a step, it leads the target by the two steps of its delay.

    >>> import hybridlab as hl
    >>> command = hl.PolynomialExtrapolation(delay=0.002).start(dt=0.001, position=0.0)
    >>> print([round(1e3 * command(target=1e-3 * i, measured=0.0)) for i in range(8)][-2:])
    [8, 9]
    """

    delay: float
    order: int = 2

    def __post_init__(self) -> None:
        check_number("delay (s)", self.delay, 0, 1)
        check_number("order", check_count("order", self.order), 1, 5)

    def start(self, dt: float, position: float) -> Command:
        spacing, powers = max(round(self.delay / dt), 1), np.arange(self.order + 1)
        ahead = self.delay / (spacing * dt)
        weights = np.linalg.solve((-powers) ** powers[:, None], ahead**powers).tolist()
        length = self.order * spacing + 1
        past = deque([position] * length, maxlen=length)

        def command(target: float, measured: float) -> float:
            past.appendleft(target)
            return sum(weight * past[i * spacing] for i, weight in enumerate(weights))

        return command


@dataclass(frozen=True)
class AdaptiveTimeSeries:
    """The adaptive time series (ATS) method of Chae, Kazemibidokhti and Ricles (2013).

    The command is a0 x + a1 ẋ + a2 ẍ of the target x. The coefficients are those that, by least
    squares, best give the recent commands from the recent measurements: the actuator's inverse.
    So a0 corrects the amplitude, and a1 is near the delay.

    Parameters
    ----------
    delay
        The first guess (s).
    longest_delay
        The upper bound of a1 (s), which sets that of a2; a0 stays within 0.8 to 1.2.
    spacing
        ẋ and ẍ are backward differences over this time (s). Differences over single steps amplify
        high frequencies so much that a stiff specimen rings. The fit differences the measurement
        in the same way, so a2 makes up for their lag.
    window
        How many seconds the fit looks back. No coefficient crosses its range in less.
    cutoff
        Of the low-pass filter on the commands and measurements that are fitted (Hz).
    threshold
        The coefficients hold while the motion in the window is smaller (m, rms about its mean),
        since a fit to noise says nothing of the actuator.

    Examples
    --------
    It finds an actuator's 10 ms from a first guess of 5 ms.

    >>> import numpy as np
    >>> import hybridlab as hl
    >>> rig = hl.Actuator().drive(hl.Springs(1.0), hl.AdaptiveTimeSeries(delay=0.005))
    >>> target = 0.01 * np.sin(np.arange(3072) / 100)
    >>> reached = np.array([rig.step(np.array([x]), 1 / 1024) for x in target])
    >>> print(hl.deviation(target[-1024:], reached[-1024:]).rms < 1)
    True
    """

    delay: float = 0.008
    longest_delay: float = 0.03
    spacing: float = 0.01
    window: float = 1.0
    cutoff: float = 25.0
    threshold: float = 1e-4

    def __post_init__(self) -> None:
        check_number(
            "delay (s)", self.delay, 0, check_positive("longest_delay", self.longest_delay)
        )
        check_number("window (s)", self.window, 4 / check_positive("cutoff", self.cutoff))
        check_number("spacing (s)", self.spacing, 0, 1)
        check_positive("threshold", self.threshold)

    def start(self, dt: float, position: float) -> Command:
        if self.cutoff * dt >= 0.5:
            raise InputError(f"cutoff must be under half the sampling rate, {0.5 / dt:g} Hz")
        return _Adaptation(self, dt, position)


class _Adaptation:
    def __init__(self, method: AdaptiveTimeSeries, dt: float, position: float) -> None:
        steps = max(round(method.spacing / dt), 1)
        self.span, self.past = steps * dt, np.full((2, 2 * steps + 1), float(position))
        self.low_pass = scipy.signal.butter(6, method.cutoff, fs=1 / dt, output="sos")
        self.memory = position * np.array([scipy.signal.sosfilt_zi(self.low_pass)] * 2)
        # The filtered signals hold nothing fast, so the fit needs only every few samples.
        self.stride = max(int(1 / (2.5 * method.cutoff * dt)), 1)
        rows = round(method.window / (self.stride * dt))
        self.rows = np.tile([position, 0.0, 0.0, position], (rows, 1))  # x, ẋ, ẍ and the command

        def for_delay(delay: float) -> tuple[float, float]:
            """The a1 and a2 that cancel a pure delay."""
            return delay, delay * (delay + steps * dt) / 2

        low, high = np.array([[0.8, 0, 0], [1.2, *for_delay(method.longest_delay)]])
        # The coefficients, their change in a step, their bounds, and their largest change in a fit.
        first = [1.0, *for_delay(method.delay)]
        self.fit = np.array([first, np.zeros(3), low, high, (high - low) / rows])
        self.threshold, self.command, self.steps = float(method.threshold), float(position), 0

    def __call__(self, target: float, measured: float) -> float:
        self.steps += 1
        self.command = _adapt(
            self.low_pass, self.memory, self.past, self.rows, self.fit, self.steps, self.stride,
            self.span, self.threshold, target, measured, self.command,
        )  # fmt: skip
        return self.command


@jit()
def _adapt(
    sections: Array, memory: Array, past: Array, rows: Array, fit: Array, step: int, stride: int,
    span: float, threshold: float, target: float, measured: float, command: float,
) -> float:  # fmt: skip
    """The next command. The measurement is from the step before, so it goes with that `command`."""
    seen = _differences(past[0], step, span, _filter(sections, memory[0], measured))
    command = _filter(sections, memory[1], command)
    if step % stride == 0:
        for j, value in enumerate((*seen, command)):
            rows[step // stride % len(rows), j] = value
        _refit(rows, fit, stride, threshold)
    a, change = fit[0], fit[1]
    for j in range(3):  # a little at each step, since a jump would kick the actuator
        a[j] += change[j]
    x, velocity, acceleration = _differences(past[1], step, span, target)
    return a[0] * x + a[1] * velocity + a[2] * acceleration


@register_jitable
def _refit(rows: Array, fit: Array, stride: int, threshold: float) -> None:
    """Set the change that takes the coefficients towards their least squares in `stride` steps."""
    a, change, low, high, largest = fit[0], fit[1], fit[2], fit[3], fit[4]
    if rows[:, 0].std() < threshold:
        change[:] = 0.0
        return
    # Solved for the correction, so that what the motion does not reveal stays as it is.
    normal, moment, scaled = np.zeros((3, 3)), np.zeros(3), np.zeros(3)
    for row in rows:
        misfit = row[3] - (a[0] * row[0] + a[1] * row[1] + a[2] * row[2])
        for j in range(3):
            moment[j] += row[j] * largest[j] * misfit
            for k in range(3):
                normal[j, k] += row[j] * largest[j] * row[k] * largest[k]
    # As `lstsq` with rcond=1e-3, which would take Numba five seconds to compile.
    squares, modes = np.linalg.eigh(normal)
    for k in range(3):
        if squares[k] > 1e-6 * squares[2]:
            along = modes[0, k] * moment[0] + modes[1, k] * moment[1] + modes[2, k] * moment[2]
            for j in range(3):
                scaled[j] += modes[j, k] * along / squares[k]
    excess = max(abs(scaled[0]), abs(scaled[1]), abs(scaled[2]), 1.0)
    for j in range(3):
        aim = a[j] + largest[j] * (scaled[j] / excess)
        change[j] = (min(max(aim, low[j]), high[j]) - a[j]) / stride


@register_jitable
def _differences(ring: Array, step: int, span: float, x: float) -> tuple[float, float, float]:
    """A signal's value and its first two backward differences. The `ring` holds two spans of it."""
    ring[step % len(ring)] = x
    before, earlier = ring[(step - len(ring) // 2) % len(ring)], ring[(step + 1) % len(ring)]
    return x, (x - before) / span, (x - 2 * before + earlier) / span**2


@register_jitable
def _filter(sections: Array, memory: Array, value: float) -> float:
    """One sample of `scipy.signal.sosfilt`, without its cost per call."""
    for i in range(len(sections)):
        b0, b1, b2, _, a1, a2 = sections[i]
        output = b0 * value + memory[i, 0]
        memory[i, 0] = b1 * value - a1 * output + memory[i, 1]
        memory[i, 1] = b2 * value - a2 * output
        value = output
    return value
