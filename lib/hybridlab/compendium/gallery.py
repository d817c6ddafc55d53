"""The scorecard and the gallery, rebuilt from the record that each notebook leaves in a folder."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from hybridlab.compendium.run_record import read_records
from hybridlab.errors import InputError
from hybridlab.files import atomic_write, bundled
from hybridlab.laboratory.files import read_csv, write_csv

Run = dict[str, Any]  # a run record, and under "place" its folder within the gallery's

PAGE, SCORECARD = "README.md", "scorecard.csv"
EDITION_FOLDERS = {"paper": "paper-records", "bundled": ""}
SECTIONS = {
    "buckling": "Buckling (AK-HS)",
    "damper": "Damper (OCP-NN)",
    "studies": "Studies beyond the papers",
}
COLUMNS = (
    *("paper", "notebook", "records", "quantity", "theirs", "ours", "evidence", "rule", "agrees"),
    *("note", "holds", "reference", "changed"),
)
SHOWN = (
    *("quantity", "records", "theirs", "ours", "reference", "evidence", "rule", "agrees", "holds"),
    "note",
)
VERDICTS = {"no": "**no**", "": "no verdict"}

INTRODUCTION = """\
# Figures and scorecard

`hybridlab reproduce` wrote this page and [scorecard.csv](scorecard.csv).

Each of our numbers comes from a **formula**, from an **emulated** rig, or from **measured** data.
The papers' experimental numbers are from their laboratories. Where an emulated number agrees with
one, the method works on a plausible stand-in; that does not confirm the laboratory's result.

Where the scorecard has these columns, **Records** says whether the earthquakes are the paper's own
or the bundled stand-ins, and **Holds** how often the verdict stays the same when the seed or an
assumption is varied.
"""


def check_gallery(folder: Path) -> None:
    """Refuse a folder whose README.md is somebody's own, or whose records we cannot read."""
    page = folder / PAGE
    if page.is_file() and not page.read_bytes().startswith(INTRODUCTION.splitlines()[0].encode()):
        raise InputError(f"{page} is not a gallery, and would be replaced: choose another --out")
    for group in SECTIONS:
        _runs(folder, group)


def write_gallery(folder: Path) -> None:
    """Write scorecard.csv and README.md for all the results in `folder`, old and new."""
    rows, contents, sections, holds = [], [], [], _robustness()
    for group, title in SECTIONS.items():
        if not (runs := _runs(folder, group)):
            continue
        anchor = "-".join(re.findall(r"\w+", title.lower()))
        contents.append(f"- [{title}](#{anchor})\n")
        sections.append(f"## {title}\n")
        sections += _scores([row for run in runs if not _changes(run) for row in _rows(run, holds)])
        for run in filter(_changes, runs):
            sections += [_notice(run), *_scores(_rows(run, holds))]
        sections += _items(folder, runs)
        rows += [[row[column] for column in COLUMNS] for run in runs for row in _rows(run, holds)]
    write_csv(folder / SCORECARD, [COLUMNS, *rows])
    with atomic_write(folder / PAGE) as draft:
        page = "\n".join([INTRODUCTION, "".join(contents), *sections])
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")


def _runs(folder: Path, group: str) -> list[Run]:
    """In the order of their first figures, and with the paper's records before the stand-ins."""
    places = [Path(group, edition).as_posix() for edition in EDITION_FOLDERS.values()]
    runs = [run | {"place": place} for place in places for run in read_records(folder / place)]

    def first(run: Run) -> tuple[tuple[int, int], str]:
        return min(map(_rank, [*run["figures"], *run["tables"], ""])), run["notebook"]

    return sorted(runs, key=first)


def _robustness() -> dict[tuple[str, str, str], list[str]]:
    """Such as `["17 of 20 seeds", "2 of 3 assumptions"]`, by notebook, records and quantity."""
    holds = defaultdict(list)
    with bundled("data", "robustness.csv").open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            key = row["notebook"], row["records"] or "bundled", row["quantity"]
            holds[key].append(f"{row['held']} of {row['runs']} {row['varied']}s")
    return holds


def _changes(run: Run) -> list[str]:
    """How a run differs from the reference run."""
    own = [run["own_copy"]] if "own_copy" in run else []
    return own + [f"{name}={value}" for name, value in run["changed"].items()]


def _notice(run: Run) -> str:
    settings = [_code(change) for change in _changes(run)]
    own = f" from a notebook of your own, {settings.pop(0)}" if "own_copy" in run else ""
    changed = f"{',' if own else ''} with {', '.join(settings)}" if settings else ""
    return f"**Not the reference run:** {_text(run['notebook'])} ran{own}{changed}.\n"


def _rows(run: Run, holds: dict[tuple[str, str, str], list[str]]) -> list[dict[str, str]]:
    name, records, changed = run["notebook"], run["parameters"].get("records"), _changes(run)
    records = records if records in tuple(EDITION_FOLDERS) else ""
    common = {"paper": name.partition("/")[0], "notebook": name, "records": records}
    common |= {"reference": "", "changed": "; ".join(changed)}
    rows = [common | score for score in run["scores"]]
    for row in rows:
        counts = holds.get((name, records or "bundled", row["quantity"]), [])
        row["holds"] = "" if changed else "; ".join(counts)
    return rows


def _scores(rows: Sequence[dict[str, str]]) -> Iterator[str]:
    if not rows:
        return
    columns = [name for name in SHOWN if name == "agrees" or any(row[name] for row in rows)]
    cells = [{name: _text(row[name]) for name in columns} for row in rows]
    for row in cells:
        row["agrees"] = VERDICTS.get(row["agrees"], row["agrees"])
    header = ["Reference run" if name == "reference" else name.capitalize() for name in columns]
    yield _table([header, *(list(row.values()) for row in cells)])
    if not all(row["agrees"] for row in rows):
        yield "*Theirs* is for the paper's case, and only a run of that case gets a verdict.\n"


def _items(folder: Path, runs: Sequence[Run]) -> Iterator[str]:
    items = [(n, kind, run) for run in runs for kind in ("figures", "tables") for n in run[kind]]
    for name, kind, run in sorted(items, key=lambda item: _rank(item[0])):
        order, number = _rank(name)
        title = f"{('Fig.', 'Table')[order]} {number}" if order < 2 else name.replace("_", " ")
        title = _text(title.capitalize())
        if run["parameters"].get("records") == "paper":
            title += ", with the paper's own earthquakes"
        yield f"### {title}\n"
        if _changes(run):
            yield _notice(run)
        caption, link = _text(run[kind][name]), quote(f"{run['place']}/{name}")
        if kind == "figures":
            yield f"{caption} ([PDF]({link}.pdf))\n\n![{title}]({link}.png)\n"
        else:
            yield f"{caption} ([CSV]({link}.csv))\n"
            if (path := folder / run["place"] / f"{name}.csv").is_file():
                yield _table([list(map(_text, row)) for row in read_csv(path)] or [[]])


def _rank(name: str) -> tuple[int, int]:
    """A paper's figures by number, then its tables, then the rest."""
    numbered = re.fullmatch(r"(fig|table)(\d+)", name)
    return (int(numbered[1] == "table"), int(numbered[2])) if numbered else (2, 0)


def _text(text: str) -> str:
    """On one line, and safe from being read as Markdown, HTML or a formula."""
    return re.sub(r"[\\`*_\[\]<>|$&~#]", r"\\\g<0>", " ".join(text.split()))


def _code(text: str) -> str:
    return f"`{' '.join(text.split())}`" if "`" not in text else _text(text)


def _table(rows: list[list[str]]) -> str:
    rows = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)
