"""The demo's index page, which lists every demo that has a run in the folder."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from reports.core.catalogue import DEMOS
from reports.core.errors import InputError
from reports.output.document import document
from reports.output.headline import counsel, headline
from reports.storage import files, run_folder

INDEX = "index.html"
MARK = "<!-- The index of ppl-compare's demo, which rewrites this file. -->"


def check_index(folder: Path) -> None:
    path = folder / INDEX
    if os.path.lexists(path) and not files.begins_with(path, MARK.encode()):
        raise InputError(f"{path} exists and was not written by ppl-compare; choose another --out.")


def write_index(folder: Path) -> Path:
    check_index(folder)
    runs = [run for name in DEMOS if (run := _listing(folder, name))]
    files.write_text(folder / INDEX, f"{MARK}\n{document(INDEX, title='ppl-compare demo', runs=runs)}")
    return folder / INDEX


def _listing(folder: Path, name: str) -> dict[str, Any] | None:
    """What the index shows of a demo; None if it has no run there, or a damaged one."""
    with suppress(InputError):
        result = run_folder.read_result(folder / name)
        if result.model == DEMOS[name].model and (folder / name / run_folder.PAGE).is_file():
            entry = {"name": name, "link": f"{name}/{run_folder.PAGE}", "summary": DEMOS[name].summary}
            return entry | {"result": result, "headline": headline(result), "advice": counsel(result)}
    return None
