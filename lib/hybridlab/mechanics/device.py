"""A device with one axis, as a substructure. Every law and damper model becomes one."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from hybridlab.arrays import Array, Evidence, clock, labelled, provenance
from hybridlab.mechanics.unit_slips import LONGEST_STROKE, check_motion

READINGS = {
    "measured_force": ("N", "measured damper force"),
    "measured_deformation": ("m", "measured damper deformation"),
}


class Device:
    """A model's equations and their present state. Like a specimen, it cannot take a step back.

    Parameters
    ----------
    advance
        `advance(state, previous, deformation, dt)` follows a history (m) on from the `previous`
        deformation. It returns the readings (channel, step), force first, and the new state.
    state
        The state at the start.
    name, settings
        What a run's record says of the device.
    evidence, channels
        As for any substructure.
    stroke
        A history beyond it (m) is more likely in mm.

    Attributes
    ----------
    readings
        The latest value of each channel.
    """

    bounds: Any  # a damper model sets them; a bare law has none

    def __init__(
        self,
        advance: Callable[[Any, float, Array, float], tuple[Array, Any]],
        state: Any,
        name: str,
        settings: Mapping[str, Any],
        evidence: Evidence = "formula",
        channels: Mapping[str, tuple[str, str]] = READINGS,
        stroke: float = LONGEST_STROKE,
    ) -> None:
        self.advance, self.state, self.position = advance, state, 0.0
        self.evidence, self.channels, self.readings = evidence, channels, np.zeros(len(channels))
        self._name, self._settings, self._stroke = name, settings, stroke

    def __repr__(self) -> str:
        return f"{self._name}({', '.join(f'{k}={v}' for k, v in self._settings.items())})"

    def step(self, deformation: Array, dt: float) -> float:
        """Advance by `dt` (s) to `deformation` (m, an array of one); return the force (N)."""
        x = np.asarray(deformation, float)
        readings, self.state = self.advance(self.state, self.position, x, float(dt))
        self.position, self.readings = x.item(0), readings[:, 0]
        return readings[0, 0]

    def impose(self, deformation: ArrayLike, dt: float) -> xr.Dataset:
        """Run a whole test, from rest at the first deformation.

        Parameters
        ----------
        deformation, dt
            The history (m) and its time step (s).

        Returns
        -------
        xarray.Dataset
            Each channel: `measured_force` (N), `measured_deformation` (m), and any others.
        """
        x, dt = check_motion(deformation, dt, self._stroke)
        data = {
            name: labelled("time", values, *label)
            for (name, label), values in zip(self.channels.items(), self.run(x, dt), strict=True)
        }
        settings = {k: v if isinstance(v, float) else str(v) for k, v in self._settings.items()}
        return xr.Dataset(data, clock(len(x), dt), provenance(self.evidence, **settings))

    def run(self, deformation: Array, dt: float) -> Array:
        """`impose` for a history that has been checked, with a row for each channel."""
        readings, self.state = self.advance(self.state, deformation[0], deformation, dt)
        self.position, self.readings = deformation[-1], readings[:, -1].copy()
        return readings


class NumericalDevice(Device):
    """A device that an implicit integrator may try, since its `advance` changes nothing."""

    def trial(self, deformation: Array, dt: float) -> float:
        """The force (N) that `step` would return."""
        x = np.asarray(deformation, float)
        return self.advance(self.state, self.position, x, float(dt))[0][0, 0]
