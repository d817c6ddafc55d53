"""One look for every figure."""

import logging
from pathlib import Path
from typing import Any

import matplotlib as mpl
import xarray as xr

from hybridlab.errors import InputError

Style = dict[str, Any]

WIDTH = 7.0  # inches: a journal's full text width
FONT = 9.5  # points

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, RED, GREEN, ORANGE, SKY, PURPLE = (
    "#0072B2", "#D55E00", "#009E73", "#E69F00", "#56B4E9", "#CC79A7",
)  # fmt: skip
YELLOW, GREY, INK = "#F5CE3E", "#8C8C8C", "#1A1A1A"

# Lines that mean the same in every figure of the damper paper.
DEVICE: Style = {"color": "#6E6E6E", "linewidth": 1.1, "label": "Emulated device"}
NETWORK: Style = {"color": RED, "linewidth": 0.7, "label": "OCP-NN"}
LUGRE: Style = {
    "color": BLUE,
    "linewidth": 0.6,
    "linestyle": (0, (4, 2)),
    "label": "Constant LuGre",
}


def as_text(name: str) -> str:
    """A user's name for a title or a label: matplotlib would read its dollar signs as a formula."""
    return name.replace("$", r"\$")


def look(own: Path | None = None) -> Any:
    """Matplotlib's settings for print, under those of a user's `own` style file."""
    ours = {
        "font.family": "STIXGeneral",  # comes with matplotlib
        "mathtext.fontset": "stix",
        "font.size": FONT,
        "axes.titlesize": 9.5,
        "axes.titlelocation": "left",
        "axes.linewidth": 0.6,
        "axes.prop_cycle": f"cycler(color={[BLUE, RED, GREEN, ORANGE, SKY, PURPLE]})",
        "lines.linewidth": 1.1,
        "xtick.direction": "in",
        "ytick.direction": "in",
        "xtick.top": True,
        "ytick.right": True,
        "legend.frameon": False,
        "legend.fontsize": 9,
        "figure.figsize": (WIDTH, 3.0),
        "figure.dpi": 110,
        "figure.constrained_layout.use": True,
        "savefig.dpi": 300,
        "pdf.fonttype": 42,
    }
    return ours | (read_style(own) if own else {})


def read_style(path: Path) -> dict[str, Any]:
    """The settings of a style file. Matplotlib itself would only log a line that it cannot use."""

    def refuse(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING:
            raise ValueError(record.getMessage().strip().splitlines()[0])
        return True

    logger = logging.getLogger("matplotlib")
    logger.addFilter(refuse)
    try:
        settings = dict(mpl.rc_params_from_file(path, use_default_template=False))
    except OSError as error:
        raise InputError(f"cannot read the style {path}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{path} is not a Matplotlib style: {error}") from None
    finally:
        logger.removeFilter(refuse)
    settings.pop("backend", None)
    # A larger font must not push anything off the page.
    return {"savefig.bbox": "tight", "savefig.pad_inches": 0.02} | settings


def use_style(own: Path | None = None) -> None:
    """Set matplotlib for print, and xarray for text, which nbval can compare."""
    xr.set_options(display_style="text")
    mpl.rcParams.update(look(own))
