"""What a notebook hands in, at the paper's parameters and away from them."""

import json
import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from hybridlab.compendium import report as reporting
from hybridlab.compendium.job import CHANGED_VARIABLE, OUT_VARIABLE, STYLE_VARIABLE
from hybridlab.compendium.report import AT_MOST, Report
from hybridlab.laboratory.files import read_csv

DEFAULTS = {"load_N": 1200.0, "box": [1, 2], "by_floor": {"1": [2.0]}, "seed": 0}


@pytest.fixture
def notebook(tmp_path, monkeypatch):
    """Makes a Report as a notebook with these variables would. Its reference run scored 1.00."""
    reference = {"parameters": DEFAULTS, "scores": [{"quantity": "Error", "ours": "1.00"}]}
    (tmp_path / "reference.json").write_text(json.dumps(reference))
    monkeypatch.setattr(reporting, "bundled", lambda *parts: tmp_path / "reference.json")
    monkeypatch.setenv(OUT_VARIABLE, str(tmp_path))
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", lambda: None)
    with plt.rc_context():
        yield lambda **changes: eval("Report('damper/a')", {"Report": Report} | DEFAULTS | changes)
    plt.close("all")


@pytest.mark.parametrize(
    ("changes", "depends_on", "verdict", "reference"),
    [
        ({}, (), "no", ""),
        ({"load_N": 1200, "box": np.array([1, 2]), "by_floor": {1: (2.0,)}}, (), "no", ""),
        ({"seed": 3}, (), "no", "1.00"),
        ({"load_N": 1000.0}, (), "", "1.00"),
        ({"box": range(1, 4)}, (), "", "1.00"),
        ({"load_N": 1000.0}, ["box"], "no", "1.00"),
    ],
)
def test_a_verdict_is_for_the_papers_case(
    notebook, tmp_path, capsys, changes, depends_on, verdict, reference
):
    notebook(**changes).score("Error", 2, 3.0, "emulated", AT_MOST, depends_on=depends_on)
    (row,) = json.loads((tmp_path / "damper/a.json").read_bytes())["scores"]
    assert (row["ours"], row["agrees"], row["reference"]) == ("3.00", verdict, reference)
    said = capsys.readouterr().out
    assert ("MISSES" in said, "reference run 1.00" in said) == (bool(verdict), bool(reference))


def test_the_runner_names_changes_that_the_reference_cannot_show(notebook, monkeypatch):
    monkeypatch.setenv(CHANGED_VARIABLE, "load_N new")
    assert notebook(new=1).changed == {"new": 1}


def test_a_table_has_no_nan_and_no_formula(notebook, tmp_path, capsys):
    names = ["=a|b_<b>.dat", "-x.dat", "run_$1_$2.dat"]
    table = pd.DataFrame({"Record": names, "Error": [-1.23456, np.nan, np.inf], "Tests": [1, 2, 3]})
    notebook().table("errors", table, "Errors.")
    assert (tmp_path / "damper/errors.csv").read_text().splitlines() == [
        *("Record,Error,Tests", "'=a|b_<b>.dat,-1.235,1", "'-x.dat,,2", "run_$1_$2.dat,,3")
    ]
    assert [row[0] for row in read_csv(tmp_path / "damper/errors.csv")[1:]] == names
    assert not {"nan", "inf"} & set(capsys.readouterr().out.lower().split())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("source", ["run_$1_$2.dat", "$a_$ very long " * 30])
def test_a_figures_source_is_plain_text_and_fits(notebook, tmp_path, source):
    report = notebook()
    figure, ax = plt.subplots(figsize=(4, 2))
    ax.set_xlabel("Time (s)")
    report.figure("fig01", figure, "A figure.", source=source)
    figure.draw_without_rendering()
    (label,) = figure.texts
    box = label.get_window_extent()
    assert 0 <= box.x0 < box.x1 <= figure.bbox.x1
    assert not box.overlaps(ax.xaxis.label.get_window_extent())
    assert re.sub(r"[\s\\]", "", label.get_text()) == re.sub(r"[\s\\]", "", source)
    assert plt.imread(tmp_path / "damper/fig01.png").shape[:2] == (600, 1200)
    assert (tmp_path / "damper/fig01.pdf").read_bytes().startswith(b"%PDF")


def test_a_changed_figure_says_what_was_changed(notebook):
    for changes, line in (({}, "Emulated"), ({"box": (1, 3.0)}, "Emulated. Changed: box = [1, 3]")):
        notebook(**changes).figure("fig01", figure := plt.subplots()[0], "", source="Emulated")
        assert figure.get_supxlabel() == line


def test_a_style_sets_the_look_and_takes_the_evidence_to_the_caption(
    notebook, tmp_path, monkeypatch
):
    (style := tmp_path / "thesis.mplstyle").write_text(
        "font.size: 14\naxes.titlesize: 14\nfigure.figsize: 3.5, 3\n"
    )
    monkeypatch.setenv(STYLE_VARIABLE, str(style))
    report = notebook(seed=2)
    figure, ax = plt.subplots(figsize=(7, 4))
    for number in range(5):
        ax.plot([0, number], label=f"The curve of specimen {number}")
    figure.legend(loc="outside upper center", ncols=5)
    ax.set_title(title := "(a) The load $P_{cr} = 1 + 2$ of every specimen that was tested")
    report.figure("fig01", figure, "Loads.", source="Emulated plate")
    assert (figure.get_supxlabel(), ax.xaxis.label.get_size()) == ("", 14)
    assert figure.get_figwidth() == 3.5
    assert ax.get_title("left").replace("\n", " ") == title != ax.get_title("left")
    (legend,) = figure.legends
    assert len(legend.texts) == 5
    assert legend.get_window_extent().width < figure.bbox.width
    caption = "Loads. Emulated plate. Changed: seed = 2."
    assert json.loads((tmp_path / "damper/a.json").read_bytes())["figures"] == {"fig01": caption}
    assert xr.load_dataset(tmp_path / "damper/fig01.nc").caption == caption


def test_an_endless_source_loses_its_middle(notebook):
    figure, _ = plt.subplots(figsize=(12, 1.5))
    notebook().figure("fig01", figure, "A figure.", source=f"Record: {'w' * 5000}.dat")
    assert re.fullmatch(r"Record: [w\n]{,300}…[w\n.dat]{,300}", figure.get_supxlabel())
