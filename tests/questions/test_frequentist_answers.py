"""Estimates, intervals and p-values, against R's printed results, SciPy and statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import special, stats
from statsmodels.genmod import families
from statsmodels.stats.anova import anova_lm

from mle_reference.hypotheses.averages import Averages, spread_sample
from mle_reference.hypotheses.binomial_tests import Binomial, SameRows, TwoSamples
from mle_reference.hypotheses.tukey import adjusted_p_values
from reports import compare
from reports.core.catalogue import MODELS
from reports.fitting import demo_model, fit_both
from reports.questions import of_terms


def one(run, question):
    (row,) = run.ask(question).itertuples()
    return row


def test_an_anova_matches_anova_and_tukey_hsd(anova):
    answers = anova.ask().set_index("label")
    assert (answers.statistic["feed"], answers.p_value["feed"]) == pytest.approx((15.3648, 5.9364e-10), rel=1e-4)
    pairs = [f"{feed} - casein" for feed in ("linseed", "meatmeal", "soybean", "sunflower")]
    assert answers.p_adjusted[pairs].tolist() == pytest.approx(
        [2.100151e-4, 0.3324584, 8.365309e-3, 0.9998902], rel=1e-4
    )
    assert (answers.mle["horsebean"], answers.se["horsebean"]) == pytest.approx((160.2, np.sqrt(3008.554 / 10)))
    assert answers["median"].dropna().tolist() == pytest.approx(answers.mle.dropna().tolist(), abs=2)


@pytest.mark.parametrize(("q", "means", "df"), [(3, 3, 2), (6, 10, 20), (5, 40, 500), (4, 4, np.inf), (30, 5, 1)])
def test_tukey_matches_the_studentised_range(q, means, df):
    found = adjusted_p_values(np.array([q / np.sqrt(2)]), np.array([df]), means)
    assert found == pytest.approx(stats.studentized_range.sf(q, means, df), rel=2e-4)


def test_a_median_dose_matches_dose_p(dose_response):
    row = one(dose_response, "-beta[Intercept]/beta[log2(dose)]")
    assert (row.mle, row.se) == pytest.approx((3.263587404, 0.2297538651), rel=1e-5)
    in_doses = one(dose_response, "2^(-beta[Intercept]/beta[log2(dose)])")
    assert (in_doses.ci_low, in_doses.ci_high) == pytest.approx((2**row.ci_low, 2**row.ci_high))
    terms = dose_response.ask("terms")
    assert terms.statistic.tolist() == pytest.approx([10.226968, 112.041549])


def test_a_ratio_over_what_may_be_zero_has_no_interval(anova):
    row = one(anova, "beta[feed[T.linseed]] / beta[feed[T.sunflower]]")
    assert np.isnan(row.ci_low)
    assert "denominator may be zero" in row.notes


@pytest.mark.parametrize("name", MODELS)
def test_a_test_rejects_just_past_the_ends_of_its_interval(name):
    run = fit_both(*demo_model(name, only="mle"))
    table = run.table.dropna(subset="se")
    for parameter in table.index[[0, -1]]:
        row = one(run, parameter)
        assert row.mle == pytest.approx(table.mle[parameter])
        assert row.ci_low < row.mle < row.ci_high or row.mle == row.ci_low
        assert one(run, f"{parameter} < {float(row.ci_high)!r}").p_value == pytest.approx(0.025, rel=1e-3)
        assert one(run, f"-2 * {parameter} > {float(-2 * row.ci_high)!r}").p_value == pytest.approx(0.025, rel=1e-3)


def test_a_coefficient_has_the_interval_and_test_of_the_table(dose_response):
    row, expected = one(dose_response, "exp(beta[sex[T.M]]) = 1"), dose_response.table.loc["beta[sex[T.M]]"]
    assert (row.ci_low, row.ci_high, row.p_value) == pytest.approx(
        (*np.exp([expected.ci_low, expected.ci_high]), expected.p_value)
    )


def test_t_tests_and_equivalence(chicks):
    x, y = (chicks.weight[chicks.feed == feed].to_numpy() for feed in ("linseed", "casein"))
    run = compare("normal", pd.DataFrame({"x": x}), columns="x", only="mle")
    above, below = stats.ttest_1samp(x, 180, alternative="greater"), stats.ttest_1samp(x, 240, alternative="less")
    assert one(run, "180 < mu < 240").p_value == pytest.approx(max(above.pvalue, below.pvalue))
    assert one(run, "240 > mu > 180").p_value == pytest.approx(below.pvalue)
    paired = compare("mvnormal", pd.DataFrame({"x": x, "y": y}), columns=["x", "y"], only="mle")
    assert one(paired, "mu[x] = mu[y]").p_value == pytest.approx(stats.ttest_rel(x, y).pvalue)
    assert one(paired, "corr[x, y] = 0").p_value == pytest.approx(stats.pearsonr(x, y).pvalue)
    assert one(paired, "corr[x, y] + 0 * mu[x]").se == pytest.approx(one(paired, "corr[x, y]").se, rel=0.2)
    classes = compare("naive-bayes", chicks, target="feed", columns="weight", only="mle")
    welch = stats.ttest_ind(x, y, equal_var=False).pvalue
    assert one(classes, "mu[linseed, weight] = mu[casein, weight]").p_value == pytest.approx(welch)


@pytest.mark.parametrize(("k", "n", "p"), [(7, 31, 0.4), (0, 12, 0.3), (12, 12, 0.5), (5, 10, 0.5), (40, 10**6, 3e-5)])
def test_the_binomial_test_is_exact(k, n, p):
    expected = stats.binomtest(k, n, p)
    assert Binomial(k, n).p_value(p) == pytest.approx(expected.pvalue)
    assert Binomial(k, n).interval(0.95) == pytest.approx(tuple(expected.proportion_ci()), rel=1e-5)


def test_two_proportions():
    rows = pd.DataFrame({"arm": list("aabb"), "y": ["yes", "no"] * 2, "n": [7, 24, 15, 14]})
    run = compare("categorical", rows, columns=["arm", "y"], counts="n", only="mle")
    a, b = (f"p[{arm}, yes] / (p[{arm}, yes] + p[{arm}, no])" for arm in "ab")
    assert one(run, f"{a} = 0.4").p_value == pytest.approx(0.06497629217)  # binom.test
    assert one(run, f"{a} = {b}").p_value == pytest.approx(0.01923424466)  # prop.test, with no correction
    assert one(run, "p[a, no] = p[b, yes]").p_value == pytest.approx(stats.binomtest(24, 39).pvalue)
    for kind in (TwoSamples, SameRows):  # in a large sample, the score test agrees with the interval
        difference = kind(Binomial(3000, 10_000), Binomial(2000, 10_000))
        assert difference.p_value(difference.interval(0.95)[0]) == pytest.approx(0.05, rel=0.02)


@pytest.mark.parametrize("right", ["a * b + x", "a * x + b", "a + a:b", "C(a, Sum) * b"])
def test_type_two_tests_are_those_of_nested_fits(unbalanced, right):
    run = compare("linear", unbalanced, formula=f"y ~ {right}", only="mle")
    fit = smf.ols(f"y ~ {right}", unbalanced).fit()
    expected = anova_lm(fit, typ=2)["PR(>F)"].dropna()
    summary = run.result["regression"]
    assert sorted(row["p_value"] for row in summary["terms"]) == pytest.approx(sorted(expected), rel=1e-6)
    assert (summary["r_squared"], summary["adjusted_r_squared"]) == pytest.approx((fit.rsquared, fit.rsquared_adj))
    assert summary["groups"]["a"] == unbalanced.a.value_counts().to_dict()


def test_average_effects_in_a_logistic_interaction(unbalanced, monkeypatch):
    formula = "z ~ a * log(x) + b"
    run = compare("logistic", unbalanced, formula=formula, only="mle")
    fit, smaller, smallest = (
        smf.logit(text.replace("log(", "np.log("), unbalanced).fit(disp=0)
        for text in (formula, "z ~ a + log(x) + b", "z ~ log(x) + b")
    )

    def check(row, first, second, over=1):
        def effect(beta):
            return (fit.model.predict(beta, second) - fit.model.predict(beta, first)).mean() / over

        gradient = [(effect(fit.params + h) - effect(fit.params - h)) / 2e-4 for h in 1e-4 * np.eye(len(fit.params))]
        se = np.sqrt(gradient @ fit.cov_params().to_numpy() @ gradient)
        assert (row.mle, row.se) == pytest.approx((effect(fit.params), se), rel=1e-4)

    def design(**changes):
        both = pd.concat([unbalanced, unbalanced.assign(**changes)])
        return smf.logit(formula.replace("log(", "np.log("), both).exog[len(unbalanced) :]

    check(run.ask("effect(a)").set_index("label").loc["r - q"], design(a="q"), design(a="r"))
    check(one(run, "effect(b)"), design(b="u"), design(b="v"))
    check(one(run, "effect(x)"), design(x=unbalanced.x - 1e-3), design(x=unbalanced.x + 1e-3), 2e-3)
    summary = run.result["regression"]
    assert summary["terms"][0]["statistic"] == pytest.approx(2 * (smaller.llf - smallest.llf))
    assert (summary["deviance"], summary["null_deviance"]) == pytest.approx((-2 * fit.llf, -2 * fit.llnull))

    monkeypatch.setattr(of_terms, "QUICK", 0)
    quick = compare("logistic", unbalanced, formula=formula, only="mle").result["regression"]["terms"]
    assert [row["method"] for row in quick] == ["Wald", "Wald", "likelihood ratio", "Wald"]
    assert quick[2]["statistic"] == pytest.approx(summary["terms"][2]["statistic"], rel=1e-4)


@pytest.mark.parametrize(("link", "predictors"), [("logit", 1), ("log", 1), ("softmax", 2)])
def test_a_sample_of_rows_gives_the_draws_of_all(link, predictors):
    rng = np.random.default_rng(0)
    X, beta = rng.normal(size=(5000, 3)), rng.normal(size=(predictors, 3)) / 2
    averages = Averages(link, X, np.eye(3)[:2], np.full(5000, 1 / 5000))
    betas = beta + rng.normal(size=(50, predictors, 3)) / np.sqrt(5000)  # about as wide as their posterior
    exact = averages.at_each(betas)
    sampled = averages.at_each(betas, spread_sample(X @ beta[0], averages.shares, 200))
    assert (np.abs(sampled - exact) < 0.05 * exact.std(axis=0)).all()
    step = 1e-6 * rng.normal(size=beta.shape)
    change = np.diff(averages.at_each(np.array([beta - step, beta + step])), axis=0)[0] / 2
    assert averages.at(beta)[1] @ step.ravel() == pytest.approx(change, rel=1e-5)


def test_counts_are_repeated_rows(budworms, dose_response):
    repeated = budworms.loc[budworms.index.repeat(budworms.n)]
    run = compare("logistic", repeated, formula="dead ~ sex + log2(dose)", only="mle")
    questions = ["effect(sex)", "effect(dose)", "means(dose)", "terms"]
    fields = ["mle", "se", "p_value"]
    pd.testing.assert_frame_equal(run.ask(questions)[fields], dose_response.ask(questions)[fields], rtol=1e-5)


def test_units_and_origins(unbalanced):
    plain, moved = (
        compare("linear", rows, formula="y ~ a * x + I(x ** 2)", only="mle").ask("effect(x)", "effect(a)")
        for rows in (unbalanced, unbalanced.assign(x=1e3 * unbalanced.x + 1e6))
    )
    assert (moved.mle * [1e3, 1, 1, 1]).tolist() == pytest.approx(plain.mle.tolist(), rel=1e-4)
    assert moved.p_value.tolist() == pytest.approx(plain.p_value.tolist(), rel=1e-3)


@pytest.mark.parametrize(("right", "has_slope"), [("sqrt(x)", False), ("I(x > 2)", False), ("x + I(x > 2)", True)])
def test_slopes_at_steps_and_cusps(unbalanced, right, has_slope):
    run = compare("linear", unbalanced.assign(x=unbalanced.x.round() - 1), formula=f"y ~ {right}", only="mle")
    expected = run.table.mle["beta[x]"] if has_slope else np.nan
    assert one(run, "effect(x)").mle == pytest.approx(expected, nan_ok=True)


def test_robust_advice_gives_robust_answers(unbalanced):
    rows = unbalanced.assign(y=unbalanced.y * np.where(unbalanced.a == "r", 6, 1))
    run = compare("linear", rows, formula="y ~ a")
    fit = smf.ols("y ~ a", rows).fit(cov_type="HC3", use_t=True)
    pair = run.ask("effect(a)").iloc[1]
    assert run.advice["quote"] == "robust"
    assert (pair.se, pair.p_value) == pytest.approx((fit.bse["a[T.r]"], fit.pvalues["a[T.r]"]))
    assert pair.cri_low == pytest.approx(run.table.bootstrap_low["beta[a[T.r]]"])
    assert "robust covariance" in pair.notes
    assert one(run, "terms").p_value == pytest.approx(fit.f_pvalue)
    assert "assumes the model" in one(run, "sigma").notes


def test_a_wrong_formula_is_answered_both_ways():
    x = np.linspace(-2, 2, 200)
    rows = pd.DataFrame({"x": x, "y": x + 0.25 * x**2 + np.random.default_rng(1).normal(size=200)})
    run = compare("linear", rows, formula="y ~ x", only="mle")
    row, expected = one(run, "effect(x)"), run.table.loc["beta[x]"]
    assert [check.undermines for check in run.checks.suspected] == ["mean"]
    assert run.advice["quote"] == "robust"
    assert (row.ci_low, row.robust_low) == pytest.approx((expected.ci_low, expected.robust_low))
    assert "quote the robust numbers" in row.notes


def test_a_term_with_more_coefficients_than_clusters_has_no_test(unbalanced):
    run = compare("linear", unbalanced, formula="y ~ bs(x, df=4) + b", cluster="a", only="mle")
    terms = run.ask("terms")
    assert terms.p_value.isna().tolist() == [True, False]
    assert terms.p_value[1] == pytest.approx(one(run, "effect(b)").p_value)


def test_separation_and_empty_cells_spare_the_other_answers():
    rows = pd.DataFrame({"g": np.repeat(list("abc"), 20), "y": [0] * 20 + [0, 1] * 10 + [1, 1, 1, 0] * 5})
    means = compare("logistic", rows, formula="y ~ g", only="mle").ask("means(g)")
    assert means.firth.tolist() == pytest.approx(np.array([0.5, 10.5, 15.5]) / 21)
    assert means.ci_low.tolist()[0] == pytest.approx(
        special.expit(special.logit(1 / 42) - 1.96 / np.sqrt(20 * 41 / 42**2)), rel=1e-3
    )
    nested = compare("linear", "demo:penguins", formula="body_mass_g ~ species * island", only="mle")
    assert nested.ask("means(species)").mle.isna().tolist() == [False, True, True]


def test_a_balanced_multilevel_design_has_the_exact_f_test():
    rng = np.random.default_rng(2)
    rows = pd.DataFrame({"g": np.repeat(np.arange(12), 4), "arm": np.repeat(list("abc"), 16)})
    rows["y"] = 2 * rng.normal(size=12)[rows.g] + rng.normal(size=48)
    run = compare("multilevel", rows, formula="y ~ arm + (1 | g)", only="mle")
    by_group = rows.groupby("g").y.mean().to_numpy().reshape(3, 4)
    assert one(run, "terms").p_value == pytest.approx(stats.f_oneway(*by_group).pvalue, rel=1e-4)
    ratio = 2 * (run.result["frequentist"]["log_likelihood"] - smf.ols("y ~ arm", rows).fit().llf)
    assert np.log(one(run, "tau = 0").p_value) == pytest.approx(np.log(stats.chi2.sf(ratio, 1) / 2), rel=1e-3)


def test_trials_answer_as_their_outcomes_do(budworms, dose_response):
    totals = budworms[budworms.dead == 1].assign(of=20)
    totals = pd.concat([totals.iloc[1:], totals.iloc[[0, 0]].assign(n=[1, 0], of=[15, 5])])  # one row, split in two
    run = compare("logistic", totals, formula="n ~ sex + log2(dose)", trials="of", only="mle")
    questions = ["effect(sex)", "means(sex)", "terms", "beta[Intercept] + 3 * beta[log2(dose)] = 0"]
    fields = ["mle", "ci_low", "p_value"]
    pd.testing.assert_frame_equal(run.ask(questions)[fields], dose_response.ask(questions)[fields], rtol=1e-4)
    fit = smf.glm("n + I(of - n) ~ sex + np.log2(dose)", totals, family=families.Binomial()).fit()
    summary = run.result["regression"]
    assert (summary["deviance"], summary["null_deviance"]) == pytest.approx((fit.deviance, fit.null_deviance))


def test_rates_are_standardised_to_all_the_exposure(unbalanced):
    rows = unbalanced.assign(k=np.random.default_rng(0).poisson(unbalanced.x * np.where(unbalanced.b == "u", 1, 2)))
    run = compare("poisson", rows, formula="k ~ a + b", exposure="x")
    fit, smaller = (
        smf.glm(formula, rows, family=families.Poisson(), exposure=rows.x).fit() for formula in ("k ~ a + b", "k ~ b")
    )
    means = run.ask("means(b)")
    expected = [fit.predict(rows.assign(b=level), exposure=rows.x).sum() / rows.x.sum() for level in "uv"]
    assert means.mle.tolist() == pytest.approx(expected)
    assert means["median"].tolist() == pytest.approx(expected, rel=0.02)
    terms, summary = run.ask("terms"), run.result["regression"]
    assert terms.statistic[0] == pytest.approx(smaller.deviance - fit.deviance)
    assert terms.log_bayes_factor[0] < 0 < terms.log_bayes_factor[1]
    assert (summary["deviance"], summary["null_deviance"]) == pytest.approx((fit.deviance, fit.null_deviance))


def test_softmax_answers_for_each_class(unbalanced):
    run = compare("softmax", unbalanced, formula="a ~ b")
    shares = pd.crosstab(unbalanced.b, unbalanced.a, normalize="index")
    effect = run.ask("effect(b)")
    assert effect.label.tolist() == ["v - u: p", "v - u: q", "v - u: r"]
    assert effect.mle.tolist() == pytest.approx(shares.diff().loc["v"].tolist())
    variances = (shares * (1 - shares)).div(unbalanced.b.value_counts(), axis=0).sum()
    assert effect.se.tolist() == pytest.approx(np.sqrt(variances).tolist())
    assert effect["median"].tolist() == pytest.approx(effect.mle.tolist(), abs=0.02)
    g_test = stats.chi2_contingency(pd.crosstab(unbalanced.b, unbalanced.a), lambda_="log-likelihood")
    assert one(run, "terms").p_value == pytest.approx(g_test.pvalue)
    assert run.result["labels"]["beta[q, b[T.v]]"] == "b: v vs u (q vs p)"
    reordered = compare("softmax", unbalanced, formula="a ~ b", levels="a=r,q,p")
    assert one(reordered, "terms").log_bayes_factor == pytest.approx(one(run, "terms").log_bayes_factor)


def test_a_tied_covariance_gives_the_anovas_tests(chicks, anova):
    run = compare("bayes-classifier", chicks, target="feed", columns="weight", covariance="tied", only="mle")
    pooled = one(anova, "beta[feed[T.meatmeal]] = 0").p_value
    assert one(run, "mu[meatmeal, weight] = mu[casein, weight]").p_value == pytest.approx(pooled)
    spread = one(run, "sqrt(cov[weight, weight]) = 50")
    assert (spread.ci_low, spread.p_value) == pytest.approx(
        anova.ask("sigma = 50")[["ci_low", "p_value"]].iloc[0].tolist()
    )
