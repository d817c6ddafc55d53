"""The buckling paper's prototype, its substructures, and the architecture of its rig."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from hybridlab.compendium.style import BLUE, GREY, INK, RED, YELLOW
from hybridlab.compendium.symbols import (
    NUMERICAL,
    PHYSICAL,
    Point,
    arrow,
    box,
    canvas,
    ground,
    label,
    line,
)

LEFT, RIGHT = 14.0, 70.0  # the supports, on a sheet 100 wide


def turning_arrow(ax: Axes, centre: Point, radius: float, color: str = INK) -> None:
    """A positive, anticlockwise rotation."""
    angle = np.radians(np.linspace(25, 155, 8))
    arrow(ax, centre + radius * np.column_stack([np.cos(angle), np.sin(angle)]), color=color)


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


def _surroundings(ax: Axes, y: float, color: str = INK) -> None:
    """Everything but the plate: supports, springs, inertias, dashpot and load."""
    for x, side, index in ((LEFT, -1, 1), (RIGHT, 1, 2)):
        support(ax, x, y, roller=side > 0)
        rotational_spring(ax, x, y, side, color)
        label(ax, x + side * 3, y + 7, f"$K_{index}$, $J_{index}$", color=color)
    line(ax, [(RIGHT, y), (78, y)], color=color)
    box(ax, (80.5, y), (5, 5.5), "$M$", "white")
    dashpot(ax, 83, 95, y - 1, color)
    label(ax, 89, y - 4.3, "$C$", color=color)
    ground(ax, (95, y - 3.5), (95, y + 1.2))
    arrow(ax, [(92, y + 2), (83, y + 2)], color=RED)
    label(ax, 88, y + 4.2, "$P(t)$", color=RED)


def draw_beam(ax: Axes, shape: ArrayLike | None = None) -> None:
    """The restrained beam: straight, or bent to `shape`, evenly sampled with a peak of 1."""
    canvas(ax, (2, 99), (-8.5, 9))
    _surroundings(ax, 0)
    if shape is None:
        line(ax, [(LEFT, 0), (RIGHT, 0)], linewidth=2.2)
        label(ax, 42, 2.5, "$E$, $A$, $I$")
        arrow(ax, [(LEFT, -7.5), (RIGHT, -7.5)], "<|-|>")
        label(ax, 42, -5.5, "$L$")
    else:
        rise = 6.5 * np.asarray(shape)
        line(ax, [(LEFT, 0), (RIGHT, 0)], color=GREY, linestyle="--", linewidth=0.6)
        ax.plot(np.linspace(LEFT, RIGHT, len(rise)), rise, color=BLUE, linewidth=2.2)


def draw_substructuring(ax: Axes) -> None:
    """The numerical substructure above the physical one, and what passes between them."""
    canvas(ax, (0, 100), (-1, 55))
    box(ax, (50, 42.5), (99, 23), fill=NUMERICAL)
    label(ax, 42, 51.3, "Numerical substructure (NS)", weight="bold")
    _surroundings(ax, 40)
    line(ax, [(LEFT, 40), (RIGHT, 40)], color=GREY, linestyle=":")

    box(ax, (50, 10), (99, 20), fill=PHYSICAL)
    label(ax, 42, 2.3, "Physical substructure (PS): the plate", weight="bold")
    x = np.linspace(LEFT, RIGHT, 60)
    line(ax, [(LEFT, 8), (RIGHT, 8)], color=GREY, linestyle="--", linewidth=0.6)
    ax.plot(x, 8 + 5 * np.sin(np.pi * (x - LEFT) / (RIGHT - LEFT)), color=INK, linewidth=2.2)
    for end, index in ((LEFT, 1), (RIGHT, 2)):
        support(ax, end, 8, roller=index == 2)
        turning_arrow(ax, (end, 8), 4.5, BLUE)
        label(ax, end, 15, f"$u_{index}$, $r_{index}$", color=BLUE)
    arrow(ax, [(RIGHT + 1.5, 8), (RIGHT + 12, 8)], color=BLUE)
    label(ax, RIGHT + 16.5, 8, "$u_3$, $r_3$", color=BLUE)
    arrow(ax, [(42, 8), (42, 12.6)], color=RED)
    label(ax, 42, 16, "$u_4$: measured, not fed back", color=RED)

    arrow(ax, [(38, 31), (38, 20)])
    label(ax, 36.5, 25.5, "imposed $u_1$, $u_2$, $u_3$", ha="right")
    arrow(ax, [(46, 20), (46, 31)])
    label(ax, 47.5, 25.5, "measured $r_1$, $r_2$, $r_3$", ha="left")


def draw_rig_architecture(ax: Axes) -> None:
    """From the host computer down to the specimen."""
    canvas(ax, (0, 100), (0, 62))
    box(ax, (17, 56), (30, 10), "Host PC\nMATLAB/Simulink model", NUMERICAL)
    box(
        ax,
        (68, 56),
        (44, 10),
        "Real-time computer (INDEL SAM4)\nsolves the equation of motion",
        NUMERICAL,
    )
    arrow(ax, [(32, 56), (46, 56)], "<|-|>")
    label(ax, 39, 58.3, "Ethernet")
    line(ax, [(10, 45.5), (90, 45.5)], linewidth=2.5)
    label(ax, 48, 47.8, "GINLink bus")
    arrow(ax, [(68, 51), (68, 45.8)], "<|-|>")

    box(ax, (20, 35), (32, 9), "Servo drives (INDEL SAC4)")
    box(ax, (78, 35), (38, 9), "Acquisition (INDEL COP-ADA)")
    arrow(ax, [(20, 45.5), (20, 39.5)])
    label(ax, 21.5, 42.3, "$u_1$, $u_2$, $u_3$", ha="left")
    arrow(ax, [(78, 39.5), (78, 45.2)])
    label(ax, 79.5, 42.3, "$r_1$, $r_2$, $r_3$, $u_4$", ha="left")

    box(ax, (50, 13), (98, 24), fill=PHYSICAL)
    label(ax, 3, 3.5, "Test rig", ha="left", weight="bold")
    box(ax, (14, 14), (21, 11), "Four electro-\nmechanical\nactuators", "white")
    box(ax, (88, 14), (16, 7), "Load cells", "white")
    box(ax, (52, 21), (18, 4.5), "Laser sensor", "white")
    x = np.linspace(34, 70, 50)
    ax.plot(x, 11 + 3 * np.sin(np.pi * (x - 34) / 36) ** 1.5, color=INK, linewidth=2.2)
    for clamp in (32.5, 71.5):
        box(ax, (clamp, 11), (4, 3.6), fill=YELLOW)
        label(ax, clamp, 7, "clamp")
    label(ax, 52, 8.5, "Plate specimen")
    line(ax, [(52, 18.7), (52, 14.3)], color=RED, linestyle=":", linewidth=1.2)
    arrow(ax, [(14, 30.5), (14, 19.5)])
    arrow(ax, [(24.5, 11), (30.5, 11)])
    arrow(ax, [(73.5, 11.5), (80, 11.5)])
    arrow(ax, [(88, 17.5), (88, 30.5)])
    arrow(ax, [(61, 21), (68, 21), (68, 30.5)])
