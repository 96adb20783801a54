"""A design matrix: its checks, its QR factor, and which of its columns depend on others.

With X = QR, column j of R⁻¹ is (-b, 1, 0, …) / r, where b regresses column j on the earlier ones and r is the length
of what is left over. If each column k is uncertain by a length noiseₖ, rounding alone explains a leftover of
noiseⱼ + Σ|bₖ| noiseₖ. A column is collinear when r is no more than that, which is when Σₖ noiseₖ |R⁻¹ₖⱼ| ≥ 1.
The rule has no units, and tells a total of parts from a design that is merely ill-conditioned.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import blas, lapack

from mle_reference.numerics.arrays import Codes, Matrix, Vector, row_weights
from mle_reference.numerics.blocks import design_blocks
from mle_reference.numerics.errors import Collinear

EPSILON = float(np.finfo(float).eps)
DECIMAL_NOISE = 10 * EPSILON  # of a column's length: numbers written with 15 digits
ARITHMETIC_NOISE = 100 * EPSILON  # of a centred column's length: the factorisation's own rounding


class Factor(NamedTuple):
    root: Matrix  # upper triangular R with RᵀR = XᵀWX
    noise: Vector  # the length by which rounding may have changed each column

    def select(self, columns: Codes) -> "Factor":
        """The factor of some of the columns."""
        return Factor(triangle(self.root[:, columns]), self.noise[columns])


def regression_data(X: ArrayLike, y: ArrayLike, weights: ArrayLike | None) -> tuple[Matrix, Vector, Vector]:
    """Checked arrays, without the rows of weight zero. Factorising X checks that it is finite at no cost."""
    X, y = np.asarray(X, dtype=float), np.asarray(y, dtype=float)
    if X.ndim != 2 or not X.size or y.shape != X.shape[:1]:
        raise ValueError(f"X must be a matrix, not empty, with a row for each value of y; got {X.shape} and {y.shape}")
    w = row_weights(weights, len(y))
    if weights is not None and not w.all():
        X, y, w = X[w > 0], y[w > 0], w[w > 0]
    if not np.isfinite(y).all():
        raise ValueError("y must be finite, with no missing values")
    return X, y, w


def new_rows(X: ArrayLike, columns: int) -> Matrix:
    X = np.asarray(X, dtype=float)
    if X.ndim != 2 or X.shape[1] != columns or not np.isfinite(X).all():
        raise ValueError(f"the new rows must be a matrix of finite numbers with {columns} columns")
    return X


def triangle(A: Matrix) -> Matrix:
    """The square R of A = QR by Householder reflections, with no negative number on its diagonal."""
    rows, columns = A.shape
    R = np.zeros((columns, columns))
    if A.size:
        packed = lapack.dgeqrt(min(max(4, columns // 8), 32, rows, columns), A)[0]
        R[:rows] = np.triu(packed[:columns])
    return R * np.copysign(1.0, R.diagonal())[:, None]


def invert(root: Matrix) -> Matrix:
    """The inverse of an upper triangular matrix, or NaN if it has none."""
    if not root.size:
        return root
    inverse, singular = lapack.dtrtri(root)
    return np.full_like(root, np.nan) if singular else inverse


def lengths(A: Matrix) -> Vector:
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
    usual = np.array([np.median(gap[gap > 0]) if gap.any() else np.inf for gap in gaps])
    far = [(np.abs(X[block] - centre) / usual).max(axis=1) for block in design_blocks(*X.shape)]
    return np.maximum(np.concatenate(far) / 8, 1) ** -2.0


def factorise(X: Matrix, w: Vector, y: Vector | None = None) -> Factor:
    """The QR factor of X, or of [X y], with each row scaled by √w.

    Each block of [1, X - c] is factorised apart, and the factor of the stacked factors is that of the whole. Since
    X = (X - c) + 1cᵀ, the offsets c come back through the first row alone, and cost the other rows no digits.
    """
    parts = [X] if y is None else [X, y[:, None]]
    centre = np.concatenate([typical_row(part) for part in parts])
    scale = None if (w == 1).all() else np.sqrt(w)
    roots = []
    with np.errstate(invalid="ignore", over="ignore"):
        for rows in design_blocks(len(X), len(centre)):
            block = np.empty((1 + len(centre), len(w[rows])))
            block[0] = 1
            np.concatenate([part[rows].T for part in parts], out=block[1:])
            block[1:] -= centre[:, None]
            if scale is not None:
                block *= scale[rows]
            roots.append(triangle(block.T))
        centred = roots[0] if len(roots) == 1 else triangle(np.vstack(roots))
    if not np.isfinite(centred).all():
        raise ValueError("X must be finite, with no missing values")
    whole = centred[:, 1:] + centred[:, :1] * centre
    return Factor(triangle(whole), DECIMAL_NOISE * lengths(whole.T) + ARITHMETIC_NOISE * lengths(centred.T[1:]))


def first_dependence(factor: Factor) -> Collinear | None:
    """The first column that the earlier ones explain up to rounding, if any."""
    scaled = factor.root / np.where(factor.noise > 0, factor.noise, 1)
    np.fill_diagonal(scaled, np.maximum(scaled.diagonal(), 1e-3))  # under 1 is dependent anyway
    inverse = invert(scaled)
    with np.errstate(over="ignore", invalid="ignore"):  # only columns after the first dependent one can overflow
        explained = np.abs(inverse).sum(axis=0) >= 1
    if not explained.any():
        return None
    j = int(explained.argmax())
    b = np.abs(inverse[:j, j] / inverse[j, j])
    missed = b / lengths(inverse[:j, :j])  # what is left over without each earlier column
    needed = missed > min(1 + b.sum(), missed.max(initial=0) / 2)
    return Collinear(j, tuple(np.flatnonzero(needed).tolist()))


def independent_columns(factor: Factor) -> tuple[Codes, list[Collinear]]:
    """The columns left when every dependent one is dropped in turn, and the dependencies."""
    kept, found = np.arange(len(factor.noise)), []
    while dependence := first_dependence(factor):
        found.append(Collinear(int(kept[dependence.column]), tuple(kept[list(dependence.others)].tolist())))
        rest = np.delete(np.arange(len(kept)), dependence.column)
        kept, factor = kept[rest], factor.select(rest)
    return kept, found


def transform(X: Matrix, T: Matrix) -> Matrix:
    """XT, with the columns' offsets multiplied apart so that they do not swamp the differences between rows."""
    centre = typical_row(X)
    offset, Z = centre @ T, np.empty((len(X), T.shape[1]))
    for rows in design_blocks(*X.shape):
        np.matmul(X[rows] - centre, T, out=Z[rows])
        Z[rows] += offset
    return Z


def gram(X: Matrix, w: Vector) -> Matrix:
    """XᵀWX. On narrow blocks, BLAS's general product is twice as fast as the symmetric one that NumPy would choose."""
    total, weighted = np.zeros((X.shape[1], X.shape[1])), (w != 1).any()
    with np.errstate(invalid="ignore", over="ignore"):
        for rows in design_blocks(*X.shape):
            columns = X[rows].T
            total += blas.dgemm(1.0, columns * w[rows] if weighted else columns, columns, trans_b=True)
    return total


def gram_root(square: Matrix) -> Matrix | None:
    """The Cholesky factor of XᵀWX, which is R at a third of the cost; None if squaring X has lost too many digits."""
    size = square.diagonal()
    if not (np.isfinite(square).all() and (size > 1e-200).all()):
        return None
    root, failed = lapack.dpotrf(square)
    return None if failed or not (lengths(invert(root)) * np.sqrt(size) < 300).all() else root
