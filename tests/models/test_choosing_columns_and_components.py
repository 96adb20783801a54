"""What a request may leave to the product: its columns, and the number of components."""

import numpy as np
import pandas as pd
import pytest

from reports import InputError, compare, load
from reports.cli import main


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    kind = rng.integers(2, size=120)
    numbers = rng.normal(size=(2, 120)) + 5 * kind
    smokes = (rng.random(120) < 0.3 + 0.4 * kind).astype(int)
    columns = {"id": np.arange(120), "a": numbers[0], "b": numbers[1], "smokes": smokes}
    return pd.DataFrame(columns | {"kind": np.array(["u", "v"])[kind]})


def test_columns_default_to_all_that_have_no_role_and_suit_the_model(table):
    result = compare("mvnormal", table, only="mle").result
    assert result["request"]["columns"] == ["a", "b", "smokes"]
    message = result["findings"][0]["message"]
    assert "counts the rows: 'id'" in message
    assert "not numbers: 'kind'" in message
    with pytest.raises(InputError, match=r"takes one column, not 3.*--columns"):
        compare("normal", table)


def test_a_bad_cell_is_refused_and_does_not_cost_its_column(table):
    spoilt = table[["a", "b"]].astype(object)
    spoilt.loc[7, "b"] = "oops"
    with pytest.raises(InputError, match="'oops' is not a number"):
        compare("mvnormal", spoilt, only="mle")


def test_a_feature_of_zeros_and_ones_is_a_category(table):
    rows = {row["name"]: row for row in compare("naive-bayes", table, target="kind", only="mle").result["parameters"]}
    assert rows["p[v, smokes, 1]"]["mle"] == pytest.approx(table.smokes[table.kind == "v"].mean())
    assert "mu[v, smokes]" not in rows


def test_bic_chooses_and_check_chooses_again(table, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("reports.output.report.render", lambda *_: "<p>")
    file, run = tmp_path / "rows.csv", tmp_path / "run"
    table[["a", "b"]].to_csv(file, index=False)
    result = compare("gaussian-mixture", file, components="1-3", only="mle", out=run).result
    alone = compare("gaussian-mixture", file, components=2, only="mle").result
    assert result["parameters"] == alone["parameters"]
    assert min(one["bic"] for one in result["candidates"]) == alone["frequentist"]["bic"]
    assert "--components 1-3" in load(run).run.model.request.command()
    assert not main(["check", str(run)])

    pd.concat([table, table.assign(a=table.a + 30).query("kind == 'u'")])[["a", "b"]].to_csv(file, index=False)
    assert main(["check", str(run)]) == 1
    assert "weight[3]" in capsys.readouterr().out


def test_a_number_with_no_bic_cannot_win(table):
    result = compare("latent-class", table[["smokes", "kind"]], components=range(1, 3), only="mle").result
    assert [one["excluded"] for one in result["candidates"]] == [None, "unidentified"]
    few = compare("gaussian-mixture", table[["a", "b"]].head(8), components="1-3", only="mle").result
    assert few["candidates"][-1]["excluded"] == "too-large"


@pytest.mark.parametrize("typed", ["6-1", "0-3", "1-31", "two", "1-", 2.5])
def test_a_bad_range_is_refused(table, typed):
    with pytest.raises(InputError, match="--components must be a whole number"):
        compare("gaussian-mixture", table, components=typed)


@pytest.mark.parametrize(
    ("name", "is_taken"), [("ID", False), ("patient_id", False), ("caseId", False), ("lipid", True)]
)
def test_a_column_of_identifiers_is_not_taken_as_a_variable(name, is_taken):
    table = pd.DataFrame({name: [k * 37 % 101 for k in range(20)], "x": [k**0.5 for k in range(20)], "y": [1, 2] * 10})
    assert (f"mu[{name}]" in compare("mvnormal", table, only="mle").table.index) == is_taken
