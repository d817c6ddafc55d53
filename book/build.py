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

from claims import claims_page
from pages import make_page
from sphinx.cmd.build import build_main

import hybridlab as hl

ROOT = Path(__file__).resolve().parents[1]
PAGES = ("README.md", "CHANGELOG.md", "LICENSE", "CITATION.cff", "data/README.md", "docs/*.md")
NOTEBOOKS = ("notebooks/[a-z]*/*.ipynb", "notebooks/[a-z]*/*.py")
FIGURES = tuple(f"figures/**/*.{suffix}" for suffix in ("md", "csv", "json", "png", "pdf"))
# The pages that belong in a chapter, and that the start page cannot link in an installed package.
ADDITIONS = {
    "Learn": "\nFor a class, see [Teaching](docs/teaching.md).\n",
    "Explore": "\nAny figure can be [compared at several values](docs/notebooks.md).\n",
    "Check the papers": "\nSee also [all the figures](figures/README.md), [the whole scorecard]"
    "(figures/scorecard.md), and [our assumptions and departures](docs/papers.md).\n",
}


def gather(source: Path) -> None:
    """Copy the pages in the project's own layout, so that their links hold as they are."""
    for pattern in (*PAGES, *NOTEBOOKS, *FIGURES):
        for path in ROOT.glob(pattern):
            copy = source / path.relative_to(ROOT)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
    for path in source.glob("notebooks/*/*.ipynb"):
        make_page(path, source)
    readme = (source / "README.md").read_text("utf-8").replace("# hybridlab", "# Install", 1)
    (source / "README.md").write_text(readme, "utf-8")
    for path in [
        source / "README.md",
        *source.glob("docs/*.md"),
        *source.glob("notebooks/*/*.ipynb"),
    ]:
        text = re.sub(r"\]\([\w./]*start\.ipynb\)", "](/index.md)", path.read_text("utf-8"))
        path.write_text(text, "utf-8")
    learn, explore, papers, *studies = chapters(source, readme)
    with (source / "docs/interface.md").open("a", encoding="utf-8") as interface:
        interface.write(tree(reference(source)))
    ways_in = tree(["README", learn, papers, explore])
    more = tree([*studies, "Reference <docs/interface>"], "More")
    opening = (ROOT / "book/opening.md").read_text("utf-8")
    (source / "index.md").write_text(opening + ways_in + more, "utf-8")


def chapters(source: Path, readme: str) -> list[str]:
    """A page for each section of the notebooks' start page, and one for the README's table.

    What a chapter links is folded under it. Sphinx reports a page that none links.
    """
    start = "".join(json.loads((ROOT / "notebooks/start.ipynb").read_bytes())["cells"][0]["source"])
    start = re.sub(r"\]\((?=\w+/\w+\.ipynb)", "](notebooks/", start)
    sections = dict(re.findall(r"^## (.*)\n((?:(?!## ).*\n?)*)", start, re.M))
    sections["Manual"] = readme[readme.index("| Page | Topic |") :].partition("\n\n")[0]
    names, placed = [], {"docs/interface"}
    for title, text in sections.items():
        text += ADDITIONS.get(title, "")
        links = re.findall(r"\[([^]]*)\]\(([\w/-]+)\.(?:ipynb|md)[)#]", text)
        labels = {page: label for label, page in links if page not in placed}
        placed.update(labels)
        pages = list(labels)
        if title == "Check the papers":
            text = claims_page(ROOT, text)
            pages = [page for page in labels if not page.startswith("notebooks")] + [
                f"{page.split('/')[1].capitalize()}: {label.lower()} <{page}>"
                for page, label in labels.items()
                if page.startswith("notebooks")
            ]
        if title == "Learn":  # its table has the lessons in columns
            pages.sort(key=lambda page: (page.startswith("docs"), page))
        names.append("-".join(re.findall(r"\w+", title.lower())))
        (source / f"{names[-1]}.md").write_text(f"# {title}\n\n{text}\n{tree(pages)}", "utf-8")
    return names


def tree(pages: list[str], caption: str = "") -> str:
    options = [":hidden:", f":caption: {caption}"] if caption else [":hidden:"]
    return "\n".join(["\n```{toctree}", *options, "", *pages, "```\n"])


def reference(source: Path) -> list[str]:
    """A page of docstrings for each subject of the interface's table."""
    pages, interface = [], (source / "docs/interface.md").read_text("utf-8")
    (source / "reference").mkdir()
    for subject, cell in re.findall(r"^\| ([A-Z].*?) \| (`\w+`.*?) \|", interface, re.M):
        names = re.findall(r"`(.*?)`", cell)
        if not set(names) <= set(hl.__all__):
            continue
        title = f"Reference: {subject[0].lower()}{subject[1:]}"
        lines = [title, "=" * len(title), "", ".. currentmodule:: hl", ""]
        for name in names:
            is_class = isinstance(getattr(hl, name), type)
            lines += [f".. auto{'class' if is_class else 'function'}:: {name}"]
            lines += ["   :members:", ""] if is_class else [""]
        page = "reference/" + "-".join(re.findall(r"\w+", subject.lower()))
        pages.append(f"{subject} </{page}>")
        (source / f"{page}.rst").write_text("\n".join(lines), "utf-8")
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
