"""How far a regression's estimate moves when one unit, a row or a cluster, is left out: δ = (H − Hᵤ)⁻¹gᵤ.

All is in whitened coordinates, where H = I and a length of 1 is a standard error. Write the unit's information as
Hᵤ = BᵀB, where B has a row for each of the unit's linear predictors. By Woodbury's identity,

    δ = (I − BᵀB)⁻¹g = g + Bᵀ(I − BBᵀ)⁻¹Bg

which needs only a system as large as the unit. BBᵀ is its block of the hat matrix. An eigenvalue of 1 there means that
the unit alone informs some direction, as the only row of a level does, and without it that direction is lost.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mle_reference.numerics import design
from mle_reference.numerics.arrays import Array, Codes, Mask, Matrix, Vector
from mle_reference.numerics.blocks import row_blocks
from mle_reference.numerics.errors import NoEstimate

FULL_LEVERAGE = 1 - 1e-9
HIGH_LEVERAGE = 0.105  # that of each unit in a level of nine units or fewer


class Derivatives(NamedTuple):
    """Each row's derivatives in its K linear predictors, and the coordinates that whiten their sum."""

    Z: Matrix  # (n, p), the design in columns that are safe to square
    score: Matrix  # (n, K)
    information: Array  # (n, K, K)
    weights: Vector
    whitening: Matrix  # (p, K·Kp): from a row of Z to the K gradients of its predictors, in whitened coordinates
    covariance_root: Matrix  # S, from those coordinates to the coefficients, with S Sᵀ = H⁻¹

    @classmethod
    def of(cls, X: Matrix, score: Array, information: Array, weights: Vector) -> "Derivatives":
        """Raises `NoEstimate` if H is singular."""
        n, p = X.shape
        score = score.reshape(n, -1)
        K = score.shape[1]
        information = information.reshape(n, K, K)
        Z, to_beta, _, root = design.well_conditioned(X, weights * np.einsum("ikk->i", information))
        if K > 1:
            parts = [[design.gram(Z, weights * information[:, j, k]) for k in range(K)] for j in range(K)]
            root = design.cholesky(np.block(parts))
        inverse = design.invert_triangular(root)
        if not np.isfinite(inverse).all():
            raise NoEstimate("the information is singular at these coefficients")
        by_predictor = inverse.reshape(K, p, K * p)
        covariance_root = (to_beta @ by_predictor).reshape(K * p, K * p)
        return cls(Z, score, information, weights, np.hstack(list(by_predictor)), covariance_root)

    def blocks(self) -> list[slice]:
        """Slices that cover the rows."""
        return row_blocks(len(self.Z), self.whitening.shape[1], numbers=30_000)

    def whitened(self, rows: slice | Codes) -> tuple[Array, Matrix]:
        """B and g for one observation of each of these rows, as (rows, K, Kp) and (rows, Kp)."""
        score, information = self.score[rows], self.information[rows]
        K = score.shape[1]
        gradients = (self.Z[rows] @ self.whitening).reshape(len(score), K, -1)
        if K == 1:
            return np.sqrt(information) * gradients, score * gradients[:, 0]
        ridge = 1e-14 * np.einsum("ikk->i", information) + 1e-300  # a probability near 0 or 1 leaves v singular
        roots = np.linalg.cholesky(information + ridge[:, None, None] * np.eye(K))
        return roots.mT @ gradients, np.einsum("ik,ikp->ip", score, gradients)


class LeftOut(NamedTuple):
    """What is learnt by leaving out each of some units."""

    shift: Matrix  # (unit, P): δ
    lost: Matrix  # as rows: the directions that are lost without one of the units
    is_heavy: Mask  # whether the unit has a high leverage in some direction that is not lost
    heavy_roots: Array  # (heavy unit, m, P): B


def shifts(derivatives: Derivatives, clusters: Codes | None) -> Iterator[tuple[slice | Codes, LeftOut]]:
    """A few units at a time: which they are, and what happens without each."""
    if clusters is None:
        one_predictor = derivatives.score.shape[1] == 1
        for rows in derivatives.blocks():
            yield rows, _of_single_rows(derivatives, rows) if one_predictor else _solve(*derivatives.whitened(rows))
        return
    parameters = len(derivatives.covariance_root)
    for units, members in _clusters_by_size(clusters, derivatives.whitening.shape[1]):
        roots, scores = derivatives.whitened(members.ravel())
        w = derivatives.weights[members.ravel()]
        B = (roots * np.sqrt(w)[:, None, None]).reshape(len(units), -1, parameters)
        g = (scores * w[:, None]).reshape(len(units), -1, parameters).sum(axis=1)
        if B.shape[1] > parameters:
            B = np.linalg.qr(B, mode="r")  # the same BᵀB, from fewer rows
        yield units, _solve(B, g)


def _clusters_by_size(clusters: Codes, numbers_per_row: int) -> Iterator[tuple[Codes, Codes]]:
    """Batches of clusters of one size, each with its rows as an array (cluster, row)."""
    sizes = np.bincount(clusters)
    in_order = np.argsort(clusters, kind="stable")
    starts = sizes.cumsum() - sizes
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        for batch in row_blocks(len(alike), size * numbers_per_row, least=1):
            yield alike[batch], in_order[starts[alike[batch], None] + np.arange(size)]


def _of_single_rows(derivatives: Derivatives, rows: slice) -> LeftOut:
    """As `_solve`, for rows with one predictor each. B is then one row, along which g lies, so δ = g/(1 − h)."""
    z = derivatives.Z[rows] @ derivatives.whitening
    leverage = derivatives.information[rows, 0, 0] * np.einsum("ij,ij->i", z, z)
    alone = leverage > FULL_LEVERAGE
    is_heavy = (leverage > HIGH_LEVERAGE) & ~alone
    lost, heavy = (z[some] * np.sqrt(derivatives.information[rows, 0][some]) for some in (alone, is_heavy))
    z *= (derivatives.score[rows, 0] / np.where(alone, np.inf, 1 - leverage))[:, None]
    return LeftOut(z, lost, is_heavy, heavy[:, None])


def _solve(B: Array, g: Matrix) -> LeftOut:
    """What happens without each unit, from B (units, m, P) and g (units, P)."""
    hat = B @ B.mT
    Bg = B @ g[:, :, None]
    system = np.eye(B.shape[1]) - hat
    lost = [np.empty((0, B.shape[2]))]
    is_heavy = np.zeros(len(B), bool)
    for unit in np.flatnonzero(np.einsum("ikk->i", hat) > HIGH_LEVERAGE):  # few units, as the traces sum to P
        leverages, vectors = np.linalg.eigh(hat[unit])
        is_heavy[unit] = ((leverages > HIGH_LEVERAGE) & (leverages <= FULL_LEVERAGE)).any()
        alone = vectors[:, leverages > FULL_LEVERAGE]
        system[unit] += alone @ alone.T  # g is 0 along these, so any value but 0 will do
        lost.append(alone.T @ B[unit])
    return LeftOut(g + (B.mT @ np.linalg.solve(system, Bg))[:, :, 0], np.vstack(lost), is_heavy, B[is_heavy])
