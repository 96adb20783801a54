"""The regressions' fits beside scikit-learn, statsmodels and glum, on 500,000 rows by 20 columns."""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import expit

from benchmarks.timing import Benchmark, Measurement, best_time
from mle_reference import linear, logistic, poisson, softmax
from mle_reference.numerics.arrays import Matrix, Vector

ROWS, COLUMNS = 500_000, 20
SAME_ANSWER = 1e-4  # standard errors
SAME_LOSS = 1e-4  # above the least mean loss


def _table() -> tuple[Matrix, Matrix, Vector, np.random.Generator]:
    """Mildly correlated predictors, the same with an intercept column, and a linear predictor."""
    rng = np.random.default_rng(0)
    features = rng.normal(size=(ROWS, COLUMNS)) + 0.5 * rng.normal(size=(ROWS, 1))
    X = np.column_stack([np.ones(ROWS), features])
    return features, X, X @ rng.normal(scale=0.3, size=COLUMNS + 1), rng


def _coefficients(model, features: Matrix, y: Vector) -> Vector:
    with warnings.catch_warnings(action="ignore"):
        model.fit(features, y)
    return np.append(model.intercept_, model.coef_)


def _against_fastest(
    ours: float, peers: dict[str, Callable[[], Vector]], matches: Callable[[Vector], bool]
) -> Measurement:
    times = {}
    for name, work in peers.items():
        times[name], beta = best_time(work)
        if not matches(beta):
            raise AssertionError(f"{name} gave another answer")
    fastest = min(times, key=times.__getitem__)
    return Measurement(ours, times[fastest], fastest, ", ".join(f"{name} {t:.2f} s" for name, t in times.items()))


def _near(fit: linear.Fit | logistic.Fit, beta: Vector, tolerance: float = SAME_ANSWER) -> bool:
    return bool((np.abs(beta - fit.params.beta).ravel() < tolerance * np.sqrt(fit.covariance.diagonal())).all())


def linear_fit() -> Measurement:
    from sklearn.linear_model import LinearRegression
    from statsmodels.regression.linear_model import OLS

    features, X, mean, rng = _table()
    y = mean + rng.normal(size=ROWS)
    seconds, fit = best_time(lambda: linear.fit(X, y))
    peers = {
        "scikit-learn": lambda: _coefficients(LinearRegression(), features, y),
        "statsmodels": lambda: OLS(y, X, hasconst=True).fit(method="qr").params,
    }
    return _against_fastest(seconds, peers, partial(_near, fit))


def logistic_fit() -> Measurement:
    from glum import GeneralizedLinearRegressor
    from sklearn.linear_model import LogisticRegression
    from statsmodels.discrete.discrete_model import Logit

    features, X, log_odds, rng = _table()
    y = (rng.random(ROWS) < expit(log_odds)).astype(float)
    seconds, fit = best_time(lambda: logistic.fit(X, y))
    peers = {
        "scikit-learn": lambda: _coefficients(
            LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-8), features, y
        ),
        "glum": lambda: _coefficients(
            GeneralizedLinearRegressor(family="binomial", alpha=0, gradient_tol=1e-7), features, y
        ),
        "statsmodels": lambda: Logit(y, X, check_rank=False, hasconst=True).fit(disp=False).params,
    }
    return _against_fastest(seconds, peers, partial(_near, fit))


def poisson_fit() -> Measurement:
    from glum import GeneralizedLinearRegressor
    from sklearn.linear_model import PoissonRegressor

    features, X, log_rate, rng = _table()
    y = rng.poisson(np.exp(log_rate / 2)).astype(float)
    seconds, fit = best_time(lambda: poisson.fit(X, y))
    peers = {
        "scikit-learn": lambda: _coefficients(
            PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-8), features, y
        ),
        "glum": lambda: _coefficients(
            GeneralizedLinearRegressor(family="poisson", alpha=0, gradient_tol=1e-7), features, y
        ),
    }
    return _against_fastest(seconds, peers, partial(_near, fit))


def softmax_fit(classes: int) -> Measurement:
    """glum has no such model. L-BFGS stops short of the others' accuracy, so it may be 100 times as far off."""
    from sklearn.linear_model import LogisticRegression

    features, X, _, rng = _table()
    y = softmax.simulate(softmax.Params(rng.normal(scale=0.3, size=(classes - 1, COLUMNS + 1))), X, rng)
    seconds, fit = best_time(lambda: softmax.fit(X, y))

    def peer(solver: str, tolerance: float) -> Vector:
        with warnings.catch_warnings(action="ignore"):
            model = LogisticRegression(C=np.inf, solver=solver, tol=tolerance, max_iter=1000).fit(features, y)
        by_class = np.column_stack([model.intercept_, model.coef_])
        return by_class[1:] - by_class[0]

    peers = {
        "scikit-learn's Newton": partial(peer, "newton-cholesky", 1e-6),
        "scikit-learn's L-BFGS": partial(peer, "lbfgs", 1e-6),
    }
    return _against_fastest(seconds, peers, partial(_near, fit, tolerance=100 * SAME_ANSWER))


def sgd_to_the_same_loss() -> Measurement:
    """Both sides run the fewest whole epochs that reach the loss. The peer gets the best of a grid of settings."""
    from sklearn.linear_model import SGDClassifier

    features, X, log_odds, rng = _table()
    y = (rng.random(ROWS) < expit(log_odds)).astype(float)
    target = logistic.fit(X, y).losses[-1] + SAME_LOSS

    def reaches(beta: Vector) -> bool:
        return bool(-logistic.log_likelihood(logistic.Params(beta), X, y).mean() <= target)

    def ours(epochs: int) -> Vector:
        return logistic.fit(X, y, solver="sgd", epochs=epochs).params.beta

    def peer(epochs: int, rate: float) -> Vector:
        settings = {"learning_rate": "constant", "eta0": rate, "average": ROWS // 20, "max_iter": epochs, "tol": None}
        return _coefficients(SGDClassifier("log_loss", penalty=None, random_state=0, **settings), features, y)

    our_epochs = next(epochs for epochs in range(1, 20) if reaches(ours(epochs)))
    epochs, rate = next((e, rate) for e in range(1, 20) for rate in (3e-3, 1e-3, 3e-4) if reaches(peer(e, rate)))
    note = f"epochs: {our_epochs}, against {epochs} averaged at a tuned rate of {rate}"
    return Measurement(
        best_time(lambda: ours(our_epochs))[0], best_time(lambda: peer(epochs, rate))[0], "scikit-learn", note
    )


BENCHMARKS = [
    Benchmark("linear-fit", "linear.fit, 500,000 × 20", 3.0, linear_fit),
    Benchmark("logistic-fit", "logistic.fit, 500,000 × 20", 2.5, logistic_fit),
    Benchmark("poisson-fit", "poisson.fit, 500,000 × 20", 2.0, poisson_fit),
    Benchmark("softmax-fit", "softmax.fit, 500,000 × 20, 3 classes", 2.0, partial(softmax_fit, 3)),
    Benchmark("softmax-fit-8", "softmax.fit, 500,000 × 20, 8 classes", 2.0, partial(softmax_fit, 8)),
    Benchmark("sgd", "SGD to the same loss, 500,000 × 20", 2.0, sgd_to_the_same_loss),
]
