"""An explorer's earlier curves, drawn faintly behind its present ones."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox

from hybridlab.compendium.style import PURPLE, SKY, as_text

KEPT = {"gid": "kept"}  # the style of a curve that can become a ghost
COLOURS = PURPLE, SKY, "#A08A3C"  # one for each ghost; no explorer uses them otherwise


Curves = dict[int, tuple[Any, list[Any]]]  # by panel: its limits, and each curve with its style


def kept_curves(figure: Figure) -> Curves:
    return {
        number: (
            (ax.get_xlim(), ax.get_ylim()),
            [(line.get_xydata(), line.get_linestyle(), line.get_linewidth()) for line in lines],
        )
        for number, ax in enumerate(figure.axes)
        if (lines := [line for line in ax.lines if line.get_gid() == KEPT["gid"]])
    }


class Ghost(NamedTuple):
    curves: Curves
    settings: Mapping[str, str]  # what each control showed, by its label
    colour: str

    def draw(self, figure: Figure) -> None:
        for number, (limits, curves) in self.curves.items():
            ax = figure.axes[number]
            x, y = np.hstack([limits, (ax.get_xlim(), ax.get_ylim())])
            for points, dashes, width in curves:
                ax.plot(*points.T, color=self.colour, ls=dashes, lw=width, alpha=0.8, zorder=1.5)
            ax.set(xlim=(x.min(), x.max()), ylim=(y.min(), y.max()))

    def label(self, present: Mapping[str, str]) -> str:
        differences = [
            f"{control} = {value}"
            for control, value in self.settings.items()
            if present.get(control, value) != value  # one that is idle now differs through another
        ]
        return "; ".join(differences) or "the present settings"


def draw_ghosts(figure: Figure, ghosts: Sequence[Ghost], present: Mapping[str, str]) -> Bbox:
    """Hang their key under the figure, and return the box, in inches, that holds both."""
    keys = []
    for ghost in ghosts:
        ghost.draw(figure)
        label = as_text(textwrap.fill(f"Ghost with {ghost.label(present)}", 115))
        keys.append(Line2D([], [], color=ghost.colour, linewidth=2, label=label))
    key = figure.legend(handles=keys, loc="upper left", bbox_to_anchor=(0.02, 0), borderaxespad=0)
    return Bbox.from_extents(0, key.get_window_extent().y0 / figure.dpi, *figure.get_size_inches())
