"""Train an OCP-NN on any law: the work of `train_network` beyond the friction damper."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline

from hybridlab.arrays import Array, check_series, clock
from hybridlab.errors import InputError, check_choice
from hybridlab.experiments.records import resample
from hybridlab.laboratory.fitting import fit_damper, fit_law, sizes
from hybridlab.mechanics.law import Law
from hybridlab.mechanics.lugre import LUGRE
from hybridlab.rigs.dampers.friction import Emulator
from hybridlab.rigs.dampers.measurement import DamperTest
from hybridlab.twins.examples import Example
from hybridlab.twins.network import Network
from hybridlab.twins.on_law import WATCH, untrained_on
from hybridlab.twins.recipe import Recipe
from hybridlab.twins.watching import channels_of

Pair = tuple[DamperTest, DamperTest]  # the watched test, and the one to predict
STEPS = 8  # in a tick
WINDOW = 128  # ticks
REACH = 8  # the network may set a named law's forces this many times above or below the fit


class Plan(NamedTuple):
    """How much to pretrain: epochs, the seconds of testing in each, the tick (s) and the seed."""

    epochs: int
    duration: float
    tick: float
    seed: int


def train_on_law(
    tests: Sequence[DamperTest | Pair],
    law: str | Law,
    emulator: Any,
    watch: Sequence[str] | None,
    plan: Plan,
    **shown: Any,
) -> Network:
    """Fit the constant law, pretrain on emulated pairs, and fine-tune on the measured ones."""
    pairs, dt = as_pairs(tests), plan.tick / STEPS
    each = list({id(test): test for pair in pairs for test in pair}.values())
    if watch is None:  # a lone test has none to watch but itself, which holds its answer
        watch = WATCH if len(each) > 1 or emulator is not None else ()
    law, start, capacity = physics_layer(law, each)
    measured = [pair_example(watched, own, dt) for watched, own in pairs]
    network = untrained_on(
        law, start, measured, watch=watch, tick=plan.tick, capacity=capacity, seed=plan.seed
    )
    if emulator is None:
        settings = [each] if isinstance(tests[0], DamperTest) else pairs
        draw = _between_fits(law, [fit_law(group, law, near=start) for group in settings])
    else:
        draw = _one_of(emulator)
    motions = [resample(test.deformation - test.deformation[0], test.dt, dt) for test in each]
    emulated = emulated_pairs(draw, motions, dt, plan.duration, plan.seed)

    def scored(example: Example) -> Example:
        """Weigh it as its NRMSE does, so that a weak setting counts too."""
        span = max(np.ptp(example.force), network.scales.force / 2)
        weight = (2 * network.scales.force / span) ** 2
        return replace(example, capacity=network.capacity, weight=weight)

    recipe = Recipe(plan.epochs, 8e-3, dropout=0.0, batch=8, window=WINDOW, seed=plan.seed)
    pretraining = recipe.annealed(plan.duration / plan.tick)
    network = network.train(map(scored, emulated), pretraining, **shown)
    if watch and len(each) == 1:
        return network
    ticks = sum(len(example.force) for example in measured) / STEPS
    epochs = int(np.clip(200 * recipe.batch * WINDOW / ticks, 2, 30))  # about 200 updates at most
    tuning = replace(recipe, epochs=epochs, learning_rate=1e-3).annealed(ticks)
    network = replace(network, training={"pretraining": network.training})
    return network.train(map(scored, measured), tuning)


def as_pairs(tests: Sequence[Any]) -> list[Pair]:
    """Pairs as they are given. Single tests share one setting, so each watches another."""
    if tests and all(isinstance(test, DamperTest) for test in tests):
        return [(tests[i - len(tests) // 2], test) for i, test in enumerate(tests)]
    for pair in tests or [()]:
        if not isinstance(pair, Sequence) or [type(test) for test in pair] != [DamperTest] * 2:
            raise InputError(
                "tests must be a list of tests, as `read_damper_test` returns them, "
                "or a list of pairs (watched, predicted) of them"
            )
        if np.array_equal(pair[0].force, pair[1].force):
            raise InputError(f"{pair[1].name} would watch itself, and so be handed its answer")
    return [(watched, own) for watched, own in tests]


def physics_layer(law: str | Law, tests: Sequence[DamperTest]) -> tuple[Law, dict, float | None]:
    """The law within the network's bounds, its best constant parameters, and their capacity."""
    if isinstance(law, Law):
        return law, fit_law(tests, law), None
    fitted = fit_damper(tests, check_choice("law", law, ("lugre", "viscous", "bouc-wen")))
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


def pair_example(watched: DamperTest, own: DamperTest, dt: float, capacity: float = 1.0) -> Example:
    """Two measured tests on the time step `dt` (s), for as long as both last."""
    channels = {n: resample(values, watched.dt, dt) for n, values in channels_of(watched).items()}
    x, force = (resample(v, own.dt, dt) for v in (own.deformation - own.deformation[0], own.force))
    return _example(own.name, channels, x, force, dt, capacity)


def emulated_pairs(
    draw: Callable[[np.random.Generator], Any],
    motions: Sequence[Array],
    dt: float,
    duration: float,
    seed: int = 0,
    capacity: float = 1.0,
) -> Iterator[Example]:
    """Pairs of tests, `duration` seconds in all, each on one device that `draw` gives.

    A device is a damper model, or a function of (deformation, dt) that gives the force. Its two
    motions are unrelated pieces of `motions`, each with a random sign, amplitude and pace. Half of
    the pairs start faintly, as an earthquake does, when there is little yet to learn by watching.
    """
    rng, samples = np.random.default_rng(seed), 2 * WINDOW * STEPS
    splines = [
        CubicSpline(np.arange(len(x)), x, extrapolate="periodic") for x in map(_loop, motions)
    ]

    def motion() -> Array:
        spline = splines[rng.integers(len(splines))]
        gain, pace = np.exp(rng.uniform(np.log([0.3, 0.6]), np.log([1.2, 1.4])))
        x = spline(rng.uniform(0, spline.x[-1]) + pace * np.arange(samples))
        return rng.choice([-gain, gain]) * x * np.minimum(np.arange(samples) / (16 * STEPS), 1)

    for number in range(max(round(duration / (samples * dt)), 8)):
        faint, onset = 10 ** rng.uniform(-2, -0.7), rng.uniform(0.1, 0.6) * samples
        first_size = faint if number % 2 else 1.0
        swell = np.interp(np.arange(samples), [onset, onset + 8 * STEPS], [first_size, 1])
        device, first, second = draw(rng), swell * motion(), swell * motion()
        force = _test(device, second, dt, rng)["measured_force"]
        yield _example(f"pair {number}", _test(device, first, dt, rng), second, force, dt, capacity)


def _loop(motion: Array) -> Array:
    """There and back, so that it repeats without a jump."""
    return np.concatenate([motion, motion[-2::-1]])


def _test(device: Any, x: Array, dt: float, rng: np.random.Generator) -> Mapping[Any, ArrayLike]:
    if isinstance(device, Emulator):
        return device.substructure(seed=rng.integers(2**31)).impose(x, dt)
    force = check_series("the emulator's force", getattr(device, "force", device)(x, dt))
    if len(force) != len(x):
        raise InputError(f"the emulator gave {len(force)} forces for {len(x)} deformations")
    noise = rng.normal(0, 0.01 * force.std(), len(x))  # or the network would trust one sample
    return {"measured_force": force + noise, "measured_deformation": x}


def _example(
    name: str, channels: Mapping, x: Array, force: ArrayLike, dt: float, capacity: float
) -> Example:
    end = min(len(x), len(channels["measured_force"]))
    data = {channel: ("time", np.asarray(values)[:end]) for channel, values in channels.items()}
    measured = xr.Dataset(data, clock(end, dt))
    return Example(name, capacity, measured, x[:end], np.asarray(force)[:end])


def _one_of(emulator: Any) -> Callable[[np.random.Generator], Any]:
    devices = list(emulator) if isinstance(emulator, list | tuple) else [emulator]
    if not devices or not all(callable(getattr(each, "force", each)) for each in devices):
        raise InputError("an emulator needs a method force(deformation, dt), as damper models have")
    return lambda rng: devices[rng.integers(len(devices))]


def _between_fits(law: Law, fits: Sequence[dict]) -> Callable[[np.random.Generator], Any]:
    """Draws devices that lie between two of the fits, or a little beyond."""
    shares = np.array([law.shares(law.ordered(fit)) for fit in fits])

    def draw(rng: np.random.Generator) -> Any:
        one, other = shares[rng.choice(len(shares), 2, replace=len(shares) < 2)]
        values = law.between(np.clip(one + rng.uniform(-0.2, 1.2) * (other - one), 0, 1))
        return partial(law.force, **dict(zip(law.parameters, values, strict=True)))

    return draw
