"""The units that files state: one table for records, damper tests and campaigns."""

import re
import unicodedata
from collections.abc import Sequence

from hybridlab.errors import InputError, check_choice
from hybridlab.units import INCH, KIP, KN, LBF, MM, G

_LENGTHS = {"m": 1.0, "cm": 1e-2, "mm": MM, "μm": 1e-6, "nm": 1e-9, "in": INCH, "ft": 12 * INCH}
_METRIC_FORCES = {"N": 1.0, "kN": KN, "MN": 1e6, "mN": 1e-3, "daN": 10.0, "kgf": G, "tf": KN * G}
UNITS = {
    "time": {"s": 1.0, "ms": 1e-3, "μs": 1e-6, "min": 60.0},
    "length": _LENGTHS,
    "force": _METRIC_FORCES | {"lbf": LBF, "kip": KIP},
    "acceleration": {"g": G, "gal": 0.01, "mg": G / 1000, "%g": G / 100}
    | {f"{name}/s2": size for name, size in _LENGTHS.items()},
}
LENGTH = f"(?:{'|'.join(_LENGTHS)})"

_PREFIXES = {"": "", "milli": "m", "centi": "c", "micro": "μ", "kilo": "k", "m": "m", "u": "μ"}
_WORDS = {"second": "s", "sec": "s", "metre": "m", "meter": "m", "newton": "n"}
_SPELLINGS = {
    prefix + word + plural: letter + symbol
    for prefix, letter in _PREFIXES.items()
    for word, symbol in _WORDS.items()
    for plural in ("", "s")
}
_SPELLINGS |= {"us": "μs", "um": "μm", "micron": "μm", "minutes": "min", "gals": "gal", "gs": "g"}
_SPELLINGS |= {"inch": "in", "inches": "in", "feet": "ft", "kips": "kip", "klbf": "kip", "g's": "g"}
_SPELLINGS |= dict.fromkeys(["lb", "lbs", "pounds"], "lbf")
_PER_SECOND_SQUARED = re.compile(
    rf"(?<![a-z])({LENGTH})(?:[/_]s(?:/s|\^?2|\*\*2|s)|[ .·*]?s\^?-2|ps2)"
)
_SYMBOLS = {name.lower(): name for table in UNITS.values() for name in table if name[1:] != "N"}
_SYMBOLS["kn"] = "kN"  # mN and MN differ by their case alone, so "mn" is neither
# How a heading ends if its numbers are not in a unit that can be converted.
_UNCONVERTED = re.compile(r"(?i:[ _/](mv|volts?|counts|kg|ton(?:ne|f)?s?)|(?:/ ?| in )(v))$|_(V)$")


class MissingOption(InputError):
    """A file leaves open what the option `needs` must say: "units", "dt" or "channel"."""

    def __init__(self, message: str, needs: str = "") -> None:
        super().__init__(message)
        self.needs, self.channels = needs, list[str]()


def tidy(text: str) -> str:
    """Lower case, with one spelling for each unit: CM/SEC/SEC and cm s⁻² both become cm/s2."""
    text = unicodedata.normalize("NFKC", text[:300]).lower().replace("−", "-").replace('"', "")
    text = re.sub(r"[a-z]+(?:'s)?", lambda word: _SPELLINGS.get(word[0], word[0]), text)
    text = re.sub(r"(?: per | ?[/∕] ?)s(?![a-z])", "/s", " ".join(text.split()))
    return _PER_SECOND_SQUARED.sub(r"\1/s2", text.replace("% g", "%g").replace("milli-g", "mg"))


def symbol(unit: str) -> str | None:
    """The table's name for a unit, however it is spelt, or None if the table lacks it."""
    return unit if unit in UNITS["force"] else _SYMBOLS.get(tidy(unit).rstrip("."))


def split_heading(heading: str) -> tuple[str, str]:
    """The name and the unit of `Load (kN)`, `Load [kN] 2`, `load_kN` or `Load / kN`."""
    heading = heading[:200]
    if brackets := list(re.finditer(r"[(\[{<（]([^()\[\]{}<（]*?)[)\]}>）]", heading)):
        last = next((found for found in brackets if symbol(found[1])), brackets[-1])
        if re.match(r" ?[x×*] ?10", rest := heading[last.end() :]):  # a scale belongs to the unit
            return heading[: last.start()].strip(), last[1].strip() + rest
        return (heading[: last.start()] + rest).strip(), last[1].strip()
    for joint in re.finditer(r"(?: in |[_/ ,]|-(?=\w\w))+", heading):
        if symbol(heading[joint.end() :]):
            return heading[: joint.start()], heading[joint.end() :]
    if found := _UNCONVERTED.search(heading):
        return heading[: found.start()].rstrip(" /").removesuffix(" in"), "".join(found.groups(""))
    return heading, ""


def unit_size(
    what: str, quantity: str, stated: Sequence[str], given: str | None = None, doubt: str = ""
) -> float:
    """The size in SI of the unit that the file and the caller agree on.

    The caller must give it if the file states none, or several, or if there is a cause for `doubt`.
    """
    sizes = UNITS[quantity]
    names = list(dict.fromkeys(symbol(unit) or unit for unit in stated))
    if unknown := [name for name in names if name not in sizes]:
        raise InputError(
            f"its {what} units are {unknown[0]!r}, not one of {', '.join(sizes)}: convert the "
            "numbers, or rename the column if that is no unit"
        )
    found, listed = {sizes[name] for name in names}, " and ".join(names)
    if given is not None:
        size = sizes[check_choice(f"units of {what}", symbol(str(given)) or given, sizes)]
        if found and size not in found:
            raise InputError(f"its {what} is in {listed}, not {given}: mend units, or its header")
        return size
    if len(found) == 1 and not doubt:
        return found.pop()
    cause = doubt or (f"it names the units {listed}" if found else "it states no units")
    cure = f"pass units, to say what its {what} is in as it stands ({', '.join(sizes)})"
    raise MissingOption(f"{cause}: {cure}", "units")
