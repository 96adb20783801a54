"""Numbers, dates and labels as people write them."""

import numpy as np
import pandas as pd
import pytest

from reports.core.errors import InputError
from reports.inputs import Column, Reading, read_table, select, select_like

X = {"x": "either"}


def text(cells, other="a", delimiter=","):
    return f"x{delimiter}y\n" + "".join(f'"{cell}"{delimiter}{other}\n' for cell in cells)


@pytest.mark.parametrize(
    ("content", "values"),
    [
        (text(["10.25%", "9 %", "-3%"]), [10.25, 9, -3]),
        (text(["$1,200.50", "-$3", "($40.00)", "$-1", "0"]), [1200.5, -3, -40, -1, 0]),
        (text(["1.234,50 €", "7,25 €"], delimiter=";"), [1234.5, 7.25]),
        (text(["CHF 1'200.50", "CHF 80"]), [1200.5, 80]),
        (text(["R$ 1.200,00", "R$ 15,90"]), [1200, 15.9]),
        (text(["1\u202f234,5", "12\xa0000"], delimiter=";"), [1234.5, 12000]),
        (text(["900", "1,234"]), [900, 1234]),
        (text(["₹12,34,567", "₹950"]), [1234567, 950]),
        (text(["1.234.567", "1.200"]), [1234567, 1200]),
        (text(["900", "1.234"], "1,5", ";"), [900, 1234]),
        (text(["915", "1,003"], delimiter="\t"), [915, 1003]),
        (text(["1.125", "2", "3.375"]), [1.125, 2, 3.375]),
        (text(["1,5", "2", "3,5"]), [1.5, 2, 3.5]),
        (text(["1970-01-02", "1970-01-03T12:00", "1970-01-04 02:00+02:00"]), [1, 2.5, 3]),
        (text(["02/01/1970", "13/01/1970"]), [1, 12]),
        (text(["1/2/1970 6:00 PM", "1/13/1970 12:00 AM"]), [1.75, 12]),
        (text(["02.01.70", "13.01.70"]), [1, 12]),
        (text(["15/01/24", "28/01/24", "03/02/24"]), [19737, 19750, 19756]),
        (text(["2 Jan 1970", "1 February 1970"]), [1, 31]),
        (text(["02JAN1970", "01FEB1970"]), [1, 31]),
        (text(["Jan 2, 1970", "Sept 1, 1970"]), [1, 243]),
        (text(["1970年1月2日", "1970年2月1日"]), [1, 31]),
        (text(["1970-01", "1970-02"]), [0, 31]),
    ],
)
def test_values(read, content, values):
    assert select(read(content), X).values["x"].tolist() == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (text(["915", "1.003", "1.340"]), "'1.003' may be 1.003 or 1003"),
        (text(["3.600", "1.800"], delimiter=";"), "'3.600' may be 3.6 or 3600"),
        (text(["3,600", "1,800"], delimiter="\t"), "'3,600' may be 3.6 or 3600"),
        (text(["1,3", "2"], "0.5"), "'1,3' has a comma, in a table with decimal points"),
        (text(["1,3", "2", "1,2", "2,3"]), "'1,3' may be a number or a list"),
        (
            text(["$5", "€6", "$7"]),
            r"'€6' is not an amount in \$ like the others; write the whole column in one way\.$",
        ),
        (text(["5%", "0.06", "7%"]), "'0.06' is not an amount in %"),
        (text(["9.99", "9.99", "9.99", "free"]), r"'free' is not a number; correct it, or give it to --missing\.$"),
        (text(["01/02/2024", "02/02/2024"]), "may be 2024-02-01 or 2024-01-02"),
        (text(["13/02/2024", "02/13/2024", "14/02/2024"]), "'02/13/2024' is not a date like the others"),
        (text(["13/02/55", "14/02/80"]), "does not say which century"),
        (text(["10:30", "11:45"]), "is a time"),
        (text(["1.1", "1.10", "1.2"] * 2), "'1.10' is the same number as '1.1'.* --levels"),
        (text(["AA", "Aa", "aa"]), "is also spelt .* --levels"),
    ],
)
def test_what_is_ambiguous_or_mixed_is_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        select(read(content), X)


@pytest.mark.parametrize("bands", [["<25", "25-29", "30–35", ">35"], ["<50", ">=50"], ["<18", "18 - 64", "65+"]])
def test_bands_are_levels(read, bands):
    assert set(select(read(text(bands * 3)), X).columns[0].levels) == set(bands)


@pytest.mark.parametrize(("mark", "value"), [(".", 1.003), (",", 1003)])
def test_the_decimal_mark_can_be_given(read, mark, value):
    assert select(read(text(["915", "1.003"]), decimal=mark), X).values["x"].tolist() == [915, value]


def test_how_a_column_was_read_is_said(read):
    rows = select(read("a,b,c\n2020-01-01,5%,02139\n2020-03-01,7%,10027\n"), dict.fromkeys("abc", "either"))
    dates, percent, codes = (note.message for note in rows.notes)
    assert "(2020-01-01 to 2020-03-01), read as days since 1970-01-01" in dates
    assert "'7%' is read as 7" in percent
    assert "category" in codes


@pytest.mark.parametrize(
    ("cells", "declared", "codes"),
    [
        (["aa", "AA", "Aa"], "AA,Aa,aa", [2, 0, 1]),
        (["Yes", "no", "YES"], "no,yes", [1, 0, 1]),
        (["heads"] * 3, "tails,heads", [1, 1, 1]),
        (["1.10", "1.1", "1.2"], "1.1,1.2,1.10", [2, 0, 1]),
        (["2.0", "1"], "2,1", [0, 1]),
        (["N/A", "a, b", "NULL"], '"a, b",N/A', [1, 0]),
    ],
)
def test_declared_levels(read, cells, declared, codes):
    rows = select(read(text(cells), levels=(f"X={declared}",)), X)
    assert rows.values["x"].tolist() == codes


def test_a_cell_outside_the_declared_levels_is_refused(read):
    with pytest.raises(InputError, match="Row 3, column 'x': 'c' is not one of the levels 'a', 'b'"):
        select(read(text("acb"), levels=("x=a,b",)), X)


def test_the_digest_tells_levels_that_differ_in_case(read):
    one, other = (select(read(text(cells), levels=("x=Aa,aa",)), X) for cells in (["Aa", "aa"], ["aa", "aa"]))
    assert one.digest() != other.digest()


def test_missing_codes(read):
    content = "x,g\n1,a\n-99.0,b\n3,Refused\n4,b\n"
    frame = pd.DataFrame({"x": [1, -99, 3, 4], "g": ["a", "b", "Refused", "b"]})
    for table in (read(content, missing=("-99", "refused")), read_table(frame, Reading(missing=("-99", "refused")))):
        rows = select(table, {"x": "either", "g": "either"})
        assert (rows.values["x"].tolist(), rows.dropped) == ([1, 4], {"x": 1, "g": 1})


def test_float32_is_the_decimal_that_it_prints_as():
    frame = pd.DataFrame({"x": np.array([0.1, 0.2, 16.7], np.float32)})
    assert select(read_table(frame), X).values["x"].tolist() == [0.1, 0.2, 16.7]


def test_new_rows_may_spell_true_and_false_as_numbers(read):
    rows, notes = select_like(read(text(["1", "0", "TRUE"])), [Column("x", ("False", "True"))])
    assert (rows.values["x"].tolist(), notes) == ([1, 0, 1], {})


def test_new_rows_that_are_wholly_missing_keep_their_places(read):
    rows, notes = select_like(read("x,y\n1,2\n,\n\n3,4\n"), [Column("x")])
    assert (rows.lines.tolist(), notes) == ([2, 3, 5], {1: "column 'x' is missing"})


@pytest.mark.parametrize(("cell", "unit"), [("12%", ""), ("0.12", "%"), ("45294", "days"), ("€5", "$")])
def test_new_rows_must_be_in_the_fitted_unit(read, cell, unit):
    with pytest.raises(InputError, match="is unlike the fitted column"):
        select_like(read(text([cell])), [Column("x", unit=unit)])
