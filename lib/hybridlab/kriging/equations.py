"""AK-HS: Eqs. 5 to 10 of Abbiati, Marelli, Ligeikis, Christenson and Stojadinovic.

The response is a trend plus a Gaussian process, M(x) = βᵀf(x) + σ Z(x). That is Eq. 4, which the
paper misprints with σ² for σ. The correlation of Z is one of kernels.py. From N tests,

    Y holds the results,
    F the trend functions f, with a row for each test,
    R the correlations among the tests, and
    r(x) the correlations between the tests and a new point x.
"""

import numpy as np
from scipy.linalg import cho_solve
from scipy.linalg.lapack import dtrtri
from scipy.special import ndtr as Phi

from hybridlab.arrays import Array


class Predictor:
    """Eqs. 5 to 8. In the methods, `f` and `r` have a column for each new point.

    The search for the length scales has a fast form of Eqs. 5 and 6, `estimation.solve`.
    """

    def __init__(self, F: Array, R_inv: "Inverse", Y: Array) -> None:
        self.R_inv = R_inv
        self.Ft_R_inv = (R_inv @ F).T  # FᵀR⁻¹
        self.G_inv = R_inv.inverse_of_product(F)  # (FᵀR⁻¹F)⁻¹
        # Eq. 5: β = (FᵀR⁻¹F)⁻¹ FᵀR⁻¹Y
        self.beta = self.G_inv @ (self.Ft_R_inv @ Y)
        # Eq. 6: σ² = (Y − Fβ)ᵀ R⁻¹ (Y − Fβ) / N
        self.sigma2 = float(R_inv.quadratic(Y - F @ self.beta)) / len(Y)
        self.weights = R_inv @ (Y - F @ self.beta)

    def mean(self, f: Array, r: Array) -> Array:
        """Eq. 7: μ(x) = βᵀf(x) + r(x)ᵀ R⁻¹ (Y − Fβ)."""
        return self.beta @ f + self.weights @ r

    def variance(self, f: Array, r: Array, sigma2: float) -> Array:
        """Eq. 8: σ²(x) = σ² (1 − rᵀR⁻¹r + uᵀ(FᵀR⁻¹F)⁻¹u), which the paper misprints as σ(x)."""
        u = self.Ft_R_inv @ r - f
        return sigma2 * (1 - self.R_inv.quadratic(r) + self.G_inv.quadratic(u))


def margin(mu: Array, sigma: Array, y_adm: float) -> Array:
    """(μ − y_adm) / σ, the argument of Eqs. 9 and 10. Its absolute value is called U."""
    return (mu - y_adm) / np.maximum(sigma, 1e-150)


def misclassification_probability(U: Array) -> Array:
    """Φ(−U), the probability that the mean puts a point on the wrong side of y_adm."""
    return Phi(-U)


def next_test(U: Array) -> int:
    """Eq. 9: x* = arg max Φ(−U). That is the least U, which unlike Φ does not underflow.

    `Candidates.least_u` is the fast form, which rules out most candidates first.
    """
    return int(U.argmin())


def failure_probability(margin: Array) -> Array:
    """Eq. 10: p(Z = F | x) = 1 − Φ((μ − y_adm) / σ), in the form that keeps small values."""
    return Phi(-margin)


class Inverse:
    """A⁻¹, from the Cholesky factor of A = L Lᵀ. R is too near singular to invert outright."""

    def __init__(self, L: Array) -> None:
        self.L, self.L_inv = L, dtrtri(L, lower=1)[0]

    def __matmul__(self, b: Array) -> Array:
        return cho_solve((self.L, True), b, check_finite=False)

    def quadratic(self, b: Array) -> Array:
        """bᵀA⁻¹b for each column of b."""
        whitened = self.L_inv @ b
        return np.einsum("i...,i...->...", whitened, whitened)

    def inverse_of_product(self, B: Array) -> "Inverse":
        """(BᵀA⁻¹B)⁻¹. The QR factorisation of L⁻¹B gives the Cholesky factor of that product."""
        return Inverse(np.linalg.qr(self.L_inv @ B).R.T)
