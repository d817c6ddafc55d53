"""`Campaign`: the loop of learning/loop.py, with a journal, tables and checks around it."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any, Self

import numpy as np
import xarray as xr
from scipy.spatial.distance import cdist
from tqdm import tqdm

from hybridlab.arrays import Array, provenance
from hybridlab.errors import (
    InputError,
    check_choice,
    check_count,
    check_positive,
    naming,
    printable,
    warn,
)
from hybridlab.kriging.estimator import MOST_POINTS, Kriging
from hybridlab.laboratory.campaign import journal, summaries
from hybridlab.laboratory.campaign.history import History
from hybridlab.laboratory.campaign.journal import Entry, Journal
from hybridlab.laboratory.campaign.sheets import read_tests, write_tests
from hybridlab.learning.classifier import SOLE, Classifier, by_response
from hybridlab.learning.feasible import Feasible, find_limits
from hybridlab.learning.inputs import DESIGNS, Inputs, Stock
from hybridlab.learning.loop import LEARNING, Stop, learn
from hybridlab.learning.pool import MOST_VALUES, Pool
from hybridlab.learning.prior import Formula, Prior
from hybridlab.learning.response import KEPT, PARTS, Test
from hybridlab.learning.results import Results

Priors = Formula | Mapping[str, Formula]

START, START_WITH_PRIOR = 10, 3  # tests
MOST_AT_ONCE = 200
MOST_EXCLUDED_IN_A_ROW = 100  # exclusions cost no budget, so `run` needs another end to them
OPTIONS = ("initial", "design", "candidates", "learning")
NONE_LEFT = "all others have been tested, or cannot be"


class Campaign:
    """A series of tests that seeks the boundary between safe and failed.

    The first tests fill the ranges. Each later one is the candidate about which the model of the
    results so far has most to learn. What is asked depends only on the settings and those results.
    Inputs and results may have any units, and the threshold has those of the results.

    Parameters
    ----------
    inputs : dict
        By name, the (lower, upper) bounds of each input, its `Stock` of sizes, or its frozen
        `scipy.stats` distribution. The inputs are taken as independent.
    threshold, failure : float and str, or dicts
        A test fails when its result is at the threshold, or `"below"` or `"above"` it. For several
        responses give a threshold for each, by name, and one side for all or one for each. A test
        then fails if any response does.
    seed : int
        Draws the initial design and the candidates.
    path : str or Path, optional
        A new file for the journal, which keeps every result. `Campaign.open` resumes from it.
    initial, design : int, str
        The number of space-filling tests, and their kind: scrambled `"sobol"` or `"lhs"`.
        They are 10 unless given, or 3 if every response has a prior.
    candidates : int
        The size of the population among which tests are chosen, and over which Ω_f is measured.
    learning : {"u", "feasibility"}
        `"u"` takes the least U = |μ − threshold| / σ, which is the paper's Eq. 9;
        `"feasibility"` takes the greatest expected feasibility.
    kriging : Kriging, optional
        The model to fit; `Kriging()` unless given.
    feasible : callable or str, optional
        True where the rig can test: a function that takes the inputs as keywords, or a condition
        such as `"k1 <= 600 or k2 >= 300"`. Ω_f still covers the whole of the ranges.
    prior : callable or str, optional
        A formula for the response, which the tests then correct: a function that takes the inputs
        as keywords, an expression of them, `"newmark_load"` or `"exact_load"`. For several
        responses, a dict of those that have one.

    Attributes
    ----------
    ranges : dict
        The bounds of each input. Those of an unbounded distribution leave out its far tails.

    Examples
    --------
    >>> import hybridlab as hl
    >>> springs = {"k1": (10, 1000), "k2": (20, 1200)}  # N·m/rad
    >>> campaign = hl.Campaign(springs, threshold=1200, failure="below", candidates=2000)
    >>> x = campaign.ask()
    >>> campaign.tell(x, hl.newmark_load(**x))  # one test by hand, and then the rest
    >>> campaign.run(hl.newmark_load, budget=12)
    'budget'
    >>> campaign.classifier().predict([[50, 50], [500, 500]])
    array([ True, False])
    """

    def __init__(
        self,
        inputs: Mapping[str, Any],
        threshold: float | Mapping[str, float],
        failure: str | Mapping[str, str] = "below",
        seed: int = 0,
        path: str | Path | None = None,
        *,
        initial: int | None = None,
        design: str = "sobol",
        candidates: int = 100_000,
        learning: str = "u",
        kriging: Kriging | None = None,
        feasible: Feasible | None = None,
        prior: Priors | None = None,
    ) -> None:
        self._inputs = Inputs(inputs)
        self.inputs, self.ranges = self._inputs.given, self._inputs.ranges
        self._results = Results(self._inputs, threshold, failure, kriging)
        responses = self._results.responses
        thresholds = {name: response.threshold for name, response in responses.items()}
        sides = {name: response.failure for name, response in responses.items()}
        self.threshold: Any = thresholds.get(SOLE, thresholds)
        self.failure: Any = sides.get(SOLE, sides)
        priors = by_response("prior", prior, list(responses))
        priors = {name: formula for name, formula in priors.items() if formula is not None}
        if initial is None:
            initial = START_WITH_PRIOR if len(priors) == len(responses) else START
        self.seed = check_count("seed", seed, 0)
        self._options: dict[str, Any] = {
            "initial": _check_size("initial", initial, MOST_POINTS),
            "design": check_choice("design", design, DESIGNS),
            "candidates": _check_size("candidates", candidates, MOST_VALUES // len(self.inputs)),
            "learning": check_choice("learning function", learning, LEARNING),
        }
        self._pool = Pool(self._inputs, self.seed, int(initial), design, size=int(candidates))
        self._history = History(self._results)
        self._asked: Array | None = np.empty((0, len(self.inputs)))  # None: before it was opened
        self._answered: set[int] = set()
        self._reported: set[int] = set()  # the tests that the user has been told are left out
        self._lost_limits = ""  # why the journal's `feasible` cannot be used
        settings: Entry = {
            "inputs": {name: journal.input_to_json(value) for name, value in self.inputs.items()},
            "order": list(self.inputs),
            **self._settings(),
            "kriging": next(iter(responses.values())).settings,
        }
        if self._results.several:
            settings["responses"] = list(responses)  # their order, as for the inputs
        if priors:
            settings["prior"] = self._set_priors(priors)
        if feasible is not None:
            self._set_limits(feasible)
            is_text = isinstance(feasible, str)
            settings["feasible"] = feasible if is_text else journal.limits_to_json(self._pool)
        if path is not None:
            self._history.journal = Journal.create(path, settings)

    @classmethod
    def open(
        cls, path: str | Path, *, feasible: Feasible | None = None, prior: Priors | None = None
    ) -> Self:
        """Resume the campaign whose journal is at `path`.

        Parameters
        ----------
        feasible, prior : callable or str, optional
            Each takes the place of the journal's own, until the campaign is opened again. A prior
            that is a function of your own must be given again before a model can be fitted.
        """
        file, entries = Journal.read(path)
        line, settings = 1, entries.pop(1)
        try:
            names = settings.get("order") or settings["inputs"]
            if "responses" in settings:
                settings["threshold"] = {n: settings["threshold"][n] for n in settings["responses"]}
            campaign = cls(
                {name: journal.input_from_json(settings["inputs"][name]) for name in names},
                **{name: settings[name] for name in ("threshold", "failure", "seed", *OPTIONS)},
                kriging=Kriging(**settings["kriging"]),
            )
            responses = list(campaign._results.responses)
            priors = by_response("prior", settings.get("prior"), responses)
            for line in entries:
                campaign._history.replay(entries[line])
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise InputError(f"{path} is damaged at line {line}: {cause}") from None
        campaign._set_priors(priors | by_response("prior", prior, responses))
        if feasible is not None:
            campaign._set_limits(feasible)
        elif (stored := settings.get("feasible")) is not None:
            campaign._restore_limits(stored)
        campaign._history.journal, campaign._asked = file, None
        return campaign

    def __copy__(self) -> Self:
        """A copy, shallow or deep, has its own tests and no journal."""
        return deepcopy(self)

    def __len__(self) -> int:
        """The number of tests, spoiled ones included."""
        return len(self._results.tests)

    def __repr__(self) -> str:
        fails = "fails " + " or ".join(
            f"{'' if name == SOLE else f'with {name} '}at or {each.failure} {each.threshold:g}"
            for name, each in self._results.responses.items()
        )
        return printable(f"<Campaign of {len(self)} tests over {', '.join(self.inputs)}; {fails}>")

    @property
    def population(self) -> Array:
        """The candidates, a row each: a sample of the inputs' ranges or distributions."""
        return self._pool.population

    # Asking

    def ask(self) -> dict[str, float]:
        """The inputs of the next test, by name. They stay the same until something is recorded.

        The next test that is told answers them, wherever it was really run. When no useful
        setting is left, this raises `InputError`.
        """
        return self.ask_batch(1)[0]

    def ask_batch(self, count: int) -> list[dict[str, float]]:
        """The inputs of `count` tests to prepare at once: that of `ask`, then well-spread ones."""
        count = _check_size("the size of a batch", count, MOST_AT_ONCE)
        chosen = next(self._learn(Stop(len(self) + count), count), [])
        if len(chosen) < count:
            left = f"only {len(chosen)} useful settings are" if chosen else "no useful setting is"
            raise InputError(f"{left} left: {NONE_LEFT}")
        self._report_slips()
        return chosen

    def run(
        self,
        experiment: Callable[..., float | Mapping[str, Any]],
        budget: int,
        *,
        min_u: float | None = None,
        band_width: float | None = None,
        batch: int = 1,
        progress: bool = False,
        callback: Callable[[], object] | None = None,
    ) -> str:
        """Run tests until a stopping rule holds.

        Parameters
        ----------
        experiment : callable
            Takes the inputs as keywords. It returns the result, or a dict of the keywords of
            `tell`, such as `{"at_least": 1250}` or `{"failed": True}`. `{"spoiled": True}` is a
            lost specimen, and `{"excluded": True}` a point that cannot be tested, which costs
            none of the budget. Each dict may hold a `"note"`. With several responses it returns
            the dict by their names that `tell` takes.
        budget : int
            Stop at this number of tests, earlier and spoiled ones included.
        min_u, band_width : float, optional
            Stop when no untested candidate has a U below `min_u` (2 is usual), or when the 95 %
            band of Ω_f is no wider than `band_width` times Ω_f. Both wait until the initial
            design is done, and a failed and a safe test have been seen.
        batch : int
            The number of tests chosen at a time.
        progress : bool
            Show a progress bar.
        callback : callable, optional
            Called with no arguments after each result is recorded.

        Returns
        -------
        {"budget", "min_u", "band_width", "exhausted"}
            The rule that stopped the run; the last means that no useful setting is left.

        Warns
        -----
        UserWarning
            If no useful setting is left, too few candidates fail for Ω_f to mean anything, or
            a hundred tests have left its band wide. Also if the model leaves out a slip.
        """
        budget = _check_size("budget", budget, MOST_POINTS, least=0)
        batch = _check_size("batch", batch, MOST_AT_ONCE)
        min_u = None if min_u is None else check_positive("min_u", min_u)
        band_width = None if band_width is None else check_positive("band_width", band_width)
        if callback is not None and not callable(callback):
            raise InputError(f"callback must be a function, not {callback!r}")
        if callable(progress):
            raise InputError("progress must be True or False: give a function as callback=")
        stop, excluded = Stop(budget, min_u, band_width), 0
        total = max(budget, len(self))
        with tqdm(total=total, initial=len(self), unit="test", disable=not progress) as bar:
            for planned in self._learn(stop, batch):
                for x in planned:
                    before = len(self)
                    self._record(x, experiment(**x))
                    excluded = 0 if len(self) > before else excluded + 1
                    bar.update(len(self) - before)
                    if callback:
                        callback()
                if excluded >= MOST_EXCLUDED_IN_A_ROW:
                    break
        state = self._results, self._pool
        if not (rule := stop.rule(*state)):
            cause = f"no useful setting is left: {NONE_LEFT}"
            if excluded >= MOST_EXCLUDED_IN_A_ROW:
                cause = f"{excluded} points in a row were excluded"
            warn(f"stopped at {len(self)} tests: {cause}")
        if summaries.too_few_failing(*state) or summaries.stalled(*state):
            warn(" ".join(self.cautions()))  # another may give the cause
        self._report_slips()
        return rule or "exhausted"

    # Recording. With a path, each call has its entry on the disk before it returns.

    def tell(
        self,
        x: Mapping[str, float],
        result: float | Mapping[str, Any] | None = None,
        note: str = "",
        *,
        at_least: float | None = None,
        at_most: float | None = None,
        failed: bool | None = None,
        noise: float | None = None,
    ) -> None:
        """Record what a test gave: its `result`, or bounds on it, or just whether it `failed`.

        Parameters
        ----------
        x : dict
            The inputs at which the test was really run, whether or not they are those asked.
            They may lie a little outside the ranges. Further out is refused as a slip of units.
        result : float or dict, optional
            With several responses, a dict by their names. Each value is a number, or a dict of
            these keywords: `{"buckling": 1310, "clamp": {"at_least": 1310}}`.
        at_least, at_most : float, optional
            One bound or both, as for a specimen that still held at the rig's greatest load.
        noise : float, optional
            The standard deviation of this result or bound, in the units of the results.
        """
        test = _test(self._inputs.point(x), result, note, at_least, at_most, failed, noise)
        if test.spoiled:
            raise InputError(
                f"the test at {test.x} needs a finite result, at_least, at_most or failed; "
                "record a test with no result as spoiled"
            )
        self._inputs.check_near(test.x)
        self._add([test])

    def spoil(self, test: int | Mapping[str, float], note: str = "") -> None:
        """Record that a test gave no usable result. It still counts towards the budget.

        The point may be asked for once more. After a second loss the campaign keeps away from it.

        Parameters
        ----------
        test : int or dict
            The number of an earlier test, from 1, or the inputs at which a specimen was lost.
        """
        if isinstance(test, Mapping):
            self._add([Test(self._inputs.point(test), None, note)])
        else:
            old = self._history.find(test)
            self._history.amend("spoil", test, Test(old.x, None, note or old.note, asked=old.asked))

    def exclude(self, x: Mapping[str, float], note: str = "") -> None:
        """Record that the rig cannot test at `x`. No specimen is counted.

        The campaign keeps away from that point, and from those nearer to it than to a good test.
        A result told at `x` later lifts the exclusion.
        """
        self._history.add([], [Test(self._inputs.point(x), None, note)])

    def correct(
        self,
        test: int,
        result: float | Mapping[str, Any] | None = None,
        x: Mapping[str, float] | None = None,
        note: str = "",
        *,
        at_least: float | None = None,
        at_most: float | None = None,
        failed: bool | None = None,
        noise: float | None = None,
    ) -> None:
        """Correct an earlier test. `history` keeps its old values.

        Parameters
        ----------
        test : int
            Its number, from 1.
        result, x, note : float, dict and str, optional
            The new values. `x` needs only the inputs that change, and `result` only such responses.
        at_least, at_most, failed, noise : optional
            As in `tell`. A new result, bound or verdict replaces whichever the test had.
        """
        old = self._history.find(test)
        if isinstance(result, Mapping):
            before = old.responses or {}
            result = before | {n: _corrected(before.get(n, {}), new) for n, new in result.items()}
        new = _test({**old.x, **(x or {})}, result, note or old.note, at_least, at_most, failed)
        if new.spoiled:
            if not x and not note and noise is None:
                raise InputError(
                    f"nothing to correct in test {test}: give a result, inputs or a note"
                )
            new = old._replace(x=new.x, note=new.note)
        noise = old.noise if noise is None else noise
        self._inputs.check_near({name: self._inputs.point(new.x)[name] for name in x or {}})
        self._history.amend("correct", test, new._replace(noise=noise, asked=old.asked))

    def import_results(
        self, path: str | Path, *, result: str = "result", decimal: str | None = None
    ) -> int:
        """Add a table's new tests, all or none, and return their number.

        Parameters
        ----------
        path, result : str
            A CSV, text or Excel file with a column for each input, and its column of results.
            Columns named `at_least`, `at_most`, `failed` and `noise` are read as `tell` takes them.
            Several responses have their own, such as `clamp` and `clamp_at_least`.
            The first table to state a column's unit fixes it, and later ones are converted to it.
        decimal : {",", "."}, optional
            Settles whether 1,200 is 1.2 or 1200.
        """
        rows, exclusions, units = read_tests(path, self._history, result, decimal)
        sources = [{"labels": row.labels, "units": units} for row in rows]
        self._add([row.test for row in rows], exclusions, sources)
        return len(rows)

    # Looking back

    def export(self, path: str | Path, planned: Iterable[Mapping[str, float]] = ()) -> None:
        """Write the tests to a new CSV file, then any `planned` ones with their results blank."""
        write_tests(path, self._results, [self._inputs.point(x) for x in planned])

    def history(self) -> list[dict[str, Any]]:
        """Every test, correction, spoiling and exclusion, in order.

        Each has `event`, `test` (None for an exclusion), `x`, `result`, `note` and `time`, and
        `at_least`, `at_most`, `failed`, `noise` and `asked` where it has any. An imported test
        also has its table's `labels` and `units`. Several responses are under `responses`.
        """
        return deepcopy(self._history.entries)

    def classifier(self, tests: int | None = None) -> Classifier:
        """The classifier from all tests, or from the first `tests`, as they stand corrected."""
        if tests is not None:
            return self._results.first(check_count("tests", tests)).classifier()
        classifier = self._results.classifier()
        self._report_slips()
        return classifier

    def results(self) -> xr.Dataset:
        """The tests as they stand: `point` by input, `result`, `failed`, `spoiled` and `note`.

        `result`, `at_least`, `at_most` and `noise` are NaN where a test has none. A test is
        `undecided`, and neither failed nor safe, if its bounds span the threshold. Several
        responses give those four a dimension `response`.
        """
        return summaries.table_of_tests(self._results).assign_attrs(self._attrs())

    def exclusions(self) -> list[dict[str, float]]:
        """The points that are excluded, less those at which a test gave a result."""
        return [dict(place.x) for place in self._results.still_excluded()]

    def suspects(self) -> list[int]:
        """The numbers of the tests that the others contradict, as a slipped decimal point would.

        The model leaves one out, and the campaign asks for it again, if it is the only one and a
        slipped decimal point, unit or sign explains it. Others stay in.
        """
        return list(self._results.suspects())

    def cautions(self) -> list[str]:
        """Each reason not to rely on Ω_f as it stands, with what to do about it."""
        return summaries.cautions(self._results, self._pool)

    def convergence(
        self, tests: Iterable[int] | None = None, *, sampling_error: bool = True
    ) -> xr.Dataset:
        """How Ω_f, the failed share of the population, changed as tests were added.

        Parameters
        ----------
        tests : iterable of int, optional
            The numbers of tests; by default all from the initial design on, thinned if many.
        sampling_error : bool
            Widen the paper's band, the shares that fail by μ ± 1.96 σ, by the sampling error.

        Returns
        -------
        xarray.Dataset
            Along `tests`: the `estimate`, its 95 % band `lower` and `upper`, and `min_u`.
        """
        shares = summaries.convergence(self._results, self._pool, tests, sampling_error)
        return shares.assign_attrs(self._attrs())

    def _learn(self, stop: Stop, batch: int) -> Iterator[list[dict[str, float]]]:
        """The loop's points by name. Each batch is remembered, for the tests that answer it."""
        if self._lost_limits:
            raise InputError(
                f"the rig's limits are not known, as the journal's cannot be used "
                f"({self._lost_limits}): give them again, as Campaign.open(path, feasible=...)"
            )
        for chosen in learn(self._results, self._pool, stop, batch, self._options["learning"]):
            self._asked, self._answered = chosen, set()
            yield [dict(zip(self.inputs, point, strict=True)) for point in chosen.tolist()]

    def _set_priors(self, priors: dict[str, Any]) -> dict[str, str | None]:
        """Give the responses these formulas, and return what a journal can keep of each."""
        names, texts = list(self.inputs), {}
        for name, formula in priors.items():
            response = self._results.responses[name]
            if formula is None:
                response.prior = Prior(None, names)
            else:
                response.prior = Prior.over(self.population, formula, names, response.threshold)
                if tails := self._pool.tails:  # or it might fail when specimens have been spent
                    with naming("in the far tails, where a rare failure is sought"):
                        response.prior.values(tails.population)
            texts[name] = response.prior.text
        return texts

    def _set_limits(self, feasible: Feasible) -> None:
        for pool in filter(None, (self._pool, self._pool.tails)):
            pool.limits = find_limits(feasible, list(self.inputs), pool.drawn(), self.seed)

    def _restore_limits(self, stored: Any) -> None:
        """A journal whose limits cannot be used still opens and records, but asks for nothing."""
        try:
            if isinstance(stored, str):
                self._set_limits(stored)
            else:
                journal.limits_from_json(stored, self._pool)
        except (KeyError, TypeError, ValueError) as error:
            self._lost_limits = str(error)

    def _report_slips(self) -> None:
        """Say once of each test that the model leaves it out. This fits no model by itself."""
        if not self._results.fitted():
            return
        for number, message in summaries.left_out(self._results).items():
            if number not in self._reported:
                self._reported.add(number)
                warn(message)

    def _record(self, x: dict[str, float], outcome: Any) -> None:
        """Record what the experiment of `run` returned."""
        if not isinstance(outcome, Mapping):
            try:
                return self.tell(x, outcome)
            except InputError as error:
                if np.asarray(outcome).dtype.kind in "fi" and np.isfinite(outcome).all():
                    raise
                raise InputError(f"{error}. An experiment returns these in a dict") from None
        several = self._results.several
        known = (*(self._results.responses if several else PARTS), "note", "spoiled", "excluded")
        given = {check_choice("outcome", name, known): value for name, value in outcome.items()}
        spoiled, excluded = given.pop("spoiled", False), given.pop("excluded", False)
        if not spoiled and not excluded:
            note = given.pop("note", "")
            return self.tell(x, given, note) if several else self.tell(x, note=note, **given)
        if (spoiled and excluded) or given.keys() - {"note"}:
            raise InputError(f"a spoiled or excluded point takes only a note, not {outcome}")
        return self.spoil(x, **given) if spoiled else self.exclude(x, **given)

    def _add(
        self, tests: Sequence[Test], exclusions: Sequence[Test] = (), sources: Sequence[Entry] = ()
    ) -> None:
        """Record tests. Each answers the nearest point of the last batch, if that is still open."""
        if self._asked is None and tests and not self._lost_limits:
            # What was asked before the journal was opened can be worked out.
            self._asked = self._pool.start_left(self._results)
            with suppress(InputError):  # a model that cannot be fitted must not cost a result
                if not len(self._asked):
                    next(self._learn(Stop(len(self) + 1), 1), None)
        tests, answered = list(tests), set(self._answered)
        if self._asked is not None and len(self._asked) and tests:
            distances = self._moved_by(self._inputs.array(test.x for test in tests), self._asked)
            for i in distances.min(axis=1).argsort(kind="stable"):
                if (row := int(distances[i].argmin())) not in answered:
                    asked = dict(zip(self.inputs, self._asked[row].tolist(), strict=True))
                    tests[i] = tests[i]._replace(asked=asked)
                    answered |= set() if tests[i].spoiled else {row}
        self._history.add(tests, exclusions, sources)
        self._answered = answered

    def _moved_by(self, told: Array, asked: Array) -> Array:
        """How far each test is from each point asked, with a reward for each input that it kept.

        A test with one input moved to another size may come nearer to a point that it was not for.
        """
        told, asked = self._inputs.relative(told), self._inputs.relative(asked)
        distances = cdist(told, asked)
        for i, value in enumerate(self.inputs.values()):
            if not isinstance(value, Stock):
                distances -= np.abs(told[:, i, None] - asked[:, i]) < KEPT
        return distances

    def _settings(self) -> dict[str, Any]:
        basics = {"threshold": self.threshold, "failure": self.failure, "seed": self.seed}
        return basics | self._options

    def _attrs(self) -> dict[str, object]:
        # A netCDF attribute cannot be a dict, as several responses' thresholds are.
        plain = {
            k: json.dumps(v) if isinstance(v, dict) else v for k, v in self._settings().items()
        }
        attrs = provenance("formula", **plain)
        del attrs["evidence"]  # it is that of the experiment, which only the caller knows
        return attrs


def _test(x: dict[str, float], result: Any, *others: Any) -> Test:
    """A test, whose result is a dict where there are several responses."""
    if isinstance(result, Mapping):
        return Test(x, None, *others)._replace(responses=dict(result))
    return Test(x, result, *others)


def _corrected(old: dict[str, Any], new: Any) -> dict[str, Any]:
    """One response's outcome. As for a sole one, its noise and the rest change separately."""
    parts = dict(new) if isinstance(new, Mapping) else {"result": new}
    return (old if parts.keys() == {"noise"} else {"noise": old.get("noise")}) | parts


def _check_size(name: str, value: int, most: int, least: int = 1) -> int:
    if check_count(name, value, least) > most:
        raise InputError(f"{name} must be at most {most}, not {value}")
    return int(value)
