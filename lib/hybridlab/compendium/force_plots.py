"""The panels that the damper's figures share: loops, force histories and σ0."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from hybridlab.compendium.style import LUGRE, NETWORK, Style
from hybridlab.units import KN, MM

Curves = Sequence[tuple[ArrayLike, Style]]  # forces in N, each with its line's style


def plot_loops(ax: Axes, deformation: ArrayLike, curves: Curves) -> None:
    for force, style in curves:
        ax.plot(np.divide(deformation, MM), np.divide(force, KN), **style)
    ax.set(xlabel="Deformation (mm)", ylabel="Force (kN)")


def plot_histories(ax: Axes, time: ArrayLike, curves: Curves) -> None:
    for force, style in curves:
        ax.plot(time, np.divide(force, KN), **style)
    ax.set(xlabel="Time (s)", ylabel="Force (kN)")
    ax.margins(x=0)


def plot_sigma0(ax: Axes, time: ArrayLike, sigma0: ArrayLike, constant: float) -> None:
    """The network's σ0 against the constant law's. A brief spike is cut off, and its peak given."""
    values, level = np.asarray(sigma0) / (KN / MM), constant / (KN / MM)
    ax.plot(time, values, **NETWORK)
    ax.axhline(level, **LUGRE)
    top = max(min(1.05 * values.max(), 1.3 * np.percentile(values, 98)), 1.1 * level)
    if values.max() > top:
        ax.set_title(f"Peak {values.max():.3g}", loc="right", fontsize=8, color=NETWORK["color"])
    ax.set(xlabel="Time (s)", ylabel=r"$\sigma_0$ (kN/mm)", ylim=(0, top))
    ax.margins(x=0)
