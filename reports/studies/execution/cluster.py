"""The same tasks on a Dask cluster. Dask schedules them, and runs a lost worker's tasks again elsewhere."""

import logging
import time
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib.metadata import version
from typing import TYPE_CHECKING

from reports.core.errors import InputError
from reports.core.versions import LIBRARIES
from reports.studies.execution.pool import RESUME, Finished, perform
from reports.studies.experiment import Experiment, Task

if TYPE_CHECKING:
    from distributed import Client, Future

POLL_SECONDS = 0.1
CONNECT_SECONDS = 2
WORKER_SECONDS = 30


@contextmanager
def connected(address: str | None) -> Iterator["Client | None"]:
    """Yield a client, or None without an address. Enter it before planning a study, which may take a whole fit."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask; install the cluster extra, or run: pip install distributed") from None
    with _quiet():
        try:
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError, AssertionError):
            raise InputError(
                f"Cannot reach a Dask scheduler at {address}; check the address (such as tcp://127.0.0.1:8786), "
                "or start one with: dask scheduler"
            ) from None
        try:
            yield client
        finally:
            client.close()


@contextmanager
def _quiet() -> Iterator[None]:
    """Silence Dask's log, which has a traceback for each failure that Dask also raises."""
    levels = {logger: logger.level for logger in map(logging.getLogger, ("distributed", "distributed.client"))}
    for logger in levels:
        logger.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


def on_cluster(experiment: Experiment, tasks: Sequence[Task], client: "Client") -> Finished:
    """Yield each task with its measurements, as they finish."""
    from distributed import KilledWorker

    try:
        _check_workers(client)
        # Sent once, as a task's result: unlike scattered data, that can be made again when a worker dies.
        shared = client.submit(_identity, experiment, pure=False)
        futures = [client.submit(perform, shared, task, pure=False) for task in tasks]
        yield from (future.result() for future in _as_completed(futures, client))
    except KilledWorker:
        raise InputError(f"One task killed several workers, perhaps for lack of memory. {RESUME}") from None
    except (OSError, CancelledError):
        raise InputError(f"The connection to the Dask scheduler was lost. {RESUME}") from None


def _as_completed(futures: list["Future"], client: "Client") -> Iterator["Future"]:
    """Yield the futures as they finish. Dask would wait for ever once its last worker has gone, so this does not."""
    from distributed import as_completed

    pending = as_completed(futures, loop=client.loop)
    while not pending.is_empty():
        if pending.has_ready():
            yield from pending.next_batch(block=False)
            continue
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise InputError(f"The Dask scheduler has had no worker for {WORKER_SECONDS} seconds. {RESUME}") from None
        time.sleep(POLL_SECONDS)


def _identity(experiment: Experiment) -> Experiment:
    return experiment


def _check_workers(client: "Client") -> None:
    """Raise InputError if there is no worker, or one has other library versions, which would give other rows."""
    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
    except TimeoutError:
        advice = f"start one with: dask worker {client.scheduler.address} --nthreads 1"
        raise InputError(f"The Dask scheduler had no worker for {WORKER_SECONDS} seconds; {advice}") from None
    for library in LIBRARIES:
        for worker, found in client.run(version, library, on_error="return").items():
            if found != version(library) and not isinstance(found, OSError):
                has = f"{library} {found}" if isinstance(found, str) else f"no {library}"
                raise InputError(f"The Dask worker {worker} has {has}; install version {version(library)} there.")
