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

from hybridlab.compendium.execution import Job, execute
from hybridlab.compendium.gallery import EDITION_FOLDERS, FILES, check_gallery, write_gallery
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
) -> tuple[Path, dict[str, str]]:
    """Run the notebooks; return the folder of the results, and a sentence on each failure.

    Only a run of our notebooks with their defaults, in which nothing fails, goes to the reference
    folder. Any other goes to `out`, or to a new folder under `runs`. The `"paper"` edition of the
    records makes results of its own, in a subfolder beside those of the bundled one.
    """
    reference = ((checkout() or Path.cwd()) / "figures").resolve()
    changed = any(changes.values()) or any(notebook.own for notebook in notebooks)
    if out and changed and out.resolve().is_relative_to(reference):
        raise InputError(f"{out} holds the reference figures; give changed runs another --out")
    check_writable(out or reference.parent)
    if out or not changed:
        check_gallery(out or reference)
    editions = [n.name for n in notebooks if n.has_editions and edition != "bundled"]
    if any("records" in changes[name] for name in editions):
        raise InputError("give --records or -p records=, not both")

    failures = {}
    records = {n.name: {"records": edition} if n.name in editions else {} for n in notebooks}
    descriptions = {n.name: describe(n, changes[n.name], records[n.name]) for n in notebooks}
    with _on_signals(signal.default_int_handler), TemporaryDirectory(prefix="hybridlab-") as folder:
        jobs = [Job(n, changes[n.name] | records[n.name], Path(folder)) for n in notebooks]
        files: dict[Path, Path] = {}  # each result, by its path within the folder
        bar = tqdm(total=len(jobs), unit="notebook", disable=None, leave=False)
        with bar, closing(execute(jobs)) as finished:
            for count, (job, seconds, cause) in enumerate(finished, start=1):
                notebook, name, executed = job.notebook, job.notebook.name, job.file(".ipynb")
                warnings = _warnings(executed)
                if cause:  # only the executed notebook is kept, for its traceback
                    failures[name], made = f"{name} failed: {printable(cause)}", []
                else:
                    made = _results(job, descriptions[name])
                    warnings += [f"it did not make {each}" for each in _missing(notebook, made)]
                place = Path(notebook.paper, EDITION_FOLDERS[edition] if name in editions else "")
                files |= {place / file.name: file for file in [executed, *made] if file.exists()}
                outcome = "FAILED after" if cause else "done in"
                bar.update()
                bar.write(f"[{count}/{len(notebooks)}] {name} {outcome} {seconds:.0f} s")
                for warning in warnings:
                    bar.write(f"hybridlab: {name} warns: {printable(warning)}", sys.stderr)
                sys.stdout.flush()

        if out is None or out.resolve() == reference:
            out = _new_run_folder(reference) if changed or failures else reference
        try:
            _publish(files, out)
        except OSError as error:  # such as a PDF that a viewer holds open
            cause = f"cannot write {error.filename2 or error.filename or out}: {error.strerror}"
            failures[str(out)] = f"{cause}. So {out} is left as it was"
            try:
                _publish(files, out := _new_run_folder(reference))
            except OSError:
                raise InputError(f"{cause}. Nothing was written") from None
    return out, failures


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


def _new_run_folder(reference: Path) -> Path:
    runs = reference.with_name("runs")
    runs.mkdir(exist_ok=True)
    return Path(mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=runs))


def _results(job: Job, description: dict[str, Any]) -> list[Path]:
    """The figures and tables that a notebook's Report saved, and their completed record."""
    path, reads = job.file(".json"), job.file(".reads")
    if not path.exists():
        return []
    reads.touch()
    record = complete(path, description, reads.read_text("utf-8").splitlines())
    names = [f"{name}.{suffix}" for name in record["figures"] for suffix in ("png", "pdf")]
    names += [f"{name}.csv" for name in record["tables"]]
    return [*map(path.with_name, names), path]


def _missing(notebook: Notebook, made: Sequence[Path]) -> list[str]:
    """The figures and tables that the notebook's code names, and that this run left out."""
    names = {f"{notebook.paper}/{file.stem}" for file in made if file.suffix != ".json"}
    return [output for output in notebook.outputs if output not in names]


def _warnings(executed: Path) -> list[str]:
    """Such as that of a record in the wrong units, which nobody would open the notebook to see."""
    try:
        cells = json.loads(executed.read_bytes())["cells"]
    except (OSError, ValueError):  # it died before it could save
        return []
    outputs = [output for cell in cells for output in cell.get("outputs", ())]
    text = "".join("".join(each["text"]) for each in outputs if each.get("name") == "stderr")
    found = list(dict.fromkeys(re.findall(r"\w*Warning: (.*)", text)))
    return found if len(found) <= 10 else [*found[:9], f"{len(found) - 9} more are in the notebook"]


def _publish(files: dict[Path, Path], out: Path) -> None:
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
        write_gallery(out)
        undo.pop_all()


def _try(action: Callable[..., None], *paths: Path) -> None:
    with suppress(OSError):  # a file that could not be written needs no undoing
        action(*paths)
