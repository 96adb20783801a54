"""Starting points for a Gaussian mixture. They differ in kind, because no one kind finds every sort of cluster."""

import numpy as np

from mle_reference.mixtures.gaussian_steps import GaussianSteps, pack, unpack
from mle_reference.numerics.arrays import Array, Codes, Matrix, Vector
from mle_reference.numerics.covariances import whitening


def starts(Z: Matrix, w: Vector, cov: Matrix, components: int, count: int, rng: np.random.Generator) -> Array:
    """States made from partitions of the standardised rows Z, whose covariance is `cov`. Four kinds take turns:

    0. k-means from well-spread seeds, for compact clusters;
    1. well-spread seeds in whitened coordinates, for clusters that are stretched alike, and small distant ones;
    2. seeds at random rows;
    3. the same with some components shrunk, for a tight cluster inside a wide one.
    """
    kind = np.arange(count, dtype=np.int64) % 4
    k_means = slice(0, None, 4)  # the starts of kind 0
    coordinates = np.where((kind == 1)[:, None, None], whitening(cov)[0] @ Z.T, Z.T)  # (start, column, row)
    centres = _seeds(coordinates, w, components, kind, rng)
    members = _members(coordinates, centres, w)
    for _ in range(5):
        sizes = members[k_means].sum(axis=2, keepdims=True)
        np.divide(members[k_means] @ Z, sizes, out=centres[k_means], where=sizes > 0)
        members[k_means] = _members(coordinates[k_means], centres[k_means], w)
    weight, mu, own_cov = _moments(Z, members, cov, w.sum())
    shrunk = (kind == 3)[:, None] & (rng.random(weight.shape) < 0.5)
    own_cov[shrunk] *= 10 ** rng.uniform(-3, -0.5, (shrunk.sum(), 1, 1))
    mu[shrunk] = centres[shrunk]
    return pack(weight, mu, own_cov)


def neighbours(model: GaussianSteps, state: Array, count: int, rng: np.random.Generator) -> Array:
    """Starts that move one component of a maximum, a move that EM itself cannot make.

    Each start removes one of the components that add least to the likelihood. The others take turns as the host,
    which is split in two. In every third round of turns, a tight component is put at a random row instead.
    """
    gains, without = model.gains(state, range(len(state)))
    least_useful = [k for k in np.argsort(gains) if np.isfinite(gains[k])]
    if not least_useful:
        return state[None]
    result = np.empty((count, *state.shape))
    for i, start in enumerate(result):
        round_number, host = divmod(i, len(state) - 1)
        start[:-1] = without[least_useful[rng.integers(min(round_number + 1, len(least_useful)))]]
        start[-1] = start[host]
        weight, mu, cov = unpack(start)
        if round_number % 3 == 2:
            weight[-1] = weight[host] / 10
            mu[-1] = model.columns[:, rng.choice(len(model.w), p=model.w / model.rows)]
            cov[-1] *= 10 ** rng.uniform(-3, -1)
        else:
            direction = rng.standard_normal(model.d) if round_number else np.linalg.eigh(cov[host])[1][:, -1]
            shift = 0.8 * cov[host] @ direction / np.sqrt(direction @ cov[host] @ direction)
            weight[[host, -1]] /= 2
            mu[[host, -1]] += [shift, -shift]
            cov[[host, -1]] -= np.outer(shift, shift)
    return model.restricted(result)


def _seeds(coordinates: Array, w: Vector, components: int, kind: Codes, rng: np.random.Generator) -> Array:
    """Each start's seeds, by k-means++: a row's chance grows with its squared distance from the earlier seeds.

    Kind 0 draws several and keeps the one that leaves the least distance. Kinds 2 and 3 only avoid repeats.
    """
    each = np.arange(len(coordinates))
    trials = 2 + int(np.log(components))
    centres = np.empty((len(coordinates), components, coordinates.shape[1]))
    nearest = np.full((len(coordinates), len(w)), np.inf)  # each row's squared distance from the seeds so far
    squared_lengths = (coordinates**2).sum(axis=1)
    for k in range(components):
        by_distance = (kind < 2)[:, None] & (k > 0)
        chance = np.where(by_distance, nearest, np.where(nearest > 0, 1, 0))
        cumulative = (w * chance).cumsum(axis=1)
        drawn = np.array([c.searchsorted(c[-1] * rng.random(trials)) for c in cumulative])
        candidates = coordinates[each[:, None], :, drawn]
        distance_left = (
            np.minimum(nearest[:, None], squared_lengths[:, None] + _partial_distances(coordinates, candidates)) @ w
        )
        centres[:, k] = candidates[each, np.where((kind == 0) & (k > 0), distance_left.argmin(axis=1), 0)]
        nearest = np.minimum(nearest, ((coordinates - centres[:, k, :, None]) ** 2).sum(axis=1))
    return centres


def _partial_distances(coordinates: Array, centres: Array) -> Array:
    """|z − c|² − |z|², shape (starts, centres, n)."""
    return (centres**2).sum(axis=2, keepdims=True) - 2 * centres @ coordinates


def _members(coordinates: Array, centres: Array, w: Vector) -> Array:
    """Each row's weight at its nearest centre, and 0 at the others, shape (starts, centres, n)."""
    distance = _partial_distances(coordinates, centres)
    return np.where(distance == distance.min(axis=1, keepdims=True), w, 0.0)


def _moments(Z: Matrix, members: Array, cov: Matrix, rows: float) -> tuple[Array, Array, Array]:
    """Each part's weight, mean and covariance. Adding d + 1 rows of the pooled covariance keeps that invertible."""
    extra = Z.shape[1] + 1
    sizes = members.sum(axis=2)
    mu = members @ Z / np.where(sizes > 0, sizes, 1)[..., None]
    scatter = np.empty((*mu.shape, Z.shape[1]))
    for start, (parts, means) in enumerate(zip(members, mu, strict=True)):
        deviations = Z.T - means[..., None]
        scatter[start] = deviations * parts[:, None] @ deviations.swapaxes(1, 2)
    pooled = (scatter.sum(axis=1, keepdims=True) + cov) / (rows + 1)
    weight = (sizes + 1) / (sizes + 1).sum(axis=1, keepdims=True)
    return weight, mu, (scatter + extra * pooled) / (sizes[..., None, None] + extra)
