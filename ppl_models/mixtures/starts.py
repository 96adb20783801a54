"""Starting states for EM. Each is made from sums of features, so they serve every family."""

import numpy as np

from ppl_models.arrays import Array, Named
from ppl_models.mixtures.labels import without
from ppl_models.mixtures.mixture import Mixture

TRUST_THE_PRIOR_EVERY = 6  # starts; a prior that conflicts with the rows has modes of its own


def at_random(mixture: Mixture, count: int, rng: np.random.Generator) -> Named:
    """States whose components each lie between the mean of all the rows and one random row."""
    trust_prior = np.arange(count) % TRUST_THE_PRIOR_EVERY == TRUST_THE_PRIOR_EVERY - 1
    return mixture.start(_random_sums(mixture, count, rng), trust_prior)


def with_empty_components(mixture: Mixture, rng: np.random.Generator) -> Named:
    """Random states that use only 1, 2, … of the components. Under a wide prior, such modes can hold much mass."""
    in_use = np.arange(1, mixture.components)[:, None, None]
    is_used = np.arange(mixture.components)[:, None] < in_use
    sums = np.where(is_used, _random_sums(mixture, len(in_use), rng) * mixture.components / in_use, 0.0)
    return mixture.start(sums, np.zeros(len(sums), dtype=bool))


def near(mixture: Mixture, state: Named, count: int, rng: np.random.Generator) -> Named:
    """Starting states that differ from one mode in a single component, whose rows go to the others.

    Each component is left empty once. After that it moves to a random row, often one that the mode fits badly, and
    takes a part of that row's component.
    """
    labels = mixture.labels
    components = mixture.components
    coefficients = mixture.coefficients(state)
    misfit_rank = labels.row_log_likelihoods(coefficients)[0].round(6).argsort(kind="stable").argsort()
    by_misfit = 1 / (1 + misfit_rank)
    chances = (labels.weights / labels.weights.sum() + by_misfit / by_misfit.sum()) / 2
    features = mixture.family.features(labels.rows[rng.choice(len(chances), count, p=chances)]).T

    emptied = _without_each(mixture, coefficients)
    each = np.arange(count)
    moved = each % components
    log_joint = features @ coefficients[0].T
    log_joint[each, moved] = -np.inf
    host = log_joint.argmax(axis=1)
    neighbours = emptied[moved]
    share = rng.uniform(0.02, 0.5, (count, 1))
    neighbours[each, moved] = _towards(share * neighbours[each, host], features, rng)
    neighbours[each, host] *= 1 - share
    return mixture.start(np.concatenate([emptied, neighbours]), np.zeros(components + count, dtype=bool))


def at_the_worst_row(mixture: Mixture, state: Named) -> Named:
    """One state, in which the component that is least missed has moved to the row that the mode fits worst.

    A search on some of the rows can overlook a small, distant cluster.
    """
    labels = mixture.labels
    coefficients = mixture.coefficients(state)
    worst = labels.row_log_likelihoods(coefficients)[0].argmin()
    emptied = _without_each(mixture, coefficients)
    trust_prior = np.zeros(mixture.components, dtype=bool)
    moved = mixture.log_likelihood(mixture.start(emptied, trust_prior)).argmax()
    emptied[moved, moved] = mixture.family.features(labels.rows[[worst]])[:, 0]
    return mixture.start(emptied[[moved]], trust_prior[:1])


def _random_sums(mixture: Mixture, count: int, rng: np.random.Generator) -> Array:
    labels = mixture.labels
    features = labels.features(labels.rows)
    chosen = rng.choice(len(labels.rows), (count, mixture.components), p=labels.weights / labels.weights.sum())
    return _towards(features @ labels.weights / mixture.components, features.T[chosen], rng)


def _without_each(mixture: Mixture, coefficients: Array) -> Array:
    """For each component of one state, the expected sums when it takes no rows."""
    return mixture.labels.expected_sums(without(coefficients, np.eye(mixture.components, dtype=bool)))[0]


def _towards(sums: Array, features: Array, rng: np.random.Generator) -> Array:
    """The sums, with a random share of their rows replaced by copies of one row."""
    share = rng.uniform(0.3, 0.98, (*features.shape[:-1], 1))
    return (1 - share) * sums + share * sums[..., :1] * features
