"""Numbers, levels, missing cells and counts."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reports.core.errors import InputError
from reports.inputs import Column, Reading, Rows, read_table, select, select_like


def table(**columns):
    return read_table(pd.DataFrame(columns))


@pytest.mark.parametrize(
    ("cells", "kind", "levels"),
    [
        (["10", "2.0", "2", "-1", "0.50", "n/a"], "category", ("-1", "0.5", "2", "10")),
        ([1.0, 2.0, np.nan], "category", ("1", "2")),
        (np.array([0.1, 0.2], np.float32), "category", ("0.1", "0.2")),
        (["02134", "10001"], "category", ("02134", "10001")),
        ([2**53, 2**53 + 1], "category", ("9007199254740992", "9007199254740993")),
        (["b", " None", "A", "NA", "", "b "], "either", ("A", "b", "None")),
        (["b", "NULL", "NaN", "N/A", ".", "?", "-", "Na", "b"], "either", ("-", "b", "Na")),
        (["10027", "2139", "10027"], "either", ("2139", "10027")),
        (["1.1", "1.10", "1.2", "1.1", "1.10", "1.2"], "either", ("1.1", "1.10", "1.2")),
        (["2nd", "1st", "3rd"], "either", ("1st", "2nd", "3rd")),
        (["18-24", "25-34", "65+"], "either", ("18-24", "25-34", "65+")),
        (["e\u0301", "é"], "either", ("é",)),
        (["1", "2", "3+", "10"], "category", ("1", "2", "10", "3+")),
        (["1", "None", "2", ".", "NULL"], "either", None),
    ],
)
def test_levels(cells, kind, levels):
    assert select(table(x=cells), {"x": kind}).columns[0].levels == levels


def test_na_can_be_kept_as_a_level():
    assert select(read_table(pd.DataFrame({"x": ["EU", "NA", ""]}), Reading(keep_na=True)), {"x": "either"}).columns[
        0
    ].levels == ("EU", "NA")


def test_true_and_false_can_be_numbers():
    assert select(table(x=["TRUE", "false", ""]), {"x": "number"}).values["x"].tolist() == [1, 0]


def test_only_used_rows_and_columns_count():
    data = table(x=[1, None, 3, 4], g=["a", "b", None, "c"], n=[2, 1, 1, 0], note=[None] * 4)
    rows = select(data, {"G": "either", "x": "either"}, counts="n")
    assert rows.columns == (Column("g", ("a", "c")), Column("x"))
    assert (rows.read, rows.dropped, rows.weights.tolist()) == (4, {"g": 1, "x": 1}, [2])


@pytest.mark.parametrize(
    ("cells", "kind", "message"),
    [
        ([f"p{i}" for i in range(30)], "either", "'x' has 30 different values .* identifier"),
        (np.tile(np.linspace(0, 1, 30), 5), "category", "'x' .* measurement"),
        (np.tile(np.arange(1001), 3), "category", "limit for a category is 1,000"),
        (["1.5", "2.5", "3.5", *["not seen"] * 9], "either", "Row 3, column 'x': 'not seen'"),
        ([f"{i % 20} kg" for i in range(99)], "either", "'0 kg' is not a number"),
        (["a", "b", "#DIV/0!"], "category", "Row 2, column 'x': '#DIV/0!'"),
        (["a", "b"], "number", "'a' is not a number"),
        ([None, None], "category", "'x' is missing in 2 of 2 rows"),
    ],
)
def test_refusals(cells, kind, message):
    with pytest.raises(InputError, match=message):
        select(table(x=cells), {"x": kind})


@pytest.mark.parametrize("count", [-1, 0.5, np.inf])
def test_counts_are_whole_and_not_negative(count):
    with pytest.raises(InputError, match=r"Row 1, column 'n'.* is not a count"):
        select(table(x=[1, 2], n=[1, count]), {"x": "number"}, counts="n")


def test_a_column_has_one_role():
    with pytest.raises(InputError, match="'x' is named twice"):
        select(table(x=[1, 2]), {"x": "number"}, counts="X")


@given(st.lists(st.tuples(st.integers(-2, 2), st.sampled_from("abc"), st.integers(1, 4)), min_size=1), st.randoms())
def test_digest_ignores_order_and_aggregation_and_nothing_else(records, random):
    frame = pd.DataFrame(records, columns=["x", "g", "n"])
    expanded = frame.loc[frame.index.repeat(frame.n)].sample(frac=1, random_state=random.randrange(99))
    digest = select(read_table(frame), {"x": "number", "g": "either"}, counts="n").digest()
    assert select(read_table(expanded), {"g": "either", "x": "category"}).digest() == digest
    for column in ("x", "n"):
        changed = frame.assign(**{column: frame[column] + (frame.index == 0)})
        assert select(read_table(changed), {"x": "number", "g": "either"}, counts="n").digest() != digest


def test_digest_sees_which_values_share_a_row():
    wanted = {"x": "number", "y": "number"}
    assert select(table(x=[1, 2], y=[1, 2]), wanted).digest() != select(table(x=[1, 2], y=[2, 1]), wanted).digest()


def test_saved_rows_come_back_and_are_checked():
    rows = select(table(x=[1.5, 2, None], g=["a", "b", "a"], n=[2, 3, 1]), {"x": "either", "g": "either"}, counts="n")
    saved, arrays = rows.to_saved()
    back = Rows.from_saved(json.loads(json.dumps(saved)), arrays)
    assert (back.columns, back.digest(), back.dropped) == (rows.columns, rows.digest(), {"x": 1})
    assert back.take([1]).weights.tolist() == [3]
    for damage in ({"column_1": np.array([0, 2])}, {"column_0": np.ones(3)}, {"weights": np.array([1, -1])}):
        with pytest.raises(InputError, match="damaged"):
            Rows.from_saved(saved, arrays | damage)


def test_new_rows_keep_their_places():
    new = table(X=[1, None, np.inf, 4], g=[" YES", "no", "maybe", None], code=[2.0, 1.0, 1.0, 1.0])
    rows, notes = select_like(new, [Column("x"), Column("g", ("no", "yes")), Column("code", ("1", "2"))])
    expected = [[1, 1, 1], [np.nan, 0, 0], [np.nan, np.nan, 0], [4, np.nan, 0]]
    np.testing.assert_array_equal(rows.matrix(["x", "g", "code"]), expected)
    assert notes == {
        1: "column 'x' is missing",
        2: "column 'x' is infinite; column 'g' has the level 'maybe', which the fit never saw",
        3: "column 'g' is missing",
    }


def test_a_new_row_may_hold_a_level_that_is_elsewhere_a_missing_number():
    rows, notes = select_like(table(g=["None", "1"]), [Column("g", ("1", "many", "None"))])
    assert (rows.values["g"].tolist(), notes) == ([2, 0], {})
