"""Logistic regression: P(y = 1) = p = 1 / (1 + exp(-xᵀβ)).

    log-likelihood   ℓ(β) = Σ y log p + (1 - y) log(1 - p)      (1)
    score            g(β) = Xᵀ(y - p)                           (2)
    information      H(β) = Xᵀ diag(p(1 - p)) X                 (3)

H is minus the second derivative and is positive definite, so (1) has at most one maximum. (2) = 0 has no closed form,
and `optimizers` climbs to it. If a plane separates the outcomes there is no maximum: see `separation`.

The covariance of the estimate is about H⁻¹. In small samples (1) is far from quadratic, so an interval is instead all
values of a coefficient that a likelihood-ratio test accepts: see `profile_likelihood`.
Bayesian twin: ppl_models.logistic.
"""

from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from mle_reference.numerics import design
from mle_reference.numerics.arrays import Array, Codes, Matrix, Vector
from mle_reference.numerics.blocks import in_blocks_of_draws
from mle_reference.numerics.errors import NoEstimate
from mle_reference.numerics.one_thread import one_thread
from mle_reference.optimize import optimizers
from mle_reference.regression import firth_penalty, logit_loss, logit_solver, separation
from mle_reference.regression.separation import Separation
from mle_reference.uncertainty import profile_likelihood
from mle_reference.uncertainty.interval import Interval, normal_quantile


class Params(NamedTuple):
    beta: Vector


class Fit(NamedTuple):
    """Under separation, the first three fields are limits, NaN where there is none, and nothing has converged."""

    params: Params
    covariance: Matrix
    log_likelihood: float
    converged: bool
    distance: float  # from the maximum, in standard errors: no coefficient is further off than this
    gradient_norm: float  # of the mean loss, for uncorrelated columns of mean square 1, so that it has no units
    losses: Vector  # the mean of -(1), at the start and after each epoch
    updates: Codes  # made so far, at the same moments
    seconds: Vector  # taken so far, likewise
    separation: Separation | None = None

    @property
    def iterations(self) -> int:
        return len(self.losses) - 1


@one_thread()
def fit(
    X: ArrayLike,
    y: ArrayLike,
    weights: ArrayLike | None = None,
    solver: str = "newton",
    *,
    learning_rate: float | None = None,
    epochs: int | None = None,
    batch_size: int = 1,
    seed: int = 0,
) -> Fit:
    """Maximise (1) by "newton", "gd" or "sgd". Raises `design.Collinear` if a column is a combination of others.

    By default a solver runs until it converges. Given `epochs`, gd and sgd run that many, and Newton at most that many.
    """
    settings = logit_solver.Settings(solver, learning_rate, epochs, batch_size, seed)
    settings.check()
    design_matrix, sign, w = _signed(X, y, weights)
    problem = logit_loss.prepare(design_matrix, sign, w)
    separated_rows = cache(partial(separation.separated_rows, design_matrix, sign))
    path, top = logit_solver.solve(problem, settings, lambda: bool(separated_rows().any()))
    result = _record(problem, path, top, logit_solver.TOLERANCE[solver])
    if separated_rows.cache_info().currsize and separated_rows().any():
        counted = np.ones(len(w), dtype=bool) if weights is None else np.asarray(weights) > 0
        return _limit(result, design_matrix, sign, w, separated_rows(), counted)
    return result


def _signed(X: ArrayLike, y: ArrayLike, weights: ArrayLike | None) -> tuple[Matrix, Vector, Vector]:
    """The checked data, with the outcomes as ±1."""
    X, y, w = design.regression_data(X, y, weights)
    if not ((y == 0) | (y == 1)).all():
        raise ValueError("y must hold only 0 and 1")
    if y.min() == y.max():
        raise NoEstimate(f"y is {y[0]:g} in every row, and a logistic regression needs both outcomes")
    return X, 2 * y - 1, w


def _record(problem: logit_loss.Problem, path: logit_solver.Path, top: logit_loss.Point, tolerance: float) -> Fit:
    last, n = path.epochs[-1], problem.rows.w.sum()
    optimum = top.theta + top.step
    with np.errstate(all="ignore"):  # under separation these are replaced
        half = problem.to_beta @ top.spread
        covariance = half @ half.T
        distance = float(np.linalg.norm(design.invert(top.spread) @ (optimum - last.theta)))
    return Fit(
        params=Params(problem.to_beta @ last.theta),
        covariance=covariance,
        log_likelihood=last.value,
        converged=distance < tolerance,
        distance=distance,
        gradient_norm=float(np.linalg.norm(last.score @ optimizers.whitening(problem)) / n),
        losses=np.array([-epoch.value / n for epoch in path.epochs]),
        updates=np.cumsum([epoch.updates for epoch in path.epochs]),
        seconds=np.array(path.seconds),
    )


def _limit(result: Fit, X: Matrix, sign: Vector, w: Vector, rows: separation.Mask, counted: separation.Mask) -> Fit:
    """The separated rows' terms of (1) rise to zero, which leaves the fit of the other rows."""
    found = separation.describe(X, sign, rows)
    kept, p = found.limit.kept, X.shape[1]
    beta, half, supremum = np.zeros(p), np.zeros((p, len(kept))), -np.log(2) * w[~rows].sum()
    if kept.size:
        problem = logit_loss.prepare(X[~rows][:, kept], sign[~rows], w[~rows])
        top = logit_solver.maximum(problem.rows, optimizers.newton_start(problem.rows))
        beta[kept], half[kept], supremum = (
            problem.to_beta @ (top.theta + top.step),
            problem.to_beta @ top.spread,
            top.value,
        )
    given_rows = np.zeros_like(counted)
    given_rows[counted] = rows
    found = found._replace(rows=given_rows, limit=found.limit._replace(beta=beta[kept]))
    beta[found.infinite] = half[found.infinite] = np.nan
    covariance = np.where(found.infinite | found.infinite[:, None], np.nan, half @ half.T)
    return result._replace(
        params=Params(beta),
        covariance=covariance,
        log_likelihood=float(supremum),
        converged=False,
        distance=np.inf,
        separation=found,
    )


@one_thread()
def firth(X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Params:
    """Maximise (1) + ½ log det (3). The estimate is finite even under separation."""
    problem = logit_loss.prepare(*_signed(X, y, weights))
    return Params(problem.to_beta @ firth_penalty.estimate(problem.rows)[0])


def _profiles(
    fit: Fit, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None
) -> tuple[profile_likelihood.Surface, Vector, Vector, Matrix]:
    """The surface to profile, the coefficients at its peak, their standard errors, and their axes."""
    problem = logit_loss.prepare(*_signed(X, y, weights))
    rows = problem.rows
    if fit.separation:
        surface = firth_penalty.surface(rows)
    else:
        near = fit.distance < 1
        start = logit_loss.expand(rows, problem.to_theta @ fit.params.beta) if near else optimizers.newton_start(rows)
        top = logit_solver.maximum(rows, start)
        surface = profile_likelihood.Surface(
            partial(logit_loss.value_and_score, rows), top.theta, top.value, top.spread
        )
    half = problem.to_beta @ surface.spread
    se = design.lengths(half)
    return surface, problem.to_beta @ surface.peak, se, half / se[:, None]


@one_thread()
def intervals(
    fit: Fit, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None, level: float = 0.95
) -> dict[str, Interval]:
    """Profile-likelihood intervals, with Wald's standard errors. Under separation, Firth's likelihood is profiled."""
    z = normal_quantile(level)
    surface, beta, se, axes = _profiles(fit, X, y, weights)
    below, above = profile_likelihood.interval_ends(surface, np.vstack([-axes, axes]), z).reshape(2, -1)
    wald, method = (np.sqrt(fit.covariance.diagonal()), "firth-profile") if fit.separation else (se, "profile")
    return {"beta": Interval(wald, beta - below * se, beta + above * se, method)}


@one_thread()
def p_values(fit: Fit, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Vector:
    """Likelihood-ratio tests that each coefficient is zero, on the same likelihood as `intervals`."""
    surface, beta, se, axes = _profiles(fit, X, y, weights)
    origin = -design.invert(surface.spread) @ surface.peak
    return special.chdtrc(1, 2 * profile_likelihood.falls(surface, axes, -beta / se, origin))


def probability(params: Params, X: ArrayLike) -> Vector:
    return special.expit(np.asarray(X, dtype=float) @ params.beta)


def predict(fit: Fit, X_new: ArrayLike) -> Vector:
    """P(y = 1) for each row. Under separation it is the limit, or NaN where that is not unique."""
    X = design.new_rows(X_new, len(fit.params.beta))
    return separation.limiting_probability(fit.separation.limit, X) if fit.separation else probability(fit.params, X)


def mean_interval(
    params: Params, covariance: Matrix, X: ArrayLike, level: float = 0.95
) -> tuple[Vector, Vector, Vector]:
    """P(y = 1) at each row x, and its lower and upper limits: Wald's for the log-odds xᵀβ, turned to probabilities."""
    X = design.new_rows(X, len(params.beta))
    log_odds = X @ params.beta
    variance = np.vecdot(X @ covariance, X).clip(min=0)
    half_width = normal_quantile(level) * np.sqrt(variance)
    return special.expit(log_odds), special.expit(log_odds - half_width), special.expit(log_odds + half_width)


@in_blocks_of_draws(ndim=1)
def log_likelihood(params: Params, X: ArrayLike, y: ArrayLike) -> Array:
    """Each row's term of (1): shape (n,), or (draws, n) for draws of the parameters."""
    outcome = np.asarray(y, dtype=float)
    margin = (2 * outcome - 1) * (params.beta @ np.asarray(X, dtype=float).T)
    terms = np.minimum(margin, 0) - np.log1p(np.exp(-np.abs(margin)))
    return np.where((outcome == 0) | (outcome == 1), terms, -np.inf)


def simulate(params: Params, X: ArrayLike, rng: np.random.Generator) -> Codes:
    p = probability(params, X)
    return (rng.random(len(p)) < p).astype(np.int64)
