"""Leave-one-out cross-validation from one posterior, by ArviZ's Pareto-smoothed importance sampling.

    elpd = Σᵢ log p(yᵢ | all observations but i)

What is left out is one observation, so a row with a count of 5 gives five equal terms. Where rows
depend on each other, the importance ratios come from each one's density given the others (Bürkner, Gabry and Vehtari
2021). With many distinct rows, every
term is first approximated at the posterior mean, and the exact terms of a stratified subsample correct the sum: the
difference estimator.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mle_reference.numerics.one_thread import one_thread
from reports.analysis.run import Run
from reports.core.arviz_arrays import array_stats
from reports.core.counts import rows_holding
from reports.core.json_numbers import finite
from reports.core.parameters import Values, draw_count, mean_of, one_draw, thinned
from reports.core.results import LeaveOneOut
from reports.inputs.distinct import distinct
from reports.models.adapter import Adapter
from reports.models.origin import Data

MOST_DRAWS = 4000
MOST_ROWS = 1000  # distinct ones, to compute them all
INFLUENTIAL = 100  # beyond that: the rows that are sure to be computed,
SAMPLED = 300  # and the sample of the rest
CLASSES_PER_DOUBLING = 4  # of a row's count, in sorting the rest
PILOT_DRAWS = (6, 100)  # the fewest and the most draws that find the influential rows,
PILOT_TERMS = 500_000  # as many as this many log-likelihood terms allow


class Pointwise(NamedTuple):
    elpd: np.ndarray  # for one observation of each row of the model
    p: float  # the effective number of parameters
    pareto_k: np.ndarray  # for each distinct row that was computed
    computed: np.ndarray  # where in the model's rows each of those first occurs
    threshold: float  # the largest k that this many draws can bear
    subsampling_se: float | None  # None if every row was computed

    @property
    def bad(self) -> int:
        """How many of the computed rows have a k above the threshold, or none that could be estimated."""
        return int(np.count_nonzero(~(self.pareto_k <= self.threshold)))


def leave_one_out(run: Run) -> LeaveOneOut | None:
    """The totals and the diagnostics that a result holds; None without a posterior."""
    found = pointwise(run)
    if found is None:
        return None
    elpd, se = total(found.elpd, run.model.weights, run.model.dependent_groups)
    aic = run.result.frequentist.aic
    return LeaveOneOut(
        elpd=finite(elpd),
        se=finite(se),
        p=finite(found.p),
        looic=finite(-2 * elpd),
        bits_per_row=finite(bits_per_row(-2 * elpd, run.model.size)),
        aic_bits_per_row=None if aic is None else bits_per_row(aic, run.model.size),
        threshold=found.threshold,
        bad=found.bad,
        rows=len(found.computed),
        subsampled=found.subsampling_se is not None,
        subsampling_se=finite(found.subsampling_se),
        pareto_k=[finite(k) for k in found.pareto_k.round(4)],
        lines=run.origin.rows.lines[found.computed].tolist(),
    )


def bits_per_row(deviance: float, observations: int) -> float:
    """A criterion on the deviance scale, as the length of a code for one observation."""
    return deviance / (2 * observations * math.log(2))


def total(terms: np.ndarray, weights: np.ndarray | None, groups: np.ndarray | None = None) -> tuple[float, float]:
    """The sum over observations, and its standard error over new samples of as many observations, or of `groups`."""
    w = np.ones(len(terms)) if weights is None else weights
    n = w.sum()
    elpd = w @ terms
    if groups is not None:
        deviations = np.bincount(groups, w * (terms - elpd / n))
        return float(elpd), float(np.sqrt(len(deviations) * deviations.var(ddof=1)))
    if n < 2:  # one row of totals
        return float(elpd), math.nan
    return float(elpd), float(np.sqrt(n / (n - 1) * w @ (terms - elpd / n) ** 2))


@one_thread()
def pointwise(run: Run) -> Pointwise | None:
    """Each row's term of the elpd; None without a posterior."""
    if run.draws is None:
        return None
    model = run.model
    draws = thinned(run.draws, MOST_DRAWS)
    count = draw_count(draws)
    ess = [row.ess_bulk for row in run.result.parameters if row.ess_bulk is not None]
    efficiency = float(np.clip(np.mean(ess) / count, 0.1, 1)) if ess else 1.0
    threshold = min(1 - 1 / math.log10(count), 0.7)
    first, inverse = distinct(run.origin.rows)
    weights = np.bincount(inverse, model.weights).astype(float)
    if len(first) <= MOST_ROWS:
        elpd, k, p = _psis(model.left_out_log_likelihood(draws, _take(model.data, first)), efficiency)
        return Pointwise(elpd[inverse], weights @ p, k, first, threshold, None)

    data = model.data if len(first) == len(inverse) else _take(model.data, first)
    elpd = model.left_out_log_likelihood(mean_of(draws), data)
    stratum, chosen = _stratify(_influence(model, draws, data), weights)
    exact, k, p = _psis(model.left_out_log_likelihood(draws, _take(data, chosen)), efficiency)
    errors = exact - elpd[chosen]
    sizes = np.bincount(stratum, weights)
    se = _subsampling_error(errors[INFLUENTIAL:], (sizes - weights[chosen])[INFLUENTIAL:])
    in_order = np.argsort(chosen)
    return Pointwise((elpd + errors[stratum])[inverse], sizes @ p, k[in_order], first[chosen[in_order]], threshold, se)


def _take(data: Data, positions: np.ndarray) -> Data:
    return tuple(part[positions] for part in data)


def _influence(model: Adapter, draws: Values, data: Data) -> np.ndarray:
    """How much a row's log-likelihood varies over the posterior, which is about what leaving it out costs."""
    few = thinned(draws, int(np.clip(PILOT_TERMS // len(data[0]), *PILOT_DRAWS)))
    return np.var([model.left_out_log_likelihood(one_draw(few, i), data) for i in range(draw_count(few))], axis=0)


def _stratify(influence: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's stratum, and the row that is computed for each stratum.

    The first strata are the most influential rows, each alone. The other rows are sorted by their counts, roughly, and
    then by influence, because both decide the approximation's error. They are cut into runs that hold equal shares of
    the square root of influence, and the row that holds a run's middle observation stands for it.
    """
    by_influence = np.argsort(-influence * weights)
    sure, rest = by_influence[:INFLUENTIAL], by_influence[INFLUENTIAL:]
    count_class = np.round(CLASSES_PER_DOUBLING * np.log2(weights[rest]))
    rest = rest[np.lexsort((influence[rest], count_class))]
    shares = np.cumsum(np.sqrt(influence[rest]) * weights[rest])
    starts = np.unique(shares.searchsorted(np.arange(SAMPLED) * shares[-1] / SAMPLED))
    bounds = np.r_[starts, len(rest)]
    observations_before = np.r_[0, np.cumsum(weights[rest])][bounds]
    middles = rows_holding((observations_before[:-1] + observations_before[1:]) / 2, weights[rest])
    stratum = np.empty(len(weights), dtype=int)
    stratum[sure] = np.arange(len(sure))
    stratum[rest] = len(sure) + np.repeat(np.arange(len(starts)), np.diff(bounds))
    return stratum, np.r_[sure, rest[middles]]


def _subsampling_error(errors: np.ndarray, uncomputed: np.ndarray) -> float:
    """The standard error of the corrected sum, from each stratum's error and its observations that were not computed.

    One row says nothing of the variance within its stratum, so the differences between neighbouring strata stand in.
    """
    variances = np.diff(errors) ** 2 / 2
    return float(np.sqrt((uncomputed[:-1] ** 2 + uncomputed[1:] ** 2) / 2 @ variances))


def _psis(terms: np.ndarray, efficiency: float) -> np.ndarray:
    """Each row's elpd, Pareto k and effective number of parameters, from log-likelihoods (draw, row)."""

    def one(row: np.ndarray) -> Any:
        if np.ptp(row) < 1e-9:  # the draws agree, so there is nothing to weight
            return row.mean(), 0.0, 0.0
        try:
            return array_stats().loo(row[None], r_eff=efficiency)
        except ValueError:  # the largest weights are all equal, and have no tail to fit
            elpd = math.log(len(row)) - np.logaddexp.reduce(-row)
            return elpd, np.nan, np.logaddexp.reduce(row) - math.log(len(row)) - elpd

    with np.errstate(all="ignore"):
        return np.array([one(row) for row in np.ascontiguousarray(terms.T)], dtype=float).T
