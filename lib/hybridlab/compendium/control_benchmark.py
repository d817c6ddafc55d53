"""The benchmark control problem for real-time hybrid simulation, ready for your own controller.

The problem is that of Silva, Gomez, Maghareh, Dyke and Spencer (2020), Mechanical Systems and
Signal Processing 135, 106381. A steel frame is taken out of the first storey of a building of
three, and an actuator that is 25 ms late moves it. The numbers are from the authors' package.

A controller is anything that `hl.Actuator` takes as one. Beside `target` and `measured`, its
function may name `force`, the load cell's reading, and `floors`, the numerical part's three
displacements. All is in SI.
"""

import copy
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy import io, signal

import hybridlab as hl
from hybridlab.arrays import Array, labelled
from hybridlab.errors import InputError, check_count
from hybridlab.laboratory.external import external_file
from hybridlab.rigs.controllers import check_controller, start_controller

DT = 1 / 4096
STIFFNESS = np.array(
    [
        [26054883.88, -23133938.88, 5937035.463],
        [-23133938.88, 32560774.19, -14419970.78],
        [5937035.463, -14419970.78, 9267275.506],
    ]
)
# The mass of a floor, and the damping ratio of every mode.
CASES = {1: (1000.0, 0.05), 2: (1100.0, 0.04), 3: (1300.0, 0.03), 4: (1000.0, 0.03)}
SPECIMEN_MASS, SPECIMEN_DAMPING_RATIO = 29.13, 0.0097
POSITION_NOISE, FORCE_NOISE, QUANTUM = 1.6e-5, 2.18, 2.0**-18
STROKE, SPEED, FORCE_LIMIT = 0.007, 0.3, 8900.0
CRITERIA = {
    "J1": "lag behind the target (ms)",
    "J2": "rms tracking error (%)",
    "J3": "peak tracking error (%)",
    "J4": "rms error of floor 1 (%)",
    "J5": "peak error of floor 1 (%)",
    "J6": "rms error of floor 2 (%)",
    "J7": "rms error of floor 3 (%)",
    "J8": "peak error of floor 2 (%)",
    "J9": "peak error of floor 3 (%)",
}


class Plant(NamedTuple):
    """The servo-valve, the actuator and the specimen, from the command u to the position x.

    Q″ + b1 Q′ + b2 Q = a1b0 (g u − x),    F′ + a3 F = Q − a2 x′,    me x″ + ce x′ + ke x = F
    """

    a3: float = 3.3
    b1: float = 425.0
    b2: float = 99976.0
    ke: float = 1.19e6
    a1b0: float = 2.1283e13
    a2: float = 4.2297e6
    g: float = 1.0261

    @property
    def ce(self) -> float:
        return 2 * SPECIMEN_DAMPING_RATIO * (self.ke * SPECIMEN_MASS) ** 0.5

    def transfer_function(self) -> signal.lti:
        s = np.polynomial.Polynomial([0, 1])
        specimen = SPECIMEN_MASS * s**2 + self.ce * s + self.ke
        whole = (s**2 + self.b1 * s + self.b2) * (
            (s + self.a3) * specimen + self.a2 * s
        ) + self.a1b0
        return signal.lti([self.g * self.a1b0], whole.coef[::-1])


NOMINAL = Plant()


def perturbed(number: int) -> Plant:
    """A plant drawn from the benchmark's uncertainty, with this number for a seed."""
    rng = np.random.default_rng(check_count("the plant's number", number, 0))
    return Plant(*rng.normal(NOMINAL[:4], [1.3, 3.3, 3300, 5e4]).tolist())


def quantised(x: float) -> float:
    """As the converters round it."""
    return (x / QUANTUM + 0.5) // 1 * QUANTUM


@dataclass(frozen=True)
class LeadAndPI:
    """The benchmark's sample: a lead on the target, then a PI law on the error, by Tustin's rule.

    The lead is (50.83 s + 8570) / (s + 8570), and the PI law is `proportional + integral / s`.
    """

    proportional: float = 2.0
    integral: float = 95.0

    def start(self, dt: float, position: float) -> Callable[[float, float], float]:
        lead = signal.bilinear([50.8316336, 8570.397339], [1, 8570.397339], 1 / dt)
        (b0, b1), (_, a1) = np.array(lead).tolist()
        last_target = led = last_error = area = 0.0

        def law(target: float, measured: float) -> float:
            nonlocal last_target, led, last_error, area
            target = quantised(target)
            led = b0 * target + b1 * last_target - a1 * led
            error = quantised(quantised(led) - measured)
            area += (error + last_error) * dt / 2
            last_target, last_error = target, error
            return self.proportional * error + self.integral * area

        return law


@dataclass(frozen=True)
class InverseAndPI:
    """The nominal plant's inverse as feedforward, and the sample's PI law on what that leaves.

    The inverse is cut after three terms, u = c0 r + c1 r′ + c2 r″. It is taken half a step ahead,
    because the command is held for a step. The reference r is the target `lead_steps` ahead, which
    makes up for the step and a half by which the force reaches the numerical part late.
    """

    proportional: float = 2.0
    integral: float = 95.0
    lead_steps: float = 1.5

    def start(self, dt: float, position: float) -> Callable[[float, float], float]:
        plant = NOMINAL.transfer_function()
        c2, c1, c0 = (plant.den[-3:] / plant.num[-1]).tolist()
        lead, ahead = self.lead_steps * dt, (self.lead_steps + 0.5) * dt
        last = before_last = area = 0.0

        def law(target: float, measured: float) -> float:
            nonlocal last, before_last, area
            velocity = (3 * target - 4 * last + before_last) / (2 * dt)
            acceleration = (target - 2 * last + before_last) / dt**2
            last, before_last = target, last
            feedforward = (
                c0 * (target + ahead * velocity)
                + c1 * (velocity + ahead * acceleration)
                + c2 * acceleration
            )
            error = target + lead * velocity - measured
            area += error * dt
            return feedforward + self.proportional * error + self.integral * area

        return law


def el_centro(scale: float = 0.4) -> Array:
    """The benchmark's ground acceleration (m/s²), on its clock. `hybridlab fetch` brings it."""
    time, values = io.loadmat(external_file("benchmark/ElCentroAccelNoScaling.mat"))[
        "ElCentroAccel"
    ]
    return scale * np.interp(np.arange(0, time[-1], DT), time, values)


def simulate(
    controller: Any, case: int = 1, plant: Plant = NOMINAL, seed: int = 0, ground: Any = None
) -> xr.Dataset:
    """One hybrid simulation, by `hl.simulate`, with the whole building's response as `reference`.

    `seed` draws the sensors' noise. `ground` takes the place of `el_centro()`, on the same clock.
    The specimen is the part `rig`. At a limit of the rig it raises `hl.SimulationError`.
    """
    if case not in CASES:
        raise InputError(f"case must be 1, 2, 3 or 4, not {case!r}")
    ground = el_centro() if ground is None else np.asarray(ground, dtype=float)
    mass, ratio = CASES[case]
    squares, shapes = np.linalg.eigh(STIFFNESS / mass)
    damping = shapes * (2 * ratio * mass * np.sqrt(squares)) @ shapes.T
    first = np.diag([1.0, 0, 0])
    model = hl.Model(
        mass * np.eye(3) - SPECIMEN_MASS * first, damping - plant.ce * first, STIFFNESS
    )
    building = _Building(STIFFNESS - plant.ke * first)
    actuator = hl.Actuator(
        plant=plant.transfer_function(),
        controller=_Converted(check_controller(controller), building.floors),
        stroke=STROKE,
        speed=SPEED,
        transducer=hl.Sensor(POSITION_NOISE),
        load_cell=hl.Sensor(FORCE_NOISE),
    )
    rig = _LateForce(actuator.drive(_Specimen(plant), seed=seed))
    parts = [hl.Part("building", building, np.eye(3)), hl.Part("rig", rig, first[0])]
    run = hl.simulate(model, parts, -mass * np.outer(ground, np.ones(3)), DT)

    modes = [
        signal.lfilter(*signal.bilinear([-1], [1, 2 * ratio * square**0.5, square], 1 / DT), ground)
        for square in squares
    ]
    whole = (shapes * shapes.sum(axis=0) @ np.array(modes)).T
    return run.assign(reference=labelled(("time", "dof"), whole, "m", "whole building's sway"))


def criteria(run: xr.Dataset) -> dict[str, float]:
    """The nine `CRITERIA` of a run. Floor 1 is where the transducer says that it is."""
    measured, floors = run["rig_actuator_position"].values, run["displacement"].values.T
    target, whole = floors[0], run["reference"].values.T

    def rms(a: Array, b: Array) -> float:
        return float(100 * np.std(a - b) / np.std(b))

    def peak(a: Array, b: Array) -> float:
        return hl.deviation(b, a).peak

    likeness = [measured[shift:] @ target[: len(target) - shift] for shift in range(50)]
    values = [1e3 * DT * int(np.argmax(likeness))]
    values += [error(measured, wanted) for wanted in (target, whole[0]) for error in (rms, peak)]
    values += [error(floors[i], whole[i]) for error in (rms, peak) for i in (1, 2)]
    return dict(zip(CRITERIA, values, strict=True))


def evaluate(
    controller: Any,
    plants: int | Iterable[int] = 0,
    cases: Iterable[int] = tuple(CASES),
    *,
    seed: int = 0,
    ground: Any = None,
    workers: int | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """The criteria in each case: on the nominal plant, or on `plants` perturbed ones.

    `plants` is how many, or their numbers. A run that reaches a limit of the rig has NaN for its
    criteria, and the reason under `stopped`. `workers` and `progress` are as in `hl.sweep`,
    and the rest as in `simulate`.
    """
    ground = el_centro() if ground is None else ground
    if not isinstance(plants, Iterable):
        plants = range(1, check_count("plants", plants, 0) + 1) or [0]
    grid = {"case": list(cases), "plant": list(plants)}
    for case in grid["case"]:  # a few steps here show a fault with its traceback
        simulate(controller, case, seed=seed, ground=np.zeros(4))
    one = partial(_score, controller, seed, ground)
    table = hl.sweep(one, grid, workers=workers, progress=progress).to_dataframe()
    stopped = table["failure"].str.removeprefix("SimulationError: ")
    return table.reindex(columns=list(CRITERIA)).assign(stopped=stopped).reset_index()


def _score(controller: Any, seed: int, ground: Array, case: int, plant: int) -> dict[str, float]:
    """Plant 0 is the nominal one. Each plant has noise of its own."""
    drawn = perturbed(plant) if plant else NOMINAL
    return criteria(simulate(controller, case, drawn, seed + plant, ground))


class _Building:
    """The numerical part's springs. It steps before the rig, so `floors` are this step's."""

    evidence = "formula"

    def __init__(self, stiffness: Array) -> None:
        self.stiffness, self.floors = stiffness, np.zeros(3)

    def step(self, deformation: Array, dt: float) -> Array:
        self.floors[:] = deformation
        return self.stiffness.dot(deformation)


class _Converted:
    """A controller behind the converter that rounds its output."""

    def __init__(self, controller: Any, floors: Array) -> None:
        self.controller, self.floors = controller, floors

    def start(self, dt: float, position: float) -> Any:
        # A copy, so that one that keeps its state in itself begins each run as it was given.
        law = start_controller(copy.deepcopy(self.controller), dt, floors=self.floors)
        return lambda target, measured, force: quantised(law(target, measured, force))


class _Specimen:
    """fe = ke x + ce x′ + me x″. Differences lag by as much as 3 µs of the actuator's would."""

    evidence = "emulated"

    def __init__(self, plant: Plant) -> None:
        self.ke, self.ce, self.position, self.velocity = plant.ke, plant.ce, 0.0, 0.0

    def step(self, deformation: Array, dt: float) -> float:
        x = deformation.item()
        velocity = (x - self.position) / dt
        force = self.ke * x + self.ce * velocity + SPECIMEN_MASS * (velocity - self.velocity) / dt
        self.position, self.velocity = x, velocity
        if abs(force) > FORCE_LIMIT:
            raise hl.SimulationError(f"the actuator hit its force limit of {FORCE_LIMIT:g} N")
        return force


class _LateForce:
    """The benchmark holds the previous step's force over each step.

    Our integrator wants the force at the instant between two steps: the mean of the two held.
    """

    evidence = "emulated"

    def __init__(self, rig: Any) -> None:
        self.specimen, self.channels, self.readings = rig, rig.channels, rig.readings
        self.last = self.before_last = 0.0

    def step(self, deformation: Array, dt: float) -> float:
        force = (self.last + self.before_last) / 2
        self.last, self.before_last = self.specimen.step(deformation, dt), self.last
        return force
