"""AK-HS: let a kriging model choose which test to run next."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any, Self

import numpy as np
import xarray as xr
from tqdm import tqdm

from hybridlab.arrays import Array, provenance
from hybridlab.errors import InputError, check_choice, check_count, check_number, check_positive
from hybridlab.kriging.estimator import MOST_POINTS, Kriging
from hybridlab.kriging.observations import LARGEST
from hybridlab.laboratory.campaign import summaries
from hybridlab.laboratory.campaign.history import OUTCOME, History, Test
from hybridlab.laboratory.campaign.journal import Journal
from hybridlab.laboratory.campaign.sheets import read_tests, write_tests
from hybridlab.learning import diagnosis
from hybridlab.learning.classifier import SIDES, Classifier
from hybridlab.learning.criteria import LEARNING
from hybridlab.learning.feasible import Feasible, answers, to_json
from hybridlab.learning.inputs import DESIGNS, Inputs, from_json
from hybridlab.learning.models import Models
from hybridlab.learning.planner import MOST_VALUES, Exhausted, Planner
from hybridlab.learning.testable import moved_by, still_excluded

MOST_AT_ONCE = 200
MOST_EXCLUDED_IN_A_ROW = 100  # exclusions cost no budget, so `run` needs another end to them
OPTIONS = ("initial", "design", "candidates", "learning")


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
    threshold, failure : float, str
        A test fails when its result is at the threshold, or `"below"` or `"above"` it.
    seed : int
        Draws the initial design and the candidates.
    path : str or Path, optional
        A new file for the journal, which keeps every result. `Campaign.open` resumes from it.
    initial, design : int, str
        The number of space-filling tests, and their kind: scrambled `"sobol"` or `"lhs"`.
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
        threshold: float,
        failure: str = "below",
        seed: int = 0,
        path: str | Path | None = None,
        *,
        initial: int = 10,
        design: str = "sobol",
        candidates: int = 100_000,
        learning: str = "u",
        kriging: Kriging | None = None,
        feasible: Feasible | None = None,
    ) -> None:
        self._inputs = Inputs(inputs)
        self.inputs, self.ranges = self._inputs.given, self._inputs.ranges
        self.threshold = check_number("threshold", threshold, -LARGEST, LARGEST)
        self.failure = check_choice("failure side", failure, SIDES)
        self.seed = check_count("seed", seed, 0)
        self._options: dict[str, Any] = {
            "initial": _check_size("initial", initial, MOST_POINTS),
            "design": check_choice("design", design, DESIGNS),
            "candidates": _check_size("candidates", candidates, MOST_VALUES // len(self.inputs)),
            "learning": check_choice("learning function", learning, LEARNING),
        }
        self._history = History(self._inputs)
        kriging = Kriging() if kriging is None else kriging
        self._models = Models(self._history, self.threshold, self.failure, kriging)
        self._planner = Planner(self._models, self.seed, *(self._options[key] for key in OPTIONS))
        self._asked: Array | None = np.empty((0, len(self.inputs)))  # None: in another session
        self._answered: set[int] = set()
        stored: dict[str, Any] = {"kriging": self._models.settings}
        if feasible is not None:
            points = self._planner.all_points()
            self._planner.feasible = answers(feasible, list(self.inputs), points)
            stored["feasible"] = to_json(feasible, points, self._planner.feasible)
        if path is not None:
            inputs = {"inputs": self._inputs.to_json(), "order": list(self.inputs)}
            basics = {"threshold": self.threshold, "failure": self.failure, "seed": self.seed}
            self._history.journal = Journal.create(path, inputs | basics | self._options | stored)

    @classmethod
    def open(cls, path: str | Path, *, feasible: Feasible | None = None) -> Self:
        """Resume the campaign whose journal is at `path`.

        Parameters
        ----------
        feasible : callable or str, optional
            Takes the place of the journal's own, until the campaign is opened again.
        """
        journal, entries = Journal.read(path)
        line, settings = 1, entries.pop(1)
        try:
            names = settings.get("order") or settings["inputs"]
            campaign = cls(
                {name: from_json(settings["inputs"][name]) for name in names},
                **{name: settings[name] for name in ("threshold", "failure", "seed", *OPTIONS)},
                kriging=Kriging(**settings["kriging"]),
                feasible=settings.get("feasible") if feasible is None else None,
            )
            for line in entries:
                campaign._history.replay(entries[line])
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise InputError(f"{path} is damaged at line {line}: {cause}") from None
        if feasible is not None:
            points = campaign._planner.all_points()
            campaign._planner.feasible = answers(feasible, list(campaign.inputs), points)
        campaign._history.journal, campaign._asked = journal, None
        return campaign

    def __copy__(self) -> Self:
        """A copy, shallow or deep, has its own tests and no journal."""
        return deepcopy(self)

    def __len__(self) -> int:
        """The number of tests, spoiled ones included."""
        return len(self._history.tests)

    def __repr__(self) -> str:
        fails = f"fails at or {self.failure} {self.threshold:g}"
        return f"<Campaign of {len(self)} tests over {', '.join(self.inputs)}; {fails}>"

    @property
    def population(self) -> Array:
        """The candidates, a row each: a sample of the inputs' ranges or distributions."""
        return self._planner.candidates.points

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
        chosen = self._planner.choose(count)
        self._asked, self._answered = chosen, set()
        return [dict(zip(self.inputs, point, strict=True)) for point in chosen.tolist()]

    def run(
        self,
        experiment: Callable[..., float | Mapping[str, Any]],
        budget: int,
        *,
        min_u: float | None = None,
        band_width: float | None = None,
        batch: int = 1,
        progress: bool | Callable[[], object] | None = False,
        callback: Callable[[], object] | None = None,
    ) -> str:
        """Run tests until a stopping rule holds.

        Parameters
        ----------
        experiment : callable
            Takes the inputs as keywords. It returns the result, or a dict of the keywords of
            `tell`, such as `{"at_least": 1250}` or `{"failed": True}`. `{"spoiled": True}` is a
            lost specimen, and `{"excluded": True}` a point that cannot be tested, which costs
            none of the budget. Each dict may hold a `"note"`.
        budget : int
            Stop at this number of tests, earlier and spoiled ones included.
        min_u, band_width : float, optional
            Stop when no untested candidate has a U below `min_u` (2 is usual), or when the 95 %
            band of Ω_f is no wider than `band_width` times Ω_f. Both wait until the initial
            design is done, and a failed and a safe test have been seen.
        batch : int
            The number of tests chosen at a time.
        progress : bool
            Show a progress bar. A callable given here acts as `callback`.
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
            a hundred tests have left its band wide.
        """
        budget = _check_size("budget", budget, MOST_POINTS, least=0)
        batch = _check_size("batch", batch, MOST_AT_ONCE)
        min_u = None if min_u is None else check_positive("min_u", min_u)
        band_width = None if band_width is None else check_positive("band_width", band_width)
        if callback is not None and not callable(callback):
            raise InputError(f"callback must be a function, not {callback!r}")
        callbacks = [call for call in (progress, callback) if callable(call)]  # as in release 0.1.0
        hidden = callable(progress) or not progress
        with tqdm(
            total=max(budget, len(self)), initial=len(self), unit="test", disable=hidden
        ) as bar:
            excluded = 0
            while not (rule := self._stopping_rule(budget, min_u, band_width)):
                planned = self._up_to(min(batch, budget - len(self)))
                if not planned or excluded >= MOST_EXCLUDED_IN_A_ROW:
                    rule = "exhausted"
                    cause = f"{excluded} points in a row were excluded" if planned else Exhausted(0)
                    warnings.warn(f"stopped at {len(self)} tests: {cause}", stacklevel=2)
                    break
                for x in planned:
                    before = len(self)
                    self._record(x, experiment(**x))
                    excluded = 0 if len(self) > before else excluded + 1
                    bar.update(len(self) - before)
                    for call in callbacks:
                        call()
        if diagnosis.too_few_failing(self._planner) or diagnosis.stalled(self._planner):
            warnings.warn(" ".join(self.cautions()), stacklevel=2)  # another may give the cause
        return rule

    # Recording. With a path, each call has its entry on the disk before it returns.

    def tell(
        self,
        x: Mapping[str, float],
        result: float | None = None,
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
        at_least, at_most : float, optional
            One bound or both, as for a specimen that still held at the rig's greatest load.
        noise : float, optional
            The standard deviation of this result or bound, in the units of the results.
        """
        test = Test(self._inputs.point(x), result, note, at_least, at_most, failed, noise)
        if test.spoiled:
            raise InputError(
                f"the test at {test.x} needs a finite result, at_least, at_most or failed; "
                "record a test with no result as spoiled"
            )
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
            self._amend("spoil", test, Test(old.x, None, note or old.note, asked=old.asked))

    def exclude(self, x: Mapping[str, float], note: str = "") -> None:
        """Record that the rig cannot test at `x`. No specimen is counted.

        The campaign keeps away from that point, and from those nearer to it than to a good test.
        A result told at `x` later lifts the exclusion.
        """
        self._history.add([], [Test(self._inputs.point(x), None, note)])

    def correct(
        self,
        test: int,
        result: float | None = None,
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
            The new values. `x` needs only the inputs that change.
        at_least, at_most, failed, noise : optional
            As in `tell`. A new result, bound or verdict replaces whichever the test had.
        """
        old = self._history.find(test)
        new = Test({**old.x, **(x or {})}, result, note or old.note, at_least, at_most, failed)
        if new.spoiled:
            if not x and not note and noise is None:
                raise InputError(
                    f"nothing to correct in test {test}: give a result, inputs or a note"
                )
            new = old._replace(x=new.x, note=new.note)
        noise = old.noise if noise is None else noise
        self._amend("correct", test, new._replace(noise=noise, asked=old.asked))

    def import_results(
        self, path: str | Path, *, result: str = "result", decimal: str | None = None
    ) -> int:
        """Add a table's new tests, all or none, and return their number.

        Parameters
        ----------
        path, result : str
            A CSV, text or Excel file with a column for each input, and its column of results.
            Columns named `at_least`, `at_most`, `failed` and `noise` are read as `tell` takes them.
        decimal : {",", "."}, optional
            Settles whether 1,200 is 1.2 or 1200.
        """
        tests, exclusions = read_tests(path, self._models, result, decimal)
        self._add(tests, exclusions)
        return len(tests)

    # Looking back

    def export(self, path: str | Path, planned: Iterable[Mapping[str, float]] = ()) -> None:
        """Write the tests to a new CSV file, then any `planned` ones with their results blank."""
        write_tests(path, self._history, [self._inputs.point(x) for x in planned])

    def history(self) -> list[dict[str, Any]]:
        """Every test, correction, spoiling and exclusion, in order.

        Each has `event`, `test` (None for an exclusion), `x`, `result`, `note` and `time`, and
        `at_least`, `at_most`, `failed`, `noise` and `asked` where it has any.
        """
        return deepcopy(self._history.entries)

    def classifier(self, tests: int | None = None) -> Classifier:
        """The classifier from all tests, or from the first `tests`, as they stand corrected."""
        return self._models.classifier(None if tests is None else check_count("tests", tests))

    def results(self) -> xr.Dataset:
        """The tests as they stand: `point` by input, `result`, `failed`, `spoiled` and `note`.

        `result`, `at_least`, `at_most` and `noise` are NaN where a test has none. A test is
        `undecided`, and neither failed nor safe, if its bounds span the threshold.
        """
        return summaries.results(self._models).assign_attrs(self._attrs())

    def exclusions(self) -> list[dict[str, float]]:
        """The points that are excluded, less those at which a test gave a result."""
        return [dict(place.x) for place in still_excluded(self._models)]

    def suspects(self) -> list[int]:
        """The numbers of the tests that the others contradict, as a slipped decimal point would.

        They stay in the model until they are corrected or spoiled.
        """
        return sorted(diagnosis.suspects(self._models))

    def cautions(self) -> list[str]:
        """Each reason not to rely on Ω_f as it stands, with what to do about it."""
        return diagnosis.cautions(self._planner)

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
        return summaries.convergence(self._planner, tests, sampling_error).assign_attrs(
            self._attrs()
        )

    def _up_to(self, count: int) -> list[dict[str, float]]:
        """A batch of `count` tests, or of as many as are left."""
        try:
            return self.ask_batch(count)
        except Exhausted as error:
            return self.ask_batch(error.left) if error.left else []

    def _record(self, x: dict[str, float], outcome: Any) -> None:
        """Record what the experiment of `run` returned."""
        if not isinstance(outcome, Mapping):
            try:
                return self.tell(x, outcome)
            except InputError as error:
                if np.asarray(outcome).dtype.kind in "fi" and np.isfinite(outcome).all():
                    raise
                raise InputError(f"{error}. An experiment returns these in a dict") from None
        known = (*OUTCOME, "noise", "note", "spoiled", "excluded")
        given = {check_choice("outcome", name, known): value for name, value in outcome.items()}
        spoiled, excluded = given.pop("spoiled", False), given.pop("excluded", False)
        if not spoiled and not excluded:
            return self.tell(x, **given)
        if (spoiled and excluded) or given.keys() - {"note"}:
            raise InputError(f"a spoiled or excluded point takes only a note, not {outcome}")
        return self.spoil(x, **given) if spoiled else self.exclude(x, **given)

    def _add(self, tests: Sequence[Test], exclusions: Sequence[Test] = ()) -> None:
        """Record tests. Each answers the nearest point of the last batch, if that is still open."""
        if self._asked is None and tests:  # what another session was asked can be worked out
            self._asked = self._planner.design_left()
            with suppress(InputError):
                self._asked = self._asked if len(self._asked) else self._planner.choose(1)
        tests, answered = list(tests), set(self._answered)
        if self._asked is not None and len(self._asked) and tests:
            told = self._inputs.array(test.x for test in tests)
            distances = moved_by(told, self._asked, self._inputs)
            for i in distances.min(axis=1).argsort(kind="stable"):
                if (row := int(distances[i].argmin())) not in answered:
                    asked = dict(zip(self.inputs, self._asked[row].tolist(), strict=True))
                    tests[i] = tests[i]._replace(asked=asked)
                    answered |= set() if tests[i].spoiled else {row}
        self._history.add(tests, exclusions)
        self._answered = answered

    def _stopping_rule(self, budget: int, min_u: float | None, width: float | None) -> str | None:
        if (min_u or width) and self._planner.bracketed():
            if min_u and self._planner.least_u()[1] >= min_u:
                return "min_u"
            if width:
                share = self._planner.statistics().share
                if share.estimate and share.upper - share.lower <= width * share.estimate:
                    return "band_width"
        return "budget" if len(self) >= budget else None

    def _amend(self, event: str, number: int, test: Test) -> None:
        self._history.amend(event, number, test)
        self._models.fitted.clear()

    def _attrs(self) -> dict[str, object]:
        settings = {"threshold": self.threshold, "failure": self.failure, "seed": self.seed}
        attrs = provenance("formula", **settings, **self._options)
        del attrs["evidence"]  # it is that of the experiment, which only the caller knows
        return attrs


def _check_size(name: str, value: int, most: int, least: int = 1) -> int:
    if check_count(name, value, least) > most:
        raise InputError(f"{name} must be at most {most}, not {value}")
    return int(value)
