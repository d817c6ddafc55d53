"""A user's own notebook at several values and seeds."""

import html
import json
import re

import lxml.html
import nbformat
import numpy as np
import pytest
import xarray as xr

import hybridlab as hl
from hybridlab.cli import main as cli
from hybridlab.compendium import comparison, comparison_figures
from hybridlab.compendium.comparison_plan import Plan
from hybridlab.compendium.notebooks import find_notebooks, select, split_values

PARAMETERS = "load_N = 1.0  # the <i>load</i>\nlabel = 'a'\nspan_m = [1.0, 2.0]\nseed = 0"
CODE = """\
import matplotlib.pyplot as plt, pandas as pd
from hybridlab.compendium.parameters import POSITIVE, check_parameters
from hybridlab.compendium.report import AT_MOST, Report
report = Report("studies/mine")
check_parameters(globals(), load_N=POSITIVE)
assert (load_N, seed) != (3, 1) and load_N != 4, "it <b>broke</b>"
peak = load_N * span_m[1] + seed / 3
report.score("Peak, mm", 2, peak, "formula", AT_MOST, note=label)
report.table("ends", pd.DataFrame({"End": ["left", "right"], "Force (N)": [0, peak]}), label)
fig, ax = plt.subplots(figsize=(2, 1), layout="none")
ax.plot([0, peak], label="Line")
ax.yaxis.set_major_formatter(lambda value, _: f"{value:g}")
ax.set_title("$a_$" if load_N == 5 else "")
report.figure("line", fig, "A line.")
"""


@pytest.fixture
def mine(tmp_path, monkeypatch):
    cell = nbformat.v4.new_code_cell
    cells = [cell(PARAMETERS, metadata={"tags": ["parameters"]}), cell(CODE)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "mine.ipynb")
    (tmp_path / "small.mplstyle").write_text("savefig.dpi: 40\nsavefig.bbox: standard")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("hybridlab.compendium.runner.checkout", lambda: tmp_path)
    return "mine.ipynb"


def test_values_and_seeds_with_failures_among_them(mine, tmp_path, monkeypatch, capsys):
    limits, save = {}, comparison_figures.save_figure

    def note_limits(figure, stem, caption):
        limits.setdefault(stem.name, []).append(figure.axes[0].get_ylim())
        save(figure, stem, caption)

    monkeypatch.setattr(comparison_figures, "save_figure", note_limits)
    words = ["--vary", "load_N=3,1,4", "--seeds", "3", "--style", "small.mplstyle"]
    assert cli.main(["reproduce", mine, *words]) == 1
    assert "at load_N = 3, seed = 1 failed: cell [3]: AssertionError" in capsys.readouterr().err
    (folder,) = (tmp_path / "runs").iterdir()

    data = xr.load_dataset(folder / "comparison.nc")
    right = (2 * data.load_N + data.seed / 3).where(~data.failed)
    assert data.failed.values.tolist() == [[False, True, False], [False] * 3, [True] * 3]
    xr.testing.assert_allclose(data.peak, right)
    xr.testing.assert_allclose(data.ends_force.isel(ends_row=1, drop=True), right)
    assert data.ends_end.values.tolist() == ["left", "right"]
    assert (data.peak.units, data.load_N.units, data.ends_force.units) == ("mm", "N", "N")

    assert limits["line"] == [pytest.approx((-0.3, 6.3))] * 2
    lines = sorted(folder.glob("*/studies/line.nc"))
    assert [xr.load_dataset(path).line.max() for path in lines] == [6, 2]
    assert json.loads(lines[0].with_name("mine.json").read_bytes())["changed"] == {"load_N": 3}
    assert len(list(folder.glob("*/studies/mine.ipynb"))) == 6  # those shown, and those that failed

    page = lxml.html.parse(folder / "comparison.html").getroot()
    assert [list(cell.itertext()) for cell in page.xpath("(//table)[last()]//td")[3:]] == [
        ["6.333 ± 0.47", "mean of 2 seeds, from 6 to 6.667; 1 of the 3 gave no value", "a"],
        ["2.333 ± 0.33", "mean of 3 seeds, from 2 to 2.667", "a"],
        ["failed"],
    ]
    assert all((folder / link).is_file() for link in page.xpath("//a/@href"))
    assert "Failed: cell [3]: AssertionError: it <b>broke</b>" in page.text_content()


def test_a_grid_inline_in_which_text_stays_text(mine, monkeypatch, no_kernel):
    shown, labels = [], ["<script>alert(1)</script>", '$a_$ "b" ../{{c}}']
    monkeypatch.setattr(comparison, "get_ipython", lambda: True)
    monkeypatch.setattr(comparison, "display_html", lambda page, raw: shown.append(page))
    monkeypatch.setattr(comparison, "_checks_itself", lambda notebook: False)
    spans = np.array([[1, 2], [1, 5]])
    data = hl.compare(mine, label=labels, span_m=spans, load_N=2, style="small.mplstyle")
    assert data.peak.sel(label=labels[1], span_m="[1, 5]").item() == 10
    assert data.peak.dims == ("label", "span_m", "seed")
    (page,) = shown
    assert not re.search("<(script|i|a)[ >]", page)
    cases = re.findall(r'alt="line at (.*?)\. A line', page)
    grid = [f"label = {label}, span_m = {span}" for span in spans.tolist() for label in labels]
    assert list(map(html.unescape, cases)) == grid


def test_a_figure_that_cannot_be_drawn_fails_its_run_alone(mine, monkeypatch, no_kernel):
    monkeypatch.setattr(comparison, "_checks_itself", lambda notebook: False)
    data = hl.compare(mine, load_N=range(5, 7))
    assert data.failure[0].item().startswith("line cannot be drawn")
    assert data.peak.fillna(0).values.tolist() == [[0], [12]]
    assert hl.compare(mine, load_N=[4]).failed.all()


def test_a_value_out_of_range_is_refused_and_nothing_is_written(mine, tmp_path):
    with pytest.raises(hl.InputError, match="load_N must be positive, not -2"):
        hl.compare(mine, load_N=[1, -2], seeds=100)
    assert not (tmp_path / "runs").exists()


def plan(names, varied, fixed, seeds):
    return Plan.of(select(find_notebooks(), names), names, varied, fixed, seeds)


def test_a_paper_runs_each_notebook_only_as_often_as_it_differs():
    runs = list(plan(["buckling"], {"thickness_mm": ["2", "3"]}, {}, 3).runs())
    names = [run.notebook.path.stem for run in runs]
    assert {name: names.count(name) for name in names} == {
        **{"prototype": 2, "plate_tests": 6, "campaign": 6}
    }


def test_runs_that_are_means_themselves_share_no_seed():
    runs = plan(["damper/fig04"], {}, {"seeds": "4", "seed": "1"}, 3).runs()
    assert [(run.changed["seed"], run.shown) for run in runs] == [(1, ("fig04",)), (5, ()), (9, ())]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1, 2,3", ["1", "2", "3"]),
        ("[1e4, 5e5],[1e4,1e6]", ["[1e4, 5e5]", "[1e4,1e6]"]),
        ("a.txt, units=g, dt=0.02,Kobe", ["a.txt, units=g, dt=0.02", "Kobe"]),
        ("'a,b',o'hare.dat,d'arc.dat", ["a,b", "o'hare.dat", "d'arc.dat"]),
        ("['a]', 'b'],['c']", ["['a]', 'b']", "['c']"]),
    ],
)
def test_where_a_list_of_values_parts(text, values):
    assert split_values(text) == values
