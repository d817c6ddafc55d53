"""The damper paper's tests of the device: the storeys' deformations, imposed on the emulator."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from scipy.interpolate import CubicSpline
from scipy.optimize import least_squares

from hybridlab.arrays import Array
from hybridlab.errors import InputError, check_count, check_number, check_positive
from hybridlab.experiments.earthquake import DT, shake_frame
from hybridlab.mechanics.device import Device
from hybridlab.mechanics.frame_design import FrameDesign
from hybridlab.mechanics.lugre import LuGre, stribeck
from hybridlab.rigs.dampers.catalogue import load_damper
from hybridlab.rigs.dampers.devices import ConstantLuGre
from hybridlab.rigs.dampers.emulator import Emulator
from hybridlab.twins.architecture import Scales
from hybridlab.twins.examples import Example

CAPACITIES = (13e3, 18e3, 23e3)  # N


class Bench(NamedTuple):
    """An emulator on the test bench, and what is known of it beforehand."""

    device: Any  # an emulator, or a `Condition` of one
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
    ground: xr.DataArray,
    capacity: float,
    bench: Bench | None = None,
    *,
    design: FrameDesign | None = None,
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
    design
        Another frame than the paper's.

    Returns
    -------
    Deformations
        The histories (m) of the `first` and the `second` storey. A lone storey is both.

    Examples
    --------
    >>> import hybridlab as hl
    >>> ground = hl.ground_motion(hl.load_record("Gilroy"))[:4096]
    >>> hl.frame_deformations(ground, capacity=23e3).second.shape
    (4096,)
    """
    lugre, storeys = (bench or paper_bench()).lugre, len((design or FrameDesign()).storey_heights)
    run = shake_frame(ground, [lugre.substructure(capacity) for _ in range(storeys)], design=design)
    first, second = (run[f"damper{storey}_deformation"].values for storey in (1, min(2, storeys)))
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


def steady_friction(bench: Bench) -> LuGre:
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


@dataclass(frozen=True)
class Condition:
    """The true state of a batch of emulated friction dampers, as factors on the nominal one.

    The bands' resting tensions stay nominal, so the state shows only once a damper is worked.

    Parameters
    ----------
    capacity, slack
        Factors on the slip force and on the slack.
    drift
        A further factor on the slip force, which it reaches steadily `during` the test.
    during
        The times at which the drift starts and ends, s.

    Examples
    --------
    >>> import hybridlab as hl
    >>> sine = hl.harmonic_deformations(0.01, 0.5, capacity=23e3)
    >>> pair = hl.Condition(capacity=0.75, slack=1.4).paired_tests(sine)
    >>> force = hl.load_network("linked").force(pair.deformation, pair.dt, pair.measured, 23e3)
    >>> print(hl.force_errors(pair.force, force).nrmse < 5)  # per cent
    True
    """

    capacity: float = 1.0
    slack: float = 1.0
    drift: float = 1.0
    during: tuple[float, float] = (0.0, 10.0)

    def __post_init__(self) -> None:
        for name in ("capacity", "slack", "drift"):
            check_number(f"the factor `{name}`", getattr(self, name), 0.1, 10)
        if np.shape(self.during) != (2,):
            raise InputError(f"during takes a start and an end in seconds, not {self.during!r}")
        start = check_number("the start of the drift", self.during[0], 0)
        check_number("the end of the drift", self.during[1], start)

    def level(self, time: Array) -> Array:
        """The true slip force over the nominal one, at these times (s)."""
        return np.interp(time, self.during, (self.capacity, self.capacity * self.drift))

    def substructure(self, capacity: float | None = None, seed: Any = None) -> Device:
        """One damper of this nominal `capacity` (N). A `seed` adds its own scatter and noise."""
        nominal = paper_bench().device.parameters
        parameters = nominal._replace(slack=self.slack * nominal.slack)
        return Emulator(parameters).substructure(capacity, seed, level=self.level)

    def paired_tests(self, deformations: Deformations, seed: int = 0) -> Example:
        """`paired_tests` on two dampers in this condition. The example's capacity is nominal."""
        return paired_tests(deformations, seed, paper_bench()._replace(device=self))
