"""The manual's example, on a device far from the bundled one, with no tensions and a slow clock."""

import re

import numpy as np
import pytest

import hybridlab as hl
from hybridlab.files import bundled
from hybridlab.rigs.dampers.emulator import Emulator
from hybridlab.rigs.dampers.measurement import DamperTest
from hybridlab.simulation.metrics import force_errors

DEVICE = hl.load_damper("emulator").parameters._replace(
    slack=2e-3, capacity_negative=8e3, capacity_positive=9e3, drag=200.0, viscosity=1e4,
    stiffness_negative=3e6, stiffness_positive=3e6, scatter_negative=0.01, scatter_positive=0.01,
)  # fmt: skip
TIME = np.arange(2000) / 500


def laboratory(amplitude, frequency, seed):
    x = amplitude * np.sin(np.pi * TIME / 4) ** 2 * np.sin(2 * np.pi * frequency * TIME)
    return DamperTest(
        "test",
        TIME[1],
        x,
        Emulator(DEVICE).substructure(seed=seed).impose(x, TIME[1]).measured_force,
    )


def test_the_manuals_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    strong = hl.load_record("Gilroy").sel(time=slice(7))
    monkeypatch.setattr(hl, "load_record", lambda name: strong)  # its long tail adds only time
    for name, test in (
        ("slow.csv", laboratory(0.02, 0.6, 0)),
        ("fast.csv", laboratory(0.01, 2, 1)),
    ):
        rows = np.column_stack([TIME, 1e3 * test.deformation, test.force / 1e3])
        np.savetxt(name, rows, "%.5f", ",", header="time,deformation,force", comments="")
    manual, made = bundled("docs", "twins.md").read_text("utf-8"), {}
    code = "".join(re.findall(r"```python\n(.*?)```", manual.split("## Your own damper")[1], re.S))
    exec(code.replace("epochs=20", "epochs=6, duration=600"), made)

    unseen, network = laboratory(0.014, 1.1, 2), made["network"]
    x, dt = unseen.deformation, unseen.dt
    forces = [made[name].force(x, dt) for name in ("emulator", "lugre")]
    forces += [network.force(x, dt, laboratory(0.018, 0.8, 3)), network.baseline_force(x, dt)]
    emulator, lugre, trained, constant = (force_errors(unseen.force, f).nrmse for f in forces)
    assert emulator < min(2.5, lugre)
    assert emulator < trained < constant
    for run in (made["numerical"], made["hybrid"]):
        assert 5e3 < np.abs(run["damper2_force"]).max() < 15e3


def test_a_force_of_the_wrong_sign_is_refused():
    test = laboratory(0.02, 0.6, 0)
    with pytest.raises(hl.InputError, match="reverse the sign"):
        hl.fit_damper([DamperTest("test", test.dt, test.deformation, -test.force)])


def test_a_channel_that_the_tests_lack_is_refused_before_any_training():
    with pytest.raises(hl.InputError, match="lacks tension_1"):
        hl.train_network([laboratory(0.02, 0.6, 0)], Emulator(DEVICE), watch=["tension_1"])


@pytest.mark.parametrize("options", [{"emulator": Emulator(DEVICE)}, {"law": "lugre"}])
def test_single_tests_at_two_capacities_may_not_watch_each_other(options):
    weak = laboratory(0.02, 0.6, 0)
    strong = DamperTest("strong", weak.dt, weak.deformation, 2 * weak.force)
    with pytest.raises(hl.InputError, match="one capacity"):
        hl.train_network([weak, strong], **options)
