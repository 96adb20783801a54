"""Bayes factors, against R's BayesFactor and against brute-force integration."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from ppl_models.priors import SIGNATURES, argument_names, parse
from ppl_models.summaries import bayes_factors, densities
from reports import compare


def factor(run, question):
    return run.ask(question).log_bayes_factor.item()


@pytest.fixture(scope="module")
def ten(chicks):
    return chicks.head(10).assign(i=np.arange(1.0, 11))


def test_the_testing_priors_are_those_of_bayes_factor(chicks, ten, anova):
    assert factor(anova, "terms") == pytest.approx(16.45940383, abs=1e-4)  # anovaBF, with unequal groups
    two = compare("linear", chicks[chicks.feed.isin(["horsebean", "soybean"])], formula="weight ~ feed")
    assert factor(two, "terms") == pytest.approx(4.424641361)  # ttestBF
    assert factor(two, "2 * beta[feed[T.soybean]] = 0") == pytest.approx(4.424641361)
    assert factor(compare("normal", ten, columns="weight"), "mu = 140") == pytest.approx(-0.1467409735)
    line = compare("linear", ten, formula="weight ~ i")
    assert [factor(line, "terms"), factor(line, "beta[i] = 0")] == pytest.approx(
        [-0.1449937766] * 2, abs=1e-4
    )  # regressionBF
    pair = compare("mvnormal", ten, columns=["weight", "i"])
    assert factor(pair, "corr[weight, i] = 0") == pytest.approx(
        -0.2113008817, abs=0.02
    )  # correlationBF with rscale = 1


def test_a_logistic_term_is_near_its_exact_factor(budworms, dose_response):
    """The exact one integrates the other two coefficients under flat priors."""
    X = np.column_stack([np.ones(24), budworms.sex == "M", np.log2(budworms.dose) - 2.5])
    grid = np.stack(np.meshgrid(np.linspace(-2.5, 1, 36), np.arange(-1, 3.5, 0.1), np.linspace(0.4, 1.8, 29)), axis=-1)
    log_likelihood = special.log_expit((grid @ X.T) * (2 * budworms.dead.to_numpy() - 1)) @ budworms.n.to_numpy()
    by_sex, sex = special.logsumexp(log_likelihood, axis=(1, 2)), grid[:, 0, 0, 1]
    exact = special.logsumexp(by_sex + stats.cauchy.logpdf(sex, 0, np.pi / np.sqrt(6)), b=0.1) - by_sex[10]
    assert dose_response.ask("terms").log_bayes_factor[0] == pytest.approx(exact, abs=0.1)


@pytest.mark.parametrize(
    ("prior", "density", "value"),
    [
        ("Normal(140, 20)", stats.norm(140, 20), 140),
        ("Normal(0, 10)", stats.norm(0, 10), 0),  # in conflict with the data, and far beyond the draws
        ("Uniform(100, 150)", stats.uniform(100, 50), 100),
    ],
)
def test_a_prior_of_the_users_gives_its_own_factor(ten, prior, density, value):
    run = compare("normal", ten, columns="weight", prior={"mu": prior, "sigma": "HalfNormal(50)"})
    sigma = np.linspace(5, 400, 800)[:, None]

    def likelihood(mu):
        terms = stats.norm.logpdf(ten.weight.to_numpy()[:, None, None], mu, sigma).sum(axis=0)
        return special.logsumexp(terms + stats.halfnorm.logpdf(sigma, 0, 50), axis=0)

    mu, step = np.linspace(*density.ppf([1e-12, 1 - 1e-12]), 2001, retstep=True)
    exact = special.logsumexp(likelihood(mu) + density.logpdf(mu), b=step) - likelihood(np.array([value]))[0]
    row = run.ask(f"mu = {value}").iloc[0]
    assert row.log_bayes_factor == pytest.approx(exact, abs=0.01)
    assert prior in row.prior


def test_the_other_coefficients_priors_count():
    """With normal priors and σ all but known, both marginal likelihoods are normal densities of y."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 1)) + 0.4 * rng.normal(size=(40, 2))
    y = X @ [1.0, 0.3] + rng.normal(size=40)
    prior = {"beta[a]": "Normal(0, 0.3)", "beta[b]": "Normal(0, 1)", "sigma": "Uniform(0.999, 1.001)"}
    run = compare("linear", pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y}), formula="y ~ 0 + a + b", prior=prior)

    def marginal(covariance):
        return stats.multivariate_normal.logpdf(y, cov=np.eye(40) + X @ covariance @ X.T)

    full = marginal(np.diag([0.09, 1]))
    for question, null in [("beta[b] = 0", np.diag([0.09, 0])), ("beta[a] = beta[b]", np.full((2, 2), 0.09 / 1.09))]:
        row = run.ask(question).iloc[0]
        assert row.log_bayes_factor == pytest.approx(full - marginal(null), abs=3 * row.mcse_log_bayes_factor + 0.03)


def test_every_family_of_prior_is_pymcs():
    import pymc as pm

    for family in set(SIGNATURES) - {"Flat", "HalfFlat", "Dirichlet", "InverseWishart"}:
        arguments = [0.3, 2.5, 0.1, 4] if family != "StudentT" else [4, 0.2, 2]
        prior = parse(f"{family}({', '.join(map(str, arguments[: len(argument_names(family))]))})")
        density = densities.of_prior(*prior)
        expected = pm.logp(getattr(pm, family).dist(**prior.arguments), 0.7).eval(mode="FAST_COMPILE")
        assert density.log_density(np.array(0.7)) == pytest.approx(expected, rel=1e-5), family


def test_no_factor_under_an_improper_prior(ten):
    for options in ({"priors": "flat"}, {"priors": "jeffreys"}, {"prior": {"mu": "Flat"}}):
        row = compare("normal", ten, columns="weight", **options).ask("mu = 140").iloc[0]
        assert np.isnan(row.log_bayes_factor)
        assert row.p_value == pytest.approx(0.132563895)
        assert "improper prior" in row.notes


@pytest.mark.parametrize("value", [0, 1e-9, 0.1, -0.3])
def test_two_proportions_have_the_savage_dickey_ratio(value):
    counts, alpha = np.array([[7, 24], [15, 14]]), np.array([[2.0, 3], [1, 1]])
    p = np.linspace(0, 1, 200_001)
    prior, posterior = (
        np.trapezoid(stats.beta.pdf(p + value, *a) * stats.beta.pdf(p, *b), p) for a, b in (alpha, alpha + counts)
    )
    found = bayes_factors.of_two_proportions(counts, alpha, value)[bayes_factors.STATED]
    assert found == pytest.approx(np.log(prior / posterior), abs=1e-3)


def test_lindleys_paradox_is_explained_in_the_users_numbers():
    rows = pd.DataFrame({"side": ["heads", "tails"], "n": [251_000 - 150, 249_000 + 150]})
    run = compare("categorical", rows, columns="side", counts="n", ask="p[heads] = 0.5")
    (answer,) = run.result["answers"]
    assert answer["log_bayes_factor"] == pytest.approx(-np.log(500_001 * stats.binom.pmf(250_850, 500_000, 0.5)))
    (message,) = [finding["message"] for finding in run.findings if finding["code"] == "tests-conflict"]
    for words in ("Lindley", "500,000 observations", "0.5017", "2.4 standard errors", "Beta(1, 1)"):
        assert words in message
    assert "prior&#39;s width: Against p[heads] = 0.5" in run.page()
    assert run.ask("p[heads] = 0.5").attrs["findings"]
    assert not run.ask("p[heads] = 0.502").attrs["findings"]
