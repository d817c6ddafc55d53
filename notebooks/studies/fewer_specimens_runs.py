"""The campaigns of studies/fewer_specimens: its problems, its settings and their scores."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import qmc
from tqdm import tqdm

import hybridlab as hl
from campaign_studies import RELIABILITY, score_reliability, wave
from hybridlab.arrays import Array
from hybridlab.compendium.parameters import spring_box
from hybridlab.files import bundled

STORED = "fewer-specimens.csv", "fewer-specimens-calibration.csv"
RIG, WIDE = "Emulated rig", "Clamps, wide scatter"
SETTINGS = {  # those that are tried on each problem
    RIG: ["paper's", "plain", "defaults", "formula", "prior"],
    "Clamps": ["paper's", "plain", "defaults", "batches", "formula", "prior"],
    WIDE: ["paper's", "plain", "defaults", "formula", "prior"],
    "Two modes": ["paper's", "plain", "defaults", "modes"],
    "Jump": ["paper's", "plain", "defaults"],
    "Wave": ["paper's", "plain", "defaults"],
} | {name: ["defaults"] for name in RELIABILITY}
BINS = [0.001, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95, 0.99, 0.999]  # edges of the probability said

Tables = tuple[pd.DataFrame, pd.DataFrame]


def plate_load(k1: Array, k2: Array, modulus: Array | float = 1.0) -> Array:
    """The exact load of a plate whose modulus is this share of the nominal one."""
    return modulus * hl.exact_load(k1 / modulus, k2 / modulus)


def clamped_load(k1: Array, k2: Array, modulus: Array | float = 1.0) -> Array:
    """A rig that Newmark's formula misjudges: clamps of 1500 N·m/rad in series, and 3 % weak."""
    return 0.97 * plate_load(1 / (1 / k1 + 1 / 1500), 1 / (1 / k2 + 1 / 1500), modulus)


def moduli(rng: np.random.Generator, percent: float, size: Any = None) -> Array:
    """The moduli of new specimens, as shares of the nominal one."""
    return np.maximum(rng.normal(1, percent / 100, size), 0.1)


def specimens(load: Callable[..., Array], percent: float, seed: int) -> Callable[..., float]:
    """An experiment in which each specimen has a modulus of its own."""
    rng = np.random.default_rng([seed, 1])
    return lambda k1, k2: float(load(k1, k2, moduli(rng, percent)))


def two_modes(k1: Array, k2: Array) -> dict[str, Array]:
    """The plate buckles, or else an invented clamp breaks, to which stiff springs draw moment."""
    return {"buckling": hl.exact_load(k1, k2), "clamp": 2600 - 1.1 * k1 - 0.5 * k2}


def weaker_mode(k1: Array, k2: Array) -> Array:
    return np.minimum(*two_modes(k1, k2).values())


def jump(k1: Array, k2: Array, threshold: float) -> Array:
    """The load, of which a plate that fails keeps only half."""
    load = hl.exact_load(k1, k2)
    return np.where(load > threshold, load, load / 2)


def scaled_formula(
    experiment: Callable[..., float], candidates: Array, threshold: float, seed: int
) -> Iterator[float]:
    """After each test, the one factor that fits Newmark's formula to the results so far.

    Each test is near the boundary of the scaled formula: the nearest of 100 random candidates.
    """
    rng, factor, ratios = np.random.default_rng(seed), 1.0, []
    while True:
        points = rng.choice(candidates, 100)
        k1, k2 = points[abs(factor * hl.newmark_load(*points.T) - threshold).argmin()]
        ratios.append(float(experiment(k1=k1, k2=k2)) / hl.newmark_load(k1, k2))
        yield (factor := float(np.mean(ratios)))


def calibration(classifier: hl.Classifier, points: Array, loads: Array) -> pd.DataFrame:
    """What a classifier says of new specimens with these `loads`, and what they do.

    There is a row for each bin, with and without `scatter`. It counts the `specimens`, the
    failures that were `said` and `observed`, and the loads `covered` by the 95 % interval.
    """
    tables = {}
    for scatter in (False, True):
        lower, upper = classifier.interval(points, scatter=scatter)
        table = pd.DataFrame(
            {
                "specimens": 1,
                "said": classifier.failure_probability(points, scatter),
                "observed": loads <= classifier.threshold,
                "covered": (lower <= loads) & (loads <= upper),
            }
        )
        tables[scatter] = table.groupby(np.digitize(table.said, BINS)).sum()
    return pd.concat(tables, names=["scatter", "bin"]).reset_index()


@dataclass(frozen=True)
class Comparison:
    """The study at one set of parameters. The campaigns of the default ones are stored."""

    y_adm_N: float = 1200.0
    k1_range_Nmm: tuple[float, ...] = (1e4, 1e6)
    k2_range_Nmm: tuple[float, ...] = (2e4, 1.2e6)
    total_tests: int = 40
    scatter_percent: float = 1.0
    wide_scatter_percent: float = 5.0
    candidates: int = 10_000
    batch_size: int = 5

    @property
    def box(self) -> dict[str, Array]:
        return spring_box(self.k1_range_Nmm, self.k2_range_Nmm)

    @property
    def stages(self) -> Array:
        """The numbers of tests at which a campaign is scored."""
        later = np.linspace(10, self.total_tests, 7).round().astype(int)
        return np.union1d([3, 4, 6, 8, min(12, self.total_tests)], later)

    @cached_property
    def nominal_load(self) -> Callable[..., Array]:
        """The truth of the emulated rig."""
        return hl.emulator_load(**self.box)

    def results(self, problem: str, seeds: Sequence[int]) -> Tables:
        """The scores and calibrations of a problem's settings. What is not stored is run."""
        usable = self == Comparison() or problem in RELIABILITY
        scores, calibrations = (
            table[(table.problem == problem) & table.seed.isin(seeds) & usable]
            for table in (pd.read_csv(bundled("data", name)) for name in STORED)
        )
        stored = set(scores.seed)
        missing = [
            (name, seed) for seed in seeds if seed not in stored for name in SETTINGS[problem]
        ]
        bar = tqdm(missing, problem, leave=False, unit="campaign", disable=not missing)
        return joined([(scores, calibrations), *(self.run(problem, *run) for run in bar)])

    def run(self, problem: str, setting: str, seed: int) -> Tables:
        """One campaign's score at each stage and, with wide scatter, its calibration."""
        if problem in RELIABILITY:
            tables = score_reliability(problem, seed, history=True).to_dataframe(), pd.DataFrame()
        else:
            tables = self._score(problem, setting, seed)
        labels = {"problem": problem, "setting": setting, "seed": seed}
        scores = tables[0].drop(columns="min_u", errors="ignore").reset_index()
        return scores.assign(**labels), tables[1].assign(**labels)

    def campaign(self, problem: str, setting: str, seed: int) -> hl.Campaign:
        """A campaign whose specimens are used up."""
        box, threshold, _, experiment = self._problem(problem, seed)
        if setting == "modes":
            threshold, experiment = dict.fromkeys(["buckling", "clamp"], threshold), two_modes
        options: dict[str, Any] = {
            "paper's": {"kriging": hl.Kriging(scale="linear", kernel="matern52", nugget=1e-10)},
            "plain": {"initial": self.total_tests},
            "prior": {"prior": hl.newmark_load},
        }.get(setting, {})
        campaign = hl.Campaign(box, threshold, seed=seed, candidates=self.candidates, **options)
        batch = self.batch_size if setting == "batches" else 1
        with warnings.catch_warnings(action="ignore"):  # a poor model blames sound tests
            campaign.run(experiment, self.total_tests, batch=batch)
        return campaign

    def _score(self, problem: str, setting: str, seed: int) -> Tables:
        box, threshold, truth, experiment = self._problem(problem, seed)
        # Points that are not the campaign's candidates.
        points = qmc.scale(
            qmc.Sobol(2, rng=2021).random_base2(14), *zip(*box.values(), strict=True)
        )
        loads, calibrated = truth(*points.T), pd.DataFrame()
        scores = pd.DataFrame(index=pd.Index(self.stages, name="tests"))
        if setting == "formula":
            fits = scaled_formula(experiment, points, threshold, seed)
            factors = np.fromiter(fits, float, self.total_tests)[self.stages - 1]
            failed = np.outer(factors, hl.newmark_load(*points.T)) <= threshold
        else:
            campaign = self.campaign(problem, setting, seed)
            classifiers = [campaign.classifier(tests) for tests in self.stages]
            failed = np.array([classifier.predict(points) for classifier in classifiers])
            if problem == RIG:
                scores[["estimate", "lower", "upper"]] = [
                    c.failed_share(points) for c in classifiers
                ]
            if problem == WIDE and setting in ("defaults", "prior"):
                rng = np.random.default_rng([seed, 2])
                new = truth(*points.T, moduli(rng, self.wide_scatter_percent, len(points)))
                calibrated = calibration(classifiers[-1], points, new)
            if problem == "Jump" and setting == "defaults":
                scores.loc[self.total_tests, "suspects"] = len(campaign.suspects())
        scores["misclassified"] = 100 * np.mean(failed != (loads <= threshold), axis=1)
        return scores.assign(truth=np.mean(loads <= threshold)), calibrated

    def _problem(self, name: str, seed: int) -> tuple[Any, ...]:
        """The box, the threshold, the true mean response and the experiment."""
        if name == "Wave":
            return {"a": (1, 10), "b": (1, 10)}, 5, wave, wave
        if name == RIG:
            seeds = count(1000 * seed)

            def rig(k1: float, k2: float) -> float:
                return hl.plate_test(k1, k2, seed=next(seeds))["critical_load"]

            return self.box, self.y_adm_N, self.nominal_load, rig
        if name in ("Clamps", WIDE):
            percent = self.wide_scatter_percent if name == WIDE else self.scatter_percent
            return self.box, self.y_adm_N, clamped_load, specimens(clamped_load, percent, seed)
        truth = weaker_mode if name == "Two modes" else partial(jump, threshold=self.y_adm_N)
        return self.box, self.y_adm_N, truth, lambda k1, k2: float(truth(k1, k2))


def joined(runs: Sequence[Tables]) -> Tables:
    """The scores of several runs in one table, and their calibrations in another."""
    scores, calibrations = (
        pd.concat([table for table in tables if len(table)] or tables[:1])
        for tables in zip(*runs, strict=True)
    )
    return scores, calibrations


def needed_tests(errors: pd.DataFrame, target: float) -> pd.Series:
    """For each row, the first column from which the error stays at or under `target`, or inf.

    >>> errors = pd.DataFrame([[1, 3, 2, 1], [1, 1, 1, 3]], columns=[10, 20, 30, 40])
    >>> needed_tests(errors, 2).tolist()
    [30.0, inf]
    """
    holds = errors.iloc[:, ::-1].cummax(axis=1) <= target
    return pd.Series(np.where(holds, holds.columns, np.inf).min(axis=1), errors.index)
