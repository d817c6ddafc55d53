"""A watched channel that is stuck, or off by a thousand, told from how far each signal has ranged.

The thresholds are wide. A device ten times as strong as its model, or a tenth, is no fault. Nor is
a device whose channels all stand still, which may be at rest.
"""

from collections.abc import Sequence

import numpy as np
from numba.extending import register_jitable

from hybridlab.arrays import Array
from hybridlab.jit import jit
from hybridlab.mechanics.unit_slips import LONGEST_STROKE
from hybridlab.twins.link import FORCES, sources

MOVED = 2e-3  # m: less than this may be a sensor's noise or its last digit
FACTOR = 100.0  # between two spans that should be alike
# The last of the signals: the two channels, the shadow's force, and the twin's force and motion.
F, X, SHADOW, OWN, OWN_X = range(-5, 0)
# What is kept of each: its extremes and, since it last changed, what the other signals have done.
LOW, HIGH, VALUE, LOW_X, HIGH_X, SIGN, SWINGS, IS_TENSION = range(8)
SOUND, STUCK, MIS_SCALED = range(3)


def at_rest(names: Sequence[str]) -> Array:
    """The state of `first_fault`, for channels that end with the force and the deformation."""
    seen = np.zeros((8, len(names) + 3))
    seen[LOW], seen[HIGH], seen[VALUE] = np.inf, -np.inf, np.nan
    seen[IS_TENSION, : len(names)] = [name in FORCES[1:] for name in names]
    return seen


def explain(seen: Array, names: Sequence[str], kind: int, channel: int) -> str:
    """What `first_fault` found, in words."""
    name, span = sources(names)[channel], seen[HIGH] - seen[LOW]
    if kind == STUCK:
        return f"the watched {name} is stuck at {seen[VALUE, channel]:.4g} while the device works"
    return (
        f"the watched {name} spans {span[channel]:.3g}, which cannot be in "
        f"{'N' if name in FORCES else 'm'}: the device shows {span[F]:.3g} N over "
        f"{span[X]:.3g} m, where its model gives {span[SHADOW]:.3g} N. Give every channel in SI"
    )


@register_jitable
def first_fault(
    seen: Array, measured: Array, shadows: Array, force: Array, x: Array
) -> tuple[int, int]:
    """Take in these steps of the watched device and of its twin. Return a kind and a channel."""
    n = measured.shape[1]
    now, span = np.empty(n + 3), np.empty(n + 3)
    for i in range(len(x)):
        for j in range(n):
            now[j] = measured[i, j]
        now[SHADOW], now[OWN], now[OWN_X] = shadows[i].mean(), force[i], x[i]
        for j, value in enumerate(now):
            seen[LOW, j], seen[HIGH, j] = min(seen[LOW, j], value), max(seen[HIGH, j], value)
            span[j] = seen[HIGH, j] - seen[LOW, j]
        channel = _mis_scaled(seen, span)
        if channel >= 0:
            return MIS_SCALED, channel
        for j in range(n):
            if (j >= n - 2 or seen[IS_TENSION, j]) and _is_stuck(seen, now, span, j):
                return STUCK, j
    return SOUND, 0


@jit(inline="always")
def _is_stuck(seen: Array, now: Array, span: Array, j: int) -> bool:
    """Whether the channel has stood still through a whole cycle of a force that should move it."""
    if now[j] != seen[VALUE, j]:
        seen[VALUE, j], seen[SIGN, j], seen[SWINGS, j] = now[j], 0, 0
        seen[LOW_X, j] = seen[HIGH_X, j] = now[X]
    seen[LOW_X, j], seen[HIGH_X, j] = min(seen[LOW_X, j], now[X]), max(seen[HIGH_X, j], now[X])
    if j == len(now) + X:
        witness, size, moved = now[F], 0.2 * span[OWN], span[OWN_X]
    else:
        signal = F if seen[IS_TENSION, j] else SHADOW
        witness, size, moved = now[signal], 0.1 * span[signal], seen[HIGH_X, j] - seen[LOW_X, j]
    if moved > MOVED and abs(witness) > size > 0 and np.sign(witness) != seen[SIGN, j]:
        seen[SIGN, j] = np.sign(witness)
        seen[SWINGS, j] += 1
    return seen[SWINGS, j] > 2


@jit(inline="always")
def _mis_scaled(seen: Array, span: Array) -> int:
    """The channel whose span is out of all proportion, or −1."""
    force, deformation = len(span) + F, len(span) + X
    unexplained = span[F] > max(0.4 * span[OWN], 10 * span[SHADOW]) and span[OWN_X] > MOVED
    if span[X] > 2 * LONGEST_STROKE or (unexplained and 0 < FACTOR * span[X] < span[OWN_X]):
        return deformation
    if span[X] <= MOVED:
        return -1
    if span[F] > FACTOR * max(span[SHADOW], span[OWN]):
        return force
    # A test that starts in mid-slide has a large force that spans little.
    if 0 < FACTOR * max(seen[HIGH, F], -seen[LOW, F], span[F]) < span[SHADOW]:
        return deformation if span[X] > FACTOR * span[OWN_X] > 0 else force
    # A band's tension follows one sign of the force alone, so the force must have had both.
    if min(-seen[LOW, F], seen[HIGH, F]) > 0.1 * span[F]:
        for j in range(force):
            if seen[IS_TENSION, j] and span[j] and not 1 / FACTOR < span[j] / span[F] < FACTOR:
                return j
    return -1
