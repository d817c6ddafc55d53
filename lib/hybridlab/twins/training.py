"""Train a network through its physics layer: Adam, on truncated backpropagation through time."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from hybridlab.errors import InputError, SimulationError
from hybridlab.twins.examples import Example, Signals, arrange, batches
from hybridlab.twins.forward import Fixed, forward, rest_state, trainables
from hybridlab.twins.link import watched_columns
from hybridlab.twins.network import Network
from hybridlab.twins.recipe import Recipe


class Training:
    """A training under way. Its `parameters`, Adam's `moments` and the `losses` are its state."""

    def __init__(self, start: Network, examples: Iterable[Example], recipe: Recipe) -> None:
        self.start, self.recipe = start, recipe
        self.data: list[Signals] = []
        self._strongest: list[Example] = []
        strides = set()
        for example in examples:  # one by one, so that a generator of them takes little memory
            strides.add(start.stride(example.dt))
            self.data.append(arrange(example, start, recipe.window))
            ranked = sorted([*self._strongest, example], key=lambda each: np.ptp(each.force))
            self._strongest = ranked[-12:]
        if len(strides) != 1:
            raise InputError("training needs at least one example, and one time step in all")
        self.fixed = Fixed.of(start, start.tick / strides.pop())
        self.parameters = trainables(start)
        self.moments = _first_moments(self.parameters)
        self.losses: list[float] = []
        decay = (float(recipe.learning_rate), recipe.decay_steps, float(recipe.decay))
        self._rate = jax.jit(optax.exponential_decay(*decay, staircase=True))

    def run_epoch(self, pace: float = 1.0) -> float:
        """Pass once over the examples, at `pace` times the rate; return the mean square error."""
        recipe, scale, errors = self.recipe, self.start.scales.force, []
        # Seeded by epoch, so that resuming changes nothing.
        rng = np.random.default_rng([recipe.seed, len(self.losses)])
        state = rest = rest_state(self.start, recipe.batch)
        for signals, fresh in batches(self.data, recipe.batch, recipe.window, rng):
            rate = pace * self._rate(self.moments[-1][-1].count)  # Adam counts the updates
            try:
                self.parameters, self.moments, state, error = _update(
                    self.fixed, recipe.dropout, scale, rate, self.parameters, self.moments,
                    rest, state, signals, fresh, rng.integers(2**31),
                )  # fmt: skip
            except jax.errors.JAXTypeError as cause:
                raise InputError(
                    "the law cannot be differentiated: choose with np.where, not with `if`, `and` "
                    f"or `or`, and leave out float(). JAX says: {cause}"
                ) from None
            errors.append(error)  # not read yet, so the next batch is cut while this one runs
        loss = float(np.mean(jax.device_get(errors), dtype=float)) * scale**2
        if not np.isfinite(loss):
            raise SimulationError(
                f"training diverged in epoch {len(self.losses) + 1}: lower learning_rate, and see "
                "that a law of your own has a finite slope everywhere"
            )
        self.losses.append(loss)
        return loss

    def network(self) -> Any:
        """The network as it now is, of the class that it started as."""
        weights = {name: np.asarray(array, dtype=float) for name, array in self.parameters.items()}
        record = {"recipe": asdict(self.recipe), "examples": len(self.data), "loss": self.losses}
        trained = replace(self.start, weights=weights, training=self.start.training | record)
        if trained.law is None:  # the papers' layers keep to their bounds
            return trained
        # No formula gives the bounds of every law, so take the most that it shows, with a margin.
        slopes = [1.25 * np.array(_steepest(trained, example)) for example in self._strongest]
        stiffness, damping = np.max([trained.bounds, *slopes], axis=0).tolist()
        return replace(trained, scales=trained.scales._replace(sigma0=stiffness, sigma1=damping))


def _steepest(network: Any, example: Example) -> tuple[float, float]:
    x = np.array(example.deformation, dtype=float)
    stepper = network.stepper(example.capacity if network.takes_capacity else None)
    measured = watched_columns(network.watches, example.measured, len(x))
    return network.law.steepest(stepper.outputs(measured, x, example.dt)[0], x, example.dt)


def _adam(rate: Any) -> optax.GradientTransformation:
    # Clipping tames the rare huge gradient of a long window. The rate is given as a schedule,
    # whose count of updates is among the moments that stored checkpoints hold.
    return optax.chain(optax.clip_by_global_norm(0.05), optax.adam(lambda updates: rate))


_first_moments = jax.jit(_adam(1.0).init)


# The rate is an argument, so one compilation serves every seed, schedule and number of epochs.
# Higher levels of optimisation take half as long again to compile, and run no faster.
@partial(jax.jit, static_argnums=(0, 1, 2), compiler_options={"xla_backend_optimization_level": 1})
def _update(
    fixed: Fixed,
    dropout: float,
    scale: float,
    rate: Any,
    parameters: Any,
    moments: Any,
    rest: Any,
    state: Any,
    signals: Signals,
    fresh: Any,
    seed: int,
) -> tuple[Any, Any, Any, Any]:
    state = jax.tree.map(lambda start, now: jnp.where(fresh, start.T, now.T).T, rest, state)

    def loss(parameters: Any) -> tuple[Any, Any]:
        force, end = forward(fixed, parameters, signals, state, dropout, jax.random.key(seed))
        squares = signals.weight * ((force - signals.force) / scale) ** 2
        return squares.sum() / jnp.maximum((signals.weight > 0).sum(), 1), end

    (error, end), gradient = jax.value_and_grad(loss, has_aux=True)(parameters)
    steps, moments = _adam(rate).update(gradient, moments)
    return optax.apply_updates(parameters, steps), moments, end, error
