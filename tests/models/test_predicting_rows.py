import csv
import io

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import optimize, special, stats
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import CategoricalNB, GaussianNB

from ppl_models.summaries.predictive_interval import predictive_interval
from reports import InputError, cli, compare, load
from reports.core.parameters import thinned
from reports.storage.predictions import csv_parts

BILL = ["bill_length_mm", "bill_depth_mm"]
PREDICTING = ["linear", "logistic", "bayes-classifier", "naive-bayes", "gaussian-mixture", "latent-class"]
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def probabilities(predictions, school):
    return predictions.filter(like=f"{school}_p[").to_numpy()


def test_linear_against_statsmodels_which_is_also_jeffreys_predictive(table):
    new = pd.concat([table.head(5), table.head(2).assign(z=[-12, 30])])
    theirs = smf.ols("y ~ np.log(x) + z + g", table).fit().get_prediction(new).summary_frame(alpha=0.1)
    expected = theirs[["mean", "obs_ci_lower", "obs_ci_upper"]].to_numpy()
    ours = compare("linear", table, formula="y ~ log(x) + z + g", priors="jeffreys", level=0.9).predict(new)
    np.testing.assert_allclose(ours[["mle_mean", "mle_low", "mle_high"]], expected, rtol=1e-9)
    errors = (ours[["posterior_mean", "posterior_low", "posterior_high"]].to_numpy() - expected) / (
        expected[:, 2:] - expected[:, :1]
    )
    assert np.abs(errors).max() < 0.1  # three Monte Carlo errors of a tail quantile, where the mean's spread dominates


@pytest.mark.parametrize("x", [0, 0.2, 1, 30])
def test_the_predictive_interval_follows_a_skewed_posterior(x):
    rng = np.random.default_rng(0)
    beta, sigma = rng.exponential(size=(1000, 1)), np.sqrt(12 / rng.chisquare(12, 1000))
    means = x * (beta[:, 0] - beta.mean())
    exact = [
        optimize.brentq(lambda t, q=q: special.ndtr((t - means) / sigma).mean() - q, -200, 200) for q in (0.025, 0.975)
    ]
    mean, *ends = predictive_interval(np.array([[x]]), beta, sigma, 0.95)
    found = np.array(ends) - mean
    np.testing.assert_allclose(found[:, 0], exact, rtol=0.01)


def test_logistic_against_statsmodels(table):
    ours = compare("logistic", table, formula="won ~ z + g", only="mle").predict(table)
    theirs = smf.logit("won ~ z + g", table).fit(disp=0).predict(table)
    np.testing.assert_allclose(ours["mle_p[1]"], theirs, rtol=1e-7)
    assert (ours["mle_decision"] == np.where(theirs > 0.5, "1", "0")).all()


def test_logistic_with_no_predictor_has_the_beta_posterior_mean(table):
    ours = compare("logistic", table.head(20), formula="won ~ 1", priors="jeffreys").predict(table.head(3))
    np.testing.assert_allclose(ours["posterior_p[1]"], (table.won[:20].sum() + 0.5) / 21, atol=0.01)


def test_normal_naive_bayes_against_scikit_learn(penguins):
    prior = [0.2, 0.3, 0.5]
    ours = compare("naive-bayes", penguins, target="species", columns=BILL, class_prior=prior, only="mle")
    theirs = GaussianNB(priors=prior, var_smoothing=0).fit(penguins[BILL], penguins.species)
    np.testing.assert_allclose(probabilities(ours.predict(penguins), "mle"), theirs.predict_proba(penguins[BILL]))


def test_categorical_naive_bayes_has_laplaces_predictive(penguins):
    columns, sizes = ["island", "sex"], penguins.species.value_counts().sort_index().to_numpy()
    ours = compare("naive-bayes", penguins, target="species", columns=columns).predict(penguins)
    codes = penguins[columns].apply(lambda column: pd.factorize(column)[0])
    for school, prior, tolerance in (("smoothed", sizes, 1e-12), ("posterior", sizes + 1, 0.01)):
        theirs = CategoricalNB(class_prior=prior / prior.sum()).fit(codes, penguins.species).predict_proba(codes)
        np.testing.assert_allclose(probabilities(ours, school), theirs, atol=tolerance)


def test_naive_bayes_averages_each_factor_of_its_joint_over_the_draws(demo, penguins):
    comparison, new = demo("naive-bayes"), penguins[::30].copy()
    new.loc[0, "island"] = new.loc[30, "bill_depth_mm"] = new.loc[60, BILL] = None
    draws = thinned(comparison.draws, 1000)
    of_island = np.column_stack([draws["p"].mean(axis=0), np.ones(3)])
    codes = new.island.map({"Biscoe": 0, "Dream": 1, "Torgersen": 2}).fillna(3).astype(int)
    of_numbers = stats.norm(draws["mu"], draws["sigma"]).pdf(new[BILL].to_numpy()[:, None, None]).mean(axis=1)
    joint = draws["weight"].mean(axis=0) * of_island[:, codes].T * np.nanprod(of_numbers, axis=2)
    expected = joint / joint.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(probabilities(comparison.predict(new), "posterior"), expected, rtol=0.002)


def test_the_bayes_classifier_against_normal_and_student_densities(penguins):
    """Under Jeffreys' prior, a class of n rows predicts by a t with n − d degrees of freedom."""
    few = penguins.groupby("species").head(20)
    ours = compare("bayes-classifier", few, target="species", columns=BILL, priors="jeffreys").predict(penguins)
    moments = [(rows[BILL].mean(), rows[BILL].cov(ddof=0)) for _, rows in few.groupby("species")]
    normals = np.array([stats.multivariate_normal(mu, cov).pdf(penguins[BILL]) for mu, cov in moments])
    students = np.array([stats.multivariate_t(mu, cov * 21 / 18, df=18).pdf(penguins[BILL]) for mu, cov in moments])
    np.testing.assert_allclose(probabilities(ours, "mle"), (normals / normals.sum(axis=0)).T, atol=1e-12)
    error = np.abs(probabilities(ours, "posterior") - (students / students.sum(axis=0)).T).mean()
    assert error < np.abs(normals / normals.sum(axis=0) - students / students.sum(axis=0)).mean() / 4


def test_responsibilities_against_scikit_learn(demo, penguins):
    comparison = demo("gaussian-mixture")
    X, mle = comparison.run.model.data[0], comparison.mle
    start = {"means_init": mle["mu"], "weights_init": mle["weight"], "precisions_init": np.linalg.inv(mle["cov"])}
    theirs = (
        GaussianMixture(2, reg_covar=0, **start).fit(X).predict_proba(penguins[comparison.run.model.names].to_numpy())
    )
    ours = comparison.predict(penguins)
    np.testing.assert_allclose(probabilities(ours, "mle"), theirs, atol=1e-5)
    assert (ours["mle_decision"] == ours["posterior_decision"]).mean() > 0.99


def test_latent_classes_by_bayes_rule_with_answers_missing(demo):
    comparison = demo("latent-class")
    new = pd.DataFrame({"party": ["Independent", None], "views": "unheard of", "sees_clinton": None, "sees_dole": None})
    weight, mle = comparison.mle["weight"], comparison.table["mle"]
    joint = weight * [mle[f"p[{k}, party, Independent]"] for k in (1, 2)]
    ours = comparison.predict(new)
    np.testing.assert_allclose(probabilities(ours, "mle"), [joint / joint.sum(), weight])
    assert ours["note"].str.contains("never saw.*left out").all()


@pytest.mark.parametrize("name", PREDICTING)
def test_a_rows_answer_does_not_depend_on_the_others(demo, name):
    comparison = demo(name)
    rows = comparison.run.origin.rows
    columns = {
        c.name: np.array(c.levels)[rows.values[c.name]] if c.levels else rows.values[c.name] for c in rows.columns
    }
    new = pd.DataFrame(columns).head(40)
    gapped = new.iloc[[7, 3, 3, 20]].set_axis(list("abcd")).reindex(list("a_bcd"))
    whole, part = comparison.predict(new), comparison.predict(gapped)
    assert part["note"].str.contains("missing").tolist() == [False, True, False, False, False]
    pd.testing.assert_frame_equal(part.drop("_"), whole.iloc[[7, 3, 3, 20]].set_axis(list("abcd")), rtol=1e-9)
    assert len(comparison.predict(gapped.loc[["_"]])) == 1
    with pytest.raises(InputError, match="no rows"):
        comparison.predict(new.head(0))


@pytest.mark.parametrize(
    ("name", "options", "row", "note"),
    [
        ("linear", {"formula": "y ~ log(x)"}, {"x": -1}, "no finite value"),
        ("linear", {"formula": "twice ~ z + x"}, {"z": 1e308, "x": 1}, "too large"),
        ("linear", {"formula": "y ~ g"}, {"g": "d"}, "never saw"),
        ("logistic", {"formula": "split ~ z"}, {"z": 0}, "no unique limit"),
        ("bayes-classifier", {"columns": ["z", "twice"], "target": "g"}, {"z": 0, "twice": 0}, "no maximum"),
        ("naive-bayes", {"columns": ["step"], "target": "sign"}, {"step": 2.5}, "no maximum"),
        ("naive-bayes", {"columns": ["sign", "copy"], "target": "split"}, {"sign": "up", "copy": "down"}, "zero"),
        ("gaussian-mixture", {"columns": ["won"], "components": 2}, {"won": 1}, "no maximum"),
    ],
)
def test_an_unanswered_row_says_why(table, name, options, row, note):
    sign = np.where(table.split, "up", "down")
    ours = compare(name, table.assign(sign=sign, copy=sign, step=table.split + 1.5), only="mle", **options).predict(
        pd.DataFrame([row])
    )
    assert ours.filter(regex=r"^mle_(mean$|p\[|decision)").isna().all(axis=None)
    assert note in ours["note"][0]


def test_the_posterior_answers_under_separation(table):
    ours = compare("logistic", table, formula="split ~ z").predict(pd.DataFrame({"z": [-1, 0, 1]}))
    np.testing.assert_array_equal(ours["mle_p[1]"], [0, np.nan, 1])
    assert ours["posterior_p[1]"].between(0, 1, inclusive="neither").all()


def test_the_command_keeps_line_numbers_and_writes_no_formula(table, tmp_path, capsys):
    run, new, out = tmp_path / "run", tmp_path / "new.csv", tmp_path / "out.csv"
    frame = table.assign(g=np.where(table.split, "=1+1", "@cmd"))
    compare("bayes-classifier", frame, target="g", columns=["z"], only="mle", out=run)
    new.write_text("id,z\na,2\nb,\nc,-2\n")
    assert cli.main(["predict", str(run), str(new)]) == 0
    printed = capsys.readouterr()
    rows = list(csv.DictReader(io.StringIO(printed.out)))
    assert [(row["row"], row["mle_decision"]) for row in rows] == [("2", "'=1+1"), ("3", ""), ("4", "'@cmd")]
    assert "row 3" in printed.err
    assert float(rows[0]["mle_p[=1+1]"]) == load(run).predict(new)["mle_p[=1+1]"][2]
    assert cli.main(["predict", str(run), str(new), "--out", str(out)]) == 0
    assert out.read_text() == printed.out
    assert cli.main(["predict", str(run), str(new), "--out", str(new)]) == 2


@pytest.mark.parametrize("name", PREDICTING)
def test_the_note_follows_the_predictions_and_precedes_the_rest(demo, name):
    fit = demo(name)
    columns = list(fit.predict(fit.run.result.request.data))
    sides = ("mle", "smoothed", "posterior") if "smoothed_decision" in columns else ("mle", "posterior")
    parts = ["mean", "low", "high"]
    if name != "linear":
        parts = [*(f"p[{label}]" for label in fit.run.model.classes), "decision"]
    first = [*(f"{side}_{part}" for side in sides for part in parts), "note"]
    assert columns[: len(first)] == first


def test_whole_numbers_are_read_back_as_floats():
    predictions = pd.DataFrame({"mle_p": [0.0, 1.0], "mle_low": [2.0, 0.5], "mle_high": [3.0, np.nan], "note": "a, b"})
    written = b"".join(csv_parts(predictions))
    pd.testing.assert_frame_equal(pd.read_csv(io.BytesIO(written)).drop(columns="row"), predictions)


def test_a_model_with_no_predictors_refuses(demo, table):
    with pytest.raises(InputError, match="nothing to predict"):
        demo("normal").predict(table)
