"""The sandwich: a covariance for a regression's coefficients that holds even if the model is wrong.

The estimate solves Σ gᵢ(β) = 0, where gᵢ is row i's score. With Hᵢ for its information, and H = Σ Hᵢ,

    β̂ − β ≈ H⁻¹ Σ gᵢ        so that        Cov β̂ ≈ H⁻¹ Cov(Σ gᵢ) H⁻¹                      (1)

If the model is right, Cov(Σ gᵢ) = H, and (1) is the usual H⁻¹. If it is not, β is the value that fits the population
best, and Cov(Σ gᵢ) must come from the data. Σ gᵢgᵢᵀ is too small, because the fit leans towards each row. So ask
instead how far the estimate moves when a row is left out. One Newton step gives that, exactly so for least squares:

    shift       δᵢ = (H − Hᵢ)⁻¹ gᵢ                                                        (2)
    HC3         Cov β̂ = Σ δᵢδᵢᵀ                    with t on n − p degrees of freedom     (3)
    clusters    Cov β̂ = (G − 1)/G Σ δδᵀ            with t on G − 1                        (4)

In (4), each of G clusters is left out whole: its g and H are the sums over its rows. An estimate that rests on a
level with few rows or clusters has fewer degrees of freedom; see `rare_levels`.

A family enters only through each row's derivatives in its linear predictor η: gᵢ = uᵢxᵢ and Hᵢ = vᵢxᵢxᵢᵀ. Then (2) is
H⁻¹xᵢuᵢ/(1 − hᵢ), where hᵢ = vᵢxᵢᵀH⁻¹xᵢ is the row's leverage. With K predictors a row, u is a vector and v a matrix.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from mle_reference.numerics import design
from mle_reference.numerics.arrays import Array, Mask, Matrix, Vector, row_weights
from mle_reference.numerics.errors import NoEstimate
from mle_reference.numerics.one_thread import one_thread
from mle_reference.uncertainty.interval import Interval, t_quantile
from mle_reference.uncertainty.leave_out import Derivatives, shifts
from mle_reference.uncertainty.rare_levels import RareLevels, without_zeros

MOST_UNKNOWN = 0.05  # the share of an estimate's usual variance that may lie where one unit alone informs it


class Sandwich(NamedTuple):
    """The robust covariance of the coefficients. With K predictors a row, they are the (K, p) array, flattened."""

    estimate: Array
    spread: Matrix  # (3) or (4), which says nothing along the `lost` directions
    lost: Matrix  # whitened, as rows: the directions that have no estimate without some one row or cluster
    df: float  # of the whole table
    distances: Vector  # the length of each row's or cluster's shift (2), in the usual standard errors
    derivatives: Derivatives
    rare_levels: RareLevels | None

    def is_unknown(self, functions: Matrix) -> Mask:
        """For each row a, whether aᵀβ̂ has no robust variance, because a single unit decides too much of it."""
        if not len(self.lost):
            return np.zeros(len(functions), bool)
        whitened = functions @ self.derivatives.covariance_root
        return np.square(whitened @ self.lost.T).sum(axis=1) > MOST_UNKNOWN * np.square(whitened).sum(axis=1)

    @property
    def covariance(self) -> Matrix:
        """That of the coefficients, with NaN for any whose variance is unknown."""
        is_unknown = self.is_unknown(np.eye(len(self.spread)))
        return np.where(is_unknown | is_unknown[:, None], np.nan, self.spread)

    @property
    def se(self) -> Vector:
        return np.sqrt(self.covariance.diagonal().clip(min=0))

    @property
    def widening(self) -> Vector:
        """Each robust standard error, over the usual one."""
        return self.se / design.row_lengths(self.derivatives.covariance_root)

    def degrees(self, functions: Matrix) -> Vector:
        """The degrees of freedom of aᵀβ̂, for each row a."""
        if self.rare_levels is None:
            return np.full(len(functions), self.df)
        return self.rare_levels.degrees(functions @ self.derivatives.covariance_root, self.df)

    def interval(self, level: float = 0.95) -> Interval:
        """The t intervals, as arrays of the estimate's shape."""
        se = self.se.reshape(self.estimate.shape)
        half_width = t_quantile(self.degrees(np.eye(se.size)).reshape(se.shape), level) * se
        return Interval(se, self.estimate - half_width, self.estimate + half_width, "robust")


@one_thread()
def sandwich(
    beta: Array,
    X: ArrayLike,
    score: Array,
    information: Array,
    weights: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
) -> Sandwich:
    """(3), or with clusters (4), at the maximum `beta`. Raises `NoEstimate` if H is singular, or for one cluster.

    X             (n, p)
    score         u, as (n,) or (n, K); a `Family` gives it, with any offset already in η
    information   v, as (n,) or (n, K, K)
    weights       (n,), how many times each row counts; (3) leaves out one of those at a time
    clusters      (n,), a label for each row
    """
    X = np.asarray(X, dtype=float)
    w = row_weights(weights, len(X))
    derivatives = Derivatives.of(X, score, information, w)
    root = derivatives.covariance_root
    if clusters is None:
        codes, times, factor = None, w, 1.0
        df = float(w.sum()) - len(root)
    else:
        codes = _cluster_codes(clusters, len(X))
        times = (np.bincount(codes, w) > 0).astype(float)
        df = float(times.sum()) - 1
        factor = df / (df + 1)
    if df < 1:
        raise NoEstimate("a sandwich needs two clusters, or more rows than coefficients")

    sum_of_squares = np.zeros_like(root)
    distances = np.zeros(len(times))
    lost = []
    heavy_roots: list[Matrix] = []
    heavy_times: list[float] = []
    for units, (shift, lost_directions, is_heavy, roots) in shifts(derivatives, codes):
        sum_of_squares += shift.T @ (shift * times[units, None])
        distances[units] = np.sqrt(np.einsum("ij,ij->i", shift, shift))
        lost.append(lost_directions)
        heavy_roots.extend(roots)
        heavy_times.extend(times[units][is_heavy])
    whitened = factor * sum_of_squares
    if rare_levels := RareLevels.of(heavy_roots, np.array(heavy_times), times.sum()):
        whitened = rare_levels.floored(whitened)
    if times.sum() > len(root):  # or else some direction lacks variance, though no responses tie
        whitened = without_zeros(whitened)
    return Sandwich(
        np.asarray(beta), root @ whitened @ root.T, np.vstack(lost), df, distances, derivatives, rare_levels
    )


def _cluster_codes(clusters: ArrayLike, rows: int) -> np.ndarray:
    if np.shape(clusters) != (rows,):
        raise ValueError(f"clusters must give one label for each of the {rows} rows")
    return np.unique(np.asarray(clusters), return_inverse=True)[1]


@one_thread()
def widening_p_values(found: Sandwich, scale_is_estimated: bool) -> Vector:
    """For each coefficient, about how often a model that is right would give so large a variance (3).

    That variance is a sum of squares, Σ mᵢzᵢ², whose z are standard normal if the model is right. So it is close to a
    chi-square with the same mean and variance, which has (Σm)²/Σm² degrees of freedom (Satterthwaite). If the usual
    variance takes its scale from the same residuals, as in least squares, the part that they share cancels.
    """
    derivatives = found.derivatives
    w = derivatives.weights
    directions = derivatives.covariance_root / design.row_lengths(derivatives.covariance_root)[:, None]
    mean, squares = np.zeros((2, len(directions)))
    for rows in derivatives.blocks():
        roots, _ = derivatives.whitened(rows)
        leverage = np.minimum(np.einsum("ikp,ikp->i", roots, roots), 0.99)
        along = (roots.reshape(-1, len(directions)) @ directions.T).reshape(roots.shape)
        m = np.square(along).sum(axis=1) / (1 - leverage[:, None])
        mean += w[rows] @ m
        squares += w[rows] @ m**2
    shared = 1 / w.sum() if scale_is_estimated else 0.0
    df = 1 / np.maximum(squares / mean**2 - shared, 0.1 / w.sum())
    return special.chdtrc(df, df * found.widening**2 / mean)
