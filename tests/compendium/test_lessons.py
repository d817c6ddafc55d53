"""nbval runs the lessons, and notebooks/lessons/conftest.py then tries their solutions."""

import ast
import math
import re
import runpy
from itertools import pairwise
from pathlib import Path

import nbformat
import numpy as np
import pytest

import hybridlab as hl
from hybridlab.compendium.exercises import CLOSE, NOT_ATTEMPTED, NOT_YET, RIGHT, check
from hybridlab.files import bundled

LESSONS = sorted(bundled("notebooks", "lessons").glob("*.ipynb"))
EXPLORERS = sorted(bundled("notebooks", "explore").glob("*.ipynb"))
exercises = runpy.run_path(str(Path(__file__).with_name("solutions.py")))["exercises"]
each_lesson = pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)

# What defines a lesson's problem, as against the results of solving it.
GIVEN = {"m", "c", "k", "dt", "time", "ranges", "threshold", "sines", "sine_force"}
GIVEN |= {"KN", "MM"}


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


@each_lesson
def test_no_check_passes_before_its_exercise_is_tried(path):
    assert len(exercises(path)) >= 2
    for exercise in exercises(path):
        assert [output.text for output in exercise.check.outputs] == [f"{NOT_ATTEMPTED}\n"]


def variables(source, use, top_level=False):
    nodes = ast.parse(source).body
    nodes = [node for node in nodes if not (top_level and isinstance(node, ast.FunctionDef))]
    found = [part for node in nodes for part in ast.walk(node)]
    names = {n.id for n in found if isinstance(n, ast.Name) and isinstance(n.ctx, use)}
    return names | {n.arg for n in found if isinstance(n, ast.arg) and use is ast.Store}


@each_lesson
def test_a_check_makes_its_own_run(path):
    """A student's trials overwrite the lesson's results, such as `u`, so a check may read none."""
    code = "\n".join(c.source for c in nbformat.read(path, 4).cells if c.cell_type == "code")
    results = variables(code, ast.Store, top_level=True) - GIVEN
    for question, stub, cell, _ in exercises(path):
        own = variables(f"{stub}\n{cell.source}", ast.Store)
        stated = set(re.findall(r"`(\w+)`", question))
        assert variables(cell.source, ast.Load) & results <= own | stated


def untouched(x):
    raise NotImplementedError


def inverse(x):
    return 1 / x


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
        (lambda: None, 3.0, {"trial": lambda f: f()}, "`return`"),
        (0, 3.0, {"trial": lambda x: 1 / x}, "ZeroDivisionError"),
        (inverse, 3.0, {"trial": lambda f: f(0)}, "in the line: return 1 / x"),
        (4.0, 3.0, {"trial": np.sqrt, "outcome": "the root"}, "the root is 2 and not 3."),
    ],
)
def test_a_check_says_what_is_amiss(answer, expected, options, verdict, capsys):
    check(answer, expected, "Think again.", **options)
    said = capsys.readouterr().out
    assert verdict in said
    wrong = verdict not in (RIGHT, CLOSE, NOT_ATTEMPTED)
    assert said.startswith(NOT_YET) == said.endswith("Hint: Think again.\n") == wrong
