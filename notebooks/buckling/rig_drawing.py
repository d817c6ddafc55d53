"""The plate rig in three dimensions, laid out from the paper's description. Sizes are in mm."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from hybridlab.compendium.style import BLUE, INK, SKY, YELLOW
from hybridlab.compendium.symbols import arrow, label
from solids import Solid, View

FIXED = "#C9C9C9"
PARTS = (
    "vertical actuators", "horizontal actuators", "installation clamps", "moving frame",
    "profiled rail guides", "plate specimen", "hinges", "vertical actuator load cells",
    "horizontal actuator load cells", "rack-pinion systems",
)  # fmt: skip

Spot = tuple[float, float, float]


def _end(x: float, outward: int, mount: str) -> list[Solid]:
    """The clamp at `x` with its hinges and drive. What holds them has the colour `mount`."""

    def span(start: float, stop: float) -> tuple[float, float]:
        return x + outward * start, x + outward * stop

    solids = [
        Solid(span(-20, 30), (-112, 112), (-18, 18), YELLOW),  # clamp
        Solid(span(-12, 12), (-205, -160), (-12, 12), YELLOW, "y"),  # shaft
        Solid(span(-45, 45), (-230, -205), (-45, 45), YELLOW, "y"),  # pinion
        Solid(span(45, 65), (-230, -205), (-80, 110), YELLOW),  # rack
        Solid(span(28, 82), (-245, -191), (110, 140), YELLOW, "z"),  # load cell
        Solid(span(45, 65), (-228, -208), (140, 200), YELLOW, "z"),  # rod
        Solid(span(22, 88), (-251, -185), (200, 370), mount),  # actuator
        Solid(span(40, 70), (-185, -160), (-110, 300), mount),  # its post
    ]
    for side in (-1, 1):
        solids.append(Solid(span(-12, 12), (side * 112, side * 130), (-12, 12), YELLOW, "y"))
        solids.append(Solid(span(-32, 32), (side * 130, side * 160), (-110, 32), mount))  # hinge
    return solids


def _solids() -> list[Solid]:
    solids = [
        Solid((20, 440), (-100, 100), (-1, 1), SKY),
        Solid((-90, 70), (-190, 190), (-190, -110), FIXED),
        Solid((380, 620), (-190, 190), (-140, -110), YELLOW),  # the moving frame
        Solid((595, 620), (-190, 190), (-110, 45), YELLOW),
        *_end(0, -1, FIXED),
        *_end(460, 1, YELLOW),
    ]
    for y in (-130, 130):
        solids += [
            Solid((230, 760), (y - 14, y + 14), (-190, -165), FIXED),  # rail, with two bearings
            *(Solid((x, x + 60), (y - 32, y + 32), (-165, -140), YELLOW) for x in (390, 550)),
            Solid((620, 655), (y - 30, y + 30), (-30, 30), YELLOW, "x"),  # load cell
            Solid((655, 750), (y - 11, y + 11), (-11, 11), YELLOW, "x"),
            Solid((750, 960), (y - 36, y + 36), (-36, 36), FIXED),  # actuator
        ]
    return solids


# For each view: its angles, and by part number the spot that the leader points at and the offset
# of the number on the sheet.
_VIEWS: dict[str, tuple[tuple[float, float], Mapping[int, tuple[Spot, tuple[float, float]]]]] = {
    "front": (
        (-112, 24),
        {
            1: ((-55, -251, 300), (-110, 30)),
            2: ((870, -166, 0), (60, -120)),
            3: ((455, 30, 18), (-100, 130)),
            4: ((590, -190, -125), (50, -130)),
            5: ((290, -144, -178), (30, -110)),
            6: ((230, 0, 1), (0, 150)),
            7: ((0, 145, 32), (-100, 40)),
            8: ((-45, -240, 125), (100, 150)),
            9: ((640, -158, -10), (140, -120)),
            10: ((15, -230, -20), (80, -150)),
        },
    ),
    "back": (
        (58, 30),
        {
            1: ((515, -185, 340), (-120, 20)),
            2: ((880, 166, 0), (20, -150)),
            3: ((0, 0, 18), (130, 90)),
            4: ((500, 190, -125), (60, -130)),
            5: ((280, 144, -178), (70, -80)),
            6: ((200, 20, 1), (-80, 140)),
            7: ((0, 160, -30), (120, 0)),
            8: ((535, -200, 125), (-120, 40)),
            9: ((640, 158, -5), (10, -190)),
            10: ((0, -205, 30), (-90, 90)),
        },
    ),
}
_AXES: dict[str, tuple[Spot, Spot]] = {
    "$y_1$": ((-55, -218, 375), (-55, -218, 450)),
    "$y_2$": ((515, -218, 375), (515, -218, 450)),
    "$x_1$": ((965, -130, 0), (1050, -130, 0)),
    "$x_2$": ((965, 130, 0), (1050, 130, 0)),
}


def draw_plate_rig(ax: Axes, side: str) -> None:
    """The rig from the `"front"`, where its drives are, or from the `"back"`."""
    angles, leaders = _VIEWS[side]
    view = View(*angles)
    view.draw(ax, _solids())
    for number, (spot, offset) in leaders.items():
        tip = spot @ view.screen
        ax.plot(*np.transpose([tip, tip + offset]), "-o", color=INK, lw=0.5, ms=1.5, markevery=[0])
        circle = {"boxstyle": "circle,pad=0.2", "fc": "white", "ec": INK, "lw": 0.6}
        label(ax, *(tip + offset), str(number), bbox=circle, fontsize=8)  # type: ignore[call-arg]
    for name, ends in _AXES.items():
        tail, head = ends @ view.screen
        arrow(ax, [tail, head], color=BLUE)
        x, y = head + 28 * (head - tail) / np.hypot(*(head - tail))
        label(ax, x, y, name, color=BLUE)
        ax.update_datalim([(x, y)])
    ax.set_aspect("equal")
    ax.margins(0.04)
    ax.axis("off")
