"""What is saved names no folder, and a folder whose result.json is damaged can be fitted again."""

import shutil

import pytest

from reports import compare, load, study


@pytest.mark.parametrize("damage", ["", '{"format": 1, "mod', "[]", None])
def test_the_folder_can_be_fitted_again(tmp_path, table, damage):
    fitted = compare("normal", table, columns="y", only="mle")
    manifest = fitted.save(tmp_path) / "result.json"
    if damage is None:
        manifest.unlink()
    else:
        manifest.write_text(damage)
    assert load(fitted.save(tmp_path)).table.equals(fitted.table)
    assert [file.read_text() for file in tmp_path.glob("result.json.damaged-*")] == ([] if damage is None else [damage])


def test_no_folder_is_named_and_the_data_are_still_found(tmp_path, table, cli):
    (data := tmp_path / "secret-client/rows.csv").parent.mkdir()
    table.to_csv(data, index=False)
    run = compare("normal", data, columns="y", only="mle").save(tmp_path / "secret-runs/run")
    study("coverage", run, sizes=[10], replicates=20, workers=1, out=tmp_path / "study")
    for file in (*run.iterdir(), *(tmp_path / "study").iterdir()):
        assert b"secret" not in file.read_bytes()
        assert tmp_path.name.encode() not in file.read_bytes()
    shutil.copy(run / "result.json", lone := tmp_path / "lone.json")
    assert f"again on {data}" in cli("check", lone)[1]
