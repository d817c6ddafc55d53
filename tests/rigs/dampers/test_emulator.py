import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import hybridlab as hl
from hybridlab.files import bundled
from hybridlab.laboratory.brfd import read_brfd_test
from hybridlab.simulation.metrics import force_errors

DT = 1 / 1024
EMULATOR = hl.load_damper("emulator")
SINE = 0.025 * np.sin(np.pi * np.arange(8192) * DT)


def test_the_held_out_laboratory_test(external):
    test = read_brfd_test(external / "brfd" / "0.5Hz36lbtension0.5amplitude.json")
    assert test.name not in bundled("data", "emulator.json").read_text()
    assert (
        force_errors(test.force, EMULATOR.force(test.deformation, test.dt, test.force[0])).nrmse
        < 4.5
    )


def test_slack_and_unequal_capacities_are_those_reported_for_the_device():
    force = EMULATOR.force(SINE, DT).values
    assert 12.5e3 < force.max() < 14.5e3
    assert -20.5e3 < force.min() < -16e3
    returning = slice(2560, 3584)
    assert 3e-3 < np.ptp(SINE[returning][np.abs(force[returning]) < 1.5e3]) < 6e-3


def test_it_rings_while_slipping_and_only_with_a_seed():
    ramp = -0.05 * np.arange(20_000) * DT
    noisy, quiet = (
        EMULATOR.substructure(seed=s).impose(ramp, DT).measured_force[1000:] for s in (0, None)
    )
    frequencies, power = signal.welch(noisy, 1 / DT, nperseg=256)
    assert 46 <= frequencies[power.argmax()] <= 56
    assert 700 < noisy.std() < 2300
    assert quiet.std() < 1


def test_each_actuator_carries_half_the_force_of_its_direction():
    test = EMULATOR.substructure().impose(SINE, DT)
    for sign, taut, slack in ((-1, "tension_1", "tension_2"), (1, "tension_2", "tension_1")):
        slipping = test.where(sign * test.measured_force > 10e3, drop=True)
        np.testing.assert_allclose(slipping[taut] / abs(slipping.measured_force), 0.5, atol=0.03)
        assert slipping[slack].max() < 100


def test_tests_scatter_about_the_capacity_asked_for():
    ramp = -0.01 * np.arange(3000) * DT
    slips = [
        -EMULATOR.substructure(23e3, s).impose(ramp, DT).measured_force[2000:].mean()
        for s in range(60)
    ]
    assert np.mean(slips) == pytest.approx(23e3, rel=0.08)
    assert np.std(slips) / 23e3 == pytest.approx(EMULATOR.parameters.scatter_negative, rel=0.3)


def test_stepping_is_imposing():
    rig, x = EMULATOR.substructure(18e3, seed=4), SINE[:1500]
    stepped = [rig.step(x[[i]], DT) for i in range(len(x))]
    np.testing.assert_array_equal(
        stepped, EMULATOR.substructure(18e3, seed=4).impose(x, DT).measured_force
    )


def test_a_slower_clock_gives_the_same_loop():
    assert (
        force_errors(EMULATOR.force(SINE, DT)[::16], EMULATOR.force(SINE[::16], 16 * DT)).nrmse < 1
    )


@given(st.floats(-12e3, 12e3))
def test_it_starts_at_the_initial_force(force):
    np.testing.assert_allclose(EMULATOR.force(np.full(5, 0.003), DT, force), force, atol=1e-3)
