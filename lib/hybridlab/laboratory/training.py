"""Train an OCP-NN from a laboratory's own tests of a damper."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from hybridlab.arrays import Array, clock
from hybridlab.errors import InputError, check_count, check_number, check_positive
from hybridlab.experiments.any_device import Pair, Plan, train_on_law
from hybridlab.experiments.earthquake import DT
from hybridlab.experiments.pipeline import (
    TICK,
    Bench,
    Deformations,
    starting_network,
    training_examples,
)
from hybridlab.experiments.pipeline import training_deformations as training_deformations
from hybridlab.experiments.records import resample
from hybridlab.laboratory.fitting import fit_damper
from hybridlab.mechanics.law import Law
from hybridlab.rigs.dampers.calibration import fit_lugre
from hybridlab.rigs.dampers.emulator import FrictionDamperRig
from hybridlab.rigs.dampers.friction import ConstantLuGre, Emulator
from hybridlab.rigs.dampers.measurement import DamperTest
from hybridlab.twins.examples import Example
from hybridlab.twins.network import Network, Scales
from hybridlab.twins.recipe import Recipe
from hybridlab.twins.watching import MEASURED, channels_of

LEAD_IN = 512  # steps
PRETRAINING = 3000.0  # seconds of emulated testing in an epoch


def train_network(
    tests: Sequence[DamperTest | Pair],
    emulator: Any = None,
    *,
    law: str | Law | None = None,
    watch: Sequence[str] | None = None,
    epochs: int = 20,
    duration: float = PRETRAINING,
    tick: float = TICK,
    seed: int = 0,
    checkpoint: str | Path | None = None,
    progress: bool = False,
    callback: Callable[[int, float], object] | None = None,
) -> Network:
    """Train an OCP-NN for the device of these tests.

    A few tests alone would be learnt by heart. So the network is first pretrained on an emulator,
    for a few minutes, and is then fine-tuned on the tests themselves at a low learning rate.

    Parameters
    ----------
    tests
        Tests at one setting of the device, as `read_damper_test` returns them. Or pairs
        `(watched, predicted)` of tests with different motions: the two share a setting, which
        differs from pair to pair, and the network learns to find it by watching.
    emulator
        What to pretrain on: any model with `force(deformation, dt)`, or a list of them that differ
        in what the network is to find by watching. By default, a fit to the tests, or to each pair.
    law
        The physics layer: "lugre", "viscous", "bouc-wen", or a `Law`. The network sets its
        parameters, its level among them. By default it is the paper's LuGre layer, with σ0 and σ1
        alone, or "lugre" if there are pairs or another emulator than the friction damper's.
    watch
        The names of the watched channels. By default they are the force and the deformation, with
        the band tensions for the paper's layer if the tests have them. `()` gives an offline
        network: the control that shows what the link is worth.
    epochs, duration
        Passes of the pretraining, and the seconds of emulated tests in each.
    tick
        Time between steps of the LSTMs, s. A longer one trains faster, but should stay under a
        tenth of the shortest period of the motion.
    seed
        Draws the first weights, the emulated tests, the batches and the dropout.
    checkpoint
        A file that is saved after each epoch of pretraining, from which the same call resumes.
    progress
        Whether to show bars. A function given here is taken as the `callback`.
    callback
        Is called with the number of each finished epoch of pretraining and its loss (N²).

    Returns
    -------
    Network
        Like those of `load_network`.

    Examples
    --------
    >>> import hybridlab as hl
    >>> network = hl.train_network(list(hl.laboratory_tests().values()))  # doctest: +SKIP
    """
    check_count("epochs", epochs)
    check_count("seed", seed, 0)
    check_positive("duration", duration)
    check_number("tick", tick, DT, 1)
    if isinstance(watch, str):
        raise InputError(f"watch takes a list of names, such as [{watch!r}]")
    if callable(progress):
        callback, progress = progress, False
    shown: dict[str, Any] = {"checkpoint": checkpoint, "progress": progress, "callback": callback}
    single = [test for test in tests if isinstance(test, DamperTest)]
    if law or len(single) < len(tests) or not isinstance(emulator, Emulator | None):
        plan = Plan(epochs, duration, tick, seed)
        return train_on_law(tests, law or "lugre", emulator, watch, plan, **shown)

    bench = own_bench(single, emulator or fit_damper(single, progress=progress))
    motions = [_on_clock(test, test.deformation - test.deformation[0]) for test in single]
    if watch is None:
        watch = MEASURED[: 2 if any(test.tensions is None for test in single) else 4]

    def adapt(start: Network) -> Network:
        return replace(start.watching(watch), tick=DT * round(tick / DT), smooth=True)

    network = pretrain(bench, motions, epochs, seed, duration=duration, adapt=adapt, **shown)
    return fine_tune(network, single, bench.device, seed)


def own_bench(tests: Sequence[DamperTest], emulator: Emulator | None = None) -> Bench:
    """The fitted device, with the network's scales taken from its tests."""
    device = emulator or fit_damper(tests)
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


def pretrain(
    bench: Bench,
    motions: Sequence[Array],
    epochs: int,
    seed: int,
    progress: bool = False,
    callback: Callable[[int, float], object] | None = None,
    *,
    duration: float = PRETRAINING,
    adapt: Callable[[Network], Network] = lambda start: start,
    checkpoint: str | Path | None = None,
) -> Network:
    """Train on emulated tests with variations of `motions`, while an unrelated one is watched."""
    pairs = [
        Deformations(f"motion {i}", bench.capacity, _to_length(other, len(own)), own)
        for i, (own, other) in enumerate(zip(motions, _others(motions), strict=True))
    ]
    variants = max(round(duration / (DT * sum(map(len, motions)))), 2)
    # The learning rate falls as far as in the shipped recipe, however short the training.
    recipe = Recipe(epochs=epochs, decay_steps=max(round(epochs * duration / 2000), 1), seed=seed)
    start = adapt(starting_network("physics-based", pairs, seed, bench))
    examples = training_examples(pairs, variants, seed, bench)
    return start.train(
        examples, recipe, checkpoint=checkpoint, progress=progress, callback=callback
    )


rehearse = pretrain  # its name in release 0.1.0


def fine_tune(
    network: Network, tests: Sequence[DamperTest], emulator: Emulator, seed: int = 0
) -> Network:
    """Train on measured tests at a low learning rate. Each is paired with another to watch."""
    # A test that watched itself would be handed its answer.
    watched = _others(tests) if len(tests) > 1 else [None]
    examples = [
        _example(t, w, emulator, network.capacity) for t, w in zip(tests, watched, strict=True)
    ]
    start = replace(network, training={"pretraining": network.training})
    return start.train(examples, Recipe(epochs=15, learning_rate=3e-4, decay_steps=5, seed=seed))


def predict_test(
    network: Network, test: DamperTest, watched: DamperTest | None, emulator: Emulator
) -> Array:
    """The network's force for a test, of which it sees the deformation and the initial force."""
    example = _example(test, watched, emulator, network.capacity)
    force = network.predict(example.measured, example.deformation, example.capacity).force[LEAD_IN:]
    return np.interp(np.arange(len(test.force)) * test.dt, np.arange(len(force)) * DT, force)


def _example(
    test: DamperTest, watched: DamperTest | None, emulator: Emulator, capacity: float
) -> Example:
    """The network starts mid-slack, so lead it to where the initial force says the test began."""
    start = FrictionDamperRig(emulator.parameters, initial_force=test.force[0]).stretch
    lead = start * np.sin(np.linspace(0, np.pi / 2, LEAD_IN)) ** 2
    x = np.concatenate([lead, start + _on_clock(test, test.deformation - test.deformation[0])])
    force = np.concatenate([emulator.force(lead, DT), _on_clock(test, test.force)])
    measured = xr.Dataset(
        {name: ("time", np.zeros(len(x))) for name in MEASURED}, clock(len(x), DT)
    )
    if watched is not None:
        for name, values in channels_of(watched).items():
            measured[name][:] = _to_length(_on_clock(watched, values), len(x))
    return Example(test.name, capacity, measured, x, force)


def _others(items: Sequence[Any]) -> list[Any]:
    """A partner for each, from half the list away: neighbours tend to be alike."""
    return [*items[len(items) // 2 :], *items[: len(items) // 2]]


def _on_clock(test: DamperTest, values: Array) -> Array:
    return resample(values, test.dt, DT)


def _to_length(values: Array, length: int) -> Array:
    """Cut the history, or hold its last value."""
    return np.pad(values[:length], (0, max(length - len(values), 0)), "edge")
