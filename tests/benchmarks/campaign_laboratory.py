"""Score campaigns that meet a laboratory's troubles, over seeds 0 to 19. Takes a few minutes.

Every experiment here is a formula. Name parts to run only those: untestable, censored, suspects,
stalled. The priors and limits that these figures depend on were chosen on seeds from 100.
"""

import sys
import warnings

import numpy as np
from tqdm import tqdm

import hybridlab as hl
from campaign_studies import score_campaign, with_scatter

BOX, THRESHOLD = {"k1": (10, 1000), "k2": (20, 1200)}, 1200
SEEDS = range(20)
REGIONS = {  # each about a tenth of the box, and each across the boundary
    "k1 > 600 and k2 < 300": lambda k1, k2: k1 > 600 and k2 < 300,
    "k1 < 323 and k2 < 393": lambda k1, k2: k1 < 323 and k2 < 393,
}


def campaigns(experiment, budget, seeds=SEEDS, box=BOX, threshold=THRESHOLD, **settings):
    for seed in tqdm(seeds, leave=False, disable=None):
        campaign = hl.Campaign(box, threshold, seed=seed, **settings)
        campaign.run(experiment, budget)
        yield campaign


def scores(runs, truth=hl.newmark_load):
    """The misclassified share of each campaign in %, and whether its band holds."""
    found = [score_campaign(campaign, truth, [len(campaign)]) for campaign in runs]
    return np.array([(score.misclassified.item(), score.holds.item()) for score in found]).T


def lost_in(region):
    return lambda **x: {"spoiled": True} if region(**x) else hl.newmark_load(**x)


def cut_off(**x):
    load = hl.newmark_load(**x)
    return load if load < 1250 else {"at_least": 1250}


def with_slip(seed, factor, scatter=0.0, **settings):
    """Twenty tests, of which one, drawn at random, is told wrongly by this factor."""
    campaign = hl.Campaign(BOX, THRESHOLD, seed=seed, **settings)
    wrong, test = (
        np.random.default_rng(seed).integers(20),
        with_scatter(hl.newmark_load, scatter, seed),
    )
    campaign.run(lambda **x: test(**x) * (factor if len(campaign) == wrong else 1), 20)
    return campaign, int(wrong) + 1


def report(name, runs, truth=hl.newmark_load):
    wrong, holds = scores(runs, truth)
    print(
        f"{name}: misclassified {np.median(wrong):.2g} % (worst {wrong.max():.2g}), "
        f"the band holds in {holds.sum():g} of {len(holds)}",
        flush=True,
    )


def untestable():
    for name, region in REGIONS.items():
        wasted, wrong = [], []
        for campaign in campaigns(lost_in(region), 30):
            wasted.append(campaign.results().spoiled.sum().item())
            wrong.append(scores([campaign])[0])
        print(
            f"Lost where {name}: {np.median(wasted):g} of 30 wasted (worst {max(wasted)}), "
            f"misclassified {np.median(wrong):.2g} %",
            flush=True,
        )


def censored():
    report("Cut off at 1250 N, 20 tests", campaigns(cut_off, 20))
    told_as_numbers = campaigns(lambda **x: min(hl.newmark_load(**x), 1250), 20)
    report("The same, with 1250 told as the result", told_as_numbers)


def suspects():
    warnings.simplefilter("ignore")  # a slip can leave too few failing, which `run` reports
    for scatter in (0, 0.01):
        for factor in (10, 0.1, 1):
            runs = (
                with_slip(seed, factor, scatter) for seed in tqdm(SEEDS, leave=False, disable=None)
            )
            found = [(campaign.suspects(), wrong) for campaign, wrong in runs]
            if factor == 1:
                finding = f"a false alarm in {sum(bool(named) for named, _ in found)}"
            else:
                finding = f"it alone is named in {sum(named == [wrong] for named, wrong in found)}"
            print(f"Scatter {scatter:.0%}, one result times {factor}: {finding} of 20", flush=True)


def rp55(x1, x2):
    d = abs(x1 - x2)
    return min(0.2 + 0.6 * d**4 - d / 2**0.5, 5 / 2**0.5 - 2.2 - d)


def outcome(inputs, g, pf, seed, budget, **rules):
    """The estimate over Pf, whether the band holds, and whether the run warned."""
    campaign = hl.Campaign(inputs, 0, seed=seed)
    with warnings.catch_warnings(record=True, action="always") as caught:
        campaign.run(g, budget, min_u=2, **rules)
    now = campaign.convergence([len(campaign)]).squeeze()
    return now.estimate / pf, now.lower <= pf <= now.upper, bool(caught)


def summarise(name, outcomes):
    ratios, held, warned = np.array(outcomes, dtype=float).T
    print(
        f"{name}: {ratios.min():.2f} to {ratios.max():.2f} of Pf, the band holds in "
        f"{held.sum():g} and the run warns in {warned.sum():g} of {len(held)}",
        flush=True,
    )


def stalled():
    """Five seeds of RP55, of TNO's black-box reliability challenge, and then as `run` advises."""
    box = {"x1": (-1, 1), "x2": (-1, 1)}
    for batch in (1, 10):
        outcomes = [outcome(box, rp55, 0.560, seed, 200, batch=batch) for seed in SEEDS[:5]]
        summarise(f"RP55 in batches of {batch}", outcomes)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (untestable, censored, suspects, stalled)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
