"""Gibbs sampling for the Bayesian lasso, where there are enough coefficients to fit every row exactly.

Such a posterior is a funnel. Its mode lies in the neck, at a σ far below any that is probable, so the samplers that
start from the mode fail. But a Laplace prior is a normal whose variance v is exponential (Park and Casella). Write
β = mean + root θ, where each θᵢ is flat, standard normal or standard Laplace. A sweep then draws

    σ | v     with θ integrated out, which removes the funnel:  y ~ Normal(0, A diag(v) Aᵀ + σ² I)
    θ | σ, v  which is normal
    v | θ     where 1/vᵢ is inverse Gaussian, with mean 1/|θᵢ| and shape 1

Each system of equations has one unknown for each row, so the time grows only in proportion to the coefficients.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from ppl_models.arrays import Array
from ppl_models.engine import element_priors, kinks
from ppl_models.engine.sampling import Chains, Map, Progress, Settings
from ppl_models.preparation.regression import least_squares
from ppl_models.problem import Problem
from ppl_models.samplers.normal_means import CoefficientPrior, own_priors, with_own_priors

THINNING = (1, 2)  # sweeps for each kept draw, at each attempt
WARM_UP = 150  # sweeps, times the thinning
TARGET_ACCEPTANCE = 0.44
MOST_CONDITION = 1e5  # of A; beyond it, A Aᵀ loses too many digits
LEAST_THETA = 1e-5  # below it, rounding spoils the inverse Gaussian draw


class Marginal(NamedTuple):
    """What follows from one value of σ, given the variances."""

    sigma: float
    log_density: float  # of log σ, up to a constant
    cholesky: tuple[Array, bool]  # of y's covariance


class Lasso:
    """The regression y = Aθ + noise on the proper θᵢ, with the flat ones integrated out and the rows independent."""

    def __init__(self, problem: Problem, prior: CoefficientPrior, is_laplace: Array) -> None:
        rows = problem.rows
        rank = least_squares(rows).rank
        scale = np.sqrt(rows["weights"][0])
        self.prior = prior
        self.is_laplace = is_laplace[prior.is_proper]
        self.of_sigma = problem.density.element_priors("sigma")
        self.repeated_rows = rows["weights"].sum() - rank  # each has no residual, and so adds a factor of 1/σ
        self.design = scale * rows["X"] @ prior.root
        self.response = scale * (rows["y"] - rows["X"] @ prior.mean)

        flat = np.count_nonzero(~prior.is_proper)
        self.flat_axes, self.flat_triangle = np.linalg.qr(self.design[:, ~prior.is_proper])
        proper = self.design[:, prior.is_proper]
        beyond_flat = proper - self.flat_axes @ (self.flat_axes.T @ proper)
        axes = np.linalg.svd(beyond_flat, full_matrices=False).U[:, : rank - flat]
        self.A = axes.T @ proper
        self.y = axes.T @ self.response

    def log_prior_of_sigma(self, sigma: Array) -> Array:
        return element_priors.log_density(self.of_sigma, sigma.reshape(1, -1)).reshape(sigma.shape)

    def marginals(self, sigmas: Array, variances: Array) -> Iterator[Marginal]:
        """The marginal posterior at each σ."""
        scaled = self.A * np.sqrt(variances)
        signal = scaled @ scaled.T
        for sigma, log_prior in zip(sigmas, self.log_prior_of_sigma(sigmas), strict=True):
            cholesky = cho_factor(signal + sigma**2 * np.eye(len(signal)), lower=True, check_finite=False)
            squares = self.y @ cho_solve(cholesky, self.y, check_finite=False)
            log_likelihood = -squares / 2 - np.log(cholesky[0].diagonal()).sum() - self.repeated_rows * np.log(sigma)
            yield Marginal(sigma, log_likelihood + log_prior + np.log(sigma), cholesky)

    def draw_theta(self, given: Marginal, variances: Array, rng: np.random.Generator) -> Array:
        """The proper θᵢ: a draw from their prior, moved by its regression on what it leaves of y."""
        theta = np.sqrt(variances) * rng.standard_normal(len(variances))
        residual = self.y - self.A @ theta - given.sigma * rng.standard_normal(len(self.y))
        return theta + variances * (cho_solve(given.cholesky, residual, check_finite=False) @ self.A)

    def draw_variances(self, theta: Array, rng: np.random.Generator) -> Array:
        precisions = rng.wald(1 / np.abs(theta).clip(min=LEAST_THETA), 1.0)
        return np.where(self.is_laplace, 1 / precisions, 1.0)

    def draw_beta(self, theta: Array, sigma: Array, rng: np.random.Generator) -> Array:
        """β for each draw of σ and the proper θᵢ. The flat ones are normal about their least-squares values."""
        is_proper = self.prior.is_proper
        left = (self.response - theta @ self.design[:, is_proper].T) @ self.flat_axes
        flat = np.linalg.solve(self.flat_triangle, (left + sigma[..., None] * rng.standard_normal(left.shape)).mT).mT
        return self.prior.mean + theta @ self.prior.root[:, is_proper].T + flat @ self.prior.root[:, ~is_proper].T


def attempts(problem: Problem, settings: Settings, progress: Progress) -> Iterator[Chains]:
    """Runs of the sampler, each longer than the last. There are none for a problem that it does not suit.

    Every other chain starts on the side of the data, and the rest on that of the prior. So if the two give separate
    modes, the diagnostics fail, and the general samplers take over.
    """
    lasso = lasso_of(problem) if settings.chains > 1 else None
    if lasso is None:
        return
    near_data, near_prior = _starting_sigmas(problem)
    starts = [(np.linalg.lstsq(lasso.A, lasso.y)[0], near_data), (np.ones(len(lasso.is_laplace)), near_prior)]
    for attempt, thin in enumerate(THINNING[: settings.retries + 1]):
        rng = np.random.default_rng([settings.seed, attempt, 2])
        draws = settings.draws_at(attempt)
        chains = []
        for chain in range(settings.chains):
            progress("Sampling by Gibbs' method", chain / settings.chains)
            chains.append(_chain(lasso, *starts[chain % 2], draws, thin, rng))
        theta, sigma = map(np.array, zip(*chains, strict=True))
        yield _as_chains(problem, lasso, theta, sigma, thin, rng)


def find_map(problem: Problem, lasso: Lasso) -> Map | None:
    """The higher of the maxima on the sides of the data and of the prior.

    None if either search fails, as one does if the neck is so narrow that rounding hides its floor.
    """
    density = problem.density
    betas = (least_squares(problem.rows).beta, lasso.prior.mean)
    maxima = []
    for beta, sigma in zip(betas, _starting_sigmas(problem), strict=True):
        start = density.point_at({"beta": beta, "sigma": np.array(sigma)})
        found = kinks.maximum(density, start, np.diag(density.units), jacobian=False)
        if found is None:
            return None
        maxima.append(found)
    best = max(maxima, key=lambda maximum: maximum.log_density)
    return Map({name: values[0] for name, values in density.parameters(best.point[None]).items()}, best.gradient_norm)


def _starting_sigmas(problem: Problem) -> list[float]:
    """A σ at which β must fit the rows, and one at which β may follow its prior."""
    of_sigma = problem.density.element_priors("sigma")
    sd = np.ravel(problem.scales["sd"])
    return [element_priors.within_support(of_sigma, sigma).item() for sigma in (sd / 1000, sd)]


def lasso_of(problem: Problem) -> Lasso | None:
    """None unless the rows can be fitted exactly, some priors on β are Laplace, and the rest are normal or flat."""
    own = own_priors(problem)
    laplace = [one for one in own if one.prior.family == "Laplace"]
    others = [one for one in own if one.prior.family != "Laplace"]
    normal = element_priors.as_normal(others, problem.scales["beta_carry"].shape[1])
    if not laplace or normal is None or least_squares(problem.rows).sigma > 0:
        return None
    is_laplace = np.zeros(len(normal.mean), dtype=bool)
    for prior, positions in laplace:
        is_laplace[positions] = True
        normal.mean[positions] = prior.arguments["mu"]
        normal.precision[positions] = prior.arguments["b"] ** -2.0
    is_joint = np.zeros(problem.scales["beta_root"].shape[1], dtype=bool)
    lasso = Lasso(problem, with_own_priors(problem, normal), np.append(is_joint, is_laplace))
    return lasso if len(lasso.y) and np.linalg.cond(lasso.A) < MOST_CONDITION else None


def _chain(
    lasso: Lasso, theta: Array, sigma: float, draws: int, thin: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """One chain's θ and σ, from this start. σ moves by a Metropolis step in its logarithm, tuned in the warm-up."""
    step = 1.0
    thetas, sigmas = [], []
    for sweep in range(-WARM_UP * thin, draws * thin):
        variances = lasso.draw_variances(theta, rng)
        current, proposed = lasso.marginals(sigma * np.exp([0, step * rng.standard_normal()]), variances)
        is_accepted = np.log(rng.random()) < proposed.log_density - current.log_density
        if is_accepted:
            current = proposed
        sigma = current.sigma
        theta = lasso.draw_theta(current, variances, rng)
        if sweep < 0:
            step *= np.exp(0.2 * (is_accepted - TARGET_ACCEPTANCE))
        elif sweep % thin == 0:
            thetas.append(theta)
            sigmas.append(sigma)
    return np.array(thetas), np.array(sigmas)


def _as_chains(
    problem: Problem, lasso: Lasso, theta: Array, sigma: Array, thin: int, rng: np.random.Generator
) -> Chains:
    """The draws of β and σ, with their log-likelihood and log prior, from arrays (chain, draw, …)."""
    rows = problem.rows
    beta = lasso.draw_beta(theta, sigma, rng)
    squares = (rows["y"] - beta @ rows["X"].T) ** 2 @ rows["weights"]
    log_likelihood = -squares / (2 * sigma**2) - rows["weights"].sum() * np.log(np.sqrt(2 * np.pi) * sigma)
    log_prior = lasso.log_prior_of_sigma(sigma) - np.where(lasso.is_laplace, np.abs(theta), theta**2 / 2).sum(axis=-1)
    draws = {"beta": beta, "sigma": sigma}
    return Chains("lasso-gibbs", draws, log_likelihood, log_prior, np.zeros(sigma.shape, bool), {"thinning": thin})
