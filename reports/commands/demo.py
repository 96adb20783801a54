"""Run every model on bundled real data, with cases where the schools part, and write an index page."""

from argparse import ArgumentParser
from pathlib import Path

from reports.core.catalogue import DEMOS, demo_name


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("models", nargs="*", metavar="NAME", help=f"any of {', '.join(DEMOS)} (default: all)")
    parser.add_argument("--out", type=Path, default=Path("ppl-compare-runs/demo"), metavar="DIR", help="%(default)s")


def run(models: list[str], out: Path) -> None:
    names = list(dict.fromkeys(map(demo_name, models))) or list(DEMOS)
    from reports.output import terminal
    from reports.output.headline import counsel
    from reports.output.progress import progress_bar

    results = {}
    with progress_bar() as progress:
        from reports import fitting
        from reports.storage import index, run_folder

        index.check_index(out)
        for name in names:
            run_folder.check_destination(out / name)
        for done, name in enumerate(names):
            progress(name, done / len(names))
            comparison = fitting.fit_both(*fitting.demo_model(name))
            comparison.save(out / name)
            results[name] = comparison.checked_run.result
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
