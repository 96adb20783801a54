"""The groups' effects given the data, and what they say of another row.

If a group's residuals y − xᵀβ have the mean r̄ with precision P/σ², then its effect is normal:

    u | y ~ Normal(B r̄, variance (1 − B) τ²),      B = P τ² / (σ² + P τ²)

B is the shrinkage factor: the share of r̄ that is kept. It is 0 if τ = 0 (complete pooling) or if the group has no
rows, and tends to 1 as τ grows (no pooling). So another row x of the group has the mean

    xᵀβ + B r̄  =  (x − B x̄)ᵀβ + B ȳ
"""

from typing import NamedTuple

import numpy as np

from mle_reference.numerics.arrays import Array, Codes, Matrix, Vector
from mle_reference.random_effects.grouped_rows import Groups


class Effects(NamedTuple):
    """Each field has an entry for each group."""

    kept: Array  # B
    mean: Array
    variance: Array


def given(residual_mean: Array, precision: Array, tau: Array | float, sigma: Array | float) -> Effects:
    """The distribution of the effects, for arguments that broadcast."""
    total = sigma**2 + precision * tau**2
    kept = precision * tau**2 / total
    return Effects(kept, kept * residual_mean, tau**2 * sigma**2 / total)


def select(groups: Groups, codes: Codes) -> Groups:
    """The group of each code. A code of −1, or one that the fit never saw, gives a new group, which has no rows."""
    is_seen = (codes >= 0) & (codes < len(groups.y))
    positions = np.where(is_seen, codes, 0)
    return Groups(np.where(is_seen, groups.precision[positions], 0.0), groups.X[positions], groups.y[positions])


class Prediction(NamedTuple):
    """Of xᵀβ + u for several rows. Its error is aᵀ(β̂ − β), plus an independent part that is u's own."""

    mean: Vector
    functions: Matrix  # a = x − B x̄
    variance: Vector  # of the independent part
    gradient: Matrix  # (row, 2): of that variance, in τ² and σ²


def predict(X: Matrix, own: Groups, beta: Vector, tau: float, sigma: float) -> Prediction:
    """The prediction at each row of X, in the group that has the same position in `own`."""
    kept, effect, variance = given(own.y - own.X @ beta, own.precision, tau, sigma)
    gradient = np.column_stack([(1 - kept) ** 2, kept * variance / sigma**2])
    return Prediction(X @ beta + effect, X - kept[:, None] * own.X, variance, gradient)
