"""A finished study, and its folder: study.json holds every number, and report.html is drawn from that alone."""

import io
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd
from rich.console import Console

from reports.core.errors import InputError
from reports.core.results import STUDY_FORMAT
from reports.output import terminal
from reports.output.figure_files import figures_of
from reports.storage import files, run_folder
from reports.studies.records.calibration_records import CalibrationResults
from reports.studies.records.classifiers_records import ClassifierResults
from reports.studies.records.coding_records import CodingResults
from reports.studies.records.common import Header, Results
from reports.studies.records.coverage_records import CoverageResults
from reports.studies.records.descent_records import DescentResults
from reports.studies.records.em_starts_records import StartsResults
from reports.studies.records.stopping_records import StoppingResults
from reports.studies.row_text import as_table

MANIFEST = "study.json"
PAGE = "report.html"

# The records that each kind's study.json may hold.
RESULTS: dict[str, list[type[Results]]] = {
    "coverage": [CoverageResults],
    "calibration": [CalibrationResults],
    "optimizers": [DescentResults, StartsResults],
    "classifiers": [ClassifierResults],
    "coding": [CodingResults],
    "stopping": [StoppingResults],
}
MARKS = {PAGE: b"ppl-compare study "}


@dataclass(frozen=True, repr=False, eq=False)
class Study:
    """A finished study, as `study` and `load_study` return it."""

    header: Header
    records: Results

    @cached_property
    def result(self) -> dict[str, Any]:
        """What study.json holds."""
        return msgspec.to_builtins(self.header) | msgspec.to_builtins(self.records)

    @property
    def rows(self) -> list[dict[str, Any]]:
        return self.result["rows"]

    @cached_property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows)

    @property
    def conclusion(self) -> str:
        return " ".join(self.records.conclusion)

    @property
    def command(self) -> str:
        """The command line that runs the study again."""
        return self.header.request.command

    def save(self, folder: str | Path) -> Path:
        """Write the study's folder, replacing an earlier study there, and return its path."""
        manifest = files.as_json(self.result | {"files": [MANIFEST, PAGE]})
        writers = {PAGE: files.text_writer(self._page()), MANIFEST: files.text_writer(manifest)}
        files.write_folder(Path(folder), writers, MANIFEST, MARKS)
        return Path(folder)

    def figures(self) -> dict[str, str]:
        """Each figure of the page as the text of an SVG file, by its name: "figure-1", "figure-2" and so on."""
        return figures_of(self._page())

    def print_to(self, out: Console) -> None:
        terminal.say(out, f"{self.header.title} ({self.header.request.replicates:,} replicates)\n", "bold")
        out.print(terminal.grid(*as_table(self.records.overview())), "")
        for sentence in (*self.records.conclusion, self.records.notes[0]):
            terminal.say(out, sentence)

    def _page(self) -> str:
        from reports.studies.study_page import render  # loads Matplotlib

        return render(self.header, self.records)

    def __repr__(self) -> str:
        text = io.StringIO()
        self.print_to(terminal.console(text))
        return text.getvalue()

    def _repr_html_(self) -> str:
        frame = f'title="{escape(self.header.title)}" style="width: 100%; height: 40em; border: 0"'
        return f'<iframe sandbox {frame} srcdoc="{escape(self._page())}"></iframe>'


def check_destination(folder: Path) -> None:
    """Raise InputError if saving a study in this folder would replace somebody else's file."""
    files.check_destination(folder, [MANIFEST, PAGE], MANIFEST, MARKS)


def load_study(folder: str | Path) -> Study:
    """Return a saved study, given its folder or its study.json. Nothing in it is executed."""
    saved = run_folder.read_manifest(Path(folder), MANIFEST, "study", STUDY_FORMAT)
    for results_type in RESULTS.get(str(saved.get("kind")), []):
        with suppress(msgspec.ValidationError):
            return Study(msgspec.convert(saved, Header), msgspec.convert(saved, results_type))
    raise InputError(f"{folder} is damaged, or does not hold a study; run the study again.")
