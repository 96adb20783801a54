"""Starting points for a Gaussian mixture. They differ in kind, because no one kind finds every sort of cluster."""

import numpy as np
from numpy.typing import NDArray

from mle_reference.mixtures.gaussian_steps import GaussianSteps, pack, unpack
from mle_reference.numerics.arrays import Array, Codes, Matrix, Vector
from mle_reference.numerics.whitening import whitening


def starts(Z: Matrix, w: Vector, cov: Matrix, components: int, count: int, rng: np.random.Generator) -> Array:
    """States made from partitions of the standardised rows Z, whose covariance is `cov`. Four kinds take turns:

    0. k-means from well-spread seeds, for compact clusters;
    1. well-spread seeds in whitened coordinates, for clusters that are stretched alike, and small distant ones;
    2. seeds at random rows;
    3. the same with some components shrunk, for a tight cluster inside a wide one.
    """
    kind = np.arange(count, dtype=np.int64) % 4
    views = np.where((kind == 1)[:, None, None], whitening(cov)[0] @ Z.T, Z.T)
    centres = _seeds(views, w, components, kind, rng)
    members = _nearest(views, centres) * w
    for _ in range(5):
        sizes = members[::4].sum(axis=2, keepdims=True)
        np.divide(members[::4] @ Z, sizes, out=centres[::4], where=sizes > 0)
        members[::4] = _nearest(views[::4], centres[::4]) * w
    weight, mu, own = _moments(Z, members, cov, w.sum())
    shrunk = (kind == 3)[:, None] & (rng.random(weight.shape) < 0.5)
    own[shrunk] *= 10 ** rng.uniform(-3, -0.5, (shrunk.sum(), 1, 1))
    mu[shrunk] = centres[shrunk]
    return pack(weight, mu, own)


def neighbours(model: GaussianSteps, state: Array, count: int, rng: np.random.Generator) -> Array:
    """Starts that move one component of a maximum, which EM cannot do across a valley.

    One of those least missed is taken out. It then splits another component in two, or becomes a tight one at a row.
    """
    gains, rests = model.gains(state, range(len(state)))
    least_missed = [k for k in np.argsort(gains) if np.isfinite(gains[k])]
    if not least_missed:
        return state[None]
    result = np.empty((count, *state.shape))
    for i, start in enumerate(result):
        turn, host = divmod(i, len(state) - 1)
        start[:-1] = rests[least_missed[rng.integers(min(turn + 1, len(least_missed)))]]
        start[-1] = start[host]
        weight, mu, cov = unpack(start)
        if turn % 3 == 2:
            weight[-1], mu[-1] = weight[host] / 10, model.columns[:, rng.choice(len(model.w), p=model.w / model.rows)]
            cov[-1] *= 10 ** rng.uniform(-3, -1)
        else:
            direction = rng.standard_normal(model.d) if turn else np.linalg.eigh(cov[host])[1][:, -1]
            shift = 0.8 * cov[host] @ direction / np.sqrt(direction @ cov[host] @ direction)
            weight[[host, -1]] /= 2
            mu[[host, -1]] += [shift, -shift]
            cov[[host, -1]] -= np.outer(shift, shift)
    return result


def _seeds(views: Array, w: Vector, components: int, kind: Codes, rng: np.random.Generator) -> Array:
    """k-means++: draw each seed with a chance that grows with its squared distance from the earlier ones.

    Kind 0 draws several and keeps the one that leaves the least distance. Kinds 2 and 3 only avoid repeats.
    """
    each, trials = np.arange(len(views)), 2 + int(np.log(components))
    centres, nearest = np.empty((len(views), components, views.shape[1])), np.full((len(views), len(w)), np.inf)
    lengths = (views**2).sum(axis=1)
    for k in range(components):
        cumulative = (w * np.where((kind < 2)[:, None] & (k > 0), nearest, nearest > 0)).cumsum(axis=1)
        drawn = np.array([c.searchsorted(c[-1] * rng.random(trials)) for c in cumulative])
        candidates = views[each[:, None], :, drawn]
        left = np.minimum(nearest[:, None], lengths[:, None] + _distance_less_length(views, candidates)) @ w
        centres[:, k] = candidates[each, np.where((kind == 0) & (k > 0), left.argmin(axis=1), 0)]
        nearest = np.minimum(nearest, ((views - centres[:, k, :, None]) ** 2).sum(axis=1))
    return centres


def _distance_less_length(views: Array, centres: Array) -> Array:
    """|z − c|² − |z|², shape (starts, centres, n)."""
    return (centres**2).sum(axis=2, keepdims=True) - 2 * centres @ views


def _nearest(views: Array, centres: Array) -> NDArray[np.bool_]:
    distance = _distance_less_length(views, centres)
    return distance == distance.min(axis=1, keepdims=True)


def _moments(Z: Matrix, members: Array, cov: Matrix, rows: float) -> tuple[Array, Array, Array]:
    """Each part's moments, with d + 1 rows' worth of the pooled covariance so that none starts singular."""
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
