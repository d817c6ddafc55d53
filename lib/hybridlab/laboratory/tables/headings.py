"""A table's headings: how a line is cut into them, and what they name."""

import re
import unicodedata
from collections.abc import Sequence

from hybridlab.laboratory.tables.text import Page
from hybridlab.quantities import split_heading, symbol, tidy

_TIME = re.compile(r"(t|(\w+[ /]?)?time(stamp)?|tiempo|tempo|temps|zeit|x_value|m?s)(?![^\W\d_])")
INDEX = re.compile(r"(i|n|no|nr|id|idx|index|sample|step|point|row)\.?$", re.I)
COMPONENT = re.compile(
    r"(?<![a-z])(acc|acel|chan|comp|(a_?[gxyz]|^[bc]$|[axyz]|n-?s|e-?w|u-?d|up|[bh]n[enz]|[hc]h?\d"
    r"|north|south|east|west|vertical|horizontal)(?![a-z]))",
    re.I,
)
OTHERS = {
    "velocity": re.compile(r"(?<![a-z])(vel(?![a-z])|veloc|speed)", re.I),
    "displacement": re.compile(r"(?<![a-z])(disp|dis\b|despl)", re.I),
}
_FURTHER = re.compile(r"force|load|stroke|deform|exten|period|freq|[(\[]hz", re.I)
_STATEMENT = re.compile(r"(?i)(?!\W*column)[^\t,;|]*?(=|: )|\W*in \S+$")  # `dt = 0.02`, `in g`
EVENTS = re.compile("comment|event", re.I)  # a logger's last column, which is mostly blank


def is_time(heading: str) -> bool:
    text = tidy(heading).lstrip("([")
    return bool(_TIME.match(text)) and not re.search("hist|series|step|acc", text)


def is_heading(name: str) -> bool:
    """Whether words name a quantity or carry a unit, as the words of a title do not."""
    named = any(each.search(name) for each in (COMPONENT, _FURTHER, *OTHERS.values()))
    bare, unit = split_heading(name)
    return bool(named or is_time(name) or INDEX.match(name) or (bare and symbol(unit)))


def plain(name: str) -> str:
    """A name as it is compared, whatever its case, and with any joint between its words."""
    folded = unicodedata.normalize("NFKC", name[:20_000]).casefold().lstrip("#% ")
    return " ".join(folded.replace("_", " ").replace("-", " ").split())


def find_names(row: list[str], names: Sequence[str]) -> dict[str, list[int]]:
    """Where each name stands in this row: by its exact spelling if possible, else loosely."""
    texts = [cell[:200] for cell in row[:500]]
    keys = list(map(plain, texts))
    bare = [plain(split_heading(t)[0]) if t[-4:] not in ("_min", "-min") else "" for t in texts]
    places: dict[str, list[int]] = {}
    for name in names:
        for wanted, spellings in ((name, texts), (plain(name), keys), (plain(name), bare)):
            found = [i for i, spelling in enumerate(spellings) if spelling == wanted]
            if found := [i for i in found if texts[i] == name or texts[i] not in names]:
                places.setdefault(name, found)
    return places


def cut_labels(page: Page, index: int, width: int) -> list[str]:
    """A line of headings or units, cut into one for each column if it can be."""
    line = page.lines[index][:5000]
    if _STATEMENT.match(line[:300]):
        return []
    for separator, row in page.cuts(index):
        if not row:
            continue
        timed = is_time(row[0])
        if separator == " ":  # a title may happen to have as many words as there are columns
            telling = all(map(is_heading, row)) or are_units(row) or re.search(r"\S\s\s+\S", line)
            timed = timed and not re.search("(?i)history|series", line)
            fits = len(row) == width and bool(telling or timed)
        elif len(row) > width:  # the last column may be blank
            fits = timed or bool(EVENTS.match(row[-1]))
        else:  # and columns may come in pairs of time and value
            paired = timed and len(row) == 2 and width % 2 == 0
            fits = len(row) == width or paired or (len(row) > 1 and are_units(row))
        if fits:
            return row
    return []


def are_units(row: list[str]) -> bool:
    cells = [cell for cell in row if cell.strip("-")]
    known = [cell[0] in "([" or symbol(cell) is not None for cell in cells]
    if not cells or (len(cells[0]) > 3 and not known[0]):  # as in `Acceleration in g`
        return False
    return 2 * sum(known) > len(cells) or (known[0] and is_time(cells[0]))
