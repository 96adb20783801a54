"""A job for each feature, on a simulated table of a given size. `benchmarks.features` times them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.tables import mixture_table, regression_table
from reports import Comparison, study

FITTED_ROWS = 1000
REPLICATES = 100


class Step(NamedTuple):
    """Something that is done with a finished fit."""

    in_python: Callable[[Comparison], object]
    command: list[str] | None  # it runs in a folder that holds `run` and, if there are new rows, `new.csv`
    new_rows: pd.DataFrame | None = None


class Job(NamedTuple):
    """A fit, and perhaps a step after it. If there is a step, only that is timed."""

    model: str
    table: pd.DataFrame
    options: dict[str, Any]
    step: Step | None = None


def _labels(count: int, rows: int) -> list[str]:
    """A label for each row, in random order, with equal shares."""
    return [f"g{code:04}" for code in np.random.default_rng(1).permutation(rows) % count]


def _asking(question: str) -> Step:
    return Step(lambda fit: fit.ask(question), ["ask", "run", question])


def _regression(model: str, rows: int, columns: int = 4, **options: Any) -> Job:
    table, formula = regression_table(model, rows, columns)
    return Job(model, table, {"formula": formula, **options})


def effect(levels: int = 5, rows: int = 2000) -> Job:
    table, formula = regression_table("logistic", rows, 4)
    return Job("logistic", table.assign(g=_labels(levels, rows)), {"formula": f"{formula} + g"}, _asking("effect(g)"))


def terms(count: int) -> Job:
    return _regression("logistic", 2000, count)._replace(step=_asking("terms"))


def arms(count: int = 2, rows: int = 6000) -> Job:
    table = pd.DataFrame({"arm": _labels(count, rows), "y": np.random.default_rng(0).binomial(1, 0.2, rows)})
    return Job("categorical", table, {"columns": ["arm"], "target": "y"})


def arrival(rows: int) -> Job:
    """An odds ratio, followed as the rows arrive. On the command line, `figures` draws it with the rest of the page."""
    options = {"formula": "y ~ arm", "ask": ["effect(arm)"]}
    return Job("logistic", arms(rows=rows).table, options, Step(Comparison.as_rows_arrive, ["figures", "run"]))


def stopping(looks: int) -> Job:
    def in_python(fit: Comparison) -> object:
        return study("stopping", fit, looks=looks, replicates=REPLICATES, workers=1)

    options = ["--looks", str(looks), "--replicates", str(REPLICATES), "--workers", "1", "--out", "study"]
    return arms()._replace(step=Step(in_python, ["study", "stopping", "run", *options]))


def scores(rows: int) -> Job:
    table, formula = regression_table("softmax", FITTED_ROWS + rows, 4)
    new = table[FITTED_ROWS:]
    step = Step(lambda fit: fit.score(new), ["predict", "run", "new.csv", "--out", "predictions.csv"], new)
    return Job("softmax", table[:FITTED_ROWS], {"formula": formula}, step)


def multilevel(groups: int) -> Job:
    table, formula = regression_table("linear", 10 * groups, 4)
    g = pd.Categorical(_labels(groups, len(table)))
    y = table["y"] + np.random.default_rng(2).normal(size=groups)[g.codes]
    return Job("multilevel", table.assign(g=g, y=y.round(5)), {"formula": f"{formula} + (1 | g)"})


def poisson(predictors: int) -> Job:
    return _regression("poisson", 2000, predictors)


def softmax(classes: int) -> Job:
    table, formula = regression_table("linear", 600, 2)
    rng = np.random.default_rng(2)
    utility = table.drop(columns="y").to_numpy() @ rng.normal(0, 0.15, (2, classes))
    y = (utility + rng.gumbel(size=utility.shape)).argmax(axis=1)
    return Job("softmax", table.assign(y=[f"c{k:02}" for k in y]), {"formula": formula})


def trials(most: int) -> Job:
    table, formula = regression_table("linear", 1000, 4)
    rng = np.random.default_rng(2)
    n = rng.integers(1, most + 1, len(table))
    y = rng.binomial(n, 1 / (1 + np.exp(-0.3 * table["x0"])))
    return Job("logistic", table.assign(n=n, y=y), {"formula": formula, "trials": "n"})


def status(rows: int) -> Job:
    event, censoring = np.random.default_rng(0).exponential([[10], [20]], (2, rows))
    table = pd.DataFrame({"time": np.minimum(event, censoring), "seen": (event < censoring).astype(int)})
    return Job("exponential", table, {"columns": ["time"], "status": "seen"})


def cluster(count: int) -> Job:
    job = _regression("logistic", 10 * count, cluster="g")
    return job._replace(table=job.table.assign(g=_labels(count, len(job.table))))


def components(rows: int) -> Job:
    return Job("gaussian-mixture", mixture_table(rows), {"columns": ["a", "b"], "components": "1-6"})


def to_arviz(rows: int) -> Job:
    return _regression("logistic", rows)._replace(step=Step(Comparison.to_arviz, None))


def figures(predictors: int) -> Job:
    return _regression("linear", 1000, predictors)._replace(step=Step(Comparison.figures, ["figures", "run"]))


def plain_sgd(rows: int) -> Job:
    return _regression("logistic", rows, solver="sgd", learning_rate=0.01, epochs=50)


def wide(prior: str, predictors: int) -> Job:
    """A linear regression on half as many rows as predictors."""
    return _regression("linear", predictors // 2, predictors, prior=[f"beta={prior}", "sigma=LogNormal(0, 0.5)"])
