from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from reports import Comparison, InputError, cli, compare
from reports.analysis import loo
from reports.core.results import Result
from reports.output.rank_sentences import conclusion
from reports.ranking import rank


def mle(name, frame, **options):
    return compare(name, frame, only="mle", **options)


def test_formulas_by_all_three_criteria(table):
    formulas = ["y ~ z", "y ~ z + log(x)"]
    runs = [compare("linear", table, formula=formula) for formula in formulas]
    ranked = rank(runs)
    assert list(ranked.index) == ["run 2", "run 1"]
    small, large = (smf.ols(formula.replace("log", "np.log"), table).fit() for formula in formulas)
    expected = [small.aic - large.aic, small.bic - large.bic, runs[0].loo["looic"] - runs[1].loo["looic"]]
    assert ranked.loc["run 1", ["d_aic", "d_bic", "d_looic"]].tolist() == pytest.approx(expected)
    gaps = loo.pointwise(runs[0].run).elpd - loo.pointwise(runs[1].run).elpd
    assert ranked.loc["run 1", "d_looic_se"] == pytest.approx(2 * np.sqrt(len(gaps)) * gaps.std(ddof=1))
    assert [sentence[:15] for sentence in conclusion(ranked)] == [f"{c} picks run 2" for c in ("AIC", "BIC", "LOO")]

    shuffled = rank([runs[1], compare("linear", table[::-1], formula=formulas[0])])
    assert shuffled["d_looic_se"].isna().all()
    assert "no standard error" in conclusion(shuffled)[-1]

    doubted = rank(
        [runs[0], Comparison(replace(runs[1].run, result=Result.from_json(runs[1].result | {"verdict": "unreliable"})))]
    )
    assert doubted.loc["run 2", "status"] == "unreliable posterior"
    assert "LOO picks none" in conclusion(doubted)[2]


@pytest.mark.parametrize("seed", range(4))
def test_one_component_for_a_normal_sample(seed):
    frame = pd.DataFrame({"x": np.random.default_rng(seed).normal(size=200)})
    ranked = rank([mle("gaussian-mixture", frame, columns=["x"], components=k) for k in (3, 2, 1)])
    assert ranked.index[0] == "run 3"


@pytest.mark.parametrize(("gap", "preferred"), [(5, True), (7, False)])
def test_bic_settles_a_disagreement_that_loo_leaves_open(gap, preferred):
    columns = {"d_aic": [3, 0], "d_bic": [0, 4], "d_looic": [gap, 0], "d_looic_se": [3, np.nan], "status": ""}
    last = conclusion(pd.DataFrame(columns, index=["one", "two"]))[-1]
    assert last.startswith("The criteria disagree")
    assert ("Prefer BIC's pick, one" in last) == preferred


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("normal", {"columns": ["y"]}), ("linear", {"formula": "y ~ 1"})),
        (("linear", {"formula": "log(x) ~ z"}), ("linear", {"formula": "np.log(x) ~ z"})),
        (("logistic", {"formula": "won ~ 1", "event": "0"}), ("categorical", {"columns": ["won"]})),
        (("naive-bayes", {"columns": ["z"], "target": "g"}), ("bayes-classifier", {"columns": ["z"], "target": "g"})),
        (("mvnormal", {"columns": ["y", "z"]}), ("gaussian-mixture", {"columns": ["z", "y"], "components": 1})),
    ],
)
def test_one_likelihood_under_two_names_ties(table, first, second):
    ranked = rank([mle(name, table, **options) for name, options in (first, second)])
    assert conclusion(ranked)[0].startswith("AIC is a tie")
    assert ranked["d_aic"].tolist() == pytest.approx([0, 0], abs=1e-6)


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        (("linear", {"formula": "x ~ z"}), ("linear", {"formula": "log(x) ~ z"}), "same scale"),
        (("linear", {"formula": "won ~ z"}), ("logistic", {"formula": "won ~ z"}), "density"),
        (("mvnormal", {"columns": ["k", "z"]}), ("naive-bayes", {"columns": ["z"], "target": "k"}), "density"),
        (("logistic", {"formula": "won ~ z"}), ("naive-bayes", {"columns": ["z"], "target": "won"}), "more columns"),
        (("normal", {"columns": ["y"]}), ("normal", {"columns": ["y"], "counts": "k"}), "other rows"),
    ],
)
def test_likelihoods_of_other_things_are_refused(table, first, second, cause):
    with pytest.raises(InputError, match=cause):
        rank([mle(name, table, **options) for name, options in (first, second)])


def test_other_rows_with_the_same_outcomes_are_refused(table):
    a, b = table.index[table.won == 1][:2]
    table.loc[a, "x"] = table.loc[b, "z"] = np.nan
    with pytest.raises(InputError, match="missing values dropped different rows"):
        rank([mle("logistic", table, formula=formula) for formula in ("won ~ x", "won ~ z")])


def test_counts_are_the_same_rows_as_their_expansion(table):
    long = table.loc[table.index.repeat(table.k)]
    ranked = rank([mle("linear", table, formula="y ~ z", counts="k"), mle("linear", long, formula="y ~ z")])
    assert ranked["d_bic"].tolist() == pytest.approx([0, 0], abs=1e-6)


def test_the_command_shows_what_is_missing(table, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, formula in {"[red]": "split ~ z", "y": "split ~ y", "none": "split ~ 1"}.items():
        mle("logistic", table, formula=formula, out=name)
    assert cli.main(["rank", "[red]", "y", "none"]) == 0
    text = capsys.readouterr().out
    assert "(no MLE: AIC and BIC use the likelihood's supremum, no posterior)" in text
    assert "BIC picks [red]," in text
    assert [cli.main(["rank", *runs]) for runs in (["y"], ["y", "y"], ["y", "absent"])] == [2, 2, 2]


def test_a_quasi_separated_run_is_ranked_by_its_supremum(table):
    table.loc[table.g == "c", "won"] = 1
    ranked = rank([mle("logistic", table, formula=formula) for formula in ("won ~ 1", "won ~ g")])
    rest = smf.logit("won ~ g", table[table.g != "c"]).fit(disp=False)
    assert ranked.index[0] == "run 2"
    assert ranked.loc["run 2", "aic"] == pytest.approx(2 * 3 - 2 * rest.llf)


def test_runs_that_differ_only_in_priors_are_told_apart(table):
    options = ({}, {"priors": "flat"}, {"prior": ["mu=Flat()"]})
    ranked = rank([mle("normal", table, columns=["y"], **some) for some in options])
    expected = ["y, with the default --priors and --prior", "y, with --priors flat", "y, with --prior 'mu=Flat()'"]
    assert ranked["subject"].tolist() == expected
