"""A user's copy of the notebooks: links that lead somewhere, and for students no answers."""

import json
import os
import posixpath
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from hybridlab.errors import InputError
from hybridlab.files import atomic_write, bundled, checkout
from hybridlab.laboratory.files import check_writable

COPY = Path("hybridlab-notebooks")
START = "start.ipynb"
# Kept in the notebooks' metadata, since a hidden file is easily lost when a folder is handed out.
STUDENT = "hybridlab_student_copy"
SOLUTION = "<summary>Solution</summary>"
PREDICT = "**Predict.**"
_LINK = re.compile(r"\[([^\[\]]+)\]\((\.\./[^()#\s]+)(?:#[^()\s]*)?\)")

README = """\
# The hybridlab notebooks

Install hybridlab. Then open a terminal in this folder, and run:

```sh
hybridlab lab
```

JupyterLab opens on `start.ipynb`, which leads to everything else. What you save stays in this
folder, and is never replaced. For a fresh copy of a file, rename yours and run that again.
Some notebooks import the `.py` files beside them, so keep them together.

The control benchmark, and the studies of measured tests, first need `hybridlab fetch`.
"""
FOR_STUDENTS = """
The lessons have not been run. Run one cell at a time with Shift+Enter, and at each **Predict**
write down a guess first. Each exercise checks your answer, and gives a hint if you are wrong.
"""


def prepare(folder: Path | None = None, student: bool = False) -> Path:
    """The folder to work in: a checkout's own notebooks, or a copy with whatever it lacks added.

    A copy that was made for a `student` stays one, and so is any copy that is made inside it.
    """
    originals = bundled("notebooks")
    folder = folder or _copy_around(Path.cwd())
    folder = folder or (originals if checkout() and not student else COPY)
    folder = folder.expanduser().resolve()
    around = _copy_around(folder) or folder
    if around.name == folder.name:  # `--folder handout`, typed inside the handout
        folder = around
    if student and _mentions(folder, SOLUTION):
        raise InputError(
            f"{folder} has lessons with their solutions, and no file is ever replaced: "
            "give --folder a new one"
        )
    if folder == originals and checkout():
        return folder
    check_writable(folder)
    student = student or _mentions(around, STUDENT)
    added, different, outdated = 0, 0, []
    for name, content in _contents(student).items():
        if not os.path.lexists(copy := folder / name):
            with atomic_write(copy) as draft:
                draft.write_bytes(content)
            added += copy.suffix == ".ipynb"
        elif not copy.is_file() or copy.read_bytes() != content:
            different += name != "README.md"
            if copy.is_file() and _imports_what_is_gone(copy.read_text("utf-8", "replace")):
                outdated.append(name)
    print(f"Your notebooks are in {folder}: {added} added.")
    if student:
        print("It is a student's copy: its lessons have no solutions or stored results.")
    if outdated:
        print(
            f"Notebooks from another release, such as {outdated[0]}, will fail at their imports: "
            "give --folder a new folder, and carry your changes over."
        )
    elif different:
        print(f"Kept {different} that differ from this release's. Rename one to get a fresh copy.")
    if _is_copy(folder / COPY):
        print(f"It holds a second copy. To open that one, add --folder {folder / COPY}")
    return folder


def _contents(student: bool) -> dict[str, bytes]:
    """Each file of a copy, by its path within it."""
    originals = bundled("notebooks")
    paths = [originals / START, *sorted(originals.glob("[!.]*/*.ipynb"))]
    paths += [path for path in originals.glob("[!.]*/*.py") if path.name != "conftest.py"]
    files = {path.relative_to(originals).as_posix(): path.read_bytes() for path in paths}
    for name, original in files.items():
        if not name.endswith(".ipynb"):
            continue
        notebook = json.loads(original)
        for cell in notebook["cells"]:
            if cell["cell_type"] == "markdown":
                _unlink(cell, name, files)
        if student and name.startswith("lessons/"):
            notebook["cells"] = _without_answers(notebook["cells"])
        if student and name.startswith(("lessons/", START)):
            notebook["metadata"][STUDENT] = True
        if notebook != json.loads(original):  # else it stays the same to the byte
            text = json.dumps(notebook, indent=1, sort_keys=True, ensure_ascii=False)
            files[name] = f"{text}\n".encode()
    return files | {"README.md": (README + FOR_STUDENTS if student else README).encode()}


def _imports_what_is_gone(text: str) -> bool:
    """Whether a notebook or a module asks the package for a module or a name that it lacks."""
    imports = r"from hybridlab\.([\w.]+) import (\([^)]*|[\w, ]*)"
    for module, names in re.findall(imports, re.sub(r"\\n| as \w+", "", text)):
        path = Path(__file__).parents[1].joinpath(*module.split("."))
        if path.is_dir():
            continue
        source = path.with_suffix(".py")
        known = re.findall(r"\w+", source.read_text("utf-8")) if source.is_file() else []
        if not set(re.findall(r"\w+", names)) <= set(known):
            return True
    return False


def _is_copy(folder: Path) -> bool:
    return any(folder.glob("lessons/*.ipynb")) and (
        (folder / START).is_file() or (folder / "lessons/01_hybrid_simulation.ipynb").is_file()
    )


def _copy_around(folder: Path) -> Path | None:
    return next(filter(_is_copy, [folder, *folder.parents]), None)


def _mentions(folder: Path, text: str) -> bool:
    """Whether the folder's start page or one of its lessons holds this text."""
    paths = filter(Path.is_file, [folder / START, *folder.glob("lessons/**/*.ipynb")])
    return any(text.encode() in path.read_bytes() for path in paths)


def _unlink(cell: dict[str, Any], name: str, copied: Collection[str]) -> None:
    """Say where a page is, in place of a link that would lead out of the copy."""

    def replace(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join("notebooks", posixpath.dirname(name), link[2]))
        if target.removeprefix("notebooks/") in copied:
            return link[0]
        return f"{link[1]} (`{target}` in hybridlab's repository)"

    cell["source"] = _LINK.sub(replace, "".join(cell["source"])).splitlines(keepends=True)


def _without_answers(cells: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Drop the solutions and every output, and fold the answer to each prediction."""
    kept: list[dict[str, Any]] = []
    asked = False
    for cell in cells:
        source = "".join(cell["source"])
        if cell["cell_type"] == "code":
            kept.append(cell | {"outputs": [], "execution_count": None})
        elif SOLUTION not in source:
            # An answer runs on to the next heading or question.
            answer = re.split(rf"(?m)^(?:#+ |{re.escape(PREDICT)})", source)[0]
            if asked and answer:
                summary = "<summary>Run the cell above, then open this</summary>"
                rest = source.removeprefix(answer)
                source = f"<details>{summary}\n\n{answer.strip()}\n\n</details>\n\n{rest}".strip()
            asked = PREDICT in source
            kept.append(cell | {"source": source.splitlines(keepends=True)})
    return kept
