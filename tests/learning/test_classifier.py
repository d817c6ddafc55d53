import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm, t

import hybridlab as hl
from hybridlab.learning.classifier import Classifier
from hybridlab.mechanics.buckling import newmark_load

BOX = {"k1": (10, 1000), "k2": (20, 1200)}
POINTS = np.random.default_rng(1).uniform((10, 20), (1000, 1200), (500, 2))
STORED = Path(__file__).with_name("stored") / "classifier-1.json"


@pytest.mark.parametrize("tests", [1, 14])
@pytest.mark.parametrize("trend", ["constant", "quadratic"])
def test_a_saved_classifier_gives_the_same_answers(tmp_path, tests, trend):
    rng = np.random.default_rng(0)
    campaign = hl.Campaign(BOX, 1200, "above", candidates=2000, kriging=hl.Kriging(trend=trend))
    campaign.run(lambda **x: newmark_load(**x) + rng.normal(0, 10), tests)
    campaign.classifier().save(tmp_path / "c.json")
    loaded = Classifier.load(tmp_path / "c.json")
    np.testing.assert_allclose(loaded.margin(POINTS), campaign.classifier().margin(POINTS), 1e-4)
    assert loaded.ranges == BOX


def test_version_1_opens():
    classifier = Classifier.load(STORED)
    assert np.mean(classifier.predict(POINTS) != (newmark_load(*POINTS.T) <= 1200)) < 0.005


@pytest.mark.parametrize("method", ["predict", "margin", "failure_probability", "failed_share"])
def test_queries_outside_the_ranges_are_flagged(method):
    classifier, points = Classifier.load(STORED), [[10, 1200], [9.9, 500], [500, 1201], [0, -1]]
    assert classifier.outside(points).tolist() == [False, True, True, True]
    with pytest.warns(UserWarning, match="3 of 4 points lie outside"):
        assert np.isfinite(getattr(classifier, method)(points)).all()


@pytest.mark.parametrize("point", [[1e5, 6e5], [0.5, 0.6]])
def test_queries_in_other_units_are_refused(point):
    with pytest.raises(hl.InputError, match=r"k1 = .* far outside"):
        Classifier.load(STORED).predict([[100, 600], point])


def test_twenty_struts_that_scatter_fail_as_often_as_the_classifier_says():
    def load(k1, k2, modulus):
        return modulus * hl.exact_load(k1 / modulus, k2 / modulus)

    rng = np.random.default_rng(0)
    struts = rng.uniform([10, 20], [1000, 1200], (4000, 2))
    struts = struts[abs(hl.exact_load(*struts.T) - 1355) < 45][:20]
    right = (load(*struts.T, rng.normal(1, 0.05, (2000, 20))) <= 1200).any(axis=1).mean()
    said = []
    for seed in range(3):
        campaign = hl.Campaign(BOX, 1200, seed=seed, candidates=2000)
        campaign.run(lambda **x: float(load(**x, modulus=rng.normal(1, 0.05))), 40, batch=10)
        said.append(1 - np.prod(1 - campaign.classifier().failure_probability(struts)))
    assert right / 4 < np.median(said) < 4 * right  # one campaign may be out by five times


def test_replicates_give_students_prediction_interval():
    y = np.random.default_rng(0).normal(10, 2, 12)
    # Nearly all of the variance is scatter, of the size that the sample shows.
    model = hl.Kriging(length_scale=1, nugget=1e6, variance=y.var(ddof=1) / 1e6)
    classifier = Classifier(model.fit(np.zeros((12, 1)), y), 3, "below", {"x": (0, 1)})
    textbook = t(11, y.mean(), y.std(ddof=1) * np.sqrt(1 + 1 / 12))
    np.testing.assert_allclose(np.ravel(classifier.interval([[0]], 0.9)), textbook.interval(0.9))
    assert classifier.failure_probability([[0]]) == pytest.approx(textbook.cdf(3))


@pytest.mark.parametrize("failure", ["below", "above"])
def test_a_new_specimen_fails_by_its_scatter_and_the_mean_response_does_not(failure, tmp_path):
    rng, x = np.random.default_rng(0), np.linspace(0, 10, 150)
    model = hl.Kriging().fit(x[:, None], x + rng.normal(size=150))
    Classifier(model, 5, failure, {"x": (0, 10)}).save(tmp_path / "c.json")
    classifier, safe = Classifier.load(tmp_path / "c.json"), [[6 if failure == "below" else 4]]
    assert classifier.failure_probability(safe) == pytest.approx(norm.cdf(-1), abs=0.05)
    assert classifier.failure_probability(safe, scatter=False) < 1e-6


def test_a_table_is_read_by_its_column_names():
    classifier = Classifier.load(STORED)
    table = pd.DataFrame({"member": "a", "k2": POINTS[:, 1], "k1": POINTS[:, 0]})
    assert (classifier.margin(table) == classifier.margin(POINTS)).all()
    with pytest.raises(hl.InputError, match="no column for k1"):
        classifier.predict(table[["k2"]])


@pytest.mark.parametrize(("points", "cause"), [([1, 2], "shape"), ([[1, np.nan]], "not finite")])
def test_bad_queries_are_refused(points, cause):
    with pytest.raises(hl.InputError, match=cause):
        Classifier.load(STORED).outside(points)


@pytest.mark.filterwarnings("ignore:the keys of .* have been sorted")
@pytest.mark.parametrize("version", [1, 2])
def test_a_file_saved_again_with_sorted_keys_keeps_its_inputs_in_order(tmp_path, version):
    campaign = hl.Campaign({"t": (1, 2), "b": (10, 50)}, 40, candidates=500)
    campaign.run(lambda t, b: t * b, 10)
    path = tmp_path / "c.json"
    campaign.classifier().save(path)
    content = json.loads(path.read_text()) | {"version": version}
    if version == 1:
        del content["inputs"]
    path.write_text(json.dumps(content, sort_keys=True))
    loaded = hl.Classifier.load(path)
    assert list(loaded.ranges) == ["t", "b"]
    assert loaded.predict([[1.2, 20], [1.8, 40]]).tolist() == [True, False]
