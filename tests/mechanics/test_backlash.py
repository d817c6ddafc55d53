import numpy as np
import pytest
from scipy.integrate import solve_ivp

from hybridlab.mechanics.backlash import BACKLASH

VALUES = {
    "slack": 0.005, "slip_negative": 18e3, "slip_positive": 13e3, "stiffness": 6e6,
    "take_up": 5e-4, "retardation": 0.0, "drag": 800.0, "drag_travel": 1e-3,
}  # fmt: skip


def spring(stretch):
    return 3e6 * (2 * stretch + np.hypot(stretch - 0.0025, 5e-4) - np.hypot(stretch + 0.0025, 5e-4))


def test_it_follows_its_differential_equation():
    def rates(t, state):
        v, force = 0.015 * 2 * np.pi * np.cos(2 * np.pi * t), spring(state[0])
        slip = (force / (13e3 if force > 0 else 18e3)) ** 4 if force * v > 0 else 0
        return v * (1 - slip), (800 * v - state[1] * abs(v)) / 1e-3

    t = np.arange(13000) * 1e-4
    stretch, drag = solve_ivp(rates, (0, 1.3), [0, 0], t_eval=t, rtol=1e-7, atol=1e-10).y
    force = BACKLASH.force(0.015 * np.sin(2 * np.pi * t), 1e-4, **VALUES)
    np.testing.assert_allclose(force, spring(stretch) + drag, atol=60)
    assert (force.min(), force.max()) == pytest.approx((-18.8e3, 13.8e3), rel=0.002)


@pytest.mark.parametrize("seed", range(3))
def test_on_any_motion_it_stays_near_its_slip_forces_and_makes_no_energy(seed):
    rng, t = np.random.default_rng(seed), np.arange(8000) / 1024
    x = rng.uniform(0, 0.006, 4) @ np.sin(np.outer(rng.uniform(1, 20, 4), t))
    force = BACKLASH.force(x, t[1], **VALUES)
    assert -19.5e3 < force.min() < 0 < force.max() < 14.5e3
    assert np.cumsum(force[1:] * np.diff(x)).min() >= 0
