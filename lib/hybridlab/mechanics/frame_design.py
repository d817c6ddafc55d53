"""The description of a plane concrete frame. The defaults are the damper paper's frame."""

from dataclasses import dataclass

import numpy as np

from hybridlab.errors import InputError, check_count, check_number, check_positive
from hybridlab.mechanics.materials import Steel, kent_park
from hybridlab.mechanics.section import Materials, Section
from hybridlab.mechanics.shear_building import LONGEST_MEMBER
from hybridlab.mechanics.unit_slips import suspect_unit
from hybridlab.units import INCH, KN, MM, MPA

LENGTH_SCALE = 0.5
TIME_SCALE = LENGTH_SCALE**0.5  # keeps accelerations as they are
_BAR_AREAS = {7: 0.60 * INCH**2, 8: 0.79 * INCH**2, 9: 1.00 * INCH**2}


def _half_scale(width_mm: float, depth_mm: float, bar: int, counts: tuple[int, ...]) -> Section:
    bottom, middle, top = (count * _BAR_AREAS[bar] * LENGTH_SCALE**2 for count in counts)
    scale = LENGTH_SCALE * MM
    return Section(width_mm * scale, depth_mm * scale, 60 * scale, (bottom, middle, top))


_COLUMN = _half_scale(416, 457, 9, (3, 2, 3))


@dataclass(frozen=True)
class FrameDesign:
    """A moment frame with a chevron brace in each storey's first bay, in SI, from the ground up.

    Sections, strengths and offsets are from Malik, Cao, Ricles and Downey (2025). The geometry,
    masses, gravity, cover, hoops, braces and damping are published nowhere, and are assumed.

    Parameters
    ----------
    storey_heights, floor_masses, beams : tuple
        For each storey, its height (m), and the mass (kg) and beam section of the floor above it.
    bay, bays : float, int
        The width of a bay (m), and their number.
    joint_gravity : float
        The weight on each joint (N). The rest stands on a leaning column.
    column : Section
        The section of every column. Derive one with `dataclasses.replace`.
    concrete_strength, steel_yield : float
        In Pa.
    hoop_ratio : float
        The volume of hoops over that of the core which they confine.
    rigid_offset : float
        The share of a member's length that is rigid, at each beam–column joint.
    brace_area : float
        Of each brace (m²).
    damping_ratio : float
        Rayleigh's, in the first two modes.
    collapse_drift : float
        The storey drift ratio at which a simulation stops.

    Examples
    --------
    >>> import hybridlab as hl
    >>> heavier = hl.FrameDesign(floor_masses=(36e3, 26e3))
    >>> print(f"{hl.Frame(heavier).periods[0]:.1f} s")
    0.5 s
    """

    storey_heights: tuple[float, ...] = (2.0, 1.8)
    bay: float = 3.8
    floor_masses: tuple[float, ...] = (18e3, 13e3)
    joint_gravity: float = 30 * KN
    column: Section = _COLUMN
    beams: tuple[Section, ...] = (
        _half_scale(305, 559, 8, (2, 0, 2)),
        _half_scale(305, 457, 7, (2, 0, 2)),
    )
    concrete_strength: float = 27.5 * MPA
    steel_yield: float = 414 * MPA
    hoop_ratio: float = 0.01
    rigid_offset: float = 0.057
    brace_area: float = 2000 * MM**2
    damping_ratio: float = 0.02
    bays: int = 1
    collapse_drift: float = 0.1

    def __post_init__(self) -> None:
        for name in ("storey_heights", "floor_masses", "beams"):
            if np.ndim(getattr(self, name)) != 1:
                raise InputError(f"{name} must be a tuple, with one entry for each storey")
        if not all(isinstance(section, Section) for section in (self.column, *self.beams)):
            raise InputError(
                "the column and each beam must be a Section, like the default design's"
            )
        if not len(self.storey_heights) == len(self.floor_masses) == len(self.beams) > 0:
            raise InputError("every storey needs one height, one floor mass and one beam section")
        for name in ("storey_heights", "floor_masses"):
            for value in getattr(self, name):
                check_positive(name, value)
        for name in ("bay", "steel_yield", "brace_area", "collapse_drift"):
            check_positive(name, getattr(self, name))
        check_count("bays", self.bays)
        # Kent and Park's softening branch was fitted to ordinary concrete.
        check_number("concrete_strength", self.concrete_strength, 10 * MPA, 80 * MPA)
        check_number("joint_gravity", self.joint_gravity, 0)
        check_number("hoop_ratio", self.hoop_ratio, 0, 0.05)
        check_number("rigid_offset", self.rigid_offset, 0, 0.25)
        check_number("damping_ratio", self.damping_ratio, 0, 1)
        self._check_units()

    def _check_units(self) -> None:
        """Refuse what no frame can be, and warn of what one is unlikely to be."""
        if self.steel_yield < 10 * MPA:
            raise InputError(f"steel_yield is in Pa, such as 414e6, not {self.steel_yield:g}")
        if (longest := max(self.bay, *self.storey_heights)) > LONGEST_MEMBER:
            raise InputError(f"bay and storey_heights are in metres, and cannot be {longest:g}")
        suspect_unit("the least of floor_masses", min(self.floor_masses), 200, np.inf, "kg")
        suspect_unit("brace_area", self.brace_area, 0, 1, "m²")
        if self.joint_gravity:
            suspect_unit("joint_gravity", self.joint_gravity, 500, np.inf, "N")
        if self.collapse_drift <= 100:  # a larger one is meant as no limit
            suspect_unit("collapse_drift", self.collapse_drift, 0, 1, "m/m, not per cent")

    def materials(self) -> Materials:
        """The laws of the cover, the confined core and the bars."""
        fc, fy = float(self.concrete_strength), float(self.steel_yield)
        return kent_park(fc), kent_park(fc, self.hoop_ratio, fy, core_over_pitch=4.0), Steel(fy)
