"""How the paper's network and its relatives are made, for `hybridlab train`."""

import math
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from hybridlab.experiments.earthquake import DT
from hybridlab.experiments.pipeline import (
    CAPACITIES,
    Deformations,
    paired_tests,
    paper_bench,
    starting_network,
    training_deformations,
    training_examples,
    variations,
)
from hybridlab.laboratory.brfd import CREDIT, EARTHQUAKES, laboratory_tests
from hybridlab.laboratory.records.catalogue import TRAINING
from hybridlab.laboratory.training import own_bench, pretrain
from hybridlab.twins.network import Network, load_network
from hybridlab.twins.recipe import Recipe

VARIANTS = 24
# The network to start from, the variants, the epochs, and the largest residual deformation (m).
SMOOTH = {
    "smooth": ("physics-based", 8, 8, 0.0),
    "smooth-incremental": ("incremental", 14, 16, 0.025),
}


def show_epochs(epochs: int) -> Callable[[int, float], None]:
    """A callback that prints a line for each epoch, which a log keeps better than a bar."""

    def show(epoch: int, loss: float) -> None:
        print(f"epoch {epoch}/{epochs}: rms error {loss**0.5:.0f} N", file=sys.stderr)

    return show


def simulate_training(tails: bool = False) -> list[Deformations]:
    """The frame in every training record at every capacity, with a bar."""
    runs = len(TRAINING) * len(CAPACITIES)
    return list(tqdm(training_deformations(TRAINING, tails=tails), "simulating the frame", runs))


def paper_network(kind: str, epochs: int | None, seed: int, checkpoint: Path) -> Network:
    """Simulate the frame in the training records, test the emulator, and train from scratch."""
    recipe = Recipe(seed=seed)
    if epochs is not None:  # the learning rate falls as far, however short the training
        decay_steps = math.ceil(recipe.decay_steps * epochs / recipe.epochs)
        recipe = replace(recipe, epochs=epochs, decay_steps=decay_steps)
    simulated = simulate_training()
    source = {"records": TRAINING, "capacities": CAPACITIES, "variants": VARIANTS}
    start = replace(starting_network(kind, simulated, seed), training=source)
    tests = training_examples(simulated, VARIANTS, seed)
    examples = tqdm(tests, "testing the emulator", len(simulated) * VARIANTS)
    return start.train(examples, recipe, checkpoint=checkpoint, callback=show_epochs(recipe.epochs))


def smooth_network(name: str, epochs: int | None, seed: int, checkpoint: Path) -> Network:
    """Train a shipped network on, with ramped outputs and with the records' quiet tails."""
    first, variants, own_epochs, residual = SMOOTH[name]
    simulated, before = simulate_training(tails=True), load_network(first)
    ticks = variants * sum(len(each.first) for each in simulated) / before.stride(DT)
    recipe = Recipe(epochs or own_epochs, 2e-3, dropout=0.0, batch=8, seed=seed).annealed(ticks)
    source = {"records": TRAINING, "capacities": CAPACITIES, "variants": variants}
    start = replace(before, smooth=True, training=source | {"pretraining": before.training})
    # Another seed than the first training's draws other variations.
    varied = variations(simulated, variants, seed + 1, paper_bench().stroke)
    rng = np.random.default_rng(seed)
    tests = (paired_tests(left_leaning(each, residual, rng), seed + 1) for each in varied)
    examples = tqdm(tests, "testing the emulator", len(simulated) * variants)
    return start.train(examples, recipe, checkpoint=checkpoint, callback=show_epochs(recipe.epochs))


def left_leaning(motion: Deformations, most: float, rng: np.random.Generator) -> Deformations:
    """The motion of a frame that may yield about its peak, and keep up to `most` (m) of it.

    The training records hardly do that, and a network must hold its force wherever it is left.
    """
    peak = np.abs(motion.first).argmax()
    room = max(paper_bench().stroke - abs(motion.first[peak]), 0)
    phase = (np.arange(len(motion.first)) - peak) * DT / rng.uniform(0.1, 0.3)
    share = rng.uniform(-1, 1) * (rng.random() < 1 / 3)  # most frames come back upright
    lean = share * min(most, room) * (1 + np.tanh(phase)) / 2
    return motion._replace(
        first=motion.first + lean, second=motion.second + rng.uniform(0.5, 1) * lean
    )


def sines_network(name: str, epochs: int | None, seed: int, checkpoint: Path) -> Network:
    """Pretrain on an emulator that is fitted to the measured sines, and to no earthquake."""
    sines = [test for test in laboratory_tests().values() if test.name not in EARTHQUAKES]
    bench = own_bench(sines)
    simulated = training_deformations(capacities=[bench.capacity], bench=bench)
    motions = [each.second for each in tqdm(simulated, "simulating the frame", len(TRAINING))]
    network = pretrain(bench, motions, epochs or 30, seed, progress=True, checkpoint=checkpoint)
    notes = {"credit": CREDIT, "fitted_to": [test.name for test in sines]}
    return replace(network, training=network.training | notes)
