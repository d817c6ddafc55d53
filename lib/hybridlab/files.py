"""Where the project's files are, and how to write one without leaving half of it."""

import csv
import hashlib
import os
import re
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path

from hybridlab.errors import InputError

OUT_VARIABLE = "HYBRIDLAB_OUT"  # tells a notebook's Report where to save
CHANGED_VARIABLE = "HYBRIDLAB_CHANGED"  # tells it which parameters the runner has set
READS_VARIABLE = "HYBRIDLAB_READS"  # a file that lists the bundled data which a run asks for
# What a spreadsheet would take for a formula. A signed number is not one.
_FORMULA = re.compile(r"(?![+-][\d.]+([eE][+-]?\d+)?\Z)\s*[=+\-@]")
_PACKAGE = Path(__file__).resolve().parent


def checkout() -> Path | None:
    """The working copy that the package runs from, or None when it came from a wheel."""
    return None if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parents[1]


def bundled(*parts: str) -> Path:
    """A path under `data`, `notebooks` or `figures`, which a wheel carries inside the package."""
    if parts[:1] == ("data",) and (reads := os.environ.get(READS_VARIABLE)):
        with open(reads, "a", encoding="utf-8") as file:  # a file, since workers ask too
            file.write("/".join(parts) + "\n")
    return (checkout() or _PACKAGE / "bundled").joinpath(*parts)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_writable(folder: Path) -> None:
    """Create `folder` and try it, so that long work does not fail at its end."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None


@contextmanager
def atomic_write(path: str | Path) -> Iterator[Path]:
    """Yield a path beside `path`, which replaces it only if the block succeeds."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    # The suffix is kept because writers choose their format by it.
    draft = path.with_name(f".{path.stem}-{uuid.uuid4().hex[:8]}{path.suffix}")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_csv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    """Write a table of results, with an apostrophe before text that would run as a formula."""
    cells = ([f"'{c}" if _FORMULA.match(str(c)) else c for c in row] for row in rows)
    with atomic_write(path) as draft, draft.open("w", -1, "utf-8", "replace", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(cells)


def read_csv(path: Path) -> list[list[str]]:
    """The cells that `write_csv` was given, as text."""
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        rows = list(csv.reader(file))
    return [[c[1:] if c[:1] == "'" and _FORMULA.match(c[1:]) else c for c in row] for row in rows]


@contextmanager
def locked(file: FileIO, shared: bool = False) -> Iterator[None]:
    """Hold the system's lock on the file. It ends with the process, so none is ever left stale.

    The lock is on the file itself, and not on one beside it, so that a read-only folder will do.
    A reader (`shared`) goes on without it on a network drive that locks only for writers.
    """
    from filelock import lock_descriptor, unlock_descriptor  # slow to import

    with suppress(*[OSError] if shared else []):
        lock_descriptor(file.fileno(), poll_interval=0.005)
    try:
        yield
    finally:
        with suppress(OSError):
            unlock_descriptor(file.fileno())
