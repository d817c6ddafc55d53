"""Fit the drum model and the ensemble of emulators to the real damper's public tests."""

from collections.abc import Sequence

import numpy as np
from scipy import stats
from scipy.optimize import differential_evolution

from hybridlab.arrays import Array
from hybridlab.errors import check_count
from hybridlab.experiments.records import arias_window
from hybridlab.laboratory.brfd import EARTHQUAKES
from hybridlab.rigs.dampers.calibration import fit_loops, slip_level
from hybridlab.rigs.dampers.drum import (
    LANES,
    Drum,
    DrumParameters,
    advance,
    at_rest,
    is_stable,
    subdivided,
)
from hybridlab.rigs.dampers.emulator import DamperParameters, Ensemble
from hybridlab.rigs.dampers.measurement import DamperTest

HELD_OUT = "0.5Hz36lbtension0.5amplitude"  # of the emulator's fit

# The range of each of the drum's. Those that hold a force or a mass are per unit of slip force.
_DRUM_FORCE_LIKE = {
    "capacity_negative": (0.5, 2),
    "capacity_positive": (0.5, 2),
    "mass": (1e-3, 1e-2),
    "slack_stiffness": (1, 100),
    "stiffness_negative": (100, 1000),
    "stiffness_positive": (100, 1000),
    "drag": (3e-3, 0.1),
    "loosening_force": (0.03, 1),
}
_DRUM_RANGES = _DRUM_FORCE_LIKE | {
    "fade_negative": (0.01, 1),
    "fade_positive": (0.01, 1),
    "fade_speed": (0.01, 0.3),
    "creep": (0.01, 1),
    "slack": (1e-3, 1e-2),
    "take_up_negative": (3e-4, 1e-2),
    "take_up_positive": (3e-4, 1e-2),
    "retardation": (3e-4, 1e-2),
    "drag_share": (0.01, 0.3),
    "drag_travel": (1e-4, 3e-3),
    "loosening_negative": (3e-3, 0.3),
    "loosening_positive": (3e-3, 0.3),
    "swing_time": (3e-3, 0.1),
    "gripping_travel": (1e-5, 1e-2),
}


def fit_drum(
    tests: Sequence[DamperTest],
    weights: Sequence[float] | Array | None = None,
    seed: int | np.random.Generator = 0,
    generations: int = 200,
) -> DrumParameters:
    """The drum with the least weighted mean NRMSE, by differential evolution.

    Its breakaways are sudden, so the search uses no gradients. It starts from random points over
    the whole ranges, and from no earlier fit.
    """
    level, names = slip_level(tests), DrumParameters._fields
    units = [[level if name in _DRUM_FORCE_LIKE else 1] for name in names]
    ranges = np.log(np.multiply([_DRUM_RANGES[name] for name in names], units))
    speeds = [(np.diff(t.deformation, prepend=t.deformation[0]) / t.dt).astype("f4") for t in tests]

    def nrmse(table: Array, test: DamperTest, speeds: Array) -> Array:
        h, substeps = subdivided(test.dt)
        error = advance(at_rest(table, test.force[0]), speeds, np.float32(h), substeps)
        error -= test.force.astype("f4")[:, None]
        return np.sqrt(np.einsum("ij,ij->j", error, error) / len(error)) / np.ptp(test.force)

    def cost(logs: Array) -> Array:
        table = np.ascontiguousarray(np.exp(logs.T), "f4")
        errors = [nrmse(table, *pair) for pair in zip(tests, speeds, strict=True)]
        mean = np.average(errors, axis=0, weights=weights)
        return np.where(is_stable(DrumParameters(*np.exp(logs))), mean, 1e3)

    rng = np.random.default_rng(seed)
    found = differential_evolution(
        cost,
        ranges,
        maxiter=check_count("generations", generations),
        init=stats.qmc.scale(
            stats.qmc.LatinHypercube(len(names), seed=rng).random(LANES), *ranges.T
        ),
        tol=0,
        seed=rng,
        polish=False,
        updating="deferred",
        vectorized=True,
    )
    return DrumParameters(*np.exp(found.x).tolist())


def opening(test: DamperTest) -> DamperTest:
    """An earthquake until its published window ends, or a sine's first half, 5 s at most."""
    if test.name in EARTHQUAKES:
        return test.until(EARTHQUAKES[test.name].stop)
    return test.until(min(len(test.force) // 2, round(5 / test.dt)))


def fit_measured(tests: Sequence[DamperTest], members: int = 4, seed: int = 0) -> Drum:
    """Fit the drum model, in a search of its own for each member.

    The earthquakes count whole, because an error in their last slip stays throughout their quiet
    tails. That halves their NRMSE, so they get a weight of 4 to count twice as much as the sines.
    """
    shaken = [test for test in tests if test.name in EARTHQUAKES]
    sines = [test for test in tests if test.name not in EARTHQUAKES]
    cut = [test if test in shaken else opening(test) for test in tests]
    weights = [4 / len(shaken) if test in shaken else 1 / len(sines) for test in tests]
    rng = np.random.default_rng(check_count("seed", seed, 0))
    return Drum(tuple(fit_drum(cut, weights, rng) for _ in range(check_count("members", members))))


def fit_ensemble(
    tests: Sequence[DamperTest], guess: DamperParameters, members: int = 4, seed: int = 0
) -> Ensemble:
    """Refit the emulator `guess` for earthquakes, several times over with random weights.

    An earthquake test is cut where its motion has died away, and the earthquakes together weigh as
    much as the sines. The random weights are a Bayesian bootstrap: the mean of the members depends
    less on any one of the few tests than a single fit does.
    """
    shaken = np.array([test.name in EARTHQUAKES for test in tests])
    # The second half of a sine test repeats the first.
    ends = [
        arias_window(np.diff(test.deformation[::16]), 0, 0.99).stop * 16
        if quake
        else len(test.force) // 2
        for test, quake in zip(tests, shaken, strict=True)
    ]
    cut = [test.until(end) for test, end in zip(tests, ends, strict=True)]
    draws = np.random.default_rng(seed).exponential(size=(members, len(tests)))
    for group in (shaken, ~shaken):
        draws[:, group] /= draws[:, group].sum(axis=1, keepdims=True)
    return Ensemble(tuple(fit_loops(cut, weights, guess) for weights in draws))
