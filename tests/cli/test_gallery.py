"""The scorecard and the gallery, and whether the committed ones are of today's notebooks."""

import csv
import hashlib
import html
import json
import re
import shutil

import mistune
import nbformat
import pytest

from hybridlab.compendium import gallery
from hybridlab.compendium.gallery import write_gallery
from hybridlab.compendium.notebooks import find_notebooks
from hybridlab.compendium.run_record import FORMAT
from hybridlab.errors import InputError
from hybridlab.files import bundled
from hybridlab.laboratory.external import manifest
from hybridlab.laboratory.files import sha256, write_csv

FIGURES = bundled("figures")
NOTEBOOKS = find_notebooks()
EDITIONS = [(notebook, "bundled") for notebook in NOTEBOOKS] + [
    (notebook, "paper") for notebook in NOTEBOOKS if notebook.has_editions
]
SCORE = {"quantity": "Peak, mm", "theirs": "44", "ours": "41.0", "evidence": "emulated"}
SCORE |= {"rule": "within 25 %", "agrees": "yes", "note": ""}


def store(folder, notebook, place="", **entries):
    group, name = notebook.split("/")
    record = FORMAT | {"notebook": notebook, "parameters": {}, "changed": {}}
    record |= {"figures": {}, "tables": {}, "scores": [SCORE]} | entries
    (folder / group / place).mkdir(parents=True, exist_ok=True)
    (folder / group / place / f"{name}.json").write_text(json.dumps(record))


def written(folder):
    write_gallery(folder)
    with (folder / "scorecard.csv").open(encoding="utf-8") as file:
        pages = [(folder / name).read_text("utf-8") for name in ("README.md", "scorecard.md")]
        return "".join(pages), list(csv.DictReader(file))


def test_figures_stand_in_the_papers_order_with_its_own_records_first(tmp_path):
    store(tmp_path, "damper/a", figures={"fig10": "", "extra": ""}, tables={"table01": ""})
    store(tmp_path, "damper/b", figures={"fig05": ""}, parameters={"records": "bundled"})
    paper = {"records": "paper"}
    store(tmp_path, "damper/b", "paper-records", figures={"fig05": ""}, parameters=paper)
    store(tmp_path, "damper/c", figures={"fig06": "", "fig01": ""})
    store(tmp_path, "buckling/d", figures={"fig08": ""})
    page, rows = written(tmp_path)
    assert re.findall(r"\[(?:PDF|CSV)]\((.*?)\.", page.partition("# Scorecard")[0]) == [
        *("buckling/fig08", "damper/fig01", "damper/paper-records/fig05", "damper/fig05"),
        *("damper/fig06", "damper/fig10", "damper/table01", "damper/extra"),
    ]
    assert [row["records"] for row in rows if row["records"]] == ["paper", "bundled"]


def test_a_changed_run_stands_beside_the_reference_with_no_verdict(tmp_path):
    score = SCORE | {"ours": "80.0", "reference": "41.0", "agrees": ""}
    store(tmp_path, "damper/a", changed={"intensity": 2.0}, scores=[score])
    page, (row,) = written(tmp_path)
    assert "| Peak, mm | 44 | 80.0 | 41.0 | emulated | within 25 % | no verdict |" in page
    assert (row["reference"], row["agrees"], row["changed"]) == ("41.0", "", "intensity=2.0")


def test_holds_counts_the_reruns_that_agree_for_the_reference_run_alone(tmp_path, monkeypatch):
    (tmp_path / "robustness.csv").write_text(
        "notebook,records,quantity,varied,runs,agreed\n"
        'damper/a,bundled,"Peak, mm",seed,4,nnny\n'
        'damper/a,bundled,"Peak, mm",assumption,3,nyy\n'
        'damper/a,paper,"Peak, mm",seed,2,yy\n'
        'damper/b,bundled,"Peak, mm",seed,1,y\n'
    )
    monkeypatch.setattr(gallery, "bundled", lambda folder, name: tmp_path / name)
    store(tmp_path, "damper/a")
    store(tmp_path, "damper/a", "paper-records", parameters={"records": "paper"})
    store(tmp_path, "damper/b", changed={"seed": 3})
    store(tmp_path, "damper/c")
    page, rows = written(tmp_path)
    both = "1 of 4 seeds; 2 of 3 assumptions"
    assert [row["holds"] for row in rows] == ["2 of 2 seeds", both, "", ""]
    assert f"| yes | {both} |" in page


@pytest.mark.parametrize("name", ["run_$1_$2.dat", "=a|b_<b>.dat", "@`[a](b)`*c*&amp;\\.dat"])
def test_a_files_name_stays_text(tmp_path, name):
    entries = {"tables": {"errors": name}, "figures": {"fig01": name}}
    entries["scores"] = [SCORE | {"note": name}]
    store(tmp_path, "damper/a", changed={"record": name}, **entries)
    write_csv(tmp_path / "damper/errors.csv", [["Record", "Error"], [name, -1.5]])
    page, (row,) = written(tmp_path)
    shown = mistune.create_markdown(escape=False, plugins=["table", "math"])(page)
    assert {html.unescape(cell) for cell in re.findall("<td>([^<]*)</td>", shown)} >= {name, "-1.5"}
    assert html.unescape(re.sub("<[^>]*>", "", shown)).count(name) == 6
    assert row["note"] == (f"'{name}" if name[0] in "=@" else name)


def test_a_figure_links_to_the_notebook_as_it_ran_and_has_its_caption_as_alt_text(tmp_path):
    store(tmp_path, "damper/a", changed={"seed": 3}, figures={"fig04": "The force."})
    page, _ = written(tmp_path)
    assert "![The force.](damper/fig04.png)\n\nThe force. ([Notebook](damper/a.ipynb)," in page


@pytest.mark.parametrize("name", ["README.md", "scorecard.md"])
def test_a_page_of_ones_own_is_not_replaced(tmp_path, name):
    (tmp_path / name).write_text("# Figures\n\nFor my thesis.")
    with pytest.raises(InputError, match=name):
        gallery.check_gallery(tmp_path)


def committed(notebook, records):
    group, name = notebook.name.split("/")
    folder = FIGURES / group / gallery.EDITION_FOLDERS[records]
    return folder, json.loads((folder / f"{name}.json").read_bytes())


@pytest.mark.parametrize(("notebook", "records"), EDITIONS, ids=lambda x: getattr(x, "name", x))
def test_a_committed_result_is_of_todays_code_and_data(notebook, records):
    """If this fails, run `hybridlab reproduce` on the notebook, and commit `figures`."""
    folder, record = committed(notebook, records)
    parameters = notebook.defaults | ({"records": records} if notebook.has_editions else {})
    assert record["parameters"] == json.loads(json.dumps(parameters))
    assert all(list(folder.glob(f"{output.split('/')[1]}.*")) for output in notebook.outputs)
    today = {entry.file: entry.sha256 for entry in manifest()}
    today["code"] = hashlib.sha256(notebook.code.encode()).hexdigest()
    today |= {name: sha256(bundled(name)) for name in record["sha256"] if name.startswith("data/")}
    modules = {name: sha256(path) for name, path in notebook.modules().items()}
    assert modules == {name: record["sha256"].pop(name, None) for name in modules}
    assert [name for name, digest in record["sha256"].items() if today.get(name) != digest] == []
    assert {score["agrees"] for score in record["scores"]} <= {"yes", "no"}


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda notebook: notebook.name)
def test_the_committed_scores_are_those_that_nbval_checks(notebook):
    cells = nbformat.read(notebook.path, 4).cells
    printed = "".join(out.get("text", "") for cell in cells for out in cell.get("outputs", ()))
    line = r"^(.*): theirs (.*), ours (\S+) \((\w+); (agrees|MISSES): (.*)\)$"
    stored = {
        (
            *(score[key] for key in ("quantity", "theirs", "ours", "evidence")),
            "agrees" if score["agrees"] == "yes" else "MISSES",
            score["rule"],
        )
        for score in committed(notebook, "bundled")[1]["scores"]
    }
    scores = re.findall(line, printed, re.M)
    assert len(scores) == printed.count(": theirs ")
    assert set(scores) <= stored


def test_the_committed_page_and_scorecard_are_those_of_the_committed_records(tmp_path):
    copy = shutil.copytree(FIGURES, tmp_path / "copy", ignore=shutil.ignore_patterns("*.p??"))
    (tmp_path / "notebooks").symlink_to(bundled("notebooks"))
    page, rows = written(copy)
    assert page == "".join((FIGURES / name).read_text("utf-8") for name in gallery.OPENINGS)
    with (FIGURES / "scorecard.csv").open(encoding="utf-8") as file:
        assert rows == list(csv.DictReader(file))
    assert {row["notebook"] for row in rows} <= {notebook.name for notebook in NOTEBOOKS}
    assert all((FIGURES / link).is_file() for link in re.findall(r"]\(([\w./-]+)\)", page))
