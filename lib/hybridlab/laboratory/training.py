"""Plan a network's training: from a laboratory's own tests of a damper, or from accelerograms."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hybridlab.arrays import Array
from hybridlab.errors import InputError, check_choice, check_number, check_positive
from hybridlab.experiments.device_tests import (
    CAPACITIES,
    Bench,
    Deformations,
    frame_deformations,
    paper_bench,
    steady_friction,
    training_examples,
)
from hybridlab.experiments.earthquake import DT, ground_motion
from hybridlab.experiments.records import TRAINING, arias_window
from hybridlab.laboratory.fitting import fit_damper
from hybridlab.laboratory.held_back import errors_on_ends, without_ends
from hybridlab.laboratory.networks import Plan, TrainableNetwork
from hybridlab.laboratory.pairs import (
    STEPS,
    WINDOW,
    Pair,
    as_pairs,
    between_fits,
    emulated_pairs,
    held,
    led_in_example,
    motion_of,
    one_of,
    pair_example,
    there_and_back,
)
from hybridlab.laboratory.records.catalogue import load_record
from hybridlab.mechanics.frame_design import FrameDesign
from hybridlab.mechanics.law import Law
from hybridlab.mechanics.lugre import LUGRE
from hybridlab.rigs.dampers.calibration import check_one_capacity, fit_lugre
from hybridlab.rigs.dampers.devices import ConstantLuGre
from hybridlab.rigs.dampers.emulator import Emulator
from hybridlab.rigs.dampers.law_fit import fit_formula, fit_law, sizes
from hybridlab.rigs.dampers.measurement import DamperTest
from hybridlab.twins.architecture import Scales
from hybridlab.twins.examples import Example
from hybridlab.twins.initialisation import WATCH, untrained, untrained_on
from hybridlab.twins.link import MEASURED, channels_of, watched_columns
from hybridlab.twins.recipe import Recipe

TICK = 1 / 128  # s
PRETRAINING = 3000.0  # seconds of emulated testing in an epoch
LEAST_GAIN = 0.002  # of the range of force: a training whose RMS error falls by less has stalled
PATIENCE = 350  # updates in which to gain that
REACH = 8  # the network may set a named law's forces this many times above or below the fit


def train_network(
    tests: Sequence[DamperTest | Pair],
    emulator: Any = None,
    *,
    law: str | Law | None = None,
    watch: Sequence[str] | None = None,
    epochs: int = 20,
    duration: float | None = None,
    tick: float = TICK,
    seed: int = 0,
    checkpoint: str | Path | None = None,
    progress: bool = True,
    callback: Callable[[int, float], object] | None = None,
) -> TrainableNetwork:
    """Train an OCP-NN for the device of these tests.

    A few tests alone would be learnt by heart. So the network is first pretrained on an emulator,
    until it no longer improves, and is then fine-tuned on the tests at a low learning rate. The
    last fifth of each test's travel takes no part in any of that, and judges the result.

    Parameters
    ----------
    tests
        Tests at one setting of the device, as `read_damper_test` returns them. Or pairs
        `(watched, predicted)` of tests with different motions: the two share a setting, which
        differs from pair to pair, and the network learns to find it by watching.
    emulator
        What to pretrain on: any model with `force(deformation, dt)`, or a list of them that differ
        in what the network is to find by watching. By default it is fitted to the tests, or to each
        pair: the law with springs, sliders and dashpots for what it misses, or else the friction
        damper's emulator.
    law
        The physics layer: "lugre", "viscous", "bouc-wen", or a `Law`. The network sets its
        parameters, its level among them. By default it is the paper's LuGre layer, with σ0 and σ1
        alone, or "lugre" if there are pairs or another emulator than the friction damper's.
    watch
        The names of the watched channels. By default they are the force and the deformation, with
        the band tensions for the paper's layer if the tests have them. `()` gives an offline
        network: the control that shows what the link is worth.
    epochs, duration
        The most passes of the pretraining, and the seconds of emulated tests in each. By default
        those are 3000, or 1000 where a `law` has only one setting to learn.
    tick
        Time between steps of the LSTMs, s. A longer one trains faster, but should stay under a
        tenth of the shortest period of the motion.
    seed
        Draws the first weights, the emulated tests, the batches and the dropout.
    checkpoint
        A file that is saved after each epoch of pretraining, from which the same call resumes.
    progress
        Whether to show bars, and the errors on the ends of the tests.
    callback
        Is called with the number of each finished epoch of pretraining and its loss (N²).

    Returns
    -------
    Network
        Like those of `load_network`. Its `training["held_back"]` has the NRMSE (%) of the "network"
        and of the "constant law" on the ends of the tests.

    Examples
    --------
    >>> import hybridlab as hl
    >>> network = hl.train_network(list(hl.laboratory_tests().values()))  # doctest: +SKIP
    """
    recipe = Recipe(epochs, seed=seed)
    check_number("tick", tick, DT, 1)
    if isinstance(watch, str):
        raise InputError(f"watch takes a list of names, such as [{watch!r}]")
    tests = [tests] if isinstance(tests, DamperTest) else tests
    kept = without_ends(tests)
    single = [test for test in kept if isinstance(test, DamperTest)]
    if duration is None:
        duration = PRETRAINING / (3 if law and single and emulator is None else 1)
    check_positive("duration", duration)
    if single and law in (None, "lugre"):
        check_one_capacity(single)  # each is to watch another
    if law or not single or not isinstance(emulator, Emulator | None):
        plan = plan_on_law(kept, law or "lugre", emulator, watch, recipe, duration, tick)
    else:
        emulator = emulator or fit_damper(single, progress=progress)
        plan = plan_for_friction(single, emulator, watch, recipe, duration, tick)
    # A network that watches gains slowly, and may stand still until it finds what to look for.
    updates = duration / (tick * plan.recipe.batch * plan.recipe.window)
    patience = math.ceil(PATIENCE * (4 if plan.start.watches else 1) / updates)
    pace = partial(until_stalled, LEAST_GAIN * 2 * plan.start.scales.force, patience)
    network = plan.run(checkpoint=checkpoint, progress=progress, callback=callback, pace=pace)
    errors = errors_on_ends(network, tests)
    if progress and errors:
        both = ", ".join(f"{model} {error:.1f} %" for model, error in errors.items())
        print(f"NRMSE on the held-back ends of the tests: {both}", file=sys.stderr)
    return replace(network, training=network.training | {"held_back": errors})


def until_stalled(least_gain: float, patience: int, losses: list[float]) -> float:
    """The factor on the learning rate: a fifth after one stall, and 0 after two.

    An epoch stalls if the best RMS error (N) has gained too little in the last `patience` epochs.
    """
    best = np.minimum.accumulate(np.sqrt(losses))
    stalls = int(np.sum(best[:-patience] - best[patience:] < least_gain))
    return (1.0, 0.2, 0.0)[min(stalls, 2)]


def plan_for_friction(
    tests: Sequence[DamperTest],
    emulator: Emulator,
    watch: Sequence[str] | None,
    recipe: Recipe,
    duration: float,
    tick: float,
) -> Plan:
    """The paper's layer: pretrain on the friction damper's emulator, and tune on the tests."""
    if watch is None:
        watch = MEASURED[: 2 if any(test.tensions is None for test in tests) else 4]
    for test in tests:  # refuse a missing channel now, and not after the pretraining
        watched_columns(watch, channels_of(test), len(test.force))
    bench = own_bench(tests, emulator)
    motions = [there_and_back(motion_of(test, DT)) for test in tests]
    plan = pretraining(bench, motions, recipe, duration)
    start = replace(plan.start.watching(watch), tick=DT * round(tick / DT), smooth=True)
    # A test that watched itself would be handed its answer.
    partners = _others(tests) if len(tests) > 1 else [None]
    measured = []
    for watched, own in zip(partners, tests, strict=True):
        stretch = emulator.stretch_at(own.force[0])
        measured.append(led_in_example(watched, own, stretch, emulator, start.capacity))
    tuning = replace(recipe, epochs=15, learning_rate=3e-4, decay_steps=5)
    return plan._replace(start=start, tuning=(measured, tuning))


def own_bench(tests: Sequence[DamperTest], device: Emulator) -> Bench:
    """The fitted device, with the network's scales taken from its tests."""
    p, stroke = device.parameters, max(np.ptp(test.deformation) for test in tests) / 2
    speeds = np.concatenate([np.abs(np.diff(test.deformation)) / test.dt for test in tests])
    scales = Scales(
        force=p.capacity_negative,
        deformation=stroke / 2,
        tension=p.capacity_negative / 2,
        speed=float(np.sqrt(np.mean(speeds**2))) / 2,
        sigma0=2.5 * device.bounds.stiffness,
        sigma1=device.bounds.damping,
    )
    lugre = ConstantLuGre(fit_lugre(tests), p.capacity_negative)
    return Bench(device, lugre, p.capacity_negative, stroke, scales)


def pretraining(
    bench: Bench, motions: Sequence[Array], recipe: Recipe, duration: float = PRETRAINING
) -> Plan:
    """Emulated tests with variations of `motions`, while an unrelated one is watched."""
    pairs = [
        Deformations(f"motion {i}", bench.capacity, held(other, len(own)), own)
        for i, (own, other) in enumerate(zip(motions, _others(motions), strict=True))
    ]
    variants = max(round(duration / (DT * sum(map(len, motions)))), 2)
    # The learning rate falls as far as in the shipped recipe, however short the training.
    recipe = replace(recipe, decay_steps=max(round(recipe.epochs * duration / 2000), 1))
    start = starting_network("physics-based", pairs, recipe.seed, bench)
    return Plan(start, training_examples(pairs, variants, recipe.seed, bench), recipe)


def _others(items: Sequence[Any]) -> list[Any]:
    """A partner for each, from half the list away: neighbours tend to be alike."""
    return [*items[len(items) // 2 :], *items[: len(items) // 2]]


def plan_on_law(
    tests: Sequence[DamperTest | Pair],
    law: str | Law,
    emulator: Any,
    watch: Sequence[str] | None,
    recipe: Recipe,
    duration: float,
    tick: float,
) -> Plan:
    """Any law: fit it, pretrain on emulated pairs, and tune on the measured ones."""
    pairs, dt = as_pairs(tests), tick / STEPS
    each = list({id(test): test for pair in pairs for test in pair}.values())
    if watch is None:  # a lone test has none to watch but itself, which holds its answer
        watch = WATCH if len(each) > 1 or emulator is not None else ()
    law, fit, capacity = bounded_law(law, each)
    # An example lasts as long as both its tests, so a test that nobody watches must not cut it.
    measured = [pair_example(watched if watch else own, own, dt) for watched, own in pairs]
    start = untrained_on(
        law, fit, measured, watch=watch, tick=tick, capacity=capacity, seed=recipe.seed
    )
    if emulator is None:
        settings = [each] if isinstance(tests[0], DamperTest) else pairs
        draw = between_fits(law, fit, settings)
    else:
        draw = one_of(emulator)
    motions = [motion_of(test, dt) for test in each]
    emulated = emulated_pairs(draw, motions, dt, duration, recipe.seed)

    def scored(example: Example) -> Example:
        """Weigh it as its NRMSE does, so that a weak setting counts too."""
        span = max(np.ptp(example.force), start.scales.force / 2)
        weight = (2 * start.scales.force / span) ** 2
        return replace(example, capacity=start.capacity, weight=weight)

    recipe = replace(recipe, learning_rate=8e-3, dropout=0.0, batch=8, window=WINDOW)
    plan = Plan(start, map(scored, emulated), recipe.annealed(duration / tick))
    if watch and len(each) == 1:
        return plan
    ticks = sum(len(example.force) for example in measured) / STEPS
    epochs = int(np.clip(200 * recipe.batch * WINDOW / ticks, 2, 30))  # about 200 updates at most
    tuning = replace(recipe, epochs=epochs, learning_rate=1e-3).annealed(ticks)
    return plan._replace(tuning=(list(map(scored, measured)), tuning))


def bounded_law(law: str | Law, tests: Sequence[DamperTest]) -> tuple[Law, dict, float | None]:
    """The law within the network's bounds, its best constant parameters, and their capacity."""
    if isinstance(law, Law):
        return law, fit_law(tests, law), None
    fitted = fit_formula(tests, check_choice("law", law, ("lugre", "viscous", "bouc-wen")))
    force, _, speed = sizes(tests)
    if law == "lugre":
        values = fitted.law._asdict() | {"level": 1.0}
        del values["sigma2"]
        free = {
            "sigma0": (values["sigma0"] / 100, REACH * values["sigma0"]),
            "sigma1": (0.0, 2 * values["sigma1"] + force / speed / 4),
            "level": (1 / REACH, REACH),
        }
        return LUGRE.within(**values | free), values, fitted.capacity
    values = fitted.values
    forces = {"coefficient", "stiffness", "yield_force"} & set(values)
    free = {name: (values[name] / REACH, REACH * values[name]) for name in forces}
    if "damping" in values:
        free["damping"] = (0.0, 2 * values["damping"] + force / speed / 4)
    return fitted.law.within(**values | free), values, None


def training_deformations(
    records: Sequence[str] = TRAINING,
    capacities: Sequence[float] = CAPACITIES,
    bench: Bench | None = None,
    *,
    tails: bool = False,
    design: FrameDesign | None = None,
    **scaling: float,
) -> Iterator[Deformations]:
    """Simulate the frame in every record at every capacity, at the design basis earthquake.

    Parameters
    ----------
    records
        Names or files, as `load_record` takes them; by default, the 14 of the shipped networks.
    capacities
        The dampers' nominal slip forces, N.
    bench
        Another emulator than the paper's, with what is known of it.
    tails
        Whether to keep the records' quiet ends, where a damper must hold the force that it was
        left with. Otherwise each record is cut to 0.1 to 99 % of its Arias intensity.
    design
        Another frame than the paper's.
    **scaling
        Another `intensity`, `sds_g` or `sd1_g`, as for `ground_motion`.

    Yields
    ------
    Deformations
        One for each record and capacity, as it is simulated.

    Examples
    --------
    >>> import hybridlab as hl
    >>> [(d.name, d.capacity) for d in hl.training_deformations(["RSN753a"], [18e3])]
    [('RSN753a', 18000.0)]
    """
    for name in records:
        ground = ground_motion(load_record(name), **scaling)
        strong = arias_window(ground.values, 0.001, 0.99)
        shaking = ground[strong.start : None if tails else strong.stop].assign_attrs(title=name)
        for capacity in capacities:
            yield frame_deformations(shaking, capacity, bench, design=design)


def starting_network(
    kind: str, simulated: Sequence[Deformations], seed: int = 0, bench: Bench | None = None
) -> TrainableNetwork:
    """An untrained network, with the emulator's friction levels.

    Parameters
    ----------
    kind
        "physics-based", "incremental", "data-driven" or "offline".
    simulated
        A list of deformations. The network's `baseline`, a constant LuGre law to compare it with,
        is fitted to tests with them. The weights do not depend on them.
    seed
        Draws the weights, and the noise of those tests.
    bench
        Another emulator than the paper's, with what is known of it.

    Returns
    -------
    Network
        Ready for its `train`.

    Examples
    --------
    >>> import hybridlab as hl
    >>> sine = hl.harmonic_deformations(0.01, 1.0, capacity=18e3)
    >>> hl.starting_network("physics-based", [sine]).weights["dense"].shape
    (49, 2)
    """
    bench = bench or paper_bench()
    network = untrained(kind, steady_friction(bench), bench.capacity, TICK, bench.scales, seed)
    examples = list(training_examples(simulated, 2, seed, bench))
    tests = [DamperTest(e.name, DT, e.deformation, e.force) for e in examples]
    baseline = fit_lugre(tests, [e.capacity / bench.capacity for e in examples])
    return TrainableNetwork(**vars(replace(network, baseline=baseline)))
