import numpy as np
import pytest

import hybridlab as hl
from hybridlab.experiments import pipeline
from hybridlab.experiments.earthquake import DT, ground_motion, hybrid_simulation, shake_frame
from hybridlab.laboratory.records.catalogue import load_record
from hybridlab.simulation.metrics import force_errors
from hybridlab.twins.network import load_network
from hybridlab.twins.stepping import predict


def test_each_storey_is_a_test_of_its_own():
    sine = pipeline.harmonic_deformations(0.02, 1.0, 18e3)
    example = pipeline.paired_tests(sine, seed=0)
    assert 1 < force_errors(example.force, example.measured["measured_force"]).nrmse < 10
    np.testing.assert_array_equal(example.force, pipeline.paired_tests(sine, seed=0).force)
    assert (example.force != pipeline.paired_tests(sine, seed=1).force).all()


def test_variations_keep_to_the_stroke():
    sine = pipeline.harmonic_deformations(0.04, 1.0, 18e3)
    plain, *varied = pipeline.training_examples([sine], variants=12)
    np.testing.assert_allclose(plain.deformation, sine.second, atol=1e-12)
    assert max(np.abs(example.deformation).max() for example in varied) == pytest.approx(
        0.045, rel=1e-3
    )


def test_sigma0_drops_in_the_slack_and_the_network_beats_a_constant_law():
    network = load_network()
    example = pipeline.paired_tests(pipeline.harmonic_deformations(0.012, 0.8, 18e3))
    predicted = predict(network, example.measured, example.deformation, example.capacity)
    constant = pipeline.constant_force(network, example.deformation, example.capacity)
    assert (
        force_errors(example.force, predicted["force"]).nrmse
        < 0.6 * force_errors(example.force, constant).nrmse
    )
    slack = np.abs(example.force) < 1e3
    assert np.median(predicted["sigma0"][slack]) < 0.5 * np.median(predicted["sigma0"][~slack])


def test_the_closed_loop_is_causal_and_near_a_run_with_two_devices():
    ground, network = ground_motion(load_record("RSN753b"))[:6000], load_network()
    run = hybrid_simulation(ground, network, 18e3, seed=1)
    measured = run.rename(
        {name: name.removeprefix("damper1_") for name in run if "damper1_" in name}
    )
    replayed = predict(network, measured, run["damper2_deformation"], 18e3)
    np.testing.assert_allclose(run["damper2_force"], replayed["force"], atol=1e-3)
    assert float(run["time"][1]) == DT

    devices = [hl.load_damper("emulator").substructure(18e3, seed) for seed in (1, 2)]
    assert force_errors(shake_frame(ground, devices)["sway"][:, -1], run["sway"][:, -1]).nrmse < 4
