"""Nothing is lost: not to a kill, a full disk, another run, or a folder that holds the user's own files."""

import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from reports import InputError, load
from reports.storage import files

pytestmark = pytest.mark.usefixtures("plain_page")

# Dies without tidying up, at the given step among those that make a write last or move a file.
KILLED = """
import itertools, json, os, sys
from pathlib import Path
from reports.storage import files

steps = itertools.count()
def fatal(call):
    return lambda *arguments: os._exit(9) if next(steps) == int(sys.argv[2]) else call(*arguments)
os.fsync, os.rename, os.replace, os.unlink = map(fatal, (os.fsync, os.rename, os.replace, os.unlink))
manifest = json.dumps({"files": ["m.json", "a"], "versions": {"ppl-compare": ""}})
writers = {"a": files.text_writer("new"), "b": None, "m.json": files.text_writer(manifest)}
files.write_folder(Path(sys.argv[1]), writers, "m.json", {})
"""


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def test_a_kill_at_any_step_leaves_one_whole_run_and_no_pile(tmp_path):
    manifest = '{"files": ["m.json", "a", "b"], "versions": {"ppl-compare": ""}}'
    old = {name: files.text_writer(text) for name, text in {"a": "old", "b": "old", "m.json": manifest}.items()}
    seen = []
    for step in range(10):
        files.write_folder(tmp_path, old, "m.json", {})
        assert set(contents(tmp_path)) == set(old)
        status = subprocess.run([sys.executable, "-c", KILLED, tmp_path, str(step)]).returncode
        with files.opened(tmp_path):
            found = contents(tmp_path)
        seen.append((status, found["a"], found.get("b"), b'"b"' in found["m.json"]))
    assert seen == [(9, b"old", b"old", True)] * 6 + [(9, b"new", None, False)] * 4


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "full"), KeyboardInterrupt()])
def test_a_full_disk_or_ctrl_c_leaves_the_earlier_run(fitted, quick, tmp_path, monkeypatch, failure):
    def fail(_):
        raise failure

    before = contents(quick.save(tmp_path))
    monkeypatch.setattr(os, "fsync", fail)
    for write in (lambda: fitted.save(tmp_path), lambda: files.write_text(tmp_path / "report.html", "new")):
        with pytest.raises((InputError, KeyboardInterrupt), match=r"^$|No space left"):
            write()
        assert contents(tmp_path) == before


def test_runs_at_once_take_turns(fitted, quick, tmp_path):
    def save_and_load(comparison):
        return load(comparison.save(tmp_path)).verdict

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(save_and_load, [fitted, quick] * 8)) <= {fitted.verdict, None}
    assert set(contents(tmp_path)) == set(load(tmp_path).result["files"])


def test_writing_works_without_locks(quick, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "fcntl", None)
    assert load(quick.save(tmp_path)).result["parameters"] == quick.result["parameters"]


def test_the_users_files_stay_and_a_stale_posterior_goes(fitted, quick, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("notes.txt").write_text("mine")
    fitted.save(".")
    quick.save(".")
    assert set(contents(tmp_path)) == {"notes.txt", "result.json", "report.html", "encoding.json", "arrays.npz"}
    assert load(".").posterior is None


@pytest.mark.parametrize("name", ["result.json", "report.html", "posterior.nc", "encoding.json", "arrays.npz"])
def test_a_foreign_file_is_never_replaced(fitted, tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match=name):
        fitted.save(tmp_path)
    assert contents(tmp_path) == {name: b"{}"}


def test_a_copied_result_has_no_claim_on_its_neighbours(quick, tmp_path):
    (quick.save(tmp_path / "run") / "result.json").rename(tmp_path / "result.json")
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match=r"report\.html"):
        quick.save(tmp_path)


def test_a_file_is_not_a_folder(quick, tmp_path):
    (tmp_path / "data.csv").write_text("mine")
    for place in ("data.csv", "data.csv/run"):
        with pytest.raises(InputError, match="not a writable folder"):
            quick.save(tmp_path / place)
