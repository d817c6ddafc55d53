"""Run a notebook's cells in this process: no kernel to start, and its variables to look at."""

import sys
import warnings
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path
from typing import Any
from unittest.mock import patch

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

from hybridlab.compendium.notebooks import code_cells, tags
from hybridlab.errors import check_choice
from hybridlab.files import bundled


@dataclass
class Run:
    """What a notebook defined, drew, printed and warned of."""

    variables: dict[str, Any] = field(default_factory=dict)
    figures: list[Figure] = field(default_factory=list)
    by_cell: dict[str, str] = field(default_factory=dict)  # what each printed, by its id
    warnings: list[str] = field(default_factory=list)

    @property
    def printed(self) -> str:
        return "".join(self.by_cell.values())


def run_cells(
    notebook: str | Path,
    parameters: Mapping[str, Any] | None = None,
    *,
    drawings: bool = True,
    until: str | None = None,
    after_cell: Callable[[dict[str, Any]], object] | None = None,
) -> Run:
    """Run a notebook of plain Python with these `parameters`, as Papermill would set them.

    Parameters
    ----------
    notebook
        One of ours by name, such as `"damper/rths"`, or the `Path` of any. The modules beside it
        can be imported, and the current folder stays the caller's.
    drawings
        If false, the cells tagged `drawing` are left out.
    until
        The id of the last cell to run.
    after_cell
        Called with the notebook's variables after each cell, and may change them.
    """
    path = notebook if isinstance(notebook, Path) else bundled("notebooks", f"{notebook}.ipynb")
    cells = [cell for cell in code_cells(path) if drawings or "drawing" not in tags(cell)]
    ids = [cell.get("id", str(number)) for number, cell in enumerate(cells)]
    if until:
        cells = cells[: ids.index(check_choice("cell", until, ids)) + 1]
    run, others = Run(), set(plt.get_fignums())

    def keep_figures() -> None:
        for number in sorted(set(plt.get_fignums()) - others):
            run.figures.append(plt.figure(number))
            plt.close(number)

    with (
        patch("sys.path", [str(path.parent), *sys.path]),
        patch.object(plt, "show", keep_figures),
        warnings.catch_warnings(record=True, action="always") as caught,
    ):
        for name, cell in zip(ids, cells, strict=False):
            try:
                with redirect_stdout(StringIO()) as printed:
                    exec("".join(cell["source"]), run.variables)
            finally:
                keep_figures()
            run.by_cell[name] = printed.getvalue()
            if "parameters" in tags(cell):
                for key, value in (parameters or {}).items():
                    run.variables[check_choice("parameter", key, run.variables)] = value
            if after_cell:
                after_cell(run.variables)
    run.warnings = [
        str(each.message)
        for each in caught or ()
        if issubclass(each.category, UserWarning | RuntimeWarning)
    ]
    return run
