"""A table's headings: how a line is cut into them, and what they name."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from hybridlab.laboratory.tables.text import cells_of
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
# Such as `dt = 0.02`, `in g` or `Data in g, 0.02 s apart`.
_STATEMENT = re.compile(r"(?i)(?!\W*column)[^\t,;|]*?(=|: )|\W*in \S+$|[^,]*, 0\.\d+ s[^,]*$")
EVENTS = re.compile("comment|event", re.I)  # a logger's last column, which is mostly blank
Cut = tuple[str, list[str]]  # a separator, and the cells that it gives


def is_time(heading: str) -> bool:
    text = tidy(heading).lstrip("([")
    return bool(_TIME.match(text)) and not re.search("hist|series|step|acc", text)


def is_heading(name: str) -> bool:
    """Whether words name a quantity or carry a unit, as the words of a title do not."""
    named = any(each.search(name) for each in (COMPONENT, _FURTHER, *OTHERS.values()))
    bare, unit = split_heading(name)
    return bool(named or is_time(name) or INDEX.match(name) or (bare and symbol(unit)))


def rows_naming(lines: Sequence[str], names: Sequence[str]) -> Iterator[tuple[int, Cut]]:
    """Each way to cut the lines that hold one of the names. Quoted headings may be wrapped."""
    held = ""
    for top, line in enumerate(lines, 1):
        held = f"{held[:20_000]} {line}" if held.count('"') % 2 else line
        for whole in dict.fromkeys([line, line if held.count('"') % 2 else held]):
            if any(_key(name) in _key(whole.replace('""', '"')) for name in names):
                yield from ((top, cut) for cut in _cuts(whole))


def _cuts(line: str) -> Iterator[Cut]:
    """Each way to cut a line of headings. NumPy writes them as a comment."""
    line = re.sub(r"(?i)^[#%!/ ]*(columns?\s*:)?", "", line[:20_000].rstrip())
    yield from ((each, cells_of(line, each)) for each in "\t;,|" if each in line)
    for gap in (r"\s\s+", r"(?<=[)\]])\s+", r"(?<!\s)\s++(?![(\[])"):
        if len(row := re.split(gap, line.strip())) > 1 and '"' not in line:
            yield " ", row
    yield from ((each, cells_of(line, each)) for each in " ,")


def _key(name: str) -> str:
    folded = unicodedata.normalize("NFKC", name[:20_000]).casefold().lstrip("#% ")
    return " ".join(folded.replace("_", " ").replace("-", " ").split())


def find_names(row: list[str], names: Sequence[str]) -> dict[str, list[int]]:
    """Where each name stands in this row: by its exact spelling if possible, else loosely."""
    texts = [cell[:200] for cell in row[:500]]
    keys = list(map(_key, texts))
    bare = [_key(split_heading(t)[0]) if t[-4:] not in ("_min", "-min") else "" for t in texts]
    places: dict[str, list[int]] = {}
    for name in names:
        for wanted, spellings in ((name, texts), (_key(name), keys), (_key(name), bare)):
            found = [i for i, spelling in enumerate(spellings) if spelling == wanted]
            if found := [i for i in found if texts[i] == name or texts[i] not in names]:
                places.setdefault(name, found)
    return places


def cut_labels(line: str, width: int) -> list[str]:
    """A line of headings or units, cut into one for each column if it can be."""
    if _STATEMENT.match(line[:300]):
        return []
    for separator, row in _cuts(line):
        # A title may happen to have as many words as there are columns.
        is_words = separator == " " and not re.search(r"\S\s\s+\S", line[:5000])
        timed = row and is_time(row[0]) and not re.search("(?i)history|series", line)
        telling = row and (timed or all(map(is_heading, row)) or are_units(row))
        fits = len(row) == width if separator == " " else _fits(row, width)
        if fits and (telling or not is_words):
            return row
    return []


def _fits(headings: list[str], width: int) -> bool:
    """Whether these can label so many columns. The last may be blank, or they may come in pairs."""
    if len(headings) > width or (len(headings) == 2 < width and width % 2 == 0):
        return is_time(headings[0]) or bool(EVENTS.match(headings[-1]))
    return len(headings) == width or (len(headings) > 1 and are_units(headings))


def are_units(row: list[str]) -> bool:
    cells = [cell for cell in row if cell.strip("-")]
    known = [cell[0] in "([" or symbol(cell) is not None for cell in cells]
    if not cells or (len(cells[0]) > 3 and not known[0]):  # as in `Acceleration in g`
        return False
    return 2 * sum(known) > len(cells) or (known[0] and is_time(cells[0]))
