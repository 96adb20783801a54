"""Linear regression with a random intercept: yᵢ = xᵢᵀβ + uⱼ + noise, for row i of group j.

The effects u ~ Normal(0, τ) are hidden, and the noise is Normal(0, σ). In a meta-analysis each row's noise has a known
standard error s instead, and σ is 1. Integrating u out leaves each group's mean residual r̄ normal, and independent
of the spread about it. With P = Σ 1/s² (the group's number of rows, if no s is given) and S = Σ (r − r̄)²/s²,

    log-likelihood   ℓ = −Σⱼ [(nⱼ − 1) log σ + Sⱼ/2σ² + ½ log Vⱼ + Pⱼ r̄ⱼ²/2Vⱼ] + constant,    Vⱼ = σ² + Pⱼτ²    (1)
    score in τ²      ½ Σⱼ (Pⱼ/Vⱼ) (Pⱼ r̄ⱼ²/Vⱼ − 1)                                                              (2)

Given τ/σ, weighted least squares maximises (1) over β and σ, which leaves a search in one dimension. If (2) is negative
at τ = 0, the groups' means differ by no more than noise would make them, and that boundary is a maximum.

REML maximises the likelihood of the residuals instead. It allows for the fitted coefficients, as dividing by n − p does
in linear regression. The rows of a group are dependent, so `log_likelihood` and `row_scores` have one term for each
group. The steps are in the folder `random_effects`. Bayesian twin: ppl_models.multilevel.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
from scipy.linalg import block_diag

from mle_reference import em
from mle_reference.numerics import normal_densities
from mle_reference.numerics.arrays import Array, Matrix, Vector
from mle_reference.numerics.observations import new_rows
from mle_reference.numerics.one_thread import one_thread
from mle_reference.random_effects import effects, few_groups, grouped_rows, marginal, sd_intervals
from mle_reference.random_effects.em_steps import RandomIntercept
from mle_reference.random_effects.grouped_rows import Groups
from mle_reference.random_effects.variance_ratio import Profile, degrees_of_freedom
from mle_reference.uncertainty.interval import Interval, normal_quantile


class Params(NamedTuple):
    beta: Vector  # one coefficient for each column of X
    tau: float  # the standard deviation of the groups' effects
    sigma: float = 1.0  # that of the noise; it stays 1 if standard errors are given


class Fit(NamedTuple):
    params: Params  # the maximum of (1)
    log_likelihood: float  # there
    reml: Params
    groups: Groups
    profile: Profile  # (1) as a function of τ²/σ²
    uncertainty: few_groups.Uncertainty  # of REML's coefficients


@one_thread()
def fit(
    X: ArrayLike, y: ArrayLike, group: ArrayLike, se: ArrayLike | None = None, weights: ArrayLike | None = None
) -> Fit:
    """The ML and REML estimates. Raises `NoEstimate` for collinear columns, or too few groups or rows for τ or σ.

    X         (n, p), with its intercept column
    y         (n,)
    group     (n,), codes from 0
    se        (n,), each row's standard error, if those are known
    weights   (n,), how many times each row counts in its group
    """
    groups, rotated = grouped_rows.summarise(grouped_rows.checked(X, y, group, se, weights))
    degrees = degrees_of_freedom(rotated)
    profile = Profile(rotated, degrees)
    reml = _maximum(Profile(rotated, degrees, restricted=True))
    uncertainty = few_groups.uncertainty(rotated, degrees, reml.tau, reml.sigma)
    return Fit(_maximum(profile), float(profile.peaks.log_likelihood[0]), reml, groups, profile, uncertainty)


def _maximum(profile: Profile) -> Params:
    peaks = profile.peaks
    return Params(peaks.beta[0], float(peaks.sigma[0] * np.sqrt(peaks.ratio[0])), float(peaks.sigma[0]))


@one_thread()
def fit_by_em(
    X: ArrayLike, y: ArrayLike, group: ArrayLike, se: ArrayLike | None = None, weights: ArrayLike | None = None
) -> em.Fit[Params]:
    """The maximum of (1) by EM, with the effects as its hidden variables. It is slower, and only nears a τ of 0."""
    rows = grouped_rows.checked(X, y, group, se, weights)
    groups, rotated = grouped_rows.summarise(rows)
    degrees_of_freedom(rotated)  # called only because it raises `NoEstimate`
    model = RandomIntercept(rows, groups, rotated.n)
    state, *record = em.fit(model, model.starts())
    params = None if state is None else Params(state[:-2], abs(state[-2]), state[-1])
    return em.Fit(params, *record)  # type: ignore[arg-type]


@one_thread()
def intervals(fit: Fit, level: float = 0.95) -> dict[str, Interval]:
    """Kenward and Roger's t intervals about REML's coefficients, and profile-likelihood intervals for τ and σ."""
    error = fit.uncertainty.error(np.eye(len(fit.reml.beta)))
    half_width = error.half_width(level)
    ends = sd_intervals.limits(fit.profile, level)
    tau_se, sigma_se = np.sqrt(_sd_covariance(fit).diagonal())
    found = {
        "beta": Interval(error.se, fit.reml.beta - half_width, fit.reml.beta + half_width, "kenward-roger"),
        "tau": Interval(tau_se, np.asarray(ends.tau_low), np.asarray(ends.tau_high), "profile"),
    }
    if not fit.profile.rows.known_noise:
        found["sigma"] = Interval(sigma_se, np.asarray(ends.sigma_low), np.asarray(ends.sigma_high), "profile")
    return found


def p_values(fit: Fit) -> Vector:
    """The two-sided p-values that go with the coefficients' intervals, for the test that each is zero."""
    se, df = fit.uncertainty.error(np.eye(len(fit.reml.beta)))
    return 2 * special.stdtr(df, -np.abs(fit.reml.beta) / se)


def covariance(
    params: Params,
    X: ArrayLike,
    y: ArrayLike,
    group: ArrayLike,
    se: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> Matrix:
    """The covariance matrix of (β̂, τ̂, σ̂), of size p + 2. The coefficients' part is the one behind their intervals."""
    return covariance_of(fit(X, y, group, se, weights)._replace(params=params))


def covariance_of(fit: Fit) -> Matrix:
    """The same, from a fit that is at hand."""
    return block_diag(fit.uncertainty.covariance, _sd_covariance(fit))


def _sd_covariance(fit: Fit) -> Matrix:
    return few_groups.sd_covariance(fit.profile.rows, fit.params.tau, fit.params.sigma)


def group_effects(fit: Fit, group: ArrayLike) -> Vector:
    """The effect of the group of each code, shrunk by the MLE. The code −1 is a new group, whose effect is 0."""
    own = effects.select(fit.groups, np.asarray(group))
    beta, tau, sigma = fit.params
    return effects.given(own.y - own.X @ beta, own.precision, tau, sigma).mean + 0.0  # and never −0


def unpooled_interval(fit: Fit, x: Vector, level: float = 0.95) -> tuple[Vector, Vector, Vector]:
    """Each group's own mean, moved to the predictors x by the coefficients, and the limits that its noise gives it."""
    precision, X, y = fit.groups
    mean = y + (x - X) @ fit.params.beta
    half_width = normal_quantile(level) * fit.params.sigma / np.sqrt(precision)
    return mean, mean - half_width, mean + half_width


def plug_in_errors(fit: Fit, X: ArrayLike, group: ArrayLike) -> tuple[Vector, Matrix, Vector]:
    """xᵀβ + u at each row, with Z and v, if τ̂ and σ̂ were the truth.

    For rows of different groups, the errors have covariance ZZᵀ + diag(v). The first part is from β̂, which they share.
    """
    beta, tau, sigma = fit.params
    rotated = fit.profile.rows
    predicted = effects.predict(new_rows(X, len(beta)), effects.select(fit.groups, np.asarray(group)), *fit.params)
    z = predicted.functions @ few_groups.uncertainty(rotated, fit.profile.degrees, tau, sigma).inverse_root
    return predicted.mean, z, predicted.variance


def plug_in_interval(fit: Fit, X: ArrayLike, group: ArrayLike, level: float = 0.95) -> tuple[Vector, Vector, Vector]:
    """xᵀβ + u at each row, and its limits if τ̂ and σ̂ were the truth. A row of zeros gives its group's effect alone."""
    mean, z, variance = plug_in_errors(fit, X, group)
    half_width = normal_quantile(level) * np.sqrt(np.vecdot(z, z) + variance)
    return mean, mean - half_width, mean + half_width


def mean_interval(fit: Fit, X: ArrayLike, level: float = 0.95) -> tuple[Vector, Vector, Vector]:
    """The mean xᵀβ over all groups at each row x, and its limits."""
    X = new_rows(X, len(fit.reml.beta))
    half_width = fit.uncertainty.error(X).half_width(level)
    return X @ fit.params.beta, X @ fit.reml.beta - half_width, X @ fit.reml.beta + half_width


def prediction_interval(
    fit: Fit, X: ArrayLike, group: ArrayLike, level: float = 0.95, *, with_noise: bool = True
) -> tuple[Vector, Vector, Vector]:
    """xᵀβ + u at each row, and the limits for a new y there. The code −1 stands for a new group.

    Without the noise, the limits are for xᵀβ + u itself. That is also so if the fit had known standard errors, since a
    new row's standard error is unknown.
    """
    X = new_rows(X, len(fit.reml.beta))
    own = effects.select(fit.groups, np.asarray(group))
    centre, functions, variance, gradient = effects.predict(X, own, *fit.reml)
    if with_noise and not fit.profile.rows.known_noise:
        variance = variance + fit.reml.sigma**2
        gradient = gradient + np.array([0, 1])
    half_width = fit.uncertainty.error(functions, variance, gradient).half_width(level)
    return effects.predict(X, own, *fit.params).mean, centre - half_width, centre + half_width


def log_likelihood(
    params: Params,
    X: ArrayLike,
    y: ArrayLike,
    group: ArrayLike,
    se: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> Array:
    """Each group's term of (1), with its constant: shape (groups,), or (draws, groups) for draws of the parameters."""
    rows = grouped_rows.checked(X, y, group, se, weights)
    terms = marginal.group_log_likelihoods(np.atleast_2d(params.beta), *np.atleast_1d(params.tau, params.sigma), rows)
    return terms if np.ndim(params.beta) == 2 else terms[0]


def row_scores(
    params: Params,
    X: ArrayLike,
    y: ArrayLike,
    group: ArrayLike,
    se: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> Matrix:
    """The gradient of each group's term of (1), shape (groups, p + 2)."""
    return marginal.group_scores(*params, grouped_rows.checked(X, y, group, se, weights))


def conditional_log_likelihood(
    params: Params,
    groups: Groups,
    X: ArrayLike,
    y: ArrayLike,
    group: ArrayLike,
    se: ArrayLike = 1.0,
    *,
    left_out: bool = False,
) -> Array:
    """Each row's log density given the rows behind `groups`: shape (n,), or (draws, n) for draws of the parameters.

    If the rows are among those, `left_out` takes each away from its group first, as leave-one-out needs.
    """
    own = effects.select(groups, np.asarray(group))
    tau, sigma = np.expand_dims(params.tau, -1), np.expand_dims(params.sigma, -1)
    residual = np.asarray(y) - params.beta @ np.asarray(X).T
    residual_mean = own.y - params.beta @ own.X.T
    precision = own.precision
    if left_out:
        precision = np.maximum(precision - 1 / np.square(se), 0)
        residual_mean = residual + (residual_mean - residual) * own.precision / np.where(precision > 0, precision, 1)
    effect = effects.given(residual_mean, precision, tau, sigma)
    return normal_densities.univariate(residual, effect.mean, np.sqrt(effect.variance + (sigma * se) ** 2))


def simulate(params: Params, X: ArrayLike, group: ArrayLike, rng: np.random.Generator, se: ArrayLike = 1.0) -> Vector:
    """A response for each row, with a new effect for each group."""
    codes, positions = np.unique(group, return_inverse=True)
    mean = np.asarray(X, dtype=float) @ params.beta + params.tau * rng.standard_normal(len(codes))[positions]
    return mean + params.sigma * np.asarray(se) * rng.standard_normal(len(mean))
