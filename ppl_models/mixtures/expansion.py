"""The log-likelihood of many rows near one mode, at the cost of a few of them.

As a function of the coefficients c, with rᵢ the responsibilities and fᵢ the features of row i, the log-likelihood has

    gradient  Σᵢ rᵢ ⊗ fᵢ,    Hessian  Σᵢ (diag rᵢ − rᵢ rᵢᵀ) ⊗ fᵢ fᵢᵀ.

One pass over all n rows gives its Taylor expansion to second order. A sample of the rows estimates what that leaves
out. The term of a row that surely belongs to one component is linear in c, and leaves nothing out, so the sample is
mostly of rows that lie between components. The sampler measures its error.
"""

import numpy as np
from scipy.special import log_softmax, softmax

from ppl_models.arrays import Array
from ppl_models.mixtures.labels import Labels
from ppl_models.preparation.expansion import Taylor, chances

LEAST_ROWS = 5000
SAMPLING_ERROR = 0.003  # the standard deviation of the log-likelihood's error, which sets the sample's size
MOST_COEFFICIENTS = 1000
ROWS_AT_ONCE = 2**12


class Expansion:
    def __init__(self, labels: Labels, centre: Array, typical: Array) -> None:
        """`centre` holds the coefficients (component, feature) at the mode, and `typical` a batch from around it."""
        self.centre = centre
        chance = chances(_remainders(labels, centre, typical), SAMPLING_ERROR)
        # The rows are sorted, so an even sample beats a random one: take a row whenever the chances add up to one more.
        taken = np.flatnonzero(np.diff(np.floor(np.cumsum(chance) + 0.5), prepend=0))
        self.sample = Labels(labels.rows[taken], labels.weights[taken] / chance[taken], labels.features)
        self._of_all = _taylor(labels, centre)
        self._of_sample = _taylor(self.sample, centre)

    def log_likelihood(self, coefficients: Array) -> Array:
        """An array (batch), as `Labels.log_likelihood`."""
        steps = (coefficients - self.centre).reshape(len(coefficients), -1)
        remainder = self.sample.log_likelihood(coefficients) - self._of_sample.at(steps)
        return self._of_all.at(steps) + remainder


def is_worth_expanding(labels: Labels, components: int) -> bool:
    return len(labels.rows) >= LEAST_ROWS and components * labels.feature_count <= MOST_COEFFICIENTS


def _remainders(labels: Labels, centre: Array, typical: Array) -> Array:
    """For each row, the root mean square of what the expansion misses of its term, at the typical coefficients.

    If its log p(row, component) moves by t, its term moves by log E exp(t), under its responsibilities. The expansion
    gives E t + Var(t)/2.
    """
    found = []
    for start in range(0, len(labels.rows), ROWS_AT_ONCE):
        features = labels.features(labels.rows[start : start + ROWS_AT_ONCE])
        log_r = log_softmax(centre @ features, axis=0)
        r = np.exp(log_r)
        t = (typical - centre) @ features  # (batch, component, row)
        t -= (r * t).sum(axis=1, keepdims=True)
        missed = np.log(np.exp(log_r + t).sum(axis=1)) - (r * t**2).sum(axis=1) / 2
        found.append(np.sqrt(np.mean(missed**2, axis=0)))
    return labels.weights * np.concatenate(found)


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
