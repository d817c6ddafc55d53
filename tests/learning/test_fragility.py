import runpy

import numpy as np
import pytest
import xarray as xr
from scipy.optimize import minimize
from scipy.stats import binom, lognorm, norm

import hybridlab as hl
from hybridlab.files import checkout

LEVELS = np.array([0.5, 1.0, 1.5, 2.0, 3.0, 4.0])
coverage = runpy.run_path(checkout() / "tests/benchmarks/fragility_coverage.py")["coverage"]


@pytest.fixture
def drift():
    """Six records by six intensities, with NaN for the collapses, which are past 6."""
    values = np.outer([0.7, 1.1, 1.4, 1.6, 1.9, 2.4], LEVELS)
    coords = {"record": list("abcdef"), "intensity": LEVELS}
    return xr.DataArray(np.where(values > 6, np.nan, values), coords)


@pytest.mark.parametrize("seed", range(3))
def test_the_fit_is_that_of_a_direct_search_of_the_binomial_likelihood(seed):
    rng = np.random.default_rng(seed)
    runs = rng.integers(5, 40, len(LEVELS))
    failures = rng.binomial(runs, lognorm.cdf(LEVELS, 0.5, scale=1.7))

    def cost(p):
        return -binom.logpmf(failures, runs, lognorm.cdf(LEVELS, p[1], scale=p[0])).sum()

    direct = minimize(cost, [1.5, 0.5], method="Nelder-Mead", tol=1e-5).x
    fit = hl.fragility(LEVELS, failures, runs=runs)
    assert [fit.median_intensity, fit.dispersion] == pytest.approx(direct, rel=1e-4)
    expected = lognorm.cdf(fit.intensity, direct[1], scale=direct[0])
    np.testing.assert_allclose(fit.probability, expected, atol=1e-4)
    each = np.concatenate([np.arange(n) < k for n, k in zip(runs, failures, strict=True)])
    xr.testing.assert_allclose(hl.fragility(np.repeat(LEVELS, runs), each), fit)


def test_two_stripes_have_a_closed_form_for_the_curve_and_its_band():
    shares, runs = np.array([0.2, 0.7]), 50
    fit = hl.fragility([1, 2], [10, 35], runs=runs, at=[1, 2], confidence=0.9)
    z = norm.ppf(shares)
    margin = norm.ppf(0.95) * np.sqrt(shares * (1 - shares) / runs) / norm.pdf(z)
    assert fit.dispersion == pytest.approx(np.log(2) / (z[1] - z[0]), rel=1e-6)
    band = norm.cdf([z - margin, z, z + margin])
    np.testing.assert_allclose([fit.lower, fit.probability, fit.upper], band, rtol=1e-6)


def test_the_medians_interval_ends_where_the_band_passes_one_half(drift):
    ends = hl.fragility(LEVELS, demand=drift, limit=2).median_interval
    fit = hl.fragility(LEVELS, demand=drift, limit=2, at=[0, *ends.values])
    assert [fit.probability[0], fit.upper[1], fit.lower[2]] == pytest.approx([0, 0.5, 0.5])


def test_the_band_holds_when_the_same_records_run_at_every_intensity():
    """Of 80 studies, a sound 95 % band holds in under 86 % once in a thousand times."""
    assert (coverage(20, same=True, told=False, studies=80)[0] > 86).all()


def test_a_flat_list_of_the_same_records_is_a_table(drift):
    table, levels = drift.values, np.broadcast_to(LEVELS, drift.shape)
    fit = hl.fragility(LEVELS, demand=table, limit=2)
    for order in "CF":
        flat = hl.fragility(levels.ravel(order), demand=table.ravel(order), limit=2)
        xr.testing.assert_allclose(flat, fit)
    ran, names = ~np.isnan(table), np.indices(table.shape)[0]  # each ladder ends at its collapse
    ragged = hl.fragility(levels[ran], demand=table[ran], limit=2)
    xr.testing.assert_allclose(
        ragged, hl.fragility(levels[ran], demand=table[ran], limit=2, record=names[ran])
    )


@pytest.mark.filterwarnings("ignore:.*cases failed")
@pytest.mark.parametrize(
    "error", [FileNotFoundError("f.AT2"), hl.SimulationError("tripped", stopped_by="interlock")]
)
def test_only_a_collapse_in_a_sweep_is_a_collapse(drift, error):
    def run(record, intensity):
        if record == "g":
            raise error
        if np.isnan(peak := drift.sel(record=record, intensity=intensity).item()):
            raise hl.SimulationError("it fell", stopped_by="collapse")
        return {"drift": peak}

    result = hl.sweep(run, {"record": list("abcdefg"), "intensity": LEVELS}, progress=False)
    for given in ({"demand": 100 * result.drift, "limit": 200}, {"failed": result.drift >= 2}):
        with pytest.raises(hl.InputError, match=f"6 of the sweep's cases.*'record': 'g'.*{error}"):
            hl.fragility(result.intensity, **given)
    sound, right = result.drop_sel(record="g"), hl.fragility(LEVELS, demand=drift, limit=2)
    xr.testing.assert_allclose(hl.fragility(LEVELS, demand=sound.drift, limit=2), right)
    xr.testing.assert_allclose(hl.fragility(LEVELS, sound.drift >= 2), right)


def test_a_second_copy_of_each_record_does_not_narrow_the_band(drift):
    twice = xr.concat([drift, drift], "component")
    once = hl.fragility(LEVELS, demand=drift, limit=2)
    both = hl.fragility(LEVELS, demand=twice, limit=2, record=twice.record)
    np.testing.assert_allclose(both.median_interval, once.median_interval, rtol=1e-5)


def test_collapses_count_as_failures_however_the_runs_are_laid_out(drift):
    fit = hl.fragility(drift.intensity, demand=drift, limit=2)
    assert fit.collapses.values.tolist() == [0, 0, 0, 0, 1, 3]
    assert fit.failures.values.tolist() == [0, 1, 4, 5, 6, 6]
    others = [
        hl.fragility(LEVELS, demand=drift.T, limit=2),  # square, so only its names can tell
        hl.fragility(LEVELS[:, None], demand=drift.values.T, limit=2),
        hl.fragility(LEVELS, (drift >= 2).where(drift.notnull())),
    ]
    for other in others:
        xr.testing.assert_allclose(other, fit)


@pytest.mark.parametrize("unit", [1e-6, 981.0])
def test_the_unit_of_intensity_only_scales_the_median(drift, unit):
    fit, other = (hl.fragility(LEVELS * k, demand=drift, limit=2) for k in (1, unit))
    np.testing.assert_allclose(other.median_interval, unit * fit.median_interval, rtol=1e-6)
    np.testing.assert_allclose(other.upper, fit.upper, atol=1e-6)


def test_collapses_counted_as_safe_are_refused():
    with pytest.raises(hl.InputError, match=r"fall from 20 of 20 at 3 to 11 of 20 at 4.*collapses"):
        hl.fragility(LEVELS, [0, 2, 9, 17, 20, 11], runs=20)


def test_a_few_runs_leave_the_intervals_open_and_can_be_saved(tmp_path):
    fit = hl.fragility([1, 2, 3, 4], [False, True, False, True])
    assert fit.median_interval.values.tolist() == [0, np.inf]
    assert fit.dispersion_interval[1] == np.inf
    fit.to_netcdf(tmp_path / "fit.nc")


@pytest.mark.parametrize(
    ("intensity", "failed", "options", "message"),
    [
        ([1, 2, 3], [0, 0, 0], {}, "no run failed.*above 3"),
        ([1, 2, 3], [1, 1, np.nan], {}, "every run failed.*below 1"),
        ([1, 2, 3, 4], [0, 0, 1, 1], {}, "below 3 is safe and every run above 2 failed"),
        ([1, 2, 2, 4], [0, 0, 1, 1], {}, "dispersion is unknown"),
        ([2, 2], [0, 1], {}, "two intensities"),
        ([1, 2, 3, 4], [1, 1, 0, 0], {}, "do not rise"),
        ([1, 2, 3, 4], [1, 0, 1, 0], {}, "do not rise"),
        ([1, 2], [3, 3], {"runs": 9}, "do not rise"),
        ([0, 1, 2], [0, 1, 0], {}, "positive"),
        ([], [], {}, "one or more"),
        ([1, 2, 3], [0, 1], {}, "match in shape"),
        ([1, 2, 3], [0.4, 1.2, 2.5], {}, "not 0.4.*demand="),
        ([1, 2, 3], [0, 3, 9], {}, "count of at most runs"),
        ([1, 2], ["no", "yes"], {}, "failed must hold numbers"),
        ([1, 2], [1, np.nan], {"runs": 5}, "collapses included"),
        ([1, 2], [0, 1], {"limit": 2}, "either failed"),
        ([1, 2], None, {"demand": [-3, 1], "limit": 2}, "magnitude"),
        ([1, 2], [1, 3], {"runs": 5, "confidence": 95}, "between 0 and 1"),
        ([1, 2, 3], [[0, 1, 1], [0, 0, 0]], {}, "3 records or more"),
        ([1, 2], np.zeros((2, 3, 2)), {}, "select one structure"),
    ],
)
def test_runs_that_fix_no_curve_are_refused_with_the_cause(intensity, failed, options, message):
    with pytest.raises(hl.InputError, match=message):
        hl.fragility(intensity, failed, **options)
