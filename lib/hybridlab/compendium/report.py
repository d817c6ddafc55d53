"""What a notebook hands in: figures, tables and rows of the scorecard."""

import json
import math
import os
import sys
import textwrap
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import Image, display
from joblib import Memory
from matplotlib.figure import Figure

from hybridlab.arrays import Evidence
from hybridlab.compendium.figure_files import fit_to_style, save_figure
from hybridlab.compendium.job import (
    CHANGED_VARIABLE,
    OUT_VARIABLE,
    SHARED_VARIABLE,
    SHOWN_VARIABLE,
    STYLE_VARIABLE,
)
from hybridlab.compendium.labels import settings
from hybridlab.compendium.style import as_text, use_style
from hybridlab.errors import InputError, check_choice
from hybridlab.files import bundled
from hybridlab.laboratory.files import write_csv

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
        read from its own variables, so it is all one whether the runner or a reader set them.
    """

    def __init__(self, name: str) -> None:
        self._style = Path(style) if (style := os.environ.get(STYLE_VARIABLE)) else None
        use_style(self._style)
        out = os.environ.get(OUT_VARIABLE)
        self._path = Path(out, f"{name}.json") if out else None
        self._shown = os.environ.get(SHOWN_VARIABLE)
        self._values: dict[str, Any] = {"tables": {}, "scores": {}}  # unrounded, for a comparison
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

    def once(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """The function, but with its results shared among the runs of a comparison.

        They must depend on nothing but its arguments, and be fit for `pickle`.
        """
        return Memory(os.environ.get(SHARED_VARIABLE), verbose=0).cache(function)

    def figure(self, name: str, figure: Figure, caption: str, *, source: str = "") -> None:
        """Show a figure, and save it with its numbers.

        `source` is the kind of evidence, and any record. It is printed on the figure with any
        parameters that were changed; under a user's style, both go to the caption.
        """
        changes = f"Changed: {settings(self.changed)}" if self.changed else ""
        lines = [line.rstrip(".") if changes else line for line in (source, changes) if line]
        whole = " ".join([caption, *(f"{line.rstrip('.')}." for line in lines)])
        if self._style:
            fit_to_style(figure)
        elif lines:
            _print_source(figure, (". " if len(source + changes) < 90 else "\n").join(lines))
        self._content["figures"][name] = whole if self._style else caption
        self._save()
        if not self._path:
            return plt.show()
        stem = self._path.with_name(name)
        if self._shown is None:
            save_figure(figure, stem, whole)
        plt.close(figure)
        if self._shown is None:  # show the file, and draw no third time
            width = round(figure.get_figwidth() * figure.dpi)
            display(Image(filename=f"{stem}.png", width=width))
        elif {name, "*"} & set(self._shown.split()):  # it is drawn once its neighbours are known
            look = {key: plt.rcParams[key] for key in plt.rcParams if key != "backend"}
            Path(f"{stem}.figure").write_bytes(cloudpickle.dumps((figure, look, whole)))

    def table(self, name: str, table: pd.DataFrame, caption: str, digits: int | None = 2) -> None:
        """Print a table to `digits` decimals, or with None only save it, as in `score`."""
        missing = table.isna() | table.isin([np.inf, -np.inf])  # these cells are left empty
        table = table.mask(missing) if missing.any(axis=None) else table
        if self._path:
            cells = table.round(max(3, digits or 0)).astype(str).mask(missing, "")
            write_csv(self._path.with_name(f"{name}.csv"), [list(table.columns), *cells.to_numpy()])
        self._content["tables"][name], self._values["tables"][name] = caption, table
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
        self._values["scores"][quantity] = row | {"value": ours if found else math.nan}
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
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.write_text(json.dumps(self._content), encoding="utf-8")
            if self._shown is not None:
                self._path.with_suffix(".values").write_bytes(cloudpickle.dumps(self._values))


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


def _reference_run(name: str, papers_records: bool) -> dict[str, Any]:
    """The run record behind the project's own figures. A reader's new notebook has none."""
    path = bundled("figures", f"{name}.json")
    if papers_records and (edition := path.parent / "paper-records" / path.name).is_file():
        path = edition
    return json.loads(path.read_bytes()) if path.is_file() else {}
