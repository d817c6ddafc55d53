"""The explicit force-based fibre element of Kolay and Ricles (2018).

Basic forces q = (N, Mi, Mj) give the section forces exactly: N, and M = (ξ − 1) Mi + ξ Mj. An
ordinary element iterates until every section carries those forces, which takes an unknown time.
This one iterates a fixed number of times, corrects q so that the sections stay compatible with the
end deformations, and carries the section forces still unbalanced into the next step.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba.extending import register_jitable

from hybridlab.arrays import Array
from hybridlab.errors import InputError
from hybridlab.jit import jit
from hybridlab.mechanics.section import FIBRES, Materials, Section, section_response

STATIONS = 6

ELEMENT = np.dtype(
    [
        ("ends", float, 3),  # basic deformations: elongation and the two end rotations
        ("force", float, 3),  # basic forces
        ("stiffness", float, (3, 3)),  # basic tangent stiffness
        ("position", float, STATIONS),  # ξ
        ("weight", float, STATIONS),
        ("deformation", float, (STATIONS, 2)),  # axial strain and curvature at each station
        ("resistance", float, (STATIONS, 2)),  # the axial force and moment that its fibres carry
        ("flexibility", float, (STATIONS, 3)),  # their tangent: axial, coupling, bending
        ("sections", FIBRES, STATIONS),
    ],
    align=True,
)


def hinge_integration(length: float, hinge: float) -> Array:
    """Positions ξ and weights (m) of Scott and Fenves' (2006) modified Gauss–Radau rule.

    It is exact for an elastic member, yet gives each end section a weight of one hinge length, so
    that softening there does not depend on a mesh.
    """
    interior = length - 8 * hinge
    if interior < 0:
        raise InputError(f"a member {length:.3g} m long is too short for {hinge:.3g} m hinges")
    gauss = length / 2 - interior / (2 * np.sqrt(3))
    half = np.array([0.0, 8 * hinge / 3, gauss]) / length
    weights = np.array([hinge, 3 * hinge, interior / 2])
    return np.column_stack([[*half, *(1 - half[::-1])], [*weights, *weights[::-1]]])


def make_elements(
    lengths: Sequence[float], sections: Sequence[Section], materials: Materials
) -> Any:
    """An array of unloaded `ELEMENT` records. Each hinge is half its section's depth long."""
    elements = np.zeros(len(lengths), ELEMENT)
    for element, length, section in zip(elements, lengths, sections, strict=True):
        element["position"], element["weight"] = hinge_integration(length, section.depth / 2).T
        element["sections"][:] = section.fibres(materials)
    deform(elements, 1)
    return elements


@jit(error_model="numpy")
def deform(elements: Any, iterations: int) -> None:
    """Move each element to the basic deformations in its `ends`."""
    for iteration in range(iterations):
        commit = iteration == iterations - 1
        # Stage by stage, so that the processor always has independent work at hand.
        for element in elements:
            _restore_compatibility(element)
        for element in elements:
            _update_sections(element, commit)
        for element in elements:
            _update_stiffness(element)
    for element in elements:
        _restore_compatibility(element)


@register_jitable(forceinline=True)
def _balanced_deformation(element: Any, i: int) -> tuple[float, float]:
    """The deformation at which a section, by its tangent, would carry what q asks of it."""
    xi, q = element.position[i], element.force
    e, s, f = element.deformation, element.resistance, element.flexibility
    axial, moment = q[0] - s[i, 0], (xi - 1) * q[1] + xi * q[2] - s[i, 1]
    return (
        e[i, 0] + f[i, 0] * axial + f[i, 1] * moment,
        e[i, 1] + f[i, 1] * axial + f[i, 2] * moment,
    )


@register_jitable(error_model="numpy")
def _update_sections(element: Any, commit: bool) -> None:
    e, s, f = element.deformation, element.resistance, element.flexibility
    for i in range(STATIONS):
        e[i, 0], e[i, 1] = _balanced_deformation(element, i)
    for i in range(STATIONS):
        s[i, 0], s[i, 1], k00, k01, k11 = section_response(
            element.sections[i], e[i, 0], e[i, 1], commit
        )
        inverse = 1 / (k00 * k11 - k01**2)
        f[i, 0], f[i, 1], f[i, 2] = k11 * inverse, -k01 * inverse, k00 * inverse


@register_jitable
def _restore_compatibility(element: Any) -> None:
    """Correct q so that the balanced section deformations add up to the end deformations."""
    gap0, gap1, gap2 = element.ends[0], element.ends[1], element.ends[2]
    for i in range(STATIONS):
        xi, weight = element.position[i], element.weight[i]
        strain, curvature = _balanced_deformation(element, i)
        gap0 -= weight * strain
        gap1 -= weight * (xi - 1) * curvature
        gap2 -= weight * xi * curvature
    q, k = element.force, element.stiffness
    for row in range(3):
        q[row] += k[row, 0] * gap0 + k[row, 1] * gap1 + k[row, 2] * gap2


@register_jitable(error_model="numpy")
def _update_stiffness(element: Any) -> None:
    """Integrate the section flexibilities, and invert the symmetric 3 × 3 result."""
    f, k = element.flexibility, element.stiffness
    f00 = f01 = f02 = f11 = f12 = f22 = 0.0
    for i in range(STATIONS):
        right, weight = element.position[i], element.weight[i]
        left = right - 1
        f00 += weight * f[i, 0]
        f01 += weight * f[i, 1] * left
        f02 += weight * f[i, 1] * right
        f11 += weight * f[i, 2] * left * left
        f12 += weight * f[i, 2] * left * right
        f22 += weight * f[i, 2] * right * right
    c00, c01, c02 = f11 * f22 - f12**2, f02 * f12 - f01 * f22, f01 * f12 - f02 * f11
    determinant = f00 * c00 + f01 * c01 + f02 * c02
    k[0, 0] = c00 / determinant
    k[0, 1] = k[1, 0] = c01 / determinant
    k[0, 2] = k[2, 0] = c02 / determinant
    k[1, 1] = (f00 * f22 - f02**2) / determinant
    k[1, 2] = k[2, 1] = (f01 * f02 - f00 * f12) / determinant
    k[2, 2] = (f00 * f11 - f01**2) / determinant
