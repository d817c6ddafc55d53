"""The probability of a failure too rare to sample, in the space of the inputs' normal scores."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp, ndtri, softmax
from scipy.stats import chi, qmc

from hybridlab.arrays import Array

DEEPEST = 1e-12  # the probability of lying further out than any candidate
CENTRES = 32  # of the importance density: enough for a few separate regions of failure
ROUNDS = (4096,) * 3 + (16_384,)  # points drawn; all rounds but the last only move the centres


def radial_sample(inputs: int, count: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """Scores that reach far out, their weights, and the probability of lying further out.

    Their directions are even, and so are their distances r from the origin. A weight is then the
    true density of r, that of χ.
    """
    unit = qmc.Sobol(inputs + 1, rng=rng).random_base2((count - 1).bit_length())[:count] + 2.0**-31
    radii, scores = chi.isf(DEEPEST, inputs) * unit[:, 0], ndtri(unit[:, 1:])
    scores *= (radii / np.linalg.norm(scores, axis=1))[:, None]
    return scores, chi.pdf(radii, inputs), chi.sf(radii, inputs)


def importance_sampling(
    fails: Callable[[Array], NDArray[np.bool_]], scores: Array, weights: Array, seed: int
) -> tuple[float, float]:
    """The probability that `fails` holds, and its standard error, from weighted scores that do.

    Points are drawn from unit normals about a few of those scores. After each round the centres
    move to the mean of the failures that they account for (the cross-entropy method).
    """
    if not len(scores):
        return 0.0, 0.0
    rng = np.random.default_rng([seed, 2])
    centres = rng.choice(scores, CENTRES, p=weights / weights.sum())
    for count in ROUNDS:
        z = np.tile(centres, (count // CENTRES, 1)) + rng.standard_normal((count, scores.shape[1]))
        z = z[fails(z)]
        logs = z @ centres.T - (centres**2).sum(axis=1) / 2  # of each normal's density over φ(z)
        ratios = CENTRES * np.exp(-logsumexp(logs, axis=1))
        if len(z):
            shares = ratios[:, None] * softmax(logs, axis=1) + 1e-300
            centres = shares.T @ z / shares.sum(axis=0)[:, None]
    probability = ratios.sum() / count
    variance = max(ratios @ ratios / count - probability**2, 0) / count
    return float(min(probability, 1)), float(np.sqrt(variance))
