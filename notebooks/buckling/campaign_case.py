"""What the campaign's notebook alone takes as parameters, and its sections of the box."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from hybridlab.arrays import Array
from hybridlab.compendium.parameters import POSITIVE, SHARED, OneOf, Range
from hybridlab.kriging.estimation import ESTIMATIONS
from hybridlab.kriging.estimator import TRENDS
from hybridlab.kriging.kernels import KERNELS
from hybridlab.learning.inputs import DESIGNS

Load = Callable[[Array, Array], Array]  # the critical load (N) at K1 and K2 (N·m/rad)
Box = Mapping[str, Array]  # the bounds of K1 and K2 (N·m/rad)

RANGES: dict[str, Range] = {
    "initial_tests": SHARED["total_tests"],
    "design": OneOf(*DESIGNS),
    "trend": OneOf(*TRENDS),
    "kernel": OneOf("auto", *KERNELS),
    "estimation": OneOf(*ESTIMATIONS),
    "section_k1_Nmm": POSITIVE,
    "section_k2_Nmm": POSITIVE,
}


def loads_at(loads: Mapping[str, Load], points: Array) -> dict[str, Array]:
    return {name: load(*points.T) for name, load in loads.items()}


def section(held: Sequence[float], varied: int, k: Array) -> Array:
    """Points at which the input of index `varied` is `k`, and the other one is as in `held`."""
    points = np.tile(held, (len(k), 1))
    points[:, varied] = k
    return points


def crossings(
    loads: Mapping[str, Load], threshold: float, box: Box, held: Sequence[float], varied: int
) -> dict[str, float]:
    """The stiffness at which each load first passes the threshold along a `section`, if it does."""
    k, found = np.geomspace(*list(box.values())[varied], 3000), {}
    for name, load in loads.items():
        values = load(*section(held, varied, k).T)
        if i := np.argmax(values > threshold):
            found[name] = np.interp(threshold, values[i - 1 : i + 1], k[i - 1 : i + 1])
    return found
