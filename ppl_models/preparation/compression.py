"""A few weighted rows with the same log-likelihood as all the rows, at every value of the parameters.

Sampling then costs the same for a million rows as for ten, while the model stays the textbook one.
"""

from collections.abc import Iterator
from functools import reduce

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve
from scipy.linalg.lapack import dgeqrf, dpotrf, dtrtri

from ppl_models.arrays import Array, as_columns

BLOCK = 2**15  # numbers in a block of rows that stays in the processor's cache
LONG = 20_000  # rows, from which it pays to try cross-products before QR
WIDE = 60  # columns, from which it pays to look for sparse ones


def triangular_root(columns: list[Array], weights: Array, origin: Array | float = 0.0) -> Array:
    """Square R with RᵀR = AᵀWA, for A = the columns side by side, less `origin`."""
    width = sum(part[0].size for part in columns)
    R = _root_of_sparse_design(columns, weights) if width > WIDE and not np.any(origin) else None
    if R is None and len(weights) >= LONG:
        R = _root_of_cross_products(_blocks(columns, weights, origin))
    if R is None:
        R = np.zeros((width, width))
        for block in _blocks(columns, weights, origin):
            R = np.triu(dgeqrf(np.vstack([R, block]), lwork=64 * width)[0][:width])
    return R * np.where(np.diag(R) < 0, -1.0, 1.0)[:, None]


def _blocks(columns: list[Array], weights: Array, origin: Array | float) -> Iterator[Array]:
    """√W A, a block of rows at a time."""
    width = sum(part[0].size for part in columns)
    step = max(BLOCK // width, 4 * width)
    for start in range(0, len(weights), step):
        rows = slice(start, start + step)
        block = np.column_stack([part[rows] for part in columns]).astype(float, copy=False)
        if np.any(origin):
            block -= origin
        if (weights[rows] != 1).any():
            block *= np.sqrt(weights[rows, None])
        yield block


@np.errstate(all="ignore")
def _root_of_cross_products(blocks: Iterator[Array]) -> Array | None:
    """The Cholesky factor of AᵀWA, which is quicker to find than QR's. None if it would lose over four digits."""
    products = reduce(np.add, (block.T @ block for block in blocks))
    R, failed = dpotrf(products)
    if failed or not np.diag(products).min() > 1e-200:
        return None
    variance_inflation = np.sum(dtrtri(R / np.sqrt(np.diag(products)))[0] ** 2, axis=1)
    return R if variance_inflation.max() < 1e4 else None


def sparse_columns(X: Array) -> Array:
    """Which columns are zero in at least nine rows of ten."""
    return np.count_nonzero(X, axis=0) <= len(X) // 10


def _root_of_sparse_design(columns: list[Array], weights: Array) -> Array | None:
    """`triangular_root` in time that grows with the non-zeros of the first matrix. None if that would not be accurate.

    The sparse columns S are factored through their cross-products, which is safe while they are far from collinear,
    as the indicators of a factor are. The dense columns are regressed on them, and their residuals go through QR.
    """
    X = as_columns(columns[0])
    is_sparse = sparse_columns(X)
    if np.count_nonzero(is_sparse) < X.shape[1] / 2 or X.shape[1] <= WIDE // 2:
        return None
    root_weights = np.sqrt(weights)
    S = sparse.diags_array(root_weights) @ sparse.csr_array(X)[:, is_sparse]
    products = (S.T @ S).toarray()
    factor, failed = dpotrf(products)
    if failed or (np.diag(factor) ** 2 < 1e-4 * np.diag(products)).any():
        return None
    residuals = root_weights[:, None] * np.column_stack([X[:, ~is_sparse], *columns[1:]])
    explained = np.zeros((len(factor), residuals.shape[1]))
    for _ in range(2):  # the second pass removes the first one's rounding error
        slopes = cho_solve((factor, False), S.T @ residuals)
        residuals -= S @ slopes
        explained += factor @ slopes
    rest = triangular_root([residuals], np.ones(len(X)))
    in_blocks = np.block([[factor, explained], [np.zeros((len(rest), len(factor))), rest]])
    order = np.concatenate(
        [np.flatnonzero(is_sparse), np.flatnonzero(~is_sparse), np.arange(X.shape[1], len(in_blocks))]
    )
    return np.linalg.qr(in_blocks[:, np.argsort(order)], mode="r")


def mean_and_root(X: Array, weights: Array) -> tuple[Array, Array]:
    """The mean of the rows, and R with RᵀR = their covariance."""
    mean = X[0] + weights @ (X - X[0]) / weights.sum()
    return mean, triangular_root([X], weights, origin=mean) / np.sqrt(weights.sum())


def mean_and_sd(X: Array, weights: Array) -> tuple[Array, Array]:
    """The weighted mean and standard deviation of each column."""
    mean = X[0] + weights @ (X - X[0]) / weights.sum()
    return mean, np.sqrt(weights @ (X - mean) ** 2 / weights.sum())


def matching_moments(X: Array, weights: Array) -> tuple[Array, Array]:
    """2d points with the rows' total weight, mean and covariance: all that a normal likelihood depends on."""
    mean, R = mean_and_root(X, weights)
    d = len(R)
    return mean + np.sqrt(d) * np.vstack([R, -R]), np.full(2 * d, weights.sum() / (2 * d))


def distinct_rows(X: Array, weights: Array, labels: Array | None = None) -> tuple[Array, Array]:
    """Where each distinct (row, label) first stands, and its total weight, in an order that the rows' order does
    not affect. Equal rows are brought together by sorting on a hash, and then compared in full."""
    multipliers = np.random.default_rng(0).integers(2**63, size=X.shape[1], dtype=np.uint64) * np.uint64(2) + 1
    key = np.zeros(len(X), dtype=np.uint64) if labels is None else labels.astype(np.uint64)
    for start in range(0, len(X), BLOCK):
        bits = np.ascontiguousarray(X[start : start + BLOCK], dtype=float).view(np.uint64)
        key[start : start + BLOCK] += (bits ^ (bits >> 32)) @ multipliers
    order = np.argsort(key)
    new = np.append(True, np.diff(key[order]) != 0)
    ties = np.flatnonzero(~new)
    new[ties] = (X[order[ties]] != X[order[ties - 1]]).any(axis=1)
    starts = np.flatnonzero(new)
    totals = np.add.reduceat(weights[order], starts)
    return order[starts][totals > 0], totals[totals > 0]


def distinct_totals(X: Array, y: Array, sizes: Array, weights: Array) -> tuple[Array | slice, Array]:
    """As `distinct_rows`, for counts y out of an exposure or some trials. If a long table has no repeats, all of it."""
    _, labels = np.unique(y + 1j * sizes, return_inverse=True)
    first, totals = distinct_rows(X, weights, labels)
    if len(first) == len(X) > 10_000:  # nothing to gain, and a copy would double the memory
        return slice(None), weights
    return first, totals
