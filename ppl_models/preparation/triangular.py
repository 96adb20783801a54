"""The triangular factor R of a weighted table, A = QR, by the quickest method that is accurate for it.

RᵀR holds all the sums of squares and products of the columns. Unlike that matrix, R does not square their condition
number.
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
