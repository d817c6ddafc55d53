"""Awkward data gives a sound answer, or an InputError that names the cause."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import hybridlab as hl

pytestmark = pytest.mark.filterwarnings("error")

SQUARE = {"a": (0, 1), "b": (0, 1)}
RNG = np.random.default_rng(0)
X, NEW = RNG.uniform(size=(15, 2)), RNG.uniform(size=(400, 2))


def told(points, results, threshold=1, inputs=SQUARE, **settings):
    campaign = hl.Campaign(inputs, threshold, candidates=2000, **settings)
    for point, result in zip(points, results, strict=True):
        campaign.tell(dict(zip(inputs, point, strict=True)), result)
    return campaign


@pytest.mark.parametrize("gap", [0, 1e-15, 1e-9, 1e-5])
@pytest.mark.parametrize("scatter", [0, 0.02])
def test_duplicates(gap, scatter):
    points = np.vstack([X, X[:6] + gap])
    results = points.sum(axis=1) + scatter * np.random.default_rng(1).standard_normal(len(points))
    mean, std = told(points, results).classifier().model.predict(NEW, return_std=True)
    assert abs(mean - NEW.sum(axis=1)).max() < 0.005 + 4 * scatter
    assert std.max() < 0.1


@pytest.mark.parametrize("count", [1, 15])
@pytest.mark.parametrize("result", [0.3, 1, 7])
def test_equal_results_leave_the_question_open(count, result):
    campaign = told(X[:count], [result] * count, initial=1)
    assert (campaign.classifier().predict(NEW) == (result <= 1)).all()
    area = campaign.convergence([count])
    assert area.upper > area.lower
    asked = np.array(list(campaign.ask().values()))
    assert np.linalg.norm(X[:count] - asked, axis=1).min() > 0.2


@pytest.mark.parametrize(("width", "size"), [(1e-6, 1e9), (1e9, 1e-6)])
def test_units_change_nothing(width, size):
    campaign = hl.Campaign({"a": (0, width), "b": (0, 1 / width)}, size, candidates=2000)
    campaign.run(lambda a, b: size * (a / width + b * width), 14)
    assert np.mean(campaign.classifier().predict(NEW * [width, 1 / width]) != (NEW.sum(1) < 1)) == 0


def test_one_input_over_fifteen_decades():
    campaign = hl.Campaign({"x": stats.loguniform(1e-6, 1e9)}, 0, candidates=2000)
    campaign.run(lambda x: np.log10(x) + 3, 20)
    assert campaign.classifier().predict([[0.9e-3], [1.1e-3]]).tolist() == [True, False]


def test_a_start_with_no_failure_neither_stops_nor_stalls():
    def experiment(x):
        return x * np.sin(3 * x) + x**2 / 2

    points = np.linspace(0, 1.7, 8)
    campaign = told(
        points[:, None], experiment(points), 1.2, {"x": (0, 2)}, failure="above", initial=4
    )
    assert not campaign.results().failed.any()
    assert campaign.run(experiment, 30, min_u=2) == "min_u"
    assert campaign.classifier().predict([[0.8], [1.9], [2]]).tolist() == [False, False, True]


def test_800_clustered_points():
    points = np.vstack([X, np.random.default_rng(2).normal(0.5, 1e-4, (800, 2))])
    campaign = told(points, points.sum(axis=1))
    assert np.mean(campaign.classifier().predict(NEW) != (NEW.sum(axis=1) <= 1)) < 0.01
    assert sum(campaign.ask().values()) == pytest.approx(1, abs=0.01)


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(*[st.sampled_from([1e-6, 0.5, 0.5 + 1e-12, 1, 3e4, 1e9])] * 3),
        min_size=1,
        max_size=8,
    ),
    st.sampled_from(["constant", "quadratic"]),
    st.sampled_from(["likelihood", "leave-one-out"]),
    st.sampled_from(["auto", 0]),
)
def test_any_tests_give_finite_answers(rows, trend, estimation, nugget):
    warnings.filterwarnings("ignore", "Test .* is suspect")
    table, box = np.array(rows), {"a": (1e-6, 1e9), "b": (0, 1e9)}
    kriging = hl.Kriging(trend=trend, estimation=estimation, nugget=nugget)
    campaign = told(table[:, :2], table[:, 2], 1, box, initial=1, kriging=kriging)
    assert all(0 <= value <= 1e9 for x in campaign.ask_batch(2) for value in x.values())
    assert np.isfinite(campaign.classifier().failure_probability(1 + NEW * 9e8)).all()
    area = campaign.convergence([len(rows)])
    assert 0 <= area.lower <= area.estimate <= area.upper <= 1


@pytest.mark.parametrize(
    ("inputs", "settings", "cause"),
    [
        ({"k1": (5, 1)}, {}, "lower bound of k1"),
        ({"k1": (0, np.inf)}, {}, "bound of k1"),
        ({"k1": (0, [1, 2])}, {}, "bound of k1"),
        ({"k1": stats.norm(0, -1)}, {}, "distribution of k1"),
        ({"k1": stats.poisson(3)}, {}, "continuous distribution"),
        ({"result": (0, 1)}, {}, "name"),
        ({f"x{i}": (0, 1) for i in range(31)}, {}, "at most 30 inputs"),
        (SQUARE, {"candidates": 10**9}, "candidates must be at most"),
        (SQUARE, {"initial": 10**9}, "initial must be at most"),
        (SQUARE, {"learning": "eff"}, "feasibility"),
        (SQUARE, {"kriging": hl.Kriging(kernel="cubic")}, "kernel"),
        (SQUARE, {"kriging": hl.Kriging(scale="log")}, "a reaches 0"),
    ],
)
def test_bad_settings_are_refused_before_a_file_is_made(inputs, settings, cause, tmp_path):
    with pytest.raises(hl.InputError, match=cause):
        hl.Campaign(inputs, 0, path=tmp_path / "c.jsonl", **settings)
    assert not list(tmp_path.iterdir())


def test_limits_on_size():
    with pytest.raises(hl.InputError, match="at most 2000 points"):
        hl.Kriging().fit(np.zeros((2001, 1)), np.zeros(2001))
    campaign = hl.Campaign(SQUARE, 1, initial=3, candidates=4)
    with pytest.raises(hl.InputError, match="budget must be at most 2000"):
        campaign.run(lambda a, b: a + b, 2001)
    with pytest.warns(UserWarning, match="no useful setting is left"):
        assert campaign.run(lambda a, b: a + b, 20) == "exhausted"
    assert len(campaign) == 7
