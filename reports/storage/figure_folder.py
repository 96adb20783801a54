"""Figures as files in a folder."""

import os
from pathlib import Path

from reports.core.errors import InputError
from reports.output.figure_files import MARK
from reports.storage import files


def write_figures(figures: dict[str, str], folder: Path) -> list[Path]:
    """Write each figure as NAME.svg, and return the paths. Only figures that were written so are ever replaced."""
    paths = {folder / f"{name}.svg": svg for name, svg in figures.items()}
    for path in paths:
        if os.path.lexists(path) and not files.begins_with(path, MARK.strip().encode()):
            raise InputError(f"{path} exists and is not an earlier figure; move it away, or choose another --out.")
    for path, svg in paths.items():
        files.write_text(path, svg)
    return list(paths)
