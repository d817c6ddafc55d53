import numpy as np
import pytest
from scipy import signal

import hybridlab as hl

DT = 0.001
T = np.arange(20000) * DT
NOISE = np.random.default_rng(0).normal(size=len(T))
CHIRP = signal.chirp(T, 0.1, T[-1], 20, phi=90)


@pytest.mark.parametrize("target", [CHIRP, NOISE], ids=["chirp", "noise"])
def test_against_a_filters_own_response_past_half_a_turn(target):
    b, a = signal.butter(2, 12, fs=1 / DT)
    b = np.append(np.zeros(20), b)
    view = hl.frequency_response(target + 3, signal.lfilter(b, a, target) - 1, DT)
    view = view.sel(frequency=slice(1.5, 18))  # a chirp passes lower ones in its first segment
    exact = signal.freqz(b, a, view.frequency.values, fs=1 / DT)[1]
    assert len(exact) > 35
    assert view["phase"][-1] < -180
    np.testing.assert_allclose(view["gain"], np.abs(exact), rtol=0.02)
    lag = -np.unwrap(np.angle(exact)) / (2 * np.pi * view.frequency)
    np.testing.assert_allclose(view["lag"], lag, rtol=0.03)


@pytest.mark.parametrize("hertz", [1.13, 2.0, 2.2, 7.77])
@pytest.mark.parametrize("lag", [0.012, -0.003])
def test_a_sine_gives_its_own_frequency_alone(hertz, lag):
    target, measured = (np.sin(2 * np.pi * hertz * t) for t in (T, T - lag))
    view = hl.frequency_response(target, 0.8 * measured, DT)
    for name, value in (("frequency", hertz), ("gain", 0.8), ("lag", lag)):
        np.testing.assert_allclose(view[name], value, rtol=0.01)


@pytest.mark.filterwarnings("ignore:.* spoils")  # white noise is too rough a load for any step
def test_a_run_and_a_part_will_do():
    rig = hl.Part("rig", hl.Actuator(0.004, 0).drive(hl.Springs(400.0)), 1)
    run = hl.simulate(hl.Model(1, 8, 400), [rig], 10 * NOISE[:8000, None], DT)
    view = hl.frequency_response(run, "rig").sel(frequency=slice(1.5, 8))
    assert len(view["lag"]) > 4
    np.testing.assert_allclose(view["lag"], 0.004, rtol=0.05)
    with pytest.raises(hl.InputError, match="no part 'frame'"):
        hl.frequency_response(run, "frame")


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        ((CHIRP, CHIRP), {}, "dt"),
        ((CHIRP, CHIRP[1:], DT), {}, "19999"),
        ((0 * CHIRP, CHIRP, DT), {}, "both move"),
        ((NOISE[::-1], NOISE, DT), {}, "no frequency"),
        ((CHIRP, CHIRP, DT), {"resolution": 0.01}, "resolution"),
    ],
)
def test_bad_input_is_named(arguments, options, cause):
    with pytest.raises(hl.InputError, match=cause):
        hl.frequency_response(*arguments, **options)
