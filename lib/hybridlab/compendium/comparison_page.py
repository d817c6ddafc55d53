"""A comparison's page. Its template escapes every text, so a user's stays text."""

import base64
import io
import json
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
    paths = [each.job.file(".json") for each in shown if not each.cause]
    records = [json.loads(path.read_bytes()) for path in paths if path.exists()]
    for kind in ("figures", "tables"):
        for name in dict.fromkeys(name for record in records for name in record[kind]):
            captions = [record[kind][name] for record in records if name in record[kind]]
            cells = []
            for each in shown:
                png = each.job.file(".json").with_name(f"{name}.png")
                cell: dict[str, Any] = {"case": _case(each, varied), "cause": each.cause}
                if kind == "figures" and png.exists():
                    cell["picture"] = _picture(png, 1000)
                elif kind == "tables" and name in each.tables:
                    cell["table"] = (
                        each.tables[name].astype(object).map(_number, "ignore").fillna("")
                    )
                files = [png.with_suffix(suffix) for suffix in (".png", ".pdf", ".nc", ".csv")]
                cell["links"] = {file.suffix[1:]: links[file] for file in files if file in links}
                cells.append(cell)
            if any("picture" in cell or "table" in cell for cell in cells):
                caption = captions[0] if len(set(captions)) == 1 else ""
                yield {"name": name, "kind": kind, "caption": caption, "cells": cells}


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
        if len(values) > 1:
            text += f" ± {_number(float(f'{values.std(ddof=1):.2g}') * (np.ptp(values) > 0))}"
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
