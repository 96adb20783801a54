"""True values that a user typed as NAME=VALUE, matched to the model's parameters."""

from collections.abc import Sequence

import numpy as np

from reports.core.errors import InputError
from reports.core.parameters import Block, Values
from reports.core.wording import closest
from reports.models.adapter import Adapter
from reports.studies.study_request import name_and_value


def with_given_values(model: Adapter, fitted: Values, words: Sequence[str]) -> Values:
    """Return the fitted values with the given ones in their place. Raises InputError if they are impossible."""
    layout = model.layout
    given = {name: np.full(block.shape, np.nan) for name, block in layout.blocks.items()}
    for typed, value in map(name_and_value, words):
        name = _parameter(typed, model)
        block, position = layout.elements[name]
        if not np.isnan(given[block].flat[position]):
            raise InputError(f"--truth gives {name} twice; keep one value for it.")
        _check_range(name, layout.blocks[block], value)
        given[block].flat[position] = value
    changed = {
        name: _merged(layout.blocks[name], fitted[name], values)
        for name, values in given.items()
        if not np.isnan(values).all()
    }
    return model.with_derived(fitted | changed)


def _parameter(typed: str, model: Adapter) -> str:
    """Return the parameter of that name, or else of one that differs only in spaces and letter case."""
    layout = model.layout
    loose = {"".join(name.split()).casefold(): name for name in layout.names}
    name = typed if typed in layout.elements else loose.get("".join(typed.split()).casefold())
    if name is None:
        close = closest(typed, layout.names, cutoff=0)
        raise InputError(f"This model has no parameter {typed!r} to give a true value; did you mean {close}?")
    block = layout.block_of(name)
    if block.kind == "derived":
        raise InputError(f"{name} follows from the other parameters, so give --truth those instead.")
    if block.name in model.fixed:
        raise InputError(f"{name} was given to the fit, not estimated, so --truth cannot change it.")
    return name


def _check_range(name: str, block: Block, value: float) -> None:
    if block.kind in ("rate", "scale") and value <= 0:
        raise InputError(f"The true {name} must be above 0, not {value:g}.")
    if block.kind == "probability" and not 0 < value < 1:
        raise InputError(f"The true {name} must be above 0 and below 1, not {value:g}.")


def _merged(block: Block, fitted: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Return one block's true values, from given ones that are NaN elsewhere."""
    if block.kind == "probability":
        return _merged_probabilities(block, fitted, given)
    if block.kind != "covariance":
        return np.where(np.isnan(given), fitted, given)
    both_halves = np.fmax(given, given.swapaxes(-1, -2))
    covariance = np.where(np.isnan(both_halves), fitted, both_halves)
    try:
        np.linalg.cholesky(covariance)
    except np.linalg.LinAlgError:
        raise InputError(
            f"With these values {block.name} is not a possible covariance matrix: each variance must be above 0, and "
            "large enough for its covariances. Give --truth the other entries too."
        ) from None
    return covariance


def _merged_probabilities(block: Block, fitted: np.ndarray, given: np.ndarray) -> np.ndarray:
    """The probabilities that were not given share what is left of their table, in their fitted proportions."""
    table = block.table_numbers
    is_free = np.isnan(given).ravel()
    left = 1 - np.bincount(table, np.nan_to_num(given).ravel())
    free = np.bincount(table, np.where(is_free, np.ravel(fitted), 0))
    if np.where(free > 0, left <= 0, np.abs(left) > 1e-6).any():
        raise InputError(f"The true values of {block.name} must sum to 1; leave one out, and it takes what is left.")
    scale = np.divide(left, free, out=np.zeros_like(left), where=free > 0)
    return np.where(is_free, np.ravel(fitted) * scale[table], given.ravel()).reshape(block.shape)
