"""The command, and what it leaves on disk."""

import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from reports import InputError, compare, load_study, study
from reports.cli import main
from reports.studies.execution.journal import Journal

# Written by `ppl-compare study coverage exponential --sizes 5 20 --replicates 40`. Later releases must open it.
FORMAT_1 = Path(__file__).parent / "format-1"
OTHER_KINDS = Path(__file__).parent / "format-1-kinds"  # written by the same release
SMALL = {"sizes": 5, "replicates": 2}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_a_format_1_study_opens_and_draws_its_page(tmp_path):
    found = load_study(FORMAT_1)
    fields = {"n", "parameter", "method", "bias", "rmse", "coverage", "coverage_mcse", "width", "failures"}
    assert fields <= set(found.table)
    assert found.result == json.loads((FORMAT_1 / "study.json").read_text(encoding="utf-8"))
    assert (
        found.command == "ppl-compare study coverage exponential --sizes 5 20 --replicates 40 --seed 1 --truth fitted"
    )
    assert load_study(found.save(tmp_path)).result == found.result
    assert "At n = 20" in found._repr_html_()


@pytest.mark.parametrize("name", ["calibration", "descent", "em-starts", "classifiers", "coding"])
def test_every_other_kind_of_format_1_study_opens_whole(name, tmp_path):
    saved = json.loads((OTHER_KINDS / name / "study.json").read_text(encoding="utf-8"))
    load_study(OTHER_KINDS / name).save(tmp_path)
    assert json.loads((tmp_path / "study.json").read_text(encoding="utf-8")) == saved
    assert "<figure>" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda saved: json.dumps(saved | {"format": 2}), "newer than this version"),
        (lambda saved: json.dumps(saved)[:500], "damaged.*run the study again"),
        (lambda saved: json.dumps(saved | {"rows": 3}), "damaged"),
        (lambda saved: json.dumps(saved | {"rows": []}), "damaged"),
        (lambda saved: json.dumps(saved | {"rows": [saved["rows"][0] | {"coverage": "high"}]}), "damaged"),
        (lambda saved: json.dumps(saved | {"rows": [saved["rows"][0] | {"coverage": 1.5}]}), "damaged"),
        (lambda saved: json.dumps(saved | {"request": saved["request"] | {"fit": {}}}), "damaged"),
        (lambda saved: json.dumps(saved | {"kind": "os"}), "damaged"),
        (lambda saved: json.dumps(saved | {"kind": "coding"}), "damaged"),
        (lambda saved: json.dumps({key: value for key, value in saved.items() if key != "gaps"}), "damaged"),
    ],
)
def test_a_newer_or_damaged_study_gets_a_clear_message(tmp_path, damage, message):
    (tmp_path / "study.json").write_text(damage(load_study(FORMAT_1).result))
    with pytest.raises(InputError, match=message):
        load_study(tmp_path)


def test_a_folder_without_a_study_gets_a_clear_message(tmp_path):
    with pytest.raises(InputError, match="no saved study"):
        load_study(tmp_path)


def test_different_requests_never_share_a_default_folder(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for options in ("--sizes 5,6", "--sizes 6 5", "--sizes 5 6 --seed 2"):
        assert main(f"study coding categorical --replicates 1 --workers 1 {options}".split()) == 0
    assert len(list(Path("ppl-compare-runs").iterdir())) == 2
    assert "decoded back" in capsys.readouterr().out


def test_somebody_elses_file_is_never_replaced(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match="not part of an earlier run"):
        study("coverage", "exponential", out=tmp_path, **SMALL)
    assert contents(tmp_path) == {"report.html": b"mine"}


def test_a_full_disk_leaves_the_earlier_study_whole(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "full")

    shutil.copytree(FORMAT_1, tmp_path, dirs_exist_ok=True)
    found = study("coding", "categorical", **SMALL)
    monkeypatch.setattr(os, "fsync", full)
    for write in (found.save, lambda out: study("coding", "categorical", out=out, **SMALL)):
        with pytest.raises(InputError, match="No space left"):
            write(tmp_path)
    assert contents(tmp_path) == contents(FORMAT_1)


def test_another_studys_unfinished_work_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr(Journal, "discard", lambda self: None)
    study("coding", "categorical", out=tmp_path, seed=1, **SMALL)
    assert study("coding", "categorical", out=tmp_path, seed=2, **SMALL).rows == (
        study("coding", "categorical", seed=2, **SMALL).rows
    )


def test_users_text_stays_text(tmp_path):
    frame = pd.DataFrame({"<b>$x$\x1b": ["<script>", "$\\frac$", "<script>"]})
    found = study("coverage", compare("categorical", frame, columns=list(frame), only="mle"), out=tmp_path, **SMALL)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert "\x1b" not in repr(found)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("coverge normal", "did you mean coverage"),
        ("coverage linaer", "did you mean linear"),
        ("coverage nowhere/run", "no saved run"),
        ("coverage normal --sizes 1", "--sizes must be a whole number from 2"),
        ("coverage normal --sizes 1,000", "no thousands separator"),
        ("coverage normal --replicates 0", "--replicates must be"),
        ("coverage normal --workers 0", "--workers must be"),
        ("coverage normal --workers 2 --scheduler tcp://127.0.0.1:1", "only one of them"),
        ("coverage latent-class --replicates 100000", "the limit is"),
    ],
)
def test_bad_usage_exits_with_one_message(words, message, capsys):
    assert main(["study", *words.split()]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [({"replicate": 5}, "did you mean replicates"), ({"sizes": []}, "from 1 to 20"), ({"scheduler": 8786}, "address")],
)
def test_python_checks_the_same_options(options, message):
    with pytest.raises(InputError, match=message):
        study("coverage", "normal", **options)


def test_usage_errors_come_without_numpy():
    code = "import sys, reports.cli as c; c.main(['study', 'coverage', 'linaer']); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0
