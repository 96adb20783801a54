"""Finished tasks on disk, one small JSON file each, so that an interrupted study resumes where it stopped."""

import json
import shutil
from pathlib import Path

import numpy as np

from reports.storage import files
from reports.studies.experiment import Outcome, Task


class Journal:
    """`identity` names all that decides the outcomes, so no other study's work is ever taken for this one's."""

    def __init__(self, folder: Path, identity: str) -> None:
        self.place = folder / f".ppl-compare-partial-{identity}"

    def _path(self, task: Task) -> Path:
        return self.place / f"{task.n}-{task.start}-{task.stop}.json"

    def read(self, task: Task) -> Outcome | None:
        """None if the task has yet to be done, or its file is damaged."""
        try:
            saved = json.loads(self._path(task).read_text(encoding="utf-8"))
            outcome = {name: np.array(values, dtype=float) for name, values in saved.items()}
            return outcome if {len(values) for values in outcome.values()} == {task.stop - task.start} else None
        except (OSError, ValueError, TypeError, AttributeError, RecursionError):
            return None

    def write(self, task: Task, outcome: Outcome) -> None:
        with files.opened(self.place.parent):  # the same study, run twice at once, may be discarding its journal
            files.write_text(self._path(task), json.dumps({name: values.tolist() for name, values in outcome.items()}))

    def discard(self) -> None:
        with files.opened(self.place.parent):
            shutil.rmtree(self.place, ignore_errors=True)
