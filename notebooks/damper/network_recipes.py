"""How the friction damper's shipped networks are made, for `hybridlab train --kind NAME`.

Each recipe takes the network's name, its epochs (None for those of the shipped weights) and a seed,
and returns the plan of its training.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
from tqdm import tqdm

from hybridlab.experiments.device_tests import (
    CAPACITIES,
    Bench,
    Condition,
    Deformations,
    paired_tests,
    paper_bench,
    training_examples,
    variations,
)
from hybridlab.experiments.earthquake import DT
from hybridlab.experiments.records import TRAINING
from hybridlab.laboratory.brfd import CREDIT, EARTHQUAKES, laboratory_tests
from hybridlab.laboratory.fitting import fit_damper
from hybridlab.laboratory.networks import Plan, load_network
from hybridlab.laboratory.training import (
    own_bench,
    pretraining,
    starting_network,
    training_deformations,
)
from hybridlab.mechanics.backlash import BACKLASH
from hybridlab.rigs.dampers.law_fit import fit_law
from hybridlab.rigs.dampers.measurement import DamperTest
from hybridlab.twins.examples import Example
from hybridlab.twins.initialisation import WATCH, untrained_on
from hybridlab.twins.network import Network
from hybridlab.twins.recipe import Recipe

SOURCE = {"records": TRAINING, "capacities": CAPACITIES}
VARIANTS = 24
# The network to start from, the variants, the epochs, and the largest residual deformation (m).
SMOOTH = {
    "smooth": ("physics-based", 8, 8, 0.0),
    "smooth-incremental": ("incremental", 14, 16, 0.025),
}
LINKED_TICK, THINNING = 1 / 64, 2  # s; its training takes every second sample, for speed
LINKED_EPOCHS, LINKED_VARIANTS, TAIL_VARIANTS = 18, 32, 3
# Each factor is drawn evenly on a logarithmic scale between these.
FACTORS = {"capacity": (0.6, 1.5), "slack": (0.6, 1.65), "drift": (0.55, 1.3)}


def simulated_frame(
    capacities: Sequence[float] = CAPACITIES, bench: Bench | None = None, tails: bool = False
) -> list[Deformations]:
    """The frame in every training record at every capacity, with a bar."""
    runs = training_deformations(TRAINING, capacities, bench, tails=tails)
    return list(tqdm(runs, "simulating the frame", len(TRAINING) * len(capacities)))


def paper(kind: str, epochs: int | None, seed: int) -> Plan:
    """Simulate the frame in the training records, test the emulator, and train from scratch."""
    recipe = Recipe(seed=seed)
    if epochs is not None:  # the learning rate falls as far, however short the training
        decay_steps = math.ceil(recipe.decay_steps * epochs / recipe.epochs)
        recipe = replace(recipe, epochs=epochs, decay_steps=decay_steps)
    simulated = simulated_frame()
    start = starting_network(kind, simulated, seed)
    start = replace(start, training=SOURCE | {"variants": VARIANTS})
    return Plan(start, training_examples(simulated, VARIANTS, seed), recipe)


def smooth(name: str, epochs: int | None, seed: int) -> Plan:
    """Train a shipped network on, with ramped outputs and with the records' quiet tails."""
    first, variants, own_epochs, residual = SMOOTH[name]
    simulated, before = simulated_frame(tails=True), load_network(first)
    ticks = variants * sum(len(each.first) for each in simulated) / before.stride(DT)
    recipe = Recipe(epochs or own_epochs, 2e-3, dropout=0.0, batch=8, seed=seed).annealed(ticks)
    notes = SOURCE | {"variants": variants, "pretraining": before.training}
    # Another seed than the first training's draws other variations.
    varied = variations(simulated, variants, seed + 1, paper_bench().stroke)
    rng = np.random.default_rng(seed)
    tests = (paired_tests(left_leaning(each, residual, rng), seed + 1) for each in varied)
    return Plan(replace(before, smooth=True, training=notes), tests, recipe)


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


def sines(name: str, epochs: int | None, seed: int) -> Plan:
    """Pretrain on an emulator that is fitted to the measured sines, and to no earthquake."""
    tests = [test for test in laboratory_tests().values() if test.name not in EARTHQUAKES]
    bench = own_bench(tests, fit_damper(tests, progress=True))
    motions = [each.second for each in simulated_frame([bench.capacity], bench)]
    plan = pretraining(bench, motions, Recipe(epochs or 30, seed=seed))
    notes = {"credit": CREDIT, "fitted_to": [test.name for test in tests]}
    return plan._replace(start=replace(plan.start, training=notes))


def linked(name: str, epochs: int | None, seed: int) -> Plan:
    """Train on pairs in a hidden condition. The control differs only in watching nothing."""
    short, whole = simulated_frame(), simulated_frame(tails=True)
    start = starting_linked(short, WATCH if name == "linked" else (), seed)
    tests = chain(
        hidden_examples(short, LINKED_VARIANTS, 2 * seed),
        hidden_examples(whole, TAIL_VARIANTS, 2 * seed + 1),
    )
    samples = LINKED_VARIANTS * sum(len(each.first) for each in short)
    samples += TAIL_VARIANTS * sum(len(each.first) for each in whole)
    recipe = Recipe(epochs or LINKED_EPOCHS, 8e-3, dropout=0.0, batch=16, window=192, seed=seed)
    return Plan(start, tests, recipe.annealed(samples * DT / LINKED_TICK))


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
        watch=watch, tick=LINKED_TICK, widths=(24, 12, 32, 24), capacity=capacity, seed=seed,
    )  # fmt: skip
    return replace(start, training=SOURCE | {"factors": FACTORS})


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
