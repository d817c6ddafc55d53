"""Run notebooks at several values and seeds, and put their results side by side."""

import os
import pickle
import sys
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from IPython import get_ipython
from IPython.display import display_html

from hybridlab.compendium import runner
from hybridlab.compendium.comparison_data import Outcome, gather
from hybridlab.compendium.comparison_figures import draw_scores, draw_side_by_side, progress_bar
from hybridlab.compendium.comparison_page import page
from hybridlab.compendium.comparison_plan import MOST_CASES, Plan, Run
from hybridlab.compendium.execution import execute
from hybridlab.compendium.job import Job
from hybridlab.compendium.labels import identifier, settings
from hybridlab.compendium.notebooks import Notebook, by_name, find_notebooks, select
from hybridlab.compendium.run_record import describe
from hybridlab.compendium.style import look
from hybridlab.errors import InputError, printable
from hybridlab.laboratory.external import reason_to_skip
from hybridlab.laboratory.netcdf import write_netcdf

PAGE, DATA = "comparison.html", "comparison.nc"


class Comparison(NamedTuple):
    data: xr.Dataset
    inline: str  # the page without its links, which would lead nowhere from a notebook
    failures: list[str]


def compare(
    name: str | Path,
    /,
    *,
    seeds: int = 1,
    style: str | Path | None = None,
    out: str | Path | None = None,
    progress: bool = True,
    **parameters: Any,
) -> xr.Dataset:
    """Run a notebook at several values, and show its figures and scores side by side.

    The page is shown in Jupyter. It is saved too, with the figures and the Dataset.

    Parameters
    ----------
    name
        A figure (`"buckling/fig06"`), a notebook, a paper, or the path of a notebook of your own.
    seeds
        How many seeds to run at each value, for the scores' spread. Figures show the first.
    style
        A Matplotlib style file.
    out
        The folder of the results; by default a new one under `runs`.
    progress
        Show a progress bar, and say where the results are.
    **parameters
        The notebook's own. A list of values is varied, and two such make a grid. Any other value
        holds for every run. A parameter that is itself a list is varied by a list of lists.

    Returns
    -------
    xarray.Dataset
        Each score and each column of a table, by value and `seed`. Where a run failed they are
        NaN, `failed` is true and `failure` says why. The attribute `folder` is where it was saved.

    Examples
    --------
    >>> import hybridlab as hl
    >>> runs = hl.compare("buckling/fig06", y_adm_N=[1000, 1200, 1400], seeds=5)  # doctest: +SKIP
    >>> runs["fig_6_tests_to_an_accurate_classifier"].mean("seed")  # doctest: +SKIP
    """
    notebooks = select(find_notebooks(), [os.fspath(name)])
    by_name(notebooks, [f"{key}=" for key in parameters])
    varied, fixed = {}, {}
    for key, given in parameters.items():
        default = next(each.defaults[key] for each in notebooks if key in each.defaults)
        if _depth(value := _plain(given)) > _depth(default):
            varied[key] = [_typed(each, default) for each in value]
        else:
            fixed[key] = _typed(value, default)
    plan = Plan.of(notebooks, [os.fspath(name)], varied, fixed, seeds)
    done = run_comparison(
        plan, Path(style) if style else None, Path(out) if out else None, progress
    )
    if get_ipython():
        display_html(done.inline, raw=True)
    return done.data


def _plain(value: Any) -> Any:
    """Arrays, ranges and paths as the lists, numbers and texts that one could type."""
    if isinstance(value, np.generic) or getattr(value, "shape", None) == ():
        return value.item()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, range) and len(value) > 1000 * MOST_CASES:
        raise InputError(f"{value} has too many values to compare")
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | dict):
        return [_plain(each) for each in value]
    return value


def _depth(value: Any) -> int:
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list | tuple) else 0


def _typed(value: Any, default: Any) -> str:
    return value if isinstance(value, str) and isinstance(default, str) else repr(value)


def run_comparison(
    plan: Plan, style: Path | None, out: Path | None, progress: bool = True
) -> Comparison:
    """Run the plan, and save its page, its Dataset, and the first seed's results at each value."""
    own_look = look(style := style and style.resolve())
    for notebook in plan.notebooks:
        for reason in filter(None, map(reason_to_skip, notebook.needs)):
            raise InputError(f"{notebook.name} cannot run: {reason}")
    runner.check_place(out, changed=True)
    if plan.left_out:
        print(f"Left out, since nothing there would vary: {', '.join(plan.left_out)}")
    with runner.scratch_folder() as scratch:
        outcomes = draw_side_by_side(_run_all(plan, scratch, style, progress), progress)
        files = {file: path for each in outcomes for file, path in _files(plan, each).items()}
        data = gather(plan, outcomes)
        write_netcdf(data, scratch / DATA)
        scores = draw_scores(plan, data, scratch, own_look)
        (scratch / PAGE).write_text(page(plan, outcomes, data, scores, files), "utf-8", "replace")
        inline = page(plan, outcomes, data, scores)
        for path in (scratch / PAGE, scratch / DATA, *scratch.glob("*scores.*")):
            files[Path(path.name)] = path
        folder, unwritten = runner.publish(files, out, gallery=False)
    failures = [f"{_name(each.run)} failed: {each.cause}" for each in outcomes if each.cause]
    warnings = [f"{_name(each.run)} warns: {text}" for each in outcomes for text in each.warnings]
    for sentence in (*warnings, *failures, *unwritten.values()):
        print(f"hybridlab: {printable(sentence)}", file=sys.stderr)
    if progress:
        print(f"The comparison is in {folder / PAGE}")
    return Comparison(data.assign_attrs(folder=str(folder)), inline, [*failures, *unwritten])


def _name(run: Run) -> str:
    return f"{run.notebook.name} at {settings(run.values)}"


def _run_all(plan: Plan, scratch: Path, style: Path | None, progress: bool) -> list[Outcome]:
    """First let each notebook check each set of values, which takes it a moment."""
    runs = {scratch / str(number): run for number, run in enumerate(plan.runs())}
    jobs = [
        Job(n, run.changed | n.edition(plan.records, ()), folder, style, run.shown)
        for folder, run in runs.items()
        for n in [run.notebook]
    ]
    checks = [
        replace(job, out=job.out / "check", only_a_check=True)
        for job in jobs
        if job.shown and _checks_itself(job.notebook)
    ]
    outcomes: dict[Path, Outcome] = {}
    bar = progress_bar("running", len(jobs), progress)
    with bar, closing(execute([*checks, *jobs])) as finished:
        for job, _, cause in finished:
            if job.only_a_check and cause:
                raise InputError(f"{_name(runs[job.out.parent])}: {cause}")
            if not job.only_a_check:
                file = job.file(".values")
                values = pickle.loads(file.read_bytes()) if file.exists() and not cause else {}
                outcomes[job.out] = Outcome(
                    runs[job.out], job, cause or "", runner.warnings_of(job), **values
                )
                bar.update()
    return [outcomes[folder] for folder in runs]


def _checks_itself(notebook: Notebook) -> bool:
    return "check_parameters(" in notebook.code


def _files(plan: Plan, outcome: Outcome) -> dict[Path, Path]:
    """A shown run's results, or a failed one's notebook, by their paths in the folder."""
    run, job = outcome.run, outcome.job
    made: Sequence[Path] = [job.file(".ipynb")] if outcome.cause or run.shown else []
    if run.shown and not outcome.cause:
        made = [*made, *runner.results(job, describe(job, run.changed))]
    values = {
        k: v for k, v in run.values.items() if k in plan.varied or not run.shown
    } or run.values
    numbers = "-".join(str(run.place[name] + 1) for name in values)  # names may be alike
    folder = Path(f"{numbers}-{identifier(settings(values))}", run.notebook.paper)
    return {folder / file.name: file for file in made if file.exists()}
