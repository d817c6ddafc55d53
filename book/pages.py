"""A stored notebook as a page to read: numbered figures, folded code, and nothing to click."""

import json
import re
from base64 import b64decode
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hybridlab.compendium.gallery import EDITION_FOLDERS, scorecard_link
from hybridlab.compendium.notebooks import GROUPS, code_cells, imported_files, tags

Cell = dict[str, Any]

STILL = "The explorer at its default settings."
RUN_IT = """\
This is a picture. To move the controls, [install hybridlab](/README.md), run
`hybridlab lab`, and choose it under *Explore*.
"""
STAND_INS = """\
```{{note}}
This page shows the default run, in which bundled earthquakes stand in for the paper's. The
scorecard has [the run on the paper's own](/figures/{link}), whose numbers and verdicts differ.
```
"""


def make_page(path: Path, source: Path) -> None:
    """Rewrite the copy of a notebook that lies in the book's `source` folder."""
    notebook, group = json.loads(path.read_bytes()), path.parent.name
    cells = [cell for cell in notebook["cells"] if "live-only" not in tags(cell)]
    caption_figures(cells, path, source)
    if group == "explore":
        (still,) = (cell for cell in cells if cell.get("outputs"))
        shown = [text(output["data"]["text/markdown"]) for output in still["outputs"]]
        picture, *rest = sorted(shown, key=lambda part: not part.startswith("```{figure}"))
        title, _, introduction = text(cells[0]["source"]).partition("\n")
        opening = markdown("\n\n".join([title, picture, RUN_IT, introduction, *rest]), "opening")
        cells = [opening, *(cell for cell in cells[1:] if cell is not still)]
    if (source / "figures" / group / EDITION_FOLDERS["paper"] / f"{path.stem}.json").is_file():
        link = scorecard_link(f"{group}/{path.stem}", "paper")
        cells.insert(1, markdown(STAND_INS.format(link=link), "stand-ins"))
    if group == "lessons":
        show_stubs(cells)
    else:
        fold_code(cells)
    notebook["cells"] = [*cells, *module_links(path)]
    path.write_text(json.dumps(notebook), "utf-8")


def caption_figures(cells: list[Cell], path: Path, source: Path) -> None:
    """A figure of a `Report` has that caption. Any other has its cell's metadata `caption`."""
    group, count = path.parent.name, 0
    record = source / "figures" / group / f"{path.stem}.json"
    reported = json.loads(record.read_bytes())["figures"] if group in GROUPS else {}
    prefix = {"lessons": f"Figure {path.name[1]}.", "studies": "Figure "}.get(
        group, "Extra figure "
    )
    for cell in cells:
        names = iter(re.findall(r'report\.figure\(\s*"(\w+)"', text(cell["source"])))
        for output in pictures(cell):
            if name := next(names, ""):
                file, caption = f"figures/{group}/{name}.png", reported[name]
            elif caption := cell["metadata"].get("caption", STILL * (group == "explore")):
                file = f"notebooks/{group}/{path.stem}-{count}.png"
                (source / file).write_bytes(b64decode(text(output["data"]["image/png"])))
            else:
                raise SystemExit(f"A figure of {path.name} has no caption in its cell's metadata")
            if not (number := papers_number(name)) and group != "explore":
                count += 1
                number = f"{prefix}{count}."
            output["data"] = {"text/markdown": figure(file, number, caption)}


def pictures(cell: Cell) -> Iterator[dict[str, Any]]:
    return (each for each in cell.get("outputs", ()) if "image/png" in each.get("data", ()))


def papers_number(name: str) -> str:
    return f"Our Fig. {int(name[3:])}." if re.fullmatch(r"fig\d+", name) else ""


def figure(file: str, number: str, caption: str) -> str:
    bold = f"**{number}** " if number else ""
    alt = json.dumps(caption, ensure_ascii=False)
    return f"```{{figure}} /{file}\n:alt: {alt}\n\n{bold}{caption}\n```"


def show_stubs(cells: list[Cell]) -> None:
    """An exercise as plain Python, without the line that checks it, which only a kernel can do."""
    for cell in cells:
        first, _, stub = text(cell["source"]).partition("\n")
        if first.startswith("%%exercise"):
            cell.update(source=stub, outputs=[])


def fold_code(cells: list[Cell]) -> None:
    """A reader comes for the parameters and the results, so long code is a click away."""
    for cell in cells:
        long = cell["cell_type"] == "code" and text(cell["source"]).count("\n") > 12
        if long and "parameters" not in tags(cell):
            cell["metadata"]["tags"] = [*tags(cell), "hide-input"]


def module_links(path: Path) -> list[Cell]:
    """A last cell that offers the modules beside a notebook, if it imports any."""
    code = "\n".join(text(cell["source"]) for cell in code_cells(path))
    links = ", ".join(f"[`{name}`]({name})" for name in imported_files(code, [path.parent]))
    return [markdown(f"The code beside this notebook: {links}.", "modules")] if links else []


def markdown(source: str, name: str) -> Cell:
    return {"cell_type": "markdown", "id": name, "metadata": {}, "source": source}


def text(lines: str | list[str]) -> str:
    return "".join(lines)
