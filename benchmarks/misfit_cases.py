"""Data that each model fits, and data that it does not. A case takes (rng, rows) to (model, columns, options)."""

import numpy as np
from scipy.special import expit


def sample(model, draw):
    return lambda rng, n: (model, {"x": draw(rng, n)}, {"columns": ["x"]})


def regression(model, response, draw_x=lambda rng, n: rng.normal(size=n)):
    def make(rng, n):
        x, w = draw_x(rng, n), rng.normal(size=n)
        return model, {"x": x, "w": w, "y": response(rng, x + 0.5 * w, x)}, {"formula": "y ~ x + w"}

    return make


def two_groups(model, response, share=0.5):
    """The second group has larger x, so that a bend and a difference in slopes resemble each other."""

    def make(rng, n):
        g = np.arange(n) < share * n
        x = rng.normal(size=n) + g
        return model, {"x": x, "g": np.where(g, "b", "a"), "y": response(rng, x, g)}, {"formula": "y ~ x + g"}

    return make


def wide_regression(bend):
    """Only the last of 30 predictors may bend."""

    def make(rng, n):
        X = rng.normal(size=(30, n))
        y = rng.normal(0.2 * X.sum(axis=0) + bend * X[-1] ** 2)
        return "linear", {f"x{j}": x for j, x in enumerate(X)} | {"y": y}, {"formula": "y ~ ."}

    return make


def in_groups(effects=lambda rng, count: rng.normal(size=count), slopes=0.0, between=0.0, noise=0.0):
    """Groups of about five rows. `slopes` and `noise` are spreads over them, and `between` adds to x's slope there."""

    def make(rng, n):
        count = n // 5
        g = rng.integers(count, size=n)
        level = rng.normal(size=count)[g]
        x = level + rng.normal(size=n)
        mean = rng.normal(1, slopes, count)[g] * x + between * level + effects(rng, count)[g]
        y = rng.normal(mean, rng.lognormal(0, noise, count)[g])
        return "multilevel", {"x": x, "g": g, "y": y}, {"formula": "y ~ x + (1 | g)"}

    return make


def studies(rng, n):
    se = rng.uniform(0.2, 1, n)
    columns = {"study": np.arange(n), "y": rng.normal(0, np.hypot(se, 0.4)), "se": se}
    return "multilevel", columns, {"formula": "y ~ 1 + (1 | study)", "se": "se"}


def groups(model, correlation, count=2, **options):
    def make(rng, n):
        c = rng.integers(count, size=n)
        a, b = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], n).T + 4 * c
        return model, {"a": a, "b": b, "c": c}, {"columns": ["a", "b"], **options}

    return make


def wide_classes(width, shared=0.0, last_pair=0.0):
    """Within a class, all features have the correlation `shared`, and the last two `last_pair`."""

    def make(rng, n):
        c = rng.integers(2, size=n)
        X = np.sqrt(1 - shared) * rng.normal(size=(width, n)) + np.sqrt(shared) * rng.normal(size=n)
        X[-1] = last_pair * X[-2] + np.sqrt(1 - last_pair**2) * X[-1]
        features = {f"x{j}": x + c for j, x in enumerate(X)}
        return "naive-bayes", features | {"c": c}, {"columns": list(features), "target": "c"}

    return make


def answers(echo):
    def make(rng, n):
        yes = rng.random((4, n)) < np.where(rng.random(n) < 0.5, 0.15, 0.85)
        yes = np.vstack([yes, np.where(rng.random(n) < echo, yes[0], rng.random(n) < 0.5)])
        return "latent-class", dict(zip("abcde", yes, strict=True)), {"columns": list("abcde"), "components": 2}

    return make


def coin(rng, log_odds):
    return rng.random(len(log_odds)) < expit(log_odds)


def skewed(rng, n):
    return rng.lognormal(size=n)


def censored(shape):
    def case(rng, n):
        waits, limits = rng.weibull(shape, n), rng.uniform(0, 2, n)
        columns = {"x": np.minimum(waits, limits), "seen": waits <= limits}
        return "exponential", columns, {"columns": ["x"], "status": "seen"}

    return case


FITTING = {
    "exponential": sample("exponential", lambda rng, n: rng.exponential(size=n)),
    "normal": sample("normal", lambda rng, n: rng.normal(size=n)),
    "normal, rounded to a fifth of its sd": sample("normal", lambda rng, n: rng.normal(170, 5, n).round()),
    "mvnormal": groups("mvnormal", 0.6, count=1),
    "linear": regression("linear", lambda rng, line, x: rng.normal(line)),
    "linear, with a skewed predictor": regression("linear", lambda rng, line, x: rng.normal(line), skewed),
    "linear, with 30 predictors": wide_regression(0),
    "poisson": regression("poisson", lambda rng, line, x: rng.poisson(np.exp(line / 2))),
    "softmax": regression("softmax", lambda rng, line, x: rng.gumbel(np.outer(line, [0, 0.5, -0.5])).argmax(axis=1)),
    "exponential, censored": censored(1),
    "logistic": regression("logistic", lambda rng, line, x: coin(rng, line)),
    "logistic, with rare events": regression("logistic", lambda rng, line, x: coin(rng, line - 3)),
    "bayes-classifier": groups("bayes-classifier", 0.6, target="c"),
    "naive-bayes": groups("naive-bayes", 0, target="c"),
    "naive-bayes, with 60 features": wide_classes(60),
    "gaussian-mixture": groups("gaussian-mixture", 0.6, components=2),
    "latent-class": answers(0),
    "multilevel": in_groups(),
    "multilevel, with known standard errors": studies,
}

# Each case comes with the aspects that name its fault, of which one should be reported first.
SHAPES = ("skewness", "tails", "shape")
SPREADS = ("constant spread", "standard errors")
MISFITTING = {
    "poisson, with 1.5 times the variance": (
        regression("poisson", lambda rng, line, x: rng.negative_binomial(2 * np.exp(line / 2), 2 / 3)),
        ("dispersion", "standard errors"),
    ),
    "exponential, censored, on Weibull(1.5)": (censored(1.5), ("constant rate", "distribution")),
    "exponential, on gamma(2)": (sample("exponential", lambda rng, n: rng.gamma(2, size=n)), ("dispersion", "shape")),
    "normal, on t(3)": (sample("normal", lambda rng, n: rng.standard_t(3, n)), SHAPES),
    "normal, on two humps": (sample("normal", lambda rng, n: rng.normal(3.5 * rng.integers(2, size=n))), SHAPES),
    "mvnormal, on two groups": (groups("mvnormal", 0), (*SHAPES, "dependence")),
    "linear, with t(3) errors": (regression("linear", lambda rng, line, x: line + rng.standard_t(3, len(x))), SHAPES),
    "linear, with skewed errors": (regression("linear", lambda rng, line, x: line + rng.gamma(1, size=len(x))), SHAPES),
    "linear, with sd exp(x/3)": (regression("linear", lambda rng, line, x: rng.normal(line, np.exp(x / 3))), SPREADS),
    "linear, with sd √(1 + x²)": (regression("linear", lambda rng, line, x: rng.normal(line, np.hypot(1, x))), SPREADS),
    "linear, with sd √x for a skewed x": (
        regression("linear", lambda rng, line, x: rng.normal(line, np.sqrt(x)), skewed),
        SPREADS,
    ),
    "linear, with twice the sd in a fifth of the rows": (
        two_groups("linear", lambda rng, x, g: rng.normal(x, 1 + g), share=0.2),
        SPREADS,
    ),
    "linear, on a curve": (two_groups("linear", lambda rng, x, g: rng.normal(x + g + 0.3 * x**2)), ("curvature",)),
    "linear, on slopes of 1 and 2": (two_groups("linear", lambda rng, x, g: rng.normal(x + g * x)), ("interaction",)),
    "linear, on a curve in the last of 30 predictors": (wide_regression(0.3), ("curvature",)),
    "logistic, on a curve": (
        regression("logistic", lambda rng, line, x: coin(rng, line + 0.8 * x**2 - 1)),
        ("curvature",),
    ),
    "logistic, on slopes of −1 and 1": (
        two_groups("logistic", lambda rng, x, g: coin(rng, np.where(g, x - 1, -x))),
        ("interaction",),
    ),
    "naive-bayes, on a correlation of 0.4": (groups("naive-bayes", 0.4, target="c"), ("dependence",)),
    "naive-bayes, on 24 features correlated by 0.1": (wide_classes(24, shared=0.1), ("dependence", "calibration")),
    "naive-bayes, on 0.7 between the last two of 60": (wide_classes(60, last_pair=0.7), ("dependence",)),
    "gaussian-mixture, a component short": (
        groups("gaussian-mixture", 0, count=3, components=2),
        (*SHAPES, "dependence", "distribution"),
    ),
    "multilevel, on random slopes": (in_groups(slopes=0.5), ("equal slopes",)),
    "multilevel, on another slope between groups": (in_groups(between=1), ("within and between",)),
    "multilevel, on skewed effects": (in_groups(lambda rng, count: 2 * rng.exponential(size=count)), SHAPES),
    "multilevel, on unequal noise": (in_groups(noise=0.5), ("equal noise", "tails")),
    "latent-class, on an answer that partly copies another": (answers(0.8), ("dependence",)),
}
