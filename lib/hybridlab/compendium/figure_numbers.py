"""The numbers that a figure shows, read from what is drawn on its axes."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection, QuadMesh
from matplotlib.colors import to_hex
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from matplotlib.path import Path

from hybridlab.compendium.labels import described, identifier, plain


class Series(NamedTuple):
    artist: Any
    kind: str
    points: Any  # rows of x and y, with NaN between a curve's pieces
    colour: Any = None
    values: Any = None  # what the colour of each point stands for


def data_axes(figure: Figure) -> list[Any]:
    """Those with scales: neither a schematic nor a colour bar."""
    everywhere = [each for ax in figure.axes for each in (ax, *ax.child_axes)]
    return [
        ax
        for ax in everywhere
        if isinstance(ax, Axes) and ax.axison and ax.get_label() != "<colorbar>"
    ]


def axis_label(ax: Any, axis: str) -> str:
    """Its own, or else that of a panel which shares the axis, or stands in its column or row."""

    def span(panel: Any) -> Any:
        return getattr(panel.get_subplotspec(), "colspan" if axis == "x" else "rowspan", panel)

    shared = getattr(ax, f"get_shared_{axis}_axes")().get_siblings(ax)
    in_line = [each for each in data_axes(ax.figure) if span(each) == span(ax)]
    labels = (getattr(each, f"get_{axis}label")() for each in (ax, *shared, *in_line))
    return next(filter(None, labels), "")


def figure_numbers(figure: Figure) -> xr.Dataset:
    """A variable for each curve, named by its panel and its legend, over a coordinate `NAME_x`.

    A line across a panel is one number. A schematic gives an empty Dataset.
    """
    panels = {ax: list(_series(ax)) for ax in data_axes(figure)}
    # A figure's own legend serves all panels, and an empty stand-in gives a contour its entry.
    labelled = [each for drawn in panels.values() for each in drawn if _label(each.artist)]
    named = [each for each in labelled if figure.legends or not len(each.points)]
    variables: dict[str, Any] = {}
    for number, (ax, drawn) in enumerate(panels.items()):
        title = plain(ax.get_title("left") or ax.get_title())
        lettered = re.match(r"\((\w)\)", title)
        panel = lettered[1] if lettered else f"panel{number + 1}" * (len(panels) > 1)
        scales = [_scale(ax, axis) for axis in "xy"]
        for series in (each for each in drawn if len(each.points)):
            twins = {_label(each.artist) for each in named if _look(each) == _look(series)}
            label = _label(series.artist) or (twins.pop() if len(twins) == 1 else "")
            # The numbers in a label, as in "OCP-NN, 3.2 %", would change the name from run to run.
            words = re.sub(r"(?<=[A-Za-z]), \d.*|: .*", "", label) or series.kind
            name = identifier(
                f"{panel} {series.artist.get_gid() or ''} {words}".removesuffix(" x"), variables
            )
            about = {"label": label, "drawn_as": series.kind, "panel": title}
            x, y = np.ma.filled(np.ma.asarray(series.points, float), np.nan).T
            transform = series.artist.get_transform()
            in_data = transform.contains_branch_seperately(ax.transData)
            if series.kind in ("line", "area") and not all(in_data):
                for values, scale, is_data in zip((x, y), scales, in_data, strict=True):
                    if is_data and series.kind == "line":
                        kept = values[0] if np.ptp(values) == 0 else values
                        variables[name] = [f"{name}_point"] * np.ndim(kept), kept, scale | about
                continue
            variables[f"{name}_x"] = f"{name}_x", x, scales[0]
            variables[name] = f"{name}_x", y, scales[1] | about
            if series.values is not None:
                bar = series.artist.colorbar
                scale = described(bar.long_axis.get_label_text() if bar else "colour")
                values = np.ma.filled(np.ma.ravel(series.values).astype(float), np.nan)
                variables[f"{name}_value"] = f"{name}_x", values, scale
    return xr.Dataset(variables)


def _label(artist: Any) -> str:
    """The legend's words for it, or for the bars or error bars that it is a part of."""
    groups = [each for each in artist.axes.containers if artist in each.get_children()]
    labels = (each.get_label() or "_" for each in (artist, *groups))
    return next((plain(label) for label in labels if not label.startswith("_")), "")


def _look(series: Series) -> tuple[str, bool]:
    colour = "" if series.colour is None else to_hex(series.colour)
    return colour, series.kind in ("line", "contour")


def _scale(ax: Any, name: str) -> dict[str, str]:
    """The axis's quantity, and the words at its ticks if it has categories."""
    axis, scale = getattr(ax, f"{name}axis"), described(axis_label(ax, name))
    places = axis.get_majorticklocs()
    words = [plain(str(word)) for word in axis.get_major_formatter().format_ticks(places)]
    if any(re.search("[A-Za-z]{2}", word) for word in words) and axis.get_scale() == "linear":
        scale = described(getattr(ax, f"get_{name}label")() or "category")
        scale["ticks"] = "; ".join(
            f"{at:g}: {word}" for at, word in zip(places, words, strict=True)
        )
    return scale if scale["long_name"] else {}  # an axis with no label states no unit


def _series(ax: Any) -> Iterator[Series]:
    for line in ax.lines:
        kind = "points" if line.get_linestyle() == "None" else "line"
        yield Series(line, kind, line.get_xydata(), line.get_color())
    for each in ax.collections:
        filled = len(each.get_facecolor()) > 0
        colour = next(iter(each.get_facecolor() if filled else each.get_edgecolor()), None)
        if isinstance(each, PathCollection) or len(each.get_offsets()) > 1:
            yield Series(each, "points", each.get_offsets(), colour, each.get_array())
        elif isinstance(each, QuadMesh):
            field: Any = each.get_array()
            corners: Any = each.get_coordinates()
            cells = field.shape[:2] != corners.shape[:2]
            centres = (corners[1:, 1:] + corners[:-1, :-1]) / 2 if cells else corners
            yield Series(
                each, "field", centres.reshape(-1, 2), None, field if field.ndim == 2 else None
            )
        elif isinstance(each, ContourSet) and len(each.get_paths()) > 1:
            pieces = [_joined([path]) for path in each.get_paths()]
            layers: Any = each.get_array()
            levels = np.repeat(layers, [len(piece) for piece in pieces])
            yield Series(each, "contours", np.vstack(pieces), None, levels)
        else:
            yield Series(each, "area" if filled else "line", _joined(each.get_paths()), colour)
    bars = [each for each in ax.containers if hasattr(each, "datavalues") and len(each)]
    for group in bars:
        boxes = np.array([bar.get_bbox().extents for bar in group])
        middles, upright = (boxes[:, :2] + boxes[:, 2:]) / 2, group.orientation == "vertical"
        middles[:, int(upright)] = group.datavalues
        yield Series(group[0], "bars", middles, group[0].get_facecolor())
    for patch in ax.patches:
        if not any(patch in group for group in bars):
            points = patch.get_patch_transform().transform(patch.get_path().vertices)
            yield Series(patch, "area", points, patch.get_facecolor())
    for image in (each for each in ax.images if each.get_array().ndim == 2):
        (rows, columns), (left, right, foot, top) = image.get_array().shape, image.get_extent()
        y = np.linspace(*((top, foot) if image.origin == "upper" else (foot, top)), 2 * rows + 1)
        grid = np.meshgrid(np.linspace(left, right, 2 * columns + 1)[1::2], y[1::2])
        yield Series(image, "field", np.reshape(grid, (2, -1)).T, None, image.get_array())


def _joined(paths: list[Any]) -> Any:
    """The vertices of all the paths, with a row of NaN between their pieces."""
    whole: Any = Path.make_compound_path(*paths)
    starts = np.flatnonzero(np.equal(whole.codes, Path.MOVETO))[1:]
    return np.insert(whole.vertices, starts, np.nan, axis=0)
