"""An emulator of the plate in its three-degree-of-freedom rig.

The plate is a von Kármán beam of cubic elements with an initial bow. It is loaded fifty times more
slowly than real time, so it has no inertia. It is told its end rotations and its elongation, and
knows neither the springs around it nor any buckling formula.

The axial force N is the same in every element. In coordinates that diagonalise the bending and
geometric stiffness of the interior nodes, equilibrium is then one scalar equation for N.
"""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from scipy.linalg import eigh

from hybridlab.arrays import Array
from hybridlab.errors import check_count, check_number, check_positive
from hybridlab.jit import jit
from hybridlab.mechanics.buckling import SPECIMEN, Plate

ELEMENTS = 8
BOW = 3e-5  # m
SCATTER = 0.002
BOW_SCATTER = 0.15  # coefficient of variation
SENSOR_NOISE = (2e-3, 2e-3, 0.5, 5e-6)  # rms of r1, r2 (N·m), r3 (N) and the laser (m)


class PlateRig:
    """One specimen, as a substructure: (u1, u2, u3) in, (r1, r2, r3) out, and u4 on the laser.

    Parameters
    ----------
    bow
        The nominal initial deflection at midspan (m), of a half sine.
    scatter
        The coefficient of variation of the modulus from specimen to specimen.
    noise
        A factor on `SENSOR_NOISE`.
    seed
        Draws the specimen, within three standard deviations, and the noise. None gives the
        nominal specimen and perfect sensors.
    """

    channels: ClassVar = {"u4": ("m", "midspan deflection u4")}

    def __init__(
        self,
        plate: Plate = SPECIMEN,
        bow: float = BOW,
        scatter: float = SCATTER,
        noise: float = 1.0,
        seed: int | None = None,
    ) -> None:
        # With no bow the plate would never leave its straight, unstable equilibrium. With a large
        # one, von Kármán's strains would not hold.
        bow = check_number("bow (m)", check_positive("bow", bow), 1e-7, plate.length / 50)
        scatter, noise = check_number("scatter", scatter, 0, 0.2), check_number("noise", noise, 0)
        self._rng = np.random.default_rng(0 if seed is None else check_count("seed", seed, 0))
        self._noise = np.array(SENSOR_NOISE) * (0.0 if seed is None else noise)
        if seed is not None:
            stiffer, more_bowed = np.clip(self._rng.standard_normal(2), -3, 3)
            plate = replace(plate, modulus=plate.modulus * (1 + scatter * stiffer))
            bow *= 1 + BOW_SCATTER * more_bowed
        self.beam = *_reduced_beam(plate, bow), plate.length / plate.ea  # as `equilibrium` takes it
        self._axial = 0.0
        self._errors: list[Array] = []  # of the sensors, for the coming steps, last first
        self.readings = np.zeros(1)

    def step(self, deformation: Array, dt: float) -> Array:
        exact = equilibrium(*self.beam, deformation, self._axial)
        self._axial = exact[2]
        measured = exact + self.sensor_errors()
        self.readings = measured[3:]
        return measured[:3]

    @property
    def axial(self) -> float:
        """The true axial force (N), from which the next step's search starts."""
        return self._axial

    def sensor_errors(self) -> Array:
        """Those of the next step."""
        if not self._errors:  # drawing many at once is faster
            self._errors = list(self._noise * self._rng.standard_normal((256, 4)))[::-1]
        return self._errors.pop()


def _reduced_beam(plate: Plate, bow: float) -> tuple[Array, Array, Array, Array]:
    """Bending and geometric stiffness, the bow and the midspan row, in the reduced coordinates.

    The first two coordinates are the end rotations, and the rest the modes of the interior nodes.
    """
    h, size = plate.length / ELEMENTS, 2 * ELEMENTS + 2
    lever = np.outer([1, h, 1, h], [1, h, 1, h])
    flexural = [[12, 6, -12, 6], [6, 4, -6, 2], [-12, -6, 12, -6], [6, 2, -6, 4]]
    stretching = [[36, 3, -36, 3], [3, 4, -3, -1], [-36, -3, 36, -3], [3, -1, -3, 4]]
    bending, geometric = np.zeros((size, size)), np.zeros((size, size))
    for first in range(0, size - 2, 2):
        block = np.s_[first : first + 4, first : first + 4]
        bending[block] += plate.ei / h**3 * lever * flexural
        geometric[block] += lever * stretching / (30 * h)

    ends, inner = [1, size - 1], slice(2, size - 2)
    basis = np.zeros((size, size - 2))
    basis[ends, [0, 1]] = 1
    basis[inner, :2] = -np.linalg.solve(bending[inner, inner], bending[inner, ends])
    basis[inner, 2:] = eigh(bending[inner, inner], geometric[inner, inner])[1]
    angle = np.linspace(0, np.pi, ELEMENTS + 1)
    sine = bow * np.column_stack([np.sin(angle), np.pi / plate.length * np.cos(angle)]).ravel()
    reduced_bow = np.linalg.lstsq(basis, sine)[0]
    return basis.T @ bending @ basis, basis.T @ geometric @ basis, reduced_bow, basis[ELEMENTS]


@jit()
def equilibrium(
    bending: Array,
    geometric: Array,
    bow: Array,
    midspan: Array,
    flexibility: float,
    imposed: Array,
    axial: float,
) -> Array:
    """Return r1, r2, r3 and u4, searching for the axial force from its last value."""
    deflection = np.zeros(len(bow))
    deflection[:2] = imposed[:2]
    push = geometric @ (deflection + bow)
    # The elongation of the plate's middle surface, were the interior modes to stay at rest.
    stretch = imposed[2] + deflection @ (push + geometric @ bow) / 2
    unstable = -bending[2, 2]  # beyond this force the interior has no stable shape
    for _ in range(200):
        gap, slope = axial * flexibility - stretch, flexibility
        for i in range(2, len(bow)):
            stiffness = bending[i, i] + axial
            deflection[i] = -axial * push[i] / stiffness
            gap -= deflection[i] * (push[i] + deflection[i] / 2)
            slope += (push[i] * bending[i, i]) ** 2 / stiffness**3
        change = -gap / slope
        if abs(change) <= 1e-11 * (axial - unstable):
            break
        axial = max(axial + change, (axial + unstable) / 2)
    moments = bending[:2] @ deflection + axial * (geometric[:2] @ (deflection + bow))
    return np.array([moments[0], moments[1], axial, midspan @ deflection])
