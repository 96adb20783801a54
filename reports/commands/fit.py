"""Fit one model both ways: a table and verdict here, and a run folder on disk."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from reports.core.catalogue import MODELS
from reports.core.request import CHOICES, Request, flag


def add_arguments(parser: ArgumentParser) -> None:
    models = (f"  {name:18}{entry.summary} ({' '.join(map(flag, entry.needs))})" for name, entry in MODELS.items())
    parser.epilog = "models:\n" + "\n".join(models)
    parser.add_argument("model", metavar="MODEL", help="one of the models below")
    parser.add_argument("data", metavar="DATA", help="CSV, TSV, Excel or Parquet; - for standard input; or demo:NAME")
    parser.add_argument("--out", type=Path, metavar="DIR", help="the run folder (default: under ppl-compare-runs)")
    parser.add_argument("--only", choices=CHOICES["only"], help="skip the Bayesian side")
    parser.add_argument("--level", type=float, help=f"of both intervals (default {Request.level})")
    names: dict[str, Any] = {"nargs": "+", "action": "extend"}

    add = parser.add_argument_group("what to model").add_argument
    add("--formula", help="such as 'y ~ x + group'")
    add("--columns", **names, metavar="COLUMN", help="the variables, or a classifier's features")
    add("--target", metavar="COLUMN", help="the class to predict")
    add("--given", metavar="COLUMN", help="test independence within each of its levels")
    add("--components", type=int, metavar="K", help="the number of hidden groups")
    add("--event", metavar="LEVEL", help="the outcome that logistic models (default: the last in sorted order)")
    add("--class-prior", **names, metavar="CLASS=P", help="class probabilities, in place of the data's")
    add("--solver", choices=CHOICES["solver"], help=f"for logistic (default {Request.solver})")

    add = parser.add_argument_group("reading the table").add_argument
    add("--counts", metavar="COLUMN", help="how many observations each row stands for")
    add("--categorical", **names, metavar="COLUMN", help="numeric codes to treat as categories")
    add("--sheet", help="of an Excel workbook")
    add("--keep-na", action="store_true", help="NA in a text column is a level, not a missing value")

    add = parser.add_argument_group("the Bayesian side").add_argument
    add("--priors", choices=CHOICES["priors"], help="weak and scaled to the data (default), flat, or Jeffreys'")
    add("--prior", action="append", metavar="NAME=DIST", help="such as 'beta[x]=Normal(0, 10)'; repeatable")
    add("--smoothing", type=float, help=f"pseudo-counts, and the Dirichlet prior (default {Request.smoothing:g})")
    add("--sampler", choices=CHOICES["sampler"], help=f"default {Request.sampler}")
    add("--draws", type=int, help=f"in each chain (default {Request.draws})")
    add("--chains", type=int, help=f"default {Request.chains}")
    add("--seed", type=int, help=f"default {Request.seed}")


def run(model: str, data: str, out: Path | None, **options: Any) -> None:
    request = Request.checked(model, **options)
    from reports.output import terminal

    with terminal.progress_bar() as progress:
        from reports import fitting
        from reports.storage import run_folder

        bound = fitting.read_model(request, data)
        out = out or run_folder.default_folder(bound)
        run_folder.check_destination(out)
        comparison = fitting.run(bound, progress)
        progress("Checking the model and drawing the page", 0.0)
        result = run_folder.save(comparison, out)
    console = terminal.console()
    terminal.print_result(console, result)
    terminal.say(console, f"\nReport: {out / run_folder.PAGE}")
