"""What a factor of a formula can be, and how it gets its values: by walking this small tree, never by `eval`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from reports.core.errors import InputError
from reports.inputs.levels import LevelIndex, level_value, number_label
from reports.inputs.names import listing, show
from reports.inputs.rows import Column, Rows
from reports.inputs.transforms import Spline, Transform


@dataclass(frozen=True)
class Apply:
    """A function or operator applied to other expressions, row by row."""

    function: Callable[..., np.ndarray]
    arguments: tuple["Expression", ...]


@dataclass(frozen=True)
class Stateful:
    """A transform that learns from the fitted rows, such as `scale(x)`."""

    label: str  # the key of its state
    transform: Transform
    argument: "Expression"


@dataclass(frozen=True)
class IsLevel:
    """The indicator of one level of a category."""

    column: str
    level: str


type Expression = float | str | Apply | Stateful | IsLevel  # a str is a column's name
type State = dict[str, list[float]]


@dataclass(frozen=True)
class Factor:
    """One variable of a formula, such as `x`, `log(x)`, `poly(x, 2)` or `C(site)`."""

    label: str
    expression: Expression
    numbers: tuple[str, ...] = ()  # the columns that it needs as numbers
    categories: tuple[str, ...] = ()  # and as categories
    reference: str | None = None
    sums_to_zero: bool = False  # sum coding, in place of treatment coding
    suffixes: tuple[str, ...] = ("",)  # one for each numeric column that it makes

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.expression,) if isinstance(self.expression, str) else (*self.numbers, *self.categories)


def evaluate(expression: Expression, rows: Rows, state: State, learn: bool = False) -> np.ndarray:
    """An expression's value on each row, in floating point. With `learn`, transforms write their state first."""
    match expression:
        case Apply(function, arguments):
            values = [evaluate(argument, rows, state, learn) for argument in arguments]
            result = function(*values).astype(np.float64, copy=False)
            return np.where(np.any([np.isnan(value) for value in values], axis=0), np.nan, result)
        case Stateful(label, transform, argument):
            x = evaluate(argument, rows, state, learn)
            if learn:
                state[label] = _learn(expression, x, rows)
            return transform.apply(x, state[label])
        case IsLevel(column, level):
            return (rows.values[column] == find_level(rows.column(column), level)).astype(np.float64)
        case str(column):
            return _as_numbers(rows.column(column), rows.values[column])
        case _:
            return np.full(len(rows), expression)


def _learn(expression: Stateful, x: np.ndarray, rows: Rows) -> list[float]:
    require_finite(x, expression.label, _columns_in(expression), rows)
    try:
        state = expression.transform.learn(x, np.ones(len(x)) if rows.weights is None else rows.weights)
        if not np.isfinite(state).all():
            raise InputError("overflows; rescale the column")
    except InputError as cause:
        raise InputError(f"{show(expression.label)} {cause}.") from None
    return [float(value) for value in state]


def outside_spline(expression: Expression, rows: Rows, state: State) -> tuple[np.ndarray, str] | None:
    """If the expression is a spline: a mask of the rows beyond its bounds, and a phrase that names them."""
    if not isinstance(expression, Stateful) or not isinstance(expression.transform, Spline):
        return None
    x = evaluate(expression.argument, rows, state)
    lower, *_, upper = state[expression.label]
    return (x < lower) | (x > upper), f"{show(expression.label)} is defined only from {lower:.10g} to {upper:.10g}"


def _columns_in(expression: Expression) -> list[str]:
    match expression:
        case Apply(_, arguments):
            return [name for argument in arguments for name in _columns_in(argument)]
        case Stateful(_, _, argument):
            return _columns_in(argument)
        case IsLevel(column, _) | str(column):
            return [column]
        case _:
            return []


def require_finite(values: np.ndarray, label: str, names: Sequence[str], rows: Rows) -> None:
    """Raise an error that names the first row where a term is not finite, with its cells in the named columns."""
    finite = np.isfinite(values).reshape(len(rows), -1).all(axis=1)
    if finite.all():
        return
    i = int(finite.argmin())
    cells = [f"column {show(name)} is {_cell(rows, name, i)}" for name in dict.fromkeys(names)]
    raise InputError(
        f"Row {rows.lines[i]}: {show(label)} is not a finite number where {' and '.join(cells) or 'it is used'}; "
        "change the formula or remove the row."
    )


def _cell(rows: Rows, name: str, position: int) -> str:
    levels, value = rows.column(name).levels, rows.values[name][position]
    return number_label(value) if levels is None else show(levels[value])


def find_level(column: Column, level: str) -> int:
    """The position of a level, however it is spelt."""
    position = LevelIndex(column.levels or ()).find(level)
    if position is None:
        raise InputError(f"Column {show(column.name)} has no level {show(level)}; use {listing(column.levels or ())}.")
    return position


def _as_numbers(column: Column, values: np.ndarray) -> np.ndarray:
    """The column's values as numbers. A category in one term can be a number in another, if its levels are."""
    if column.levels is None:
        return values
    numbers = [level_value(level) for level in column.levels]
    if None in numbers:
        word = column.levels[numbers.index(None)]
        raise InputError(f"Column {show(column.name)} holds text such as {show(word)}; use it without arithmetic.")
    return np.array([*numbers, np.nan])[np.nan_to_num(values, nan=-1).astype(np.int64)]
