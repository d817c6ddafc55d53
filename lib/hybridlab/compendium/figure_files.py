"""A figure's files: its PNG and PDF, and its numbers."""

from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from xarray.backends import ScipyDataStore

from hybridlab.compendium.figure_numbers import data_axes, figure_numbers
from hybridlab.compendium.style import WIDTH
from hybridlab.files import atomic_write


def fit_to_style(figure: Figure) -> None:
    """Scale a data figure to the style's width, and fold a legend that is then too wide."""
    if not data_axes(figure):  # a schematic's boxes fit their words at one size alone
        return
    figure.set_size_inches(figure.get_size_inches() * mpl.rcParams["figure.figsize"][0] / WIDTH)
    for legend in list(figure.legends):
        entries: Any = legend.legend_handles, [text.get_text() for text in legend.get_texts()]
        side = "upper" if legend.get_window_extent().y0 > figure.bbox.height / 2 else "lower"
        title, rows = legend.get_title().get_text(), 1
        while legend.get_window_extent().width > figure.bbox.width and rows < len(entries[0]):
            legend.remove()
            columns = -(-len(entries[0]) // (rows := rows + 1))
            place: Any = f"outside {side} center"
            legend = figure.legend(*entries, loc=place, ncols=columns, title=title)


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
        # The classic form is quick to write, and `to_netcdf` would load any Dask that is there.
        with atomic_write(f"{stem}.nc") as draft, ScipyDataStore(str(draft), "w") as store:
            numbers.dump_to_store(store)
