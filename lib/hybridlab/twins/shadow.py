"""A model that runs twice: on its own deformation, and as a shadow on the watched device's."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from hybridlab.arrays import Array, clock, labelled, provenance
from hybridlab.errors import InputError, SimulationError
from hybridlab.jit import jit
from hybridlab.mechanics.unit_slips import check_motion
from hybridlab.simulation.substructure import Bounds
from hybridlab.simulation.twin_errors import ERROR, verdict
from hybridlab.twins import friction, sensor_faults, weighing
from hybridlab.twins.link import MEASURED, Watched, reader, watched_columns, watched_histories

# A model with a state of its own. It follows (watched channels, deformation, dt) for some steps,
# and returns a row for each: its candidates' forces, and then any parameters that it reports.
Copy: TypeAlias = Callable[[Array, Array, float], Array]
ONE = np.ones(1)
CHECK_EVERY = 1 / 32  # s: how often a shadow that corrects nothing catches up


class Shadowed:
    """A twin in one run, as a substructure or along whole histories.

    Parameters
    ----------
    own, shadow
        Two copies of the model, at rest. With no shadow there is no estimate of the error.
    inputs, reports
        The watched channels that the model itself takes, and the labels of its parameters.
    capacity
        The nominal slip force (N) of a lone model of a friction damper, which then has witnesses.
    watched, bounds
        As for any substructure.
    prior, most_gain
        The candidates' first weights, and the most by which their forces may be scaled.
    """

    evidence = "emulated"

    def __init__(
        self,
        own: Copy,
        shadow: Copy | None,
        inputs: Sequence[str],
        reports: Mapping[str, tuple[str, str]],
        capacity: float | None,
        watched: Watched | None,
        bounds: Bounds | None,
        prior: Array = ONE,
        most_gain: float = 1.0,
    ) -> None:
        self._own, self._shadow, self._corrects = own, shadow, most_gain > 1
        self._names = (*inputs, *MEASURED[:2]) if shadow else tuple(inputs)
        self._witnesses, laws = [], np.empty(0)
        if shadow and capacity:
            self._witnesses = [friction.Candidates(capacity, friction.WITNESSES) for _ in range(2)]
            laws = friction.PRIOR[friction.WITNESSES] / friction.PRIOR[friction.WITNESSES].sum()
        gains = np.repeat([weighing.LARGEST_GAIN, most_gain], [len(laws), len(prior)])
        weights = weighing.at_rest(np.r_[laws, prior], gains)
        self._state = (sensor_faults.at_rest(self._names), *weights, len(laws))
        self._unchecked: list[tuple[Array, Array, Array]] = []
        self._error = 0.0
        self.watched, self.bounds = watched if self._names else None, bounds
        self.channels = {**reports, "error": ERROR} if shadow else reports
        self.readings = np.zeros(len(self.channels))
        # A device may have no readings until its first step.
        named = hasattr(watched, "channels") and hasattr(watched, "readings")
        self._read = reader(self._names, watched) if named else None

    def step(self, deformation: Array, dt: float) -> float:
        """Advance by `dt` (s) to `deformation` (m, an array of one); return the force (N)."""
        self._read = self._read or reader(self._names, self.watched)
        measured = self._read()
        result = self._own(measured, deformation, dt)
        if self._corrects or not self._shadow:
            result = self._check(measured, deformation, result, dt, SimulationError)
            self.readings = result[0, 1:]
            return result[0, 0]
        # The force does not wait for the shadow, and a few steps cost little more than one.
        self._unchecked.append((measured, deformation.copy(), result))
        if len(self._unchecked) * dt >= CHECK_EVERY:
            measured, x, own = map(np.concatenate, zip(*self._unchecked, strict=True))
            self._unchecked.clear()
            self._error = self._check(measured, x, own, dt, SimulationError)[-1, -1]
        force, *parameters = result.tolist()[0]
        self.readings = np.array((*parameters, self._error))
        return force

    def along(
        self, deformation: ArrayLike, dt: float, watched: Any, stroke: float, **attrs: Any
    ) -> xr.Dataset:
        """The `force` and the `channels` along a history, while a test is `watched`."""
        x, dt = check_motion(deformation, dt, stroke)
        measured = watched_columns(self._names, watched_histories(watched, dt), len(x))
        result = self._check(measured, x, self._own(measured, x, dt), dt, InputError)
        labels = {"force": ("N", "predicted damper force"), **self.channels}
        data = {
            name: labelled("time", values, *label)
            for (name, label), values in zip(labels.items(), result.T, strict=True)
        }
        if self._shadow:
            attrs["estimated_nrmse"], caution = verdict("the twin", x, result[:, 0], result[:, -1])
            attrs |= {"caution": caution} if caution else {}
        return xr.Dataset(data, clock(len(x), dt), provenance("emulated", **attrs))

    def _check(self, measured: Array, x: Array, own: Array, dt: float, refusal: type) -> Array:
        """Follow these steps with the shadow. Return the force and the readings, by step."""
        if self._shadow is None:
            return own
        seen, result = measured[:, -1].copy(), np.empty((len(x), 1 + len(self.channels)))
        shadows = self._shadow(measured, seen, dt)
        if self._witnesses:
            own = np.hstack((self._witnesses[0](measured, x, dt), own))
            shadows = np.hstack((self._witnesses[1](measured, seen, dt), shadows))
        kind, channel = _compare(*self._state, measured, shadows, own, x, dt, result)
        if kind != sensor_faults.SOUND:
            raise refusal(sensor_faults.explain(self._state[0], self._names, kind, channel))
        return result


@jit()
def _compare(
    seen: Array, candidates: Array, progress: Array, errors: Array, witnesses: int,
    measured: Array, shadows: Array, own: Array, x: Array, dt: float, result: Array,
) -> tuple[int, int]:  # fmt: skip
    """All in one call, since on a single step the call costs more than the work."""
    count = candidates.shape[1]
    for i in range(len(own)):
        for j in range(count, own.shape[1]):  # the reported parameters
            result[i, 1 + j - count] = own[i, j]
    shadows, own = shadows[:, :count], own[:, :count]
    weighing.weigh(candidates, progress, errors, witnesses, measured, shadows, own, dt, result)
    return sensor_faults.first_fault(seen, measured, shadows[:, witnesses:], result[:, 0], x)
