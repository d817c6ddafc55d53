"""A few seeds of what tests/benchmarks/campaign_accuracy.py measures in full."""

import numpy as np
import pytest
import xarray as xr

import hybridlab as hl
from campaign_studies import (
    RELIABILITY,
    score_campaign,
    score_reliability,
    wave,
    with_scatter,
)
from hybridlab.mechanics.buckling import newmark_load


def scores(truth, box, threshold, tests, scatter=0.0, seeds=3, **settings):
    runs = []
    for seed in range(seeds):
        campaign = hl.Campaign(box, threshold, seed=seed, candidates=10_000, **settings)
        campaign.run(with_scatter(truth, scatter, seed), max(tests))
        runs.append(score_campaign(campaign, truth, tests, power=15))
    return xr.concat(runs, "seed")


@pytest.mark.parametrize(("scatter", "tests", "percent"), [(0, 15, 0.16), (0.01, 20, 0.8)])
def test_the_defaults_need_few_specimens(scatter, tests, percent):
    score = scores(newmark_load, {"k1": (10, 1000), "k2": (20, 1200)}, 1200, [tests], scatter)
    assert score.misclassified.median() <= percent
    assert score.holds.all()


def test_the_defaults_lose_nothing_where_logarithms_do_not_help():
    problem = (wave, {"a": (1, 10), "b": (1, 10)}, 5, [20])
    papers = hl.Kriging(scale="linear", kernel="matern52", nugget=1e-10)
    theirs = scores(*problem, kriging=papers)
    assert scores(*problem).misclassified.median() <= theirs.misclassified.median()


@pytest.mark.parametrize(
    ("name", "pf"), list(zip(RELIABILITY, [4.457e-3, 2.223e-3, 2.859e-2], strict=True))
)
def test_the_reliability_problems_have_their_published_probabilities(name, pf):
    g, inputs, _ = RELIABILITY[name]
    population = hl.Campaign(inputs, 0, candidates=2**19).population
    assert np.mean(g(*population.T) <= 0) == pytest.approx(pf, rel=0.02)


def test_all_four_branches_are_found():
    pf = score_reliability("Four branches, k = 6", seed=0, candidates=30_000)
    assert pf.tests[-1] <= 126
    assert pf.estimate[-1].item() == pytest.approx(pf.monte_carlo.item(), rel=0.03)
