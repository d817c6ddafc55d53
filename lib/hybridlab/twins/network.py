"""A network: its weights, and what is done with them."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from hybridlab.arrays import Array
from hybridlab.errors import InputError, check_choice, check_positive
from hybridlab.files import bundled
from hybridlab.mechanics.law import Law
from hybridlab.mechanics.laws import MissingLawError
from hybridlab.mechanics.lugre import LuGre
from hybridlab.mechanics.unit_slips import check_capacity
from hybridlab.rigs.dampers.friction import ConstantLuGre
from hybridlab.rigs.dampers.measurement import DamperTest
from hybridlab.simulation.substructure import Bounds
from hybridlab.stored import read_stored, write_stored
from hybridlab.twins.architecture import KINDS, LSTMS, Scales
from hybridlab.twins.examples import Example, paper_channels
from hybridlab.twins.recipe import Recipe
from hybridlab.twins.stepping import NetworkDamper, predict, respond
from hybridlab.twins.storage import from_content, to_content
from hybridlab.twins.watching import FORCES, MEASURED, Watched, channels_of

WIDTHS = {name: kind.widths for name, kind in KINDS.items()}
WITH_LUGRE = ("physics-based", "incremental")


def shipped() -> dict[str, Path]:
    """The file of each shipped network, by its name."""
    default = bundled("data", "network.json")
    others = sorted(default.parent.glob("network-*.json"))
    return {"physics-based": default} | {p.stem.removeprefix("network-"): p for p in others}


def weight_shapes(
    widths: Sequence[int], channels: int = len(MEASURED), outputs: int = 2
) -> dict[str, tuple[int, int]]:
    """An LSTM's rows are its inputs, its state and its bias; its columns the gates i, f, g, o."""
    measured, own, first, second = widths
    inputs = (channels, 2, measured + own, first)
    shapes = {
        name: (size + width + 1, 4 * width)
        for name, size, width in zip(LSTMS, inputs, widths, strict=True)
    }
    return shapes | {"dense": (second + 1, outputs)}


@dataclass(frozen=True, eq=False)
class Network:
    """An online cyber-physical neural network (OCP-NN): a model of a damper that watches another.

    Attributes
    ----------
    kind
        "physics-based", "incremental", "data-driven", "offline", or "law" for one on any `law`.
    weights
        One matrix for each layer, by name.
    tick
        Time between steps of the LSTMs, s.
    scales
        The inputs' typical sizes, and the bounds of σ0 and σ1, or of the law's slopes.
    capacity
        The slip force at which `friction` and `baseline` hold, N.
    friction
        The LuGre layer's Fc, Fs and vs; the levels scale with the capacity. None on a `law`.
    baseline
        The best constant LuGre law for the same training data, or the constant `law`'s parameters.
    training
        The "recipe", the number of "examples", and each epoch's "loss" (N²).
    channels
        The watched channels' names and typical sizes, if they are not the paper's four.
    law
        The physics layer, whose parameters the network sets, if it is not the paper's.
    smooth
        Whether the outputs ramp from tick to tick. Otherwise they hold, and the loops have steps.
    """

    kind: str
    weights: dict[str, Array]
    tick: float
    scales: Scales
    capacity: float
    friction: Any
    baseline: Any
    training: dict[str, Any] = field(default_factory=dict)
    channels: dict[str, float] | None = None
    law: Law | None = None
    smooth: bool = False

    def __post_init__(self) -> None:
        check_choice("network kind", self.kind, ["law"] if self.law else KINDS)
        for name in ("tick", "capacity"):
            object.__setattr__(self, name, check_positive(name, getattr(self, name)))
        if self.smooth not in (False, True):
            raise InputError(f"smooth must be True or False, not {self.smooth!r}")
        if self.smooth and not (self.law or self.kind in WITH_LUGRE):
            raise InputError(f"a {self.kind} network has no law whose parameters could ramp")
        outputs = len(self.law.parameters) if self.law else 2
        for name, shape in weight_shapes(self.widths, len(self.input_sizes()), outputs).items():
            if self.weights[name].shape != shape:
                raise InputError(f"the {name} layer of this {self.kind} network has shape {shape}")

    @property
    def widths(self) -> tuple[int, ...]:
        """The sizes of the LSTMs: the measured and the own branch, the first and the second."""
        return tuple(self.weights[name].shape[-1] // 4 for name in LSTMS)

    @property
    def watches(self) -> tuple[str, ...]:
        """The names of the channels that it watches. An offline network has none."""
        return tuple(self.input_sizes()) if self.widths[0] else ()

    @property
    def bounds(self) -> Bounds:
        """The largest stiffness and damping that it can give, for the integrator."""
        return Bounds(self.scales.sigma0, self.scales.sigma1)

    def force(
        self,
        deformation: ArrayLike,
        dt: float,
        watched: Mapping[str, ArrayLike] | xr.Dataset | DamperTest | None = None,
        capacity: float | None = None,
    ) -> xr.DataArray:
        """The force along a deformation history, while another device is watched.

        Parameters
        ----------
        deformation, dt
            The history (m) and its time step (s), which need not be that of the training.
        watched
            The other device's histories in SI, with as many samples, under the names in `watches`:
            for example `{"measured_deformation": x, "measured_force": f}`. Or a test of it.
        capacity
            The nominal slip force (N), if the network is told one; by default, its own.

        Returns
        -------
        xarray.DataArray
            The force (N) against time.
        """
        step = None
        if isinstance(watched, DamperTest):
            step, watched = watched.dt, channels_of(watched)
        elif isinstance(watched, xr.Dataset) and len(watched.coords.get("time", ())) > 1:
            step = float(watched["time"][1] - watched["time"][0])
        if step and abs(step / check_positive("dt", dt) - 1) > 1e-4:
            raise InputError(f"the watched test has a time step of {step:g} s, not {dt:g} s")
        result = respond(self, deformation, dt, watched, capacity)
        return result["force"].assign_attrs(result.attrs)

    def substructure(
        self, capacity: float | None = None, watched: Watched | None = None
    ) -> NetworkDamper:
        """A twin of the `watched` device, at rest, for a simulation: see `NetworkDamper`."""
        return NetworkDamper(self, capacity, watched)

    def predict(
        self, measured: xr.Dataset, deformation: ArrayLike, capacity: float | None = None
    ) -> xr.Dataset:
        """Run the network along a whole deformation history.

        Parameters
        ----------
        measured
            The watched device's test, as `device_test` returns it. It sets the time step.
        deformation
            The modelled damper's own history, m, with as many samples.
        capacity
            Its nominal slip force, N.

        Returns
        -------
        xarray.Dataset
            `force` (N), `sigma0` (N/m) and `sigma1` (N s/m) against time. On a `law`, the
            parameters that the network sets take the place of the last two.
        """
        return predict(self, measured, deformation, capacity)

    def baseline_force(
        self, deformation: ArrayLike, dt: float, capacity: float | None = None
    ) -> Array:
        """The force of the constant law that was fitted to the network's training data.

        Parameters
        ----------
        deformation, dt
            A history (m) and its time step (s).
        capacity
            The damper's nominal slip force, N.

        Returns
        -------
        numpy.ndarray
            The force at each sample, N.
        """
        capacity = self.stated(capacity)
        if self.law is None:
            law = ConstantLuGre(self.baseline, self.capacity).at(capacity)
            return law.force(deformation, dt).values
        levels = {name: self.baseline[name] * capacity / self.capacity for name in self.law.levels}
        return self.law.force(deformation, dt, **self.baseline | levels)

    def watching(self, names: Sequence[str]) -> "Network":
        """A network to train on, that watches only these of its channels. With none, it is offline.

        Its other weights are this one's, so the two can be given the same training.
        """
        sizes, weights, width = self.input_sizes(), dict(self.weights), self.widths[0]
        rows = [self.watches.index(check_choice("channel", n, self.watches)) for n in names]
        if names:
            weights["measured"] = weights["measured"][[*rows, *range(-width - 1, 0)]]
        else:
            weights["measured"], weights["first"] = np.zeros((1, 0)), weights["first"][width:]
        return replace(self, weights=weights, channels={name: sizes[name] for name in names})

    def stated(self, capacity: float | None) -> float:
        """The capacity (N) that the network is told: this one, or else its own."""
        if self.law and not self.law.levels:
            if capacity not in (None, self.capacity):
                warnings.warn("this network is told no capacity, so it is ignored", stacklevel=4)
            return self.capacity
        return check_capacity(capacity, self.capacity)

    def input_sizes(self, capacity: float | None = None) -> dict[str, float]:
        """What each watched channel is divided by. With a law's `levels`, forces are relative."""
        sizes = paper_channels(self.scales) if self.channels is None else self.channels
        ratio = capacity / self.capacity if capacity and self.law and self.law.levels else 1.0
        return {name: size * (ratio if name in FORCES else 1) for name, size in sizes.items()}

    def train(
        self,
        examples: Iterable[Example],
        recipe: Recipe,
        *,
        checkpoint: str | Path | None = None,
        progress: bool = False,
        callback: Callable[[int, float], object] | None = None,
    ) -> "Network":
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

        Returns
        -------
        Network
            A new network; this one is unchanged.
        """
        from hybridlab.twins.training import train  # here, because JAX takes seconds to load

        return train(self, examples, recipe, checkpoint, progress, callback=callback)

    def stride(self, dt: float) -> int:
        """The number of time steps of `dt` (s) in one tick, which training needs whole."""
        stride = round(self.tick / dt)
        if stride < 1 or abs(stride * dt / self.tick - 1) > 1e-6:
            raise InputError(
                f"the network ticks {1 / self.tick:g} times a second, so to train it the time "
                f"step must divide {self.tick:g} s; {dt:g} s does not"
            )
        return stride

    def save(self, path: str | Path) -> None:
        """Write a JSON file that `load_network` opens."""
        write_stored(path, "network", to_content(self))

    @classmethod
    def load(cls, path: str | Path, law: Law | None = None) -> "Network":
        """Open a file that `save` wrote."""
        try:
            with read_stored(path, "network") as (_, content):
                return cls(**from_content(content, law))
        except MissingLawError as error:
            raise InputError(f"{path} {error}") from None


def random_weights(shapes: Mapping[str, tuple[int, int]], seed: int) -> dict[str, Array]:
    """Weights with which the outputs stay near the dense layer's bias, which is left at 0."""
    rng, weights = np.random.default_rng(seed), {}
    for name, (rows, columns) in shapes.items():
        weights[name] = rng.uniform(-1, 1, (rows, columns)) * np.sqrt(3 / rows)
        weights[name][-1] = 0
        if name in LSTMS:  # open forget gates let the first gradients reach back in time
            weights[name][-1, columns // 4 : columns // 2] = 2
    weights["dense"] *= 0.1
    return weights


def untrained(
    kind: str, law: LuGre, capacity: float, tick: float, scales: Scales, seed: int
) -> Network:
    """Random weights. A physics-based network starts out as the constant `law`, nearly."""
    weights = random_weights(weight_shapes(WIDTHS[check_choice("network kind", kind, KINDS)]), seed)
    bounds = np.array(KINDS[kind].bounds(scales))[:, 1]
    outputs = np.array(KINDS[kind].start(law))
    shares = np.clip(outputs / bounds, 0.02, 0.9)
    weights["dense"][-1] = np.where(np.isinf(bounds), outputs, np.log(shares / (1 - shares)))
    return Network(kind, weights, tick, scales, capacity, friction=law, baseline=law)


def load_network(name: str | Path = "physics-based", law: Law | None = None) -> Network:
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
    files = shipped()
    if name in files or not (Path(name).suffix or Path(name).is_file()):
        name = files[check_choice("network", name, files)]
    return Network.load(name, law)
