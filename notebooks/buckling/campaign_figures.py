"""The campaign's figures: the choice of Eq. 9, and Figs. 6 to 8. Stiffnesses are in N·m/rad."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtr

from campaign_case import Box, Load, section
from hybridlab import Campaign, Classifier
from hybridlab.arrays import Array
from hybridlab.compendium.style import BLUE, GREEN, GREY, INK, RED, SKY
from hybridlab.units import N_MM

LINES = {
    "Newmark": (INK, "--"),
    "Exact": (GREY, ":"),
    "Emulator": (GREEN, "-"),
    "Classifier": (RED, "-."),
}


class _Plane:
    """The box on the page. Each axis counts in a power of ten that keeps its tick labels short."""

    def __init__(self, box: Box) -> None:
        powers = [int(np.floor(np.log10(high / N_MM) + 1e-9)) - 1 for _, high in box.values()]
        powers = [5 if abs(power - 5) <= 1 else power for power in powers]  # like boxes, one unit
        self.units = N_MM * 10.0 ** np.array(powers)
        self.labels = [f"$K_{i}$ ($10^{{{p}}}$ N·mm/rad)" for i, p in enumerate(powers, start=1)]
        # The grid is finer at soft springs, where the load changes fastest.
        steps = np.linspace(0, 1, 150) ** 2
        self.k = np.meshgrid(*(low + (high - low) * steps for low, high in box.values()))
        self.points = np.column_stack([k.ravel() for k in self.k])
        self.x, self.y = (k / unit for k, unit in zip(self.k, self.units, strict=True))

    def boundary(self, ax: Axes, name: str, loads: Array, threshold: float) -> None:
        color, dashes = LINES[name]
        loads = loads.reshape(self.x.shape)
        if loads.min() < threshold < loads.max():
            ax.contour(self.x, self.y, loads, [threshold], colors=color, linestyles=dashes)
            ax.plot([], [], dashes, color=color, label=name)

    def tests(self, ax: Axes, tests: xr.Dataset, count: int) -> None:
        points, fails = tests.point.values[:count] / self.units, tests.failed.values[:count]
        ax.plot(*points[~fails].T, "D", ms=4, mfc="white", mec=BLUE, label="Safe test")
        ax.plot(*points[fails].T, "s", ms=4, color=INK, label="Failed test")
        ax.set(xlabel=self.labels[0], ylabel=self.labels[1])
        ax.use_sticky_edges = False  # leave a margin, because tests often lie on a bound
        ax.margins(0.02)
        ax.locator_params(nbins=7, steps=[1, 2, 5, 10])


def _legend(figure: Figure, order: Sequence[str] = (), **style: float) -> None:
    """One row above the figure, with whatever any panel shows."""
    pairs = (zip(*ax.get_legend_handles_labels(), strict=True) for ax in figure.axes)
    handles = {label: handle for each in pairs for handle, label in each}
    shown = [handles[label] for label in order or handles if label in handles]
    figure.legend(handles=shown, loc="outside upper center", ncols=len(shown), **style)


def draw_choice(campaign: Campaign, box: Box, count: int, chosen: Array) -> Figure:
    """Eq. 9's probability of misclassification after `count` tests, and the point `chosen`."""
    plane, classifier = _Plane(box), campaign.classifier(count)
    doubt = ndtr(-np.abs(classifier.margin(plane.points))).reshape(plane.x.shape)
    figure, ax = plt.subplots(figsize=(5.4, 3.8))
    shades = ax.contourf(plane.x, plane.y, doubt, np.linspace(0, 0.5, 11), cmap="Oranges")
    figure.colorbar(shades, label=r"$\Phi(-|\mu - y_{adm}|\,/\,\sigma)$")
    plane.tests(ax, campaign.results(), count)
    star = {"ms": 12, "mfc": "white", "mec": INK, "label": r"$\mathbf{x}^*$ of Eq. 9"}
    ax.plot(*chosen / plane.units, "*", **star)
    _legend(figure, handletextpad=0.4)
    return figure


def draw_stages(
    campaign: Campaign, box: Box, truths: Mapping[str, Load], wrong: Mapping[int, float]
) -> Figure:
    """Fig. 6: a panel for each of up to four numbers of tests, with the % that is then `wrong`."""
    plane, panels, tests = _Plane(box), len(wrong), campaign.results()
    loads = {name: truth(*plane.k) for name, truth in truths.items()}
    shape = (2, 2) if panels == 4 else (1, panels)
    size = (7, 6.3) if panels == 4 else (7, 1 + 6 / max(panels, 2))
    figure, axes = plt.subplots(*shape, figsize=size, sharex=True, sharey=True, squeeze=False)
    domain, shade = "Emulator's failure domain", {"alpha": 0.15}
    for ax, letter, n in zip(axes.flat, "abcd", wrong, strict=False):
        classifier = campaign.classifier(n)
        threshold = classifier.threshold
        if loads["Emulator"].min() <= threshold:
            ax.contourf(plane.x, plane.y, loads["Emulator"], [0, threshold], colors=GREEN, **shade)
            ax.fill([], [], color=GREEN, linewidth=0, label=domain, **shade)
        ax.update_datalim(plane.points[[0, -1]] / plane.units)
        plane.boundary(ax, "Newmark", loads["Newmark"], threshold)
        plane.boundary(ax, "Exact", loads["Exact"], threshold)
        plane.boundary(ax, "Classifier", classifier.model.predict(plane.points), threshold)
        plane.tests(ax, tests, n)
        ax.set_title(f"({letter}) {n} test{'s' if n > 1 else ''}: {wrong[n]:.1f} % misclassified")
        ax.label_outer()
    order = [domain, *LINES, "Safe test", "Failed test"]
    _legend(figure, order, columnspacing=1.2, handletextpad=0.4)
    return figure


def draw_convergence(area: xr.Dataset, true_shares: Mapping[str, float]) -> Figure:
    """Fig. 7, from `Campaign.convergence`."""
    figure, ax = plt.subplots(figsize=(5.4, 3.4))
    band = {"color": SKY, "alpha": 0.35, "label": "95 % band"}
    if len(area.tests) > 1:
        ax.fill_between(area.tests, area.lower, area.upper, linewidth=0, **band)
    else:
        ax.vlines(area.tests, area.lower, area.upper, linewidth=12, **band)
    ax.plot(area.tests, area.estimate, "o-", ms=3, color=RED, label="Classifier")
    for name, share in true_shares.items():
        color, dashes = LINES[name]
        ax.axhline(share, color=color, linestyle=dashes, linewidth=0.9, label=name)
    top = max(area.upper.max(), *true_shares.values()) or 1
    ax.set(xlabel="Number of tests", ylabel=r"Failure area $\Omega_f$")
    ax.set_ylim(-0.02 * top, 1.05 * top)
    ax.margins(x=0.01)
    ax.locator_params("x", integer=True, min_n_ticks=1)
    _legend(figure, columnspacing=1.2, handletextpad=0.5)
    return figure


def draw_sections(
    classifier: Classifier, box: Box, held: Sequence[float], crossed: Sequence[Mapping[str, float]]
) -> Figure:
    """Fig. 8: Eq. 10 along each input, whole and enlarged where the boundaries are `crossed`."""
    plane = _Plane(box)
    figure, axes = plt.subplots(2, 2, figsize=(7, 4.6), sharey=True)
    for i, ((whole, close), (low, high)) in enumerate(zip(axes.T, box.values(), strict=True)):
        at, unit = crossed[i], plane.units[i]
        views = {whole: np.geomspace(low, high, 3000)}
        if at:
            ends = max(0.9 * min(at.values()), low), min(1.07 * max(at.values()), high)
            views[close] = np.linspace(*ends, 2000)
            close.set_title("The transition, enlarged")
        else:
            close.text(
                0.5, 0.5, "No boundary on this section", ha="center", transform=close.transAxes
            )
            close.axis("off")
        for ax, k in views.items():
            p = classifier.failure_probability(section(held, i, k))
            ax.plot(k / unit, p, color=RED, label=r"$p(Z = F \mid \mathbf{x})$, failed")
            ax.plot(k / unit, 1 - p, color=BLUE, label=r"$p(Z = S \mid \mathbf{x})$, safe")
            for name in (name for name in at if name != "Classifier"):
                color, dashes = LINES[name]
                ax.axvline(at[name] / unit, c=color, ls=dashes, lw=0.8, label=name, zorder=1)
            ax.set(xlabel=plane.labels[i], xlim=k[[0, -1]] / unit, ylim=(-0.05, 1.05))
            ax.locator_params("x", nbins=7, steps=[1, 2, 5, 10])
        whole.set_title(f"({'ab'[i]}) $K_{2 - i}$ = {held[1 - i] / N_MM:.0f} N·mm/rad")
        if i == 0 or not crossed[0]:
            close.set_ylabel("Probability")
            close.tick_params(labelleft=True)
    axes[0, 0].set_ylabel("Probability")
    _legend(figure)
    return figure
