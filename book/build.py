"""Build the book from the notebooks' stored outputs and the manual: `python book/build.py [DIR]`.

It runs no notebook and needs no network. The site opens from disk, at DIR/index.html.
"""

import gc
import json
import re
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from claims import opening_page
from sphinx.cmd.build import build_main

import hybridlab as hl
from hybridlab.compendium.notebooks import GROUPS, code_cells, find_notebooks, imported_files, tags

ROOT = Path(__file__).resolve().parents[1]
PAGES = ("README.md", "CHANGELOG.md", "LICENSE", "CITATION.cff", "data/README.md", "docs/*.md")
NOTEBOOKS = ("notebooks/start.ipynb", "notebooks/[a-z]*/*.ipynb", "notebooks/[a-z]*/*.py")
FIGURES = tuple(f"figures/**/*.{suffix}" for suffix in ("md", "csv", "png", "pdf"))


def gather(source: Path) -> None:
    """Copy the pages in the project's own layout, so that their links hold as they are."""
    for pattern in (*PAGES, *NOTEBOOKS, *FIGURES):
        for path in ROOT.glob(pattern):
            copy = source / path.relative_to(ROOT)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
    for path in source.glob("notebooks/*/*.ipynb"):
        notebook = json.loads(path.read_bytes())
        if path.parent.name in GROUPS:
            fold_code(notebook["cells"])
        notebook["cells"] += module_links(path)
        path.write_text(json.dumps(notebook), "utf-8")
    chapters = contents(source) | {"Reference": reference(source)}
    trees = [
        "\n".join(["```{toctree}", ":hidden:", f":caption: {caption}", "", *pages, "```\n"])
        for caption, pages in chapters.items()
    ]
    (source / "index.md").write_text("\n".join([opening_page(ROOT), *trees]), "utf-8")


def fold_code(cells: list[dict]) -> None:
    """A reader comes for the parameters and the results, so long code is a click away."""
    for cell in cells:
        long = cell["cell_type"] == "code" and "".join(cell["source"]).count("\n") > 12
        if long and "parameters" not in tags(cell):
            cell["metadata"]["tags"] = [*tags(cell), "hide-input"]


def module_links(path: Path) -> list[dict]:
    """A last cell that offers the modules beside a notebook, if it imports any."""
    code = "\n".join("".join(cell["source"]) for cell in code_cells(path))
    links = ", ".join(f"[`{name}`]({name})" for name in imported_files(code, [path.parent]))
    cell = {"cell_type": "markdown", "id": "modules", "metadata": {}}
    return [cell | {"source": f"The code beside this notebook: {links}."}] if links else []


def contents(source: Path) -> dict[str, list[str]]:
    """The start page orders the course and the studies, and the README the manual.

    A page that they do not link is in no chapter, which Sphinx reports.
    """
    start = (source / NOTEBOOKS[0]).read_text("utf-8")
    linked = list(dict.fromkeys(re.findall(r"\]\((\w+/\w+)\.ipynb\)", start)))
    linked = [f"notebooks/{name}" for name in linked]
    pages = (source / "README.md").read_text("utf-8").partition("| Page | Topic |")[2]
    manual = re.findall(r"^\| \[.*?\]\((.*?)\.md\)", pages, re.M)
    placed = ["docs/papers", "docs/teaching"]
    in_order = [f"notebooks/{each.name}" for each in find_notebooks(source / "notebooks")]
    return {
        "Both papers": ["figures/README", "docs/papers"],
        "The buckling paper": [page for page in in_order if "/buckling/" in page],
        "The damper paper": [page for page in in_order if "/damper/" in page],
        "The course": [
            "Start here <notebooks/start>",
            *sorted(page for page in linked if "/lessons/" in page),
            *(page for page in linked if "/explore/" in page),
            "docs/teaching",
        ],
        "Studies": [page for page in linked if "/studies/" in page],
        "The manual": ["Install and run <README>", *(p for p in manual if p not in placed)],
    }


def reference(source: Path) -> list[str]:
    """A page of docstrings for each subject of the interface's table."""
    pages, interface = [], (source / "docs/interface.md").read_text("utf-8")
    (source / "reference").mkdir()
    for subject, cell in re.findall(r"^\| ([A-Z].*?) \| (`\w+`.*?) \|", interface, re.M):
        names = re.findall(r"`(.*?)`", cell)
        if not set(names) <= set(hl.__all__):
            continue
        lines = [subject, "=" * len(subject), "", ".. currentmodule:: hybridlab", ""]
        for name in names:
            is_class = isinstance(getattr(hl, name), type)
            lines += [f".. auto{'class' if is_class else 'function'}:: {name}"]
            lines += ["   :members:", ""] if is_class else [""]
        pages.append("reference/" + "-".join(re.findall(r"\w+", subject.lower())))
        (source / f"{pages[-1]}.rst").write_text("\n".join(lines), "utf-8")
    return pages


def build(site: Path) -> None:
    """An earlier site is replaced only by a whole new one."""
    if site.exists() and any(site.iterdir()) and not (site / "searchindex.js").exists():
        raise SystemExit(f"{site} is not a book, and would be replaced: choose another folder")
    with TemporaryDirectory() as scratch:
        source, draft = Path(scratch, "source"), Path(scratch, "site")
        gather(source)
        options = ["--fail-on-warning", "--conf-dir", ROOT / "book", "--doctree-dir", scratch]
        if status := build_main(list(map(str, [*options, source, draft]))):
            raise SystemExit(status)
        if site.exists():
            shutil.rmtree(site)
        shutil.move(draft, site)
    print(f"Open {site / 'index.html'}")


if __name__ == "__main__":
    gc.set_threshold(100_000)  # or a fifth of the time goes to searching Sphinx's trees
    build(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "site")
