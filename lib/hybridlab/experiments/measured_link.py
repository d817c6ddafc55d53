"""Train a network to read a device's setting from the live link: the recipe of "mr"."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from hybridlab.experiments.link_pairs import measured_pairs, mr_pairs
from hybridlab.laboratory import mr
from hybridlab.laboratory.adjustable import AdjustableLaw, Trial, fit_adjustable
from hybridlab.mechanics.law import Law
from hybridlab.mechanics.laws import BINGHAM_MAXWELL
from hybridlab.twins.architecture import Scales
from hybridlab.twins.network import Network
from hybridlab.twins.on_law import untrained_on
from hybridlab.twins.recipe import Recipe
from hybridlab.twins.watching import RATE


class LinkRecipe(NamedTuple):
    """How a network is trained for one device.

    The scales and the law's bounds are round numbers, so one compilation serves any set of tests.
    """

    law: Law
    degree: int  # of the law's parameters in the setting
    dt: float  # of the training, s
    tick: float
    scales: Scales
    credit: str
    epochs: int
    measured: int  # pairs in an epoch
    emulated: int = 0  # likewise, on the MR damper's law
    primed: bool = False  # whether the measured branch starts as running means of the force's size

    def fit(self, trials: Sequence[Trial]) -> AdjustableLaw:
        """The law that follows the setting, fitted to these trials alone."""
        return fit_adjustable(self.law, [t.resampled(self.dt) for t in trials], self.degree)

    def train(
        self,
        trials: Sequence[Trial],
        fitted: AdjustableLaw,
        seed: int,
        linked: bool = True,
        **shown: Any,
    ) -> Network:
        """Train on pairs of the trials. An offline network only lacks the measured branch.

        The network watches force and speed. It never sees a friction damper's band tensions, which
        at rest would state the pretension.
        """
        rng, scales = np.random.default_rng(seed), self.scales
        pairs = chain(
            measured_pairs([t.resampled(self.dt) for t in trials], fitted, self.measured, rng),
            mr_pairs(fitted, self.dt, self.emulated, rng),
        )
        count, hidden = self.measured + self.emulated, not shown.get("progress")
        examples = [
            replace(pair, capacity=scales.force, weight=pair.weight * (2 * scales.force) ** 2)
            for pair in tqdm(pairs, "pairing tests", count, disable=hidden)
        ]
        middle = dict(zip(self.law.parameters, fitted.values(sum(fitted.span) / 2), strict=True))
        channels = {"measured_force": scales.force / 2, RATE: scales.speed}
        start = untrained_on(
            self.law, middle, examples[:1], watch=list(channels), tick=self.tick,
            widths=(16, 12, 24, 16), capacity=scales.force, seed=seed,
        )  # fmt: skip
        notes = {"credit": self.credit, "fitted_to": [trial.test.name for trial in trials]}
        scales = scales._replace(sigma0=start.scales.sigma0, sigma1=start.scales.sigma1)
        start = replace(start, scales=scales, channels=channels, training=notes)
        recipe = Recipe(self.epochs, 1e-2, dropout=0.0, batch=16, window=128, seed=seed)
        ticks = sum(len(example.force) for example in examples) * self.dt / self.tick
        start = _primed(start, rng) if self.primed else start
        start = start if linked else start.watching(())
        return start.train(examples, recipe.annealed(ticks), **shown)


def _primed(network: Network, rng: np.random.Generator) -> Network:
    """Give the measured branch long memories, and input gates that open to a large force.

    A setting shows in the size of the force, and not in its sign. An LSTM with small weights is
    nearly linear, so where the settings differ little, its training may never find the link.
    """
    layer, width = network.weights["measured"].copy(), network.widths[0]
    memory = rng.uniform(2, 6, width)  # the logarithm of a time constant, in ticks
    layer[-1, : 3 * width] = np.concatenate([-memory - 2, memory, rng.choice([-1, 1], width)])
    layer[0, :width] = rng.uniform(1.5, 3, width) * rng.choice([-1, 1], width)
    return replace(network, weights=network.weights | {"measured": layer})


MR = LinkRecipe(
    BINGHAM_MAXWELL,
    degree=2,
    dt=0.005,
    tick=0.025,
    scales=Scales(force=1.5e3, deformation=0.025, speed=0.03),
    credit=mr.CREDIT,
    epochs=5,
    measured=700,
    emulated=2100,
)


def mr_network(name: str, epochs: int | None, seed: int, checkpoint: Path) -> Network:
    """Train on the MR damper's 30 sines and on the law fitted to them, but on no earthquake."""
    recipe, trials = MR._replace(epochs=epochs or MR.epochs), mr.mr_sines()
    return recipe.train(trials, recipe.fit(trials), seed, checkpoint=checkpoint, progress=True)
