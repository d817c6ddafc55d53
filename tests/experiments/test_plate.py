import warnings

import hypothesis
import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import hybridlab as hl
from hybridlab.experiments.plate import emulator_load
from hybridlab.mechanics.buckling import exact_load


@pytest.mark.parametrize(("k1", "k2"), [(10, 20), (10, 1200), (100, 150), (1000, 20), (1000, 1200)])
def test_the_plateau_is_the_exact_load(k1, k2):
    test = hl.plate_test(k1=k1, k2=k2)
    assert test["buckled"]
    assert float(test["critical_load"]) == pytest.approx(exact_load(k1, k2), rel=0.015)
    assert 4e-3 < test["u4"][-1] < 20e-3


@hypothesis.settings(max_examples=12)
@given(st.floats(10, 1000), st.floats(20, 1200), st.integers(0, 10**6))
def test_any_specimen_anywhere_in_the_box(k1, k2, seed):
    load = float(hl.plate_test(k1, k2, seed=seed)["critical_load"])
    assert load == pytest.approx(exact_load(k1, k2), rel=0.015)


@pytest.mark.parametrize(
    "settings", [{"load": 600}, {"load": 1210}, {"duration": 0.02, "dt": 1e-5}]
)
def test_a_run_that_never_buckles_says_so(settings):
    with pytest.warns(UserWarning, match="did not buckle"):
        test = hl.plate_test(100, 600, **settings)
    assert not test["buckled"]
    assert np.isnan(test["critical_load"])
    assert "did not buckle" in test.attrs["outcome"]


@hypothesis.settings(max_examples=15)
@given(st.floats(10, 1000), st.floats(0.9, 1.3))
def test_a_ramp_that_ends_near_the_critical_load_gives_no_false_plateau(k, share):
    with warnings.catch_warnings(action="ignore"):
        test = hl.plate_test(k, k, load=share * exact_load(k, k))
    if test["buckled"]:
        assert float(test["critical_load"]) == pytest.approx(exact_load(k, k), rel=0.025)


def test_a_larger_bow_lowers_the_plateau():
    loads = [hl.plate_test(100, 600, bow=bow, seed=None)["critical_load"] for bow in (1e-5, 2e-4)]
    assert 1219.43 > loads[0] > 1.01 * loads[1]


def test_the_interpolated_truth_matches_a_run_between_its_knots():
    plate = hl.Plate(thickness=0.001)
    truth = emulator_load((10, 1000), (20, 1200), plate=plate)
    run = hl.plate_test(170, 750, seed=None, plate=plate)
    assert truth(170.0, 750.0) == pytest.approx(float(run["critical_load"]), rel=2e-4)


@pytest.mark.parametrize("seed", [None, 3])
def test_a_result_is_labelled_repeatable_and_survives_netcdf(tmp_path, seed):
    test = hl.plate_test(100, 600, seed=seed)
    assert all({"units", "long_name"} <= set(v.attrs) for v in test.variables.values())
    assert test.attrs["evidence"] == "emulated"
    test.to_netcdf(tmp_path / "test.nc", engine="h5netcdf")
    xr.testing.assert_identical(
        xr.load_dataset(tmp_path / "test.nc"), hl.plate_test(100, 600, seed=seed)
    )


@pytest.mark.parametrize(
    "bad", [{"k1": -1}, {"k2": np.nan}, {"bow": 0}, {"load": "2 kN"}, {"dt": 1}]
)
def test_bad_input_is_named(bad):
    with pytest.raises(hl.InputError, match=next(iter(bad))):
        hl.plate_test(**{"k1": 100, "k2": 600} | bad)


def test_the_energy_balances():
    assert hl.plate_test(100, 600).attrs["energy_imbalance"] < 0.01


@pytest.mark.parametrize("bow", [1e-3, 5e-3])
@pytest.mark.parametrize("springs", [(30, 50), (10, 1200), (100, 600), (1000, 1200)])
def test_southwells_plot_gives_the_exact_load_of_a_bowed_plate(springs, bow):
    test = hl.plate_test(*springs, bow=bow, scatter=0, seed=1)
    assert test.buckled
    assert test.reading == "southwell"
    assert test["force"].max() < 0.95 * exact_load(*springs)
    assert float(test["critical_load"]) == pytest.approx(exact_load(*springs), rel=0.007)


def test_southwells_plot_follows_the_specimens_own_modulus():
    bowed, straight = (
        [hl.plate_test(100, 600, bow=bow, scatter=0.05, seed=seed) for seed in range(4)]
        for bow in (1e-3, 3e-5)
    )
    loads = [float(test["critical_load"]) for test in bowed]
    assert np.ptp(loads) > 50
    assert loads == pytest.approx([float(test["critical_load"]) for test in straight], rel=0.006)


@pytest.mark.parametrize(
    "settings", [{"load": 1000}, {"noise": 100}, {"duration": 0.25, "dt": 1e-3}, {"bow": 9e-3}]
)
def test_an_unsound_southwell_plot_gives_no_load(settings):
    with pytest.warns(UserWarning, match="did not buckle"):
        test = hl.plate_test(100, 600, **{"bow": 1e-3, "load": 1400, "duration": 4} | settings)
    assert np.isnan([test["critical_load"], test["southwell_load"]]).all()


@hypothesis.settings(max_examples=15)
@given(st.floats(0, 3), st.floats(-4.5, -2.1), st.floats(1, 2.5), st.floats(-0.7, 0.7))
def test_southwells_load_is_right_or_absent(log_k, log_bow, share, log_duration):
    k, duration = 10**log_k, 10**log_duration
    ramp = {"load": share * exact_load(k, k), "duration": duration, "dt": duration / 1280}
    with warnings.catch_warnings(action="ignore"):
        load = float(hl.plate_test(k, k, bow=10**log_bow, scatter=0, **ramp)["southwell_load"])
    assert np.isnan(load) or load == pytest.approx(exact_load(k, k), rel=0.02)


def test_the_truth_of_a_bowed_plate_has_no_step_where_its_plateaus_end():
    truth = emulator_load((1, 100), (1, 100), bow=1e-3, dt=1 / 128)
    k = np.geomspace(1, 100, 9)
    assert truth(k, k) == pytest.approx(exact_load(k, k), rel=0.003)


@hypothesis.settings(max_examples=8)
@given(st.floats(1, 3), st.floats(-5, -2.3), st.floats(1.2, 3), st.integers(0, 100))
def test_a_plateau_does_not_depend_on_where_the_ramp_ends(log_k, log_bow, share, seed):
    k, settings = 10**log_k, {"bow": 10**log_bow, "seed": seed}
    load = share * exact_load(k, k)
    with warnings.catch_warnings(action="ignore"):
        test = hl.plate_test(k, k, load=load, **settings)
    if test.reading == "plateau":
        longer = hl.plate_test(k, k, load=2 * load, duration=20, **settings)
        assert abs(test["critical_load"] / longer["critical_load"] - 1) < 0.06


@pytest.mark.parametrize("settings", [{"bow": 2e-4}, {"bow": 1e-6}, {"noise": 5}])
@pytest.mark.parametrize("springs", [(10, 20), (1000, 1200)])
def test_a_small_bow_or_a_noisy_sensor_keeps_its_plateau(springs, settings):
    load = float(hl.plate_test(*springs, **settings)["critical_load"])
    assert load == pytest.approx(exact_load(*springs), rel=0.04)


@pytest.mark.filterwarnings("ignore:.* spoils")
@pytest.mark.parametrize("load", [2700, 3500])
def test_an_unstable_time_step_is_named_as_the_cause(load):
    with pytest.warns(UserWarning, match="oscillates, because dt is too long"):
        assert not hl.plate_test(47, 47, load=load, duration=30, dt=1 / 64)["buckled"]
    assert hl.plate_test(47, 47, load=load, duration=30)["buckled"]


@pytest.mark.parametrize("bounds", [(1000, 10), (10, 10), (-1, 10), (10,)])
def test_the_truth_needs_bounds_in_order(bounds):
    with pytest.raises(hl.InputError, match="k2 must be"):
        emulator_load((10, 1000), bounds)


def test_a_pinned_plate_with_a_bow_of_half_its_thickness_still_has_a_plateau():
    test = hl.plate_test(0, 0, bow=1e-3, seed=None)
    reached = float(test["u4"][-1])
    expected = exact_load(0, 0) * reached / (1e-3 + reached)
    assert float(test["critical_load"]) == pytest.approx(expected, rel=0.003)


@pytest.mark.parametrize("settings", [{"seed": None}, {"seed": 3, "bow": 2e-3, "noise": 2.0}])
def test_the_compiled_loop_gives_what_the_plain_one_does(settings):
    fast = hl.plate_test(40, 900, **settings)
    plain = hl.plate_test(40, 900, integrator=hl.MKRAlpha(0.5), **settings)
    xr.testing.assert_allclose(fast, plain, rtol=1e-9, atol=1e-12)
    assert fast.attrs == pytest.approx(plain.attrs)
