"""Firth's penalised likelihood ℓ* = ℓ + ½ log det H, for a design with a category of many levels.

No row has two of the levels' columns, so their block of H is diagonal, and they can be eliminated. Write a row as its
entry d in the column of its level g, and its other entries z. With the rows' weights v in H:

    each level's information    D_g = Σ v d²,  over its rows
    the other entries, centred  r = z − d (Σ v d z)/D_g
    their information           S = Σ v r rᵀ
    determinant                 log det H = Σ log D_g + log det S
    leverage                    h = v (d²/D_g + rᵀS⁻¹r)

So the cost of ℓ* does not grow with the number of levels, where the plain formula's grows with its square.
"""

from functools import partial

import numpy as np

from mle_reference.numerics.arrays import Codes, Matrix, Vector
from mle_reference.numerics.design import MANY_INDICATORS
from mle_reference.regression.glm import Glm


def level_columns(Z: Matrix) -> Codes | None:
    """Columns of which no row has two, found by taking the sparsest first; None if there are too few to matter."""
    if Z.shape[1] <= MANY_INDICATORS:
        return None
    taken = np.zeros(len(Z), dtype=bool)
    nonzero = (Z != 0).T.copy()
    columns = []
    for j in np.argsort(nonzero.sum(axis=1), kind="stable"):
        if not (taken & nonzero[j]).any():
            taken |= nonzero[j]
            columns.append(j)
    return np.sort(columns) if len(columns) >= MANY_INDICATORS else None


class ManyLevelsPenalised:
    """ℓ* as an `Objective`. The rows are sorted by level, and those with none of the levels come last."""

    def __init__(self, likelihood: Glm, levels: Codes) -> None:
        self.levels = levels
        self.others = np.setdiff1d(np.arange(likelihood.parameters), levels)
        level, has_level = np.nonzero((likelihood.Z != 0)[:, levels].T)
        order = np.r_[has_level, np.setdiff1d(np.arange(len(likelihood.w)), has_level)]
        self.d = likelihood.Z[has_level, levels[level]]
        self.Z = likelihood.Z[np.ix_(order, self.others)].T.copy()  # (other column, row)
        self.terms = partial(likelihood.terms, rows=order)
        self.w = likelihood.w[order]
        self.sizes = np.bincount(level)
        self.first_rows = np.cumsum(self.sizes) - self.sizes

    def values_and_scores(self, thetas: Matrix) -> tuple[Vector, Matrix]:
        """ℓ* and its score at each row of `thetas`; NaN where H is singular in floating point."""
        values, scores = np.empty(len(thetas)), np.empty(thetas.shape)
        with np.errstate(all="ignore"):
            for i, theta in enumerate(thetas):
                try:
                    values[i], scores[i, self.levels], scores[i, self.others] = self._at(theta)
                except np.linalg.LinAlgError:
                    values[i] = scores[i] = np.nan
        return values, scores

    def _at(self, theta: Vector) -> tuple[float, Vector, Vector]:
        """ℓ*, its score in the levels' coefficients, and its score in the others."""
        d = self.d
        grouped = slice(len(d))
        eta = theta[self.others] @ self.Z
        eta[grouped] += d * self._for_rows(theta[self.levels])
        terms = self.terms(eta)
        v = self.w * terms.information

        vd = v[grouped] * d
        D = self._level_sums(vd * d)
        r = self.Z.copy()
        r[:, grouped] -= d * self._for_rows(self._level_sums(vd * self.Z[:, grouped]) / D)
        root = np.linalg.cholesky((r * v) @ r.T)
        whitened = np.linalg.inv(root) @ r
        h = v * np.einsum("ji,ji->i", whitened, whitened)
        h[grouped] += vd * d / self._for_rows(D)

        value = terms.log_likelihood @ self.w + np.log(D).sum() / 2 + np.log(root.diagonal()).sum()
        residual = self.w * terms.score + h * terms.penalty_score
        return value, self._level_sums(residual[grouped] * d), self.Z @ residual

    def _level_sums(self, terms: np.ndarray) -> np.ndarray:
        """The sum over each level's rows, along the last axis."""
        return np.add.reduceat(terms, self.first_rows, axis=-1)

    def _for_rows(self, by_level: np.ndarray) -> np.ndarray:
        """Each level's value, repeated for its rows, along the last axis."""
        return by_level.repeat(self.sizes, axis=-1)
