"""Slow tests of a material, a section and the frame, with the laws that the simulations use."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from hybridlab.arrays import Array, check_series
from hybridlab.errors import InputError, SimulationError, check_number
from hybridlab.jit import jit
from hybridlab.mechanics.frame import Frame
from hybridlab.mechanics.frame_design import FrameDesign
from hybridlab.mechanics.materials import Concrete, Steel
from hybridlab.mechanics.section import Materials, Section, section_response
from hybridlab.mechanics.unit_slips import suspect_unit


def cyclic_stress(material: Concrete | Steel, strains: ArrayLike) -> Array:
    """The stresses (Pa) along a history of strain, tension positive.

    Parameters
    ----------
    material
        One of `FrameDesign.materials()`.
    strains : array_like

    Examples
    --------
    >>> import hybridlab as hl
    >>> cover, core, steel = hl.FrameDesign().materials()
    >>> (hl.cyclic_stress(steel, [0.001, 0.01]) / 1e6).round()
    array([200., 430.])
    """
    # A section of one fibre of unit area, so that this is the very path that the frame takes.
    design = FrameDesign()
    fibres = design.column.fibres(design.materials())
    fibres["area"] = fibres["bar_area"] = 0
    if isinstance(material, Steel):
        fibres["steel"], fibres["bar_area"][0] = material, 1
    else:
        fibres["cover"], fibres["area"][0] = material, 1
    history = check_series("strains", strains)
    suspect_unit("the largest strain", np.abs(history).max(), 0, 0.5, "m/m, not per cent")
    return np.array([_carried(fibres, strain, 0.0, True)[0] for strain in history])


def moment_curvature(
    section: Section, materials: Materials, axial_force: float, curvatures: ArrayLike
) -> Array:
    """The moments (N m) along a history of curvature, under a constant axial force.

    Parameters
    ----------
    section, materials
        Such as `design.column` and `design.materials()` of a `FrameDesign`.
    axial_force : float
        In N, tension positive.
    curvatures : array_like
        In 1/m.

    Examples
    --------
    >>> import hybridlab as hl
    >>> design = hl.FrameDesign()
    >>> moments = hl.moment_curvature(design.column, design.materials(), -60e3, [0.01, 0.05])
    >>> (moments / 1e3).round()
    array([27., 52.])
    """
    fibres, axial_force = section.fibres(materials), check_number("axial_force", axial_force)

    def excess(strain: float, curvature: float) -> float:
        return _carried(fibres, strain, curvature, False)[0] - axial_force

    strain, moments = 0.0, []
    for curvature in (0.0, *check_series("curvatures", curvatures)):
        # Softening concrete allows several axial strains: take the one nearest the last.
        reach = 1e-6
        while excess(strain - reach, curvature) > 0 or excess(strain + reach, curvature) < 0:
            if (reach := 2 * reach) > 0.1:
                raise InputError(f"the section cannot carry an axial force of {axial_force:g} N")
        strain = brentq(excess, strain - reach, strain + reach, (curvature,), xtol=1e-15)
        moments.append(_carried(fibres, strain, curvature, True)[1])
    return np.array(moments[1:])


def pushover(design: FrameDesign, roof_displacements: ArrayLike) -> Array:
    """Base shears (N) as the roof's left joint is pushed, by forces in proportion to the masses.

    Parameters
    ----------
    design : FrameDesign
    roof_displacements : array_like
        In m, and in steps of a few millimetres.

    Examples
    --------
    >>> import hybridlab as hl
    >>> (hl.pushover(hl.FrameDesign(), [0.002, 0.004]) / 1e3).round()
    array([ 7., 12.])
    """
    frame = Frame(design, iterations=20)
    pattern = np.diag(frame.mass) / frame.mass.sum()
    roof = np.eye(frame.size)[frame.floors[-1].argmax()]
    u, shear = np.zeros(frame.size), 0.0
    shears: list[float] = []
    targets = check_series("roof_displacements", roof_displacements)
    if (largest := np.abs(targets).max()) > frame.heights.sum():
        raise InputError(f"roof_displacements are in metres, and {largest:g} exceeds the height")
    for target in targets:
        for _ in range(200):
            bordered = np.block([[frame.tangent(u), -pattern[:, None]], [roof, 0]])
            gaps = np.append(shear * pattern - frame.trial(u, 0.0), target - roof @ u)
            change = np.linalg.solve(bordered, gaps)
            u, shear = u + change[:-1], shear + change[-1]
            if np.abs(change[:-1]).max() < 1e-9:
                break
        else:
            message = f"no equilibrium at a roof displacement of {target:g} m: take smaller steps"
            raise SimulationError(message, np.array(shears), stopped_by="divergence")
        frame.step(u, 0.0)
        shears.append(shear)
    return np.array(shears)


@jit()
def _carried(fibres: Any, strain: float, curvature: float, commit: bool) -> tuple[float, float]:
    return section_response(fibres, strain, curvature, commit)[:2]
