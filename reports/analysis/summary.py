"""Both sides' numbers for each parameter, as the rows of a result."""

from collections.abc import Sequence

import numpy as np

from reports.analysis.bayesian import Bayesian, priors_in_words
from reports.analysis.peaks import peak_columns
from reports.core.parameters import Layout
from reports.core.results import ParameterRow
from reports.models.adapter import Adapter
from reports.models.capabilities import HasComponents
from reports.models.fits import Estimate

type Columns = dict[str, np.ndarray]  # by the name of a field of ParameterRow; each follows the layout's names


def parameter_rows(model: Adapter, estimate: Estimate, bayesian: Bayesian | None) -> list[ParameterRow]:
    columns = frequentist_columns(model.layout, estimate)
    if bayesian:
        columns |= _bayesian_columns(model, bayesian, columns["mle"])
    return _as_rows(model.layout.names, columns)


def frequentist_columns(layout: Layout, estimate: Estimate) -> Columns:
    intervals = estimate.intervals.items()
    columns = {
        "mle": layout.flatten(estimate.values),
        "se": layout.flatten({name: interval.se for name, interval in intervals}),
        "ci_low": layout.flatten({name: interval.low for name, interval in intervals}),
        "ci_high": layout.flatten({name: interval.high for name, interval in intervals}),
        "p_value": layout.flatten(estimate.p_values),
    }
    methods = layout.flatten({name: interval.method for name, interval in intervals}, fill="")
    columns["ci_method"] = np.where(np.isnan(columns["ci_low"]), np.array(None), methods)
    for name, values in estimate.alternatives.items():
        columns[name] = layout.flatten(values)
    return columns


def _bayesian_columns(model: Adapter, bayesian: Bayesian, mle: np.ndarray) -> Columns:
    layout = model.layout
    columns = {"prior": priors_in_words(model, bayesian.raw.priors), "map": layout.flatten(bayesian.map or {})}
    columns["prior_pull"] = columns["map"] - mle
    if bayesian.draws is None:
        return columns
    draws = layout.flatten(bayesian.draws, leading=2).reshape(-1, len(layout.names))
    columns |= {name: layout.flatten(values) for name, values in bayesian.diagnostics.items()}
    columns |= posterior_columns(draws, model.request.level, columns["ess_tail"])
    columns["averaging"] = columns["mean"] - columns["map"]
    if isinstance(model, HasComponents) or model.request.prior:  # components overlap, or a prior opposes the data
        columns |= peak_columns(draws, columns["ess_bulk"])
    coefficients = [layout.block_of(name).kind == "coefficient" for name in layout.names]
    if any(coefficients):
        columns["prob_positive"] = np.where(coefficients, (draws > 0).mean(axis=0), np.nan)
    return columns


def posterior_columns(draws: np.ndarray, level: float, ess_tail: np.ndarray | None = None) -> Columns:
    """Each parameter's mean, standard deviation and equal-tailed interval, from draws (draw, parameter).

    With `ess_tail`, each end's Monte Carlo error is given too. It is how far the quantile moves when its probability
    moves by the binomial standard error of that many draws.
    """
    tails = np.array([(1 - level) / 2, (1 + level) / 2])
    ordered = np.sort(draws.T)
    middle = ordered[:, len(draws) // 2]
    centred = ordered - middle[:, None]  # so that a mean far from zero costs no digits
    low, high = _quantiles(ordered, tails[:, None])
    columns = {
        "mean": middle + centred.mean(axis=1),
        "sd": centred.std(axis=1, ddof=1),
        "cri_low": low,
        "cri_high": high,
    }
    if ess_tail is None:
        return columns
    two_errors = 2 * np.sqrt(tails[0] * tails[1] / np.nan_to_num(ess_tail, nan=len(draws)))
    below, above = (_quantiles(ordered, tails[:, None] + sign * two_errors) for sign in (-1, 1))
    errors = (above - below) / 4
    return columns | {"mcse_low": errors[0], "mcse_high": errors[1]}


def _quantiles(ordered: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """The quantiles of each sorted row at probabilities (…, row), by linear interpolation."""
    last = ordered.shape[1] - 1
    rows = np.arange(len(ordered))
    position = probabilities.clip(0, 1) * last
    index = position.astype(int).clip(max=last - 1)
    return ordered[rows, index] + (position - index) * (ordered[rows, index + 1] - ordered[rows, index])


def _as_rows(names: Sequence[str], columns: Columns) -> list[ParameterRow]:
    """One row for each name. A field with no column is None, and so is a number that is not finite."""
    cells: dict[str, list] = {field: [None] * len(names) for field in ParameterRow.__struct_fields__}
    cells["name"] = list(names)
    for field, column in columns.items():
        is_number = column.dtype.kind == "f"
        cells[field] = (np.where(np.isfinite(column), column, np.array(None)) if is_number else column).tolist()
    return [ParameterRow(*row) for row in zip(*cells.values(), strict=True)]
