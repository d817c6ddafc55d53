"""The wheel, installed away from the checkout, with this environment's dependencies."""

import json
import os
import subprocess
import sys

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
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-deps"]
    subprocess.run([*install, "--no-compile", "--target", folder / "mon site é", wheel], check=True)
    return folder / "mon site é"


def test_it_holds_all_the_code_data_and_notebooks(site):
    package = site / "hybridlab"
    assert files(package, "*.py") == files(checkout() / "lib/hybridlab", "*.py")
    data = files(checkout() / "data")
    assert files(package / "bundled/data") == data
    notebooks = {
        name for name in files(checkout() / "notebooks", "*.ipynb") if "/." not in f"/{name}"
    }
    assert files(package / "bundled/notebooks") == notebooks
    # A changed run shows the reference run's numbers beside its own.
    assert files(package / "bundled/figures") == files(checkout() / "figures", "*.json")


def test_it_works_in_an_empty_folder_and_writes_only_there(site, tmp_path):
    before, here = files(site), tmp_path / "mes essais à l'école"
    here.mkdir()
    environment = os.environ | {"PYTHONPATH": str(site)}
    for command in (["reproduce", "prototype", "harmonic"], ["lab", "--copy-only"]):
        run = [sys.executable, "-m", "hybridlab", *command]
        subprocess.run(run, cwd=here, env=environment, check=True)
    assert {"figures/damper/fig04.png", "hybridlab-notebooks/start.ipynb"} <= files(here)
    record = json.loads((here / "figures/damper/harmonic.json").read_bytes())
    assert "data/network.json" in record["sha256"]
    written = files(site) - before
    assert any(name.endswith(".nbi") for name in written)  # so the kernels ran this copy
    assert all("__pycache__" in name for name in written)
