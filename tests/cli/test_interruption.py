"""Runs that are stopped, or that meet another."""

import json
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from threading import Event, Thread, main_thread

import nbformat
import psutil
import pytest
from filelock import FileLock

from hybridlab.cli import main as cli
from hybridlab.compendium import runner

CODE = """\
import os, pathlib, time
import pandas as pd
from hybridlab.compendium.report import Report
report = Report("studies/mine")
report.table("first", pd.DataFrame({"x": [x]}), "A table.")
pathlib.Path("pid").write_text(str(os.getpid()))
pathlib.Path("begun").touch()
time.sleep(wait)
report.table("second", pd.DataFrame({"x": [x]}), "Another.")
"""


@pytest.fixture
def command(tmp_path, monkeypatch):
    cell = nbformat.v4.new_code_cell
    cells = [cell("x = 1\nwait = 0", metadata={"tags": ["parameters"]}), cell(CODE)]
    metadata = {"language_info": {"name": "python"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=metadata), tmp_path / "my.ipynb")
    monkeypatch.chdir(tmp_path)
    return ["reproduce", "my.ipynb", "--out", "out"]


def results(folder):
    """The x in each table, and in the record."""
    tables = [int(path.read_text().split()[1]) for path in sorted(folder.glob("*/*.csv"))]
    return [*tables, json.loads((folder / "studies/mine.json").read_bytes())["parameters"]["x"]]


@pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=["ctrl-c", "kill"])
def test_a_stopped_run_leaves_no_kernel_and_no_result(command, tmp_path, monkeypatch, stop):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "scratch"))
    assert stopped(command, tmp_path, stop) == (130, [])
    assert [*(tmp_path / "out").iterdir(), *(tmp_path / "scratch").iterdir()] == []


def stopped(command, folder, stop):
    """The status of a run that gets this signal in mid notebook, and the kernels that it leaves."""
    kernels, ended = [], Event()

    def send():
        while not (folder / "begun").exists():
            if ended.wait(0.05):
                return
        kernels.append(psutil.Process(int((folder / "pid").read_text())))
        signal.pthread_kill(main_thread().ident, stop)

    Thread(target=send).start()
    try:
        status = cli.main([*command, "-p", "wait=600"])
    finally:
        ended.set()
    return status, list(filter(is_alive, kernels))


def is_alive(process):
    """A killed process takes a moment to end, and is a zombie until the system clears it away."""
    with suppress(psutil.NoSuchProcess):
        for _ in range(100):
            if process.status() == psutil.STATUS_ZOMBIE:
                return False
            time.sleep(0.05)
        return True
    return False


def test_ctrl_c_while_publishing_lets_it_finish(command, tmp_path, monkeypatch, no_kernel):
    copy = runner.shutil.copyfile

    def interrupted(source, target):
        signal.raise_signal(signal.SIGINT)
        copy(source, target)

    monkeypatch.setattr(runner.shutil, "copyfile", interrupted)
    assert cli.main(command) == 0
    assert results(tmp_path / "out") == [1, 1, 1]


def test_a_run_waits_while_another_publishes(command, tmp_path, no_kernel):
    assert cli.main(command) == 0
    (tmp_path / "begun").unlink()
    with ThreadPoolExecutor() as threads:
        with FileLock(tmp_path / "out/.lock"):
            second = threads.submit(cli.main, [*command, "-p", "x=2"])
            while not (tmp_path / "begun").exists():
                assert not wait([second], 0.05).done
            assert not wait([second], 0.5).done
            assert results(tmp_path / "out") == [1, 1, 1]
        assert second.result(60) == 0
    assert results(tmp_path / "out") == [2, 2, 2]
