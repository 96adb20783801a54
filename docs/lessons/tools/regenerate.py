"""Run the lessons, and replace the output that they quote and the figures that they show.

From the top of a clone: python -m docs.lessons.tools.regenerate [NAME ...]
"""

import argparse
import shlex
import shutil
from contextlib import chdir, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

from docs.lessons.tools.pages import FOLDER, LESSONS, figures_shown, run_commands, run_lesson


def regenerate(page: Path) -> None:
    figures = FOLDER / "figures" / page.stem
    with TemporaryDirectory() as runs, TemporaryDirectory() as drawn, chdir(runs):
        quotations = run_lesson(page, namespace={})
        for run, names in figures_shown(page).items():
            with redirect_stdout(None):
                run_commands(shlex.join(["ppl-compare", "figures", run, "--name", *names, "--out", f"{drawn}/{run}"]))
        if figures.exists():
            shutil.rmtree(figures)
        shutil.copytree(drawn, figures)
    text = page.read_text(encoding="utf-8")
    for (start, end), _, printed in reversed(quotations):
        text = text[:start] + printed + text[end:]
    page.write_text(text, encoding="utf-8")


def main() -> None:
    pages = {page.stem: page for page in LESSONS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", choices=pages, metavar="NAME", help="a lesson's file, without .md")
    for name in parser.parse_args().names or pages:
        print(name, flush=True)
        regenerate(pages[name])


if __name__ == "__main__":
    main()
