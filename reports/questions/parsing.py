"""What kind of question a text is. Every fault that needs no fit to find is found here."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from reports.core.errors import InputError
from reports.core.wording import closest
from reports.inputs import Column
from reports.inputs.expressions import find_level
from reports.inputs.levels import number_label
from reports.inputs.names import fold, listing
from reports.models.adapter import Adapter
from reports.models.capabilities import HasArms
from reports.models.design_capabilities import HasDesign, PoolsGroups
from reports.models.formula_origins import FormulaOrigin
from reports.models.origin import Origin
from reports.questions import expressions
from reports.questions.expressions import Expression
from reports.questions.trees import FUNCTIONS

LONGEST = 5000  # characters
MOST_VALUES = 20  # of a numeric column, for `means` to take them as levels
MOST_COMPARED = 50  # levels, for `effect`
MOST_GROUPS = 1000  # of a multilevel model, for `means`
MOST_NUMBERS = 3e9  # levels × rows × the coefficients of an interaction
OF_A_COLUMN = re.compile(r"(?P<verb>[a-z]+)\s*\((?P<column>.*)\)", re.IGNORECASE | re.DOTALL)
BEFORE_A_SETTING = re.compile(r",(?=[^,=]*=)")  # the comma in `effect(C, x=2)`


class AtLevels(NamedTuple):
    """`means(C)` or, if it `compares` them, `effect(C)`."""

    text: str
    column: Column
    labels: tuple[str, ...]
    values: np.ndarray  # of each level, as the rows hold it
    compares: bool
    held: dict[str, float]  # other predictors, each with the value that every row is given


class Slope(NamedTuple):
    """`effect(x)`, for a number."""

    text: str
    column: Column
    held: dict[str, float]


class OfGroups(NamedTuple):
    """`means(g)` or `effect(g)`, for the groups of a multilevel model."""

    text: str
    labels: tuple[str, ...]
    compares: bool


class Terms(NamedTuple):
    text: str


type Question = Expression | AtLevels | Slope | OfGroups | Terms


def parse_all(texts: Iterable[str], model: Adapter, origin: Origin) -> list[Question]:
    """The distinct questions. Raises InputError for the first that cannot be asked of this model."""
    return [parse(text, model, origin) for text in dict.fromkeys(text.strip() for text in texts)]


def parse(text: str, model: Adapter, origin: Origin) -> Question:
    if not 0 < len(text) <= LONGEST:
        raise InputError(f"A question has from 1 to {LONGEST:,} characters, as in '{model.layout.names[-1]}'.")
    call = OF_A_COLUMN.fullmatch(text)
    word = (call["verb"] if call else text).lower()
    is_expression = word in FUNCTIONS or word in model.layout.blocks
    verb = None if is_expression else closest(word, ["means", "effect"] if call else ["terms"], cutoff=0.75)
    if verb is None:
        _refuse_column_question_within(text)
        return expressions.read(text, model.layout)
    groups = [model.group_column] if call and isinstance(model, PoolsGroups) else []
    has_formula = isinstance(model, HasDesign) and isinstance(origin, FormulaOrigin)
    if not ((has_formula or isinstance(model, HasArms)) and (origin.predictors or groups)):
        first, *others = model.layout.names
        example = (
            f"{others[0]} - {first}" if len(model.layout.positions_of(model.layout.block_of(first).name)) > 1 else first
        )
        raise InputError(f"{verb} needs a formula with a predictor; ask about the parameters, as in '{example}'.")
    if call is None:
        if word != verb:
            raise InputError(f"There is no question {text!r}; did you mean 'terms'?")
        return Terms(text)
    typed, *settings = BEFORE_A_SETTING.split(call["column"])
    column = _predictor(typed, verb, [*groups, *origin.predictors])
    if word != verb:
        raise InputError(f"There is no question {text!r}; did you mean '{verb}({column.name})'?")
    if settings and (column in groups or not has_formula):
        raise InputError(f"No other column can be held at a value here; did you mean '{verb}({column.name})'?")
    if column in groups:
        return _of_groups(text, column, compares=verb == "effect")
    return _of_column(text, column, origin, _held(settings, column, origin), compares=verb == "effect")


def _refuse_column_question_within(text: str) -> None:
    if found := re.search(r"(?<![\w\[])(means|effect)\s*\([^()]*\)", text):
        raise InputError(f"{found[1]} cannot be part of a longer question; did you mean {found[0]!r}?")


def _find(typed: str, predictors: list[Column]) -> Column | None:
    """The predictor that the text names: as the table does, in quotes or backticks, or inside C()."""
    typed = typed.strip()
    spellings = [typed, typed.removeprefix("C(").removesuffix(")").strip("`'\"")]
    for key in (str, fold):
        known = {key(column.name): column for column in predictors}
        for spelling in spellings:
            if key(spelling) in known:
                return known[key(spelling)]
    return None


def _predictor(typed: str, verb: str, predictors: list[Column]) -> Column:
    """The predictor that a question is about."""
    if column := _find(typed, predictors):
        return column
    first, *others = (_find(part, predictors) for part in re.split(r"[:*|,]", typed))
    if first and others and others[0]:
        example = f"{verb}({first.name}, {others[0].name}=VALUE)"
        raise InputError(f"{verb} takes one column; to hold another at a value, write '{example}'.")
    close = closest(typed.strip(), [column.name for column in predictors], cutoff=0)
    raise InputError(f"The model has no predictor column {typed.strip()!r}; did you mean '{verb}({close})'?")


def _held(settings: list[str], asked: Column, origin: Origin) -> dict[str, float]:
    """The value that each setting, such as `x=2`, gives its predictor, as the rows would hold it."""
    held: dict[str, float] = {}
    for setting in settings:
        name, _, value = setting.partition("=")
        column = _find(name, origin.predictors)
        if column is None:
            names = listing([predictor.name for predictor in origin.predictors])
            raise InputError(f"{name.strip()!r} cannot be held at a value; the predictors are {names}.")
        if column == asked or column.name in held:
            raise InputError(f"The question names {column.name!r} twice; name each column once.")
        held[column.name] = _value_of(column, value.strip().strip("'\""))
    if held and (causes := origin.why_undefined(origin.rows.holding(held))).astype(bool).all():
        raise InputError(f"The model has no prediction at {','.join(settings).strip()}: {causes[0]}.")
    return held


def _value_of(column: Column, typed: str) -> float:
    """The position of the level that the text names, or else its number."""
    if column.levels:
        return find_level(column, typed)
    with suppress(ValueError):
        if math.isfinite(number := float(typed)):
            return number
    raise InputError(f"{column.name!r} is a number, and cannot be held at {typed!r}; write a plain number, as in 2.5.")


def _of_groups(text: str, column: Column, compares: bool) -> OfGroups:
    labels = column.levels or ()
    most = MOST_COMPARED if compares else MOST_GROUPS
    if len(labels) > most:
        raise InputError(
            f"{column.name!r} has {len(labels):,} groups, and {text!r} takes at most {most:,}; "
            "predict gives the mean of any group."
        )
    return OfGroups(text, labels, compares)


def _of_column(text: str, column: Column, origin: Origin, held: dict[str, float], compares: bool) -> AtLevels | Slope:
    if column.levels:
        labels, values = column.levels, np.arange(len(column.levels))
    else:
        values = np.unique(origin.rows.values[column.name])
        if compares and values.tolist() != [0, 1]:
            return Slope(text, column, held)
        if len(values) > MOST_VALUES:
            raise InputError(
                f"{column.name!r} is a number with {len(values):,} different values, so it has no levels to take "
                f"means at; did you mean 'effect({column.name})'?"
            )
        labels = tuple(map(number_label, values.tolist()))
    if compares and len(values) < 2:
        raise InputError(f"{column.name!r} is {labels[0]!r} in every row used, so effect has no levels to compare.")
    if compares and len(values) > MOST_COMPARED:
        raise InputError(
            f"{column.name!r} has {len(values):,} levels, and effect compares at most {MOST_COMPARED}; "
            f"did you mean 'means({column.name})'?"
        )
    if isinstance(origin, FormulaOrigin):
        _check_size(text, [column.name, *held], len(values), origin)
    return AtLevels(text, column, labels, values, compares, held)


def _check_size(text: str, names: list[str], levels: int, origin: FormulaOrigin) -> None:
    design = origin.design
    own = [design.variables(j) for j in {j for name in names for j in design.columns_using(name)}]
    partners = {name for variables in own for name in variables} - {names[0]}
    if partners and levels * len(origin.rows) * len(own) > MOST_NUMBERS:
        raise InputError(
            f"{text!r} would set {len(own):,} columns of {len(origin.rows):,} rows to each of {levels:,} levels, which "
            "is too much to compute; use fewer levels or rows, or ask 'terms'."
        )
