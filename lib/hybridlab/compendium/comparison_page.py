"""A comparison's page. Its template escapes every text, so a user's stays text."""

import base64
import io
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from jinja2 import Template
from PIL import Image

from hybridlab.compendium.comparison_data import Outcome
from hybridlab.compendium.comparison_plan import Plan
from hybridlab.compendium.labels import brief, settings


def page(
    plan: Plan,
    outcomes: Sequence[Outcome],
    data: xr.Dataset,
    scores: Mapping[str, Path],
    files: Mapping[Path, Path] | None = None,
) -> str:
    """It holds its pictures. Given the folder's `files`, it is a whole page, and links them."""
    links = {path: place.as_posix() for place, path in (files or {}).items()}
    sections = []
    for notebook in plan.notebooks:
        runs = [each for each in outcomes if each.run.notebook is notebook]
        shown = [each for each in runs if each.run.shown]
        varied = [name for name in plan.varied if name in notebook.defaults]
        seeds = [] if "seed" in varied else plan.axes(notebook).get("seed", [])
        own = data.filter_by_attrs(notebook=notebook.name, score=lambda name: name is not None)
        sections.append(
            {
                "name": notebook.name,
                "meanings": {name: notebook.meanings[name] for name in varied},
                "seeds": seeds,
                "columns": len(plan.varied[varied[0]]) if varied else 1,
                "grid": len(varied) > 1,
                "items": list(_items(shown, varied, links)),
                "scores": [
                    (score.attrs, _cells(score, shown, runs, varied)) for score in own.values()
                ],
                "cases": [_case(each, varied) or "All seeds" for each in shown],
                "plot": notebook.name in scores and _picture(scores[notebook.name], 1500),
                "failed": [(settings(each.run.values), each.cause) for each in runs if each.cause],
                "warned": [(settings(e.run.values), text) for e in runs for text in e.warnings],
            }
        )
    fixed = settings(dict(plan.fixed) | ({"records": "paper"} if plan.records == "paper" else {}))
    template = Template(Path(__file__).with_suffix(".html").read_text("utf-8"), autoescape=True)
    return template.render(plan=plan, fixed=fixed, sections=sections, whole=files is not None)


def _case(outcome: Outcome, varied: Sequence[str]) -> str:
    return settings({name: outcome.run.values[name] for name in varied})


def _items(
    shown: Sequence[Outcome], varied: Sequence[str], links: Mapping[Path, str]
) -> Iterator[dict[str, Any]]:
    """Each figure and table, with a cell for each case. The first parameter runs along a row."""
    shown = sorted(shown, key=lambda each: [each.run.place[name] for name in varied[::-1]])
    records: list[dict[str, Any]] = [
        json.loads(path.read_bytes()) if path.exists() and not each.cause else {}
        for each in shown
        for path in [each.job.file(".json")]
    ]
    for kind in ("figures", "tables"):
        for name in dict.fromkeys(name for record in records for name in record.get(kind, ())):
            captions = [record.get(kind, {}).get(name, "") for record in records]
            cells: list[dict[str, Any]] = [
                _made(each, name, links) | {"case": _case(each, varied), "caption": caption}
                for each, caption in zip(shown, captions, strict=True)
            ]
            common = set(filter(None, captions))
            if {name, "*"} & set(shown[0].run.shown):
                wide = any(len(cell["table"].columns) > 5 for cell in cells if "table" in cell)
                width = 45 if wide else 18 if kind == "figures" else 26  # em, at the least
                caption = common.pop() if len(common) == 1 else ""
                title = re.sub(
                    r"^fig0?(\d)", r"Fig. \1", re.sub(r"^table0?(\d)", r"Table \1", name)
                )
                yield {"name": title, "width": width, "caption": caption, "cells": cells}


def _made(outcome: Outcome, name: str, links: Mapping[Path, str]) -> dict[str, Any]:
    """A run's figure or table of this name, and the links to its files."""
    png = outcome.job.file(".json").with_name(f"{name}.png")
    files = [png.with_suffix(suffix) for suffix in (".png", ".pdf", ".nc", ".csv")]
    cell: dict[str, Any] = {"links": {f.suffix[1:]: links[f] for f in files if f in links}}
    if png.exists():
        cell["picture"] = _picture(png, 1000)
    elif name in outcome.tables:
        cell["table"] = outcome.tables[name].astype(object).map(_number, "ignore").fillna("")
    return cell | {"cause": outcome.cause}


def _cells(
    score: xr.DataArray, shown: Sequence[Outcome], runs: Sequence[Outcome], varied: Sequence[str]
) -> list[dict[str, str]]:
    """In each case, the number, what it is a mean of, and the note of its first run."""
    cells = []
    for case in shown:
        own = [each for each in runs if _case(each, varied) == _case(case, varied)]
        rows = [each.scores[score.score] for each in own if score.score in each.scores]
        values = np.array([row["value"] for row in rows if np.isfinite(row["value"])])
        failed = sum(bool(each.cause) for each in own)
        text, basis = "failed" if failed == len(own) else "none", ""
        if len(values):
            text = _number(values.mean())
        if len(values) > 1 and not np.ptp(values):
            basis = f"the same for {len(values)} seeds"
        elif len(values) > 1:
            text += f" ± {_number(float(f'{values.std(ddof=1):.2g}'))}"
            ends = f"{_number(min(values))} to {_number(max(values))}"
            basis = f"mean of {len(values)} seeds, from {ends}"
        if len(own) > len(values) > 0:
            basis += (
                "; " * bool(basis) + f"{len(own) - len(values)} of the {len(own)} gave no value"
            )
        cells.append({"text": text, "basis": basis, "note": rows[0]["note"] if rows else ""})
    return cells


def _number(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"
    return brief(value)


def _picture(path: Path, width: int) -> str:
    """Small enough to stand in a notebook."""
    with Image.open(path) as image:
        small = image.convert("RGBA").reduce(max(image.width // width, 1))
    small.save(file := io.BytesIO(), "png", compress_level=3)
    return base64.b64encode(file.getvalue()).decode()
