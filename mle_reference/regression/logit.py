"""The logistic family, in a form that is accurate however large the log-odds are.

The outcome is coded as a sign s = ±1, and a row's margin is m = sη. The model gives the outcome that did not happen the
probability q = 1/(1 + eᵐ). Then

    log p = −log(1 + e⁻ᵐ)        ∂log p/∂η = s q        −∂²log p/∂η² = q(1 − q)
"""

from typing import ClassVar

import numpy as np

from mle_reference.numerics.arrays import Array, Vector

LARGEST_EXPONENT = 700.0  # past this, e⁻ᵐ would overflow, and log p is just m


class Logit:
    """A `Family` whose y holds signs. It reuses its arrays, because the fits spend much of their time here."""

    most_information: ClassVar[float] = 0.25

    def __init__(self, eta: Array, y: Vector) -> None:
        self._sign = y
        minus_margin = eta * -y
        odds = np.minimum(minus_margin, LARGEST_EXPONENT)
        np.exp(odds, out=odds)
        self._one_plus_odds = odds + 1  # 1/(1 − q)

        loss = np.log(self._one_plus_odds)
        np.maximum(loss, minus_margin, out=loss)
        self.log_likelihood = np.negative(loss, out=loss)
        self._q = np.divide(odds, self._one_plus_odds, out=odds)
        self.score = np.multiply(self._q, y, out=minus_margin)

    @property
    def information(self) -> Array:
        return self._q / self._one_plus_odds

    @property
    def penalty_score(self) -> Array:
        """½ − p."""
        return self.score - self._sign / 2

    @staticmethod
    def padding(y: Vector) -> tuple[float, Vector]:
        """Half of each outcome. As log(1 − p) = log p − m for the margin m, that adds log p − m/2."""
        return 1.0, -y / 2
