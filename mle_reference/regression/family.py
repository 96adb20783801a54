"""A family: the distribution of one response y, given one linear predictor η = xᵀβ.

Generalised linear models differ only in their family. `glm.Glm` sums it over the rows, by the chain rule:

    log-likelihood   ℓ(β) = Σ w log p(y | η)
    score            g(β) = Σ w ∂log p/∂η x
    information      H(β) = Σ w (−∂²log p/∂η²) x xᵀ
"""

from typing import ClassVar, Protocol

from mle_reference.numerics.arrays import Array, Vector


class Family(Protocol):
    """An instance holds some rows' terms. `eta` has shape (rows,) or (points, rows), and so has each of the terms.

    They can be plain attributes. As a property, `information` is computed only for the callers that need it.
    """

    most_information: ClassVar[float]  # a bound on `information` over all η, or ∞; it sets gradient descent's safe rate

    def __init__(self, eta: Array, y: Vector) -> None: ...

    @property
    def log_likelihood(self) -> Array:
        """log p(y | η)."""

    @property
    def score(self) -> Array:
        """Its first derivative in η."""

    @property
    def information(self) -> Array:
        """Minus its second derivative in η, which must not be negative."""

    # Firth's penalty has the same score as some more data in each row, in proportion to the row's leverage.

    @property
    def penalty_score(self) -> Array:
        """Half the derivative of log `information` in η: the score of those data, for a leverage of 1."""

    @staticmethod
    def padding(y: Vector) -> tuple[float, Vector]:
        """The log-likelihood of those data, as (a, b) in a log p(y | η) + b η."""
