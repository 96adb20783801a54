"""Archives, workbooks, code pages, and the formats that declare their columns' types."""

import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest

from reports.core.errors import InputError
from reports.inputs import Reading, read_table, select
from reports.inputs.files.compaction import compacted

FRAME = pd.DataFrame({"x": [0.1, 0.2, 7.5, 3.25], "g": ["b", "a", "b", "c"]})
BOTH = {"x": "either", "g": "either"}
DIGEST = select(read_table(FRAME), BOTH).digest()


def zipped(data, names=("folder/data.csv", "__MACOSX/._data.csv")):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name in names:
            archive.writestr(name, data)
    return content.getvalue()


def saved(book):
    book.save(content := io.BytesIO())
    return content.getvalue()


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zipped])
def test_archives(read, pack):
    packed = pack(FRAME.to_csv(index=False).encode())
    assert select(read(packed), BOTH).digest() == DIGEST
    with pytest.raises(InputError, match="damaged"):
        read(packed[:-25])


def test_an_archive_of_several_files_lists_them(read):
    with pytest.raises(InputError, match=r"2 files \('a.csv', 'b.csv'\)"):
        read(zipped("x\n1\n2\n", ["a.csv", "b.csv"]))


@pytest.mark.parametrize(
    "write",
    [
        pd.DataFrame.to_feather,
        pd.DataFrame.to_parquet,
        lambda frame, path: frame.astype({"x": "float32"}).to_stata(path),
        lambda frame, path: frame.astype({"g": "category"}).to_stata(path, version=118),
        lambda frame, path: pyreadstat.write_sav(frame, str(path)),
    ],
)
def test_typed_formats(tmp_path, write):
    write(FRAME, path := tmp_path / "data")
    assert select(read_table(path), BOTH).digest() == DIGEST
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match="damaged"):
        select(read_table(path), BOTH)


def test_value_labels(tmp_path):
    frame = pd.DataFrame({"dose": [2.0, 1, 2, 1], "age": [30.0, 99, 41, 25]})
    labels = {"dose": {1: "low", 2: "high"}, "age": {99: "no answer"}}
    pyreadstat.write_sav(frame, path := str(tmp_path / "data.sav"), variable_value_labels=labels)
    assert select(read_table(path), {"dose": "either"}).columns[0].levels == ("low", "high")
    assert select(read_table(path), {"dose": "number"}).values["dose"].tolist() == [2, 1, 2, 1]
    with pytest.raises(InputError, match=r"stands for 'no answer'.* --missing 99"):
        select(read_table(path), {"age": "either"})
    assert select(read_table(path, Reading(missing=("99",))), {"age": "either"}).dropped == {"age": 1}


def test_declared_types_survive_parquet(tmp_path):
    frame = pd.DataFrame({"dose": pd.Categorical(["hi", "lo"], ["lo", "mid", "hi"]), "code": pd.Categorical([7, 3])})
    frame.to_parquet(path := tmp_path / "data.parquet")
    rows = select(read_table(path), {"dose": "either", "code": "either"})
    assert [column.levels for column in rows.columns] == [("lo", "mid", "hi"), ("3", "7")]


def test_polars_declares_an_order_only_with_enum(tmp_path):
    frame = pl.DataFrame({"a": ["z", "b"], "b": ["z", "b"]}).cast({"a": pl.Categorical, "b": pl.Enum(["z", "b"])})
    frame.write_parquet(path := tmp_path / "data.parquet")
    for source in (frame, path):
        rows = select(read_table(source), {"a": "either", "b": "either"})
        assert [column.levels for column in rows.columns] == [("b", "z"), ("z", "b")]


def test_a_hidden_sheet_is_read_only_by_name(read):
    book = workbook(["x"], [1], [2])
    book.active.sheet_state = "hidden"
    book.active = current = book.create_sheet("Current")
    for row in (["x"], [5], [6]):
        current.append(row)
    rows = select(read(saved(book)), {"x": "number"})
    assert (rows.values["x"].tolist(), "sheet 'Current'" in rows.notes[0].message) == ([5, 6], True)
    assert select(read(saved(book), sheet="Sheet"), {"x": "number"}).values["x"].tolist() == [1, 2]


@pytest.mark.parametrize("stray", [None, "XFD3", "XFD900000"])
def test_merged_cells_and_a_stray_one(read, stray):
    book = workbook(["g", None, "x"], *([["a", None, 1.003], [None, None, 915], ["b", None, 3], [None, None, 4]] * 60))
    for top in range(2, 242, 2):
        book.active.merge_cells(f"A{top}:A{top + 1}")
    if stray:
        book.active[stray] = "?"
        assert len(compacted(saved(book)).columns) == 3
    rows = select(read(saved(book)), BOTH)
    np.testing.assert_array_equal(rows.matrix(["g", "x"]), [[0, 1.003], [0, 915], [1, 3], [1, 4]] * 60)
    assert rows.lines.tolist() == list(range(2, 242))


def test_merged_cells_in_open_document(read):
    def cell(text, more=""):
        return f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'

    merged, covered = cell("a", 'table:number-rows-spanned="2"'), "<table:covered-table-cell/>"
    rows = [cell("x") + cell("g"), cell(1) + merged, cell(2) + covered, cell(5) + cell("b")]
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        table = f'<table:table table:name="Data">{body}</table:table>'
        archive.writestr("content.xml", f"<office:document-content {spaces}>{table}</office:document-content>")
    assert select(read(content.getvalue()), BOTH).values["g"].tolist() == [0, 0, 1]


def test_codes_typed_as_text_in_a_workbook(read):
    book = workbook(["g", "x"], ["10027", 1.5], ["94110", 2.5], ["10027", 3.5])
    assert select(read(saved(book)), BOTH).columns[1].levels == ("10027", "94110")


@pytest.mark.parametrize(
    ("encoding", "name"), [("cp1250", "Łódź"), ("cp1251", "Москва"), ("gbk", "北京"), ("shift_jis", "東京")]
)
def test_other_code_pages_are_named_or_refused(read, encoding, name):
    content = f"x;g\n1,5;{name}\n2,5;Oslo\n3;{name}\n".encode(encoding)
    assert name in select(read(content, encoding=encoding), BOTH).columns[1].levels
    with pytest.raises(InputError, match="--encoding"):
        select(read(content), BOTH)
    with pytest.raises(InputError, match="--encoding"):
        select(read(content, encoding="utf-8"), BOTH)


def test_only_the_used_columns_of_a_large_table_are_loaded():
    table = read_table(pd.DataFrame(np.zeros((2_100_000, 3), np.int8), columns=["a", "b", "c"]))
    assert [cells.name for cells in table.load(["c"])] == ["c"]
