"""The delta method: a function of the estimates, with Jacobian J, has about the covariance J C Jᵀ."""

from typing import NamedTuple

import numpy as np

from mle_reference.numerics.arrays import Codes, Matrix, Vector


def standard_errors(jacobian: Matrix, covariance: Matrix) -> Vector:
    """The standard error of each function, from its gradient in a row of `jacobian`.

    It is NaN if the function depends on a parameter whose variance is NaN. Other functions are not affected.
    """
    unknown = np.isnan(covariance.diagonal())
    if unknown.any():
        se = standard_errors(jacobian[:, ~unknown], covariance[np.ix_(~unknown, ~unknown)])
        return np.where(jacobian[:, unknown].any(axis=1), np.nan, se)
    variance = np.vecdot(jacobian @ covariance, jacobian)
    return np.sqrt(np.maximum(variance, 0))


class Part(NamedTuple):
    """Some of a model's parameters, as functions of a few of its free coordinates."""

    coordinates: Codes
    jacobian: Matrix  # (parameters, those coordinates)


class Reparameterised(NamedTuple):
    """A covariance that was found in free coordinates, and how the model's parameters depend on those."""

    free_covariance: Matrix
    parts: list[Part]  # in the parameters' flat order

    def covariance(self) -> Matrix:
        """The covariance matrix of all the parameters."""
        return np.block([[a.jacobian @ self._between(a, b) @ b.jacobian.T for b in self.parts] for a in self.parts])

    def standard_errors(self) -> Vector:
        """The roots of that matrix's diagonal, without the cost of the rest of it."""
        return np.concatenate([standard_errors(part.jacobian, self._between(part, part)) for part in self.parts])

    def _between(self, a: Part, b: Part) -> Matrix:
        return self.free_covariance[np.ix_(a.coordinates, b.coordinates)]
