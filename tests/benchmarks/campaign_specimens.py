"""Score campaigns on real specimens, over seeds 0 to 19. Takes about ten minutes.

Every experiment here is a formula. Name parts to run only those: scatter, prior, responses, jump,
rare, verdicts. The methods were developed on seeds from 100, which `--first 100` runs.
"""

import argparse
import warnings
from functools import partial

import numpy as np
from scipy.integrate import quad
from scipy.special import k0
from scipy.stats import norm, qmc
from tqdm import tqdm

import hybridlab as hl
from campaign_studies import wave

BOX, THRESHOLD = {"k1": (10, 1000), "k2": (20, 1200)}, 1200
UNIT = qmc.Sobol(2, rng=2021).random_base2(16)


def load(k1, k2, modulus=1.0):
    """The exact load of a plate whose modulus is this share of the nominal one."""
    return modulus * hl.exact_load(k1 / modulus, k2 / modulus)


def biased(k1, k2, modulus=1.0):
    """A rig whose clamps yield, by 1500 N·m/rad in series, and whose plates are 3 % weak."""
    return 0.97 * load(1 / (1 / k1 + 1 / 1500), 1 / (1 / k2 + 1 / 1500), modulus)


def scattered(rig, seed):
    rng = np.random.default_rng([seed, 1])
    return lambda **x: float(rig(**x, modulus=rng.normal(1, 0.05)))


def campaigns(experiment, budget, box=BOX, threshold=THRESHOLD, scatter=False, **settings):
    for seed in tqdm(range(given.first, given.first + given.seeds), leave=False, disable=None):
        campaign = hl.Campaign(box, threshold, seed=seed, candidates=given.candidates, **settings)
        campaign.run(scattered(experiment, seed) if scatter else experiment, budget)
        yield campaign


def holds(campaign, share):
    now = campaign.convergence([len(campaign)]).squeeze()
    return bool(now.lower <= share <= now.upper)


def report(name, runs, fails, tests, box=BOX):
    """Print the misclassified share after so many tests, and how often the last band holds."""
    points = qmc.scale(UNIT, *np.transpose(list(box.values())))
    truth, runs = fails(*points.T), list(runs)
    wrong = [[100 * np.mean(c.classifier(n).predict(points) != truth) for c in runs] for n in tests]
    scores = (
        f"{np.median(w):.2g} % ({max(w):.2g}) at {n}" for n, w in zip(tests, wrong, strict=True)
    )
    held = sum(holds(campaign, truth.mean()) for campaign in runs)
    print(f"{name}: {', '.join(scores)}; the band holds in {held} of {len(runs)}", flush=True)
    return runs


def scatter():
    rng = np.random.default_rng(0)
    springs = rng.uniform([10, 20], [1000, 1200], (4000, 2))
    struts = springs[abs(load(*springs.T) - 1355) < 45][:20]
    right = (load(*struts.T, rng.normal(1, 0.05, (20_000, 20))) <= THRESHOLD).any(axis=1).mean()
    near = springs[abs(load(*springs.T) - THRESHOLD) < 100]
    new = load(*near.T, rng.normal(1, 0.05, (20, len(near))))
    covered, said = [], []
    runs = campaigns(load, 40, scatter=True)
    for campaign in report("5 % in the modulus", runs, lambda *x: load(*x) <= THRESHOLD, [40]):
        lower, upper = campaign.classifier().interval(near)
        covered.append(100 * np.mean((lower <= new) & (new <= upper)))
        said.append(1 - np.prod(1 - campaign.classifier().failure_probability(struts)))
    print(f"  the 95 % interval covers {spread(covered)} %")
    print(f"  one of twenty struts fails: {spread(np.array(said) / right)} times {right:.3f}")


def spread(values):
    return f"{np.median(values):.3g} ({min(values):.3g} to {max(values):.3g})"


def prior():
    def score(name, tests, **settings):
        runs = campaigns(biased, tests[-1], **settings)
        report(name, runs, lambda *x: biased(*x) <= THRESHOLD, tests)

    score("Biased rig, Newmark as prior", [3, 4, 8, 20], prior=hl.newmark_load)
    score("Biased rig, no prior", [4, 8, 20])
    score("With scatter, Newmark as prior", [4, 8, 20], scatter=True, prior=hl.newmark_load)
    score("With scatter, no prior", [4, 8, 20], scatter=True)
    wrong = {
        "a plane that slopes the wrong way": "1700 - k1 / 2 - k2 / 3",
        "ripples that are not there": lambda k1, k2: 1200 + 300 * np.sin(k1 / 90 + k2 / 130),
    }
    for name, formula in wrong.items():
        score(f"As prior, {name}", [8, 20], prior=formula)


def clamp(k1, k2):
    """A made-up second mode. It is linear, which flatters a model of its own."""
    return 2600 - 1.1 * k1 - 0.5 * k2


def responses():
    def least(k1, k2):
        return np.minimum(load(k1, k2), clamp(k1, k2))

    def both(**x):
        return {"buckling": load(**x), "clamp": clamp(**x)}

    score = partial(report, fails=lambda *x: least(*x) <= THRESHOLD, tests=[12, 20])
    runs = campaigns(both, 20, threshold={"buckling": THRESHOLD, "clamp": THRESHOLD})
    runs = score("A model for each mode", runs)
    points = qmc.scale(UNIT, *np.transpose(list(BOX.values())))
    governs = np.where(load(*points.T) < clamp(*points.T), "buckling", "clamp")
    named = [100 * np.mean(campaign.classifier(12).mode(points) == governs) for campaign in runs]
    print(f"  at 12 tests the right mode is named in {spread(named)} % of the box")
    score("Their least as one response", campaigns(least, 20))


def jump():
    def rig(**x):
        return value if (value := hl.newmark_load(**x)) > THRESHOLD else value / 2

    runs = campaigns(rig, 30)
    runs = report("Half the load is lost", runs, lambda *x: hl.newmark_load(*x) <= 1200, [20, 30])
    print(f"  campaigns with a suspect: {sum(bool(campaign.suspects()) for campaign in runs)}")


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
        report(f"Pass or fail, {name}", runs, lambda *x: response(*x) <= threshold, [budget], box)

    score("Newmark", hl.newmark_load, BOX, THRESHOLD, 40)
    score("the wave", wave, {"a": (1, 10), "b": (1, 10)}, 5, 40)
    score("the bump", bump, {"x": (0, 1), "y": (0, 1)}, 0, 30)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scatter, prior, responses, jump, rare, verdicts)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    for flag, default in (("--first", 0), ("--seeds", 20), ("--candidates", 10_000)):
        parser.add_argument(flag, type=int, default=default)
    given = parser.parse_args()
    warnings.simplefilter("ignore")  # a jump looks like a slip until it is recognised
    for chosen in given.parts:
        parts[chosen]()
