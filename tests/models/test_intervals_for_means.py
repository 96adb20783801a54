import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import special, stats

from mle_reference.numerics import flat
from mle_reference.regression import overdispersion
from reports import compare
from reports.fitting import BUNDLED

BILL = ["bill_length_mm", "bill_depth_mm"]
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def ends(predicted, name, label=""):
    return predicted[[f"{name}_low{label}", f"{name}_high{label}"]].to_numpy()


@pytest.mark.parametrize(
    ("name", "family", "column"),
    [("linear", None, ["mle_mean"]), ("logistic", "Binomial", ["mle_p", "[1]"]), ("poisson", "Poisson", ["mle_mean"])],
)
def test_confidence_limits_against_statsmodels(table, name, family, column):
    counts = np.random.default_rng(0).poisson(2, 90)
    rows = table.assign(x=np.log(table.x), y={"linear": table.y, "logistic": table.won, "poisson": counts}[name])
    formula = "y ~ x + z + g"
    fit = compare(name, rows, formula=formula, level=0.9, only="mle")
    assert fit.advice["quote"] == "confidence"
    peer = smf.glm(formula, rows, family=getattr(sm.families, family)()) if family else smf.ols(formula, rows)
    assert_allclose(ends(fit.predict(rows), *column), peer.fit().get_prediction(rows).conf_int(alpha=0.1), rtol=1e-5)


def test_robust_advice_gives_the_sandwich_and_the_bootstrap(table):
    rng = np.random.default_rng(0)
    z = rng.normal(size=400)
    rows = pd.DataFrame({"z": z, "y": z + np.abs(z) * rng.normal(size=400)})
    fit = compare("linear", rows, formula="y ~ z")
    assert fit.advice["quote"] == "robust"
    new = pd.DataFrame({"z": [0.0, 3.0]})
    predicted = fit.predict(new)
    theirs = smf.ols("y ~ z", rows).fit(cov_type="HC3", use_t=True).get_prediction(new).conf_int()
    assert_allclose(ends(predicted, "mle_mean"), theirs)
    assert_allclose(np.diff(ends(predicted, "posterior_mean")), np.diff(theirs), rtol=0.1)
    assert "robust covariance" in predicted.attrs["notes"][0]


def test_with_no_mle_the_limits_are_firths_profile():
    rows = pd.DataFrame({"arm": ["a"] * 10 + ["b"] * 10, "y": [0] * 10 + [0, 1] * 5})
    fit = compare("logistic", rows, formula="y ~ arm", only="mle")
    predicted = fit.predict(rows[:1])
    assert_allclose(predicted[["mle_p[1]", "firth_p[1]"]].iloc[0], [0, 0.5 / 11], atol=1e-7)

    def penalised(p):
        return 0.5 * np.log(p) + 10.5 * np.log1p(-p)

    drops = 2 * (penalised(0.5 / 11) - penalised(ends(predicted, "mle_p", "[1]")))
    assert_allclose(drops, stats.chi2(1).ppf(0.95), rtol=1e-3)


def test_firths_limits_survive_a_huge_value(table):
    predicted = compare("logistic", table, formula="split ~ z", only="mle").predict(pd.DataFrame({"z": [1e308]}))
    assert ends(predicted, "mle_p", "[1]").tolist() == [[1, 1]]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("softmax", {"formula": "g ~ z"}),
        ("naive-bayes", {"target": "g", "columns": ["z", "y", "won"]}),
        ("naive-bayes", {"target": "g", "columns": ["z"], "class_prior": [0.2, 0.3, 0.5]}),
        *(("bayes-classifier", {"target": "g", "columns": ["z", "y"], "covariance": c}) for c in ("full", "tied")),
        ("bayes-classifier", {"target": "g", "columns": ["z", "y"], "covariance": "diagonal"}),
    ],
)
def test_a_classs_limits_are_the_delta_method_on_its_log_odds(table, name, options):
    fit = compare(name, table, only="mle", **options)
    model, params = fit.run.model, fit.run.model.params(fit.mle)
    estimate, covariance = flat.flatten(params), model.covariance(fit.mle)
    if model.fixed:
        covariance[:3] = covariance[:, :3] = 0

    def log_odds(vector):
        values = flat.parameters(flat.unflatten(vector, params))
        return special.logit(model.class_probabilities(model.data[0][:5], values)[:, 1])

    variances, directions = np.linalg.eigh(covariance)
    steps = 1e-4 * (directions * np.sqrt(variances.clip(min=0))).T
    se = np.linalg.norm([log_odds(estimate + step) - log_odds(estimate - step) for step in steps], axis=0) / 2e-4
    low, high = special.logit(ends(fit.predict(table[:5]), "mle_p", "[b]")).T
    assert_allclose((low + high) / 2, log_odds(estimate))
    assert_allclose((high - low) / (2 * stats.norm.ppf(0.975)), se, rtol=0.02)  # `covariance` divides by n − 1


@pytest.mark.parametrize(("name", "file"), [("softmax", "election"), ("bayes-classifier", "penguins")])
def test_credible_limits_leave_the_right_share_of_draws_outside(demo, name, file):
    fit, new = demo(name), pd.read_csv(BUNDLED / f"{file}.csv")[::40]
    model, draws = fit.run.model, {block: values[::4] for block, values in fit.draws.items()}
    p = special.softmax(model.class_log_likelihoods(model.data[0][::40], draws), axis=0)[1]
    low, high = ends(fit.predict(new), "posterior_p", f"[{model.classes[1]}]").T
    assert_allclose([(p < low).mean(axis=0), (p > high).mean(axis=0)], 0.025, atol=0.002)


@pytest.mark.parametrize("power", [-1, 0])
def test_intervals_for_a_count_allow_for_overdispersion(power):
    rng = np.random.default_rng(0)
    z = rng.normal(size=4500)
    mean = np.exp(3 + z)
    extra = 5 / mean if power else np.full(4500, 0.4)
    rows = pd.DataFrame({"z": z, "y": rng.poisson(mean * rng.gamma(1 / extra, extra))})
    found = overdispersion.estimate(rows.y.to_numpy(), mean, 0)
    assert (found.power, found.scale) == (power, pytest.approx(5 if power else 0.4, rel=0.1))
    fit = compare("poisson", rows[:500], formula="y ~ z")
    for part in (rows[500:].query("z < 0"), rows[500:].query("z > 0")):
        assert fit.score(part).table.loc["coverage", ["mle", "posterior"]].between(0.93, 0.99).all()


@pytest.mark.parametrize("name", ["logistic", "softmax"])
def test_the_bootstraps_interval_holds_the_posteriors_probability(name):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.normal(size=120), "site": np.arange(120) // 2})
    rows["y"] = np.where(6 * rows.x + rng.logistic(size=120) > 0, "yes", "no")
    predicted = compare(name, rows, formula="y ~ x", cluster="site").predict(pd.DataFrame({"x": [-4.0, 0.0, 4.0]}))
    assert "Bayesian bootstrap" in predicted.attrs["notes"][0]
    low, p, high = (predicted[f"posterior_p{end}[yes]"] for end in ("_low", "", "_high"))
    assert ((low <= p) & (p <= high)).all()
    assert low.iloc[1] < p.iloc[1] < high.iloc[1]
