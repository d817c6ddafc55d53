"""`hybridlab campaign`: a campaign with no Python. Heavy imports wait until a command runs."""

import math
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click import Choice, argument, option

from hybridlab.errors import InputError, check_choice, printable

if TYPE_CHECKING:
    from hybridlab.laboratory.campaign.campaign import Campaign

PICTURES = (".png", ".pdf", ".svg")
journal = argument("file", type=Path)


@click.group("campaign")
@click.pass_context
def campaign_command(context: click.Context) -> None:
    """Plan and record a laboratory's tests.

    FILE is the campaign's journal. For example:

    \b
    hybridlab campaign new plate.jsonl k1=10:1000 k2=20:1200 --threshold 1200 --failure below
    hybridlab campaign next plate.jsonl
    hybridlab campaign add plate.jsonl k1=415 k2=1150 result=1498
    hybridlab campaign status plate.jsonl --plot plate.png
    """
    context.with_resource(warnings.catch_warnings())
    warnings.showwarning = lambda message, *_: _say(f"Warning: {message}", err=True)


@campaign_command.command("new")
@journal
@argument("inputs", nargs=-1, required=True, metavar="NAME=LOW:HIGH...")
@option("--threshold", required=True, multiple=True, metavar="NUMBER", help="Where a test fails.")
@option("--failure", required=True, multiple=True, metavar="below|above", help="The failing side.")
@option("--prior", multiple=True, metavar="FORMULA", help="An expression, or newmark_load.")
@option("--feasible", metavar="CONDITION", help='Where the rig can test: "k1 <= 600 or k2 >= 300".')
@option("--initial", type=int, help="The number of space-filling tests at the start.")
@option("--candidates", type=int, help="The number of points among which tests are chosen.")
@option("--learning", type=Choice(["u", "feasibility"]), help="The learning function.")
@option("--seed", type=int)
def _new(file: Path, inputs: Sequence[str], threshold: Sequence[str], **given: Any) -> None:
    """Start a campaign.

    Give each input's range, its stock sizes as in k2=stock:100:400:1000, or a SciPy distribution
    with its parameters, as in m=norm:1:0.05.

    For several responses, name each: --threshold buckling=1200 --threshold clamp=900. A prior is
    then named too, and so are the sides if they differ.
    """
    from hybridlab.laboratory.campaign.campaign import Campaign

    ranges = {name: _input(name, text) for name, text in _pairs(inputs).items()}
    if several := any("=" in word for word in threshold):
        limit: Any = {n: _number(f"the threshold of {n}", t) for n, t in _pairs(threshold).items()}
    else:
        limit = _number("the threshold", _only("--threshold", threshold))
    for name in ("failure", "prior"):
        if several and any("=" in word for word in given[name]):
            given[name] = _pairs(given[name], str.partition)
        else:
            given[name] = _only(f"--{name}", given[name]) if given[name] else None
    settings = {name: value for name, value in given.items() if value is not None}
    Campaign(ranges, limit, path=file, **settings)
    _say(f"Created {file}. `hybridlab campaign next` gives its first test.")


@campaign_command.command("next")
@journal
@option("--count", type=int, default=1, help="Plan several well-spread tests at once.")
@option("--csv", type=Path, metavar="NEW", help="Also write them to a table, to be filled in.")
def _next(file: Path, count: int, csv: Path | None) -> None:
    """Show the next test to run."""
    campaign = _open(file)
    planned = campaign.ask_batch(count)
    if csv:
        campaign.export(csv, planned)
    for x in planned:
        _say(" ".join(f"{name}={_rounded(campaign, name, value)}" for name, value in x.items()))


@campaign_command.command("add")
@journal
@argument("values", nargs=-1, metavar="[NAME=VALUE]...")
@option("--spoiled", is_flag=True, help="The specimen gave no sound result.")
@option("--excluded", is_flag=True, help="The rig cannot test here; no specimen was used.")
@option("--test", "number", type=int, metavar="N", help="Correct or spoil this earlier test.")
@option("--note", default="", help="Any remark.")
@option("--table", type=Path, metavar="TABLE", help="Import a CSV, text or Excel table.")
@option("--result-column", "result", default="result", metavar="NAME", help="The table's results.")
@option("--decimal", type=Choice([".", ","]), help="The table's decimal mark, if it is unclear.")
def _add(
    file: Path,
    values: Sequence[str],
    spoiled: bool,
    excluded: bool,
    number: int | None,
    note: str,
    table: Path | None,
    **options: Any,
) -> None:
    """Record a test, a correction, an excluded point or a table.

    Give each input as it was tested, and one of these, with noise=SD if it has its own:

    \b
    result=VALUE
    at_least=VALUE, at_most=VALUE or both, for a result known only by a bound
    failed=yes or failed=no

    Several responses go by their names: buckling=1310 clamp_at_least=1310.
    """
    campaign = _open(file)
    if table:
        if values or spoiled or excluded or note or number is not None:
            raise InputError("give a table or one test, not both")
        added = campaign.import_results(table, **options)
        _say(f"New tests in {table}: {added}. The campaign holds {len(campaign)}.")
        _warn_outside(campaign, range(len(campaign) - added + 1, len(campaign) + 1))
        return

    x, outcome = _test(campaign, values)
    if excluded:
        if outcome or spoiled or number is not None:
            raise InputError("--excluded takes a point's inputs and a note, and nothing else")
        campaign.exclude(x, note)
        _say(f"Recorded: {_describe(campaign, campaign.history()[-1])}")
        return
    if spoiled:
        if outcome or (x and number is not None):
            raise InputError("--spoiled takes a test's inputs or --test, and no result")
        campaign.spoil(x if number is None else number, note)
    elif number is not None:
        campaign.correct(number, x=x, note=note, **outcome)
    elif not outcome.keys() - {"noise"}:
        raise InputError(
            "give result=VALUE with the inputs, or at_least=, at_most= or failed=, "
            "or --spoiled, --excluded or --table"
        )
    else:
        campaign.tell(x, note=note, **outcome)
    entry = campaign.history()[-1]
    _say(f"Recorded test {entry['test']}: {_describe(campaign, entry)}")
    _warn_outside(campaign, [entry["test"]])


@campaign_command.command("status")
@journal
@option("--history", is_flag=True, help="List every entry, superseded ones too.")
@option("--plot", type=Path, metavar="PICTURE", help="Draw the boundary and the convergence.")
@option("--at", "cuts", multiple=True, metavar="NAME=VALUE", help="Where the sections cut.")
@option("--csv", type=Path, metavar="NEW", help="Write the tests to a table.")
@option("--classifier", type=Path, metavar="JSON", help="Save the classifier.")
def _status(
    file: Path,
    history: bool,
    plot: Path | None,
    cuts: Sequence[str],
    csv: Path | None,
    classifier: Path | None,
) -> None:
    """Show the tests, the failed share and how sure it is, and any suspect result."""
    if plot and plot.suffix.lower() not in PICTURES:
        raise InputError(f"the name of the plot must end in one of {', '.join(PICTURES)}")
    campaign = _open(file)
    warnings.filterwarnings("ignore", r"Test \d+ is suspect")  # it is among the cautions
    at, tests = _values(cuts, list(campaign.inputs)), campaign.results()
    entries = campaign.history()
    latest = {entry["test"] or -place: entry for place, entry in enumerate(entries)}
    for entry in entries if history else latest.values():
        when = f"{entry['time']}  {entry['event']:<7}  " if history else ""
        _say(f"{entry['test'] or '':>4}  {when}{_describe(campaign, entry)}")
    failed, spoiled, undecided = (
        int(tests[name].sum()) for name in ("failed", "spoiled", "undecided")
    )
    counts = (
        f"{failed} failed, {len(campaign) - failed - spoiled - undecided} safe, {spoiled} spoiled"
    )
    counts += f", {undecided} undecided" if undecided else ""
    ways = [
        f"{'a result' if name == 'result' else name} at or {each.failure} {each.threshold:.10g}"
        for name, each in campaign._results.responses.items()
    ]
    _say(f"Failure is {', or '.join(ways)}.")
    _say(f"Tests: {len(campaign)} ({counts})")
    if len(campaign) > spoiled:
        _print_model(campaign)
        for caution in campaign.cautions():
            _say(caution)
    if csv:
        campaign.export(csv)
        _say(f"Wrote {csv}")
    if classifier:
        campaign.classifier().save(classifier)
        _say(f"Wrote {classifier}")
    if plot:
        _plot(campaign, plot, at)


def _print_model(campaign: "Campaign") -> None:
    now = campaign.convergence([len(campaign)]).squeeze()
    estimate, lower, upper = (100 * now[name].item() for name in ("estimate", "lower", "upper"))
    share = f"{estimate:.4g} %" if estimate else "not known, as no candidate fails"
    _say(f"Failed share: {share} (95 % band {lower:.4g} to {upper:.4g} %)")
    if math.isfinite(least := now.min_u.item()):
        _say(f"Least U: {least:.2g} (at 2, no candidate is in doubt)")
    else:
        _say("No useful setting is left to test.")
    for name, mode in campaign.classifier().modes.items():
        model, response = mode.model, campaign._results.responses[name]
        scales = ", ".join(map(" ".join, zip(campaign.inputs, model.scale_, strict=True)))
        scatter = f"scatter {model.noise_:.2g}"
        if (model.y_train_ == mode.threshold).all():  # pass and fail give scatter no size
            scatter = "the sides overlap"
        facts = [scales, scatter if model.nugget_ > 1e-9 else "no scatter found"]
        if response.prior:
            facts.append("the prior is used" if model.prior_ else "the tests overrule the prior")
        if response.verdicts(campaign._results.of(name)):
            facts.append("the response jumps at failure")
        _say(f"Model{'' if name == 'result' else f' of {name}'}: {'; '.join(facts)}")


def _plot(campaign: "Campaign", path: Path, at: Mapping[str, float]) -> None:
    from hybridlab.compendium.campaign_plots import draw_status
    from hybridlab.compendium.style import use_style
    from hybridlab.files import atomic_write
    from hybridlab.laboratory.files import check_writable

    check_writable(path.parent)
    _say(f"Drawing {path}")
    use_style()
    try:
        with atomic_write(path) as draft:
            draw_status(campaign, at).savefig(draft, dpi=200)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def _say(text: str, err: bool = False) -> None:
    """Notes, names and paths are the user's text, which must not drive the terminal."""
    click.echo(printable(text), err=err)


def _open(file: Path) -> "Campaign":
    from hybridlab.laboratory.campaign.campaign import Campaign

    return Campaign.open(file)


def _warn_outside(campaign: "Campaign", numbers: Sequence[int]) -> None:
    """A value a little beyond its range is allowed, but may be a slip."""
    points = campaign.results().point
    for number in numbers:
        for name, (lower, upper) in campaign.ranges.items():
            inside = lower <= points.sel(test=number, input=name) <= upper
            if not inside and name not in campaign._inputs.unbounded:
                _say(f"Check test {number}: {name} is outside its range, {lower:g} to {upper:g}.")


def _rounded(campaign: "Campaign", name: str, value: float) -> str:
    """Six digits, or more where the range is narrow for its size. A stock size is given whole."""
    from hybridlab.learning.inputs import Stock

    if isinstance(campaign.inputs[name], Stock):
        return f"{value:.15g}"
    lower, upper = campaign.ranges[name]
    extra = math.ceil(math.log10(max(abs(value) / (upper - lower), 1)))
    return f"{value:.{6 + extra}g}"


def _describe(campaign: "Campaign", entry: dict[str, Any]) -> str:
    from hybridlab.laboratory.campaign.history import as_test, headings

    words = []
    for (response, part), name in headings(campaign._results).items():
        if (value := getattr(as_test(entry).of(response), part)) is not None:
            words.append(f"{name}={('no', 'yes')[value] if part == 'failed' else f'{value:.10g}'}")
    outcome = " ".join(words) or ("excluded" if entry["event"] == "exclude" else "spoiled")
    note = f"  ({' '.join(entry['note'].split())})" if entry["note"] else ""
    inputs = " ".join(f"{name}={value:.10g}" for name, value in entry["x"].items())
    return f"{inputs} {outcome}{note}"


def _test(campaign: "Campaign", words: Sequence[str]) -> tuple[dict[str, float], dict[str, Any]]:
    """The inputs among these words, and the keywords of `tell`."""
    from hybridlab.laboratory.campaign.history import headings, keywords, read_verdict, right_call

    parts = {name: key for key, name in headings(campaign._results).items()}
    x, cells = {}, dict[tuple[str, str], Any]()
    for name, text in _pairs(words).items():
        name = name.replace("-", "_") if name.replace("-", "_") in parts else name
        if name.startswith("result") and name[6:] in (">", "<"):  # result>=1250
            name, text = "result", name[6:] + text
        if check_choice("name", name, [*campaign.inputs, *parts]) in campaign.inputs:
            x[name] = _number(name, text)
        elif parts[name][1] == "failed":
            cells[parts[name]] = read_verdict(text)
        else:
            advice = f"; {right_call(text)}" if name == "result" and not text[:1].isdigit() else ""
            cells[parts[name]] = _number(name, text, advice)
    outcome = keywords(cells)
    return x, {"result": outcome["responses"]} if "responses" in outcome else outcome


def _only(flag: str, words: Sequence[str]) -> str:
    if len(words) > 1:
        raise InputError(f"give {flag} once, or once for each response as NAME=VALUE")
    return words[0]


def _pairs(words: Sequence[str], split: Any = str.rpartition) -> dict[str, str]:
    pairs = {}
    for word in words:
        name, equals, text = (part.strip() for part in split(word, "="))
        if not equals:
            raise InputError(f"write NAME=VALUE with no spaces, not {word!r}")
        if name in pairs:
            raise InputError(f"{name} is given twice")
        pairs[name] = text
    return pairs


def _values(words: Sequence[str], names: Sequence[str]) -> dict[str, float]:
    return {check_choice("name", n, names): _number(n, text) for n, text in _pairs(words).items()}


def _number(name: str, text: str, advice: str = "") -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise InputError(f"{name} must be a finite number such as 1187.5, not {text!r}{advice}")


def _input(name: str, text: str) -> Any:
    from hybridlab.learning.inputs import Stock, distribution

    first, *rest = text.split(":")
    if first == "stock":
        return Stock(_number(f"a stock size of {name}", part) for part in rest)
    if first[:1].isalpha():
        return distribution(first, *(_number(f"a parameter of {name}", part) for part in rest))
    if len(rest) != 1:
        raise InputError(
            f"write the range of {name} as LOW:HIGH, or its sizes as stock:A:B:C, not {text!r}"
        )
    return tuple(_number(f"a bound of {name}", part) for part in (first, *rest))
