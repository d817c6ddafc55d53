"""The buckling paper's hybrid simulation: an emulated plate between numerical springs."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr
from scipy.interpolate import RectBivariateSpline

from hybridlab.arrays import Array, labelled, provenance
from hybridlab.errors import InputError, check_number, check_positive, warn
from hybridlab.mechanics.buckling import SPECIMEN, Plate, exact_load
from hybridlab.rigs.plate import BOW, SCATTER, SENSOR_NOISE, PlateRig
from hybridlab.simulation.coordinator import simulate
from hybridlab.simulation.integrators import Integrator
from hybridlab.simulation.substructure import Model, Part, Springs

INERTIA, MASS, DASHPOT = 0.09, 20.0, 3e6  # kg·m², kg, N·s/m
PLATEAU = 0.05  # the share of the ramp, at its end, over which the plateau is read
# The most by which a plateau may lie under the load that the force tends to. At the default ramp,
# a pinned plate with a bow of 1 mm is just within it, and no specimen with one of 2 mm is.
SHORTFALL = 0.055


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
    to by Southwell's plot.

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
        scalars `buckled` and `critical_load` (N).

    Warns
    -----
    UserWarning
        If there is no plateau: the ramp is too low or too quick, the bow is too large, or the plate
        is bent so far that the time step is unstable. `buckled` is then false, `critical_load` is
        NaN, and the attribute `outcome` says so.

    Examples
    --------
    >>> import hybridlab as hl
    >>> test = hl.plate_test(k1=100, k2=600, seed=None)
    >>> print(f"{test.critical_load:.0f} N; the exact load is {hl.exact_load(100, 600):.0f} N")
    1216 N; the exact load is 1219 N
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
    run = simulate(model, parts, np.outer(ramp, [0, 0, -1]), dt, integrator)

    u, force = run["displacement"].values, -run["plate_force"].values[:, 2]
    climbing = _shortfall(force, run["plate_u4"].values) > SHORTFALL
    oscillating = _oscillates(force, noise)
    critical = np.nan if climbing or oscillating else _plateau(ramp, force, -u[:, 2], axial)
    buckled = not np.isnan(critical)
    outcome = "buckled" if buckled else f"did not buckle: no plateau under a load of {load:g} N"
    if oscillating:
        outcome += "; the force oscillates, because dt is too long for so large a deflection"
    elif climbing:
        outcome += "; the force is still climbing, so its last value depends on where the ramp ends"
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
        "buckled": labelled((), buckled, "1", "whether the force reached a plateau"),
    }
    settings = {"load": load, "duration": duration, "bow": bow, "scatter": scatter, "noise": noise}
    attrs = provenance("emulated", k1=k1, k2=k2, seed=seed, plate=repr(plate), **settings)
    return xr.Dataset(data, run.coords, run.attrs | attrs | {"outcome": outcome})


def emulator_load(
    k1: tuple[float, float], k2: tuple[float, float], **settings: Any
) -> Callable[[Array, Array], Array]:
    """The critical load of the emulator's nominal specimen: the truth to score a campaign against.

    It interpolates 25 noise-free runs of `plate_test`. What is interpolated is their ratio to the
    exact load, which hardly varies.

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
    loads = [
        [plate_test(a, b, seed=None, **settings)["critical_load"] for b in second] for a in first
    ]
    if np.isnan(loads).any():
        raise InputError(
            "the plate does not buckle everywhere between these bounds: "
            "raise the load, or lower the bow"
        )
    plate = settings.get("plate", SPECIMEN)
    ratios = np.array(loads) / exact_load(first[:, None], second, plate)
    spline = RectBivariateSpline(np.log(first), np.log(second), ratios)

    def load(k1: Array, k2: Array) -> Array:
        logs = np.log(np.maximum(k1, first[0])), np.log(np.maximum(k2, second[0]))
        return exact_load(k1, k2, plate) * spline.ev(*logs)

    return load


def _shortfall(force: Array, deflection: Array) -> float:
    """The share by which the final force lies under the load P_cr that it tends to.

    A plate with a bow w0 deflects by w = w0 P / (P_cr − P), so w / P against w is a straight line
    of slope 1 / P_cr: Southwell's plot. It is fitted from half the final deflection on.
    """
    end = round(PLATEAU * len(force))
    count = max(int(np.count_nonzero(deflection > deflection[-1] / 2)), end)
    w, p = deflection[1:][-count:], force[1:][-count:]  # the first sample is unloaded
    (variance, covariance), _ = np.cov(w, w / p)
    return float(1 - force[-end:].mean() * covariance / variance)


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
    settled = applied[0] > 1.08 * force.max()
    return float(force.mean()) if level and soft and settled else np.nan
