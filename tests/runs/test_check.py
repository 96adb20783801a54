"""What `check` and `assert_unchanged` call a change."""

import copy
import json

import pytest

from reports import InputError, compare, load
from reports.analysis.changes import find_changes
from reports.core.results import Result
from reports.output.check_report import check
from reports.testing import UPDATE, assert_unchanged

pytestmark = pytest.mark.usefixtures("plain_page")


@pytest.fixture(autouse=True)
def not_updating(monkeypatch):
    monkeypatch.delenv(UPDATE, raising=False)


def edited(result, **fields):
    result = copy.deepcopy(result)
    result["parameters"][1].update(fields)
    return result


def moved(old, new):
    return {(change.name, change.field) for change in find_changes(Result.from_json(old), Result.from_json(new))}


@pytest.mark.parametrize("options", [{"seed": 2}, {"seed": 3}, {"draws": 300}, {"chains": 2}, {"sampler": "nuts"}])
def test_monte_carlo_error_is_no_change(table, fitted, options):
    other = compare("linear", table, formula="y ~ x + group", **options)
    assert other.result["parameters"][0]["mean"] != fitted.result["parameters"][0]["mean"]
    assert moved(fitted.result, other.result) == set()


def test_the_solver_and_its_seed_are_no_change(table):
    first, *others = (
        compare("logistic", table, formula="won ~ x", only="mle", solver=solver, seed=seed).result
        for solver, seed in [("sgd", 1), ("sgd", 2), ("newton", 1)]
    )
    assert [moved(first, other) for other in others] == [set(), set()]


@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
def test_tolerances_have_no_unit(table, unit):
    result = compare("linear", table.assign(x=table.x * unit), formula="y ~ x").result
    row = result["parameters"][1]
    for field in ("mle", "se", "ci_low", "ci_high", "map"):
        assert moved(result, edited(result, **{field: row[field] + 1e-7 * row["se"]})) == set()
        assert moved(result, edited(result, **{field: row[field] + 2e-3 * row["se"]})) == {("beta[x]", field)}
    for field in ("mean", "sd", "cri_low", "cri_high"):
        assert moved(result, edited(result, **{field: row[field] + 0.03 * row["sd"]})) == set()
        assert moved(result, edited(result, **{field: row[field] + 0.5 * row["sd"]})) == {("beta[x]", field)}


def test_a_prior_that_shifts_the_posterior_is_caught_and_named(table, fitted):
    row = fitted.result["parameters"][1]
    prior = f"Normal({row['mean'] + 30 * row['sd']}, {10 * row['sd']})"  # pulls the mean by 30 / 101 sd
    outcome = check(
        fitted.run.result, compare("linear", table, formula="y ~ x + group", prior={"beta[x]": prior}).run.result
    )
    assert "beta[x] mean" in str(outcome)
    assert "The priors changed: --prior none → beta[x]=Normal" in str(outcome)


def test_what_comes_and_goes_is_a_change(table, fitted, quick):
    assert {("beta[group[T.b]]", ""), ("sigma", "mean"), ("verdict", "")} <= moved(fitted.result, quick.result)
    assert moved(fitted.result, edited(fitted.result, mle=None)) == {("beta[x]", "mle")}
    found = fitted.result | {"findings": [{"code": "unconverged", "message": ""}]}
    assert moved(fitted.result, found) == moved(found, fitted.result) == {("finding unconverged", "")}


def test_a_verdict_may_flip_only_by_chance(fitted):
    row = fitted.result["parameters"][1]
    edge = row["cri_high"] + 0.5 * row["sd"] + 3 * row["mcse_high"]
    agree = edited(fitted.result, ci_high=edge - 0.01 * row["sd"])
    differ = edited(agree, cri_high=row["cri_high"] - 0.02 * row["sd"]) | {"verdict": "differ"}
    assert moved(agree, differ) == moved(differ, agree) == set()
    assert moved(agree, agree | {"verdict": "differ"}) == {("verdict", "")}


def test_prior_sensitivity_may_flip_only_by_chance(fitted):
    finding = {"findings": [{"code": "prior-sensitive", "message": ""}]}
    below, above = (edited(fitted.result, prior_sensitivity=value) for value in (0.049, 0.051))
    assert moved(below, above | finding) == moved(above | finding, below) == set()
    assert moved(below, below | finding) == {("finding prior-sensitive", "")}


def test_totals_are_held_tightly(table):
    result = compare("categorical", table, columns=["group", "won"], only="mle").result
    for section, field in [("frequentist", "log_likelihood"), ("independence", "g"), ("rows", "used")]:
        other = result | {section: result[section] | {field: result[section][field] + (1 if field == "used" else 1e-3)}}
        assert moved(result, other) == {(section, field)}


def test_rounding_in_a_perfect_fit_is_no_change(table):
    exact = table.assign(y=3 * table.x)
    first, second = (compare("linear", rows, formula="y ~ x + group", only="mle") for rows in (exact, exact[::-1]))
    assert moved(first.result, second.result) == set()


def test_versions_are_reported_but_are_no_change(fitted):
    outcome = check(
        Result.from_json(fitted.result | {"versions": fitted.result["versions"] | {"numpy": "1.0"}}), fitted.run.result
    )
    assert not outcome.changes
    assert "The versions changed: numpy 1.0 → " in str(outcome)


def test_two_runs_from_the_command_line(fitted, quick, tmp_path, cli):
    full, partial = fitted.save(tmp_path / "a"), quick.save(tmp_path / "b")
    assert cli("check", full, full / "result.json")[0] == 0
    assert cli("check", full, partial)[0] == 1
    assert cli("check", full, tmp_path / "c")[0] == 2


@pytest.mark.parametrize("name", ["new/baseline.json", "folder"])
def test_the_assertion_and_its_update(fitted, quick, tmp_path, monkeypatch, name):
    path = tmp_path / name
    with pytest.raises(AssertionError, match=f"no baseline.*{UPDATE}=1"):
        assert_unchanged(quick, path)
    assert not path.exists()
    for current, other in [(quick, fitted), (fitted, quick)]:
        with monkeypatch.context() as patch:
            patch.setenv(UPDATE, "1")
            assert_unchanged(current, path)
        assert_unchanged(current, path)
        with pytest.raises(AssertionError, match=r"beta\[x\] mle"):
            assert_unchanged(other, path)


def test_updating_keeps_a_run_folder_whole(fitted, quick, tmp_path, monkeypatch):
    monkeypatch.setenv(UPDATE, "1")
    assert_unchanged(quick, fitted.save(tmp_path) / "result.json")
    assert load(tmp_path).verdict is None


@pytest.mark.parametrize("name", ["package.json", "result.json", "notes"])
def test_updating_never_overwrites_a_foreign_file(quick, tmp_path, monkeypatch, name):
    (tmp_path / name).write_text(text := json.dumps({"format": 1, "request": {}}))
    monkeypatch.setenv(UPDATE, "1")
    with pytest.raises(InputError, match="not a baseline"):
        assert_unchanged(quick, tmp_path / name)
    assert (tmp_path / name).read_text() == text
