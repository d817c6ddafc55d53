"""Where the data that the project may not redistribute lie on this computer."""

import csv
import os
from pathlib import Path
from typing import NamedTuple

from hybridlab.errors import InputError
from hybridlab.files import bundled
from hybridlab.laboratory.files import sha256

DATA_VARIABLE = "HYBRIDLAB_DATA"
# How to know a user's own download from PEER: the year, station and component in its second line,
# and its peak acceleration in g. Each record's first component comes first.
PEER = {
    "records/RSN1108_KOBE_KBU000.AT2": ("1995", "Kobe University", "0", 0.276),
    "records/RSN1108_KOBE_KBU090.AT2": ("1995", "Kobe University", "90", 0.312),
    "records/RSN143_TABAS_TAB-L1.AT2": ("1978", "Tabas", "L", 0.854),
    "records/RSN143_TABAS_TAB-T1.AT2": ("1978", "Tabas", "T", 0.862),
    "records/RSN20_NCALIF.FH_H-FRN044.AT2": ("1954", "Ferndale", "44", 0.163),
    "records/RSN20_NCALIF.FH_H-FRN314.AT2": ("1954", "Ferndale", "314", 0.203),
    "records/RSN758_LOMAP_EMY260.AT2": ("1989", "Emeryville", "260", 0.253),
    "records/RSN758_LOMAP_EMY350.AT2": ("1989", "Emeryville", "350", 0.214),
    "records/RSN778_LOMAP_HDA165.AT2": ("1989", "Hollister Diff", "165", 0.269),
    "records/RSN778_LOMAP_HDA255.AT2": ("1989", "Hollister Diff", "255", 0.279),
}


class MissingData(InputError):
    """A file that `hybridlab fetch` would bring is not there."""


class Entry(NamedTuple):
    file: str  # such as "brfd/KocaeliDBE.json"
    size: int
    sha256: str
    url: str

    @property
    def source(self) -> str:
        return self.file.partition("/")[0]


def manifest() -> list[Entry]:
    with bundled("data", "manifest.csv").open(encoding="utf-8") as file:
        rows = csv.DictReader(file)
        return [Entry(row["file"], int(row["bytes"]), row["sha256"], row["url"]) for row in rows]


def data_folder() -> Path:
    """The folder that HYBRIDLAB_DATA names, or else the user's cache."""
    if named := os.environ.get(DATA_VARIABLE):
        return Path(named).expanduser().resolve()
    import pooch  # slow to import

    return Path(pooch.os_cache("hybridlab"))


def external_file(name: str) -> Path:
    """The path of one of the manifest's files. An accelerogram must be the one that it names."""
    path = data_folder() / name
    if not path.is_file():
        raise MissingData(f"{path} is missing: run `hybridlab fetch`")
    if name in PEER and not any(is_genuine(e, path) for e in manifest() if e.file == name):
        raise InputError(
            f"{path} is not the accelerogram that its name says: run `hybridlab fetch`, or put "
            "PEER's own unscaled file there. To use another record, give its path as the record"
        )
    return path


def is_genuine(entry: Entry, path: Path) -> bool:
    """Whether the file is the manifest's, or a whole download from PEER of that very component."""
    try:
        return sha256(path) == entry.sha256 or _is_peers(path, *PEER[entry.file])
    except (OSError, KeyError, ValueError):  # unreadable, not a record, or not in PEER's form
        return False


def _is_peers(path: Path, year: str, station: str, component: str, peak: float) -> bool:
    _, title, _, size, *rows = filter(str.strip, path.read_text("latin-1").split("\n"))
    values = [abs(float(word)) for row in rows for word in row.split()]
    return (
        year in title
        and station.lower() in title.lower()
        and title.rpartition(",")[2].strip().zfill(3) == component.zfill(3)
        and f"NPTS={len(values)}," in size.replace(" ", "")
        and abs(max(values) / peak - 1) < 0.02
    )


def reason_to_skip(source: str) -> str:
    """Why work that needs this folder of the manifest, such as `"brfd"`, cannot run, or "".

    Whoever sets HYBRIDLAB_DATA means it to run, so then a missing file is left to fail.
    """
    wanted = [entry.file for entry in manifest() if entry.source == source]
    if os.environ.get(DATA_VARIABLE) or all((data_folder() / file).is_file() for file in wanted):
        return ""
    return f"it needs the {source} files: run `hybridlab fetch`, or set {DATA_VARIABLE}"
