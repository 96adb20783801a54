import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from ppl_models import (
    bayes_classifier,
    categorical,
    gaussian_mixture,
    linear,
    logistic,
    multilevel,
    mvnormal,
    naive_bayes,
    normal,
)
from ppl_models.inference import infer
from ppl_models.priors import SIGNATURES, PriorError, Priors, parse
from ppl_models.problem import Problem
from reports import InputError, compare

RNG = np.random.default_rng(0)
X = np.column_stack([np.ones(40), RNG.normal(10, 2, 40), RNG.normal(-5, 1, 40)])
Y = X @ [3, 0.5, 0.05] + RNG.normal(size=40)
FLAT = Priors("flat")
LONE_ROW = (np.arange(40) == 0).astype(int)  # a class of one row

numbers = st.one_of(st.floats().map(repr), st.integers().map(str), st.sampled_from(["[1, 2]", "x", "mu=1", "*a", "1j"]))
calls = st.builds("{}({})".format, st.sampled_from(list(SIGNATURES)), st.lists(numbers, max_size=4).map(", ".join))


@given(st.one_of(st.text(), calls))
def test_any_text_is_a_prior_that_prints_as_itself_or_a_clear_error(text):
    try:
        prior = parse(text)
    except PriorError as error:
        assert str(error).endswith((".", "?"))  # noqa: PT017
    else:
        assert parse(str(prior)) == prior


@pytest.mark.parametrize("text", ["__import__('os').getcwd()", "Normal(0, abs(1))", "Normal(0, 9**9**9)", "pm.Flat()"])
def test_nothing_is_evaluated(text):
    with pytest.raises(PriorError):
        parse(text)


def test_arguments_follow_pymcs_names_and_order():
    assert parse("studentt(3, sigma=2)").arguments == {"nu": 3, "mu": 0, "sigma": 2}
    assert parse(str(parse("TruncatedNormal(0.1234567891, 1, upper=2)"))).arguments["mu"] == 0.1234567891


def mode_of(log_prior, start):
    def loss(v):
        return -stats.norm(X @ v[:3], np.exp(v[3])).logpdf(Y).sum() - log_prior(v[:3], np.exp(v[3]))

    return optimize.minimize(
        loss, start, method="Nelder-Mead", options={"xatol": 1e-9, "fatol": 1e-13, "maxfev": 1e5}
    ).x


def test_one_slope_has_its_own_prior_and_the_rest_keep_the_default_for_their_columns():
    def log_prior(beta, sigma):
        scale = 10 * Y.std()
        intercept = stats.norm(Y.mean(), scale).logpdf(X.mean(axis=0) @ beta)
        slopes = stats.norm(0, 0.1).logpdf(beta[1]) + stats.norm(0, scale / X[:, 2].std()).logpdf(beta[2])
        return intercept + slopes + stats.halfcauchy(scale=2.5).logpdf(sigma)

    found = infer(
        Problem(linear, (X, Y), priors=Priors(custom={("beta", 1): "Normal(0, .1)", "sigma": "HalfCauchy(2.5)"}))
    )
    assert [*found.map["beta"], np.log(found.map["sigma"])] == pytest.approx(
        mode_of(log_prior, [3, 0.5, 0, 0]), abs=1e-5
    )


def test_the_intercepts_prior_is_on_the_uncentred_intercept():
    custom = {("beta", 0): "Normal(0, 0.5)", "beta": "StudentT(3, 0, 1)"}
    found = infer(Problem(linear, (X, Y), priors=Priors("flat", custom=custom)))
    exact = mode_of(lambda b, _: stats.norm(0, 0.5).logpdf(b[0]) + stats.t(3).logpdf(b[1:]).sum(), [0, 0.5, 0, 0])
    assert found.map["beta"] == pytest.approx(exact[:3], abs=1e-5)


@pytest.mark.parametrize("prior", ["Laplace(0, 0.02)", "Uniform(-1, 0)"])
def test_a_map_at_a_kink_or_on_a_bound_is_found(prior):
    y = Y + 0.3 * X[:, 2]
    found = infer(Problem(linear, (X, y), priors=Priors("flat", custom={("beta", 2): prior})))
    assert found.map["beta"] == pytest.approx([*np.linalg.lstsq(X[:, :2], y)[0], 0], abs=1e-4)


def test_a_prior_on_one_element_of_an_array_leaves_the_others_alone():
    found = infer(Problem(mvnormal, (X[:, 1:],), priors=Priors(custom={("mu", 1): "Normal(-5, 0.001)"})))
    assert found.sample.draws["mu"].std(axis=(0, 1)) == pytest.approx([X[:, 1].std() / np.sqrt(40), 0.001], rel=0.1)
    assert found.priors["mu"][1] == "Normal(-5, 0.001)"


def test_a_beta_prior_on_a_proportion_is_conjugate():
    found = infer(
        Problem(categorical, (np.repeat([0, 1], [7, 3]), (2,)), priors=Priors(custom={("p", 1): "Beta(2, 5)"}))
    )
    assert found.map["p"][1] == pytest.approx((3 + 1) / (10 + 5), abs=1e-7)


def test_an_inverse_wishart_prior_gives_its_known_mode():
    priors = Priors("flat", custom={"cov": "InverseWishart(5, [2, 3])"})
    expected = (40 * np.cov(X[:, 1:].T, bias=True) + np.diag([2, 3])) / (40 + 5 + 2 + 1)
    assert infer(Problem(mvnormal, (X[:, 1:],), priors=priors)).map["cov"] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("model", "data", "priors", "has_map"),
    [
        (logistic, (X, (X[:, 1] > 10).astype(int)), FLAT, False),
        (logistic, (X, (X[:, 1] > 10).astype(int)), Priors(custom={"beta": "Flat()", ("beta", 0): "Flat()"}), False),
        (linear, (X, X @ [1, 2, 3]), Priors(), False),
        (linear, (X[:4], Y[:4]), FLAT, True),
        (normal, (Y[:2],), FLAT, True),
        (mvnormal, (X[:5, 1:],), FLAT, True),
        (bayes_classifier, (X[:, 1:], (np.arange(40) < 2).astype(int)), Priors("jeffreys"), False),
        (naive_bayes, (np.maximum(X[:, 1:2], 10), (X[:, 1] > 10).astype(int), (0,)), FLAT, False),
        (naive_bayes, (X[:, 1:2], LONE_ROW, (0,)), Priors("jeffreys", custom={"mu": "Normal(10, 5)"}), False),
        (multilevel, (X, Y, np.arange(40)), Priors("jeffreys"), False),
        (gaussian_mixture, (np.concatenate([Y, Y + 20])[:, None], 2), FLAT, True),
    ],
)
def test_an_improper_posterior_is_never_sampled(model, data, priors, has_map):
    found = infer(Problem(model, data, priors=priors))
    assert found.improper
    assert found.sample is None
    assert (found.map is not None) == has_map


def test_a_prior_on_one_sigma_leaves_jeffreys_on_the_others():
    """Two rows are enough under Jeffreys' prior, though not under a flat one."""
    data = (X[:, 1:2], (np.arange(40) < 2).astype(int), (0,))
    custom = {("sigma", 0): "HalfNormal(5)"}
    assert Problem(naive_bayes, data, priors=Priors("jeffreys", custom=custom)).improper is None
    assert Problem(naive_bayes, data, priors=Priors("flat", custom=custom)).improper


def test_a_perfect_fit_has_a_posterior_if_the_prior_keeps_sigma_from_zero():
    found = infer(Problem(linear, (X, X @ [1, 2, 3]), priors=Priors("flat", custom={"sigma": "InverseGamma(2, 1)"})))
    assert found.map["sigma"] == pytest.approx(1 / (40 + 3))


def test_flat_priors_are_proper_when_the_classes_overlap_in_one_row():
    x = np.append(np.linspace(-1, 1, 2000), 0.5)
    y = np.append(x[:-1] > 0, 0).astype(int)
    assert Problem(logistic, (np.column_stack([np.ones(2001), x]), y), priors=FLAT).improper is None


@pytest.mark.parametrize(
    ("model", "options", "words"),
    [
        ("normal", {"prior": "sigma=Normal(0, 1)"}, "must be positive"),
        ("normal", {"prior": "sigam=HalfNormal(1)"}, "did you mean sigma"),
        ("normal", {"prior": "mu=Normal(0, -1)"}, "above zero"),
        ("normal", {"prior": "mu=Dirichlet(1)"}, "does not fit"),
        ("normal", {"prior": "Normal(mu=0)"}, "NAME=Dist"),
        ("mvnormal", {"prior": "cov=Normal(0, 1)"}, "InverseWishart"),
        ("mvnormal", {"prior": "corr=Uniform(-1, 1)"}, "cannot have a prior"),
        ("gaussian-mixture", {"components": 2, "priors": "jeffreys"}, "no usable Jeffreys"),
        ("gaussian-mixture", {"components": 2, "prior": "weight[1]=Beta(1, 9)"}, "all alike"),
    ],
)
def test_a_prior_that_does_not_fit_is_refused_with_the_reason(model, options, words):
    columns = ["bill_length_mm", "bill_depth_mm"][: 1 if model == "normal" else 2]
    with pytest.raises(InputError, match=words):
        compare(model, "demo:gentoo", columns=columns, **options)
