"""The Poisson family. With the mean μ = exp(η), and without the constant −log y!,

log p = y η − μ        ∂log p/∂η = y − μ        −∂²log p/∂η² = μ
"""

from typing import ClassVar

import numpy as np

from mle_reference.numerics.arrays import Array, Vector


class LogRate:
    """A `Family` whose y holds counts."""

    most_information: ClassVar[float] = np.inf
    penalty_score = np.array(0.5)

    def __init__(self, eta: Array, y: Vector) -> None:
        mean = np.exp(eta)
        self.log_likelihood = y * eta - mean
        self.score = y - mean
        self.information = mean

    @staticmethod
    def padding(y: Vector) -> tuple[float, Vector]:
        """Half an event more, which adds η/2."""
        return 0.0, np.full(len(y), 0.5)
