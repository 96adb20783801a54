"""The same rows from any number of workers, from Dask, and after an interruption."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest

from reports import InputError, load_study, study
from reports.studies.execution import cluster
from reports.studies.kinds.coverage import Coverage
from reports.studies.source import Source

OPTIONS = {"sizes": [20, 40], "replicates": 110}  # eight tasks, with a short one at each size
PATIENCE = 300  # seconds, after which a test has hung


@pytest.fixture(scope="module")
def expected():
    return study("coverage", "linear", workers=1, **OPTIONS).rows


@contextmanager
def running(*arguments, **options):
    process = subprocess.Popen([sys.executable, *map(str, arguments)], text=True, **options)
    try:
        yield process
    finally:
        process.kill()
        process.communicate()


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def without_progress(errors):
    """Standard error without the lines of progress, which a slow machine prints and a quick one does not."""
    return re.sub(r"(?m)^\[\d+ s\] (Reading|Starting|Running|Drawing) the [a-z ]+(, \d+% done)?\n", "", errors)


def finished_tasks(folder):
    return sorted(folder.glob(".ppl-compare-partial-*/*.json"))


def test_a_plain_script_with_two_workers_gives_the_same_rows(tmp_path, expected):
    script = tmp_path / "unguarded.py"
    script.write_text(
        "import json\nfrom reports import study\n"
        f"print(json.dumps(study('coverage', 'linear', workers=2, **{OPTIONS}).rows))"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, cwd=tmp_path, timeout=PATIENCE)
    assert without_progress(done.stderr) == ""
    assert json.loads(done.stdout) == expected


def test_a_size_has_the_same_rows_alone_and_a_seed_changes_them():
    def rows(**options):
        return study("coverage", "exponential", replicates=5, workers=1, **options).rows

    assert rows(sizes=[9]) == [row for row in rows(sizes=[4, 9]) if row["n"] == 9] != rows(sizes=[9], seed=2)


@pytest.mark.skipif(os.name != "posix", reason="signals a process group, as a terminal does")
def test_ctrl_c_stops_cleanly_and_the_study_resumes(tmp_path, expected, monkeypatch, request):
    options = ["--sizes", *OPTIONS["sizes"], "--replicates", OPTIONS["replicates"], "--workers", 2]
    command = ["-m", "reports", "study", "coverage", "linear", *options]
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job would ignore it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    with running(*command, "--out", tmp_path, stderr=subprocess.PIPE, start_new_session=True) as process:
        wait_for(lambda: len(finished_tasks(tmp_path)) >= 2)
        os.killpg(process.pid, signal.SIGINT)
        errors = process.communicate(timeout=PATIENCE)[1]  # ends only when the workers have gone too
    assert (process.returncode, without_progress(errors)) == (130, "ppl-compare: Interrupted.\n")
    assert not (tmp_path / "study.json").exists()

    damaged, *kept = finished_tasks(tmp_path)
    damaged.write_text("{")
    performed, perform = [], Coverage.perform
    monkeypatch.setattr(Coverage, "perform", lambda self, task: performed.append(task) or perform(self, task))
    assert study("coverage", "linear", workers=1, out=tmp_path, **OPTIONS).rows == expected
    names = {"-".join(map(str, task)) for task in performed}
    assert damaged.stem in names
    assert not names & {path.stem for path in kept}
    assert {path.name for path in tmp_path.iterdir()} == {"study.json", "report.html"}


def test_dask_gives_the_same_rows_though_a_worker_is_killed(tmp_path, expected, monkeypatch):
    file, out = tmp_path / "scheduler.json", tmp_path / "study"
    common = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard", "--scheduler-file", file]
    with ThreadPoolExecutor(1) as thread, ExitStack() as stack:

        def start(*arguments):
            return stack.enter_context(running("-m", "dask", *arguments, *common, stderr=subprocess.DEVNULL))

        start("scheduler", "--port", 0)
        wait_for(lambda: file.exists() and file.read_text().strip().endswith("}"))
        address = json.loads(file.read_text())["address"]
        with monkeypatch.context() as patch:
            patch.setattr(cluster, "WORKER_SECONDS", 0.2)
            with pytest.raises(InputError, match="no worker"):
                study("coverage", "linear", scheduler=address, **OPTIONS)

        workers = [start("worker", "--no-nanny", "--nthreads", 2, "--local-directory", tmp_path) for _ in range(2)]
        with cluster.connected(address) as client:
            client.wait_for_workers(2, timeout=PATIENCE)
        result = thread.submit(study, "coverage", "linear", scheduler=address, out=out, **OPTIONS)
        wait_for(lambda: finished_tasks(out) or result.done())
        workers[0].kill()
        assert not result.done()
        assert result.result(PATIENCE).rows == load_study(out).rows == expected

        monkeypatch.setattr(cluster, "WORKER_SECONDS", 0.5)
        stranded = thread.submit(study, "coverage", "linear", scheduler=address, out=tmp_path / "other", **OPTIONS)
        wait_for(lambda: finished_tasks(tmp_path / "other") or stranded.done())
        workers[1].kill()
        with pytest.raises(InputError, match="has had no worker"):
            stranded.result(PATIENCE)


def test_an_unreachable_scheduler_is_a_clear_error_before_any_fit(tmp_path, monkeypatch):
    monkeypatch.setattr(Source, "open", lambda given: pytest.fail("planned before connecting"))
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.5)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # reserved, and never listened on
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(InputError, match="Cannot reach a Dask scheduler"):
            study("coverage", "normal", scheduler=address, out=tmp_path / "study")
    assert not (tmp_path / "study").exists()
