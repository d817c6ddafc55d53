"""Boxes, arrows and hatched ground, for the schematics of both papers."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.path import Path

from hybridlab.compendium.style import INK

Point = tuple[float, float]

# Fills that mean the same in every schematic.
NUMERICAL, PHYSICAL, LEARNED, NEUTRAL = "#DCEAF5", "#FCF0C0", "#FBE0CF", "#EEEEEE"


def canvas(ax: Axes, x: Point, y: Point) -> None:
    """Turn axes into a blank sheet with equal scales."""
    ax.set(xlim=x, ylim=y, aspect="equal")
    ax.axis("off")


def label(ax: Axes, x: float, y: float, text: str, **style: Any) -> None:
    ax.text(x, y, text, ha="center", va="center", fontsize=9, zorder=10).set(**style)


def line(ax: Axes, points: Any, **style: Any) -> None:
    ax.plot(*np.transpose(points), color=INK, linewidth=0.8)[0].set(**style)


def box(ax: Axes, centre: Point, size: Point, text: str = "", fill: str = NEUTRAL) -> None:
    corner = (centre[0] - size[0] / 2, centre[1] - size[1] / 2)
    style = "round,pad=0,rounding_size=0.8"
    ax.add_patch(FancyBboxPatch(corner, *size, boxstyle=style, fc=fill, ec=INK, lw=0.7))
    label(ax, *centre, text, linespacing=1.3)


def arrow(ax: Axes, points: Any, heads: str = "-|>", color: str = INK) -> None:
    """An arrow along a path of straight pieces."""
    style = {"arrowstyle": heads, "mutation_scale": 8, "lw": 0.8, "color": color, "zorder": 5}
    ax.add_patch(FancyArrowPatch(path=Path(points), **style))  # type: ignore[arg-type]


def ground(ax: Axes, start: Point, end: Point, depth: float = 1.2) -> None:
    """A fixed surface, hatched on its right as seen from `start` towards `end`."""
    span = np.subtract(end, start)
    along = span / np.hypot(*span)
    slant = depth * (np.array([along[1], -along[0]]) - along)
    line(ax, [start, end])
    feet = np.linspace(start + depth * along, end, max(round(np.hypot(*span) / depth), 3))
    # One line, broken by NaN between the strokes, draws faster than a line for each.
    strokes = np.stack([feet, feet + slant, np.full_like(feet, np.nan)], axis=1)
    line(ax, strokes.reshape(-1, 2), linewidth=0.45)
