"""The fast form of `forward`, one step at a time: it sees only the present and the past."""

import math
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from hybridlab.arrays import Array, check_series, clock, labelled, provenance
from hybridlab.errors import InputError, check_number
from hybridlab.jit import jit
from hybridlab.mechanics.lugre import LuGre
from hybridlab.mechanics.unit_slips import check_motion
from hybridlab.twins.architecture import KINDS, LSTMS, OnLaw, Step
from hybridlab.twins.examples import Example
from hybridlab.twins.watching import RATE, Watched, reader, watched_columns

if TYPE_CHECKING:
    from hybridlab.twins.network import Network

SIGMAS = {
    "sigma0": ("N/m", "bristle stiffness σ0"),
    "sigma1": ("N s/m", "microdamping σ1"),
}


class NetworkDamper:
    """A network as a substructure, in place of a damper.

    Parameters
    ----------
    network
        As `load_network` or `train_network` returns it.
    capacity
        The nominal slip force of the damper that it stands for, N; by default, the network's own.
    watched
        The device that it watches. Its `channels` name its latest `readings`, which must include
        those that the network `watches`. Unnamed readings are the force (N), the deformation (m)
        and two band tensions (N). List that device first in a simulation, so that the network
        reads this step's measurements.

    Attributes
    ----------
    readings
        The latest σ0 (N/m) and σ1 (N s/m), or the parameters that the network sets in its law. A
        simulation records them.

    Examples
    --------
    >>> import hybridlab as hl
    >>> import numpy as np
    >>> device = hl.load_damper("emulator").substructure(18e3)
    >>> twin = hl.NetworkDamper(hl.load_network(), 18e3, watched=device)
    >>> for x in np.linspace(0, 0.02, 1024):
    ...     forces = [damper.step(np.array([x]), 1 / 1024) for damper in (device, twin)]
    >>> print(abs(forces[1] / forces[0] - 1) < 0.1)
    True
    """

    evidence = "emulated"
    channels = SIGMAS

    def __init__(
        self, network: "Network", capacity: float | None = None, watched: Watched | None = None
    ) -> None:
        self._runner, self._names = _Runner(network, capacity), network.watches
        self.watched, self.bounds = watched if self._names else None, network.bounds
        self.channels, self.readings = self._runner.channels, np.zeros(len(self._runner.channels))
        if self._names and watched is None:
            raise InputError(f"this network needs a `watched` device, for {self._names[0]}")
        # A device may have no readings until its first step.
        named = hasattr(watched, "channels") and hasattr(watched, "readings")
        self._read = reader(self._names, watched) if named else None

    def step(self, deformation: Array, dt: float) -> float:
        """Advance by `dt` (s) to `deformation` (m, an array of one); return the force (N)."""
        self._read = self._read or reader(self._names, self.watched)
        force, parameters = self._runner.run(self._read()[None], deformation, dt)
        self.readings = parameters[0]
        return force[0]


def predict(
    network: "Network", measured: xr.Dataset, deformation: ArrayLike, capacity: float | None = None
) -> xr.Dataset:
    """The force and the parameters for a deformation history, while the device gives `measured`."""
    x = check_series("deformation", deformation, shortest=2)
    if not isinstance(measured, xr.Dataset) or measured.sizes.get("time", 0) < 2:
        raise InputError("measured must be a Dataset with a time; for plain arrays, call `force`")
    return respond(network, x, float(measured["time"][1] - measured["time"][0]), measured, capacity)


def respond(
    network: "Network", deformation: ArrayLike, dt: float, measured: Any, capacity: float | None
) -> xr.Dataset:
    """`predict`, with the time step stated and the watched histories in any mapping."""
    stroke = 25 * network.scales.deformation
    x, dt = check_motion(deformation, dt, max(stroke, 0.5))
    columns, runner = watched_columns(network.watches, measured, len(x)), _Runner(network, capacity)
    if "measured_deformation" in network.watches:
        check_motion(measured["measured_deformation"], 1.0, max(stroke, 0.5))
    force, parameters = runner.run(columns, x, dt)
    data = {"force": labelled("time", force, "N", "predicted damper force")}
    for (name, label), values in zip(runner.channels.items(), parameters.T, strict=True):
        data[name] = labelled("time", values, *label)
    attrs = provenance("emulated", network=network.kind, capacity=runner.capacity)
    return xr.Dataset(data, coords=clock(len(x), dt), attrs=attrs)


def steepest(network: "Network", example: Example) -> tuple[float, float]:
    """The largest stiffness (N/m) and damping (N s/m) of a network's law along an example."""
    x, runner = np.array(example.deformation, dtype=float), _Runner(network, example.capacity)
    values = runner.outputs(
        watched_columns(network.watches, example.measured, len(x)), x, example.dt
    )
    return runner.law.steepest(values[0], x, example.dt)


class _Runner:
    """The state of one network in one run."""

    def __init__(self, network: "Network", capacity: float | None) -> None:
        self.network, self.capacity = network, network.stated(capacity)
        self.law: Any = network.law
        ratio, kind = self.capacity / network.capacity, OnLaw(self.law) if self.law else None
        self.bounds = np.array((kind or KINDS[network.kind]).bounds(network.scales), dtype=float)
        if self.law:
            names = list(self.law.parameters)
            self.bounds[[name in self.law.levels for name in names]] *= ratio
            self.free = np.flatnonzero(self.bounds[:, 0] < self.bounds[:, 1])
            self.channels = {names[i]: SIGMAS.get(names[i], ("SI", names[i])) for i in self.free}
        else:
            self.friction = np.array([*network.friction.scaled(ratio), self.capacity], dtype=float)
            self.channels, self.loop = SIGMAS, _compiled_loop(KINDS[network.kind].step)
        self.z: Any = self.law.rest if self.law else 0.0
        self.layers = tuple(np.ascontiguousarray(network.weights[n]) for n in (*LSTMS, "dense"))
        self.memory = np.zeros((2, sum(network.widths)))  # every LSTM's h, and its c
        # The inputs are the watched channels, then the own deformation and its rate. The rows are
        # their sizes, whether each is a rate, and their values at the last step and the last tick.
        sizes = network.input_sizes(self.capacity)
        self.inputs = np.zeros((4, len(network.watches) + 2))
        own = network.scales.deformation, network.scales.speed
        self.inputs[0] = *(sizes[name] for name in network.watches), *own
        self.inputs[1] = *(name == RATE for name in network.watches), False, True
        self.y = np.zeros((2, len(self.bounds)))  # of the tick before, and of this one
        self.due = np.array([math.nan])  # ticks until the next; none has run yet
        self.dt, self.clock = 0.0, (1, 1.0)

    def outputs(self, measured: Array, deformation: Array, dt: float) -> tuple:
        if dt != self.dt:
            self.dt, self.clock = dt, _clock(self.network.tick, dt)
        return _outputs(
            self.layers, self.bounds, self.memory, self.inputs, self.y, self.due,
            measured, deformation, *self.clock, self.network.tick, self.network.smooth,
        )  # fmt: skip

    def run(self, measured: Array, deformation: Array, dt: float) -> tuple[Array, Array]:
        """The force at each step, and the parameters that are reported with it."""
        outputs, x, since_tick, previous = self.outputs(measured, deformation, dt)
        parts = self.clock[0]
        if self.law:
            force, _, self.z = self.law.run(outputs, x, dt / parts, self.z, previous)
            reported = outputs.take(self.free, axis=1)
        else:
            force, reported, self.z = self.loop(
                self.friction, outputs, x, since_tick, dt / parts, self.z, previous
            )
        if parts > 1:
            return force[parts - 1 :: parts], reported[parts - 1 :: parts]
        return force, reported


def _clock(tick: float, dt: float) -> tuple[int, float]:
    """The parts into which a time step is cut, and the number of those in a tick.

    A step that does not divide the tick is cut to about an eighth of it, as in training.
    """
    check_number("the time step (s) of a network", dt, 1e-7, 1)
    stride = round(tick / dt)
    if stride >= 1 and abs(stride * dt / tick - 1) <= 1e-6:
        return 1, float(stride)
    parts = max(round(8 * dt / tick), 1)
    return parts, tick * parts / dt


@jit(inline="always")
def _sigmoid(x: float) -> float:
    return 1 / (1 + math.exp(-x))


@jit()
def _add_rows(total: Array, weights: Array, first_row: int, inputs: Array) -> None:
    for i, value in enumerate(inputs):
        row = weights[first_row + i]
        for j in range(len(total)):
            total[j] += value * row[j]


@jit()
def _lstm(weights: Array, inputs: Array, memory: Array, start: int) -> int:
    """Step the LSTM whose state begins at column `start`; return where the next one's begins."""
    width = weights.shape[1] // 4
    h, c = memory[0, start : start + width], memory[1, start : start + width]
    gates = weights[-1].copy()
    _add_rows(gates, weights, 0, inputs)
    _add_rows(gates, weights, len(inputs), h)
    for j in range(width):
        c[j] *= _sigmoid(gates[width + j])
        c[j] += _sigmoid(gates[j]) * math.tanh(gates[2 * width + j])
        h[j] = _sigmoid(gates[3 * width + j]) * math.tanh(c[j])
    return start + width


@jit()
def _tick(layers: tuple, memory: Array, inputs: Array) -> Array:
    """Step the four LSTMs and the dense layer; return its outputs y."""
    branches = _lstm(layers[1], inputs[-2:], memory, _lstm(layers[0], inputs[:-2], memory, 0))
    first = _lstm(layers[2], memory[0, :branches], memory, branches)
    _lstm(layers[3], memory[0, branches:first], memory, first)
    y = layers[4][-1].copy()
    _add_rows(y, layers[4], 0, memory[0, first:])
    return y


@jit()
def _bounded(y: float, low: float, high: float) -> float:
    if math.isinf(high):
        return y
    if low == high:
        return low
    return low * (high / low) ** _sigmoid(y) if low > 0 else low + (high - low) * _sigmoid(y)


@jit()
def _outputs(
    layers: tuple, bounds: Array, memory: Array, inputs: Array, y: Array, due: Array,
    measured: Array, deformation: Array, parts: int, stride: float, tick: float, smooth: bool,
) -> tuple:  # fmt: skip
    """At each part of each step: the bounded outputs, x and the travel since the tick.

    The x before the first comes last. A tick between two samples takes its inputs from the
    straight line between them, once the second is known.
    """
    sizes, is_rate, last, ticked = inputs[0], inputs[1], inputs[2], inputs[3]
    count, channels = parts * len(deformation), len(sizes)
    outputs, x, since_tick = np.empty((count, len(bounds))), np.empty(count), np.empty(count)
    now, scaled, previous = np.empty(channels), np.empty(channels), last[-1]
    for i in range(len(deformation)):
        for j in range(channels):
            now[j] = measured[i, j] if j < channels - 2 else deformation[i]
        if math.isnan(due[0]):  # at rest, wherever it starts
            for j in range(channels):
                last[j] = ticked[j] = now[j]
            due[0], previous = (parts - 1) / stride, now[-1]
        for part in range(parts):
            k, back = i * parts + part, (parts - 1 - part) / parts
            if due[0] < 1e-9:
                late = 0.0 if due[0] > -1e-9 else -due[0]
                for j in range(channels):
                    value = now[j] - (back + late * stride / parts) * (now[j] - last[j])
                    scaled[j] = ((value - ticked[j]) / tick if is_rate[j] else value) / sizes[j]
                    ticked[j] = value
                for j, value in enumerate(_tick(layers, memory, scaled)):
                    y[0, j], y[1, j] = y[1, j], value
                due[0] = 1 - late
            due[0] -= 1 / stride
            behind = min(max(due[0], 0.0), 1.0) if smooth else 0.0
            for j in range(len(bounds)):
                ramped = y[1, j] - behind * (y[1, j] - y[0, j])
                outputs[k, j] = _bounded(ramped, bounds[j, 0], bounds[j, 1])
            x[k] = now[-1] - back * (now[-1] - last[-1])
            since_tick[k] = x[k] - ticked[-2]
        for j in range(channels):
            last[j] = now[j]
    return outputs, x, since_tick, previous


@cache
def _compiled_loop(step: Callable) -> Callable:
    """The loop over time steps, compiled around one of the paper's physics layers."""

    def loop(
        p: Array, outputs: Array, x: Array, since_tick: Array, dt: float, z: float, previous: float
    ) -> tuple:
        friction, capacity = LuGre(p[0], p[1], p[2], p[3], p[4], p[5], p[6], p[7]), p[8]
        force, sigmas = np.empty(len(x)), np.empty((len(x), 2))
        for i in range(len(x)):
            now = Step(friction, capacity, x[i], (x[i] - previous) / dt, since_tick[i], dt)
            z, force[i], sigmas[i, 0], sigmas[i, 1] = step(outputs[i], z, now)
            previous = x[i]
        return force, sigmas, z

    loop.__qualname__ = f"loop.{step.__qualname__}"  # Numba tells cached functions apart by name
    return jit()(loop)
