"""The multilevel model through `compare`: its refusals, its groups' effects, predictions, LOO and studies."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from ppl_models.summaries import group_effects
from reports import InputError, compare, load, study
from reports.analysis import loo
from reports.analysis.changes import find_changes
from reports.checks.groups import whole_groups
from reports.core.parameters import thinned
from reports.models import multilevel_groups
from reports.ranking import rank

FORMULA = "y ~ x + (1 | g)"


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    g = np.repeat(np.arange(8), [1, 2, 3, 4, 4, 6, 8, 12])
    x = rng.normal(size=40)
    y = x + rng.normal(0, 2, 8)[g] + rng.normal(size=40)
    others = {"h": np.resize(list("abc"), 40), "id": range(40), "same": "A", "level": np.sqrt(g), "n": 1 + g % 3}
    return pd.DataFrame({"g": g + 2000, "x": x, "y": y, "se": np.where(np.arange(40) == 5, 0, 1.0), **others})


@pytest.fixture(scope="module")
def fitted(rows):
    return compare("multilevel", rows, formula=FORMULA)


def conditional_on(rows, draws, new):
    """The mean and sd (draw, new row) of new rows given the others, by the textbook's conditional normal."""
    both = pd.concat([rows, new])
    X, g, n = np.column_stack([np.ones(len(both)), both["x"]]), both["g"].to_numpy(), len(rows)
    V = np.multiply.outer(draws["sigma"] ** 2, np.eye(len(g))) + np.multiply.outer(draws["tau"] ** 2, g[:, None] == g)
    means = draws["beta"] @ X.T
    gain = np.linalg.solve(V[:, :n, :n], V[:, :n, n:]).mT
    variances = np.linalg.diagonal(V[:, n:, n:] - gain @ V[:, :n, n:])
    return means[:, n:] + np.matvec(gain, rows["y"].to_numpy() - means[:, :n]), np.sqrt(variances)


@pytest.mark.parametrize(
    ("model", "formula", "options", "message"),
    [
        ("multilevel", "y ~ x + (x | g)", {}, r"'\(x \| g\)' asks for random slopes.*--cluster g"),
        ("multilevel", "y ~ (1 + x || g)", {}, "random slopes"),
        ("multilevel", "y ~ (1 | g) + (1 | h)", {}, "'g' and 'h', and crossed"),
        ("multilevel", "y ~ (1 | g/h)", {}, "nested"),
        ("multilevel", "y ~ x | g", {}, "bar outside a group term"),
        ("multilevel", "y ~ x * (1 | g)", {}, "must be added"),
        ("multilevel", "y ~ x", {}, "needs a term that names the column of groups"),
        ("multilevel", "y ~ (1 | y)", {}, "other than the response"),
        ("multilevel", "y ~ (1 | same)", {}, r"'same' has only one group \('A', from row 0"),
        ("multilevel", "y ~ (1 | id)", {}, "'id' have too few rows each.*--se"),
        ("multilevel", "y ~ (1 | id)", {"se": "se"}, "Row 5, column 'se': 0 is not a standard error"),
        ("multilevel", "y ~ C(g) + (1 | g)", {}, "can fit the mean of every group of 'g'"),
        ("multilevel", "level ~ x + (1 | g)", {}, "'level' is constant or follows"),
        ("multilevel", "h ~ x + (1 | g)", {}, "logistic with --cluster g"),
        ("linear", FORMULA, {}, "use multilevel.*--cluster g"),
        ("logistic", "h ~ (1 | g)", {}, "use multilevel.*--cluster g"),
    ],
)
def test_refusals(rows, model, formula, options, message):
    with pytest.raises(InputError, match=message):
        compare(model, rows, formula=formula, only="mle", **options)


@pytest.mark.parametrize(
    ("formula", "coefficients"),
    [
        ("y ~ (1|g)", ["Intercept"]),
        ("y ~ (1 | C(g)) + x - 1", ["x"]),
        ("y ~ . + (1 | g)", ["Intercept", "x"]),
        ("y ~ g + (1 | g)", ["Intercept", "g"]),
    ],
)
def test_the_group_term_may_stand_anywhere(rows, formula, coefficients):
    found = compare("multilevel", rows[["g", "x", "y"]], formula=formula, only="mle")
    assert list(found.table.index) == [*(f"beta[{name}]" for name in coefficients), "tau", "sigma"]


def test_the_eight_schools_part_at_the_boundary(demo):
    """With the priors of posteriordb's eight_schools_noncentered, whose reference means are 4.41 and 3.60."""
    result = demo("multilevel").result
    assert (result["verdict"], result["advice"]["quote"]) == ("differ", "credible")
    assert [finding["code"] for finding in result["findings"]] == ["boundary"]
    assert [(row["mle"], row["ci_low"]) for row in result["derived"]] == [(0, None)] * 8
    prior = {"beta[Intercept]": "Normal(0, 5)", "tau": "HalfCauchy(5)"}
    known = compare("multilevel", "demo:schools", formula="effect ~ (1 | school)", se="se", prior=prior)
    assert known.result["bayesian"]["divergences"] == 0
    assert (np.abs(known.table["mean"] - [4.41, 3.60]) < 4 * np.hypot(known.table["mcse"], 0.033)).all()


def test_a_prior_with_most_of_its_mass_at_zero_is_still_drawn_exactly():
    """Half of Gamma(0.001, 0.001) lies below 10⁻³⁰⁰, and the likelihood is level there."""
    prior = {"tau": "Gamma(0.001, 0.001)"}
    found = compare("multilevel", "demo:schools", formula="effect ~ (1 | school)", se="se", prior=prior)
    assert found.result["bayesian"]["sampler"] == "exact"
    below = stats.gamma(0.001, scale=1000).cdf([1e-10, 8])
    assert np.mean(found.draws["tau"] < 1e-10) == pytest.approx(below[0] / below[1], abs=0.01)


def test_a_flat_prior_on_tau_needs_three_groups(rows):
    for groups, verdict in ((2, True), (3, False)):
        found = compare("multilevel", rows[rows["g"] >= 2008 - groups], formula=FORMULA, priors="flat", draws=200)
        assert (found.verdict == "no-posterior") == verdict


def test_predictions_are_the_conditional_normals_for_seen_and_new_groups(rows, fitted):
    new = pd.DataFrame({"x": [0.3, 0, 9, 0.3, 0.3, np.nan], "g": [2007, 2000, 2004, 1, np.nan, 2001]})
    found = fitted.predict(new)
    plug_in, _ = conditional_on(rows, {name: np.array([value]) for name, value in fitted.mle.items()}, new[:4])
    assert found["mle_mean"][:4].to_numpy() == pytest.approx(plug_in[0])
    means, sds = conditional_on(rows, fitted.draws, new[:4])
    assert found["posterior_mean"][:4].to_numpy() == pytest.approx(means.mean(axis=0))
    for end, tail in (("posterior_low", 0.025), ("posterior_high", 0.975)):
        assert stats.norm(means, sds).cdf(found[end][:4]).mean(axis=0) == pytest.approx([tail] * 4, abs=0.004)
    numbers = found.drop(columns="note")
    assert numbers.iloc[3].tolist() == numbers.iloc[4].tolist()
    assert found["note"].str.endswith("for a new group").tolist() == [False, False, False, True, True, False]
    assert numbers.iloc[5].isna().all()
    effects = {row["name"]: row["mle"] for row in fitted.result["derived"]}
    assert found["mle_effect"][[0, 3]].tolist() == pytest.approx([effects["group[2007]"], 0])


def test_a_groups_credible_interval_is_that_of_its_mixture(fitted):
    mean, variance = group_effects.given_draws(fitted.run.model._group_means, fitted.draws)
    for j, row in enumerate(fitted.result["derived"]):
        cdf = stats.norm(mean[j], np.sqrt(variance[j])).cdf
        assert [cdf(row["cri_low"]).mean(), cdf(row["cri_high"]).mean()] == pytest.approx([0.025, 0.975], abs=0.01)


def test_loo_is_what_fitting_again_without_the_row_gives(rows, fitted):
    terms = loo.pointwise(fitted.run).elpd
    for i in (0, 39):  # alone in its group, and one of twelve
        others = rows.drop(index=i)
        means, sds = conditional_on(
            others, thinned(compare("multilevel", others, formula=FORMULA).draws, 2000), rows[i : i + 1]
        )
        assert terms[i] == pytest.approx(
            special.logsumexp(stats.norm(means, sds).logpdf(rows["y"][i]), b=1 / 2000), abs=0.1
        )


def test_it_ranks_against_linear_with_an_error_over_groups(rows, fitted):
    pooled = compare("linear", rows, formula="y ~ x")
    table = rank([fitted, pooled])
    assert table["model"].tolist() == ["multilevel", "linear"]
    differences = pd.Series(loo.pointwise(pooled.run).elpd - loo.pointwise(fitted.run).elpd)
    by_group = (differences - differences.mean()).groupby(rows["g"]).sum()
    assert table["d_looic_se"].iloc[1] == pytest.approx(2 * np.sqrt(8) * by_group.std())
    assert "one row at a time" in table.attrs["notes"][0]
    at_zero = {"beta": pooled.mle["beta"], "tau": 0.0, "sigma": pooled.mle["sigma"]}
    assert fitted.run.model.total_log_likelihood(at_zero) == pytest.approx(
        pooled.result["frequentist"]["log_likelihood"]
    )


def test_counts_are_repeated_rows_of_the_same_group(rows):
    counted = compare("multilevel", rows, formula=FORMULA, counts="n")
    repeated = compare("multilevel", rows.loc[rows.index.repeat(rows["n"])], formula=FORMULA)
    assert {change.name for change in find_changes(repeated.run.result, counted.run.result)} == {"rows"}
    assert counted.loo["elpd"] == pytest.approx(repeated.loo["elpd"], abs=0.3)


def test_a_saved_run_predicts_the_same(rows, fitted, tmp_path):
    pd.testing.assert_frame_equal(load(fitted.save(tmp_path / "run")).predict(rows), fitted.predict(rows))


def test_of_very_many_groups_the_best_measured_are_listed():
    rng = np.random.default_rng(0)
    g = np.concatenate([np.arange(1500), np.arange(500, 1500)])
    found = compare(
        "multilevel", pd.DataFrame({"g": g, "y": rng.normal(rng.normal(size=1500)[g])}), formula="y ~ (1|g)", only="mle"
    )
    assert len(found.result["derived"]) == multilevel_groups.MOST_LISTED
    assert found.result["derived"][0]["name"] == "group[500]"
    assert "Of the 1,500 groups" in found.result["statements"][0]


@pytest.mark.parametrize("size", [12, 200])
def test_resampling_keeps_groups_apart_and_numerous(size):
    group, weights = np.array([0, 1, 1, 2, 3, 3, 3]), np.array([9.0, 1, 2, 30, 1, 1, 5])
    positions, codes = whole_groups(group, weights, size, 3, np.random.default_rng(0))
    assert len(positions) == size
    assert (pd.Series(group[positions]).groupby(codes).nunique() == 1).all()
    assert codes.max() + 1 >= max(2, 4 * (size // 49))


def test_a_coverage_study_grows_the_groups_and_shows_reml(fitted, tmp_path):
    model = fitted.run.model
    assert model.resampled(160, np.random.default_rng(0))[2].max() + 1 == 32
    table = study("coverage", fitted, sizes=[20], replicates=4, workers=1, out=tmp_path / "study").table
    assert "reml" in set(table.reset_index()["method"])
