"""Pages drawn on a second core, by a process that loads Matplotlib and ArviZ while the command loads PyMC and fits.

The process is forked, which is safe only on Linux. It writes no file, and it ends when the command does. Wherever it
is missing or fails, the command draws the same page itself.
"""

import multiprocessing
import os
import pickle
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

import cloudpickle
import numpy as np
from threadpoolctl import threadpool_limits

from reports.comparison import Comparison

MOST_NUMBERS = 30_000_000  # in a run's rows or draws; a larger run is not worth the memory of a copy

type Message = tuple[bytes, list[np.ndarray]]  # a pickle, and the contents of its arrays


class Pages:
    """Call `start`, do other work, and call `finish`, for one comparison at a time."""

    def __init__(self, pipe: Connection | None) -> None:
        self._pipe = pipe  # None if there is no process, or once it has failed
        self._is_drawing = False

    def start(self, comparison: Comparison) -> None:
        """Begin the page. The comparison need not have its sensitivities yet."""
        self._is_drawing = bool(self._pipe) and _is_small(comparison)
        if self._is_drawing:
            self._send((comparison.run, comparison.checks))

    def finish(self, comparison: Comparison) -> str:
        """The page, as HTML. LOO and the prior's draws are made here, while the other figures are drawn."""
        if self._is_drawing:
            self._send((comparison.checked_run.result, comparison.prior_draws))
        if self._is_drawing and self._pipe:
            try:
                return self._pipe.recv()
            except (EOFError, OSError):
                self._pipe = None
        return comparison.page()

    def _send(self, message: object) -> None:
        """Send a pickle, and then each of its arrays straight from memory, so that this process copies none."""
        if not self._pipe:
            return
        arrays: list[pickle.PickleBuffer] = []
        try:
            pickled = cloudpickle.dumps(message, buffer_callback=arrays.append)  # pickle refuses an adapter's modules
            self._pipe.send((pickled, [array.raw().nbytes for array in arrays]))
            with _socket_of(self._pipe) as plain:
                for array in arrays:
                    plain.sendall(array.raw())
        except (OSError, TypeError, pickle.PicklingError):
            self._pipe = None


def _socket_of(pipe: Connection) -> socket.socket:
    """The socket under a pipe. It moves an array several times as fast, because it needs no copies on the way."""
    return socket.socket(fileno=os.dup(pipe.fileno()))


def _is_small(comparison: Comparison) -> bool:
    result = comparison.run.result
    draws = result.request.draws * result.request.chains
    return max(result.rows.used, draws) * len(result.parameters) <= MOST_NUMBERS


@contextmanager
def pages(may_fork: bool, with_posterior: bool = True) -> Iterator[Pages]:
    """A context that gives `Pages`. Enter it before the command starts any thread."""
    if not (may_fork and sys.platform == "linux" and len(os.sched_getaffinity(0)) > 1):
        yield Pages(None)
        return
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=_serve, args=(theirs, ours, with_posterior))
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})  # inherited, so Ctrl-C reaches only the command
    # The process keeps to one BLAS thread. Lifting the limit here restarts the threads that a fork stops, without which
    # OpenBLAS 0.3.30 can hang.
    with threadpool_limits(1), theirs, suppress(OSError):  # if no process can be started, the pipe is found closed
        process.start()
    try:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
        yield Pages(ours)
    finally:
        if process.pid:
            process.kill()
            process.join()
        ours.close()


def _serve(pipe: Connection, commands_end: Connection, with_posterior: bool) -> None:
    """Draw each page that is asked for. An error only ends this process: the command meets it again, and reports it."""
    commands_end.close()
    messages: SimpleQueue[Message] = SimpleQueue()
    threading.Thread(target=_listen, args=(pipe, messages), daemon=True).start()

    def receive() -> Any:
        pickled, arrays = messages.get()
        return pickle.loads(pickled, buffers=arrays)

    with suppress(Exception):
        from reports.output import report

        report.load_ahead(with_posterior)
        while True:
            run, checks = receive()
            pipe.send(report.render(run, checks, receive))


def _listen(pipe: Connection, messages: SimpleQueue[Message]) -> None:
    """Take each message at once, so that the command never waits. End this process when the command has gone."""
    with suppress(EOFError, OSError, MemoryError), _socket_of(pipe) as plain:
        while True:
            pickled, sizes = pipe.recv()
            messages.put((pickled, [_received(plain, size) for size in sizes]))
    os._exit(0)


def _received(plain: socket.socket, size: int) -> np.ndarray:
    content = np.empty(size, np.uint8)
    if plain.recv_into(content.data, size, socket.MSG_WAITALL) < size:
        raise EOFError
    return content
