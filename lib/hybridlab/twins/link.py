"""A link that is late, or is cut: what a twin then gets of the device that it watches."""

import math
from collections import deque
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from hybridlab.arrays import Array
from hybridlab.errors import InputError, check_number


@dataclass(frozen=True)
class Link:
    """The line from a device's sensors to its twin. Between readings, the last one holds.

    Parameters
    ----------
    delay
        How late each reading arrives, s. It is rounded to whole time steps.
    cut
        The time (s) after which no reading arrives. At 0 the twin sees a device at rest.

    Examples
    --------
    >>> import hybridlab as hl
    >>> pair = hl.paired_tests(hl.harmonic_deformations(0.01, 1.0, capacity=18e3))
    >>> late = hl.Link(delay=0.5).received(pair.measured)
    >>> print(late.measured_force.values[1024] == pair.measured.measured_force.values[512])
    True

    In a simulation, the twin watches the far end of the link:

    >>> device = hl.Link(cut=3.0).attach(hl.load_damper("emulator").substructure(18e3))
    >>> dampers = [device, hl.load_network().substructure(18e3, watched=device)]
    """

    delay: float = 0.0
    cut: float | None = None

    def __post_init__(self) -> None:
        check_number("delay", self.delay, 0)
        if self.cut is not None:
            check_number("cut", self.cut, 0)

    def received(self, measured: xr.Dataset) -> xr.Dataset:
        """A whole test, as `device_test` returns it, as it arrives at the far end."""
        if not isinstance(measured, xr.Dataset) or measured.sizes.get("time", 0) < 2:
            raise InputError("measured must be a Dataset with a time, as `device_test` returns it")
        late, last = self.steps(float(measured["time"][1] - measured["time"][0]))
        sent = np.maximum(np.minimum(np.arange(measured.sizes["time"]), last) - late, 0)
        return measured.isel(time=sent.astype(int)).assign_coords(time=measured["time"])

    def attach(self, device: Any) -> "LinkedDevice":
        """The device as a substructure whose force is its own, and whose readings come by link."""
        if not (hasattr(device, "step") and hasattr(device, "readings")):
            raise InputError("a link needs a substructure that has `readings`")
        return LinkedDevice(self, device)

    def steps(self, dt: float) -> tuple[int, float]:
        """The delay and the cut, in time steps of `dt` (s)."""
        return round(self.delay / dt), math.inf if self.cut is None else round(self.cut / dt)


class LinkedDevice:
    """A device behind a `Link`."""

    evidence = "formula"  # the device says what it is evidence of

    def __init__(self, link: Link, device: Any) -> None:
        self.link, self.specimen, self.readings = link, device, copy(device.readings)
        if hasattr(device, "channels"):
            self.channels = device.channels
        self._under_way: deque = deque()
        self._steps = 0

    def step(self, deformation: Array, dt: float) -> Any:
        force, (late, last) = self.specimen.step(deformation, dt), self.link.steps(dt)
        if self._steps <= last:
            self._under_way.append(copy(self.specimen.readings))
            arrived = len(self._under_way) > late
            self.readings = self._under_way.popleft() if arrived else self._under_way[0]
        self._steps += 1
        return force
