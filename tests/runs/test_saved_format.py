"""The run folder: an old one opens, a new one round-trips, and a damaged one gets a message."""

import json
import shutil
from pathlib import Path

import arviz
import numpy as np
import pandas as pd
import pytest

from reports import InputError, compare, load
from reports.fitting import BUNDLED

SAVED = Path(__file__).parent / "format-1"
PARTS = ["result.json", "encoding.json", "arrays.npz", "posterior.nc"]
pytestmark = pytest.mark.usefixtures("plain_page")


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SAVED, tmp_path / "run")


def test_format_1_opens_and_predicts():
    birds, run = pd.read_csv(BUNDLED / "gentoo.csv"), load(SAVED)
    X = np.column_stack([np.ones(len(birds)), birds.bill_length_mm - birds.bill_length_mm.mean(), birds.sex == "male"])
    beta = np.linalg.lstsq(X, birds.body_mass_g)[0]
    assert (run.result["format"], run.verdict) == (1, "agree")
    assert run.table["mle"].iloc[:3].tolist() == pytest.approx(beta, rel=1e-10)
    assert run.posterior["posterior"]["beta"].mean(["chain", "draw"]).values == pytest.approx(beta, rel=0.02)
    predicted = run.predict(birds.head(3))
    assert predicted["mle_mean"].tolist() == pytest.approx(X[:3] @ beta, rel=1e-10)
    assert predicted["posterior_mean"].tolist() == pytest.approx(X[:3] @ beta, rel=0.005)


def test_format_1_is_still_a_baseline_and_only_its_posterior_has_moved_with_the_default_priors(cli):
    status, out, *_ = cli("check", SAVED)
    moved = {line.split(":")[0].split()[-1] for line in out.splitlines() if line.startswith("  ")}
    assert status == 1
    assert moved <= {"map", "mean", "sd", "cri_low", "cri_high"}
    assert "The priors changed: beta[Intercept] Normal(5092, 2071) →" in out


def test_saving_onto_the_folder_it_was_loaded_from(folder):
    before = load(folder)
    before.save(folder)
    pd.testing.assert_frame_equal(load(folder).table, before.table)
    np.testing.assert_array_equal(load(folder).run.chains["beta"], before.run.chains["beta"])


def test_awkward_labels_reach_arviz(tmp_path):
    levels = ["a/b", "chain", "draw", "x" * 300, "naïve 東京 🐧", "$1 <b>", 'say "hi"', "back\\slash", "nul\0inside"]
    run = compare("categorical", pd.DataFrame({"draw": levels * 5}), columns=["draw"], out=tmp_path)
    p = arviz.from_netcdf(tmp_path / "posterior.nc")["posterior"]["p"]
    assert {label.replace("\\x00", "\0") for label in p[p.dims[-1]].values} == set(levels)
    np.testing.assert_array_equal(p.values, load(tmp_path).run.chains["p"])
    assert list(load(tmp_path).table.index) == list(run.table.index)


def test_git_may_rewrite_line_ends(folder):
    for path in folder.glob("*.json"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert load(folder).result == load(SAVED).result


def test_a_newer_format_asks_for_an_upgrade(folder):
    (folder / "result.json").write_text('{"format": 3}')
    with pytest.raises(InputError, match=r"format 3.*upgrade"):
        load(folder)


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("harm", ["missing", "empty", "cut", "another run's"])
def test_each_damaged_file_gets_a_message(folder, part, harm, fitted, tmp_path):
    path = folder / part
    if harm == "missing":
        path.unlink()
    elif harm == "another run's":
        shutil.copy(fitted.save(tmp_path / "other") / part, path)
    else:
        path.write_bytes(path.read_bytes()[: 0 if harm == "empty" else path.stat().st_size // 2])
    with pytest.raises(InputError, match=r"damaged|no saved run"):
        load(folder)


def test_each_missing_array_is_noticed(folder):
    arrays = dict(np.load(folder / "arrays.npz"))
    for name in arrays:
        np.savez(folder / "arrays.npz", **{key: value for key, value in arrays.items() if key != name})
        with pytest.raises(InputError, match="damaged"):
            load(folder)


def test_pickles_are_never_opened(folder, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    np.savez(folder / "arrays.npz", lines=np.array([Trap()], dtype=object))
    with pytest.raises(InputError, match=r"arrays\.npz"):
        load(folder)
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    "text", ["[]", "null", "[" * 100_000, '{"format": "1"}', '{"format": 1, "request": {}}'], ids=len
)
def test_other_json_is_not_a_run(folder, text):
    (folder / "result.json").write_text(text)
    with pytest.raises(InputError, match="damaged"):
        load(folder)


def places(value):
    """Each (container, key) in a JSON document, taking the first item of a list for all."""
    keys = list(value) if isinstance(value, dict) else [0] if isinstance(value, list) and value else []
    for key in keys:
        yield value, key
        yield from places(value[key])


def test_no_field_of_a_baseline_can_cause_a_traceback(tmp_path, cli):
    result, path = json.loads((SAVED / "result.json").read_text(encoding="utf-8")), tmp_path / "baseline.json"
    statuses = set()
    for container, key in list(places(result)):
        kept = container[key]
        for container[key] in [None, "\x1b[2J", -1, 1e308, 10**400, float("nan"), [{}]]:
            path.write_text(json.dumps(result))
            status, out, err = cli("check", path, SAVED)
            assert "\x1b" not in out + err
            statuses.add(status)
        container[key] = kept
    assert statuses == {0, 1, 2}


def test_a_folder_without_its_fingerprint_is_not_trusted(folder):
    result = json.loads((folder / "result.json").read_text(encoding="utf-8"))
    del result["fingerprint"]
    (folder / "result.json").write_text(json.dumps(result))
    with pytest.raises(InputError, match="damaged"):
        load(folder)


def test_format_1_keeps_every_field_that_was_saved():
    saved, opened = json.loads((SAVED / "result.json").read_text(encoding="utf-8")), load(SAVED).result

    def holds(whole, part):
        if isinstance(part, dict):
            return all(holds(whole[key], value) for key, value in part.items())
        if isinstance(part, list):
            return all(holds(*pair) for pair in zip(whole, part, strict=True))
        return whole == part

    assert holds(opened, saved)


def test_format_1_is_migrated_and_saved_again_as_format_2(folder):
    with arviz.from_netcdf(SAVED / "posterior.nc") as old:
        totals = old["sample_stats"]["log_likelihood"].values
    load(folder).save(folder)
    again = load(folder)
    assert again.result["format"] == 2
    assert "log_likelihood" not in again.posterior["sample_stats"]
    np.testing.assert_array_equal(again.posterior["sample_stats"]["total_log_likelihood"], totals)
    assert arviz.loo(load(SAVED).to_arviz()).elpd == pytest.approx(again.loo["elpd"], abs=0.01)
