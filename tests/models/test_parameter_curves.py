"""The curves that the page draws are the model's own likelihood and prior."""

from functools import lru_cache

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

from mle_reference.profiles import coefficients
from reports import compare
from reports.analysis import curves
from reports.analysis.bayesian import problem_of

STEP = 1.5e-8  # of a forward difference


@pytest.fixture(scope="module")
def rows():
    rng, n = np.random.default_rng(3), 40
    x, z, noise = rng.normal(size=(3, n))
    group = np.arange(n) % 5
    hidden = np.arange(n) % 2
    numbers = {"x": x, "z": z, "y": 1 + x + noise + rng.normal(size=5)[group], "wait": rng.exponential(2, n)}
    counts = {"count": rng.poisson(np.exp(x - 1)), "trials": np.full(n, 12), "k": rng.integers(1, 4, n)}
    classes = {"g": np.array(list("abcde"))[group], "three": rng.choice(list("uvw"), n), "won": x + noise > 0.8}
    answers = {name: rng.random(n) < 0.15 + 0.7 * hidden for name in ("q1", "q2", "q3", "q4")}
    separated = {"split": x + z > 0, "none_in_a": np.where(group == 0, 0, counts["count"] + 1)}
    others = {"humps": noise + 4 * hidden + x / 2, "alike": z - pd.Series(z).groupby(group).transform("mean")}
    return pd.DataFrame(numbers | counts | classes | answers | separated | others)


def curves_of(comparison):
    run = comparison.run
    with np.errstate(all="ignore"):
        return {one.row.name: one for one in curves.curves_of(run, curves.drawable(run, {}), {})}


def constrained(model, free):
    """Valid parameter values, from any real numbers. Each array has a first axis of points, as draws do."""
    values = {}
    for name, block in model.layout.blocks.items():
        value = free.get(name)
        if block.kind in ("scale", "rate"):
            value = np.abs(value)
        elif block.kind == "probability":
            cells = value if block.tables else value.reshape(len(value), -1)
            tables = np.split(cells, np.cumsum(block.tables or ())[:-1].astype(int), axis=-1)
            value = np.concatenate([special.softmax(t, axis=-1) for t in tables], axis=-1).reshape(value.shape)
        elif block.kind == "covariance":
            root = np.tril(block.whole(block.distinct(value)))
            value = root @ root.mT
        values[name] = value
    return model.with_derived(values)


def highest_log_likelihood(run, name, value):
    """The most that the solver's own log-likelihood can be with one parameter held, by SciPy's optimiser."""
    model, layout = run.model, run.model.layout
    inverses = {"probability": lambda p: np.log(p + 1e-3), "covariance": np.linalg.cholesky}
    start = {
        key: inverses.get(block.kind, lambda other: np.nan_to_num(other) + 0.01)(run.mle[key])
        for key, block in layout.blocks.items()
        if block.kind != "derived"
    }
    ends = np.cumsum([np.size(part) for part in start.values()])

    block, position = layout.elements[name]

    @lru_cache(1)
    def loss_and_miss(*u):
        """The objective and the constraint, each as its value and its gradient. All the steps are taken at once."""
        points = np.vstack([u, u + STEP * np.eye(len(u))])
        parts = zip(start, np.split(points, ends[:-1], axis=1), strict=True)
        values = constrained(model, {key: part.reshape(-1, *np.shape(start[key])) for key, part in parts})
        both = -model.total_log_likelihood(values) / 40, values[block].reshape(len(points), -1)[:, position] - value
        return [(f[0], (f[1:] - f[0]) / STEP) for f in both]

    found = optimize.minimize(
        lambda u: loss_and_miss(*u)[0],
        np.concatenate([np.ravel(part) for part in start.values()]),
        method="SLSQP",
        jac=True,
        constraints={"type": "eq", "fun": lambda u: loss_and_miss(*u)[1][0], "jac": lambda u: loss_and_miss(*u)[1][1]},
        options={"ftol": 1e-8, "maxiter": 300},
    )
    assert found.success
    return -40 * found.fun


CASES = [
    ("exponential", {"columns": "wait", "counts": "k"}, ["rate"]),
    ("exponential", {"columns": "wait", "status": "won", "counts": "k"}, ["rate"]),
    ("normal", {"columns": "y"}, ["mu", "sigma"]),
    ("mvnormal", {"columns": ["x", "y", "z"]}, ["mu[y]", "cov[y, y]", "cov[x, y]", "corr[x, y]"]),
    ("linear", {"formula": "y ~ x + z", "counts": "k"}, ["beta[x]", "sigma"]),
    ("categorical", {"columns": ["three", "won"]}, ["p[v, False]"]),
    ("categorical", {"columns": "three", "target": "won"}, ["p[v, False]"]),
    ("categorical", {"columns": "three", "target": "count", "trials": "trials"}, ["p[v, yes]"]),
    ("logistic", {"formula": "won ~ x + z"}, ["beta[x]", "beta[z]"]),
    ("logistic", {"formula": "won ~ x", "level": 0.5}, ["beta[x]"]),
    ("logistic", {"formula": "count ~ x", "trials": "trials"}, ["beta[x]"]),
    ("logistic", {"formula": "split ~ x + z"}, ["beta[x]"]),
    ("poisson", {"formula": "count ~ x", "exposure": "k"}, ["beta[Intercept]"]),
    ("poisson", {"formula": "none_in_a ~ g + x"}, ["beta[Intercept]", "beta[x]"]),
    ("softmax", {"formula": "three ~ x"}, ["beta[w, x]"]),
    ("multilevel", {"formula": "y ~ x + (1 | g)"}, ["beta[Intercept]", "beta[x]", "tau", "sigma"]),
    ("multilevel", {"formula": "alike ~ 1 + (1 | g)"}, ["beta[Intercept]", "tau"]),
    ("multilevel", {"formula": "y ~ 1 + (1 | g)", "se": "k"}, ["beta[Intercept]", "tau"]),
    ("bayes-classifier", {"columns": ["x", "y"], "target": "won"}, ["weight[True]", "mu[True, y]", "cov[True, x, y]"]),
    ("bayes-classifier", {"columns": ["x", "y"], "target": "won", "covariance": "tied"}, ["mu[True, y]", "cov[x, y]"]),
    ("naive-bayes", {"columns": ["three", "y"], "target": "won"}, ["p[False, three, v]", "sigma[True, y]"]),
    ("gaussian-mixture", {"columns": ["humps", "x"], "components": 2}, ["mu[2, humps]", "cov[1, x, x]"]),
    ("gaussian-mixture", {"columns": ["humps", "x"], "components": 2, "covariance": "tied"}, ["weight[1]", "mu[2, x]"]),
    ("latent-class", {"columns": ["q1", "q2", "q3", "q4"], "components": 2}, ["weight[1]", "p[2, q2, True]"]),
]


@pytest.mark.parametrize(("model", "options", "names"), CASES)
def test_the_likelihood_is_the_solvers_own_with_the_other_parameters_at_their_best(rows, model, options, names):
    comparison = compare(model, rows, only="mle", **options)
    drawn = curves_of(comparison)
    for name in names:
        one = drawn[name]
        if one.row.mle is None:
            assert one.likelihood.argmax() in (0, len(one.values) - 1)
        else:
            assert one.values[np.nanargmax(one.likelihood)] == pytest.approx(one.row.mle, abs=0.01 * np.ptp(one.values))
            assert np.nanmax(one.likelihood) == pytest.approx(1, abs=1e-3)
        within = np.flatnonzero((one.likelihood > 0.1) & (one.likelihood < 0.6))
        for k in within[[0, -1]]:
            highest = highest_log_likelihood(comparison.run, name, one.values[k])
            expected = np.exp(highest - comparison.run.result.frequentist.log_likelihood)
            assert one.likelihood[k] == pytest.approx(expected, abs=0.01), (name, one.values[k])


def test_three_heads_have_their_maximum_at_the_edge():
    coin = compare("categorical", pd.DataFrame({"toss": ["H"] * 3}), columns="toss", levels=["toss=H,T"], only="mle")
    heads = curves_of(coin)["p[H]"]
    assert heads.values[-1] == 1
    np.testing.assert_allclose(heads.likelihood, heads.values**3)


def test_much_data_need_no_search_and_give_the_same_curve(monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.normal(size=8000)
    comparison = compare(
        "logistic", pd.DataFrame({"x": x, "y": x > rng.logistic(size=8000)}), formula="y ~ x", only="mle"
    )
    with monkeypatch.context() as patch:
        patch.setattr(coefficients, "STRAIGHT", 0)
        searched = curves_of(comparison)["beta[x]"]
    monkeypatch.delattr(coefficients, "_surface")
    np.testing.assert_allclose(curves_of(comparison)["beta[x]"].likelihood, searched.likelihood, atol=0.01)


def test_a_likelihood_with_no_upper_bound_is_not_drawn(rows):
    in_a_line = rows.assign(z=rows.z.mask(rows.won, 2 * rows.x))
    drawn = curves_of(compare("bayes-classifier", in_a_line, columns=["x", "z"], target="won", only="mle"))
    assert drawn["mu[True, x]"].likelihood is None
    assert drawn["mu[False, x]"].likelihood is not None


@pytest.mark.parametrize("name", ["logistic", "mvnormal", "naive-bayes"])
def test_the_prior_is_that_of_the_pymc_model(demo, name):
    run = demo(name).run
    layout = run.model.layout
    draws = layout.shaped(problem_of(run.model).prior_draws(2000, 0), leading=1)
    for row, own in zip(run.result.parameters, layout.flatten(draws, leading=1).T, strict=True):
        prior = curves.marginal_prior(run, row)
        if prior is None:
            assert row.name.startswith("cov")
            assert len(set(layout.index_of(row.name))) == 2
            continue
        between = np.quantile(own, np.linspace(0.2, 0.7, 200))
        assert np.trapezoid(prior.density(between), between) == pytest.approx(0.5, abs=0.045), row.name  # 4 errors


def test_improper_priors_have_their_shapes(rows):
    run = compare("normal", rows, columns="y", priors="jeffreys").run
    mu, sigma = (curves.marginal_prior(run, row) for row in run.result.parameters)
    assert mu.bulk is sigma.bulk is None
    assert mu.density(np.array([1.0, 4.0])).tolist() == [1, 1]
    assert sigma.density(np.array([1.0, 4.0])).tolist() == [1, 0.25]


def test_a_parameter_that_is_asked_about_is_among_those_drawn():
    frame = pd.DataFrame({"code": [f"c{i:02}" for i in range(30)] * 2})
    run = compare("categorical", frame, columns="code", ask=["p[c29]"], only="mle").run
    names = [row.name for row in curves.main_parameters(run, curves.drawable(run, {}))]
    assert len(names) == curves.MOST_DRAWN
    assert "p[c29]" in names
