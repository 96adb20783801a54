"""Statistics of the real data, against the same statistics of data simulated from the fit.

Each statistic is standardised over all the data sets. Its p-value is the share of sets whose *most* extreme statistic
is at least as extreme (Westfall and Young's adjustment), so that making many checks raises no more false alarms than
making one.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from reports.analysis.replicates import Replicates
from reports.inputs import Column

ALARM = 0.01
MOST_PREDICTORS = 20
MOST_LEVELS = 6  # of one column, in the checks of pairs


class Statistic(NamedTuple):
    subject: str
    aspect: str
    values: np.ndarray  # one for each data set, the real one first
    high: str  # what a large value says of the real data
    low: str | None = None  # and a small one; None if that is no sign of misfit


class Check(NamedTuple):
    subject: str
    aspect: str
    z: float
    p_value: float
    symptom: str

    @property
    def failed(self) -> bool:
        return self.p_value <= ALARM


def check_fit(replicates: Replicates) -> list[Check]:
    """A check for each statistic that varies between the data sets, the most extreme first."""
    with np.errstate(all="ignore"):
        usable = [s for s in _statistics(replicates) if np.isfinite(s.values).all() and np.ptp(s.values) > 1e-8]
    if not usable:
        return []
    z = _standard(np.array([statistic.values for statistic in usable]))
    extremity = np.where([[statistic.low is not None] for statistic in usable], np.abs(z), z)
    p_values = (extremity.max(axis=0) >= extremity[:, :1] - 1e-9).mean(axis=1)
    checks = [
        Check(s.subject, s.aspect, float(score), float(p), s.low if s.low and score < 0 else s.high)
        for s, score, p in zip(usable, z[:, 0], p_values, strict=True)
    ]
    return [checks[i] for i in np.argsort(-extremity[:, 0], kind="stable")]


def _statistics(replicates: Replicates) -> Iterator[Statistic]:
    design, classes = replicates.design, replicates.classes
    within = "" if classes is None else " within a group"
    for column, sets in replicates.outcomes.items():
        if column.levels:
            yield _frequencies(column, sets)
        else:
            yield Statistic(column.name, "distribution", _distance(sets), "is not distributed as the fit predicts")
        if design:
            residual_statistics = {"continuous": _regression, "binary": _binary_regression}[design.response_kind]
            yield from residual_statistics(column.name, sets, design.X)
        elif not column.levels:
            yield from _shape(column.name + within, _by_class(sets, classes))
    features = list(replicates.outcomes.items())
    if replicates.forecasts is not None:
        target, _ = features.pop()
    if len(features) > 1:
        yield from _pairs({column.name: _features(column, sets, classes) for column, sets in features}, within)
    if replicates.forecasts is not None:
        loss = np.sqrt(-np.log(replicates.forecasts.clip(1e-6, 1)).mean(axis=1))
        yield Statistic(target.name, "calibration", loss, "is predicted with more confidence than the results justify")


def _standard(sets: np.ndarray) -> np.ndarray:
    """The values standardised along the last axis. What is constant becomes 0."""
    centred = sets - sets.mean(axis=-1, keepdims=True)
    sd = centred.std(axis=-1, keepdims=True)
    return centred / np.where(sd > 0, sd, 1)


def _by_class(sets: np.ndarray, classes: np.ndarray | None) -> np.ndarray:
    """The values standardised within each class of each set."""
    if classes is None:
        return _standard(sets)
    cells = (classes + (classes.max() + 1) * np.arange(len(sets))[:, None]).ravel()
    sizes = np.bincount(cells)
    centred = sets.ravel() - (np.bincount(cells, sets.ravel()) / sizes)[cells]
    sd = np.sqrt(np.bincount(cells, centred**2) / sizes)[cells]
    return (centred / np.where(sd > 0, sd, 1)).reshape(sets.shape)


def _distance(sets: np.ndarray) -> np.ndarray:
    """The log of the Cramér–von Mises distance from each set's distribution to that of all sets together."""
    ordered, n = np.sort(sets), sets.shape[1]
    pooled = np.searchsorted(np.sort(ordered[:, :: -(-n // 500)], axis=None), ordered)
    return np.log(np.mean((pooled / pooled.max() - (np.arange(n) + 0.5) / n) ** 2, axis=1) + 1 / (12 * n**2))


def _shape(name: str, sets: np.ndarray) -> Iterator[Statistic]:
    z = _standard(sets)
    squares = z * z
    skewness, kurtosis = (squares * z).mean(axis=1), (squares * squares).mean(axis=1)
    yield Statistic(name, "shape", _distance(z), "has another shape than the model can produce")
    yield Statistic(name, "skewness", np.arcsinh(skewness), "is more skewed to the right", "is more skewed to the left")
    yield Statistic(name, "tails", -1 / kurtosis, "has heavier tails or outliers", "has lighter tails or two humps")


def _frequencies(column: Column, sets: np.ndarray) -> Statistic:
    roots = np.sqrt([np.bincount(codes, minlength=len(column.levels or ())) for codes in sets.astype(int)])
    distance = np.cbrt(((roots - roots.mean(axis=0)) ** 2).sum(axis=1))
    return Statistic(column.name, "frequencies", distance, "has other frequencies than the fit predicts")


def _features(column: Column, sets: np.ndarray, classes: np.ndarray | None) -> np.ndarray:
    """Arrays (set, feature, row): indicators of the commonest levels, or a number's size and its square."""
    if column.levels:
        commonest = np.argsort(-np.bincount(sets.astype(int).ravel()))[:MOST_LEVELS]
        features = [_by_class((sets == level).astype(float), classes) for level in commonest]
    else:
        z = _by_class(sets, classes).clip(-3, 3)
        features = [z, z * z]
    return _standard(np.stack(features, axis=1, dtype=np.float32))


def _pairs(features: dict[str, np.ndarray], within: str) -> Iterator[Statistic]:
    for (first, a), (second, b) in itertools.combinations(features.items(), 2):
        correlations = (a @ b.transpose(0, 2, 1)).reshape(len(a), -1).astype(float) / a.shape[-1]
        distance = np.cbrt((_standard(correlations.round(5).T) ** 2).sum(axis=0))
        yield Statistic(
            f"{first} and {second}{within}", "dependence", distance, "are related in a way that the model misses"
        )


def _basis(X: np.ndarray) -> np.ndarray:
    """Orthonormal columns with the span of X's."""
    lengths = np.linalg.norm(X, axis=0)
    U, sizes, _ = np.linalg.svd(X / np.where(lengths > 0, lengths, 1), full_matrices=False)
    return U[:, sizes > 1e-13 * sizes[0]]


def least_squares(sets: np.ndarray, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The real data's fitted values, and each set's residuals from its own fit."""
    Q = _basis(X)
    fitted = sets @ Q @ Q.T
    return fitted[0], sets - fitted


def _directions(fitted: np.ndarray, X: np.ndarray) -> np.ndarray:
    """What residuals should not depend on, standardised: the fitted values, then the first predictors that vary."""
    varying = X.T[np.ptp(X, axis=0) > 0][:MOST_PREDICTORS]
    return _standard(np.vstack([fitted, varying])) if len(varying) else varying


def _curvature(
    name: str, residuals: np.ndarray, directions: np.ndarray, X: np.ndarray, sd: np.ndarray, bends: str
) -> Statistic:
    """Score tests for adding squares and the fitted values' cube (Ramsey's RESET), of which the largest is kept."""
    added = np.vstack([directions**2, directions[:1] ** 3]) * sd
    Q = _basis(X * sd[:, None])
    novel = added - added @ Q @ Q.T
    novel = novel[np.linalg.norm(novel, axis=1) > 1e-6 * np.linalg.norm(added, axis=1)]
    scores = _largest((novel / sd) @ residuals.T)
    if ((X.min(axis=0) == X) | (X.max(axis=0) == X)).all():  # two values leave no line to bend
        return Statistic(
            name, "interaction", scores, "depends on combinations of the predictors that the formula omits"
        )
    return Statistic(name, "curvature", scores, f"{bends} away from the fitted line")


def _largest(scores: np.ndarray) -> np.ndarray:
    return np.sqrt(np.abs(_standard(scores)).max(axis=0, initial=0))


def _regression(name: str, sets: np.ndarray, X: np.ndarray) -> Iterator[Statistic]:
    """Statistics of the scaled least-squares residuals. No parameter affects those, so these checks are exact."""
    if len(X) < X.shape[1] + 3:
        return
    fitted, residuals = least_squares(sets, X)
    residuals = residuals / np.linalg.norm(residuals, axis=1, keepdims=True)
    directions = _directions(fitted, X)
    yield from _shape(f"the residual of {name}", residuals)
    yield _curvature(name, residuals, directions, X, np.ones(len(X)), "bends")
    trends = _standard(np.vstack([directions, np.abs(directions)])) @ np.abs(residuals).T
    yield Statistic(name, "constant spread", _largest(trends), "has a spread that changes with the predictors")


def _binary_regression(name: str, sets: np.ndarray, X: np.ndarray) -> Iterator[Statistic]:
    """A statistic for a bend in the log odds. The simulated sets' frequencies serve as the fitted probabilities."""
    p = (sets[1:].sum(axis=0) + 0.5) / len(sets)
    sd = np.sqrt(p * (1 - p))
    log_odds = least_squares((sd * np.log(p / (1 - p)))[None], X * sd[:, None])[0] / sd
    yield _curvature(name, sets - p, _directions(log_odds, X), X, sd, "has log odds that bend")
