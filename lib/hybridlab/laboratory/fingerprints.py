"""What tells a sweep's experiment from another, and from its own earlier versions."""

import hashlib
import inspect
import json
import sys
import sysconfig
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import joblib
import xarray as xr

_INSTALLED = tuple(map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))


def name(experiment: Callable[..., Any]) -> str:
    """Its name, and any arguments bound to it."""
    if isinstance(experiment, partial):
        bound = _hash((experiment.args, experiment.keywords))
        return f"{name(experiment.func)} with arguments {bound}"
    return getattr(experiment, "__qualname__", type(experiment).__qualname__)


def settings(experiment: Callable[..., Any]) -> str:
    """A digest of its defaults, a closure's values or an object's attributes. Stores hold these."""
    return _digest(_settings(experiment))


def code(experiment: Callable[..., Any]) -> str:
    """A digest of the user's own code that it reaches, and of the values which that code names."""
    return _digest([_mark(thing) for thing in _reached(experiment, {})])


def holds_our_objects(experiment: Callable[..., Any]) -> bool:
    """Whether it is one of this package's functions, or reaches one of its objects."""
    things = [getattr(experiment, "func", experiment), *map(type, _reached(experiment, {}))]
    return any(_is_ours(thing) for thing in things)


def _digest(description: Any) -> str:
    return hashlib.sha256(json.dumps(description).encode()).hexdigest()[:20]


def _hash(thing: Any) -> str | None:
    """None if it cannot be pickled, as a lambda or an open file cannot."""
    try:
        return joblib.hash(thing)
    except Exception:
        return None


def _members(thing: Any) -> list[Any] | None:
    """The parts of a function or a container, in a fixed order."""
    if isinstance(thing, FunctionType):
        members = [thing.__qualname__, thing.__defaults__, thing.__kwdefaults__]
        for cell in thing.__closure__ or ():
            with suppress(ValueError):  # a variable that has no value yet
                members.append(cell.cell_contents)
        return members
    if isinstance(thing, CodeType):
        return [thing.co_code, thing.co_consts, thing.co_names]
    if isinstance(thing, MethodType):
        return [thing.__func__, thing.__self__]
    if isinstance(thing, partial):
        return [thing.func, thing.args, thing.keywords]
    if callable(thing) and hasattr(thing, "__wrapped__"):  # it is cached, or compiled
        return [thing.__wrapped__]
    if isinstance(thing, Mapping) and not isinstance(thing, xr.Dataset):
        return sorted(thing.items(), key=lambda item: repr(item[0]))
    return list(thing) if isinstance(thing, list | tuple) else None


def _settings(thing: Any, within: tuple[int, ...] = ()) -> Any:
    if id(thing) in within or isinstance(thing, ModuleType | type):
        return getattr(thing, "__name__", None)
    if (members := _members(thing)) is None:
        if digest := _hash(thing):
            return digest
        members = [type(thing), getattr(thing, "__dict__", None)]
    elif isinstance(thing, FunctionType) and thing.__name__ == "<lambda>":
        # It has no name to go by.
        members += [thing.__code__, *map(thing.__globals__.get, thing.__code__.co_names)]
    return [_settings(member, (*within, id(thing))) for member in members]


def _reached(thing: Any, seen: dict[int, Any]) -> Iterator[Any]:
    """It, and then all that it holds or names."""
    yield thing
    if id(thing) not in seen and (parts := _parts(thing)):
        seen[id(thing)] = thing  # kept, so that no other object gets its id
        for part in parts:
            yield from _reached(part, seen)


def _parts(thing: Any) -> list[Any] | None:
    """Like `_members`, with the bodies of the user's functions and classes."""
    if isinstance(thing, FunctionType) and _is_users(thing):
        names = _names(thing.__code__)
        modules = [thing.__globals__.get(name, sys.modules.get(name)) for name in names]
        scopes = [vars(each) for each in modules if inspect.ismodule(each) and _is_users(each)]
        named = [scope[n] for scope in (thing.__globals__, *scopes) for n in names if n in scope]
        return [*(_members(thing) or ()), thing.__code__, *named]
    if isinstance(thing, type) and _is_users(thing):
        own = [item for key, item in vars(thing).items() if key[:2] != "__" or callable(item)]
        return [*thing.__bases__, *own]
    if isinstance(thing, ModuleType | type):
        return None
    if isinstance(thing, property | cached_property | classmethod):
        return [getattr(thing, own, None) for own in ("fget", "func", "__func__")]
    if isinstance(thing, set | frozenset):
        return sorted(thing, key=repr)
    members = _members(thing)
    if members is None and hasattr(thing, "__dict__"):
        return [type(thing), vars(thing)] if _is_users(type(thing)) or _is_ours(thing) else None
    return members


def _mark(thing: Any) -> Any:
    if isinstance(thing, ModuleType | type):
        return thing.__name__
    return _hash(thing) if (parts := _parts(thing)) is None else len(parts)


def _names(code: CodeType) -> list[str]:
    """The global names and attributes in the code, and in its inner functions."""
    inner = [name for each in code.co_consts if isinstance(each, CodeType) for name in _names(each)]
    return [*code.co_names, *inner]


def _module(thing: Any) -> str:
    return thing.__name__ if inspect.ismodule(thing) else getattr(thing, "__module__", None) or ""


def _is_ours(thing: Any) -> bool:
    return _module(thing).partition(".")[0] == "hybridlab"


def _is_users(thing: Any) -> bool:
    """Whether this function, class or module is in a notebook or a script, and not installed."""
    file = getattr(sys.modules.get(_module(thing)), "__file__", None) or ""
    built_in = _module(thing) in sys.builtin_module_names
    return not (_is_ours(thing) or built_in or file.startswith(_INSTALLED))
