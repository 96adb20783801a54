"""A design matrix: its QR factor, and which of its columns depend on others.

With X = QR, column j of R⁻¹ is (-b, 1, 0, …) / r, where b regresses column j on the earlier ones and r is the length
of what is left over. If each column k is uncertain by a length noiseₖ, rounding alone explains a leftover of
noiseⱼ + Σ|bₖ| noiseₖ. A column is collinear when r is no more than that, which is when Σₖ noiseₖ |R⁻¹ₖⱼ| ≥ 1.
The rule has no units, and tells a total of parts from a design that is merely ill-conditioned.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from mle_reference.numerics.arrays import EPSILON, Array, Codes, Matrix, Vector
from mle_reference.numerics.blocks import design_blocks
from mle_reference.numerics.errors import Collinear

MANY_INDICATORS = 16
LONG = 20_000  # rows, from which speed matters more than the last few digits
DECIMAL_NOISE = 10 * EPSILON  # of a column's length: numbers written with 15 digits
ARITHMETIC_NOISE = 100 * EPSILON  # of a centred column's length: the factorisation's own rounding


class Factor(NamedTuple):
    """The QR factor of a weighted design, and the rounding error in its columns."""

    root: Matrix  # upper triangular R with RᵀR = XᵀWX
    noise: Vector  # the length by which rounding may have changed each column

    def select(self, columns: Codes) -> "Factor":
        """The factor of some of the columns."""
        return Factor(qr_root(self.root[:, columns]), self.noise[columns])


def qr_root(A: Matrix) -> Matrix:
    """The square R of A = QR by Householder reflections, with no negative number on its diagonal."""
    rows, columns = A.shape
    R = np.zeros((columns, columns))
    if A.size:
        packed = lapack.dgeqrt(min(max(4, columns // 8), 32, rows, columns), A)[0]
        R[:rows] = np.triu(packed[:columns])
    return R * np.copysign(1.0, R.diagonal())[:, None]


def invert_triangular(root: Matrix) -> Matrix:
    """The inverse of an upper triangular matrix, or NaN if it has none."""
    if not root.size:
        return root
    inverse, singular = lapack.dtrtri(root)
    return np.full_like(root, np.nan) if singular else inverse


def row_lengths(A: Matrix) -> Vector:
    """The length of each row, without overflow in any unit."""
    return np.hypot.reduce(A, axis=1, initial=0.0)


def typical_row(X: Matrix) -> Vector:
    """A middling value of each column. It is one that occurs, so subtracting it turns a constant into exact zeros."""
    sample = X[:: max(1, len(X) // 64)]
    return np.sort(sample, axis=0)[len(sample) // 2]


def outlier_weights(X: Matrix) -> Vector:
    """Weights that shrink far rows to about the size of the rest, whose weight is 1."""
    centre = typical_row(X)
    gaps = np.abs(X[:: max(1, len(X) // 512)] - centre).T
    typical_gap = np.array([np.median(gap[gap > 0]) if gap.any() else np.inf for gap in gaps])
    distances = [(np.abs(X[block] - centre) / typical_gap).max(axis=1) for block in design_blocks(*X.shape)]
    return np.maximum(np.concatenate(distances) / 8, 1) ** -2.0


def factorise(X: Matrix, w: Vector, y: Vector | None = None) -> Factor:
    """The QR factor of X, or of [X y], with each row scaled by √w.

    Each block of [1, X - c] is factorised apart, and the factor of the stacked factors is that of the whole. Since
    X = (X - c) + 1cᵀ, the offsets c come back through the first row alone, and cost the other rows no digits.
    """
    parts = [X] if y is None else [X, y[:, None]]
    centre = np.concatenate([typical_row(part) for part in parts])
    scale = None if (w == 1).all() else np.sqrt(w)
    root_of = _quick_root if len(X) >= LONG else qr_root
    roots = []
    with np.errstate(invalid="ignore", over="ignore"):
        for rows in design_blocks(len(X), len(centre)):
            block = np.hstack([np.ones((len(w[rows]), 1)), *(part[rows] for part in parts)])
            block -= np.append(0, centre)
            if scale is not None:
                block *= scale[rows, None]
            roots.append(root_of(block))
        centred = roots[0] if len(roots) == 1 else qr_root(np.vstack(roots))
    if not np.isfinite(centred).all():
        raise ValueError("X must be finite, with no missing values")
    whole = centred[:, 1:] + centred[:, :1] * centre
    noise = DECIMAL_NOISE * row_lengths(whole.T) + ARITHMETIC_NOISE * row_lengths(centred.T[1:])
    return Factor(qr_root(whole), noise)


def _quick_root(block: Matrix) -> Matrix:
    """As `qr_root`, but from the block's cross-products if they keep their digits. Columns of zeros are set aside."""
    square = block.T @ block
    is_used = square.diagonal() != 0
    factors = gram_root(square[np.ix_(is_used, is_used)]) if is_used.any() else None
    if factors is None or block[:, ~is_used].any():  # the squares of tiny numbers are zero too
        return qr_root(block)
    root = np.zeros_like(square)
    root[np.ix_(is_used, is_used)] = factors[0]
    return root


def first_dependence(factor: Factor) -> Collinear | None:
    """The first column that the earlier ones explain up to rounding, if any."""
    scaled = factor.root / np.where(factor.noise > 0, factor.noise, 1)
    np.fill_diagonal(scaled, np.maximum(scaled.diagonal(), 1e-3))  # under 1 is dependent anyway
    inverse = invert_triangular(scaled)
    with np.errstate(over="ignore", invalid="ignore"):  # only columns after the first dependent one can overflow
        explained = np.abs(inverse).sum(axis=0) >= 1
    if not explained.any():
        return None
    j = int(explained.argmax())
    b = np.abs(inverse[:j, j] / inverse[j, j])
    leftover = b / row_lengths(inverse[:j, :j])  # of column j, if each earlier column in turn is left out
    needed = leftover > min(1 + b.sum(), leftover.max(initial=0) / 2)
    return Collinear(j, tuple(np.flatnonzero(needed).tolist()))


def independent_columns(factor: Factor) -> tuple[Codes, list[Collinear]]:
    """The columns left when every dependent one is dropped in turn, and the dependencies."""
    kept = np.arange(len(factor.noise))
    found = []
    while dependence := first_dependence(factor):
        found.append(Collinear(int(kept[dependence.column]), tuple(kept[list(dependence.others)].tolist())))
        rest = np.delete(np.arange(len(kept)), dependence.column)
        kept = kept[rest]
        factor = factor.select(rest)
    return kept, found


def transform(X: Matrix, T: Matrix) -> Matrix:
    """XT, with the columns' offsets multiplied apart so that they do not swamp the differences between rows."""
    centre = typical_row(X)
    offset = centre @ T
    Z = np.empty((len(X), T.shape[1]))
    for rows in design_blocks(*X.shape):
        np.matmul(X[rows] - centre, T, out=Z[rows])
        Z[rows] += offset
    return Z


def gram(X: Matrix, w: Vector) -> Matrix:
    """XᵀWX. On narrow blocks, BLAS's general product is twice as fast as the symmetric one that NumPy would choose."""
    total = np.zeros((X.shape[1], X.shape[1]))
    weighted = (w != 1).any()
    with np.errstate(invalid="ignore", over="ignore"):
        for rows in design_blocks(*X.shape):
            columns = X[rows].T
            total += blas.dgemm(1.0, columns * w[rows] if weighted else columns, columns, trans_b=True)
    return total


def grams(X: Matrix, weights: Matrix) -> Array:
    """XᵀWX for each row of `weights`, as (weighting, column, column), for one block of rows."""
    p = X.shape[1]
    if 2 * len(weights) <= p:
        return np.array([X.T @ (X * w[:, None]) for w in weights])
    columns = np.ascontiguousarray(X.T)
    total = np.empty((len(weights), p, p))
    for j in range(p):  # with many weightings, it is quicker to multiply the columns by one another
        total[:, j, j:] = total[:, j:, j] = weights @ (columns[j:] * columns[j]).T
    return total


def cholesky(square: Matrix) -> Matrix:
    """The upper triangular R with RᵀR equal to this matrix, or NaN if it is not positive definite."""
    root, failed = lapack.dpotrf(square)
    return np.full_like(root, np.nan) if failed else root


def gram_root(square: Matrix) -> tuple[Matrix, Matrix] | None:
    """The Cholesky factor of XᵀWX, and its inverse; None if squaring X has lost too many digits.

    That factor is the R of X = QR, at a third of the cost.
    """
    size = square.diagonal()
    if not (np.isfinite(square).all() and size.min() > 1e-200):
        return None
    root = cholesky(square)
    inverse = invert_triangular(root)
    se_inflation = row_lengths(inverse) * np.sqrt(size)
    return (root, inverse) if se_inflation.max() < 300 else None


def sparing_indicators(X: Matrix, T: Matrix) -> Matrix:
    """The triangular whitening T, changed so that it only rescales X's columns of 0 and 1; T itself if those are few.

    A category with many levels then keeps its zeros, which a solver can use.
    """
    if X.shape[1] < MANY_INDICATORS:
        return T
    indicators = ((X == 0) | (X == 1)).all(axis=0)
    return np.where(indicators, np.diag(T.diagonal()), T) if indicators.sum() >= MANY_INDICATORS else T


def well_conditioned(X: Matrix, w: Vector) -> tuple[Matrix, Matrix, Matrix, Matrix]:
    """Columns Z = XT that are safe to square, then T, T⁻¹, and the root of ZᵀWZ. Raises `Collinear`.

    Z is X itself if that is well-conditioned, and otherwise has orthonormal columns. Where it is safe,
    a category with many levels keeps its zeros.
    """
    identity = np.eye(X.shape[1])
    if factors := gram_root(gram(X, w)):
        root, _ = factors
        return X, identity, identity, root
    factor = factorise(X, w)
    if dependence := first_dependence(factor):
        raise dependence
    T = invert_triangular(factor.root)
    if (partial := sparing_indicators(X, T)) is not T:
        Z = transform(X, partial)
        if factors := gram_root(gram(Z, w)):
            root, _ = factors
            return Z, partial, invert_triangular(partial), root
    return transform(X, T), T, factor.root, identity
