"""Evidence as rows arrive. Every look must be what the report would have said of the rows so far."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from ppl_models.summaries.running_posteriors import OnLogOdds
from reports import InputError, compare
from reports.output import arrival_section
from reports.questions.arrival import series
from reports.questions.arrival.rules import Stop, Stops, first_stops
from reports.questions.arrival.stream import Stream
from reports.questions.expressions import Expression

IN_B_LESS_A = "p[b, yes] / (p[b, yes] + p[b, no]) - p[a, yes] / (p[a, yes] + p[a, no])"


@pytest.fixture(scope="module")
def trial():
    rng = np.random.default_rng(1)
    rows = pd.DataFrame({"arm": rng.choice(["a", "b"], 80, p=[0.7, 0.3])})
    is_b = rows.arm == "b"
    rows["y"] = 1e6 + rng.normal(size=80) + 0.5 * is_b
    rows["uneven"] = rng.normal(size=80) * np.where(is_b, 6, 1)
    rows["z"] = np.where(rng.random(80) < 0.2 + 0.25 * is_b, "yes", "no")
    rows["only_in_b"] = np.where(is_b, rows.z, "no")
    rows["is_rare"] = (rows.uneven.abs().rank() > 76).astype(int)
    rows["dose"] = np.where(is_b, 4, 1)
    rows["trials"] = rng.integers(5, 20, 80)
    rows["k"] = rng.binomial(rows.trials, 0.3)
    return rows


CASES = [
    ("normal", {"columns": ["y"]}, ["mu = 1000000", "mu > 1000000.1", "1000000 < mu < 1000000.3"]),
    ("normal", {"columns": ["y"], "prior": ["mu=Normal(1000000, 0.1)", "sigma=Gamma(100, 50)"]}, ["mu = 1000000"]),
    ("linear", {"formula": "y ~ arm"}, ["effect(arm)", "terms", "beta[arm[T.b]] = 0.1", "-2 * beta[arm[T.b]] < 0"]),
    ("linear", {"formula": "uneven ~ dose"}, ["beta[dose] = 0"]),
    ("linear", {"formula": "uneven ~ is_rare", "robust": True}, ["effect(is_rare)"]),
    ("logistic", {"formula": "z ~ arm"}, ["effect(arm)", "terms", "exp(beta[arm[T.b]]) = 2"]),
    ("logistic", {"formula": "only_in_b ~ 0 + arm"}, ["effect(arm)", "beta[arm[a]] = beta[arm[b]]"]),
    ("logistic", {"formula": "only_in_b ~ C(arm, Treatment('b'))"}, ["effect(arm)"]),
    ("logistic", {"formula": "only_in_b ~ dose"}, ["beta[dose] = 0"]),
    ("categorical", {"columns": ["z"]}, ["p[yes] = 0.3", "p[yes] = p[no]", "p[yes] < 0.3"]),
    ("categorical", {"columns": ["arm", "z"]}, [f"{IN_B_LESS_A} = 0.1", f"{IN_B_LESS_A} > 0.1"]),
    ("categorical", {"columns": ["arm"], "target": "z"}, ["effect(arm)", "p[b, yes] / p[a, yes] = 1"]),
    ("categorical", {"columns": ["arm"], "target": "k", "trials": "trials"}, ["p[b, yes] = p[a, yes]"]),
]


@pytest.mark.parametrize(("model", "options", "questions"), CASES)
def test_the_last_look_is_the_reports_answer_before_that_is_copied_in(trial, monkeypatch, model, options, questions):
    fitted = compare(model, trial, **options)
    if "uneven" in options.get("formula", ""):
        assert fitted.advice["quote"] == "robust"
    for question in questions:
        answer = fitted.ask(question).iloc[0]
        shown = fitted.as_rows_arrive(question).iloc[-1]
        with monkeypatch.context() as patch:
            patch.setattr(series, "_end_on_the_draws", lambda *_: None)
            computed = fitted.as_rows_arrive(question).iloc[-1]
        assert computed["rows"] == 80
        for field in answer[["ci_low", "ci_high", "p_value", "log_bayes_factor"]].dropna().index:
            assert computed[field] == pytest.approx(answer[field], rel=1e-9, abs=1e-3 if "bayes" in field else 1e-5)
        for field in answer[["median", "cri_low", "cri_high"]].dropna().index:
            assert shown[field] == answer[field]
            assert abs(computed[field] - answer[field]) < 0.1 * (answer.cri_high - answer.cri_low), (question, field)
        if "=" not in question and "effect" not in question and question != "terms":
            assert computed.probability == pytest.approx(answer.probability, abs=0.03)


def test_an_earlier_look_is_the_answer_from_the_rows_so_far(trial):
    table = compare("linear", trial, formula="y ~ arm", only="mle").as_rows_arrive("effect(arm)").set_index("n")
    for n in (20, 45):
        by_arm = trial[:n].groupby("arm").y
        test = stats.ttest_ind(by_arm.get_group("b"), by_arm.get_group("a"))
        assert table.loc[n, ["p_value", "ci_low", "ci_high"]].tolist() == pytest.approx(
            [test.pvalue, *test.confidence_interval()]
        )
    assert table.cri_low.isna().all()
    assert table.log_bayes_factor.isna().all()


def test_a_long_file_is_looked_at_a_few_times_and_at_its_end():
    tosses = pd.DataFrame({"side": np.random.default_rng(0).choice(["heads", "tails"], 20_000)})
    table = compare("categorical", tosses, only="mle").as_rows_arrive("p[heads] = 0.5")
    assert 150 < len(table) <= series.MOST_LOOKS
    assert table.n.iloc[-1] == 20_000
    for look in table.iloc[::25].itertuples():
        assert look.p_value == pytest.approx(stats.binomtest((tosses.side[: look.n] == "heads").sum(), look.n).pvalue)


@pytest.mark.parametrize("beta", [[(3, 9), (8, 4)], [(0.5, 12.5), (0.5, 30.5)], [(4000, 96000), (4100, 95900)]])
def test_the_grid_gives_the_posterior_of_a_difference_of_betas(beta):
    (a1, b1), (a2, b2) = beta
    second = special.betaincinv(a2, b2, (np.arange(20_000) + 0.5) / 20_000)
    posterior = OnLogOdds(np.array([[a1], [a2]]), np.array([[b1], [b2]]), quantity=np.subtract)
    for probability in (0.025, 0.5, 0.975):
        (quantile,) = posterior.quantile(probability)
        exact = special.betainc(a1, b1, (second + quantile).clip(0, 1)).mean()
        assert exact == pytest.approx(probability, abs=0.02 * probability**0.5 * (1 - probability) ** 0.5)
        assert posterior.below(quantile) == pytest.approx(exact, abs=0.01)


@pytest.mark.parametrize(
    ("change", "options", "reason"),
    [
        (lambda rows: rows.sort_values("arm"), {}, "sorted by arm"),
        (lambda rows: rows.sort_values("z"), {}, "sorted by their outcome"),
        (lambda rows: rows, {"counts": "trials"}, "--counts gives totals"),
        (lambda rows: rows, {"cluster": "k"}, "not independent"),
    ],
)
def test_an_order_with_no_meaning_gets_a_line_and_no_figure(trial, change, options, reason):
    fitted = compare("logistic", change(trial), formula="z ~ arm", ask=["effect(arm)"], only="mle", **options)
    section = arrival_section.section(fitted.run)
    assert not section["drawn"]
    assert reason in section["reasons"][0]
    with pytest.raises(InputError, match=reason):
        fitted.as_rows_arrive()


def test_a_default_prior_with_no_simple_form_gets_a_note_for_its_missing_band(trial):
    fitted = compare("logistic", trial.assign(other=5 - trial.dose), formula="z ~ 0 + dose + other")
    (found,) = series.series_of(["beta[dose] = beta[other]"], fitted.run)
    assert found.table.cri_low.isna().all()
    assert "no credible band" in found.notes[0]


def test_what_the_rows_cannot_estimate_is_not_followed(trial):
    rows = trial.assign(twice=2 * trial.dose, site=trial.arm + " site", country="here")
    options = {"formula": "k ~ 0 + dose + twice", "prior": ["beta=Normal(0, 1)"], "only": "mle"}
    assert not series.series_of(["beta[dose] = 0"], compare("linear", rows, **options).run)
    confounded = compare("categorical", rows, columns=["arm", "site", "country"], target="z", only="mle")
    assert not series.series_of(["effect(arm)"], confounded.run)
    with pytest.raises(InputError, match="no levels to compare"):
        confounded.ask("effect(country)")


def test_an_effect_that_averages_over_another_predictor_is_not_drawn_as_a_coefficient(trial):
    rows = trial.assign(a=(trial.arm == "a") * 1, b=(trial.index + 1) % 2)
    assert not series.series_of(["effect(a)"], compare("linear", rows, formula="k ~ a:b", only="mle").run)


def test_sorting_is_told_from_chance():
    def one_arm(outcomes):
        return Stream(np.ones((1, len(outcomes))), np.array([outcomes], dtype=float))

    assert one_arm([0] * 20 + [1] * 20 + [0] * 20).is_sorted_by_outcome  # the middle one of three levels
    assert one_arm(np.linspace(3, 1, 10)).is_sorted_by_outcome
    assert not one_arm([0] * 50 + [1]).is_sorted_by_outcome
    assert not one_arm([0] * 50).is_sorted_by_outcome
    in_turn = np.arange(40) % 2
    assert not Stream(np.array([in_turn, 1 - in_turn]), np.zeros((2, 40))).is_sorted_by_arm


def test_a_prior_on_another_coefficient_leaves_the_bayesian_side_out(trial):
    fitted = compare("linear", trial, formula="k ~ arm", prior=["beta[Intercept]=Normal(3, 1)"], ask=["effect(arm)"])
    (drawn,) = arrival_section.section(fitted.run)["drawn"]
    assert "your prior on beta[Intercept]" in drawn["notes"][0]
    assert fitted.as_rows_arrive()[["median", "log_bayes_factor"]].isna().all(axis=None)


def test_other_questions_are_not_followed(trial):
    adjusted = compare("linear", trial, formula="y ~ arm + trials", ask=["effect(arm)"], only="mle")
    assert arrival_section.section(adjusted.run) is None
    with pytest.raises(InputError, match="Try 'mu = "):
        compare("normal", trial, columns=["y"], only="mle").as_rows_arrive("sigma = 1")


def test_the_sentences_say_when_each_rule_first_stops():
    table = pd.DataFrame(
        {
            "n": [10, 20, 30],
            "p_value": [0.5, 0.01, 0.2],
            "median": 1.0,
            "cri_low": [-1, -1, 0.1],
            "cri_high": 2.0,
            "log_bayes_factor": np.log([1, 9, 0.05]),
        }
    )
    question = Expression("mu = 0", "mu", None, equals=0.0)
    stops = first_stops(series.Series(question, table, ()), 0.95)
    assert stops == Stops(Stop(20, False), Stop(30, True), Stop(None, False), Stop(30, True))
    assert arrival_section.sentences(question, stops, 0.95) == [
        "The p-value first falls under 0.05 at n = 20, but that does not last.",
        "The credible interval first excludes 0 at n = 30.",
        "The Bayes factor first reaches 10 to 1 for the hypothesis at n = 30.",
    ]


def test_the_page_of_an_ab_test_draws_it_unasked(trial):
    page = compare("categorical", trial, columns=["arm"], target="z", only="mle").page()
    assert 'data-name="evidence"' in page
    assert "p[b, yes] - p[a, yes] = 0" in page
