"""Training examples, and the batches of windows that truncated backpropagation cuts from them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from hybridlab.arrays import Array, check_series, clock
from hybridlab.errors import InputError
from hybridlab.twins.link import RATE, time_step, watched_columns
from hybridlab.twins.network import Network


@dataclass(frozen=True, eq=False)
class Example:
    """Two tests of the device at one capacity, as a two-storey frame would impose them.

    Attributes
    ----------
    name
        The motion and the capacity, in words.
    capacity
        The device's nominal slip force, N.
    measured
        The first storey's test, which the network watches, as `device_test` returns it.
    deformation
        The second storey's deformation, m.
    force
        The second storey's force, N, which the network must predict and never sees.
    weight
        Of each sample's squared error in training, or of all of them. 0 leaves a sample unscored.
    """

    name: str
    capacity: float
    measured: xr.Dataset
    deformation: Array
    force: Array
    weight: Array | float = 1.0

    @classmethod
    def of(
        cls,
        name: str,
        capacity: float,
        dt: float,
        watched: Mapping[Any, ArrayLike],
        deformation: Array,
        force: ArrayLike,
        weight: Array | float = 1.0,
    ) -> "Example":
        """An example of plain histories on the time step `dt` (s), for as long as all last."""
        end = min(len(deformation), *map(np.size, watched.values()))
        channels = {channel: ("time", np.asarray(each)[:end]) for channel, each in watched.items()}
        measured = xr.Dataset(channels, clock(end, dt))
        weight = weight[:end] if isinstance(weight, np.ndarray) else weight
        return cls(name, capacity, measured, deformation[:end], np.asarray(force)[:end], weight)

    @cached_property
    def dt(self) -> float:
        """The time step, s."""
        return time_step(self.measured)


class Signals(NamedTuple):
    """An example arranged by ticks. The last axis counts channels, or the steps within a tick."""

    measured: Any  # scaled, at the tick
    own: Any  # scaled deformation and rate, at the tick
    travel: Any  # of each step
    capacity: Any
    force: Any
    weight: Any  # of the squared error; 0 on padding


def arrange(example: Example, network: Network, window: int = 1) -> Signals:
    """The example as this network takes it: by ticks, and padded to whole windows of them."""
    stride, scales = network.stride(example.dt), network.scales
    channels = network.input_sizes(example.capacity)
    samples = len(check_series(f"the deformation of {example.name}", example.deformation))
    weight = np.asarray(example.weight, dtype=float)
    if len(check_series(f"the force of {example.name}", example.force)) != samples:
        raise InputError(f"the force and deformation of {example.name} differ in length")
    if weight.shape not in ((), (samples,)) or not (weight >= 0).all():
        raise InputError(f"the weight of {example.name} is one number, or one a sample, from 0 up")
    padding = -samples % (stride * window)

    def by_ticks(values: Any) -> Array:
        return np.pad(np.asarray(values, dtype=float), (0, padding), "edge").reshape(-1, stride)

    def rate(values: Array) -> Array:
        return np.diff(values, prepend=values[0]) / (stride * example.dt)

    x = by_ticks(example.deformation)
    measured = np.empty((len(x), len(channels)))
    histories = watched_columns(list(channels), example.measured, samples).T
    for i, (name, history) in enumerate(zip(channels, histories, strict=True)):
        at_ticks = by_ticks(history)[:, 0]
        measured[:, i] = (rate(at_ticks) if name == RATE else at_ticks) / channels[name]
    signals = Signals(
        measured=measured,
        own=np.column_stack([x[:, 0] / scales.deformation, rate(x[:, 0]) / scales.speed]),
        travel=np.diff(x.ravel(), prepend=x[0, 0]).reshape(x.shape),
        capacity=np.full((len(x), 1), example.capacity),
        force=by_ticks(example.force),
        weight=np.pad(weight * np.ones(samples), (0, padding)).reshape(x.shape),
    )
    return Signals(*(array.astype(np.float32) for array in signals))


def batches(
    examples: Sequence[Signals], lanes: int, window: int, rng: np.random.Generator
) -> Iterator[tuple[Signals, Any]]:
    """One epoch of (windows, fresh). Each lane plays examples in turn, so its state carries on.

    The windows' axes are tick, lane and channel. `fresh` marks lanes that begin an example. Lanes
    that run out replay other examples' openings, so every batch is full.
    """
    queues: list[list[tuple[int, int]]] = [[] for _ in range(lanes)]

    def enqueue(index: int) -> None:
        starts = range(0, len(examples[index].own), window)
        min(queues, key=len).extend((index, start) for start in starts)

    for index in rng.permutation(len(examples)):
        enqueue(index)
    longest = max(map(len, queues))
    while min(map(len, queues)) < longest:
        enqueue(int(rng.integers(len(examples))))
    for row in zip(*queues, strict=False):
        windows = [[array[start : start + window] for array in examples[i]] for i, start in row]
        stacked = Signals(*(np.stack(arrays, axis=1) for arrays in zip(*windows, strict=True)))
        yield stacked, np.array([start == 0 for _, start in row])
