"""Where EM's starts end, and what a picture of those maxima needs."""

from typing import Any, NamedTuple

import numpy as np
from msgspec import UNSET, UnsetType

from mle_reference import em
from reports.models.adapter import Adapter
from reports.models.capabilities import Components, HasComponents
from reports.studies import replicate_fits
from reports.studies.records.em_starts_records import Ending, Maxima, Maximum

CLOSE = 0.005  # log-likelihoods that differ by less count as one maximum
MOST_SHOWN = 6
MOST_LEVELS = 30
BINS = {1: 30, 2: 48}  # along each column, for one column and for two


def ending(run: em.Run, best: float) -> Ending:
    """Return how a run ended, given the highest log-likelihood known."""
    if run.status == "discarded":
        return "discarded"
    if best - run.log_likelihood < CLOSE:
        return "best"
    return "poorer" if run.status == "converged" else "unfinished"


def distinct_maxima(runs: list[em.Run]) -> list[list[em.Run]]:
    """Return the runs that ended on each maximum, best first. A point where no run converged is not a maximum."""
    groups = em.grouped(runs, CLOSE)
    return [group for group in groups if any(run.status == "converged" for run in group)]


class _End(NamedTuple):
    """A maximum, and the number of starts that reached it."""

    log_likelihood: float
    starts: int
    params: Any


def maxima_of(model: Adapter, n: int, starts: int, seed: int) -> Maxima | UnsetType:
    """Return the maxima that plain EM ends on, on the model's rows or a sample of n. UNSET if it ends on none."""
    if n < model.size:
        model = model.with_data(model.resampled(n, np.random.default_rng(seed)))
    assert isinstance(model, HasComponents)
    usual_fit = replicate_fits.frequentist(model)
    if usual_fit is None or np.isnan(usual_fit.log_likelihood):
        return UNSET
    groups = distinct_maxima(model.each_start(starts, seed, accelerate=False))
    ends = [_End(group[0].log_likelihood, len(group), group[0].state) for group in groups]
    if not ends or ends[0].log_likelihood < usual_fit.log_likelihood - CLOSE:  # no start found the best
        ends.insert(0, _End(usual_fit.log_likelihood, 0, model.params(usual_fit.values)))

    best, *poorer = ends
    most_reached = sorted(poorer, key=lambda end: -end.starts)[: MOST_SHOWN - 1]
    labels, _, _, covariances = model.components(best.params)
    labels = labels[:MOST_LEVELS] if covariances is None else labels[:2]
    shown = [
        _maximum(model.components(end.params), len(labels), best.log_likelihood - end.log_likelihood, end.starts)
        for end in sorted([best, *most_reached], key=lambda end: -end.log_likelihood)
    ]
    if covariances is None:
        return Maxima(n, starts, len(ends), labels, [], [], shown)
    counts, edges = np.histogramdd(model.data[0][:, :2], BINS[len(labels)], weights=model.weights)
    return Maxima(n, starts, len(ends), labels, [along.tolist() for along in edges], counts.ravel().tolist(), shown)


def _maximum(components: Components, width: int, below_best: float, starts: int) -> Maximum:
    """Return the record of these components, in their first `width` columns or levels."""
    covariances = None if components.covariances is None else components.covariances[:, :width, :width].tolist()
    return Maximum(below_best, starts, components.weights.tolist(), components.means[:, :width].tolist(), covariances)
