"""The page for a referee: each claim, with the scorecard's rows that bear on it."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from pages import figure, papers_number

from hybridlab.compendium.gallery import EDITIONS, scorecard_link
from hybridlab.compendium.run_record import read_records

RECORDS = {"paper": " (the paper's records)", "bundled": " (stand-ins)", "": ""}
HOLDS = {"seed": "Holds over seeds", "assumption": "Holds over assumptions"}


def claims_page(root: Path, notebooks: str) -> str:
    """The words are in `claims.toml`. Every number and verdict is read from the stored results."""
    text = tomllib.loads((root / "book/claims.toml").read_text("utf-8"))
    scores, summary, sections = scorecard(root), [], []
    unused = set(scores.index[scores.paper != "studies"])
    for paper in text["paper"]:
        sections += [f"## {paper['title']}", paper["text"]]
        summary.append([f"**{paper['title']}**", "", "", "", ""])
        for number, claim in enumerate(paper["claim"], 1):
            label = f"{paper['name']}-claim-{number}"
            rows = scores[(scores.notebook + ": " + scores.quantity).str.match(claim["scores"])]
            if rows.empty:
                raise SystemExit(f"No stored result bears on the claim {claim['title']!r}")
            unused -= set(rows.index)
            evidence = ", ".join(rows.evidence.unique())
            summary.append([f"[{claim['title']}](#{label})", *verdict(claim, rows), evidence])
            sections += [f"({label})=\n### {claim['title']}", *section(root, claim, rows)]
    if unused:  # a miss must not escape the referee for want of a claim
        raise SystemExit(f"No claim covers {scores.quantity[sorted(unused)].tolist()}")
    summary = table(["Claim", "Reproduces?", *HOLDS.values(), "Evidence"], summary)
    return "\n\n".join([text["opening"], summary, text["reading"], notebooks, *sections]) + "\n"


def scorecard(root: Path) -> pd.DataFrame:
    """With how often each row agrees when its `seed` or an `assumption` is varied."""
    scores = pd.read_csv(root / "figures/scorecard.csv", dtype=str, keep_default_na=False)
    reruns = pd.read_csv(root / "data/robustness.csv", dtype=str)
    agreed = reruns.set_index(["notebook", "records", "quantity", "varied"]).agreed
    for varied in ("seed", "assumption"):
        scores[varied] = [
            agreed.get((row.notebook, row.records or "bundled", row.quantity, varied), "")
            for row in scores.itertuples()
        ]
    return scores


def verdict(claim: dict[str, Any], rows: pd.DataFrame) -> list[str]:
    """Whether it reproduces, and the shares of the seeds and of the assumptions that agree.

    It is "Yes" only if every row agrees. The claim's own words can only weaken that.
    """
    agrees = rows.agrees == "yes"
    word = claim.get("at_best", "Yes") if agrees.all() else "Partly" if agrees.any() else "No"
    count = f", {agrees.sum()} of {len(rows)}" if len(rows) > 1 else ""
    if (own := rows.records == "paper").any():  # the reruns are those on the paper's own records
        count += f" ({agrees[own].sum()} of {own.sum()} on its own records)" * (not agrees.all())
        rows = rows[rows.records != "bundled"]
    proviso = f"; {claim['proviso']}" if "proviso" in claim else ""
    reruns = ("".join(rows[varied]) for varied in ("seed", "assumption"))
    shares = [f"{100 * runs.count('y') // len(runs)} %" if runs else "" for runs in reruns]
    return [f"**{word}**{count}{proviso}", *shares]


def section(root: Path, claim: dict[str, Any], rows: pd.DataFrame) -> Iterator[str]:
    yield claim["text"]
    cells = pd.DataFrame(
        {
            "Quantity": rows.quantity + rows.records.map(RECORDS),
            "Theirs": rows.theirs,
            "Ours": rows.ours,
            "Agrees": rows.agrees.replace("no", "**no**") + ": " + rows.rule,
            **{heading: rows[varied].map(count_agreements) for varied, heading in HOLDS.items()},
        }
    )
    cells = cells.loc[:, (cells != "").any()]
    yield table(list(cells), cells.to_numpy().tolist())
    runs = dict.fromkeys(zip(rows.notebook, rows.records, strict=True))
    links = [f"[{n}{EDITIONS.get(r, '')}](figures/{scorecard_link(n, r)})" for n, r in runs]
    yield f"These numbers are from {'; '.join(links)}."
    for name in claim.get("tables", ()):
        stored = pd.read_csv(root / f"figures/{name}.csv", dtype=str, keep_default_na=False)
        yield table(list(stored), stored.to_numpy().tolist())
    for name in claim["figures"]:
        yield stored_figure(root / "figures", name)


def stored_figure(folder: Path, name: str) -> str:
    """With the caption that its notebook gave it."""
    path = folder / name
    captions = {
        key: text for run in read_records(path.parent) for key, text in run["figures"].items()
    }
    return figure(f"figures/{name}.png", papers_number(path.name), captions[path.name])


def count_agreements(runs: str) -> str:
    return f"{runs.count('y')} of {len(runs)}" if runs else ""


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        f"| {' | '.join(re.sub('[|]', '∣', cell) for cell in line)} |" for line in lines
    )
