"""Where the project's files are, and how to write one without leaving half of it."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

READS_VARIABLE = "HYBRIDLAB_READS"  # a file that lists the bundled data which a run asks for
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
