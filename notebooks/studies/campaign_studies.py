"""Problems with known answers, and the scoring of a campaign against them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.stats import norm, qmc

import hybridlab as hl
from hybridlab.arrays import Array
from hybridlab.compendium.parameters import spring_box
from hybridlab.files import bundled

STORED = "fewer-specimens.csv"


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


@dataclass(frozen=True)
class Comparison:
    """The campaigns of studies/fewer_specimens. Those of its default parameters are stored."""

    y_adm_N: float = 1200.0
    k1_range_Nmm: tuple[float, ...] = (1e4, 1e6)
    k2_range_Nmm: tuple[float, ...] = (2e4, 1.2e6)
    total_tests: int = 40
    scatter_percent: float = 1.0
    candidates: int = 30_000
    batch_size: int = 5

    @property
    def box(self) -> dict[str, Array]:
        return spring_box(self.k1_range_Nmm, self.k2_range_Nmm)

    @property
    def stages(self) -> Array:
        """The numbers of tests at which a campaign is scored."""
        return np.unique(np.linspace(10, self.total_tests, 7).round().astype(int))

    @property
    def settings(self) -> dict[str, tuple[dict[str, Any], int]]:
        """By name, the campaign's options and the size of a batch."""
        papers = hl.Kriging(scale="linear", kernel="matern52", nugget=1e-10)
        return {
            "paper's": ({"kriging": papers}, 1),
            "defaults": ({}, 1),
            "feasibility": ({"learning": "feasibility"}, 1),
            "batches": ({}, self.batch_size),
        }

    @cached_property
    def nominal_load(self) -> Callable[..., Array]:
        """The truth of the emulated rig."""
        return hl.emulator_load(**self.box)

    def scores(self, problem: str, setting: str, seeds: Sequence[int]) -> xr.Dataset:
        """The campaigns' scores by `seed` and `tests`. Those that are not stored are run."""
        stored = pd.read_csv(bundled("data", STORED))
        usable = self == Comparison() or problem in RELIABILITY
        stored = stored[(stored.problem == problem) & (stored.setting == setting) & usable]
        runs = [
            rows if len(rows := stored[stored.seed == seed]) else self.run(problem, setting, seed)
            for seed in seeds
        ]
        return pd.concat(runs).set_index(["seed", "tests"]).to_xarray()

    def run(self, problem: str, setting: str, seed: int) -> pd.DataFrame:
        """Run one campaign, and give a row for each stage."""
        if problem in RELIABILITY:
            score = score_reliability(problem, seed, history=True)
        else:
            box, threshold, truth, experiment = self._problem(problem, seed)
            options, batch = self.settings[setting]
            campaign = hl.Campaign(box, threshold, seed=seed, candidates=self.candidates, **options)
            campaign.run(experiment, self.total_tests, batch=batch)
            score = score_campaign(campaign, truth, self.stages, power=16).drop_vars("holds")
        table = score.drop_vars("min_u").to_dataframe().reset_index()
        return table.assign(problem=problem, setting=setting, seed=seed)

    def _problem(self, name: str, seed: int) -> tuple[Any, ...]:
        if name == "Wave":
            return {"a": (1, 10), "b": (1, 10)}, 5, wave, wave
        if name == "Emulated rig":
            specimens = count(1000 * seed)

            def rig(k1: float, k2: float) -> float:
                return hl.plate_test(k1, k2, seed=next(specimens))["critical_load"]

            return self.box, self.y_adm_N, self.nominal_load, rig
        scatter = {"Newmark": 0, "Newmark with scatter": self.scatter_percent / 100}[name]
        return self.box, self.y_adm_N, hl.newmark_load, with_scatter(hl.newmark_load, scatter, seed)
