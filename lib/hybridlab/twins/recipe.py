"""The settings of a training, apart from the training itself, which needs JAX."""

from dataclasses import dataclass, replace

from hybridlab.errors import check_count, check_number, check_positive


@dataclass(frozen=True)
class Recipe:
    """How to train a network. The optimiser, decay, dropout and batch are the paper's.

    The defaults are those of the shipped weights.

    Parameters
    ----------
    epochs
        Passes over the examples.
    learning_rate
        Adam's first step size.
    decay, decay_steps
        The learning rate is multiplied by `decay` after every `decay_steps` updates of the weights.
    dropout
        The share of each LSTM's outputs that is dropped at random.
    batch
        Examples that are played side by side.
    window
        Ticks through which the error is propagated back. The state carries on past them.
    seed
        Draws the order of the examples and the dropout.

    Examples
    --------
    >>> import hybridlab as hl
    >>> recipe = hl.Recipe(epochs=5, learning_rate=3e-4)
    >>> pair = hl.paired_tests(hl.harmonic_deformations(0.01, 1.0, capacity=18e3))
    >>> tuned = hl.load_network().train([pair], recipe, progress=True)  # doctest: +SKIP
    """

    epochs: int = 40
    learning_rate: float = 6e-3
    decay: float = 0.98
    decay_steps: int = 300
    dropout: float = 0.1
    batch: int = 5
    window: int = 256
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("epochs", "decay_steps", "batch", "window"):
            check_count(name, getattr(self, name))
        check_count("seed", self.seed, 0)
        check_positive("learning_rate", self.learning_rate)
        check_positive("decay", check_number("decay", self.decay, 0, 1))
        check_number("dropout", self.dropout, 0, 0.9)

    def annealed(self, ticks: float, to: float = 0.03) -> "Recipe":
        """The recipe whose learning rate ends at this share, if an epoch has so many `ticks`."""
        updates = self.epochs * max(ticks / (self.batch * self.window), 1)
        steps = max(round(updates / 100), 1)
        return replace(self, decay=round(to ** (steps / updates), 4), decay_steps=steps)
