"""Simulations as a user runs them, with a log and a progress bar if asked."""

import inspect
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial, update_wrapper
from pathlib import Path
from typing import Any

import xarray as xr
from tqdm import tqdm

from hybridlab.experiments import earthquake, shaking
from hybridlab.laboratory.run_log import RunLog
from hybridlab.simulation import coordinator
from hybridlab.simulation.recording import Recording

_HELP = """\
log
    A new folder, to which the run is written as it goes. `open_run` opens it.
progress
    Show a progress bar.
"""


@contextmanager
def _observe(
    log: str | Path | None, progress: bool, recording: Recording
) -> Iterator[coordinator.Callback | None]:
    with ExitStack() as stack:
        if log is not None:
            stack.enter_context(closing(RunLog(log, recording)))
        steps = len(recording.histories["load"]) - 1
        yield stack.enter_context(tqdm(total=steps, unit="step")).update if progress else None


def _observed(method: Callable[..., xr.Dataset]) -> Callable[..., xr.Dataset]:
    """The method, with `log` and `progress` in place of `observer`, in its help too."""

    def run(
        *args: Any, log: str | Path | None = None, progress: bool = False, **options: Any
    ) -> xr.Dataset:
        return method(*args, **options, observer=partial(_observe, log, progress))

    signature, own = inspect.signature(method), inspect.signature(run).parameters
    kept = [p for name, p in signature.parameters.items() if name not in ("observer", "fast_loop")]
    update_wrapper(run, method, ("__name__", "__qualname__"))  # not the module, or pickle fails
    vars(run)["__signature__"] = signature.replace(parameters=[*kept, own["log"], own["progress"]])
    run.__doc__ = re.sub(
        r"(?m)^observer\n(( |fast_loop).*\n)+", _HELP, inspect.getdoc(method) or ""
    )
    return run


simulate = _observed(coordinator.simulate)
shake = _observed(shaking.shake)
shake_frame = _observed(earthquake.shake_frame)
hybrid_simulation = _observed(earthquake.hybrid_simulation)
