"""Untrained networks: random weights, with which each starts out as a constant law, nearly."""

from collections.abc import Mapping, Sequence

import numpy as np

from hybridlab.arrays import Array
from hybridlab.errors import InputError, check_count
from hybridlab.mechanics.law import Law
from hybridlab.mechanics.lugre import LuGre
from hybridlab.twins.architecture import LSTMS, LawLayer, Scales, paper_layer, weight_shapes
from hybridlab.twins.examples import Example
from hybridlab.twins.link import MEASURED, RATE, watched_columns
from hybridlab.twins.network import Network

WATCH = ("measured_force", "measured_deformation", RATE)


def random_weights(shapes: Mapping[str, tuple[int, int]], seed: int) -> dict[str, Array]:
    """Weights with which the outputs stay near the dense layer's bias, which is left at 0."""
    rng, weights = np.random.default_rng(check_count("seed", seed, 0)), {}
    for name, (rows, columns) in shapes.items():
        weights[name] = rng.uniform(-1, 1, (rows, columns)) * np.sqrt(3 / rows)
        weights[name][-1] = 0
        if name in LSTMS:  # open forget gates let the first gradients reach back in time
            weights[name][-1, columns // 4 : columns // 2] = 2
    weights["dense"] *= 0.1
    return weights


def untrained(
    kind: str, law: LuGre, capacity: float, tick: float, scales: Scales, seed: int
) -> Network:
    """A network with one of the papers' layers, which knows this `law` at this `capacity` (N)."""
    layer = paper_layer(kind, law, capacity)
    weights = random_weights(weight_shapes(layer.widths, len(MEASURED), 2), seed)
    highest, outputs = np.array(layer.bounds(scales))[:, 1], np.array(layer.first_outputs())
    shares = np.clip(outputs / highest, 0.02, 0.9)
    weights["dense"][-1] = np.where(np.isinf(highest), outputs, np.log(shares / (1 - shares)))
    return Network(layer, weights, tick, scales, baseline=law)


def untrained_on(
    law: Law,
    start: Mapping[str, float],
    examples: Sequence[Example],
    *,
    watch: Sequence[str] = WATCH,
    tick: float = 1 / 128,
    widths: tuple[int, int, int, int] = (16, 16, 24, 24),
    capacity: float | None = None,
    seed: int = 0,
) -> Network:
    """A network whose physics layer is any law.

    Parameters
    ----------
    law
        The network sets each of its parameters that is not fixed, within their bounds.
    start
        The constant law's parameters, which are kept as the network's `baseline`.
    examples
        Some typical ones, from which the inputs' sizes are taken.
    watch
        The names of the watched channels. With none, the network is an offline control.
    tick, widths
        The time between steps of the LSTMs (s), and their sizes.
    capacity
        The stated capacity (N) at which the bounds of the law's `levels` hold, if it has any.
    seed
        Draws the weights.
    """
    if not examples:
        raise InputError("a network needs at least one example to take its scales from")

    def typical(histories: list) -> float:
        return float(np.percentile(np.abs(np.concatenate(histories)), 98)) or 1.0

    values = law.between(law.shares(law.ordered(start))).clip(
        *np.array([*law.parameters.values()]).T
    )
    slopes = [law.steepest(values[None], e.deformation, e.dt) for e in examples[:4]]
    scales = Scales(
        force=typical([e.force for e in examples]),
        deformation=typical([e.deformation for e in examples]) / 2,
        speed=typical([np.diff(e.deformation) / e.dt for e in examples]) / 3,
        sigma0=max(stiffness for stiffness, _ in slopes),
        sigma1=max(damping for _, damping in slopes),
    )
    channels = {}
    for name in watch:
        histories = [watched_columns([name], e.measured, len(e.force))[:, 0] for e in examples]
        shared = {"measured_deformation": scales.deformation, RATE: scales.speed}
        channels[name] = shared.get(name) or typical(histories) / 2

    shapes = weight_shapes((widths[0] if watch else 0, *widths[1:]), len(watch), len(values))
    weights = random_weights(shapes, seed)
    shares = np.clip(law.shares(values), 0.02, 0.98)
    weights["dense"][-1] = np.log(shares / (1 - shares))
    baseline = dict(zip(law.parameters, values.tolist(), strict=True))
    layer = LawLayer(law, capacity or scales.force)
    return Network(layer, weights, tick, scales, baseline, channels=channels, smooth=True)
