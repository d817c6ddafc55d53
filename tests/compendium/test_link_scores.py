"""The scoring of the measured link, and its stored results."""

import numpy as np
import pandas as pd
import pytest

import hybridlab as hl
from hybridlab.laboratory.adjustable import AdjustableLaw, Trial
from hybridlab.mechanics.laws import BINGHAM_MAXWELL
from hybridlab.rigs.dampers.measurement import DamperTest
from link_devices import BACKLASH, DEVICES, stored
from link_scores import (
    by_halves,
    left_out_pairs,
    mismatched,
    predicted,
    tracking,
)

LAW = AdjustableLaw(BINGHAM_MAXWELL, (0, 1), np.array([[0.0] * 6, [1.0, 0, 0, 0, 0, 0]]))


def made_up(motion, current):
    x = 0.01 * np.sin({"slow": 3, "quick": 11}[motion] * np.arange(800) / 200)
    return Trial(DamperTest(motion, 0.005, x, LAW.force(x, 0.005, current)), motion, current)


def test_running_least_squares_finds_the_setting_from_the_watched_force_alone():
    own, watched = made_up("quick", 0.85), made_up("slow", 0.85)._replace(setting=np.nan)
    force = predicted(tracking(LAW), watched, own)
    np.testing.assert_allclose(force[100:], own.test.force[100:], atol=1)


def test_a_half_is_never_handed_its_own_force():
    trial = made_up("slow", 1)
    copied = by_halves(lambda x, watched: watched.test.force, trial, trial)
    np.testing.assert_allclose(copied, np.roll(trial.test.force, 400), atol=1e-6)


def test_each_left_out_test_watches_the_other_motion():
    trials = [made_up(motion, current) for motion in ("slow", "quick") for current in (0, 0.5, 1)]
    pairs = list(left_out_pairs(trials, ("slow", "quick")))
    assert len(pairs) == 6
    for watched, own in pairs:
        wrong = mismatched(trials, watched)
        assert wrong.motion == watched.motion != own.motion
        assert wrong.setting != watched.setting == own.setting


def test_the_backlash_law_crosses_its_slack_and_then_slips():
    values = dict(zip(BACKLASH.parameters, BACKLASH.between(0.5), strict=True))
    values |= {"slip_positive": 9e3, "stiffness": 5e6, "slack": 0.008, "take_up": 0, "drag": 0}
    x = np.linspace(0, 0.01, 1000)
    expected = np.clip(5e6 * (x - 0.004), 0, 9e3)
    np.testing.assert_allclose(BACKLASH.force(x, 0.1, **values), expected, atol=10)


@pytest.mark.parametrize(("name", "settings"), [("friction", 2), ("mr", 5)])
def test_the_table_leaves_every_motion_out_once_for_each_seed(name, settings):
    errors = pd.read_csv(stored("errors.csv")).query("device == @name and motion != 'earthquake'")
    assert errors.seed.nunique() > 1
    for _, rows in errors.groupby("seed"):
        assert rows.motion.value_counts().to_dict() == {
            motion: settings for fold in DEVICES[name].folds for motion in fold
        }


@pytest.mark.parametrize("name", DEVICES)
def test_the_stored_networks_were_trained_alike_and_without_their_fold(external, name):
    device = DEVICES[name]
    linked, offline = (
        hl.load_network(stored(f"{name}-{kind}.json"), device.recipe.law)
        for kind in ("linked", "offline")
    )
    known = [trial.test.name for trial in device.sines() if trial.motion not in device.folds[0]]
    assert linked.training["fitted_to"] == offline.training["fitted_to"] == known
    assert linked.training["recipe"] == offline.training["recipe"]
    assert (linked.watches, offline.watches) == (("measured_force", "measured_rate"), ())
