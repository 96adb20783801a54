"""Run every model on bundled real data, with cases where the schools part, and write an index page."""

from argparse import ArgumentParser
from pathlib import Path

from reports.core.catalogue import DEMOS, demo_name


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("models", nargs="*", metavar="NAME", help=f"any of {', '.join(DEMOS)} (default: all)")
    parser.add_argument("--out", type=Path, default=Path("ppl-compare-runs/demo"), metavar="DIR", help="%(default)s")
    parser.set_defaults(may_fork=False)


def run(models: list[str], out: Path, may_fork: bool) -> None:
    names = list(dict.fromkeys(map(demo_name, models))) or list(DEMOS)
    from reports import fitting
    from reports.commands import page_process
    from reports.output import terminal
    from reports.output.headline import counsel
    from reports.output.progress import progress_bar
    from reports.storage import index, run_folder

    results = {}
    with page_process.pages(may_fork) as pages, progress_bar() as progress:
        index.check_index(out)
        for name in names:
            run_folder.check_destination(out / name)
        fits = (fitting.fit_both(*fitting.demo_model(name)) for name in names)
        comparison = next(fits)
        for done, name in enumerate(names):
            progress(name, done / len(names))
            pages.start(comparison)
            following = next(fits, comparison)  # it is fitted while this one's page is drawn
            run_folder.save(comparison.checked_run, pages.finish(comparison), out / name)
            results[name] = comparison.run.result
            comparison = following
        page = index.write_index(out)
    console = terminal.console()
    rows = (
        [name, str(result.request.data), result.subject, str(result.verdict), counsel(result).quote]
        for name, result in results.items()
    )
    console.print(terminal.grid(["demo", "data", "of", "verdict", "quote"], rows))
    if misfits := [name for name, result in results.items() if result.misfit]:
        terminal.say(console, f"\nThe model does not fit its data in: {', '.join(misfits)}.")
    terminal.say(console, f"\nReports: {page}")
