"""A comparison's pictures: each figure on its neighbours' limits, and the scores."""

import pickle
import sys
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

import matplotlib as mpl
import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from tqdm import tqdm

from hybridlab.compendium.comparison_data import Outcome
from hybridlab.compendium.comparison_plan import Plan
from hybridlab.compendium.figure_files import save_figure
from hybridlab.compendium.figure_numbers import axis_label, data_axes
from hybridlab.compendium.labels import brief, identifier
from hybridlab.compendium.style import as_text

MEAN = "Mean ± standard deviation over seeds"


def draw_side_by_side(outcomes: Sequence[Outcome], progress: bool) -> list[Outcome]:
    """Save the figures that the runs handed over. A run fails if one of its own cannot be drawn."""
    groups, done = defaultdict(list), list(outcomes)
    for number, each in enumerate(outcomes):
        for file in sorted(each.job.file(".json").parent.glob("*.figure")) * (not each.cause):
            groups[each.run.notebook.name, file.name].append((number, file))
    # A figure may refer to a module beside its notebook, as by a function that formats its ticks.
    folders = {str(folder) for each in outcomes for folder in each.run.notebook.module_folders}
    bar = progress_bar("drawing", sum(map(len, groups.values())), progress)
    with bar, patch("sys.path", [*sys.path, *folders]):
        for group in groups.values():
            handed = [pickle.loads(file.read_bytes()) for _, file in group]
            share_limits([figure for figure, _, _ in handed])
            for (number, file), (figure, look, caption) in zip(group, handed, strict=True):
                try:
                    with mpl.rc_context(look):
                        save_figure(figure, file.with_suffix(""), caption)
                except ValueError as error:  # such as a label that is no formula
                    cause = " ".join(f"{file.stem} cannot be drawn: {error}".split())
                    done[number] = done[number]._replace(cause=cause, scores={}, tables={})
                bar.update()
    return done


def progress_bar(work: str, total: int, shown: bool) -> tqdm:
    """On stdout, since Jupyter would leave a red band for stderr."""
    return tqdm(desc=work, total=total, unit="", file=sys.stdout, disable=not shown, leave=False)


def share_limits(figures: Sequence[Figure]) -> None:
    """Give like axes one range. They are alike if they have one place, label and scale."""
    alike: dict[Any, list[Any]] = defaultdict(list)
    for figure in figures:
        for place, ax in enumerate(data_axes(figure)):
            for name in "xy":
                scale, limits = getattr(ax, f"get_{name}scale")(), getattr(ax, f"get_{name}lim")()
                key = place, name, axis_label(ax, name), scale
                alike[key].append((getattr(ax, f"set_{name}lim"), limits))
            for field in (each for each in (*ax.images, *ax.collections) if each.colorbar):
                label = field.colorbar.long_axis.get_label_text()
                alike[place, "colour", label].append((field.set_clim, field.get_clim()))
    for axes in alike.values():
        ends = [end for _, limits in axes for end in limits]
        for set_limits, (first, last) in axes:
            set_limits(*sorted([min(ends), max(ends)], reverse=bool(first > last)))


def draw_scores(plan: Plan, data: xr.Dataset, folder: Path, look: Any) -> dict[str, Path]:
    """A figure for each notebook that has scores, with a panel for each; by the notebook's name."""
    drawn = {}
    for notebook in plan.notebooks:
        own = data.filter_by_attrs(notebook=notebook.name, score=lambda name: name is not None)
        if not (scores := list(own.values())):
            continue
        columns = min(len(scores), 3)
        rows = -(-len(scores) // columns)
        with mpl.rc_context(look):
            # Ours lacks signs such as ⁴, which a score's name may have.
            mpl.rcParams["font.family"] = [*mpl.rcParams["font.family"], "DejaVu Sans"]
            figure = Figure(figsize=(0.8 + 3 * columns, 0.9 + 2.3 * rows))
            for number, score in enumerate(scores, start=1):
                _panel(ax := figure.add_subplot(rows, columns, number), score, list(plan.varied))
            if (entries := ax.get_legend_handles_labels())[0]:
                place: Any = "outside upper center"
                figure.legend(*entries, loc=place, ncols=columns, title=MEAN * bool(ax.containers))
            prefix = f"{identifier(notebook.name)}_" if len(plan.notebooks) > 1 else ""
            save_figure(figure, stem := folder / f"{prefix}scores", f"Scores of {notebook.name}.")
        drawn[notebook.name] = stem.with_suffix(".png")
    return drawn


def _panel(ax: Any, score: xr.DataArray, varied: list[str]) -> None:
    """A dot for each seed, with their mean and deviation. A second parameter gives the colours."""
    across, *others = [name for name in varied if name in score.dims] or ["seed"]
    places = score[across].values
    numeric = places.dtype.kind in "if"
    x = places if numeric else np.arange(len(places))
    logarithmic = numeric and len(x) > 2 and 0 < 30 * x.min() <= x.max()
    lines = [score.isel({name: i}) for name in others for i in range(score.sizes[name])] or [score]
    for number, line in enumerate(lines):
        values = line.transpose(across, ...).to_numpy().reshape(len(x), -1)
        label = "".join(as_text(f"{name} = {brief(line[name].item())}") for name in others)
        table, order = xr.DataArray(values).to_pandas(), np.argsort(x)
        look = {"color": f"C{number}", "marker": "o", "ms": 4, "ls": "-" if numeric else "none"}
        mean, spread = table.mean(axis=1)[order], table.std(axis=1)[order]
        if values.shape[1] > 1:
            label = label or f"{values.shape[1]} seeds"
            dots = np.repeat(x, values.shape[1]), values.ravel()
            ax.plot(*dots, ".", color=look["color"], alpha=0.4, mew=0)
            ax.errorbar(x[order], mean, spread, capsize=3, label=label, **look)
        else:
            ax.plot(x[order], mean, label=label, **look)
    if score.isnull().all():
        ax.text(0.5, 0.5, "No run gave a value", ha="center", transform=ax.transAxes)
        ax.set_yticks([])
    elif np.isclose(score.min(), score.max(), rtol=1e-9, atol=0):  # do not magnify rounding
        ax.set_ylim(float(score.min()) + np.array([-0.1, 0.1]) * (abs(float(score.min())) or 1))
    ax.set_xscale("log" if logarithmic else "linear")
    ax.update_datalim(np.column_stack([x, x]), updatey=False)  # a value with no score stays shown
    ax.margins(x=0.08 if numeric else 0.5 / max(len(x) - 1, 1))
    if not numeric:
        names = [name if len(name) <= 40 else f"{name[:12]}…{name[-27:]}" for name in places]
        names = [as_text(textwrap.fill(name, max(36 // len(x), 10))) for name in names]
        ax.set_xticks(x, names, rotation=90 * (len(x) > 4))
    elif (len(x) <= 4 and np.diff(np.sort(x)).min(initial=np.inf) > np.ptp(x) / 7) or len(x) == 1:
        ax.set_xticks(x)
    ax.ticklabel_format(axis="y", useOffset=False)
    units = "" if score.units == "1" else f" ({score.units})"
    ax.set(xlabel=across, ylabel=as_text(f"{score.evidence.capitalize()}{units}"))
    ax.set_title(as_text(textwrap.fill(score.long_name, 40)))
