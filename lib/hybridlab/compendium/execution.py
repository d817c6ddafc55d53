"""Run notebooks side by side through Papermill, each in a kernel of its own."""

import logging
import os
import re
import sys
import time
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jupyter_client import AsyncKernelClient, KernelManager
from jupyter_client.kernelspec import KernelSpec
from jupyter_core.utils import run_sync

from hybridlab.compendium.notebooks import Notebook
from hybridlab.files import READS_VARIABLE
from hybridlab.laboratory.external import DATA_VARIABLE
from hybridlab.laboratory.files import CHANGED_VARIABLE, OUT_VARIABLE

WORKERS = min(2, os.cpu_count() or 1)  # two kernels fit in 2 GB

# Its warnings are false alarms, since it misreads a parameters cell. A failure is raised too.
logging.getLogger("papermill").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Job:
    """One run of a notebook, whose Report saves into `out`."""

    notebook: Notebook
    parameters: dict[str, Any]
    out: Path

    def file(self, suffix: str) -> Path:
        """The executed `.ipynb`, the Report's `.json`, the kernel's `.log`, or what it `.reads`."""
        return self.out / f"{self.notebook.name}{suffix}"


def execute(jobs: Sequence[Job]) -> Generator[tuple[Job, float, str | None], None, None]:
    """Yield (job, seconds, the cause of any failure) as each ends. Closing it stops the rest."""
    waiting = list(jobs)
    running: dict[Future[str | None], tuple[Job, _Kernel, float]] = {}
    with ThreadPoolExecutor(WORKERS) as threads:
        try:
            while waiting or running:
                while waiting and len(running) < WORKERS:
                    job, start = waiting.pop(), time.monotonic()  # the later ones take longest
                    kernel = _Kernel(job)
                    running[threads.submit(_run, job, kernel)] = job, kernel, start
                # On Windows, Ctrl-C cannot end a wait that has no limit.
                for done in wait(running, 0.2, FIRST_COMPLETED).done:
                    job, _, start = running.pop(done)
                    yield job, time.monotonic() - start, done.result()
        finally:
            for _, kernel, _ in running.values():
                run_sync(kernel.provisioner.kill)()


class _Kernel(KernelManager):
    """A started kernel of this interpreter, whatever others the user has installed."""

    provisioner: Any  # the local one, which holds the process

    def __init__(self, job: Job) -> None:
        super().__init__(client_factory=AsyncKernelClient)
        self.job, self.clients = job, list[Any]()
        # The matrices are small: a second thread would only take the other notebook's core.
        environment = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"} | os.environ
        environment.pop("MPLBACKEND", None)
        # The kernel may work in another folder than the caller's.
        for name in filter(environment.get, (DATA_VARIABLE, "PYTHONPATH")):
            paths = map(os.path.expanduser, environment[name].split(os.pathsep))
            environment[name] = os.pathsep.join(map(os.path.abspath, paths))
        environment |= {
            "PYTHONUTF8": "1",
            OUT_VARIABLE: str(job.out),
            CHANGED_VARIABLE: " ".join(job.parameters),
            READS_VARIABLE: str(job.file(".reads")),
        }
        job.file(".log").parent.mkdir(parents=True, exist_ok=True)
        with job.file(".log").open("wb") as log:
            self.start_kernel(cwd=job.notebook.workplace, env=environment, stdout=log, stderr=log)
        self.process = self.provisioner.process

    @property
    def kernel_spec(self) -> KernelSpec:
        return KernelSpec(language="python")

    def format_kernel_cmd(self, extra_arguments: list[str] | None = None) -> list[str]:
        folders = map(str, self.job.notebook.module_folders)
        module = "hybridlab.compendium.kernel"
        return [sys.executable, "-P", "-m", module, self.connection_file, *folders]

    def client(self, **options: Any) -> Any:
        """Papermill leaves open its client of a kernel that it did not start."""
        self.clients.append(super().client(**options))
        return self.clients[-1]


def _run(job: Job, kernel: _Kernel) -> str | None:
    """Run every cell, stop the kernel, and give the cause of any failure."""
    begun: list[Any] = []
    replies: list[dict[str, Any]] = []
    try:
        import papermill  # it takes two seconds, in which the kernel starts
        from papermill.translators import PythonTranslator, papermill_translators

        class Literal(PythonTranslator):
            translate = staticmethod(repr)  # Papermill's turns tuples and a dict's keys into text

        papermill_translators.register("hybridlab", Literal)
        paths = (job.notebook.path, job.file(".ipynb"))
        try:
            papermill.execute_notebook(
                *(str(path).replace("{", "{{").replace("}", "}}") for path in paths),  # templates
                job.notebook.anchored(job.parameters),
                kernel_name="hybridlab",
                language="python",
                progress_bar=False,
                request_save_on_cell_execute=False,
                km=kernel,
                on_cell_execute=lambda cell, **_: begun.append(cell),
                on_cell_error=lambda execute_reply, **_: replies.append(execute_reply["content"]),
            )
        except papermill.PapermillExecutionError as error:
            # Some errors, such as an unknown magic, are only in the kernel's reply.
            told = replies[-1] if error.ename == "CellExecutionError" and replies else vars(error)
            return _cause(error.exec_count, told["ename"], told["evalue"], told["traceback"])
    except Exception as error:
        if (status := kernel.process.poll()) is None:
            return " ".join(f"{type(error).__name__}: {error}".split())
        return f"cell [{len(begun)}]: " * bool(begun) + _death(status, job.file(".log"))
    finally:
        for client in kernel.clients:
            client.stop_channels()
        kernel.shutdown_kernel()
    return None


def _cause(cell: int, kind: str, message: str, traceback: Sequence[str]) -> str:
    message = " ".join(message.split())
    if kind in ("InputError", "MissingData", "MissingOption"):  # these are worded for the reader
        return message
    lines = re.findall(r"(?m)^-*> *\d+ +(.*)", re.sub(r"\x1b\[[\d;]*m", "", "\n".join(traceback)))
    if lines and not message:  # such as a bare `assert`
        message = f"in the line `{lines[-1]}`"
    return f"cell [{cell}]: {kind}: {message}"


def _death(status: int, log: Path) -> str:
    how = f"was ended by signal {-status}" if status < 0 else f"ended with status {status}"
    if status == -9:
        how += ", as when memory runs out"
    last = log.read_text("utf-8", errors="replace").strip().splitlines()[-1:]
    return ". Its last words: ".join([f"the kernel {how}", *last])
