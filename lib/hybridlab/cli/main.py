"""The `hybridlab` command. Each subcommand imports what it needs, so that `--help` is quick."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import click
from click import argument, option

from hybridlab.cli.campaign import campaign_command
from hybridlab.cli.retrain import train_command
from hybridlab.compendium.comparison_plan import Plan
from hybridlab.compendium.notebooks import (
    Notebook,
    assign,
    by_name,
    find_notebooks,
    select,
    split_values,
)
from hybridlab.errors import InputError, SimulationError
from hybridlab.files import checkout
from hybridlab.laboratory.external import data_folder, external_file, manifest, reason_to_skip
from hybridlab.version import __version__


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0, 1 after a failure, 2 if refused, or 130 if interrupted."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console may lack σ, or a user's accents
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with command.make_context("hybridlab", list(sys.argv[1:] if argv is None else argv)) as ctx:
            return command.invoke(ctx) or 0
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except (InputError, SimulationError) as error:
        print(f"hybridlab: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except BrokenPipeError:  # such as `| head`: let the last flush go nowhere
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        print("hybridlab: interrupted", file=sys.stderr)
        return 130


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="hybridlab %(version)s")
def command() -> None:
    """Reproduce two papers on hybrid simulation."""


@command.command()
@argument("names", nargs=-1, metavar="[NAME]...")
@option(
    "-p",
    "--parameter",
    multiple=True,
    metavar="NAME=VALUE",
    help="Change a parameter in every chosen notebook that has it.",
)
@option(
    "--vary",
    multiple=True,
    metavar="NAME=A,B,C",
    help="Compare the figures and scores at these values. Given twice, it makes a grid.",
)
@option("--seeds", type=int, metavar="N", help="Compare N seeds, for the spread of each score.")
@option("--style", type=Path, metavar="FILE", help="A Matplotlib style for the figures.")
@option(
    "--records",
    type=click.Choice(["bundled", "paper"]),
    default="bundled",
    help="paper: make the earthquake figures with the paper's own records, once fetched.",
)
@option(
    "--out",
    type=Path,
    metavar="DIR",
    help="By default figures/, or a new folder in runs/ if a parameter changes or a run fails.",
)
@option("--list", "only_list", is_flag=True, help="Show the notebooks, outputs and parameters.")
def reproduce(
    names: Sequence[str],
    parameter: Sequence[str],
    vary: Sequence[str],
    seeds: int | None,
    style: Path | None,
    records: str,
    out: Path | None,
    only_list: bool,
) -> int:
    """Compute the papers' figures and tables.

    A NAME is a paper (buckling), a figure (buckling/fig06), a notebook, studies, or the path of a
    notebook of your own. The default is both papers.
    """
    notebooks = select(find_notebooks(), names)
    if records == "paper":
        notebooks = _with_papers_records(notebooks, keep_others=bool(names))
    changes = assign(notebooks, parameter)
    plan = None
    if vary or seeds is not None:
        varied = {name: split_values(text) for name, text in by_name(notebooks, vary).items()}
        plan = Plan.of(notebooks, names, varied, by_name(notebooks, parameter), seeds, records)
    if only_list:
        for notebook in notebooks:
            print(f"{notebook.name}: {', '.join(notebook.outputs)}")
            for name, default in (notebook.defaults | changes[notebook.name]).items():
                print(f"    {f'{name}={default!r}':<38} {notebook.meanings[name]}")
        return 0
    if records == "paper":
        from hybridlab.laboratory.records.catalogue import ORIGINALS

        for file, _ in ORIGINALS.values():
            external_file(f"records/{file}")

    # Imports make many lasting objects, which the collector would search often.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from hybridlab.compendium import runner

    if plan:
        from hybridlab.compendium.comparison import run_comparison

        return 1 if run_comparison(plan, style, out).failures else 0
    if style:
        from hybridlab.compendium.style import read_style

        read_style(style := style.resolve())
    lacking = {n.name: why for n in notebooks for why in map(reason_to_skip, n.needs) if why}
    failures: dict[str, str] = {}
    if runnable := [notebook for notebook in notebooks if notebook.name not in lacking]:
        print(f"Running {', '.join(notebook.name for notebook in runnable)}", flush=True)
        folder, failures = runner.reproduce(runnable, changes, out, records, style)
        if all(notebook.name in failures for notebook in runnable):
            print(f"There are no results. The executed notebooks are in {folder}.", flush=True)
        else:
            print(f"The results are in {folder}; README.md there shows them.", flush=True)
    for name, why in lacking.items():  # last, where it will be read
        print(f"Skipping {name}: {why}")
    for failure in failures.values():
        print(f"hybridlab: {failure}", file=sys.stderr)
    return 1 if failures else 0


def _with_papers_records(notebooks: list[Notebook], keep_others: bool) -> list[Notebook]:
    others = ", ".join(notebook.name for notebook in notebooks if not notebook.has_editions)
    if not (chosen := [notebook for notebook in notebooks if notebook.has_editions]):
        raise InputError(f"--records paper would change nothing in {others}: leave it out")
    if others:
        fate = "Run as usual" if keep_others else "Left out"
        print(f"{fate}, since --records paper changes nothing there: {others}")
    return notebooks if keep_others else chosen


@command.command(context_settings={"ignore_unknown_options": True})
@option(
    "--folder",
    type=Path,
    metavar="DIR",
    help="Where your copy of the notebooks is kept; by default the copy that you are in, or else "
    "hybridlab-notebooks, or a checkout's own. Files that are there are never replaced.",
)
@option("--copy-only", is_flag=True, help="Do not start JupyterLab.")
@option("--student", is_flag=True, help="Copy the lessons without solutions or stored results.")
@argument("others", nargs=-1, type=click.UNPROCESSED, metavar="[JUPYTERLAB'S OPTIONS]")
def lab(folder: Path | None, copy_only: bool, student: bool, others: Sequence[str]) -> None:
    """Open the lessons, explorers and notebooks in JupyterLab.

    Other options, such as --no-browser or --port 8890, go to JupyterLab.
    """
    from hybridlab.compendium.handout import START, prepare

    folder = prepare(folder, student)
    if copy_only:
        return
    from jupyterlab.labapp import LabApp

    # From one level up, the notebooks' links to the figures work too.
    root = folder.parent if folder.parent in (checkout(), Path.cwd().resolve()) else folder
    page = quote((folder / START).relative_to(root).as_posix())
    # The kernel must be this environment's, whatever others the user has installed.
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"
    LabApp.launch_instance(
        [f"--ServerApp.root_dir={root}", f"--LabApp.default_url=/lab/tree/{page}", *others]
    )


@command.command()
def fetch() -> int:
    """Download the measured tests and the accelerograms."""
    from hybridlab.cli.fetch import fetch

    return 0 if fetch(manifest(), data_folder()) else 1


command.add_command(train_command)
command.add_command(campaign_command)
