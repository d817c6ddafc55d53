"""A network: its weights, its force along a history or in a simulation, and its file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from hybridlab.arrays import Array
from hybridlab.errors import InputError, check_choice, check_number, check_positive
from hybridlab.files import bundled
from hybridlab.mechanics.law import Law
from hybridlab.mechanics.laws import MissingLawError
from hybridlab.mechanics.lugre import LuGre
from hybridlab.mechanics.unit_slips import check_capacity
from hybridlab.rigs.dampers.measurement import DamperTest
from hybridlab.simulation.substructure import Bounds
from hybridlab.stored import read_stored, write_stored
from hybridlab.twins.architecture import LSTMS, PhysicsLayer, Scales, stored_layer, weight_shapes
from hybridlab.twins.link import FORCES, MEASURED, Watched, sources, time_step
from hybridlab.twins.shadow import Shadowed
from hybridlab.twins.stepping import Stepper


def shipped() -> dict[str, Path]:
    """The file of each shipped network, by its name."""
    default = bundled("data", "network.json")
    others = sorted(default.parent.glob("network-*.json"))
    return {"physics-based": default} | {p.stem.removeprefix("network-"): p for p in others}


@dataclass(frozen=True, eq=False)
class Network:
    """An online cyber-physical neural network (OCP-NN): a model of a damper that watches another.

    Attributes
    ----------
    layer
        The physics layer, which turns the LSTMs' outputs into a force.
    weights
        One matrix for each LSTM and for the dense layer, by name.
    tick
        Time between steps of the LSTMs, s.
    scales
        The inputs' typical sizes, and the bounds of σ0 and σ1, or of the law's slopes.
    baseline
        The best constant LuGre law for the same training data, or the constant `law`'s parameters.
    training
        The "recipe", the number of "examples", and each epoch's "loss" (N²).
    channels
        The watched channels' names and typical sizes, if they are not the paper's four.
    smooth
        Whether the outputs ramp from tick to tick. Otherwise they hold, and the loops have steps.
    """

    layer: PhysicsLayer
    weights: dict[str, Array]
    tick: float
    scales: Scales
    baseline: Any
    training: dict[str, Any] = field(default_factory=dict)
    channels: dict[str, float] | None = None
    smooth: bool = False
    _shadowed = True  # no field, since stored sweeps know a network by its fields

    def __post_init__(self) -> None:
        object.__setattr__(self, "tick", check_positive("tick", self.tick))
        if self.smooth not in (False, True):
            raise InputError(f"smooth must be True or False, not {self.smooth!r}")
        if self.smooth and not self.layer.can_ramp:
            raise InputError(f"a {self.kind} network has no law whose parameters could ramp")
        outputs = len(self.layer.bounds(self.scales))
        for name, shape in weight_shapes(self.widths, len(self.input_sizes()), outputs).items():
            if self.weights[name].shape != shape:
                raise InputError(f"the {name} layer of this {self.kind} network has shape {shape}")

    @property
    def kind(self) -> str:
        """One of "physics-based", "incremental", "data-driven" and "offline", or else "law"."""
        return self.layer.kind

    @property
    def capacity(self) -> float:
        """The slip force at which `friction` and `baseline` hold, N."""
        return self.layer.capacity

    @property
    def takes_capacity(self) -> bool:
        """Whether it is told a capacity. On a law with no `levels` it is not."""
        return self.law is None or bool(self.law.levels)

    @property
    def friction(self) -> LuGre | None:
        """The LuGre layer's Fc, Fs and vs; the levels scale with the capacity. None on a `law`."""
        return getattr(self.layer, "friction", None)

    @property
    def law(self) -> Law | None:
        """The law whose parameters the network sets, if its layer is not one of the papers'."""
        return getattr(self.layer, "law", None)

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
            The force (N) against time, with the attributes of `predict`.
        """
        result = self._respond(deformation, dt, watched, capacity)
        return result["force"].assign_attrs(result.attrs)

    def substructure(
        self, capacity: float | None = None, watched: Watched | None = None
    ) -> "NetworkDamper":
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
            parameters that the network sets take the place of the last two. One that watches also
            gives its `error`, and the attributes of `Twin.predict`.
        """
        return self._respond(deformation, time_step(measured), measured, capacity)

    def _respond(
        self, deformation: ArrayLike, dt: float, measured: Any, capacity: float | None
    ) -> xr.Dataset:
        stroke, capacity = max(25 * self.scales.deformation, 0.5), self.stated(capacity)
        twin = Shadowed(*self._copies(capacity), None, self.bounds)
        return twin.along(deformation, dt, measured, stroke, network=self.kind, capacity=capacity)

    def _copies(
        self, capacity: float | None, corrected: bool = False
    ) -> tuple[Any, Any, Any, Any, Any]:
        """The first arguments of `Shadowed`. A shadow needs the watched force and deformation.

        A `Twin`, by which it is `corrected`, watches those itself.
        """
        shadowed = self._shadowed and set(MEASURED[:2]) <= set(sources(self.watches))
        shadow = self.stepper(capacity).run if shadowed or corrected else None
        slip_force = self.stated(capacity) if self.takes_capacity else None
        return self.stepper(capacity).run, shadow, self.watches, self.layer.reports, slip_force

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
        return self.layer.constant_force(self.baseline, deformation, dt, self.stated(capacity))

    def watching(self, names: Sequence[str]) -> Self:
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

    def without_shadow(self) -> Self:
        """The same forces, a little sooner, with no `error` and no check of the channels' sizes."""
        network = replace(self)
        vars(network)["_shadowed"] = False
        return network

    def stated(self, capacity: float | None) -> float:
        """The capacity (N) that the network is told: this one, or else its own."""
        if not self.takes_capacity and capacity not in (None, self.capacity):
            raise InputError(
                "this network cannot be told a capacity, since its law has no `levels` that would "
                "follow it: leave `capacity` out. It knows its forces by training and by watching"
            )
        return check_capacity(capacity, self.capacity)

    def input_sizes(self, capacity: float | None = None) -> dict[str, float]:
        """What each watched channel is divided by. With a law's `levels`, forces are relative."""
        force, deformation, tension = self.scales[:3]
        papers = dict(zip(MEASURED, (force, deformation, tension, tension), strict=True))
        sizes = papers if self.channels is None else self.channels
        ratio = capacity / self.capacity if capacity and self.layer.levels else 1.0
        return {name: size * (ratio if name in FORCES else 1) for name, size in sizes.items()}

    def stepper(self, capacity: float | None = None) -> Stepper:
        """The fast form, at rest."""
        capacity = self.stated(capacity)
        sizes = self.input_sizes(capacity) if self.watches else {}
        return Stepper(
            self.layer, self.weights, self.scales, sizes, self.tick, self.smooth, capacity
        )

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
        content = {name: getattr(self, name) for name in ("kind", "tick", "capacity", "smooth")}
        content |= {"scales": self.scales._asdict(), "channels": self.channels}
        content |= self.layer.entries(self.baseline)
        # Training is in single precision: its shortest decimals lose nothing.
        weights = {
            name: layer.astype(np.float32).astype(str).astype(float).tolist()
            for name, layer in self.weights.items()
        }
        write_stored(path, "network", content | {"training": self.training, "weights": weights})

    @classmethod
    def load(cls, name: str | Path, law: Law | None = None) -> Self:
        """Open a shipped network by its name, or a file that `save` wrote."""
        files = shipped()
        if name in files or not (Path(name).suffix or Path(name).is_file()):
            name = files[check_choice("network", name, files)]
        try:
            with read_stored(name, "network") as (_, content):
                return cls._from_content(content, law)
        except MissingLawError as error:
            raise InputError(f"{name} {error}") from None

    @classmethod
    def _from_content(cls, content: dict[str, Any], law: Law | None) -> Self:
        with np.errstate(over="ignore"):
            weights = {
                name: np.array(content["weights"][name], dtype=np.float32).astype(float)
                for name in (*LSTMS, "dense")
            }
        if not all(np.isfinite(layer).all() for layer in weights.values()):
            raise InputError("its weights are not all finite")
        # Version 1 has neither: it watches the paper's channels, and its outputs hold.
        channels, smooth = content.get("channels"), content.get("smooth", False)
        scales, (layer, baseline) = Scales(**content["scales"]), stored_layer(content, law)
        for name, size in (scales._asdict() | (channels or {})).items():
            if name == "sigma1" or (name == "sigma0" and "law" in content):  # a law may lack it
                check_number(f"the scale of {name}", size, 0)
            else:
                check_positive(f"the scale of {name}", size)
        tick, training = content["tick"], content["training"]
        return cls(layer, weights, tick, scales, baseline, training, channels, smooth)


class NetworkDamper(Shadowed):
    """A network as a substructure, in place of a damper. Unlike a `Twin`, nothing corrects it.

    Parameters
    ----------
    network
        As `load_network` or `train_network` returns it.
    capacity
        The nominal slip force of the damper that it stands for, N; by default, the network's own.
        A network on a law with no `levels` takes none.
    watched
        The device that it watches. Its `channels` name its latest `readings`, which must include
        those that the network `watches`. Unnamed readings are the force (N), the deformation (m)
        and two band tensions (N). List that device first in a simulation, so that the network
        reads this step's measurements.

    Attributes
    ----------
    readings
        The latest σ0 (N/m) and σ1 (N s/m), or the parameters that the network sets in its law.
        Then, if it watches a force and a deformation, its estimated RMS `error` (N). A simulation
        records them.

    Examples
    --------
    >>> import hybridlab as hl
    >>> import numpy as np
    >>> device = hl.load_damper("emulator").substructure(18e3)
    >>> twin = hl.NetworkDamper(hl.load_network(), 18e3, watched=device)
    >>> for x in np.linspace(0, 0.02, 1024):
    ...     forces = [damper.step(np.array([x]), 1 / 1024) for damper in (device, twin)]
    >>> print(abs(forces[1] / forces[0] - 1) < 0.1)
    True
    """

    def __init__(
        self, network: Network, capacity: float | None = None, watched: Watched | None = None
    ) -> None:
        super().__init__(*network._copies(capacity), watched, network.bounds)
        if network.watches and watched is None:
            raise InputError(f"this network needs a `watched` device, for {network.watches[0]}")
