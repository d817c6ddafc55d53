"""A slack model of the friction damper whose drum has inertia, sticks, and can break away.

The actuator stretches the bands by e = x − y, where y is the drum's travel. The bands pull on the
drum, and friction holds it until their force exceeds the grip.

After the slack has been crossed quickly, the real drum breaks away at a fraction of its usual
force, and grips again as it turns. The model puts that down to a swing of the slack bands, which
loosens them after a delay of three lags in a row.
"""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hybridlab.arrays import Array
from hybridlab.errors import InputError, check_number, check_positive
from hybridlab.jit import jit
from hybridlab.mechanics.backlash import drag_step
from hybridlab.mechanics.device import NumericalDevice
from hybridlab.mechanics.unit_slips import check_capacity, check_duration
from hybridlab.rigs.dampers.damper import Damper
from hybridlab.simulation.substructure import Bounds
from hybridlab.stored import write_stored

LONGEST_STEP = 1 / 1024  # s: longer steps are subdivided


class DrumParameters(NamedTuple):
    """One member's parameters, in SI. All are positive."""

    capacity_negative: float  # slip force of a drum that has only just begun to turn
    capacity_positive: float
    fade_negative: float  # the grip is 1 + fade times lower in fast slip
    fade_positive: float
    fade_speed: float  # the drum's speed at which half of that is lost
    mass: float  # the drum's inertia, at the actuator
    creep: float  # share of the travel that a stuck drum yields at its capacity
    slack: float
    slack_stiffness: float
    stiffness_negative: float  # of the taut bands
    stiffness_positive: float
    take_up_negative: float  # travel over which the bands tighten
    take_up_positive: float
    retardation: float  # the bands' viscosity over their stiffness, s
    drag: float  # friction within the slack bands
    drag_share: float  # and its growth with their force
    drag_travel: float  # stretch over which the drag reverses
    loosening_negative: float  # a swing of this speed halves the grip
    loosening_positive: float
    loosening_force: float  # above this force the bands no longer swing
    swing_time: float  # of each of the three lags
    gripping_travel: float  # slip over which loose bands grip again


class State(NamedTuple):
    """What a member remembers. The three swings are squared speeds, each lagging the last."""

    stretch: float  # from the middle of the slack
    elastic: float  # the bands' force at that stretch
    drag: float
    speed: float  # the drum's
    early_swing: float
    middle_swing: float
    late_swing: float
    force: float


# A plain 1.0 would turn the single precision of a fit into double, at half the speed.
ZERO, HALF, ONE = np.array([0, 0.5, 1], np.float32)


@jit(inline="always")
def _bands(p: DrumParameters, stretch: float) -> float:
    """The bands' elastic force, which stiffens gradually beyond either end of the slack."""
    stiffness = -p.stiffness_negative if stretch < ZERO else p.stiffness_positive
    take_up = p.take_up_negative if stretch < ZERO else p.take_up_positive
    taut = max(abs(stretch) - HALF * p.slack, ZERO)
    return p.slack_stiffness * stretch + stiffness * taut * taut / (taut + take_up)


@jit(inline="always")
def _step(p: DrumParameters, s: State, v: float, h: float) -> State:
    """Advance by h (s), while the actuator moves at v (m/s)."""
    stretching = (v - s.speed) * h
    stretch = s.stretch + stretching
    elastic = _bands(p, stretch)
    full_drag = p.drag + p.drag_share * abs(elastic)
    drag = drag_step(s.drag, full_drag, p.drag_travel, stretching)
    force = elastic + drag + p.retardation * (elastic - s.elastic) / h

    threshold, lag = p.loosening_force * p.loosening_force, h / p.swing_time
    shaking = v * v * threshold / (threshold + elastic * elastic)
    early = s.early_swing + lag * (shaking - s.early_swing)
    middle = s.middle_swing + lag * (early - s.middle_swing)
    late = s.late_swing + lag * (middle - s.late_swing)
    late *= p.gripping_travel / (p.gripping_travel + abs(s.speed) * h)

    momentum = p.mass * s.speed + h * force  # were there no friction
    capacity = p.capacity_negative if momentum < ZERO else p.capacity_positive
    fade = p.fade_negative if momentum < ZERO else p.fade_positive
    loosening = p.loosening_negative if momentum < ZERO else p.loosening_positive
    fading = ONE + fade * abs(s.speed) / (abs(s.speed) + p.fade_speed)
    grip = capacity / (fading * (ONE + late / (loosening * loosening)))
    # Friction takes as much of the momentum as the grip allows. If that is all, the drum sticks.
    speed = (momentum - min(max(momentum, -h * grip), h * grip)) / p.mass

    load = elastic / capacity
    creeping = (speed == ZERO) & (elastic * v > ZERO)
    stretch -= v * h * min(p.creep * load * load, ONE) if creeping else ZERO
    return State(stretch, elastic, drag, speed, early, middle, late, force)


# Members run side by side, as the columns of a block: first the parameters, then the state.
PARAMETERS, ROWS, LANES = 22, 30, 32


@jit(inline="always")
def _member(b: Array, j: int) -> tuple[DrumParameters, State]:
    """Column j. It is spelt out because a slice keeps the compiler from vectorising over j."""
    return DrumParameters(
        b[0, j], b[1, j], b[2, j], b[3, j], b[4, j], b[5, j], b[6, j], b[7, j], b[8, j], b[9, j],
        b[10, j], b[11, j], b[12, j], b[13, j], b[14, j], b[15, j], b[16, j], b[17, j], b[18, j],
        b[19, j], b[20, j], b[21, j],
    ), State(
        b[22, j], b[23, j], b[24, j], b[25, j], b[26, j], b[27, j], b[28, j], b[29, j]
    )  # fmt: skip


@jit()
def at_rest(members: Array, force: float) -> Array:
    """The block of up to `LANES` members (member, parameter) whose bands hold this force (N)."""
    block = np.zeros((ROWS, len(members)), members.dtype)
    for j in range(len(members)):
        for k in range(PARAMETERS):
            block[k, j] = members[j, k]
        p, stretch, reach = _member(block, j)[0], 0.0, 0.5
        while force != 0 and reach > 1e-15:  # bisection
            stretch += reach if _bands(p, stretch) < force else -reach
            reach /= 2
        block[PARAMETERS, j], block[PARAMETERS + 1, j] = stretch, force
    return block


@jit(error_model="numpy", fastmath={"nnan", "nsz", "contract"})
def advance(block: Array, speeds: Array, h: Any, substeps: int) -> Array:
    """The forces (step, member) as the actuator moves at `speeds`. It updates the block."""
    lanes = block.shape[1]
    forces = np.empty((len(speeds), lanes), block.dtype)
    b = np.empty((ROWS, LANES), block.dtype)  # a fixed width shows that the rows cannot overlap
    for k, j in np.ndindex(ROWS, lanes):
        b[k, j] = block[k, j]
    for i, v in enumerate(speeds):
        for _ in range(substeps):
            for j in range(lanes):
                p, state = _member(b, j)
                s = _step(p, state, v, h)
                b[22, j], b[23, j], b[24, j], b[25, j], b[26, j], b[27, j], b[28, j], b[29, j] = s
        for j in range(lanes):
            forces[i, j] = b[ROWS - 1, j]
    for k, j in np.ndindex(ROWS, lanes):
        block[k, j] = b[k, j]
    return forces


def subdivided(dt: float) -> tuple[float, int]:
    """The model's own step (s), and how many of them make up `dt`."""
    substeps = math.ceil(dt / LONGEST_STEP * (1 - 1e-9))
    return dt / substeps, substeps


def _advance(block: Array, previous: float, deformation: Array, dt: float) -> tuple[Array, Array]:
    """A `Device`'s `advance`, for the mean force of the block's members."""
    check_duration(len(deformation), dt)
    return _mean_readings(block, previous, deformation, dt, *subdivided(dt))


@jit()
def _mean_readings(
    block: Array, previous: float, deformation: Array, dt: float, h: float, substeps: int
) -> tuple[Array, Array]:
    speeds, readings = np.empty(len(deformation)), np.empty((2, len(deformation)))
    for i, x in enumerate(deformation):
        speeds[i], readings[1, i], previous = (x - previous) / dt, x, x
    block = block.copy()  # a trial must leave no trace
    for i, forces in enumerate(advance(block, speeds, h, substeps)):
        readings[0, i] = forces.mean()
    return readings, block


def is_stable(p: Any) -> Any:
    """Whether the longest step can follow the drum as it swings on the taut bands."""
    stiffness = p.slack_stiffness + np.maximum(p.stiffness_negative, p.stiffness_positive)
    swing = stiffness * LONGEST_STEP * (LONGEST_STEP + 2 * p.retardation) / p.mass
    return (swing < 2) & (p.swing_time > LONGEST_STEP)


@dataclass(frozen=True)
class Drum(Damper):
    """The mean force of a few such models, which fit the same tests about equally well."""

    members: tuple[DrumParameters, ...]

    def __post_init__(self) -> None:
        if not 1 <= len(self.members) <= LANES:
            raise InputError(f"a drum model has 1 to {LANES} members, not {len(self.members)}")
        for member in self.members:
            for name, value in member._asdict().items():
                check_positive(name, value)
            if not is_stable(member):
                raise InputError("the mass or the swing_time is too small for steps of 1/1024 s")

    @property
    def capacity(self) -> float:
        """The slip force of the negative direction at low speed, N."""
        return float(np.mean([p.capacity_negative for p in self.members]))

    @property
    def bounds(self) -> Bounds:
        p: Any = DrumParameters(*np.array(self.members, dtype=float).T)
        bands = p.slack_stiffness + np.maximum(p.stiffness_negative, p.stiffness_positive)
        # On a reversal the drag unloads at twice its stiffness.
        drag = p.drag + p.drag_share * np.maximum(p.capacity_negative, p.capacity_positive)
        stiffness = bands + 2 * drag / p.drag_travel
        return Bounds(float(stiffness.mean()), float(np.mean(bands * p.retardation)))

    def stretch_at(self, force: float) -> float:
        """How far from the middle of the slack (m) the bands hold this force (N) at rest."""
        return float(self._at_rest(force)[PARAMETERS].mean())

    def substructure(self, capacity: float | None = None) -> NumericalDevice:
        capacity = check_capacity(capacity, self.capacity)
        scale = capacity / self.capacity
        scaled = Drum(
            tuple(
                p._replace(
                    capacity_negative=scale * p.capacity_negative,
                    capacity_positive=scale * p.capacity_positive,
                )
                for p in self.members
            )
        )
        settings = {"capacity": capacity, "members": len(self.members)}
        device = NumericalDevice(
            _advance, scaled._at_rest(0.0), "Drum", settings, self.evidence, stroke=self.stroke
        )
        device.bounds = scaled.bounds
        return device

    def save(self, path: str | Path, **notes: Any) -> None:
        members = [member._asdict() for member in self.members]
        write_stored(path, "drum", {"notes": notes, "members": members})

    def _force(self, deformation: Array, dt: float, initial_force: float) -> Array:
        check_number("initial_force", initial_force, -2 * self.capacity, 2 * self.capacity)
        return _advance(self._at_rest(initial_force), deformation[0], deformation, dt)[0][0]

    def _at_rest(self, force: float) -> Array:
        return at_rest(np.array(self.members, dtype=float), force)
