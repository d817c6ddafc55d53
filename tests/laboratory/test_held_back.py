"""What a training is judged on, and when it stops."""

from dataclasses import replace

import numpy as np
import pytest

import hybridlab as hl
from hybridlab.laboratory import training
from hybridlab.laboratory.held_back import without_ends
from hybridlab.laboratory.networks import TrainableNetwork
from hybridlab.rigs.dampers.measurement import DamperTest

DT, DEVICE = 0.01, hl.Viscous(4e4, 0.5)
TIME = np.arange(501) * DT


def sine(hertz):
    x = 0.01 * np.sin(2 * np.pi * hertz * TIME)
    return DamperTest("sine", DT, x, DEVICE.force(x, DT))


def test_the_end_is_a_fifth_of_the_travel_and_not_of_a_long_rest():
    test = sine(1)
    resting = DamperTest("rest", DT, *(np.pad(h, (0, 900)) for h in (test.deformation, test.force)))
    ((watched, own),) = without_ends([(test, resting)])
    assert watched is test
    assert len(own.force) == pytest.approx(400, abs=1)


def test_the_ends_teach_nothing_and_are_scored(monkeypatch, capsys):
    taught = []

    def run(plan, **options):
        examples = [*plan.examples, *plan.tuning[0]]
        arrays = [np.r_[each.force, each.measured.measured_force] for each in examples]
        taught.append(np.concatenate([*arrays, plan.start.scales, plan.start.weights["dense"][-1]]))
        return TrainableNetwork(**vars(plan.start))

    monkeypatch.setattr(training.Plan, "run", run)
    sound = [sine(1), sine(2)]
    spoilt = [replace(t, force=np.where(TIME > 4.005, t.force / 2, t.force)) for t in sound]
    errors = [
        hl.train_network(tests, law="viscous", duration=1).training["held_back"]["constant law"]
        for tests in (sound, spoilt)
    ]
    np.testing.assert_array_equal(*taught)
    halves = [np.sqrt(np.mean(t.force[-100:] ** 2)) / np.ptp(t.force) for t in spoilt]
    assert errors == pytest.approx([0, 100 * np.mean(halves)], abs=0.2)
    assert f"constant law {errors[1]:.1f} %" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("errors", "patience", "factor"),
    [
        ([], 1, 1),
        ([90, 70, 50], 1, 1),
        ([90, 70, 75], 1, 0.2),
        ([90, 70, 75, 50], 1, 0.2),
        ([90, 70, 75, 50, 45], 1, 0),
        ([90, 90, 90, 50], 3, 1),
    ],
)
def test_a_stall_lowers_the_rate_and_a_second_stops(errors, patience, factor):
    assert training.until_stalled(10, patience, np.square(errors).tolist()) == factor
