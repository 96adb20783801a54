"""Linear regression: y ~ Normal(xᵀβ, σ), with n rows and p coefficients.

    log-likelihood   ℓ(β, σ) = -n/2 log(2πσ²) - |y - Xβ|² / 2σ²      (1)
    score in β       Xᵀ(y - Xβ) / σ²                                 (2)
    score in σ       -n/σ + |y - Xβ|² / σ³                           (3)

Solving (2) = 0 through XᵀX would square the condition number. Rotate the problem instead:

    [X y] = Q [R z]      so that      |y - Xβ|² = |z - Rβ|² + r²     (4)
              [0 r]

So Rβ = z, the residual sum of squares is r², and (3) = 0 gives σ² = r²/n. Over repeated samples

    β̂ ~ Normal(β, σ² (RᵀR)⁻¹)   independently of   r²/σ² ~ χ²(n - p)  (5)

which makes the t and chi-square intervals exact. Bayesian twin: ppl_models.linear.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
from scipy.linalg import block_diag, solve_triangular

from mle_reference.numerics import design, normal_densities
from mle_reference.numerics.arrays import Array, Matrix, Vector, row_weights
from mle_reference.numerics.blocks import in_blocks_of_draws
from mle_reference.numerics.errors import NoEstimate
from mle_reference.numerics.observations import new_rows, regression_data
from mle_reference.numerics.one_thread import one_thread
from mle_reference.uncertainty.interval import Interval, t_quantile, tail_probability
from mle_reference.uncertainty.sandwich import Sandwich, sandwich

REFINED_SIZE = 200_000  # entries of X up to which arithmetic in extended precision costs next to nothing


class Params(NamedTuple):
    beta: Vector  # one coefficient for each column of X
    sigma: float


class Fit(NamedTuple):
    params: Params
    root: Matrix  # R in (4)
    df: float  # n - p
    residual_sd: float  # r / √(n - p)

    @property
    def perfect(self) -> bool:
        """Whether the residuals are only rounding."""
        return self.residual_sd == 0

    @property
    def log_likelihood(self) -> float:
        """The maximum of (1), which is +∞ for a perfect fit."""
        if self.perfect:
            return np.inf
        n = self.df + len(self.root)
        return float(-n * (np.log(self.params.sigma) + normal_densities.LOG_ROOT_2PI + 0.5))

    @property
    def se(self) -> Vector:
        """The coefficients' standard errors."""
        return self.residual_sd * design.row_lengths(design.invert_triangular(self.root))

    @property
    def covariance(self) -> Matrix:
        """The coefficients' covariance matrix, by (5), with σ² estimated by r²/(n - p)."""
        covariance_root = self.residual_sd * design.invert_triangular(self.root)
        return covariance_root @ covariance_root.T


@one_thread()
def fit(X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Fit:
    """The maximum of (1), by (4). Raises `NoEstimate` for p rows or fewer, or collinear columns.

    X         (n, p), with its intercept column
    y         (n,)
    weights   (n,), how many times each row counts
    """
    X, y, w = regression_data(X, y, weights)
    n = float(w.sum())
    p = X.shape[1]
    if n <= p:
        raise NoEstimate(f"{p} coefficients and sigma need more than {p} rows, but there are {n:g}")
    factor = design.factorise(X, w, y)
    dependence = design.first_dependence(factor)  # a perfect fit is a y that depends on the columns of X
    if dependence and dependence.column < p:
        raise dependence
    R, z = factor.root[:p, :p], factor.root[:p, p]
    r = 0.0 if dependence else float(factor.root[p, p])
    beta = solve_triangular(R, z, check_finite=False)
    if X.size <= REFINED_SIZE:
        beta += _correction(beta, R, X, y, w)
    return Fit(Params(beta, r / n**0.5), R, n - p, r / (n - p) ** 0.5)


def _correction(beta: Vector, R: Matrix, X: Matrix, y: Vector, w: Vector) -> Vector:
    """A Newton step on (2) in extended precision, which wins back digits that an ill-conditioned X costs."""
    precise_X = X.astype(np.longdouble)
    score = (w * (y - precise_X @ beta)) @ precise_X
    inverse = design.invert_triangular(R)
    return inverse @ (score @ inverse).astype(float)


@one_thread()
def covariance(params: Params, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Matrix:
    """The covariance matrix of (β̂, σ̂), of size p + 1. By (5) the two are independent."""
    X, y, w = regression_data(X, y, weights)
    n = float(w.sum())
    df = n - X.shape[1]
    at_params = Fit(params, design.factorise(X, w).root, df, params.sigma * np.sqrt(n / df))
    return block_diag(at_params.covariance, params.sigma**2 / (2 * n))


def intervals(fit: Fit, level: float = 0.95) -> dict[str, Interval]:
    """The exact intervals that follow from (5)."""
    tail = tail_probability(level)
    beta, sigma = fit.params
    se = fit.se
    half_width = t_quantile(fit.df, level) * se
    low, high = fit.residual_sd * np.sqrt(fit.df / special.chdtri(fit.df, [tail, 1 - tail]))
    sigma_se = sigma / np.sqrt(2 * (fit.df + len(beta)))  # from the curvature of (1), -2n/σ²
    return {
        "beta": Interval(se, beta - half_width, beta + half_width, "t"),
        "sigma": Interval(np.asarray(sigma_se), np.asarray(low), np.asarray(high), "chi-square"),
    }


def robust(
    params: Params, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None, clusters: ArrayLike | None = None
) -> Sandwich:
    """The sandwich covariance of β̂, which needs no normal errors or constant σ. `.interval()` is its t interval.

    By (2), a row's score in xᵀβ is its residual over σ², and its information is 1/σ².
    """
    if params.sigma == 0:
        raise NoEstimate("a perfect fit leaves no residuals to estimate a covariance from")
    X = np.asarray(X, dtype=float)
    n = row_weights(weights, len(X)).sum()
    variance = params.sigma**2 * n / (n - X.shape[1])
    residuals = np.asarray(y) - X @ params.beta
    return sandwich(params.beta, X, residuals / variance, np.full(len(X), 1 / variance), weights, clusters)


def p_values(fit: Fit) -> Vector:
    """The p-values of two-sided t-tests that each coefficient is zero. A perfect fit has none: NaN."""
    if fit.perfect:
        return np.full_like(fit.params.beta, np.nan)
    return 2 * special.stdtr(fit.df, -np.abs(fit.params.beta) / fit.se)


def mean_interval(fit: Fit, X: ArrayLike, level: float = 0.95) -> tuple[Vector, Vector, Vector]:
    """The mean xᵀβ at each row x, and its lower and upper limits. By (5), its variance is σ² |R⁻ᵀx|²."""
    return _t_interval(fit, X, level, noise=0)


def prediction_interval(fit: Fit, X_new: ArrayLike, level: float = 0.95) -> tuple[Vector, Vector, Vector]:
    """The mean at each row x, and the limits for a new y there. Its error has variance σ² (1 + |R⁻ᵀx|²)."""
    return _t_interval(fit, X_new, level, noise=1)


def _t_interval(fit: Fit, X: ArrayLike, level: float, noise: float) -> tuple[Vector, Vector, Vector]:
    """xᵀβ, and the limits for an error whose variance is σ² (noise + |R⁻ᵀx|²)."""
    X = new_rows(X, len(fit.root))
    mean = X @ fit.params.beta
    leverage = np.square(solve_triangular(fit.root, X.T, trans="T")).sum(axis=0)
    half_width = t_quantile(fit.df, level) * fit.residual_sd * np.sqrt(noise + leverage)
    return mean, mean - half_width, mean + half_width


@in_blocks_of_draws(ndim=1)
def log_likelihood(params: Params, X: ArrayLike, y: ArrayLike) -> Array:
    """Each row's term of (1): shape (n,), or (draws, n) for draws of the parameters.

    At σ = 0 it is the limit: +∞ on the fitted plane, up to rounding, and -∞ off it.
    """
    X, y = np.asarray(X, dtype=float), np.asarray(y, dtype=float)
    mean = params.beta @ X.T
    sigma = np.expand_dims(params.sigma, -1)
    terms = normal_densities.univariate(y, mean, sigma)
    if (sigma > 0).all():
        return terms
    size = np.linalg.norm(np.abs(y) + np.abs(params.beta) @ np.abs(X).T, axis=-1, keepdims=True)
    on_plane = (sigma == 0) & (np.abs(y - mean) <= design.ARITHMETIC_NOISE * size)
    return np.where(sigma > 0, terms, np.where(on_plane, np.inf, -np.inf))


def row_scores(params: Params, X: ArrayLike, y: ArrayLike) -> Matrix:
    """Each row's terms of (2) and (3), shape (n, p + 1). NaN for a perfect fit."""
    X, y = np.asarray(X, dtype=float), np.asarray(y, dtype=float)
    sigma = params.sigma if params.sigma > 0 else np.nan
    z = (y - X @ params.beta) / sigma
    return np.column_stack([X * z[:, None], z**2 - 1]) / sigma


def simulate(params: Params, X: ArrayLike, rng: np.random.Generator) -> Vector:
    """A response for each row."""
    mean = np.asarray(X, dtype=float) @ params.beta
    return mean + params.sigma * rng.standard_normal(len(mean))
