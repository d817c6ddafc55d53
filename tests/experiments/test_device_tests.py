from dataclasses import replace

import numpy as np
import pytest

import hybridlab as hl
from hybridlab import force_errors

DT = 1 / 1024
SINE = hl.harmonic_deformations(0.015, 0.5, capacity=23e3, cycles=1)
TIME = np.arange(len(SINE.first)) * DT


def test_each_storey_is_a_test_of_its_own():
    sine = hl.harmonic_deformations(0.02, 1.0, 18e3)
    example = hl.paired_tests(sine, seed=0)
    assert 1 < force_errors(example.force, example.measured["measured_force"]).nrmse < 10
    np.testing.assert_array_equal(example.force, hl.paired_tests(sine, seed=0).force)
    assert (example.force != hl.paired_tests(sine, seed=1).force).all()


def test_variations_keep_to_the_stroke():
    sine = hl.harmonic_deformations(0.04, 1.0, 18e3)
    plain, *varied = hl.training_examples([sine], variants=12)
    np.testing.assert_allclose(plain.deformation, sine.second, atol=1e-12)
    assert max(np.abs(example.deformation).max() for example in varied) == pytest.approx(
        0.045, rel=1e-3
    )


def test_a_condition_is_the_emulator_at_another_capacity_and_slack():
    nominal = hl.load_damper("emulator")
    slack = 1.4 * nominal.parameters.slack
    wider = replace(nominal, parameters=nominal.parameters._replace(slack=slack))
    hidden = hl.Condition(0.5, 1.4).substructure(20e3).impose(SINE.first, DT)
    told = wider.substructure(10e3).impose(SINE.first, DT)
    np.testing.assert_allclose(hidden.measured_force, told.measured_force, atol=0.01)
    assert hidden.tension_1[0] > told.tension_1[0] + 20  # at rest, the bands give nothing away
    np.testing.assert_equal(hl.Condition().paired_tests(SINE).force, hl.paired_tests(SINE).force)


def test_the_capacity_drifts_alike_in_a_whole_test_and_step_by_step():
    condition, x = hl.Condition(drift=0.5, during=(1.0, 2.0)), 0.015 * TIME[:3072]
    force = condition.substructure().impose(x, DT).measured_force.values
    device = condition.substructure()
    np.testing.assert_allclose([device.step(x[i : i + 1], DT) for i in range(len(x))], force)
    before, after = (hl.Condition(c).substructure().impose(x, DT).measured_force for c in (1, 0.5))
    np.testing.assert_array_equal(force[:1024], before[:1024])
    assert force[-1] == pytest.approx(float(after[-1]), rel=1e-4)


@pytest.mark.parametrize(
    "settings", [{"capacity": 23e3}, {"slack": 0.005}, {"during": 3.0}, {"during": (4.0, 2.0)}]
)
def test_an_impossible_condition_is_refused(settings):
    with pytest.raises(hl.InputError, match=r"capacity|slack|during|end of the drift"):
        hl.Condition(**settings)


def test_sigma0_drops_in_the_slack_and_the_network_beats_a_constant_law():
    network = hl.load_network()
    example = hl.paired_tests(hl.harmonic_deformations(0.012, 0.8, 18e3))
    predicted = network.predict(example.measured, example.deformation, example.capacity)
    constant = network.baseline_force(example.deformation, DT, example.capacity)
    assert (
        force_errors(example.force, predicted["force"]).nrmse
        < 0.6 * force_errors(example.force, constant).nrmse
    )
    slack = np.abs(example.force) < 1e3
    assert np.median(predicted["sigma0"][slack]) < 0.5 * np.median(predicted["sigma0"][~slack])


def test_the_closed_loop_is_causal_and_near_a_run_with_two_devices():
    ground, network = hl.ground_motion(hl.load_record("RSN753b"))[:6000], hl.load_network()
    run = hl.hybrid_simulation(ground, network, 18e3, seed=1)
    measured = run.rename(
        {name: name.removeprefix("damper1_") for name in run if "damper1_" in name}
    )
    replayed = network.predict(measured, run["damper2_deformation"], 18e3)
    np.testing.assert_allclose(run["damper2_force"], replayed["force"], atol=1e-3)
    assert float(run["time"][1]) == DT

    devices = [hl.load_damper("emulator").substructure(18e3, seed) for seed in (1, 2)]
    assert (
        force_errors(hl.shake_frame(ground, devices)["sway"][:, -1], run["sway"][:, -1]).nrmse < 4
    )
