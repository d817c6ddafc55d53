import tracemalloc

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct, Matern
from sklearn.utils.estimator_checks import parametrize_with_checks

import hybridlab as hl
from hybridlab.kriging.equations import Inverse, Predictor
from hybridlab.kriging.estimation import Problem, objective, solve
from hybridlab.kriging.kernels import KERNELS, correlate

RNG = np.random.default_rng(0)
X, NEW = RNG.uniform(-1, 1, (25, 2)), RNG.uniform(-1.2, 1.2, (50, 2))
Y = np.sin(4 * X[:, 0]) + X[:, 1] ** 3 + 2
SQUARE = RNG.uniform(0, 1, (100, 2))
SCALES = [0.4, 0.9]
PEERS = {
    "matern32": Matern(SCALES, nu=1.5),
    "matern52": Matern(SCALES, nu=2.5),
    "gaussian": RBF(SCALES),
}
QUICK = {"scale": "linear", "kernel": "matern52", "nugget": 1e-6}  # no form to choose


@parametrize_with_checks(
    [hl.Kriging(), hl.Kriging(trend="quadratic", estimation="leave-one-out", **QUICK)]
)
def test_scikit_learn_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kernel", PEERS)
@pytest.mark.parametrize(("trend", "degree"), [("constant", 0), ("linear", 1), ("quadratic", 2)])
def test_agrees_with_a_gaussian_process_whose_trend_has_a_vague_prior(kernel, trend, degree):
    vague = ConstantKernel(1e6) * DotProduct(1.0) ** degree
    peer = GaussianProcessRegressor(1.7 * PEERS[kernel] + vague, alpha=1.7e-4, optimizer=None)
    ours = hl.Kriging(trend=trend, kernel=kernel, length_scale=SCALES, variance=1.7, nugget=1e-4)
    expected = peer.fit(X, Y).predict(NEW, return_std=True)
    np.testing.assert_allclose(ours.fit(X, Y).predict(NEW, return_std=True), expected, atol=1e-4)


def test_likelihood_is_at_its_maximum():
    def log_likelihood(scales):  # Eqs. 5 and 6, written out
        inverse = np.linalg.inv(Matern(scales, nu=2.5)(X))
        residual = Y - (inverse @ Y).sum() / inverse.sum()
        variance = residual @ inverse @ residual / len(Y)
        return np.linalg.slogdet(inverse)[1] - len(Y) * np.log(variance), variance

    model = hl.Kriging(kernel="matern52", nugget=1e-10).fit(X, Y)
    best, variance = log_likelihood(model.length_scale_)
    assert model.variance_ == pytest.approx(variance, rel=1e-3)
    for factors in ([1.1, 1], [0.9, 1], [1, 1.1], [1, 0.9], [3, 3], [0.3, 0.3]):
        assert log_likelihood(model.length_scale_ * factors)[0] < best


def test_leave_one_out_minimises_the_errors_of_real_refits():
    def refits(scales):
        model, rows = hl.Kriging(length_scale=scales, variance=1.0), []
        for i in range(len(Y)):
            model.fit(np.delete(X, i, 0), np.delete(Y, i))
            mean, std = model.predict(X[[i]], return_std=True)
            rows.append((mean[0] - Y[i], np.sqrt(std[0] ** 2 + model.nugget_)))
        errors, stds = np.transpose(rows)
        return errors @ errors, np.mean((errors / stds) ** 2)

    model = hl.Kriging(kernel="matern52", estimation="leave-one-out", nugget=1e-10).fit(X, Y)
    best, variance = refits(model.length_scale_)
    assert model.variance_ == pytest.approx(variance, rel=1e-2)
    for factors in ([1.2, 1], [0.8, 1], [1, 1.2], [1, 0.8]):
        assert refits(model.length_scale_ * factors)[0] > best


@pytest.mark.parametrize("kernel", KERNELS)
def test_plain_and_compiled_kernels_are_equal_and_those_of_scikit_learn(kernel):
    far = np.geomspace(1e-9, 1e3, 5001)[:, None] * [1, 0.3]
    plain = KERNELS[kernel](cdist([[0, 0]], far / SCALES))
    fast = correlate(KERNELS[kernel].nu, np.zeros((2, 1)), (far / SCALES).T.copy())
    np.testing.assert_allclose(fast, plain, rtol=1e-14, atol=1e-16)
    np.testing.assert_allclose(plain, PEERS[kernel]([[0, 0]], far), rtol=1e-14, atol=1e-16)


@pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)
def test_the_fast_form_of_eqs_5_and_6_equals_the_plain_one(kernel):
    F = np.column_stack([np.ones(len(X)), X])
    R = kernel(cdist(X / SCALES, X / SCALES)) + 1e-4 * np.eye(len(X))
    plain = Predictor(F, Inverse(np.linalg.cholesky(R)), Y)
    fast = solve(Problem(X.T.copy(), F, Y, kernel, 1e-4), np.array(SCALES), 1e-4)
    np.testing.assert_allclose(fast.beta, plain.beta, rtol=1e-8)
    np.testing.assert_allclose(fast.weights, plain.weights, rtol=1e-7)
    assert fast.variance == pytest.approx(plain.sigma2, rel=1e-8)


@pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)
@pytest.mark.parametrize("method", ["likelihood", "leave-one-out"])
@pytest.mark.parametrize("nugget", [1e-6, None])
def test_gradients_match_finite_differences(kernel, method, nugget):
    problem = Problem(X.T.copy(), np.column_stack([np.ones(len(X)), X]), Y, kernel, nugget, method)
    at = np.log(SCALES if nugget else [*SCALES, 1e-2])
    expected = approx_fprime(at, lambda logs: objective(logs, problem)[0], 1e-6)
    np.testing.assert_allclose(objective(at, problem)[1], expected, rtol=1e-3)


def test_each_input_gets_the_scale_that_suits_it():
    points = SQUARE * 99.9 + 0.1
    response = np.sin(np.log(points[:, 0])) + np.sin(points[:, 1] / 15)
    model = hl.Kriging().fit(points[:40], response[:40])
    assert model.scale_ == ["log", "linear"]


@pytest.mark.parametrize("estimation", ["likelihood", "leave-one-out"])
@pytest.mark.parametrize("noise", [0, 0.01, 0.1])
def test_the_noise_level_is_found(noise, estimation):
    truth = np.sin(3 * SQUARE[:, 0]) + SQUARE[:, 1]
    scatter = noise * np.random.default_rng(3).standard_normal(len(truth))
    model = hl.Kriging(estimation=estimation).fit(SQUARE, truth + scatter)
    assert model.noise_ == pytest.approx(noise, rel=0.25, abs=5e-4)
    assert np.std(model.predict(SQUARE) - truth) < 0.7 * noise + 1e-4


def test_a_million_points_are_predicted_in_little_memory():
    model, points = hl.Kriging().fit(X, Y), np.zeros((1_000_000, 2))
    model.predict(NEW, return_std=True)
    tracemalloc.start()
    model.predict(points, return_std=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6


def test_interpolates_and_ignores_the_units():
    mean, std = hl.Kriging().fit(X, Y).predict(np.vstack([X, NEW]), return_std=True)
    np.testing.assert_allclose(mean[: len(X)], Y, atol=1e-5)
    assert std[: len(X)].max() < 1e-3
    units = np.array([1e-6, 1e9])
    rescaled = hl.Kriging().fit(X * units, Y * 1e4).predict(NEW * units)
    np.testing.assert_allclose(rescaled / 1e4, mean[len(X) :], atol=1e-3)


def test_a_trend_that_the_points_cannot_fix_is_lowered():
    assert hl.Kriging(trend="quadratic").fit(X[:6], Y[:6]).trend_ == "linear"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"kernel": "matern"}, "matern52"),
        ({"length_scale": [1, 2, 3]}, "length_scale"),
        ({"nugget": -1}, "nugget"),
        ({"nugget": "fit"}, "nugget"),
        ({"scale": "log"}, "input 1 is not always positive"),
        ({"scale": ["log"]}, "scale needs 1 or 2"),
    ],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises(hl.InputError, match=cause):
        hl.Kriging(**settings).fit(X, Y)


@pytest.mark.parametrize("x", [0, -1, 1e-6])
def test_a_log_scale_refuses_to_predict_far_below_its_tests(x):
    tested = np.geomspace(0.05, 10, 12)
    model = hl.Kriging().fit(tested[:, None], np.sqrt(tested))
    with pytest.raises(hl.InputError, match="log scale"):
        model.predict([[x]])
