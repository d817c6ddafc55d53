"""A network on a user's own law, trained on pairs of tests whose setting it is not told."""

from dataclasses import replace

import numpy as np
import pytest

import hybridlab as hl
from hybridlab.experiments.any_device import pair_example, physics_layer
from hybridlab.rigs.dampers.measurement import DamperTest
from hybridlab.twins.forward import forward_force
from hybridlab.twins.on_law import untrained_on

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
    return hl.train_network(PAIRS, law=DAHL, epochs=6, duration=3000, tick=1 / 32)


def test_it_finds_an_unseen_setting_by_watching(network):
    own = laboratory(11e3, 0.016, 1.1)
    right, wrong = (
        hl.force_errors(own.force, network.force(own.deformation, DT, laboratory(slip, 0.015, 0.9)))
        for slip in (11e3, 4.5e3)
    )
    constant = hl.force_errors(own.force, network.baseline_force(own.deformation, DT))
    assert right.nrmse < min(constant.nrmse, wrong.nrmse) / 2
    assert 3e6 < network.bounds.stiffness < 5e7


def test_it_pretrains_on_any_emulators_that_it_is_given():
    def first_loss(emulator):
        network = hl.train_network(PAIRS, emulator, law=DAHL, epochs=1, duration=64, tick=1 / 32)
        return network.training["pretraining"]["loss"][0]

    like_the_tests = [hl.BoucWen(3e6, slip, exponent=1.5) for slip in (5e3, 9e3)]
    assert first_loss(like_the_tests) < first_loss(lambda x, dt: -1e6 * x) / 4


def test_the_file_keeps_the_channels_and_asks_for_the_law(network, tmp_path):
    network.save(tmp_path / "own.json")
    with pytest.raises(hl.InputError, match="'dahl'.*law="):  # noqa: RUF043
        hl.load_network(tmp_path / "own.json")
    copy, (watched, own) = hl.load_network(tmp_path / "own.json", law=DAHL), PAIRS[0]
    by_name = {"measured_deformation": watched.deformation, "measured_force": watched.force}
    np.testing.assert_array_equal(
        copy.force(own.deformation, DT, by_name), network.force(own.deformation, DT, watched)
    )
    with pytest.raises(hl.InputError, match="lacks measured_deformation"):
        copy.force(own.deformation, DT, {"measured_force": watched.force})


def test_unscored_samples_teach_nothing(network):
    example = pair_example(*PAIRS[0], network.tick / 8, network.capacity)
    scored = np.arange(len(example.force)) > 500
    recipe = hl.Recipe(epochs=1, dropout=0.0, batch=8, window=128)
    dense = [
        network.train([replace(example, force=force, weight=scored)], recipe).weights["dense"]
        for force in (example.force, np.where(scored, example.force, 1e5), 2 * example.force)
    ]
    np.testing.assert_array_equal(dense[0], dense[1])
    assert (dense[0] != dense[2]).any()


@pytest.mark.parametrize(("name", "offline"), [("lugre", 0), ("viscous", 1), ("bouc-wen", 0)])
def test_on_a_named_law_the_fast_form_equals_the_plain_one(name, offline, tmp_path):
    law, start, capacity = physics_layer(name, PAIRS[1])
    example = pair_example(*PAIRS[1], 1 / 256)
    network = untrained_on(law, start, [example], tick=1 / 32, capacity=capacity)
    network.weights["dense"][:-1] *= 30
    (network.watching(()) if offline else network).save(tmp_path / "network.json")
    network = hl.load_network(tmp_path / "network.json")
    example = replace(example, capacity=network.capacity * (1.3 if law.levels else 1))
    fast = network.force(example.deformation, example.dt, example.measured, example.capacity)
    assert np.abs(fast - network.baseline_force(example.deformation, example.dt)).max() > 500
    np.testing.assert_allclose(fast, forward_force(network, example), atol=2.0)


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
