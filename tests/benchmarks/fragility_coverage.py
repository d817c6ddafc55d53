"""How often the 95 % band of `fragility` holds a known curve: the table of docs/fragility.md."""

import numpy as np
from scipy.stats import lognorm

import hybridlab as hl

MEDIAN, DISPERSION = 1.5, 0.4
STRIPES = np.array([0.5, 0.75, 1, 1.25, 1.5, 2, 2.5, 3, 4])
SHARES = np.array([0.1, 0.5, 0.9])
CURVE = lognorm(DISPERSION, scale=MEDIAN)


def coverage(records, same, told, studies):
    """The % of studies that hold the curve at its three `SHARES`, the median and the dispersion.

    With `same`, each record has one failing intensity for all stripes. `told` passes the runs as a
    table, from which the fit sees that; otherwise as a flat list.
    """
    rng, at, held = np.random.default_rng(0), CURVE.ppf(SHARES), []
    for _ in range(studies):
        failed = CURVE.rvs((records, 1 if same else len(STRIPES)), rng) <= STRIPES
        runs = (STRIPES, failed) if told else (np.tile(STRIPES, records), failed.ravel())
        try:
            fit = hl.fragility(*runs, at=at)
        except hl.InputError:  # a step fits best
            continue
        ends = [[fit.lower.values, fit.upper.values], fit.median_interval, fit.dispersion_interval]
        (lower, upper), truth = np.column_stack(ends), [*SHARES, MEDIAN, DISPERSION]
        held.append((lower <= truth) & (truth <= upper))
    return 100 * np.mean(held, axis=0), len(held)


if __name__ == "__main__":
    for records, same, told in [(10, False, False), (10, True, True), (36, True, True)]:
        shares, fitted = coverage(records, same, told, 500)
        print(f"{records} records, {same=}, {told=}: {shares.round()} of {fitted} fits")
