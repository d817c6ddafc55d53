"""`hybridlab train`: from the accelerograms to weights. Heavy imports wait until it runs."""

import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click
from click import option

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
    type=click.Path(dir_okay=False, path_type=Path),
    default=Path("runs", "network.json"),
    help="The weights to write. The same command resumes an interrupted run.",
)
@option("--epochs", type=click.IntRange(1), help="By default, those of the shipped weights.")
@option("--kind", type=click.Choice(RECIPES), default="physics-based", help="Which network.")
@option("--seed", type=click.IntRange(0), default=0)
def train_command(out: Path, epochs: int | None, kind: str, seed: int) -> None:
    """Train a shipped network again."""
    from tqdm import tqdm

    from hybridlab.laboratory.files import check_writable

    check_writable(out.parent)
    checkpoint = out.with_name(f"{out.name}.checkpoint")  # until the weights are written
    if checkpoint.exists():
        print(f"Resuming from {checkpoint}, once the examples are rebuilt", file=sys.stderr)
    plan = recipe_of(kind)(kind, epochs, seed)

    def show(epoch: int, loss: float) -> None:  # a log keeps lines better than a bar
        tqdm.write(f"epoch {epoch}/{plan.recipe.epochs}: rms error {loss**0.5:.0f} N", sys.stderr)

    network = plan.run(checkpoint=checkpoint, progress=True, callback=show)
    network.save(out)
    checkpoint.unlink(missing_ok=True)
    in_the_paper = f"hybridlab reproduce damper -p weights={out}"
    use = f"hl.load_network({str(out)!r})" if network.law else in_the_paper
    print(f"Wrote {out}. To use it: {use}")


def recipe_of(kind: str) -> Any:
    """The function of (kind, epochs, seed) that plans the training of this shipped network."""
    folder, module, function = RECIPES[kind]
    sys.path.insert(0, str(bundled("notebooks", folder)))
    return getattr(import_module(module), function)
