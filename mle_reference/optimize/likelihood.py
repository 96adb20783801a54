"""What the optimisers and the profile intervals need of a model: its log-likelihood ℓ(θ), and two derivatives.

    value          ℓ(θ)
    score          g(θ) = ∇ℓ(θ)
    information    H(θ) = −∇²ℓ(θ)

They are asked for together, because one pass over the data gives them all.
"""

from typing import NamedTuple, Protocol

import numpy as np

from mle_reference.numerics import design
from mle_reference.numerics.arrays import Matrix, Vector


class Quadratic(NamedTuple):
    """The value, score and information at θ, which make the quadratic approximation of ℓ there.

    H is held as a root of its inverse, which keeps twice as many digits when H is ill-conditioned.
    """

    theta: Vector
    value: float
    score: Vector
    covariance_root: Matrix  # upper triangular S, with S Sᵀ = H⁻¹; NaN if H is not positive definite

    @classmethod
    def from_information(cls, theta: Vector, value: float, score: Vector, information: Matrix) -> "Quadratic":
        """The approximation whose H is the matrix `information`."""
        return cls(theta, value, score, design.invert_triangular(design.cholesky(information)))

    @property
    def newton_step(self) -> Vector:
        """H⁻¹g, the step from θ to the maximum of the approximation."""
        return self.covariance_root @ (self.score @ self.covariance_root)

    @property
    def decrement(self) -> float:
        """√(gᵀH⁻¹g), Newton's decrement: the length of that step in standard errors."""
        return float(np.linalg.norm(self.score @ self.covariance_root))


class Objective(Protocol):
    """A function with a gradient. That is enough for gradient descent, BFGS and profiles."""

    def values_and_scores(self, thetas: Matrix) -> tuple[Vector, Matrix]:
        """ℓ and g at each row of `thetas`: m points of p parameters give shapes (m,) and (m, p)."""


class Likelihood(Objective, Protocol):
    """An objective that also has an information matrix, as Newton's method needs."""

    def quadratic(self, theta: Vector) -> Quadratic:
        """ℓ, g and H at θ."""


class Standardised(NamedTuple):
    """An objective in the coordinates u, where θ = centre + S u. If S Sᵀ = H⁻¹, a unit of u is a standard error."""

    objective: Objective
    centre: Vector
    covariance_root: Matrix  # S

    def theta(self, u: Vector) -> Vector:
        """The parameters at u."""
        return self.centre + self.covariance_root @ u

    def values_and_scores(self, U: Matrix) -> tuple[Vector, Matrix]:
        """The value, and the gradient in u, at each row of `U`."""
        values, scores = self.objective.values_and_scores(self.centre + U @ self.covariance_root.T)
        return values, scores @ self.covariance_root


def value_and_score(objective: Objective, theta: Vector) -> tuple[float, Vector]:
    """ℓ and g at a single point."""
    values, scores = objective.values_and_scores(theta[None])
    return float(values[0]), scores[0]


def no_worse(new: float, old: float) -> bool:
    """Whether a log-likelihood has not fallen, allowing for the rounding of its sum."""
    return new >= old - 1e-12 * abs(old)
