import re
from pathlib import Path

import numpy as np
import pytest

from hybridlab import InputError
from hybridlab.compendium.parameters import (
    NAME_OR_FILE,
    POSITIVE,
    SHARED,
    Interval,
    ListOf,
    Number,
    OneOf,
    Whole,
    check_parameters,
)

NEVER = [None, True, np.nan, np.inf, {}, [[1, 2], [3]]]


@pytest.mark.parametrize(
    ("allowed", "good", "bad"),
    [
        (POSITIVE, [1e-9, 3, np.float32(2)], [0, -1, "1", [1.0], np.ones(1)]),
        (Number(0, 1), [0, 0.5, 1], [-0.1, 1.1, [0.5]]),
        (Number(above=0, below=100), [0.1, 99.9], [0, 100]),
        (Whole(1, 5), [1, np.int64(5)], [0, 6, 2.5, [2]]),
        (OneOf("a", "b"), ["a"], ["c", ["a"], 1]),
        (OneOf(1, 2), [1, np.int64(2)], [3, "1", [1], np.array([1, 2])]),
        (NAME_OR_FILE, ["Kobe", Path("a.txt")], [["Kobe"], 3]),
        (ListOf(POSITIVE), [[1], (1, 1), np.ones(3), range(1, 3)], [1, [], [1, 0], "12"]),
        (ListOf(NAME_OR_FILE, 0, 2, distinct=True), [[], ["a", "b"]], ["a", ["a"] * 2, [*"abc"]]),
        (Interval(POSITIVE), [[1, 2]], [1, [2, 1], [1, 1], [0, 1], [1, 2, 3]]),
        (SHARED["workers"], [-1, 1, 4], [0, -2, 1.5]),
    ],
)
def test_a_range_takes_its_values_and_refuses_others_by_name(allowed, good, bad):
    for value in good:
        check_parameters({"span_mm": value}, span_mm=allowed)
    for value in bad + NEVER:
        with pytest.raises(InputError, match="span_mm"):
            check_parameters({"span_mm": value}, span_mm=allowed)


def test_only_the_named_variables_are_checked():
    variables = {"seed": 0, "seeds": [1, 2], "window": slice(3)}
    check_parameters(variables, "seed")
    with pytest.raises(InputError, match=re.escape("seeds must be a whole number")):
        check_parameters(variables, "seed seeds")
