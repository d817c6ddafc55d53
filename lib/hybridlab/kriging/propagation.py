"""Expectation propagation (Minka, 2001) for a normal vector of which only bounds are known.

The likelihood of a bound, Φ((upper − y) / s) − Φ((lower − y) / s), is not Gaussian. Each one in
turn is replaced by the Gaussian *site* that gives y the same mean and variance as the bound does,
given all the other sites, until none changes. The symbols are those of Rasmussen and Williams
(2006), section 3.6: a site has the precision τ, and ν is τ times its mean.
"""

import math

import numpy as np

from hybridlab.arrays import Array
from hybridlab.jit import jit

MOST_SWEEPS = 60
TOLERANCE = 1e-4  # of a mean, in standard deviations, and of a variance, relative to it


@jit()
def _mills_ratio(z: float) -> float:
    """Φ(−z) / φ(z), by its asymptotic series where both would underflow."""
    if z < 25:
        return math.sqrt(math.pi / 2) * math.erfc(z / math.sqrt(2)) * math.exp(z * z / 2)
    w = 1 / (z * z)
    return (1 - w * (1 - 3 * w * (1 - 5 * w * (1 - 7 * w * (1 - 9 * w))))) / z


@jit()
def truncated_normal(a: float, b: float) -> tuple[float, float, float]:
    """The log probability, mean and variance of a standard normal variable between a and b."""
    sign = 1.0
    if a + b < 0:  # the formulas are accurate in the upper tail
        a, b, sign = -b, -a, -1.0
    a = max(a, -30.0)
    b = min(max(b, a + 1e-4), max(a, 0.0) + 40)
    ratio = math.exp((a - b) * (a + b) / 2)  # φ(b) / φ(a)
    mass = _mills_ratio(a) - ratio * _mills_ratio(b)  # (Φ(b) − Φ(a)) / φ(a)
    mean = (1 - ratio) / mass
    variance = 1 + (a - b * ratio) / mass - mean * mean if a < 300 else 1 / (a * a)
    log_mass = math.log(mass) - (a * a + math.log(2 * math.pi)) / 2
    return log_mass, sign * mean, min(max(variance, 0.0), 1 - 1e-12)


@jit(fastmath={"contract"}, error_model="numpy")
def propagate(
    mu: Array, Sigma: Array, lower: Array, upper: Array, noise: Array
) -> tuple[Array, Array, float]:
    """Turn the prior N(`mu`, `Sigma`) into the posterior, in place. `noise` is s² for each bound.

    Returns the sites' means and variances, and what must be added to the log likelihood of the
    sites, taken as results, to give that of the bounds.
    """
    count = len(mu)
    tau, nu, column = np.zeros(count), np.zeros(count), np.zeros(count)
    correction = 0.0
    for _ in range(MOST_SWEEPS):
        settled, correction = True, 0.0
        for i in range(count):
            # The cavity: what the other sites say of y.
            variance = max(Sigma[i, i], 0.0)
            share = max(1 - tau[i] * variance, 1e-12)
            m, v = (mu[i] - variance * nu[i]) / share, variance / share
            # The site with which the cavity has the moments that it has with the bound.
            t = math.sqrt(v + noise[i])
            log_mass, shift, shrink = truncated_normal((lower[i] - m) / t, (upper[i] - m) / t)
            new_tau = (1 - shrink) / (noise[i] + v * shrink)
            new_nu = new_tau * m + t * shift / (noise[i] + v * shrink)
            d_tau, d_nu = new_tau - tau[i], new_nu - nu[i]
            step = d_nu - d_tau * mu[i]
            moved = max(abs(step) * math.sqrt(variance + noise[i]), abs(d_tau) * variance)
            if moved > TOLERANCE or tau[i] == 0:
                settled = False
                tau[i], nu[i] = new_tau, new_nu
                gain = 1 / (1 + d_tau * variance)
                for j in range(count):
                    column[j] = Sigma[i, j]
                for j in range(count):
                    mu[j] += gain * step * column[j]
                    factor, row = gain * d_tau * column[j], Sigma[j]
                    for k in range(count):
                        row[k] -= factor * column[k]
            spread = v + 1 / tau[i]
            misfit = (nu[i] / tau[i] - m) ** 2 / spread + math.log(2 * math.pi * spread)
            correction += log_mass + misfit / 2
        if settled:
            break
    for i in range(count):
        nu[i], tau[i] = nu[i] / tau[i], 1 / tau[i]
    return nu, tau, correction
