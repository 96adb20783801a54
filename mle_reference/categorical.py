"""A table of probabilities over one or more categorical columns. With nⱼ rows in cell j,

    log-likelihood   ℓ(p) = Σ nⱼ log pⱼ,  subject to Σ pⱼ = 1       (1)
    Lagrangian       ∂/∂pⱼ [ℓ − λ(Σ pⱼ − 1)] = nⱼ/pⱼ − λ            (2)

(2) vanishes where pⱼ = nⱼ/λ, and the constraint makes λ = n. Bayesian twin: ppl_models.categorical.
"""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mle_reference.numerics.arrays import Array, Codes, Matrix, row_weights
from mle_reference.numerics.errors import NoEstimate
from mle_reference.numerics.observations import as_codes, as_matrix, is_code
from mle_reference.numerics.probabilities import categorical_scores, log, normalise_logs
from mle_reference.uncertainty.independence import independence_test
from mle_reference.uncertainty.interval import Interval
from mle_reference.uncertainty.proportions import multinomial_covariance, newcombe, wilson

type Axes = int | tuple[int, ...]


class Params(NamedTuple):
    p: Array  # the joint table, with one axis for each column


class GTest(NamedTuple):
    g: float
    df: int
    p_value: float


class Difference(NamedTuple):
    estimate: float
    low: float
    high: float


def fit(x: ArrayLike, weights: ArrayLike | None = None, levels: int | Sequence[int] | None = None) -> Params:
    """The root of (2): each cell's share of the rows.

    x         (n,) or (n, columns), codes counted from 0
    weights   (n,), how many times each row counts
    levels    each column's number of levels; by default, one more than its largest code
    """
    table = counts(x, weights, levels)
    return Params(table / table.sum())


def counts(x: ArrayLike, weights: ArrayLike | None = None, levels: int | Sequence[int] | None = None) -> Array:
    """The number of rows in each cell."""
    codes, shape = as_codes(x, levels)
    cells = np.ravel_multi_index(tuple(codes.T), shape)
    return np.bincount(cells, row_weights(weights, len(codes)), prod(shape)).reshape(shape)


def smoothed(counts: ArrayLike, smoothing: float) -> Array:
    """Laplace's estimate: the proportions after adding `smoothing` rows to every cell."""
    table = with_pseudo_counts(counts, smoothing)
    return table / table.sum()


def with_pseudo_counts(counts: ArrayLike, smoothing: float) -> Array:
    """The counts, with `smoothing` added to each."""
    if not 0 <= smoothing < np.inf:
        raise ValueError(f"smoothing must be a finite number, 0 or more, not {smoothing}")
    return _table(counts) + smoothing


def log_likelihood(params: Params, x: ArrayLike) -> Array:
    """Each row's term of (1): shape (n,), or (draws, n) if `p` has a first axis of draws before the columns' axes."""
    p = np.asarray(params.p)
    x = as_matrix(x)
    columns = x.shape[1]
    if p.ndim not in (columns, columns + 1):
        raise ValueError(f"expected {p.ndim} columns, not {columns}")
    valid = is_code(x, p.shape[-columns:])
    cells = np.where(valid, x, 0).astype(np.int64)
    terms = log(p)[..., *cells.T]
    terms[..., ~valid.all(axis=1)] = -np.inf
    return terms


def row_scores(params: Params, x: ArrayLike) -> Matrix:
    """Each row's term of (2) at λ = n, which is 1[x = j]/pⱼ − 1. The shape is (n, cells)."""
    p = np.asarray(params.p)
    codes, _ = as_codes(x, p.shape)
    cells = np.ravel_multi_index(tuple(codes.T), p.shape)
    return categorical_scores(cells[:, None] == np.arange(p.size), p.ravel())


def simulate(params: Params, n: int, rng: np.random.Generator) -> Codes:
    """n rows of codes: shape (n,) for one column, and otherwise (n, columns)."""
    p = np.asarray(params.p)
    cumulative = p.cumsum()
    cells = cumulative.searchsorted(rng.random(n) * cumulative[-1], side="right")
    return cells if p.ndim == 1 else np.column_stack(np.unravel_index(cells, p.shape))


def covariance(params: Params, x: ArrayLike, weights: ArrayLike | None = None) -> Matrix:
    """(diag(p) − ppᵀ)/n, the covariance matrix of the cells' estimates."""
    n = row_weights(weights, len(as_matrix(x))).sum()
    return multinomial_covariance(np.ravel(params.p), n)


def intervals(
    params: Params, x: ArrayLike, *, weights: ArrayLike | None = None, level: float = 0.95
) -> dict[str, Interval]:
    """Wilson's interval for each cell."""
    n = row_weights(weights, len(as_matrix(x))).sum()
    return {"p": wilson(params.p, n, level)}


def marginal(joint: ArrayLike, keep: Axes) -> Array:
    """The sum rule, P(a) = Σᵦ P(a, b). The result has the axes `keep`, in that order."""
    kept = np.atleast_1d(keep).tolist()
    table = np.moveaxis(_table(joint), kept, range(len(kept)))
    return table.sum(axis=tuple(range(len(kept), table.ndim)))


def conditional(joint: ArrayLike, given: Axes) -> Array:
    """The product rule, P(a | b) = P(a, b)/P(b), in the joint table's shape. NaN where P(b) = 0."""
    table = _table(joint)
    others = np.delete(np.arange(table.ndim), given)
    with np.errstate(invalid="ignore"):
        return table / table.sum(axis=tuple(others), keepdims=True)


def bayes_rule(prior: ArrayLike, likelihood: ArrayLike) -> Array:
    """P(h | e) = P(h) P(e | h) / P(e). The first axis of `likelihood` and of the result is the hypothesis h."""
    prior, likelihood = _table(prior), _table(likelihood)
    if prior.shape != likelihood.shape[:1]:
        raise ValueError("the likelihood's first axis must have one entry for each prior probability")
    return normalise_logs((log(prior) + log(likelihood).T).T)[0]


def g_test(counts: ArrayLike) -> GTest:
    """The likelihood-ratio test that two columns are independent; in a three-way table, given the last.

    The p-value is chi-square's where that holds, and otherwise exact or simulated: see `uncertainty.independence`.
    """
    table = _table(counts)
    if table.ndim not in (2, 3):
        raise ValueError(f"the G-test needs a two-way or three-way table, not {table.ndim}-way")
    test = independence_test(np.atleast_3d(table))
    return GTest(test.g, test.df, test.p_value)


def difference_of_proportions(successes: ArrayLike, totals: ArrayLike, level: float = 0.95) -> Difference:
    """The first proportion minus the second, with Newcombe's interval: the two Wilson margins, added in squares."""
    k, n = _table(successes), _table(totals)
    if k.shape != (2,) or n.shape != (2,) or (k > n).any():
        raise ValueError("give two totals, and two numbers of successes that do not exceed them")
    if not n.all():
        raise NoEstimate("a total is 0, so that group has no proportion: give two positive totals")
    p = k / n
    low, high = newcombe(p, n, level)
    return Difference(float(p[0] - p[1]), float(low), float(high))


def _table(values: ArrayLike) -> Array:
    """A checked array of counts or probabilities."""
    table = np.asarray(values, dtype=float)
    if not (np.isfinite(table) & (table >= 0)).all():
        raise ValueError("counts and probabilities must be finite and not negative")
    return table
