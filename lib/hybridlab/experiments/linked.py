"""How the linked network and its offline control are made, for `hybridlab train`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from hybridlab.experiments.condition import Condition
from hybridlab.experiments.earthquake import DT
from hybridlab.experiments.pipeline import (
    CAPACITIES,
    Deformations,
    paper_bench,
    training_examples,
    variations,
)
from hybridlab.experiments.recipes import show_epochs, simulate_training
from hybridlab.laboratory.fitting import fit_law
from hybridlab.laboratory.records.catalogue import TRAINING
from hybridlab.mechanics.backlash import BACKLASH
from hybridlab.rigs.dampers.measurement import DamperTest
from hybridlab.twins.examples import Example
from hybridlab.twins.network import Network
from hybridlab.twins.on_law import WATCH, untrained_on
from hybridlab.twins.recipe import Recipe

TICK, THINNING = 1 / 64, 2  # s; training takes every second sample, for speed
EPOCHS, VARIANTS, TAIL_VARIANTS = 18, 32, 3
# Each factor is drawn evenly on a logarithmic scale between these.
FACTORS = {"capacity": (0.6, 1.5), "slack": (0.6, 1.65), "drift": (0.55, 1.3)}


def linked_network(name: str, epochs: int | None, seed: int, checkpoint: Path) -> Network:
    """Train on pairs in a hidden condition. The control differs only in watching nothing."""
    short, whole = simulate_training(), simulate_training(tails=True)
    start = starting_linked(short, WATCH if name == "linked" else (), seed)
    count = VARIANTS * len(short) + TAIL_VARIANTS * len(whole)
    tests = (
        example
        for part in ((short, VARIANTS, 2 * seed), (whole, TAIL_VARIANTS, 2 * seed + 1))
        for example in hidden_examples(*part)
    )
    samples = sum(
        VARIANTS * len(a.first) + TAIL_VARIANTS * len(b.first)
        for a, b in zip(short, whole, strict=True)
    )
    recipe = Recipe(epochs or EPOCHS, 8e-3, dropout=0.0, batch=16, window=192, seed=seed)
    return start.train(
        tqdm(tests, "testing the emulator", count),
        recipe.annealed(samples * DT / TICK),
        checkpoint=checkpoint,
        callback=show_epochs(recipe.epochs),
    )


def starting_linked(simulated: Sequence[Deformations], watch: Sequence[str], seed: int) -> Network:
    """Fit the backlash law to nominal dampers, and leave a network its slack and slip forces."""
    capacity = paper_bench().capacity
    nominal = list(training_examples([d for d in simulated if d.capacity == capacity], 2, seed))
    fit = fit_law([DamperTest(e.name, DT, e.deformation, e.force) for e in nominal], BACKLASH)
    # A slip force may fall far, as it does for a moment after a fast reversal.
    free = {name: (fit[name] / 8, 2.5 * fit[name]) for name in BACKLASH.levels}
    free["slack"] = (fit["slack"] / 2.5, 2.5 * fit["slack"])
    start = untrained_on(
        BACKLASH.within(**fit | free), fit, nominal,
        watch=watch, tick=TICK, widths=(24, 12, 32, 24), capacity=capacity, seed=seed,
    )  # fmt: skip
    notes = {"records": TRAINING, "capacities": CAPACITIES, "factors": FACTORS}
    return replace(start, training=notes)


def hidden_examples(
    simulated: Sequence[Deformations], variants: int, seed: int
) -> Iterator[Example]:
    """Variations of the deformations, each on a pair of dampers in a condition of its own.

    In half of them the capacity drifts, at some time before the strongest motion has passed.
    """
    rng = np.random.default_rng([seed, 1])
    for varied in variations(simulated, variants, seed, paper_bench().stroke):
        capacity, slack, drift = np.exp(rng.uniform(*np.log([*FACTORS.values()]).T))
        start = rng.uniform(0, np.abs(varied.first).argmax() * DT + 2)
        during = (start, start + rng.uniform(0.5, 8))
        condition = Condition(capacity, slack, drift if rng.random() < 0.5 else 1.0, during)
        pair, kept = condition.paired_tests(varied, seed), slice(None, None, THINNING)
        yield replace(
            pair,
            measured=pair.measured.isel(time=kept),
            deformation=pair.deformation[kept],
            force=pair.force[kept],
        )
