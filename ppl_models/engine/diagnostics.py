"""Convergence checks by ArviZ. nutpie makes none of its own."""

from typing import NamedTuple

import numpy as np
from arviz_stats.base import array_stats

from ppl_models.arrays import Array, Named
from ppl_models.engine.sampling import Settings


class Diagnostics(NamedTuple):
    """Each maps a parameter to an array of its shape. An element that is a constant of the model has NaN."""

    r_hat: Named
    ess_bulk: Named
    ess_tail: Named
    mcse: Named
    mcse_sd: Named
    problems: list[str]


def diagnose(draws: Named, divergences: int, settings: Settings) -> Diagnostics:
    checked = {name: _check(values) for name, values in draws.items()}
    measured = np.hstack([table[:, varies] for table, varies in checked.values()])
    r_hat, ess = measured[0].max(initial=1.0), measured[1:3].min(initial=np.inf)
    failures = {
        "a diagnostic could not be computed": not measured.size or np.isnan(measured).any(),
        f"R-hat reaches {r_hat:.3f} (the limit is {settings.most_r_hat})": r_hat > settings.most_r_hat,
        f"the effective sample size falls to {ess:.0f} (the least is {settings.least_ess:.0f})": ess
        < settings.least_ess,
        f"{divergences} of the transitions diverged": divergences > 0,
    }
    r_hats, bulk, tail, mcse, mcse_sd = ({name: table[i] for name, (table, _) in checked.items()} for i in range(5))
    return Diagnostics(r_hats, bulk, tail, mcse, mcse_sd, [problem for problem, failed in failures.items() if failed])


def _check(values: Array) -> tuple[Array, Array]:
    """The five diagnostics stacked over the parameter's shape, and which of its elements vary at all."""
    shape = values.shape[2:]
    series = np.moveaxis(values.reshape(*values.shape[:2], -1), -1, 0)
    varies = ~(np.abs(series - 1) < 1e-14).all(axis=(1, 2))  # a correlation's diagonal, or a lone component's weight
    table = np.full((5, len(series)), np.nan)
    seen: dict[bytes, int] = {}  # a symmetric matrix holds most series twice
    for i in np.flatnonzero(varies).tolist():
        twin = seen.setdefault(series[i, 0].tobytes(), i)
        table[:, i] = _of_series(series[i]) if twin == i else table[:, twin]
    return table.reshape(5, *shape), varies.reshape(shape)


def _of_series(series: Array) -> list[float]:
    spread = series.std()
    if not (np.ptp(series) > 0 and spread < np.inf):
        return [np.nan] * 5
    series = (series - series.mean()) / spread  # ArviZ takes a series in tiny units for a constant
    halves = series if len(series) > 1 else series[:, : series.size // 2 * 2].reshape(2, -1)
    return [
        array_stats.rhat(halves),
        array_stats.ess(series, method="bulk"),
        array_stats.ess(series, method="tail", prob=(0.05, 0.95)),
        array_stats.mcse(series) * spread,
        array_stats.mcse(series, method="sd") * spread,
    ]
