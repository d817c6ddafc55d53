"""The raw histories of a run, and the Dataset that is made of them, in memory or from a log."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from hybridlab.arrays import Array, clock, labelled
from hybridlab.errors import InputError
from hybridlab.simulation.pacing import TIMING
from hybridlab.simulation.twin_errors import ERROR, verdict

FRAME = "frame"  # the name of the part that is the building itself
MOST_STEPS, MOST_VALUES = 2e7, 5e8  # over five hours at 1024 Hz, and 4 GB


def check_length(steps: float, width: int = 1) -> None:
    """Refuse a run of this many steps, of `width` values each, if memory could not hold it."""
    if steps > (most := min(MOST_STEPS, MOST_VALUES / width)):
        raise InputError(
            f"the run would take {steps:.3g} steps, and at most {most:.3g} can be kept: "
            "are dt and every duration in seconds? If so, take a longer step or a shorter run"
        )


class Floors(NamedTuple):
    rows: list[list[float]]  # each turns the displacements into a floor's sway
    heights: list[float] | None  # of the storeys (m), if they are known
    dampers: list[str]  # the names of the parts that lie across a storey


class Shaking(NamedTuple):
    """The load on a building: F = −`masses` × `ground`, and the `forces` on its floors."""

    ground: Array  # m/s²
    masses: Array  # the mass matrix times the influence vector
    floors: Floors
    default_step: bool  # whether the step is ours, so that we answer for its accuracy
    forces: Array | None = None  # N, by step and floor


class RecordedPart(NamedTuple):
    name: str
    devices: int  # how many act in parallel
    size: int  # how many deformations it has
    channels: dict[str, Any]  # the units and long name of each


@dataclass
class Recording:
    """Each of the `histories` has a row per step, of which the first `done` are complete.

    They are `load`, `displacement` and `velocity`; the `deformation`, `force` and `readings` of
    all parts, side by side; `timing` if the run is paced; and `ground` if it has `floors`.
    """

    histories: dict[str, Array]
    mass: Array
    damping: Array
    parts: list[RecordedPart]
    floors: Floors | None
    attrs: dict[str, Any]
    done: int = 0

    def dataset(self) -> xr.Dataset:
        """The complete steps with their labels, and all that follows from them."""
        kept = {name: history[: self.done] for name, history in self.histories.items()}
        dims, attrs = ("time", "dof"), dict(self.attrs)
        data = {
            "displacement": labelled(dims, kept["displacement"], "m or rad", "displacement"),
            "velocity": labelled(dims, kept["velocity"], "m/s or rad/s", "velocity"),
        }
        first, readings = 0, iter(kept["readings"].T)
        for name, _, size, channels in self.parts:
            dims, own = ("time", f"{name}_dof"), np.s_[:, first : first + size]
            deformation, force = kept["deformation"][own], kept["force"][own]
            data[f"{name}_deformation"] = labelled(dims, deformation, "m or rad", "deformation")
            data[f"{name}_force"] = labelled(dims, force, "N or N m", "restoring force")
            for channel, label in channels.items():
                data[f"{name}_{channel}"] = labelled("time", next(readings), *label)
            first += size
        attrs |= self._twins_errors(data)

        counts = {part.name: part.devices for part in self.parts}
        energies, attrs["energy_imbalance"] = energy_balance(
            data, self.mass, self.damping, counts, kept["load"], attrs["dt"]
        )
        data |= energies
        if "timing" in kept:
            for (name, label), values in zip(TIMING.items(), kept["timing"].T, strict=True):
                data[name] = labelled("time", values, *label)
            attrs["missed_ticks"] = int(np.count_nonzero(data["lateness"]))
        run = xr.Dataset(data, clock(self.done, attrs["dt"]), attrs)
        return by_floor(run, self.floors, kept["ground"][:, 0]) if self.floors else run

    def _twins_errors(self, data: Mapping[str, xr.Variable]) -> dict[str, Any]:
        """Each twin's `<part>_estimated_nrmse`, and a `caution` if any may have been far off."""
        attrs, cautions = {}, []
        for name, _, _, channels in self.parts:
            if self.done and tuple(channels.get("error", ())) == ERROR:
                histories = (data[f"{name}_{each}"] for each in ("deformation", "force", "error"))
                nrmse, caution = verdict(f"the twin {name!r}", *map(np.ravel, histories))
                attrs[f"{name}_estimated_nrmse"] = nrmse
                cautions += [caution] if caution else []
        return attrs | ({"caution": "; ".join(cautions)} if cautions else {})


def energy_balance(
    run: Mapping[str, xr.Variable],
    mass: Array,
    damping: Array,
    counts: Mapping[str, int],
    load: Array,
    dt: float,
) -> tuple[dict[str, xr.Variable], float]:
    """Compare the load's work with where it went. No term is a remainder of the others.

        ∫ F·du = Δ(½ v·M v) + ∫ v·C v dt + Σ count ∫ r·dd + error

    The terms are `input_energy`, `kinetic_energy`, `damping_energy`, each part's `<name>_energy`,
    stored and dissipated together, and `energy_error`. With them comes the imbalance: the largest
    error over the largest term.

    A part with the channel `actuator_position` takes in its work over that motion, and not the one
    asked of it. So the error holds what the integrator and the actuators took out (positive) or
    put in (negative).
    """
    u, v = run["displacement"].values, run["velocity"].values
    power = _dots(v @ damping, v)
    supplied, kinetic = _work(load, u), _dots(v @ mass, v) / 2
    damped = _running_sum((power[1:] + power[:-1]) / 2 * dt, len(u))
    absorbed = {}
    for name, count in counts.items():
        moved = run.get(f"{name}_actuator_position", run[f"{name}_deformation"]).values
        force = run[f"{name}_force"].values
        absorbed[name] = count * _work(force, moved.reshape(force.shape))
    error = supplied - (kinetic - kinetic[:1]) - damped - sum(absorbed.values())

    terms = {
        "input_energy": (supplied, "work of the load"),
        "kinetic_energy": (kinetic, "kinetic energy"),
        "damping_energy": (damped, "energy lost to viscous damping"),
        **{f"{name}_energy": (work, f"work done on {name}") for name, work in absorbed.items()},
    }
    largest = max(np.abs(energy).max(initial=0) for energy, _ in terms.values())
    terms["energy_error"] = error, "energy unaccounted for"
    data = {name: labelled("time", energy, "J", label) for name, (energy, label) in terms.items()}
    imbalance = np.abs(error).max() / largest if largest else 0.0
    return data, float(imbalance)


def _work(force: Array, displacement: Array) -> Array:
    """∫ force · d(displacement), by the trapezoidal rule."""
    travel = np.diff(displacement, axis=0)
    return _running_sum((_dots(force[1:], travel) + _dots(force[:-1], travel)) / 2, len(force))


def _dots(a: Array, b: Array) -> Array:
    return np.einsum("ij,ij->i", a, b)


def _running_sum(increments: Array, steps: int) -> Array:
    return np.append(0.0, np.cumsum(increments))[:steps]


def by_floor(run: xr.Dataset, floors: Floors, ground: Array) -> xr.Dataset:
    """A building's run as its engineer reads it. The frame's histories repeat others, and go."""
    rows, dims = np.array(floors.rows), ("time", "floor")
    sway = run["displacement"].values @ rows.T
    absolute = ground[:, None] + _rate(_rate(sway, run.attrs["dt"]), run.attrs["dt"])
    data = {
        "ground_acceleration": labelled("time", ground, "m/s²", "ground acceleration"),
        "sway": labelled(dims, sway, "m", "floor displacement"),
        "floor_acceleration": labelled(dims, absolute, "m/s²", "absolute floor acceleration"),
    }
    if floors.heights:
        drift = np.diff(sway, prepend=0) / floors.heights
        data["drift"] = labelled(dims, drift, "1", "storey drift ratio")
    if len(rows) == run.sizes["dof"]:
        above = run[f"{FRAME}_force"].values @ np.tri(len(rows))
        data["storey_shear"] = labelled(dims, above, "N", "storey shear, without devices")

    run = run.drop_dims(f"{FRAME}_dof").squeeze([f"{name}_dof" for name in floors.dampers])
    for name in floors.dampers:
        run[f"{name}_deformation"].attrs["units"] = "m"
        run[f"{name}_force"].attrs["units"] = "N"
    return run.assign(data).assign_coords(floor=np.arange(1, len(rows) + 1))


def _rate(history: Array, dt: float) -> Array:
    """By central differences, since the α methods' own velocities lag by most of a step."""
    return np.gradient(history, dt, axis=0, edge_order=2) if len(history) > 2 else 0 * history


def storable(attrs: Mapping[Any, Any]) -> dict[str, Any]:
    """Attributes as plain numbers and text, which every format can hold."""

    def plain(value: Any) -> Any:
        if getattr(value, "shape", None) == ():
            value = value.item()
        if isinstance(value, Integral) and not isinstance(value, bool) and abs(int(value)) < 2**63:
            return int(value)
        if (
            isinstance(value, Real)
            and not isinstance(value, Integral)
            and np.isfinite(float(value))
        ):
            return float(value)
        return str(value)

    return {str(name): plain(value) for name, value in attrs.items()}
