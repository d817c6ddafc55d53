"""The public tests of the real damper, and the model that predicts them best."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hybridlab.errors import InputError, check_count
from hybridlab.experiments.records import arias_window
from hybridlab.laboratory.external import external_file, manifest
from hybridlab.rigs.dampers.calibration import fit_drum, fit_loops
from hybridlab.rigs.dampers.drum import Drum
from hybridlab.rigs.dampers.emulator import DamperParameters, Ensemble
from hybridlab.rigs.dampers.measurement import DamperTest
from hybridlab.units import INCH, KIP, LBF

CREDIT = (
    "Fitted to Dataset 2 of Dataset-Friction-Damper-with-Backlash by Daniel Coble, Parker Huggins, "
    "Liang Cao, James Ricles and Austin Downey, CC BY-SA 4.0"
)
HELD_OUT = "0.5Hz36lbtension0.5amplitude"  # of the emulator's fit

# The samples over which Coble, Cao, Downey and Ricles (2024) report their errors.
EARTHQUAKES = {
    "ImperialValleyDBE": slice(3072, 7680),
    "ImperialValleyMCE": slice(3072, 7680),
    "KocaeliDBE": slice(6144, 14336),
    "KocaeliMCE": slice(6144, 14336),
}


def laboratory_tests(pretension_lb: int = 36) -> dict[str, DamperTest]:
    """The public tests of the real friction damper, which `hybridlab fetch` downloads.

    Parameters
    ----------
    pretension_lb
        The bands' pretension, 30 or 36 lb. There are ten sines at each, and four earthquakes at 36.

    Returns
    -------
    dict
        Each test by its name, as `read_damper_test` would return it, in SI.

    Examples
    --------
    >>> import hybridlab as hl
    >>> test = hl.laboratory_tests()["KocaeliDBE"]  # doctest: +SKIP
    """
    if pretension_lb not in (30, 36):
        raise InputError(f"pretension_lb must be 30 or 36, not {pretension_lb!r}")
    files = [entry.file for entry in manifest() if entry.file.startswith("brfd/")]
    chosen = [
        f for f in files if f"{pretension_lb:g}lb" in f or (pretension_lb == 36 and "lb" not in f)
    ]
    return {test.name: test for test in map(read_brfd_test, map(external_file, chosen))}


def read_brfd_test(path: str | Path) -> DamperTest:
    """Read a file of Coble, Huggins, Cao, Ricles and Downey's friction damper dataset."""
    path = Path(path)
    try:
        content = json.loads(path.read_bytes())
        _, deformation, force, _, *tensions = np.array(content["data"], dtype=float).T
        dt, both = content["dt"], np.column_stack(tensions)[:, [0, 1]]
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, IndexError):
        raise InputError(
            f"{path} is not a whole test of the damper dataset: expected JSON with `dt`, "
            "and six columns under `data`"
        ) from None
    return DamperTest(path.stem, dt, INCH * deformation, KIP * force, LBF * both)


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
