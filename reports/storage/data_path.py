"""Where a saved run's data file is, after the run, the file or the whole repository has been moved."""

import os
from collections.abc import Mapping
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any


def names_a_file(data: str | None) -> bool:
    return data is not None and data != "-" and not data.startswith(("demo:", "/dev/"))


def signposts(data: str | None, saved: Path) -> dict[str, str | None]:
    """What to record in the file `saved`: relative paths only, which stay true when things are moved together."""
    posts: dict[str, str | None] = dict.fromkeys(("data_from_run", "data_from_repository", "saved_as"))
    if not names_a_file(data) or not os.path.isfile(typed := os.path.expanduser(str(data))):
        return posts
    file, saved = _absolute(Path(typed)), _absolute(saved)
    if file.drive == saved.drive:
        posts["data_from_run"] = Path(os.path.relpath(file, saved.parent)).as_posix()
    if root := _repository(file):
        posts["data_from_repository"] = file.relative_to(root).as_posix()
    return posts | {"saved_as": _ending(saved)}


def find(request: Mapping[str, Any], saved: Path) -> Path | None:
    """The data file of the request in the file `saved`.

    The hash plays no part: an edited copy that moved with the baseline must win over an untouched one left behind.
    """
    if not names_a_file(request["data"]):
        return None
    saved = _absolute(saved)
    root, typed = _repository(saved), os.path.expanduser(request["data"])
    from_run, from_root = request.get("data_from_run"), request.get("data_from_repository")
    beside = [saved.parent / from_run] if from_run else []
    endings = sorted({*_endings(typed), *_endings(from_run or "")}, key=lambda parts: (-len(parts), parts))
    above = [folder for folder in saved.parents if root is None or folder.is_relative_to(root)]
    places = [
        *(beside if request.get("saved_as") == _ending(saved) else []),
        *([root / from_root] if root and from_root else []),
        *(folder.joinpath(*parts) for folder in above for parts in endings),
        *beside,
        Path(typed),
    ]
    return next((_absolute(place) for place in places if os.path.isfile(place)), None)


def _absolute(file: Path) -> Path:
    """A link to a file keeps its own place, since it is the link that moves with the repository."""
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
