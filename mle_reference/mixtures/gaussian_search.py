"""From a table to a Gaussian mixture's best maximum, by EM on standardised columns."""

from functools import partial
from typing import NamedTuple

import numpy as np

from mle_reference import em
from mle_reference.mixtures import gaussian_starts, mixture, search
from mle_reference.mixtures.covariance_structures import Structure
from mle_reference.mixtures.gaussian_steps import GaussianSteps, unpack
from mle_reference.numerics.arrays import Array, Matrix, Vector
from mle_reference.numerics.covariances import correlation, standard_deviations, whitening
from mle_reference.numerics.errors import NoEstimate
from mle_reference.numerics.moments import moments
from mle_reference.numerics.observations import require_finite


class _Standardised(NamedTuple):
    """The distinct rows as Z = (X − centre)/scale, with their weights."""

    Z: Matrix
    w: Vector
    centre: Vector
    scale: Vector
    cov: Matrix  # of Z

    @property
    def log_jacobian(self) -> float:
        """What turns a log-likelihood of Z into one of X."""
        return -float(self.w.sum() * np.log(self.scale).sum())

    def in_units(self, state: Array) -> tuple[Vector, Matrix, Array]:
        """A state's weights, means and covariances for X, by rising mean of the first column."""
        weight, mu, cov = unpack(state[np.argsort(state[:, 1])])
        return weight / weight.sum(), self.centre + mu * self.scale, cov * np.outer(self.scale, self.scale)


def best_fit(
    X: Matrix, w: Vector, components: int, structure: Structure, starts: int | None, rng: np.random.Generator
) -> em.Fit[tuple[Vector, Matrix, Array]]:
    """The best non-degenerate maximum, as weights, means and covariances, by rising mean of the first column."""
    search.check_counts(components, starts)
    rows = _standardised(X, w, components, structure)
    found = _search(rows.Z, rows.w, rows.centre / rows.scale, rows.cov, components, structure, starts, rng)
    return mixture.with_params(found, None if found.params is None else rows.in_units(found.params), rows.log_jacobian)


def each_start(
    X: Matrix, w: Vector, components: int, structure: Structure, starts: int, rng: np.random.Generator, accelerate: bool
) -> list[em.Run]:
    """EM from each start to its end, on all the rows. A run's state is its weights, means and covariances."""
    search.check_counts(components, starts)
    rows = _standardised(X, w, components, structure)
    model = GaussianSteps(rows.Z, rows.w, rows.centre / rows.scale, structure)
    first_states = model.restricted(gaussian_starts.starts(rows.Z, rows.w, rows.cov, components, starts, rng))
    runs = em.run_to_the_end(model, first_states, accelerate)
    return [em.Run(rows.in_units(run.state), run.history + rows.log_jacobian, run.status) for run in runs]


def _standardised(X: Matrix, w: Vector, components: int, structure: Structure) -> _Standardised:
    require_finite(X)
    X, w = mixture.distinct_rows(X, w)
    cov = np.where(structure.is_free(X.shape[1]), moments(X, w).covariance, 0.0)
    _require_an_estimate(cov, w.sum(), components, structure)
    centre = np.median(X[:: len(X) // 1000 + 1], axis=0)  # a mean far from most rows would cost them digits
    scale = standard_deviations(cov)
    return _Standardised((X - centre) / scale, w, centre, scale, correlation(cov))


def _require_an_estimate(cov: Matrix, rows: float, components: int, structure: Structure) -> None:
    """Raise `NoEstimate` if rows with this overall covariance cannot give each component one that is not singular."""
    needed = structure.least_rows(components, len(cov))
    if rows < needed:
        raise NoEstimate(f"too few rows: {components} components in {len(cov)} columns need {needed}, not {rows:g}")
    if not cov.diagonal().all():
        raise NoEstimate(f"column {cov.diagonal().argmin()} is constant")
    _, log_det = whitening(cov)
    if np.isnan(log_det):
        raise NoEstimate("one column is a linear combination of the others, so every covariance would be singular")


def _search(
    Z: Matrix,
    w: Vector,
    origin: Vector,
    cov: Matrix,
    components: int,
    structure: Structure,
    starts: int | None,
    rng: np.random.Generator,
) -> em.Fit[Array]:
    """The best maximum for the standardised rows Z. Unless `starts` is given, more are made from the best so far."""
    model = sample = GaussianSteps(Z, w, origin, structure)
    sample_size = max(1500, 40 * components * (len(cov) + 1), min(len(Z) // 25, 4000))
    if len(Z) > 2 * sample_size:
        rows, w = search.sample_rows(w, (Z**2).sum(axis=1), sample_size, rng)
        Z = Z[rows]
        sample = GaussianSteps(Z, w, origin, structure)
    count = starts or search.default_starts(components, Z.size)
    first_states = sample.restricted(gaussian_starts.starts(Z, w, cov, components, count, rng))
    if starts or components == 1:
        return search.best_fit(model, sample, first_states)
    return search.best_fit(model, sample, first_states, partial(gaussian_starts.neighbours, sample, rng=rng))
