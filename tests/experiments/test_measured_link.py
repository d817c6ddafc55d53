"""The pairs that withhold a setting, and the shipped network of the MR damper."""

import numpy as np
import pytest

import hybridlab as hl
from hybridlab.experiments import measured_link
from hybridlab.experiments.link_pairs import measured_pairs, side_by_side
from hybridlab.laboratory import mr
from hybridlab.laboratory.adjustable import AdjustableLaw, Trial, moving_average
from hybridlab.mechanics.laws import BINGHAM_MAXWELL
from hybridlab.rigs.dampers.measurement import DamperTest

LAW = AdjustableLaw(BINGHAM_MAXWELL, (0, 1), np.array([[0.0] * 6, [1.0, 0, 0, 0, 0, 0]]))


def made_up(frequency, current, seconds=2.0):
    x = 0.01 * np.sin(2 * np.pi * frequency * np.arange(round(seconds * 200)) / 200)
    test = DamperTest(f"{frequency} Hz at {current}", 0.005, x, LAW.force(x, 0.005, current))
    return Trial(test, f"{frequency} Hz", current)


def device(x, dt, yield_force):
    """Round numbers near the real damper's, which the network has not met."""
    valve = {"yield_speed": 0.003, "viscosity": 4 * yield_force, "stiffness": 7e6}
    rest = {"gas_stiffness": 2e3, "offset": 0}
    return BINGHAM_MAXWELL.force(x, dt, yield_force=yield_force, **valve, **rest)


def test_a_pair_shares_its_setting_and_not_its_motion():
    trials = [made_up(frequency, current) for frequency in (0.5, 1, 2) for current in (0, 1)]
    named = {trial.test.name: trial for trial in trials}
    for pair in measured_pairs(trials, LAW, 40, np.random.default_rng(0)):
        own, watched = (named[name] for name in pair.name.split(", watching "))
        assert own.setting == watched.setting
        assert own.motion != watched.motion
        np.testing.assert_allclose(pair.force[pair.weight > 0], own.test.force, atol=1e-6)
        np.testing.assert_array_equal(pair.measured.measured_force[:400], watched.test.force)


def test_a_short_watched_test_repeats_without_a_jump():
    short, own = made_up(1, 0, seconds=0.25), made_up(0.5, 0)
    watched, x, first = side_by_side(short, own, lead=0.5)
    assert (first, len(x), len(watched.test.force)) == (100, 500, 500)
    assert np.abs(np.diff(watched.test.deformation)).max() < 0.01 * 2 * np.pi / 200


def test_the_recipe_trains_with_no_earthquake_and_resumes(tmp_path, monkeypatch):
    trials = [made_up(frequency, current) for frequency in (0.5, 2) for current in (0, 1)]
    monkeypatch.setenv("HYBRIDLAB_DATA", str(tmp_path))  # so the earthquake cannot be read
    monkeypatch.setattr(mr, "mr_sines", lambda: trials)
    monkeypatch.setattr(measured_link, "MR", measured_link.MR._replace(measured=30, emulated=10))
    first = measured_link.mr_network("mr", 4, 0, tmp_path / "checkpoint")
    assert first.training["loss"][-1] < first.training["loss"][0]
    monkeypatch.setattr("hybridlab.twins.training._update", lambda *_: pytest.fail("it trains"))
    again = measured_link.mr_network("mr", 4, 0, tmp_path / "checkpoint")
    np.testing.assert_equal(again.weights, first.weights)


def test_the_shipped_weights_come_from_the_recipe_and_the_sines():
    training, recipe = hl.load_network("mr").training, measured_link.MR
    assert training["examples"] == recipe.measured + recipe.emulated
    assert len(training["loss"]) == recipe.epochs
    assert [name for name in training["fitted_to"] if "Hz" in name] == training["fitted_to"]
    assert "Quiroz" in training["credit"]


@pytest.mark.parametrize("dt", [0.005, 1 / 1024])
@pytest.mark.parametrize("yield_force", [250, 600, 1100])
@pytest.mark.parametrize(("amplitude", "frequency"), [(0.002, 0.5), (0.002, 5), (0.004, 3)])
def test_it_holds_on_small_quick_unsmoothed_motion(amplitude, frequency, yield_force, dt):
    t = np.arange(0, 5, dt)
    x, seen = amplitude * np.sin(2 * np.pi * frequency * t), 0.003 * np.sin(9 * t)
    watched = {"measured_deformation": seen, "measured_force": device(seen, dt, yield_force)}
    force = hl.load_network("mr").force(x, dt, watched).values
    assert hl.force_errors(device(x, dt, yield_force)[t > 1], force[t > 1]).nrmse < 4


def test_it_follows_a_current_that_changes():
    t, network = np.arange(4000) / 200, hl.load_network("mr")
    x, seen = 0.005 * np.sin(6 * t), 0.008 * np.sin(4 * t)
    truth, watched = (
        np.where(t < 10, device(motion, 0.005, 300), device(motion, 0.005, 1000))
        for motion in (x, seen)
    )
    force = network.force(x, 0.005, {"measured_deformation": seen, "measured_force": watched})
    for span in (slice(400, 2000), slice(2400, None)):
        assert hl.force_errors(truth[span], force[span]).nrmse < 4


def test_it_scores_under_7_percent_on_the_measured_earthquake(external):
    network = hl.load_network("mr")
    for trial in mr.mr_earthquake():
        x, force = trial.test.deformation, trial.test.force
        other = {"measured_deformation": x, "measured_force": force}
        other = {name: np.roll(values, len(x) // 2) for name, values in other.items()}
        guess = moving_average(network.force(x, 0.001, other).values, 0.001, 0.3)
        assert hl.force_errors(force, guess).nrmse < 7
