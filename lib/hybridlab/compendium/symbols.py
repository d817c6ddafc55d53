"""Boxes, arrows and the symbols of structural mechanics."""

from collections.abc import Sequence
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


def turning_arrow(ax: Axes, centre: Point, radius: float, color: str = INK) -> None:
    """A positive, anticlockwise rotation."""
    angle = np.radians(np.linspace(25, 155, 8))
    arrow(ax, centre + radius * np.column_stack([np.cos(angle), np.sin(angle)]), color=color)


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


def support(ax: Axes, x: float, y: float, roller: bool = False) -> None:
    """A pin, on rollers if asked."""
    ax.fill([x, x - 2, x + 2], [y, y - 3.6, y - 3.6], fc="white", ec=INK, lw=0.8)
    ax.plot(x, y, "o", ms=3.5, mfc="white", mec=INK, mew=0.8, zorder=6)
    floor = y - (4.9 if roller else 3.6)
    if roller:
        ax.plot([x - 1.2, x + 1.2], [y - 4.25] * 2, "o", ms=3.2, mfc="white", mec=INK, mew=0.7)
    ground(ax, (x - 3.2, floor), (x + 3.2, floor))


def rotational_spring(ax: Axes, x: float, y: float, side: int, color: str = INK) -> None:
    """A spiral from the joint to a fixed point above it, on its left (−1) or right (+1)."""
    turn = np.linspace(0, 1, 150)
    angle, radius = 4.5 * np.pi * turn, 0.5 + 2.7 * turn
    spiral = np.column_stack([x - side * radius * np.cos(angle), y + radius * np.sin(angle)])
    line(ax, [*spiral, (x + side * 4.5, y + 3.2)], color=color)
    start, end = ((x + side * 4.5, y + 3.2 + side * offset) for offset in (-1.8, 1.8))
    ground(ax, start, end, depth=0.9)


def dashpot(ax: Axes, left: float, right: float, y: float, color: str = INK) -> None:
    middle = (left + right) / 2
    strokes: Sequence[Sequence[Point]] = [
        [(left, y), (middle, y)],
        [(middle, y - 1), (middle, y + 1)],
        [
            (middle - 1.6, y + 1.5),
            (middle + 1.6, y + 1.5),
            (middle + 1.6, y - 1.5),
            (middle - 1.6, y - 1.5),
        ],
        [(middle + 1.6, y), (right, y)],
    ]
    for stroke in strokes:
        line(ax, stroke, color=color)
