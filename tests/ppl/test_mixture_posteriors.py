"""Mixtures are sampled across their modes, and their MAP is the highest of them."""

from itertools import permutations, product

import numpy as np
import pytest
from scipy import stats
from scipy.special import betaln, gammaln, logsumexp, softmax
from sklearn.datasets import load_iris

from benchmarks import mixture_calibration
from mle_reference import gaussian_mixture as gaussian_solver
from mle_reference import latent_class as latent_solver
from ppl_models import gaussian_mixture, latent_class
from ppl_models.engine.relabel import learn_numbering, reordered
from ppl_models.engine.sampling import Settings
from ppl_models.inference import infer, sample_only
from ppl_models.priors import Priors
from ppl_models.problem import Problem
from ppl_models.samplers import gibbs

# Three tight clusters for two components: the middle one joins either neighbour, and no Gibbs sweep changes that.
THREE_CLUSTERS = np.array([-5.1, -5.0, -4.95, -4.9, -0.2, -0.1, 0.0, 0.1, 5.3, 5.35, 5.4, 5.5])[:, None]

# Seven pathologists' ratings of 118 slides for carcinoma (Landis and Koch, 1977), as in R's poLCA.
CARCINOMA = {
    "0000000": 34, "0000100": 2, "0100000": 6, "0100001": 1, "0100100": 4, "0100101": 5, "1000000": 2,
    "1010101": 1, "1100000": 2, "1100001": 1, "1100100": 2, "1100101": 7, "1100111": 1, "1101001": 1,
    "1101101": 2, "1101111": 3, "1110101": 13, "1110111": 5, "1111101": 10, "1111111": 16,
}  # fmt: skip


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def converged(problem, **settings):
    sample = sample_only(problem, Settings(**settings))
    assert not sample.diagnostics.problems
    return sample


def pooled(sample):
    return {name: np.concatenate(values) for name, values in sample.draws.items()}


def assert_share(indicator, expected):
    """Within four standard errors, at the least effective sample size that passes."""
    assert indicator.mean() == pytest.approx(expected, abs=4 * np.sqrt(expected * (1 - expected) / 400))


def exact_chance_that_the_lower_mean_is_below(x, cut, prior, nu, psi):
    """By summing over every labelling of two components, with the variances integrated out and the means on a grid."""
    grid = np.linspace(-40, 40, 3201)
    labels = np.array(list(product([0.0, 1.0], repeat=len(x))))
    n = labels.sum(axis=1)
    squares = psi + labels @ (x - grid) ** 2
    log_joint = prior.logpdf(grid) + gammaln((nu + n[:, None]) / 2) - (nu + n[:, None]) / 2 * np.log(squares)
    log_evidence = logsumexp(log_joint, axis=1)
    above = softmax(log_joint, axis=1) @ (grid > cut)
    chances = softmax(betaln(1 + n, 1 + n[::-1]) + log_evidence + log_evidence[::-1])
    return 1 - chances @ (above * above[::-1])


@pytest.mark.parametrize(
    ("text", "prior"),
    [
        ("Normal(0, 5)", stats.norm(0, 5)),
        ("Cauchy(0, 2)", stats.cauchy(0, 2)),
        ("Uniform(-6, 9)", stats.uniform(-6, 15)),
    ],
)
def test_two_modes_get_their_exact_masses_under_any_prior(text, prior):
    exact = exact_chance_that_the_lower_mean_is_below(THREE_CLUSTERS, -4.61, prior, nu=3, psi=0.05)
    assert 0.2 < exact < 0.8
    priors = Priors(custom={"mu": text, "cov": "InverseWishart(3, 0.05)"})
    sample = converged(Problem(gaussian_mixture, (THREE_CLUSTERS, 2), priors=priors))
    assert sample.chains.sampler == "gibbs"
    assert sample.chains.other_modes
    assert_share(sample.draws["mu"].min(axis=2) < -4.61, exact)


def test_a_prior_in_conflict_with_the_rows_wins_where_it_should():
    x = THREE_CLUSTERS / 3 + 30
    exact = exact_chance_that_the_lower_mean_is_below(x, -0.61, stats.norm(0, 2), nu=3, psi=1)
    priors = Priors(custom={"mu": "Normal(0, 2)", "cov": "InverseWishart(3, 1)"})
    means = converged(Problem(gaussian_mixture, (x, 2), priors=priors)).draws["mu"]
    assert means.max() < 15
    assert_share(means.min(axis=2) < -0.61, exact)


def test_a_vast_prior_on_the_means_leaves_components_empty_as_often_as_it_should():
    """No EM step keeps a component empty, and no Gibbs sweep fills one that is 10⁸ away."""

    def log_evidence(x, nu=3, psi=0.05):
        """Of one component with these rows, times its factor in the labels' prior. The mean's prior is flat here."""
        degrees = nu + len(x) - 1
        of_variance = gammaln(degrees / 2) - gammaln(nu / 2) + nu / 2 * np.log(psi)
        of_mean = np.log(np.pi / len(x)) / 2 + stats.norm.logpdf(0, 0, 1e8)
        return of_variance - degrees / 2 * np.log(psi + len(x) * x.var()) + of_mean + gammaln(1 + len(x))

    cuts = [[], [4], [8], [4, 8]]  # every other partition is far less likely
    chances = softmax([sum(map(log_evidence, np.split(THREE_CLUSTERS, at))) for at in cuts] + np.log([3, 6, 6, 6]))
    assert 0.2 < chances[0] < 0.8
    priors = Priors(custom={"mu": "Normal(0, 1e8)", "cov": "InverseWishart(3, 0.05)"})
    means = converged(Problem(gaussian_mixture, (THREE_CLUSTERS, 3), priors=priors)).draws["mu"]
    assert_share(np.sum(np.abs(means) < 100, axis=2) == 1, chances[0])


def test_counted_answers_have_their_exact_posterior():
    patterns, counts = np.array([[0, 0, 0], [1, 1, 1], [1, 0, 1], [0, 1, 0]]), np.array([5, 4, 2, 1])
    rows = np.repeat(patterns, counts, axis=0)
    labels = np.array(list(product([0, 1], repeat=len(rows))))
    n, yes = labels.sum(axis=1), labels @ rows
    log_evidence = betaln(1 + yes, 1 + n[:, None] - yes).sum(axis=1)
    chances = softmax(betaln(1 + n, 1 + n[::-1]) + log_evidence + log_evidence[::-1])
    exact = 2 * chances @ stats.beta.cdf(0.35, 1 + n, 1 + n[::-1])
    sample = converged(Problem(latent_class, (patterns, 2, (2, 2, 2)), counts.astype(float)))
    assert_share(sample.draws["weight"].min(axis=2) < 0.35, exact)


@pytest.mark.parametrize("name", ["normals", "classes-sparse"])
def test_the_truth_has_uniform_ranks(name):
    u, _ = mixture_calibration.ranks(mixture_calibration.CASES[name](), replicates=20)
    assert mixture_calibration.adjusted_p_value(u) > 0.01


def test_the_default_posterior_finds_the_species_of_iris():
    X, species = load_iris(return_X_y=True)
    posterior = infer(Problem(gaussian_mixture, (X, 3)))
    assert not posterior.sample.diagnostics.problems
    draws = pooled(posterior.sample)
    log_joint = gaussian_solver.log_joint(gaussian_solver.Params(draws["weight"], draws["mu"], draws["cov"]), X)
    found = softmax(log_joint, axis=1).mean(axis=0).argmax(axis=0)
    assert min(np.sum(np.array(order)[found] != species) for order in permutations(range(3))) <= 8
    assert posterior.map["mu"] == pytest.approx(np.median(draws["mu"], axis=0), abs=0.1)


def test_the_default_prior_does_not_swamp_a_small_tight_cluster(rng):
    x = np.concatenate([rng.normal(-60, 1, 8), rng.normal(0, 5, 70), rng.normal(60, 2, 8)])
    variance = converged(Problem(gaussian_mixture, (x[:, None], 3))).draws["cov"][..., 0, 0, 0]
    low, high = np.quantile(variance, [0.1, 0.9])
    assert low < x[:8].var(ddof=1) < high


def test_the_map_under_uniform_priors_is_as_high_as_ems_best():
    X = np.array([[int(rating) for rating in pattern] for pattern in CARCINOMA])
    counts = np.array(list(CARCINOMA.values()), dtype=float)
    found = infer(Problem(latent_class, (X, 4, (2,) * 7), counts)).map
    height = latent_solver.log_likelihood(latent_solver.Params(found["weight"], found["p"], (2,) * 7), X) @ counts
    assert height == pytest.approx(latent_solver.fit(X, 4, counts).log_likelihood, abs=1e-4)


def test_a_large_table_shows_a_small_distant_cluster(rng):
    x = np.concatenate([rng.normal(0, 1, 15_000), rng.normal(8, 1, 15_000), rng.normal(60, 1, 5)])
    search = Problem(gaussian_mixture, (x[:, None], 3)).search
    assert search.has_one_mode
    assert search.near_highest()[0]["mu"].max() == pytest.approx(x[-5:].mean(), abs=0.1)


def test_a_named_sampler_is_passed_over_for_a_posterior_of_several_modes():
    sample = converged(Problem(gaussian_mixture, (THREE_CLUSTERS, 2)), sampler="nuts")
    assert sample.chains.sampler == "gibbs"
    assert sample.attempts[0].startswith("nuts: ")


def test_the_draws_have_the_shape_that_was_asked_for():
    sample = converged(Problem(gaussian_mixture, (THREE_CLUSTERS, 2)), chains=3, draws=1111)
    assert sample.draws["cov"].shape == (3, 1111, 2, 1, 1)


def test_a_run_that_cannot_pass_ends_when_its_work_is_spent(monkeypatch):
    monkeypatch.setattr(gibbs, "WORK_FOR_EACH_DRAW", 2e5)
    sample = sample_only(Problem(gaussian_mixture, (THREE_CLUSTERS, 2)), Settings(most_r_hat=0.9))
    assert sample.diagnostics.problems
    assert sample.chains.sampler == "gibbs"
    assert 1 <= len(sample.attempts) <= 3


def test_a_numbering_is_learnt_from_shuffled_draws(rng):
    draws = {"mu": rng.normal([[0, 0], [0, 9], [9, 0]], 1, (500, 3, 2))}
    orders = rng.permuted(np.tile(np.arange(3), (500, 1)), axis=1)
    orders[0] = np.arange(3)
    shuffled = reordered(draws, orders)
    assert (learn_numbering(shuffled, example=0).apply(shuffled)["mu"] == draws["mu"]).all()
