"""Coverage studies against exact results. Every comparison allows four Monte Carlo errors."""

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from scipy import stats

from reports import InputError, compare, study
from reports.core.catalogue import MODELS
from reports.studies.conclusions import coverage_conclusion, coverage_summary
from reports.studies.kinds.coverage import performance
from reports.studies.plots.coverage_plots import figures
from reports.studies.records.classifiers_records import ClassifierRow
from reports.studies.row_text import as_table
from reports.studies.source import Source

SAMPLE = pd.DataFrame({"x": [3.1, 4.7, 2.2, 5.9, 4.0, 6.3, 3.6]})


def rows_of(source, n, replicates):
    table = study("coverage", source, truth="fitted", sizes=n, replicates=replicates, workers=1).table
    return table.set_index(["parameter", "method"])


def assert_covers(row, expected):
    assert row.failures == 0
    assert row.coverage == pytest.approx(expected, abs=4 * np.sqrt(expected * (1 - expected) / row.replicates))


@pytest.fixture(scope="module")
def normal_rows():
    return rows_of(compare("normal", SAMPLE, columns="x", priors="jeffreys", only="mle"), 5, 800)


def test_t_and_chi_square_intervals_cover_and_wald_does_not(normal_rows):
    assert_covers(normal_rows.loc["mu", "mle"], 0.95)
    assert_covers(normal_rows.loc["sigma", "mle"], 0.95)
    assert_covers(normal_rows.loc["mu", "wald"], 1 - 2 * stats.t.sf(stats.norm.ppf(0.975), df=4))


@pytest.mark.parametrize("parameter", ["mu", "sigma"])
def test_few_draws_do_not_bias_coverage(normal_rows, parameter):
    """Under Jeffreys' prior the exact credible interval is the confidence interval, replicate by replicate."""
    sampled, exact = normal_rows.loc[parameter, "posterior"], normal_rows.loc[parameter, "mle"]
    assert sampled.failures == 0
    disagreement = 2 * np.sqrt(0.025 * 0.975 / 100)  # at most this, on average, at the least effective sample size
    assert sampled.coverage == pytest.approx(exact.coverage, abs=4 * np.sqrt(disagreement / sampled.replicates))
    assert sampled.width == pytest.approx(exact.width, abs=4 * exact.width_mcse)


def test_gamma_interval_covers_and_the_rate_has_its_known_bias():
    rows, rate = rows_of(compare("exponential", SAMPLE, columns="x", only="mle"), 6, 400), 1 / SAMPLE.x.mean()
    row = rows.loc["rate", "mle"]
    assert_covers(row, 0.95)
    assert row.bias == pytest.approx(rate / (6 - 1), abs=4 * row.bias_mcse)


def test_variance_is_biased_by_sigma_squared_over_n():
    row = rows_of(compare("mvnormal", SAMPLE, columns="x", only="mle"), 3, 200).loc["cov[x, x]", "mle"]
    assert row.bias == pytest.approx(-SAMPLE.x.var(ddof=0) / 3, abs=4 * row.bias_mcse)
    assert row.bias < -4 * row.bias_mcse


def test_binomial_coverages_match_enumeration():
    n, p, counted = 12, 0.22, pd.DataFrame({"y": ["no", "yes"], "count": [78, 22]})
    rows = rows_of(compare("categorical", counted, columns="y", counts="count", priors="jeffreys", only="mle"), n, 800)
    k = np.arange(n + 1)
    margin = stats.norm.ppf(0.975) * np.sqrt(k / n * (1 - k / n) / n)
    ends = {
        "wald": (k / n - margin, k / n + margin),
        "mle": np.transpose([stats.binomtest(hits, n).proportion_ci(method="wilson") for hits in k]),
        "posterior": stats.beta.interval(0.95, k + 0.5, n - k + 0.5),
    }
    for method, (low, high) in ends.items():
        assert_covers(rows.loc["p[yes]", method], stats.binom.pmf(k, n, p) @ ((low <= p) & (p <= high)))


@pytest.mark.parametrize("name", MODELS)
def test_every_model_recovers_its_truth_from_many_rows(name):
    """Also shows that a mixture's components are matched to the true ones."""
    rows = study("coverage", name, truth="fitted", sizes=2000, replicates=2, workers=1).table
    assert {"mle", "wald", "map", "posterior"} <= set(rows.method)
    assert not rows.failures.any()
    widths = rows[rows.method == "posterior"].set_index("parameter").width
    assert (rows.rmse < 1.5 * widths[rows.parameter].to_numpy()).all()  # six posterior standard deviations


def test_failures_are_counted_for_each_method_and_the_gap_shrinks():
    found = study("coverage", "logistic", sizes=[12, 1000], replicates=4, workers=1)  # 12 rows are slow to sample
    failures = found.table.groupby(["n", "method"]).failures.max()
    assert failures[12, "mle"] > failures[12, "posterior"]
    assert not study("coverage", "logistic", sizes=1000, replicates=20, workers=1).table.failures.any()
    assert "no MLE" in found.conclusion
    small, large = study("coverage", "normal", truth="fitted", sizes=[8, 800], replicates=10, workers=1).result["gaps"]
    assert large["gap"] < small["gap"] / 3


def test_a_collinear_resample_fails_on_both_sides():
    frame = SAMPLE.assign(group=list("aaaaaab"))
    rows = rows_of(compare("linear", frame, formula="x ~ group", only="mle"), 4, 30).loc["sigma"]
    assert 0 < rows.failures["mle"] == rows.failures["posterior"] < 30


def test_an_estimate_without_an_interval_is_a_miss():
    answers = np.array([[1.0, 0, 2], [3, np.nan, np.nan], [np.nan, np.nan, np.nan]])
    row = performance(20, "mu", "mle", answers, truth=1.0)
    assert (row.coverage, row.no_interval, row.failures, row.bias, row.width) == (0.5, 1, 1, 1, 2)
    assert row.rmse == pytest.approx(np.sqrt(2))


def test_a_run_gives_its_own_truth_and_design(tmp_path):
    frame = SAMPLE.assign(y=[1.0, 3, 2, 7, 4, 6, 2])
    run = compare("linear", frame, formula="y ~ x", only="mle", out=tmp_path / "run")
    truth = study("coverage", tmp_path / "run", sizes=7, replicates=1).result["truth"]
    assert truth == {"from": "mle", "values": run.table.mle.to_dict()}
    source, rng = Source.open(tmp_path / "run"), np.random.default_rng(0)
    np.testing.assert_array_equal(source.simulated(7, rng).data[0][:, 1], frame.x)
    assert set(source.simulated(200, rng).data[0][:, 1]) == set(frame.x)


def test_the_posterior_mean_stands_in_for_a_missing_mle(tmp_path):
    separated = SAMPLE.assign(y=SAMPLE.x > 4.2)
    run = compare("logistic", separated, formula="y ~ x")
    truth = study("coverage", run, sizes=30, replicates=1, out=tmp_path).result["truth"]
    assert truth["from"] == "posterior mean"
    assert truth["values"] == pytest.approx(run.table["mean"].to_dict())
    assert "The truth is the posterior mean" in (tmp_path / "report.html").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="neither an MLE nor a posterior"):
        study("coverage", compare("logistic", separated, formula="y ~ x", priors="flat"))


@pytest.mark.parametrize(
    ("mle", "posterior", "failures", "advice"),
    [
        (0.95, 0.945, 0, "both schools' intervals cover as promised"),
        (0.85, 0.95, 0, "prefer the posterior: the MLE's intervals cover too seldom"),
        (0.95, 0.85, 0, "prefer the MLE"),
        (0.95, 0.95, 300, "prefer the posterior: the MLE often has no answer"),
        (0.85, 0.85, 0, "neither school is reliable"),
    ],
)
def test_the_conclusion_follows_the_rows(mle, posterior, failures, advice):
    row = performance(20, "mu", "posterior", np.tile([1.0, -1, 3], (1000, 1)), truth=0.0)
    rows = [replace(row, method=method, coverage=mle, failures=failures) for method in ("mle", "wald")]
    rows.append(replace(row, coverage=posterior))
    summary = coverage_summary.summary(rows, {}, 0.95)
    assert advice in coverage_conclusion.conclusion(summary, [], 20, 0.95, fallback=None)[0]


@pytest.fixture(scope="module")
def always_separated():
    """Group b has no event, and its posterior mean leaves a replicate next to no chance of one."""
    frame = pd.DataFrame({"g": list("aabb"), "y": [0, 1, 0, 1], "count": [10, 10, 10, 0]})
    run = compare("logistic", frame, formula="y ~ g", counts="count", prior="beta=Normal(-20, 1)")
    return run, study("coverage", run, sizes=30, replicates=12, workers=1)


def test_a_truth_from_the_posterior_is_said_to_favour_it(always_separated):
    _, found = always_separated
    headline, truth, *_ = found.result["conclusion"]
    assert "favours the posterior, since your priors (beta=Normal(-20, 1))" in headline
    assert "The truth is the posterior mean" in truth
    assert "The truth is the posterior mean" in repr(found)


def test_own_priors_are_named_when_the_mle_is_the_truth():
    def conclusion(**options):
        run = compare("normal", SAMPLE, columns="x", only="mle", **options)
        return study("coverage", run, sizes=7, replicates=2, workers=1).result["conclusion"]

    own, default = conclusion(prior="mu=Normal(0, 0.5)"), conclusion()
    assert "takes the MLE as true, which counts against your priors (mu=Normal(0, 0.5))" in own[0]
    assert "priors" not in default[0]
    assert own[1] == default[1] == "The truth is the maximum likelihood estimate from the real rows."


def test_the_intervals_that_fit_reports_under_separation_are_measured(always_separated):
    run, found = always_separated
    source, widths = Source.open(run), []
    for index in range(12):
        X, y = source.simulated(30, np.random.default_rng(np.random.SeedSequence(1, spawn_key=(30, index)))).data
        table = compare("logistic", pd.DataFrame({"g": X[:, 1], "y": y}), formula="y ~ g", only="mle").table
        assert set(table.ci_method) == {"firth-profile"}
        widths.append(table.ci_high - table.ci_low)
    reported = found.table.query("method == 'reported'")
    np.testing.assert_allclose(reported.width, np.mean(widths, axis=0))
    assert not reported.failures.any()
    assert "12 of 12 replicates have no MLE" in found.conclusion
    assert "covered in 0 of 12 replicates" in found.conclusion
    assert "falls back on Firth's method" in found.conclusion
    assert "the fallback's intervals cover too seldom" in found.conclusion


def test_intervals_of_means_are_measured_beside_a_singular_covariance():
    frame = SAMPLE.assign(y=[1.0, 3, 2, 7, 4, 6, 2])
    rows = rows_of(compare("mvnormal", frame, columns=["x", "y"], only="mle"), 2, 60)
    assert rows.failures["mu[x]", "mle"] == rows.failures["cov[x, y]", "reported"] == 60
    assert_covers(rows.loc["mu[x]", "reported"], 0.95)


def test_no_panel_is_empty_and_coverage_bars_stay_between_0_and_1(always_separated):
    _, found = always_separated
    overview, coverage, *others = (figure for figure, _ in figures(found.records, found.header.request))
    assert all(ax.containers for figure in (overview, coverage, *others) for ax in figure.axes)

    def ends(ax):
        return np.array([bar[:, 1] for drawn in ax.containers for bar in drawn.lines[2][0].get_segments()])

    bars = np.concatenate([ends(ax) for ax in coverage.axes])
    assert (bars[:, 1] - bars[:, 0] > 0.2).all()  # even at 0 or 12 hits of 12
    every = np.concatenate([bars, ends(overview.axes[0])])
    assert every.min() >= -1e-12
    assert every.max() <= 1 + 1e-12


def test_the_mean_coverage_of_one_parameter_has_the_binomial_error():
    found = study("coverage", "exponential", sizes=3, replicates=100, workers=1)
    summed, row = (next(r for r in found.result[key] if r["method"] == "wald") for key in ("summary", "rows"))
    assert 0 < summed["mean_coverage_mcse"] == pytest.approx(row["coverage_mcse"] * np.sqrt(100 / 99))


def test_a_small_error_is_not_shown_as_zero():
    row = ClassifierRow(20, "logistic", "mle", 0.0512, 0.0003, 0.4, 0.01, infinite=0, failures=0, replicates=100)
    assert "5.12% ± 0.03%" in as_table([row]).cells[0]
