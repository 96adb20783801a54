import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn import metrics
from statsmodels.stats.contingency_tables import mcnemar

from reports import InputError, cli, compare
from reports.analysis.measures import Sample
from reports.fitting import BUNDLED

BILL = ["bill_length_mm", "bill_depth_mm"]
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize(
    ("name", "file", "target"),
    [("logistic", "election", "vote"), ("softmax", "election", "party"), ("naive-bayes", "penguins", "species")],
)
def test_classes_against_scikit_learn(demo, name, file, target):
    fit, new = demo(name), pd.read_csv(BUNDLED / f"{file}.csv")[::2]
    predicted, scores, y = fit.predict(new), fit.score(new), new[target]
    losses = {}
    for side in ("mle", "posterior"):
        p, decisions = predicted.filter(like=f"{side}_p[").to_numpy(), predicted[f"{side}_decision"]
        auc = metrics.roc_auc_score(y, p[:, 1] if p.shape[1] == 2 else p, multi_class="ovr")
        assert_allclose(scores.table[side], [metrics.log_loss(y, p), metrics.accuracy_score(y, decisions), auc])
        assert (scores.confusion[side] == metrics.confusion_matrix(y, decisions)).all(axis=None)
        losses[side] = -np.log(p[pd.get_dummies(y)])
    paired = stats.ttest_rel(losses["posterior"], losses["mle"])
    assert scores.table.loc["log_loss", "p_value"] == pytest.approx(paired.pvalue)
    assert ("may be noise" in scores.conclusion) == (paired.pvalue > 0.05)


def test_numbers_against_statsmodels_and_the_average_over_draws(table):
    fitted, new = table[:40], table[40:].assign(x=lambda rows: rows.x.mask(rows.index == 41, 1e4))
    fit = compare("linear", fitted, formula="log(x) ~ z", level=0.8)
    scores, theirs, y = fit.score(new).table, smf.ols("np.log(x) ~ z", fitted).fit(), np.log(new.x)
    mean, low, high = theirs.get_prediction(new).summary_frame(0.2)[["mean", "obs_ci_lower", "obs_ci_upper"]].values.T
    log_loss = -stats.norm(mean, np.sqrt(theirs.ssr / 40)).logpdf(y).mean()
    expected = [log_loss, metrics.root_mean_squared_error(y, mean), y.between(low, high).mean(), np.mean(high - low)]
    assert_allclose(scores["mle"], expected)
    usual = fit.score(new.drop(41)).table
    means = fit.draws["beta"] @ [np.ones(50), new.z]
    densities = stats.norm(means, fit.draws["sigma"][:, None]).pdf(y).mean(axis=0)
    assert usual.loc["log_loss", "posterior"] == pytest.approx(-np.log(np.delete(densities, 1)).mean(), abs=0.001)
    assert usual.loc["log_loss", "posterior"] < scores.loc["log_loss", "posterior"] < log_loss


def test_counts_with_an_exposure_leave_out_what_is_no_count(table):
    rows = table.assign(n=np.random.default_rng(0).poisson(3 * table.x).astype(float))
    fit, new = compare("poisson", rows[:50], formula="n ~ z", exposure="x", only="mle"), rows[50:].copy()
    new.loc[[50, 51, 52], "n"] = 2.5, -1, np.nan
    scores, good = fit.score(new), new.drop([50, 51, 52])
    mean = smf.poisson("n ~ z", rows[:50], exposure=rows.x[:50]).fit(disp=0).predict(good, exposure=good.x)
    expected = [-stats.poisson(mean).logpmf(good.n).mean(), metrics.root_mean_squared_error(good.n, mean)]
    assert_allclose(scores.table["mle"][:2], expected, rtol=1e-6)
    assert (scores.rows, scores.conclusion) == (37, "Only the MLE has predictions to score.")
    with pytest.raises(InputError, match="'x'"):
        fit.score(new.drop(columns="x"))


@pytest.mark.parametrize(
    ("name", "options"), [("logistic", {"formula": "won ~ g"}), ("categorical", {"columns": ["g"], "target": "won"})]
)
def test_counts_and_trials_score_as_the_rows_that_they_stand_for(table, name, options):
    def tallied(rows):
        return rows.groupby(["g", "won"], as_index=False).agg(n=("won", "size"))

    def totalled(rows):
        return rows.groupby("g", as_index=False).agg(won=("won", "sum"), n=("won", "size"))

    fitted, new = table[:40], table[40:]
    plain = compare(name, fitted, only="mle", **options).score(new)
    for shape, option in ((tallied, "counts"), (totalled, "trials")):
        scores = compare(name, shape(fitted), only="mle", **options, **{option: "n"}).score(shape(new))
        assert_allclose(scores.table["mle"], plain.table["mle"])
        assert scores.observations == 50
        assert (scores.confusion["mle"].to_numpy() == plain.confusion["mle"].to_numpy()).all()


def test_seen_and_new_groups_are_scored_and_clustered(table):
    rows = table.assign(g=np.arange(90) % 10, y=table.y + np.arange(90) % 10)
    fit, new = compare("multilevel", rows[:60].query("g < 8"), formula="y ~ z + (1 | g)"), rows[60:]
    predicted, scores = fit.predict(new), fit.score(new).table
    data = np.column_stack([np.ones(30), new.z]), new.y.to_numpy(), np.where(new.g < 8, new.g, -1)
    plug_in = fit.run.model.log_likelihood(fit.mle, data)
    averaged = special.logsumexp(fit.run.model.log_likelihood(fit.draws, data), axis=0) - np.log(4000)
    assert_allclose(scores.loc["log_loss", ["mle", "posterior"]], [-plug_in.mean(), -averaged.mean()], atol=0.01)
    covered = new.y.between(predicted.posterior_low, predicted.posterior_high)
    assert scores.loc["coverage", "posterior"] == pytest.approx(covered.mean())
    wider = predicted.eval("posterior_high - posterior_low - (mle_high - mle_low)")
    theirs = smf.ols("d ~ 1", wider.to_frame("d")).fit(cov_type="cluster", cov_kwds={"groups": new.g}, use_t=True)
    assert_allclose(scores.loc["width", ["se", "p_value"]], [theirs.bse.iloc[0], theirs.pvalues.iloc[0]])
    for side in ("mle", "posterior"):
        ends = predicted[[f"{side}_{name}" for name in ("low", "mean_low", "mean", "mean_high", "high")]]
        assert (np.diff(ends) > 0).all()


def test_densities_and_mixtures_have_a_log_loss(demo, penguins):
    fit, new = demo("gaussian-mixture"), penguins[::5]
    parts = zip(fit.mle["weight"], fit.mle["mu"], fit.mle["cov"], strict=True)
    density = sum(w * stats.multivariate_normal(mu, cov).pdf(new[fit.run.model.names]) for w, mu, cov in parts)
    assert fit.score(new).table.loc["log_loss", "mle"] == pytest.approx(-np.log(density).mean())
    fit, x = demo("normal"), np.array([500.0, 900, 1300])
    scores = fit.score(pd.DataFrame({fit.run.model.names[0]: [*x, None]})).table.loc["log_loss"]
    averaged = stats.norm(fit.draws["mu"][::4], fit.draws["sigma"][::4]).pdf(x[:, None]).mean(axis=1)
    assert scores["mle"] == pytest.approx(-stats.norm(fit.mle["mu"], fit.mle["sigma"]).logpdf(x).mean())
    assert scores["posterior"] == pytest.approx(-np.log(averaged).mean())


def test_censored_times_keep_the_fitted_event():
    rows = pd.DataFrame({"t": [1.0, 2, 3, 4], "failed": [1, 0, 1, 0]})
    fit = compare("exponential", rows, columns=["t"], status="failed", only="mle")
    assert fit.score(rows.query("failed == 0")).table.loc["log_loss", "mle"] == pytest.approx(0.2 * 3)


def test_unseen_labels_missing_responses_and_one_class(demo, penguins):
    new = penguins[:6].assign(species=["Adelie", "adelie", "Emperor", None, "Adelie", "Adelie"])
    new.loc[5, BILL] = None
    scores = demo("bayes-classifier").score(new)
    assert scores.rows == 3
    assert scores.table.loc["auc"].isna().all()
    for note, cause in zip(scores.notes, ["never saw", "is missing", "no prediction", "no AUC"], strict=True):
        assert cause in note
    with pytest.raises(InputError, match=r"No row can be scored.*never saw"):
        demo("bayes-classifier").score(new.assign(species="Emperor"))
    with pytest.raises(InputError, match="must have 'species'"):
        demo("bayes-classifier").score(new[BILL])


def test_only_a_probability_of_exactly_zero_has_an_infinite_loss(demo, penguins):
    gentoo = penguins.query("species == 'Gentoo'").head(3)
    scores = demo("naive-bayes").score(gentoo.assign(island=["Dream", "Biscoe", "Biscoe"]))
    assert np.isinf(scores.table.loc["log_loss", ["mle", "posterior"]]).tolist() == [True, False]
    assert "probability 0 to 1 observation" in scores.notes[-1]
    far = demo("bayes-classifier").score(gentoo.assign(bill_depth_mm=150)).table.loc["log_loss"]
    assert 1000 < far["mle"] < np.inf
    assert np.isfinite(far["posterior"])


def test_a_side_that_answers_few_rows_takes_none_from_the_other(table):
    rows = table.assign(g=["once", *table.g[1:]])
    scores = compare("naive-bayes", rows[:60], columns=["z"], target="g").score(
        rows[60:].assign(z=[None, *rows.z[61:]])
    )
    assert (scores.rows, scores.conclusion) == (30, "Only the posterior has predictions to score.")


def test_the_conclusion_owns_up_to_rows_that_one_side_could_not_answer(table):
    new = pd.DataFrame({"z": [-1, 0, 1, 2], "split": [0, 1, 1, 1]})
    scores = compare("logistic", table, formula="split ~ z", draws=200).score(new)
    assert (scores.rows, scores.table.loc["log_loss", "mle"]) == (3, 0)
    assert scores.conclusion.endswith("That leaves out 1 row that only the posterior can predict.")


def test_the_event_does_not_change_the_scores(table):
    tables = [compare("logistic", table[:50], formula="won ~ z", event=e, only="mle").score(table[50:]) for e in "01"]
    assert_allclose(tables[0].table["mle"], tables[1].table["mle"])


def test_the_fitted_rows_choose_no_side(demo, penguins):
    assert "flatter both sides" in demo("bayes-classifier").score(penguins[::-1]).conclusion
    assert "flatter" not in demo("bayes-classifier").score(penguins[1:]).conclusion


def test_paired_errors_against_the_jackknife_and_mcnemar():
    rng = np.random.default_rng(0)
    y, weights = rng.integers(2, size=100), rng.integers(1, 4, size=100)
    first, second = special.expit(y + rng.normal(size=(2, 100))).round(1)
    sample = Sample(weights.astype(float))

    def auc(p, sample=sample):
        return sample.auc(np.array([1 - p, p]), y)

    def rmse(p, sample=sample):
        return sample.root_mean_square(y - p)

    assert auc(first).value == pytest.approx(metrics.roc_auc_score(y, first, sample_weight=weights))
    for measure in (auc, rmse):
        without = [Sample(fewer) for fewer in weights - np.eye(100)]
        left_out = np.repeat([measure(second, s).value - measure(first, s).value for s in without], weights)
        jackknife = np.sqrt((len(left_out) - 1) * left_out.var())
        assert sample.difference(measure(first), measure(second)).se == pytest.approx(jackknife, rel=0.02)
    right = [(p > 0.5) == y for p in (first, second)]
    expected = mcnemar(metrics.confusion_matrix(*right, sample_weight=weights)).pvalue
    assert sample.difference(*map(sample.mean, right)).p_value == pytest.approx(expected)


def test_the_command_keeps_scores_out_of_the_csv_and_predicts_whatever_the_response_holds(table, tmp_path, capsys):
    run, new, out = (str(tmp_path / name) for name in ("run", "new.csv", "out.csv"))
    compare("linear", table[:50], formula="y ~ z", only="mle", out=run)
    table[50:].to_csv(new, index=False)
    assert cli.main(["predict", run, new]) == 0
    printed = capsys.readouterr()
    assert (len(printed.out.splitlines()), "RMSE" in printed.err) == (41, True)
    assert cli.main(["predict", run, new, "--out", out]) == 0
    assert capsys.readouterr().out == printed.err
    for response in ("to be weighed", None):
        table[50:].assign(y=response).to_csv(new, index=False)
        assert cli.main(["predict", run, new]) == 0
        unscored = capsys.readouterr()
        assert (unscored.out, "There are no scores" in unscored.err) == (printed.out, True)
