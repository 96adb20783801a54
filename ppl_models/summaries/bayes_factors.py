"""Bayes factors against a point hypothesis, where they have a closed form or nearly so.

A Bayes factor is the likelihood averaged over the alternative's prior, over the likelihood at the hypothesis. A prior
that is wide enough to be harmless in estimation wastes its mass, and favours the hypothesis whatever the data say. So
each function returns the natural logarithm for the prior made `WIDTHS` times as wide, as a vector.

For q estimates t with unit variance, on df degrees of freedom, take the prior Normal(0, g Λ), where g is
InverseGamma(½, ½). That is a Cauchy prior (Jeffreys; Zellner and Siow). With flat priors on the other coefficients and
on log σ, and in coordinates where Λ is diagonal,

    factor(g) = Π (1 + gλ)^(−½) × [(df + Σ t²/(1 + gλ)) / (df + Σ t²)]^(−(df + q)/2)                (1)

which leaves one integral, over g.
"""

import numpy as np
from scipy import special

from ppl_models.arrays import Array

WIDTHS = 2.0 ** np.linspace(-3, 3, 13)
STATED = 6  # the position of the width 1

# The default scales of R's BayesFactor and of JASP, in standard deviations of the noise.
DIFFERENCE_SCALE = np.sqrt(2) / 2  # of a mean, or the difference of two
LEVEL_SCALE = 1 / 2  # of each level's effect, which gives a difference of two that same scale
SLOPE_SCALE = np.sqrt(2) / 4  # for each standard deviation of a predictor


def of_cauchy(t: Array, prior_root: Array, df: float) -> Array:
    """(1) averaged over g, where Λ = root rootᵀ. If σ is known, df is ∞."""
    directions, scales, _ = np.linalg.svd(prior_root)
    squares = (t @ directions) ** 2
    return np.array([_averaged_over_g(squares, width * scales, np.array(df)) for width in WIDTHS])


def of_cauchy_for_each(t: Array, scale: Array, df: Array | float) -> Array:
    """The same for many samples with one statistic each, at the stated width alone. `scale` is in standard errors."""
    return _averaged_over_g(t[:, None] ** 2, scale[:, None], np.broadcast_to(df, t.shape)[:, None])


def _averaged_over_g(squares: Array, scales: Array, df: Array) -> Array:
    """The log of that average, for t² and √λ along the last axis. Any axis before it is of separate samples."""
    total = squares.sum(axis=-1, keepdims=True)
    largest = np.log1p(total / scales.min(axis=-1, keepdims=True) ** 2)
    step = max(0.3 / np.sqrt(squares.shape[-1]), 0.05)  # more estimates make a narrower peak in log g
    log_g = np.arange(-7, np.max(largest, where=np.isfinite(largest), initial=0) + 25, step)
    log_prior = -log_g / 2 - np.exp(-log_g) / 2 - np.log(2 * np.pi) / 2  # the density of log g
    variances = np.exp(log_g)[:, None] * scales[..., None, :] ** 2
    left = (squares[..., None, :] / (1 + variances)).sum(axis=-1)
    if np.isinf(df).all():
        fit = (total - left) / 2
    else:
        fit = -(df + squares.shape[-1]) / 2 * np.log((df + left) / (df + total))
    return special.logsumexp(log_prior + fit - np.log1p(variances).sum(axis=-1) / 2, axis=-1) + np.log(step)


def of_proportion(counts: Array, alpha: Array, value: float, widths: Array | float = WIDTHS) -> Array:
    """For (successes, failures) and a Beta prior with the parameters `alpha`. A wider prior has fewer pseudo-counts.

    With one width, the counts may have a second axis, of separate samples.
    """
    a, b = np.multiply.outer(alpha, widths**-2)
    at_value = special.xlogy(counts[0], value) + special.xlog1py(counts[1], -value)
    return special.betaln(counts[0] + a, counts[1] + b) - special.betaln(a, b) - at_value


def of_two_proportions(counts: Array, alpha: Array, value: float) -> Array:
    """Against p₁ − p₂ = value, for arrays (group, success or failure) of counts and of Beta parameters.

    It is the Savage-Dickey ratio: the difference's prior density at the value, over its posterior density there. It is
    NaN for a prior so wide that its density there is infinite.
    """
    priors = [alpha / width**2 for width in WIDTHS]
    return np.array([_log_difference_density(a, value) - _log_difference_density(a + counts, value) for a in priors])


def of_two_proportions_for_each(counts: Array, alpha: Array, value: float) -> Array:
    """The same at the stated width alone, for counts with a third axis, of separate samples."""
    posteriors = counts + alpha[..., None]
    if value == 0:
        return _log_density_at_zero(alpha) - _log_density_at_zero(posteriors)
    densities = [_log_difference_density(one, value) for one in np.moveaxis(posteriors, -1, 0)]
    return _log_difference_density(alpha, value) - np.array(densities)


def _log_density_at_zero(alpha: Array) -> Array:
    """log ∫ Beta(p | α₁) Beta(p | α₂) dp, which is a Beta function itself."""
    pooled = alpha.sum(axis=0) - 1
    constants = special.betaln(alpha[:, 0], alpha[:, 1]).sum(axis=0)
    return special.betaln(*np.where(pooled > 0, pooled, np.nan)) - constants


def _log_difference_density(alpha: Array, value: float) -> float:
    """log ∫ Beta(p + value | α₁) Beta(p | α₂) dp."""
    if value == 0:
        return float(_log_density_at_zero(alpha))
    constants = special.betaln(*alpha.T).sum()
    (a1, b1), (a2, b2) = alpha if value > 0 else alpha[::-1]
    gap = abs(value)

    def log_integrand(x: Array) -> Array:
        """In the log odds x of p's place within its range, from 0 to 1 − gap."""
        p, room = (1 - gap) * special.expit([x, -x])
        return a2 * np.log(p) + b1 * np.log(room) + (a1 - 1) * np.log(p + gap) + (b2 - 1) * np.log(room + gap)

    x = np.linspace(-600, 600, 4001)
    for _ in range(3):  # close in on where the mass is
        logs = log_integrand(x)
        high = np.flatnonzero(logs > logs.max() - 30)
        x = np.linspace(x[max(high[0] - 1, 0)], x[min(high[-1] + 1, len(x) - 1)], len(x))
    return special.logsumexp(log_integrand(x)) + np.log((x[1] - x[0]) / (1 - gap)) - constants
