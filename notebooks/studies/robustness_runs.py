"""How often each emulated verdict holds: the notebooks run again at other seeds and assumptions."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

import pandas as pd

from hybridlab.compendium.in_process import run_cells
from hybridlab.compendium.report import Rule
from hybridlab.files import bundled

SEEDS = range(20)
# What the papers leave open, with our default first. Every combination is run.
DEVICE = {"capacity_kN": (23.0, 18.0, 13.0), "window": ("whole", "strong")}
EARTHQUAKE = DEVICE | {"component": (1, 2)}
SPECIMEN = {"bow_mm": (0.03, 0.01, 0.1), "scatter_percent": (0.2, 1.0)}
ASSUMPTIONS: dict[tuple[str, str], Mapping[str, tuple]] = {
    ("buckling/plate_tests", "bundled"): SPECIMEN,
    ("buckling/campaign", "bundled"): SPECIMEN | {"estimation": ("likelihood", "leave-one-out")},
    ("damper/harmonic", "bundled"): DEVICE,
    ("damper/validation", "bundled"): EARTHQUAKE,
    ("damper/validation", "paper"): EARTHQUAKE,
    ("damper/rths", "bundled"): EARTHQUAKE,
    ("damper/rths", "paper"): EARTHQUAKE,
    ("studies/journal", "bundled"): EARTHQUAKE,
    ("studies/journal", "paper"): EARTHQUAKE,
}


def settings(notebook: str, records: str, varied: str) -> Iterator[dict[str, Any]]:
    """The parameters of each run that varies the `"seed"`, or an `"assumption"`."""
    grid = {"seed": SEEDS} if varied == "seed" else ASSUMPTIONS[notebook, records]
    for values in product(*grid.values()):
        yield dict(zip(grid, values, strict=True))


def rerun(notebook: str, records: str, parameters: Mapping[str, Any]) -> pd.DataFrame:
    """Run a notebook's own cells in this process, without its drawings.

    Returns its emulated scores by quantity: `theirs`, `ours`, and whether the paper's number
    `agrees` under the notebook's rule.
    """
    scores: dict[str, tuple] = {}

    def score(name: str, theirs: Any, ours: Any, evidence: str, rule: Rule, **_: Any) -> None:
        if evidence == "emulated":
            ours = float("nan" if ours is None else ours)
            scores[name] = theirs, ours, bool(rule.holds(ours, theirs))

    def listen(variables: dict[str, Any]) -> None:
        if report := variables.get("report"):
            report.score = score
            report.figure = report.table = lambda *_, **__: None

    edition = {"records": records} if records == "paper" else {}
    run_cells(notebook, {**edition, **parameters}, drawings=False, after_cell=listen)
    return pd.DataFrame.from_dict(scores, "index", columns=["theirs", "ours", "agrees"])


def stored_runs() -> pd.DataFrame:
    """What `rebuild_robustness.py` found: a row for each quantity and what was varied."""
    table = pd.read_csv(bundled("data", "robustness.csv"), dtype={"theirs": str, "agreed": str})
    return table.assign(ours=[list(map(float, text.split())) for text in table.ours])
