"""A finished study, and its folder: study.json holds every number, and report.html is drawn from that alone."""

import io
import shlex
from dataclasses import dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Console

from reports.core.errors import InputError
from reports.output import terminal
from reports.storage import files, run_folder
from reports.studies.request import KINDS
from reports.studies.tables import as_table

MANIFEST, PAGE = "study.json", "report.html"
SECTIONS = {"coverage": ("summary", "gaps", "truth"), "calibration": ("summary", "ranks", "alarm_below")}


@dataclass(frozen=True, repr=False, eq=False)
class Study:
    result: dict[str, Any]  # what study.json holds

    @property
    def rows(self) -> list[dict[str, Any]]:
        return self.result["rows"]

    @cached_property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows)

    @property
    def conclusion(self) -> str:
        return " ".join(self.result["conclusion"])

    @property
    def title(self) -> str:
        return f"{self.result['kind'].capitalize()} study of {self.result['model']}: {self.result['subject']}"

    @property
    def command(self) -> str:
        request = self.result["request"]
        options = ["--sizes", *request["sizes"], "--replicates", request["replicates"], "--seed", request["seed"]]
        return shlex.join(map(str, ["ppl-compare", "study", self.result["kind"], request["source"] or "RUN", *options]))

    def save(self, folder: str | Path) -> Path:
        """Write the study's folder, replacing an earlier study there."""
        from reports.studies.page import render

        manifest = files.as_json(self.result | {"files": [MANIFEST, PAGE]})
        writers = {PAGE: files.text_writer(render(self)), MANIFEST: files.text_writer(manifest)}
        files.write_folder(Path(folder), writers, MANIFEST)
        return Path(folder)

    def print_to(self, out: Console) -> None:
        terminal.say(out, f"{self.title} ({self.result['request']['replicates']:,} replicates)\n", "bold")
        out.print(terminal.grid(*as_table(self.result.get("summary", self.rows))), "")
        for sentence in (*self.result["conclusion"], self.result["notes"][0]):
            terminal.say(out, sentence)

    def __repr__(self) -> str:
        text = io.StringIO()
        self.print_to(terminal.console(text))
        return text.getvalue()

    def _repr_html_(self) -> str:
        from reports.studies.page import render

        frame = f'title="{escape(self.title)}" style="width: 100%; height: 40em; border: 0"'
        return f'<iframe sandbox {frame} srcdoc="{escape(render(self))}"></iframe>'


def check_destination(folder: Path) -> None:
    files.check_destination(folder, [MANIFEST, PAGE], MANIFEST)


def load_study(folder: str | Path) -> Study:
    """Open a saved study, given its folder or its study.json. Nothing in it is executed."""
    result = run_folder.read_manifest(Path(folder), MANIFEST, "study")
    found = Study(result)
    try:
        whole = result["kind"] in KINDS and found.command and found.conclusion and repr(found)
        sections = {"versions", *SECTIONS.get(result["kind"], ())}
        if whole and as_table(found.rows) and sections <= set(result):
            return found
    except (LookupError, TypeError, ValueError, AttributeError):
        pass
    raise InputError(f"{folder} is damaged, or does not hold a study; run the study again.")
