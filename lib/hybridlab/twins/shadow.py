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
        gains, self._witnesses = np.full(len(prior), most_gain), 0
        if shadow and capacity:
            own, shadow = (_witnessed(copy, capacity) for copy in (own, shadow))
            laws = friction.PRIOR[friction.WITNESSES]
            prior, self._witnesses = np.r_[laws / laws.sum(), 1.0], len(laws)
            gains = np.r_[np.full(len(laws), weighing.LARGEST_GAIN), gains]
        self._own, self._shadow = own, shadow
        self._names = (*inputs, *MEASURED[:2]) if shadow else tuple(inputs)
        self._state = (sensor_faults.at_rest(self._names), *weighing.at_rest(prior, gains))
        self.watched, self.bounds = watched if self._names else None, bounds
        self.channels = {**reports, "error": ERROR} if shadow else reports
        self.readings = np.zeros(len(self.channels))
        # A device may have no readings until its first step.
        named = hasattr(watched, "channels") and hasattr(watched, "readings")
        self._read = reader(self._names, watched) if named else None

    def step(self, deformation: Array, dt: float) -> float:
        """Advance by `dt` (s) to `deformation` (m, an array of one); return the force (N)."""
        self._read = self._read or reader(self._names, self.watched)
        result, fault = self._run(self._read(), deformation, dt)
        if fault:
            raise SimulationError(fault)
        self.readings = result[0, 1:]
        return result[0, 0]

    def along(
        self, deformation: ArrayLike, dt: float, watched: Any, stroke: float, **attrs: Any
    ) -> xr.Dataset:
        """The `force` and the `channels` along a history, while a test is `watched`."""
        x, dt = check_motion(deformation, dt, stroke)
        measured = watched_columns(self._names, watched_histories(watched, dt), len(x))
        result, fault = self._run(measured, x, dt)
        if fault:
            raise InputError(fault)
        labels = {"force": ("N", "predicted damper force"), **self.channels}
        data = {
            name: labelled("time", values, *label)
            for (name, label), values in zip(labels.items(), result.T, strict=True)
        }
        if self._shadow:
            attrs["estimated_nrmse"], caution = verdict("the twin", x, result[:, 0], result[:, -1])
            attrs |= {"caution": caution} if caution else {}
        return xr.Dataset(data, clock(len(x), dt), provenance("emulated", **attrs))

    def _run(self, measured: Array, x: Array, dt: float) -> tuple[Array, str | None]:
        """The force and then the readings, by step, and any fault of the watched channels."""
        own = self._own(measured, x, dt)
        if self._shadow is None:
            return own, None
        result = np.empty((len(x), 1 + len(self.channels)))
        shadows = self._shadow(measured, measured[:, -1].copy(), dt)
        kind, channel = _compare(
            *self._state, self._witnesses, measured, shadows, own, x, dt, result
        )
        if kind == sensor_faults.SOUND:
            return result, None
        return result, sensor_faults.explain(self._state[0], self._names, kind, channel)


def _witnessed(model: Copy, capacity: float) -> Copy:
    """The model, with the witnesses' forces before its own."""
    laws = friction.Candidates(capacity, friction.WITNESSES)
    return lambda *motion: np.concatenate((laws(*motion), model(*motion)), axis=1)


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
