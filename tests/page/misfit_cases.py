"""Data that each model fits, and data that it does not. Run this file to measure how often the page says so."""

import numpy as np
import pandas as pd
from scipy.special import expit

from reports import compare


def sample(model, draw):
    return lambda rng, n: (model, {"x": draw(rng, n)}, {"columns": ["x"]})


def regression(model, response):
    def make(rng, n):
        x, w = rng.normal(size=(2, n))
        return model, {"x": x, "w": w, "y": response(rng, x + 0.5 * w, x)}, {"formula": "y ~ x + w"}

    return make


def groups(model, correlation, count=2, **options):
    def make(rng, n):
        c = rng.integers(count, size=n)
        a, b = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], n).T + 4 * c
        return model, {"a": a, "b": b, "c": c}, {"columns": ["a", "b"], **options}

    return make


def answers(model, echo, **options):
    def make(rng, n):
        yes = rng.random((4, n)) < np.where(rng.random(n) < 0.5, 0.15, 0.85)
        yes = np.vstack([yes, np.where(rng.random(n) < echo, yes[0], rng.random(n) < 0.5)])
        return model, dict(zip("abcde", yes, strict=True)), {"columns": list("abcde"), **options}

    return make


def coin(rng, log_odds):
    return rng.random(len(log_odds)) < expit(log_odds)


FITTING = {
    "exponential": sample("exponential", lambda rng, n: rng.exponential(size=n)),
    "normal": sample("normal", lambda rng, n: rng.normal(size=n)),
    "mvnormal": groups("mvnormal", 0.6, count=1),
    "linear": regression("linear", lambda rng, line, x: rng.normal(line)),
    "logistic": regression("logistic", lambda rng, line, x: coin(rng, line)),
    "categorical": answers("categorical", 0.8, columns=["a", "e"]),
    "bayes-classifier": groups("bayes-classifier", 0.6, target="c"),
    "naive-bayes": groups("naive-bayes", 0, target="c"),
    "gaussian-mixture": groups("gaussian-mixture", 0.6, components=2),
    "latent-class": answers("latent-class", 0, components=2),
}
MISFITTING = {
    "exponential, on gamma(2)": sample("exponential", lambda rng, n: rng.gamma(2, size=n)),
    "normal, on t(3)": sample("normal", lambda rng, n: rng.standard_t(3, n)),
    "normal, on two humps": sample("normal", lambda rng, n: rng.normal(3.5 * rng.integers(2, size=n))),
    "mvnormal, on two groups": groups("mvnormal", 0),
    "linear, with t(3) errors": regression("linear", lambda rng, line, x: line + rng.standard_t(3, len(x))),
    "linear, with a changing spread": regression("linear", lambda rng, line, x: rng.normal(line, np.exp(x / 3))),
    "linear, on a curve": regression("linear", lambda rng, line, x: rng.normal(line + 0.3 * x**2)),
    "logistic, on a curve": regression("logistic", lambda rng, line, x: coin(rng, line + 0.8 * x**2 - 1)),
    "naive-bayes, on correlated features": groups("naive-bayes", 0.4, target="c"),
    "gaussian-mixture, a component short": groups("gaussian-mixture", 0, count=3, components=2),
    "latent-class, on an echoed answer": answers("latent-class", 0.8, components=2),
}


def alarms(case, runs, rows=300, **more):
    """In how many of `runs` data sets some check fails."""
    found = 0
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        model, columns, options = case(rng, rows)
        comparison = compare(model, pd.DataFrame(columns), **options, **more)
        found += bool(comparison.misfit)
    return found


if __name__ == "__main__":
    print("alarms in: 100 runs from the MLE on 300 rows, 50 on 40 rows, 10 from the posterior on 300 rows")
    for name, case in (FITTING | MISFITTING).items():
        print(name, alarms(case, 100, only="mle"), alarms(case, 50, 40, only="mle"), alarms(case, 10), flush=True)
