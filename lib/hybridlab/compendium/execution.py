"""Run notebooks side by side, each in a process of its own, and say why any failed."""

import os
import pickle
import subprocess
import sys
from collections.abc import Generator, Sequence
from contextlib import suppress

import psutil

from hybridlab.compendium.job import Job
from hybridlab.laboratory.external import DATA_VARIABLE


def execute(jobs: Sequence[Job]) -> Generator[tuple[Job, float, str | None], None, None]:
    """Yield (job, seconds, the cause of any failure) as each ends. Closing it stops the rest."""
    # The matrices are small: a second thread would only take another notebook's core.
    environment = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"} | os.environ
    environment |= {"PYTHONUTF8": "1", "MPLBACKEND": "agg"}
    # A notebook may work in another folder than the caller's.
    for name in filter(environment.get, (DATA_VARIABLE, "PYTHONPATH")):
        paths = map(os.path.expanduser, environment[name].split(os.pathsep))
        environment[name] = os.pathsep.join(map(os.path.abspath, paths))
    for job in jobs:
        job.file(".log").parent.mkdir(parents=True, exist_ok=True)
    (orders := jobs[0].file(".jobs")).write_bytes(pickle.dumps(jobs))
    command = [sys.executable, "-P", "-m", "hybridlab.compendium.launcher", str(orders)]
    waiting = dict(enumerate(jobs))
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, env=environment
    ) as launcher:
        try:
            for number, seconds, status in filter(None, map(bytes.split, launcher.stdout or ())):
                job = waiting.pop(int(number))
                yield job, float(seconds), _cause(job, int(status))
        except BaseException:
            _kill_with_descendants(launcher.pid)
            raise
    for job in waiting.values():
        yield job, 0.0, f"the process that starts the notebooks {_ending(launcher.returncode)}"


def _kill_with_descendants(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        (parent := psutil.Process(pid)).suspend()  # so that it starts no more
        for process in [*parent.children(recursive=True), parent]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def _cause(job: Job, status: int) -> str | None:
    """What the run wrote of its error; or if it died, the cell that it was in, and how."""
    cause, cell, log = (
        job.file(suffix).read_text("utf-8", "replace") if job.file(suffix).exists() else None
        for suffix in (".cause", ".cell", ".log")
    )
    if cause is not None:
        return cause or None
    last = (log or "").strip().splitlines()[-1:]
    return ". Its last words: ".join([f"{cell or ''}the process {_ending(status)}", *last])


def _ending(status: int) -> str:
    if status >= 0:
        return f"ended with status {status}"
    return f"was ended by signal {-status}" + ", as when memory runs out" * (status == -9)
