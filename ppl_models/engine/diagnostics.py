"""Convergence checks: rank R-hat, effective sample sizes and Monte Carlo errors (Vehtari and others, 2021).

A test holds them equal to ArviZ's. ArviZ takes one series at a time, which would be most of the time of a fit with
hundreds of parameters, or of a study's replicate.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.special import ndtri

from ppl_models.arrays import Array, Named
from ppl_models.engine.sampling import Settings

SERIES_AT_ONCE = 32


class Diagnostics(NamedTuple):
    """The first five each map a parameter to an array of its shape, with NaN for a constant of the model."""

    r_hat: Named
    ess_bulk: Named
    ess_tail: Named
    mcse: Named
    mcse_sd: Named
    problems: list[str]


def diagnose(draws: Named, divergences: int, settings: Settings) -> Diagnostics:
    """The diagnostics of arrays (chain, draw, …), with a phrase for each rule of `settings` that they break."""
    checked = {name: _check(values) for name, values in draws.items()}
    measured = np.hstack([table[:, varies] for table, varies in checked.values()])
    largest_r_hat = measured[0].max(initial=1.0)
    smallest_ess = measured[1:3].min(initial=np.inf)
    problems = []
    if not measured.size or np.isnan(measured).any():
        problems.append("a diagnostic could not be computed")
    if largest_r_hat > settings.most_r_hat:
        problems.append(f"R-hat reaches {largest_r_hat:.3f} (the limit is {settings.most_r_hat})")
    if smallest_ess < settings.least_ess:
        problems.append(
            f"the effective sample size falls to {smallest_ess:.0f} (the least is {settings.least_ess:.0f})"
        )
    if divergences:
        problems.append(f"{divergences} of the transitions diverged")
    r_hat, bulk, tail, mcse, mcse_sd = ({name: table[i] for name, (table, _) in checked.items()} for i in range(5))
    return Diagnostics(r_hat, bulk, tail, mcse, mcse_sd, problems)


def _check(values: Array) -> tuple[Array, Array]:
    """The five diagnostics stacked over the parameter's shape, and which of its elements vary at all."""
    shape = values.shape[2:]
    series = np.moveaxis(values.reshape(*values.shape[:2], -1), -1, 0)
    varies = ~(np.abs(series - 1) < 1e-14).all(axis=(1, 2))  # a correlation's diagonal, or a lone component's weight
    if len(shape) == 3:  # a stack of covariances, which may be diagonal
        varies &= series.any(axis=(1, 2))
    usable = np.flatnonzero(varies & np.isfinite(series).all(axis=(1, 2)) & (np.ptp(series, axis=(1, 2)) > 0))
    first_seen: dict[bytes, int] = {}  # a symmetric matrix holds most series twice
    originals = [first_seen.setdefault(series[i, 0].tobytes(), i) for i in usable.tolist()]
    distinct = list(first_seen.values())
    table = np.full((5, len(series)), np.nan)
    if values.shape[1] < 4:  # too few to split
        return table.reshape(5, *shape), varies.reshape(shape)
    for start in range(0, len(distinct), SERIES_AT_ONCE):
        some = distinct[start : start + SERIES_AT_ONCE]
        table[:, some] = _of_series(series[some])
    table[:, usable] = table[:, originals]
    return table.reshape(5, *shape), varies.reshape(shape)


def _of_series(series: Array) -> list[Array]:
    """Rank R-hat, bulk and tail ESS and Monte Carlo errors, for arrays (series, chain, draw).

    Most of their cost is ranking, so the chains are split and ranked here, once and for all the series together.
    """
    over_draws = (1, 2)
    sd = series.std(axis=over_draws, keepdims=True)
    series = (series - series.mean(axis=over_draws, keepdims=True)) / sd
    half = series.shape[2] // 2
    split = np.concatenate([series[..., :half], series[..., -half:]], axis=1)
    ordered = np.sort(split.reshape(len(split), -1))
    last = ordered.shape[1] - 1
    low, high = (ordered[:, int(share * last), None, None] for share in (0.05, 0.95))
    median = (ordered[:, last // 2] + ordered[:, (last + 1) // 2])[:, None, None] / 2
    bulk = _normal_scores(split)
    folded = _normal_scores(np.abs(split - median))
    squares = split**2
    r_hat = np.maximum(_r_hat(bulk), _r_hat(folded))
    ess = _effective_size(np.array([bulk, split <= low, split <= high, split, squares], dtype=np.float32))
    errors = np.sqrt([1 / ess[3], squares.var(axis=over_draws) / (4 * ess[4])]) * sd.ravel()
    return [r_hat, ess[0], ess[1:3].min(axis=0), *errors]


def _r_hat(series: Array) -> Array:
    """√(the variance of all the draws / the variance within a chain), for arrays (…, chain, draw)."""
    draws = series.shape[-1]
    between = series.mean(axis=-1).var(axis=-1, ddof=1)
    within = series.var(axis=-1, ddof=1).mean(axis=-1)
    return np.sqrt(between / within + (draws - 1) / draws)


def _effective_size(series: Array) -> Array:
    """The number of draws over 1 + 2 Σ autocorrelations, for arrays (…, chain, draw).

    By Geyer's rule, the autocorrelations are summed in pairs while those are positive, and no pair may exceed the last.
    """
    chains, draws = series.shape[-2:]
    means = series.mean(axis=-1, keepdims=True)
    length = fft.next_fast_len(2 * draws, real=True)
    spectrum = fft.rfft(series - means, length)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=-2)
    autocovariance = fft.irfft(power, length)[..., :draws].astype(float) / draws
    variance = autocovariance[..., :1] + means.var(axis=-2, ddof=1)
    is_constant = variance == 0
    rho = 1 - (autocovariance[..., :1] * draws / (draws - 1) - autocovariance) / np.where(is_constant, 1, variance)
    rho[..., 0] = 1

    count = max((draws - 1) // 2, 1)
    pairs = rho[..., 0 : 2 * count : 2] + rho[..., 1 : 2 * count : 2]
    stop = np.where((pairs <= 0).any(axis=-1), (pairs <= 0).argmax(axis=-1), count - 1)[..., None]
    summed = np.where(np.arange(count) < stop, np.minimum.accumulate(pairs, axis=-1), 0).sum(axis=-1)
    time = 2 * summed - 1 + np.take_along_axis(rho, 2 * stop, axis=-1)[..., 0].clip(min=0)
    return chains * draws / np.where(is_constant[..., 0], 1, time.clip(min=1 / np.log10(chains * draws)))


def _normal_scores(series: Array) -> Array:
    """Each value's rank within its series, as a normal quantile. Equal values share their mean rank."""
    flat = series.reshape(len(series), -1)
    order = flat.argsort(axis=1)
    count = flat.shape[1]
    steps = np.diff(np.take_along_axis(flat, order, axis=1), prepend=-np.inf, append=np.inf) > 0
    first = np.maximum.accumulate(np.where(steps[:, :-1], np.arange(count), 0), axis=1)
    last = np.minimum.accumulate(np.where(steps[:, 1:], np.arange(count), count)[:, ::-1], axis=1)[:, ::-1]
    scores = np.empty_like(flat)
    np.put_along_axis(scores, order, _quantiles_of_half_ranks(count)[first + last], axis=1)
    return scores.reshape(series.shape)


@lru_cache(maxsize=4)
def _quantiles_of_half_ranks(count: int) -> Array:
    """The normal scores of the ranks 1, 1½, 2, …, count."""
    return ndtri((np.arange(2 * count - 1) / 2 + 1 - 3 / 8) / (count + 1 / 4))
