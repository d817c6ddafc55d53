"""Run notebooks side by side in a scratch folder, and publish only what is whole."""

import json
import os
import re
import shutil
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from threading import current_thread, main_thread
from typing import Any

from filelock import FileLock
from tqdm import tqdm

from hybridlab.compendium.execution import execute
from hybridlab.compendium.gallery import EDITION_FOLDERS, FILES, check_gallery, write_gallery
from hybridlab.compendium.job import Job
from hybridlab.compendium.notebooks import Notebook
from hybridlab.compendium.run_record import complete, describe
from hybridlab.errors import InputError, printable
from hybridlab.files import atomic_write, checkout
from hybridlab.laboratory.files import check_writable


def reproduce(
    notebooks: Sequence[Notebook],
    changes: dict[str, dict[str, Any]],
    out: Path | None = None,
    edition: str = "bundled",
    style: Path | None = None,
) -> tuple[Path, dict[str, str]]:
    """Run the notebooks; return the folder of the results, and a sentence on each failure.

    Only a run of our notebooks with their defaults, in which nothing fails, goes to the reference
    folder. Any other goes to `out`, or to a new folder under `runs`. The `"paper"` edition of the
    records makes results of its own, in a subfolder beside those of the bundled one.
    """
    changed = bool(style) or any(changes.values()) or any(notebook.own for notebook in notebooks)
    check_place(out, changed)
    if out or not changed:
        check_gallery(out or _reference())
    records = {n.name: n.edition(edition, changes[n.name]) for n in notebooks}

    failures = {}
    with scratch_folder() as folder:
        jobs = [Job(n, changes[n.name] | records[n.name], folder, style) for n in notebooks]
        descriptions = {
            job.notebook.name: describe(job, changes[job.notebook.name]) for job in jobs
        }
        files: dict[Path, Path] = {}  # each result, by its path within the folder
        bar = tqdm(total=len(jobs), unit="notebook", disable=None, leave=False)
        with bar, closing(execute(jobs[::-1])) as finished:  # the later ones take longest
            for count, (job, seconds, cause) in enumerate(finished, start=1):
                notebook, name, executed = job.notebook, job.notebook.name, job.file(".ipynb")
                warnings = warnings_of(job)
                if cause:  # only the executed notebook is kept, for its traceback
                    failures[name], made = f"{name} failed: {printable(cause)}", []
                else:
                    made = results(job, descriptions[name])
                    warnings += [f"it did not make {each}" for each in _missing(notebook, made)]
                place = Path(notebook.paper, EDITION_FOLDERS[edition] if records[name] else "")
                files |= {place / file.name: file for file in [executed, *made] if file.exists()}
                outcome = "FAILED after" if cause else "done in"
                bar.update()
                bar.write(f"[{count}/{len(notebooks)}] {name} {outcome} {seconds:.0f} s")
                for warning in warnings:
                    bar.write(f"hybridlab: {name} warns: {printable(warning)}", sys.stderr)
                sys.stdout.flush()

        if out is None or out.resolve() == _reference():
            out = None if changed or failures else _reference()
        out, unwritten = publish(files, out)
    return out, failures | unwritten


def _reference() -> Path:
    return ((checkout() or Path.cwd()) / "figures").resolve()


def check_place(out: Path | None, changed: bool) -> None:
    """Refuse, before the long work, a folder that could not take the results."""
    if out and changed and out.resolve().is_relative_to(_reference()):
        raise InputError(f"{out} holds the reference figures; give changed runs another --out")
    check_writable(out or _reference().parent)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Where the notebooks work. It goes at the end, also after Ctrl-C or `kill`."""
    with _on_signals(signal.default_int_handler), TemporaryDirectory(prefix="hybridlab-") as folder:
        yield Path(folder)


def publish(
    files: dict[Path, Path], out: Path | None, gallery: bool = True
) -> tuple[Path, dict[str, str]]:
    """Move the results to `out`, or else to a new folder; return it, and any failure with `out`."""
    try:
        _publish(files, out := out or _new_run_folder(), gallery)
    except OSError as error:  # such as a PDF that a viewer holds open
        cause = f"cannot write {error.filename2 or error.filename or out}: {error.strerror}"
        try:
            _publish(files, other := _new_run_folder(), gallery)
        except OSError:
            raise InputError(f"{cause}. Nothing was written") from None
        return other, {str(out): f"{cause}. So {out} is left as it was"}
    return out, {}


@contextmanager
def _on_signals(handler: Any) -> Iterator[None]:
    """Handle Ctrl-C and `kill` alike, in this way, for a while."""
    stops = (signal.SIGINT, signal.SIGTERM) if current_thread() is main_thread() else ()
    before = {stop: signal.signal(stop, handler) for stop in stops}
    try:
        yield
    finally:
        for stop, old in before.items():
            signal.signal(stop, old)


def _new_run_folder() -> Path:
    runs = _reference().with_name("runs")
    runs.mkdir(exist_ok=True)
    return Path(mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=runs))


def results(job: Job, description: dict[str, Any]) -> list[Path]:
    """The figures and tables that a notebook's Report saved, and their completed record."""
    path, reads = job.file(".json"), job.file(".reads")
    if not path.exists():
        return []
    reads.touch()
    record = complete(path, description, reads.read_text("utf-8").splitlines())
    names = [f"{name}.{suffix}" for name in record["figures"] for suffix in ("png", "pdf", "nc")]
    names += [f"{name}.csv" for name in record["tables"]]
    return [*filter(Path.exists, map(path.with_name, names)), path]


def _missing(notebook: Notebook, made: Sequence[Path]) -> list[str]:
    """The figures and tables that the notebook's code names, and that this run left out."""
    names = {f"{notebook.paper}/{file.stem}" for file in made if file.suffix != ".json"}
    return [output for output in notebook.outputs if output not in names]


def warnings_of(job: Job) -> list[str]:
    """Such as that of a record in the wrong units, which nobody would open the notebook to see."""
    try:
        cells = json.loads(job.file(".ipynb").read_bytes())["cells"]
    except (OSError, ValueError):  # it died before it could save
        return []
    outputs = [output for cell in cells for output in cell.get("outputs", ())]
    text = "".join("".join(each["text"]) for each in outputs if each.get("name") == "stderr")
    found = list(dict.fromkeys(re.findall(r"\w*Warning: (.*)", text)))
    return found if len(found) <= 10 else [*found[:9], f"{len(found) - 9} more are in the notebook"]


def _publish(files: dict[Path, Path], out: Path, gallery: bool) -> None:
    """Put all the files and their gallery in `out`, or leave it as it was."""
    out.mkdir(exist_ok=True)
    # Neither another run nor Ctrl-C may leave one run's figures beside another's record.
    with (
        FileLock(out / ".lock"),
        _on_signals(signal.SIG_IGN),
        TemporaryDirectory(prefix=".before-", dir=out) as before,
        ExitStack() as undo,
    ):
        targets = [*(out / name for name in files), *(out / name for name in FILES)]
        for number, target in enumerate(targets):
            if target.exists():
                shutil.copy2(target, copy := Path(before, str(number)))
                undo.callback(_try, os.replace, copy, target)
            else:
                undo.callback(_try, os.unlink, target)
        for name, file in files.items():
            with atomic_write(out / name) as draft:
                shutil.copyfile(file, draft)
        if gallery:
            write_gallery(out)
        undo.pop_all()


def _try(action: Callable[..., None], *paths: Path) -> None:
    with suppress(OSError):  # a file that could not be written needs no undoing
        action(*paths)
