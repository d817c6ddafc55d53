"""The damper paper's block diagrams."""

from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle

from comparisons import has_lugre_layer
from hybridlab.compendium.style import GREY, INK, RED, YELLOW
from hybridlab.compendium.symbols import (
    LEARNED,
    NUMERICAL,
    PHYSICAL,
    arrow,
    box,
    canvas,
    ground,
    label,
    line,
)
from hybridlab.mechanics.frame_design import FrameDesign
from hybridlab.twins.architecture import LSTMS
from hybridlab.twins.network import Network


def _frame(ax: Axes, design: FrameDesign, left: float, base: float, scale: float) -> None:
    """The frame to scale, with its braces, the dampers' places and the leaning column."""
    levels = base + scale * np.cumsum([0, *design.storey_heights])
    right = left + scale * design.bay
    middle, leaning = (left + right) / 2, right + 5
    ground(ax, (left - 2, base), (leaning + 2, base), 0.9)
    for storey, (foot, top) in enumerate(pairwise(levels)):
        line(ax, [(left, foot), (left, top), (right, top), (right, foot)], linewidth=2)
        apex = top - 1.9
        line(ax, [(left, foot), (middle, apex), (right, foot)], color=GREY, linewidth=1.2)
        line(ax, [(middle, apex), (middle + 5, apex), (middle + 5, top)])
        ax.plot(middle + 2.7, apex, "o", ms=6.5, mec=INK, mew=0.7, mfc=RED if storey else YELLOW)
        line(ax, [(right, top), (leaning, top), (leaning, foot)])
    ax.plot([leaning] * len(levels), levels, "o", ms=3, mfc="white", mec=INK, mew=0.7)
    label(ax, leaning + 1.2, levels[1] + 3, r"$P$–$\Delta$", ha="left", fontsize=8)


def draw_rths(ax: Axes, design: FrameDesign) -> None:
    """The integrator, the three substructures, and the signals between them."""
    canvas(ax, (0, 100), (0, 66))
    box(
        ax,
        (50, 60),
        (62, 10),
        "Integrator, MKR-α: predict\n" r"$X_{i+1}$ and $\dot X_{i+1}$ from step $i$",
    )
    box(
        ax,
        (50, 6),
        (62, 10),
        "Integrator, MKR-α: assemble the restoring force,\n" r"and solve for $\ddot X_{i+1}$",
    )
    arrow(ax, [(19, 6), (1.5, 6), (1.5, 60), (19, 60)])
    label(ax, 9.5, 62.3, r"$i \leftarrow i + 1$")
    arrow(ax, [(98, 6), (81, 6)])
    label(ax, 90.5, 8.5, "ground motion")

    columns = (
        (20, 31, NUMERICAL, "(a) Analytical", "frame, without dampers", "a", 25),
        (50, 23, PHYSICAL, "(b) Experimental", "first-storey damper", "e", 50),
        (88, 22, LEARNED, "(c) OCP-NN", "second-storey damper", "NN", 79),
    )
    for x, width, fill, title, role, index, port in columns:
        box(ax, (x, 33), (width, 29), fill=fill)
        label(ax, x, 45, title, weight="bold")
        label(ax, x, 42, role)
        arrow(ax, [(port, 55), (port, 47.5)])
        label(ax, port + 1, 51.3, rf"$X^{{\mathrm{{{index}}}}}_{{i+1}}$", ha="left")
        arrow(ax, [(port, 18.5), (port, 11)])
        label(ax, port + 1, 14.8, rf"$RI^{{\mathrm{{{index}}}}}_{{i+1}}$", ha="left")
    _frame(ax, design, 7.5, 21.5, 17 / max(sum(design.storey_heights), design.bay))

    # The drum, its band, and the two actuators that hold the band's ends.
    angle = np.linspace(-0.15, 1.15, 60) * np.pi
    band = np.column_stack([50 + 5.2 * np.cos(angle), 32 + 5.2 * np.sin(angle)])
    ax.add_patch(Circle((50, 32), 4.5, fc=YELLOW, ec=INK, lw=0.7))
    line(ax, [(53.5, 25), *band, (46.5, 25)], linewidth=1.6)
    label(ax, 50, 32, "drum", fontsize=8)
    for end, name in ((46.5, "$T_1$"), (53.5, "$T_2$")):
        box(ax, (end, 23), (4.6, 4.4), name, "white")

    box(ax, (88, 35), (15, 5.5), "LSTM", "white")
    box(ax, (88, 24), (15, 5.5), "LuGre", "white")
    arrow(ax, [(88, 32.2), (88, 26.8)])
    label(ax, 89, 29.5, r"$\sigma_0$, $\sigma_1$", ha="left")
    arrow(ax, [(61.5, 35), (80.5, 35)], color=RED)
    label(ax, 69.2, 35, "measured\n$F$, $x$, $T_1$, $T_2$", color=RED, linespacing=1.9)


def draw_physics_layer(ax: Axes) -> None:
    """Inputs, LSTM, the LuGre layer and the force."""
    canvas(ax, (0, 100), (0, 36))
    box(
        ax,
        (11.5, 26.5),
        (22, 16),
        "Physical device:\nforce $F$\ndeformation $x$\ntensions $T_1$, $T_2$",
        PHYSICAL,
    )
    box(ax, (11.5, 9), (22, 10), "Own deformation\n$x^{\\mathrm{NN}}$, from the frame", NUMERICAL)
    box(ax, (35, 20), (13, 22), "LSTM\nmodel", LEARNED)
    equations = (
        "Physics layer: LuGre\n"
        r"$F = \sigma_0 z + \sigma_1 \dot z$" "\n"
        r"$\dot z = v - \sigma_0\,|v|\,z\,/\,g(v)$" "\n"
        r"$g = F_c + (F_s - F_c)\,e^{-(v/v_s)^2}$"
    )  # fmt: skip
    box(ax, (69, 18), (32, 20), equations)
    arrow(ax, [(22.5, 26.5), (28.5, 26.5)])
    arrow(ax, [(22.5, 11.5), (28.5, 11.5)])
    for y, name in ((23, r"$\sigma_0(t)$"), (15, r"$\sigma_1(t)$")):
        arrow(ax, [(41.5, y), (53, y)], color=RED)
        label(ax, 47, y + 2.2, name, color=RED)
    arrow(ax, [(11.5, 4), (11.5, 1.5), (69, 1.5), (69, 8)])
    label(ax, 46, 3.7, r"$v = \dot x^{\mathrm{NN}}$")
    arrow(ax, [(69, 32), (69, 28)])
    label(ax, 69, 34, "$F_c$, $F_s$ from the pretension")
    arrow(ax, [(85, 18), (92, 18)])
    label(ax, 96, 18, "force\n$RI^{\\mathrm{NN}}$")


def draw_layers(ax: Axes, network: Network) -> None:
    """The layers of a trained network; every size is read from its weights."""
    canvas(ax, (0, 100), (0, 36))
    places = dict(zip(LSTMS, [(24, 27), (24, 11), (51, 19), (68, 19)], strict=True))
    inputs = {27: "measured\n$F$, $x$, $T_1$, $T_2$", 11: "own $x$\nand its rate"}
    watches = network.weights["measured"].size > 0
    if not watches:  # the offline network is one chain of layers
        del places["measured"]
        places["own"], inputs = (24, 19), {19: inputs[11]}
    for name, place in places.items():
        weights = network.weights[name]
        units = weights.shape[1] // 4
        box(
            ax, place, (13, 10 + units / 4), f"LSTM\n{units} units\n{weights.size} weights", LEARNED
        )
    dense = network.weights["dense"]
    box(ax, (84, 19), (11.5, 12), f"Dense\n{dense.shape[1]} units\n{dense.size} weights")
    if watches:
        box(ax, (37.5, 19), (4, 22))
        label(ax, 37.5, 19, "concatenate", rotation=90)
        arrow(ax, [(39.5, 19), (44.5, 19)])
    for y, text in inputs.items():
        label(ax, 6.3, y, text, linespacing=1.3)
        arrow(ax, [(13.3, y), (17.5, y)])
        arrow(ax, [(30.5, y), (35.5 if watches else 44.5, y)])
    for start, end in ((57.5, 61.5), (74.5, 78.2)):
        arrow(ax, [(start, 19), (end, 19)])
    outputs = (r"$\sigma_0$", r"$\sigma_1$") if has_lugre_layer(network) else ("$F$", "slope")
    for y, name in zip((22, 16), outputs, strict=True):
        arrow(ax, [(89.8, y), (94.5, y)], color=RED)
        label(ax, 95, y, name, color=RED, ha="left")
    dropout = 100 * network.training.get("recipe", {}).get("dropout", 0)
    label(ax, 70, 3, f"Dropout of {dropout:g} % after each LSTM, in training", style="italic")
