"""The log-likelihood of very many rows near one mode, at the cost of a few of them.

As a function of the coefficients c, with rᵢ the responsibilities and fᵢ the features of row i, the log-likelihood has

    gradient  Σᵢ rᵢ ⊗ fᵢ,    Hessian  Σᵢ (diag rᵢ − rᵢ rᵢᵀ) ⊗ fᵢ fᵢᵀ.

One pass over all n rows gives its Taylor expansion to second order. Within the posterior, what that leaves out is of
order 1/√n, and m of the rows estimate it with an error of order 1/√(nm). The sampler measures that error.
"""

import numpy as np
from scipy.special import softmax

from ppl_models.arrays import Array
from ppl_models.mixtures.labels import Labels
from ppl_models.preparation.expansion import Taylor

SAMPLED_ROWS = 2**14
MOST_COEFFICIENTS = 1000
ROWS_AT_ONCE = 2**12


class Expansion:
    def __init__(self, labels: Labels, centre: Array) -> None:
        """`centre` holds the coefficients at the mode, as an array (component, feature)."""
        self.labels = labels
        self.centre = centre
        step = len(labels.rows) // SAMPLED_ROWS
        weights = labels.weights[::step]
        self.sample = Labels(labels.rows[::step], weights * labels.weights.sum() / weights.sum(), labels.features)
        self._of_all = _taylor(labels, centre)
        self._of_sample = _taylor(self.sample, centre)

    def log_likelihood(self, coefficients: Array) -> Array:
        """An array (batch), as `Labels.log_likelihood`."""
        steps = (coefficients - self.centre).reshape(len(coefficients), -1)
        remainder = self.sample.log_likelihood(coefficients) - self._of_sample.at(steps)
        return self._of_all.at(steps) + remainder


def is_worth_expanding(labels: Labels, components: int) -> bool:
    return len(labels.rows) >= 4 * SAMPLED_ROWS and components * labels.feature_count <= MOST_COEFFICIENTS


def _taylor(labels: Labels, centre: Array) -> Taylor:
    components, count = centre.shape
    gradient = np.zeros(centre.size)
    hessian = np.zeros((centre.size, centre.size))
    for start in range(0, len(labels.rows), ROWS_AT_ONCE):
        features = labels.features(labels.rows[start : start + ROWS_AT_ONCE])
        weights = labels.weights[start : start + ROWS_AT_ONCE]
        shared = softmax(centre @ features, axis=0)[:, None] * features  # (component, feature, row)
        flat = shared.reshape(centre.size, -1)
        gradient += flat @ weights
        hessian -= (flat * weights) @ flat.T
        for k in range(components):
            block = slice(k * count, (k + 1) * count)
            hessian[block, block] += (shared[k] * weights) @ features.T
    return Taylor(labels.log_likelihood(centre[None])[0], gradient, hessian)
