"""What a load cell says of a model's shadow: a gain, a weight, and the size of its error.

With m the measured force, s a shadow's force on the same motion, and ⟨ ⟩ a running mean over the
watched device's travel, each candidate model has

    gain     g = (⟨m s⟩ + λ) / (⟨s²⟩ + λ)
    misfit   J = ⟨(m − g s)²⟩ + λ (g − 1)²
    weight   w ∝ prior × exp(−n J / least J)

where λ holds the gain near 1 until there is evidence. The twin's force is Σ w g f, where f is each
candidate's force on the twin's own motion. Its error is what the shadows' error has lately been at
a force of that size, or the candidates' disagreement with that force if it is more.

A witness is a candidate that is left out of the force, and counts only in the disagreement. It
shows what the watched device's motion does not bring out, such as a held force that leaks away.

The constants were chosen on other records, conditions and folds than the studies report.
"""

import math

import numpy as np
from numba.extending import register_jitable

from hybridlab.arrays import Array

# The memory is in travel, and not in time, so a device at rest leaves everything as it is.
MEMORY = 4.0  # spans of the watched deformation: two of its largest cycles
LEAST_SPAN = 2e-3  # m
LEAST_PLAY, PLAY = 2e-5, 0.002  # m, and share of that span: a smaller motion may be noise
REST, REST_TIME = 1e-4, 0.2  # a device that fills less of the memory in this time (s) is at rest
EVIDENCE = 3.0  # n, once the memory is full
FLOOR = 0.02  # of the peak force: no candidate fits better than this
LASTING_DOUBT = 0.05  # √λ over the peak force, once the memory is full; it starts at 1
ERROR_MEMORY = 0.5  # s, spent at each size of force
UNSEEN, UNSEEN_TIME = 0.55, 0.005  # the relative error at a new size of force, and its weight (s)
LARGEST_GAIN = 10.0
SIZES = 80  # of force: half octaves from 1 N

# The rows of `candidates`, and the entries of `progress`.
PRIOR, MOST_GAIN, WEIGHT, GAIN, CROSS, SQUARE, MISFIT = range(7)
LOW, HIGH, POSITION, PEAK, FILLED, MEASURED_SQUARE, LATELY = range(7)


def at_rest(prior: Array, most_gain: Array) -> tuple[Array, Array, Array]:
    """The state of `weigh` before any motion. No gain passes `most_gain`, or its inverse."""
    candidates, progress = np.zeros((7, len(prior))), np.zeros(7)
    candidates[MOST_GAIN] = most_gain
    candidates[[PRIOR, WEIGHT]], candidates[GAIN] = prior / prior.sum(), 1.0
    progress[POSITION] = np.nan
    return candidates, progress, np.zeros((2, SIZES))


@register_jitable
def weigh(
    candidates: Array, progress: Array, errors: Array, witnesses: int,
    measured: Array, shadows: Array, own: Array, dt: float, result: Array,
) -> None:  # fmt: skip
    """Put the twin's force and its estimated error in the first and last column of `result`.

    The last two columns of `measured` are the watched force and deformation. `shadows` and `own`
    have a column for each candidate, of which the first are `witnesses`.
    """
    for i in range(len(own)):
        shadow = force = disagreement = 0.0
        weights, gains = candidates[WEIGHT], candidates[GAIN]
        total = weights[witnesses:].sum()
        for k in range(witnesses, len(weights)):
            shadow += weights[k] / total * gains[k] * shadows[i, k]
            force += weights[k] / total * gains[k] * own[i, k]
        for k in range(len(weights)):  # a witness may be of another damper, until it has been tried
            say = progress[FILLED] if k < witnesses else 1.0
            disagreement += say * weights[k] * (gains[k] * own[i, k] - force) ** 2
        progress[PEAK] = max(progress[PEAK], abs(force))

        share = _travelled(progress, measured[i, -1])
        progress[LATELY] = share + progress[LATELY] * REST_TIME / (REST_TIME + dt)
        if share > 0:
            _learn(candidates, progress, witnesses, share, measured[i, -2], shadows[i])
        if progress[LATELY] > REST:  # each size has a mean square error, and its weight
            size, share = _size(shadow), dt / (dt + ERROR_MEMORY)
            errors[0, size] += share * ((measured[i, -2] - shadow) ** 2 - errors[0, size])
            errors[1, size] += share * (1 - errors[1, size])

        size, doubt = _size(force), UNSEEN_TIME / ERROR_MEMORY
        seen = (errors[0, size] + doubt * (UNSEEN * force) ** 2) / (errors[1, size] + doubt)
        result[i, 0], result[i, -1] = force, math.sqrt(max(seen, disagreement))


@register_jitable
def _size(force: float) -> int:
    octaves = math.log2(1 + abs(force))
    return int(2 * octaves) if 2 * octaves < SIZES else SIZES - 1


@register_jitable
def _travelled(progress: Array, x: float) -> float:
    """The share of the memory that the watched device fills by moving on to x."""
    if math.isnan(progress[POSITION]):
        progress[LOW] = progress[HIGH] = progress[POSITION] = x
    progress[LOW], progress[HIGH] = min(progress[LOW], x), max(progress[HIGH], x)
    span = progress[HIGH] - progress[LOW]
    travel = abs(x - progress[POSITION]) - max(LEAST_PLAY, PLAY * span)
    if travel <= 0:
        return 0.0
    progress[POSITION] += math.copysign(travel, x - progress[POSITION])
    return travel / (travel + MEMORY * max(span, LEAST_SPAN))


@register_jitable
def _learn(
    c: Array, progress: Array, witnesses: int, share: float, force: float, shadows: Array
) -> None:
    """Take a measured force into the running means, and find the gains and weights afresh."""
    progress[FILLED] += share * (1 - progress[FILLED])
    progress[MEASURED_SQUARE] += share * (force**2 - progress[MEASURED_SQUARE])
    filled, square, peak = progress[FILLED], progress[MEASURED_SQUARE], progress[PEAK] + 1e-9
    unexplained = square  # by any candidate but a witness, at any gain
    for k, s in enumerate(shadows):
        c[CROSS, k] += share * (force * s - c[CROSS, k])
        c[SQUARE, k] += share * (s * s - c[SQUARE, k])
        if k >= witnesses:
            unexplained = min(unexplained, square - c[CROSS, k] ** 2 / (c[SQUARE, k] + 1e-30))
    doubt = (LASTING_DOUBT**2 + (1 - filled) ** 4) * peak**2 + 2 * max(unexplained, 0.0)  # λ

    least = math.inf
    for k in range(len(shadows)):
        g = (c[CROSS, k] + doubt) / (c[SQUARE, k] + doubt)
        c[GAIN, k] = g = min(max(g, 1 / c[MOST_GAIN, k]), c[MOST_GAIN, k])
        c[MISFIT, k] = square - 2 * g * c[CROSS, k] + g * g * c[SQUARE, k] + doubt * (g - 1) ** 2
        least = min(least, c[MISFIT, k])
    sharpness = EVIDENCE * np.cbrt(filled) / (abs(least) + filled * (FLOOR * peak) ** 2)
    for k in range(len(shadows)):  # no weight underflows, since one may be all that makes the force
        c[WEIGHT, k] = c[PRIOR, k] * math.exp(-min(sharpness * (c[MISFIT, k] - least), 300))
    total = c[WEIGHT].sum()
    for k in range(len(shadows)):
        c[WEIGHT, k] /= total
