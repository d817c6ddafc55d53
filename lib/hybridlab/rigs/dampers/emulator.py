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
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple
from scipy.optimize import brentq

from hybridlab.arrays import Array
from hybridlab.errors import check_number, check_positive
from hybridlab.jit import jit
from hybridlab.mechanics.backlash import drag_step
from hybridlab.mechanics.device import READINGS, Device
from hybridlab.mechanics.unit_slips import check_capacity, check_duration
from hybridlab.rigs.dampers.damper import Damper
from hybridlab.simulation.substructure import Bounds
from hybridlab.stored import write_stored

LONGEST_STEP, LONGEST_TRAVEL = 1 / 1024, 2e-4  # s, m: longer steps are subdivided
STUCK_DAMPING = 0.5  # a drum that sticks stops ringing within a cycle
NOISE_SOURCES = 5  # the lining, then the four sensors
NOMINAL, QUIET = np.ones(1), np.zeros((1, NOISE_SOURCES))  # one row serves for every step
CHANNELS = READINGS | {
    "tension_1": ("N", "band tension at actuator 1"),
    "tension_2": ("N", "band tension at actuator 2"),
}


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


PARAMETERS = len(DamperParameters._fields)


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


class State(NamedTuple):
    """What the emulator remembers."""

    stretch: float  # from the middle of the slack
    elastic: float  # the bands' force at that stretch
    stiffness: float  # and their tangent
    drag: float = 0.0
    looseness: float = 0.0
    ring: float = 0.0  # the ringing force
    ring_rate: float = 0.0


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


@jit(inline="always")
def _step(
    p: DamperParameters, s: State, travel: float, h: float, level: float, shake: float, draw: float
) -> tuple[State, float]:
    """The state and the force after a short `travel` in h (s), at `level` times the capacity."""
    looseness = _loosen(p, s.looseness, s.elastic, travel / h, h)
    capacity = level * (p.capacity_positive if s.elastic > 0 else p.capacity_negative)
    loss = p.grip_loss_positive if s.elastic > 0 else p.grip_loss_negative
    roughness = p.roughness_positive if s.elastic > 0 else p.roughness_negative

    # While the bands tighten, the share `slip` of the travel turns the drum instead.
    slip = implicit = 0.0
    if s.elastic * travel > 0:
        slip = min(abs(s.elastic) / (capacity * (1 - loss * looseness)), 3.0) ** p.slip_exponent
        # Linearly implicit, because the approach to the capacity is stiff.
        implicit = p.slip_exponent * slip * s.stiffness * abs(travel / s.elastic)
    stretching = travel * (1 - slip) / (1 + implicit)
    stretch = s.stretch + stretching
    elastic, stiffness = _bands(p, stretch)
    drag = drag_step(s.drag, p.drag, p.drag_travel, travel)
    viscous = p.viscosity * stiffness / p.stiffness_positive * stretching / h

    # The lining shakes a resonance as the drum slips, and damps it as the drum sticks.
    slip, omega = min(slip, 1.0), 2 * math.pi * p.ring_frequency
    zeta = p.ring_damping + (1 - slip) ** 2 * (STUCK_DAMPING - p.ring_damping)
    ring_rate = s.ring_rate + h * (slip * roughness * capacity * shake * draw - omega**2 * s.ring)
    ring_rate /= 1 + 2 * zeta * omega * h
    ring = s.ring + h * ring_rate

    force = elastic + drag + viscous + ring
    return State(stretch, elastic, stiffness, drag, looseness, ring, ring_rate), force


@jit(inline="always")
def _sensors(p: DamperParameters, force: float, x: float, draws: Array) -> tuple:
    """The readings of `CHANNELS`. Only the actuator at the taut end feels the force."""
    return (
        force + p.force_noise * draws[1],
        x + p.deformation_noise * draws[2],
        p.pretension + max(-p.tension_ratio_1 * force, 0.0) + p.tension_noise * draws[3],
        p.pretension + max(p.tension_ratio_2 * force, 0.0) + p.tension_noise * draws[4],
    )


@jit()
def _run(
    parameters: Array, state: Array, previous: float, deformation: Array, dt: float,
    noise: Array, levels: Array, readings: Array,
) -> None:  # fmt: skip
    """Fill in the readings, and update the state. Numba takes arrays faster than named tuples."""
    p = DamperParameters(*to_fixed_tuple(parameters, PARAMETERS))  # type: ignore[call-arg]
    s, force = State(state[0], state[1], state[2], state[3], state[4], state[5], state[6]), 0.0
    # White noise of this strength holds a resonance at unit rms.
    shake = math.sqrt(4 * p.ring_damping * (2 * math.pi * p.ring_frequency) ** 3 / dt)
    for i, x in enumerate(deformation):
        distance = min(abs(x - previous), 1.0)
        substeps = math.ceil(max(dt / LONGEST_STEP * (1 - 1e-9), distance / LONGEST_TRAVEL))
        h, travel = dt / substeps, (x - previous) / substeps
        level, draws = levels[i % len(levels)], noise[i % len(noise)]
        for _ in range(substeps):
            s, force = _step(p, s, travel, h, level, shake, draws[0])
        for channel, value in enumerate(_sensors(p, force, x, draws)):
            readings[channel, i] = value
        previous = x
    for k, value in enumerate(s):
        state[k] = value


def _advance(
    parameters: Array, rng: np.random.Generator | None, level: Callable[[Array], Array] | None,
    state: tuple[float, Array], previous: float, deformation: Array, dt: float,
) -> tuple[Array, tuple[float, Array]]:  # fmt: skip
    """A `Device`'s `advance`, after the first three. Its state is the time and the `State`."""
    (time, values), steps = state, len(deformation)
    check_duration(steps, dt)
    noise = QUIET if rng is None else rng.standard_normal((steps, NOISE_SOURCES))
    levels = NOMINAL if level is None else level(time + dt * np.arange(steps))
    readings = np.empty((len(CHANNELS), steps))
    _run(parameters, values, previous, deformation, dt, noise, levels, readings)
    return readings, (time + dt * steps, values)


@dataclass(frozen=True)
class Emulator(Damper):
    """The emulator: a mechanical model of the damper, with slack, bands and a drum."""

    parameters: DamperParameters

    @property
    def bounds(self) -> Bounds:
        p = self.parameters
        stiffest = max(p.stiffness_negative, p.stiffness_positive)
        return Bounds(
            stiffness=stiffest + p.drag / p.drag_travel * 2,
            damping=p.viscosity * stiffest / p.stiffness_positive,
        )

    def stretch_at(self, force: float) -> float:
        """How far from the middle of the slack (m) the bands hold this force (N) at rest."""
        p = self.parameters
        check_number("initial_force", force, -2 * p.capacity_negative, 2 * p.capacity_positive)
        return brentq(lambda stretch: _bands(p, stretch)[0] - force, -10.0, 10.0, xtol=1e-15)

    def substructure(
        self,
        capacity: float | None = None,
        seed: Any = None,
        *,
        initial_force: float = 0.0,
        level: Callable[[Array], Array] | None = None,
    ) -> Device:
        """One test. Its sensors read the force (N), the deformation (m) and two band tensions (N).

        Parameters
        ----------
        capacity
            The nominal slip force of the stronger, negative direction (N), which the pretension
            sets. By default, that of the calibration.
        seed
            Draws this test's capacities, ringing and sensor noise. None gives the noise-free,
            nominal device.
        initial_force
            The force at the start (N), which tells where in the slack the test begins.
        level
            Gives the true capacity over the nominal one, at an array of times (s) since the start.
        """
        p, rng = self.parameters, None if seed is None else np.random.default_rng(seed)
        capacity = check_capacity(capacity, p.capacity_negative)
        scale = capacity / p.capacity_negative
        draws = QUIET[0] if rng is None else rng.standard_normal(NOISE_SOURCES)
        spread = np.array([p.scatter_negative, p.scatter_positive]) * draws[:2]
        negative, positive = scale * np.exp(spread) * (p.capacity_negative, p.capacity_positive)
        p = p._replace(
            capacity_negative=negative, capacity_positive=positive, pretension=scale * p.pretension
        )
        p = DamperParameters(*map(float, p))
        stretch = Emulator(p).stretch_at(initial_force)
        device = Device(
            partial(_advance, np.array(p), rng, level),
            (0.0, np.array(State(stretch, *_bands(p, stretch)))),
            "Emulator",
            {"capacity": capacity, "seed": seed, "parameters": p},
            self.evidence,
            CHANNELS,
            self.stroke,
        )
        device.bounds = self.bounds
        return device

    def save(self, path: str | Path, **notes: Any) -> None:
        write_stored(path, "emulator", {"notes": notes, "parameters": self.parameters._asdict()})

    def _force(self, deformation: Array, dt: float, initial_force: float) -> Array:
        return self.substructure(initial_force=initial_force).run(deformation, dt)[0]


@dataclass(frozen=True)
class Ensemble(Damper):
    """The mean force of several noise-free emulators. Like each, it is bounded and dissipative."""

    members: tuple[DamperParameters, ...]

    @property
    def bounds(self) -> Bounds:
        return Bounds(*np.max([Emulator(member).bounds for member in self.members], axis=0))

    def substructure(self, capacity: float | None = None) -> Device:
        own = np.array([member.capacity_negative for member in self.members])
        capacity = check_capacity(capacity, float(own.mean()))
        own *= capacity / own.mean()
        rigs = [Emulator(p).substructure(each) for p, each in zip(self.members, own, strict=True)]
        settings = {"capacity": capacity, "members": len(rigs)}
        device = Device(_advance_all, rigs, "Ensemble", settings, self.evidence, stroke=self.stroke)
        device.bounds = self.bounds
        return device

    def save(self, path: str | Path, **notes: Any) -> None:
        members = [member._asdict() for member in self.members]
        write_stored(path, "ensemble", {"notes": notes, "members": members})

    def _force(self, deformation: Array, dt: float, initial_force: float) -> Array:
        forces = [Emulator(p)._force(deformation, dt, initial_force) for p in self.members]
        return np.mean(forces, axis=0)


def _advance_all(
    rigs: Sequence[Device], previous: float, deformation: Array, dt: float
) -> tuple[Array, Sequence[Device]]:
    """A `Device`'s `advance`, for the mean force of the rigs that are its state."""
    each = []
    for rig in rigs:
        readings, rig.state = rig.advance(rig.state, previous, deformation, dt)
        each.append(readings)
    return _mean_force(tuple(each)), rigs


@jit()
def _mean_force(each: tuple) -> Array:
    """The `READINGS` of several rigs as one. On one step NumPy takes longer than the rigs do."""
    mean = each[0][:2].copy()
    for i in range(mean.shape[1]):
        for k in range(1, len(each)):
            mean[0, i] += each[k][0, i]
        mean[0, i] /= len(each)
    return mean
