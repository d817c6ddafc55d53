"""A network on a user's own law, trained on pairs of tests whose setting it is not told.

The study `own_twin` trains one, and checks that it finds an unseen setting by watching.
"""

from dataclasses import replace

import numpy as np
import pytest

import hybridlab as hl
from hybridlab.laboratory.pairs import pair_example
from hybridlab.laboratory.training import plan_on_law
from hybridlab.rigs.dampers.measurement import DamperTest
from hybridlab.twins.training import Training

DT = 0.005
TIME = np.arange(1200) * DT


def dahl(force, x, v, dt, stiffness, slip):
    force = (force + stiffness * v * dt) / (1 + stiffness * np.abs(v) * dt / slip)
    return force, force


DAHL = hl.Law(dahl, {"stiffness": (5e5, 2e7), "slip": (1e3, 4e4)})


def laboratory(slip, amplitude, frequency):
    x = amplitude * np.sin(np.pi * TIME / 6) ** 0.5 * np.sin(2 * np.pi * frequency * TIME)
    return DamperTest("test", DT, x, hl.BoucWen(3e6, slip, exponent=1.5).force(x, DT))


PAIRS = [(laboratory(s, 0.02, 0.7), laboratory(s, 0.012, 1.6)) for s in (3e3, 7e3, 15e3)]


@pytest.fixture(scope="module")
def network():
    return plan_on_law(PAIRS, DAHL, None, None, hl.Recipe(), 64, 1 / 32).start


def test_it_pretrains_on_any_emulators_that_it_is_given():
    springs = [lambda x, dt: 1e6 * x, lambda x, dt: 3e6 * x]
    plan, found = plan_on_law(PAIRS, DAHL, springs, None, hl.Recipe(), 64, 1 / 32), set()
    for pair in plan.examples:
        own = np.polyfit(pair.deformation, pair.force, 1)[0]
        watched = np.polyfit(pair.measured.measured_deformation, pair.measured.measured_force, 1)[0]
        assert watched == pytest.approx(own, rel=0.01)
        found.add(round(own / 1e6))
    assert found == {1, 3}


def test_the_file_keeps_the_channels_and_asks_for_the_law(network, tmp_path):
    network.save(tmp_path / "own.json")
    with pytest.raises(hl.InputError, match="'dahl'.*law="):  # noqa: RUF043
        hl.load_network(tmp_path / "own.json")
    copy, (watched, own) = hl.load_network(tmp_path / "own.json", law=DAHL), PAIRS[0]
    by_name = {"measured_deformation": watched.deformation, "measured_force": watched.force}
    expected = network.force(own.deformation, DT, watched)
    # A file's weights are in single precision.
    np.testing.assert_allclose(copy.force(own.deformation, DT, by_name), expected, atol=0.01)
    with pytest.raises(hl.InputError, match="lacks measured_deformation"):
        copy.force(own.deformation, DT, {"measured_force": watched.force})


def test_its_bounds_come_from_examples_of_any_stated_capacity(network):
    examples = [
        pair_example(*pair, network.tick / 8, 1e3 * (i + 1)) for i, pair in enumerate(PAIRS)
    ]
    unbounded = replace(network, scales=network.scales._replace(sigma0=0.0))
    assert 3e6 < Training(unbounded, examples, hl.Recipe()).network().bounds.stiffness < 5e7


@pytest.mark.parametrize(
    ("tests", "options", "cause"),
    [
        ([(PAIRS[0][0], PAIRS[0][0])], {}, "watch itself"),
        ([PAIRS[0], PAIRS[0][0]], {}, "list of pairs"),
        (PAIRS, {"law": "boucwen"}, "nearest is 'bouc-wen'"),
        (PAIRS, {"law": DAHL, "watch": ["tension_1"]}, "lacks tension_1"),
        (PAIRS, {"law": DAHL, "emulator": "measured"}, "method force"),
    ],
)
def test_bad_input_is_named(tests, options, cause):
    with pytest.raises(hl.InputError, match=cause):
        hl.train_network(tests, **options)
