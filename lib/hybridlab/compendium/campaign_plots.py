"""Pictures of any campaign: its boundary, and its convergence."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.ticker import MaxNLocator

from hybridlab.arrays import Array
from hybridlab.compendium.style import BLUE, GREY, INK, ORANGE, PURPLE, RED, SKY, WIDTH, as_text
from hybridlab.errors import check_choice, check_number
from hybridlab.laboratory.campaign.campaign import Campaign
from hybridlab.learning.classifier import SOLE, Z95, margin_and_std, reserves

FAILED: dict[str, Any] = {"color": ORANGE, "alpha": 0.25}
DOUBT: dict[str, Any] = {"color": SKY, "alpha": 0.45}


def draw_status(campaign: Campaign, at: Mapping[str, float] | None = None) -> Figure:
    """The boundary above the convergence, on a figure that needs no screen."""
    inputs = len(campaign.inputs)
    height = {1: 3.0, 2: 4.6, 3: 2.8}.get(inputs, 4.8)
    figure = Figure(figsize=(WIDTH, height + 2.4), layout="constrained")
    upper, lower = figure.subfigures(2, squeeze=False, height_ratios=[height, 2.4]).flat
    draw_boundary(campaign, upper, at)
    draw_convergence(campaign, lower.subplots())
    return figure


def draw_convergence(campaign: Campaign, ax: Axes) -> None:
    """Ω_f against the number of tests, with its 95 % band."""
    area = campaign.convergence()
    if len(area.tests) > 1:
        ax.fill_between(area.tests, area.lower, area.upper, lw=0, label="95 % band", **DOUBT)
    else:
        ax.vlines(area.tests, area.lower, area.upper, lw=8, label="95 % band", **DOUBT)
    ax.plot(area.tests, area.estimate, "o-", ms=3, color=RED, label="Estimate")
    ax.set(xlabel="Number of tests", ylabel=r"Failed share $\Omega_f$")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.legend(ncols=2, loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)


def draw_boundary(
    campaign: Campaign, figure: FigureBase, at: Mapping[str, float] | None = None
) -> None:
    """The response for one input, the boundary for two, and sections of it for more.

    The sections are those of the four inputs that move the response most. They pass through the
    test nearest the threshold, except where `at` fixes an input. Over one input, each of several
    responses has a panel.
    """
    names = list(campaign.inputs)
    centre = _centre(campaign, at or {})
    if len(names) == 1:
        modes = campaign.classifier().modes
        for ax, name in zip(figure.subplots(1, len(modes), squeeze=False).flat, modes, strict=True):
            _response(campaign, ax, name)
    else:
        leading = _by_influence(campaign, centre)[:4]
        pairs = list(combinations(sorted(leading), 2))
        axes = figure.subplots(-(-len(pairs) // 3), min(len(pairs), 3), squeeze=False)
        for ax, pair in zip(axes.flat, pairs, strict=True):
            _section(campaign, ax, pair, centre)
    title = None
    if len(names) > 2:
        values = [f"{as_text(n)} = {value:.4g}" for n, value in zip(names, centre, strict=True)]
        through = ",\n".join(", ".join(values[i : i + 6]) for i in range(0, len(values), 6))
        title = f"Tests projected on sections through {through}"
    handles = ax.get_legend_handles_labels()
    columns = 6 if len(handles[0]) <= 6 else 4
    figure.legend(
        *handles, loc="outside upper center", ncols=columns, columnspacing=1.2, title=title
    )


def _centre(campaign: Campaign, at: Mapping[str, float]) -> Array:
    classifier, names = campaign.classifier(), list(campaign.inputs)
    # By the model, since a bound or a verdict does not say how near the threshold its test was.
    tests = next(iter(classifier.modes.values())).model.X_train_
    nearest = np.abs(reserves(classifier, tests).min(axis=0)).argmin()
    centre = np.clip(tests[nearest], *np.transpose([*classifier.ranges.values()]))
    for name, value in at.items():
        index = names.index(check_choice("input", name, names))
        centre[index] = check_number(name, value, *classifier.ranges[name])
    return centre


def _by_influence(campaign: Campaign, centre: Array) -> list[int]:
    classifier, swings = campaign.classifier(), []
    for i, bounds in enumerate(classifier.ranges.values()):
        line = np.tile(centre, (20, 1))
        line[:, i] = np.linspace(*bounds, 20)
        swings.append(np.ptp(reserves(classifier, line).min(axis=0)))
    return np.argsort(swings)[::-1].tolist()


def _axis(campaign: Campaign, index: int, count: int) -> tuple[Array, str, str]:
    """An input's values, label and scale. The scale is the model's, over a decade or more."""
    classifier = campaign.classifier()
    name, (lower, upper) = list(classifier.ranges.items())[index]
    logarithmic = any(mode.model.scale_[index] == "log" for mode in classifier.modes.values())
    if logarithmic and upper >= 10 * lower:
        return np.geomspace(lower, upper, count), as_text(name), "log"
    return np.linspace(lower, upper, count), as_text(name), "linear"


def _response(campaign: Campaign, ax: Axes, name: str) -> None:
    x, label, scale = _axis(campaign, 0, 400)
    mode = campaign.classifier().modes[name]
    mean, std = mode.model.evaluate(x[:, None], return_std=True)
    fails, whole = mode.predict(x[:, None]), ax.get_xaxis_transform()
    ax.fill_between(x, 0, 1, where=fails, transform=whole, lw=0, label="Fails", **FAILED)
    ax.fill_between(x, mean - Z95 * std, mean + Z95 * std, lw=0, label="95 % band", **DOUBT)
    ax.plot(x, mean, color=RED, label="Model")
    ax.axhline(mode.threshold, color=INK, linestyle="--", lw=0.8, label="Threshold")
    _tests(campaign, ax, [0], name)
    ax.set(xlabel=label, ylabel="Result" if name == SOLE else as_text(name), xscale=scale)
    if (mode.model.y_train_ == mode.threshold).all():
        ax.set(ylabel="Latent response, with no scale", yticks=[])
    ax.margins(x=0)


def _section(campaign: Campaign, ax: Axes, pair: tuple[int, int], centre: Array) -> None:
    (x, xlabel, xscale), (y, ylabel, yscale) = (_axis(campaign, i, 160) for i in pair)
    points = np.tile(centre, (len(x) * len(y), 1))
    points[:, pair] = np.column_stack([grid.ravel() for grid in np.meshgrid(x, y)])
    classifier = campaign.classifier()
    # The response is contoured, not U, which is too steep to interpolate between grid lines.
    margin, std = (v.reshape(len(y), len(x)) for v in margin_and_std(classifier, points))
    safe = reserves(classifier, points).min(axis=0).reshape(len(y), len(x))
    doubt = (abs(margin) - Z95) * std
    for field, look, label in ((safe, FAILED, "Fails"), (doubt, DOUBT, "In doubt")):
        if field.min() < 0:
            ax.contourf(
                x, y, field, [2 * field.min(), 0], colors=look["color"], alpha=look["alpha"]
            )
        ax.fill([], [], lw=0, label=label, **look)
    if safe.min() < 0 < safe.max():
        ax.contour(x, y, safe, [0], colors=RED)
    ax.plot([], [], color=RED, label="Boundary")
    _tests(campaign, ax, pair, next(iter(classifier.modes)))
    ax.set(xlabel=xlabel, ylabel=ylabel, xscale=xscale, yscale=yscale)


def _tests(campaign: Campaign, ax: Axes, inputs: Sequence[int], response: str) -> None:
    """The tests over two inputs, or their results over one. Colour gives the side, shape the kind.

    Over one input, a bound is drawn at its value, pass or fail at the threshold, and a point with
    no result on the foot of the axes.
    """
    tests, names = campaign.results(), list(campaign.inputs)
    tests = tests.sel(response=response) if "response" in tests.dims else tests
    threshold = campaign.classifier().modes[response].threshold
    places = tests.point.values[:, inputs]
    excluded = np.reshape(
        [[x[names[i]] for i in inputs] for x in campaign.exclusions()], (-1, len(inputs))
    )
    result, low, high = (tests[name].values for name in ("result", "at_least", "at_most"))
    failed, spoiled, undecided = (tests[name].values for name in ("failed", "spoiled", "undecided"))
    number, above, below = ~np.isnan([result, low, high])
    verdict = ~(number | above | below | spoiled)
    size, foot = 4 if len(names) <= 2 else 2.5, ax.transData
    if len(inputs) == 1:
        heights = np.select([number, above, below, verdict], [result, low, high, threshold])
        heights[above & below] = (low + high)[above & below] / 2
        places, excluded = np.column_stack([places, heights]), np.pad(excluded, [(0, 0), (0, 1)])
        foot = ax.get_xaxis_transform()
        reach = np.where(above & below, (high - low) / 2, Z95 * tests.noise.values)
        barred = (reach > 0) & (number | (above & below))
        if barred.any():
            x, y = places[barred].T
            ax.errorbar(x, y, reach[barred], fmt="none", color=GREY, lw=0.8)

    def mark(points: Array, marker: str, label: str, ms: float = size, **look: Any) -> None:
        if len(points):
            ax.plot(*points.T, marker, label=label, ms=ms, **look)

    for side, rows, marker, look in (
        ("Safe", ~(failed | spoiled | undecided), "D", {"mfc": "white", "mec": BLUE}),
        ("Failed", failed, "s", {"color": INK}),
        ("Undecided", undecided, "", {"color": GREY}),
    ):
        mark(places[rows & number], marker, f"{side} test", size, **look)
        for kind, shape, words in (
            (above & ~below, "^", "lower bound"),
            (below & ~above, "v", "upper bound"),
            (above & below, "P", "two bounds"),
            (verdict, "o", "no value"),
        ):
            mark(places[rows & kind], shape, f"{side}, {words}", ms=size + 1, **look)
    mark(places[spoiled], "x", "Spoiled", ms=size + 1, color=GREY, transform=foot)
    mark(excluded, "X", "Excluded", ms=size + 3, color=PURPLE, mew=0, transform=foot)
    for line in ax.lines:
        line.set(clip_on=False, in_layout=False)  # tests often lie on a bound
