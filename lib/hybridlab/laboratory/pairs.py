"""Training examples from a laboratory's tests: measured pairs, and emulated ones like them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline

from hybridlab.arrays import Array, check_series
from hybridlab.errors import InputError
from hybridlab.experiments.earthquake import DT
from hybridlab.experiments.records import resample
from hybridlab.mechanics.law import Law
from hybridlab.rigs.dampers.emulator import Emulator
from hybridlab.rigs.dampers.iwan import Iwan
from hybridlab.rigs.dampers.law_fit import fit_law, sizes
from hybridlab.rigs.dampers.measurement import DamperTest
from hybridlab.twins.examples import Example
from hybridlab.twins.link import MEASURED, channels_of

Pair = tuple[DamperTest, DamperTest]  # the watched test, and the one to predict
Draw = Callable[[np.random.Generator], Any]  # gives a device at random
STEPS = 8  # in a tick
WINDOW = 128  # ticks
LEAD_IN = 512  # steps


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


def motion_of(test: DamperTest, dt: float) -> Array:
    """The test's deformation from where it starts, on the time step `dt` (s)."""
    return resample(test.deformation - test.deformation[0], test.dt, dt)


def held(values: Array, length: int) -> Array:
    """Cut the history, or hold its last value."""
    return np.pad(values[:length], (0, max(length - len(values), 0)), "edge")


def pair_example(watched: DamperTest, own: DamperTest, dt: float, capacity: float = 1.0) -> Example:
    """Two measured tests on the time step `dt` (s), for as long as both last."""
    force = resample(own.force, own.dt, dt)
    return Example.of(own.name, capacity, dt, _channels(watched, dt), motion_of(own, dt), force)


def led_in(motion: Array, stretch: float) -> Array:
    """A network starts in the middle of a friction damper's slack, so lead it to `stretch`."""
    lead = stretch * np.sin(np.linspace(0, np.pi / 2, LEAD_IN)) ** 2
    return np.concatenate([lead, stretch + motion])


def led_in_example(
    watched: DamperTest | None, own: DamperTest, stretch: float, model: Any, capacity: float
) -> Example:
    """A friction damper's test that began at this `stretch` (m). The `model` gives the lead-in."""
    x = led_in(motion_of(own, DT), stretch)
    force = np.concatenate([model.force(x[:LEAD_IN], DT), resample(own.force, own.dt, DT)])
    return Example.of(own.name, capacity, DT, held_channels(watched, len(x)), x, force)


def held_channels(test: DamperTest | None, length: int, dt: float = DT) -> dict[str, Array]:
    """So many steps of a watched test or, with none, of a device at rest."""
    channels = _channels(test, dt) if test else dict.fromkeys(MEASURED, np.zeros(1))
    return {name: held(values, length) for name, values in channels.items()}


def _channels(test: DamperTest, dt: float) -> dict[str, Array]:
    return {name: resample(values, test.dt, dt) for name, values in channels_of(test).items()}


def emulated_pairs(
    draw: Draw, motions: Sequence[Array], dt: float, duration: float, seed: int
) -> Iterator[Example]:
    """Pairs of tests, `duration` seconds in all, each on one device that `draw` gives.

    A device is a damper model, or a function of (deformation, dt) that gives the force. Its two
    motions are unrelated pieces of `motions`, each with a random sign, amplitude and pace. Half of
    the pairs start faintly, as an earthquake does, when there is little yet to learn by watching.
    """
    rng, samples = np.random.default_rng(seed), 2 * WINDOW * STEPS
    loops = map(there_and_back, motions)
    splines = [CubicSpline(np.arange(len(x)), x, extrapolate="periodic") for x in loops]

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
        yield Example.of(f"pair {number}", 1.0, dt, _test(device, first, dt, rng), second, force)


def there_and_back(motion: Array) -> Array:
    """The motion and its reverse, which dies away and repeats without a jump."""
    return np.concatenate([motion, motion[-2::-1]])


def _test(device: Any, x: Array, dt: float, rng: np.random.Generator) -> Mapping[Any, ArrayLike]:
    if isinstance(device, Emulator):
        return device.substructure(seed=rng.integers(2**31)).impose(x, dt)
    force = check_series("the emulator's force", getattr(device, "force", device)(x, dt))
    if len(force) != len(x):
        raise InputError(f"the emulator gave {len(force)} forces for {len(x)} deformations")
    noise = rng.normal(0, 0.01 * force.std(), len(x))  # or the network would trust one sample
    return {"measured_force": force + noise, "measured_deformation": x}


def one_of(emulator: Any) -> Draw:
    """Draws the emulator, or any of a list of them."""
    devices = list(emulator) if isinstance(emulator, list | tuple) else [emulator]
    if not devices or not all(callable(getattr(each, "force", each)) for each in devices):
        raise InputError("an emulator needs a method force(deformation, dt), as damper models have")
    return lambda rng: devices[rng.integers(len(devices))]


def between_fits(law: Law, near: dict, settings: Sequence[Sequence[DamperTest]]) -> Draw:
    """Draws devices that lie between two of the settings, or a little beyond.

    Each is the law's fit to the tests at that setting, with `Iwan`'s elements for what it misses.
    On the law's fit alone, a network would only learn to keep its parameters constant.
    """
    elements = Iwan(*sizes([test for tests in settings for test in tests])[1:])
    shares, levels, weights = [], [], []
    for tests in settings:
        fit, level = fit_law(tests, law, near=near), sizes(tests)[0]
        forces = [law.force(test.deformation, test.dt, **fit) for test in tests]
        shares.append(law.shares(law.ordered(fit)))
        levels.append(level)
        weights.append(elements.fit(tests, level, forces))

    def draw(rng: np.random.Generator) -> Any:
        two = rng.choice(len(settings), 2, replace=len(settings) < 2)
        along = rng.uniform(-0.2, 1.2)

        def between(values: Any, along: float) -> Any:
            return (1 - along) * values[two[0]] + along * values[two[1]]

        row = law.between(between(shares, along).clip(0, 1))
        values = dict(zip(law.parameters, row, strict=True))
        level = np.exp(between(np.log(levels), along))
        mixed = between(weights, np.clip(along, 0, 1))  # beyond, a slider could drive the motion
        return lambda x, dt: elements.force(mixed, level, law.force(x, dt, **values), x, dt)

    return draw
