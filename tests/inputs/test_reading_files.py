"""Files as people save them give the clean file's rows, or a message that points at the cell."""

import csv
import hashlib
import io

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reports.core.errors import InputError
from reports.inputs import Reading, read_table, select
from reports.inputs.files.delimited import LONG_FILE

CLEAN = pd.DataFrame(
    {
        "Größe": [1.5, -2.25, 3.125, 40.0, 5.75, 0.5, 17.2],
        "city": ["Zürich", "Oslo", "São Paulo", "Oslo", "Zürich", "Oslo", "St. John's, NL"],
        "n": [3, 1, 4, 15, 9, 2, 6],
    }
)
ALL = dict.fromkeys(CLEAN, "either")
EXPECTED = select(read_table(CLEAN), ALL)


@settings(max_examples=100)
@given(
    delimiter=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    above=st.sampled_from([[], [["Survey"]], [["Survey, 2020", "", ""], []], [[], ["Exported", "2020-05-01"], []]]),
    below=st.sampled_from([[], [[], []], [["", "", ""]], [[], ["Source: the survey"]]]),
    changes=st.sets(st.sampled_from(["decimal commas", "spaces", "upper case", "trailing", "gap"])),
)
def test_every_way_of_saving_gives_the_same_rows(read, delimiter, encoding, newline, quoting, above, below, changes):
    header = [name.upper() if "upper case" in changes else name for name in CLEAN]
    mark = "," if "decimal commas" in changes and delimiter != "," else "."
    body = [[str(size).replace(".", mark), city, str(n)] for size, city, n in CLEAN.to_numpy()]
    pad, tail = " " * ("spaces" in changes), [""] * ("trailing" in changes)
    rows = [[pad + cell + pad for cell in row] + tail for row in [header, *body]]
    gap = [[]] * ("gap" in changes)
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=newline, quoting=quoting)
    writer.writerows(above + rows[:3] + gap + rows[3:] + below)

    found = select(read(text.getvalue().encode(encoding)), ALL)
    assert found.digest() == EXPECTED.digest()
    assert found.columns[1].levels == EXPECTED.columns[1].levels
    assert (found.read, found.dropped) == (7, {})
    assert (found.lines[0], found.lines[-1]) == (len(above) + 2, len(above) + len(gap) + 8)


@settings(max_examples=300)
@given(st.binary(max_size=40) | st.text('x12,,;.\n\n\n\r\t" -#\0é', max_size=40).map(lambda text: "x" + text))
def test_any_bytes_give_rows_or_a_message(read, content):
    try:
        table = read(content)
        outcome = len(select(table, {table.names[0]: "either"}))
    except InputError as error:
        outcome = str(error)
    assert outcome


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("x\n1,5\n2,25\n3\n", [1.5, 2.25, 3]),
        ("x;y\n3,600;1\n1,800;2\n", [3.6, 1.8]),
        ("Waiting times\nx\n1\n2\n", [1, 2]),
        ("Trial\n\nx\n1\n2\n", [1, 2]),
        ("Export, 3 May 2020\nx\n1\n2\n4\n", [1, 2, 4]),
        ("sep=;\nx;y\n1;2\n3;4\n", [1, 3]),
        ("# made by the logger\n# rate: 5\nx,y\n1,2\n3,4\n", [1, 3]),
        ("Exported,2020-01-01\nx,y\n1,2\n3,4\n", [1, 3]),
        ("Site,North\nRows,2\n\nx,y\n1,2\n3,4\n", [1, 3]),
        ('"","x"\n"1",5\n"2",7\n', [5, 7]),
        ("x,2019,2020\n1,2,3\n4,5,6\n", [1, 4]),
        ("x,y\n1,2,\n3,4,\n", [1, 3]),
        ("x,y,z\n1,2\n3,4,5\n6\n", [1, 3, 6]),
        ('x,note,note\n1,"two\nlines",#REF!\n−2,,\n', [1, -2]),
        ("Title\n\nx,y\ncm,kg\n1,2\n3,4\n", [1, 3]),
        ("id,x\na,1\nb,2\nc,4\nTotal,7\n", [1, 2, 4]),
        ("id,x\na,1\nb,2\nc,4\nMean,2.33\n", [1, 2, 4]),
        ("x y\n1 2.5\n3 4\n", [1, 3]),
        ("Trial 7 of 9\n\n  id     x\n   a   1,5\n  bb  12,25\n", [1.5, 12.25]),
        ('"g" "x"\n"1" "New York" 5\n"2" "a, b" 7\n', [5, 7]),
        ('"x"\n"1" 5\n"2" 7\n', [5, 7]),
        ("x\ty\nfirst car\t5\t1\nsecond\t7\t2\n", [5, 7]),
        ('"x","y"\n"1",5,1\n"2",7,2\n', [5, 7]),
        ('x,note\n1,"Good.\nFast, cheap\nNice, clean\nYes, 5"\n2,"a\r\nb, c"\n', [1, 2]),
        pytest.param(f"x,note\n1,{'long ' * 500_000}\n2,b\n", [1, 2], id="a very long cell"),
        ("x,firm\n5,Shell\n9,BP\n3,Total\n", [5, 9, 3]),
        ("x,y\n0.1234567890123456789,1\n1E-300,2", [0.1234567890123456789, 1e-300]),
    ],
)
def test_layouts(read, text, values):
    assert select(read(text), {"x": "either"}).values["x"].tolist() == values


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x;y\n1,5;1\n2.5;2\n3,5;3\n", "Row 3, column 'x': '2.5'"),
        ("x,y\n1,2\n\n#DIV/0!,4\n5,6\n", "Row 4, column 'x': '#DIV/0!' is not a number"),
        ("x,y\n1,2\n-inf,4\n", "Row 3, column 'x': '-inf' is infinite"),
        ("dose mg\nabsent\n1\n2\n", "choose from .dose mg."),
        ("x,y\nyes,1\nyes,1\nYes ,2\n", "Row 4, column 'x': 'Yes' is also spelt 'yes'"),
        ("x,x\n1,2\n3,4\n", "2 columns are called 'x'"),
        ("xx,y\n1,2\n3,4\n", "did you mean 'xx'"),
        ("1.5,a\n2.5,b\n3.5,a\n", "Row 1 holds values .* add a header row"),
        ("1.5\n2.5\n3.5\n", "Row 1 holds values"),
        ("x,y\n1,2\n3,4,5\n6,7\n", "Row 3 has more values than the header"),
        ("x,y\n1,2,5\n3,4,5\n", "Row 2 has more values than the header"),
        ('x,y\n1,a\n2,"b\n3,c\n4,d\n', "Row 3: the quote before 'b' is not closed"),
        ('x,y\n1,a\n2,"\n3,c\n4,"\n5,d\n', "Row 3: the quote before '' is not closed"),
        ('x,y\n1,"a\nb"\n2,"b\n3,c\n4,"d\n', "Row 3: the quote before 'b' is not closed"),
        ("x y z\n1 2 3\n4   5\n6 7 8\n1 1 1\n", "Row 3 has 2 values, and the others 3"),
        ("x,y\n", "no rows of data"),
        ("", "no rows of data"),
        (b"PK\x03\x04 cut short", "not a readable workbook"),
        (b"PAR1\x15 cut short", "Parquet file is damaged"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(InputError, match=message):
        select(read(text), {"x": "either"})


@pytest.mark.parametrize("odd_row", ["7,8", "7", '7,"8\n"', ""])
def test_a_long_file_keeps_its_rows_in_order_whether_or_not_one_is_ragged(read, odd_row):
    half = "".join(f"{i},{'a' * 200}\n" for i in range(LONG_FILE // 400))
    rows = select(read(f"x,y\n{half}{odd_row}\n{half}"), {"x": "number"})
    counted = list(range(LONG_FILE // 400))
    assert rows.values["x"].tolist() == [*counted, *([7] if odd_row else []), *counted]
    assert rows.lines[-1] == 2 * len(counted) + 2


def test_an_empty_line_in_a_single_column_is_a_missing_value(read):
    rows = select(read('x\n1\n\n3\n""\n\n\n'), {"x": "number"})
    assert (rows.read, rows.dropped, rows.lines.tolist()) == (4, {"x": 2}, [2, 4])


@pytest.mark.parametrize("text", ["city\nNew York\nSan Diego\n", "when\n2020-01-01 10:00\n2020-01-02 11:00\n"])
def test_one_column_is_not_split_at_its_spaces(read, text):
    assert read(text).names == (text.split()[0],)
    assert read(f"the {text}", columns=(f"the {text.split()[0]}",)).names == (f"the {text.split()[0]}",)


def test_a_title_above_one_column_of_words(read):
    assert read("Pain survey\n\npain\nMild\nNone\nMild\n").names == ("pain",)


def test_quotes_after_a_space_are_not_part_of_a_level(read):
    assert select(read('x, "g"\n1, "a"\n2, "b"\n'), {"g": "either"}).columns[0].levels == ("a", "b")


def test_an_accent_far_down_a_windows_file(read):
    table = read(("x,g\n" + "1.5,tea\n" * 50_000 + "2,café\n").encode("cp1252"))
    assert select(table, {"g": "either"}).columns[0].levels == ("café", "tea")


def test_workbook_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Data")
    for row in [["Survey"], [], list(CLEAN), *CLEAN.to_numpy().tolist()]:
        sheet.append([None, *row])
    book.save(path := tmp_path / "book.xlsx")
    for choice in (None, "data", 2):
        rows = select(read_table(path, Reading(choice)), ALL)
        assert (rows.digest(), rows.lines[0]) == (EXPECTED.digest(), 4)
    with pytest.raises(InputError, match="no sheet 'Dta'; did you mean 'Data'"):
        read_table(path, Reading("Dta"))


def test_workbook_error_cells(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["x", "g", "y", "h"])
    for row in [[1, "a", 1, "a"], ["#DIV/0!", "b", "#N/A", "b"], [3, "#REF!", 4, "#N/A"], [4, "a", 9, "b"]]:
        book.active.append(row)
    book.save(path := tmp_path / "book.xlsx")
    with pytest.raises(InputError, match="Row 3, column 'x': '#DIV/0!'"):
        select(read_table(path), {"x": "either"})
    with pytest.raises(InputError, match="Row 4, column 'g': '#REF!'"):
        select(read_table(path), {"g": "either"})
    assert select(read_table(path), {"y": "either", "h": "either"}).dropped == {"y": 1, "h": 1}


def test_parquet_polars_and_standard_input(tmp_path, monkeypatch):
    CLEAN.astype({"city": "category"}).to_parquet(path := tmp_path / "data.parquet")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CLEAN.to_csv().encode())))
    polars = pl.from_pandas(CLEAN)
    for source in (path, "-", polars, polars.cast({"city": pl.Categorical})):
        assert select(read_table(source), ALL).digest() == EXPECTED.digest()
    assert read_table(path).sha256 == hashlib.sha256(path.read_bytes()).hexdigest()


def test_pandas_types():
    frame = pd.DataFrame(
        {
            0: pd.array([1, None, 3, 4], "Int64"),
            "flag": pd.array([True, False, False, None], "boolean"),
            "code": pd.Categorical([10, 2, 2, 2], categories=[10, 7, 2]),
            "mixed": [1, "2.5", 3.0, None],
            "unused": [{}, [], object(), 1j],
            "span": pd.to_timedelta([1, 2, 3, 4], unit="D"),
            "day": pd.date_range("2020-01-01", periods=4),
        }
    )
    table = read_table(frame)
    rows = select(table, dict.fromkeys(["0", "flag", "code", "mixed"], "either"))
    assert [column.levels for column in rows.columns] == [None, ("False", "True"), ("10", "7", "2"), None]
    assert rows.matrix(["0", "flag", "code", "mixed"]).tolist() == [[1, 1, 0, 1], [3, 0, 2, 3]]
    assert rows.lines.tolist() == [0, 2]
    assert select(table, {"day": "either"}).values["day"].tolist() == [18262, 18263, 18264, 18265]
    with pytest.raises(InputError, match="is a time"):
        select(table, {"span": "either"})


def test_rows_do_not_share_memory_with_the_frame():
    frame = pd.DataFrame({"x": [1.0, 2.0]})
    assert not np.shares_memory(select(read_table(frame), {"x": "number"}).values["x"], frame["x"].to_numpy())


@pytest.mark.parametrize(("source", "message"), [("absent.csv", "No such file"), (".", "Cannot read"), ([1], "list")])
def test_what_is_not_a_table(source, message):
    with pytest.raises(InputError, match=message):
        read_table(source)
