"""Score campaigns on what the study fewer_specimens leaves out. Takes about five minutes.

Every experiment here is a formula. Name parts to run only those: scatter, prior, responses, rare,
verdicts, slips. The seeds are 200 to 219, and the methods were developed on lower ones. These
showed a fault in rare failure, so the manual gives `rare --first 300`.
"""

import argparse
import sys
import warnings
from pathlib import Path

import numpy as np
from scipy.integrate import quad
from scipy.special import k0
from scipy.stats import norm, qmc
from tqdm import tqdm

import hybridlab as hl

sys.path.append(str(Path(__file__).parents[2] / "notebooks/studies"))
from campaign_studies import wave
from fewer_specimens_runs import clamped_load, moduli, plate_load, specimens, two_modes, weaker_mode

BOX, THRESHOLD = {"k1": (10, 1000), "k2": (20, 1200)}, 1200
UNIT = qmc.Sobol(2, rng=2021).random_base2(16)


def campaigns(experiment, budget, box=BOX, threshold=THRESHOLD, scatter=False, **settings):
    for seed in tqdm(range(given.first, given.first + given.seeds), leave=False, disable=None):
        campaign = hl.Campaign(box, threshold, seed=seed, candidates=given.candidates, **settings)
        campaign.run(specimens(experiment, 5, seed) if scatter else experiment, budget)
        yield campaign


def holds(campaign, share):
    now = campaign.convergence([len(campaign)]).squeeze()
    return bool(now.lower <= share <= now.upper)


def report(name, runs, fails, tests, box=BOX):
    """Print the misclassified share after so many tests, and how often the band holds."""
    points = qmc.scale(UNIT, *np.transpose(list(box.values())))
    truth, runs = fails(*points.T), list(runs)
    wrong = [100 * np.mean(run.classifier().predict(points) != truth) for run in runs]
    held = sum(holds(run, truth.mean()) for run in runs)
    print(f"{name}, {tests} tests: {spread(wrong)} %; the band holds in {held}", flush=True)
    return runs


def scatter():
    rng, load = np.random.default_rng(0), plate_load
    springs = rng.uniform([10, 20], [1000, 1200], (4000, 2))
    struts = springs[abs(load(*springs.T) - 1355) < 45][:20]
    right = (load(*struts.T, moduli(rng, 5, (20_000, 20))) <= THRESHOLD).any(axis=1).mean()
    near = springs[abs(load(*springs.T) - THRESHOLD) < 100]
    new = load(*near.T, moduli(rng, 5, (20, len(near))))
    covered, said = [], []
    runs = campaigns(load, 40, scatter=True)
    for campaign in report("5 % in the modulus", runs, lambda *x: load(*x) <= THRESHOLD, 40):
        lower, upper = campaign.classifier().interval(near)
        covered.append(100 * np.mean((lower <= new) & (new <= upper)))
        said.append(1 - np.prod(1 - campaign.classifier().failure_probability(struts)))
    print(f"  the 95 % interval covers {spread(covered)} %")
    print(f"  one of twenty struts fails: {spread(np.array(said) / right)} times {right:.3f}")


def spread(values):
    return f"{np.median(values):.3g} ({min(values):.3g} to {max(values):.3g})"


def prior():
    def score(name, tests, formula):
        runs = campaigns(clamped_load, tests, prior=formula)
        report(f"Clamps, {name}", runs, lambda *x: clamped_load(*x) <= THRESHOLD, tests)

    score("Newmark as prior", 4, hl.newmark_load)
    score("no prior", 20, None)
    score("a prior that slopes the wrong way", 20, "1700 - k1 / 2 - k2 / 3")
    score("a prior with ripples", 20, lambda k1, k2: 1200 + 300 * np.sin(k1 / 90 + k2 / 130))


def responses():
    points = qmc.scale(UNIT, *np.transpose(list(BOX.values())))
    governs = np.where(weaker_mode(*points.T) == plate_load(*points.T), "buckling", "clamp")
    runs = campaigns(two_modes, 12, threshold={"buckling": THRESHOLD, "clamp": THRESHOLD})
    named = [100 * np.mean(campaign.classifier().mode(points) == governs) for campaign in runs]
    print(f"Two modes, 12 tests: the right one is named in {spread(named)} % of the box")


# The last three are of TNO's black-box reliability challenge: g, its inputs, Pf and the budget.
TWO, TEN = ({f"x{i + 1}": norm() for i in range(count)} for count in (2, 10))
RP111 = 2 / np.pi * quad(k0, 12.5, 60)[0]  # exactly; the challenge quotes 7.65e-7
RARE = {
    "R − S": (lambda R, S: R - S, {"R": norm(500, 40), "S": norm(260, 30)}, norm.sf(4.8), 40),
    "RP25": (lambda x1, x2: max(x1**2 - 8 * x2 + 16, -16 * x1 + x2 + 32), TWO, 4.15e-5, 40),
    "RP111": (lambda x1, x2: 12.5 - abs(x1 * x2), TWO, RP111, 40),
    "RP107": (lambda **x: 5 * 10**0.5 - sum(x.values()), TEN, 2.87e-7, 60),
}


def rare():
    for name, (g, inputs, pf, budget) in RARE.items():
        ratios, held = [], 0
        for campaign in campaigns(g, budget, inputs, 0):
            ratios.append(campaign.convergence([budget]).estimate.item() / pf)
            held += holds(campaign, pf)
        print(f"{name}: {spread(ratios)} times Pf; the band holds in {held}", flush=True)


def bump(x, y):
    """A resonance."""
    return y - 0.3 - 0.45 * np.exp(-(((x - 0.6) / 0.1) ** 2))


def verdicts():
    def score(name, response, box, threshold, budget):
        def test(**x):
            return {"failed": response(**x) <= threshold}

        runs = campaigns(test, budget, box, threshold)
        report(f"Pass or fail, {name}", runs, lambda *x: response(*x) <= threshold, budget, box)

    score("the wave", wave, {"a": (1, 10), "b": (1, 10)}, 5, 40)
    score("the bump", bump, {"x": (0, 1), "y": (0, 1)}, 0, 30)


def slips():
    """Twenty tests with 1 % of scatter, of which one is told wrongly by a factor."""
    warnings.filterwarnings("ignore", "Test .* is suspect")

    def named(seed, factor):
        campaign = hl.Campaign(BOX, THRESHOLD, seed=seed, candidates=given.candidates)
        wrong, test = seed % 20, specimens(plate_load, 1, seed)
        campaign.run(lambda **x: test(**x) * (factor if len(campaign) == wrong else 1), 20)
        return campaign.suspects() == [wrong + 1] * (factor != 1)

    for factor in (10, 0.1, 1):
        right = sum(named(given.first + i, factor) for i in range(given.seeds))
        print(f"One result times {factor}: the suspects are right in {right}", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scatter, prior, responses, rare, verdicts, slips)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    for flag, default in (("--first", 200), ("--seeds", 20), ("--candidates", 10_000)):
        parser.add_argument(flag, type=int, default=default)
    given = parser.parse_args()
    for chosen in given.parts:
        parts[chosen]()
