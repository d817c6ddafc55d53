"""Give the user notebooks of their own, and open them in JupyterLab."""

import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from hybridlab.compendium.handout import SOLUTION, START, STUDENT, contents, is_copy, mentions
from hybridlab.errors import InputError
from hybridlab.files import atomic_write, bundled, check_writable, checkout

COPY = Path("hybridlab-notebooks")


def prepare(folder: Path | None = None, student: bool = False) -> Path:
    """The folder to work in: a checkout's own notebooks, or a copy with whatever it lacks added.

    A copy that was made for a `student` stays one.
    """
    originals = bundled("notebooks")
    here = next(filter(is_copy, [Path.cwd(), Path.cwd().parent]), None)
    folder = folder or here or (originals if checkout() and not student else COPY)
    folder = folder.expanduser().resolve()
    if student and mentions(folder, SOLUTION):
        raise InputError(
            f"{folder} has lessons with their solutions, and no file is ever replaced: "
            "give --folder a new one"
        )
    if folder == originals and checkout():
        return folder
    check_writable(folder)
    student = student or mentions(folder, STUDENT)
    added = different = 0
    for name, content in contents(student).items():
        if not os.path.lexists(copy := folder / name):
            with atomic_write(copy) as draft:
                draft.write_bytes(content)
            added += copy.suffix == ".ipynb"
        elif not copy.is_file() or copy.read_bytes() != content:
            different += copy.suffix == ".ipynb"
    print(f"Your notebooks are in {folder}: {added} added.")
    if student:
        print("It is a student's copy: its lessons have no solutions or stored results.")
    if different:
        print(f"Kept {different} that differ from this release's. Rename one to get a fresh copy.")
    if is_copy(folder / COPY):
        print(f"It holds a second copy. To open that one, add --folder {folder / COPY}")
    return folder


def launch(folder: Path, options: Sequence[str] = ()) -> None:
    """Run JupyterLab on the start page until it is shut down. `options` are its own."""
    from jupyterlab.labapp import LabApp

    # From one level up, the notebooks' links to the figures work too.
    root = folder.parent if folder.parent in (checkout(), Path.cwd().resolve()) else folder
    page = quote((folder / START).relative_to(root).as_posix())
    # The kernel must be this environment's, whatever others the user has installed.
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"
    LabApp.launch_instance(
        [f"--ServerApp.root_dir={root}", f"--LabApp.default_url=/lab/tree/{page}", *options]
    )
