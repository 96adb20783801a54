"""Right and wrong models, on which to test the advice. A design's `draw` takes (rng, rows) to the table's columns."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Design(NamedTuple):
    model: str
    description: str
    draw: Callable
    options: dict
    parameter: str = "beta[x]"  # whose interval is judged


def normal(rng, n):
    return rng.normal(size=n)


def skewed(rng, n):
    return rng.lognormal(0, 0.5, n)


def very_skewed(rng, n):
    return rng.lognormal(0, 1, n)


def one_in_five(rng, n):
    return (np.arange(n) % 5 == 0).astype(float)


def regression(model, description, response, draw_x=normal):
    """y ~ x + w. For logistic, `response` gives a latent number whose sign is the outcome."""

    def draw(rng, n):
        x, w = draw_x(rng, n), rng.normal(size=n)
        y = 0.5 * w + response(rng, x, n)
        return {"x": x, "w": w, "y": y if model == "linear" else (y > 0).astype(float)}

    return Design(model, description, draw, {"formula": "y ~ x + w"})


def linear(description, response, draw_x=normal):
    return regression("linear", description, response, draw_x)


def logistic(description, response, draw_x=normal):
    return regression("logistic", description, response, draw_x)


def clustered(model):
    """Clusters of five rows, which share part of x and part of the noise."""

    def draw(rng, n):
        g = np.arange(n) // 5
        x = 0.8 * rng.normal(size=n)[g] + 0.6 * rng.normal(size=n)
        y = x + (rng.normal(size=n)[g] + rng.normal(size=n)) * (1 if model == "linear" else 1.5)
        return {"x": x, "g": g.astype(float), "y": y if model == "linear" else (y > 0).astype(float)}

    return Design(model, "clusters of 5, with `--cluster`", draw, {"formula": "y ~ x", "cluster": "g"})


def many_predictors(rng, n):
    X = rng.normal(size=(6, n))
    y = X[0] + 0.7 * X[1] + rng.logistic(size=n) > 0
    return {"x": X[0], "y": y.astype(float)} | {f"w{j}": X[j] for j in range(1, 6)}


def with_wrong_labels(rng, x, n):
    return np.where(rng.random(n) < 0.1, 100 * rng.normal(size=n), 2 * x + rng.logistic(size=n))


def sample(model, description, draw, parameter):
    return Design(model, description, lambda rng, n: {"x": draw(rng, n)}, {"columns": ["x"]}, parameter)


DESIGNS = {
    "linear": linear("right", lambda rng, x, n: x + normal(rng, n)),
    "linear-skewed-x": linear("right, x very skewed", lambda rng, x, n: x + normal(rng, n), very_skewed),
    "heavy-tails": linear("t(3) errors", lambda rng, x, n: x + rng.standard_t(3, n)),
    "mild-fan": linear("sd = exp(x/4)", lambda rng, x, n: x + np.exp(x / 4) * normal(rng, n)),
    "fan": linear("sd = exp(x/2)", lambda rng, x, n: x + np.exp(x / 2) * normal(rng, n)),
    "bow-tie": linear("variance = 1 + x²/2", lambda rng, x, n: x + np.sqrt(1 + x**2 / 2) * normal(rng, n)),
    "noisy-group": linear(
        "a fifth of the rows have twice the sd", lambda rng, x, n: x + (1 + x) * normal(rng, n), one_in_five
    ),
    "engel": linear("sd = x, x skewed", lambda rng, x, n: x + x * normal(rng, n), skewed),
    "curve": linear("a parabola", lambda rng, x, n: x + 0.3 * x**2 + normal(rng, n)),
    "skewed-curve": linear("a logarithm, x skewed", lambda rng, x, n: 3 * np.log(x) + normal(rng, n), skewed),
    "linear-clusters": clustered("linear"),
    "logistic": logistic("right", lambda rng, x, n: x + rng.logistic(size=n)),
    "rare-events": logistic("right, 12% events", lambda rng, x, n: x - 2.4 + rng.logistic(size=n)),
    "many-predictors": Design("logistic", "right, 6 predictors", many_predictors, {"formula": "y ~ ."}),
    "wrong-labels": logistic("10% of outcomes are random", with_wrong_labels),
    "logistic-curve": logistic("a parabola", lambda rng, x, n: x + 0.6 * x**2 - 0.6 + rng.logistic(size=n)),
    "logistic-clusters": clustered("logistic"),
    "skewed-mean": sample("normal", "skewed data: `mu`", skewed, "mu"),
    "gamma-waits": sample("exponential", "gamma(0.7) data: `rate`", lambda rng, n: rng.gamma(0.7, size=n), "rate"),
}
