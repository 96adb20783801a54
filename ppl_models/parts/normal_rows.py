"""The multivariate normal density and its draws, from a whitening matrix T with Σ⁻¹ = TᵀT.

The twins wrap these in `pm.CustomDist` where a textbook would write `pm.MvNormal` or `pm.Mixture`. The prior already
gives T and log |T|, whereas PyMC would factorise Σ again at each point, with a gradient that is slow to run and that
Numba cannot cache. `tests/ppl/test_ordinary_forms.py` shows that the two forms have the same density.
"""

import numpy as np
import pytensor.tensor as pt

from ppl_models.arrays import Array, Tensor


def normal_logp(x: Tensor, mu: Tensor, whitener: Tensor, log_det: Tensor) -> Tensor:
    """log N(x | μ, Σ) for each row of x, along the last axis of the result. μ and Σ may be stacks."""
    origin = x[0]  # any point among the data: it keeps a large offset out of the products
    z = whitener @ (x - origin).T - whitener @ (mu - origin)[..., None]
    return (log_det - x.shape[1] / 2 * np.log(2 * np.pi))[..., None] - 0.5 * pt.sqr(z).sum(axis=-2)


def normal_draws(rng: np.random.Generator, mu: Array, whitener: Array) -> Array:
    """One draw of N(μ, Σ) for each row of μ."""
    return mu + np.linalg.solve(whitener, rng.standard_normal(mu.shape)[..., None])[..., 0]
