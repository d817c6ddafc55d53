"""A campaign's tests and its convergence as xarray datasets."""

from collections.abc import Iterable

import numpy as np
import xarray as xr
from scipy.special import gammaincinv

from hybridlab.arrays import labelled
from hybridlab.errors import check_count
from hybridlab.learning.classifier import Z95
from hybridlab.learning.diagnosis import FEW_FAILING
from hybridlab.learning.models import Models
from hybridlab.learning.planner import Planner


def results(models: Models) -> xr.Dataset:
    tests, inputs = models.history.tests, models.history.inputs
    names, points = list(inputs.given), inputs.array(test.x for test in tests)
    sides = np.array([models.side(test) for test in tests], dtype=float)
    spoiled = np.array([test.spoiled for test in tests], dtype=bool)

    def numbers(name: str, label: str) -> xr.Variable:
        values = np.array([getattr(test, name) for test in tests], dtype=float)
        return labelled("test", values, "as given", label)

    data = {
        "point": labelled(("test", "input"), points, "as given", "inputs of the test"),
        "result": numbers("result", "result of the test"),
        "failed": labelled("test", sides == 1, "1", "whether the test failed"),
        "spoiled": labelled("test", spoiled, "1", "whether it gave no result"),
        "note": labelled("test", np.array([t.note for t in tests], dtype=str), "1", "note"),
        "at_least": numbers("at_least", "lower bound of a censored result"),
        "at_most": numbers("at_most", "upper bound of a censored result"),
        "noise": numbers("noise", "the result's own standard deviation"),
        "undecided": labelled("test", np.isnan(sides) & ~spoiled, "1", "bounds span the threshold"),
    }
    coords = {"test": np.arange(1, len(tests) + 1), "input": names}
    return xr.Dataset(data, coords)


def convergence(planner: Planner, tests: Iterable[int] | None, sampling_error: bool) -> xr.Dataset:
    if tests is None:
        planner.models.classifier()  # raises if there is no result yet
        held = planner.history.tests
        first = 1 + next(i for i, test in enumerate(held) if not test.spoiled)
        first = min(max(first, planner.initial), len(held))
        steps = min(len(held) - first + 1, 100 if len(held) <= 100 else 12)
        tests = np.linspace(first, len(held), steps).round().astype(int).tolist()
    counts = [check_count("tests", count) for count in tests]
    rows = []
    for count in counts:
        share, error, u = planner.statistics(count)
        lower, upper = share.lower, share.upper
        if sampling_error:
            lower, upper = max(lower - Z95 * error, 0), min(upper + Z95 * error, 1)
            if (failing := share.upper * planner.population_size) < FEW_FAILING:
                # A small count is Poisson, and its upper limit lies beyond the normal one.
                upper = min(
                    max(upper, gammaincinv(failing + 1, 0.975) / planner.population_size), 1
                )
        rows.append((share.estimate, lower, upper, u))
    names = {
        "estimate": "Ω_f",
        "lower": "Ω_f, lower bound",
        "upper": "Ω_f, upper bound",
        "min_u": "least U of an untested candidate",
    }
    columns = zip(names.items(), np.reshape(rows, (-1, len(names))).T, strict=True)
    data = {name: labelled("tests", values, "1", label) for (name, label), values in columns}
    return xr.Dataset(data, {"tests": counts})
