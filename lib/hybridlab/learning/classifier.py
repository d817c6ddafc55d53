"""The safe/failed classifier that a kriging model gives (Eq. 10)."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import linear_sum_assignment

from hybridlab.arrays import Array
from hybridlab.errors import InputError, check_choice, check_number, warn
from hybridlab.kriging import equations
from hybridlab.kriging.estimator import Kriging, common_scatter, training_data
from hybridlab.learning.inputs import far_outside
from hybridlab.stored import read_stored, write_stored

SIDES = ("below", "above")
Z95 = 1.96
FAR = 10  # widths beyond a range, where the model knows no more than its trend
FITTED = ("trend", "kernel", "scale", "length_scale", "variance", "nugget")


class Share(NamedTuple):
    """The failed share of a population, Ω_f, and its 95 % band."""

    estimate: float
    lower: float
    upper: float

    @classmethod
    def of(cls, margin: Array) -> Self:
        counts = (np.count_nonzero(margin <= level) for level in (0, -Z95, Z95))
        return cls(*(int(count) / len(margin) for count in counts))


@dataclass(frozen=True)
class Classifier:
    """Tells safe points from failed ones. `Campaign.classifier` makes one.

    Each method takes `X`, an array with a row for each point and a column for each input in the
    order of `ranges`, or a DataFrame with the inputs' names. The units are the campaign's.

    Parameters
    ----------
    model : Kriging
        The fitted model of the response.
    threshold : float
        The paper's y_adm, in the units of the results.
    failure : {"below", "above"}
        A point fails when its response is at the threshold, or on this side of it.
    ranges : dict
        The tested (lower, upper) bounds of each input. The classifier holds only inside them:
        its methods warn of points beyond them, refuse points far beyond, and `outside` tells which.

    Examples
    --------
    >>> import hybridlab as hl
    >>> campaign = hl.Campaign({"x": (0, 2)}, 1, "above", initial=4, candidates=500)
    >>> _ = campaign.run(lambda x: x**2, budget=6)
    >>> campaign.classifier().save("classifier.json")
    >>> hl.Classifier.load("classifier.json").predict([[0.9], [1.1]])
    array([False,  True])
    """

    model: Kriging
    threshold: float
    failure: str
    ranges: dict[str, tuple[float, float]]

    def predict(self, X: ArrayLike) -> NDArray[np.bool_]:
        """True for each row of `X` whose predicted mean fails."""
        mean = self.model.evaluate(self._valid(X))
        return mean <= self.threshold if self.failure == "below" else mean >= self.threshold

    def outside(self, X: ArrayLike) -> NDArray[np.bool_]:
        """True where the point lies beyond the tested ranges, so that its class is a guess."""
        return self._outside(self._points(X))

    def margin(self, X: ArrayLike) -> Array:
        """(μ − threshold) / σ for each row of `X`, signed so that the safe side is positive."""
        return margin_and_std(self, self._valid(X))[0]

    def failure_probability(self, X: ArrayLike, scatter: bool = True) -> Array:
        """The probability that a new specimen fails at each row of `X`.

        It is Eq. 10, with the scatter among specimens that the model has estimated added to σ.
        With `scatter=False` it is the probability that the mean response fails. The two are the
        same where results are exact, as in the paper's setting.
        """
        specimen = common_scatter(self.model) if scatter else 0.0
        return equations.failure_probability(margin_and_std(self, self._valid(X), specimen)[0])

    def failed_share(self, X: ArrayLike) -> Share:
        """The share of the rows of `X` that fail, Ω_f.

        Returns
        -------
        estimate, lower, upper : float
            The shares that fail by μ and by μ ± 1.96 σ, from 0 to 1, as a named tuple.
        """
        return Share.of(margin_and_std(self, self._valid(X))[0])

    def save(self, path: str | Path) -> None:
        """Write the classifier as JSON text. It may replace a classifier, but no other file."""
        if Path(path).exists():
            try:
                self.load(path)
            except InputError:
                raise InputError(
                    f"{path} exists and is no classifier: choose another name"
                ) from None
        model = {name: np.array(getattr(self.model, f"{name}_")).tolist() for name in FITTED}
        data = {
            name: np.where(np.isnan(values), None, values).tolist()  # type: ignore[call-overload]
            for name, values in training_data(self.model).items()
        }
        content = {
            "inputs": list(self.ranges),  # their order, which the keys of an object may not keep
            "ranges": self.ranges,
            "threshold": self.threshold,
            "failure": self.failure,
            "kriging": model,
            "points": self.model.X_train_.tolist(),
            "results": data.pop("y"),
            **data,
        }
        try:
            write_stored(path, "classifier", content)
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from None

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read what `save` wrote. Nothing is estimated again, so the answers stay the same."""
        with read_stored(path, "classifier") as (_, content):
            settings = {name: content["kriging"][name] for name in FITTED}
            extras = {name: content.get(name) for name in ("at_least", "at_most", "noise")}
            model = Kriging(**settings).fit(content["points"], content["results"], **extras)
            bounds = dict(content["ranges"]).items()
            ranges = {name: (float(lower), float(upper)) for name, (lower, upper) in bounds}
            if len(ranges) != model.n_features_in_:
                raise ValueError("the ranges do not match the points")
            if content["version"] != 1:
                if sorted(content["inputs"]) != sorted(ranges):
                    raise ValueError("the ranges do not match the inputs")
                ranges = {name: ranges[name] for name in content["inputs"]}
            elif len(ranges) > 1 and list(content) == sorted(content):
                ranges = _in_order_of_columns(ranges, model.X_train_, path)
            threshold = check_number("threshold", content["threshold"])
            failure = check_choice("failure side", content["failure"], SIDES)
            return cls(model, threshold, failure, ranges)

    def _points(self, X: Any) -> Array:
        names = list(self.ranges)
        if any(isinstance(column, str) for column in getattr(X, "columns", ())):
            if missing := [name for name in names if name not in X.columns]:
                raise InputError(f"the table has no column for {', '.join(missing)}")
            X = X[names]
        try:
            points = np.asarray(X, dtype=float)
        except (TypeError, ValueError) as error:
            raise InputError(f"the points must be numbers: {error}") from None
        if points.ndim != 2 or points.shape[1] != len(names):
            raise InputError(
                f"the points need a row each and the columns {', '.join(names)}; "
                f"their shape is {points.shape}"
            )
        if not np.isfinite(points).all():
            raise InputError(
                f"the point at index {np.isfinite(points).all(1).argmin()} is not finite"
            )
        return points

    def _outside(self, points: Array) -> NDArray[np.bool_]:
        outside = np.zeros(len(points), dtype=bool)
        for column, (lower, upper) in zip(points.T, self.ranges.values(), strict=True):
            slack = 1e-12 * (upper - lower)  # a bound itself may come back rounded
            outside |= (column < lower - slack) | (column > upper + slack)
        return outside

    def _valid(self, X: ArrayLike) -> Array:
        points = self._points(X)
        if not len(points):
            raise InputError("there are no points to classify")
        if count := self._outside(points).sum():
            for column, (name, ends) in zip(points.T, self.ranges.items(), strict=True):
                if len(far := column[far_outside(column, *ends, FAR)]):
                    raise InputError(
                        f"{name} = {far[0]:g} lies far outside the tested range, {ends[0]:g} to "
                        f"{ends[1]:g}: check its units, or leave out what outside(X) flags"
                    )
            warn(
                f"{count} of {len(points)} points lie outside the tested ranges, where the "
                "classifier does not hold; outside(X) tells which"
            )
        return points


def _in_order_of_columns(
    ranges: dict[str, tuple[float, float]], points: Array, path: str | Path
) -> dict[str, tuple[float, float]]:
    """Version 1 kept the inputs' order only in its keys. Once sorted, the points must show it."""
    names = list(ranges)
    outside = [((points < low) | (points > high)).sum(axis=0) for low, high in ranges.values()]
    order = linear_sum_assignment(np.transpose(outside) - np.eye(len(names)) / 100)[1]
    ranges = {names[i]: ranges[names[i]] for i in order}
    warn(
        f"the keys of {path} have been sorted, which loses the order of its inputs. Its tests fit "
        f"the order {', '.join(ranges)}: check that, and save the classifier again"
    )
    return ranges


def margin_and_std(
    classifier: Classifier, points: Array, scatter: float = 0.0
) -> tuple[Array, Array]:
    """The margin in standard deviations, and that deviation, with no check of the ranges."""
    mean, std = classifier.model.evaluate(points, return_std=True)
    std = np.hypot(std, scatter) if scatter else std
    margin = equations.margin(mean, std, classifier.threshold)
    return margin if classifier.failure == "below" else -margin, std
