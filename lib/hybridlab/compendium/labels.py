"""Names and units for a Dataset, from the labels that a reader sees."""

import re
import unicodedata
from collections.abc import Container, Mapping


def brief(value: object) -> str:
    """A parameter's value as one would type it: 1000 for 1000.0, and a text without quotes."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(brief, value))}]"
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def settings(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name} = {brief(value)}" for name, value in values.items())


def plain(label: str) -> str:
    r"""A label on one line, without its TeX: `$\sigma_0$` becomes `sigma_0`."""

    def formula(found: re.Match[str]) -> str:
        text = re.sub(r"\b10\^\{?(-?\d+)\}?", r"1e\1", found[1])
        return re.sub(r"\\(math\w+|text\w*|[,;! ])|[\\{}]", "", text.replace(r"\mid", "|"))

    text = re.sub(r"(?<!\\)\$(.*?)(?<!\\)\$", formula, label).replace(r"\$", "$")
    return " ".join(text.split()).encode(errors="backslashreplace").decode()


def described(label: str) -> dict[str, str]:
    """The `long_name` and `units` in "Force (kN)", "Force [kN]" or "Force, kN"."""
    found = re.fullmatch(r"(.+?)(?: \(([^()]+)\)| \[([^][]+)\]|, (\S+))", plain(label))
    if not found:
        return {"long_name": plain(label), "units": "1"}
    return {"long_name": found[1], "units": found[2] or found[3] or found[4]}


def identifier(text: str, taken: Container[object] = ()) -> str:
    """A name that Python and netCDF both allow, numbered if it is `taken`."""
    words = re.findall("[a-z0-9]+", unicodedata.normalize("NFKD", text.replace("'", "")).lower())
    name = first = re.sub(r"^(?![a-z])", "n", "_".join(words))[:80]
    count = 1
    while name in taken:
        name = f"{first}_{(count := count + 1)}"
    return name
