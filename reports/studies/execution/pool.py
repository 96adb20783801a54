"""Tasks on this machine: in this process, or in a pool of others. Results are yielded as they come."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, as_completed
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from threadpoolctl import threadpool_limits

from reports.core.errors import InputError

if TYPE_CHECKING:
    from reports.studies.experiment import Experiment, Measurements, Task

type Finished = Generator[tuple[Task, Measurements]]

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
RESUME = "Run the same command again to resume."

_one_at_a_time = threading.Lock()  # PyTensor's settings and BLAS's thread count belong to the whole process


def perform(experiment: "Experiment", task: "Task") -> "tuple[Task, Measurements]":
    """Return the task and its measurements. It runs on one BLAS thread, since more would change how sums round."""
    import_module("scipy.linalg")  # SciPy has a BLAS of its own, which can be limited only once it is loaded
    with _one_at_a_time, threadpool_limits(1):
        return task, experiment.perform(task)


def on_this_machine(experiment: "Experiment", tasks: "Sequence[Task]", workers: int | None) -> Finished:
    """Yield each task with its measurements, as they finish.

    Loky's workers do not import the caller's script, so that script needs no `__main__` guard.
    """
    import loky

    workers = min(workers or loky.cpu_count(), len(tasks))
    if workers <= 1:
        yield from (perform(experiment, task) for task in tasks)
        return
    warnings.filterwarnings("ignore", "A worker stopped while", module="loky")  # loky renews workers that grow
    pool = loky.ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(os.getpid(),), env=ONE_THREAD)
    try:
        with _interrupts_held():
            futures = [pool.submit(perform, experiment, task) for task in tasks]
        yield from (future.result() for future in as_completed(futures))
    except BrokenExecutor:
        raise InputError(f"A worker was killed, perhaps for lack of memory; try fewer --workers. {RESUME}") from None
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Hold back Ctrl-C. Processes started meanwhile inherit the hold, so they print no tracebacks as they start."""
    if os.name != "posix":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_worker(parent: int) -> None:
    """Make this worker leave Ctrl-C to its parent, and exit when the parent does."""

    def exit_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=exit_with_parent, daemon=True).start()
