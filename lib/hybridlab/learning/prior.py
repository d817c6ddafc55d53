"""A formula as the prior of a response, so that the tests need only show how it errs."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from hybridlab.arrays import Array
from hybridlab.errors import InputError, check_choice
from hybridlab.kriging.estimation import LARGEST
from hybridlab.learning.expressions import evaluate
from hybridlab.mechanics.buckling import exact_load, newmark_load

Formula = Callable[..., Any] | str

BUILT_IN: dict[str, Callable[..., Any]] = {"newmark_load": newmark_load, "exact_load": exact_load}
LEAST_FACTOR = 1e-3
MOST_KEPT = 5_000_000  # values


class Prior:
    """The response as p(x) + factor(x) · error(x), where p is a formula and the error is kriged.

    With a `level`, the factor is p / level, so that the error and the scatter are shares of p.
    Without one it is 1. A `formula` of None stands for a function that a file could not keep.
    """

    def __init__(self, formula: Formula | None, names: Sequence[str], level: float = 0.0) -> None:
        self.formula = BUILT_IN.get(formula, formula) if isinstance(formula, str) else formula
        self.names, self.level = list(names), level
        self._kept: dict[int, Array] = {}

    @classmethod
    def over(cls, points: Array, formula: Formula, names: Sequence[str], threshold: float) -> Self:
        """A prior that is checked at these points. It errs by shares if it keeps one sign there."""
        if not isinstance(formula, str) and not callable(formula):
            raise InputError(f"prior must be a function or an expression as text, not {formula!r}")
        if isinstance(formula, str) and formula.isidentifier():
            check_choice("prior", formula, [*BUILT_IN, *names])
        prior = cls(formula, names)
        prior.level = threshold if (prior.values(points) * threshold > 0).all() else 0.0
        return prior

    @property
    def text(self) -> str | None:
        """What a file can keep of the formula: an expression, or a built-in formula's name."""
        names = [name for name, function in BUILT_IN.items() if function is self.formula]
        return self.formula if isinstance(self.formula, str) else next(iter(names), None)

    def __call__(self, points: Array) -> tuple[Array, Array]:
        """The formula's value and the factor at each point."""
        p = self.values(points)
        return p, np.maximum(p / self.level, LEAST_FACTOR) if self.level else np.ones(len(p))

    def values(self, points: Array) -> Array:
        """The formula at each point. It may be slow, and every search needs the same points."""
        if (key := hash(points.tobytes())) not in self._kept:
            if sum(map(len, self._kept.values())) > MOST_KEPT:
                self._kept.clear()
            self._kept[key] = self._checked(points)
        return self._kept[key]

    def _checked(self, points: Array) -> Array:
        if self.formula is None:
            raise InputError(
                "the prior is a function, which a file cannot keep: give it again on opening, as "
                "Campaign.open(path, prior=...) or Classifier.load(path, prior=...)"
            )
        with np.errstate(all="ignore"):
            if isinstance(self.formula, str):
                values = evaluate("prior", self.formula, self.names, points)
            else:
                values = self._call(self.formula, points)
        if values.dtype == bool:
            raise InputError("the prior must give the response, not True or False")
        if (bad := ~(np.abs(values) < LARGEST)).any():
            x = dict(zip(self.names, points[bad.argmax()].tolist(), strict=True))
            raise InputError(f"the prior gives {values[bad][0]} at {x}: it must be finite there")
        return values

    def _call(self, function: Callable[..., Any], points: Array) -> Array:
        """On whole columns if that gives what single points do, since it is far quicker."""

        def at(point: Array) -> float:
            x = dict(zip(self.names, point.tolist(), strict=True))
            try:
                return float(function(**x))
            except Exception as error:
                raise InputError(f"the prior fails at {x}: {error!r}") from error

        ends = [at(point) for point in (*points[:1], *points[-1:])]
        try:
            values = np.asarray(function(**dict(zip(self.names, points.T.copy(), strict=True))))
            if values.shape == (len(points),) and np.allclose(values[[0, -1]], ends, atol=0):
                return values.astype(float)
        except Exception:
            pass
        return np.array([at(point) for point in points])
