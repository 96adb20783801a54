"""Repeat a fit many times, to see which school to trust at your sample size."""

from argparse import ArgumentParser
from typing import Any

from reports.core import options
from reports.studies.study_request import KINDS, StudyRequest, model_or_folder


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "kinds:\n" + "\n".join(f"  {name:13}{summary}" for name, summary in KINDS.items())
    parser.add_argument("kind", metavar="KIND", help="one of the kinds below")
    parser.add_argument("source", metavar="MODEL-or-RUN", help="a model's name, for its demo; or a run folder")
    options.add_to_parser(parser, StudyRequest)


def run(kind: str, source: str, **given: Any) -> None:
    request = StudyRequest.checked(kind, **given)
    model_or_folder(source)  # refuses a misspelt model before the slow imports
    from reports.output import terminal
    from reports.output.progress import progress_bar

    with progress_bar() as progress:
        from reports.studies import runner, saved
        from reports.studies.execution import cluster

        with cluster.connected(request.scheduler) as client:
            planned = runner.PlannedStudy(request, source)
            out = request.out or planned.default_folder()
            finished = planned.finish(out, client, progress)
    console = terminal.console()
    finished.print_to(console)
    terminal.say(console, f"\nReport: {out / saved.PAGE}")
