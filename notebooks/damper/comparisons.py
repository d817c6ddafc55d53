"""The network beside its rivals, as the damper paper's figures and sentences name them."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

import hybridlab as hl
from hybridlab.compendium.force_scores import METRICS, WINDOWS
from hybridlab.compendium.report import require
from hybridlab.compendium.style import Style
from hybridlab.errors import SimulationError, naming
from hybridlab.twins.architecture import PhysicsBased
from hybridlab.twins.network import Network

NRMSE = METRICS[0]


def papers_network(weights: str | Path) -> Network:
    """The network that the parameter `weights` names, if it is one of the friction damper."""
    with naming("weights"):
        network = hl.load_network(weights)
        require(network.law is None, f"{weights} is on another law than the paper's LuGre layer")
    return network


def network_name(network: Network) -> str:
    """What a figure or a table calls this network."""
    names = {"physics-based": "OCP-NN", "offline": "Offline network"}
    return names.get(network.kind, f"{network.kind.capitalize()} OCP-NN")


def has_lugre_layer(network: Network) -> bool:
    """Without one, what a prediction gives as `sigma0` is the slope of its force."""
    return isinstance(network.layer, PhysicsBased)


def until_the_stop(stop: SimulationError) -> xr.Dataset:
    """The history of a run that stopped, if it is sound and long enough to draw."""
    if stop.stopped_by == "inaccuracy":  # it is whole, and none of it can be trusted
        raise stop
    too_soon = f"the run {stop}. That is too soon to draw: lower intensity, or check the frame"
    require(stop.history.sizes["time"] > 10, too_soon)
    return stop.history


def ranking(errors: pd.DataFrame, windows: Mapping[str, str] = WINDOWS) -> str:
    """Say whether the network, which is the first model, beats the best of the others."""
    nrmse = errors[NRMSE].dropna().groupby("Window", sort=False)
    wins = {windows[str(key)]: each.iloc[0] < each.iloc[1:].min() for key, each in nrmse}
    won, lost = (" and the ".join(k for k in wins if wins[k] == side) for side in (True, False))
    outcomes = [
        f"{verb} constant LuGre over the {where}"
        for verb, where in (("beats", won), ("loses to", lost))
        if where
    ]
    return f"In this run the network {', but '.join(outcomes)}."


def scored(style: Style, errors: pd.DataFrame, model: str) -> Style:
    """A line's style, labelled with its model's NRMSE in both windows, if the run has them."""
    whole, strong = errors[NRMSE][model][list(WINDOWS)]
    numbers = f", {whole:.2f} % ({strong:.2f} %)" if np.isfinite(whole + strong) else ""
    return style | {"label": model + numbers}


def errors_legend(
    ax: Axes, windows: Mapping[str, str] = WINDOWS, stop: float | None = None
) -> None:
    """Name the `scored` curves of `ax` above its figure, or say at what time (s) they `stop`."""
    title = f"NRMSE over the {windows['whole']} (and over the {windows['strong']})"
    handles, labels = ax.get_legend_handles_labels()
    ax.figure.legend(
        handles,
        labels,
        loc="outside upper center",
        ncols=3 if len(labels) == 3 else 2,
        columnspacing=1.2,
        title=title if stop is None else f"The run stopped at {stop:.2f} s, and is not scored",
        title_fontsize=9,
    )


def strongest_shaking(acceleration: ArrayLike, dt: float, duration: float = 4.0) -> slice:
    """The samples of the `duration` (s) that holds the most Arias intensity."""
    intensity = np.cumsum(np.append(0, np.square(acceleration)))
    length = min(round(duration / dt), len(intensity) - 1)
    start = int(np.argmax(intensity[length:] - intensity[:-length]))
    return slice(start, start + length)
