"""How often the interval that the advice names holds the truth, beside always quoting one school's.

    python -m benchmarks.advice [DESIGN…] [--sizes 30 100 400] [--replicates 100 400 100] [--seed 0]

The truth is the value that fits the population best, taken from a fit to 200,000 rows. Each replicate takes the same
path as `compare`, with fewer draws. `either` scores the mean of the two intervals, and `both` passes if one does.
`neither` names no interval, so it is counted apart.
"""

import argparse
import zlib
from collections import Counter
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.advice_designs import DESIGNS, Design
from mle_reference.numerics.errors import NoEstimate
from ppl_models.summaries import bayesian_bootstrap
from reports import InputError
from reports.core.numbers import fixed
from reports.core.request import Request
from reports.core.results import ParameterRow, Quote
from reports.fitting import fit_both, read_model
from reports.models.adapter import Adapter
from reports.models.origin import Origin

POPULATION = 200_000


def drawn_like(model: Adapter, origin: Origin, columns: dict) -> tuple[Adapter, Origin]:
    """The model on other columns of numbers, without reading a table again."""
    n = len(columns["x"])
    labels = []
    for column in origin.rows.columns:
        if column.levels:  # the clusters, whose number grows with the rows
            columns[column.name] = columns[column.name].astype(int)
            column = replace(column, levels=tuple(map(str, range(columns[column.name].max() + 1))))
        labels.append(column)
    rows = replace(origin.rows, columns=tuple(labels), values=columns, lines=np.arange(n), read=n)
    origin = replace(origin, rows=rows)
    return type(model).from_origin(model.request, origin), origin


def holds(low: float | None, high: float | None, truth: float) -> bool:
    return low is not None and high is not None and bool(low <= truth <= high)


def scores(row: ParameterRow, quote: Quote, truth: float) -> tuple[float, float, float]:
    """Whether the advised interval, the confidence interval and the credible interval hold the truth."""
    confidence, credible = holds(row.ci_low, row.ci_high, truth), holds(row.cri_low, row.cri_high, truth)
    advised = {
        "either": (confidence + credible) / 2,
        "confidence": confidence,
        "firth": confidence,
        "credible": credible,
        "robust": holds(row.robust_low, row.robust_high, truth),
        "both": confidence or credible,
        "neither": np.nan,
    }
    return advised[quote], confidence, credible


def measure(design: Design, sizes: list[int], replicates: list[int], seed: list[int]) -> list[str]:
    """A cell of the table for each size."""
    rng = np.random.default_rng(seed)
    request = Request.checked(design.model, draws=500, chains=2, **design.options)
    template = read_model(request, pd.DataFrame(design.draw(rng, 100)))
    population, _ = drawn_like(*template, design.draw(rng, POPULATION))
    position = population.layout.names.index(design.parameter)
    truth = population.layout.flatten(population.estimate().values)[position]
    cells = []
    for n, count in zip(sizes, replicates, strict=True):
        rng = np.random.default_rng([*seed, n])
        found, quotes = [], Counter()
        while len(found) < count:
            try:
                model, origin = drawn_like(*template, design.draw(rng, n))
                model.request = replace(model.request, seed=int(rng.integers(2**31)))
                result = fit_both(model, origin).run.result
            except (InputError, NoEstimate):  # a sample with one outcome only, which no user could fit
                continue
            quotes[result.advice.quote] += 1
            found.append(scores(result.parameters[position], result.advice.quote, truth))
        advised, confidence, credible = 100 * pd.DataFrame(found, dtype=float).mean()  # it skips NaN
        shares = " / ".join(f"{100 * quotes[quote] / count:.0f}" for quote in ("robust", "neither"))
        cells += [f"**{fixed(advised, '.1f')}** / {confidence:.1f} / {credible:.1f}", shares]
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("designs", nargs="*", metavar="DESIGN", help=f"any of {', '.join(DESIGNS)} (default: all)")
    parser.add_argument("--sizes", type=int, nargs="+", default=[30, 100, 400])
    parser.add_argument("--replicates", type=int, nargs="+", default=[100, 400, 100], help="one for each size")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    headers = ["Model", "Truth", *(text for n in arguments.sizes for text in (f"{n} rows", "robust / neither"))]
    print(f"| {' | '.join(headers)} |\n{'| --- ' * len(headers)}|")
    for name in arguments.designs or DESIGNS:
        design = DESIGNS[name]
        seed = [arguments.seed, zlib.crc32(name.encode())]
        with patch.object(bayesian_bootstrap, "DRAWS", 2):  # the advice never names that interval
            cells = measure(design, arguments.sizes, arguments.replicates, seed)
        print(f"| `{design.model}` | {' | '.join([design.description, *cells])} |", flush=True)


if __name__ == "__main__":
    main()
