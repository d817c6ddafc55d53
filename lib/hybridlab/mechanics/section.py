"""A rectangular reinforced-concrete section, cut into fibres."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba.extending import register_jitable

from hybridlab.errors import InputError, check_positive
from hybridlab.jit import jit
from hybridlab.mechanics.materials import (
    STEEL_MEMORY,
    Concrete,
    Steel,
    concrete_envelope,
    concrete_reloading,
    steel_stress,
    unloading_line,
)
from hybridlab.mechanics.unit_slips import suspect_unit

COVER_LAYERS, CORE_LAYERS, BAR_LAYERS = 5, 10, 3
CONCRETE_LAYERS = 2 * COVER_LAYERS + CORE_LAYERS

Materials = tuple[Concrete, Concrete, Steel]  # cover, core, bars

# A section as the kernels see it. A record has its sizes fixed at compile time, which lets the
# compiler work on several fibres at once.
FIBRES = np.dtype(
    [
        ("height", float, CONCRETE_LAYERS),  # above the centre
        ("area", float, CONCRETE_LAYERS),
        ("worst", float, CONCRETE_LAYERS),  # the largest shortening so far
        ("foot", float, CONCRETE_LAYERS),  # of the line that unloads from there
        ("slope", float, CONCRETE_LAYERS),
        ("bar_height", float, BAR_LAYERS),
        ("bar_area", float, BAR_LAYERS),
        ("bars", STEEL_MEMORY, BAR_LAYERS),
        ("cover", float, len(Concrete._fields)),
        ("core", float, len(Concrete._fields)),
        ("steel", float, len(Steel._fields)),
    ],
    align=True,
)


@dataclass(frozen=True)
class Section:
    """`cover` reaches to the bars' centres; `bar_areas` are the bottom, middle and top layers'."""

    width: float
    depth: float
    cover: float
    bar_areas: tuple[float, float, float]

    def __post_init__(self) -> None:
        for name in ("width", "depth", "cover"):
            check_positive(name, getattr(self, name))
        if 2 * self.cover >= self.depth:
            raise InputError("the cover leaves the section no core")
        if len(self.bar_areas) != BAR_LAYERS or min(self.bar_areas[::2]) <= 0:
            raise InputError("bar_areas needs three layers, with steel at the bottom and the top")
        suspect_unit("a section's larger side", max(self.width, self.depth), 0, 50, "m")
        if min(self.bar_areas) < 0 or not sum(self.bar_areas) < self.width * self.depth:
            raise InputError(f"bar_areas are in m², and {self.bar_areas} do not fit the section")

    def fibres(self, materials: Materials) -> Any:
        """The unstrained section as a `FIBRES` record: 5 + 10 + 5 layers, and the bars."""
        face, bars = self.depth / 2, self.depth / 2 - self.cover
        edges = np.concatenate(
            [
                np.linspace(-face, -bars, COVER_LAYERS, endpoint=False),
                np.linspace(-bars, bars, CORE_LAYERS, endpoint=False),
                np.linspace(bars, face, COVER_LAYERS + 1),
            ]
        )
        fibres = np.zeros(1, FIBRES)[0]
        fibres["height"], fibres["area"] = (edges[:-1] + edges[1:]) / 2, np.diff(edges) * self.width
        fibres["bar_height"], fibres["bar_area"] = (-bars, 0.0, bars), self.bar_areas
        fibres["cover"], fibres["core"], fibres["steel"] = materials
        return fibres


# Axial force, moment, and the tangent stiffness's three terms: axial, coupling, bending.
Response = tuple[float, float, float, float, float]


@jit(error_model="numpy", forceinline=True)
def section_response(fibres: Any, strain: float, curvature: float, commit: bool) -> Response:
    """What the section carries at this axial strain and curvature."""
    total, on_envelope = _below_envelope(fibres, strain, curvature)
    if on_envelope:
        total = _add_envelope(total, fibres, strain, curvature, commit)
    law = fibres.steel
    steel = Steel(law[0], law[1], law[2], law[3], law[4], law[5])
    for i in range(BAR_LAYERS):
        height, area = fibres.bar_height[i], fibres.bar_area[i]
        if area > 0:
            bar_strain = strain - height * curvature
            stress, tangent = steel_stress(steel, bar_strain, fibres.bars[i], commit)
            total = _add(total, height, area, stress, tangent)
    return total


@jit(inline="always")
def _add(total: Response, height: float, area: float, stress: float, tangent: float) -> Response:
    force, stiffness = stress * area, tangent * area
    return (
        total[0] + force,
        total[1] - force * height,
        total[2] + stiffness,
        total[3] - stiffness * height,
        total[4] + stiffness * height * height,
    )


@register_jitable(fastmath={"reassoc", "nsz"})
def _below_envelope(fibres: Any, strain: float, curvature: float) -> tuple[Response, int]:
    """Sum the concrete that has been shorter before, as nearly all has, and count the rest."""
    total, left_out = (0.0, 0.0, 0.0, 0.0, 0.0), 0
    for i in range(CONCRETE_LAYERS):
        height, area = fibres.height[i], fibres.area[i]
        shortening = _shortening(height, strain, curvature)
        stress, tangent = concrete_reloading(shortening, fibres.foot[i], fibres.slope[i])
        below = shortening < fibres.worst[i]
        total = _add(total, height, area if below else 0.0, stress, tangent)
        left_out += not below
    return total, left_out


@register_jitable(error_model="numpy")
def _add_envelope(
    total: Response, fibres: Any, strain: float, curvature: float, commit: bool
) -> Response:
    for i in range(CONCRETE_LAYERS):
        shortening = _shortening(fibres.height[i], strain, curvature)
        if shortening >= fibres.worst[i]:
            law = fibres.core if COVER_LAYERS <= i < COVER_LAYERS + CORE_LAYERS else fibres.cover
            concrete = Concrete(law[0], law[1], law[2])
            stress, tangent = concrete_envelope(concrete, shortening)
            # The tangent only steers the iterations. Without softening it stays invertible.
            total = _add(total, fibres.height[i], fibres.area[i], stress, max(tangent, 0.0))
            if commit and shortening > 0:
                fibres.worst[i] = shortening
                fibres.foot[i], fibres.slope[i] = unloading_line(concrete, shortening, stress)
    return total


@jit(inline="always")
def _shortening(height: float, strain: float, curvature: float) -> float:
    # Never fused or reordered: both passes must put a fibre on the same side of its envelope.
    return height * curvature - strain
