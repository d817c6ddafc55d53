"""The live link: the watched device's channels, matched by name, and a line that may be late."""

import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import xarray as xr

from hybridlab.arrays import Array, check_series
from hybridlab.errors import InputError, SimulationError, check_number, check_positive
from hybridlab.mechanics.unit_slips import LONGEST_STROKE
from hybridlab.rigs.dampers.measurement import DamperTest
from hybridlab.simulation.substructure import capabilities, is_substructure

MEASURED = ("measured_force", "measured_deformation", "tension_1", "tension_2")
FORCES = ("measured_force", "tension_1", "tension_2")
RATE = "measured_rate"  # no sensor's channel: the change of measured_deformation over a tick


class Watched(Protocol):
    """The physical device: `readings` holds the latest values of the `channels` that it names."""

    readings: Any


def sources(names: Sequence[str]) -> list[str]:
    """The device's channel behind each of a network's inputs."""
    return ["measured_deformation" if name == RATE else name for name in names]


def channels_of(test: DamperTest) -> dict[str, Array]:
    """A laboratory's test as a network watches it, with the deformation counted from its start."""
    tensions = () if test.tensions is None else test.tensions.T
    histories = [test.force, test.deformation - test.deformation[0], *tensions]
    return dict(zip(MEASURED, histories, strict=False))


def watched_histories(watched: Any, dt: float) -> Any:
    """The histories by name of a mapping, a Dataset or a test, which must be on this time step."""
    step = None
    if isinstance(watched, DamperTest):
        step, watched = watched.dt, channels_of(watched)
    elif isinstance(watched, xr.Dataset) and len(watched.coords.get("time", ())) > 1:
        step = time_step(watched)
    if step and abs(step / check_positive("dt", dt) - 1) > 1e-4:
        raise InputError(f"the watched test has a time step of {step:g} s, not {dt:g} s")
    return watched


def time_step(measured: xr.Dataset) -> float:
    """The time step (s) of a watched test."""
    if not isinstance(measured, xr.Dataset) or measured.sizes.get("time", 0) < 2:
        raise InputError("measured must be a Dataset with a time, as `device_test` returns it")
    return float(np.diff(measured["time"].values[:2])[0])


def watched_columns(names: Sequence[str], measured: Any, samples: int) -> Array:
    """The named histories of a mapping or a Dataset, as columns."""
    if names and not isinstance(measured, Mapping):
        wanted = ", ".join(dict.fromkeys(sources(names)))
        raise InputError(f"give the watched device's histories by name: {wanted}")
    _require(names, list(measured) if names else [])
    columns = np.empty((samples, len(names)))
    for i, name in enumerate(sources(names)):
        history = check_series(name, measured[name])
        if len(history) != samples:
            raise InputError(
                f"there are {len(history)} values of {name} for {samples} deformations"
            )
        columns[:, i] = history
    return columns


def reader(names: Sequence[str], device: Any) -> Callable[[], Array]:
    """A function that gives the device's latest values of these channels, as one row.

    Readings that have no names are taken as force, deformation and the two tensions, in that order.
    """
    wanted = sources(names)
    if not wanted:
        return lambda: np.zeros((1, 0))
    if not hasattr(device, "readings"):
        raise InputError(f"the watched device has no `readings`, and {wanted[0]} is needed")
    if isinstance(device.readings, Mapping):
        _require(names, list(device.readings))
        return lambda: _finite(wanted, np.array([[device.readings[n] for n in wanted]], float))
    count, have = np.size(device.readings), list(capabilities(device).channels)
    if have and len(have) != count:
        raise InputError(f"the watched device has {count} readings for {len(have)} channels")
    _require(names, have or MEASURED[:count])
    places = np.array([[(have or MEASURED).index(name) for name in wanted]])

    def by_name() -> Array:
        return _finite(wanted, np.asarray(device.readings, dtype=float).take(places))

    def by_place() -> Array:
        if abs(device.readings[1]) > LONGEST_STROKE:
            raise SimulationError(
                f"the watched device's second reading is {device.readings[1]:.3g}, which is no "
                f"deformation in metres. Unnamed readings are taken as {', '.join(MEASURED)}: "
                "name yours in its `channels`, and give them in SI"
            )
        return by_name()

    return by_name if have or count < 2 else by_place


def _finite(names: Sequence[str], row: Array) -> Array:
    if not math.isfinite(sum(row.tolist()[0])):  # quicker than NumPy, on so few
        raise SimulationError(f"the watched {names[int(np.isfinite(row).argmin())]} is not finite")
    return row


def _require(names: Sequence[str], have: Sequence[Any]) -> None:
    if missing := [name for name in dict.fromkeys(sources(names)) if name not in have]:
        raise InputError(
            f"the watched device lacks {', '.join(missing)}; "
            f"it has {', '.join(map(str, have)) or 'no channels'}. Channels are matched by name: "
            "rename them, or use a network that watches only what the device has"
        )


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
        late, last = self.steps(time_step(measured))
        sent = np.maximum(np.minimum(np.arange(measured.sizes["time"]), last) - late, 0)
        return measured.isel(time=sent.astype(int)).assign_coords(time=measured["time"])

    def attach(self, device: Any) -> "LinkedDevice":
        """The device as a substructure whose force is its own, and whose readings come by link."""
        if not (is_substructure(device) and hasattr(device, "readings")):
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
        offers = capabilities(device)
        self.channels, self.power_law = offers.channels, offers.power_law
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
