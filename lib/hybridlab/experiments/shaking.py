"""Any building under any record or forces, with a device in any storey."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy.linalg import eigh

from hybridlab.arrays import Array, check_array, check_series
from hybridlab.errors import InputError, check_positive
from hybridlab.experiments.loads import History, floor_forces, on_clock, padded
from hybridlab.experiments.records import unpack
from hybridlab.mechanics.shear_building import check_heights
from hybridlab.mechanics.unit_slips import suspect_unit
from hybridlab.simulation.accuracy import added_mass_matrix
from hybridlab.simulation.coordinator import Observer, simulate
from hybridlab.simulation.dashpots import power_law
from hybridlab.simulation.integrators import Integrator, KRAlpha, MKRAlpha, check_integrator
from hybridlab.simulation.parts import describe
from hybridlab.simulation.recording import FRAME, Floors, Shaking
from hybridlab.simulation.substructure import (
    Bounds,
    Model,
    Part,
    Springs,
    capabilities,
    is_substructure,
    layers,
)
from hybridlab.units import G

DT = 1 / 1024  # the clock of a laboratory's controller, s
SHORTEST_STEP = DT / 16
STEPS_PER_PERIOD = 250  # and in the whole record, if that is shorter
ADDED_MASS = 0.003  # the share that the chosen step allows, in the first mode
SLOW, TYPICAL, FAST = (
    0.01,
    0.2,
    3.0,
)  # a device's speeds, over the peak that the load gives


def shake(
    structure: Any,
    record: xr.DataArray | None = None,
    devices: Sequence[Any] = (),
    *,
    forces: ArrayLike | None = None,
    count: int | Sequence[int] = 1,
    bounds: Bounds | Sequence[Bounds | None] | None = None,
    dt: float | None = None,
    rest: float = 0.0,
    heights: ArrayLike | None = None,
    influence: ArrayLike | None = None,
    integrator: Integrator | None = None,
    paced: bool | str = False,
    late_limit: float = 0.0,
    attrs: Mapping[str, Any] | None = None,
    observer: Observer | None = None,
) -> xr.Dataset:
    """Run a building and its devices through a ground motion, forces on its floors, or both.

    Parameters
    ----------
    structure
        A `ShearBuilding`, a `Frame`, or a `Model` of your own matrices, which is taken as linear.
        It starts from rest, and the run leaves it unchanged.
    record : xarray.DataArray, optional
        The ground's acceleration (m/s²), as from `load_record` or `read_record`. Multiply it to
        scale it.
    devices : sequence
        For each storey from the ground up, a substructure or None. A `Part` goes where its own
        coupling puts it.
    forces : xarray.DataArray or array_like, optional
        On the floors (N), by `time` and `floor`. A coordinate `floor` may name only some, counted
        from 1. A plain array has a row for each sample of the record, or else for each step of
        `dt`. The run lasts as long as the longer of the two loads; the other is zero after its end.
    count : int or sequence of int
        How many devices in parallel each one stands for, in all storeys or in each.
    bounds : Bounds or sequence of Bounds, optional
        Of one device, in all storeys or in each. By default each device states its own, and a
        `Viscous` damper needs none unless an actuator makes it late.
    dt : float, optional
        The time step (s). By default 1/1024 s, which an unpaced run halves as often as the
        structure, the bounds and the loads need, down to 1/16384 s.
    rest : float
        Seconds without load to add at the end.
    heights, influence : array_like, optional
        For a `Model`: its storeys' heights (m), without which there is no `drift`; and 1 for each
        degree of freedom that is a floor's sway, 0 for any other. By default all are floors.
    integrator, paced, late_limit, attrs
        As for `simulate`.
    observer
        As for `simulate`.

    Returns
    -------
    xarray.Dataset
        By time and floor: `sway` (m) from the ground, the `drift` ratio, the absolute
        `floor_acceleration` (m/s²) and, if all degrees of freedom are floors, `storey_shear` (N).
        Also `ground_acceleration`, and the histories of `simulate`, in which the devices are
        `damper1`, `damper2` and so on. A stopped run's `history` holds the same.

    Raises
    ------
    SimulationError
        As for `simulate`, and also if the default step proves too coarse for the answer.

    Examples
    --------
    >>> import hybridlab as hl
    >>> building = hl.ShearBuilding([2e4, 2e4, 1.5e4], stiffnesses=2e7, heights=3.0)
    >>> record = hl.load_record("Gilroy").sel(time=slice(8))
    >>> damper = hl.load_damper("lugre").substructure(capacity=20e3)
    >>> for devices in ([], [damper, None, None]):
    ...     run = hl.shake(building, record, devices, count=4)
    ...     print(f"{1e3 * abs(run['sway'].sel(floor=3)).max():.0f} mm")
    73 mm
    51 mm

    A force on the roof, which grows slowly to 100 kN, stretches each storey by 5 mm:

    >>> import xarray as xr
    >>> push = xr.DataArray([0, 1e5], {"time": [0, 10.0], "floor": 3}, "time")
    >>> print(f"{1e3 * hl.shake(building, forces=push)['sway'][-1, -1]:.0f} mm")
    15 mm
    """
    if isinstance(structure, Model):
        structure = _Matrices(structure, heights, influence)
    elif not all(hasattr(structure, name) for name in ("floors", "dampers", "substructure")):
        raise InputError(
            "the structure must be a ShearBuilding, a Frame or a Model, "
            f"not a {type(structure).__name__}"
        )
    elif heights is not None or influence is not None:
        raise InputError("heights and influence are for a Model: this structure knows its own")
    if record is None and forces is None:
        raise InputError("nothing loads the building: give a record, forces=, or both")
    if forces is not None and isinstance(record, Sequence):
        raise InputError("the second argument is the record: without one, give devices= by name")
    quake = None if record is None else History(*unpack(record))
    pushes = None if forces is None else floor_forces(forces, len(structure.floors), record, dt)
    if quake:
        suspect_unit("the record's peak", np.abs(quake.values).max(), 0, 10 * G, "m/s²")
    loads = [load for load in (quake, pushes) if load]

    parts, given = _place(structure, devices, count, bounds)
    speed, integrator = _speed(structure, quake, pushes), check_integrator(integrator)
    found = {part.name: given[part.name] or _bounds(part, speed, structure) for part in parts}
    felt = dict(found)
    for part in parts:
        if (law := power_law(part)) and isinstance(integrator, KRAlpha) and not given[part.name]:
            # It needs no bounds, but still adds the mass ½ Δt ∂F/∂v, which the step must allow for.
            coefficient, exponent = law
            tangent = exponent * coefficient * (TYPICAL * speed) ** (exponent - 1)
            found[part.name], felt[part.name] = Bounds(0.0, 0.0), Bounds(0.0, tangent / 2)
    model = _model(structure, parts, found)
    masses = model.mass @ structure.floors.any(axis=0)
    default_step = dt is None or np.isclose(check_positive("dt", dt), DT)
    if dt is None:
        longest = min(step * min(1.001, len(values) / STEPS_PER_PERIOD) for values, step in loads)
        dt = DT if paced else _step(_model(structure, parts, felt), structure.stiffness, longest)
    clocked = [on_clock(*load, dt, rest) for load in loads]
    steps = max(map(len, clocked))
    ground = padded(clocked[0], steps) if quake else np.zeros(steps)
    on_floors = padded(clocked[-1], steps) if pushes else None

    across = [part.name for part in parts if not any(part is each for each in devices)]
    storeys = None if structure.heights is None else np.asarray(structure.heights).tolist()
    floors = Floors(structure.floors.tolist(), storeys, across)
    shaking = Shaking(ground, masses, floors, bool(default_step), on_floors)
    frame = Part(FRAME, structure.substructure(), np.eye(len(masses)))
    made_by = {
        "structure": describe(structure),
        "record": "none" if record is None else record.attrs.get("title", "record"),
        "bounds": repr(found),
    }
    if pushes:
        made_by["forces"] = getattr(forces, "attrs", {}).get("title", "forces on the floors")
    return simulate(
        model, [frame, *parts], shaking, dt, integrator,
        paced=paced, late_limit=late_limit, attrs=made_by | dict(attrs or {}), observer=observer,
    )  # fmt: skip


class _Matrices:
    """A user's own linear model, with the attributes of a building."""

    def __init__(
        self, model: Model, heights: ArrayLike | None, influence: ArrayLike | None
    ) -> None:
        self.mass, self.damping, self.stiffness = model.mass, model.damping, model.stiffness
        self.device_damping, size = model.device_damping, len(model.mass)
        sways = np.ones(size) if influence is None else check_series("influence", influence)
        if len(sways) != size or set(sways) - {0} != {1}:
            raise InputError(f"influence needs 1 or 0 for each of the {size} degrees of freedom")
        self.floors = np.eye(size)[sways == 1]
        self.dampers = np.diff(self.floors, axis=0, prepend=0)
        self.heights = None if heights is None else check_heights(heights, len(self.floors))
        self._model = model

    def __repr__(self) -> str:
        return describe(self._model)

    def substructure(self) -> Springs:
        return Springs(self.stiffness)


def _place(
    structure: Any, devices: Sequence[Any], count: Any, bounds: Any
) -> tuple[list[Part], dict[str, Bounds | None]]:
    """The devices as parts, in the order in which they step, and the bounds given for each."""
    storeys = len(structure.dampers)
    if not isinstance(devices, Sequence | np.ndarray):
        raise InputError(f"devices must be a list, with a device or None for all {storeys} storeys")
    if len(devices) != storeys and not all(isinstance(device, Part) for device in devices):
        raise InputError(
            f"a building of {storeys} storeys cannot take {len(devices)} dampers: "
            "list one for each storey, or None where there is none"
        )
    counts = count if np.ndim(count) else [count] * len(devices)
    one = isinstance(bounds, Bounds) or not isinstance(bounds, Sequence)
    bounds = [bounds] * len(devices) if one else bounds
    if not len(counts) == len(bounds) == len(devices):
        raise InputError("count and bounds each need one value, or one for each entry of devices")

    parts, given = [], {}
    for i, device in enumerate(devices):
        if device is None:
            continue
        if not is_substructure(device) and callable(getattr(device, "substructure", None)):
            device = device.substructure()  # it is a damper's model
        if not isinstance(device, Part):
            device = Part(f"damper{i + 1}", device, structure.dampers[i], counts[i])
        if device.coupling.shape[1] != len(structure.mass):
            raise InputError(f"the coupling of {device.name!r} needs {len(structure.mass)} columns")
        parts.append(device)
        given[device.name] = None if bounds[i] is None else _checked(bounds[i], device.name)
    # A twin reads this step's measurements, so it follows its device even from a lower storey.
    parts.sort(key=lambda part: capabilities(part.substructure).watched is not None)
    return parts, given


def _bounds(part: Part, speed: float, structure: Any) -> Bounds:
    """The bounds that the part states, or its specimen, when the load gives this speed."""
    # Where floors' masses steady the device, a bound for a slow motion would only add to them.
    steadied = np.diag(structure.mass)[part.coupling.any(axis=0)].all()
    for offers in map(capabilities, layers(part.substructure)):
        if offers.bounds_at:
            shares = (TYPICAL if steadied else SLOW, FAST)
            ends = [_checked(offers.bounds_at(share * speed), part.name) for share in shares]
            return Bounds(*map(max, *ends))
        if offers.bounds is not None:
            return _checked(offers.bounds, part.name)
    if not steadied:
        raise InputError(
            f"{part.name!r} acts on a joint without mass, where the integrator needs its largest "
            "stiffness and damping: give it the attribute `bounds`, or pass bounds=Bounds(...)"
        )
    return Bounds(0.0, 0.0)


def _checked(bounds: Any, name: str) -> Bounds:
    values = check_array(f"the bounds of {name!r}", bounds)
    if values.shape != (2,) or values.min() < 0:
        raise InputError(f"the bounds of {name!r} must be Bounds(stiffness, damping), not {bounds}")
    return Bounds(*values.tolist())


def _speed(structure: Any, quake: History | None, pushes: History | None) -> float:
    """The ground's peak velocity (m/s), or that which the forces give; with none, a nominal one."""
    speed = _peak_velocity(*quake) if quake else 0.0
    if pushes:
        period, mode = _first_mode(structure.mass, structure.stiffness)
        sway = structure.floors @ mode
        free = pushes.values @ sway * np.abs(sway).max() / (mode @ structure.mass @ mode)
        # A brief force meets only the mass. Against a slow one, the stiffness holds the speed down.
        held = float(np.abs(free).max()) * period / (2 * np.pi)
        speed += min(_peak_velocity(free, pushes.dt) or held, held) if free.any() else 0.0
    return speed or 0.1


def _peak_velocity(acceleration: Array, dt: float) -> float:
    return float(np.abs(np.cumsum(acceleration - acceleration.mean())).max() * dt)


def _first_mode(mass: Array, stiffness: Array) -> tuple[float, Array]:
    """Its period (s) and its shape."""
    try:  # The eigenvalues of (M, K) are 1/ω², so massless degrees of freedom do no harm.
        inverse_squares, modes = eigh(mass, stiffness)
        return 2 * np.pi * np.sqrt(inverse_squares[-1]), modes[:, -1]
    except np.linalg.LinAlgError:  # only its devices hold it, as sliding bearings do
        return np.inf, np.ones(len(stiffness))


def _model(structure: Any, parts: Sequence[Part], bounds: Mapping[str, Bounds]) -> Model:
    stiffness, damping = np.zeros((2, *structure.mass.shape))
    for part in parts:
        across = part.count * part.coupling.T @ part.coupling
        stiffness += bounds[part.name].stiffness * across
        damping += bounds[part.name].damping * across
    damping += getattr(structure, "device_damping", 0.0)
    return Model(structure.mass, structure.damping, structure.stiffness + stiffness, damping)


def _step(model: Model, stiffness: Array, longest: float) -> float:
    """Halve the step until it resolves `longest` and the first mode, and adds little mass."""
    period, mode = _first_mode(model.mass, stiffness)
    longest = min(period / STEPS_PER_PERIOD, longest)
    dt, allowed = DT, ADDED_MASS * mode @ model.mass @ mode
    while dt > SHORTEST_STEP and (
        dt > longest or mode @ added_mass_matrix(model, MKRAlpha(), dt) @ mode > allowed
    ):
        dt /= 2
    return dt
