"""The process that starts a run's notebooks: `python -m hybridlab.compendium.launcher JOBS`.

The imports take longer than most notebooks' own work. So on Linux they are done once, here, and
each notebook is a fork of this process. A line on stdout tells of each that ends.
"""

import gc
import multiprocessing
import os
import pickle
import re
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

import hybridlab
from hybridlab.compendium.job import Job

FORKS = sys.platform == "linux"  # elsewhere the system's libraries do not survive a fork

# Jsonschema would spend 1.5 s on loading this optional checker of IRIs, which notebooks never have.
sys.modules["rfc3987_syntax"] = None  # type: ignore[assignment]
import_module("jsonschema")
del sys.modules["rfc3987_syntax"]


def launch(jobs: Sequence[Job]) -> None:
    from joblib import cpu_count

    if FORKS and len(jobs) > 1:
        _prepare(jobs)
    gc.freeze()
    context: Any = multiprocessing.get_context("fork" if FORKS else "spawn")
    waiting, cores = list(enumerate(jobs)), cpu_count()
    running: dict[int, tuple[Any, int, float]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < cores:
                number, job = waiting.pop(0)
                (process := context.Process(target=_run, args=[job])).start()
                running[process.sentinel] = process, number, time.monotonic()
            wait(running, 0.2)  # a notebook's own workers may hold its sentinel open
            for sentinel, (process, number, start) in list(running.items()):
                process.join(0.01)
                if process.exitcode is not None:
                    del running[sentinel]
                    print(number, time.monotonic() - start, process.exitcode)
            # A sign of life. It fails if the runner has gone, and lets Ctrl-C reach it on Windows.
            print(flush=True)
    finally:
        for process, _, _ in running.values():
            process.kill()


def _run(job: Job) -> None:
    # A lone notebook imports after the fork, which saves copying the pages that it writes to.
    from hybridlab.compendium.shell import run

    run(job)


def _prepare(jobs: Sequence[Job]) -> None:
    """Import what the notebooks name of the library. If that fails, they will say so."""
    from hybridlab.compendium.shell import Shell

    code = "\n".join({job.notebook.code for job in jobs})
    with suppress(ImportError):
        for module in sorted(set(re.findall(r"(?m)^from (hybridlab[\w.]*)", code))):
            import_module(module)
        for name in sorted(set(re.findall(r"\bhl\.(\w+)", code))):
            getattr(hybridlab, name, None)
    if "numba" in sys.modules:  # what it loads before its first kernel
        import_module("numba.core.registry").cpu_target.target_context.refresh()
    Shell.started()


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the runner ends us
    # Imports make many lasting objects, which the collector would search again and again.
    gc.set_threshold(100_000)
    with suppress(BrokenPipeError):
        launch(pickle.loads(Path(sys.argv[1]).read_bytes()))
    os._exit(0)  # with no slow farewell to every module
