"""The Bayesian bootstrap (Rubin 1981): a posterior for a regression's coefficients that does not trust the model.

Let the population be any distribution over the rows that were seen, with the prior Dirichlet(0, …, 0) on their
probabilities. The posterior of those is Dirichlet(counts). The coefficients are defined as the ones that fit the
population best, so each draw of the probabilities π gives a draw of them:

    π ~ Dirichlet(counts)        β = argmax Σᵢ πᵢ log p(yᵢ | xᵢ, β)

Independent Gamma(count) weights are that Dirichlet up to a factor, which does not move the maximum. With clusters, the
population is one of clusters, and all the rows of one share a weight. Frequentist twin: mle_reference's sandwich.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular
from scipy.sparse import csr_array

from ppl_models.arrays import Array, row_weights
from ppl_models.summaries.families import Family, Terms

DRAWS = 2000
MOST_REFITTED = 1000  # rows up to which every draw is a full fit, if there are few coefficients
MOST_REFITTED_NUMBERS = 100_000  # rows × coefficients², likewise
OWN_WEIGHTS = 200  # the units of a larger table that keep a weight of their own
MOST_SOLVED = 64  # coefficients up to which each draw has its own information matrix
SAMPLED = 1000  # about this many rows show what the first step misses
BENT = 0.4  # the standard deviation over draws of a row's log information, from which that matters
MOST_STEPS = 100
TOLERANCE = 0.03  # the length of the last Newton step, in standard errors


@dataclass(frozen=True)
class _Regression:
    """A regression on orthonormal columns Z. Coefficients θ are arrays (draw, K·p), and weights (draw, row)."""

    family: Family
    Z: Array
    responses: tuple[Array, ...]

    def terms(self, theta: Array) -> Terms:
        n, p = self.Z.shape
        eta = (theta.reshape(-1, p) @ self.Z.T).reshape(len(theta), -1, n)
        log_likelihood, score, information = self.family(eta, *self.responses)
        return Terms(log_likelihood.reshape(-1, n), score, information.reshape(*eta.shape[:2], -1, n))

    @cached_property
    def _products(self) -> Array:
        return (self.Z[:, :, None] * self.Z[:, None]).reshape(len(self.Z), -1)

    def information(self, weighted: Array, rows: Array | slice = slice(None)) -> Array:
        """Σ v zzᵀ as (draw, K·p, K·p), from the weighted v (draw, K, K, row) of all rows or, in one draw, of some."""
        draws, K, _, n = weighted.shape
        Z = self.Z[rows]
        p = Z.shape[1]
        flat = weighted.reshape(-1, n)
        sums = np.array([(Z.T * v) @ Z for v in flat]) if draws == 1 else flat @ self._products
        return sums.reshape(draws, K, K, p, p).swapaxes(2, 3).reshape(draws, K * p, K * p)

    def maxima(self, start: Array, weights: Array) -> Array:
        """The maximum under each draw of the weights, by Newton's method. A step that overshoots is halved."""
        theta = np.tile(start, (len(weights), 1))
        step = np.zeros_like(theta)
        best = np.full(len(theta), -np.inf)
        active = np.arange(len(theta))
        for _ in range(MOST_STEPS):
            w = weights[active]
            terms = self.terms(theta[active] + step[active])
            value = np.vecdot(terms.log_likelihood, w)
            rose = value >= best[active] - 1e-10 * np.abs(best[active])
            step[active[~rose]] /= 2

            score = ((terms.score * w[:, None]) @ self.Z).reshape(len(w), -1)[rose]
            information = self.information(terms.information * w[:, None, None])[rose]
            moved = active[rose]
            theta[moved] += step[moved]
            best[moved] = value[rose]
            step[moved] = _solve(information, score)
            arrived = np.vecdot(step[moved], score) <= TOLERANCE**2 * _dispersion(terms, w)[rose]
            active = np.setdiff1d(active, moved[arrived])
            if not len(active):
                break
        return theta + step


def _dispersion(terms: Terms, weights: Array) -> Array:
    """For each draw, the variance of a score for each unit of information: σ² for normal errors, and about 1 otherwise.

    Far from the maximum the information can vanish, so it is capped by the mean deviance, which is about as large.
    """
    squared_scores = np.vecdot(np.square(terms.score).sum(axis=1), weights)
    information = np.vecdot(np.einsum("ikkn->in", terms.information), weights)
    deviance = 2 * np.abs(np.vecdot(terms.log_likelihood, weights)) / weights.sum(axis=1)
    return np.fmin(squared_scores / information, deviance)


def _solve(information: Array, score: Array) -> Array:
    """H⁻¹g for each draw. A trace of ridge keeps one nearly separated draw from stopping them all."""
    ridge = 1e-13 * np.einsum("ijj->i", information) + 1e-300
    return np.linalg.solve(information + ridge[:, None, None] * np.eye(score.shape[1]), score[:, :, None])[:, :, 0]


@np.errstate(all="ignore")  # a step that overshoots may overflow
def sample(
    family: Family,
    X: Array,
    *responses: Array,
    start: Array,
    rng: np.random.Generator,
    weights: Array | None = None,
    clusters: Array | None = None,
    draws: int | None = None,
) -> Array:
    """Draws of the coefficients, as (draw, *start.shape). The likelihood must have a maximum.

    start      where the search begins, such as zeros or the posterior mean: (p,), or (K, p) for K predictors a row
    weights    (n,), how many times each row counts
    clusters   (n,), a label for each row
    """
    n, p = X.shape
    draws = draws or DRAWS
    w = row_weights(weights, n)
    pieces = [np.linalg.qr(X[i : i + 4096] * np.sqrt(w[i : i + 4096, None]), mode="r") for i in range(0, n, 4096)]
    root = np.linalg.qr(np.vstack(pieces), mode="r")
    to_beta = solve_triangular(root, np.eye(p))
    regression = _Regression(family, X @ to_beta, responses)
    starts = np.array([(start @ root.T).ravel(), np.zeros(start.size)])  # a strong prior can make a poor start
    (centre,) = regression.maxima(starts[np.nanargmax(regression.terms(starts).log_likelihood @ w)], w[None])

    units = np.arange(n) if clusters is None else np.unique(clusters, return_inverse=True)[1]
    counts = w if clusters is None else np.ones(units.max() + 1)
    if n <= MOST_REFITTED and n * start.size**2 <= MOST_REFITTED_NUMBERS:
        batches = np.array_split(_multipliers(counts, draws, rng), draws * n // 50_000 + 1)
        theta = np.vstack([regression.maxima(centre, batch[:, units] * w) for batch in batches])
    else:
        theta = centre + _shortened_fits(regression, centre, w, units, counts, draws, rng)
    return theta.reshape(draws, *start.shape) @ to_beta.T


def _multipliers(counts: Array, draws: int, rng: np.random.Generator) -> Array:
    """What each unit's weight is multiplied by, as (draw, unit): a Gamma(count) variable over its mean."""
    return rng.standard_gamma(counts, (draws, len(counts))) / np.where(counts > 0, counts, 1)


def _shortened_fits(
    regression: _Regression, centre: Array, w: Array, units: Array, counts: Array, draws: int, rng: np.random.Generator
) -> Array:
    """Each draw's way from the centre: one Newton step, and where events are few, later ones on a sample of the rows.

    The units with the largest scores get weights of their own. The others are many and small, so their scores add up
    to a normal variable, and their information to a constant.
    """
    terms = regression.terms(centre[None])
    weighted = terms.information * w
    (total,) = regression.information(weighted)
    scores = ((terms.score[0] * w).T[:, :, None] * regression.Z[:, None]).reshape(len(w), -1)
    if not np.array_equal(units, np.arange(len(w))):
        scores = csr_array((np.ones(len(w)), (units, np.arange(len(w))))) @ scores  # the sum over each cluster
    scaled = scores / np.sqrt(np.where(counts > 0, counts, 1))[:, None]
    own = np.argsort(-np.vecdot(scaled, scaled))[:OWN_WEIGHTS]
    scaled[own] = 0
    variances, axes = np.linalg.eigh(scaled.T @ scaled)

    changes = _multipliers(counts[own], draws, rng) - 1
    score = changes @ scores[own] + (rng.standard_normal((draws, len(centre))) * np.sqrt(variances.clip(0))) @ axes.T
    if len(centre) > MOST_SOLVED:
        return np.linalg.solve(total, score.T).T
    theirs = np.flatnonzero(np.isin(units, own))
    members = (theirs[units[theirs] == unit] for unit in own)
    own_information = np.vstack([regression.information(weighted[..., rows], rows) for rows in members])
    steps = _solve(total + np.tensordot(changes, own_information, 1), score)

    rows, chances = _telling_rows(regression, terms, total, w, rng)
    some = _Regression(regression.family, regression.Z[rows], tuple(part[rows] for part in regression.responses))
    if not _is_bent(some, centre + steps[:100]):
        return steps
    place = np.full(len(counts), len(own))
    place[own] = np.arange(len(own))
    multipliers = np.column_stack([1 + changes, np.ones(draws)])[:, place[units[rows]]]
    return steps + _later_steps(some, centre, w[rows] / chances, multipliers)


def _telling_rows(
    regression: _Regression, terms: Terms, information: Array, w: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """A sample of the rows, and the chance of each. It favours a large score or leverage, as a rare event has."""
    p = regression.Z.shape[1]
    covariance = np.einsum("kikj->ij", np.linalg.inv(information).reshape(-1, p, len(information) // p, p))
    of_eta = w * np.vecdot(regression.Z @ covariance, regression.Z)
    sizes = of_eta * np.array([np.einsum("kkn->n", terms.information[0]), np.square(terms.score[0]).sum(axis=0)])
    chances = np.minimum(SAMPLED * np.nan_to_num(sizes / sizes.sum(axis=1, keepdims=True)).mean(axis=0), 1)
    rows = np.flatnonzero(rng.random(len(w)) < chances)
    return rows, chances[rows]


def _is_bent(regression: _Regression, thetas: Array) -> bool:
    """Whether the log-likelihood is far from quadratic among these draws: some row's information varies widely."""
    _, log_information = np.linalg.slogdet(np.moveaxis(regression.terms(thetas).information, -1, 1))
    return bool((log_information.std(axis=0) > BENT).any())


def _later_steps(regression: _Regression, start: Array, w: Array, multipliers: Array) -> Array:
    """How far each draw's maximum lies from the end of its first Newton step."""
    (centre,) = regression.maxima(start, w[None])
    terms = regression.terms(centre[None])
    rests = []
    for batch in np.array_split(multipliers, multipliers.size // 50_000 + 1):
        weights = batch * w
        score = ((terms.score * weights[:, None]) @ regression.Z).reshape(len(batch), -1)
        first = _solve(regression.information(terms.information * weights[:, None, None]), score)
        rests.append(regression.maxima(centre, weights) - centre - first)
    return np.vstack(rests)
