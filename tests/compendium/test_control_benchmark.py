"""The benchmark against its own statement. Its notebook holds it to the 36 published values."""

import numpy as np
import pytest
from scipy import linalg, signal

import hybridlab as hl
from hybridlab.compendium import control_benchmark as benchmark
from stored_references import benchmark_results

DT = benchmark.DT
T = np.arange(4096) * DT
GROUND = np.sin(20 * T) * np.sin(np.pi * T) ** 2


def test_the_plant_is_the_published_polynomial():
    plant = benchmark.NOMINAL.transfer_function()
    published = [29.13, 12590.6, 8.42178e6, 2.32849e9, 5.43547e11, 2.16756e13]
    np.testing.assert_allclose(29.13 * plant.den, published, rtol=1e-5)
    np.testing.assert_allclose(29.13 * plant.num, 1.0261 * 2.1283e13)


def test_perturbed_plants_scatter_as_stated():
    plants = np.array([benchmark.perturbed(number) for number in range(500)])
    np.testing.assert_allclose(plants.std(axis=0)[:4], [1.3, 3.3, 3300, 5e4], rtol=0.1)
    np.testing.assert_allclose(plants.mean(axis=0), benchmark.NOMINAL, rtol=0.05)


def test_the_reference_is_the_whole_building_whatever_the_plant():
    run = benchmark.simulate(benchmark.InverseAndPI(), 3, benchmark.perturbed(1), ground=GROUND)
    K = benchmark.STIFFNESS / 1300
    A = np.block([[np.zeros((3, 3)), np.eye(3)], [-K, -2 * 0.03 * linalg.sqrtm(K)]])
    building = A, np.repeat([[0], [-1]], 3, axis=0), np.eye(3, 6), np.zeros((3, 1))
    whole = signal.lsim(building, GROUND, T)[1]
    np.testing.assert_allclose(run["reference"], whole, atol=1e-4 * np.abs(whole).max())
    assert hl.deviation(whole[:, 2], run["displacement"][:, 2]).rms < 1


def test_a_controller_sees_this_steps_floors_and_force():
    seen = []

    def controller(target, measured, floors, force):
        seen.append([*floors, force])
        return target

    run = benchmark.simulate(controller, ground=GROUND[:600])
    floors, force = np.array(seen)[:, :3], np.array(seen)[:, 3]
    np.testing.assert_array_equal(floors, run["displacement"])
    np.testing.assert_allclose(run["rig_force"][2:, 0], (force[:-2] + force[1:-1]) / 2)


def test_a_run_that_stops_has_its_reason_and_a_bug_is_raised():
    options = {"cases": [1], "ground": GROUND, "progress": False}
    with pytest.warns(UserWarning, match="2 of 2"):
        table = benchmark.evaluate(lambda target, measured: 500 * (target - measured), 2, **options)
    assert table["plant"].tolist() == [1, 2]
    assert table["J4"].isna().all()
    assert table["stopped"].str.contains("limit").all()
    with pytest.raises(ZeroDivisionError):
        benchmark.evaluate(lambda target, measured: 1 / 0, **options)
    with pytest.raises(hl.InputError, match="case must be"):
        benchmark.evaluate(benchmark.LeadAndPI(), cases=[0], ground=GROUND)


def test_the_offered_controller_is_robust_in_the_stored_runs():
    table = benchmark_results().query("controller == 'inverse and PI' and plant > 0")
    assert table.groupby("case")["J4"].count().tolist() == [20] * 4
    assert (table.groupby("case")["J4"].median() < 5).all()
