"""An engine for Papermill that runs the cells in this process's own IPython.

A kernel and its client would cost each notebook a process, and its imports, more.
"""

import base64
import io
import json
import os
import sys
import traceback
from contextlib import redirect_stderr, redirect_stdout
from typing import Any, ClassVar

import nbformat
import numpy as np
import papermill
from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from papermill.engines import Engine, papermill_engines
from papermill.translators import PythonTranslator, papermill_translators
from traitlets.config import Config

from hybridlab.compendium import parameters
from hybridlab.compendium.job import Job
from hybridlab.compendium.notebooks import tags
from hybridlab.errors import InputError


def run(job: Job) -> None:
    """Leave the executed `.ipynb`, and a `.cause` that is empty if it did not fail.

    This uses up the process: its streams, folder, path and variables are the notebook's.
    """
    with job.file(".log").open("wb") as log:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
    os.environ.update(job.environment())
    np.random.seed()  # noqa: NPY002  Or every fork would make the same unseeded draws.
    shell, causes = Shell.started(), list[str]()
    if job.shown is not None:
        shell.display_formatter.active_types = ["text/plain"]
    if job.only_a_check:
        _stop_after_the_check(job)
    papermill_engines.register("hybridlab", _Engine)
    papermill_translators.register("hybridlab", _Literal)
    paths = (job.notebook.path, job.file(".ipynb"))
    try:
        papermill.execute_notebook(
            *(str(path).replace("{", "{{").replace("}", "}}") for path in paths),  # templates
            job.notebook.anchored(job.parameters),
            engine_name="hybridlab",
            kernel_name="hybridlab",
            language="python",
            progress_bar=False,
            request_save_on_cell_execute=False,
            cwd=job.notebook.workplace,
            job=job,
            causes=causes,
        )
        cause = ""
    except papermill.PapermillExecutionError:
        cause = causes[-1]
    job.file(".cause").write_text(cause, "utf-8", "backslashreplace")
    shell.user_ns.clear()  # which closes the files that the notebook left open


class _Literal(PythonTranslator):
    translate = staticmethod(repr)  # Papermill's turns tuples and a dict's keys into text


class _Engine(Engine):
    @classmethod
    def execute_managed_notebook(
        cls, manager: Any, kernel_name: str, job: Job, causes: list[str], **_: Any
    ) -> None:
        sys.path[:0] = map(str, job.notebook.module_folders)
        code = [cell for cell in manager.nb.cells if cell.cell_type == "code" and cell.source]
        cells = [cell for cell in code if "skip-execution" not in tags(cell)]
        for count, cell in enumerate(_without_drawings(cells) if job.shown == () else cells, 1):
            job.file(".cell").write_text(f"cell [{count}]: ")  # in case the process dies
            manager.cell_start(cell)
            if error := Shell.started().fill(cell, count):
                manager.cell_exception(cell)
                return causes.append(_in_words(error, count))
            manager.cell_complete(cell)


def _without_drawings(cells: list[Any]) -> list[Any]:
    """Unless a table is made among them: it may need any that come before."""
    drawings = [cell for cell in cells if "drawing" in tags(cell)]
    if any(".table(" in cell.source for cell in drawings):
        return cells
    return [cell for cell in cells if cell not in drawings]


def _stop_after_the_check(job: Job) -> None:
    check = parameters.check_parameters

    def check_and_stop(*arguments: Any, **ranges: Any) -> None:
        check(*arguments, **ranges)
        job.file(".cause").touch()
        os._exit(0)

    parameters.check_parameters = check_and_stop


def _in_words(error: BaseException, cell: int) -> str:
    message = " ".join(str(error).split())
    if isinstance(error, InputError):  # it is worded for the reader
        return message
    if not message and error.__traceback__:  # such as a bare `assert`
        message = f"in the line `{traceback.extract_tb(error.__traceback__)[-1].line}`"
    return f"cell [{cell}]: {type(error).__name__}: {message}"


class _Stream(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, name: str) -> None:
        self.name = name

    def write(self, text: str) -> int:
        if not Shell.outputs or Shell.outputs[-1].get("name") != self.name:
            Shell.outputs.append({"output_type": "stream", "name": self.name, "text": ""})
        Shell.outputs[-1]["text"] += text.encode(errors="backslashreplace").decode()
        return len(text)

    def fileno(self) -> int:
        return 1  # the log, for a program that the notebook starts


class _Displays(DisplayPublisher):
    def publish(self, data: Any, metadata: Any = None, *_: Any, **__: Any) -> None:
        shown = {"output_type": "display_data", "data": data, "metadata": metadata or {}}
        Shell.outputs.append(shown)

    def clear_output(self, wait: bool = False) -> None:
        Shell.outputs.clear()


class _Results(DisplayHook):
    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: Any, md_dict: Any = None) -> None:
        Shell.started().display_pub.publish(format_dict, md_dict)

    def finish_displayhook(self) -> None:
        self._is_active = False


class Shell(InteractiveShell):
    """IPython, with what it shows going to the `outputs` of the cell at hand."""

    outputs: ClassVar[list[dict[str, Any]]] = []

    @classmethod
    def started(cls) -> Any:
        if not cls.initialized():
            config = Config({"HistoryManager": {"enabled": False}})
            classes = {"display_pub_class": _Displays, "displayhook_class": _Results}
            cls.instance(config=config, xmode="Plain", **classes).enable_matplotlib("inline")
        return cls.instance()

    def fill(self, cell: Any, count: int) -> BaseException | None:
        """Run a cell, give it its outputs, and return what it raised."""
        self.outputs.clear()
        cell.execution_count = self.execution_count = count
        streams: Any = _Stream("stdout"), _Stream("stderr")
        with redirect_stdout(streams[0]), redirect_stderr(streams[1]):
            result = self.run_cell(cell.source, store_history=True)
        text = json.dumps(self.outputs, default=lambda image: base64.b64encode(image).decode())
        cell.outputs = nbformat.from_dict(json.loads(text))
        return result.error_before_exec or result.error_in_exec

    def enable_gui(self, gui: Any = None) -> None:
        pass  # there is no screen

    def _showtraceback(self, etype: Any, evalue: Any, stb: Any) -> None:
        error = {"ename": etype.__name__, "evalue": str(evalue), "traceback": stb}
        self.outputs.append({"output_type": "error", **error})
