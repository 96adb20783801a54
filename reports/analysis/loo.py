"""Leave-one-out cross-validation from one posterior, by ArviZ's Pareto-smoothed importance sampling.

    elpd = Σᵢ log p(yᵢ | all observations but i)

What is left out is one observation, so a row with a count of 5 gives five equal terms. With many distinct rows, every
term is first approximated at the posterior mean, and the exact terms of a subsample correct the sum: the difference
estimator.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mle_reference.numerics.one_thread import one_thread
from reports.analysis.summary import strict
from reports.comparison import Comparison
from reports.core.parameters import Values, one_draw, thinned
from reports.inputs.distinct import distinct
from reports.models.adapter import Adapter, Data

MOST_DRAWS = 4000
MOST_ROWS = 1000  # distinct ones, to compute them all
INFLUENTIAL, SAMPLED = 100, 300  # beyond that: the rows that are sure to be computed, and the sample of the rest
FEWEST_SCOUTS, MOST_SCOUTS = 6, 100  # draws that find the influential rows,
SCOUTED_TERMS = 500_000  # as many as this many log-likelihood terms allow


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


def leave_one_out(comparison: Comparison) -> dict[str, Any] | None:
    """As result.json holds it. `pareto_k` and `lines` have an entry for each of the `rows` that were computed."""
    found = pointwise(comparison)
    if found is None:
        return None
    model, aic = comparison.model, comparison.result["frequentist"]["aic"]
    elpd, se = total(found.elpd, model.weights)
    to_bits = 1 / (2 * model.size * math.log(2))
    return strict(
        {
            **{"elpd": elpd, "se": se, "p": found.p, "looic": -2 * elpd},
            **{"bits_per_row": -2 * elpd * to_bits, "aic_bits_per_row": None if aic is None else aic * to_bits},
            **{"threshold": found.threshold, "bad": found.bad},
            **{"rows": len(found.computed), "subsampled": found.subsampling_se is not None},
            **{"subsampling_se": found.subsampling_se, "pareto_k": found.pareto_k.round(4)},
            "lines": model.rows.lines[found.computed],
        }
    )


def total(terms: np.ndarray, weights: np.ndarray | None) -> tuple[float, float]:
    """The sum over observations, and its standard error over new samples of the same size."""
    w = np.ones(len(terms)) if weights is None else weights
    n, elpd = w.sum(), w @ terms
    return float(elpd), float(np.sqrt(n / (n - 1) * w @ (terms - elpd / n) ** 2))


@one_thread()
def pointwise(comparison: Comparison) -> Pointwise | None:
    if comparison.draws is None:
        return None
    model, draws = comparison.model, thinned(comparison.draws, MOST_DRAWS)
    count = len(next(iter(draws.values())))
    ess = comparison.table["ess_bulk"].mean()
    efficiency = float(np.clip(np.nan_to_num(ess / count, nan=1), 0.1, 1))
    threshold = min(1 - 1 / math.log10(count), 0.7)
    first, inverse = distinct(model.rows)
    weights = np.bincount(inverse, model.weights).astype(float)
    if len(first) <= MOST_ROWS:
        elpd, k, p = _psis(model.log_likelihoods(draws, _take(model.data, first)), efficiency)
        return Pointwise(elpd[inverse], weights @ p, k, first, threshold, None)

    data = model.data if len(first) == len(inverse) else _take(model.data, first)
    elpd = model.log_likelihood({name: values.mean(axis=0) for name, values in draws.items()}, data)
    chosen, stands_for = _subsample(_influence(model, draws, data), weights)
    exact, k, p = _psis(model.log_likelihoods(draws, _take(data, chosen)), efficiency)
    errors, others = exact - elpd[chosen], stands_for - weights[chosen]
    shift = others @ errors / others.sum()
    elpd += shift
    elpd[chosen] = exact
    se = float(np.linalg.norm(others * (errors - shift)))
    return Pointwise(elpd[inverse], stands_for @ p, k, first[chosen], threshold, se)


def _take(data: Data, positions: np.ndarray) -> Data:
    return tuple(part[positions] for part in data)


def _influence(model: Adapter, draws: Values, data: Data) -> np.ndarray:
    """How much a row's log-likelihood varies over the posterior, which is about what leaving it out costs."""
    few = thinned(draws, min(max(SCOUTED_TERMS // len(data[0]), FEWEST_SCOUTS), MOST_SCOUTS))
    count = len(next(iter(few.values())))
    return np.var([model.log_likelihood(one_draw(few, i), data) for i in range(count)], axis=0)


def _subsample(influence: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows to compute, and how many observations each stands for.

    The most influential stand for themselves. The rest are cut, in order of influence, into stretches that hold equal
    shares of its square root, and the middle row stands for each.
    """
    order = np.argsort(-influence * weights)
    sure, rest = order[:INFLUENTIAL], order[INFLUENTIAL:]
    shares = np.cumsum(np.sqrt(influence[rest]) * weights[rest])
    starts = np.unique(shares.searchsorted(np.arange(SAMPLED) * shares[-1] / SAMPLED))
    middles = rest[(starts + np.r_[starts[1:], len(rest)] - 1) // 2]
    chosen, stands_for = np.r_[sure, middles], np.r_[weights[sure], np.add.reduceat(weights[rest], starts)]
    return np.sort(chosen), stands_for[np.argsort(chosen)]


def _psis(terms: np.ndarray, efficiency: float) -> np.ndarray:
    """From log-likelihoods (draw, row) to each row's elpd, Pareto k and effective number of parameters."""
    from arviz_stats.base import array_stats

    def one(row: np.ndarray) -> Any:
        if np.ptp(row) < 1e-9:  # the draws agree, so there is nothing to weight
            return row.mean(), 0.0, 0.0
        try:
            return array_stats.loo(row[None], r_eff=efficiency)
        except ValueError:  # the largest weights are all equal, and have no tail to fit
            elpd = math.log(len(row)) - np.logaddexp.reduce(-row)
            return elpd, np.nan, np.logaddexp.reduce(row) - math.log(len(row)) - elpd

    with np.errstate(all="ignore"):
        return np.array([one(row) for row in np.ascontiguousarray(terms.T)], dtype=float).T
