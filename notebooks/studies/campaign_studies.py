"""Problems with known answers, and the scoring of a campaign against them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from scipy.stats import norm, qmc

import hybridlab as hl
from hybridlab.arrays import Array


def wave(a: Array, b: Array) -> Array:
    """A winding boundary, on which a logarithm could only do harm."""
    return b - 2 * np.sin(a)


def four_branches(x1: Array, x2: Array, k: float) -> Array:
    """A series system with four ways to fail."""
    curved = 3 + 0.1 * (x1 - x2) ** 2 - np.abs(x1 + x2) / np.sqrt(2)
    return np.minimum(curved, k / np.sqrt(2) - np.abs(x1 - x2))


def oscillator(m: Array, c1: Array, c2: Array, r: Array, force: Array, t: Array) -> Array:
    """What is left of three yield displacements after a rectangular pulse."""
    omega = np.sqrt((c1 + c2) / m)
    return 3 * r - np.abs(2 * force / (m * omega**2) * np.sin(omega * t / 2))


_STANDARD = {"x1": norm(), "x2": norm()}
_OSCILLATOR = {
    "m": norm(1, 0.05),
    "c1": norm(1, 0.1),
    "c2": norm(0.1, 0.01),
    "r": norm(0.5, 0.05),
    "force": norm(1, 0.2),
    "t": norm(1, 0.2),
}
# Of Echard, Gayton and Lemaire (2011): g, its inputs, and the calls of a public reproduction.
RELIABILITY: dict[str, tuple[Callable[..., Array], dict[str, Any], int]] = {
    "Four branches, k = 6": (partial(four_branches, k=6), _STANDARD, 126),
    "Four branches, k = 7": (partial(four_branches, k=7), _STANDARD, 103),
    "Oscillator": (oscillator, _OSCILLATOR, 60),
}


def with_scatter(truth: Callable[..., Any], scatter: float, seed: int) -> Callable[..., float]:
    """An experiment whose results scatter about the truth by this share of it."""
    rng = np.random.default_rng([seed, 1])
    return lambda **x: float(truth(**x)) * (1 + scatter * rng.standard_normal())


def score_campaign(
    campaign: hl.Campaign, truth: Callable[..., Array], tests: Sequence[int], power: int = 17
) -> xr.Dataset:
    """The `misclassified` share of a box in %, and whether the band `holds` the true Ω_f.

    Both are judged after each of these numbers of `tests`, on 2^`power` points that are not the
    campaign's candidates. The campaign must fail below its threshold.
    """
    unit = qmc.Sobol(len(campaign.inputs), rng=2021).random_base2(power)
    points = qmc.scale(unit, *zip(*campaign.inputs.values(), strict=True))
    failed = truth(*points.T) <= campaign.threshold
    wrong = [100 * np.mean(campaign.classifier(n).predict(points) != failed) for n in tests]
    area = campaign.convergence(tests)
    holds = (area.lower <= failed.mean()) & (failed.mean() <= area.upper)
    return area.assign(misclassified=("tests", wrong), holds=holds)


def score_reliability(name: str, seed: int, history: bool = False, **settings: Any) -> xr.Dataset:
    """Pf once min U ≥ 2, or its whole `history`, and `monte_carlo` on the same points."""
    g, inputs, _ = RELIABILITY[name]
    campaign = hl.Campaign(inputs, 0, "below", seed, **settings)
    rule = campaign.run(g, budget=300, min_u=2)
    pf = campaign.convergence(None if history else [len(campaign)], sampling_error=False)
    return pf.assign(monte_carlo=np.mean(g(*campaign.population.T) <= 0), rule=rule)
