"""The safe/failed classifier that a kriging model gives (Eq. 10)."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import linear_sum_assignment
from scipy.special import stdtr, stdtrit

from hybridlab.arrays import Array
from hybridlab.errors import InputError, check_choice, check_number, warn
from hybridlab.kriging import equations
from hybridlab.kriging.estimator import Kriging, scatter_at, training_data
from hybridlab.learning.inputs import far_outside
from hybridlab.learning.prior import Formula, Prior
from hybridlab.stored import read_stored, write_stored

SIDES = ("below", "above")
SOLE = "result"  # the name of the response where there is only one
Z95 = 1.96
LEVELS = (0, -Z95, Z95)  # of the margin, for the failed share and the two ends of its band
FAR = 10  # widths beyond a range, where the model knows no more than its trend
FITTED = ("trend", "kernel", "scale", "length_scale", "variance", "nugget")


class Share(NamedTuple):
    """The failed share of a population, Ω_f, and its 95 % band."""

    estimate: float
    lower: float
    upper: float

    @classmethod
    def of(cls, margin: Array) -> Self:
        return cls(*(int(np.count_nonzero(margin <= level)) / len(margin) for level in LEVELS))


@dataclass(frozen=True, eq=False)
class Classifier:
    """Tells safe points from failed ones. `Campaign.classifier` makes one.

    Each method takes `X`, an array with a row for each point and a column for each input in the
    order of `ranges`, or a DataFrame with the inputs' names. The units are the campaign's.

    With several responses, `model`, `threshold` and `failure` are dicts by their names, and a point
    fails if any response does.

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

    model: Any
    threshold: Any
    failure: Any
    ranges: dict[str, tuple[float, float]]

    @property
    def modes(self) -> dict[str, "Classifier"]:
        """By name, the classifier of each response alone. A sole response is named `"result"`."""
        if not isinstance(self.model, Mapping):
            return {SOLE: self}
        return {
            name: Classifier(model, self.threshold[name], self.failure[name], self.ranges)
            for name, model in self.model.items()
        }

    def predict(self, X: ArrayLike) -> NDArray[np.bool_]:
        """True for each row of `X` whose predicted mean fails."""
        return reserves(self, self._valid(X)).min(axis=0) <= 0

    def mode(self, X: ArrayLike) -> NDArray[np.str_]:
        """The name of the response that governs at each row of `X`.

        It is the one with the least reserve, as a share of its threshold. Where a threshold is 0,
        the share is of the standard deviation of that response's results.
        """
        return np.array(list(self.modes))[reserves(self, self._valid(X)).argmin(axis=0)]

    def outside(self, X: ArrayLike) -> NDArray[np.bool_]:
        """True where the point lies beyond the tested ranges, so that its class is a guess."""
        return self._outside(self._points(X))

    def margin(self, X: ArrayLike) -> Array:
        """(μ − threshold) / σ for each row of `X`, signed so that the safe side is positive."""
        return margin_and_std(self, self._valid(X))[0]

    def failure_probability(self, X: ArrayLike, scatter: bool = True) -> Array:
        """The probability that a new specimen fails at each row of `X`.

        It is Eq. 10, with the scatter among specimens that the model has estimated added to σ.
        That estimate is itself in doubt, so Student's t takes the place of Φ. With `scatter=False`
        it is the probability that the mean response fails. The two are the same where results are
        exact, as in the paper's setting. Several responses are taken to scatter independently.
        """
        points, probability = self._valid(X), np.zeros(1)
        for mode in self.modes.values():
            mean, std, freedom = mode._specimen(points, scatter)
            margin = mode._sign * equations.margin(mean, std, mode.threshold)
            exact = np.isinf(freedom)
            own = equations.failure_probability(margin) if exact else stdtr(freedom, -margin)
            probability = probability + (1 - probability) * own
        return probability

    def interval(
        self, X: ArrayLike, level: float = 0.95, scatter: bool = True
    ) -> tuple[Array, Array]:
        """The lower and upper values between which a new specimen's result lies, at each row.

        `level` is the probability that it does. With `scatter=False` they hold the mean response.
        """
        if isinstance(self.model, Mapping):
            raise InputError("each response has its own interval: ask modes[name].interval(X)")
        mean, std, freedom = self._specimen(self._valid(X), scatter)
        reach = std * stdtrit(freedom, (1 + check_number("level", level, 0, 1)) / 2)
        return mean - reach, mean + reach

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
                with read_stored(path, "classifier"):
                    pass
            except InputError:
                raise InputError(
                    f"{path} exists and is no classifier: choose another name"
                ) from None
        modes = {name: mode._to_json() for name, mode in self.modes.items()}
        content = {
            "inputs": list(self.ranges),  # their order, which the keys of an object may not keep
            "ranges": self.ranges,
            **({"responses": modes} if isinstance(self.model, Mapping) else modes[SOLE]),
        }
        try:
            write_stored(path, "classifier", content)
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from None

    @classmethod
    def load(
        cls, path: str | Path, *, prior: Formula | Mapping[str, Formula] | None = None
    ) -> Self:
        """Read what `save` wrote. Nothing is estimated again, so the answers stay the same.

        A file holds no code. So a `prior` that was a function of your own must be given again.
        """
        with read_stored(path, "classifier") as (_, content):
            modes = dict(content.get("responses", {SOLE: content}))
            bounds = dict(content["ranges"]).items()
            ranges = {name: (float(lower), float(upper)) for name, (lower, upper) in bounds}
            points = {name: np.array(mode["points"], float) for name, mode in modes.items()}
            if {tests.shape[1:] for tests in points.values()} != {(len(ranges),)}:
                raise ValueError("the ranges do not match the points")
            if content["version"] != 1:
                if sorted(content["inputs"]) != sorted(ranges):
                    raise ValueError("the ranges do not match the inputs")
                ranges = {name: ranges[name] for name in content["inputs"]}
            elif len(ranges) > 1 and list(content) == sorted(content):
                ranges = _in_order_of_columns(ranges, points[SOLE], path)
            stored = {name: mode["prior"] for name, mode in modes.items() if "prior" in mode}
            kept = {n: (p["text"], float(p["level"]), p["values"]) for n, p in stored.items()}
        given, priors = by_response("prior", prior, list(modes)), {}
        for name, (text, level, values) in kept.items():
            priors[name] = Prior(given.get(name, text), list(ranges), level)
            if not np.allclose(priors[name].values(points[name]), values, rtol=1e-6, atol=0):
                raise InputError(f"this prior is not the one with which {path} was saved")
        with read_stored(path, "classifier"):  # which reports whatever else is damaged
            parts = {name: _from_json(mode, priors.get(name)) for name, mode in modes.items()}
        return cls.joined(parts, ranges)

    @classmethod
    def joined(
        cls, parts: dict[str, tuple[Kriging, float, str]], ranges: dict[str, tuple[float, float]]
    ) -> Self:
        """The classifier of these responses, each a model, a threshold and the side that fails."""
        if SOLE in parts:
            return cls(*parts[SOLE], ranges)
        model, threshold, failure = ({n: part[i] for n, part in parts.items()} for i in range(3))
        return cls(model, threshold, failure, ranges)

    @property
    def _sign(self) -> int:
        return 1 if self.failure == "below" else -1

    def _specimen(self, points: Array, scatter: bool) -> tuple[Array, Array, float]:
        """The centre, the scale and the degrees of freedom of a result's distribution."""
        mean, std = self.model.evaluate(points, return_std=True)
        among_specimens, freedom = scatter_at(self.model, points) if scatter else (0.0, np.inf)
        return mean, np.hypot(std, among_specimens), freedom

    def _to_json(self) -> dict[str, Any]:
        model = self.model
        data = {
            name: np.where(np.isnan(values), None, values).tolist()  # type: ignore[call-overload]
            for name, values in training_data(model).items()
        }
        if prior := model.prior_:
            values = prior.values(model.X_train_).tolist()  # to know the function again
            data["prior"] = {"text": prior.text, "level": prior.level, "values": values}
        return {
            "threshold": self.threshold,
            "failure": self.failure,
            "kriging": {name: np.array(getattr(model, f"{name}_")).tolist() for name in FITTED},
            "points": model.X_train_.tolist(),
            "results": data.pop("y"),
            **data,
        }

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


def by_response(argument: str, given: Any, names: list[str]) -> dict[str, Any]:
    """An argument that is one value for a sole response, and a dict by name for several."""
    if given is None:
        return {}
    if isinstance(given, Mapping):
        return {check_choice("response", name, names): value for name, value in given.items()}
    if len(names) > 1:
        raise InputError(f"with several responses, {argument} must be a dict by their names")
    return {names[0]: given}


def _from_json(stored: dict[str, Any], prior: Prior | None) -> tuple[Kriging, float, str]:
    model = Kriging(**{name: stored["kriging"][name] for name in FITTED})
    extras = {name: stored.get(name) for name in ("at_least", "at_most", "noise")}
    return (
        model.fit(stored["points"], stored["results"], prior=prior, **extras),
        check_number("threshold", stored["threshold"]),
        check_choice("failure side", stored["failure"], SIDES),
    )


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


def _size(mode: Classifier) -> float:
    """What makes responses of different units comparable."""
    return abs(mode.threshold) or float(mode.model.y_train_.std()) or 1.0


def reserves(classifier: Classifier, points: Array) -> Array:
    """How far each mean is on the safe side, for its size, with a row for each response."""
    modes = classifier.modes.values()
    return np.array([m._sign * (m.model.evaluate(points) - m.threshold) / _size(m) for m in modes])


def margin_and_std(classifier: Classifier, points: Array) -> tuple[Array, Array]:
    """The margin in standard deviations, and that deviation for its response's size.

    Of several responses it is the least margin: a point is in doubt only if none surely fails.
    """
    least: tuple[Array, Array] | None = None
    for mode in classifier.modes.values():
        mean, std = mode.model.evaluate(points, return_std=True)
        own = mode._sign * equations.margin(mean, std, mode.threshold), std / _size(mode)
        least = own if least is None else tuple(np.where(own[0] < least[0], own, least))
    assert least is not None
    return least
