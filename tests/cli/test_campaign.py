import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import hybridlab as hl
from hybridlab.cli.campaign import campaign_command
from hybridlab.compendium.campaign_plots import draw_boundary
from hybridlab.learning.classifier import Classifier
from hybridlab.mechanics.buckling import newmark_load

NEW = "new c.jsonl k1=10:1000 k2=20:1200 --threshold 1200 --failure below --candidates 5000"


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def command(words):
        campaign_command.main(shlex.split(words, comments=True), standalone_mode=False)
        return capsys.readouterr().out

    return command


def test_a_whole_campaign(command):
    command(NEW)
    assert "Tests: 0" in command("status c.jsonl")
    for _ in range(14):
        asked = command("next c.jsonl")
        load = newmark_load(*map(float, re.findall(r"=(\S+)", asked)))
        command(f"add c.jsonl {asked} result={load}")
    status = command("status c.jsonl --plot c.png --csv c.csv --classifier c.json")
    assert float(re.search(r"Failed share: (\S+)", status)[1]) == pytest.approx(17.07, abs=0.3)
    assert "k1 log, k2 log" in status
    assert Path("c.png").read_bytes().startswith(b"\x89PNG")
    assert Classifier.load("c.json").predict([[50, 50], [500, 500]]).tolist() == [True, False]
    assert "New tests in c.csv: 0" in command("add c.jsonl --table c.csv")


def test_slips_are_put_right(command):
    command(NEW)
    assert "k1 is outside" in command("add c.jsonl k1=1415 --note 'new grips' k2=30 result=9000")
    command("add c.jsonl --test 1 k1=415 result=900")
    command("add c.jsonl --spoiled k1=20 k2=30")
    status = command("status c.jsonl")
    assert "k1=415 k2=30 result=900  (new grips)" in status
    assert "Tests: 2 (1 failed, 0 safe, 1 spoiled)" in status
    assert "do not rely" in status
    assert "result=9000" not in status
    assert "result=9000" in command("status c.jsonl --history")


def test_every_kind_of_outcome(command):
    new = NEW.replace("20:1200", "stock:100:400:1000")
    command(f"{new} --feasible 'k1 <= 600 or k2 >= 300'")
    asked = re.findall(r"k1=(\S+) k2=(\S+)", command("next c.jsonl --count 10"))
    assert {k2 for _, k2 in asked} == {"100", "400", "1000"}
    assert not any(float(k1) > 600 and k2 == "100" for k1, k2 in asked)
    first = command("next c.jsonl").strip()
    command(f"add c.jsonl {first} --excluded")
    assert first not in command("next c.jsonl --count 10")
    told = {
        "k1=500 k2=400": "at_least=1250",
        "k1=20 k2=100": "at_most=800",
        "k1=50 k2=400": "failed=yes",
        "k1=150 k2=400": "result=1240 noise=15",
        "k1=90 k2=1000": "at_least=1100 at_most=1300",
    }
    for x, outcome in told.items():
        command(f"add c.jsonl {x} {outcome}")
    status = command("status c.jsonl")
    assert all(f"{x} {outcome}" in status for x, outcome in told.items())
    assert f"{first} excluded" in status
    assert "Tests: 5 (2 failed, 2 safe, 0 spoiled, 1 undecided)" in status


def test_status_names_a_suspect_until_it_is_corrected(command):
    campaign = hl.Campaign(
        {"k1": (10, 1000), "k2": (20, 1200)}, 1200, path="c.jsonl", candidates=999
    )
    campaign.run(newmark_load, 12)
    right = campaign.results().result.sel(test=4).item()
    command(f"add c.jsonl --test 4 result={right / 10}")
    assert "Test 4 is suspect" in command("status c.jsonl")
    command(f"add c.jsonl --test 4 result={right}")
    assert "suspect" not in command("status c.jsonl")


def test_a_users_text_cannot_drive_the_terminal(command, capsys):
    command("new c.jsonl '\x1b[2Jk=1:9' --threshold 5 --failure below --candidates 500")
    shown = command("next c.jsonl")
    shown += command("add c.jsonl '\x1b[2Jk=10' result=3 --note 'a\x1b]0;b\x07 \x9b1m \u202ec'")
    with open("c.jsonl", "a") as journal:
        journal.write("\x1b[2J")
    campaign_command.main(["status", "c.jsonl", "--history"], standalone_mode=False)
    shown += "".join(capsys.readouterr())
    assert r"a\x1b]0;b\x07 \x9b1m \u202ec" in shown
    assert "cut short" in shown
    assert shown.replace("\n", "").isprintable()


def test_status_gives_a_rare_failure_and_no_bare_zero(command):
    for name, x in (("rare", "norm:0:1"), ("none", "-5:5")):
        command(f"new {name} x={x} --threshold 6 --failure above --initial 4 --candidates 1000")
        for x in (-3, -1, 1, 3, 7):
            command(f"add {name} x={x} result={x}")
    share = re.search(r"Failed share: (\S+)", command("status rare"))[1]
    assert float(share) == pytest.approx(9.87e-8, rel=0.2)  # Φ(−6), in %
    status = command("status none")
    assert "Failed share: not known" in status
    assert "None of the 1000 candidates fails" in status


def test_several_responses_and_a_prior(command):
    command(
        "new c.jsonl k1=10:1000 k2=20:1200 --threshold load=1200 --threshold slip=3 --initial 3 "
        "--failure load=below --failure slip=above --prior load=newmark_load --candidates 500"
    )
    for _ in range(5):
        asked = command("next c.jsonl")
        k1, k2 = map(float, re.findall(r"=(\S+)", asked))
        command(f"add c.jsonl {asked} load={0.97 * newmark_load(k1, k2)} slip={k1 / 300}")
    command("add c.jsonl k1=950 k2=900 load_at_least=1300 slip_failed=yes")
    assert "load_at_least=1300 slip=3.2" in command("add c.jsonl --test 6 slip=3.2")
    with pytest.raises(hl.InputError, match="nothing for slip"):
        command("add c.jsonl k1=950 k2=900 load=1500")
    status = command("status c.jsonl --plot c.png --classifier c.json")
    assert "load at or below 1200, or slip at or above 3" in status
    assert re.search("Model of load: .*the prior is used", status)
    assert Classifier.load("c.json").mode([[20, 30], [990, 900]]).tolist() == ["load", "slip"]


def test_distributions_and_negative_numbers(command):
    command("new c.jsonl m=norm:1:0.05 t=-2:-1 --threshold -1e3 --failure above")
    campaign = hl.Campaign.open("c.jsonl")
    assert (campaign.inputs["m"].std(), campaign.inputs["t"]) == (0.05, (-2, -1))
    assert campaign.threshold == -1000


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (NEW, "already exists"),
        ("new d.jsonl k=1-5 --threshold 1 --failure below", "LOW:HIGH"),
        ("new d.jsonl k=normal:0:1 --threshold 1 --failure below", "named 'normal'"),
        ("next d.jsonl", "cannot read"),
        ("add c.jsonl k1=1 k2=2", "give result=VALUE"),
        ("add c.jsonl k1=1 result=2", "each of k1, k2"),
        ("add c.jsonl K1=1 k2=2 result=3", "nearest is 'k1'"),
        ("add c.jsonl k1=1 k2=2 result=1,187", "such as 1187.5"),
        ("add c.jsonl k1=1 k2=2 result=>1250", "at_least="),
        ("add c.jsonl k1=1 k2=2 result=pass", "failed="),
        ("add c.jsonl k1=1 k2=2 failed=perhaps", "yes or no"),
        ("add c.jsonl k1=1 k2=2 result=3 --excluded", "nothing else"),
        ("new d.jsonl k=stock:5 --threshold 1 --failure below", "two or more"),
        ("new d.jsonl k=multivariate_normal:0:1 --threshold 1 --failure below", "independent"),
        ("add c.jsonl k1=415000 k2=30 result=900", "far outside"),
        ("add c.jsonl --test 4 result=3", "no test 4"),
        ("status c.jsonl --plot c.jsonl", "must end in"),
        ("status c.jsonl --plot c.png", "no classifier from 0 tests"),
    ],
)
def test_mistakes_are_named_and_change_nothing(command, words, cause):
    command(NEW)
    before = Path("c.jsonl").read_bytes()
    with pytest.raises(hl.InputError, match=cause):
        command(words)
    assert [path.read_bytes() for path in Path().iterdir()] == [before]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("inputs", "panels"), [(1, 1), (2, 1), (3, 3), (5, 6)])
def test_the_plot_has_a_panel_for_each_section(inputs, panels):
    campaign = hl.Campaign({f"x{i}": (0, 1) for i in range(inputs)}, inputs / 2, candidates=1000)
    campaign.run(lambda **x: sum(x.values()), 12)
    campaign.spoil(1)
    figure = Figure()
    draw_boundary(campaign, figure, {"x0": 0.5})
    assert len(figure.axes) == panels
    if inputs == 2:
        boundary = figure.axes[0].collections[-1].get_paths()[0].vertices
        np.testing.assert_allclose(boundary.sum(axis=1), 1, atol=0.01)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("inputs", [1, 2, 3])
def test_the_plot_tells_each_kind_of_outcome_apart(inputs):
    campaign = hl.Campaign({f"x{i}": (0, 1) for i in range(inputs)}, 0.5, candidates=1000)

    def at(value):
        return dict.fromkeys(campaign.inputs, value)

    campaign.tell(at(0.1), failed=True)
    campaign.tell(at(0.3), 0.3, noise=0.02)
    campaign.tell(at(0.5), at_least=0.4, at_most=0.7)
    campaign.tell(at(0.9), at_least=0.8)
    campaign.spoil(at(0.6))
    campaign.exclude(at(0.7))
    figure = Figure()
    draw_boundary(campaign, figure)
    drawn = {line.get_label(): line.get_xydata().tolist() for line in figure.axes[0].lines}
    expected = {
        "Failed, no value": (0.1, 0.5),
        "Failed test": (0.3, 0.3),
        "Undecided, two bounds": (0.5, 0.55),
        "Safe, lower bound": (0.9, 0.8),
        "Spoiled": (0.6, 0),
        "Excluded": (0.7, 0),
    }
    for label, (x, height) in expected.items():
        assert drawn[label] == [[x, height if inputs == 1 else x]]
    assert "Safe test" not in drawn


def test_help_needs_no_heavy_import():
    script = "import sys, hybridlab.cli.campaign; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
