"""A campaign moves on when a test is run elsewhere, is lost, or cannot be run at all."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from scipy import stats

import hybridlab as hl

BOX = {"k1": (10, 1000), "k2": (20, 1200)}
SIZES = [100, 400, 1000]
QUICK = hl.Kriging(scale="log", kernel="matern52", nugget=1e-10)  # no model to choose at each test


def new(inputs=BOX, candidates=3000, **settings):
    return hl.Campaign(inputs, 1200, candidates=candidates, kriging=QUICK, **settings)


def settings_run(campaign):
    return Counter(map(tuple, campaign.results().point.values))


def share(campaign):
    return campaign.convergence([len(campaign)]).estimate.item()


def nearest(value):
    return min(SIZES, key=lambda size: abs(size - value))


def in_corner(k1, k2):
    return k1 > 600 and k2 < 300


@pytest.mark.parametrize("reopened", [False, True])
def test_a_test_at_the_nearest_size_answers_the_point_asked(reopened, tmp_path):
    campaign, asked = new(path=tmp_path / "c.jsonl"), []
    for _ in range(16):
        asked.append(campaign.ask())
        campaign = hl.Campaign.open(tmp_path / "c.jsonl") if reopened else campaign
        x = asked[-1] | {"k2": nearest(asked[-1]["k2"])}
        campaign.tell(x, hl.newmark_load(**x))
    assert len({tuple(x.values()) for x in asked}) == 16
    assert [entry["asked"] for entry in campaign.history()[10:]] == asked[10:]


@pytest.mark.parametrize("rounding", [np.round, np.ceil, lambda v: max(25 * round(v / 25), 25)])
def test_rounded_inputs_repeat_no_setting(rounding):
    campaign = new(candidates=20_000)
    for _ in range(25):
        x = {name: rounding(value) for name, value in campaign.ask().items()}
        campaign.tell(x, hl.newmark_load(**x))
    assert len(settings_run(campaign)) == 25
    assert share(campaign) == pytest.approx(0.1707, abs=0.003)


def test_undeclared_sizes_are_found_to_have_run_out():
    campaign = new()

    def test_at_sizes():
        for _ in range(13):
            x = {name: nearest(value) for name, value in campaign.ask().items()}
            campaign.tell(x, hl.newmark_load(**x))

    with pytest.raises(hl.InputError, match="no useful setting is left"):
        test_at_sizes()


@pytest.mark.parametrize("as_table", [True, False])
def test_earlier_results_on_a_grid_are_not_taken_for_the_only_sizes(as_table, tmp_path):
    path, table = tmp_path / "c.jsonl", tmp_path / "grid.csv"
    new(path=path)
    grid = list(product([100, 400, 700, 1000], [100, 400, 700, 1000]))
    if as_table:
        rows = [f"{k1},{k2},{hl.newmark_load(k1, k2)}" for k1, k2 in grid]
        table.write_text("\n".join(["k1,k2,result", *rows]))
        hl.Campaign.open(path).import_results(table)
    else:
        for k1, k2 in grid:
            hl.Campaign.open(path).tell({"k1": k1, "k2": k2}, hl.newmark_load(k1, k2))
    assert hl.newmark_load(**hl.Campaign.open(path).ask()) == pytest.approx(1200, rel=0.02)


@pytest.mark.parametrize("batch", [1, 4])
def test_stock_sizes_are_each_tested_once_and_then_the_run_says_so(batch):
    campaign = new({"k1": hl.Stock([50, 200, 500, 900]), "k2": hl.Stock(SIZES)})
    with pytest.warns(UserWarning, match="no useful setting is left"):
        assert campaign.run(hl.newmark_load, 30, batch=batch) == "exhausted"
    every = list(product([50, 200, 500, 900], SIZES))
    assert settings_run(campaign) == Counter(every)
    failed = hl.newmark_load(*np.transpose(every)) <= 1200
    assert share(campaign) == pytest.approx(failed.mean(), abs=0.002)


def test_a_lost_specimen_is_tried_once_more():
    campaign = new()
    for tests in (3, 14):  # in the initial design, and after it
        campaign.run(hl.newmark_load, tests)
        x = campaign.ask()
        campaign.spoil(x)
        assert tests > 3 or campaign.ask() == x
        campaign.spoil(x)
        assert x not in campaign.ask_batch(8)


@pytest.mark.parametrize("outcome", [{"spoiled": True}, {"at_least": 100}])
def test_a_corner_that_gives_nothing_wastes_few_specimens(outcome):
    campaign = new()
    campaign.run(lambda **x: outcome if in_corner(**x) else hl.newmark_load(**x), 30)
    assert 1 <= sum(in_corner(*x) for x in campaign.results().point.values) <= 5
    assert max(settings_run(campaign).values()) <= 2
    assert share(campaign) == pytest.approx(0.1707, abs=0.005)


def test_exclusions_cost_no_specimen_and_teach_the_campaign():
    campaign = new()
    campaign.run(lambda **x: {"excluded": True} if in_corner(**x) else hl.newmark_load(**x), 25)
    assert len(campaign) == 25
    assert not campaign.results().spoiled.any()
    assert 1 <= len(campaign.exclusions()) <= 5
    x = campaign.exclusions()[0]
    campaign.tell(x, hl.newmark_load(**x))
    assert x not in campaign.exclusions()


def test_a_rig_that_can_test_nowhere_ends_the_run():
    campaign = new(candidates=30)
    with pytest.warns(UserWarning, match="stopped at 0 tests"):
        assert campaign.run(lambda **x: {"excluded": True}, 5) == "exhausted"


@pytest.mark.parametrize("feasible", ["k1 <= 600 or k2 >= 300", lambda **x: not in_corner(**x)])
def test_what_is_declared_infeasible_is_never_asked_even_after_reopening(feasible, tmp_path):
    new(feasible=feasible, path=tmp_path / "c.jsonl").run(hl.newmark_load, 4)
    campaign = hl.Campaign.open(tmp_path / "c.jsonl")
    campaign.run(hl.newmark_load, 14)
    points = [*settings_run(campaign), *(x.values() for x in campaign.ask_batch(30))]
    assert not any(in_corner(*x) for x in points)
    assert share(campaign) == pytest.approx(0.1707, abs=0.01)  # of the whole box


def test_inputs_in_order_leave_enough_to_test():
    names = [f"s{i}" for i in range(7)]  # one point in 5040 has them in order
    campaign = hl.Campaign(dict.fromkeys(names, (1, 9)), 35, feasible=" < ".join(names))
    assert campaign.run(lambda **x: sum(x.values()), budget=25, batch=8) == "budget"
    assert len(settings_run(campaign)) == 25
    assert (np.diff(campaign.results().point) > 0).all()
    assert share(campaign) == pytest.approx(0.5, abs=0.02)  # of the whole box, by symmetry


def test_a_narrow_function_leaves_enough_to_test_after_reopening(tmp_path):
    def matched(k1, k2):
        return abs(k1 - k2) < 3

    whole = new(feasible=matched, path=tmp_path / "c.jsonl")
    assert sum(matched(*x) for x in whole.population) < 20
    batch = hl.Campaign.open(tmp_path / "c.jsonl").ask_batch(40)
    assert batch == whole.ask_batch(40)
    assert len({tuple(x.values()) for x in batch if matched(**x)}) == 40


@pytest.mark.parametrize(
    ("old", "changed"), [('"seed": 0', '"seed": 1'), ('"initial": 10', '"initial": 30')]
)
def test_nothing_is_asked_without_the_rigs_limits(old, changed, tmp_path):
    def feasible(k1, k2):
        return k1 < 300

    new(feasible=feasible, path=(path := tmp_path / "c.jsonl")).run(hl.newmark_load, 3)
    path.write_text(path.read_text().replace(old, changed))
    campaign = hl.Campaign.open(path)
    campaign.tell({"k1": 100, "k2": 600}, 1187)
    for ask in (campaign.ask, lambda: campaign.run(hl.newmark_load, 9)):
        with pytest.raises(hl.InputError, match="feasible="):
            ask()
    campaign = hl.Campaign.open(path, feasible=feasible)
    assert len(campaign) == 4
    assert all(feasible(**x) for x in campaign.ask_batch(10))


@pytest.mark.parametrize(
    ("inputs", "feasible", "cause"),
    [
        (BOX, "abs(k1) < 5", "may hold the inputs' names"),
        pytest.param(BOX, " or ".join(["k1 > 5"] * 10**6), "characters", id="huge"),
        pytest.param(BOX, "-" * 9000 + "k1 < 5", "may hold", id="deep"),
        (BOX, "k3 < 5", "k3"),
        (BOX, "k1 + k2", "True or False"),
        (BOX, lambda k1, k2: None, "True or False"),
        (BOX, "k1 < 0", "allows none"),
        (stats.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]]), None, "must be independent"),
        ({"k": stats.multivariate_t([0, 0])}, None, "must be independent"),
        (BOX | {"k2": SIZES}, None, "Stock"),
    ],
)
def test_bad_declarations_are_refused_before_a_file_is_made(inputs, feasible, cause, tmp_path):
    with pytest.raises(hl.InputError, match=cause):
        new(inputs, feasible=feasible, path=tmp_path / "c.jsonl")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("sizes", [[5], [5, 5.0], "100", 7, [1, np.nan]])
def test_a_stock_needs_two_numbers(sizes):
    with pytest.raises(hl.InputError, match=r"[sS]tock"):
        hl.Stock(sizes)
