"""The campaign file: a line of JSON for the settings, then one for each thing that happened.

Lines are only ever added, so a crash can harm at most the line being written, whose call has not
returned. Such a partial line cannot be told from one that a person mistyped. It is left out with a
warning, and moved to a file beside the journal before the next line takes its place.
"""

import base64
import json
import os
import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path
from typing import Any, Self

import numpy as np

from hybridlab.errors import InputError, warn
from hybridlab.laboratory.files import locked
from hybridlab.learning.feasible import Limits
from hybridlab.learning.inputs import Stock, distribution
from hybridlab.learning.pool import Pool
from hybridlab.stored import VERSIONS, check_version
from hybridlab.version import __version__

FORMAT, VERSION = "hybridlab campaign", VERSIONS["campaign"]
MOST_BYTES = 50_000_000
NEW_IN_VERSION_2 = {"at_least", "at_most", "failed", "noise", "exclude"}  # keys and events

Entry = dict[str, Any]


class Journal:
    """A campaign file, and the bytes that this process last saw in it."""

    def __init__(self, path: Path, seen: bytes) -> None:
        self.path, self._seen = path, seen
        self._unread = path.with_name(f"{path.name}.unread")

    def __deepcopy__(self, memo: dict[int, Any]) -> None:
        """A copy of a campaign is for trying things out, so it has no journal."""

    @classmethod
    def create(cls, path: str | Path, settings: Entry) -> Self:
        """Start a file, whole or not at all, and never in place of another."""
        path = Path(path).expanduser().absolute()
        header = _line({"format": FORMAT, "version": VERSION, "written_by": __version__} | settings)
        draft = path.with_name(f".{path.name}-{uuid.uuid4().hex[:8]}")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            _write_new(draft, header)
            try:
                os.link(draft, path)  # unlike a rename, it fails if the name is taken
            except OSError:  # the name is taken, or the drive has no links
                _write_new(path, header)
        except OSError as error:
            if path.exists():
                raise InputError(
                    f"{path} already exists: open it, or choose another name"
                ) from None
            raise InputError(f"cannot create {path}: {error.strerror}") from None
        finally:
            with suppress(OSError):
                draft.unlink()
        with suppress(OSError):  # Windows cannot flush a folder, and need not
            folder = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
        return cls(path, header)

    @classmethod
    def read(cls, path: str | Path) -> tuple[Self, dict[int, Entry]]:
        """The file, and its entries by line number. The first holds the settings."""
        path = Path(path).expanduser().absolute()
        try:
            with FileIO(path) as file, locked(file, shared=True):
                if os.fstat(file.fileno()).st_size > MOST_BYTES:
                    raise InputError(f"{path} is over {MOST_BYTES // 10**6} MB: not a campaign")
                content = file.readall()
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        lines = enumerate(_whole(content).split(b"\n"), 1)
        entries = {number: _parse(line) for number, line in lines if line.strip()}
        header = entries.get(1, {})
        if header.get("format") != FORMAT:
            raise InputError(f"{path} is not a hybridlab campaign file")
        check_version(path, "campaign", header.get("version"))
        for number, entry in entries.items():
            if not entry:
                raise InputError(f"{path} is damaged at line {number}: it is not a JSON object")
        journal = cls(path, content)
        if partial := content[len(_whole(content)) :].strip():
            last = content.count(b"\n") + 1
            warn(
                f"line {last} of {path} is cut short or mistyped, and is left out: "
                f"{partial[:200].decode(errors='replace')}\nMend it, or record it again. "
                f"The next entry moves it to {journal._unread.name}"
            )
        return journal, entries

    @contextmanager
    def appending(self, entries: Sequence[Entry]) -> Iterator[None]:
        """Put the entries on the disk, unless someone else has changed the file.

        They count as seen only once the block has taken them in. If Ctrl-C comes between, the
        next write is refused, and does not give a test's number out twice.
        """
        # Several go on one line, so that a crash leaves all of them or none.
        line = _line(entries[0] if len(entries) == 1 else {"event": "import", "entries": entries})
        lost = json.dumps(entries[0], ensure_ascii=False) if len(entries) == 1 else "the table"
        try:
            with FileIO(self.path, "r+") as file, locked(file):
                if file.readall() != self._seen:
                    raise InputError(
                        f"{self.path} was changed by another writer: open it again. "
                        f"Not recorded: {lost}"
                    )
                if any(NEW_IN_VERSION_2 & {*entry, entry["event"]} for entry in entries):
                    self._upgrade(file)
                kept = _whole(self._seen)
                line = line if kept.endswith(b"\n") else b"\n" + line
                if (partial := self._seen[len(kept) :]).strip():
                    with FileIO(self._unread, "a") as unread:
                        _write(unread, partial + b"\n")
                try:
                    file.seek(len(kept))
                    file.truncate()
                    _write(file, line)
                except BaseException:  # a full disk, or Ctrl-C
                    file.truncate(len(kept))
                    self._seen = kept
                    raise
        except OSError as error:
            raise InputError(
                f"cannot write to {self.path}: {error.strerror}. Not recorded: {lost}"
            ) from None
        yield
        self._seen = kept + line

    def _upgrade(self, file: FileIO) -> None:
        """Mark a file of version 1 as version 2, before it gets an entry that version 1 lacks.

        Release 0.1.0 then refuses it, and does not take a bound for a spoiled test. One byte
        changes, so a crash leaves the one version or the other.
        """
        if found := re.search(rb'"version"\s*:\s*(1)\b', self._seen.partition(b"\n")[0]):
            file.seek(found.start(1))
            _write(file, b"2")
            self._seen = self._seen[: found.start(1)] + b"2" + self._seen[found.end(1) :]


def input_to_json(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(value)
    if isinstance(value, Stock):
        return {"stock": list(value.sizes)}
    return {
        "distribution": value.dist.name,
        "args": [float(argument) for argument in value.args],
        "keywords": {key: float(argument) for key, argument in value.kwds.items()},
    }


def input_from_json(stored: Any) -> Any:
    if not isinstance(stored, dict):
        return stored
    if "stock" in stored:
        return Stock(stored["stock"])
    return distribution(stored["distribution"], *stored["args"], **stored["keywords"])


def limits_to_json(pool: Pool) -> Entry:
    """A journal cannot keep a function, so it keeps its answer for every point that was drawn."""
    assert pool.limits
    bits = base64.b64encode(np.packbits(pool.limits.allowed).tobytes()).decode()
    stored: Entry = {"last_candidate": pool.population[-1].tolist(), "answers": bits}
    if len(pool.limits.further):
        stored["further"] = pool.limits.further.tolist()
    return stored | ({"tails": limits_to_json(pool.tails)} if pool.tails else {})


def limits_from_json(stored: Entry, pool: Pool) -> None:
    """Give the pool its limits again."""
    drawn = pool.drawn()
    bits = np.unpackbits(np.frombuffer(base64.b64decode(stored["answers"]), np.uint8))
    same_points = np.allclose(stored["last_candidate"], drawn[-1], atol=0)
    if not (same_points and 0 <= len(bits) - len(drawn) < 8):
        raise InputError("the answers of feasible are for other candidates than these")
    further = np.array(stored.get("further", []), dtype=float).reshape(-1, drawn.shape[1])
    pool.limits = Limits(bits[: len(drawn)].astype(bool), further)
    if pool.tails and "tails" in stored:
        limits_from_json(stored["tails"], pool.tails)
    else:  # version 2 has no answers for the tails, so no test can be asked for there
        pool.tails = None


def _line(entry: Entry) -> bytes:
    text = json.dumps(entry, ensure_ascii=False, allow_nan=False)
    return text.encode(errors="backslashreplace") + b"\n"


def _parse(line: bytes) -> Entry:
    """The line's object, or an empty one if it holds none."""
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return entry if isinstance(entry, dict) else {}


def _whole(content: bytes) -> bytes:
    """The content less any partial line. A whole last line counts even without its newline."""
    last = content.rpartition(b"\n")[2]
    return content if _parse(last) else content[: len(content) - len(last)]


def _write(file: FileIO, data: bytes) -> None:
    while data:
        data = data[file.write(data) :]
    os.fsync(file.fileno())


def _write_new(path: Path, data: bytes) -> None:
    with FileIO(path, "x") as file:
        _write(file, data)
