from types import SimpleNamespace

import numpy as np
import pytest

from hybridlab.mechanics.lugre import LuGre, lugre_force
from hybridlab.simulation.metrics import force_errors
from hybridlab.simulation.substructure import Bounds
from hybridlab.twins.kalman import KalmanDamper

LAW = LuGre(5e6, 3e4, 18e3, 14e3, 20e3, 15e3, 0.03)


def test_the_process_noise_is_a_standard_deviation_of_3e_4():
    """Against the linear filter: in a tiny step from rest, F = (σ0 + σ1/dt) x."""
    law, device = LAW._replace(sigma1=1e-3), SimpleNamespace(readings=np.zeros(4))
    damper = KalmanDamper(law, device)
    for _ in range(98):  # at rest nothing is learnt, and the variance grows
        damper.step(np.zeros(1), 0.001)
    device.readings = np.array([1050.0, 1e-5, 0, 0])
    damper.step(np.zeros(1), 0.001)
    variance, slope, surprise = 100 * 3e-4**2, 50.0, 1000.0
    gain = variance * slope / (variance * slope**2 + 1e6)
    assert damper.sigmas[0] / law.sigma0 - 1 == pytest.approx(gain * surprise, rel=0.02)


def test_the_estimates_keep_to_their_bounds():
    device = SimpleNamespace()
    bounded, free = (KalmanDamper(LAW, device, bounds=b) for b in (Bounds(5.01e6, 6e4), None))
    for x in np.linspace(0, 1e-3, 200):
        device.readings = np.array([5e7 * x, x, 0, 0])
        bounded.step(np.zeros(1), 0.001)
        free.step(np.zeros(1), 0.001)
    assert bounded.sigmas[0] <= 5.01e6 < free.sigmas[0]


def test_it_identifies_a_true_lugre_device_and_so_predicts_another():
    truth, t = LAW, np.arange(40000) / 1024
    watched, own = 0.004 * np.sin(12 * t), 0.006 * np.sin(7 * t)
    guess, device, forces = truth._replace(sigma0=2e6, sigma1=1.5e4), SimpleNamespace(), []
    damper = KalmanDamper(guess, device)
    for force, x, own_x in zip(lugre_force(truth, watched, t[1]), watched, own, strict=True):
        device.readings = np.array([force, x, 0, 0])
        forces.append(damper.step(np.array([own_x]), t[1]))
    assert damper.sigmas == pytest.approx([5e6, 3e4], rel=0.1)
    expected = lugre_force(truth, own, t[1])[-4000:]
    assert (
        force_errors(expected, forces[-4000:]).nrmse
        < 1
        < force_errors(expected, lugre_force(guess, own, t[1])[-4000:]).nrmse
    )
