import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.misfit_cases import FITTING, MISFITTING, two_groups, wide_classes
from benchmarks.misfit_power import checks_of
from reports import compare
from reports.checks.rows import MOST_ROWS
from reports.checks.statistic import CALIBRATION, DEPENDENCE, Statistic
from reports.checks.verdicts import ALARM, HINT, judge


def checked(model, frame, **options):
    return compare(model, pd.DataFrame(frame), only="mle", **options).checks


def test_data_from_the_model_raise_no_more_alarms_than_the_stated_rate():
    cases = [case for name, case in FITTING.items() if "60 features" not in name]
    found = sum(bool(checks_of(case, 100, seed).failed) for case in cases for seed in range(4))
    assert found <= stats.binom.ppf(0.999, 4 * len(cases), ALARM)


@pytest.mark.parametrize("name", MISFITTING)
def test_plain_misfit_is_found_and_named(name):
    case, aspects = MISFITTING[name]
    assert checks_of(case, 1000, seed=0).failed[0].aspect in aspects


@pytest.mark.parametrize("rows", [100, 2 * MOST_ROWS])
def test_the_checks_do_not_change_with_the_seed(rows):
    _, columns, options = FITTING["linear"](np.random.default_rng(0), rows)
    first, second = (checked("linear", columns, seed=seed, **options).checks for seed in (1, 2))
    assert first
    assert first == second


def test_only_a_p_value_near_a_threshold_gets_more_sets():
    found = [checks_of(FITTING["linear"], 100, seed) for seed in range(60)]
    far = {checks.sets for checks in found if checks.checks[0].p_value > 0.2}
    near = {checks.sets for checks in found if abs(checks.checks[0].p_value - HINT) < 0.01}
    assert (far, near) == ({399}, {1999})


def test_the_adjustment_holds_its_level_whatever_the_statistics_tails():
    """Each set takes its turn as the real one, so the share of alarms is exact."""
    rng = np.random.default_rng(0)
    many, one = rng.standard_t(2, (10, 100)), rng.normal(size=100)
    alarms = 0
    for turn in range(100):
        statistics = [Statistic("pair", DEPENDENCE, np.roll(values, turn), "high") for values in many]
        statistics.append(Statistic("y", CALIBRATION, np.roll(one, turn), "high", "low"))
        alarms += any(check.failed for check in judge(statistics))
    assert alarms == 100 * ALARM


def test_hundreds_of_wild_statistics_do_not_drown_one_that_matters():
    rng = np.random.default_rng(0)
    statistics = [Statistic("pair", DEPENDENCE, rng.standard_t(2, 200), "high") for _ in range(277)]
    statistics.append(Statistic("y", CALIBRATION, np.r_[7.7, rng.normal(size=199)], "high"))
    assert [check.subject for check in judge(statistics) if check.failed] == ["y"]


def test_an_overconfident_naive_bayes_is_called_so():
    assert "calibration" in {check.aspect for check in checks_of(wide_classes(24, shared=0.3), 300, seed=0).failed}


def test_the_columns_of_a_wide_table_are_chosen_by_evidence():
    (check,) = checks_of(wide_classes(120, last_pair=0.9), 200, seed=0).failed[:1]
    assert check.subject == "x118 and x119 within a class"


@pytest.mark.parametrize(
    ("mean", "symptom"),
    [
        (lambda x, g: x + 2 * g * x, "has slopes in x that are not parallel, but change with g"),
        (lambda x, g: x + x**2, "bends away from the fit against x"),
    ],
)
def test_slopes_that_are_not_parallel_are_told_from_a_bend(mean, symptom):
    checks = checks_of(two_groups("linear", lambda rng, x, g: rng.normal(mean(x, g))), 1000, seed=0)
    assert [check.symptom for check in checks.failed if check.undermines == "mean"] == [symptom]


def test_an_unequal_spread_undermines_no_more_than_the_standard_errors():
    case, _ = MISFITTING["linear, with sd √(1 + x²)"]
    failed = checks_of(case, 2000, seed=0).failed
    assert failed[0].undermines == "standard errors"
    assert any("beta[x]" in check.symptom for check in failed)


def test_a_rare_levels_spread_is_seen_in_a_large_table():
    """A plain random 2,000 of these rows would hold about six of the level's."""
    case = two_groups("linear", lambda rng, x, g: rng.normal(x, 1 + 0.5 * g), share=0.003)
    assert checks_of(case, 60_000, seed=0).failed[0].undermines == "standard errors"


def test_a_fine_rounding_is_no_misfit_but_a_five_point_scale_is():
    x = np.random.default_rng(0).normal(size=2000)
    assert not checked("normal", {"x": np.round(5 * x)}, columns=["x"]).failed
    assert "shape" in {check.aspect for check in checked("normal", {"x": x.round().clip(-2, 2)}, columns=["x"]).failed}


def test_only_what_could_fail_is_checked():
    rng = np.random.default_rng(0)
    a, b, x = rng.integers(2, size=200), rng.integers(3, size=200), rng.normal(size=200)
    frame = {"a": a, "b": b, "x": x, "y": rng.random(200) < 0.2 + 0.2 * a + 0.2 * b}
    expected = {
        "y ~ 1": set(),
        "y ~ C(b)": set(),
        "y ~ a * C(b)": set(),
        "y ~ a + C(b)": {"interaction"},
        "y ~ poly(x, 2)": {"curvature"},
        "y ~ a + x": {"curvature", "interaction"},
    }
    for formula, aspects in expected.items():
        assert {check.aspect for check in checked("logistic", frame, formula=formula).checks} == aspects, formula
    page = compare("categorical", pd.DataFrame(frame), columns=["a", "b"], only="mle").page()
    assert "No check could fail" in page
    assert "No misfit was found" not in page


def test_neither_the_order_of_the_rows_nor_their_grouping_matters():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.integers(6, size=300), "y": rng.integers(9, size=300)})
    counted = frame.value_counts().reset_index(name="n")
    checks = checked("linear", frame, formula="y ~ x").checks
    grouped = checked("linear", counted, formula="y ~ x", counts="n").checks
    assert [check.p_value for check in grouped] == [check.p_value for check in checks]


def test_each_unit_of_a_count_is_a_row():
    (x,) = checked("normal", {"x": [1.0, 2.0, 5.0], "n": [3, 1, 2]}, columns=["x"], counts="n").real
    assert x.tolist() == [1, 1, 1, 2, 5, 5]


def test_huge_counts_are_subsampled_in_proportion():
    (x,) = checked("normal", {"x": [0.0, 1.0], "n": [3 * 10**9, 10**9]}, columns=["x"], counts="n").real
    assert len(x) == MOST_ROWS
    assert stats.binomtest(int(x.sum()), len(x), 0.25).pvalue > 0.001


def test_given_class_probabilities_are_not_taken_for_misfit():
    _, columns, options = FITTING["naive-bayes"](np.random.default_rng(0), 300)
    given = checked("naive-bayes", columns, class_prior=["0.95", "0.05"], **options)
    assert given.checks == checked("naive-bayes", columns, **options).checks


def test_a_prior_at_odds_with_the_data_is_not_taken_for_misfit():
    _, columns, options = FITTING["normal"](np.random.default_rng(0), 100)
    both = compare("normal", pd.DataFrame(columns), prior={"mu": "Normal(5, 0.1)"}, **options)
    assert both.checks.checks == checked("normal", columns, **options).checks


def test_checks_do_not_depend_on_units():
    case, _ = MISFITTING["linear, on a curve"]
    _, columns, options = case(np.random.default_rng(0), 100)
    frame = pd.DataFrame(columns)
    moved = frame.assign(x=frame.x * 1e3 + 1e9, y=frame.y * 1e-20)
    before, after = ({c.aspect: c.z for c in checked("linear", f, **options).checks} for f in (frame, moved))
    assert after == pytest.approx(before, abs=1e-3)
