"""The default emulator of a training, fitted to sines and tried on another motion."""

import numpy as np
import pytest

import hybridlab as hl
from hybridlab.laboratory.pairs import between_fits
from hybridlab.laboratory.training import bounded_law
from hybridlab.rigs.dampers.measurement import DamperTest

DT = 0.01
TIME = np.arange(400) * DT
UNSEEN = 0.013 * np.sin(3 * TIME) + 0.007 * np.sin(11 * TIME)


def slider(x):
    force = [0.0]
    for step in np.diff(x):
        force.append(min(max(force[-1] + 3e6 * step, -4e3), 4e3))
    return np.array(force)


@pytest.mark.parametrize(
    ("device", "missed"),
    [
        (lambda x: slider(x) + np.clip(2.5e6 * x, -9e3, 9e3), True),
        (lambda x: slider(x) * (1 + 150 * np.abs(x)), True),
        (lambda x: hl.BoucWen(3e6, 1e4, 0.05).force(x, DT).values, False),
    ],
    ids=["self-centring", "pinched", "the law's own"],
)
def test_it_follows_what_the_law_misses_and_spoils_nothing(device, missed):
    rng, tests = np.random.default_rng(0), []
    for amplitude, hertz in [(0.025, 1), (0.01, 2)]:
        x = amplitude * np.sin(np.pi * TIME / 4) * np.sin(2 * np.pi * hertz * TIME)
        tests.append(DamperTest("sine", DT, x, device(x) + rng.normal(0, 100, len(x))))
    law, fit, _ = bounded_law("bouc-wen", tests)
    forces = law.force(UNSEEN, DT, **fit), between_fits(law, fit, [tests])(rng)(UNSEEN, DT)
    alone, with_elements = (hl.force_errors(device(UNSEEN), force).nrmse for force in forces)
    assert with_elements < (alone / 3 if missed else 0.2)
