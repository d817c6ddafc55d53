import json

import numpy as np
import pytest

import hybridlab as hl
from damper_fits import fit_drum
from hybridlab.rigs.dampers.drum import Drum, DrumParameters
from hybridlab.rigs.dampers.measurement import DamperTest

DT = 1 / 1024
# A mass on a spring with Coulomb friction, and slack: everything else is too small to count.
PLAIN = DrumParameters(*[1e-9] * len(DrumParameters._fields))._replace(
    capacity_negative=20e3,
    capacity_positive=14e3,
    mass=80.0,
    slack=4e-3,
    stiffness_negative=6e6,
    stiffness_positive=8e6,
    loosening_negative=1e6,
    loosening_positive=1e6,
    swing_time=0.02,
    gripping_travel=1e-4,
    loosening_force=2e3,
)


def force(parameters, x, dt=DT, initial_force=0.0):
    return Drum((parameters,)).force(x, dt, initial_force).values


@pytest.mark.parametrize(("v", "k", "slip"), [(0.02, 8e6, 14e3), (-0.03, 6e6, 20e3)])
def test_a_steady_pull_takes_up_the_slack_and_then_rings_as_the_closed_form_says(v, k, slip):
    t = np.arange(30000) * 1e-5
    sliding = t - (2e-3 + slip / k) / abs(v)
    stuck = k * np.maximum(abs(v) * t - 2e-3, 0)
    ringing = slip + abs(v) * np.sqrt(k * 80) * np.sin(np.sqrt(k / 80) * sliding)
    exact = np.sign(v) * np.where(sliding < 0, stuck, ringing)
    np.testing.assert_allclose(force(PLAIN, v * t, 1e-5), exact, atol=5)


def test_the_grip_fades_with_the_drums_speed():
    p = PLAIN._replace(fade_positive=0.3, fade_speed=0.1, retardation=3e-3)
    assert force(p, 0.1 * DT * np.arange(1024))[-1] == pytest.approx(14e3 / 1.15, rel=1e-4)


def test_a_stuck_drum_holds_its_initial_force_and_stays_elastic():
    x = 4e-4 * np.sin(np.arange(20000) / 100)
    np.testing.assert_allclose(force(PLAIN, x, initial_force=5e3), 5e3 + 8e6 * x, atol=0.1)
    assert Drum((PLAIN,)).stretch_at(-3e3) == pytest.approx(-2e-3 - 3e3 / 6e6, rel=1e-5)


def test_the_shipped_drum_breaks_away_early_only_after_a_fast_reversal():
    def force_after_5_mm(speed):
        x = -np.arange(0, 5e-3 + 3e-3, speed * DT)
        return -hl.load_damper("measured").force(x, DT, initial_force=2e3).values[-1]

    assert force_after_5_mm(0.1) < 0.7 * force_after_5_mm(0.005)


@pytest.mark.parametrize("dt", [1 / 256, 1 / 4096])
def test_another_time_step_gives_nearly_the_same_force(dt):
    def at(step):
        x = 0.012 * np.sin(2 * np.pi * step * np.arange(round(2 / step)))
        return hl.load_damper("measured").force(x, step).values[:: round(1 / 256 / step)]

    assert hl.force_errors(at(DT), at(dt)).nrmse < 1


def test_a_trial_changes_nothing_and_the_capacity_sets_the_slip_force():
    device = Drum((PLAIN._replace(retardation=3e-3),)).substructure(10e3)
    for x in -0.02 * DT * np.arange(1024)[:, None]:
        device.trial(x + 0.01, DT)
        assert device.trial(x, DT) == device.step(x, DT)
    assert device.readings[0] == pytest.approx(-10e3, rel=1e-3)


def test_a_fit_to_another_models_test_predicts_a_second_motion():
    truth, t = hl.load_damper("emulator"), np.arange(4096) * DT
    fitted, other = 0.004 * t * np.sin(2 * np.pi * t), 0.01 * np.sin(5 * t)
    test = DamperTest("growing", DT, fitted, truth.force(fitted, DT).values)
    found = fit_drum([test], seed=0, generations=100)
    assert hl.force_errors(truth.force(other, DT), force(found, other)).nrmse < 3
    assert fit_drum([test], seed=1, generations=2) == fit_drum([test], seed=1, generations=2)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda members: members.clear(), "1 to 32 members"),
        (lambda members: members[0].update(slack=-1), "slack must be positive"),
        (lambda members: members[0].update(mass=0.5), "mass or the swing_time is too small"),
        (lambda members: members[0].pop("creep"), "creep"),
    ],
)
def test_a_file_edited_to_nonsense_is_named(change, cause, tmp_path):
    path = tmp_path / "edited.json"
    Drum((PLAIN,)).save(path)
    content = json.loads(path.read_bytes())
    change(content["members"])
    path.write_text(json.dumps(content))
    with pytest.raises(hl.InputError, match=rf"edited\.json.*{cause}"):
        hl.load_damper(path)
