"""An emulator of the banded rotary friction damper (BRFD).

The model is mechanical, and shares nothing with LuGre. In series between the actuator and the drum:

- slack, across which the bands carry little but a light drag;
- the bands, a spring that tightens gradually at either end of the slack;
- the drum, which starts to slip as the band force nears the capacity of that direction.

Crossing the slack quickly shakes the bands loose, and the capacity is lower until they grip again.
While the drum slips it rings. The real damper's ringing starts with each slip, decays, and repeats
from cycle to cycle. The emulator matches only its frequency, decay and rms: it shakes a resonance
with noise, so no model can predict the emulated ringing, though one could the real.
"""

import math
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from hybridlab.arrays import Array, clock, labelled, provenance
from hybridlab.errors import InputError, check_number, check_positive
from hybridlab.jit import jit
from hybridlab.mechanics.law import READINGS
from hybridlab.mechanics.unit_slips import LONGEST_STEP as RATE_LIKE
from hybridlab.mechanics.unit_slips import check_capacity, check_motion
from hybridlab.simulation.substructure import Bounds

LONGEST_STEP, LONGEST_TRAVEL = 1 / 1024, 2e-4  # s, m: longer steps are subdivided
STUCK_DAMPING = 0.5  # a drum that sticks stops ringing within a cycle
NOISE_SOURCES = 5  # the lining, then the four sensors
NOMINAL = np.ones(1)


class DamperParameters(NamedTuple):
    """The emulator's parameters at the pretension of its calibration, in SI."""

    capacity_negative: float  # slip force at low speed
    capacity_positive: float
    grip_loss_negative: float  # share of the capacity lost while the bands are wholly loose
    grip_loss_positive: float
    loosening_speed: float  # the speed that loosens them by half
    loosening_force: float  # above this force they are hard to loosen
    loosening_time: float
    gripping_time: float
    slack: float
    stiffness_negative: float  # of the taut bands
    stiffness_positive: float
    take_up_negative: float  # travel over which the bands tighten
    take_up_positive: float
    slip_exponent: float  # the larger, the more abruptly slip sets in
    drag: float  # friction of the slack bands and the bearings
    drag_travel: float  # travel over which the drag reverses
    viscosity: float  # of the taut bands
    ring_frequency: float  # Hz
    ring_damping: float  # damping ratio during slip
    roughness_negative: float  # rms of the ringing in steady slip, over the capacity
    roughness_positive: float
    tension_ratio_1: float  # actuator 1 holds the taut end when the force is negative
    tension_ratio_2: float
    pretension: float
    scatter_negative: float  # test-to-test coefficient of variation of each capacity
    scatter_positive: float
    force_noise: float  # rms of each sensor
    deformation_noise: float
    tension_noise: float

    @property
    def bounds(self) -> Bounds:
        """The most stiffness (N/m) and damping (N s/m) that the emulator can show."""
        stiffest = max(self.stiffness_negative, self.stiffness_positive)
        return Bounds(
            stiffness=stiffest + self.drag / self.drag_travel * 2,
            damping=self.viscosity * stiffest / self.stiffness_positive,
        )


def check_parameters(parameters: DamperParameters) -> DamperParameters:
    """Return the parameters as floats, if a damper could have them."""
    divisors = ("capacity", "stiffness", "take_up", "loosening", "gripping", "drag_travel", "slip")
    for name, value in parameters._asdict().items():
        if name.startswith(divisors):
            check_positive(name, value)
        elif name.startswith("grip_loss"):
            check_number(name, value, 0, 0.999)
        else:  # a fit to a load cell with an offset can give a negative tension
            check_number(name, value, -math.inf if name.startswith(("tension_r", "pre")) else 0)
    return DamperParameters(*map(float, parameters))


class FrictionDamperRig:
    """One test on the emulator, as a substructure.

    Parameters
    ----------
    parameters
        The emulator's.
    capacity
        The nominal slip force of the stronger, negative direction (N), which the pretension sets.
        By default, that of the calibration.
    seed
        Draws this test's capacities, ringing and sensor noise. None gives the noise-free, nominal
        device.
    initial_force
        The force at the start (N), which tells where in the slack the test begins.
    level
        Gives the true capacity over the nominal one, at an array of times (s) since the start.

    Attributes
    ----------
    readings
        The latest force (N), deformation (m) and two band tensions (N), as the sensors give them.
    """

    evidence = "emulated"
    channels: ClassVar = {
        **READINGS,
        "tension_1": ("N", "band tension at actuator 1"),
        "tension_2": ("N", "band tension at actuator 2"),
    }

    def __init__(
        self,
        parameters: DamperParameters,
        capacity: float | None = None,
        seed: int | np.random.SeedSequence | None = None,
        initial_force: float = 0.0,
        level: Callable[[Array], Array] | None = None,
    ) -> None:
        p, self._level, self._time = parameters, level, 0.0
        self.capacity = check_capacity(capacity, p.capacity_negative)
        self._seed, self._rng = seed, None if seed is None else np.random.default_rng(seed)
        spread = np.array([p.scatter_negative, p.scatter_positive]) * self._noise(1)[0, :2]
        scale = self.capacity / p.capacity_negative
        negative, positive = scale * np.exp(spread) * (p.capacity_negative, p.capacity_positive)
        self._parameters = p._replace(
            capacity_negative=negative, capacity_positive=positive, pretension=scale * p.pretension
        )
        self._packed = tuple(map(float, self._parameters))
        # Position, band stretch, drag force, looseness, and the ringing force and its rate.
        self._state = np.array([0.0, self._stretch_at(initial_force), 0.0, 0.0, 0.0, 0.0])
        self.readings = np.zeros(len(self.channels))

    @property
    def bounds(self) -> Bounds:
        """Its most stiffness (N/m) and damping (N s/m), for an explicit integrator."""
        return self._parameters.bounds

    @property
    def stretch(self) -> float:
        """How far the actuator stands from the middle of the slack, in m."""
        return float(self._state[1])

    def step(self, deformation: Array, dt: float) -> float:
        """Advance by `dt` (s) to `deformation` (m, an array of one); return the force (N)."""
        self.readings = self._advance(deformation, dt)[0]
        return self.readings[0]

    def impose(self, deformation: ArrayLike, dt: float) -> xr.Dataset:
        """Run a whole test, from rest at the first deformation.

        Parameters
        ----------
        deformation, dt
            The history (m) and its time step (s).

        Returns
        -------
        xarray.Dataset
            `measured_force` (N), `measured_deformation` (m), `tension_1` and `tension_2` (N).
        """
        x, dt = check_motion(deformation, dt)
        readings = self.run(x, dt)
        data = {
            name: labelled("time", values, *label)
            for (name, label), values in zip(self.channels.items(), readings.T, strict=True)
        }
        attrs = provenance("emulated", capacity=self.capacity, seed=str(self._seed))
        return xr.Dataset(data, coords=clock(len(x), dt), attrs=attrs)

    def run(self, deformation: Array, dt: float) -> Array:
        """`impose` for a history that has been checked, with a column for each channel."""
        if dt >= RATE_LIKE and dt * len(deformation) > 86400:
            raise InputError(
                f"with dt = {dt:g} s the test would last for days. "
                f"For {dt:g} samples a second, give 1 / {dt:g}"
            )
        self._state[0] = deformation[0]
        return self._advance(deformation, dt)

    def _advance(self, deformation: Array, dt: float) -> Array:
        steps, levels = len(deformation), NOMINAL
        if self._level is not None:
            levels = self._level(self._time + dt * np.arange(steps))
            self._time += dt * steps
        return _run(self._packed, self._state, deformation, dt, self._noise(steps), levels)

    def _noise(self, steps: int) -> Array:
        shape = (steps, NOISE_SOURCES)
        return np.zeros(shape) if self._rng is None else self._rng.standard_normal(shape)

    def _stretch_at(self, force: float) -> float:
        p = self._parameters
        force = check_number(
            "initial_force", force, -2 * p.capacity_negative, 2 * p.capacity_positive
        )
        return brentq(lambda stretch: _bands(p, stretch)[0] - force, -10.0, 10.0, xtol=1e-15)


@jit(inline="always")
def _take_up(travel: float, width: float) -> tuple[float, float]:
    """A smooth max(travel, 0), and its slope."""
    decay = math.exp(-abs(travel) / width)
    slope = 1 / (1 + decay) if travel > 0 else decay / (1 + decay)
    return max(travel, 0.0) + width * math.log1p(decay), slope


@jit()
def _bands(p: DamperParameters, stretch: float) -> tuple[float, float]:
    """Elastic force and stiffness of the bands; the stretch counts from the middle of the slack."""
    pull, pull_slope = _take_up(stretch - p.slack / 2, p.take_up_positive)
    push, push_slope = _take_up(-stretch - p.slack / 2, p.take_up_negative)
    return (
        p.stiffness_positive * pull - p.stiffness_negative * push,
        p.stiffness_positive * pull_slope + p.stiffness_negative * push_slope,
    )


@jit(inline="always")
def _loosen(p: DamperParameters, looseness: float, elastic: float, speed: float, h: float) -> float:
    """One step of the looseness, from 0 to 1: it rises with speed at low force, then decays."""
    target = speed**2 / (speed**2 + p.loosening_speed**2)
    rate = 1 / (p.loosening_time * (1 + (elastic / p.loosening_force) ** 2))
    return (looseness + h * rate * target) / (1 + h * rate + h / p.gripping_time)


@jit()
def _run(
    packed: tuple, state: Array, deformation: Array, dt: float, noise: Array, levels: Array
) -> Array:
    p = DamperParameters(*packed)
    position, stretch, drag, looseness, ring, ring_rate = state
    omega = 2 * math.pi * p.ring_frequency
    # White noise of this strength holds a resonance at unit rms.
    shake = math.sqrt(4 * p.ring_damping * omega**3 / dt)
    readings = np.empty((len(deformation), 4))
    elastic, stiffness = _bands(p, stretch)
    for i, x in enumerate(deformation):
        distance = min(abs(x - position), 1.0)
        substeps = math.ceil(max(dt / LONGEST_STEP * (1 - 1e-9), distance / LONGEST_TRAVEL))
        h, travel, band = dt / substeps, (x - position) / substeps, 0.0
        for _ in range(substeps):
            looseness = _loosen(p, looseness, elastic, travel / h, h)
            if elastic > 0:
                capacity, loss, rough = (
                    p.capacity_positive,
                    p.grip_loss_positive,
                    p.roughness_positive,
                )
            else:
                capacity, loss, rough = (
                    p.capacity_negative,
                    p.grip_loss_negative,
                    p.roughness_negative,
                )
            capacity *= levels[i % len(levels)]

            slip = stiff = 0.0  # slip is the share of the travel that turns the drum
            if elastic * travel > 0:
                slip = (
                    min(abs(elastic) / (capacity * (1 - loss * looseness)), 3.0) ** p.slip_exponent
                )
                # Linearly implicit, because the approach to the capacity is stiff.
                stiff = p.slip_exponent * slip * stiffness * abs(travel / elastic)
            stretching = travel * (1 - slip) / (1 + stiff)
            stretch += stretching
            elastic, stiffness = _bands(p, stretch)
            drag = (p.drag_travel * drag + p.drag * travel) / (p.drag_travel + abs(travel))
            band = elastic + drag + p.viscosity * stiffness / p.stiffness_positive * stretching / h

            slip = min(slip, 1.0)
            zeta = p.ring_damping + (1 - slip) ** 2 * (STUCK_DAMPING - p.ring_damping)
            ring_rate += h * (slip * rough * capacity * shake * noise[i, 0] - omega**2 * ring)
            ring_rate /= 1 + 2 * zeta * omega * h
            ring += h * ring_rate
        position = x
        force = band + ring
        tensions = max(-p.tension_ratio_1 * force, 0.0), max(p.tension_ratio_2 * force, 0.0)
        readings[i, 0] = force + p.force_noise * noise[i, 1]
        readings[i, 1] = x + p.deformation_noise * noise[i, 2]
        readings[i, 2] = p.pretension + tensions[0] + p.tension_noise * noise[i, 3]
        readings[i, 3] = p.pretension + tensions[1] + p.tension_noise * noise[i, 4]
    state[:] = position, stretch, drag, looseness, ring, ring_rate
    return readings
