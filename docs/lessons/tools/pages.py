"""Running the code on a page of the docs. `docs/architecture.md` describes a lesson's format."""

import io
import re
import shlex
import subprocess
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

from docs.lessons.tools.excerpts import excerpt
from reports.cli import main

FOLDER = Path(__file__).parent.parent
LESSONS = sorted(page for page in FOLDER.glob("*.md") if page.name != "README.md")
FENCE = re.compile(r"^```(?P<language>\w*)(?P<beginnings>[^\n]*)\n(?P<text>.*?)^```$", re.MULTILINE | re.DOTALL)
FIGURE = re.compile(r"\]\(figures/[\w-]+/(?P<run>[\w-]+)/(?P<name>[\w-]+)\.svg\)")


class Quotation(NamedTuple):
    span: tuple[int, int]  # where it is in the page's text
    quoted: str
    printed: str


def run_commands(text: str) -> None:
    """Run one command a line. Those of ppl-compare run in this process, which has paid for the imports already."""
    for line in text.replace("\\\n", "").splitlines():
        words = shlex.split(line, comments=True)
        if words[:1] != ["ppl-compare"]:
            print(subprocess.run(["bash", "-c", line], check=True, stdout=subprocess.PIPE, text=True).stdout, end="")
        elif main(words[1:]) != 0:
            raise RuntimeError(f"This command failed: {line}")


def run_lesson(page: Path, namespace: dict[str, Any]) -> list[Quotation]:
    """Run the page's code in the current folder, and return each `text` block beside what it should now hold."""
    quotations = []
    output = io.StringIO()
    for block in FENCE.finditer(page.read_text(encoding="utf-8")):
        if block["language"] == "text":
            printed = excerpt(output.getvalue(), shlex.split(block["beginnings"]))
            quotations.append(Quotation(block.span("text"), block["text"], printed))
        elif block["language"] in ("bash", "python"):
            with redirect_stdout(io.StringIO()) as output:
                if block["language"] == "bash":
                    run_commands(block["text"])
                else:
                    exec(compile(block["text"], page.name, "exec"), namespace)
    return quotations


def figures_shown(page: Path) -> dict[str, list[str]]:
    """Return the names of the figures that the page shows, by the run folder that they come from."""
    names: dict[str, list[str]] = {}
    for run, name in FIGURE.findall(page.read_text(encoding="utf-8")):
        names.setdefault(run, []).append(name)
    return names
