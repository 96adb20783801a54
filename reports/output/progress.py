"""Progress on standard error: a bar in a terminal, and otherwise an occasional line, as suits a log."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from rich import progress as bars
from rich.console import Console

from ppl_models.engine.sampling import Progress

SECONDS_BETWEEN_LINES = 15.0


def progress_bar(first_task: str = "Reading the table") -> AbstractContextManager[Progress]:
    """A context that gives the function to call with a task, and the share of it that is done."""
    return _bar(first_task) if sys.stderr is not None and sys.stderr.isatty() else _lines(first_task)


@contextmanager
def _bar(first_task: str) -> Iterator[Progress]:
    description = bars.TextColumn("{task.description}", markup=False)
    columns = (bars.SpinnerColumn(), description, bars.BarColumn(), bars.TimeElapsedColumn())
    with bars.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(first_task, total=1.0)
        yield lambda description, done: bar.update(task, description=description, completed=min(done, 0.999))


@contextmanager
def _lines(first_task: str) -> Iterator[Progress]:
    """The lines come from a thread, so that they go on through a long step that reports nothing."""
    started = time.monotonic()
    finished = threading.Event()
    state = first_task

    def note(task: str, done: float) -> None:
        nonlocal state
        state = f"{task}, {done:.0%} done" if done else task

    def print_lines() -> None:
        with suppress(OSError, ValueError):  # standard error has been closed
            while not finished.wait(SECONDS_BETWEEN_LINES):
                print(f"[{time.monotonic() - started:.0f} s] {state}", file=sys.stderr, flush=True)

    threading.Thread(target=print_lines, daemon=True).start()
    try:
        yield note
    finally:
        finished.set()
