"""`latent_class.e_step` and `m_step` for many starts at once, as matrix products."""

from collections.abc import Sequence

import numpy as np

from mle_reference.mixtures import mixture
from mle_reference.numerics import level_tables
from mle_reference.numerics.arrays import Array, Codes, Vector

LOG_ZERO = -1e200  # stands for −∞ in a matrix product, where 0 · −∞ would be NaN


class LatentSteps:
    """An `em.Model`. A state has one row for each class: the square roots of its weight and of its probabilities.

    Squared and rescaled, any such array is a valid model, so the driver's extrapolations cannot cross the boundary.
    """

    def __init__(self, codes: Codes, w: Vector, levels: Sequence[int]) -> None:
        self.w = w
        self.rows = float(w.sum())
        self.levels = np.array(levels).tolist()
        self.features = np.vstack([np.ones(len(w)), level_tables.indicators(codes, levels)])
        # 1, and then each level's share of its column's answers
        self.overall = level_tables.proportions(self.features @ w, [1, *self.levels])

    def probabilities(self, states: Array) -> Array:
        """Each class's weight, followed by its probabilities."""
        squares = states**2
        result = level_tables.proportions(squares, [1, *self.levels])
        result[..., 0] = squares[..., 0] / squares[..., 0].sum(axis=-1, keepdims=True)
        return result

    def e_step(self, states: Array) -> tuple[Vector, Array]:
        """Each state's log-likelihood; and each class's expected size, followed by its expected count of each level."""
        coefficients = np.maximum(np.log(self.probabilities(states)), LOG_ZERO)
        return mixture.expected_features(coefficients, self.features, self.w)

    def m_step(self, counts: Array) -> Array:
        """The states of the categorical fits to the expected counts.

        If no row of a class answers some column, any table fits as well as another, and it gets that of all the rows.
        """
        result = level_tables.proportions(counts, [1, *self.levels])
        result = np.where(np.isnan(result) & (counts[..., :1] > 0), self.overall, result)
        result[..., 0] = counts[..., 0] / self.rows
        return np.sqrt(result)

    def is_spurious(self, state: Array) -> bool:
        """False: the likelihood is bounded, so every maximum is a real one."""
        return False

    def starts(self, components: int, count: int, rng: np.random.Generator) -> Array:
        """`count` states with equal weights and uniformly random probabilities. Half lean towards random rows."""
        p = self.probabilities(np.sqrt(rng.exponential(size=(count, components, len(self.features)))))
        rows = rng.choice(len(self.w), p[::2].shape[:2], p=self.w / self.rows)
        p[::2] = (p[::2] + self.features.T[rows] + self.overall) / 3
        p[..., 0] = 1 / components
        return np.sqrt(p)
