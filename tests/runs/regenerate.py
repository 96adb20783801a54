"""Rewrite the demos' baselines and, if asked, the saved run that later releases must open."""

import argparse
import os
from pathlib import Path

from reports import compare
from reports.core.catalogue import MODELS
from reports.testing import UPDATE, assert_unchanged

HERE = Path(__file__).parent

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--saved-run", action="store_true", help="only for a format that has not been released")
    arguments = parser.parse_args()
    os.environ[UPDATE] = "1"
    for name, entry in MODELS.items():
        assert_unchanged(compare(name, **entry.demo), HERE / "baselines" / f"{name}.json")
    if arguments.saved_run:
        run = compare("linear", "demo:gentoo", formula="body_mass_g ~ center(bill_length_mm) + sex", draws=300)
        (run.save(HERE / "format-1") / "report.html").unlink()  # nothing reads the page
