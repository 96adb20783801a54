"""A regression's design at its fit, as the statistics of its residuals need it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reports.checks.statistic import standardised
from reports.inputs import Column

FITTED_VALUE = "the fitted value"


@dataclass(frozen=True, eq=False)
class FittedDesign:
    """The link must be the canonical one: the identity, the log odds, or the log of a rate."""

    X: np.ndarray
    columns: Sequence[Column]  # one for each column of X
    linear_predictor: np.ndarray  # Xβ
    variance: np.ndarray  # of each row's response; up to a constant, if that is estimated

    @cached_property
    def sd(self) -> np.ndarray:
        return np.sqrt(np.maximum(self.variance, 1e-12))

    @cached_property
    def _factors(self) -> tuple[np.ndarray, np.ndarray]:
        return orthonormal(self.X, self.sd)

    @property
    def basis(self) -> np.ndarray:
        """Orthonormal columns with the span of the weighted design."""
        return self._factors[0]

    @cached_property
    def leverage(self) -> np.ndarray:
        return np.einsum("ij,ij->i", self.basis, self.basis)

    @cached_property
    def varying(self) -> list[int]:
        """The columns that are not constant."""
        return np.flatnonzero(np.ptp(self.X, axis=0) > 0).tolist()

    @property
    def influence(self) -> np.ndarray:
        """How far each row's standardised residual moves each `varying` coefficient, as (column, row), up to scale."""
        basis, to_basis = self._factors
        rows = to_basis[self.varying]
        return (rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-300)) @ basis.T

    def unexplained(self, vectors: np.ndarray) -> np.ndarray:
        """What is left of each vector (…, row) after least squares on the weighted design."""
        basis = self.basis.astype(vectors.dtype)
        return vectors - vectors @ basis @ basis.T

    def variables(self, j: int) -> tuple[str, ...]:
        """The columns of the user's table that column j is made from."""
        return self.columns[j].variables or (self.columns[j].name,)

    @cached_property
    def z(self) -> np.ndarray:
        """The standardised columns, as (column, row)."""
        return standardised(np.ascontiguousarray(self.X.T))

    @cached_property
    def numeric(self) -> list[int]:
        """The columns with more than two values. A curve cannot show in only two."""
        at_an_end = (self.X.min(axis=0) == self.X) | (self.X.max(axis=0) == self.X)
        return np.flatnonzero(~at_an_end.all(axis=0)).tolist()

    @cached_property
    def fitted(self) -> np.ndarray | None:
        """The standardised linear predictor, if it combines several variables and so tells more than each of them."""
        variables = {name for j in self.varying for name in self.variables(j)}
        return standardised(self.linear_predictor) if len(variables) > 1 else None


def orthonormal(X: np.ndarray, row_scale: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Orthonormal columns Q with the span of X's, after scaling its rows; and T such that Q = scaled X @ T.

    If X has a constant column the others are centred first, which keeps the span and the slopes.
    """
    first = X[0]
    constant = (X[-1] == first) & (first != 0)
    constant[constant] = (X[:, constant] == first[constant]).all(axis=0)
    if constant.any():
        X = X - np.where(constant, 0, np.full(len(X), 1 / len(X)) @ X)
    if row_scale is not None:
        X = X * row_scale[:, None]
    gram = X.T @ X
    lengths = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    sizes, directions = np.linalg.eigh(gram / np.outer(lengths, lengths))
    kept = sizes > 1e-11 * sizes[-1]
    to_basis = directions[:, kept] / np.sqrt(sizes[kept]) / lengths[:, None]
    return X @ to_basis, to_basis
