"""The population among which tests are chosen, and what a classifier makes of it."""

from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridlab.arrays import Array
from hybridlab.kriging.equations import next_test
from hybridlab.kriging.estimator import Kriging, interpolation_error, largest_std
from hybridlab.kriging.kernels import KERNELS
from hybridlab.learning.classifier import Classifier, Share, margin_and_std

PER_CELL = 32  # candidates in each cell of the grid, which saves time for up to three inputs
SHORTLIST = 256  # candidates near the threshold, from which the first guess of the least U comes
PARTS = 16  # of the population, whose scatter gives its sampling error

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]
Best = tuple[int, float]  # a candidate, and its U


class Statistics(NamedTuple):
    share: Share
    error: float  # the standard error of Ω_f that comes of a finite population
    min_u: float


class Candidates:
    """A fixed population. A candidate that has been tested is given an infinite U.

    So are those marked as `closed`, where a method is given such a mask: see testable.py.
    """

    def __init__(self, points: Array) -> None:
        points.flags.writeable = False
        self.points = points
        self._order = points[:, 0].argsort()
        self._firsts = points[self._order, 0]
        self._least: dict[tuple[Kriging, int], Best] = {}
        self._statistics: dict[tuple[Kriging, int], Statistics] = {}

    def u_and_std(self, classifier: Classifier, closed: Mask | None = None) -> tuple[Array, Array]:
        """U and σ of every candidate."""
        margin, std = margin_and_std(classifier, self.points)
        return self.without(classifier.model.X_train_, np.abs(margin), closed), std

    def least_u(self, classifier: Classifier, closed: Mask | None = None) -> Best:
        """The candidate of Eq. 9, and its U."""
        if (key := _key(classifier, closed)) not in self._least:
            self._least[key] = self._search(classifier, closed)
        return self._least[key]

    def statistics(self, classifier: Classifier, closed: Mask | None = None) -> Statistics:
        if (key := _key(classifier, closed)) not in self._statistics:
            margin = margin_and_std(classifier, self.points)[0]
            parts = [part.mean() for part in np.array_split(margin <= 0, min(PARTS, len(margin)))]
            error = max(np.std(parts) / np.sqrt(max(len(parts) - 1, 1)), 1 / len(margin))
            min_u = float(self.without(classifier.model.X_train_, np.abs(margin), closed).min())
            self._statistics[key] = Statistics(Share.of(margin), error, min_u)
        return self._statistics[key]

    def without(self, tested: Array, values: Array, closed: Mask | None = None) -> Array:
        """Set to infinity the values of the candidates that are `tested` or `closed`."""
        rows = self._order[np.minimum(self._firsts.searchsorted(tested[:, 0]), len(values) - 1)]
        values[rows[(self.points[rows] == tested).all(axis=1)]] = np.inf
        if closed is not None:
            values[closed] = np.inf
        return values

    def _search(self, classifier: Classifier, closed: Mask | None) -> Best:
        """The fast form of Eq. 9: a full search's answer, with σ computed for few candidates.

        Under a constant trend, kriging predicts no worse than a copy of one result would, so σ has
        an upper bound. Only a candidate whose gap |μ − threshold| is small can then have a small U.
        """
        model, threshold = classifier.model, classifier.threshold
        if model.trend_ != "constant":
            u = self.u_and_std(classifier, closed)[0]
            return next_test(u), float(u.min())
        bounds = self.without(model.X_train_, self._least_gaps(classifier), closed)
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
        return int(rows[next_test(u)]), float(u.min())

    @cached_property
    def _grid(self) -> tuple[Array, Rows]:
        """The grid's nodes, with a column for each input, and each candidate's cell."""
        count, inputs = self.points.shape
        cells = int((count / PER_CELL) ** (1 / inputs)) + 1
        lower, upper = self.points.min(axis=0), self.points.max(axis=0)
        widths = np.maximum(upper - lower, np.finfo(float).tiny)
        places = np.minimum(((self.points - lower) / widths * cells).astype(np.intp), cells - 1)
        return np.linspace(lower, upper, cells + 1), places @ cells ** np.arange(inputs)[::-1]

    def _least_gaps(self, classifier: Classifier) -> Array:
        """A lower bound on each candidate's |μ − threshold|, from the corners of its cell."""
        model, inputs = classifier.model, self.points.shape[1]
        if inputs > 3 or np.isinf(KERNELS[model.kernel_].curvature):
            return np.zeros(len(self.points))
        nodes, cell = self._grid
        corners = np.stack(np.meshgrid(*nodes.T, indexing="ij"), axis=-1)
        values = model.evaluate(corners.reshape(-1, inputs)) - classifier.threshold
        low = high = values.reshape(corners.shape[:-1])
        for axis in range(inputs):
            low = np.minimum(np.delete(low, 0, axis), np.delete(low, -1, axis))
            high = np.maximum(np.delete(high, 0, axis), np.delete(high, -1, axis))
        error = reduce(np.add.outer, interpolation_error(model, nodes))
        return np.maximum(np.maximum(low, -high) - error, 0).ravel()[cell]


def _key(classifier: Classifier, closed: Mask | None) -> tuple[Kriging, int]:
    return classifier.model, 0 if closed is None else hash(closed.tobytes())
