"""Finished tasks on disk, one small JSON file each, so that an interrupted study resumes where it stopped."""

import json
import shutil
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from reports.storage import files
from reports.studies.experiment import Measurements, Task


class Journal:
    """A hidden folder inside the study's. Its name holds the study's `identity`, so no other study can use it."""

    def __init__(self, study_folder: Path, identity: str) -> None:
        self.folder = study_folder / f".ppl-compare-partial-{identity}"

    def _path(self, task: Task) -> Path:
        return self.folder / f"{task.n}-{task.start}-{task.stop}.json"

    def finished(self, tasks: Iterable[Task]) -> dict[Task, Measurements]:
        """Return the measurements of those tasks that the journal holds whole."""
        found = {task: self._read(task) for task in tasks}
        return {task: measurements for task, measurements in found.items() if measurements is not None}

    def _read(self, task: Task) -> Measurements | None:
        """Return a task's measurements, or None if the task has yet to be done, or its file is damaged."""
        try:
            saved = json.loads(self._path(task).read_text(encoding="utf-8"))
            measurements = {name: np.array(values, dtype=float) for name, values in saved.items()}
            lengths = {len(values) for values in measurements.values()}
        except (OSError, ValueError, TypeError, AttributeError, RecursionError):
            return None
        return measurements if lengths == {task.stop - task.start} else None

    def write(self, task: Task, measurements: Measurements) -> None:
        text = json.dumps({name: values.tolist() for name, values in measurements.items()})
        with files.opened(self.folder.parent):  # the same study, run twice at once, may be discarding its journal
            files.write_text(self._path(task), text)

    def discard(self) -> None:
        with files.opened(self.folder.parent):
            shutil.rmtree(self.folder, ignore_errors=True)
