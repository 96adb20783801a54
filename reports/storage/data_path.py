"""Where a saved run's data file is, after the run, the file or the whole repository has been moved."""

import os
from dataclasses import replace
from pathlib import Path, PurePosixPath, PureWindowsPath

from reports.core.request import SavedRequest


def names_a_file(data: str | None) -> bool:
    return data is not None and data != "-" and not data.startswith(("demo:", "/dev/"))


def with_signposts(request: SavedRequest, data_file: Path | None, saved: Path) -> SavedRequest:
    """The request as the file `saved` records it: with relative paths, which stay true when things move together.

    `data_file` is where the data are now, if not where the request says.
    """
    data = str(data_file) if data_file else request.data
    request = replace(request, data_from_run=None, data_from_repository=None, saved_as=None)
    if not names_a_file(data) or not os.path.isfile(typed := os.path.expanduser(str(data))):
        return request
    file, saved = _absolute(Path(typed)), _absolute(saved)
    if file.drive == saved.drive:
        request = replace(request, data_from_run=Path(os.path.relpath(file, saved.parent)).as_posix())
    if root := _repository(file):
        request = replace(request, data_from_repository=file.relative_to(root).as_posix())
    return replace(request, saved_as=_ending(saved))


def find(request: SavedRequest, saved: Path) -> Path | None:
    """The data file of the request in the file `saved`.

    The hash plays no part: an edited copy that moved with the baseline must win over an untouched one left behind.
    """
    if not names_a_file(request.data):
        return None
    saved = _absolute(saved)
    root = _repository(saved)
    typed = os.path.expanduser(str(request.data))
    from_run, from_root = request.data_from_run, request.data_from_repository
    beside = [saved.parent / from_run] if from_run else []
    endings = sorted({*_endings(typed), *_endings(from_run or "")}, key=lambda parts: (-len(parts), parts))
    above = [folder for folder in saved.parents if root is None or folder.is_relative_to(root)]
    places = [
        *(beside if request.saved_as == _ending(saved) else []),
        *([root / from_root] if root and from_root else []),
        *(folder.joinpath(*parts) for folder in above for parts in endings),
        *beside,
        Path(typed),
    ]
    return next((_absolute(place) for place in places if os.path.isfile(place)), None)


def _absolute(file: Path) -> Path:
    """The absolute path. A link to a file keeps its own place, since it is the link that moves with the repository."""
    return file.parent.resolve() / file.name


def _ending(saved: Path) -> str:
    """Enough of a path to tell a file that is where it was written from a copy."""
    return f"{saved.parent.name}/{saved.name}"


def _endings(path: str) -> list[tuple[str, ...]]:
    """a/b/c.csv, b/c.csv and c.csv, whichever system the path was typed on."""
    parts = [part for part in PurePosixPath(PureWindowsPath(path).as_posix()).parts if part not in ("/", "//", "..")]
    return [tuple(parts[start:]) for start in range(len(parts))]


def _repository(file: Path) -> Path | None:
    return next((folder for folder in file.parents if os.path.exists(folder / ".git")), None)
