import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import kl_div
from statsmodels.stats.proportion import confint_proportions_2indep

from reports import InputError, compare
from reports.analysis.averaging import expected_averaging

REQUESTS = {
    "exponential": {"columns": ["x"]},
    "normal": {"columns": ["y"]},
    "mvnormal": {"columns": ["y", "z"]},
    "linear": {"formula": "y ~ scale(x) + g"},
    "logistic": {"formula": "won ~ z + g"},
    "categorical": {"columns": ["won", "split"], "given": "g"},
    "bayes-classifier": {"columns": ["y", "z"], "target": "g"},
    "naive-bayes": {"columns": ["g", "z"], "target": "won"},
    "gaussian-mixture": {"columns": ["y"], "components": 2},
    "latent-class": {"columns": ["won", "split", "g"], "components": 2},
}
TRIAL = pd.DataFrame({"arm": list("AABB"), "cured": ["no", "yes"] * 2, "n": [30, 10, 20, 25]})


def mle(name, frame, **options):
    return compare(name, frame, only="mle", **options)


@pytest.mark.parametrize("name", REQUESTS)
def test_counts_equal_expanded_rows(table, name):
    short = mle(name, table, counts="k", **REQUESTS[name])
    long = mle(name, table.loc[table.index.repeat(table.k)], **REQUESTS[name])
    pd.testing.assert_frame_equal(short.table, long.table, rtol=1e-6)
    for field in ("bic", "training_errors"):
        assert short.result["frequentist"].get(field) == pytest.approx(long.result["frequentist"].get(field))


@pytest.mark.parametrize(
    ("name", "options", "code", "names"),
    [
        ("linear", {"formula": "twice ~ z"}, "perfect-fit", "'twice'"),
        ("logistic", {"formula": "split ~ z"}, "separation", "beta[z]"),
        ("mvnormal", {"columns": ["z", "twice"]}, "singular-covariance", "'twice' is a combination"),
        ("bayes-classifier", {"columns": ["z", "split"], "target": "sign"}, "singular-covariance", "is constant"),
        ("naive-bayes", {"columns": ["step"], "target": "sign"}, "singular-covariance", "sigma[up, step]"),
        ("naive-bayes", {"columns": ["sign"], "target": "split"}, "zero-count", "p[0, sign, up]"),
        ("categorical", {"columns": ["sign", "split"]}, "zero-count", "p[up, 0]"),
        ("gaussian-mixture", {"columns": ["won"], "components": 2}, "collapsed-component", "repeated"),
        ("latent-class", {"columns": ["won", "split"], "components": 2}, "unidentified", "2 columns"),
    ],
)
def test_findings_name_their_cause(table, name, options, code, names):
    table = table.assign(sign=np.where(table.split, "up", "down"), step=table.split + 1.5)
    finding = mle(name, table, **options).findings[-1]
    assert finding["code"] == code
    assert names in finding["message"]


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("exponential", {"columns": ["y"]}, "cannot be negative"),
        ("normal", {"columns": ["y", "z"]}, "takes one column"),
        ("normal", {"columns": ["one"]}, "is constant"),
        ("mvnormal", {"columns": ["y", "y"]}, "named twice"),
        ("linear", {"formula": "g ~ z"}, "categories|not a number"),
        ("linear", {"formula": "y ~ z + twice"}, "'twice' is an exact combination of 'z'"),
        ("logistic", {"formula": "g ~ z"}, "exactly two classes"),
        ("logistic", {"formula": "won ~ z", "event": "2"}, "no level"),
        ("bayes-classifier", {"columns": ["k"], "target": "g", "categorical": ["k"]}, "does not use as a category"),
        ("gaussian-mixture", {"columns": ["x", "y", "z"], "components": 30}, "Too few rows"),
        *(
            ("naive-bayes", {"columns": ["z"], "target": "won", "class_prior": prior}, "class-prior|no level")
            for prior in (["1"], ["0.5", "0.6"], ["0", "1"], ["a", "b"], ["0=0.5", "0=0.5"], ["0=0.5", "2=0.5"])
        ),
    ],
)
def test_refusals(table, name, options, cause):
    with pytest.raises(InputError, match=cause):
        mle(name, table.assign(one=1), **options)


def test_the_other_event_flips_the_coefficients(table):
    usual, flipped = (mle("logistic", table, formula="won ~ z", event=event) for event in (None, 0))
    assert (usual.result["event"], flipped.result["event"]) == ("P(won = 1)", "P(won = 0)")
    np.testing.assert_allclose(flipped.table[["mle", "ci_low"]], -usual.table[["mle", "ci_high"]], rtol=1e-6)
    np.testing.assert_allclose(flipped.predict(table)["mle_p[1]"], usual.predict(table)["mle_p[1]"])


def test_given_class_probabilities_are_not_estimated(table):
    options = {"columns": ["z"], "target": "won"}
    given, free = (
        compare("bayes-classifier", table, class_prior={1: 0.9, 0: 0.1}, **options),
        mle("bayes-classifier", table, **options),
    )
    weights = given.table.filter(like="weight", axis=0)
    np.testing.assert_allclose(weights[["mle", "mean"]], [[0.1, 0.1], [0.9, 0.9]])
    assert weights["ci_low"].isna().all()
    assert given.run.model.free_parameters == free.run.model.free_parameters - 1 == 4
    assert expected_averaging(given.run.model, "weight[0]", 0.1, given.mle) is None
    expected = (expected_averaging(free.run.model, name, 0.1, free.mle) for name in free.table.index[::2])
    assert [found and found.cause for found in expected] == ["pseudo-counts", None, "degrees-of-freedom"]


def test_conditional_independence_adds_the_tests_of_the_strata(table):
    found = mle("categorical", table, **REQUESTS["categorical"]).result["independence"]
    strata = [pd.crosstab(rows.won, rows.split) for _, rows in table.groupby("g")]
    g = sum(stats.chi2_contingency(counts, False, "log-likelihood").statistic for counts in strata)
    assert [found["g"], found["df"]] == pytest.approx([g, 3])
    random = [
        stats.random_table(counts.sum(axis=1), counts.sum(), seed=k).rvs(20_000) for k, counts in enumerate(strata)
    ]
    null = sum(2 * kl_div(tables, tables.mean(axis=0)).sum(axis=(1, 2)) for tables in random)
    assert found["p_value"] == pytest.approx(np.mean(null >= g), abs=0.011)  # four Monte Carlo errors


def test_the_ab_contrast_and_the_bayes_factor():
    result = compare("categorical", TRIAL, columns=["arm", "cured"], counts="n").result
    contrast = result["derived"][0]
    assert contrast["name"] == "P(cured = yes | arm = B) − P(… | A)"
    newcombe = confint_proportions_2indep(25, 45, 10, 40, method="newcomb")
    assert [contrast[key] for key in ("mle", "ci_low", "ci_high")] == pytest.approx([25 / 45 - 10 / 40, *newcombe])
    rng = np.random.default_rng(0)
    exact = np.quantile(rng.beta(26, 21, 200_000) - rng.beta(11, 31, 200_000), [0.5, 0.025, 0.975])
    assert [contrast[key] for key in ("median", "cri_low", "cri_high")] == pytest.approx(exact, abs=0.02)

    def sequence(counts, alpha):
        """The log probability of the rows in one order, from Pólya's urn."""
        drawn = sum(np.log(alpha + np.arange(count)).sum() for count in counts)
        return drawn - np.log(alpha * len(counts) + np.arange(sum(counts))).sum()

    factor = sequence(TRIAL.n, 1) - sequence([40, 45], 1) - sequence([50, 35], 1)
    assert result["independence"]["log_bayes_factor"] == pytest.approx(factor)
    own = compare("categorical", TRIAL, columns=["arm", "cured"], counts="n", prior={"p": "Dirichlet(1)"}).result
    factor = sequence(TRIAL.n, 1) - sequence([40, 45], 2) - sequence([50, 35], 2)
    assert own["independence"]["log_bayes_factor"] == pytest.approx(factor)
