"""Run an experiment over a grid of parameters, records or seeds."""

import inspect
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from hybridlab.arrays import labelled
from hybridlab.errors import InputError, SimulationError, check_count, unwrap_interrupt, warn
from hybridlab.laboratory.sweep_store import Case, SweepStore
from hybridlab.version import __version__

STOP, COLLAPSE = "case_stop", "collapse"  # as in `fragility`, whose import would slow each worker
RESERVED = ("failed", "failure", STOP)
MOST_CASES = 10**6


class Failure(NamedTuple):
    """Why a case has no result."""

    reason: str
    collapse: bool = False


def sweep(
    experiment: Callable[..., Any],
    grid: Mapping[str, Iterable[float | str]],
    *,
    workers: int | None = None,
    store: str | Path | None = None,
    progress: bool = True,
) -> xr.Dataset:
    """Call `experiment(**case)` for every combination of the values in `grid`.

    Parameters
    ----------
    experiment
        Returns a Dataset, a DataArray, a mapping of names to numbers, or one number or array
        (`result`).
        If it draws random numbers, make its seed a parameter: the sweep then gives the same
        numbers with any number of workers.
    grid
        The values of each parameter: numbers, or names such as those of records.
    workers
        How many processes; −1 is one for each core. By default `joblib.parallel_config` decides,
        which is also the way to a Dask cluster; without that, the cases run here, one by one.
    store
        A folder that keeps each case as it ends. A later sweep with the same folder runs only the
        cases that are missing or failed, or that ran before your code or its global values changed.
        A folder of another experiment is refused.
    progress
        Show a progress bar.

    Returns
    -------
    The experiment's variables, with a dimension for each parameter. Where a case raised an
    exception or killed its worker, they are NaN, `failed` is true and `failure` says why; a warning
    counts those cases. xarray's `mean` and `max` skip NaN, so after a collapse they describe only
    the structures that stayed standing. If any case failed, the coordinate `case_stop` tells
    `fragility` which were collapses.

    Examples
    --------
    >>> import hybridlab as hl
    >>> loads = hl.sweep(hl.newmark_load, {"k1": [10, 1000], "k2": [20, 1200]}, progress=False)
    >>> loads["result"].values.round()
    array([[ 549.,  906.],
           [ 962., 1586.]])
    """
    axes = _axes(grid)
    try:
        with suppress(ValueError):  # a compiled function need not tell its signature
            inspect.signature(experiment).bind(**axes)
    except TypeError as error:
        names = ", ".join(axes)
        raise InputError(f"the experiment cannot be called with {names}: {error}") from None
    if workers not in (None, -1):
        check_count("workers", workers)
    cases = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
    kept = None
    if store is not None:
        kept = SweepStore(store, experiment, cases, lambda case: _run(experiment, 0, case)[1])
    outcomes: dict[int, xr.Dataset | Failure] = {}
    for i, case in enumerate(cases):
        if kept and (stored := kept.read(case)) is not None:
            outcomes[i] = stored

    waiting = {i: case for i, case in enumerate(cases) if i not in outcomes}
    running = _run_all(experiment, waiting, workers)
    bar = tqdm(running, total=len(cases), initial=len(outcomes), unit="case", disable=not progress)
    try:
        for i, outcome in bar:
            if kept and isinstance(outcome, xr.Dataset):
                kept.write(cases[i], outcome)
            outcomes[i] = outcome
    finally:
        with suppress(OSError):
            if kept:
                kept.note_state()

    in_order = [outcomes[i] for i in range(len(cases))]
    if failed := [(i, each) for i, each in enumerate(in_order) if isinstance(each, Failure)]:
        first = f"the first, {cases[failed[0][0]]}, with {failed[0][1].reason}"
        warn(f"{len(failed)} of {len(cases)} cases failed, and a mean will skip them; {first}")
    return _gather(axes, in_order)


def _axes(grid: Mapping[str, Iterable[float | str]]) -> dict[str, list[Any]]:
    if not isinstance(grid, Mapping) or not grid:
        raise InputError("the grid must map at least one parameter's name to its values")
    axes: dict[str, list[Any]] = {}
    for name, given in grid.items():
        if not isinstance(name, str) or name in RESERVED:
            raise InputError(f"a parameter cannot be named {name!r}")
        if isinstance(given, str) or not isinstance(given, Iterable):
            raise InputError(f"{name} needs a list of values, not {given!r}")
        room = MOST_CASES // math.prod(map(len, axes.values()))
        values: list[Any] = list(itertools.islice(given, room + 1))
        if len(values) > room:
            raise InputError(f"the grid has over {MOST_CASES:,} cases: take fewer values")
        values = [v.item() if getattr(v, "shape", None) == () else v for v in values]
        numbers = all(isinstance(v, Real) and math.isfinite(v) for v in values)
        if not values or not (numbers or all(isinstance(v, str) for v in values)):
            raise InputError(f"the values of {name} must be finite numbers, or else all names")
        if len(set(values)) < len(values):
            raise InputError(f"the values of {name} repeat")
        axes[name] = values
    return axes


def _run_all(
    experiment: Callable[..., Any], waiting: dict[int, Case], workers: int | None
) -> Iterator[tuple[int, xr.Dataset | Failure]]:
    """Yield each outcome as it comes. After a worker's death, cases run alone until one kills."""
    alone = False
    while waiting:
        batch = list(waiting)[: 1 if alone else None]
        calls = [delayed(_run)(experiment, i, waiting[i]) for i in batch]
        pool = Parallel(workers, return_as="generator_unordered", batch_size=1)
        try:
            for i, outcome in pool(calls):
                del waiting[i]
                yield i, outcome
        except Exception as error:
            if type(error).__name__ not in ("TerminatedWorkerError", "KilledWorker"):  # Dask's
                raise
            if alone:
                del waiting[batch[0]]
                yield (
                    batch[0],
                    Failure("the death of its process, by a crash or for lack of memory"),
                )
            alone = not alone


def _run(
    experiment: Callable[..., Any], index: int, case: Case
) -> tuple[int, xr.Dataset | Failure]:
    """A case's result, or why it has none."""
    try:
        # Linear algebra rounds differently on several threads, whose number the workers would set.
        with threadpool_limits(1):
            result = _as_dataset(experiment(**case))
        if taken := {*case, *RESERVED} & {*result.variables, *result.dims}:
            raise InputError(f"the result cannot use the name {taken.pop()!r}: the sweep does")
    except Exception as error:
        if (interrupt := unwrap_interrupt(error)) is not error:
            raise interrupt from None
        collapse = isinstance(error, SimulationError) and error.stopped_by == COLLAPSE
        return index, Failure(f"{type(error).__name__}: {error}", collapse)
    return index, result


def _as_dataset(result: Any) -> xr.Dataset:
    if not isinstance(result, Mapping):
        result = {getattr(result, "name", None) or "result": result}
    dataset = result
    if not isinstance(result, xr.Dataset):
        dataset = xr.Dataset({name: xr.DataArray(value) for name, value in result.items()})
    # Results of different lengths can be lined up only along a dimension that has labels.
    bare = {
        dim: np.arange(size) for dim, size in dataset.sizes.items() if dim not in dataset.coords
    }
    dataset = dataset.assign_coords(bare)
    for name, variable in dataset.variables.items():
        if variable.dtype == object and not all(isinstance(v, str) for v in variable.values.flat):
            raise InputError(f"the experiment must return numbers or text, and {name} is neither")
    dataset = dataset.reset_coords().copy()
    for attrs in (dataset.attrs, *(variable.attrs for variable in dataset.variables.values())):
        # netCDF has no form for these, and the store must give back what the sweep gave.
        attrs |= {k: str(v) for k, v in attrs.items() if isinstance(v, bool | dict | None)}
    return dataset


def _gather(axes: dict[str, list[Any]], outcomes: list[xr.Dataset | Failure]) -> xr.Dataset:
    """Lay the results out on the grid. Histories of different lengths are padded with NaN."""
    shape = tuple(len(values) for values in axes.values())
    results = {i: each for i, each in enumerate(outcomes) if isinstance(each, xr.Dataset)}
    failures = [each if isinstance(each, Failure) else Failure("") for each in outcomes]
    gathered = xr.Dataset()
    if results:
        along = xr.Variable("_case", list(results))
        stacked = xr.concat(
            results.values(), along, data_vars="all", join="outer", combine_attrs="drop_conflicts"
        ).reindex(_case=range(len(failures)))
        gathered = stacked.drop_dims("_case").assign_coords(stacked.drop_vars("_case").coords)
        for name, variable in stacked.data_vars.items():
            values = _plain(variable.values).reshape(*shape, *variable.shape[1:])
            gathered[name] = (*axes, *variable.dims[1:]), values, variable.attrs
    reasons = np.reshape([failure.reason for failure in failures], shape)
    gathered["failed"] = labelled(list(axes), reasons != "", "1", "whether the case failed")
    gathered["failure"] = labelled(list(axes), reasons, "1", "why the case failed")
    if len(results) < len(outcomes):  # a coordinate, so that it goes with any variable
        stops = np.reshape([COLLAPSE if f.collapse else f.reason for f in failures], shape)
        gathered.coords[STOP] = labelled(list(axes), stops, "1", "a collapse, or else the error")
    return gathered.assign_coords(axes).assign_attrs(hybridlab_version=__version__)


def _plain(values: np.ndarray) -> np.ndarray:
    """Text and truth values have no NaN, so padding left them as objects, which cannot be saved."""
    if values.dtype != object:
        return values
    is_text = np.vectorize(isinstance)(values, str)
    return np.where(is_text, values, "").astype(str) if is_text.any() else values.astype(float)
