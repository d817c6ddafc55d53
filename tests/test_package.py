import ast
import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest

import hybridlab as hl
from hybridlab.files import atomic_write, checkout

# A package may import those before it. Those in ALONE may import only `io`.
PACKAGES = (
    *("io", "records", "surrogate", "mechanics", "simulation", "rigs", "dampers", "ocpnn"),
    *("experiments", "compendium", "cli"),
)
ALONE = ("records", "surrogate", "mechanics")


@pytest.mark.parametrize("package", PACKAGES)
def test_imports_point_one_way(package):
    imported = set()
    for path in (checkout() / "lib/hybridlab" / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom | ast.Import):
                imported |= set(getattr(node, "module", node.names[0].name).split(".")[:2])
    allowed = {"io", package} if package in ALONE else PACKAGES[: PACKAGES.index(package) + 1]
    assert imported & set(PACKAGES) <= set(allowed)
    assert package in ("compendium", "cli") or "matplotlib" not in imported


def test_only_training_imports_jax_and_the_command_starts_light():
    code = """
import sys, hybridlab as hl, hybridlab.cli.main
assert not {"numpy", "numba", "sklearn"} & set(sys.modules)
[getattr(hl, name) for name in hl.__all__]
import hybridlab.experiments.pipeline
assert "jax" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.skipif(os.name != "posix", reason="it sets POSIX permissions")
def test_a_read_only_installation_with_no_home_computes(tmp_path):
    code = """
import numba, hybridlab as hl
print(hl.__file__, hl.cyclic_stress(hl.FrameDesign().materials()[2], [0.0, 1e-4])[1].round(-5))
"""
    # Root writes anywhere, unless it gives up that right.
    humbly = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if humbly and (not shutil.which("setpriv") or subprocess.run([*humbly, "true"]).returncode):
        pytest.skip("nothing is read-only to this user")
    kept = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(checkout() / "lib/hybridlab", tmp_path / "hybridlab", ignore=kept)
    for path in (tmp_path, *tmp_path.rglob("*")):
        path.chmod(0o555)
    places = {"PATH": os.environ["PATH"], "PYTHONPATH": tmp_path, "HOME": tmp_path / "home"}
    done = subprocess.run([*humbly, sys.executable, "-c", code], env=places, capture_output=True)
    assert done.stdout.decode() == f"{package}/__init__.py 20000000.0\n", done.stderr
    assert not list(tmp_path.rglob("__pycache__"))


def test_an_input_error_is_a_value_error():
    with pytest.raises(ValueError, match="nearest is 'emulator'"):
        hl.load_damper("emulater")


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    def write_half():
        with atomic_write(tmp_path / "result.csv") as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    (tmp_path / "result.csv").write_text("whole")
    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["whole"]


def test_conda_and_pip_get_the_same_packages():
    project = tomllib.loads((checkout() / "pyproject.toml").read_text())["project"]
    wanted = [*project["dependencies"], *project["optional-dependencies"]["test"]]
    conda = (checkout() / "environment.yml").read_text().replace("-base", "")
    assert {re.sub(r"\[.*]", "", name) for name in wanted} <= set(re.findall(r"- (\S+)", conda))
