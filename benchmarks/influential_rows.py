"""How often the finding `influential-rows` is raised on sound data, and how often it names a row with a slip in it.

python -m benchmarks.influential_rows [MODEL…] [--runs 200] [--rows 15 40 200]
"""

import argparse

import numpy as np
import pandas as pd

from benchmarks.advice import drawn_like
from mle_reference.numerics.errors import NoEstimate
from reports import InputError
from reports.analysis.conclusions import conclude
from reports.analysis.influence import find_influence
from reports.analysis.remedies import sandwich_of
from reports.analysis.run import Run
from reports.core.request import Request
from reports.fitting import read_model

FORMULA = {"formula": "y ~ x + w"}


def patients(rng, n):
    """Age, a score and blood pressure."""
    x, w = rng.normal(50, 12, n), rng.normal(20, 5, n)
    return {"x": x, "w": w, "y": 100 + 0.6 * x + rng.normal(0, 8, n)}


def skewed_predictors(rng, n):
    x, w = rng.lognormal(size=(2, n))
    return {"x": x, "w": w, "y": x + rng.normal(size=n)}


def binary(draw):
    def with_outcome(rng, n):
        columns = draw(rng, n)
        log_odds = (columns["x"] - np.median(columns["x"])) / columns["x"].std()
        return columns | {"y": (log_odds + rng.logistic(size=n) > 0).astype(float)}

    return with_outcome


def two_humps(rng, n):
    return {"x": rng.normal(20 + 5 * (rng.random(n) < 0.3))}


def coded(columns):
    columns["x"][:3] = -99


def slipped(name):
    def slip(columns):
        columns[name][0] *= 10

    return slip


def totalled(columns):
    for values in columns.values():
        values[0] = values[1:].sum()


CASES = [
    ("linear", FORMULA, patients, None, "Sound"),
    ("linear", FORMULA, skewed_predictors, None, "Sound, with lognormal predictors"),
    ("logistic", FORMULA, binary(patients), None, "Sound"),
    ("logistic", FORMULA, binary(skewed_predictors), None, "Sound, with lognormal predictors"),
    ("normal", {"columns": ["x"]}, patients, None, "Sound"),
    ("mvnormal", {"columns": ["x", "w", "y"]}, patients, None, "Sound"),
    ("exponential", {"columns": ["x"]}, lambda rng, n: {"x": rng.exponential(size=n)}, None, "Sound"),
    ("gaussian-mixture", {"columns": ["x"], "components": 2}, two_humps, None, "Sound"),
    ("linear", FORMULA, patients, coded, "Three ages of −99"),
    ("logistic", FORMULA, binary(patients), coded, "Three ages of −99"),
    ("linear", FORMULA, patients, slipped("x"), "One age ten times too large"),
    ("logistic", FORMULA, binary(patients), slipped("x"), "One age ten times too large"),
    ("linear", FORMULA, patients, slipped("y"), "One response ten times too large"),
    ("linear", FORMULA, patients, totalled, "A row of totals"),
]


def named_rows(template, columns: dict) -> list[int] | None:
    """The rows that the finding names; None if there is no estimate for them to move."""
    try:
        model, origin = drawn_like(*template, columns)
        estimate = model.estimate()
    except (InputError, NoEstimate):
        return None
    run = Run(conclude(model, origin, estimate, None, None), estimate.values, estimate.state, None, model, origin, {})
    sandwich = sandwich_of(run)
    influence = find_influence(run, sandwich.distances if sandwich else None)
    return influence.lines if influence else [] if estimate.exists else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", metavar="MODEL", help="only these (default: all)")
    parser.add_argument("--runs", type=int, default=200, help="a quarter as many for the mixture and the slips")
    parser.add_argument("--rows", type=int, nargs="+", default=[15, 40, 200])
    arguments = parser.parse_args()
    for number, (name, options, draw, spoil, description) in enumerate(CASES):
        if arguments.models and name not in arguments.models:
            continue
        rng = np.random.default_rng(number)
        template = read_model(Request.checked(name, only="mle", **options), pd.DataFrame(draw(rng, 100)))
        runs = arguments.runs // 4 if spoil or "components" in options else arguments.runs
        cells = []
        for n in arguments.rows:
            found = []
            while len(found) < runs:
                columns = draw(rng, n)
                if spoil:
                    spoil(columns)
                if (rows := named_rows(template, columns)) is not None:
                    found.append(0 in rows if spoil else bool(rows))
            cells.append(f"{sum(found)} of {runs}")
        print(f"| `{name}` | {' | '.join([description, *cells])} |", flush=True)


if __name__ == "__main__":
    main()
