"""Learning functions, and the choice of the next tests by them."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.special import ndtr

from hybridlab.arrays import Array
from hybridlab.kriging.equations import misclassification_probability

LEARNING = ("u", "feasibility")
CERTAIN_U = 2.0  # a U above which a point's side is taken as known: Φ(−2) is 2.3 %
POOL = 20_000  # the most candidates among which tests are spread


def expected_feasibility(u: Array, std: Array) -> Array:
    """E[max(2σ − |y − threshold|, 0)] for a normal y (Bichon et al., 2008), from U and σ."""

    def ramp(z: Array) -> Array:  # E[max(z + Z, 0)] for a standard normal Z
        return z * ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)

    return std * (ramp(2 - u) - 2 * ramp(-u) + ramp(-2 - u))


def most_feasible(u: Array, std: Array) -> int:
    """The candidate of greatest expected feasibility."""
    near = np.flatnonzero(u < 6)  # beyond, it is under 1e-5 of its peak
    return int(near[expected_feasibility(u[near], std[near]).argmax()] if len(near) else u.argmin())


def uncertain(u: Array, least: int) -> NDArray[np.intp]:
    """The untested candidates with U ≤ 2, or the `least` of smallest U if that is more."""
    last = min(least, len(u)) - 1
    rows = np.flatnonzero((u <= max(CERTAIN_U, np.partition(u, last)[last])) & np.isfinite(u))
    return rows[:POOL]  # the first Sobol' points are as well spread as all of them


def distance_from(others: Array, points: Array) -> Array:
    """How far each of the `points` is from the nearest of the `others`."""
    distance = np.full(len(points), np.inf)
    for other in others:
        distance = np.minimum(distance, cdist([other], points)[0])
    return distance


def spread_out(points: Array, u: Array, taken: Array, count: int) -> list[int]:
    """Pick `count` points in turn, by the greatest Φ(−U) times distance from those taken."""
    weight = misclassification_probability(np.minimum(u, CERTAIN_U))
    distance = distance_from(taken, points)
    chosen: list[int] = []
    for _ in range(count):
        chosen.append(int((weight * distance).argmax()))
        distance = np.minimum(distance, cdist(points[chosen[-1:]], points)[0])
    return chosen


def untested(design: Array, tested: Array) -> list[int]:
    """The points of a design still to do, when each test stands in for the nearest one left."""
    left = list(range(len(design)))
    for distances in cdist(tested[: len(design)], design):
        left.pop(distances[left].argmin())
    return left
