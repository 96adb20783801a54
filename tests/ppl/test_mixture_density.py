"""The mixtures' own sampler works with the density of the PyMC model."""

import numpy as np
import pytest
from scipy import stats

from ppl_models import gaussian_mixture, latent_class
from ppl_models.mixtures import expansion
from ppl_models.mixtures.family import take
from ppl_models.priors import Priors
from ppl_models.problem import Problem

RNG = np.random.default_rng(3)
X = np.vstack([RNG.normal([500, -2], [30, 0.1], (25, 2)), RNG.normal([580, -2.3], [20, 0.2], (20, 2))])
CODES = RNG.integers([2, 3, 4], size=(60, 3))
COUNTS = RNG.integers(1, 4, size=60).astype(float)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def normals(weights=None, structure="full", **priors):
    return Problem(gaussian_mixture, (X, 3, structure), weights, Priors(custom=priors))


def classes(weights=None, **options):
    return Problem(latent_class, (CODES, 3, (2, 3, 4)), weights, Priors(**options))


def mixture_of(problem):
    return problem.hooks.mixture(problem.rows, problem.scales, problem.priors)


def swept(problem, count, rng):
    """The mixture, some states after a few Gibbs sweeps, and the sums of their last labels."""
    mixture, state = problem.search.mixture, problem.search.starting_states(count, rng)
    for _ in range(3):
        sums, _ = mixture.labels.drawn_sums(mixture.coefficients(state), rng)
        state = mixture.update(sums, state, rng)
    return mixture, state, sums


@pytest.mark.parametrize(
    "problem",
    [
        normals(),
        normals(COUNTS[:45], mu="Normal(100, 300)", cov="InverseWishart(7, [900, 0.1])", weight="Dirichlet(3)"),
        normals(mu="StudentT(3, 0, 50)"),
        normals(structure="tied"),
        normals(structure="diagonal"),
        normals(structure="diagonal", cov="InverseWishart(7, [900, 0.1])"),
        classes(COUNTS),
        classes(smoothing=2.5),
    ],
)
def test_the_likelihood_and_the_prior_are_the_pymc_models(problem, rng):
    mixture, state, _ = swept(problem, 8, rng)
    values = mixture.reported(state)
    points = np.array([problem.density.point_at(take(values, i)) for i in range(8)])
    terms = problem.density.terms(points, jacobian=False)
    assert mixture.log_likelihood(state) == pytest.approx(terms[:, 0], abs=1e-4)
    assert np.ptp(mixture.scaled_log_prior(state) - terms[:, 1]) < 1e-7
    assert np.ptp(mixture.log_prior(state) - terms[:, 1] - terms[:, 2]) < 1e-7
    for name, again in mixture.state_of(values).items():
        assert again == pytest.approx(state[name], abs=1e-9)


def log_density_of_covariances(structure, cov, nu, scale):
    if structure == "diagonal":
        variances, psi = cov.diagonal(axis1=1, axis2=2), scale.diagonal(axis1=1, axis2=2)
        return stats.invgamma.logpdf(variances, nu[:, None] / 2, scale=psi / 2).sum()
    return sum(stats.invwishart.logpdf(cov[k], nu[k], scale[k]) for k in range(1 if structure == "tied" else 3))


@pytest.mark.parametrize("structure", ["full", "tied", "diagonal"])
def test_the_density_of_a_normal_proposal_is_scipys(structure, rng):
    mixture, state, sums = swept(normals(structure=structure), 6, rng)
    q = mixture.approximate(sums, state)
    drawn = mixture.draw(q, rng)
    cov = np.linalg.inv(drawn["whitener"].mT @ drawn["whitener"])
    expected = [
        stats.dirichlet.logpdf(np.exp(drawn["log_weight"][i]), q["alpha"][i])
        + log_density_of_covariances(structure, cov[i], q["nu"][i], q["scale"][i])
        + sum(
            stats.multivariate_normal.logpdf(drawn["mu"][i, k], q["mean"][i, k], np.linalg.inv(q["precision"][i, k]))
            for k in range(3)
        )
        for i in range(6)
    ]
    assert np.ptp(np.vecdot(mixture.natural_parameters(q), mixture.log_density_terms(drawn)) - expected) < 1e-7


def test_the_density_of_a_latent_class_proposal_is_scipys(rng):
    mixture, state, sums = swept(classes(smoothing=0.4), 6, rng)
    q = mixture.approximate(sums, state)
    drawn = mixture.draw(q, rng)
    expected = [
        stats.dirichlet.logpdf(np.exp(drawn["log_weight"][i]), q["alpha"][i])
        + sum(
            stats.dirichlet.logpdf(np.exp(drawn["log_p"][i, k, table]), q["p_alpha"][i, k, table])
            for k in range(3)
            for table in (slice(0, 2), slice(2, 5), slice(5, 9))
        )
        for i in range(6)
    ]
    assert np.vecdot(mixture.natural_parameters(q), mixture.log_density_terms(drawn)) == pytest.approx(expected)


def test_every_copy_of_a_row_draws_its_own_label(rng):
    mixture, state, _ = swept(normals(COUNTS[:45]), 1, rng)
    coefficients = mixture.coefficients(state)
    sizes = mixture.labels.drawn_sums(np.repeat(coefficients, 4000, axis=0), rng)[0][..., 0]
    labels = mixture.labels
    chances = np.exp(coefficients[0] @ labels.features(labels.rows) - labels.row_log_likelihoods(coefficients))
    variance = (chances * (1 - chances)).clip(min=0) @ labels.weights
    assert (sizes.sum(axis=1) == COUNTS[:45].sum()).all()
    assert (np.abs(sizes.mean(axis=0) - chances @ labels.weights) < 4 * np.sqrt(variance / 4000) + 1e-3).all()
    assert sizes.var(axis=0) == pytest.approx(variance, rel=0.15, abs=0.01)


def test_the_expansion_is_accurate_within_the_posterior_and_not_far_outside(rng):
    x = rng.normal(3 * rng.integers(2, size=(40_000, 1)))
    problem = Problem(gaussian_mixture, (x, 2))
    mixture, state, _ = swept(problem, 20, rng)
    centre = mixture.coefficients(problem.search.modes.state)[0]
    near = mixture.coefficients(state)
    expanded = expansion.Expansion(mixture.labels, centre, typical=near[:10])
    assert len(expanded.sample.rows) < len(x) / 2
    assert expanded.sample.rows.std() < x.std()  # it favours the rows between the components
    assert expanded.log_likelihood(near) == pytest.approx(mixture.log_likelihood(state), abs=0.01)
    far = centre + 100 * (near - centre)
    assert np.ptp(expanded.log_likelihood(far) - mixture.labels.log_likelihood(far)) > 0.1


def test_clusters_too_far_apart_for_the_sums_are_left_to_the_general_samplers(rng):
    x = np.concatenate([rng.normal(0, 1e-6, 50), rng.normal(1000, 1, 50)])
    assert mixture_of(Problem(gaussian_mixture, (x[:, None], 2))) is None
