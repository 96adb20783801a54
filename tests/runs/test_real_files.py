"""The options for reading a table, from the command line to the result; and what must not be lost."""

import sys

import numpy as np
import pandas as pd
import pytest

from reports import compare, load
from reports.core.errors import InputError

pytestmark = pytest.mark.usefixtures("plain_page")


def findings(comparison):
    return {finding["code"]: finding["message"] for finding in comparison.findings}


def test_three_heads_can_be_smoothed():
    frame = pd.DataFrame({"toss": ["heads"] * 3})
    with pytest.raises(InputError, match="--levels"):
        compare("categorical", frame, columns="toss")
    fitted = compare("categorical", frame, columns="toss", levels={"toss": ["tails", "heads"]}, only="mle")
    assert fitted.table.loc["p[heads]", ["mle", "smoothed"]].tolist() == [1, 0.8]


def test_a_level_with_no_rows(table):
    table = table.assign(
        arm=pd.Categorical(np.resize(["c", "b"], len(table)), ["a", "c", "b"]), up=table.y > table.y.mean()
    )
    regression = compare("linear", table, formula="y ~ arm", only="mle")
    assert list(regression.table.index) == ["beta[Intercept]", "beta[arm[T.b]]", "sigma"]
    assert "'a' in column 'arm'" in findings(regression)["empty-cell"]
    counts = compare("categorical", table, columns=["arm", "up"], only="mle")
    assert (len(counts.table), counts.result["independence"]["df"]) == (6, 1)
    assert "empty-cell" in findings(compare("naive-bayes", table, target="arm", columns="y", only="mle"))


def test_options_reach_the_reader_and_the_saved_run(tmp_path, cli):
    text = "x;g;y\n1.200;Łódź;3\n900;Oslo;5\n-99;Oslo;4\n1.500;Oslo;9\n700;Łódź;1\n800;Łódź;2\n"
    (data := tmp_path / "data.csv").write_bytes(text.encode("cp1250"))
    reading = ["--encoding", "cp1250", "--decimal", "comma"]
    options = [*reading, "--missing", "-99", "--levels", "g=Łódź,Oslo", "--only", "mle", "--out", tmp_path / "run"]
    status, output, _ = cli("fit", "linear", data, "--formula", "y ~ x + g", *options)
    assert (status, "'1.500' is read as 1500" in output, "beta[g[T.Oslo]]" in output) == (0, True, True)
    assert cli("check", tmp_path / "run")[0] == 0
    assert "Rows with a note: 1. The first is row 4" in cli("predict", tmp_path / "run", data, *reading)[2]


def test_a_refusal_says_that_rows_were_dropped():
    frame = pd.DataFrame({"y": ["a", "a", "a", "b"], "x": [1, 2, 4, None]})
    with pytest.raises(InputError, match=r"only one class.* Only 3 of the 4 rows are used.*'x': 1"):
        compare("logistic", frame, formula="y ~ x")


def test_a_flipped_bit_in_the_draws_is_noticed(tmp_path, table):
    file = compare("exponential", table.assign(y=table.y.abs()), columns="y").save(tmp_path) / "posterior.nc"
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)
    with pytest.raises(InputError, match=r"posterior\.nc is missing, damaged"):
        load(tmp_path)


@pytest.fixture
def predicted(tmp_path, table, cli):
    table.to_csv(data := tmp_path / "new.csv", index=False)
    run = compare("linear", table, formula="y ~ x", only="mle").save(tmp_path / "run")
    out = tmp_path / "out.csv"
    assert cli("predict", run, data, "--out", out)[0] == 0
    return run, data, out


@pytest.mark.parametrize("column", ["x", "mle_error"])
def test_predictions_with_an_added_column_are_not_replaced(predicted, cli, column):
    run, data, out = predicted
    assert cli("predict", run, data, "--out", out)[0] == 0
    pd.read_csv(out).assign(**{column: 1.5}).to_csv(out, index=False)
    before = out.read_bytes()
    assert [cli("predict", run, source, "--out", out)[0] for source in (data, out)] == [2, 2]
    assert out.read_bytes() == before


@pytest.mark.parametrize(("first_cell", "extra_cells"), [("Mean", 0), ("", 0), ("99", 1), ("99", -1)])
def test_predictions_with_an_added_row_are_not_replaced(predicted, cli, first_cell, extra_cells):
    run, data, out = predicted
    width = len(pd.read_csv(out).columns) + extra_cells
    with out.open("a") as file:
        print(first_cell, *["1.5"] * (width - 1), sep=",", file=file)
    before = out.read_bytes()
    assert cli("predict", run, data, "--out", out)[0] == 2
    assert out.read_bytes() == before


def test_predicting_to_a_closed_output(predicted, cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", None)
        status, _, error = cli("predict", *predicted[:2])
    assert (status, "--out" in error) == (2, True)
