"""The advice on data whose faults are known, and that every output gives the same."""

import json
import shutil
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from markupsafe import escape

from reports import InputError, compare, load
from reports.analysis.changes import find_changes
from reports.analysis.conflict import conflict_finding
from reports.analysis.optima import optima_finding
from reports.cli import main
from reports.core.results import Advice, Result
from reports.output.headline import headline

RNG = np.random.default_rng(0)
N = 240
X, NOISE = RNG.normal(size=(2, N))
SCHOOL = np.arange(N) // 8
FRAME = pd.DataFrame({"x": X, "school": SCHOOL, "sound": X + NOISE, "fanned": X + np.exp(0.6 * X) * NOISE})
FRAME["grouped"] = X + NOISE + RNG.normal(size=30)[SCHOOL]
FRAME["won"] = X + RNG.logistic(size=N) > 0


def codes(comparison):
    return {finding["code"] for finding in comparison.findings}


@pytest.fixture(scope="module")
def fanned():
    return compare("linear", FRAME, formula="fanned ~ x")


def test_a_sound_fit_needs_no_remedy_unless_asked():
    formula = "body_mass_g ~ bill_length_mm + sex"
    plain, asked = (compare("linear", "demo:gentoo", formula=formula, robust=robust) for robust in (False, True))
    assert plain.advice["quote"] == asked.advice["quote"] == "either"
    assert not plain.findings
    assert plain.table["robust_se"].isna().all()
    assert "95% Bayesian bootstrap" in str(asked)


def test_unequal_spread_gets_both_remedies(fanned):
    assert (fanned.verdict, fanned.advice["quote"]) == ("agree", "robust")
    assert "misfit" in codes(fanned)
    peer = smf.ols("fanned ~ x", FRAME).fit(cov_type="HC3", use_t=True)
    row = fanned.table.loc["beta[x]"]
    assert [row.robust_low, row.robust_high] == pytest.approx(peer.conf_int().loc["x"].tolist())
    assert [row.bootstrap_low, row.bootstrap_high] == pytest.approx([row.robust_low, row.robust_high], abs=row.se)


def test_every_output_gives_the_same_advice(fanned, tmp_path, capsys):
    FRAME.to_csv(tmp_path / "d.csv", index=False)
    folder = tmp_path / "run"
    assert main(["fit", "linear", str(tmp_path / "d.csv"), "--formula", "fanned ~ x", "--out", str(folder)]) == 0
    assert json.loads((folder / "result.json").read_text(encoding="utf-8"))["advice"] == fanned.advice
    for words in (fanned.advice["reason"], fanned.misfit, "Advice: quote the robust intervals"):
        assert words in str(fanned)
        assert words in str(load(folder))
        for piece in words.split("beta[x]"):  # the page has labels of its own for the parameters
            assert escape(piece) in fanned._repr_html_()
            assert escape(piece) in (folder / "report.html").read_text(encoding="utf-8")
    assert fanned.advice["reason"] in capsys.readouterr().out


def test_misfit_with_no_remedy_leaves_no_interval_to_quote():
    assert compare("normal", FRAME.assign(y=np.exp(0.5 * X)), columns=["y"], only="mle").advice["quote"] == "neither"


def test_clusters_are_read_saved_and_left_out_of_the_dot(tmp_path, monkeypatch):
    monkeypatch.setattr("reports.output.report.render", lambda *_: "")
    frame = FRAME[["grouped", "x"]].assign(school=[f"s{k}" for k in SCHOOL])
    frame.loc[0, "school"] = None
    run = load(compare("linear", frame, formula="grouped ~ .", cluster="School", only="mle").save(tmp_path))
    assert run.advice["quote"] == "robust"
    assert [run.result["robust"][name] for name in ("df", "clusters", "draws")] == [29, 30, None]
    assert run.result["rows"]["used"] == N - 1
    row = run.table.loc["beta[Intercept]"]
    assert row.robust_se > 1.5 * row.se
    assert run.run.model.sandwich(run.mle, run.run.origin.clusters).se[0] == pytest.approx(row.robust_se)


def test_a_cluster_may_be_a_predictor_but_not_the_only_one():
    run = compare("linear", FRAME, formula="grouped ~ school", cluster="school", only="mle")
    assert list(run.table.index) == ["beta[Intercept]", "beta[school]", "sigma"]
    with pytest.raises(InputError, match="two or more"):
        compare("linear", FRAME.assign(school=1), formula="grouped ~ x", cluster="school", only="mle")


def test_odds_ratios_get_the_robust_ends():
    run = compare("logistic", FRAME, formula="won ~ x", cluster="school")
    (ratio,) = run.result["derived"]
    for end in ("robust_low", "robust_high", "bootstrap_low", "bootstrap_high"):
        assert ratio[end] == pytest.approx(np.exp(run.table.loc["beta[x]", end]))


def test_a_rare_noisy_group_in_a_long_table():
    rng = np.random.default_rng(0)
    rare = np.arange(60_000) < 40
    frame = pd.DataFrame({"rare": rare, "y": rng.normal(size=len(rare)) * np.where(rare, 2, 1)})
    assert compare("linear", frame, formula="y ~ rare", only="mle").advice["quote"] == "robust"


def test_separation_puts_firth_first():
    run = compare("logistic", FRAME[:30].assign(y=X[:30] > 0), formula="y ~ x")
    assert (run.verdict, run.advice["quote"]) == ("no-mle", "firth")
    assert run.result["derived"][0]["firth"] == pytest.approx(np.exp(run.table.loc["beta[x]", "firth"]))


def test_neyman_and_scotts_pairs():
    pairs = FRAME[:80].assign(pair=[f"p{i // 2}" for i in range(80)])
    words = " ".join(headline(compare("linear", pairs, formula="sound ~ pair", only="mle").run.result))
    assert "The MLE of sigma" in words
    assert "outside its own confidence interval" in words


@pytest.mark.parametrize(
    ("p_value", "odds", "says"),
    [(0.001, 1 / 39, "39 to 1 for it"), (0.2, 15, "15 to 1 against"), (0.001, 39, None), (0.04, 0.8, None)],
)
def test_tests_that_point_opposite_ways(p_value, odds, says):
    finding = conflict_finding("independence", p_value, np.log(odds), 0.95)
    assert says in finding.message if says else finding is None


def test_a_valley_tells_another_optimum_from_a_pull():
    frame = pd.DataFrame({"v": np.repeat([0, 10, 21], N // 3) + NOISE})
    run = compare("gaussian-mixture", frame, columns=["v"], components=2, only="mle").run
    result = msgspec.structs.replace(run.result, verdict="differ")

    def finding_with_the_posterior_at(point):
        chains = {name: value[None, None] for name, value in point.items()}
        return optima_finding(type(run)(result, run.mle, {}, chains, run.model, run.origin, {}), None)

    assert finding_with_the_posterior_at(run.mle | {"cov": 3 * run.mle["cov"]}) is None
    other = {"weight": np.array([1, 2]) / 3, "mu": np.array([[0], [15.5]]), "cov": np.array([[[1]], [[31.0]]])}
    assert "valley" in finding_with_the_posterior_at(other).message


def test_check_ignores_what_chance_or_age_explains(fanned):
    result = fanned.run.result
    by_another_seed = msgspec.structs.replace(result, findings=[], advice=Advice("either", ""), robust=None)
    released = msgspec.structs.replace(by_another_seed, advice=None)
    assert not find_changes(by_another_seed, result)
    assert not find_changes(released, result)
    assert not find_changes(result, compare("linear", FRAME, formula="fanned ~ x", seed=2).run.result)


def test_check_sees_a_changed_rule_or_robust_interval(fanned):
    result = fanned.run.result
    (change,) = find_changes(msgspec.structs.replace(result, advice=Advice("either", "")), result)
    assert (change.name, change.old, change.new) == ("advice", "either", "robust")
    for field in ("robust_low", "bootstrap_low"):
        saved = result.to_json()
        saved["parameters"][1][field] -= saved["parameters"][1]["robust_se"]
        assert [change.field for change in find_changes(Result.from_json(saved), result)] == [field]


def test_a_released_run_is_advised_when_it_is_loaded(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "runs" / "format-1", tmp_path / "run")
    run = load(folder)
    assert run.advice["quote"] == "either"
    assert "Advice: quote either interval" in str(run)
    assert "Advice: quote either interval" in run.page()


def test_the_advice_says_when_clusters_make_an_interval_narrower():
    within = np.tile([-1, 1], N // 2)
    table = FRAME.assign(within=within, y=0.3 * within + NOISE + 5 * X[SCHOOL])
    reason = compare("linear", table, formula="y ~ 0 + within", cluster="school", only="mle").advice["reason"]
    assert "some are much smaller" in reason
    assert "excludes zero for beta[within]" in reason


def test_an_influential_row_does_not_hide_a_misfit():
    table = FRAME.assign(y=FRAME.grouped + 2 * X**2 + 60 * (np.arange(N) == 5))
    fit = compare("multilevel", table, formula="y ~ x + (1 | school)", only="mle")
    assert {"influential-rows", "misfit"} <= codes(fit)
    assert "with and without" in fit.advice["reason"]
    assert "--cluster school" in fit.advice["reason"]
