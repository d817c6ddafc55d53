"""The wire against the real OpenSeesPy, which is imported only in a network of loopback alone."""

import json
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent
ISOLATED = HERE.parents[1] / "isolated.sh"


def isolated(*command):
    return subprocess.run(["sh", ISOLATED, *command], capture_output=True, text=True, timeout=240)


@pytest.fixture(scope="module")
def results():
    if not find_spec("openseespy"):
        pytest.skip("it needs OpenSeesPy: install the extra `opensees`")
    if not shutil.which("unshare") or isolated("true").returncode:
        pytest.skip("no network namespace can be made here, and OpenSeesPy listens everywhere")
    if (run := isolated(sys.executable, "-c", "import openseespy.opensees")).returncode:
        pytest.skip(f"OpenSeesPy does not load, and may need libblas3: {run.stderr[-100:]}")
    run = isolated(sys.executable, "-W", "error::UserWarning", HERE / "opensees_peer.py")
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


def difference(results, integrator, kind):
    own = np.array(results[integrator]["roof"])
    return np.abs(results[f"{integrator} {kind}"]["roof"] - own).max() / np.abs(own).max()


@pytest.mark.parametrize("kind", ["Specimen", "Numerical"])
@pytest.mark.parametrize(
    "integrator", ["NewmarkExplicit", "CentralDifference", "KRAlphaExplicit", "AlphaOS"]
)
def test_a_served_spring_is_opensees_own_to_rounding(results, integrator, kind):
    assert difference(results, integrator, kind) < 1e-12
    force = results[f"{integrator} {kind}"]["force"]
    assert len(force) == len(results[integrator]["roof"])  # it moved once a step
    assert min(force) < -8e3 < 8e3 < max(force)  # and it yielded both ways


def test_a_part_with_trial_serves_newtons_iteration(results):
    assert difference(results, "Newmark", "Numerical") < 1e-10


def test_newton_is_refused_before_it_moves_a_specimen_twice(results):
    message, moves = results["refusal"]
    assert "iterates within a step" in message
    assert moves == 1


def test_the_manuals_damper_slips_in_opensees_building(results):
    assert len(results["damper"]) == 1024
    assert np.ptp(results["damper"]) > 1e4


def test_the_manuals_column_answers_as_it_does_without_the_wire(results):
    column = {name: np.array(values) for name, values in results["column"].items()}
    assert np.abs(column["force"] - 2.5e6 * column["asked"]).max() > 2e4  # it yields
    np.testing.assert_allclose(column["reached"], column["asked"], atol=2e-7)
    np.testing.assert_allclose(column["force"], column["alone"], atol=1e-3)
