"""The Bayes factor of any prior on one quantity ψ, by quadrature.

With L(ψ) for the likelihood after the other parameters are integrated out,

    factor against ψ = c       ∫ L(ψ) prior(ψ) dψ / L(c)                             (1)

That equals the Savage-Dickey ratio of the prior's density at c to the posterior's. But draws say nothing of a density
far in their tail, which is just where the evidence is strong, and L does.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from ppl_models.arrays import Array
from ppl_models.summaries.bayes_factors import WIDTHS
from ppl_models.summaries.densities import Curve, Density

STEPS = np.sinh(np.linspace(-9, 9, 901))  # in standard errors: fine near an estimate, and reaching far
SIGMA_POINTS = 400


class Likelihood(NamedTuple):
    log: Curve
    centre: float  # about where it is greatest
    spread: float  # and about how wide it is there


def log_bayes_factors(likelihood: Likelihood, prior: Density, value: float, widths: Array = WIDTHS) -> Array:
    """The logarithm of (1), with the prior stretched about the tested value by each of the widths."""
    factors = [special.logsumexp(_posterior(likelihood, prior, value, width)[1]) for width in widths]
    return np.array(factors) - likelihood.log(np.array([value]))


def distribution_function(likelihood: Likelihood, prior: Density) -> tuple[Array, Array]:
    """Increasing values of ψ, and the posterior probability below each."""
    points, log_mass = _posterior(likelihood, prior, 0.0, 1.0)
    mass = special.softmax(log_mass)
    return points, mass.cumsum() - mass / 2


def _posterior(likelihood: Likelihood, prior: Density, value: float, width: float) -> tuple[Array, Array]:
    """The middles of a grid's cells, and the log of L × prior over each.

    The grid is fine where the likelihood is, where the prior is, and between them, in case they conflict.
    """
    centre = value + (likelihood.centre - value) / width  # in the units of the prior before it is stretched
    near_data = centre + STEPS * likelihood.spread / width
    near_edges = [edge + sign * STEPS * likelihood.spread / width / 100 for edge, sign in _edges(prior)]
    edges = np.unique(
        np.concatenate([prior.quantiles, near_data, np.linspace(prior.median, centre, 1001), *near_edges])
    )
    edges = edges[np.isfinite(edges)]
    middles = (edges[1:] + edges[:-1]) / 2
    points = value + width * (middles - value)
    log_mass = likelihood.log(points) + prior.log_density(middles) + np.log(np.diff(edges))
    is_possible = np.isfinite(log_mass)
    return points[is_possible], log_mass[is_possible]


def _edges(prior: Density) -> list[tuple[float, int]]:
    """The prior's extremes, each with the direction inwards. Data beyond a bound press the posterior against it."""
    return [(prior.quantiles[0], 1), (prior.quantiles[-1], -1)]


def of_normal_mean(
    estimate: float, se: float, df: float, sd: float, prior_of_sigma: Curve, knots: int = 300
) -> Likelihood:
    """L for a mean or a coefficient, given the log density of σ's prior. `sd` is the residuals' standard deviation.

    With flat priors on any other coefficients, L(ψ) = ∫ σ^−(df + 1) exp(−S/2σ²) prior(σ) dσ for S = sd² (df + t²).
    """
    log_sums = np.log(df * sd**2) + np.sinh(np.linspace(0, 14, knots)) * 5e-5  # of S, to interpolate between
    least, most = log_sums[0] / 2 - np.log(df + 1) / 2 - 10, log_sums[-1] / 2 + 10  # of log σ

    # At each knot: log L, less its value under the prior 1/σ. What is left varies slowly.
    low, high = np.full(knots, least), np.full(knots, most)
    for _ in range(4):  # close in on where the mass is
        log_sigma, step = np.linspace(low, high, SIGMA_POINTS, retstep=True)
        z = log_sums - 2 * log_sigma
        log_integrand = (df + 1) * z / 2 - np.exp(z) / 2 + prior_of_sigma(np.exp(log_sigma)) + log_sigma
        has_mass = log_integrand >= log_integrand.max(axis=0) - 25
        low = np.min(log_sigma, axis=0, where=has_mass, initial=np.inf) - step
        high = np.max(log_sigma, axis=0, where=has_mass, initial=-np.inf) + step
    corrections = special.logsumexp(log_integrand, axis=0) + np.log(step)

    def log(values: Array) -> Array:
        excess = np.log1p(((values - estimate) / se) ** 2 / df)
        return -(df + 1) / 2 * excess + np.interp(log_sums[0] + excess, log_sums, corrections)

    return Likelihood(log, estimate, se)


def matched_to_draws(likelihood: Likelihood, prior: Density, draws: Array) -> Likelihood:
    """L, from a likelihood that ignores the priors of the other parameters, and draws of ψ that do not.

    It is multiplied by exp(a z + b z²), for its signed root z. That is the exact form if all is normal. The a and b
    are those under which the draws are likeliest, found by Newton's method.
    """
    highest = likelihood.log(likelihood.centre + likelihood.spread * STEPS)
    peak = likelihood.centre + likelihood.spread * STEPS[np.nanargmax(highest)]

    def features(values: Array) -> Array:
        squares = 2 * np.maximum(np.nanmax(highest) - likelihood.log(values), 0)
        return np.array([np.sign(values - peak) * np.sqrt(squares), squares])

    points, log_mass = _posterior(likelihood, prior, 0.0, 1.0)
    on_grid, wanted = features(points), features(draws).mean(axis=1)
    ridge = 1 / len(draws)  # which keeps a and b near 0 where a narrow prior hides the likelihood

    def objective(coefficients: Array) -> float:
        return (
            coefficients @ wanted
            - special.logsumexp(log_mass + coefficients @ on_grid)
            - ridge * coefficients @ coefficients / 2
        )

    coefficients = np.zeros(2)
    for _ in range(30):
        mass = special.softmax(log_mass + coefficients @ on_grid)
        mean = on_grid @ mass
        centred = on_grid - mean[:, None]
        step = np.linalg.solve((centred * mass) @ centred.T + ridge * np.eye(2), wanted - mean - ridge * coefficients)
        coefficients = max((coefficients + step * size for size in (0, 1, 0.3, 0.03)), key=objective)
    coefficients[1] = min(coefficients[1], 0.49)  # L must still fall away from its peak
    return likelihood._replace(log=lambda values: likelihood.log(values) + coefficients @ features(values))


def sampling_error(draws: Array, value: float, effective_draws: float) -> float:
    """About how far a log Bayes factor is out if it rests on the mean and the variance of these draws."""
    z_squared = ((value - draws.mean()) / draws.std()) ** 2
    return float(np.sqrt((z_squared + (z_squared - 1) ** 2 / 2) / effective_draws))


def log_density_at_zero(draws: Array, df: float) -> float:
    """The log density at 0 of the multivariate t with the mean and covariance of draws (draw, q); normal for df = ∞."""
    q = draws.shape[1]
    df = float(np.clip(df, 3, 1e6))
    root = np.linalg.cholesky(np.atleast_2d(np.cov(draws.T)) * (df - 2) / df)
    distance = np.square(np.linalg.solve(root, draws.mean(axis=0))).sum()
    constant = special.gammaln((df + q) / 2) - special.gammaln(df / 2) - q / 2 * np.log(df * np.pi)
    return constant - np.log(root.diagonal()).sum() - (df + q) / 2 * np.log1p(distance / df)
