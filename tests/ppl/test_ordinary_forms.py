"""Each `pm.CustomDist` against the ordinary PyMC form that it stands for: in density, and in what it draws."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from pytensor.graph import graph_replace

from ppl_models import bayes_classifier, gaussian_mixture, latent_class, multilevel, mvnormal, naive_bayes
from ppl_models.engine.graph import without_c_compiler
from ppl_models.parts.rows import UNCOMPILED, contents

RNG = np.random.default_rng(0)
ROWS = 6000
LABELS = np.arange(ROWS) % 2
X = RNG.normal(size=(ROWS, 2)) @ [[1, 2], [0, 1]] + 5 * LABELS[:, None]
CODES = RNG.integers([3, 2], size=(ROWS, 2))
ERRORS = 4.5  # standard errors: each comparison fails by chance once in 150,000


@pytest.fixture(autouse=True)
def _uncompiled():
    with without_c_compiler():
        yield


def at_a_prior_draw(model, observed, **known):
    """The parameters at one draw from the prior, the observed variable's log-density there, and new rows from it."""
    values = pm.draw(model.free_RVs, random_seed=1, mode=UNCOMPILED)
    fixed = dict(zip(model.free_RVs, values, strict=True)) | {model[name]: value for name, value in known.items()}
    names = [name for name in ("weight", "mu", "cov", "p") if name in model.named_vars]
    constants = {rv: rv.type.filter_variable(pt.as_tensor(value)) for rv, value in fixed.items()}
    outputs = [model[name].copy() for name in names]
    *parameters, rv = graph_replace([*outputs, model[observed]], constants, strict=False)
    parameters = {name: value.eval(mode=UNCOMPILED) for name, value in zip(names, parameters, strict=True)}
    return parameters, logp(rv, contents(model)[observed]), pm.draw(rv, random_seed=2, mode=UNCOMPILED)


def logp(distribution, values):
    return pm.logp(distribution, values).eval(mode=UNCOMPILED)


def assert_mean(values, expected):
    assert (np.abs(values.mean(axis=0) - expected) <= ERRORS * values.std(axis=0) / np.sqrt(len(values)) + 1e-3).all()


def assert_normal_moments(rows, weight, mu, cov):
    """The rows have the mean and covariance of this mixture of normals."""
    mean = weight @ mu
    between = (mu - mean)[:, :, None] * (mu - mean)[:, None, :]
    assert_mean(rows, mean)
    assert_mean((rows - mean)[:, :, None] * (rows - mean)[:, None, :], np.tensordot(weight, cov + between, 1))


def assert_table_moments(rows, weight, p):
    """The indicators have the frequencies, alone and across the two columns, of this mixture of tables."""
    assert (rows[:, :3].sum(axis=1) == 1).all()
    assert (rows[:, 3:].sum(axis=1) == 1).all()
    assert_mean(rows[:, :3, None] * rows[:, None, 3:], np.einsum("k,ki,kj->ij", weight, p[:, :3], p[:, 3:]))


def test_mvnormal_is_pymcs_mvnormal():
    v, found, rows = at_a_prior_draw(mvnormal.build(X), "X")
    assert found == pytest.approx(logp(pm.MvNormal.dist(v["mu"], v["cov"]), X), rel=1e-9)
    assert_normal_moments(rows, np.ones(1), v["mu"][None], v["cov"][None])


def test_the_bayes_classifier_is_pymcs_mvnormal_in_each_class():
    v, found, rows = at_a_prior_draw(bayes_classifier.build(X, LABELS), "X", y=LABELS)
    for k in range(2):
        ordinary = pm.MvNormal.dist(v["mu"][k], v["cov"][k])
        assert found[k::2] == pytest.approx(logp(ordinary, X[k::2]), rel=1e-9)
        assert_normal_moments(rows[k::2], np.ones(1), v["mu"][[k]], v["cov"][[k]])


def test_the_gaussian_mixture_is_pymcs_mixture_of_mvnormals():
    v, found, rows = at_a_prior_draw(gaussian_mixture.build(X, 2), "X")
    components = [pm.MvNormal.dist(mu, cov) for mu, cov in zip(v["mu"], v["cov"], strict=True)]
    assert found[:200] == pytest.approx(logp(pm.Mixture.dist(v["weight"], components), X[:200]), rel=1e-9)
    assert_normal_moments(rows, v["weight"], v["mu"], v["cov"])


def test_naive_bayes_is_pymcs_categorical_in_each_column():
    v, found, rows = at_a_prior_draw(naive_bayes.build(CODES, LABELS, (3, 2)), "indicators", y=LABELS)
    tables = np.split(v["p"][LABELS], [3], axis=1)
    assert found == pytest.approx(sum(logp(pm.Categorical.dist(p), x) for p, x in zip(tables, CODES.T, strict=True)))
    for k in range(2):
        assert_table_moments(rows[k::2], np.ones(1), v["p"][[k]])


def test_latent_classes_are_pymcs_mixture_of_categoricals_over_the_joint_table():
    v, found, rows = at_a_prior_draw(latent_class.build(CODES, 2, (3, 2)), "indicators")
    components = [pm.Categorical.dist(np.outer(p[:3], p[3:]).ravel()) for p in v["p"]]
    assert found == pytest.approx(logp(pm.Mixture.dist(v["weight"], components), CODES @ [2, 1]), rel=1e-9)
    assert_table_moments(rows, v["weight"], v["p"])


@pytest.mark.parametrize("known_noise", [False, True])
def test_the_rotated_rows_have_the_density_of_correlated_ones(known_noise):
    rows, group = X[:12], np.array([3, 0, 0, 1, 3, 3, 1, 0, 3, 7, 3, 1])
    se = np.linspace(1, 3, 12) if known_noise else None
    design, y = np.column_stack([np.ones(12), rows[:, 0]]), rows[:, 1]
    model = multilevel.build(design, y, group, se)
    names = ["beta", "tau"] if known_noise else ["beta", "tau", "sigma"]
    outputs = [*model.replace_rvs_by_values([model[name] for name in names]), model.observedlogp]
    point = {value.name: np.full(2, 0.05) if value.ndim else 0.4 for value in model.value_vars}
    beta, tau, *sigma, found = model.compile_fn(outputs, inputs=model.value_vars, mode=UNCOMPILED)(point)
    noise = se if known_noise else np.full(12, sigma[0])
    ordinary = pm.MvNormal.dist(design @ beta, np.diag(noise**2) + tau**2 * (group[:, None] == group))
    assert found == pytest.approx(logp(ordinary, y))
