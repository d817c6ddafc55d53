"""What the coordinator needs to know of a structure and its parts."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from hybridlab.arrays import Array, check_array
from hybridlab.errors import InputError, check_count
from hybridlab.mechanics.shear_building import check_freedoms


class Substructure(Protocol):
    """Anything that answers a deformation with a restoring force: a model, a rig, a network.

    `step` is called once per time step and cannot be taken back, as in a laboratory. To stop the
    run, as an interlock would, raise `SimulationError` with the reason. All else that a
    substructure may offer is optional, and listed in `Capabilities`.
    """

    def step(self, deformation: Array, dt: float) -> ArrayLike:
        """Move to `deformation` in `dt` seconds, and return the restoring force there."""


class Capabilities(NamedTuple):
    """The optional members of a substructure, and what stands for each one that it lacks."""

    # Answers like `step` but changes nothing. Implicit integrators need it.
    trial: Callable[[Array, float], ArrayLike] | None = None
    # The (units, long name) of each of its `readings`, which are recorded after every step.
    channels: Mapping[str, tuple[str, str]] = {}
    # Called when the run ends, however it ends, so that a rig can ramp down.
    close: Callable[[], object] | None = None
    # What `shake` tells the integrator: its bounds, or those at a speed (m/s) if they vary.
    bounds: "Bounds | None" = None
    bounds_at: "Callable[[float], Bounds] | None" = None
    # (C, α), if its force is C sign(v) |v|^α of its velocity over the step.
    power_law: tuple[float, float] | None = None
    # "formula", "emulated" or "measured".
    evidence: str | None = None
    # The substructure that this one drives, and the one whose readings it watches.
    specimen: Any = None
    watched: Any = None
    # Whether it remembers nothing, and so may serve in many places and runs.
    stateless: bool = False


def capabilities(substructure: Any) -> Capabilities:
    """What this substructure offers besides `step`."""
    defaults = Capabilities._field_defaults.items()
    return Capabilities._make(getattr(substructure, name, default) for name, default in defaults)


def is_substructure(thing: Any) -> bool:
    return callable(getattr(thing, "step", None))


def check_substructure(name: str, thing: Any) -> Substructure:
    """Return `thing` if it can step."""
    if not is_substructure(thing):
        hint = ": call its .substructure()" if hasattr(thing, "substructure") else ""
        raise InputError(f"{name} needs a method step(deformation, dt){hint}")
    return thing


def layers(substructure: Any) -> Iterator[Any]:
    """The substructure, then the `specimen` that it drives, and so on inwards."""
    for _ in range(8):  # a mock has a specimen at any depth
        if not is_substructure(substructure):
            return
        yield substructure
        substructure = capabilities(substructure).specimen


class Part:
    """A substructure and its place in the structure.

    Parameters
    ----------
    name : str
        Starts the names of its histories in the result.
    substructure
        Any object with a method `step(deformation, dt)` that returns the restoring force.
    coupling : array_like
        The matrix that gives its deformations, `coupling @ u`, from the structure's displacements.
    count : int
        How many identical devices act in parallel. The part adds `count * coupling.T @ force` to
        the restoring force.

    Examples
    --------
    Four springs across the second storey of two:

    >>> import hybridlab as hl
    >>> part = hl.Part("braces", hl.Springs(2e6), [-1, 1], count=4)
    >>> part.coupling @ [0.01, 0.03]
    array([0.02])
    """

    def __init__(
        self, name: str, substructure: Substructure, coupling: ArrayLike, count: int = 1
    ) -> None:
        self.name = name
        self.substructure = check_substructure(f"the substructure of {name!r}", substructure)
        self.coupling = np.atleast_2d(check_array(f"the coupling of {name!r}", coupling))
        if self.coupling.ndim != 2:
            raise InputError(f"the coupling of {name!r} must be a finite matrix")
        self.count = check_count("count", count)


class Springs:
    """Linear springs, r = K d, as a substructure.

    Parameters
    ----------
    stiffness : float or array_like
        K, in N/m or N m/rad. A vector is its diagonal: one spring for each deformation.

    Examples
    --------
    >>> import numpy as np
    >>> import hybridlab as hl
    >>> hl.Springs(2e6).step(np.array([0.01]), dt=0.001)
    array([20000.])
    """

    evidence = "formula"
    stateless = True

    def __init__(self, stiffness: ArrayLike) -> None:
        self.stiffness = _matrix("stiffness", stiffness)

    @property
    def bounds(self) -> "Bounds":
        return Bounds(float(np.linalg.norm(self.stiffness, 2)), 0.0)

    def step(self, deformation: Array, dt: float) -> Array:
        try:
            return self.stiffness @ deformation
        except ValueError:
            springs, given = self.stiffness.shape[1], np.size(deformation)
            raise InputError(f"{springs} springs cannot take {given} deformations") from None

    trial = step


class Bounds(NamedTuple):
    """The most stiffness and damping that one device can show.

    An explicit integrator is stable only if its model holds these. Generous bounds cost accuracy,
    because they act as an added mass. Dampers and networks state theirs as `bounds`.

    Attributes
    ----------
    stiffness : float
        In N/m.
    damping : float
        In N s/m.

    Examples
    --------
    >>> import hybridlab as hl
    >>> hl.load_network().bounds
    Bounds(stiffness=24000000.0, damping=60000.0)
    """

    stiffness: float
    damping: float


@dataclass(frozen=True)
class Model:
    """The matrices of M a + C v + R(u) = F. A vector or a number stands for a diagonal matrix.

    Parameters
    ----------
    mass, damping : array_like
        M (kg) and C (N s/m).
    stiffness, device_damping : array_like
        Upper bounds of ∂R/∂u (N/m) and ∂R/∂v (N s/m), from which the α methods get their stability.
        They exert no force: R comes from the parts alone.

    Examples
    --------
    >>> import hybridlab as hl
    >>> hl.Model(mass=1e4, damping=5e3, stiffness=1.5e6).mass
    array([[10000.]])
    """

    mass: Array
    damping: Array
    stiffness: Array
    device_damping: Array | float = 0.0

    def __post_init__(self) -> None:
        size = len(_matrix("mass", self.mass))
        for name in ("mass", "damping", "stiffness", "device_damping"):
            matrix = _matrix(name, getattr(self, name), size)
            if matrix.shape != (size, size):
                raise InputError(f"{name} must be a finite {size} × {size} matrix, or its diagonal")
            object.__setattr__(self, name, matrix)


def _matrix(name: str, values: ArrayLike, size: int = 1) -> Array:
    array = check_array(name, values)
    if array.ndim > 2:
        raise InputError(f"{name} must be a matrix, and its shape is {array.shape}")
    check_freedoms(name, max(array.shape, default=1))
    return array if array.ndim == 2 else np.diag(array if array.ndim else np.full(size, array))
