"""Repeat a fit many times, to see which school to trust at your sample size."""

from argparse import ArgumentParser
from pathlib import Path

from reports.studies.request import KINDS, StudyRequest, check_engine, model_or_folder


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "kinds:\n" + "\n".join(f"  {name:13}{summary}" for name, summary in KINDS.items())
    add = parser.add_argument
    add("kind", metavar="KIND", help="one of the kinds below")
    add("source", metavar="MODEL-or-RUN", help="a model's name, for its demo; or a run folder")
    add("--sizes", nargs="+", action="extend", type=integers, metavar="N", help="default: around the data's own size")
    add("--replicates", type=int, help="at each size (default: about a minute's worth on two cores)")
    add("--seed", type=int, help=f"default {StudyRequest.seed}")
    add("--workers", type=int, help="processes on this machine (default: one for each core)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler instead")
    add("--out", type=Path, metavar="DIR", help="the study's folder (default: under ppl-compare-runs)")


def integers(text: str) -> list[int]:
    """One size, or several with commas between. In 1,000 the comma could mean either, so that is refused."""
    words = text.split(",")
    if any(word.startswith("0") for word in words[1:]):
        raise ValueError(text)
    return [int(word) for word in words]


def run(
    kind: str,
    source: str,
    sizes: list[list[int]] | None,
    replicates: int | None,
    seed: int | None,
    workers: int | None,
    scheduler: str | None,
    out: Path | None,
) -> None:
    request = StudyRequest.checked(kind, sizes and [n for group in sizes for n in group], replicates, seed)
    check_engine(workers, scheduler)
    model_or_folder(source)
    from reports.output import terminal

    with terminal.progress_bar() as progress:
        from reports.studies import cluster, runner, saved

        with cluster.connected(scheduler) as client:
            planned = runner.Run(request, source)
            out = out or planned.default_folder()
            finished = planned.finish(out, workers, client, progress)
    console = terminal.console()
    finished.print_to(console)
    terminal.say(console, f"\nReport: {out / saved.PAGE}")
