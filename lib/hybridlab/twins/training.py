"""Train a network through its physics layer, with checkpoints."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import jax
import jax.numpy as jnp
import numpy as np
import optax
from tqdm import tqdm

from hybridlab.errors import InputError, SimulationError
from hybridlab.files import atomic_write
from hybridlab.stored import VERSIONS, check_version
from hybridlab.twins.examples import Example, Signals, batches
from hybridlab.twins.forward import Fixed, arranged, forward, rest_state, trainables
from hybridlab.twins.network import Network
from hybridlab.twins.recipe import Recipe
from hybridlab.twins.stepping import steepest


def train(
    start: Network,
    examples: Iterable[Example],
    recipe: Recipe,
    checkpoint: str | Path | None = None,
    progress: bool | Callable[[int, float], object] = False,
    *,
    callback: Callable[[int, float], object] | None = None,
) -> Network:
    """The work of `Network.train`. A function given as `progress` is taken as the `callback`."""
    if callable(progress):
        callback, progress = progress, False
    data, steps = [], []
    strongest: list[Example] = []
    for example in examples:  # arranged one by one, so that a generator of them takes little memory
        steps.append(start.stride(example.dt))
        data.append(arranged(start, example, recipe.window))
        strongest = sorted([*strongest, example], key=lambda each: np.ptp(each.force))[-12:]
    if len(set(steps)) != 1:
        raise InputError("training needs at least one example, and one time step in all of them")
    fixed = Fixed.of(start, start.tick / steps[0])
    parameters = trainables(start)
    moments = jax.jit(_optimiser(1.0, 1.0, 1).init)(parameters)
    losses: list[float] = []
    saved = _Checkpoint(checkpoint, (fixed, recipe), [parameters, data]) if checkpoint else None
    if saved and saved.path.exists():
        (parameters, moments), losses = saved.load((parameters, moments))

    # One compilation serves every seed, learning rate and number of epochs.
    schedule = (float(recipe.learning_rate), float(recipe.decay), recipe.decay_steps)
    rest = rest_state(start, recipe.batch)
    update = partial(_update, fixed, recipe.dropout, schedule, rest)
    epochs, bar = range(len(losses), recipe.epochs), {"unit": "epoch", "disable": not progress}
    for epoch in tqdm(epochs, "training", recipe.epochs, initial=len(losses), **bar):
        # Seeded by epoch, so that resuming changes nothing.
        rng = np.random.default_rng([recipe.seed, epoch])
        state, errors = rest, []
        for signals, fresh in batches(data, recipe.batch, recipe.window, rng):
            try:
                parameters, moments, state, error = update(
                    parameters, moments, state, signals, fresh, rng.integers(2**31)
                )
            except jax.errors.JAXTypeError as cause:
                raise InputError(
                    "the law cannot be differentiated: choose with np.where, not with `if`, `and` "
                    f"or `or`, and leave out float(). JAX says: {cause}"
                ) from None
            errors.append(error)  # not read yet, so the next batch is cut while this one runs
        losses.append(float(np.mean(jax.device_get(errors), dtype=float)) * start.scales.force**2)
        if not np.isfinite(losses[-1]):
            hint = ", and see that the law has a finite slope everywhere" if start.law else ""
            raise SimulationError(
                f"training diverged in epoch {epoch + 1}: lower learning_rate{hint}"
            )
        if saved:
            saved.save((parameters, moments), losses)
        if callback:
            callback(epoch + 1, losses[-1])

    weights = {name: np.asarray(array, dtype=float) for name, array in parameters.items()}
    record = {"recipe": asdict(recipe), "examples": len(data), "loss": losses}
    trained = replace(start, weights=weights, training=start.training | record)
    if start.law:  # no formula gives its bounds, so take the most that it shows, with a margin
        slopes = [1.25 * np.array(steepest(trained, example)) for example in strongest]
        stiffness, damping = np.max([start.bounds, *slopes], axis=0).tolist()
        trained = replace(trained, scales=start.scales._replace(sigma0=stiffness, sigma1=damping))
    return trained


def _optimiser(first_rate: Any, decay: Any, decay_steps: Any) -> optax.GradientTransformation:
    def rate(updates: Any) -> Any:
        return first_rate * decay ** (updates // decay_steps)

    # Clipping tames the rare huge gradient of a long window.
    return optax.chain(optax.clip_by_global_norm(0.05), optax.adam(rate))


@partial(jax.jit, static_argnums=(0, 1))
def _update(
    fixed: Fixed,
    dropout: float,
    schedule: tuple,
    rest: Any,
    parameters: Any,
    moments: Any,
    state: Any,
    signals: Signals,
    fresh: Any,
    seed: int,
) -> tuple[Any, Any, Any, Any]:
    state = jax.tree.map(lambda start, now: jnp.where(fresh, start.T, now.T).T, rest, state)

    def loss(parameters: Any) -> tuple[Any, Any]:
        force, end = forward(fixed, parameters, signals, state, dropout, jax.random.key(seed))
        squares = signals.weight * ((force - signals.force) / fixed.scales.force) ** 2
        return squares.sum() / jnp.maximum((signals.weight > 0).sum(), 1), end

    (error, end), gradient = jax.value_and_grad(loss, has_aux=True)(parameters)
    steps, moments = _optimiser(*schedule).update(gradient, moments)
    return optax.apply_updates(parameters, steps), moments, end, error


class _Checkpoint:
    """Weights, Adam's moments and the losses so far, with a fingerprint of the training."""

    def __init__(self, path: str | Path, settings: Any, inputs: Any) -> None:
        digest = hashlib.sha256(repr(settings).encode())
        for array in jax.tree.leaves(inputs):
            digest.update(np.asarray(array).tobytes())
        self.path, self.fingerprint = Path(path), digest.hexdigest()

    def save(self, tree: Any, losses: list[float]) -> None:
        with atomic_write(self.path) as draft, draft.open("wb") as file:
            header = {"version": VERSIONS["checkpoint"], "fingerprint": self.fingerprint}
            np.savez(file, *jax.tree.leaves(tree), losses=losses, header=json.dumps(header))

    def load(self, like: Any) -> tuple[Any, list[float]]:
        leaves, structure = jax.tree.flatten(like)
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
        return jax.tree.unflatten(
            structure, [arrays[f"arr_{i}"] for i in range(len(leaves))]
        ), losses

    def _refusal(self, cause: str) -> InputError:
        return InputError(f"the checkpoint {self.path} {cause}; move it away to start afresh")
