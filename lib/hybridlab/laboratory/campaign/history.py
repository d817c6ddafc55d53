"""A campaign's history: every entry in order, checked. A journal stores it."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from datetime import UTC, datetime
from typing import Any

import numpy as np

from hybridlab.errors import InputError, check_choice, check_count, check_number, naming
from hybridlab.kriging.estimation import LARGEST
from hybridlab.kriging.estimator import MOST_POINTS
from hybridlab.laboratory.campaign.journal import Entry, Journal
from hybridlab.learning.classifier import SOLE
from hybridlab.learning.response import PARTS, Test
from hybridlab.learning.results import Results

EVENTS = ("test", "correct", "spoil", "exclude")
OUTCOME = PARTS[:-1]  # all but the noise
SOURCE = ("labels", "units")  # what an entry keeps of the table that it came from
LONGEST_NOTE = 10_000
VERDICTS = {  # how people write `failed`
    **dict.fromkeys(("yes", "y", "true", "1", "1.0", "fail", "failed"), True),
    **dict.fromkeys(("no", "n", "false", "0", "0.0", "pass", "passed", "safe"), False),
}


def as_test(entry: Entry) -> Test:
    optional: Entry = {name: entry.get(name) for name in (*PARTS[1:], "asked", "responses")}
    return Test(entry["x"], entry["result"], entry["note"], **optional)


class History:
    """Each entry gives the whole state of one test; a later one for that test supersedes it.

    An exclusion is an entry too, but it is no test and has no number.
    """

    def __init__(self, results: Results) -> None:
        self.results = results  # as they stand after the last entry
        self.journal: Journal | None = None
        self.entries: list[Entry] = []

    def find(self, number: int) -> Test:
        """The test of this number, counted from 1."""
        if check_count("the test's number", number) > len(tests := self.results.tests):
            raise InputError(f"there is no test {number}: the campaign holds {len(tests)}")
        return tests[number - 1]

    def units(self) -> dict[str, str]:
        """The units of the inputs and the result, as far as imported tables have stated them."""
        return {name: unit for each in self.entries for name, unit in each.get("units", {}).items()}

    def add(
        self, tests: Sequence[Test], exclusions: Sequence[Test] = (), sources: Sequence[Entry] = ()
    ) -> None:
        """Record new tests, with any `SOURCE` of each, and exclusions: all of them, or none."""
        if len(self.results.tests) + len(tests) > MOST_POINTS:
            raise InputError(f"a campaign holds at most {MOST_POINTS} tests")
        if len(self.results.exclusions) + len(exclusions) > MOST_POINTS:
            raise InputError(f"a campaign holds at most {MOST_POINTS} excluded points")
        numbered = enumerate(tests, len(self.results.tests) + 1)
        entries = [self._entry("test", number, test) for number, test in numbered]
        for entry, source in zip(entries, sources, strict=False):
            entry |= _source(source)
        self._record(entries + [self._entry("exclude", None, place) for place in exclusions])

    def amend(self, event: str, number: int, test: Test) -> None:
        """Record the new state of an earlier test."""
        self._record([self._entry(event, int(number), test)])

    def replay(self, entry: Entry) -> None:
        """Take in one line of the journal."""
        for part in entry["entries"] if entry["event"] == "import" else [entry]:
            event, number = check_choice("event", part["event"], EVENTS), part["test"]
            if event in ("correct", "spoil"):
                self.find(number)
            elif event == "test" and number != (due := len(self.results.tests) + 1):
                raise InputError(f"test {number} stands where test {due} should")
            number = None if event == "exclude" else int(number)
            checked = self._entry(event, number, as_test(part))
            self._apply(checked | {"time": str(part["time"])} | _source(part))

    def _entry(self, event: str, number: int | None, test: Test) -> Entry:
        x = self.results.inputs.point(test.x)
        if not isinstance(test.note, str) or len(test.note) > LONGEST_NOTE:
            raise InputError(f"a note must be text of at most {LONGEST_NOTE} characters")
        state = {"x": x, **check_responses(test, self.results), "note": test.note}
        if test.asked is not None and (asked := self.results.inputs.point(test.asked)) != x:
            state["asked"] = asked
        time = datetime.now(UTC).isoformat(timespec="seconds")
        return {"event": event, "test": number, **state, "time": time}

    def _record(self, entries: list[Entry]) -> None:
        points = self.results.inputs.array(e["x"] for e in entries if not as_test(e).spoiled)
        for response in self.results.responses.values():
            if response.prior and response.prior.formula is not None:
                response.prior.values(points)  # where it fails, no model could be fitted again
        with self.journal.appending(entries) if self.journal and entries else nullcontext():
            for entry in entries:
                self._apply(entry)

    def _apply(self, entry: Entry) -> None:
        test = as_test(entry)
        if entry["event"] == "exclude":
            self.results.exclusions.append(test)
        elif entry["event"] == "test":
            self.results.tests.append(test)
        else:
            withdrawn = entry["event"] == "spoil" or self.find(entry["test"]).withdrawn
            self.results.amend(entry["test"], test._replace(withdrawn=withdrawn))
        self.entries.append(entry)


def _source(entry: Entry) -> Entry:
    parts = {part: entry[part] for part in SOURCE if entry.get(part)}
    return {part: {name: str(text) for name, text in parts[part].items()} for part in parts}


def headings(results: Results) -> dict[tuple[str, str], str]:
    """By response and part, its name in a table or a command: `noise`, or `clamp_noise`."""
    taken = {name.casefold() for name in results.inputs.given}  # an input may be named `noise`

    def heading(name: str, part: str) -> str:
        if part == "result":
            return name
        return f"{name}_{part}" if results.several or part in taken else part

    return {(name, part): heading(name, part) for name in results.responses for part in PARTS}


def keywords(cells: Mapping[tuple[str, str], Any]) -> dict[str, Any]:
    """The keywords of `Test` that hold these values, which are by response and part."""
    responses: dict[str, Any] = {}
    for (name, part), value in cells.items():
        if value is not None:
            responses.setdefault(name, {})[part] = value
    return responses.get(SOLE) or ({"responses": responses} if responses else {})


def read_verdict(text: str) -> bool:
    """Whether a test failed, from a table or the command line."""
    if text.strip().casefold() not in VERDICTS:
        raise InputError(f"failed must be yes or no, not {text[:40]!r}")
    return VERDICTS[text.strip().casefold()]


def check_responses(test: Test, results: Results) -> dict[str, Any]:
    """What an entry keeps of the test's outcome. Each of several responses needs one."""
    names = ", ".join(results.responses)
    if not results.several or test.spoiled:
        if test.responses is not None:
            raise InputError("this campaign has one response: give its result, not a dict")
        return _check_outcome(test)
    if any(getattr(test, part) is not None for part in PARTS):
        raise InputError(f"give the result, bound, verdict or noise of each response: {names}")
    given = {}
    for name, outcome in (test.responses or {}).items():
        check_choice("response", name, results.responses)
        parts = outcome if isinstance(outcome, Mapping) else {"result": outcome}
        given[name] = Test(test.x, **{check_choice("outcome", p, PARTS): parts[p] for p in parts})
    if missing := [name for name in results.responses if given.get(name, Test({})).spoiled]:
        raise InputError(
            f"the test at {test.x} gives nothing for {missing[0]}. Each of {names} needs a result, "
            "or a bound or verdict if the specimen failed in another way first"
        )
    checked = {}
    for name in results.responses:
        with naming(name):
            checked[name] = _check_outcome(given[name])
    return {"result": None, "responses": checked}


def _check_outcome(test: Test) -> dict[str, Any]:
    """The test's `result`, which may be None, and whichever other parts of its outcome it has."""
    outcome: dict[str, Any] = {"result": None}
    if test.result is not None:
        try:
            check_number(f"the result at {test.x}", test.result)
        except InputError as error:
            raise InputError(f"{error}; {right_call(test.result)}") from None
    for name in ("result", "at_least", "at_most", "noise"):
        if (value := getattr(test, name)) is not None:
            least = 0 if name == "noise" else -LARGEST
            outcome[name] = check_number(f"{name} at {test.x}", value, least, LARGEST)
    if test.failed is not None:
        if np.shape(test.failed) or np.asarray(test.failed).item() not in (True, False):
            raise InputError(f"failed must be True or False, not {test.failed!r}")
        outcome["failed"] = bool(test.failed)
    given = [name for name in OUTCOME if outcome.get(name) is not None]
    if len(given) > 1 and given != ["at_least", "at_most"]:
        raise InputError(f"give a result, or bounds, or failed, but not {' and '.join(given)}")
    if outcome.get("at_least", -np.inf) > outcome.get("at_most", np.inf):
        raise InputError(f"at_least, {test.at_least:g}, is above at_most, {test.at_most:g}")
    if "noise" in outcome and not given:
        raise InputError("a noise needs a result or a bound to belong to")
    return outcome


def right_call(result: Any) -> str:
    """How to record what was given in place of a number."""
    text = str(result.item() if getattr(result, "shape", None) == () else result).strip().lower()
    if text.startswith(("true", "false", "pass", "fail", "safe")):
        return "record pass or fail as failed=True or failed=False"
    if text.startswith((">", "≥", "inf")):
        return "record a result that lies above some value as at_least=that value"
    if text.startswith(("<", "≤", "-inf")):
        return "record a result that lies below some value as at_most=that value"
    return "record a bound as at_least= or at_most=, and a test with no result as spoiled"
