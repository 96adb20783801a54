"""Writing that loses nothing: an interrupted write leaves the old files whole, and others' files are never replaced.

A folder's new files are first written into a hidden folder inside it. Renaming that to PENDING is the one step that
commits them. They are then moved into place, and whoever next opens the folder finishes a move that was cut short.
A lock on the folder makes other writers and readers wait their turn; the system releases it if its holder is killed.
"""

import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from reports.core.errors import InputError

PENDING = ".ppl-compare-pending"
REMOVAL = ".remove"  # a pending file with this suffix says to delete the old run's file of that name
SCRATCH = ".ppl-compare-" + "[0-9a-f]" * 32

type Writer = Callable[[Path], object]
type Marks = Mapping[str, bytes]  # for each file beside the manifest, bytes that it holds if ppl-compare wrote it

_held: ContextVar[tuple[Path, ...]] = ContextVar("held", default=())


@contextmanager
def explaining_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else str(error)
        raise InputError(f"Cannot write {path}: {reason}. Nothing that was there has been changed.") from None


@contextmanager
def opened(folder: Path) -> Iterator[bool]:
    """The folder with one whole run in it. Yields whether it is locked: Windows and some network disks cannot be."""
    with ExitStack() as stack:
        if (place := Path(os.path.realpath(folder))) not in _held.get():
            with suppress(ImportError, OSError):
                import fcntl

                descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                stack.callback(_held.reset, _held.set((*_held.get(), place)))
        finish_pending(folder)
        yield place in _held.get()


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    """An empty hidden folder. Any other that the lock's holder finds was left by a process that was killed."""
    folder.mkdir(parents=True, exist_ok=True)
    scratch = folder / f".ppl-compare-{uuid.uuid4().hex}"
    with opened(folder) as locked:
        for stale in list(folder.glob(SCRATCH)) if locked else []:
            shutil.rmtree(stale, ignore_errors=True)
        try:
            scratch.mkdir()
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            finish_pending(folder)


def _flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def write_text(path: Path, text: str) -> None:
    write_file(path, text_writer(text))


def write_file(path: Path, writer: Writer) -> None:
    with explaining_failure(path), _scratch(path.parent) as scratch:
        writer(scratch / path.name)
        _flush(scratch / path.name)
        (scratch / path.name).replace(path)


def begins_with(path: Path, mark: bytes) -> bool:
    if not path.is_file():
        return False
    with explaining_failure(path), path.open("rb") as file:
        return file.read(len(mark)) == mark


def as_json(document: Any) -> str:
    return json.dumps(document, indent=1, allow_nan=False, ensure_ascii=False) + "\n"


def text_writer(text: str) -> Writer:
    return lambda path: path.write_text(text, encoding="utf-8", errors="replace")


def own_files(folder: Path, manifest: str) -> list[str]:
    """What an earlier run or study wrote there, by the list in its manifest."""
    try:
        saved = json.loads((folder / manifest).read_text(encoding="utf-8-sig"))
        listed = [name for name in saved["files"] if "ppl-compare" in saved["versions"]]
        present = [name for name in listed if (folder / name).is_file()]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return []
    if not listed:
        return []
    # A manifest without most of its files is a copy, such as a baseline, so the files beside it are not its own.
    return present if 2 * len(present) > len(listed) else [manifest]


def _own_without_manifest(folder: Path, manifest: str, marks: Marks) -> list[str]:
    """The files of an earlier run whose manifest is damaged or gone, if most of them are there and bear their marks."""
    marked = [
        name for name, mark in marks.items() if (folder / name).is_file() and mark in (folder / name).read_bytes()
    ]
    return [*marked, manifest] if 2 * len(marked) > len(marks) else []


def check_destination(folder: Path, names: list[str], manifest: str, marks: Marks) -> list[str]:
    """The files that may be replaced. Raises InputError if one of `names` is somebody else's."""
    with explaining_failure(folder), opened(folder):
        nearest = next(place for place in (folder, *folder.absolute().parents) if os.path.lexists(place))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(f"Cannot write {folder}: {nearest} is not a writable folder; choose another --out.")
        present = [name for name in names if os.path.lexists(folder / name)]
        own = own_files(folder, manifest)
        if not set(present) <= set(own):
            own += _own_without_manifest(folder, manifest, marks)
    if foreign := [name for name in present if name not in own]:
        raise InputError(
            f"{folder / foreign[0]} exists and is not part of an earlier run; move it away, or choose another --out."
        )
    return own


def write_folder(folder: Path, writers: Mapping[str, Writer | None], manifest: str, marks: Marks) -> None:
    """Replace the earlier files together. A name whose writer is None is removed, if the earlier run wrote it."""
    with explaining_failure(folder), _scratch(folder) as scratch:
        own = check_destination(folder, [name for name, writer in writers.items() if writer], manifest, marks)
        if (folder / manifest).is_file() and not own_files(folder, manifest):  # it cannot be known to be ours
            shutil.copyfile(folder / manifest, scratch / f"{manifest}.damaged-{scratch.name[-6:]}")
        for name, writer in writers.items():
            if writer:
                writer(scratch / name)
                _flush(scratch / name)
            elif name in own:
                (scratch / f"{name}{REMOVAL}").touch()
        for name in own:
            _require_replaceable(folder / name)
        _commit(scratch, folder)


def _require_replaceable(path: Path) -> None:
    """Raise InputError if another program holds the file. Windows then refuses to rename it, even to its own name."""
    try:
        path.rename(path)
    except FileNotFoundError:
        pass
    except PermissionError:
        raise InputError(
            f"Cannot replace {path}, which another program has open; close it there, or choose another --out. "
            "Nothing has been changed."
        ) from None


def _commit(scratch: Path, folder: Path) -> None:
    """Where there is no lock, the rename fails while another run's files are pending, so move those first."""
    for _ in range(10):
        finish_pending(folder)
        with suppress(OSError):
            scratch.rename(folder / PENDING)
            return
    scratch.rename(folder / PENDING)


def finish_pending(folder: Path) -> None:
    pending = folder / PENDING
    if os.path.islink(pending) or not os.path.isdir(pending):
        return
    with suppress(FileNotFoundError):  # another process finished first
        for path in sorted(pending.iterdir(), key=lambda path: path.suffix != ".json"):
            with suppress(FileNotFoundError):
                if path.suffix == REMOVAL:
                    (folder / path.stem).unlink(missing_ok=True)
                    path.unlink()
                else:
                    path.replace(folder / path.name)
    with suppress(OSError):
        pending.rmdir()
