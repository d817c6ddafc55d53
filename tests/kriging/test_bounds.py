"""Bounds, pass or fail, and each result's own noise, against calculations that share no code."""

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern

import hybridlab as hl
from campaign_studies import score_campaign
from hybridlab.kriging import bounds
from hybridlab.kriging.bounds import Observations
from hybridlab.kriging.estimation import Problem
from hybridlab.kriging.kernels import KERNELS
from hybridlab.kriging.propagation import propagate, truncated_normal

BOX = {"k1": (10, 1000), "k2": (20, 1200)}
NAN, INF = np.nan, np.inf
X = np.arange(6.0)[:, None]
BETWEEN = np.array([[0.5], [2.0], [2.5], [3.6], [5.0], [6.0]])
FIXED = {"scale": "linear", "kernel": "matern52", "length_scale": 2.0, "variance": 4.0}


@pytest.mark.parametrize(
    ("a", "b"), [(-INF, 0), (1, INF), (-1, 2), (-INF, -8), (40, INF), (5, 5.1), (-3, INF)]
)
def test_the_truncated_normal_is_that_of_scipy(a, b):
    log_mass, mean, variance = truncated_normal(a, b)
    reference = stats.truncnorm(a, b)
    assert (mean, variance) == pytest.approx(reference.stats(), rel=1e-5)
    assert log_mass == pytest.approx(stats.norm.logpdf(mean) - reference.logpdf(mean))


def test_the_likelihood_of_bounds_is_their_normal_probability():
    mu, Sigma, noise = np.linspace(-1, 1, 5), Matern(2.0, nu=2.5)(X[:5]), np.full(5, 0.05)
    lower, upper = np.array([-INF, -INF, -0.5, 0, 0]), np.array([0, 0, 1, INF, INF])
    sites, variances, correction = propagate(mu.copy(), Sigma.copy(), lower, upper, noise)
    found = stats.multivariate_normal(mu, Sigma + np.diag(variances)).logpdf(sites) + correction
    exact = stats.multivariate_normal(mu, Sigma + np.diag(noise), seed=0)
    assert found == pytest.approx(np.log(exact.cdf(upper, lower_limit=lower)), abs=0.02)


@pytest.mark.parametrize(
    ("y", "at_least", "at_most"),
    [
        ([-1, 0.2, NAN, NAN, NAN, 0.5], [NAN, NAN, 1, 1, 1, NAN], [NAN] * 6),
        ([NAN] * 6, [NAN, NAN, NAN, 0, 0, 0], [0, 0, 0, NAN, NAN, NAN]),
        ([NAN, 0, NAN, 1, NAN, NAN], [NAN, NAN, 0, NAN, 2, 1], [-1, NAN, 1, NAN, NAN, 4]),
    ],
    ids=["cut off", "pass or fail", "mixed"],
)
def test_the_posterior_is_that_of_rejection_sampling(y, at_least, at_most):
    y, at_least, at_most = np.array([y, at_least, at_most], dtype=float)
    model = hl.Kriging(**FIXED, nugget=0.01).fit(X, y, at_least=at_least, at_most=at_most)

    # The prior: a Matérn process about a level whose own variance is σ², and noise on the tests.
    prior = 4 * (Matern(2.0, nu=2.5)(np.vstack([X, BETWEEN])) + 1 + np.diag([0.01] * 6 + [0] * 6))
    level, exact = model.y_train_.mean(), np.flatnonzero(~np.isnan(y))
    draws = np.random.default_rng(0).multivariate_normal(np.full(12, level), prior, 400_000)
    draws += (y[exact] - draws[:, exact]) @ np.linalg.solve(prior[exact][:, exact], prior[exact])
    kept = draws[~((draws[:, :6] < at_least) | (draws[:, :6] > at_most)).any(axis=1), 6:]

    mean, std = model.predict(BETWEEN, return_std=True)
    assert len(kept) > 3000
    assert np.abs((mean - kept.mean(axis=0)) / std).max() < 0.06
    np.testing.assert_allclose(std, kept.std(axis=0), rtol=0.08)


@pytest.mark.parametrize("as_nugget", [False, True])
def test_noise_for_each_point_is_that_of_scikit_learn(as_nugget):
    y, noise = np.sin(X[:, 0]), np.array([0.01, 0.5, 0.1, 1.0, 0.02, 0.3])
    if as_nugget:
        model = hl.Kriging(**FIXED, nugget=noise**2 / 4).fit(X, y)
    else:
        model = hl.Kriging(**FIXED, nugget=0).fit(X, y, noise=noise)
    kernel = 4 * Matern(2.0, nu=2.5) + ConstantKernel(1e6)  # a level of which nothing is known
    peer = GaussianProcessRegressor(kernel, alpha=noise**2, optimizer=None).fit(X, y)
    np.testing.assert_allclose(model.predict(BETWEEN, True), peer.predict(BETWEEN, True), atol=1e-4)


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_gradient_matches_finite_differences(kernel):
    x = np.random.default_rng(1).normal(size=(2, 12))
    y = x[0] + np.sin(2 * x[1])
    cut = y > 0.3
    known = Observations.of(
        np.where(cut, NAN, y), np.where(cut, 0.3, NAN), noise=np.arange(12) / 50
    )
    problem = Problem(x, np.ones((12, 1)), y, KERNELS[kernel], None)
    logs = np.log([1.5, 0.8, 2.0, 0.03])
    numerical = approx_fprime(logs, lambda v: bounds.objective(v, problem, known)[0], 1e-5)
    np.testing.assert_allclose(bounds.objective(logs, problem, known)[1], numerical, atol=0.01)


def test_a_bound_that_says_nothing_new_changes_little():
    x, y = np.linspace(0, 5, 9)[:, None], np.sin(np.linspace(0, 5, 9))
    model = hl.Kriging().fit([*x, [2.2]], [*y, NAN], at_least=[*[NAN] * 9, -5])
    assert model.predict([[2.2]]) == pytest.approx(np.sin(2.2), abs=0.02)


def cut_off(**x):
    return load if (load := hl.newmark_load(**x)) < 1250 else {"at_least": 1250}


@pytest.mark.parametrize(
    ("experiment", "tests", "percent"),
    [(cut_off, 20, 0.5), (lambda **x: {"failed": hl.newmark_load(**x) <= 1200}, 40, 2)],
    ids=["cut off", "pass or fail"],
)
def test_a_campaign_finds_the_boundary(experiment, tests, percent, tmp_path):
    campaign = hl.Campaign(BOX, 1200, candidates=4000)
    campaign.run(experiment, tests)
    score = score_campaign(campaign, hl.newmark_load, [tests], power=14)
    assert score.misclassified <= percent
    assert score.holds
    assert campaign.suspects() == []

    campaign.classifier().save(tmp_path / "c.json")
    margins = hl.Classifier.load(tmp_path / "c.json").margin(campaign.population)
    np.testing.assert_allclose(
        margins, campaign.classifier().margin(campaign.population), atol=1e-3
    )


@pytest.mark.parametrize(("threshold", "failure"), [(1, "above"), (0.5, "above"), (0, "below")])
def test_results_of_0_and_1_are_read_as_pass_and_fail(threshold, failure):
    campaign = hl.Campaign(BOX, threshold, failure, candidates=4000, initial=20)
    campaign.run(lambda **x: float((hl.newmark_load(**x) <= 1200) == (failure == "above")), 23)
    area = campaign.convergence([23])
    assert area.lower < 0.1707 < area.upper < 0.6
    assert any("read as pass and fail" in caution for caution in campaign.cautions())


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"result": True}, "failed=True"),
        ({"result": np.False_}, "failed=True"),
        ({"result": "pass"}, "failed=True"),
        ({"result": INF}, "at_least="),
        ({"result": ">1250"}, "at_least="),
        ({"result": "< 300"}, "at_most="),
        ({"result": NAN}, "spoiled"),
        ({"result": 1, "at_least": 1}, "but not result and at_least"),
        ({"at_least": 5, "at_most": 4}, "is above"),
        ({"at_least": INF}, "at_least"),
        ({"failed": "no"}, "True or False"),
        ({"result": 1, "noise": -1}, "noise"),
        ({"noise": 1}, "needs a finite result"),
    ],
)
def test_what_is_no_result_is_pointed_to_the_right_call(given, cause):
    campaign = hl.Campaign(BOX, 1200)
    with pytest.raises(hl.InputError, match=cause):
        campaign.tell({"k1": 100, "k2": 600}, **given)
    assert len(campaign) == 0
