"""Second-order expansions of a long table's log-likelihood, and a sample of rows to estimate their remainder.

In a regression, row i has the linear predictors ηᵢ = β xᵢ, with the score sᵢ and the information vᵢ in them. So

    gradient  Σᵢ wᵢ sᵢ ⊗ xᵢ,    Hessian  −Σᵢ wᵢ vᵢ ⊗ xᵢ xᵢᵀ.

If ηᵢ moves by t, the expansion of that row's term misses about wᵢ vᵢ (eᵗ − 1 − t − t²/2) at most, because in these
families the third derivative is no larger than the second. A sample estimates the sum of those remainders best if each
row's chance is in proportion to its own. A rare level's rows and far rows are then all taken.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from ppl_models.arrays import Array, Named
from ppl_models.preparation.triangular import triangular_root
from ppl_models.summaries.families import Family

ROWS_AT_ONCE = 2**12
TYPICAL_MOVE = 15 ** (1 / 6)  # of η, in standard deviations: its cube is the root mean square of a normal's cube
LEAST_SAMPLED = 1000


class Taylor(NamedTuple):
    """A function to second order, in the step from some centre."""

    value: float
    gradient: Array
    hessian: Array

    def at(self, steps: Array) -> Array:
        """The expansion at each row of `steps`."""
        return self.value + steps @ self.gradient + np.vecdot(steps @ self.hessian, steps) / 2


class LongRegression:
    """A regression's rows. Expansions are in θ = β Rᵀ, the coefficients of orthonormal columns, to keep their digits.

    `rows` holds "X", the responses in the order that `family` takes them, and "weights". A β is flat or (K, p).
    """

    def __init__(self, family: Family, rows: Named) -> None:
        self.family = family
        self.rows = rows
        root = triangular_root([rows["X"]], rows["weights"])
        lengths = np.hypot.reduce(root, axis=0)
        ridge = np.diag(np.where(lengths > 0, 1e-12 * lengths, 1.0))  # so that collinear columns have an inverse too
        self.root = np.linalg.qr(np.vstack([root, ridge]), mode="r")
        self._inverse_root = solve_triangular(self.root, np.eye(len(self.root)))

    def theta(self, betas: Array) -> Array:
        """An array (batch, K·p), from a batch of β or of changes in it."""
        return (betas.reshape(-1, len(self.root)) @ self.root.T).reshape(len(betas), -1)

    def _blocks(self, beta: Array, rows: Named) -> Iterator[tuple[Array, Array, Array]]:
        """For each block: its orthonormal columns (p, row), weighted scores (K, row) and information (K, K, row)."""
        beta = beta.reshape(-1, len(self.root))
        for start in range(0, len(rows["X"]), ROWS_AT_ONCE):
            block = {name: values[start : start + ROWS_AT_ONCE] for name, values in rows.items()}
            X, weights = block.pop("X"), block.pop("weights")
            terms = self.family((beta @ X.T)[None], *block.values())
            information = terms.information.reshape(len(beta), len(beta), -1)
            yield self._inverse_root.T @ X.T, weights * terms.score[0], weights * information

    def taylor(self, beta: Array, rows: Named) -> Taylor:
        """The log-likelihood of these rows about β, less its value there."""
        gradient = np.zeros(beta.size)
        hessian = np.zeros((beta.size, beta.size))
        for Z, score, information in self._blocks(beta, rows):
            gradient += (score @ Z.T).ravel()
            hessian -= np.block([[(Z * v) @ Z.T for v in row] for row in information])
        return Taylor(0.0, gradient, hessian)

    def remainders(self, beta: Array, hessian: Array) -> Array:
        """For each row, about the most that the expansion misses while θ varies as far as this Hessian lets it."""
        p = len(self.root)
        curvatures, axes = np.linalg.eigh(-hessian)
        covariance = (axes / curvatures.clip(min=1e-12 * curvatures.max())) @ axes.T
        by_class = covariance.reshape(-1, p, beta.size // p, p).swapaxes(1, 2)  # (K, K, p, p)
        found = []
        for Z, _, information in self._blocks(beta, self.rows):
            of_eta = np.einsum("klji,ji->kli", by_class @ Z, Z)  # each row's covariance of η
            leverage = np.einsum("kli,kli->i", information, of_eta).clip(min=0)
            t = TYPICAL_MOVE * np.sqrt(np.trace(of_eta).clip(0, 1e4))
            found.append(leverage * TYPICAL_MOVE**2 * t / 6 * np.exp(t))  # as eᵗ − 1 − t − t²/2 ≤ t³ eᵗ / 6
        return np.concatenate(found)

    def sample(self, remainders: Array, error: float) -> Named:
        """Random rows, weighted to stand for all. They give the sum of the remainders with at most this error."""
        chance = chances(remainders, error)
        taken = np.flatnonzero(np.random.default_rng(0).random(len(chance)) < chance)
        sample = {name: values[taken] for name, values in self.rows.items()}
        return sample | {"weights": sample["weights"] / chance[taken]}


def chances(remainders: Array, error: float) -> Array:
    """Each row's chance of being in a sample that gives the sum of the remainders with at most this error.

    Every row has some chance, and one whose remainder is unknown is taken.
    """
    remainders = np.nan_to_num(remainders, nan=error).clip(1e-6 * error / len(remainders), error)
    cut_off = error  # a row with a larger remainder is always taken
    while True:
        chance = np.minimum(remainders / cut_off, 1)
        variance = remainders**2 @ (1 / chance - 1)
        if not (variance > error**2 or chance.sum() < min(LEAST_SAMPLED, len(chance))):
            return chance
        cut_off /= 1.5
