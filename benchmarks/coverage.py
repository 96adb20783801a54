"""How often the default 95% credible intervals hold the truth, over a battery of hard designs.

    python -m benchmarks.coverage [WORD…] [--replicates 400]

Only designs whose names contain one of the words are run. Each replicate draws new predictors and a new response from
known true values. A row pools the parameters of one kind, and its error is the standard error over the replicates.
"""

import argparse
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from ppl_models import bayes_classifier, categorical, exponential, linear, logistic, mvnormal, naive_bayes, normal
from ppl_models.errors import NoPosterior
from ppl_models.inference import Settings, infer
from ppl_models.problem import Problem

GOAL = 0.92
SETTINGS = {"draws": 500, "chains": 2, "most_r_hat": 1.05, "least_ess": 100}

type Rng = np.random.Generator


class Target(NamedTuple):
    parameter: str
    truth: Any
    where: Any = ...  # an index into the parameter, for the elements that count


class Replicate(NamedTuple):
    problem: Problem
    targets: dict[str, Target]


def waiting_times(n: int, rng: Rng) -> Replicate:
    return Replicate(Problem(exponential, (rng.exponential(size=n),)), {"rate": Target("rate", 1.0)})


def normal_sample(n: int, rng: Rng) -> Replicate:
    return Replicate(Problem(normal, (rng.normal(size=n),)), {"mu": Target("mu", 0.0), "sigma": Target("sigma", 1.0)})


def equicorrelated(d: int, correlation: float) -> np.ndarray:
    return correlation + (1 - correlation) * np.eye(d)


def multivariate_sample(n: int, d: int, correlation: float, rng: Rng) -> Replicate:
    cov = equicorrelated(d, correlation)
    above = np.triu_indices(d, 1)
    targets = {
        "means": Target("mu", np.zeros(d)),
        "variances": Target("cov", cov, np.diag_indices(d)),
        "covariances": Target("cov", cov, above),
        "correlations": Target("corr", cov, above),
    }
    return Replicate(Problem(mvnormal, (rng.multivariate_normal(np.zeros(d), cov, n),)), targets)


def classes_apart(sizes: tuple[int, ...], d: int, distance: float, rng: Rng) -> tuple[Any, ...]:
    """Rows, labels, and each class's true mean and sd. Each class is twice as wide as the one before."""
    y = np.repeat(np.arange(len(sizes)), sizes)
    mu = np.tile(distance * np.arange(len(sizes))[:, None], d)
    sigma = np.tile(2.0 ** np.arange(len(sizes))[:, None], d)
    return rng.normal(mu[y], sigma[y]), y, mu, sigma


def full_classifier(sizes: tuple[int, ...], d: int, distance: float, rng: Rng) -> Replicate:
    X, y, mu, sigma = classes_apart(sizes, d, distance, rng)
    cov = sigma[:, :, None] ** 2 * np.eye(d)
    targets = {
        "means": Target("mu", mu),
        "variances": Target("cov", cov, (slice(None), *np.diag_indices(d))),
        "covariances": Target("cov", cov, (slice(None), *np.triu_indices(d, 1))),
    }
    return Replicate(Problem(bayes_classifier, (X, y)), targets)


def naive_classifier(sizes: tuple[int, ...], d: int, distance: float, rng: Rng) -> Replicate:
    X, y, mu, sigma = classes_apart(sizes, d, distance, rng)
    return Replicate(Problem(naive_bayes, (X, y, (0,) * d)), {"mu": Target("mu", mu), "sigma": Target("sigma", sigma)})


def words(n: int, count: int, rng: Rng) -> Replicate:
    y = np.arange(n) % 2
    rates = np.array([np.geomspace(0.02, 0.5, count), np.geomspace(0.5, 0.02, count)])
    p = np.stack([1 - rates, rates], axis=-1).reshape(2, -1)
    X = (rng.random((n, count)) < rates[y]).astype(float)
    return Replicate(Problem(naive_bayes, (X, y, (2,) * count)), {"p": Target("p", p)})


def table(n: int, p: np.ndarray, rng: Rng) -> Replicate:
    return Replicate(Problem(categorical, (rng.choice(len(p), (n, 1), p=p), (len(p),))), {"p": Target("p", p)})


def regression(model: Any, X: np.ndarray, beta: np.ndarray, kinds: dict[str, Any], rng: Rng) -> Replicate:
    X = np.column_stack([np.ones(len(X)), X])
    targets = {"intercept": Target("beta", beta, [0])}
    targets |= {kind: Target("beta", beta, where) for kind, where in kinds.items() if len(beta[where])}
    if model is linear:
        return Replicate(Problem(linear, (X, rng.normal(X @ beta))), targets | {"sigma": Target("sigma", 1.0)})
    return Replicate(Problem(logistic, (X, (rng.random(len(X)) < expit(X @ beta)).astype(int))), targets)


def predictors(
    model: Any, n: int, p: int, real: int, signal: float, rng: Rng, intercept: float = 0.0, binary: bool = False
) -> Replicate:
    """`real` of the p predictors share an effect, which gives the linear predictor the sd `signal`."""
    X = rng.integers(2, size=(n, p)) - 0.5 if binary else rng.normal(size=(n, p))
    beta = np.zeros(p + 1)
    beta[0] = intercept
    beta[1 : real + 1] = signal / np.sqrt(max(real, 1)) * (2 if binary else 1)
    return regression(model, X, beta, {"effects": slice(1, real + 1), "nulls": slice(real + 1, None)}, rng)


def levels(model: Any, sizes: list[int], sd: float, intercept: float, rng: Rng) -> Replicate:
    """A factor with levels of these sizes, whose effects have this sd, and one numeric predictor."""
    indicators = np.repeat(np.eye(len(sizes))[:, 1:], sizes, axis=0)
    effects = rng.normal(0, sd, len(sizes))
    X = np.column_stack([rng.normal(size=len(indicators)), indicators])
    beta = np.concatenate([[intercept + effects[0], 0.7], effects[1:] - effects[0]])
    return regression(model, X, beta, {"slope": [1], "levels": slice(2, None)}, rng)


def exposure(exposed: int, effects: tuple[float, float], rng: Rng) -> Replicate:
    """So few events make the coverage of any one true effect jump about, so the effect is drawn from a range."""
    X = np.arange(2000 + exposed) < exposed
    return regression(logistic, X, np.array([-4.6, rng.uniform(*effects)]), {"effect": [1]}, rng)


DESIGNS: dict[str, Callable[[Rng], Replicate]] = {
    **{f"exponential, {n} rows": partial(waiting_times, n) for n in (3, 10)},
    **{f"normal, {n} rows": partial(normal_sample, n) for n in (3, 5, 10)},
    "mvnormal, 7 × 2, correlation 0.5": partial(multivariate_sample, 7, 2, 0.5),
    "mvnormal, 7 × 3, uncorrelated": partial(multivariate_sample, 7, 3, 0.0),
    "mvnormal, 7 × 2, correlation 0.95": partial(multivariate_sample, 7, 2, 0.95),
    "mvnormal, 10 × 2, correlation 0.99": partial(multivariate_sample, 10, 2, 0.99),
    "mvnormal, 15 × 8, correlation 0.3": partial(multivariate_sample, 15, 8, 0.3),
    "bayes-classifier, 7 + 7 rows × 2": partial(full_classifier, (7, 7), 2, 1.0),
    "bayes-classifier, 5 + 40 rows × 3, far apart": partial(full_classifier, (5, 40), 3, 30.0),
    "bayes-classifier, 12 + 8 + 6 rows × 4": partial(full_classifier, (12, 8, 6), 4, 3.0),
    "naive-bayes, 5 + 5 rows × 4": partial(naive_classifier, (5, 5), 4, 1.0),
    "naive-bayes, 3 + 40 rows × 4, far apart": partial(naive_classifier, (3, 40), 4, 30.0),
    "naive-bayes, 60 rows × 20 words": partial(words, 60, 20),
    "categorical, 20 rows, 4 levels": partial(table, 20, np.array([0.5, 0.3, 0.15, 0.05])),
    "categorical, 200 rows, 10 levels, some rare": partial(table, 200, 0.6 ** np.arange(10) * 0.4 / (1 - 0.6**10)),
    "linear, 6 × 2, no signal": partial(predictors, linear, 6, 2, 0, 0.0),
    "linear, 8 × 3, strong": partial(predictors, linear, 8, 3, 3, 20.0),
    "linear, 30 × 24, weak": partial(predictors, linear, 30, 24, 12, 0.5),
    "linear, 60 rows, rare levels": partial(levels, linear, [30, 20, 4, 2, 2, 1, 1], 3.0, 0.0),
    "logistic, 20 × 1": partial(predictors, logistic, 20, 1, 1, 1.0),
    "logistic, 40 × 3": partial(predictors, logistic, 40, 3, 3, 2.0),
    "logistic, 100 × 10": partial(predictors, logistic, 100, 10, 5, 2.0),
    "logistic, 100 × 10, weak": partial(predictors, logistic, 100, 10, 5, 0.5),
    "logistic, 100 × 10, yes/no predictors": partial(predictors, logistic, 100, 10, 5, 2.0, binary=True),
    "logistic, 200 × 10, one strong yes/no predictor": partial(predictors, logistic, 200, 10, 1, 2.0, binary=True),
    "logistic, 200 × 15, one strong predictor": partial(predictors, logistic, 200, 15, 1, 3.0),
    "logistic, 400 × 30": partial(predictors, logistic, 400, 30, 15, 2.5),
    "logistic, 300 × 5, strong": partial(predictors, logistic, 300, 5, 5, 6.0),
    "logistic, 500 × 10, very strong": partial(predictors, logistic, 500, 10, 10, 8.0),
    "logistic, 1,000 × 3, rare outcome": partial(predictors, logistic, 1000, 3, 2, 1.0, intercept=-5.0),
    "logistic, 190 rows, rare levels": partial(levels, logistic, [100, 50, 25, 7, 4, 2, 1, 1], 0.7, -0.8),
    "logistic, 20 levels of 15 rows": partial(levels, logistic, [15] * 20, 1.0, -1.0),
    "logistic, 6 levels of 30 rows, strong": partial(levels, logistic, [30] * 6, 2.5, 0.0),
    "logistic, 20 exposed, rate 1%, little effect": partial(exposure, 20, (-1.0, 1.0)),
    "logistic, 20 exposed, rate 1%, strong effect": partial(exposure, 20, (1.0, 4.5)),
}


def measure(name: str, replicates: int) -> tuple[dict[str, list[float]], int]:
    """For each kind of parameter, the share covered in each replicate; and how many replicates did not converge."""
    covered: dict[str, list[float]] = {}
    unconverged = 0
    for seed in range(replicates):
        problem, targets = DESIGNS[name](np.random.default_rng([zlib.crc32(name.encode()), seed]))
        try:
            sample = infer(problem, Settings(seed=seed, **SETTINGS)).sample
        except NoPosterior:
            continue
        unconverged += bool(sample.diagnostics.problems)
        for kind, (parameter, truth, where) in targets.items():
            low, high = np.quantile(sample.draws[parameter], [0.025, 0.975], axis=(0, 1), method="weibull")
            covered.setdefault(kind, []).append(np.asarray((low <= truth) & (truth <= high))[where].mean())
    return covered, unconverged


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("words", nargs="*", metavar="WORD")
    parser.add_argument("--replicates", type=int, default=400)
    arguments = parser.parse_args()
    print("| Design | Coverage, % | Unconverged |\n| --- | --- | --- |")
    for name in DESIGNS:
        if arguments.words and not any(word in name for word in arguments.words):
            continue
        covered, unconverged = measure(name, arguments.replicates)
        cells = []
        for kind, shares in covered.items():
            mark = " **missed**" if np.mean(shares) < GOAL else ""
            cells.append(
                f"{kind} {100 * np.mean(shares):.1f} ± {100 * np.std(shares) / np.sqrt(len(shares)):.1f}{mark}"
            )
        print(f"| {name} | {', '.join(cells)} | {unconverged} |", flush=True)


if __name__ == "__main__":
    main()
