"""`hybridlab train`: from the accelerograms to weights. Heavy imports wait until it runs."""

import glob
import sys
from importlib import import_module
from pathlib import Path

import click
from click import option

from hybridlab.cli.options import Command
from hybridlab.errors import InputError, check_choice, check_count
from hybridlab.files import check_writable

# The function in `hybridlab.experiments` that makes each shipped network. It is called as
# recipe(name, epochs, seed, checkpoint), shows its progress, and returns the network. A training in
# stages names its further checkpoints by adding to that file's name.
RECIPES = {
    "physics-based": "recipes.paper_network",
    "incremental": "recipes.paper_network",
    "data-driven": "recipes.paper_network",
    "offline": "recipes.paper_network",
    "smooth": "recipes.smooth_network",
    "smooth-incremental": "recipes.smooth_network",
    "sines": "recipes.sines_network",
    "mr": "measured_link.mr_network",
    "linked": "linked.linked_network",
    "linked-offline": "linked.linked_network",
}


@click.command("train", cls=Command, context_settings={"show_default": True})
@option(
    "--out",
    type=Path,
    default=Path("runs", "network.json"),
    metavar="FILE",
    help="The weights to write. The same command resumes an interrupted run.",
)
@option("--epochs", type=int, help="By default, those of the shipped weights.")
@option("--kind", metavar=f"[{'|'.join(RECIPES)}]", default="physics-based", help="Which network.")
@option("--seed", type=int, default=0)
def train_command(out: Path, epochs: int | None, kind: str, seed: int) -> None:
    """Train a shipped network again."""
    retrain(out, kind, epochs, seed)
    use = f"hl.load_network({str(out)!r})"
    if RECIPES[kind].startswith("recipes."):  # those of the friction damper, in the paper's form
        use = f"hybridlab reproduce damper -p weights={out}"
    print(f"Wrote {out}. To use it: {use}")


def retrain(out: Path, kind: str, epochs: int | None, seed: int) -> None:
    """Train by the shipped recipe. A checkpoint lies beside `out` until the weights are written."""
    module, function = RECIPES[check_choice("network kind", kind, RECIPES)].split(".")
    check_count("seed", seed, 0)
    if epochs is not None:
        check_count("epochs", epochs)
    if out.is_dir():
        raise InputError(f"{out} is a folder; name the file of weights to write")
    check_writable(out.parent)
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    stages = f"{glob.escape(checkpoint.name)}*"
    if any(out.parent.glob(stages)):
        print(f"Resuming from {checkpoint}, once the examples are rebuilt", file=sys.stderr)
    recipe = getattr(import_module(f"hybridlab.experiments.{module}"), function)
    recipe(kind, epochs, seed, checkpoint).save(out)
    for path in out.parent.glob(stages):
        path.unlink()
