"""Where a saved run's data file is, after the run, the file or the whole repository has been moved.

A result is meant to be shared, and folders' names can reveal users and clients. So the paths that it records have a
hash in place of each folder's name. To follow such a path, look for the folder whose name has that hash.
"""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath, PureWindowsPath

from reports.core.request import NOT_FILES, SavedRequest

STEPS = ("/", "//", "..")  # the parts of a path that are not names


def names_a_file(data: str | None) -> bool:
    return data is not None and data != "-" and not data.startswith(NOT_FILES)


def with_data_paths(request: SavedRequest, data: str | Path | None, saved: Path) -> SavedRequest:
    """The request as the file `saved` records it, with paths to `data` that stay true when things move together."""
    request = replace(
        request,
        data=request.data_name,
        data_from_run=None,
        data_from_repository=None,
        data_as_typed=None,
        saved_as=None,
    )
    if data is None or not names_a_file(str(data)) or not os.path.isfile(typed := os.path.expanduser(data)):
        return request
    file, saved = _absolute(Path(typed)), _absolute(saved)
    if file.drive == saved.drive:
        request = replace(request, data_from_run=_masked(os.path.relpath(file, saved.parent)))
    if root := _repository(file):
        request = replace(request, data_from_repository=_masked(file.relative_to(root)))
    return replace(request, data_as_typed=_masked(typed), saved_as=_masked(_ending(saved)))


def find(request: SavedRequest, saved: Path) -> Path | None:
    """The data file of the request in the file `saved`.

    Its content plays no part: an edited copy that moved with the baseline must win over an untouched one left behind.
    """
    if not names_a_file(request.data):
        return None
    found = (_follow(start, parts) for start, parts in _routes(request, _absolute(saved)))
    return next((_absolute(place) for place in found if place and os.path.isfile(place)), None)


def _routes(request: SavedRequest, saved: Path) -> Iterator[tuple[Path, Sequence[str]]]:
    """The ways that may lead to the data, the surest first, each as a folder and the parts of a path from it."""
    root = _repository(saved)
    typed = _parts(request.data_as_typed or os.path.expanduser(str(request.data)))
    from_run = _parts(request.data_from_run or "")
    if from_run and request.saved_as in (_ending(saved), _masked(_ending(saved))):
        yield saved.parent, from_run
    if root and request.data_from_repository:
        yield root, _parts(request.data_from_repository)
    endings = sorted({*_endings(typed), *_endings(from_run)}, key=lambda parts: (-len(parts), parts))
    for folder in saved.parents:
        if root is None or folder.is_relative_to(root):
            yield from ((folder, parts) for parts in endings)
    yield saved.parent, from_run
    yield Path(), typed


def _follow(folder: Path, parts: Sequence[str]) -> Path | None:
    """The path that the parts lead to from a folder. None if a hash is that of no name on the way."""
    for part in parts:
        if part.startswith("#") and not os.path.lexists(folder / part):
            name = None
            with suppress(OSError, ValueError):
                name = next((name for name in os.listdir(folder) if _hashed(name) == part), None)
            if name is None:
                return None
            folder /= name
        else:
            folder /= part
    return folder


def _hashed(name: str) -> str:
    return "#" + hashlib.sha256(os.fsencode(name)).hexdigest()[:10]


def _masked(path: str | Path) -> str:
    """The path with a hash for each folder's name."""
    *folders, name = Path(path).parts
    anchor = Path(path).anchor
    return Path(*(part if part in (anchor, "..") else _hashed(part) for part in folders), name).as_posix()


def _absolute(file: Path) -> Path:
    """The absolute path. A link to a file keeps its own place, since it is the link that moves with the repository."""
    return file.parent.resolve() / file.name


def _ending(saved: Path) -> str:
    """Enough of a path to tell a file that is where it was written from a copy."""
    return f"{saved.parent.name}/{saved.name}"


def _parts(path: str) -> tuple[str, ...]:
    """The parts of a path, whichever system it was typed on."""
    return Path(path).parts if Path(path).is_absolute() else PurePosixPath(PureWindowsPath(path).as_posix()).parts


def _endings(parts: Sequence[str]) -> list[tuple[str, ...]]:
    """The parts of a/b/c.csv, b/c.csv and c.csv."""
    names = [part for part in parts if part not in STEPS]
    return [tuple(names[start:]) for start in range(len(names))]


def _repository(file: Path) -> Path | None:
    return next((folder for folder in file.parents if os.path.exists(folder / ".git")), None)
