"""The stopping study, against values that are known without simulation."""

import shlex

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from mle_reference.hypotheses.repeated_looks import false_alarm_rate, pocock_level
from ppl_models.summaries.bayes_factors import DIFFERENCE_SCALE, of_cauchy_for_each
from reports import InputError, compare, load_study, study
from reports.cli import main
from reports.studies.kinds.stopping import Stopping
from reports.studies.source import Source
from reports.studies.study_request import StudyRequest


@pytest.fixture(scope="module")
def coin():
    tosses = pd.DataFrame({"side": ["heads", "tails"], "n": [33, 27]})
    return compare("categorical", tosses, columns=["side"], counts="n", ask=["p[heads] = 0.5"], only="mle")


@pytest.fixture(scope="module")
def two_arms():
    rows = pd.DataFrame({"arm": np.tile(["a", "b", "b"], 100), "y": np.random.default_rng(0).normal(50, 3, 300)})
    return Stopping(Source.open(compare("linear", rows, formula="y ~ arm", only="mle")), StudyRequest("stopping"))


@pytest.mark.parametrize(
    ("looks", "rate", "level"), [(1, 0.05, 0.05), (2, 0.083, 0.0294), (5, 0.142, 0.0158), (10, 0.193, 0.0106)]
)
def test_repeated_looks_have_armitages_false_alarms_and_pococks_levels(looks, rate, level):
    assert false_alarm_rate(0.05, looks) == pytest.approx(rate, abs=6e-4)
    assert pocock_level(0.05, looks) == pytest.approx(level, abs=1.5e-4)


def test_a_one_sided_test_at_half_the_level_has_half_the_false_alarms():
    assert false_alarm_rate(0.025, 5, is_two_sided=False) == pytest.approx(0.142 / 2, abs=5e-4)


def exact_chances(n, looks, p, stops):
    """The chance of ever stopping, and the mean tosses, by carrying the distribution of heads from look to look."""
    going, stopped, tosses = np.ones(1), 0.0, 0.0
    for size in range(n // looks, n + 1, n // looks):
        tosses += going.sum() * (n // looks)
        going = np.convolve(going, stats.binom.pmf(np.arange(n // looks + 1), n // looks, p))
        ends = np.array([stops(k, size) for k in range(size + 1)])
        stopped += going[ends].sum()
        going[ends] = 0
    return stopped, tosses


def test_a_coins_rules_do_as_exact_sums_say_and_the_study_reopens(coin, tmp_path):
    found = study("stopping", coin, looks=4, threshold=3, effect=0.2, replicates=600, workers=1, out=tmp_path)
    rules = {
        "p-at-end": lambda k, n: n == 60 and stats.binomtest(k, n).pvalue < 0.05,
        "p-any-look": lambda k, n: 2 * stats.binom.cdf(min(k, n - k), n, 0.5) < 0.05,
        "posterior": lambda k, n: abs(special.betainc(k + 1, n - k + 1, 0.5) - 0.5) > 0.475,
        "bayes-factor": lambda k, n: special.beta(k + 1, n - k + 1) * 2**n >= 3,
    }
    table = found.table.set_index("method")
    for method, stops in rules.items():
        row = table.loc[method]
        for p, share, size in ((0.5, "false_alarms", "size_if_null"), (0.7, "power", "size_if_effect")):
            chance, tosses = exact_chances(60, 4, p, stops)
            assert row[share] == pytest.approx(chance, abs=4 * np.sqrt(chance * (1 - chance) / 600))
            assert row[size] == pytest.approx(tosses, abs=4 * row[f"{size}_mcse"] + 1e-6)
    assert [curve["power"][-1] for curve in found.result["curves"]] == pytest.approx(table.power.tolist())
    assert load_study(tmp_path).result == found.result | {"files": ["study.json", "report.html"]}
    assert "4 looks in 60 observations" in (tmp_path / "report.html").read_text()


def many_replicates(design, value, looks, count):
    rng = np.random.default_rng(0)
    replicates = [design.simulated(value, looks, rng) for _ in range(count)]
    return type(replicates[0])(*np.concatenate(replicates, axis=-1))


@pytest.mark.parametrize(("looks", "armitage"), [(5, 0.142), (10, 0.193)])
def test_simulated_t_tests_have_armitages_false_alarms(two_arms, looks, armitage):
    totals = many_replicates(two_arms.design, 0, np.linspace(3000 / looks, 3000, looks), 4000)
    rejects = two_arms.design.hypothesis.pivot(totals).p_value(0).reshape(-1, looks) < 0.05
    assert rejects.any(axis=1).mean() == pytest.approx(armitage, abs=3 * np.sqrt(armitage * (1 - armitage) / 4000))


def test_the_default_effect_has_the_usual_power(two_arms):
    totals = many_replicates(two_arms.design, two_arms.value_with_effect, np.array([300.0]), 2000)
    assert (two_arms.design.hypothesis.pivot(totals).p_value(0) < 0.05).mean() == pytest.approx(0.8, abs=0.04)


@pytest.mark.parametrize("question", ["effect(arm)", "p[b, yes] / p[a, yes] > 1"])
def test_the_default_effect_on_a_rare_event_has_about_that_power_too(question):
    totals = pd.DataFrame({"arm": ["a", "b"], "won": [20, 45], "shown": [1000, 2000]})
    fitted = compare("categorical", totals, columns=["arm"], target="won", trials="shown", only="mle")
    found = study("stopping", fitted, ask=question, looks=1, replicates=300, workers=1)
    assert found.rows[0]["n"] == found.result["request"]["observations"] == 3000  # trials, and not the two rows
    assert found.table.set_index("method").power["p-at-end"] == pytest.approx(0.8, abs=0.08)


def test_a_bayes_factor_seldom_misleads_however_often_it_is_looked_at():
    """It reaches K with no effect at most 1/K of the time, and 1/K no more often with effects drawn from its prior."""
    rng, n = np.random.default_rng(0), np.arange(2, 41)
    for effects, sign in ((np.zeros((200, 1)), 1), (DIFFERENCE_SCALE * rng.standard_cauchy((200, 1)), -1)):
        x = effects + rng.standard_normal((200, 40))
        mean = x.cumsum(axis=1)[:, 1:] / n
        t = mean * np.sqrt(n * (n - 1) / ((x**2).cumsum(axis=1)[:, 1:] - n * mean**2))
        sizes = np.tile(n, 200)
        log_factors = of_cauchy_for_each(t.ravel(), DIFFERENCE_SCALE * np.sqrt(sizes), sizes - 1).reshape(t.shape)
        assert 0 < (sign * log_factors >= np.log(3)).any(axis=1).mean() < 1 / 3


def test_the_command_on_the_page_gives_the_same_study(tmp_path):
    first = study("stopping", "normal", ask="mu < 900", replicates=20, workers=1)
    assert first.result["request"]["stopping"]["effect"] < 0
    assert "bayes-factor" not in set(first.table.method)
    main([*shlex.split(first.command)[1:], "--workers", "1", "--out", str(tmp_path)])
    assert load_study(tmp_path).rows == first.rows


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"effect": 0.6}, "cannot be 1.1"),
        ({"effect": 0}, "other than 0"),
        ({"ask": "p[heads] > 0.5", "effect": -0.1}, "other sign"),
        ({"ask": "0.4 < p[heads] < 0.6"}, "tests one value"),
        ({"ask": "p[heads]"}, "needs a hypothesis"),
        ({"sizes": [10], "looks": 20}, "at least 20"),
        ({"threshold": 1}, "above 1"),
    ],
)
def test_a_study_that_cannot_be_run_is_refused(coin, options, message):
    with pytest.raises(InputError, match=message):
        study("stopping", coin, **options)


def test_other_kinds_do_not_take_its_options():
    with pytest.raises(InputError, match="--looks is for a stopping study"):
        study("coverage", "normal", looks=3)
