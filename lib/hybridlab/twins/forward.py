"""The network's equations, layer by layer. They are in JAX, which differentiates them to train."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.nn import sigmoid

from hybridlab.twins.architecture import LSTMS, PhysicsLayer, Step
from hybridlab.twins.examples import Signals
from hybridlab.twins.network import Network


class Fixed(NamedTuple):
    """What training leaves alone. JAX compiles once for each."""

    layer: PhysicsLayer
    bounds: tuple[tuple[float, float], ...]  # of the outputs
    deformation: float  # the scale of the own deformation, m
    dt: float
    smooth: bool

    @classmethod
    def of(cls, network: Network, dt: float) -> "Fixed":
        layer, scales = network.layer, network.scales
        return cls(layer, tuple(layer.bounds(scales)), scales.deformation, dt, network.smooth)


def forward(
    fixed: Fixed,
    weights: dict[str, Any],
    signals: Signals,
    state: dict[str, Any],
    dropout: float = 0.0,
    key: Any = None,
) -> tuple[Any, dict[str, Any]]:
    """Fig. 3: the force (tick, lane, step) over one window, and the state at its end."""
    state = dict(state)

    def layer(name: str, x: Any) -> Any:
        W, U, b = weights[name][: x.shape[-1]], weights[name][x.shape[-1] : -1], weights[name][-1]
        state[name], h = fast_lstm(U, x @ W + b, state[name])
        if dropout > 0:
            own_key = jax.random.fold_in(key, LSTMS.index(name))
            h *= jax.random.bernoulli(own_key, 1 - dropout, h.shape) / (1 - dropout)
        return h

    branches = [layer("measured", signals.measured), layer("own", signals.own)]
    h = layer("second", layer("first", jnp.concatenate(branches, axis=-1)))
    y = h @ weights["dense"][:-1] + weights["dense"][-1]
    at_steps = between_ticks(y, state["y"], signals.travel.shape[-1], fixed.smooth)
    state["z"], force = physics_layer(fixed, at_steps, signals, state["z"])
    state["y"] = y[-1]
    return force, state


def lstm(U: Any, drive: Any, state: Any) -> tuple[Any, Any]:
    """An LSTM's last state (h, c), and its output h at every tick. `drive` is x W + b."""

    def tick(state: Any, drive: Any) -> tuple[Any, Any]:
        h, c = state
        i, f, g, o = jnp.split(drive + h @ U, 4, axis=-1)  # input, forget, cell and output gates
        c = sigmoid(f) * c + sigmoid(i) * jnp.tanh(g)
        h = sigmoid(o) * jnp.tanh(c)
        return (h, c), h

    return jax.lax.scan(tick, state, drive)


def between_ticks(y: Any, y_before: Any, stride: int, smooth: bool) -> Any:
    """The outputs (tick, lane, output, step): held, or ramped from the tick before to this one."""
    if not smooth:
        return y[..., None]
    before = jnp.concatenate([y_before[None], y[:-1]])
    return before[..., None] + (y - before)[..., None] * np.arange(1, stride + 1) / stride


def bounded(y: Any, low: float, high: float) -> Any:
    """An output within its bounds, on a logarithmic scale if they are positive."""
    if math.isinf(high):
        return y
    if low == high:
        return low
    return low * (high / low) ** sigmoid(y) if low > 0 else low + (high - low) * sigmoid(y)


def physics_layer(fixed: Fixed, y: Any, signals: Signals, z: Any) -> tuple[Any, Any]:
    """Fig. 2: bound the outputs y, and step the law with them."""
    layer, (ticks, lanes, stride) = fixed.layer, signals.travel.shape
    outputs = [bounded(y[:, :, i], *ends) for i, ends in enumerate(fixed.bounds)]
    for i in layer.levels:
        outputs[i] *= signals.capacity / layer.capacity
    varying = {i: output for i, output in enumerate(outputs) if np.ndim(output)}
    since_tick = jnp.cumsum(signals.travel, axis=-1) - signals.travel[..., :1]
    x = signals.own[..., :1] * fixed.deformation + since_tick

    def by_steps(array: Any) -> Any:
        return jnp.broadcast_to(array, signals.travel.shape).swapaxes(1, 2).reshape(-1, lanes)

    def step(z: Any, inputs: Any) -> tuple[Any, Any]:
        varying, now = inputs
        values = [varying.get(i, held) for i, held in enumerate(outputs)]
        return layer.step(values, z, Step(*now, fixed.dt))  # type: ignore[call-arg]

    inputs = (varying, (signals.capacity, x, signals.travel / fixed.dt, since_tick))
    scanned = jax.checkpoint(step, prevent_cse=False) if layer.recomputed else step
    z, force = jax.lax.scan(scanned, z, jax.tree.map(by_steps, inputs))
    return z, force.reshape(ticks, stride, lanes).swapaxes(1, 2)


def _lstm_and_pullback(U: Any, drive: Any, state: Any) -> tuple[Any, Any]:
    (last, h), pullback = jax.vjp(lambda drive: lstm(U, drive, state), drive)
    return (last, h), (pullback, jnp.concatenate([state[0][None], h[:-1]]))


def _lstm_gradient(saved: Any, cotangent: Any) -> tuple[Any, Any, None]:
    pullback, h_before = saved
    (d_drive,) = pullback(cotangent)
    return jnp.einsum("tli,tlj->ij", h_before, d_drive), d_drive, None


# `lstm`, with the gradient in U summed in one product after the ticks, which is much the faster.
# No gradient reaches the first state: backpropagation is truncated there.
fast_lstm = jax.custom_vjp(lstm)
fast_lstm.defvjp(_lstm_and_pullback, _lstm_gradient)


def trainables(network: Network) -> dict[str, Any]:
    return {name: array.astype(np.float32) for name, array in network.weights.items()}


def rest_state(network: Network, lanes: int) -> dict[str, Any]:
    """h and c of each LSTM, the last outputs y and the physics layer's z; the lanes come first."""
    zeros = [np.zeros((lanes, width), np.float32) for width in network.widths]
    state = {name: (zero, zero) for name, zero in zip(LSTMS, zeros, strict=True)}
    y = np.zeros((lanes, network.weights["dense"].shape[1]), np.float32)
    rest = network.layer.rest
    return state | {"y": y, "z": jax.tree.map(lambda z: np.full(lanes, z, np.float32), rest)}
