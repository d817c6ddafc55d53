import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import cumulative_trapezoid

import hybridlab as hl
from hybridlab.files import checkout
from hybridlab.laboratory.brfd import EARTHQUAKES, laboratory_tests
from hybridlab.simulation.metrics import force_errors

DT = 1 / 1024
NAMES = ["measured", "ensemble", "emulator", "lugre"]
TIME = np.arange(6000) * DT


def wander(seed, reach):
    """Random motion within ±`reach` and 330 mm/s, from the middle of the stroke."""
    rng = np.random.default_rng(seed)
    x = np.sin(np.outer(TIME, rng.uniform(0.3, 30, 4))) @ rng.dirichlet(np.full(4, 0.5))
    return x * min(reach / np.abs(x).max(), 0.33 * DT / np.abs(np.diff(x)).max())


@pytest.mark.parametrize("name", ["measured", "ensemble", "emulator"])
@given(seed=st.integers(0, 10**6), reach=st.floats(1e-4, 0.045))
def test_bounded_and_dissipative_over_the_whole_stroke_and_speed(name, seed, reach):
    x = wander(seed, reach)
    force = hl.load_damper(name).force(x, DT).values
    assert np.abs(force).max() < 30e3  # the laboratory's largest is 27 kN
    assert cumulative_trapezoid(force, x).min() > -1e-3  # it never gives back more than it took


def test_it_still_resists_at_full_stroke_and_speed():
    x = 0.045 * np.sin(0.33 / 0.045 * TIME)
    force = hl.load_damper("measured").force(x, DT).values
    assert 9e3 < np.trapezoid(force, x) / np.abs(np.diff(x)).sum() < 18e3


@pytest.mark.parametrize("name", NAMES)
def test_the_substructure_and_a_saved_copy_give_the_same_force(name, tmp_path):
    model, x = hl.load_damper(name), wander(0, 0.02)[:1500]
    force, device = model.force(x, DT), model.substructure()
    np.testing.assert_allclose([device.step(x[[i]], DT) for i in range(len(x))], force, atol=1e-6)
    model.save(tmp_path / "copy.json")
    assert hl.load_damper(tmp_path / "copy.json") == model


@pytest.mark.parametrize("name", NAMES)
def test_it_calms_the_frame_within_its_own_bounds(name):
    model, ground = hl.load_damper(name), hl.ground_motion(hl.load_record("RSN753b"))[:5000]
    damped = hl.shake_frame(
        ground, [model.substructure(23e3) for _ in range(2)], bounds=model.bounds
    )
    assert damped["sway"].std() < 0.7 * hl.shake_frame(ground)["sway"].std()


def test_the_shipped_models_rank_as_documented_on_the_laboratorys_earthquakes(external):
    def mean_error(name):
        pairs = [(tests[quake], window) for quake, window in EARTHQUAKES.items()]
        model = hl.load_damper(name)
        return np.mean(
            [
                force_errors(t.force[w], model.force(t.deformation, t.dt, t.force[0])[w]).nrmse
                for t, w in pairs
            ]
        )

    tests = laboratory_tests()
    errors = [mean_error(name) for name in NAMES]
    assert errors[0] < 4.5 < errors[1] < errors[2] < 5.55 < errors[3]


def test_the_ensemble_is_what_release_0_1_0_called_measured():
    released = hl.load_damper(checkout() / "tests/release/0.1.0/stored/ensemble.json")
    assert hl.load_damper("ensemble") == released


@pytest.mark.parametrize("name", NAMES)
def test_a_device_imposes_what_it_steps_and_a_copy_goes_its_own_way(name):
    device, x = hl.load_damper(name).substructure(15e3), wander(1, 0.02)[:600]
    first = device.impose(x[:300], DT).measured_force
    twin = pickle.loads(pickle.dumps(device))
    rests = [[each.step([value], DT) for value in x[300:]] for each in (device, twin)]
    whole = hl.load_damper(name).substructure(15e3).impose(x, DT).measured_force
    for rest in rests:
        np.testing.assert_array_equal(np.append(first, rest), whole)


@pytest.mark.parametrize(
    ("x", "dt", "cause"), [([0, np.nan], DT, "index 1"), ([0, 1], 0, "dt"), ([], DT, "shape")]
)
def test_bad_input_is_named(x, dt, cause):
    with pytest.raises(hl.InputError, match=cause):
        hl.load_damper("measured").force(x, dt)


def test_a_file_edited_to_nonsense_is_named(tmp_path):
    model = hl.load_damper("emulator")
    type(model)(model.parameters._replace(gripping_time=0)).save(tmp_path / "edited.json")
    with pytest.raises(hl.InputError, match=r"edited\.json.*gripping_time must be positive"):
        hl.load_damper(tmp_path / "edited.json")
