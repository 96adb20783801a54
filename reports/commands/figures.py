"""Write the figures of a saved run or study as SVG files, for slides and papers."""

from argparse import ArgumentParser
from pathlib import Path

from reports.core.errors import InputError, printable


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="RUN", help="the folder of a run or of a study")
    parser.add_argument(
        "--name", dest="names", nargs="+", action="extend", metavar="NAME", help="only these figures, such as picture"
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: the folder figures, inside RUN")


def run(folder: Path, names: list[str] | None, out: Path | None) -> None:
    from reports.comparison import load
    from reports.storage.figure_folder import write_figures
    from reports.studies.saved import MANIFEST, load_study

    folder = folder.parent if folder.is_file() else folder
    figures = (load_study(folder) if (folder / MANIFEST).is_file() else load(folder)).figures()
    chosen = [name.removesuffix(".svg") for name in names or figures]
    if unknown := [name for name in chosen if name not in figures]:
        raise InputError(f"{folder} has no figure called {unknown[0]!r}; choose from {', '.join(figures)}.")
    for path in write_figures({name: figures[name] for name in chosen}, out or folder / "figures"):
        print(printable(str(path)))
