"""The damper paper's route from accelerograms to training examples."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.interpolate import CubicSpline
from scipy.optimize import least_squares

from hybridlab.arrays import Array
from hybridlab.errors import check_count, check_number, check_positive
from hybridlab.experiments.earthquake import DT, ground_motion, shake_frame
from hybridlab.experiments.records import arias_window
from hybridlab.laboratory.records.catalogue import TRAINING, load_record
from hybridlab.mechanics.lugre import LuGre, stribeck
from hybridlab.rigs.dampers.calibration import fit_lugre
from hybridlab.rigs.dampers.friction import ConstantLuGre, Emulator, load_damper
from hybridlab.rigs.dampers.measurement import DamperTest
from hybridlab.twins.examples import Example
from hybridlab.twins.network import Network, Scales, untrained

CAPACITIES = (13e3, 18e3, 23e3)  # N
TICK = 1 / 128  # s


class Bench(NamedTuple):
    """An emulator on the test bench, and what is known of it beforehand."""

    device: Emulator
    lugre: ConstantLuGre
    capacity: float  # at which a network's friction levels are stored, N
    stroke: float  # m
    scales: Scales


@cache
def paper_bench() -> Bench:
    return Bench(load_damper("emulator"), load_damper("lugre"), 18e3, 0.045, Scales())


class Deformations(NamedTuple):
    """The deformations of the two storeys' dampers.

    Attributes
    ----------
    name
        The record or the sine, in words.
    capacity
        The dampers' nominal slip force, N.
    first, second
        Each storey's history (m), at 1024 samples a second.
    """

    name: str
    capacity: float
    first: Array
    second: Array


def device_test(
    deformation: Array, capacity: float, seed: int, name: str, bench: Bench | None = None
) -> xr.Dataset:
    """Impose a deformation on the emulator, with its scatter, ringing and sensor noise.

    Parameters
    ----------
    deformation
        The history (m), at 1024 samples a second.
    capacity
        The nominal slip force, N.
    seed, name
        Together they draw the noise, so each name is a test of its own.
    bench
        Another emulator than the paper's, with what is known of it.

    Returns
    -------
    xarray.Dataset
        `measured_force` (N), `measured_deformation` (m), `tension_1` and `tension_2` (N).

    Examples
    --------
    >>> import hybridlab as hl
    >>> sine = hl.harmonic_deformations(0.01, 1.0, capacity=18e3)
    >>> list(hl.device_test(sine.first, 18e3, seed=0, name="first try"))
    ['measured_force', 'measured_deformation', 'tension_1', 'tension_2']
    """
    own_seed = [check_count("seed", seed, 0), zlib.crc32(name.encode())]
    return (bench or paper_bench()).device.substructure(capacity, own_seed).impose(deformation, DT)


def paired_tests(deformations: Deformations, seed: int = 0, bench: Bench | None = None) -> Example:
    """Impose each storey's deformation on the emulator, in a test of its own.

    Parameters
    ----------
    deformations
        As `frame_deformations` or `harmonic_deformations` returns them.
    seed
        Draws the two tests' scatter, ringing and sensor noise, independently.
    bench
        Another emulator than the paper's, with what is known of it.

    Returns
    -------
    Example
        The first storey's test as `measured`, and the second's `deformation` (m) and `force` (N).

    Examples
    --------
    >>> import hybridlab as hl
    >>> sine = hl.harmonic_deformations(0.01, 1.0, capacity=18e3)
    >>> pair = hl.paired_tests(sine)
    >>> pair.name, pair.force.shape
    ('10 mm, 1 Hz at 18 kN', (5120,))
    """
    name, capacity, first, second = deformations
    name = f"{name} at {capacity / 1e3:g} kN"
    watched = device_test(first, capacity, seed, f"{name}, first storey", bench)
    target = device_test(second, capacity, seed, f"{name}, second storey", bench)
    return Example(name, capacity, watched, second, target["measured_force"].values)


def frame_deformations(
    ground: xr.DataArray, capacity: float, bench: Bench | None = None
) -> Deformations:
    """Simulate the paper's frame with LuGre dampers, to find their deformations.

    Parameters
    ----------
    ground
        The acceleration (m/s²) at 1024 samples a second, as `ground_motion` returns it.
    capacity
        Each damper's nominal slip force, N.
    bench
        Another emulator than the paper's, with what is known of it.

    Returns
    -------
    Deformations
        The histories (m) of the `first` and the `second` storey.

    Examples
    --------
    >>> import hybridlab as hl
    >>> ground = hl.ground_motion(hl.load_record("Gilroy"))[:4096]
    >>> hl.frame_deformations(ground, capacity=23e3).second.shape
    (4096,)
    """
    lugre = (bench or paper_bench()).lugre
    run = shake_frame(ground, [lugre.substructure(capacity) for _ in range(2)])
    first, second = (run[f"damper{storey}_deformation"].values for storey in (1, 2))
    return Deformations(ground.attrs["title"], capacity, first, second)


def harmonic_deformations(
    amplitude: float, frequency: float, capacity: float, cycles: int = 3
) -> Deformations:
    """One sine in both storeys, which grows for a cycle at the start and fades for one at the end.

    Parameters
    ----------
    amplitude, frequency
        In m and Hz.
    capacity
        The dampers' nominal slip force, N.
    cycles
        The number at full amplitude.

    Returns
    -------
    Deformations
        The same history (m) as `first` and `second`, at 1024 samples a second.

    Examples
    --------
    >>> import hybridlab as hl
    >>> sine = hl.harmonic_deformations(0.01, 1.0, capacity=18e3)
    >>> print(sine.name, sine.second.max())
    10 mm, 1 Hz 0.01
    """
    length = check_count("cycles", cycles) + 2
    phase = np.arange(0, length, check_number("frequency", frequency, 0.01, 20) * DT)
    envelope = np.clip(np.minimum(phase, length - phase), 0, 1)
    x = check_positive("amplitude", amplitude) * envelope * np.sin(2 * np.pi * phase)
    return Deformations(f"{1e3 * amplitude:g} mm, {frequency:g} Hz", capacity, x, x)


def training_deformations(
    records: Sequence[str] = TRAINING,
    capacities: Sequence[float] = CAPACITIES,
    bench: Bench | None = None,
    *,
    tails: bool = False,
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
        ground = ground_motion(load_record(name))
        strong = arias_window(ground.values, 0.001, 0.99)
        shaking = ground[strong.start : None if tails else strong.stop].assign_attrs(title=name)
        for capacity in capacities:
            yield frame_deformations(shaking, capacity, bench)


def training_examples(
    simulated: Sequence[Deformations], variants: int, seed: int = 0, bench: Bench | None = None
) -> Iterator[Example]:
    """Test the emulator with each pair of deformations, and then with variations of it.

    A variation has a random sign, amplitude (0.6 to 2.5 times) and duration (0.75 to 3 times, cut
    to the original length). Without them the network learns its few records by heart.

    Parameters
    ----------
    simulated
        A list of deformations, as `training_deformations` gives them.
    variants
        Examples from each: the pair itself, and `variants` − 1 variations.
    seed
        Draws the variations and the tests' noise.
    bench
        Another emulator than the paper's, with what is known of it.

    Yields
    ------
    Example
        As `paired_tests` returns it, for `Network.train`.

    Examples
    --------
    >>> import hybridlab as hl
    >>> sine = hl.harmonic_deformations(0.01, 1.0, capacity=18e3)
    >>> [example.name for example in hl.training_examples([sine], variants=2)]
    ['10 mm, 1 Hz #0 at 18 kN', '10 mm, 1 Hz #1 at 18 kN']
    """
    bench = bench or paper_bench()
    for varied in variations(simulated, variants, seed, bench.stroke):
        yield paired_tests(varied, seed, bench)


def variations(
    simulated: Sequence[Deformations], variants: int, seed: int, stroke: float
) -> Iterator[Deformations]:
    """The deformations behind `training_examples`, none of which exceeds the `stroke` (m)."""
    rng = np.random.default_rng(check_count("seed", seed, 0))
    for variant in range(check_count("variants", variants)):
        for name, capacity, *storeys in simulated:
            gain, slowing = np.exp(rng.uniform(np.log([0.6, 0.75]), np.log([2.5, 3])))
            sign = rng.choice([-1, 1])
            if variant == 0:
                sign = gain = slowing = 1
            gain = sign * min(gain, stroke / np.abs(storeys).max())
            samples = np.arange(len(storeys[0]))
            times = samples[: int(len(samples) * slowing)] / slowing
            first, second = gain * CubicSpline(samples, storeys, axis=1)(times)
            yield Deformations(f"{name} #{variant}", capacity, first, second)


def starting_network(
    kind: str, simulated: Sequence[Deformations], seed: int = 0, bench: Bench | None = None
) -> Network:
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
    network = untrained(kind, _steady_friction(bench), bench.capacity, TICK, bench.scales, seed)
    examples = list(training_examples(simulated, 2, seed, bench))
    tests = [DamperTest(e.name, DT, e.deformation, e.force) for e in examples]
    baseline = fit_lugre(tests, [e.capacity / bench.capacity for e in examples])
    return replace(network, baseline=baseline)


def constant_force(network: Network, deformation: Array, capacity: float) -> Array:
    """`network.baseline_force` in the form of release 0.1.0."""
    return network.baseline_force(deformation, DT, capacity)


def _steady_friction(bench: Bench) -> LuGre:
    """Fc, Fs and vs as a laboratory finds them: from the slip force at steady speeds."""
    speeds = np.outer([-1, 1], np.geomspace(0.005, 0.32, 7))

    def slip_force(speed: float) -> float:
        ramp = np.arange(0, bench.stroke, abs(speed) * DT) * np.sign(speed)
        rig = bench.device.substructure(bench.capacity)
        return abs(float(rig.impose(ramp, DT)["measured_force"][-1]))

    def law(levels: Array) -> LuGre:
        return LuGre(*bench.lugre.law[:2], *levels.tolist())

    forces = np.vectorize(slip_force)(speeds)
    start = [*forces[:, -1], *forces[:, 0], 0.03]
    fit = least_squares(lambda x: (stribeck(law(x), speeds) - forces).ravel(), start, x_scale="jac")
    return law(fit.x)
