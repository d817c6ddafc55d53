"""The campaign's journal and its history."""

import copy
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import norm

import hybridlab as hl
from hybridlab.mechanics.buckling import newmark_load

BOX = {"k1": (10, 1000), "k2": (20, 1200)}
X = {"k1": 100.0, "k2": 600.0}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "essais d'été" / "plate.jsonl"


def new(path=None, tests=0, inputs=BOX, **settings):
    campaign = hl.Campaign(inputs, 1200, seed=3, path=path, candidates=2000, **settings)
    campaign.run(newmark_load, tests)
    return campaign


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"inputs": BOX | {"k2": norm(600, scale=100)}, "design": "lhs", "initial": 11},
        {"learning": "feasibility", "kriging": hl.Kriging(trend="linear", scale=["log", "auto"])},
    ],
)
def test_a_reopened_campaign_asks_what_an_uninterrupted_one_does(path, settings):
    whole = new(tests=13, **settings)
    new(path, **settings)
    for budget in (1, 5, *range(10, 14)):
        hl.Campaign.open(path).run(newmark_load, budget)
    assert hl.Campaign.open(path).results().identical(whole.results())
    assert hl.Campaign.open(path).ask_batch(3) == whole.ask_batch(3)


def test_a_killed_process_loses_no_told_result(path):
    new(path)
    script = (
        "import sys, hybridlab as hl\n"
        "campaign = hl.Campaign.open(sys.argv[1])\n"
        "for i in range(1, 2000):\n"
        "    campaign.tell({'k1': 50, 'k2': 50}, i)\n"
        "    print(i, flush=True)\n"
    )
    with subprocess.Popen([sys.executable, "-c", script, path], stdout=subprocess.PIPE) as child:
        told = [int(child.stdout.readline()) for _ in range(30)]
        child.kill()
        told += map(int, child.stdout.read().split())
    assert hl.Campaign.open(path).results().result.values.tolist()[: len(told)] == told


@pytest.mark.filterwarnings("ignore:line 4 of .* is cut short")
def test_a_write_cut_at_any_byte_harms_no_earlier_test(path):
    campaign = new(path, 2)
    before = path.read_bytes()
    campaign.tell(X, 1.0, note="fissuré")
    after = path.read_bytes()
    # Some bytes along the line, the middle of the é, and the last few.
    for cut in [
        *range(len(before), len(after), 9),
        after.index(b"\xa9"),
        len(after) - 2,
        len(after) - 1,
    ]:
        path.write_bytes(after[:cut])
        hl.Campaign.open(path).tell(X, 2.0)
        expected = [1.0, 2.0] if cut == len(after) - 1 else [2.0]
        assert hl.Campaign.open(path).results().result.values.tolist()[2:] == expected


def test_a_result_that_cannot_reach_the_disk_is_refused_and_can_be_told_again(path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    campaign = new(path, 2)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(hl.InputError, match=r"No space left.*1187"):
            campaign.tell(X, 1187)
    assert len(campaign) == len(hl.Campaign.open(path)) == 2
    campaign.tell(X, 1187)
    assert len(hl.Campaign.open(path)) == 3


def test_of_several_writers_at_once_one_wins_and_the_others_are_told(path):
    def write(campaign):
        try:
            campaign.tell(X, 1187)
        except hl.InputError as error:
            return str(error)

    new(path)
    with ThreadPoolExecutor(6) as pool:
        for turn in range(1, 6):
            errors = list(pool.map(write, [hl.Campaign.open(path) for _ in range(6)]))
            assert errors.count(None) == 1
            assert all("another writer" in error and "1187" in error for error in errors if error)
            assert len(hl.Campaign.open(path)) == turn


def test_nothing_overwrites_a_campaign(path):
    campaign = new(path, 3)
    before = path.read_bytes()
    for overwrite in (new, campaign.export, campaign.classifier().save, hl.Viscous(2e5, 0.4).save):
        with pytest.raises(hl.InputError, match="exists"):
            overwrite(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("old", "changed", "cause"),
    [
        ('"version": 3', '"version": 4', "newer hybridlab"),
        ("hybridlab campaign", "something", "not a hybridlab campaign"),
        ('"test": 2,', '"test": 2', "line 3"),
        ('"test": 2,', '"test": 7,', "line 3: test 7"),
        ('"seed": 3, ', "", "line 1: 'seed' is missing"),
    ],
)
def test_a_damaged_file_is_named_with_its_line(path, old, changed, cause):
    new(path, 3)
    path.write_text(path.read_text().replace(old, changed))
    with pytest.raises(hl.InputError, match=cause):
        hl.Campaign.open(path)


def test_version_1_opens_and_goes_on(tmp_path):
    path = shutil.copy(Path(__file__).with_name("stored") / "campaign-1.jsonl", tmp_path)
    campaign = hl.Campaign.open(path)
    tests = campaign.results()
    np.testing.assert_array_equal(tests.result, [1187, np.nan, 1498, np.nan, 903.5, 1320])
    assert tests.note.values[1] == "mors desserré"
    assert campaign.inputs["k2"].std() == 100
    campaign.run(newmark_load, 7)
    assert len(hl.Campaign.open(path).history()) == 9


def test_a_released_journal_keeps_its_version_until_it_holds_something_new(tmp_path):
    path = Path(shutil.copy(Path(__file__).with_name("stored") / "campaign-1.jsonl", tmp_path))
    before, campaign = path.read_bytes(), hl.Campaign.open(path)
    campaign.tell(X, 1187)
    assert path.read_bytes().startswith(before)
    campaign.tell(X, at_least=1100)
    assert path.read_bytes().startswith(before.replace(b'"version": 1', b'"version": 2'))
    assert hl.Campaign.open(path).history() == campaign.history()


def test_every_kind_of_outcome_comes_back_from_the_journal_and_from_a_table(path, tmp_path):
    inputs = BOX | {"k2": hl.Stock([100, 400, 1000])}
    campaign, second = new(path, 10, inputs, feasible="k1 < 900"), new(inputs=inputs)
    for outcome in (
        {"at_least": 1150},
        {"at_most": 1230.5, "noise": 4},
        {"at_least": 1100, "at_most": 1199},
        {"failed": False},
        {"failed": True},
        {"result": 1204, "noise": 12.5},
    ):
        x = campaign.ask()
        campaign.tell(x | {"k1": round(x["k1"])}, **outcome)
    campaign.exclude(campaign.ask(), "no room for the spring")
    campaign.correct(2, at_least=900)
    campaign.correct(16, noise=10)
    tests = campaign.results()
    assert tests.test[tests.undecided].values.tolist() == [2, 11, 12]
    assert tests.failed.values[12:].tolist() == [True, False, True, False]
    assert (tests.result[15], tests.noise[15]) == (1204, 10)

    reopened = hl.Campaign.open(path)
    assert (reopened.history(), reopened.inputs) == (campaign.history(), inputs)
    assert reopened.ask_batch(3) == campaign.ask_batch(3)
    campaign.export(tmp_path / "t.csv")
    assert [each.import_results(tmp_path / "t.csv") for each in (second, second, campaign)] == [
        16,
        0,
        0,
    ]
    assert second.results().identical(tests)
    assert second.exclusions() == campaign.exclusions() != []


def test_a_mistyped_last_line_is_reported_and_kept(path):
    new(path, 3)
    mistyped = path.read_bytes().rstrip().replace(b'"test": 3,', b'"test": 3')
    path.write_bytes(mistyped)
    with pytest.warns(UserWarning, match="line 4 of .* mistyped"):
        campaign = hl.Campaign.open(path)
    campaign.tell(X, 1187)
    assert path.read_bytes().startswith(mistyped.rpartition(b"\n")[0])
    assert Path(f"{path}.unread").read_bytes().strip() == mistyped.rpartition(b"\n")[2]


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_leaves_the_campaign_and_its_journal_alone(path, duplicate):
    campaign = new(path, 3)
    before, trial = path.read_bytes(), duplicate(campaign)
    trial.tell(X, 1187)
    assert (len(trial), len(campaign), path.read_bytes()) == (4, 3, before)


def test_the_start_goes_on_after_nearby_repeated_and_spoiled_tests():
    campaign = new()
    start = campaign.ask_batch(10)
    nearby = {name: round(value, -1) for name, value in start[4].items()}
    campaign.tell(nearby, 1300)
    campaign.tell(nearby, 1310)
    campaign.spoil(start[0], "dropped")
    assert len(campaign) == 3
    assert campaign.ask_batch(9) == start[:4] + start[5:]


def test_corrections_reach_the_model_and_keep_the_history(path):
    clean, campaign = new(tests=12), new(path, 11)
    x = campaign.ask()
    campaign.tell(x | {"k1": 5.0}, 10 * newmark_load(**x))
    campaign.tell(X, 3.0)
    assert campaign.ask() != clean.ask()
    campaign.correct(12, newmark_load(**x), {"k1": x["k1"]}, note="slips")
    campaign.spoil(13, "the grip gave way")
    reopened = hl.Campaign.open(path)
    assert campaign.ask() == reopened.ask() == clean.ask()
    history = reopened.history()
    assert [entry["event"] for entry in history[11:]] == ["test", "test", "correct", "spoil"]
    assert history[12]["result"] == 3.0
    with pytest.raises(hl.InputError, match="no test 14"):
        campaign.spoil(14)
