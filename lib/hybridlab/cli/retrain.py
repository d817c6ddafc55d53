"""`hybridlab train`: from the accelerograms to weights. Heavy imports wait until it runs."""

import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click
from click import option

from hybridlab.errors import InputError, check_choice, check_count
from hybridlab.files import bundled

# The recipe of each shipped network: the folder of notebooks, the module there, and its function.
_FRICTION = ("damper", "network_recipes")
RECIPES = {
    "physics-based": (*_FRICTION, "paper"),
    "incremental": (*_FRICTION, "paper"),
    "data-driven": (*_FRICTION, "paper"),
    "offline": (*_FRICTION, "paper"),
    "smooth": (*_FRICTION, "smooth"),
    "smooth-incremental": (*_FRICTION, "smooth"),
    "sines": (*_FRICTION, "sines"),
    "mr": ("studies", "link_devices", "mr"),
    "linked": (*_FRICTION, "linked"),
    "linked-offline": (*_FRICTION, "linked"),
}


@click.command("train", context_settings={"show_default": True})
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
    if retrain(out, kind, epochs, seed).law:
        use = f"hl.load_network({str(out)!r})"
    else:  # it has a layer of the paper's
        use = f"hybridlab reproduce damper -p weights={out}"
    print(f"Wrote {out}. To use it: {use}")


def recipe_of(kind: str) -> Any:
    """The function of (kind, epochs, seed) that plans the training of this shipped network."""
    folder, module, function = RECIPES[kind]
    sys.path.insert(0, str(bundled("notebooks", folder)))
    try:
        return getattr(import_module(module), function)
    finally:
        del sys.path[0]


def retrain(out: Path, kind: str, epochs: int | None, seed: int) -> Any:
    """Train by the shipped recipe. A checkpoint lies beside `out` until the weights are written."""
    from tqdm import tqdm

    from hybridlab.laboratory.files import check_writable

    check_choice("network kind", kind, RECIPES)
    check_count("seed", seed, 0)
    if epochs is not None:
        check_count("epochs", epochs)
    if out.is_dir():
        raise InputError(f"{out} is a folder; name the file of weights to write")
    check_writable(out.parent)
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    if checkpoint.exists():
        print(f"Resuming from {checkpoint}, once the examples are rebuilt", file=sys.stderr)
    plan = recipe_of(kind)(kind, epochs, seed)

    def show(epoch: int, loss: float) -> None:  # a log keeps lines better than a bar
        tqdm.write(f"epoch {epoch}/{plan.recipe.epochs}: rms error {loss**0.5:.0f} N", sys.stderr)

    network = plan.run(checkpoint=checkpoint, progress=True, callback=show)
    network.save(out)
    checkpoint.unlink(missing_ok=True)
    return network
