import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest

import hybridlab as hl
from hybridlab.files import atomic_write, checkout


def test_a_cached_kernel_follows_a_change_in_another_file(tmp_path):
    (package := tmp_path / "hybridlab").mkdir()
    shutil.copy(checkout() / "lib/hybridlab/jit.py", package)
    (package / "__init__.py").touch()
    (package / "fibre.py").write_text("from hybridlab.steel import YIELD\n")
    (package / "section.py").write_text(
        "from hybridlab.fibre import YIELD\nfrom hybridlab.jit import jit\n"
        "@jit()\ndef force(area): return YIELD * area\n"
    )
    code = """
import pathlib, sys
for strength in (414, 207, 414):
    pathlib.Path("hybridlab/steel.py").write_text(f"YIELD = {strength}")
    from hybridlab.section import force
    print(force(2), len(force.stats.cache_hits))
    for name in [name for name in sys.modules if name.startswith("hybridlab")]:
        del sys.modules[name]  # as a new process would start, but with Numba loaded
"""
    places = os.environ | {"PYTHONPATH": str(tmp_path)}
    said = subprocess.check_output([sys.executable, "-Bc", code], cwd=tmp_path, env=places)
    assert said.decode().splitlines() == ["828 0", "414 0", "828 1"]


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


def test_no_message_can_drive_a_terminal():
    with pytest.raises(hl.InputError) as error:
        hl.open_run("run\x1b[2J\u202e.nc")
    assert str(error.value).endswith(r"run\x1b[2J\u202e.nc")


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
    conda = (checkout() / "environment.yml").read_text().replace("-base", "").replace("_", "-")
    assert {re.sub(r"\[.*]", "", name) for name in wanted} <= set(re.findall(r"- (\S+)", conda))
