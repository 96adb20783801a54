"""How a benchmark row is declared and timed."""

import time
from collections.abc import Callable
from typing import NamedTuple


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
