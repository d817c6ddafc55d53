"""What students do to a lesson, in its own kernel: see notebooks/lessons/conftest.py."""

import re
from contextlib import redirect_stdout
from io import StringIO
from itertools import pairwise
from typing import NamedTuple

import nbformat
import numpy as np

from hybridlab.compendium.exercises import NOT_YET, RIGHT

SOLUTION = re.compile(r"<details><summary>Solution</summary>\n\n```python\n(.*?)```\n\n\S", re.S)
BLANK = re.compile(r"(?m)^(\w+) = None.*|^def (\w+).*\n    raise NotImplementedError")

# Slips that a student might make, and which come close.
WRONG = {
    "1.1": ["2 * np.pi * np.sqrt(m / specimen.stiffness)"],
    "1.2": ["lambda x, force, k: np.trapezoid(force, x)"],
    "1.3": ["15 * KN"],
    "2.1": ["2 / np.sqrt(1.5e6 / 10e3)", "1 / np.sqrt(2e8 / 50)"],
    "2.2": ["0.95", "bisect(lambda r: spectral_radius(kr_alpha(r), fast) - 0.95, 0, 1)"],
    "2.3": ["bisect(lambda s: spectral_radius(kr_alpha(0.5, True, s), very_fast) - 1, 1, 2)"],
    "3.1": ["c / (0.6 * k)"],
    "3.2": ["[5, -10, 10, -5, 1]", "[3, -3, 1, 0]", "[-1, 4, -6, 4]"],
    "3.3": ["1 / (6 * 0.015)"],
    "4.1": ["brentq(lambda K: newmark(K, K) - 1200, 1, 1e4)"],
    "4.2": ["lambda *springs: np.sqrt(euler / newmark(*springs))"],
    "4.3": ["lambda *_: newmark(40, 250)", "lambda force, _: force.max()"],
    "5.1": ["15 / 300"],
    "5.2": ["1 - chance_of_failure"],
    "5.3": ["lambda X, y, length: y - krige(X, y, X, length)[0]"],
    "6.1": ["stats.norm.ppf(0.995)"],
    "6.2": ["lambda mean, std: [np.mean(mean + z * std <= 1200) for z in (1.645, 0, -1.645)]"],
    "6.3": ["10"],
    "7.1": ["lambda size, positive, negative: 4 * size * positive"],
    "7.2": ["0.95 * 12 / 4000"],
    "7.3": ["4.3 * MM / 2 + 18 / 6400", "4.3 * MM / 2"],
    "8.1": ["lambda neurons: 4 * neurons + 1"],
    "8.2": ["lambda loss, w: (loss(w | {'c': 1e-4}) - loss(w | {'c': -1e-4})) / 2e-4"],
    "8.3": ["-15 * KN * np.exp(-0.2)"],
    "9.1": ["lambda c: 100 * (1 - c) / (2 * c)", "lambda c: 50 * abs(1 - c)"],
    "9.2": [
        "lambda measured, model: np.polyfit(model, measured, 1)[0]",
        "lambda measured, model: measured.sum() / model.sum()",
        "lambda measured, model: np.linalg.norm(measured) / np.linalg.norm(model)",
    ],
    "9.3": [
        "lambda model, *histories: (twin(model, *histories)[0], 0.0)",
        "lambda model, watched, measured, own: twin(model, own, measured, own)",
        "lambda *inputs: twin(*inputs)[0]",
    ],
    "9.4": ["0.02 * 3 / 2"],
}


class Exercise(NamedTuple):
    number: str
    stub: str
    solution: str


def exercises(path):
    cells = nbformat.read(path, 4).cells
    return [
        Exercise(*found.groups(), SOLUTION.match(following.source)[1])
        for cell, following in pairwise(cells)
        if (found := re.fullmatch(r"(?s)%%exercise (\S+)\n(.*)", cell.source))
    ]


def try_solutions(path, names):
    """Among the `names` that the lesson made: spoil them, and then answer, the last first."""
    runner = names["exercises"]
    lesson = {k: v for k, v in names.items() if k[0] != "_" and k not in runner._made}
    arrays = {name: value.copy() for name, value in lesson.items() if type(value) is np.ndarray}
    floats = [name for name, value in arrays.items() if value.dtype == float]
    spoil = "".join(f"{name} *= 0.4\n" for name in floats) + " = ".join([*lesson, "abs", "None"])

    def said(number, source):
        with redirect_stdout(StringIO()) as printed:
            runner.run(number, source, names)
        return printed.getvalue()

    for number, stub, solution in reversed(exercises(path)):
        blank = BLANK.search(stub)
        answer = blank[1] or blank[2]
        assert f"under the name {answer}" in said(number, spoil)
        verdict = said(number, stub.replace(blank[0], solution))
        assert verdict.endswith(f"{RIGHT}\n"), verdict
        assert "has changed" not in verdict
        names["_right"] = names[answer]
        if blank[2]:
            assert "needs a `return`" in said(number, f"def {answer}(*_):\n    pass")
        for wrong in WRONG[number]:
            verdict = said(number, f"{answer} = {wrong.replace(answer, '_right')}")
            assert verdict.startswith(NOT_YET), (wrong, verdict)
            assert "Hint" in verdict, (wrong, verdict)
            assert not re.search("NameError|TypeError", verdict), (wrong, verdict)
    replaced = [name for name, value in lesson.items() if names[name] is not value]
    assert not replaced, replaced
    assert "abs" not in names
    for name in floats:
        np.testing.assert_array_equal(names[name], arrays[name], name)
