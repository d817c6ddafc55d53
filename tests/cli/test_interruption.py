"""Runs that are stopped, or that meet another."""

import json
import signal
import subprocess
import sys
import time

import nbformat
import psutil
import pytest
from filelock import FileLock

from hybridlab.cli import main as cli
from hybridlab.compendium import runner

CODE = """\
import pathlib, time
import pandas as pd
from hybridlab.compendium.report import Report
report = Report("studies/mine")
report.table("first", pd.DataFrame({"x": [x]}), "A table.")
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
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    run = psutil.Popen([sys.executable, "-m", "hybridlab", *command, "-p", "wait=600"])
    while not (tmp_path / "begun").exists():
        assert run.poll() is None
        time.sleep(0.05)
    family = run.children(recursive=True)
    assert any("hybridlab.cli.kernel" in child.cmdline() for child in family)
    run.send_signal(stop)
    assert run.wait(60) == 130
    alive = psutil.wait_procs(family, timeout=30)[1]
    assert [child for child in alive if child.status() != psutil.STATUS_ZOMBIE] == []
    assert [*(tmp_path / "out").iterdir(), *(tmp_path / "scratch").glob("hybridlab-*")] == []


def test_ctrl_c_while_publishing_lets_it_finish(command, tmp_path, monkeypatch):
    copy = runner.shutil.copyfile

    def interrupted(source, target):
        signal.raise_signal(signal.SIGINT)
        copy(source, target)

    monkeypatch.setattr(runner.shutil, "copyfile", interrupted)
    assert cli.main(command) == 0
    assert results(tmp_path / "out") == [1, 1, 1]


def test_two_runs_into_one_folder_take_turns(command, tmp_path):
    (tmp_path / "out").mkdir()
    with FileLock(tmp_path / "out/.lock"):
        runs = [
            subprocess.Popen(
                [sys.executable, "-m", "hybridlab", *command, "-p", f"x={x}"],
                stdout=subprocess.PIPE,
            )
            for x in (2, 3)
        ]
        for run in runs:
            assert any(b"done in" in line for line in run.stdout)
        time.sleep(0.5)
        assert not (tmp_path / "out/studies").exists()
    assert [run.wait(60) for run in runs] == [0, 0]
    assert results(tmp_path / "out") in ([2, 2, 2], [3, 3, 3])
    assert all(b"results are in" in run.communicate()[0] for run in runs)
