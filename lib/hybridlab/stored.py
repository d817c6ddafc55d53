"""The version of every stored format, and stored models: JSON text that names its format."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hybridlab.errors import InputError
from hybridlab.files import atomic_write
from hybridlab.version import __version__

# Raise a version only together with a migration from the one before.
VERSIONS = {
    "bouc-wen": 1,
    "campaign": 3,
    "checkpoint": 1,
    "classifier": 3,
    "drum": 1,
    "emulator": 1,
    "ensemble": 1,
    "law": 1,
    "lugre": 1,
    "network": 2,
    "run": 1,
    "run log": 1,
    "run record": 1,
    "sweep": 2,
    "viscous": 1,
}


def check_version(path: str | Path, kind: str, version: object) -> int:
    """Return the format version that a file of this kind states, if this release can read it."""
    if not isinstance(version, int):
        raise InputError(f"{path} is not a hybridlab {kind} file: it states no format version")
    if version > VERSIONS[kind]:
        raise InputError(f"{path} has format version {version}, which needs a newer hybridlab")
    return version


def write_stored(path: str | Path, kind: str, content: dict[str, Any]) -> None:
    """Write `content`, one entry to a line, under a header for this kind of model."""
    if Path(path).is_file():
        with Path(path).open("rb") as old:
            if b'"hybridlab campaign"' in old.readline(10**7):
                raise InputError(f"{path} exists and is a campaign's journal: choose another name")
    header = {"format": f"hybridlab {kind}", "version": VERSIONS[kind], "written_by": __version__}
    lines = [
        f"{json.dumps(key)}: {json.dumps(value, allow_nan=False, ensure_ascii=False)}"
        for key, value in (header | content).items()
    ]
    with atomic_write(path) as draft:
        draft.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


@contextmanager
def read_stored(path: str | Path, *kinds: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the file's kind and content. An entry that the block finds wrong is an InputError."""
    try:
        content = json.loads(Path(path).read_bytes(), parse_constant=int)  # refuses NaN
        kind, version = content["format"].removeprefix("hybridlab "), int(content["version"])
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path} is not a whole hybridlab model file") from None
    if kind not in kinds:
        raise InputError(f"{path} holds a model of kind {kind!r}, not {' or '.join(kinds)}")
    check_version(path, kind, version)
    try:
        yield kind, content
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged: {type(error).__name__}: {error}") from None
