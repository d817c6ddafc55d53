"""The interface that every model of a damper has."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import xarray as xr
from numpy.typing import ArrayLike

from hybridlab.arrays import Array, Evidence, clock, labelled, provenance
from hybridlab.errors import check_number
from hybridlab.mechanics.device import Device
from hybridlab.mechanics.unit_slips import DAMPER_STROKE, check_motion
from hybridlab.simulation.substructure import Bounds


class Damper(ABC):
    """A damper model. It holds parameters only; each use starts from rest."""

    evidence: Evidence = "emulated"
    stroke = DAMPER_STROKE  # a deformation beyond it is more likely in mm

    def force(self, deformation: ArrayLike, dt: float, initial_force: float = 0.0) -> xr.DataArray:
        """The noise-free force along a deformation history.

        Parameters
        ----------
        deformation, dt
            The history (m) and its time step (s).
        initial_force
            The force at the start (N), which tells where in the slack a test begins.

        Returns
        -------
        xarray.DataArray
            The force (N) against time.
        """
        x, dt = check_motion(deformation, dt, self.stroke)
        force = self._force(x, dt, check_number("initial_force", initial_force))
        attrs = provenance(self.evidence, model=type(self).__name__, initial_force=initial_force)
        variable = labelled("time", force, "N", "damper force")
        return xr.DataArray(variable, coords=clock(len(x), dt), name="force").assign_attrs(attrs)

    @property
    @abstractmethod
    def bounds(self) -> Bounds:
        """Its largest stiffness (N/m) and damping (N s/m), which an explicit integrator needs."""

    @abstractmethod
    def substructure(self, capacity: float | None = None) -> Device:
        """A damper at rest, for a simulation, at this capacity (N) or at the fitted one."""

    @abstractmethod
    def save(self, path: str | Path, **notes: Any) -> None:
        """Write a JSON file that `load_damper` opens, with any `notes` for its readers."""

    @abstractmethod
    def _force(self, deformation: Array, dt: float, initial_force: float) -> Array: ...
