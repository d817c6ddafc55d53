import numpy as np
import pytest
from scipy import signal

import hybridlab as hl
from actuator_records import measured_chirp
from hybridlab.laboratory.external import reason_to_skip

DT = 0.001
T = np.arange(5000) * DT
CHIRP = 0.002 * signal.chirp(T, 0.2, T[-1], 25, phi=90)
NOISE = np.random.default_rng(0).normal(size=len(T))
COMMANDS = {
    "chirp": CHIRP,
    "steps": 0.002 * (T % 2 > 0.7),
    "slow noise": 0.03 * signal.lfilter(*signal.butter(4, 3, fs=1 / DT), NOISE[::-1]),
}


def answer(plant, delay, command=CHIRP):
    return np.interp(T - delay, T, signal.lsim(plant, command, T)[1])


LATE = answer(([1], [0.02, 1]), 0.004)


@pytest.mark.parametrize(
    ("kind", "delay", "lag", "gain"),
    [("chirp", 0.03, 0.008, 0.9), ("steps", 0.0045, 0.022, 1), ("slow noise", 0.03, 0.008, 0.9)],
)
def test_it_finds_a_delay_and_a_lag_despite_noise_offsets_and_a_late_start(kind, delay, lag, gain):
    command = COMMANDS[kind]
    position = answer(([gain], [lag, 1]), delay, command) + 1e-5 * NOISE
    fitted = hl.fit_actuator(command[300:] + 0.01, position[300:] - 0.02, DT)
    assert (fitted.delay, fitted.lag) == pytest.approx((delay, lag), abs=3e-4)
    assert fitted.plant.num / fitted.plant.den == pytest.approx([gain], abs=0.003)
    assert (fitted.stroke, fitted.speed, fitted.transducer) == (None, None, hl.Sensor())


@pytest.mark.parametrize(
    "denominator", [[1 / 90**2, 0.6 / 90, 1], np.polymul([1 / 120**2, 0.2 / 120, 1], [0.02, 1])]
)
def test_it_finds_a_resonance_and_predicts_another_motion(denominator):
    plant = signal.lti([1], denominator)
    fitted = hl.fit_actuator(CHIRP, answer(plant, 0.003) + 2e-5 * NOISE, DT)
    assert np.abs(fitted.plant.poles) == pytest.approx(np.abs(plant.poles).max(), rel=0.01)
    steps = COMMANDS["steps"]
    assert hl.deviation(answer(plant, 0.003, steps), fitted.follow(steps, DT)).rms < 0.5


def test_an_ideal_actuator_is_found_ideal():
    fitted = hl.fit_actuator(CHIRP, CHIRP, DT)
    assert fitted.delay + fitted.lag < 5e-5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((LATE, CHIRP, DT, 1), "swapped|this order"),
        ((CHIRP, 1e3 * LATE, DT, 1), "same units"),
        ((CHIRP, -LATE, DT, 1), "same sign"),
        ((CHIRP, NOISE, DT, 1), "does not follow"),
        ((CHIRP, LATE[1:], DT), "4999"),
        ((CHIRP, 0 * LATE, DT), "both move"),
        ((CHIRP, LATE, 1000), "seconds"),
        ((CHIRP, LATE, DT, 6), "order"),
    ],
)
def test_what_is_no_actuator_is_refused(arguments, cause):
    with pytest.raises(hl.InputError, match=cause):
        hl.fit_actuator(*arguments)


def test_one_sine_or_a_piston_at_its_limit_is_refused_but_noise_is_not():
    with pytest.raises(hl.InputError, match="little but 2 Hz"):
        hl.fit_actuator(np.sin(4 * np.pi * T), np.sin(4 * np.pi * (T - 0.02)), DT, 1)
    with pytest.raises(hl.InputError, match="at no limit"):
        hl.fit_actuator(CHIRP, LATE.clip(-1, 2e-4), DT, 1)
    fitted = hl.fit_actuator(CHIRP, LATE + 4e-4 * NOISE, DT, 1)
    assert (fitted.delay, fitted.lag) == pytest.approx((0.004, 0.02), abs=1e-3)


def test_the_measured_chirp():
    if reason := reason_to_skip("actuator"):
        pytest.skip(reason)
    command, position, _ = measured_chirp()
    error = hl.fit_actuator(command, position, DT).follow(command, DT) - position
    assert error.std() / position.std() < 0.045
