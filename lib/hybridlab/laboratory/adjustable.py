"""A device with a setting, such as a current: its tests, and a law that follows the setting."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.optimize import least_squares
from scipy.special import expit

from hybridlab.arrays import Array
from hybridlab.experiments.records import resample
from hybridlab.mechanics.law import Law
from hybridlab.rigs.dampers.measurement import DamperTest


def moving_average(values: Array, dt: float, span: float) -> Array:
    """The centred mean over about `span` seconds: an odd number of samples, so with no delay."""
    return uniform_filter1d(values, 2 * round(span / dt / 2) + 1, mode="nearest")


class Trial(NamedTuple):
    """A measured test, with its motion's name, the device's setting, and its smoothing (s)."""

    test: DamperTest
    motion: str
    setting: float
    smoothing: float = 0.0

    @property
    def duration(self) -> float:
        return len(self.test.force) * self.test.dt

    def smoothed(self, force: Array) -> Array:
        """A prediction, smoothed as this test's measurements were."""
        return moving_average(force, self.test.dt, self.smoothing)

    def with_histories(self, deformation: Array, force: Array, dt: float) -> "Trial":
        test = replace(self.test, dt=dt, deformation=deformation, force=force, tensions=None)
        return self._replace(test=test)

    def resampled(self, dt: float) -> "Trial":
        x, force = (resample(v, self.test.dt, dt) for v in (self.test.deformation, self.test.force))
        return self.with_histories(x, force, dt)


class AdjustableLaw(NamedTuple):
    """A law whose parameters are smooth functions of the setting.

    Each is a polynomial in the setting, which a sigmoid brings within the law's bounds. The
    polynomial's variable runs from −1 to 1 over `span`, the lowest and highest setting tested.
    """

    law: Law
    span: tuple[float, float]
    coefficients: Array  # (power, parameter), from the constant up

    def values(self, setting: float) -> Array:
        """The law's parameters at this setting."""
        low, high = self.span
        variable = (2 * setting - low - high) / (high - low)
        return self.law.between(expit(np.polyval(self.coefficients[::-1], variable)))

    def force(self, deformation: Array, dt: float, setting: float) -> Array:
        """The force (N) from rest, when the law is told the setting."""
        values = self.values(setting)[None]
        return self.law.run(values, deformation, dt, self.law.rest, deformation[0])[0]


def fit_adjustable(law: Law, trials: Sequence[Trial], degree: int) -> AdjustableLaw:
    """The least mean square NRMSE over the trials, sought from the middle of the law's bounds."""
    settings = [trial.setting for trial in trials]
    span, shape = (min(settings), max(settings)), (degree + 1, len(law.parameters))

    def residuals(coefficients: Array) -> Array:
        model = AdjustableLaw(law, span, coefficients.reshape(shape))
        errors = [0.002 * coefficients]  # what the tests do not settle stays in the middle
        for trial in trials:
            test = trial.test
            force = model.force(test.deformation, test.dt, trial.setting)
            error = trial.smoothed(force) - test.force
            error = error[:: len(error) // 500 + 1]  # a sample is as good, and far quicker to solve
            errors.append(error / (np.ptp(test.force) * np.sqrt(len(error))))
        return np.concatenate(errors)

    fit = least_squares(residuals, np.zeros(shape).ravel(), ftol=1e-3)
    return AdjustableLaw(law, span, fit.x.reshape(shape))
