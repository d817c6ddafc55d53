"""A network that can be trained, with a bar and a checkpoint, and the plan of such a training."""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Self
from zipfile import BadZipFile

import numpy as np
from tqdm import tqdm

from hybridlab.errors import InputError
from hybridlab.files import atomic_write
from hybridlab.mechanics.law import Law
from hybridlab.stored import VERSIONS, check_version
from hybridlab.twins.examples import Example
from hybridlab.twins.network import Network
from hybridlab.twins.recipe import Recipe


def load_network(name: str | Path = "physics-based", law: Law | None = None) -> "TrainableNetwork":
    """Open a shipped network, or a file of weights that a training wrote.

    Parameters
    ----------
    name
        "physics-based" (the paper's), another shipped network such as "linked" or "mr", or a path.
        The manual's page on dampers compares them.
    law
        Your own `Law`, if the network was trained on one. A file holds no code.

    Returns
    -------
    Network
        It has `force`, `substructure`, `predict`, `train`, `save`, `watches` and `bounds`.

    Examples
    --------
    >>> import hybridlab as hl
    >>> pair = hl.paired_tests(hl.harmonic_deformations(0.0165, 0.5, capacity=23e3))
    >>> predicted = hl.load_network().predict(pair.measured, pair.deformation, pair.capacity)
    >>> print(hl.force_errors(pair.force, predicted["force"]).nrmse < 6)  # per cent
    True
    """
    return TrainableNetwork.load(name, law)


class TrainableNetwork(Network):
    """A `Network` with the method `train`."""

    def train(
        self,
        examples: Iterable[Example],
        recipe: Recipe,
        *,
        checkpoint: str | Path | None = None,
        progress: bool = False,
        callback: Callable[[int, float], object] | None = None,
        pace: Callable[[list[float]], float] | None = None,
    ) -> Self:
        """Minimise the mean square error of the force with Adam, starting from these weights.

        Parameters
        ----------
        examples
            Pairs of tests at one time step, as `training_examples` gives them.
        recipe
            The settings of the training.
        checkpoint
            A file that is saved after each epoch. The same call then resumes from it, and ends
            with the very weights of an unbroken run.
        progress
            Whether to show a bar.
        callback
            Is called with the number of each finished epoch and its loss (N²).
        pace
            Given the losses so far, it returns a factor on the next epoch's learning rate. 0 stops.

        Returns
        -------
        Network
            A new network; this one is unchanged.
        """
        from hybridlab.twins.training import Training  # here, because JAX takes seconds to load

        if callable(progress):
            raise InputError("progress is True or False: give a function as `callback`")
        bar = tqdm(examples, "making examples", unit=" examples", disable=not progress)
        training = Training(self, bar, recipe)
        saved = _Checkpoint(checkpoint, training) if checkpoint else None
        if saved and saved.path.exists():
            saved.restore()
        done, total = len(training.losses), recipe.epochs
        epochs = range(done + 1, total + 1)
        for epoch in tqdm(
            epochs, "training", total, initial=done, unit="epoch", disable=not progress
        ):
            if not (factor := pace(training.losses) if pace else 1.0):
                break
            loss = training.run_epoch(factor)
            if saved:
                saved.save()
            if callback:
                callback(epoch, loss)
        return training.network()


class Plan(NamedTuple):
    """How a network is made. Every training of ours is a plan, and `run` carries each out.

    Attributes
    ----------
    start, examples, recipe
        The first weights, and what they are trained on and how. The examples may be made lazily.
    tuning
        Measured examples and their recipe, if the first training is only a pretraining.
    """

    start: Network
    examples: Iterable[Example]
    recipe: Recipe
    tuning: tuple[Sequence[Example], Recipe] | None = None

    def run(self, **options: Any) -> TrainableNetwork:
        """Train, with these options of `train`. The tuning is short, and takes none of them."""
        network = TrainableNetwork(**vars(self.start)).train(self.examples, self.recipe, **options)
        if self.tuning is None:
            return network
        return replace(network, training={"pretraining": network.training}).train(*self.tuning)


class _Checkpoint:
    """A file with the state of a `Training`, and a fingerprint of its settings and its data."""

    def __init__(self, path: str | Path, training: Any) -> None:
        import jax

        self.path, self.training, self.tree = Path(path), training, jax.tree
        settings = _fingerprint(training.start, training.fixed.dt, training.recipe)
        digest = hashlib.sha256(settings.encode())
        for array in self.tree.leaves([training.parameters, training.data]):
            digest.update(np.asarray(array).tobytes())
        self.fingerprint = digest.hexdigest()

    def save(self) -> None:
        arrays = self.tree.leaves((self.training.parameters, self.training.moments))
        header = {"version": VERSIONS["checkpoint"], "fingerprint": self.fingerprint}
        with atomic_write(self.path) as draft, draft.open("wb") as file:
            np.savez(file, *arrays, losses=self.training.losses, header=json.dumps(header))

    def restore(self) -> None:
        try:
            with self.path.open("rb") as raw, np.load(raw) as file:
                header = json.loads(str(file["header"]))
                version, fingerprint = header["version"], header["fingerprint"]
                arrays, losses = dict(file), file["losses"].tolist()
        except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile):
            raise self._refusal("cannot be read") from None
        check_version(self.path, "checkpoint", version)
        if fingerprint != self.fingerprint:
            raise self._refusal("is from a training with another recipe or other data")
        training = self.training
        form: Any = self.tree.structure((training.parameters, training.moments))
        leaves = [arrays[f"arr_{i}"] for i in range(form.num_leaves)]
        training.parameters, training.moments = form.unflatten(leaves)
        training.losses = losses

    def _refusal(self, cause: str) -> InputError:
        return InputError(f"the checkpoint {self.path} {cause}; move it away to start afresh")


def _fingerprint(network: Network, dt: float, recipe: Recipe) -> str:
    """The settings of a training. Stored checkpoints hold a hash of this very text."""
    scales = network.scales._replace(sigma0=0, sigma1=0) if network.law else network.scales
    text = f"kind={network.kind!r}, scales={scales!r}, capacity={network.capacity!r}, "
    text += f"friction={network.friction!r}, dt={dt!r}"
    if network.law or network.smooth:
        text += f", law={network.law!r}, smooth={network.smooth!r}"
    return f"(Fixed({text}), {recipe!r})"
