import json

import numpy as np
import pytest

import hybridlab as hl
from hybridlab.laboratory.brfd import read_brfd_test
from hybridlab.mechanics.lugre import LuGre, lugre_force
from hybridlab.rigs.dampers.calibration import check_one_capacity, fit_emulator, fit_lugre
from hybridlab.rigs.dampers.emulator import Emulator
from hybridlab.rigs.dampers.measurement import DamperTest

DT = 1 / 1024
TIME = np.maximum(np.arange(3000) - 150, 0) * DT
SINES = [amplitude * np.sin(2 * np.pi * f * TIME) for amplitude, f in [(0.02, 0.5), (0.012, 1.8)]]


def test_a_lugre_law_is_recovered_from_its_own_forces():
    law = LuGre(4e6, 2e4, 15e3, 12e3, 18e3, 14e3, 0.03)
    tests = [
        DamperTest("sine", DT, x, lugre_force(law.scaled(s), x, DT))
        for x, s in zip(SINES, (1, 1.3), strict=True)
    ]
    np.testing.assert_allclose(fit_lugre(tests, [1, 1.3]), law, rtol=1e-2)


def test_another_device_is_recovered_from_its_noisy_tests():
    device = hl.load_damper("emulator").parameters._replace(
        slack=2.5e-3, capacity_negative=9e3, capacity_positive=11e3, drag=300.0,
        ring_frequency=65.0, scatter_negative=0.0, scatter_positive=0.0,
    )  # fmt: skip
    tests = []
    for seed, x in enumerate(SINES):
        run = Emulator(device).substructure(seed=seed).impose(x, DT)
        tensions = np.column_stack([run.tension_1, run.tension_2])
        tests.append(DamperTest("sine", DT, run.measured_deformation, run.measured_force, tensions))
    fitted = fit_emulator(tests)
    for name in (
        "slack",
        "capacity_negative",
        "capacity_positive",
        "ring_frequency",
        "tension_ratio_1",
    ):
        assert getattr(fitted, name) == pytest.approx(getattr(device, name), rel=0.1), name
    for name in ("roughness_negative", "force_noise"):
        assert getattr(fitted, name) == pytest.approx(getattr(device, name), rel=0.35), name


def emulated(name, x, capacity):
    run = hl.load_damper("emulator").substructure(capacity).impose(x[::4], 4 * DT)
    return DamperTest(name, 4 * DT, x[::4], run.measured_force)


@pytest.mark.parametrize(("model", "weak"), [("lugre", 10e3), ("lugre", 2e3), ("emulator", 10e3)])
def test_tests_at_two_capacities_are_refused(model, weak):
    tests = [emulated("tight", SINES[0], 20e3), emulated("loose", SINES[1], weak)]
    with pytest.raises(hl.InputError, match=r"tight slips .* loose .* not at one capacity"):
        hl.fit_damper(tests, model)


def test_a_test_that_hardly_slips_is_not_taken_for_another_capacity():
    check_one_capacity([emulated("sine", size * SINES[0], 20e3) for size in np.arange(1, 21) / 20])


def test_the_laboratorys_tests_are_at_one_capacity_for_each_pretension(external):
    at_30, at_36 = (list(hl.laboratory_tests(pretension).values()) for pretension in (30, 36))
    check_one_capacity(at_30)
    check_one_capacity(at_36)
    with pytest.raises(hl.InputError, match=r"slips .* and \S+30lb"):
        check_one_capacity(at_30 + at_36)


def test_a_test_in_which_nothing_moves_is_refused():
    with pytest.raises(hl.InputError, match="still"):
        fit_lugre([DamperTest("still", DT, np.zeros(500), np.zeros(500))])


def test_the_datasets_files_are_read_into_si(tmp_path):
    path = tmp_path / "test.json"
    text = json.dumps({"dt": 0.5, "data": [[0, 0, 0, 0, 0, 0], [0.5, 1, 1, 9, 1, 2]]})
    path.write_text(text)
    test = read_brfd_test(path)
    np.testing.assert_allclose(
        [test.deformation[1], test.force[1], *test.tensions[1]],
        [0.0254, 4448.22, 4.44822, 8.89644],
        rtol=1e-5,
    )
    path.write_text(text[:-9])
    with pytest.raises(hl.InputError, match=r"test\.json is not a whole test"):
        read_brfd_test(path)
