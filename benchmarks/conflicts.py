"""Posteriors under priors in conflict with the data, against quadrature.

    python -m benchmarks.conflicts [--cases 150]

Each case is a normal sample whose mean lies far from a narrow prior on `mu`. The distance is drawn, and the prior's
scale is then set so that the two sides of the conflict both hold mass, where they can. A case is wrong if it passes its
diagnostics while some decile of its draws is more than 4.5 Monte Carlo errors from the true one.
"""

import argparse
import time
from collections import Counter

import numpy as np
from scipy import special, stats

from ppl_models import normal
from ppl_models.inference import Settings, infer
from ppl_models.priors import Priors
from ppl_models.problem import Problem

FAMILIES = {
    "Normal(0, {})": stats.norm(),
    "StudentT(3, 0, {})": stats.t(3),
    "StudentT(10, 0, {})": stats.t(10),
    "Cauchy(0, {})": stats.cauchy(),
    "Laplace(0, {})": stats.laplace(),
    "Logistic(0, {})": stats.logistic(),
}
SIGMA_PRIORS = {
    "Exponential(1)": stats.expon(),
    "HalfCauchy(1)": stats.halfcauchy(),
    "HalfNormal(5)": stats.halfnorm(0, 5),
}
LEVELS = np.array([0.025, 0.1, 0.3, 0.5, 0.7, 0.9, 0.975])


def marginal_likelihood(x: np.ndarray, of_sigma: stats.rv_continuous) -> tuple[np.ndarray, np.ndarray]:
    """A grid of mu that is fine near 0 and near the data, and the log-likelihood on it with sigma integrated out."""
    steps = np.sinh(np.linspace(-22, 22, 1500))
    grid = np.unique(np.concatenate([1e-7 * steps, x.mean() + 0.3 * np.sinh(np.linspace(-7, 7, 700))]))
    sigma = np.geomspace(0.05, 2000, 400)[:, None]
    squares = len(x) * (x.var() + (grid - x.mean()) ** 2)
    return grid, special.logsumexp(of_sigma.logpdf(sigma) - (len(x) - 1) * np.log(sigma) - squares / (2 * sigma**2), 0)


def distribution_function(grid: np.ndarray, log_density: np.ndarray) -> np.ndarray:
    density = np.exp(log_density - log_density.max())
    cumulative = np.append(0, np.cumsum(np.diff(grid) * (density[1:] + density[:-1]) / 2))
    return cumulative / cumulative[-1]


def run_case(seed: int, sampler: str) -> tuple[str, str]:
    """The sampler that answered, and whether it was right, wrong or said to be unconverged."""
    rng = np.random.default_rng(seed)
    text, family = list(FAMILIES.items())[seed % len(FAMILIES)]
    sigma_text, of_sigma = list(SIGMA_PRIORS.items())[rng.integers(len(SIGMA_PRIORS))]
    x = rng.normal(np.exp(rng.uniform(-0.7, 4)), 1, rng.choice([5, 10, 30, 100]))
    grid, log_likelihood = marginal_likelihood(x, of_sigma)
    scales = np.geomspace(1e-5, 10, 80)
    with np.errstate(all="ignore"):
        functions = [distribution_function(grid, log_likelihood + family.logpdf(grid / scale)) for scale in scales]
    near_prior = np.array([np.interp(x.mean() / 2, grid, function) for function in functions])
    best = np.nanargmin(np.abs(near_prior - rng.uniform(0.02, 0.98)))
    priors = Priors(custom={"mu": text.format(scales[best]), "sigma": sigma_text})
    sample = infer(Problem(normal, (x,), priors=priors), Settings(sampler, seed=seed)).sample
    if sample.diagnostics.problems:
        return sample.chains.sampler, "unconverged"
    ess = min(sample.diagnostics.ess_bulk["mu"], sample.diagnostics.ess_tail["mu"])
    errors = np.interp(np.quantile(sample.draws["mu"], LEVELS), grid, functions[best]) - LEVELS
    return sample.chains.sampler, "wrong" if (
        np.abs(errors) > 4.5 * np.sqrt(LEVELS * (1 - LEVELS) / ess)
    ).any() else "right"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cases", type=int, default=150)
    parser.add_argument("--sampler", default="auto")
    arguments = parser.parse_args()
    outcomes: Counter[tuple[str, str]] = Counter()
    start = time.process_time()
    for seed in range(arguments.cases):
        outcome = run_case(seed, arguments.sampler)
        outcomes[outcome] += 1
        if outcome[1] != "right":
            print(f"Case {seed}: {outcome[1]}, by {outcome[0]}", flush=True)
    for (sampler, verdict), count in sorted(outcomes.items()):
        print(f"{sampler}: {count} {verdict}")
    print(f"{(time.process_time() - start) / arguments.cases:.1f} s for each case")


if __name__ == "__main__":
    main()
