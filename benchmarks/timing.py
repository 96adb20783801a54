"""How a benchmark row is declared and timed."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from tempfile import TemporaryFile
from typing import Any, NamedTuple


class Measurement(NamedTuple):
    """One row: the product beside its peer, in the same process, after checking that their answers match."""

    ours: float  # seconds, or seconds for each effective draw
    peer: float
    peer_name: str
    note: str = ""


class Benchmark(NamedTuple):
    name: str
    work: str
    goal: float  # peer / ours
    measure: Callable[[], Measurement]


def best_time[T](work: Callable[[], T], repeats: int = 3) -> tuple[float, T]:
    """The shortest of several runs, and the answer."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
    return min(times), answer


class Finished(NamedTuple):
    seconds: float
    peak: int  # bytes of memory, in the process or the largest of its children
    output: str
    advice_seconds: float | None = None  # until a line of advice was printed


def run_process(command: list[str], **environment: str) -> Finished:
    start = time.perf_counter()
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "text": True, "env": os.environ | environment}
    with TemporaryFile("w+") as errors, subprocess.Popen(command, stderr=errors, **pipes) as process:
        lines = [(time.perf_counter() - start, line) for line in process.stdout or []]
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            errors.seek(0)
            raise RuntimeError(f"{' '.join(command)} failed:\n{errors.read()}")
    seconds = time.perf_counter() - start
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    advice_seconds = next((moment for moment, line in lines if line.startswith("Advice:")), None)
    return Finished(seconds, peak, "".join(line for _, line in lines), advice_seconds)
