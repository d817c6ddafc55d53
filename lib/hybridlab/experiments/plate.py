"""The buckling paper's hybrid simulation: an emulated plate between numerical springs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from scipy.interpolate import RectBivariateSpline

from hybridlab.arrays import Array, labelled, provenance
from hybridlab.errors import InputError, check_number, check_positive, warn
from hybridlab.experiments.plate_loop import fast_loop
from hybridlab.mechanics.buckling import SPECIMEN, Plate, exact_load
from hybridlab.rigs.plate import BOW, SCATTER, SENSOR_NOISE, PlateRig
from hybridlab.simulation.coordinator import simulate
from hybridlab.simulation.integrators import Integrator
from hybridlab.simulation.substructure import Model, Part, Springs

INERTIA, MASS, DASHPOT = 0.09, 20.0, 3e6  # kg·m², kg, N·s/m
PLATEAU = 0.05  # the share of the ramp, at its end, over which the plateau is read
SHORTFALL = 0.055  # the most by which a plateau may lie under the load that the force tends to
BEYOND = 1.08  # the ramp must end at this many times the critical load, or more


def plate_test(
    k1: float,
    k2: float,
    *,
    load: float = 2000.0,
    duration: float = 10.0,
    bow: float = BOW,
    scatter: float = SCATTER,
    noise: float = 1.0,
    seed: int | None = 0,
    plate: Plate = SPECIMEN,
    dt: float = 1 / 256,
    integrator: Integrator | None = None,
) -> xr.Dataset:
    """Run one hybrid simulation of the emulated plate, and read its critical load.

    The axial load rises in a ramp. The critical load is the mean measured force over the ramp's
    last twentieth, if that is a plateau: level, and within 5.5 % of the load that the force tends
    to by Southwell's plot. A plate with a bow of about 0.5 mm or more has no plateau, and its
    critical load is that of Southwell's plot.

    A plateau lies under the load of a straight plate, and Southwell's does not. To compare
    specimens of which only some have a plateau, take `southwell_load` of them all.

    Parameters
    ----------
    k1, k2
        The rotational springs at the two ends (N·m/rad).
    load
        The applied load at the end of the ramp (N).
    duration
        The duration of the ramp, in simulated time (s).
    bow
        The nominal initial deflection at midspan (m). It scatters by 15 % among specimens.
    scatter
        The coefficient of variation of the modulus among specimens.
    noise
        A factor on the sensors' noise, which is 0.5 N rms in the axial force.
    seed
        Draws the specimen and the noise. None gives the nominal specimen and perfect sensors.
    plate
        The nominal specimen.
    dt
        The time step (s).
    integrator
        An explicit integrator: MKR-α with ρ∞ = 0.5 unless given.

    Returns
    -------
    xarray.Dataset
        The histories `applied_load` and `force` (N; measured, compression positive), the rotations
        `u1` and `u2` (rad), the elongation `u3` and the midspan deflection `u4` (m); and the
        scalars `buckled`, `critical_load` and `southwell_load` (N; NaN if the plot is not sound).
        The attribute `reading` says which was read: "plateau", "southwell" or "none".

    Warns
    -----
    UserWarning
        If neither gives a load: the ramp is too low or too quick, the sensors are too noisy, or the
        plate is bent so far that the time step is unstable. `buckled` is then false,
        `critical_load` is NaN, and the attribute `outcome` says so.

    Examples
    --------
    >>> import hybridlab as hl
    >>> test = hl.plate_test(k1=100, k2=600, seed=None)
    >>> print(f"{test.critical_load:.0f} N; the exact load is {hl.exact_load(100, 600):.0f} N")
    1216 N; the exact load is 1219 N
    >>> bowed = hl.plate_test(k1=100, k2=600, bow=1e-3, seed=None)
    >>> print(f"{bowed.critical_load:.0f} N, by {bowed.reading}")
    1220 N, by southwell
    """
    k1, k2 = check_number("k1", k1, 0), check_number("k2", k2, 0)
    steps = check_positive("duration", duration) / check_positive("dt", dt)
    if not 199.5 <= steps <= 1e7:
        raise InputError(f"duration / dt is {steps:.3g} steps; it must be from 200 to 10 million")
    ramp = np.linspace(0, check_positive("load", load), round(steps) + 1)

    rig = PlateRig(plate, bow, scatter, noise, seed)
    bending, axial = plate.ei / plate.length, plate.ea / plate.length
    stiffness = np.diag([k1, k2, axial])
    stiffness[:2, :2] += bending * np.array([[4, 2], [2, 4]])
    model = Model(np.diag([INERTIA, INERTIA, MASS]), np.diag([0, 0, DASHPOT]), stiffness)
    parts = [
        Part("springs", Springs(np.diag([k1, k2])), np.eye(2, 3)),
        Part("plate", rig, np.eye(3)),
    ]
    fast = None if integrator else partial(fast_loop, np.array([k1, k2]), rig)
    run = simulate(model, parts, np.outer(ramp, [0, 0, -1]), dt, integrator, fast_loop=fast)

    u, force = run["displacement"].values, -run["plate_force"].values[:, 2]
    limit, sound = _southwell(force, run["plate_u4"].values, u[:, :2], dt)
    reached = force[-round(PLATEAU * len(force)) :].mean() / limit
    oscillating = _oscillates(force, noise)
    climbing = reached < 1 - SHORTFALL
    plateau = np.nan if climbing or oscillating else _plateau(ramp, force, -u[:, 2], axial)
    # The plot extrapolates, so the force must have come at least half of the way.
    sound = sound and not oscillating and reached > 0.5 and load > BEYOND * limit
    southwell = limit if sound else np.nan
    critical, reading = plateau, "plateau"
    if np.isnan(plateau):
        critical, reading = southwell, "southwell" if sound else "none"
    buckled = not np.isnan(critical)
    outcome = "buckled" if buckled else f"did not buckle: no plateau under a load of {load:g} N"
    if oscillating:
        outcome += "; the force oscillates, because dt is too long for so large a deflection"
    elif climbing and not buckled:
        outcome += "; the force is still climbing, and Southwell's plot needs a higher or slower "
        outcome += "ramp, or less noise"
    if not buckled:
        warn(f"the plate at k1={k1:g}, k2={k2:g} {outcome}")
    data = {
        "applied_load": labelled("time", ramp, "N", "applied load"),
        "force": labelled("time", force, "N", "measured axial force"),
        "u1": labelled("time", u[:, 0], "rad", "left rotation u1"),
        "u2": labelled("time", u[:, 1], "rad", "right rotation u2"),
        "u3": labelled("time", u[:, 2], "m", "elongation u3"),
        "u4": run["plate_u4"].variable,
        "critical_load": labelled((), critical, "N", "critical load"),
        "southwell_load": labelled((), southwell, "N", "critical load by Southwell's plot"),
        "buckled": labelled((), buckled, "1", "whether the test gave a critical load"),
    }
    settings = {"load": load, "duration": duration, "bow": bow, "scatter": scatter, "noise": noise}
    attrs = provenance("emulated", k1=k1, k2=k2, seed=seed, plate=repr(plate), **settings)
    return xr.Dataset(
        data, run.coords, run.attrs | attrs | {"outcome": outcome, "reading": reading}
    )


def emulator_load(
    k1: tuple[float, float], k2: tuple[float, float], **settings: Any
) -> Callable[[Array, Array], Array]:
    """The critical load of the emulator's nominal specimen: the truth to score a campaign against.

    It interpolates 25 noise-free runs of `plate_test`. What is interpolated is their ratio to the
    exact load, which hardly varies. Unless every run has a plateau, all are read by Southwell's
    plot.

    Parameters
    ----------
    k1, k2
        The (lower, upper) bounds of each rotational spring (N·m/rad).
    **settings
        Further arguments of `plate_test`, other than `seed`.

    Returns
    -------
    callable
        The critical load (N) as a function of arrays `k1` and `k2` (N·m/rad) within the bounds.

    Examples
    --------
    >>> import hybridlab as hl
    >>> truth = hl.emulator_load(k1=(50, 200), k2=(300, 900))
    >>> print(round(truth(100, 600), -1))
    1220.0
    """
    for name, bounds in (("k1", k1), ("k2", k2)):
        if np.shape(bounds) != (2,) or not 0 <= bounds[0] < bounds[1]:
            raise InputError(f"{name} must be (lower, upper) with 0 ≤ lower < upper, not {bounds}")
    first, second = (np.geomspace(max(low, 1e-4 * high), high, 5) for low, high in (k1, k2))
    tests = [plate_test(a, b, seed=None, **settings) for a in first for b in second]
    level = all(test.reading == "plateau" for test in tests)
    loads = [test["critical_load" if level else "southwell_load"] for test in tests]
    if np.isnan(loads).any():
        raise InputError(
            "the plate does not buckle everywhere between these bounds: "
            "raise the load, or lengthen the ramp"
        )
    plate = settings.get("plate", SPECIMEN)
    ratios = np.reshape(loads, (5, 5)) / exact_load(first[:, None], second, plate)
    spline = RectBivariateSpline(np.log(first), np.log(second), ratios)
    return partial(_interpolated_load, spline, (first[0], second[0]), plate)


def _interpolated_load(
    spline: RectBivariateSpline, softest: tuple[float, float], plate: Plate, k1: Array, k2: Array
) -> Array:
    logs = np.log(np.maximum(k1, softest[0])), np.log(np.maximum(k2, softest[1]))
    return exact_load(k1, k2, plate) * spline.ev(*logs)


def _southwell(force: Array, deflection: Array, rotations: Array, dt: float) -> tuple[float, bool]:
    """The load P_cr that the force tends to, and whether the plot that gives it is sound.

    A plate with a bow w0 deflects by w = w0 P / (P_cr − P), so w / P against w is a straight line
    of slope 1 / P_cr: Southwell's plot. It is fitted from half the final deflection on. It holds at
    rest, so the moments of inertia at the ends must be small beside the bending moment P w.
    """
    count = max(int(np.sum(deflection > deflection[-1] / 2)), round(PLATEAU * len(force)))
    w, p = deflection[1:][-count:], force[1:][-count:]  # the first sample is unloaded
    (variance, covariance), _ = np.cov(w, w / p)
    straight = np.corrcoef(w, w / p)[0, 1] > 0.999
    inertial = INERTIA * np.diff(rotations[-count:], 2, axis=0) / dt**2
    static = np.abs(inertial).mean() < 0.005 * np.mean(p * w)
    return float(variance / covariance), bool(straight and static)


def _oscillates(force: Array, noise: float) -> bool:
    """Whether the final force jumps from step to step by more than the sensor's noise explains."""
    jumps = np.diff(force[-round(PLATEAU * len(force)) :])
    return bool(jumps.std() > 0.01 * np.median(np.abs(force)) + 5 * noise * SENSOR_NOISE[2])


def _plateau(applied: Array, force: Array, shortening: Array, axial_stiffness: float) -> float:
    """The mean force at the end of the ramp, or NaN if that is no plateau."""
    end = slice(-round(PLATEAU * len(force)), None)
    # Average over five stretches, to suppress the sensor noise.
    applied, force, shortening = (
        np.array([stretch.mean() for stretch in np.array_split(history[end], 5)])
        for history in (applied, force, shortening)
    )
    level = np.ptp(force) < 0.25 * np.ptp(applied)
    # On a quick ramp the dashpot takes the load, so the force is level before the plate buckles.
    # A buckled plate has also lost its axial stiffness.
    soft = np.ptp(force) < 0.02 * axial_stiffness * np.ptp(shortening)
    # Inertia makes the force overshoot as the plate buckles. The ramp must end well after that.
    settled = applied[0] > BEYOND * force.max()
    return float(force.mean()) if level and soft and settled else np.nan
