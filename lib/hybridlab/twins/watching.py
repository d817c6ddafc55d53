"""The live link: the watched device's channels, matched by name."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from hybridlab.arrays import Array, check_series
from hybridlab.errors import InputError
from hybridlab.rigs.dampers.measurement import DamperTest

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
    """A function that gives the device's latest values of these channels.

    Readings that have no names are taken as force, deformation and the two tensions, in that order.
    """
    wanted = sources(names)
    if not wanted:
        return lambda: np.zeros(0)
    if not hasattr(device, "readings"):
        raise InputError(f"the watched device has no `readings`, and {wanted[0]} is needed")
    if isinstance(device.readings, Mapping):
        _require(names, list(device.readings))
        return lambda: np.array([device.readings[name] for name in wanted], dtype=float)
    count, have = np.size(device.readings), list(getattr(device, "channels", ()))
    if have and len(have) != count:
        raise InputError(f"the watched device has {count} readings for {len(have)} channels")
    if have and count == 4 and not {*MEASURED[:2]} & {*have} and {*wanted} <= {*MEASURED}:
        # Release 0.1.0 read four readings by place, whatever their names.
        message = f"the watched channels {have} are read as {list(MEASURED)}: name them so"
        warnings.warn(message, stacklevel=2)
        have = []
    have = have or list(MEASURED[:count])
    _require(names, have)
    places = np.array([have.index(name) for name in wanted])
    return lambda: np.asarray(device.readings, dtype=float).take(places)


def _require(names: Sequence[str], have: Sequence[Any]) -> None:
    if missing := [name for name in dict.fromkeys(sources(names)) if name not in have]:
        raise InputError(
            f"the watched device lacks {', '.join(missing)}; "
            f"it has {', '.join(map(str, have)) or 'no channels'}"
        )
