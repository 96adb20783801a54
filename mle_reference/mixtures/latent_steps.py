"""The latent-class model's E-step and M-step for many starts at once, and its maxima on the boundary."""

from collections.abc import Sequence

import numpy as np

from mle_reference import em
from mle_reference.mixtures import mixture
from mle_reference.numerics import levels as side_by_side
from mle_reference.numerics.arrays import Array, Codes, Vector

LOG_ZERO = -1e200  # stands for −∞ in a matrix product, where 0 · −∞ would be NaN


class LatentSteps:
    """An `em.Model`. A state has one row for each class: the square roots of its weight and of its probabilities.

    Squared and rescaled, any such array is a valid model, so the driver's leaps cannot cross the boundary.
    """

    def __init__(self, codes: Codes, w: Vector, levels: Sequence[int]) -> None:
        self.w, self.rows, self.levels = w, float(w.sum()), np.array(levels).tolist()
        self.features = np.vstack([np.ones(len(w)), side_by_side.indicators(codes, levels)])
        self.overall = self.features @ w / self.rows

    def probabilities(self, states: Array) -> Array:
        """Each class's weight, followed by its probabilities."""
        squares = states**2
        result = side_by_side.proportions(squares, [1, *self.levels])
        result[..., 0] = squares[..., 0] / squares[..., 0].sum(axis=-1, keepdims=True)
        return result

    def e_step(self, states: Array) -> tuple[Vector, Array]:
        """Returns the expected size of each class, followed by its expected count of each level."""
        coefficients = np.maximum(np.log(self.probabilities(states)), LOG_ZERO)
        return mixture.expected_features(coefficients, self.features, self.w)

    def m_step(self, counts: Array) -> Array:
        """Categorical fits to the expected counts."""
        result = counts / counts[..., :1]
        result[..., 0] = counts[..., 0] / self.rows
        return np.sqrt(result)

    def is_spurious(self, state: Array) -> bool:
        """The likelihood is bounded, so every maximum is a real one."""
        return False

    def starts(self, components: int, count: int, rng: np.random.Generator) -> Array:
        """Equal weights. Half the starts have uniformly random probabilities; the others lean towards random rows."""
        p = self.probabilities(np.sqrt(rng.exponential(size=(count, components, len(self.features)))))
        rows = rng.choice(len(self.w), p[::2].shape[:2], p=self.w / self.rows)
        p[::2] = (p[::2] + self.features.T[rows] + self.overall) / 3
        p[..., 0] = 1 / components
        return np.sqrt(p)

    def settle(self, fit: em.Fit[Array]) -> em.Fit[Array]:
        """Decide which probabilities are 0. EM multiplies them, so by itself it neither reaches 0 nor leaves it.

        First lift the tiny ones and climb again, in case one is stuck. Then set the small ones to 0 and climb again,
        with an ever stricter idea of small until that costs no likelihood.
        """
        assert fit.params is not None
        lifted = np.maximum(fit.params, np.sqrt(1e-6 * self.overall))
        if (lifted > fit.params).any():
            fit = self._continued(fit, lifted, least_gain=em.SAME_HEIGHT * self.rows) or fit
        for small in (1e-3, 1e-6, 1e-9):
            assert fit.params is not None
            zero = fit.params**2 < small * self.overall
            zero[:, 0] = False
            if not zero.any():
                break
            if settled := self._continued(fit, np.where(zero, 0, fit.params), -10 * em.TOLERANCE * self.rows):
                return settled
        return fit

    def _continued(self, fit: em.Fit[Array], state: Array, least_gain: float) -> em.Fit[Array] | None:
        """The fit after a further climb from `state`, if that ends high enough."""
        ((state, heights, outcome),) = em.climb(self, state[None])
        if outcome == "discarded" or heights[-1] < fit.log_likelihood + least_gain:
            return None
        history = np.r_[fit.history, heights[heights > fit.log_likelihood]]
        height, converged = float(history[-1]), outcome == "converged"
        is_new = not fit.converged or height - fit.log_likelihood >= em.SAME_HEIGHT * self.rows
        best = [em.Optimum(height, 1 if is_new else fit.optima[0].starts)] if converged else []
        optima = best + (fit.optima[1:] if fit.converged else fit.optima)
        return em.Fit(state, height, history, converged, len(history) - 1, optima, fit.discarded, fit.climbs)
