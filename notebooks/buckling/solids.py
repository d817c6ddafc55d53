"""Axonometric drawing of blocks and cylinders, with hidden faces hidden."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from scipy.spatial import ConvexHull

from hybridlab.arrays import Array
from hybridlab.compendium.style import INK

Polygon = tuple[Array, Any, Any, float]  # corners on the sheet, fill, edge colour, edge width


@dataclass(frozen=True)
class Solid:
    """A block between these bounds, or the cylinder inside it along the axis `round_about`."""

    x: tuple[float, float]
    y: tuple[float, float]
    z: tuple[float, float]  # up
    color: str
    round_about: str = ""

    @property
    def bounds(self) -> Array:
        return np.sort([self.x, self.y, self.z]).astype(float)

    def ends(self) -> tuple[int, Array]:
        """The solid as a prism: its axis, and the corners of its two end faces."""
        axis = "xyz".index(self.round_about or "z")
        sides, reach = (40, 1.0) if self.round_about else (4, np.sqrt(2))
        angle = 2 * np.pi * (np.arange(sides) + 0.5) / sides
        ring = np.insert(reach * np.column_stack([np.cos(angle), np.sin(angle)]), axis, 0, axis=1)
        unit = np.array([ring - np.eye(3)[axis], ring + np.eye(3)[axis]])
        return axis, self.bounds.mean(axis=1) + unit * np.ptp(self.bounds, axis=1) / 2


class View:
    """A parallel projection from this azimuth and elevation, in degrees."""

    def __init__(self, azimuth: float, elevation: float) -> None:
        turn, tilt = np.radians([azimuth, elevation])
        self.eye = np.array(
            [np.cos(turn) * np.cos(tilt), np.sin(turn) * np.cos(tilt), np.sin(tilt)]
        )
        right = np.array([-np.sin(turn), np.cos(turn), 0])
        self.screen = np.column_stack([right, np.cross(self.eye, right)])
        self.light = 0.8 * np.array([0, 0, 1]) + 0.45 * self.eye - 0.4 * right

    def draw(self, ax: Axes, solids: Sequence[Solid]) -> None:
        """Paint from the back to the front."""
        hides, left, polygons = self._hides(solids), list(range(len(solids))), []
        while left:
            # Paint next the solid that hides the fewest of those still to be painted.
            index = left.pop(hides[np.ix_(left, left)].sum(axis=1).argmin())
            polygons += list(self._polygons(solids[index]))
        corners, fills, edges, widths = zip(*polygons, strict=True)
        ax.add_collection(PolyCollection(corners, fc=fills, ec=edges, lw=widths, joinstyle="round"))
        ax.autoscale_view()

    def _hides(self, solids: Sequence[Solid]) -> Array:
        """At [a, b], whether some ray towards the eye leaves solid b and then enters solid a."""
        low, high = np.array([solid.bounds for solid in solids]).transpose(2, 0, 1)
        gaps = np.array([low[:, None] - high, high[:, None] - low])
        near, far = np.sort(gaps / self.eye, axis=0)
        enters, leaves = near.max(axis=2), far.min(axis=2)
        return (enters >= -1e-9) & (enters < leaves - 1e-9)

    def _polygons(self, solid: Solid) -> Iterator[Polygon]:
        """The visible faces, shaded, and then the outline."""
        _, (near, far) = solid.ends()
        centre = solid.bounds.mean(axis=1)
        sides = [np.array([near[i - 1], near[i], far[i], far[i - 1]]) for i in range(len(near))]
        for face in [*sides, near, far]:
            normal = face.mean(axis=0) - centre
            normal /= np.linalg.norm(normal)
            if normal @ self.eye > 0:
                shade = np.multiply(to_rgb(solid.color), min(0.76 + 0.24 * normal @ self.light, 1))
                edge = shade if solid.round_about and len(face) == 4 else INK
                yield face @ self.screen, shade, edge, 0.35
        corners = np.vstack([near, far]) @ self.screen
        yield corners[ConvexHull(corners).vertices], "none", INK, 0.45
