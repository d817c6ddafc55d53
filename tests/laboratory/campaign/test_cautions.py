"""What a campaign says when a result or its failed share is not to be trusted."""

import numpy as np
import pytest

import hybridlab as hl

BOX = {"k1": (10, 1000), "k2": (20, 1200)}
PAPERS = hl.Kriging(scale="linear", kernel="matern52", nugget=1e-10)
QUICK = hl.Kriging(scale="log", kernel="matern52", nugget=1e-10)


def misclassified(campaign):
    truth = hl.newmark_load(*campaign.population.T) <= 1200
    return np.mean(campaign.classifier().predict(campaign.population) != truth)


@pytest.mark.parametrize(
    ("factors", "kriging", "tests"),
    [
        ({12: 10}, None, 13),
        ({3: 0.1}, QUICK, 12),
        ({11: -1}, QUICK, 12),
        ({11: 10, 13: 10}, QUICK, 14),
    ],
)
def test_a_slip_is_left_out_and_asked_for_again(factors, kriging, tests):
    campaign = hl.Campaign(BOX, 1200, candidates=5000, kriging=kriging)
    with pytest.warns(UserWarning, match="is suspect.*leaves it out"):
        campaign.run(lambda **x: hl.newmark_load(**x) * factors.get(len(campaign) + 1, 1), tests)
    assert misclassified(campaign) < 0.005
    assert campaign.suspects() == list(factors)
    points = campaign.results().point.values
    for number in factors:
        assert (points == points[number - 1]).all(axis=1).sum() == 2
        campaign.spoil(number)
    assert campaign.cautions() == []


@pytest.mark.filterwarnings("ignore:Test 12 is suspect")
def test_a_slip_that_cannot_be_repeated_is_asked_for_only_once(tmp_path):
    campaign = hl.Campaign(BOX, 1200, path=tmp_path / "c.jsonl", candidates=2000, kriging=QUICK)
    campaign.run(hl.newmark_load, 11)
    campaign.tell(x := campaign.ask(), hl.newmark_load(**x) / 1000)
    assert campaign.ask_batch(3)[0] == hl.Campaign.open(tmp_path / "c.jsonl").ask() == x
    campaign.exclude(x)
    assert campaign.ask() != x
    assert len(campaign.classifier().model.y_train_) == 11


@pytest.mark.filterwarnings("ignore:Test .* is suspect")
@pytest.mark.parametrize("kept", [0.5, 0.1, 0])
def test_no_test_of_a_response_that_jumps_is_dropped(kept):
    def rig(**x):
        return load if (load := hl.newmark_load(**x)) > 1200 else kept * load

    campaign = hl.Campaign(BOX, 1200, seed=1, candidates=2000, kriging=QUICK)
    campaign.run(rig, 14)
    # A first failure at a tenth of the load does look like a slip, until its repeat confirms it.
    for count in range(13 if kept == 0.1 else 10, 15):
        assert len(campaign.classifier(count).model.y_train_) == count


@pytest.mark.parametrize("factors", [{}, {3: 0.1}, {20: -1}, {5: 10, 17: 0.1}])
def test_only_the_slips_are_named_among_results_that_scatter(factors):
    campaign, rng = hl.Campaign(BOX, 1200, initial=20, kriging=PAPERS), np.random.default_rng(0)
    for number, x in enumerate(campaign.ask_batch(20), 1):
        campaign.tell(x, hl.newmark_load(**x) * rng.normal(1, 0.01) * factors.get(number, 1))
    assert campaign.suspects() == list(factors)


def test_a_rig_limit_told_as_a_result_is_pointed_out():
    campaign = hl.Campaign(BOX, 1200, candidates=1000)
    campaign.run(lambda **x: min(hl.newmark_load(**x), 1250), 12)
    assert any("at least 1250" in caution for caution in campaign.cautions())


@pytest.mark.parametrize(
    ("side", "advice"),
    [(0.05, r"Only \d of the 4000 .* \d+ candidates or more"), (1e-3, "None of")],
)
def test_too_few_failing_candidates_are_reported_with_a_band_that_holds(side, advice):
    campaign = hl.Campaign({"a": (0, 1), "b": (0, 1)}, side, candidates=4000)
    with pytest.warns(UserWarning, match=advice):
        campaign.run(lambda a, b: a + b, 12)
    area = campaign.convergence([12])
    assert area.lower <= side**2 / 2 <= area.upper


def test_a_share_of_0_from_an_unsure_model_is_not_called_rare():
    campaign = hl.Campaign({"x": (0, 1)}, 0, initial=2, candidates=4000)
    with pytest.warns(UserWarning, match="unsure of many more"):
        campaign.run(lambda x: {"failed": False}, 2)


def test_a_stalled_campaign_says_so_and_its_advice_works():
    def rp55(x1, x2):  # of TNO's black-box reliability challenge; Pf is 0.560
        d = abs(x1 - x2)
        return min(0.2 + 0.6 * d**4 - d / 2**0.5, 5 / 2**0.5 - 2.2 - d)

    campaign = hl.Campaign({"x1": (-1, 1), "x2": (-1, 1)}, 0, candidates=4000, kriging=PAPERS)
    with pytest.warns(UserWarning, match="in batches of ten"):
        campaign.run(rp55, 100)
    campaign.run(rp55, 220, batch=40)
    assert campaign.convergence([220]).estimate == pytest.approx(0.560, abs=0.015)
