"""The wheel, installed away from the checkout, with this environment's dependencies."""

import json
import os
import shutil
import subprocess
import sys

import nbformat
import pandas as pd
import pytest

from hybridlab.files import checkout


def files(folder, pattern="*"):
    return {path.relative_to(folder).as_posix() for path in folder.rglob(pattern) if path.is_file()}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=checkout(), check=True)
    (wheel,) = folder.glob("*.whl")
    shutil.unpack_archive(wheel, folder / "mon site é", "zip")
    return folder / "mon site é"


def test_it_holds_all_the_code_data_and_notebooks(site):
    package = site / "hybridlab"
    code = {name for name in files(package, "*.py") if not name.startswith("bundled/")}
    assert code == files(checkout() / "lib/hybridlab", "*.py")
    assert files(package / "bundled/data") == files(checkout() / "data")
    notebooks = files(checkout() / "notebooks", "*.ipynb") | files(checkout() / "notebooks", "*.py")
    wanted = {name for name in notebooks if "/." not in f"/{name}" and "conftest" not in name}
    assert files(package / "bundled/notebooks") == wanted
    # A changed run shows the reference run's numbers beside its own.
    assert files(package / "bundled/figures") == files(checkout() / "figures", "*.json")


MINE = """\
import hybridlab as hl, pandas as pd
from hybridlab.compendium.report import Report
report = Report("studies/mine")
hl.load_record("Kobe")
report.table("package", pd.DataFrame({"file": [hl.__file__]}), "Where it ran from.")
"""


def test_it_works_in_an_empty_folder_and_writes_only_there(site, tmp_path):
    before, here = files(site), tmp_path / "mes essais à l'école"
    here.mkdir()

    def python(*words):
        environment = os.environ | {"PYTHONPATH": str(site)}
        command = [sys.executable, *words]
        return subprocess.run(command, cwd=here, env=environment, capture_output=True, text=True)

    cell = nbformat.v4.new_code_cell
    cells = [cell("", metadata={"tags": ["parameters"]}), cell(MINE)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), here / "mine.ipynb")
    for command in ("reproduce prototype mine.ipynb -p thickness_mm=3", "lab --copy-only"):
        run = python("-m", "hybridlab", *command.split())
        assert run.returncode == 0, run.stderr
    (out,) = (here / "runs").iterdir()
    assert (out / "buckling/fig01.pdf").read_bytes().startswith(b"%PDF")
    area = pd.read_csv(out / "scorecard.csv").query("quantity.str.startswith('Area')").iloc[0]
    assert float(area.ours) == pytest.approx(1.5 * float(area.reference))
    assert pd.read_csv(out / "studies/package.csv").file[0].startswith(str(site))
    assert "data/records.npz" in json.loads((out / "studies/mine.json").read_bytes())["sha256"]
    assert files(here / "hybridlab-notebooks") >= {
        name for name in files(site / "hybridlab/bundled/notebooks") if "__pycache__" not in name
    }
    rebuild = python("hybridlab-notebooks/studies/rebuild_robustness.py", "no/notebook")
    assert "a part of the installed package" in rebuild.stderr
    assert all("__pycache__" in name for name in files(site) - before)
