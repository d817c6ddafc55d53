"""Looking back at a campaign: its tests, its convergence, and the reasons to doubt it."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import xarray as xr

from hybridlab.arrays import labelled
from hybridlab.errors import check_count
from hybridlab.learning.classifier import SOLE
from hybridlab.learning.pool import MOST_VALUES, Pool, Tails
from hybridlab.learning.response import Response, Test
from hybridlab.learning.results import Results

ENOUGH_FAILING = 100
MANY_TESTS, WIDE_BAND = 100, 0.2  # after so many, a band this wide for its share has stalled


def table_of_tests(results: Results) -> xr.Dataset:
    tests, inputs = results.tests, results.inputs
    names, points = list(inputs.given), inputs.array(test.x for test in tests)
    sides = np.array([results.side(test) for test in tests], dtype=float)
    spoiled = np.array([test.spoiled for test in tests], dtype=bool)

    def numbers(part: str, label: str) -> xr.Variable:
        rows = [[getattr(test.of(name), part) for name in results.responses] for test in tests]
        values = np.array(rows, dtype=float).reshape(len(tests), len(results.responses))
        variable = labelled(("test", "response"), values, "as given", label)
        return variable if results.several else variable.squeeze("response")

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
    several = {"response": list(results.responses)} if results.several else {}
    return xr.Dataset(data, coords | several)


def convergence(
    results: Results, pool: Pool, tests: Iterable[int] | None, sampling_error: bool
) -> xr.Dataset:
    if tests is None:
        results.classifier()  # raises if there is no result yet
        held = results.tests
        first = 1 + next(i for i, test in enumerate(held) if not test.spoiled)
        first = min(max(first, pool.initial), len(held))
        steps = min(len(held) - first + 1, 100 if len(held) <= 100 else 12)
        tests = np.linspace(first, len(held), steps).round().astype(int).tolist()
    counts = [check_count("tests", count) for count in tests]
    rows = []
    for count in counts:
        earlier = results.first(count)
        share, widened, u = pool.suited_to(earlier).statistics(earlier)
        rows.append((*(widened if sampling_error else share), u))
    names = {
        "estimate": "Ω_f",
        "lower": "Ω_f, lower bound",
        "upper": "Ω_f, upper bound",
        "min_u": "least U of an untested candidate",
    }
    columns = zip(names.items(), np.reshape(rows, (-1, len(names))).T, strict=True)
    data = {name: labelled("tests", values, "1", label) for (name, label), values in columns}
    return xr.Dataset(data, {"tests": counts})


def too_few_failing(results: Results, pool: Pool) -> str | None:
    """What to say if the initial design is done, and too few candidates fail to give a share."""
    if not results.unspoiled() or len(pool.start_left(results)):
        return None
    pool = pool.suited_to(results)
    if (failing := pool.few_failing(results)) is None:
        return None
    size, upper = pool.size, pool.statistics(results).share.upper
    if upper * size >= ENOUGH_FAILING:
        return (
            f"The model fails {failing} of the {size} candidates, but is unsure of many more: the "
            f"failed share may be up to {upper:.2g}. Run more tests."
        )
    wanted = int(float(f"{ENOUGH_FAILING * size / max(failing, 1):.1g}"))
    if failing:
        finding = f"Only {failing} of the {size} candidates fail, too few to give the failed share."
    else:
        finding = (
            f"None of the {size} candidates fails. That does not make the failed share 0: it may "
            f"be up to about {3 / size:.1g}, or more if no test has come near the failures."
        )
    if isinstance(pool, Tails) or wanted > MOST_VALUES // len(results.inputs.given):
        return finding
    return f"{finding} Import these tests into a campaign with {wanted} candidates or more."


def stalled(results: Results, pool: Pool) -> str | None:
    """What to say if many tests have left much in doubt, as the least U can at a kink."""
    if (count := len(results.unspoiled())) < MANY_TESTS:
        return None
    estimate, lower, upper = pool.suited_to(results).statistics(results).share
    if not 0 < WIDE_BAND * estimate < upper - lower:
        return None
    return (
        f"After {count} tests the failed share may still be anywhere from {lower:.2g} to "
        f"{upper:.2g}. Tests that are chosen one at a time can keep to the parts of the boundary "
        "that are known: go on in batches of ten, which spread over all that is in doubt."
    )


def left_out(results: Results) -> dict[int, str]:
    """By number, what to say of each test that the model leaves out."""
    if not results.unspoiled():
        return {}
    fit, said = results.fit(), {}
    for number, name in fit.left_out.items():
        test = results.tests[number - 1]
        mean = fit.classifier.modes[name].model.evaluate(np.array([test.point])).item()
        again = ", and the campaign asks for it again" if number in results.to_repeat() else ""
        said[number] = (
            f"Test {number} is suspect: the others predict about {mean:.4g}{_for(name)}. "
            f"The model leaves it out{again}. Correct it if it was mistyped."
        )
    return said


def cautions(results: Results, pool: Pool) -> list[str]:
    if not results.unspoiled():
        return []
    sides, said = set(map(results.side, results.tests)), []
    if len(pool.start_left(results)):
        said.append("The space-filling start is not finished, so do not rely on this yet.")
    elif not {True, False} <= sides:
        missing = "been safe" if True in sides else "failed"
        said.append(f"No test has {missing}, so do not rely on this yet.")
    if doubt := too_few_failing(results, pool) or stalled(results, pool):
        said.append(doubt)
    slips = left_out(results)
    said += slips.values()
    for number, (name, (mean, _)) in results.suspects().items():
        if number not in slips:
            response = results.responses[name]
            side = "a failure" if response.side(Test({}, mean)) else "a pass"
            numeric = not response.data(results.of(name)).observations.censored.all()
            expected = f"about {mean:.4g}" if numeric else side
            said.append(
                f"Test {number} is suspect: the others predict {expected}{_for(name)}. "
                "Check it, and correct or spoil it if it is wrong."
            )
    for name, response in results.responses.items():
        said += _readings(response, results.of(name), _for(name))
    return said


def _for(name: str) -> str:
    return "" if name == SOLE else f" for {name}"


def _readings(response: Response, tests: list[Test], which: str) -> list[str]:
    """What to say of results that may not be the numbers that they seem."""
    said = []
    counts = Counter(test.result for test in tests if test.result is not None)
    if response.coded(tests):
        said.append(f"The results{which} take only two values, so they are read as pass and fail.")
    elif len(counts) > 2:
        for end, bound in ((max(counts), "at least"), (min(counts), "at most")):
            if len({test.point for test in tests if test.result == end}) > 3:
                said.append(
                    f"{counts[end]} results{which} are exactly {end:g}. If the rig cut them off "
                    f"there, correct them to bounds: {bound} {end:g}."
                )
    return said
