"""How often `check` cries wolf when only the seed changes, and how often it catches a shift of 0.3 posterior sd.

    python benchmarks/false_alarms.py [CASE…] [--seeds 200]

Each seed's run is checked against the next seed's, and then 2,000 random pairs are checked. `spread` is the standard
deviation of a summary across seeds, over its reported Monte Carlo error: 1 if that error is honest. It is shown as the
median over the parameters, and their largest.
"""

import argparse
import copy
import itertools

import numpy as np
import pandas as pd

from reports import compare
from reports.analysis.changes import find_changes
from reports.core.catalogue import MODELS
from reports.core.results import Result

SHIFT = 0.3
MOST_PAIRS = 2000
ERRORS = {"mean": "mcse", "sd": "mcse_sd", "cri_low": "mcse_low", "cri_high": "mcse_high"}


def wide() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 198))
    return pd.DataFrame(X).add_prefix("x").assign(y=X[:, 0] + rng.normal(size=1000))


# With Jeffreys' prior and four rows, mu is a Student t with three degrees of freedom, and has no kurtosis.
HEAVY = {"model": "normal", "data": pd.DataFrame({"x": [1.2, 0.4, 2.9, 1.7]}), "columns": ["x"], "priors": "jeffreys"}
DEMOS = {name: {"model": name, **entry.demo} for name, entry in MODELS.items()}
CASES = DEMOS | {
    "linear-nuts": DEMOS["linear"] | {"sampler": "nuts"},
    "logistic-nuts": DEMOS["logistic"] | {"sampler": "nuts"},
    "heavy-tails": HEAVY,
    "heavy-tails-nuts": HEAVY | {"sampler": "nuts"},
    "few-draws": DEMOS["linear"] | {"draws": 200},
    "200-parameters": {"model": "linear", "data": wide(), "formula": "y ~ ."},
}


def changed(old: dict, new: dict) -> bool:
    return bool(find_changes(Result.from_json(old), Result.from_json(new)))


def shifted(result: dict, rng: np.random.Generator) -> dict:
    """The draws of one parameter moved, and nothing else: the MLE and MAP would give a change of data away."""
    result = copy.deepcopy(result)
    row = result["parameters"][rng.integers(len(result["parameters"]))]
    step = float(rng.choice([-SHIFT, SHIFT])) * row["sd"]
    row.update({field: row[field] + step for field in ("mean", "cri_low", "cri_high")})
    return result


def spread(results: list[dict], field: str) -> str:
    values, errors = (
        np.array([[row[key] for row in result["parameters"]] for result in results], dtype=float)
        for key in (field, ERRORS[field])
    )
    ratios = values.std(axis=0, ddof=1) / np.sqrt(np.mean(errors**2, axis=0))
    return f"{np.nanmedian(ratios):.2f}, {np.nanmax(ratios):.2f}"


def measure(name: str, results: list[dict]) -> list[str]:
    rng = np.random.default_rng(0)
    neighbours = list(zip(results, [*results[1:], results[0]], strict=True))
    pairs = list(itertools.combinations(results, 2))
    pairs = [pairs[i] for i in rng.permutation(len(pairs))[:MOST_PAIRS]]
    alarms, all_alarms = (sum(changed(a, b) for a, b in chosen) for chosen in (neighbours, pairs))
    caught = sum(changed(a, shifted(b, rng)) for a, b in neighbours)
    samplers = " and ".join(sorted({result["bayesian"]["sampler"] for result in results}))
    counts = [f"{alarms}/{len(results)}", f"{all_alarms / len(pairs):.2%}", f"{caught}/{len(results)}"]
    return [name, str(len(results[0]["parameters"])), samplers, *counts, *(spread(results, field) for field in ERRORS)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)} (default: all)")
    parser.add_argument("--seeds", type=int, default=200)
    arguments = parser.parse_args()
    headers = ["case", "parameters", "sampler", "false alarms", "among pairs", "shift caught"]
    print("|", " | ".join(headers + [f"spread of {field}" for field in ERRORS]), "|")
    for name in arguments.cases or CASES:
        results = [compare(**CASES[name], seed=seed).result for seed in range(arguments.seeds)]
        print("|", " | ".join(measure(name, results)), "|", flush=True)


if __name__ == "__main__":
    main()
