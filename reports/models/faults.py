"""Refusals of values that a model cannot take, which name the column and the row."""

from collections.abc import Iterable

import numpy as np

from reports.core.errors import InputError
from reports.core.request import Request
from reports.inputs import Column, Rows


def refuse_any(is_bad: np.ndarray, name: str, values: np.ndarray, rows: Rows, cause: str) -> None:
    """Raise InputError for the first bad value, if there is one. `cause` follows "but"."""
    if is_bad.any():
        row = int(is_bad.argmax())
        total = f" In all, {int(is_bad.sum()):,} rows have this fault." if is_bad.sum() > 1 else ""
        raise InputError(f"Column {name!r} holds {values[row]:.15g} in row {rows.lines[row]}, but {cause}.{total}")


def refuse_constant(columns: Iterable[Column], rows: Rows, request: Request) -> None:
    """Raise InputError for the first of these columns that has only one value, and no other declared level."""
    for column in columns:
        values = rows.values[column.name]
        if np.nanmin(values) == np.nanmax(values) and len(column.levels or ()) < 2:
            value = repr(column.levels[0]) if column.levels else f"{np.nanmin(values):.15g}"
            way_out = "add rows where it differs"
            if column.levels and request.formula is None and column.name != request.target:
                way_out += ", or name its other levels with --levels"
            raise InputError(
                f"Column {column.name!r} is constant ({value} in every row used), so there is nothing to "
                f"estimate from it; leave it out, or {way_out}.{rows.loss}"
            )


def refuse_totals(response: Column, X: np.ndarray, y: np.ndarray, rows: Rows, counts: str | None) -> None:
    """Raise InputError if a response that is to be taken for classes holds rates, or numbers of successes.

    With --counts, a table of classes has the same predictors in several rows, and a table of totals in only one.
    """
    values = np.unique(y)
    if response.levels or len(values) < 2 or np.isin(values, (0, 1)).all():
        return
    is_fraction = y != np.floor(y)
    are_rates = is_fraction.any() and (counts is not None or 0 <= values[0] <= values[-1] <= 1)
    if are_rates or (rows.weights is not None and _are_successes(X, y, rows.weights)):
        row = int(is_fraction.argmax())
        successes = "SUCCESSES" if are_rates else response.name
        raise InputError(
            f"Column {response.name!r} holds {y[row]:.15g} in row {rows.lines[row]}, which looks like "
            f"{'a rate' if are_rates else 'a number of successes'} and not a class; fit totals as logistic --formula "
            f"'{successes} ~ …' --trials {counts or 'TRIALS'}, or name the column in --categorical if it holds classes."
        )


def _are_successes(X: np.ndarray, y: np.ndarray, counts: np.ndarray) -> bool:
    """Whether each number is within its row's count, and the rows are too few or too varied to be classes."""
    if (y < 0).any() or (y > counts).any():
        return False
    values = np.unique(y)
    if len(values) == len(y):  # no class would have a second row
        return True
    are_codes = values[0] <= 1 and (np.diff(values) == 1).all()
    return not are_codes and len(np.unique(X, axis=0)) == len(X)
