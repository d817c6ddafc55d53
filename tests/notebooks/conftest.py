"""Run a notebook in this process at other parameters, and look at it as a reader would."""

import os
import re
import warnings
from itertools import pairwise
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

from hybridlab.compendium import in_process
from hybridlab.compendium.job import OUT_VARIABLE

NAN = re.compile(r"\b(nan|inf)\b", re.I)
WARNINGS = (UserWarning, RuntimeWarning)
SCREENSHOTS = os.environ.get("HYBRIDLAB_SCREENSHOTS")
plt.switch_backend("agg")


class Run(in_process.Run):
    @property
    def verdicts(self):
        """The printed lines that judge a number against the paper's."""
        return [line for line in self.printed.splitlines() if re.search("agrees:|MISSES:", line)]

    @property
    def words(self):
        """All that a reader is told: printed, warned, or written on a figure."""
        drawn = [text.get_text() for figure in self.figures for text in figure.findobj(plt.Text)]
        return "\n".join([self.printed, *self.warnings, *drawn])


def visible_labels(axis):
    low, high = sorted(axis.get_view_interval())
    ticks = [*axis.get_major_ticks(), *axis.get_minor_ticks()]
    labels = [tick.label1 for tick in ticks if low <= tick.get_loc() <= high]
    return [label for label in labels if label.get_visible() and label.get_text()]


def layout_faults(figure):
    """Collapsed axes, tick labels that run together, cut-off titles, and legends over curves."""
    figure.draw_without_rendering()
    page = figure.bbox.padded(2)
    titles = [*figure.texts, *figure.legends]
    for ax in figure.axes:
        name = ax.get_title("left") or ax.get_ylabel()
        titles.append(ax._left_title)
        if ax.get_label() == "<colorbar>" or not ax.axison:
            continue
        if min(ax.bbox.size) < 0.45 * figure.dpi:
            yield f"{name}: the axes have collapsed"
        for number, axis in enumerate((ax.xaxis, ax.yaxis)):
            boxes = [label.get_window_extent() for label in visible_labels(axis)]
            boxes.sort(key=lambda box: box.p0[number])
            if any(first.overlaps(second) for first, second in pairwise(boxes)):
                yield f"{name}: tick labels run together"
        if legend := ax.get_legend():
            box = legend.get_window_extent().padded(-0.4 * legend._fontsize * figure.dpi / 72)
            for line in ax.lines:
                path = line.get_transform().transform_path(line.get_path())
                joined = line.get_linestyle() != "None" and len(path) > 1
                inside = path.vertices[np.isfinite(path.vertices).all(axis=1)]
                hit = path.intersects_bbox(box, False) if joined else box.count_contains(inside)
                if hit and box.overlaps(ax.bbox):
                    yield f"{name}: the legend covers {line.get_label()}"
    for title in titles:
        box = title.get_window_extent()
        if box.width and not (page.contains(*box.p0) and page.contains(*box.p1)):
            yield f"{title} is cut off"


@pytest.fixture
def run_notebook(monkeypatch, request):
    """`run_notebook("buckling/campaign", y_adm_N=1000.0)` fails on a spoilt layout or a NaN.

    With HYBRIDLAB_SCREENSHOTS set to a folder, the figures are left there, to be looked at.
    """
    monkeypatch.delenv(OUT_VARIABLE, raising=False)

    def run_notebook(name, **parameters):
        run = Run(**vars(in_process.run_cells(name, parameters)))
        with warnings.catch_warnings(record=True, action="always") as caught:
            faults = [fault for figure in run.figures for fault in layout_faults(figure)]
        run.warnings += [str(w.message) for w in caught if w.category in WARNINGS]
        for number, figure in enumerate(run.figures if SCREENSHOTS else (), 1):
            test = re.sub(r"\W+", "-", request.node.name)
            figure.savefig(Path(SCREENSHOTS, f"{test}-{number}.png"), dpi=110)
        faults += [text for text in run.warnings if re.search("layout|encountered|singular", text)]
        faults += [line for line in run.words.splitlines() if NAN.search(line)]
        assert faults == []
        return run

    return run_notebook
