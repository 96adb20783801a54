"""From a table of answers to a latent-class model's best maximum, which is often on the boundary."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from mle_reference import em
from mle_reference.mixtures import mixture, search
from mle_reference.mixtures.latent_steps import LatentSteps
from mle_reference.numerics.arrays import Array, Codes, Matrix, Vector, row_weights
from mle_reference.numerics.errors import NoEstimate
from mle_reference.numerics.observations import as_answers


def patterns(
    X: ArrayLike, weights: ArrayLike | None, levels: Sequence[int] | None
) -> tuple[Codes, Vector, tuple[int, ...]]:
    """The distinct rows, their counts, and the numbers of levels. A missing answer has the code −1."""
    codes, levels = as_answers(X, levels)
    small = codes.astype(np.min_scalar_type(-max(levels)))  # sorts faster
    distinct, w = mixture.distinct_rows(small, row_weights(weights, len(codes)))
    return distinct.astype(np.int64), w, levels


def best_fit(
    codes: Codes, w: Vector, levels: Sequence[int], components: int, starts: int | None, rng: np.random.Generator
) -> em.Fit[tuple[Vector, Matrix]]:
    """The best maximum, as weights and probabilities, by rising probability of the first column's last level."""
    search.check_counts(components, starts)
    model = sample = _checked_steps(codes, w, levels, components)
    sample_size = max(1500, 400 * components)
    if len(w) > 2 * sample_size:
        rarity = 1 / np.where(model.overall > 0, model.overall, np.inf)
        rows, w = search.sample_rows(w, rarity @ model.features, sample_size, rng)
        sample = LatentSteps(codes[rows], w, levels)
        sample.overall = np.where(np.isnan(sample.overall), model.overall, sample.overall)  # of a column that it missed
    count = starts or search.default_starts(components, len(w))
    found = search.best_fit(model, sample, sample.starts(components, count, rng))
    if found.params is None:
        return mixture.with_params(found, None)

    found = _with_exact_zeros(model, found)
    return mixture.with_params(found, _in_order(model, np.asarray(found.params), levels))


def each_start(
    codes: Codes,
    w: Vector,
    levels: Sequence[int],
    components: int,
    starts: int,
    rng: np.random.Generator,
    accelerate: bool,
) -> list[em.Run]:
    """EM from each start to its end, on all the rows. A run's state is its weights and probabilities."""
    search.check_counts(components, starts)
    model = _checked_steps(codes, w, levels, components)
    runs = em.run_to_the_end(model, model.starts(components, starts, rng), accelerate)
    return [run._replace(state=_in_order(model, run.state, levels)) for run in runs]


def _checked_steps(codes: Codes, w: Vector, levels: Sequence[int], components: int) -> LatentSteps:
    if w.sum() < components:
        raise NoEstimate(f"too few rows: {w.sum():g} cannot fill {components} classes")
    model = LatentSteps(codes, w, levels)
    if np.isnan(model.overall).any():
        raise NoEstimate("a column has no answer in any row")
    return model


def _in_order(model: LatentSteps, state: Array, levels: Sequence[int]) -> tuple[Vector, Matrix]:
    """A state's weights and probabilities, by rising probability of the first column's last level."""
    table = model.probabilities(state)
    last_levels = table[:, np.cumsum(levels)]
    table = table[np.lexsort(last_levels.T[::-1])]  # later columns break ties
    return table[:, 0], table[:, 1:]


def _with_exact_zeros(model: LatentSteps, fit: em.Fit[Array]) -> em.Fit[Array]:
    """The fit, once it is decided which probabilities are 0. EM's updates can neither reach 0 nor leave it.

    First raise the tiny ones and run again, in case one is stuck. Then set those under a threshold to 0 and run
    again. If that lowers the likelihood, try a smaller threshold.
    """
    assert fit.params is not None
    lifted = np.maximum(fit.params, np.sqrt(1e-6 * model.overall))
    if (lifted > fit.params).any():
        fit = _continued(model, fit, lifted, least_gain=em.SAME_OPTIMUM * model.rows) or fit
    for small in (1e-3, 1e-6, 1e-9):
        assert fit.params is not None
        zero = fit.params**2 < small * model.overall
        zero[:, 0] = False  # the classes' weights
        if not zero.any():
            break
        if on_boundary := _continued(model, fit, np.where(zero, 0, fit.params), -10 * em.TOLERANCE * model.rows):
            return on_boundary
    return fit


def _continued(model: LatentSteps, fit: em.Fit[Array], state: Array, least_gain: float) -> em.Fit[Array] | None:
    """The fit after a further run from `state`; None if that gains less than `least_gain`."""
    (further,) = em.run(model, state[None])
    if further.status == "discarded" or further.log_likelihood < fit.log_likelihood + least_gain:
        return None
    history = np.r_[fit.history, further.history[further.history > fit.log_likelihood]]
    log_likelihood = float(history[-1])
    converged = further.status == "converged"
    optima = fit.optima[1:] if fit.converged else fit.optima
    if converged:
        is_new = not fit.converged or log_likelihood - fit.log_likelihood >= em.SAME_OPTIMUM * model.rows
        optima = [em.Optimum(log_likelihood, 1 if is_new else fit.optima[0].starts), *optima]
    iterations = len(history) - 1
    return em.Fit(further.state, log_likelihood, history, converged, iterations, optima, fit.discarded, fit.climbs)
