"""The candidates for the next test, and the search among them: Eq. 9, or expected feasibility."""

from collections.abc import Callable
from functools import cached_property, reduce, wraps
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from hybridlab.arrays import Array
from hybridlab.kriging import equations
from hybridlab.kriging.estimator import interpolation_errors, largest_std
from hybridlab.kriging.kernels import KERNELS
from hybridlab.learning.classifier import Classifier, margin_and_std

CERTAIN_U = 2.0  # a U above which a point's side is taken as known: Φ(−2) is 2.3 %
PER_CELL = 32  # candidates in each cell of the grid, which saves time for up to three inputs
SHORTLIST = 256  # candidates near the threshold, from which the first guess of the least U comes

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]
Best = tuple[int, float]  # a candidate's row, and its U
Method = TypeVar("Method", bound=Callable[..., Any])


def remembered(method: Method) -> Method:
    """Keep a method's last answer while its arguments are the same objects, in the same `state`."""

    @wraps(method)
    def recall(self: Any, *arguments: Any) -> Any:
        name, states = f"_last_{method.__qualname__}", [getattr(a, "state", 0) for a in arguments]
        last = getattr(self, name, None)
        if not last or last[1] != states or list(map(id, last[0])) != list(map(id, arguments)):
            setattr(self, name, last := (arguments, states, method(self, *arguments)))
        return last[2]

    return recall  # type: ignore[return-value]


def expected_feasibility(u: Array, std: Array) -> Array:
    """E[max(2σ − |y − threshold|, 0)] for a normal y (Bichon et al., 2008), from U and σ."""

    def ramp(z: Array) -> Array:  # E[max(z + Z, 0)] for a standard normal Z
        return z * ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)

    return std * (ramp(2 - u) - 2 * ramp(-u) + ramp(-2 - u))


class Candidates:
    """Fixed points to choose from. Those that a mask marks as `closed` are given an infinite U."""

    def __init__(self, points: Array) -> None:
        self.points = points

    @remembered
    def u_and_std(self, classifier: Classifier, closed: Mask) -> tuple[Array, Array]:
        """U and σ of every candidate."""
        margin, std = margin_and_std(classifier, self.points)
        return np.where(closed, np.inf, np.abs(margin)), std

    def margins(self, classifier: Classifier) -> Array:
        """Each candidate's margin, or only a bound where that is beyond ±`CERTAIN_U`."""
        margins = self._bounds(classifier, on_margin=True)
        near = np.flatnonzero(np.abs(margins) <= CERTAIN_U)
        margins[near] = margin_and_std(classifier, self.points[near])[0]
        return margins

    def most_feasible(self, classifier: Classifier, closed: Mask) -> Best:
        """The candidate of greatest expected feasibility."""
        u, std = self.u_and_std(classifier, closed)
        near = np.flatnonzero(u < 6)  # beyond, it is under 1e-5 of its peak
        row = near[expected_feasibility(u[near], std[near]).argmax()] if len(near) else u.argmin()
        return int(row), float(u[row])

    @remembered
    def least_u(self, classifier: Classifier, closed: Mask) -> Best:
        """The fast form of Eq. 9: a full search's answer, with σ computed for few candidates.

        Under a constant trend, kriging predicts no worse than a copy of one result would, so σ has
        an upper bound. Only a candidate whose gap |μ − threshold| is small can then have a small U.
        """
        model, threshold = classifier.model, classifier.threshold
        if not _ordinary(model):
            u = self.u_and_std(classifier, closed)[0]
            return equations.next_test(u), float(u.min())
        bounds = np.abs(self._bounds(classifier))
        bounds[closed] = np.inf
        if np.isinf(bounds.min()):  # every candidate has been tested
            return 0, np.inf

        # Guess from the candidates of least gap in the cells that the boundary may cross.
        rows = np.flatnonzero(bounds == bounds.min())
        gaps = np.abs(model.evaluate(self.points[rows]) - threshold)
        last = min(SHORTLIST, len(gaps)) - 1
        cut = np.partition(gaps, last)[last]
        index, least = self._least_among(classifier, rows[gaps <= cut])

        # To beat the guess, a candidate needs a gap below its U times the largest possible σ.
        reach = min(least * largest_std(model), np.finfo(float).max)
        if len(wider := np.flatnonzero(bounds <= reach)) > len(rows):
            rows, gaps = wider, np.abs(model.evaluate(self.points[wider]) - threshold)
        elif reach <= cut:
            return index, least
        return self._least_among(classifier, rows[gaps <= max(reach, cut)])

    def _least_among(self, classifier: Classifier, rows: Rows) -> Best:
        u = np.abs(margin_and_std(classifier, self.points[rows])[0])
        return int(rows[equations.next_test(u)]), float(u.min())

    @cached_property
    def _grid(self) -> tuple[Array, Rows]:
        """The grid's nodes, with a column for each input, and each candidate's cell."""
        count, inputs = self.points.shape
        cells = int((count / PER_CELL) ** (1 / inputs)) + 1
        lower, upper = self.points.min(axis=0), self.points.max(axis=0)
        widths = np.maximum(upper - lower, np.finfo(float).tiny)
        places = np.minimum(((self.points - lower) / widths * cells).astype(np.intp), cells - 1)
        return np.linspace(lower, upper, cells + 1), places @ cells ** np.arange(inputs)[::-1]

    def _bounds(self, classifier: Classifier, on_margin: bool = False) -> Array:
        """The nearest to zero that each candidate's μ − threshold can be, from its cell's corners.

        Or its margin: kriging predicts no worse than interpolating the corners would, so their σ
        bounds its own. Zero stands for no bound.
        """
        model, inputs = classifier.model, self.points.shape[1]
        if not _ordinary(model) or inputs > 3 or np.isinf(KERNELS[model.kernel_].curvature):
            return np.zeros(len(self.points))
        nodes, cell = self._grid
        corners = np.stack(np.meshgrid(*nodes.T, indexing="ij"), axis=-1)

        def largest(values: Array) -> Array:  # of each cell's corners
            values = values.reshape(corners.shape[:-1])
            for axis in range(inputs):
                values = np.maximum(np.delete(values, 0, axis), np.delete(values, -1, axis))
            return values

        found = model.evaluate(corners.reshape(-1, inputs), return_std=on_margin)
        gaps = (found[0] if on_margin else found) - classifier.threshold
        error, rms = (reduce(np.add.outer, each) for each in interpolation_errors(model, nodes))
        bounds = np.maximum(-largest(-gaps) - error, 0) + np.minimum(largest(gaps) + error, 0)
        if on_margin:
            bounds = classifier._sign * equations.margin(bounds, largest(found[1]) + rms, 0)
        return bounds.ravel()[cell]


def _ordinary(model: Any) -> bool:
    """Whether it is of one response, with a constant trend and no formula."""
    return not (isinstance(model, dict) or model.prior_ or model.trend_ != "constant")
