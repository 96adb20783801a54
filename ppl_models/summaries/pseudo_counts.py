"""How a Dirichlet prior's pseudo-counts enter the posterior, so that their influence can be measured."""

import numpy as np

from ppl_models.arrays import Array


def log_pseudo_likelihood(p: Array, own: Array, others: Array) -> Array:
    """own log p + others log(1 − p): the log-likelihood of the pseudo-counts, as if they were rows.

    A probability's posterior is Beta(n + own, N − n + others). Weighting its draws by this to the power δ therefore
    gives the posterior with 1 + δ times the pseudo-counts. A power of the prior's density would not: Dirichlet(1) is
    flat, and the same at every power.
    """
    inside = p.clip(np.finfo(float).tiny, 1 - np.finfo(float).epsneg)
    return own * np.log(inside) + others * np.log1p(-inside)
