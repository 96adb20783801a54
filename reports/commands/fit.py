"""Fit one model both ways: a table and verdict here, and a run folder on disk."""

import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reports.core import options
from reports.core.catalogue import MODELS
from reports.core.errors import printable
from reports.core.request import Request

if TYPE_CHECKING:
    from reports.commands.page_process import Pages
    from reports.core.results import Result
    from reports.fitting import Decided


def add_arguments(parser: ArgumentParser) -> None:
    lines = [
        f"  {name:18}{entry.summary} ({' '.join(map(options.flag, entry.needs))})" for name, entry in MODELS.items()
    ]
    parser.epilog = "\n".join(["models:", *lines])
    parser.add_argument("model", metavar="MODEL", help="one of the models below")
    parser.add_argument(
        "data", metavar="DATA", help="a table's file, such as CSV or Excel; - for standard input; or demo:NAME"
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="the run folder (default: under ppl-compare-runs)")
    options.add_to_parser(parser, Request)
    parser.set_defaults(may_fork=False)


def run(model: str, data: str, out: Path | None, may_fork: bool, **given: Any) -> None:
    request = Request.checked(model, **given)
    from reports import fitting
    from reports.commands import page_process
    from reports.output import terminal
    from reports.output.progress import progress_bar
    from reports.storage import run_folder

    console = terminal.console()
    with page_process.pages(may_fork, with_posterior=not request.only) as pages:
        with progress_bar() as progress:
            adapter, origin = fitting.read_model(request, data)
            out = out or run_folder.default_folder(adapter.request, origin.rows)
            run_folder.check_destination(out)
            decided = fitting.fit_to_verdict(adapter, origin, progress)
        printed = decided.comparison.run.result
        try:
            terminal.print_result(console, printed)
        except (OSError, SystemExit):  # nobody is reading, as after `| head`
            _save(decided, out, pages)
            raise
        saved = _save(decided, out, pages)
    terminal.print_findings(console, [finding for finding in saved.findings if finding not in printed.findings])
    terminal.say(console, f"\nReport: {out / run_folder.PAGE}")


def _save(decided: "Decided", folder: Path, pages: "Pages") -> "Result":
    """The whole result. Its numbers are saved first and its figures after, so a page that fails loses no numbers."""
    from reports.output.progress import progress_bar
    from reports.output.summary_html import brief_page
    from reports.storage import run_folder

    manifest = None
    try:
        with progress_bar("Saving the run") as progress:
            pages.start(decided.comparison)
            comparison = decided.completed()
            run = comparison.checked_run
            manifest = run_folder.save(run, brief_page(run.result), folder)
            progress("Drawing the page", 0.0)
            run_folder.replace_page(folder, pages.finish(comparison), manifest)
    except BaseException:
        state = f"is saved in {folder}, but its page is unfinished" if manifest else "was not saved"
        print(printable(f"ppl-compare: This run {state}."), file=sys.stderr)
        raise
    return run.result
