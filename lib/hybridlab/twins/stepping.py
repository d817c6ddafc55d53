"""The fast form of `forward`, one step at a time: it sees only the present and the past."""

import math
from collections.abc import Mapping

import numpy as np
from numba.extending import register_jitable

from hybridlab.arrays import Array
from hybridlab.errors import check_number
from hybridlab.jit import jit
from hybridlab.twins.architecture import LSTMS, PhysicsLayer, Scales
from hybridlab.twins.link import RATE


class Stepper:
    """The state of one network in one run, at one `capacity` (N).

    `sizes` names the watched channels, with what each is divided by. The rest is the network's.
    """

    def __init__(
        self,
        layer: PhysicsLayer,
        weights: Mapping[str, Array],
        scales: Scales,
        sizes: Mapping[str, float],
        tick: float,
        smooth: bool,
        capacity: float,
    ) -> None:
        self.capacity, self.tick, self.smooth = capacity, tick, smooth
        self.physics, self.state = layer.compiled(capacity), layer.rest
        self.bounds = np.array(layer.bounds(scales), dtype=float)
        self.bounds[layer.levels] *= capacity / layer.capacity
        self.layers = tuple(np.ascontiguousarray(weights[name]) for name in (*LSTMS, "dense"))
        width = sum(weights[name].shape[1] // 4 for name in LSTMS)
        self.memory = np.zeros((2, width))  # every LSTM's h, and its c
        # The inputs are the watched channels, then the own deformation and its rate. The rows are
        # their sizes, whether each is a rate, and their values at the last step and the last tick.
        self.inputs = np.zeros((4, len(sizes) + 2))
        self.inputs[0] = *sizes.values(), scales.deformation, scales.speed
        self.inputs[1] = *(name == RATE for name in sizes), False, True
        self.y = np.zeros((2, len(self.bounds)))  # of the tick before, and of this one
        self.due = np.array([math.nan])  # ticks until the next; none has run yet
        self.columns = 1 + len(layer.reports)
        self.dt, self.steps = 0.0, 0

    def outputs(self, measured: Array, deformation: Array, dt: float) -> tuple:
        """Advance the LSTMs alone. Return what `_outputs` fills in, and the x before the first."""
        if dt != self.dt or len(deformation) != self.steps:
            # Kept from step to step: it takes a compiled call long to return an array.
            self.parts, self.stride = _clock(self.tick, dt)
            self.dt, self.steps, count = dt, len(deformation), self.parts * len(deformation)
            self.room = np.empty((count, len(self.bounds))), np.empty(count), np.empty(count)
        outputs, x, since_tick = self.room
        before = _outputs(
            self.layers, self.bounds, self.memory, self.inputs, self.y, self.due, measured,
            deformation, self.parts, self.stride, self.tick, self.smooth, outputs, x, since_tick,
        )  # fmt: skip
        return outputs, x, since_tick, before

    def run(self, measured: Array, deformation: Array, dt: float) -> Array:
        """A row for each step: the force, and the parameters that are reported with it."""
        outputs, x, since_tick, before = self.outputs(measured, deformation, dt)
        parts, table = self.parts, np.empty((len(x), self.columns))
        self.state = self.physics(outputs, x, since_tick, dt / parts, self.state, before, table)
        return table if parts == 1 else table[parts - 1 :: parts].copy()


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


@register_jitable
def _add_rows(total: Array, weights: Array, first_row: int, inputs: Array) -> None:
    for i, value in enumerate(inputs):
        row = weights[first_row + i]
        for j in range(len(total)):
            total[j] += value * row[j]


@register_jitable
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


@register_jitable
def _tick(layers: tuple, memory: Array, inputs: Array) -> Array:
    """Step the four LSTMs and the dense layer; return its outputs y."""
    branches = _lstm(layers[1], inputs[-2:], memory, _lstm(layers[0], inputs[:-2], memory, 0))
    first = _lstm(layers[2], memory[0, :branches], memory, branches)
    _lstm(layers[3], memory[0, branches:first], memory, first)
    y = layers[4][-1].copy()
    _add_rows(y, layers[4], 0, memory[0, first:])
    return y


@register_jitable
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
    outputs: Array, x: Array, since_tick: Array,
) -> float:  # fmt: skip
    """Fill in, at each part of each step, the bounded outputs, x and the travel since the tick.

    It returns the x before the first. A tick between two samples takes its inputs from the
    straight line between them, once the second is known.
    """
    sizes, is_rate, last, ticked = inputs[0], inputs[1], inputs[2], inputs[3]
    channels = len(sizes)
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
    return previous
