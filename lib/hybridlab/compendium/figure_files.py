"""A figure's files: its PNG and PDF, and its numbers."""

import re
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.text import Text
from xarray.backends import ScipyDataStore

from hybridlab.compendium.figure_numbers import data_axes, figure_numbers
from hybridlab.compendium.style import FONT, WIDTH
from hybridlab.files import atomic_write


def fit_to_style(figure: Figure) -> None:
    """Scale a data figure to the style's width, and fold the legends and titles that outgrow it."""
    if not data_axes(figure):  # a schematic's boxes fit their words at one size alone
        return
    across, type_size = mpl.rcParams["figure.figsize"][0] / WIDTH, mpl.rcParams["font.size"] / FONT
    figure.set_size_inches(figure.get_size_inches() * [across, (across * type_size) ** 0.5])
    for legend in list(figure.legends):
        _fold_legend(figure, legend)
    figure.draw_without_rendering()
    for ax in data_axes(figure):
        for text in (each for each in ax.get_children() if isinstance(each, Text)):
            if text.get_text() == ax.get_title("left"):
                _fold_title(text, ax.bbox.width * (0.7 if ax.get_title("right") else 1))


def _fold_legend(figure: Figure, legend: Any) -> None:
    entries: Any = legend.legend_handles, [text.get_text() for text in legend.get_texts()]
    box, title, rows = legend.get_window_extent(), legend.get_title().get_text(), 1
    place: Any = f"outside {'upper' if box.y0 > figure.bbox.height / 2 else 'lower'} center"
    while legend.get_window_extent().width > figure.bbox.width and rows < len(entries[0]):
        legend.remove()
        columns = -(-len(entries[0]) // (rows := rows + 1))
        legend = figure.legend(*entries, loc=place, ncols=columns, title=title)
    growth = (legend.get_window_extent().height - box.height) / figure.dpi
    figure.set_figheight(figure.get_figheight() + growth)


def _fold_title(label: Text, pixels: float) -> None:
    """Break a title between its words, outside any formula, until it is this narrow."""
    lines = [""]
    for word in re.findall(r"(?:\\.|\$.*?\$|\S)+", label.get_text()):
        label.set_text(longer := f"{lines[-1]} {word}".strip())
        fits = not lines[-1] or label.get_window_extent().width <= pixels
        lines[-1:] = [longer] if fits else [lines[-1], word]
    label.set_text("\n".join(lines))


def save_figure(figure: Figure, stem: Path, caption: str) -> None:
    """As PNG and PDF from one layout, which costs as much as a drawing; and any data as netCDF."""
    engine, dpi = figure.get_layout_engine(), figure.dpi
    if engine:
        figure.dpi = mpl.rcParams["savefig.dpi"] if mpl.rcParams["savefig.dpi"] != "figure" else dpi
        engine.execute(figure)
    with mpl.rc_context({"figure.constrained_layout.use": False, "figure.autolayout": False}):
        figure.set_layout_engine(None)
        # Without a date, the same figure is the same file.
        for suffix, metadata in (("png", {"Software": None}), ("pdf", {"CreationDate": None})):
            with atomic_write(f"{stem}.{suffix}") as draft:
                figure.savefig(draft, metadata=metadata)
    figure.dpi = dpi
    if engine:
        figure.set_layout_engine(engine)
    if numbers := figure_numbers(figure):
        numbers.attrs["caption"] = caption.encode(errors="backslashreplace").decode()
        # The classic form is quick to write. A lock, or `to_netcdf`, would load Dask's scheduler.
        with (
            atomic_write(f"{stem}.nc") as draft,
            ScipyDataStore(str(draft), "w", lock=False) as store,
        ):
            numbers.dump_to_store(store)
