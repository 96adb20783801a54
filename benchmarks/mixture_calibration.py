"""Simulation-based calibration of the mixtures' default sampler: python -m benchmarks.mixture_calibration

Draw the truth from the PyMC model's prior, and a few rows given it. The truth's rank among the posterior's draws is
then uniform, for any quantity. Components have no names, so each quantity is sorted over them.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import stats

from mle_reference import gaussian_mixture as gaussian_solver
from mle_reference import latent_class as latent_solver
from ppl_models import gaussian_mixture, latent_class
from ppl_models.arrays import Array, Named
from ppl_models.engine.sampling import Settings
from ppl_models.inference import sample_only
from ppl_models.mixtures.family import join, take
from ppl_models.priors import Priors
from ppl_models.problem import Problem

SETTINGS = Settings(draws=400, chains=2, most_r_hat=1.05, least_ess=100)
RANKED_DRAWS = 100
LEVELS = (2, 3, 2, 2, 3)


class Case(NamedTuple):
    problem: Problem  # its rows give only the priors' scales and the table's size
    simulate: Callable[[Named, int, np.random.Generator], Array]
    log_likelihood: Callable[[Named, Array], Array]


def _normal_rows(truth: Named, n: int, rng: np.random.Generator) -> Array:
    k = rng.choice(len(truth["weight"]), n, p=truth["weight"])
    noise = rng.standard_normal((n, truth["mu"].shape[1], 1))
    return truth["mu"][k] + (np.linalg.cholesky(truth["cov"])[k] @ noise)[..., 0]


def _answers(truth: Named, n: int, rng: np.random.Generator) -> Array:
    k = rng.choice(len(truth["weight"]), n, p=truth["weight"])
    tables = np.split(truth["p"][k], np.cumsum(LEVELS)[:-1], axis=1)
    return np.column_stack([(rng.random((n, 1)) > table.cumsum(axis=1)[:, :-1]).sum(axis=1) for table in tables])


def normals(n: int, columns: int, components: int, mu: str) -> Case:
    X = np.random.default_rng(0).normal(size=(n, columns))
    priors = Priors(custom={"mu": mu, "cov": f"InverseWishart({columns + 2}, 1)"})
    return Case(
        Problem(gaussian_mixture, (X, components), priors=priors),
        _normal_rows,
        lambda v, rows: gaussian_solver.log_likelihood(gaussian_solver.Params(v["weight"], v["mu"], v["cov"]), rows),
    )


def classes(n: int, components: int, smoothing: float) -> Case:
    X = np.zeros((n, len(LEVELS)), dtype=int)
    return Case(
        Problem(latent_class, (X, components, LEVELS), priors=Priors(smoothing=smoothing)),
        _answers,
        lambda v, rows: latent_solver.log_likelihood(latent_solver.Params(v["weight"], v["p"], LEVELS), rows),
    )


CASES: dict[str, Callable[[], Case]] = {
    "normals": lambda: normals(40, 2, 3, "Normal(0, 2.5)"),
    "normals-student": lambda: normals(25, 1, 2, "StudentT(3, 0, 1.5)"),
    "classes": lambda: classes(80, 3, 1.0),
    "classes-sparse": lambda: classes(60, 2, 0.4),
}


def _quantities(case: Case, values: Named, rows: Array) -> Array:
    """An array (draw, quantity): the log-likelihood, and each parameter sorted over the components."""
    parameters = [np.sort(value, axis=1).reshape(len(value), -1) for value in values.values()]
    return np.column_stack([case.log_likelihood(values, rows).sum(axis=1), *parameters])


def ranks(case: Case, replicates: int, seed: int = 0) -> tuple[Array, int]:
    """Fractional ranks (replicate, quantity), and how many of the replicates did not converge. All are ranked."""
    rng = np.random.default_rng(seed)
    problem = case.problem
    truths = problem.prior_draws(replicates, seed)
    assert truths is not None
    found, unconverged = [], 0
    for index in range(replicates):
        rows = case.simulate(take(truths, index), len(problem.data[0]), rng)
        simulated = replace(problem, data=(rows, *problem.data[1:]), frozen=problem.scales)
        sample = sample_only(simulated, replace(SETTINGS, seed=index))
        unconverged += bool(sample.diagnostics.problems)
        pooled = {name: np.concatenate(values) for name, values in sample.draws.items()}
        some = take(pooled, slice(None, None, len(pooled["weight"]) // RANKED_DRAWS))
        true, *drawn = _quantities(case, join([take(truths, slice(index, index + 1)), some]), rows)
        found.append((np.sum(drawn < true, axis=0) + rng.random(len(true))) / (len(drawn) + 1))
    return np.array(found), unconverged


def adjusted_p_value(u: Array) -> float:
    """The least Kolmogorov–Smirnov p-value over the quantities, times their number."""
    return min(1.0, float(stats.kstest(u, "uniform", axis=0).pvalue.min()) * u.shape[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(CASES)}; default: all")
    parser.add_argument("--replicates", type=int, default=300)
    options = parser.parse_args()
    print("| Case | Replicates | Unconverged | Quantities | Adjusted p | In the central 95% |\n" + "| --- " * 6 + "|")
    for name in options.names or CASES:
        u, unconverged = ranks(CASES[name](), options.replicates)
        covered = np.mean(np.abs(u - 0.5) < 0.475)
        cells = [name, len(u), unconverged, u.shape[1], f"{adjusted_p_value(u):.2g}", f"{covered:.1%}"]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
