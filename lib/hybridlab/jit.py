"""Numba's compiler, with a cache that follows the source."""

import re
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit


def jit(*also: str, **options: Any) -> Callable[[Any], Any]:
    """A decorator like `njit(cache=True, **options)`.

    Numba notices a change to a kernel's own file, but not to a function or a constant that it took
    from another. So the cached name carries a checksum of the kernel's module, of the modules named
    in `also`, and of all that these import from this package.
    """

    def compile_later(function: Any) -> Any:
        modules = {name for first in (function.__module__, *also) for name in _imported(first)}
        function.__qualname__ += f".{zlib.crc32(b''.join(map(_source, sorted(modules)))):08x}"
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:  # neither the installation nor the home folder can be written
            return njit(**options)(function)

    return compile_later


@cache
def _source(module: str) -> bytes:
    path = Path(__file__).parents[1].joinpath(*module.split(".")).with_suffix(".py")
    return path.read_bytes() if path.is_file() else b""


@cache
def _imported(module: str) -> frozenset[str]:
    """The module, and every module of ours that it imports, directly or not."""
    found = re.findall(r"(?m)^from (hybridlab[\w.]*) import (.*)", _source(module).decode())
    names = [name for name, _ in found]
    names += [f"{package}.{name}" for package, rest in found for name in re.findall(r"\w+", rest)]
    return frozenset([module]).union(*map(_imported, filter(_source, names)))
