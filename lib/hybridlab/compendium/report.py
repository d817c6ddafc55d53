"""What a notebook hands in: figures, tables and rows of the scorecard."""

import json
import math
import os
import sys
import textwrap
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hybridlab.arrays import Evidence
from hybridlab.compendium.style import as_text, use_style
from hybridlab.errors import InputError, check_choice
from hybridlab.files import atomic_write, bundled
from hybridlab.laboratory.files import CHANGED_VARIABLE, OUT_VARIABLE, write_csv

# Other values of these still make the paper's case: it states no seed, and its records are either.
FREE = ("seed", "records")
NO_VERDICT = "no verdict: this is not the paper's case"


class Rule(NamedTuple):
    """When our number agrees with the paper's."""

    text: str
    holds: Callable[[float, Any], bool]  # of (ours, theirs)


AT_MOST = Rule("at most", lambda ours, theirs: ours <= theirs)
AT_LEAST = Rule("at least", lambda ours, theirs: ours >= theirs)


def within(percent: float) -> Rule:
    return Rule(
        f"within {percent:g} %", lambda ours, theirs: abs(ours / theirs - 1) <= percent / 100
    )


def require(condition: object, message: str) -> None:
    """Refuse parameters that do not go together, in the notebook's own names and units."""
    if not condition:
        raise InputError(message)


class Report:
    """Shows a notebook's results, and saves them when `hybridlab reproduce` runs it.

    Run any other way, it writes nothing, so trying things out never touches the reference figures.
    `name` is the notebook's, such as `"buckling/campaign"`.

    Attributes
    ----------
    changed
        The notebook's parameters that differ from those of the reference run, by name. They are
        read from its own variables, so it is all one whether Papermill or a reader set them.
    """

    def __init__(self, name: str) -> None:
        use_style()
        out = os.environ.get(OUT_VARIABLE)
        self._path = Path(out, f"{name}.json") if out else None
        self._content: dict[str, Any] = {"figures": {}, "tables": {}, "scores": []}
        variables = sys._getframe(1).f_globals
        reference = _reference_run(name, variables.get("records") == "paper")
        self._reference = {row["quantity"]: row["ours"] for row in reference.get("scores", ())}
        defaults = reference.get("parameters", {})
        # Where there is no reference to compare with, the runner's word is taken.
        self.changed = {
            key: variables[key]
            for key in [*defaults, *os.environ.get(CHANGED_VARIABLE, "").split()]
            if key in variables and not (key in defaults and _same(variables[key], defaults[key]))
        }

    def is_papers_case(self, *parameters: str) -> bool:
        """Whether these parameters, or all but the seed and the records' edition, are unchanged."""
        return not any(key in parameters if parameters else key not in FREE for key in self.changed)

    def figure(self, name: str, figure: Figure, caption: str, *, source: str = "") -> None:
        """Show a figure. `source` is printed on it: the kind of evidence, and any record."""
        if source:
            _print_source(figure, source)
        if self._path:
            _save_figure(figure, self._path.with_name(name))
        self._content["figures"][name] = caption
        self._save()
        if self._path and "inline" in plt.get_backend():  # show the file, and draw no third time
            from IPython.display import Image, display

            plt.close(figure)
            width = round(figure.get_figwidth() * figure.dpi)
            display(Image(filename=self._path.with_name(f"{name}.png"), width=width))
        plt.show()

    def table(self, name: str, table: pd.DataFrame, caption: str, digits: int | None = 2) -> None:
        """Print a table to `digits` decimals, or with None only save it, as in `score`."""
        missing = table.isna() | table.isin([np.inf, -np.inf])  # these cells are left empty
        table = table.mask(missing) if missing.any(axis=None) else table
        if self._path:
            cells = table.round(max(3, digits or 0)).astype(str).mask(missing, "")
            write_csv(self._path.with_name(f"{name}.csv"), [list(table.columns), *cells.to_numpy()])
        self._content["tables"][name] = caption
        self._save()
        if digits is not None:
            if self.changed:
                others = ", ".join(self.changed)
                print(f"Not the reference run: this table was made after changing {others}.")
            print(table.to_string(index=False, na_rep="", float_format=f"{{:.{digits}f}}".format))

    def score(
        self,
        quantity: str,
        theirs: float | str,
        ours: Any,
        evidence: Evidence,
        rule: Rule,
        *,
        digits: int | None = 2,
        note: str = "",
        depends_on: Collection[str] = (),
    ) -> None:
        """Compare a number with the paper's, and print it to `digits` decimals.

        A verdict is given only for the paper's case: `is_papers_case(*depends_on)`. A changed run
        shows its number beside that of the reference run. NaN or None means that it has none.

        For a claim that the paper makes in words, `theirs` is a short text such as `"evident"`, and
        the rule says how we read it: `Rule("over 1 mm", lambda ours, theirs: ours > 1)`.

        With `digits=None` the row goes to the scorecard unprinted: that is for numbers that depend
        on the processor's rounding, which nbval could not compare.
        """
        check_choice("evidence", evidence, ("formula", "emulated", "measured"))
        ours = math.nan if ours is None else float(ours)
        judged, found = self.is_papers_case(*depends_on), math.isfinite(ours)
        agrees = found and rule.holds(ours, theirs)
        form = ".4g" if digits is None and abs(ours) < 1e4 else f".{digits or 0}f"
        row = {
            "quantity": quantity,
            "theirs": theirs if isinstance(theirs, str) else f"{theirs:g}",
            "ours": format(ours, form) if found else "none",
            "reference": self._reference.get(quantity, "") if self.changed else "",
            "evidence": evidence,
            "rule": rule.text,
            "agrees": ("yes" if agrees else "no") if judged else "",
            "note": note,
        }
        self._content["scores"].append(row)
        self._save()
        if digits is not None or self.changed:
            beside = f", reference run {row['reference']}" if row["reference"] else ""
            verdict = f"{'agrees' if agrees else 'MISSES'}: {rule.text}"
            published = f"theirs {row['theirs']}, " if judged else ""
            print(
                f"{quantity}: {published}ours {row['ours']}{beside} "
                f"({evidence}; {verdict if judged else NO_VERDICT})"
            )

    def _save(self) -> None:
        if self._path:
            with atomic_write(self._path) as draft:
                draft.write_text(json.dumps(self._content), encoding="utf-8")


def _same(value: Any, stored: Any) -> bool:
    """Whether a parameter equals its stored form, in which a tuple or an array is a list."""
    try:
        return json.loads(json.dumps(value, default=lambda array: array.tolist())) == stored
    except (AttributeError, TypeError, ValueError):
        return repr(value) == stored


def _print_source(figure: Figure, source: str) -> None:
    """As plain text in the lower right corner, on as many lines as the figure's width needs."""
    label = figure.supxlabel("", x=0.995, ha="right", fontsize=8, color="#555555")
    if len(source) > 500:  # a record's name can be of any length
        source = f"{source[:250]}…{source[-250:]}"
    lines, width = source.splitlines(), len(source)
    while width:
        wrapped = (textwrap.fill(line, width, break_on_hyphens=False) for line in lines)
        label.set_text(as_text("\n".join(wrapped)))
        overflow = label.get_window_extent().width / (0.97 * figure.bbox.width)
        width = int(width / overflow) if overflow > 1 else 0


def _save_figure(figure: Figure, stem: Path) -> None:
    """As PNG and PDF, from one layout: working it out costs as much as drawing the figure."""
    engine, dpi = figure.get_layout_engine(), figure.dpi
    if engine:
        figure.dpi = plt.rcParams["savefig.dpi"] if plt.rcParams["savefig.dpi"] != "figure" else dpi
        engine.execute(figure)
    with plt.rc_context({"figure.constrained_layout.use": False, "figure.autolayout": False}):
        figure.set_layout_engine(None)
        # Without a date, the same figure is the same file.
        for suffix, metadata in (("png", {"Software": None}), ("pdf", {"CreationDate": None})):
            with atomic_write(f"{stem}.{suffix}") as draft:
                figure.savefig(draft, metadata=metadata)
    figure.dpi = dpi
    if engine:
        figure.set_layout_engine(engine)


def _reference_run(name: str, papers_records: bool) -> dict[str, Any]:
    """The run record behind the project's own figures. A reader's new notebook has none."""
    path = bundled("figures", f"{name}.json")
    if papers_records and (edition := path.parent / "paper-records" / path.name).is_file():
        path = edition
    return json.loads(path.read_bytes()) if path.is_file() else {}
