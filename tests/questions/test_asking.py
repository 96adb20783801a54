"""Asking: what is refused, saved runs, `check`, the terminal and the page."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import msgspec
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reports import InputError, compare, fitting, load
from reports.analysis.changes import find_changes
from reports.cli import main

FORMAT_1 = Path(__file__).parents[1] / "runs" / "format-1"


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("beta[sexM] > 0", "did you mean 'beta[sex[T.M]] > 0'?"),
        ("sex = 0", "did you mean 'beta[sex[T.M]] = 0'?"),
        ("efect(sex)", "did you mean 'effect(sex)'?"),
        ("means(doze)", "did you mean 'means(dose)'?"),
        ("term", "did you mean 'terms'?"),
        ("effect(sex) > 0", "did you mean 'effect(sex)'?"),
        ("ln(beta[Intercept])", "did you mean 'log(beta[Intercept])'?"),
        ("beta[Intercept] != 0", "did you mean 'beta[Intercept] = 0'"),
        ("beta[Intercept] = 0,5", "decimals with a point"),
        ("exp(beta[Intercept]) = -1", "can never be -1"),
        ("1 < beta[Intercept] < 0", "Nothing lies between"),
        ("beta[Intercept] - beta[Intercept]", "does not depend"),
        ("beta[Intercept] +", "Cannot read"),
        ("9^9^9^9 * beta[Intercept]", "Cannot read"),
        ("__import__('os')", "no function"),
        ("(" * 1000, "at most 300"),
        (" ", "from 1 to"),
    ],
)
def test_a_bad_question_is_refused_before_any_fit(budworms, monkeypatch, question, words):
    monkeypatch.setattr(fitting, "fit_both", None)
    with pytest.raises(InputError) as refusal:
        compare("logistic", budworms, formula="dead ~ sex + log2(dose)", counts="n", ask=question)
    assert words in str(refusal.value)


ATOMS = st.sampled_from(["sigma", "beta[Intercept]", "log(beta[feed[T.sunflower]])", "abs(sigma)", "0", "2", "1e300"])
SIGNS = st.sampled_from([*"+-*/^=<>()[]"])


@given(ATOMS, st.lists(st.tuples(SIGNS, ATOMS).map(" ".join), max_size=3))
def test_any_text_is_answered_or_refused(anova, first, rest):
    with suppress(InputError):
        assert len(anova.ask(" ".join([first, *rest]))) == 1


def test_labels_may_hold_any_text():
    rows = pd.DataFrame({"x": ["a]b", "< 5", "1 = 2", "c [d"] * 5 + ["< 5"]})
    run = compare("categorical", rows, columns="x", only="mle")
    assert run.ask("p[< 5] − p[a]b] + p[1 = 2] / P[c[d] ≥ 0").mle.item() == pytest.approx(1 + 1 / 21)


def test_a_saved_run_answers_as_the_fit_did(anova, tmp_path, capsys):
    anova.save(tmp_path)
    pd.testing.assert_frame_equal(load(tmp_path).ask("terms", "means(feed)", "effect(feed)"), anova.ask())
    assert main(["ask", str(tmp_path), "-beta[Intercept]/2", "terms", "--json"]) == 0
    halved, terms = json.loads(capsys.readouterr().out)["answers"]
    assert (halved["question"], halved["mle"]) == ("-beta[Intercept]/2", pytest.approx(-161.791667))
    assert terms == anova.result["answers"][0]
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.index('id="answers"') < page.index('id="estimates"')
    for words in (">feed: linseed vs casein</td>", "F(5, 65) = 15.36", "R² = 0.542", "soybean: 14"):
        assert words in page
    assert "beta[feed[T.linseed]]" in anova.table.index


def test_format_1_is_asked_without_pymc():
    program = (
        "import sys; from reports.cli import main; "
        f"main(['ask', {str(FORMAT_1)!r}, 'terms', 'effect(sex)', 'sigma = 300']); "
        "print([name for name in ('pymc', 'matplotlib', 'scipy.stats') if name in sys.modules])"
    )
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert "male - female" in printed
    assert printed.endswith("[]\n")


def test_the_terminal_has_tests_beside_the_estimates(dose_response):
    header, _, _, sex, *_ = (text := repr(dose_response)).splitlines()[2:]
    assert header.split()[-2:] == ["P(>", "0)"]
    assert "0.0014" in sex
    for words in ("χ²(1) = 10.23", "Deviance 213.2", "F: 120, M: 120"):
        assert words in text


def test_labels_say_what_a_coefficient_compares(unbalanced):
    labels = compare("logistic", unbalanced, formula="z ~ b * x + C(a, Sum)", only="mle").result["labels"]
    assert labels["beta[x]"] == "x (at b = u)"
    assert labels["beta[b[T.v]:x]"] == "(b: v vs u) × x"
    assert labels["odds ratio[b[T.v] | x = 0]"] == "odds ratio for b: v vs u (at x = 0)"
    assert "a: p vs the average" in labels.values()


def test_check_watches_the_answers(chicks, anova):
    old = anova.run.result
    again = compare("linear", chicks, formula="weight ~ feed", ask=old.request.ask, seed=2).run.result
    assert find_changes(old, again) == []
    for position, field, change in [(0, "log_bayes_factor", 0.1), (1, "median", 5), (9, "p_adjusted", 0.001)]:
        answers = list(old.answers)
        answers[position] = msgspec.structs.replace(
            answers[position], **{field: getattr(answers[position], field) + change}
        )
        (found,) = find_changes(old, msgspec.structs.replace(old, answers=answers))
        assert found.field == field
