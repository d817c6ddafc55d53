"""The paper's frame, from the parameters that its notebooks share."""

from collections.abc import Sequence

import numpy as np

import hybridlab as hl
from hybridlab.compendium.parameters import POSITIVE, ListOf, Number, Range
from hybridlab.compendium.report import require
from hybridlab.errors import naming
from hybridlab.mechanics.frame_design import FrameDesign
from hybridlab.mechanics.section import Section
from hybridlab.units import KN

FRAME: dict[str, Range] = {
    "storey_heights_m": ListOf(POSITIVE),
    "bay_m": POSITIVE,
    "floor_masses_t": ListOf(POSITIVE),
    "joint_gravity_kN": Number(0),
}
ACTUATOR: dict[str, Range] = dict.fromkeys(
    ("actuator_delay_ms", "actuator_lag_ms"), Number(0, 1000)
)


def frame_design(
    heights_m: Sequence[float],
    bay_m: float,
    masses_t: Sequence[float],
    gravity_kn: float,
    damping_percent: float = 2.0,
) -> FrameDesign:
    """The paper's sections in a frame of these proportions, if it stands under its own weight."""
    require(
        len(heights_m) == len(masses_t),
        "storey_heights_m and floor_masses_t need a value for each storey, and have "
        f"{len(heights_m)} and {len(masses_t)}",
    )
    floor_beam, roof_beam = FrameDesign().beams
    with naming(", ".join(FRAME)):
        design = FrameDesign(
            storey_heights=tuple(heights_m),
            bay=bay_m,
            floor_masses=tuple(1e3 * mass for mass in masses_t),
            joint_gravity=gravity_kn * KN,
            beams=(*[floor_beam] * (len(heights_m) - 1), roof_beam),
            damping_ratio=damping_percent / 100,
        )
        hl.Frame(design)
    return design


def implausible_frame(design: FrameDesign) -> list[str]:
    """The frame's parameters, unless it has two storeys and about the journal paper's period."""
    plausible = (
        len(design.storey_heights) == 2 and abs(hl.Frame(design).periods[0] / 0.39 - 1) <= 0.25
    )
    return [] if plausible else list(FRAME)


def first_yield(design: FrameDesign) -> dict[str, float]:
    """The curvatures (1/m) at which the lowest `column` and `beam` yield under gravity."""
    gravity = len(design.storey_heights) * design.joint_gravity
    return {
        "column": _yield_curvature(design, design.column, gravity),
        "beam": _yield_curvature(design, design.beams[0], 0.0),
    }


def _yield_curvature(design: FrameDesign, section: Section, compression: float) -> float:
    """The curvature at which the bottom bars reach their yield strain, under an axial force."""
    concrete, _, steel = materials = design.materials()
    fibres, limit = section.fibres(materials), steel.yield_stress / steel.modulus
    curvatures = np.geomspace(0.5, 20, 400)[:, None] * limit / section.depth
    bottom = fibres["bar_height"][0]
    bars = np.clip(curvatures * (fibres["bar_height"] - bottom) - limit, -limit, limit)
    share = np.clip((curvatures * (fibres["height"] - bottom) - limit) / concrete.peak_strain, 0, 1)
    carried = steel.modulus * bars @ fibres["bar_area"]
    carried += concrete.strength * (2 * share - share**2) @ fibres["area"]
    return np.interp(compression, carried, curvatures.ravel())
