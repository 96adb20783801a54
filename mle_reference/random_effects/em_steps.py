"""EM for a random intercept, where the hidden variables are the groups' effects u, which are continuous.

If u were seen, the log-likelihood would be that of two normal samples, y − Xβ − u and u itself:

    ℓ(β, τ, σ; u) = Σᵢ log N(yᵢ | xᵢᵀβ + u, σ sᵢ) + Σⱼ log N(uⱼ | 0, τ)

It is quadratic in u, so its expectation needs only each effect's mean m and variance v. A state is (β, τ, σ).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mle_reference.numerics.arrays import Matrix, Vector
from mle_reference.random_effects import effects
from mle_reference.random_effects.effects import Effects
from mle_reference.random_effects.grouped_rows import Groups, Rows
from mle_reference.random_effects.marginal import group_log_likelihoods


@dataclass
class RandomIntercept:
    """The model as `em.fit` takes it. States are the rows of a matrix."""

    data: Rows
    groups: Groups
    rows: float  # the number of observations

    def e_step(self, states: Matrix) -> tuple[Vector, Effects]:
        """The log-likelihood, and the effects given the data:

        m = B r̄,    v = (1 − B) τ²,    where B = P τ² / (σ² + P τ²)
        """
        beta, tau, sigma = states[:, :-2], states[:, -2], states[:, -1]
        residual_means = self.groups.y - beta @ self.groups.X.T
        expected = effects.given(residual_means, self.groups.precision, tau[:, None], sigma[:, None])
        return group_log_likelihoods(beta, tau, sigma, self.data).sum(axis=1), expected

    def m_step(self, expected: Effects) -> Matrix:
        """The maximum of the expected ℓ:

        β = least squares of y − m on X,    τ² = mean(m² + v),    σ² = mean(((y − Xβ − m)² + v) / s²)
        """
        X, y, group, se, weights, known_noise = self.data
        m, v = expected.mean, expected.variance
        beta = (y - m[:, group]) @ self._least_squares.T
        tau = np.sqrt(np.mean(m**2 + v, axis=1))
        squares = ((y - beta @ X.T - m[:, group]) ** 2 + v[:, group]) / se**2
        sigma = np.ones(len(beta)) if known_noise else np.sqrt(squares @ weights / self.rows)
        return np.column_stack([beta, tau, sigma])

    def is_spurious(self, state: Vector) -> bool:
        return False

    def starts(self) -> Matrix:
        """Least squares, with the groups' spread well below, at and well above the noise of a typical group's mean."""
        X, y, _, _, weights, known_noise = self.data
        beta = self._least_squares @ y
        sigma = 1.0 if known_noise else np.sqrt(np.average((y - X @ beta) ** 2, weights=weights))
        noise = sigma / np.sqrt(self.groups.precision.mean())
        return np.array([[*beta, share * noise, sigma] for share in (0.1, 1, 30)])

    @cached_property
    def _least_squares(self) -> Matrix:
        """The matrix that takes a response to its weighted least-squares coefficients."""
        root_weights = np.sqrt(self.data.weights) / self.data.se
        Q, R = np.linalg.qr(self.data.X * root_weights[:, None])
        return np.linalg.solve(R, Q.T * root_weights)
