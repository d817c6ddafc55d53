"""A prior, several responses, a jump, rare failure, and pass or fail.

tests/benchmarks/campaign_specimens.py measures each over twenty seeds.
"""

import json
import math

import numpy as np
import pytest
from scipy.stats import lognorm, norm

import hybridlab as hl
from hybridlab.learning.jumps import beyond_a_jump

BOX = {"k1": (10, 1000), "k2": (20, 1200)}
POINTS = np.random.default_rng(1).uniform((10, 20), (1000, 1200), (5000, 2))
TWO = {"buckling": 1200, "clamp": 1200}


def misclassified(campaign, truth):
    return np.mean(campaign.classifier().predict(POINTS) != (truth(*POINTS.T) <= 1200))


def biased(k1, k2):
    return 0.97 * hl.exact_load(1 / (1 / k1 + 1 / 1500), 1 / (1 / k2 + 1 / 1500))


def clamp(k1, k2):
    return 2600 - 1.1 * k1 - 0.5 * k2


def both(**x):
    return {"buckling": hl.newmark_load(**x), "clamp": clamp(**x)}


def for_numbers_only(k1, k2):
    return 400 + 40 * math.sqrt(math.sqrt(k1 * k2))


# A prior


def test_four_tests_correct_a_formula():
    campaign = hl.Campaign(BOX, 1200, seed=100, candidates=2000, prior=hl.newmark_load)
    campaign.run(biased, 4)
    alone = np.mean((hl.newmark_load(*POINTS.T) <= 1200) != (biased(*POINTS.T) <= 1200))
    assert misclassified(campaign, biased) < 0.01 < 0.05 < alone


def test_the_tests_overrule_a_wrong_prior():
    def ripples(k1, k2):
        return 1200 + 300 * np.sin(k1 / 90 + k2 / 130)

    campaign = hl.Campaign(BOX, 1200, seed=100, candidates=2000, prior=ripples)
    campaign.run(biased, 15, batch=3)
    assert campaign.classifier().model.prior_ is None
    assert misclassified(campaign, biased) < 0.005


def test_a_prior_that_changes_sign_errs_by_a_difference_and_takes_bounds():
    campaign = hl.Campaign({"x": (-1, 1)}, 0, candidates=500, prior="x")
    campaign.run(lambda x: x - 0.2 if x < 0.5 else {"at_least": 0.3}, 5)
    assert campaign.classifier().predict([[0.19], [0.21]]).tolist() == [True, False]


@pytest.mark.parametrize("prior", [hl.exact_load, "400 + 40 * (k1 * k2)**0.25", for_numbers_only])
def test_a_prior_comes_back_from_the_journal_and_the_classifier(prior, tmp_path):
    journal, saved = tmp_path / "c.jsonl", tmp_path / "c.json"
    campaign = hl.Campaign(BOX, 1200, path=journal, candidates=500, prior=prior)
    campaign.run(biased, 5, batch=2)
    for _ in range(2):  # the second replaces the first
        campaign.classifier().save(saved)
    again = {"prior": prior} if prior is for_numbers_only else {}
    assert hl.Campaign.open(journal, **again).ask() == campaign.ask()
    loaded, points = hl.Classifier.load(saved, **again), POINTS[:50]
    np.testing.assert_allclose(loaded.margin(points), campaign.classifier().margin(points), 1e-4)
    with pytest.raises(hl.InputError, match="not the one"):
        hl.Classifier.load(saved, prior="1000 + k1")
    if again:
        without = hl.Campaign.open(journal)
        without.tell({"k1": 100, "k2": 100}, 900)
        for call in (without.ask, lambda: hl.Classifier.load(saved)):
            with pytest.raises(hl.InputError, match="give it again"):
                call()


@pytest.mark.parametrize(
    ("prior", "cause"),
    [
        (lambda k1, k2: math.log(k1 - 500), "fails at .*ValueError"),
        (lambda k: k, "fails at .*TypeError"),
        ("(k1 - 500)**0.5", "gives nan at"),
        ("k1 > 500", "not True or False"),
        ("open('c')", "may hold the inputs' names"),
        ("newmark", "nearest is 'newmark_load'"),
        (1200, "function or an expression"),
    ],
)
def test_a_bad_prior_is_refused_before_a_journal_is_made(prior, cause, tmp_path):
    with pytest.raises(hl.InputError, match=cause):
        hl.Campaign(BOX, 1200, path=tmp_path / "c.jsonl", candidates=500, prior=prior)
    assert not list(tmp_path.iterdir())


def test_a_prior_that_fails_in_the_tails_is_refused_before_any_test():
    with pytest.raises(hl.InputError, match=r"far tails.*'k1': -"):
        hl.Campaign(BOX | {"k1": norm(300, 60)}, 1000, candidates=500, prior=hl.newmark_load)


def test_a_test_at_which_the_prior_fails_is_not_recorded():
    campaign = hl.Campaign(BOX, 1200, candidates=500, prior="(k1 - 9)**0.5")
    with pytest.raises(hl.InputError, match="gives nan at"):
        campaign.tell({"k1": 8, "k2": 100}, 600)
    assert len(campaign) == 0


# Several responses


@pytest.fixture(scope="module")
def two(tmp_path_factory):
    journal = tmp_path_factory.mktemp("two") / "c.jsonl"
    campaign = hl.Campaign(BOX, TWO, seed=100, path=journal, candidates=2000)
    campaign.run(both, 12)
    return campaign, journal


def test_each_response_has_its_model_and_the_least_governs(two):
    campaign, truth = two[0], both(k1=POINTS[:, 0], k2=POINTS[:, 1])
    assert misclassified(campaign, lambda *_: np.minimum(*truth.values())) < 0.005
    governs = np.where(truth["clamp"] < truth["buckling"], "clamp", "buckling")
    assert np.mean(campaign.classifier().mode(POINTS) == governs) > 0.99
    assert campaign.classifier().failure_probability([[20, 30], [400, 400], [990, 1190]]) == (
        pytest.approx([1, 0, 1], abs=1e-3)
    )


def test_several_responses_come_back_from_every_file(two, tmp_path):
    campaign, journal = two
    lines = (
        json.dumps(json.loads(line), sort_keys=True) for line in journal.read_text().splitlines()
    )
    (tmp_path / "c.jsonl").write_text("\n".join(lines))
    opened = hl.Campaign.open(tmp_path / "c.jsonl")
    assert opened.ask_batch(3) == campaign.ask_batch(3)
    opened.tell({"k1": 990, "k2": 1100}, {"buckling": {"at_least": 960}, "clamp": 961})
    opened.correct(13, {"clamp": {"noise": 5}})
    opened.tell({"k1": 20, "k2": 30}, {"buckling": {"failed": True}, "clamp": {"at_least": 600}})
    opened.spoil({"k1": 500, "k2": 500})
    opened.classifier().save(tmp_path / "c.json")
    margins = (
        c.margin(POINTS) for c in (hl.Classifier.load(tmp_path / "c.json"), opened.classifier())
    )
    assert np.mean(np.sign(next(margins)) == np.sign(next(margins))) == 1

    opened.export(tmp_path / "c.csv", [{"k1": 50, "k2": 50}])
    other = hl.Campaign(BOX, TWO, candidates=500)
    assert [other.import_results(tmp_path / "c.csv") for _ in range(2)] == [15, 0]
    assert other.results().equals(opened.results())
    assert other.results().noise.sel(test=13, response="clamp") == 5
    other.results().to_netcdf(tmp_path / "c.nc")


@pytest.mark.filterwarnings("ignore:.* takes these as its units")
def test_each_response_of_a_table_has_its_own_unit(tmp_path):
    campaign, table = hl.Campaign(BOX, {"load": 1200, "slip": 3}), tmp_path / "t.csv"
    table.write_text("k1,k2,load (N),slip (mm)\n100,600,1202,2\n")
    campaign.import_results(table)
    table.write_text("k1,k2,load (kN),slip (m)\n200,600,1.3,0.004\n")
    campaign.import_results(table)
    assert campaign.results().result.values.tolist() == [[1202, 2], [1300, 4]]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"result": {"buckling": 1300}}, "nothing for clamp"),
        ({"result": {"buckling": 1300, "clamp": None}}, "nothing for clamp"),
        ({"result": {"buckling": 1300, "clamp": np.nan}}, "clamp.*finite"),
        ({"result": {"buckling": 1300, "clamps": 900}}, "clamps"),
        ({"result": {"buckling": 1300, "clamp": {"above": 900}}}, "above"),
        ({"result": 1300}, "each response"),
        ({"failed": True}, "each response"),
    ],
)
def test_a_test_needs_every_response(given, cause):
    campaign = hl.Campaign(BOX, TWO)
    with pytest.raises(hl.InputError, match=cause):
        campaign.tell({"k1": 100, "k2": 600}, **given)
    assert len(campaign) == 0


@pytest.mark.parametrize("name", ["noise", "failed", "Result", "note", "k1", "load_noise"])
def test_a_response_needs_a_name_of_its_own(name):
    with pytest.raises(hl.InputError, match="cannot be named"):
        hl.Campaign(BOX, {"load": 1200, name: 900})


def test_each_response_needs_a_side():
    with pytest.raises(hl.InputError, match="one for each of buckling, clamp"):
        hl.Campaign(BOX, TWO, {"buckling": "below"})


# A jump


@pytest.mark.filterwarnings("ignore:Test .* is suspect")
@pytest.mark.parametrize(
    ("rig", "threshold", "failure", "tests", "error"),
    [
        (lambda load: load if load > 1200 else load / 2, 1200, "below", 20, 0.005),
        (lambda load: 3000 / load if load > 1200 else 6e4 / load, 10, "above", 25, 0.04),
    ],
    ids=["half the load", "a deflection"],
)
def test_a_jump_is_no_slip(rig, threshold, failure, tests, error):
    campaign = hl.Campaign(BOX, threshold, failure, seed=100, candidates=2000)
    campaign.run(lambda **x: rig(hl.newmark_load(**x)), tests)
    assert misclassified(campaign, hl.newmark_load) < error
    assert campaign.suspects() == []


def test_tests_that_near_the_boundary_from_one_side_show_no_jump():
    k1 = np.array([301, 890, 621, 216, 111, 702, 867, 78, 188, 877, 78])
    k2 = np.array([319, 865, 59, 1199, 231, 1027, 255, 812, 175, 79, 1186])
    y = hl.exact_load(k1, k2)  # three fail by under 15 N, and none is safe by under 160 N
    assert not beyond_a_jump(np.column_stack([k1 / 990, k2 / 1180]), abs(y - 1200), y <= 1200)


def test_scatter_is_seldom_taken_for_a_jump():
    rng, found = np.random.default_rng(0), 0
    for _ in range(200):
        points = POINTS[rng.choice(len(POINTS), rng.integers(8, 40))]
        y = hl.newmark_load(*points.T) * rng.normal(1, rng.uniform(0, 0.05), len(points))
        found += bool(beyond_a_jump(points / 1000, abs(y - 1200), y <= 1200))
    assert found <= 2


# Rare failure


@pytest.mark.parametrize(
    ("inputs", "g", "tests", "pf"),
    [
        ({"R": norm(500, 40), "S": norm(260, 30)}, lambda R, S: R - S, 14, norm.sf(4.8)),
        ({"R": lognorm(0.1), "S": lognorm(0.2)}, lambda R, S: 3 * R - S, 16, norm.sf(4.9131)),
        (dict.fromkeys("abcdef", norm()), lambda **x: 12 - sum(x.values()), 18, norm.sf(24**0.5)),
    ],
)
def test_a_rare_failure_needs_no_option(inputs, g, tests, pf):
    campaign = hl.Campaign(inputs, 0, seed=100, candidates=4000)
    campaign.run(g, tests, batch=2)
    now = campaign.convergence([tests]).squeeze()
    assert now.estimate.item() == pytest.approx(pf, rel=0.1)
    assert pf / 2 < now.lower <= pf <= now.upper < 2 * pf
    assert not campaign.classifier().outside(campaign.results().point).any()


def test_all_four_regions_of_a_rare_failure_are_found():
    campaign = hl.Campaign({"a": norm(), "b": norm()}, 12.5, "above", candidates=2000)
    campaign.run(lambda a, b: abs(a * b), 30)  # RP111 of TNO's black-box reliability challenge
    assert campaign.classifier().predict([[4, 4], [4, -4], [-4, 4], [-4, -4]]).all()


def test_the_tails_keep_to_the_rigs_limits_in_a_reopened_journal(tmp_path):
    def feasible(a, b):
        return a < 3

    inputs, path = {"a": norm(), "b": norm()}, tmp_path / "c.jsonl"
    campaign = hl.Campaign(inputs, 7, "above", path=path, candidates=2000, feasible=feasible)
    campaign.run(lambda a, b: a + b, 12)
    planned = hl.Campaign.open(path).ask_batch(4)
    assert planned == campaign.ask_batch(4)
    assert all(feasible(**x) and math.hypot(*x.values()) > 4 for x in planned)


# Pass or fail


def test_pass_or_fail_finds_a_winding_boundary():
    campaign = hl.Campaign({"a": (1, 10), "b": (1, 10)}, 0, seed=100, candidates=2000)
    campaign.run(lambda a, b: {"failed": b - 2 * np.sin(a) <= 5}, 40, batch=3)
    a, b = campaign.population.T
    fails, now = b - 2 * np.sin(a) <= 5, campaign.convergence([40])
    assert np.mean(campaign.classifier().predict(campaign.population) != fails) < 0.06
    assert now.lower <= fails.mean() <= now.upper
