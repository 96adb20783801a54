"""Each feature at its usual size and at ten times that: python -m benchmarks.features [WORD…].

The words choose the features whose names hold them. From Python a fit is `compare` alone; `fit` also draws its page.
"""

import sys
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks import feature_jobs as jobs
from benchmarks.timing import best_time, run_process
from benchmarks.whole_process import PRODUCT
from reports import compare
from reports.core.request import Request
from reports.storage import run_folder


class Feature(NamedTuple):
    name: str
    size: int
    unit: str  # what the size counts
    job: Callable[[int], jobs.Job]


FEATURES = [
    Feature("`effect`", 5, "levels", jobs.effect),
    Feature("`effect`", 10_000, "rows", lambda rows: jobs.effect(rows=rows)),
    Feature("`terms`", 8, "terms", jobs.terms),
    Feature("A/B test", 3, "arms", jobs.arms),
    Feature("Evidence as rows arrive", 10_000, "rows", jobs.arrival),
    Feature("`study stopping`", 5, "looks", jobs.stopping),
    Feature("Held-out scores of `softmax`", 5000, "new rows", jobs.scores),
    Feature("`multilevel`", 100, "groups", jobs.multilevel),
    Feature("`poisson`", 5, "predictors", jobs.poisson),
    Feature("`softmax`", 3, "classes", jobs.softmax),
    Feature("`--trials`", 100, "trials in a row, at most", jobs.trials),
    Feature("`--status`", 10_000, "rows", jobs.status),
    Feature("Robust intervals, `--cluster`", 200, "clusters", jobs.cluster),
    Feature("`--components 1-6`", 200, "rows", jobs.components),
    Feature("`to_arviz`", 500, "rows", jobs.to_arviz),
    Feature("`figures`", 5, "predictors", jobs.figures),
    Feature("Plain SGD, 50 epochs", 2000, "rows", jobs.plain_sgd),
    Feature("Ridge, half as many rows", 20, "predictors", partial(jobs.wide, "Normal(0, 0.3)")),
    Feature("Lasso, half as many rows", 20, "predictors", partial(jobs.wide, "Laplace(0, 0.2)")),
]


def python_work(job: jobs.Job) -> Callable[[], object]:
    """The call to time. If that is a step after a fit, the fit is made now, and saved as `run`."""
    fit = partial(compare, job.model, job.table, **job.options)
    if job.step is None:
        return fit
    found = fit()
    run_folder.save(found.run, "", Path("run"))  # with no page, which would take longer than most steps
    return partial(job.step.in_python, found)


def command_of(job: jobs.Job) -> list[str] | None:
    """The words of the command to time, or None if there is no such command. Any table that it reads is written."""
    if job.step is None:
        job.table.to_csv("table.csv", index=False)
        request = Request.checked(job.model, **job.options)
        return ["fit", job.model, "table.csv", *request.flags(request.options()), "--out", "run"]
    if job.step.new_rows is not None:
        job.step.new_rows.to_csv("new.csv", index=False)
    return job.step.command


def measure(job: jobs.Job) -> tuple[str, str]:
    """The seconds from Python and from the command line, as cells of the table."""
    with TemporaryDirectory() as folder, chdir(folder):
        in_python, _ = best_time(python_work(job), repeats=1)
        words = command_of(job)
        return f"{in_python:.2f}", f"{run_process([*PRODUCT, *words]).seconds:.1f}" if words else "–"


def main() -> None:
    compare("logistic", jobs.arms().table, formula="y ~ arm").page()  # imports are not what is measured in Python
    print("| Feature | Usual size | Python | Python, 10× | Command | Command, 10× |\n" + "| --- " * 6 + "|")
    for name, size, unit, job in FEATURES:
        if sys.argv[1:] and not any(word.lower() in name.lower() for word in sys.argv[1:]):
            continue
        in_python, by_command = zip(measure(job(size)), measure(job(10 * size)), strict=True)
        print(f"| {' | '.join([name, f'{size:,} {unit}', *in_python, *by_command])} |", flush=True)


if __name__ == "__main__":
    main()
