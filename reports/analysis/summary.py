"""Both sides' numbers for each parameter, as the rows of result.json."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from reports.core.parameters import Layout
from reports.models.adapter import Estimate

FREQUENTIST = ("mle", "se", "ci_low", "ci_high", "ci_method")
BAYESIAN = (
    *("prior", "map", "mean", "sd", "cri_low", "cri_high", "prior_pull", "averaging"),
    *("mcse", "mcse_sd", "mcse_low", "mcse_high", "r_hat", "ess_bulk", "ess_tail"),
)

type Columns = dict[str, np.ndarray]  # each follows the layout's names


def frequentist_columns(layout: Layout, estimate: Estimate) -> Columns:
    se, low, high, method = ({name: part[i] for name, part in estimate.intervals.items()} for i in range(4))
    columns = {"mle": estimate.values, "se": se, "ci_low": low, "ci_high": high, **estimate.fields}
    flat = {name: layout.flatten(values) for name, values in columns.items()}
    return flat | {"ci_method": np.where(np.isnan(flat["ci_low"]), np.array(None), layout.flatten(method, fill=""))}


def posterior_columns(draws: np.ndarray, level: float, ess_tail: np.ndarray | None = None) -> Columns:
    """From (draw, parameter). A quantile's Monte Carlo error is how far it moves when its probability moves by the
    binomial standard error of `ess_tail` draws."""
    tails = np.array([(1 - level) / 2, (1 + level) / 2])
    ordered = np.sort(draws.T)
    centred = ordered - ordered[:, [len(draws) // 2]]
    mean, sd = ordered[:, len(draws) // 2] + centred.mean(axis=1), centred.std(axis=1, ddof=1)
    low, high = _quantiles(ordered, tails[:, None])
    columns = {"mean": mean, "sd": sd, "cri_low": low, "cri_high": high}
    if ess_tail is None:
        return columns
    shift = 2 * np.sqrt(tails[0] * tails[1] / np.nan_to_num(ess_tail, nan=len(draws)))
    below, above = (_quantiles(ordered, tails[:, None] + sign * shift) for sign in (-1, 1))
    errors = (above - below) / 4
    return columns | {"mcse_low": errors[0], "mcse_high": errors[1]}


def _quantiles(ordered: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Linear interpolation in each sorted row, at probabilities (…, row)."""
    last, rows = ordered.shape[1] - 1, np.arange(len(ordered))
    position = probabilities.clip(0, 1) * last
    index = position.astype(int).clip(max=last - 1)
    return ordered[rows, index] + (position - index) * (ordered[rows, index + 1] - ordered[rows, index])


def derived(
    name: str, frequentist: Sequence[Any] | np.ndarray, draws: np.ndarray | None, level: float, signed: bool = False
) -> dict[str, Any]:
    """A function of the parameters: its MLE (and interval, if it has one), and its posterior median and interval."""
    row: dict[str, Any] = {"name": name, **dict.fromkeys(("mle", "ci_low", "ci_high", "median", "cri_low", "cri_high"))}
    row |= zip(("mle", "ci_low", "ci_high"), frequentist, strict=False)
    if draws is not None:
        with np.errstate(invalid="ignore"):
            quantiles = np.quantile(draws, [0.5, (1 - level) / 2, (1 + level) / 2])
        row |= zip(("median", "cri_low", "cri_high"), quantiles, strict=True)
        row |= {"prob_positive": np.mean(draws > 0)} if signed else {}
    return row


def as_rows(names: Sequence[str], columns: Columns) -> list[dict[str, Any]]:
    whole = dict.fromkeys((*FREQUENTIST, *BAYESIAN), np.full(len(names), None)) | columns
    lists = {field: column.tolist() for field, column in whole.items()}
    return [{"name": name, **{field: column[i] for field, column in lists.items()}} for i, name in enumerate(names)]


def strict(value: Any) -> Any:
    """The same in plain Python types, with None for what JSON cannot hold: NaN and infinities."""
    if isinstance(value, dict):
        return {key: strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict(item) for item in value]
    if isinstance(value, np.generic | np.ndarray):
        return strict(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value
