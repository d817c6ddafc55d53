"""Score the campaign's defaults and the paper's setting over many seeds. Takes some minutes.

Every experiment here is a formula. Name parts to run only those: newmark, reliability, linear,
million.
"""

import sys
from pathlib import Path

import numpy as np
import xarray as xr
from tqdm import tqdm

import hybridlab as hl

sys.path.append(str(Path(__file__).parents[2] / "notebooks/studies"))
from campaign_studies import RELIABILITY, score_campaign, score_reliability, wave, with_scatter

SETTINGS = {
    "paper's": {"kriging": hl.Kriging(scale="linear", kernel="matern52", nugget=1e-10)},
    "defaults": {},
}
SHOWN = [10, 15, 20, 30, 40]


def branin(a, b):
    """Branin's function, shifted so that a log scale is possible."""
    x, y = a - 6, b - 1
    valley = y - 5.1 * x**2 / (4 * np.pi**2) + 5 * x / np.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x) + 10


def compare(name, truth, box, threshold, scatter=0.0, tests=SHOWN):
    for setting, options in SETTINGS.items():
        scores = []
        for seed in tqdm(range(20), name, leave=False, disable=None):
            campaign = hl.Campaign(box, threshold, seed=seed, **options)
            campaign.run(with_scatter(truth, scatter, seed), budget=40)
            scores.append(score_campaign(campaign, truth, tests, power=18))
        score = xr.concat(scores, "seed")
        medians = score.misclassified.median("seed").sel(tests=SHOWN).values
        held = score.holds.sum("seed").sel(tests=slice(20, None)).min().item()
        print(
            f"{name:<22}{setting:<9} misclassified % at {SHOWN}:",
            *(f"{value:.2g}" for value in medians),
            f"| from 20 tests on the band holds in at least {held} of 20",
            flush=True,
        )


def newmark():
    box, tests = {"k1": (10, 1000), "k2": (20, 1200)}, [10, 15, *range(20, 41)]
    compare("Newmark", hl.newmark_load, box, 1200, 0.0, tests)
    compare("Newmark, 1 % scatter", hl.newmark_load, box, 1200, 0.01, tests)


def linear():
    box = {"a": (1, 10), "b": (1, 10)}
    compare("Wave", wave, box, 5)
    compare("Disc", lambda a, b: np.hypot(a - 5, b - 6), box, 3)
    compare("Branin", branin, {"a": (1, 16), "b": (1, 16)}, 50)


def reliability(names=RELIABILITY, candidates=100_000):
    for name in names:
        seeds = tqdm(range(10), name, leave=False, disable=None)
        runs = [score_reliability(name, seed, candidates=candidates) for seed in seeds]
        calls = np.array([run.tests[-1] for run in runs])
        errors = np.abs([run.estimate[-1] / run.monte_carlo - 1 for run in runs])
        print(
            f"{name:<22}{candidates:>9,} candidates: median {np.median(calls):g} calls "
            f"({calls.min():g} to {calls.max():g}; reproduction {RELIABILITY[name][2]}), "
            f"error of Pf {100 * np.median(errors):.2f} % (worst {100 * errors.max():.2f} %)",
            flush=True,
        )


def million():
    reliability([name for name in RELIABILITY if name.startswith("Four")], 1_000_000)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (newmark, reliability, linear, million)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
