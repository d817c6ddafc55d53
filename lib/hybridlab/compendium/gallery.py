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

FILES = GALLERY, SCORECARD, SCORES = "README.md", "scorecard.md", "scorecard.csv"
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
SHOWN = ("quantity", "theirs", "ours", "reference", "evidence", "rule", "agrees", "holds", "note")
VERDICTS = {"no": "**no**", "": "no verdict"}
EDITIONS = {"paper": ", with the paper's own earthquakes", "bundled": ", with stand-in earthquakes"}

MARK = "`hybridlab reproduce` wrote this page"
OPENINGS = {
    GALLERY: f"""\
# Figures

{MARK}. The [scorecard]({SCORECARD}) sets our numbers beside the papers'.
Beside each plot's PNG it leaves the plotted numbers, as netCDF.
""",
    SCORECARD: f"""\
# Scorecard

{MARK} and [{SCORES}]({SCORES}), with [the figures]({GALLERY}).

Each of our numbers comes from a **formula**, from an **emulated** rig, or from **measured** data.
The papers' experimental numbers are from their laboratories. Where an emulated number agrees with
one, the method works on a plausible stand-in; that does not confirm the laboratory's result.
**Holds** counts the reruns, with another seed or another assumption, that agree with the paper.
""",
}


def check_gallery(folder: Path) -> None:
    """Refuse a folder whose pages are somebody's own, or whose records we cannot read."""
    for page in (folder / name for name in OPENINGS):
        if page.is_file() and MARK.encode() not in page.read_bytes()[:100]:
            raise InputError(
                f"{page} is not a gallery, and would be replaced: choose another --out"
            )
    for group in SECTIONS:
        _runs(folder, group)


def write_gallery(folder: Path) -> None:
    """Write the gallery and the scorecard for all the results in `folder`, old and new."""
    groups = {title: runs for group, title in SECTIONS.items() if (runs := _runs(folder, group))}
    contents = "".join(f"- [{title}](#{_anchor(title)})\n" for title in groups)
    pages = {name: [opening, contents] for name, opening in OPENINGS.items()}
    rows, holds = [], _robustness()
    for title, runs in groups.items():
        pages[GALLERY] += [f"## {title}\n", *_figures(folder, runs)]
        pages[SCORECARD].append(f"## {title}\n")
        for run in runs:
            scores = _rows(run, holds)
            pages[SCORECARD] += _numbers(folder, run, scores)
            rows += [[score[column] for column in COLUMNS] for score in scores]
    write_csv(folder / SCORES, [COLUMNS, *rows])
    for name, parts in pages.items():
        with atomic_write(folder / name) as draft:
            draft.write_text("\n".join(parts), encoding="utf-8", errors="backslashreplace")


def scorecard_link(notebook: str, records: str) -> str:
    """The address of a run's numbers, from the gallery's folder."""
    return f"{SCORECARD}#{_anchor(notebook + EDITIONS.get(records, ''))}"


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
            holds[key].append(f"{row['agreed'].count('y')} of {row['runs']} {row['varied']}s")
    return holds


def _records(run: Run) -> str:
    records = run["parameters"].get("records")
    return records if records in tuple(EDITIONS) else ""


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
    name, records, changed = run["notebook"], _records(run), _changes(run)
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


def _numbers(folder: Path, run: Run, scores: Sequence[dict[str, str]]) -> Iterator[str]:
    """A run's part of the scorecard: its scores and its tables."""
    yield f"### {_text(run['notebook'])}{EDITIONS.get(_records(run), '')}\n"
    if _changes(run):
        yield _notice(run)
    links = [f"[{_title(name)}]({_file(run, name)}.png)" for name in run["figures"]]
    yield ", ".join([_notebook_link(folder, run), *links]) + "\n"
    yield from _scores(scores)
    for name in run["tables"]:
        yield from _stored_table(folder, run, name)


def _figures(folder: Path, runs: Sequence[Run]) -> Iterator[str]:
    """With the papers' own tables, in the papers' order."""
    items = [(name, run) for run in runs for name in run["figures"]]
    items += [(name, run) for run in runs for name in run["tables"] if _rank(name)[0] == 1]
    for name, run in sorted(items, key=lambda item: _rank(item[0])):
        yield f"### {_title(name)}{EDITIONS.get(_records(run), '')}\n"
        if _changes(run):
            yield _notice(run)
        if name not in run["figures"]:
            yield from _stored_table(folder, run, name)
            continue
        caption, file = _text(run["figures"][name]), _file(run, name)
        yield f"![{caption}]({file}.png)\n"
        yield f"{caption} ({_notebook_link(folder, run)}, [PDF]({file}.pdf))\n"


def _stored_table(folder: Path, run: Run, name: str) -> Iterator[str]:
    yield f"{_text(run['tables'][name])} ([CSV]({_file(run, name)}.csv))\n"
    if (path := folder / run["place"] / f"{name}.csv").is_file():
        yield _table([list(map(_text, row)) for row in read_csv(path)] or [[]])


def _notebook_link(folder: Path, run: Run) -> str:
    """To the notebook as it ran. Git keeps no such copy, so a clone links to the source."""
    source = f"../notebooks/{run['notebook']}.ipynb"
    if _changes(run) or not (folder / source).is_file():
        return f"[Notebook]({_file(run, Path(source).name)})"
    return f"[Notebook]({quote(source)})"


def _file(run: Run, name: str) -> str:
    return quote(f"{run['place']}/{name}")


def _title(name: str) -> str:
    order, number = _rank(name)
    title = f"{('Fig.', 'Table')[order]} {number}" if order < 2 else name.replace("_", " ")
    return _text(title.capitalize())


def _anchor(heading: str) -> str:
    """As GitHub and the book make it."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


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
