"""Both schools' tests of independence."""

import itertools

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from scipy import stats

from mle_reference.uncertainty.independence import independence_test
from ppl_models.summaries.independence import default_factor, gunel_dickey, log_bayes_factor
from reports import compare
from reports.analysis.changes import find_changes

HAIR_AND_EYES = [[68, 20, 15, 5], [119, 84, 54, 29], [26, 17, 14, 14], [7, 94, 10, 16]]  # Snee (1974)
ECMO = [[9, 0], [6, 4]]  # Ware (1989)


def g_test(table):
    return independence_test(np.atleast_3d(np.array(table, dtype=float)))


def g_of(table):
    return stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic


def enumerated_p_value(table):
    """For two rows: every table with the same margins, each with SciPy's probability."""
    table = np.array(table)
    columns, total = table.sum(axis=0), table[0].sum()
    firsts = [row for row in itertools.product(*map(range, columns + 1)) if sum(row) == total]
    extreme = [row for row in firsts if g_of([row, columns - row]) >= g_of(table) - 1e-9]
    return stats.multivariate_hypergeom(columns, total).pmf(extreme).sum()


@pytest.mark.parametrize("table", [ECMO, [[1, 7], [5, 2]], [[3, 3], [3, 3]]])
def test_a_small_two_by_two_table_gets_the_exact_p_value(table):
    assert g_test(table)[2:4] == (pytest.approx(enumerated_p_value(table)), "exact")


def test_the_simulated_p_value_is_near_the_exact_one_in_any_order():
    table = np.array([[3, 1, 0, 2], [1, 4, 3, 1]])
    test, exact = g_test(table), enumerated_p_value(table)
    assert test.method == "simulated"
    assert test.p_value == pytest.approx(exact, abs=4 * np.sqrt(exact / test.tables))
    assert g_test(table.T[::-1]).p_value == test.p_value


def test_billions_of_rows_with_a_rare_level():
    """The rare level's six rows are then a binomial sample of the others, and fall 6, 0, 0 with chance 3/3⁶."""
    test = g_test([[6, 0, 0], [2e9, 2e9, 2e9]])
    assert test.p_value == pytest.approx(3 / 3**6, abs=4 * np.sqrt(3 / 3**6 / test.tables))


def test_chi_square_serves_a_full_table_but_not_many_cells_of_five():
    assert g_test(np.array(HAIR_AND_EYES) * 2).method == "chi-square"
    assert g_test(np.full((12, 12), 5)).method == "simulated"


def test_neither_school_finds_dependence_in_sparse_independent_strata(monkeypatch):
    monkeypatch.setattr("mle_reference.uncertainty.independence.MOST_TABLES", 199)
    tables = np.random.default_rng(0).multinomial(200, np.full(80, 1 / 80), 100).reshape(-1, 2, 2, 20)
    most = stats.binom.ppf(0.999, len(tables), 0.05)
    assert sum(g_test(table).p_value <= 0.05 for table in tables) <= most
    assert sum(default_factor(table, sparse=True).log_factor > np.log(10) for table in tables) <= most


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ([[99990, 10], [100, 0]], -9.71221000291),
        (ECMO, 1.56737829399),
        (HAIR_AND_EYES, 57.5077769896),
        ([[3, 1, 0], [2, 5, 7]], 1.6995500671),
    ],
)
def test_the_default_factor_is_that_of_rs_bayesfactor(table, expected):
    """From contingencyTableBF(table, sampleType = "jointMulti") in BayesFactor 0.9.12-4.4."""
    sparse = g_test(table).method != "chi-square"
    assert default_factor(np.array(table), sparse) == (pytest.approx(expected), True)


def test_strata_multiply_and_empty_levels_add_nothing():
    strata = np.dstack([ECMO, [[5, 2], [0, 0]], [[0, 0], [0, 0]], ECMO])
    assert gunel_dickey(strata) == pytest.approx(2 * gunel_dickey(np.array(ECMO)))


@pytest.fixture(scope="module")
def frame():
    return pd.DataFrame({"arm": list("aabb"), "died": ["no", "yes"] * 2, "n": np.ravel(ECMO)})


def test_a_chosen_smoothing_gives_its_own_factor(frame):
    result = compare("categorical", frame, columns=["arm", "died"], counts="n", smoothing=3).result
    own = log_bayes_factor(np.array(ECMO), np.full((2, 2), 3))
    assert result["independence"]["log_bayes_factor"] == pytest.approx(own)
    assert "(exact, " in result["statements"][0]


def test_check_ignores_the_p_value_only_of_a_baseline_from_before_p_method(frame):
    new = compare("categorical", frame, columns=["arm", "died"], counts="n", only="mle").run.result
    for method, changed in ((None, []), ("exact", ["p_value"])):
        old = replace(new, independence=replace(new.independence, p_value=0.0135, p_method=method))
        assert [change.field for change in find_changes(old, new)] == changed
