"""Priors of one quantity, as densities on the line, without PyMC."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from ppl_models.arrays import Array

type Curve = Callable[[Array], Array]

SCORES = np.linspace(-7.5, 7.5, 601)  # standard normal quantiles


class Density(NamedTuple):
    log_density: Curve
    quantiles: Array  # at `SCORES`: a grid that is fine wherever the mass is

    @property
    def median(self) -> float:
        return self.quantiles[len(SCORES) // 2]

    def draws(self, count: int, rng: np.random.Generator) -> Array:
        return np.interp(rng.standard_normal(count), SCORES, self.quantiles)

    def of_logarithm(self) -> "Density":
        """The density of the logarithm of a positive quantity."""
        return Density(lambda u: self.log_density(np.exp(u)) + u, np.log(np.maximum(self.quantiles, 1e-300)))

    def divided_by(self, factor: float) -> "Density":
        """The density of the quantity over a positive number."""
        return Density(lambda x: self.log_density(x * factor) + np.log(factor), self.quantiles / factor)


def cauchy(centre: float, scale: float) -> Density:
    quantiles = centre + scale * np.tan(np.pi * (special.ndtr(SCORES) - 0.5))
    return Density(lambda x: -np.log1p(((x - centre) / scale) ** 2) - np.log(np.pi * scale), quantiles)


def of_uniform_correlation() -> Density:
    """The density of atanh ρ, if ρ is uniform from −1 to 1."""
    return Density(lambda z: np.log(2) - 2 * np.logaddexp(z, -z), special.logit(special.ndtr(SCORES)) / 2)


def of_prior(family: str, arguments: Mapping[str, Any]) -> Density | None:
    """The density of a prior as `priors.parse` reads it; None if it is improper, or is not of one number."""
    distribution = _in_scipy(family, *arguments.values())
    if distribution is None:
        return None
    tails = special.ndtr(-np.abs(SCORES))
    quantiles = np.where(SCORES < 0, distribution.ppf(tails), distribution.isf(tails))
    if family == "HalfStudentT":  # which SciPy has only whole
        halves = distribution.isf(special.ndtr(-SCORES) / 2)
        return Density(lambda x: np.where(x < 0, -np.inf, distribution.logpdf(x) + np.log(2)), halves)
    return Density(distribution.logpdf, quantiles)


def of_prior_once(family: str, arguments: Mapping[str, float]) -> Density | None:
    """The same, kept for the next call, since SciPy takes a millisecond to set up a distribution."""
    return _kept(family, tuple(arguments.items()))


@lru_cache(maxsize=8)
def _kept(family: str, arguments: tuple[tuple[str, float], ...]) -> Density | None:
    return of_prior(family, dict(arguments))


def of_sigma(prior: tuple[str, Mapping[str, float]] | None) -> Curve:
    """The log density of a standard deviation's prior, which may be flat. None stands for Jeffreys' 1/σ."""
    if prior is None:
        return lambda sigma: -np.log(sigma)
    density = of_prior_once(*prior)
    return density.log_density if density else np.zeros_like


def _in_scipy(family: str, *arguments: Any) -> Any:
    from scipy import stats  # slow to import

    families: dict[str, Callable] = {
        "Normal": stats.norm,
        "StudentT": stats.t,
        "Cauchy": stats.cauchy,
        "Laplace": stats.laplace,
        "Logistic": stats.logistic,
        "Uniform": lambda lower, upper: stats.uniform(lower, upper - lower),
        "TruncatedNormal": lambda mu, sd, low, high: stats.truncnorm((low - mu) / sd, (high - mu) / sd, mu, sd),
        "HalfNormal": lambda sigma: stats.halfnorm(0, sigma),
        "HalfCauchy": lambda beta: stats.halfcauchy(0, beta),
        "HalfStudentT": lambda nu, sigma: stats.t(nu, 0, sigma),
        "Exponential": lambda lam: stats.expon(0, 1 / lam),
        "Gamma": lambda alpha, beta: stats.gamma(alpha, 0, 1 / beta),
        "InverseGamma": lambda alpha, beta: stats.invgamma(alpha, 0, beta),
        "LogNormal": lambda mu, sigma: stats.lognorm(sigma, 0, np.exp(mu)),
        "Weibull": lambda alpha, beta: stats.weibull_min(alpha, 0, beta),
        "ChiSquared": stats.chi2,
        "Beta": stats.beta,
    }
    return families[family](*arguments) if family in families else None


def of_draws(draws: Array) -> Density:
    """The density behind some 100,000 draws. Their normal scores are a smooth function of them, so few knots do."""
    scores = np.linspace(-3.6, 3.6, 37)
    knots = np.quantile(draws, special.ndtr(scores))
    log_slopes = np.log(np.diff(scores) / np.diff(knots))
    left, right = np.exp(log_slopes[[0, -1]])

    def log_density(x: Array) -> Array:
        z = np.interp(x, knots, scores) + left * np.minimum(x - knots[0], 0) + right * np.maximum(x - knots[-1], 0)
        return -(z**2 + np.log(2 * np.pi)) / 2 + np.interp(x, (knots[1:] + knots[:-1]) / 2, log_slopes)

    beyond = np.minimum(SCORES - scores[0], 0) / left + np.maximum(SCORES - scores[-1], 0) / right
    return Density(log_density, np.interp(SCORES, scores, knots) + beyond)
