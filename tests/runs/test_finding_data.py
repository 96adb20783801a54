"""A baseline finds its data after it, or its repository, has moved."""

import shutil
from pathlib import Path

import pytest

from reports import compare, load

pytestmark = pytest.mark.usefixtures("plain_page")


@pytest.fixture
def repository(tmp_path, table, monkeypatch):
    (tmp_path / "old/study/data").mkdir(parents=True)
    (tmp_path / "old/tests/baselines").mkdir(parents=True)
    table.to_csv(tmp_path / "old/study/data/rows.csv", index=False)
    monkeypatch.chdir(tmp_path / "old")
    return tmp_path / "old"


def fit(data, out):
    return compare("normal", data, columns=["y"], only="mle").save(out)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("absolute", [False, True])
@pytest.mark.parametrize("out", ["runs/first", "../outside"])
@pytest.mark.parametrize("name", ["mean.json", "tests/baselines/mean.json"])
def test_a_lone_result_follows_the_moved_copy(repository, tmp_path, table, monkeypatch, cli, absolute, out, name):
    data = Path("study/data/rows.csv")
    shutil.copy(fit(data.absolute() if absolute else data, out) / "result.json", name)
    moved = shutil.copytree(repository, tmp_path / "new")  # the original stays, and so does the working directory
    before = contents(tmp_path)
    assert cli("check", moved / name)[0] == 0
    assert contents(tmp_path) == before
    table.assign(y=table.y + 1).to_csv(moved / data, index=False)
    status, output, _ = cli("check", moved / name)
    assert (status, "The data changed" in output, "mu mle" in output) == (1, True, True)


def test_a_fit_made_deep_in_a_git_repository(repository, tmp_path, table, monkeypatch, cli):
    (repository / ".git").mkdir()
    table.head(9).to_csv(repository / "tests/rows.csv", index=False)  # a namesake
    monkeypatch.chdir("study/data")
    shutil.copy(fit("rows.csv", "run") / "result.json", repository / "tests/baselines/mean.json")
    monkeypatch.chdir(tmp_path)
    assert cli("check", repository.rename(tmp_path / "new") / "tests/baselines/mean.json")[0] == 0


def test_a_run_in_its_place_is_not_misled_by_a_namesake(repository, table, cli):
    table.head(9).to_csv("tests/rows.csv", index=False)
    assert cli("check", fit("study/data/rows.csv", "tests/run"))[0] == 0


def test_an_unused_column_is_mentioned_but_is_no_change(repository, table, cli):
    folder = fit("study/data/rows.csv", "run")
    table.assign(x=0).to_csv("study/data/rows.csv", index=False)
    status, output, _ = cli("check", folder)
    assert (status, "the rows used hold the same values" in output) == (0, True)


def test_a_loaded_run_saved_elsewhere_keeps_its_way_to_the_data(repository, tmp_path, monkeypatch, cli):
    fit("study/data/rows.csv", "run")
    monkeypatch.chdir(tmp_path)
    assert "rows.csv." in cli("check", load("old/run").save("a/b/c"))[1]


@pytest.mark.parametrize("from_frame", [False, True])
def test_without_the_file_only_a_whole_folder_can_run_again(repository, table, cli, from_frame):
    folder = fit(table if from_frame else "study/data/rows.csv", "run")
    Path("study/data/rows.csv").rename("renamed.csv")
    status, output, _ = cli("check", folder)
    assert (status, "rows saved in the folder" in output) == (0, True)
    shutil.copy(folder / "result.json", "lone.json")
    status, _, error = cli("check", "lone.json")
    assert (status, "--data" in error) == (2, True)
    assert cli("check", "lone.json", "--data", "renamed.csv")[0] == 0
