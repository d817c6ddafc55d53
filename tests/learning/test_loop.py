import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.spatial.distance import pdist
from scipy.stats import lognorm, norm

import hybridlab as hl
from hybridlab.kriging.equations import next_test
from hybridlab.learning.candidates import Candidates, expected_feasibility
from hybridlab.learning.classifier import Classifier
from hybridlab.learning.inputs import Inputs
from hybridlab.learning.loop import Stop, learn
from hybridlab.learning.pool import Pool
from hybridlab.learning.response import Test as Specimen
from hybridlab.learning.results import Results
from hybridlab.mechanics.buckling import newmark_load

BOX = {"k1": (10, 1000), "k2": (20, 1200)}
PAPERS = hl.Kriging(scale="linear", kernel="matern52", nugget=1e-10)
POINTS = np.random.default_rng(1).uniform((10, 20), (1000, 1200), (50_000, 2))


@pytest.fixture(scope="module")
def campaign():
    campaign = hl.Campaign(BOX, threshold=1200, failure="below", kriging=PAPERS, candidates=20_000)
    campaign.run(newmark_load, budget=40)
    return campaign


def test_finds_newmarks_boundary(campaign):
    assert len(campaign) == 40
    assert (
        np.mean(campaign.classifier().predict(POINTS) != (newmark_load(*POINTS.T) <= 1200)) < 0.006
    )
    area = campaign.convergence().sel(tests=40)
    assert area.lower < 0.170707 < area.upper
    assert area.estimate == pytest.approx(0.170707, abs=0.004)


def test_each_test_is_that_of_eq_9(campaign):
    chosen = campaign.results().point.sel(test=[11]).values
    mean, std = campaign.classifier(10).model.predict(np.vstack([chosen, POINTS]), return_std=True)
    misclassified = norm.cdf(-abs(mean - 1200) / std)
    assert misclassified[0] > np.quantile(misclassified, 0.999)


def test_the_bare_loop_runs_the_tests_of_a_campaign(campaign):
    inputs = Inputs(BOX)
    results, pool = Results(inputs, 1200, "below", PAPERS), Pool(inputs, size=20_000)
    for [[k1, k2]] in learn(results, pool, Stop(budget=20)):
        results.tests.append(Specimen({"k1": k1, "k2": k2}, newmark_load(k1, k2)))
    points = [test.point for test in results.tests]
    np.testing.assert_array_equal(points, campaign.results().point[:20])


# Under any trend but a constant one, the search is the plain one.
@pytest.mark.parametrize(("trend", "scatter"), [("constant", 0), ("constant", 0.02), ("linear", 0)])
def test_the_fast_search_finds_the_least_u_of_all_candidates(trend, scatter):
    campaign = hl.Campaign(BOX, 1200, candidates=20_000, kriging=hl.Kriging(trend=trend))
    rng, untested = np.random.default_rng(0), np.ones(20_000, dtype=bool)
    for budget in range(10, 18):
        campaign.run(lambda **x: newmark_load(**x) * rng.normal(1, scatter), budget)
        u = abs(campaign.classifier().margin(campaign.population))
        asked = (campaign.population == list(campaign.ask().values())).all(axis=1)
        assert u[asked & untested] == pytest.approx([u[untested].min()], rel=1e-2, abs=1e-3)
        untested &= ~asked


@given(st.integers(0, 10**6), st.integers(1, 3), st.sampled_from(["matern52", "gaussian"]))
def test_the_fast_search_misses_nothing_between_the_nodes_of_its_grid(seed, inputs, kernel):
    rng = np.random.default_rng(seed)
    scale, lengths = rng.choice(["linear", "log"], inputs), rng.uniform(0.05, 2, inputs)
    model = hl.Kriging(kernel=kernel, scale=scale, length_scale=lengths, nugget=1e-4)
    results, bounded = rng.normal(size=12), np.arange(12) < rng.choice([0, 4])
    y, at_least = np.where([~bounded, bounded], results, np.nan)
    model.fit(rng.uniform(1, 3, (12, inputs)), y, at_least=at_least)
    failure = str(rng.choice(["below", "above"]))
    classifier = Classifier(model, rng.normal(), failure, dict.fromkeys("abc"[:inputs], (1, 3)))
    candidates = Candidates(rng.uniform(1, 3, (3000, inputs)))
    gaps = abs(model.predict(candidates.points) - classifier.threshold)
    assert (abs(candidates._bounds(classifier)) <= gaps + 1e-12).all()
    u = abs(margin := classifier.margin(candidates.points))
    assert (abs(candidates._bounds(classifier, on_margin=True)) <= u + 1e-9).all()
    assert np.allclose(candidates.margins(classifier).clip(-2, 2), margin.clip(-2, 2))
    index, least = candidates.least_u(classifier, np.zeros(3000, dtype=bool))
    assert least == pytest.approx(u[next_test(u)]) == u[index]


@pytest.mark.parametrize("u", [0, 0.7, 3])
def test_expected_feasibility_is_its_integral(u):
    expected = quad(lambda y: (3 - abs(y)) * norm.pdf(y, 1.5 * u, 1.5), -3, 3, points=[0])[0]
    assert expected_feasibility(np.array(u), 1.5) == pytest.approx(expected)


def test_feasibility_asks_for_its_greatest_value():
    campaign = hl.Campaign(BOX, 1200, candidates=5000, learning="feasibility")
    campaign.run(newmark_load, budget=11)
    points = np.vstack([list(campaign.ask().values()), campaign.population])
    mean, std = campaign.classifier().model.predict(points, return_std=True)
    values = expected_feasibility(abs(mean - 1200) / std, std)
    assert values[0] == pytest.approx(values.max())


def test_each_stopping_rule_stops_as_soon_as_it_holds():
    campaign = hl.Campaign(BOX, 1200, candidates=5000)
    assert campaign.run(newmark_load, 5, min_u=2, band_width=10) == "budget"
    assert campaign.run(newmark_load, 60, band_width=0.005) == "band_width"
    area = campaign.convergence(sampling_error=False)
    narrow = (area.upper - area.lower <= 0.005 * area.estimate).values
    assert narrow.tolist() == [False] * (len(narrow) - 1) + [True]
    campaign = hl.Campaign(BOX, 1200, candidates=5000)
    assert campaign.run(newmark_load, 60, min_u=2) == "min_u"
    sure = (campaign.convergence().min_u >= 2).values
    assert sure.tolist() == [False] * (len(sure) - 1) + [True]


@pytest.mark.parametrize("learning", ["u", "feasibility"])
@pytest.mark.parametrize(("done", "kriging"), [(10, None), (30, PAPERS)])
def test_a_batch_is_spread_along_the_boundary(learning, done, kriging):
    campaign = hl.Campaign(BOX, 1200, candidates=20_000, learning=learning, kriging=kriging)
    campaign.run(newmark_load, done)
    batch = campaign.ask_batch(5)
    points = np.array([list(x.values()) for x in batch])
    assert batch[0] == campaign.ask()
    assert pdist(points / [990, 1180]).min() > 0.05
    np.testing.assert_allclose(newmark_load(*points[1:].T), 1200, rtol=0.04)


def test_batches_may_outrun_the_initial_design_but_not_the_budget():
    campaign, counts = hl.Campaign(BOX, 1200, candidates=5000), []
    campaign.run(newmark_load, 15, batch=4, callback=lambda: counts.append(len(campaign)))
    assert counts == list(range(1, 16))
    assert pdist(campaign.results().point.values).min() > 1


def test_progress_shows_a_bar_or_calls_a_function(capsys):
    campaign, counts = hl.Campaign(BOX, 1200), []
    campaign.run(newmark_load, 1)
    campaign.run(newmark_load, 3, callback=lambda: counts.append(len(campaign)))
    assert counts == [2, 3]
    assert capsys.readouterr().err == ""
    campaign.run(newmark_load, 5, progress=True)
    assert "5/5" in capsys.readouterr().err
    with pytest.raises(hl.InputError, match="callback must be a function"):
        campaign.run(newmark_load, 6, callback=True)
    assert len(campaign) == 5


def test_distributions_give_the_probability_of_a_closed_form():
    inputs = {"strength": lognorm(0.1, scale=300), "stress": lognorm(s=0.2, scale=200)}
    campaign = hl.Campaign(inputs, 0)
    assert campaign.run(lambda strength, stress: strength - stress, 40, min_u=2) == "min_u"
    exact, area = norm.cdf(-np.log(1.5) / np.hypot(0.1, 0.2)), campaign.convergence()
    assert area.lower[-1] < exact < area.upper[-1]
    assert area.estimate[-1] == pytest.approx(exact, rel=0.01)


def test_probability_is_eq_10(campaign):
    classifier = campaign.classifier(12)
    mean, std = classifier.model.predict(POINTS[:500], return_std=True)
    expected = 1 - norm.cdf((mean - 1200) / std)
    np.testing.assert_allclose(classifier.failure_probability(POINTS[:500]), expected, atol=1e-12)
    tested = classifier.model.X_train_
    classifier = Classifier(classifier.model, newmark_load(*tested[0]) + 1e-3, "below", BOX)
    assert (
        classifier.failure_probability(tested)[0]
        == classifier.failure_probability(tested, False)[0]
    )


def test_failure_above_the_threshold():
    campaign = hl.Campaign({"x": (0, 2)}, threshold=1, failure="above", initial=4, candidates=500)
    campaign.run(lambda x: x**2, budget=8)
    assert campaign.classifier().predict([[0.98], [1.02]]).tolist() == [False, True]


@pytest.mark.parametrize("design", ["sobol", "lhs"])
def test_the_initial_design_fills_each_input_and_follows_the_seed(design):
    def start(seed):
        campaign = hl.Campaign({"a": (0, 8), "b": (0, 8)}, 0, seed=seed, initial=8, design=design)
        campaign.run(lambda a, b: a - b, budget=8)
        return campaign.results().point.values

    assert (np.arange(8) == np.sort(start(0).astype(int), axis=0).T).all()
    assert (start(0) == start(0)).all()
    assert (start(0) != start(1)).all()


def test_a_bad_result_is_refused_and_nothing_is_recorded():
    campaign = hl.Campaign(BOX, 1200)
    x = campaign.ask()
    with pytest.raises(hl.InputError, match="finite"):
        campaign.tell(x, np.nan)
    with pytest.raises(hl.InputError, match="k2"):
        campaign.tell({"k1": 50}, 900)
    assert len(campaign) == 0
    assert campaign.ask() == x
