"""Keeping results in files: CSV in which text stays text, digests and locks."""

import csv
import hashlib
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path

from hybridlab.errors import InputError
from hybridlab.files import atomic_write

# Text that a spreadsheet would run or alter, such as =A1, 1/2 or 007, perhaps already guarded.
_AT_RISK = re.compile(r"(?is)'*\s*([=+\-@\t\r#].*|[$(]?[\d.,][\d\s.,:/%e+\-)]*|true|false)")
_PLAIN_NUMBER = re.compile(r"[+-]?(0|[1-9]\d*)(\.\d+)?(e[+-]\d+)?")


def write_csv(path: Path, rows: Iterable[Sequence[object]], for_excel: bool = False) -> None:
    """Write a table, with an apostrophe before text that a spreadsheet would run or alter.

    `for_excel` adds the byte-order mark without which Excel garbles accents, and its line ends.
    """
    encoding, end = ("utf-8-sig", "\r\n") if for_excel else ("utf-8", "\n")
    cells = ([f"'{cell}" if _is_at_risk(cell) else cell for cell in row] for row in rows)
    with atomic_write(path) as draft, draft.open("w", -1, encoding, "replace", newline="") as file:
        csv.writer(file, lineterminator=end).writerows(cells)


def read_csv(path: Path) -> list[list[str]]:
    """The cells that `write_csv` was given, as text."""
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        return [list(map(unguard, row)) for row in csv.reader(file)]


def unguard(cell: str) -> str:
    """A cell without the apostrophe that `write_csv` put before it."""
    return cell[1:] if cell.startswith("'") and _is_at_risk(cell) else cell


def _is_at_risk(cell: object) -> bool:
    return isinstance(cell, str) and bool(
        _AT_RISK.fullmatch(cell) and not _PLAIN_NUMBER.fullmatch(cell)
    )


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
