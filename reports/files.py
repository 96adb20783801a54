"""Writing that loses nothing: an interrupted write leaves the old files whole, and others' files are never replaced.

A folder's new files are first written into a hidden folder inside it. Renaming that to PENDING is the one step that
commits them. They are then moved into place, and whoever next opens the folder finishes a move that was cut short.
"""

import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from reports.errors import InputError

PENDING = ".ppl-compare-pending"
REMOVAL = ".remove"  # a pending file with this suffix says that its namesake belongs to the old run only

type Writer = Callable[[Path], object]


@contextmanager
def explaining_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else str(error)
        raise InputError(f"Cannot write {path}: {reason}. Nothing that was there has been changed.") from None


def _scratch(folder: Path) -> Path:
    return folder / f".ppl-compare-{uuid.uuid4().hex}"


def _flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def write_text(path: Path, text: str) -> None:
    scratch = _scratch(path.parent)
    with explaining_failure(path):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            scratch.write_text(text, encoding="utf-8", errors="replace")
            _flush(scratch)
            scratch.replace(path)
        finally:
            with suppress(OSError):
                scratch.unlink()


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
    finish_pending(folder)
    try:
        saved = json.loads((folder / manifest).read_text(encoding="utf-8"))
        return [name for name in saved["files"] if "ppl-compare" in saved["versions"]]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return []


def check_destination(folder: Path, names: list[str], manifest: str) -> None:
    """Refuse a folder where one of `names` is somebody else's file."""
    with explaining_failure(folder):
        nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(f"Cannot write {folder}: {nearest} is not a writable folder; choose another --out.")
        present = [name for name in names if os.path.lexists(folder / name)]
        own = own_files(folder, manifest)
    if foreign := [name for name in present if name not in own]:
        raise InputError(f"{folder / foreign[0]} exists and is not part of an earlier run; choose another --out.")


def write_folder(folder: Path, writers: Mapping[str, Writer | None], manifest: str) -> None:
    """Replace the earlier files together. A name whose writer is None is removed, if the earlier run wrote it."""
    check_destination(folder, [name for name, writer in writers.items() if writer], manifest)
    scratch = _scratch(folder)
    with explaining_failure(folder):
        try:
            scratch.mkdir(parents=True)
            for name, writer in writers.items():
                if writer:
                    writer(scratch / name)
                    _flush(scratch / name)
                elif name in own_files(folder, manifest):
                    (scratch / f"{name}{REMOVAL}").touch()
            _commit(scratch, folder)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            finish_pending(folder)


def _commit(scratch: Path, folder: Path) -> None:
    """The rename fails while another run's files are pending, so help those into place first."""
    for _ in range(10):
        finish_pending(folder)
        with suppress(OSError):
            scratch.rename(folder / PENDING)
            return
    scratch.rename(folder / PENDING)


def finish_pending(folder: Path) -> None:
    pending = folder / PENDING
    if pending.is_symlink() or not pending.is_dir():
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
