"""The program as a user meets it."""

import errno
import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from reports import compare, load
from reports.output.report import render
from reports.storage import run_folder

pytestmark = pytest.mark.usefixtures("plain_page")
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and pipes")
GOOD = "x,y,w\n1,2.5,0\n2,2.9,1\n3,4.4,0\n4,4.1,1\n5,7.0,1\n"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("d.csv").write_text(GOOD)


def program(*words, before="", after="", **options):
    code = f"import sys\n{before}\nfrom reports.cli import main\ntry:\n sys.exit(main())\nfinally:\n {after or 'pass'}"
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.run([sys.executable, "-c", code, *words], timeout=300, **options)


@pytest.mark.parametrize(
    ("text", "words", "expected"),
    [
        (GOOD, "fit normal gone.csv --columns x", "gone.csv"),
        (GOOD, "fit normal . --columns x", "Cannot read"),
        ("", "fit normal d.csv --columns x", "no rows"),
        ("height\n1\n2\n", "fit normal d.csv --columns heigth", "did you mean 'height'"),
        (GOOD, "fit linaer d.csv --formula y~x", "did you mean linear"),
        ("x\n1\n-2\n3\n", "fit exponential d.csv --columns x", "'x'"),
        ("x\n4\n4\n4\n", "fit normal d.csv --columns x", "'x' is constant"),
        ("x,y\n1,2\n1,3\n1,5\n1,9\n", "fit linear d.csv --formula y~x", "'x'"),
        ("x,w\n1,1\n2,1\n4,1\n", "fit logistic d.csv --formula w~x", "'w'"),
        ("x\n1\ninf\n3\n", "fit normal d.csv --columns x", "Row 3, column 'x'"),
        ("x\n1\n", "fit normal d.csv --columns x", "Too few rows"),
        ("x,z,y\n1,5,2\n2,3,7\n", "fit linear d.csv --formula y~x+z", "Too few rows"),
        (GOOD, "fit linear d.csv --formula y~x+I(2*x)", "I(2 * x)"),
        (GOOD, "fit linear d.csv", "needs --formula"),
        (GOOD, "fit normal d.csv --columns x --level 95", "--level"),
        (GOOD, "fit normal d.csv --columns x --prior mu=Nromal(0,1)", "Normal"),
        (GOOD, "fit normal d.csv --columns x --draws many", "--draws"),
        (GOOD, "fit normal d.csv --columns x --out d.csv", "--out"),
        (GOOD, "predict nowhere d.csv", "no saved run"),
        (GOOD, "check d.csv", "not written by ppl-compare"),
        (GOOD, "", "--help"),
    ],
)
def test_bad_input_gets_status_2_and_one_line(cli, text, words, expected):
    Path("d.csv").write_text(text)
    status, output, error = cli(*words.split())
    assert (status, output, error.count("\n")) == (2, "", 1)
    assert expected in error
    assert os.listdir() == ["d.csv"]


def test_standard_input_to_fit_predict_and_check(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(GOOD.encode())))
    status, output, error = cli("fit", "linear", "-", "--formula", "y ~ x", "--out", "run")
    assert (status, "Verdict" in output, error) == (0, True, "")
    assert json.loads(Path("run/result.json").read_bytes())["parameters"][1]["mle"] == pytest.approx(1.02)
    assert len(cli("predict", "run", "d.csv")[1].splitlines()) == 6
    assert cli("check", "run")[0] == 0


def test_only_the_same_request_shares_a_default_folder(cli):
    for extra in ([], [], ["--level", "0.9"], ["--seed", "2"]):
        cli("fit", "normal", "d.csv", "--columns", "x", "--only", "mle", *extra)
    Path("d.csv").write_text(GOOD + "9,9,0\n")
    cli("fit", "normal", "d.csv", "--columns", "x", "--only", "mle")
    assert len(os.listdir("ppl-compare-runs")) == 4


@pytest.mark.parametrize("words", ["--help", "check --help", "fit --help", "fit linear d.csv", "check"])
def test_help_and_usage_errors_do_not_import_numpy(words):
    assert program(*words.split(), after="print('numpy' in sys.modules)").stdout.endswith("False\n")


def test_the_frequentist_side_and_load_do_not_import_pymc():
    saved = Path(__file__).parent / "format-1"
    after = f"import reports; reports.load({str(saved)!r}).posterior; print({{'pymc', 'pytensor'}} & set(sys.modules))"
    done = program("fit", "logistic", "d.csv", "--formula", "w ~ x", "--only", "mle", after=after)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "set()")


@posix
def test_a_reader_that_leaves_does_not_alter_the_status():
    read, write = os.pipe()
    os.close(read)
    baselines = Path(__file__).parent / "baselines"
    changed = program("check", baselines / "normal.json", baselines / "linear.json", stdout=write)
    fitted = program("fit", "normal", "d.csv", "--columns", "x", "--only", "mle", stdout=write)
    os.close(write)
    assert [(done.returncode, done.stderr) for done in (changed, fitted)] == [(1, ""), (0, "")]
    (page,) = Path("ppl-compare-runs").glob("*/report.html")
    assert "data:image/svg" in page.read_text(encoding="utf-8")


PRESS = "import os, signal, time\npress = lambda: os.kill(os.getpid(), signal.SIGINT)\n"
WHILE_IMPORTING = """
def hook(event, details):
    if event == "import" and details[0] == "numpy":
        try:
            press()
            time.sleep(60)
        except KeyboardInterrupt:
            %s
sys.addaudithook(hook)
"""
WHILE_SAMPLING = """
import contextlib, reports.output.progress
pressed = []
def progress(task, done):
    if "NUTS" in task and done and not pressed:
        pressed.append(press())
reports.output.progress.progress_bar = lambda *_: contextlib.nullcontext(progress)
"""
MOMENTS = {
    "importing": WHILE_IMPORTING % "raise",
    "disguised": WHILE_IMPORTING % "raise ImportError('broken')",
    "swallowed": WHILE_IMPORTING % "time.sleep(600)",
    "sampling": WHILE_SAMPLING,
}


@posix
@pytest.mark.parametrize("moment", MOMENTS)
def test_ctrl_c_stops_without_a_traceback(moment):
    words = ["fit", "linear", "d.csv", "--formula", "y ~ x", "--sampler", "nuts", "--draws", "100000"]
    done = program(
        *words, before=PRESS + MOMENTS[moment], preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    assert (done.returncode, done.stderr) == (130, "ppl-compare: Interrupted.\n")
    assert os.listdir() == ["d.csv"]


FIT = ("fit", "linear", "d.csv", "--formula", "y ~ x", "--out", "run")
two_cores_on_linux = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="the page is drawn in the command's process"
)


@pytest.mark.parametrize(("failure", "expected"), [(KeyboardInterrupt, 130), (MemoryError, 2)])
def test_the_verdict_and_the_numbers_do_not_wait_for_the_page(cli, capsys, monkeypatch, failure, expected):
    printed = []

    def fail(*_):
        printed.append(capsys.readouterr().out)
        raise failure

    monkeypatch.setattr("reports.output.report.render", fail)
    status, _, errors = cli(*FIT)
    saved = load("run")
    assert status == expected
    assert "is saved in run, but its page is unfinished" in errors
    assert f"Verdict: {saved.verdict}\n" in printed[0]
    assert printed[0].endswith(saved.advice["reason"] + "\n")
    assert set(printed[0].splitlines()) <= set(repr(saved).splitlines())
    assert saved.result["loo"]
    assert "ppl-compare fit linear d.csv" in Path("run/report.html").read_text(encoding="utf-8")


def test_where_the_sides_agree_the_verdict_does_not_wait_for_the_sensitivity(cli, table, capsys, monkeypatch):
    printed = []

    def sensitive(draws, *_):
        printed.append(capsys.readouterr().out)
        return {"prior_sensitivity": [0.5] * draws.shape[1]}

    monkeypatch.setattr("reports.analysis.prior_sensitivity.sensitivity_columns", sensitive)
    table.to_csv("d.csv", index=False)
    _, after, _ = cli("fit", "linear", "d.csv", "--formula", "y ~ x + group", "--out", "run")
    (finding,) = load("run").findings
    assert "Verdict: agree" in printed[0]
    assert after.startswith(f"prior-sensitive: {finding['message']}\n")


def test_a_verdict_that_could_not_be_saved_says_so(cli, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "full")

    monkeypatch.setattr(os, "fsync", fail)
    status, output, errors = cli(*FIT, "--only", "mle")
    assert status == 2
    assert "Advice" in output
    assert "This run was not saved" in errors
    assert os.listdir("run") == []


def test_a_page_never_lands_on_a_later_run(cli, quick, monkeypatch):
    def overtaken(*_):
        run_folder.save(quick.checked_run, "the later page", Path("run"))
        return "the earlier page"

    monkeypatch.setattr("reports.output.report.render", overtaken)
    assert cli(*FIT, "--only", "mle")[0] == 0
    assert Path("run/report.html").read_text() == "the later page"


@two_cores_on_linux
def test_a_second_process_draws_the_same_page_and_slow_libraries_stay_out(monkeypatch):
    slow = "{'matplotlib', 'numba', 'dask'}"
    done = program(*FIT, after=f"print({slow} & set(sys.modules))")
    assert (done.returncode, done.stderr, done.stdout.splitlines()[-1]) == (0, "", "set()")
    monkeypatch.setattr("reports.output.report.render", render)
    assert Path("run/report.html").read_text(encoding="utf-8") == compare("linear", "d.csv", formula="y ~ x").page()


@two_cores_on_linux
def test_the_command_draws_the_page_if_the_second_process_dies():
    dies = "import os, reports.commands.page_process as p; p._serve = lambda *_: os._exit(9)"
    done = program(*FIT, "--only", "mle", before=dies)
    assert (done.returncode, done.stderr) == (0, "")
    assert "data:image/svg" in Path("run/report.html").read_text(encoding="utf-8")


@two_cores_on_linux
def test_the_second_process_ends_with_a_command_that_is_killed():
    """It holds standard output open, so `program` returns only when it has gone."""
    killed = "import os, reports.fitting; reports.fitting.read_model = lambda *_: os.kill(os.getpid(), 9)"
    done = program(*FIT, before=killed)
    assert (done.returncode, done.stderr) == (-9, "")
