"""`hybridlab lab`. tests/compendium/test_browser.py opens it in a browser."""

import re
import runpy
import shutil
from pathlib import Path

import nbformat
import pytest

from hybridlab.cli import main as cli
from hybridlab.compendium.handout import prepare
from hybridlab.files import bundled, checkout

LESSONS = sorted(bundled("notebooks", "lessons").glob("*.ipynb"))
exercises = runpy.run_path(str(checkout() / "tests/compendium/solutions.py"))["exercises"]


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    home = tmp_path_factory.mktemp("copies")
    for name, flags in (("teacher", []), ("student", ["--student"])):
        assert cli.main(["lab", "--folder", str(home / name), "--copy-only", *flags]) == 0
    return home


def sources(path, kind):
    return [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == kind]


def test_a_copy_gains_what_it_lacks_and_keeps_every_change(tmp_path, capsys):
    command = ["lab", "--folder", str(tmp_path), "--copy-only"]
    assert cli.main(command) == 0
    copied = {path.relative_to(tmp_path) for path in tmp_path.rglob("*.ipynb")}
    assert len(copied) == 1 + len(list(bundled("notebooks").glob("[!.]*/*.ipynb")))
    (tmp_path / "explore/plate.ipynb").write_text("my own")
    (tmp_path / "start.ipynb").unlink()
    assert cli.main(command) == 0
    assert (tmp_path / "explore/plate.ipynb").read_text() == "my own"
    assert (tmp_path / "start.ipynb").is_file()
    assert re.search(r" 1 added.\nKept 1 ", capsys.readouterr().out)


@pytest.mark.parametrize(
    ("code", "fails"),
    [
        ("from hybridlab.compendium.drawings.frame import draw", True),
        ("from hybridlab.compendium.style import (\n    RED,\n    MAUVE,\n)", True),
        ("from hybridlab.compendium.style import (\n    RED as r,\n)\nmauve = 1", False),
    ],
)
def test_a_copy_that_would_fail_at_its_imports_is_named(copies, tmp_path, capsys, code, fails):
    folder = shutil.copytree(copies / "teacher", tmp_path / "old")
    old = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    nbformat.write(old, folder / "damper/rths.ipynb")
    prepare(folder)
    assert bool(re.search("rths.ipynb.*will fail.*--folder", capsys.readouterr().out)) == fails
    assert sources(folder / "damper/rths.ipynb", "code") == [code]


@pytest.mark.parametrize("name", ["teacher", "student"])
def test_no_link_in_a_copy_is_dead(copies, name):
    folder, followed = copies / name, 0
    for path in folder.rglob("*.ipynb"):
        prose = re.sub(r"(?s)```.*?```|`.*?`", "", "\n".join(sources(path, "markdown")))
        for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", prose):
            target, followed = (path.parent / link).resolve(), followed + 1
            assert target.is_file(), (path, link)
            assert target.is_relative_to(folder.resolve()), (path, link)
    assert followed > 50
    assert "`docs/campaigns.md` in" in (folder / "studies/fewer_specimens.ipynb").read_text("utf-8")
    assert "\nhybridlab lab\n" in (folder / "README.md").read_text("utf-8")


@pytest.mark.parametrize("original", LESSONS, ids=lambda path: path.stem)
def test_a_students_lesson_has_all_the_code_and_no_answer(copies, original):
    path = copies / "student/lessons" / original.name
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    # nbval runs this same code on the stubs, and then on the solutions.
    assert sources(path, "code") == sources(original, "code")
    prose, whole = ("\n".join(sources(each, "markdown")) for each in (path, original))
    for exercise in exercises(original):
        assert exercise.solution not in prose
    assert "Solution" not in prose
    assert re.findall("(?m)^#+ .*", prose) == re.findall("(?m)^#+ .*", whole)
    unfolded = re.sub("(?s)<details>.*?</details>", "", prose)
    assert unfolded.count("**Predict.**") == whole.count("**Predict.**")
    assert len(exercises(copies / "teacher/lessons" / original.name)) == len(exercises(original))


def test_the_answer_to_a_prediction_is_folded(copies):
    prose = "\n".join(sources(copies / "student/lessons/03_actuator_delay.ipynb", "markdown"))
    assert re.search(r"</summary>\n\nThe vibration \*grows\*", prose)
    prose = "\n".join(sources(copies / "student/lessons/09_live_link.ipynb", "markdown"))
    assert re.search(r"(?s)</summary>\n\nIn this one run[^<]*falls as well[^<]*</details>", prose)


@pytest.mark.parametrize("inside", [".", "lessons"])
def test_a_handed_out_folder_opens_itself_and_stays_a_students(
    copies, inside, tmp_path, monkeypatch
):
    folder = shutil.copytree(copies / "student", tmp_path / "cours d'été")
    first, second = (Path("lessons", lesson.name) for lesson in LESSONS[:2])
    (folder / first).write_text("my answers")
    (folder / second).unlink()
    (folder / "start.ipynb").unlink()
    monkeypatch.chdir(folder / inside)
    assert prepare() == prepare(Path(folder.name)) == folder.resolve()
    assert "<summary>Solution" not in (prepare(Path("new")) / second).read_text("utf-8")
    assert not list(tmp_path.rglob("hybridlab-notebooks"))
    assert (folder / first).read_text() == "my answers"
    assert (folder / second).read_bytes() == (copies / "student" / second).read_bytes()


def test_solutions_are_never_passed_off_as_a_students_copy(copies, tmp_path, monkeypatch, capsys):
    for folder in (copies / "teacher", bundled("notebooks")):
        assert cli.main(["lab", "--folder", str(folder), "--copy-only", "--student"]) == 2
        assert "has lessons with their solutions" in capsys.readouterr().err
    monkeypatch.chdir(tmp_path)
    assert prepare(student=True) == tmp_path.resolve() / "hybridlab-notebooks"


def test_the_teachers_page_has_every_lesson():
    page = (checkout() / "docs/teaching.md").read_text("utf-8")
    titles = [sources(path, "markdown")[0].splitlines()[0].removeprefix("# ") for path in LESSONS]
    assert [title for title in titles if title not in page] == []


def test_only_lab_passes_unknown_options_on(capsys):
    assert cli.main(["reproduce", "--no-browser"]) == 2
    assert "--no-browser" in capsys.readouterr().err
