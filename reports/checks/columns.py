"""Statistics of single columns, and of pairs. Each column is an array (set, row), with the real data first."""

from collections.abc import Iterator

import numpy as np

from reports.checks.statistic import (
    CALIBRATION,
    DEPENDENCE,
    DISPERSION,
    DISTRIBUTION,
    SHAPE,
    SKEWNESS,
    TAILS,
    Aspect,
    Statistic,
    standardised,
    strongest,
)
from reports.inputs import Column

QUANTILES = 40
MOST_LEVELS = 6  # of one column, in the checks of pairs
MOST_FEATURES = 96  # of all columns together, in the checks of pairs


def by_group(sets: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    """The values standardised within each group of each set, in single precision. `groups` holds codes (set, row)."""
    if groups is None:
        return standardised(sets).astype(np.float32)
    centred, sizes, squares = _within_groups(sets, groups)
    sd = np.sqrt(squares / sizes.clip(1))
    each_set = np.arange(len(sets))[:, None]
    return (centred / np.where(sd > 0, sd, 1)[each_set, groups]).astype(np.float32)


def _within_groups(sets: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The values less their group's mean, as (set, row); and each group's size and sum of squares, as (set, group)."""
    count = groups.max() + 1
    cells = (groups + count * np.arange(len(sets))[:, None]).ravel()
    sizes = np.bincount(cells, minlength=len(sets) * count)
    centred = sets.ravel() - (np.bincount(cells, sets.ravel(), len(sizes)) / sizes.clip(1))[cells]
    squares = np.bincount(cells, centred * centred, len(sizes))
    return centred.reshape(sets.shape), sizes.reshape(-1, count), squares.reshape(-1, count)


def distribution(name: str, sets: np.ndarray) -> Statistic:
    """Whether the column's quantiles are where the simulated sets have them."""
    return Statistic(name, DISTRIBUTION, _quantile_distance(sets), "is not distributed as the fit predicts")


def moments(name: str, z: np.ndarray) -> Iterator[Statistic]:
    """The skewness and the kurtosis of standardised values."""
    squares = z * z
    skewness = np.einsum("ij,ij->i", squares, z) / z.shape[1]
    kurtosis = np.einsum("ij,ij->i", squares, squares) / z.shape[1]
    yield Statistic(name, SKEWNESS, np.arcsinh(skewness), "is more skewed to the right", "is more skewed to the left")
    yield Statistic(name, TAILS, -1 / kurtosis, "has heavier tails or outliers", "has lighter tails or two humps")


def shape(name: str, z: np.ndarray) -> Iterator[Statistic]:
    """The moments of standardised values, and their quantiles, which show what the moments miss."""
    yield from moments(name, z)
    yield Statistic(name, SHAPE, _quantile_distance(z), "has a shape that the model cannot produce")


def waiting_times(name: str, sets: np.ndarray) -> Iterator[Statistic]:
    """The spread and the quantiles of times in units of their own mean, which no rate affects.

    An exponential's standard deviation equals its mean, and the rate's interval relies on that.
    """
    relative = sets / sets.mean(axis=1, keepdims=True)
    more, less = "varies more than waiting times with one rate do", "varies less than waiting times with one rate do"
    yield Statistic(name, DISPERSION, -1 / relative.std(axis=1), more, less)
    yield Statistic(name, SHAPE, _quantile_distance(relative), "has a shape that the model cannot produce")


def _quantile_distance(sets: np.ndarray) -> np.ndarray:
    """The log of the mean squared z-score of each set's quantiles, among the same quantiles of all sets.

    Real measurements are rounded. A fine rounding is no misfit, so the real quantiles may be off by half a step.
    """
    ordered = np.sort(sets)
    positions = np.unique(((np.arange(QUANTILES) + 0.5) / QUANTILES * sets.shape[1]).astype(int))
    quantiles = ordered[:, positions].astype(float)
    gaps = np.diff(np.unique(ordered[0]))
    step = np.median(gaps) if len(gaps) else 0.0
    distances = np.abs(quantiles - quantiles.mean(axis=0))
    if step < sets[0].std() / 2 and len(gaps) < sets.shape[1] - 1:  # only ties show that there was rounding
        distances[0] = np.maximum(distances[0] - step / 2, 0)
    variance = quantiles.var(axis=0)
    squares = distances**2 / np.where(variance > 0, variance, 1)
    return np.log(squares.mean(axis=1) + 1e-3)


def normal_columns(
    columns: dict[Column, np.ndarray],
    groups: np.ndarray | None = None,
    within: str = "",
    dependence: Aspect = DEPENDENCE,
    fits_correlations: bool = True,
) -> Iterator[Statistic]:
    """The shape of each number, which is normal within each of the `groups`, and the dependence of all the columns.

    `within` ends each subject, to say what the groups are. If the model fits the correlations, only a curved
    dependence can be missed. If it does not, looking for curves too would only dilute the plain correlations.
    """
    scores = {column: sets if column.levels else by_group(sets, groups) for column, sets in columns.items()}
    for column, z in scores.items():
        if not column.levels:
            yield from shape(column.name + within, z)
    yield from pairs(scores, groups, within, dependence, curved=fits_correlations)


def unequal_spread(name: str, sets: np.ndarray, groups: np.ndarray) -> Statistic:
    """Bartlett's statistic: how far the variances within the `groups`, codes (set, row), are from being equal."""
    _, sizes, squares = _within_groups(sets, groups)
    df = (sizes - 1).clip(0)
    pooled = squares.sum(axis=1, keepdims=True) / df.sum(axis=1, keepdims=True)
    ratio = (squares + pooled) / (df + 1) / pooled  # one row at the pooled variance keeps a tiny group's above 0
    bartlett = ((df + 1) * (ratio - 1 - np.log(ratio))).sum(axis=1)
    symptom = "varies more in some groups than in others, which tied covariances do not allow"
    return Statistic(name, DISPERSION._replace(undermines="model"), np.cbrt(bartlett), symptom)


def overconfidence(name: str, forecasts: np.ndarray) -> Statistic:
    """The log loss, from the probability (set, row) that the model gave to each row's own class."""
    loss = np.sqrt(-np.log(forecasts.clip(1e-6, 1)).mean(axis=1))
    return Statistic(name, CALIBRATION, loss, "is predicted with more confidence than the results justify")


def pairs(
    columns: dict[Column, np.ndarray],
    groups: np.ndarray | None = None,
    within: str = "",
    aspect: Aspect = DEPENDENCE,
    curved: bool = True,
) -> Iterator[Statistic]:
    """The pair of columns whose dependence is least like the simulated sets', and the same over all pairs together.

    A number must come standardised by `by_group`. `curved` looks at its square too.
    """
    if len(columns) < 2:
        return
    features = {column.name: _features(column, sets, groups, curved) for column, sets in columns.items()}
    if sum(map(len, features.values())) > MOST_FEATURES:
        features = _most_dependent(features)
    names = list(features)
    first, second = np.triu_indices(len(names), 1)
    distances = _pair_distances(list(features.values()))[:, first, second].T
    values, pair = strongest(np.cbrt(distances))
    subject = f"{names[first[pair]]} and {names[second[pair]]}{within}"
    yield Statistic(subject, aspect, values, "are related in a way that the model misses")
    if len(names) > 3:
        overall = np.log(distances.sum(axis=0))
        yield Statistic(f"the columns{within}", aspect, overall, "are more related than the model allows")


def _features(column: Column, sets: np.ndarray, groups: np.ndarray | None, curved: bool) -> np.ndarray:
    """Standardised arrays (feature, set, row): indicators of the commonest levels, or a number and its square."""
    if not column.levels:
        z = sets.clip(-3, 3)
        return standardised(np.array([z, z * z] if curved else [z]))
    counts = np.array([np.count_nonzero(sets[0] == level) for level in range(len(column.levels))])
    wanted = 1 if len(counts) == 2 else MOST_LEVELS  # of two levels, either tells all
    commonest = np.argsort(-counts, kind="stable")[:wanted]
    return standardised(np.array([by_group((sets == level).astype(float), groups) for level in commonest]))


def _most_dependent(features: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The columns of a wide table that look most related. Half of the rows choose them; the rest are returned.

    Testing on the rows that chose the columns would find dependence in any table.
    """
    names = list(features)
    order = np.random.default_rng(0).permutation(features[names[0]].shape[-1])
    choosing, testing = np.array_split(order, 2)
    real = standardised(np.array([features[name][0, 0, choosing] for name in names]))
    evidence = np.abs(np.triu(real @ real.T, 1))
    strongest_pairs = np.argsort(-evidence, axis=None, kind="stable")[: MOST_FEATURES**2]
    in_order = dict.fromkeys(np.column_stack(np.unravel_index(strongest_pairs, evidence.shape)).ravel().tolist())
    ranked = [names[j] for j in in_order]
    fitting = np.cumsum([len(features[name]) for name in ranked]) <= MOST_FEATURES
    return {name: standardised(features[name][..., testing]) for name in ranked[: fitting.sum()]}


def _pair_distances(features: list[np.ndarray]) -> np.ndarray:
    """For (set, column, column): the sum of squared z-scores, among the sets, of the two columns' correlations."""
    stacked = np.concatenate(features).transpose(1, 0, 2)
    correlations = stacked @ stacked.transpose(0, 2, 1) / stacked.shape[-1]
    centred = correlations - correlations.mean(axis=0)
    squares = centred * centred
    squares /= squares.mean(axis=0) + 1e-8
    owners = np.repeat(np.eye(len(features), dtype=np.float32), [len(one) for one in features], axis=0)
    return owners.T @ squares @ owners
