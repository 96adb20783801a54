"""The rows' hidden labels: summed out for the likelihood, given probabilities for EM, or drawn for Gibbs sampling.

Each method takes `coefficients`, an array (batch, component, feature) whose product with a row's features is
log p(row, component). Rows are taken in blocks, called tiles, so that the work stays in the processor's cache.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ppl_models.arrays import Array

TILE_SIZE = 2**16  # members of the batch × components × rows
LEAST_TILE_ROWS = 128
MOST_FEATURES_KEPT = 2**25  # beyond this many numbers, a tile's features are computed each time

# Exponentials are six times as quick in single precision. A row's log-likelihood is then off by about 10⁻⁷, which
# matters only if the row counts very many times.
SINGLE_PRECISION_UP_TO = 1000


class Tile(NamedTuple):
    features: Array  # (feature, row)
    weights: Array  # (row)
    odds: Array  # (batch, component, row): proportional to p(component | row)
    total: Array  # (batch, row): their sum
    log_likelihood: Array  # (batch, row)


class Labels:
    def __init__(self, rows: Array, weights: Array, features: Callable[[Array], Array]) -> None:
        order = np.argsort(weights != 1, kind="stable")  # the rows that count once come first
        self.rows = rows[order]
        self.weights = weights[order]
        self.feature_count = len(features(rows[:1]))
        self.features = features
        self._kept = features(self.rows) if len(rows) * self.feature_count <= MOST_FEATURES_KEPT else None
        self._dtype = np.float32 if weights.max() <= SINGLE_PRECISION_UP_TO else np.float64

    def log_likelihood(self, coefficients: Array) -> Array:
        """An array (batch), for all the rows together."""
        return np.sum([tile.log_likelihood @ tile.weights for tile in self._tiles(coefficients)], axis=0)

    def row_log_likelihoods(self, coefficients: Array) -> Array:
        """An array (batch, row)."""
        return np.hstack([tile.log_likelihood for tile in self._tiles(coefficients)])

    def expected_sums(self, coefficients: Array) -> tuple[Array, Array]:
        """The E-step: each component's sums when rows are shared out by Bayes' rule, and the log-likelihood."""
        return self._sums(coefficients, lambda tile: tile.odds * (tile.weights / tile.total)[:, None])

    def drawn_sums(self, coefficients: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Each component's sums when every copy of every row draws its label, and the log-likelihood."""
        return self._sums(coefficients, lambda tile: _draw_counts(tile, rng))

    def _sums(self, coefficients: Array, counts_of: Callable[[Tile], Array]) -> tuple[Array, Array]:
        sums = np.zeros(coefficients.shape)
        log_likelihood = np.zeros(len(coefficients))
        for tile in self._tiles(coefficients):
            sums += (counts_of(tile).reshape(-1, len(tile.weights)) @ tile.features.T).reshape(sums.shape)
            log_likelihood += tile.log_likelihood @ tile.weights
        return sums, log_likelihood

    def _tiles(self, coefficients: Array) -> Iterator[Tile]:
        flat = coefficients.reshape(-1, self.feature_count)
        step = max(TILE_SIZE // len(flat), LEAST_TILE_ROWS)
        for start in range(0, len(self.rows), step):
            some = slice(start, start + step)
            features = self.features(self.rows[some]) if self._kept is None else self._kept[:, some]
            joint = (flat @ features).reshape(*coefficients.shape[:2], -1)
            top = joint.max(axis=1)
            joint -= top[:, None]
            odds = joint.astype(self._dtype, copy=False)
            np.exp(odds, out=odds)
            total = odds.sum(axis=1)
            yield Tile(features, self.weights[some], odds, total, top + np.log(total))


def without(coefficients: Array, is_left_out: Array) -> Array:
    """The coefficients, changed so that no row falls to the components where `is_left_out` (batch, component) holds."""
    changed = np.where(is_left_out[..., None], 0.0, coefficients)
    changed[is_left_out, 0] = -1e30
    return changed


def _draw_counts(tile: Tile, rng: np.random.Generator) -> Array:
    """How many copies of each row fall to each component, as an array (batch, component, row)."""
    single = np.count_nonzero(tile.weights == 1)
    counts = np.empty(tile.odds.shape)
    if single:
        counts[..., :single] = _one_label_each(tile.odds[..., :single], tile.total[:, :single], rng)
    if single < len(tile.weights):
        odds = tile.odds[..., single:].mT.astype(float)
        chances = odds / odds.sum(axis=-1, keepdims=True)
        counts[..., single:] = rng.multinomial(tile.weights[single:].astype(np.int64), chances).mT
    return counts


def _one_label_each(odds: Array, total: Array, rng: np.random.Generator) -> Array:
    """Indicators of the first component at which the running sum of the odds passes a uniform point."""
    remaining = total * rng.random(total.shape, dtype=total.dtype)
    passed = np.ones(odds.shape, dtype=bool)
    for k in range(odds.shape[1] - 1):
        remaining -= odds[:, k]
        np.less(remaining, 0, out=passed[:, k])
    passed[:, 1:] ^= passed[:, :-1].copy()
    return passed
