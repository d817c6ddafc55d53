"""One function, written with NumPy or `math`, as Numba and JAX each need it."""

import math
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import njit


def with_globals(function: Callable, **names: Any) -> Any:
    """A copy of the function, in which these global names mean something else."""
    scope, defaults = function.__globals__ | names, function.__defaults__
    return FunctionType(function.__code__, scope, None, defaults, function.__closure__)


def _globals_used(function: Callable) -> dict[str, Any]:
    scope = function.__globals__
    return {name: scope[name] for name in function.__code__.co_names if name in scope}


# Numba's own `where` and `clip` are for arrays alone.
_SCALAR_NUMPY = ModuleType("scalar_numpy")
vars(_SCALAR_NUMPY).update(
    {name: value for name, value in vars(np).items() if not name.startswith("_")},
    where=njit(lambda condition, yes, no: yes if condition else no),
    clip=njit(lambda value, low, high: min(max(value, low), high)),
)


def for_numba(function: Callable) -> Callable:
    """The function compiled for single numbers, with the functions that it calls."""
    names = {
        name: for_numba(value) if isinstance(value, FunctionType) else _SCALAR_NUMPY
        for name, value in _globals_used(function).items()
        if value is np or isinstance(value, FunctionType)
    }
    return njit(error_model="numpy")(with_globals(function, **names))


def for_jax(function: Callable) -> Callable:
    """The function with JAX's mathematics in place of NumPy's, and of `math`, `min` and `max`."""
    import jax.numpy as jnp  # here, because JAX takes seconds to load

    names: dict[str, Any] = {"min": jnp.minimum, "max": jnp.maximum}
    for name, value in _globals_used(function).items():
        if value is np or value is math:
            names[name] = jnp
        elif isinstance(value, FunctionType):
            names[name] = for_jax(value)
        elif isinstance(value, np.ufunc) or getattr(value, "__module__", "") in ("math", "numpy"):
            names[name] = getattr(jnp, value.__name__)
    return with_globals(function, **names)
