import json
import os
import re
import shutil
from contextlib import chdir
from hashlib import sha256
from pathlib import Path

import nbformat
import pandas as pd
import pytest

from hybridlab import InputError, read_record
from hybridlab.cli import main as cli
from hybridlab.compendium import notebooks, runner
from hybridlab.compendium.notebooks import assign, find_notebooks, read_notebook, select
from hybridlab.quantities import MissingOption

NOTEBOOKS = find_notebooks()
TINY = """\
import pandas as pd
from hybridlab.compendium.report import AT_MOST, Report
report = Report("damper/{name}")
table = pd.DataFrame({{"x": [x]}})
report.table("{name}_table", table, "A table.")
report.score("x", 2, x, "formula", AT_MOST)
assert {condition}, "too small"
"""


def write_notebook(path, parameters, code="", tags=()):
    cells = [nbformat.v4.new_code_cell(parameters, metadata={"tags": ["parameters", *tags]})]
    kernel = {"name": "some-other-kernel", "display_name": "Other", "language": "python"}
    path.parent.mkdir(exist_ok=True, parents=True)
    nbformat.write(
        nbformat.v4.new_notebook(
            cells=[*cells, nbformat.v4.new_code_cell(code)], metadata={"kernelspec": kernel}
        ),
        path,
    )


@pytest.fixture
def project(tmp_path, monkeypatch, no_kernel):
    """A project of two tiny notebooks, one of which fails."""
    for name, condition in (("sound", "True"), ("broken", "x > 5")):
        code = TINY.format(name=name, condition=condition)
        write_notebook(
            tmp_path / "notebooks/damper" / f"{name}.ipynb", 'x = 1.0\nrecords = "bundled"', code
        )
    monkeypatch.setattr(notebooks, "bundled", tmp_path.joinpath)
    monkeypatch.setattr(runner, "checkout", lambda: tmp_path)
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_changed_and_failed_runs_leave_the_reference_alone(project, capsys):
    assert cli.main(["reproduce", "sound"]) == 0
    reference = contents(project / "figures")
    assert pd.read_csv(project / "figures/scorecard.csv")["agrees"].tolist() == ["yes"]

    assert cli.main(["reproduce", "sound", "-p", "x=3"]) == 0
    (changed,) = (project / "runs").iterdir()
    assert pd.read_csv(changed / "damper/sound_table.csv")["x"].tolist() == [3]
    assert "| no verdict |" in (changed / "scorecard.md").read_text("utf-8")
    assert json.loads((changed / "damper/sound.json").read_text("utf-8"))["changed"] == {"x": 3}
    shutil.rmtree(changed)

    assert cli.main(["reproduce"]) == 1
    assert "damper/broken failed: too small" in capsys.readouterr().err
    assert [path.name for path in (project / "runs").rglob("*_table.csv")] == ["sound_table.csv"]
    assert cli.main(["reproduce", "sound", "-p", "x=3", "--out", str(project / "figures")]) == 2
    assert contents(project / "figures") == reference


OWN = """
import os, warnings
import diagrams, helper  # one of ours, left behind when the notebook was copied, and one beside it
assert (pair, by_floor, extra) == ((3, 4), {2: (1, None)}, ["a", 1])
assert (open("notes.txt").read(), open(notes).read()) == ("beside", "beside")
assert (open(name).read(), helper.VALUE, label) == ("the caller's", 7, "v1.a")
assert os.path.isdir(os.environ["HYBRIDLAB_DATA"])
warnings.warn("odd")
%time y = 2
display({"text/plain": "shown"}, raw=True)
left_open = open("left.txt", "w"); left_open.write("kept")
if x > 2: report.figure("rare", None, "")
"""


def test_a_users_notebook_finds_what_is_beside_it_and_takes_any_literal(
    tmp_path, monkeypatch, capsys
):
    parameters = "x = 1.5\npair = (1, 2)\nname = None\nby_floor = {1: 2.0}\nextra = []"
    parameters += "\nnotes = 'notes.txt'\nlabel = 'first'"
    code = TINY.format(name="sound", condition="True") + OWN
    write_notebook(tmp_path / "work/my {own}.ipynb", parameters, code)
    files = {"run_$1.dat": "the caller's", "work/run_$1.dat": "another", "work/notes.txt": "beside"}
    files |= {"work/helper.py": "from deeper import VALUE", "work/deeper.py": "VALUE = 7"}
    files |= {"helper.py": "VALUE = 0", "work/signal.py": "raise SystemExit"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HYBRIDLAB_DATA", "work")
    monkeypatch.setattr(runner, "checkout", lambda: tmp_path)
    settings = ["pair=[3, 4]", "name=run_$1.dat", "by_floor={2: (1, None)}", "extra=['a', 1]"]
    words = [f"--parameter={setting}" for setting in [*settings, "label=v1.a"]]
    assert cli.main(["reproduce", "work/my {own}.ipynb", *words]) == 0
    said = capsys.readouterr().err
    assert "damper/sound warns: odd" in said
    assert "damper/sound warns: it did not make damper/rare" in said
    (run,) = (tmp_path / "runs").iterdir()
    assert pd.read_csv(run / "damper/sound_table.csv")["x"].tolist() == [1.5]
    assert "a notebook of your own, `my {own}.ipynb`" in (run / "scorecard.md").read_text("utf-8")
    assert not (tmp_path / "figures").exists()
    assert (tmp_path / "work/left.txt").read_text() == "kept"
    nbformat.validate(executed := nbformat.read(run / "damper/sound.ipynb", 4))
    assert "pair = (3, 4)" in executed.cells[1].source
    assert re.search("(?s)Wall time.*shown", str(executed.cells[2].outputs))
    record = json.loads((run / "damper/sound.json").read_bytes())
    assert record["changed"]["name"] == "run_$1.dat"
    assert "diagrams.py" in record["sha256"]
    for name in ("run_$1.dat", "work/notes.txt", "work/helper.py", "work/deeper.py"):
        assert record["sha256"][Path(name).name] == sha256(files[name].encode()).hexdigest()


@pytest.mark.parametrize(
    ("default", "value", "meant"),
    [
        ("Kobe", "quake", "{}/quake"),
        ("Kobe", "quake, units=g, dt=0.02", "{}/quake, units=g, dt=0.02"),
        (["Kobe"], ["Tabas", "paper/../quake"], ["Tabas", "{}/paper/../quake"]),
        (None, {"quake": ("quake", 1)}, {"quake": ("{}/quake", 1)}),
        ("Kobe", "beside.txt", "{}/beside.txt"),  # absent there, so it fails and is not mistaken
        ("old.nc", "new.nc", "{}/new.nc"),
        ("", "paper", "{}/paper"),
        ("Kobe", "paper/", "{}/paper/"),
        *(("bundled", text, text) for text in ("paper", "v1.a", "mm/s", "0.5Hz", "~/a.txt", "")),
    ],
    ids=str,
)
def test_a_relative_path_is_the_callers_and_other_text_stays(
    tmp_path, monkeypatch, default, value, meant
):
    write_notebook(tmp_path / "work/x.ipynb", f"p = {default!r}", 'Report("studies/x")')
    (tmp_path / "paper").mkdir()
    (tmp_path / "quake").touch()
    (tmp_path / "work/beside.txt").touch()
    monkeypatch.chdir(tmp_path)
    (notebook,) = select([], ["work/x.ipynb"])
    given = notebook.anchored({"p": value})["p"]
    assert repr(given).replace(repr(str(Path.cwd() / "_"))[1:-2], "{}/") == repr(meant)


def test_a_package_beside_a_notebook_is_followed_and_a_clone_is_not(tmp_path):
    files = {"mine/__init__.py": "", "mine/laws/drum.py": "import os, shared as s", "shared.py": ""}
    for name, text in (files | {"unused.py": "", "hybridlab/lib/a.py": ""}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    code = "%time 1\nimport hybridlab as hl\nif True:\n    from mine.laws import drum, unused"
    assert set(notebooks.imported_files(code, [tmp_path])) == set(files)


def test_every_failure_gives_its_cause(tmp_path, capsys):
    causes = {
        "%nonsense 1": "cell [2]: UsageError: Line magic function `%nonsense` not found.",
        "assert x > 5": "cell [2]: AssertionError: in the line `assert x > 5`",
        "import os; os._exit(3)": "cell [2]: the process ended with status 3",
    }
    (tmp_path / "bare.txt").write_text("0.1\n-0.2\n" * 100)
    with pytest.raises(MissingOption) as missing, chdir(tmp_path):
        read_record("bare.txt")
    causes["import hybridlab as hl; hl.read_record('bare.txt')"] = str(missing.value)
    for number, code in enumerate(causes):
        write_notebook(tmp_path / f"{number}.ipynb", "x = 1", f'{code}\nReport("studies/{number}")')
    paths = map(str, tmp_path.glob("*.ipynb"))
    assert cli.main(["reproduce", *paths, "--out", str(tmp_path / "out")]) == 1
    said = capsys.readouterr().err
    for number, cause in enumerate(causes.values()):
        assert f"studies/{number} failed: {cause}\n" in said


def test_the_papers_records_drop_no_notebook_that_was_asked_for(project, external):
    code = TINY.format(name="sine", condition="True")
    write_notebook(project / "notebooks/damper/sine.ipynb", "x = 1.0", code)
    assert cli.main(["reproduce", "sound", "damper/sine_table", "--records", "paper"]) == 0
    tables = {path.relative_to(project).as_posix() for path in project.rglob("*_table.csv")}
    assert tables == {
        "figures/damper/sine_table.csv",
        "figures/damper/paper-records/sound_table.csv",
    }


def test_with_no_names_it_says_what_the_papers_records_leave_out(capsys):
    assert cli.main(["reproduce", "--records", "paper", "--list"]) == 0
    first, *listed = capsys.readouterr().out.splitlines()
    assert "Left out" in first
    assert "damper/harmonic" in first
    assert [line for line in listed if line.startswith(("buckling", "damper/harmonic"))] == []


def test_a_notebook_that_lacks_its_data_is_skipped_aloud(project, monkeypatch, capsys):
    monkeypatch.delenv("HYBRIDLAB_DATA", raising=False)
    monkeypatch.setattr("pooch.os_cache", lambda name: project)
    write_notebook(project / "mine.ipynb", "", 'Report("studies/mine")', ["needs-actuator"])
    assert cli.main(["reproduce", str(project / "mine.ipynb")]) == 0
    assert "Skipping studies/mine: it needs the actuator files" in capsys.readouterr().out


@pytest.mark.parametrize("held", ["sound.json", "sound_table.csv", "README.md"])
def test_a_file_that_cannot_be_replaced_leaves_no_mixed_folder(project, monkeypatch, capsys, held):
    code = TINY.format(name="sound", condition="True") + 'report.table(f"only_{x:g}", table, "")'
    write_notebook(project / "notebooks/damper/sound.ipynb", "x = 1.0", code)

    def replace_unless_held(source, target):  # as Windows does while a viewer has it open
        if Path(target).name == held and Path(target).is_relative_to(project / "out"):
            raise PermissionError(13, "Permission denied", str(source), None, str(target))
        os.replace(source, target)

    command = ["reproduce", "sound", "--out", str(project / "out"), "-p"]
    assert cli.main([*command, "x=2"]) == 0
    before = contents(project / "out")
    monkeypatch.setattr(Path, "replace", replace_unless_held)
    assert cli.main([*command, "x=3"]) == 1
    assert contents(project / "out") == before
    assert f"{held}: Permission denied" in capsys.readouterr().err
    assert len(list(project.glob("runs/*/damper/only_3.csv"))) == 1


def test_the_paper_edition_without_its_records_is_refused_at_once(project, monkeypatch, capsys):
    monkeypatch.setenv("HYBRIDLAB_DATA", str(project / "empty"))
    assert cli.main(["reproduce", "--records", "paper"]) == 2
    assert "hybridlab fetch" in capsys.readouterr().err


def test_the_notebooks_make_all_sixteen_figures_and_both_tables():
    made = {output for notebook in select(NOTEBOOKS, []) for output in notebook.outputs}
    items = [*(f"fig0{number}" for number in range(1, 9)), "table01"]
    assert made >= {f"{paper}/{item}" for paper in ("buckling", "damper") for item in items}


@pytest.mark.parametrize(
    "name", ["buckling/fig06", "campaign", "notebooks/buckling/campaign.ipynb"]
)
def test_a_notebook_goes_by_several_names(name):
    assert [notebook.name for notebook in select(NOTEBOOKS, [name])] == ["buckling/campaign"]


def test_values_take_the_type_of_their_default():
    settings = ["y_adm_N=1e3", "seed=2", "k1_range_Nmm=[1e4, 500000]", "design=sobol"]
    changes = assign(select(NOTEBOOKS, ["buckling/campaign"]), settings)["buckling/campaign"]
    assert repr(changes) == repr({"y_adm_N": 1000.0, "seed": 2, "k1_range_Nmm": [1e4, 5e5]})


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-p", "y_adm=1000"], "nearest is 'y_adm_N'"),
        (["-p", "y_adm_N=high"], "takes a number"),
        (["-p", "y_adm_N=1e999"], "takes a number"),
        (["-p", "seed=1.5"], "takes a whole number"),
        (["-p", "k1_range_Nmm=5"], "takes a list"),
        (["-p", "seed"], "NAME=VALUE"),
        (["damper", "-p", "y_adm_N=1000"], "unknown parameter"),
        (["--style", "absent.mplstyle"], "cannot read the style"),
        (["--style", __file__], "is not a Matplotlib style"),
        (["--vary", "y_adm=1000,1200"], "nearest is 'y_adm_N'"),
        (["--vary", "y_adm_N=1000,high"], "takes a number"),
        (["--vary", "y_adm_N=1000,"], "takes a number"),
        (["--vary", "y_adm_N=1000,1e3"], "different values"),
        (["--vary", "y_adm_N=1000,1200", "-p", "y_adm_N=900"], "both set and varied"),
        ([f"--vary={name}=1,2" for name in ("y_adm_N", "bow_mm", "ramp_s")], "two for a grid"),
        (["campaign", "--vary", "y_adm_N=1000,1200", "--seeds", "9999999999"], "at most 500"),
        (["--vary", "seed=1,2", "--seeds", "3"], "not both"),
        (["--seeds", "0"], "at least 1"),
        (["prototype", "--seeds", "2"], "no parameter seed"),
        (["buckling/fig6"], "nearest is 'buckling/fig06'"),
    ],
)
def test_bad_requests_are_refused_before_anything_runs(arguments, cause, tmp_path, capsys):
    assert cli.main(["reproduce", *arguments, "--out", str(tmp_path / "out")]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_the_list_shows_a_changed_value(capsys):
    assert cli.main(["reproduce", "-pseed=2", "buckling/fig06", "--list"]) == 0
    assert " seed=2 " in capsys.readouterr().out


def test_a_users_own_readme_is_not_replaced(tmp_path, capsys):
    (tmp_path / "README.md").write_text("# My thesis")
    assert cli.main(["reproduce", "--out", str(tmp_path)]) == 2
    assert "README.md is not a gallery" in capsys.readouterr().err


def test_a_derived_parameter_is_refused(tmp_path):
    write_notebook(tmp_path / "derived.ipynb", "a = 1\nb = 2 * a")
    with pytest.raises(InputError, match="literal"):
        read_notebook(tmp_path / "derived.ipynb")
