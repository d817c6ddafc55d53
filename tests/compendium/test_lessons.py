"""nbval runs the lessons, and notebooks/lessons/conftest.py then tries their solutions."""

import dis
import math
import re
import runpy
from collections import Counter
from itertools import pairwise
from pathlib import Path
from types import CodeType

import nbformat
import numpy as np
import pytest

import hybridlab as hl
from hybridlab.compendium.exercises import CLOSE, NOT_ATTEMPTED, NOT_YET, RIGHT, Exercises, check
from hybridlab.files import bundled

LESSONS = sorted(bundled("notebooks", "lessons").glob("*.ipynb"))
EXPLORERS = sorted(bundled("notebooks", "explore").glob("*.ipynb"))
exercises = runpy.run_path(str(Path(__file__).with_name("solutions.py")))["exercises"]
each_lesson = pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)


def test_the_lessons_are_numbered_in_order_and_each_leads_to_the_next():
    books = {path: nbformat.read(path, 4).cells for path in LESSONS}
    for number, (path, cells) in enumerate(books.items(), 1):
        assert path.name.startswith(f"{number:02}_")
        assert cells[0].source.startswith(f"# {number}. ")
    for path, following in pairwise(books):
        assert re.match(rf"\*\*Next:\*\* \[.*?\]\({following.name}\)", books[path][-1].source)
    assert books[LESSONS[-1]][-1].source.startswith("**That is the last lesson.**")


@pytest.mark.parametrize("path", LESSONS + EXPLORERS, ids=lambda path: path.stem)
def test_a_lesson_or_an_explorer_uses_only_the_public_names(path):
    # As text, so that the solutions, the prose and the code that an explorer writes count too.
    text = "\n".join(cell.source for cell in nbformat.read(path, 4).cells)
    imports = re.findall(r"(?:from|import) hybridlab\b.*", text)
    allowed = r"import hybridlab as hl$|from hybridlab\.compendium\.\S+ import [^_]"
    assert [line for line in imports if not re.match(allowed, line)] == []
    assert set() < set(re.findall(r"\bhl\.(\w+)", text)) <= set(hl.__all__)


def code_cells(path):
    return [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


@each_lesson
def test_an_exercise_shows_no_verdict_or_hint_before_it_is_tried(path):
    said = [cell.outputs for cell in code_cells(path) if cell.source.startswith("%%exercise")]
    assert len(said) == len(exercises(path)) >= 2
    assert {output.text for outputs in said for output in outputs} == {f"{NOT_ATTEMPTED}\n"}


@each_lesson
def test_every_figure_has_a_caption(path):
    for cell in code_cells(path):
        assert ("plt.show()" in cell.source) == ("caption" in cell.metadata), cell.source


def names_of(code, made, needed):
    """Add the names that a cell makes, and those that it or its functions need from elsewhere."""
    for step in dis.get_instructions(code):
        if step.opname == "STORE_NAME":
            made.add(step.argval)
        elif step.opname in ("LOAD_NAME", "LOAD_GLOBAL"):
            at_once = code.co_name.startswith("<")  # and not in a function that is called later
            if not (at_once and step.argval in made):
                needed.add(step.argval)
        elif isinstance(step.argval, CodeType):
            names_of(step.argval, made, needed)


@each_lesson
def test_any_cell_can_be_run_again_since_no_other_replaces_what_it_needs(path):
    makers, needed = Counter(), set()
    for cell in code_cells(path):
        if not cell.source.startswith("%%exercise"):
            names_of(compile(cell.source, "", "exec"), made := set(), needed)
            makers.update(made)
    assert [name for name in needed if makers[name] > 1] == []
    assert "rng" not in needed  # a second run would draw other numbers
    for exercise in exercises(path):
        names_of(compile(exercise.stub, "", "exec"), made := set(), set())
        assert not made & set(makers)  # a new cell would see the lesson's, and not the exercise's


@pytest.mark.parametrize(
    ("source", "lesson", "verdict"),
    [
        ("k = k + 1\nroot = k", {"k": 2}, RIGHT),
        ("root = 3\n2 * root", {"k": 2}, f"6\n{RIGHT}"),
        (
            "root = 3",
            {"k": 5},
            f"Another cell has changed k. The check keeps the lesson's.\n{RIGHT}",
        ),
        ("root = 3", {}, "Run the lesson's cells first"),
        ("root = None", {"k": 2}, NOT_ATTEMPTED),
        ("answer = 3", {"k": 2}, "under the name root"),
        ("root = (3", {"k": 2}, "SyntaxError: '(' was never closed\nin the line: root = (3"),
        ("def f():\n    return m\nroot = f()", {"k": 2}, "line: return m\nIf that name is the les"),
        ("def root():\n    return 3", {"k": 2}, "is a function, and should be one number"),
    ],
)
def test_an_exercises_cell_ends_in_a_sentence_however_often_it_runs(
    source, lesson, verdict, capsys
):
    course, names = Exercises(), dict(lesson)
    course.add("1.1", k=2)(lambda root: check(root, 3, "Think again."))
    course.run("1.1", "root = 3", names)
    assert names.get("root") == (3 if lesson else None)  # for the student's own cells
    for _ in range(2):
        capsys.readouterr()
        course.run("1.1", source, names)
        assert verdict in capsys.readouterr().out
    assert lesson.items() <= names.items()


def untouched(x):
    raise NotImplementedError


@pytest.mark.parametrize(
    ("answer", "expected", "options", "verdict"),
    [
        (None, 3.0, {}, NOT_ATTEMPTED),
        (..., 3.0, {}, NOT_ATTEMPTED),
        (untouched, 3.0, {"trial": lambda f: f(1)}, NOT_ATTEMPTED),
        (3.02, 3.0, {}, RIGHT),
        ([3.0], 3.0, {}, RIGHT),
        (3 + 0j, 3.0, {}, RIGHT),
        (np.sqrt, [1, 2], {"trial": lambda f: f([1, 4])}, RIGHT),
        (3.02, 3.0, {"tolerance": 1e-3}, "too high"),
        (0, 3.0, {}, "too low"),
        (0.3, 0.296, {}, CLOSE),
        (0.001, 0.00097, {}, CLOSE),
        (220, 223.4, {}, CLOSE),
        (1.4, 2.0, {"trial": np.square, "outcome": "the square"}, CLOSE),
        (1.5, 2.0, {"trial": np.square, "outcome": "the square"}, "the square is 2.25"),
        (0.301, 0.296, {}, "too high"),
        (2, 2.33, {}, "too low"),
        (1, 0.1, {"trial": lambda x: math.sqrt(1 - x)}, "too low"),
        (-3.0, 3.0, {}, "sign"),
        (3e-3, 3.0, {}, "units"),
        (6 * np.pi, 3.0, {}, "2π"),
        ([1, 2.1], [1, 2], {}, "values are off"),
        (3.0, [3, 3], {}, "is one number, and should be an array of shape (2,)"),
        (np.ones((2, 3)), np.ones((3, 2)), {}, "shape (2, 3)"),
        (np.nan, 3.0, {}, "NaN"),
        ([1, np.inf], [1, 2], {}, "infinity"),
        (-1.0, 3.0, {"trial": np.sqrt}, "NaN"),
        ("3", 3.0, {}, "real numbers"),
        (3 + 1j, 3.0, {}, "real numbers"),
        ([1, [2, 3]], [1, 2], {}, "real numbers"),
        (lambda: None, [3, 3], {"trial": lambda f: [f(), f()]}, "`return`"),
        (lambda x: 1 / x, 3.0, {"trial": lambda f: f(0)}, "ZeroDivisionError"),
        ([1, 2], 3.0, {"trial": math.sqrt, "outcome": "the root"}, "should be one number"),
        ([9], 3.0, {"trial": math.sqrt, "outcome": "the root"}, RIGHT),
        (4.0, 3.0, {"trial": np.sqrt, "outcome": "the root"}, "the root is 2 and not 3."),
    ],
)
def test_a_check_says_what_is_amiss(answer, expected, options, verdict, capsys):
    check(answer, expected, "Think again.", **options)
    said = capsys.readouterr().out
    assert verdict in said
    wrong = verdict not in (RIGHT, CLOSE, NOT_ATTEMPTED)
    assert said.startswith(NOT_YET) == said.endswith("Hint: Think again.\n") == wrong
