"""A model formula, checked against a table's column names."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from formulaic.errors import FormulaicError
from formulaic.parser.algos.tokenize import tokenize
from formulaic.parser.types import Token

from reports.core.errors import InputError
from reports.inputs import group_term
from reports.inputs.expressions import Factor
from reports.inputs.factors import read_factor
from reports.inputs.levels import declared_levels
from reports.inputs.names import resolve, show
from reports.inputs.table import Table
from reports.inputs.terms import MAX_COEFFICIENTS, SYNTAX, TOO_MANY, Term, expand
from reports.inputs.values import Kind

MAX_LENGTH = 50_000


@dataclass(frozen=True)
class Formula:
    text: str
    response: Factor
    factors: tuple[Factor, ...]  # all that the right side mentions, even to subtract
    terms: tuple[Term, ...]
    others: tuple[str, ...] = ()  # the columns that "." stands for
    categorical: tuple[str, ...] = ()
    group: str | None = None  # the column g of a term (1 | g)

    @classmethod
    def parse(cls, text: str, table: Table, categorical: Iterable[str] = (), exclude: Iterable[str] = ()) -> "Formula":
        """The formula that `text` spells, over the columns of `table`.

        `categorical` names the columns of numeric codes, and `exclude` the columns that "." leaves out.
        """
        excluded = set(map(table.resolve, exclude))
        others = [name for name in table.names if name not in excluded]
        codes = dict.fromkeys([*map(table.resolve, categorical), *declared_levels(table)])
        return cls._read(text, table.resolve, others, tuple(codes))

    @classmethod
    def restore(
        cls, text: str, mentioned: Sequence[str], others: Sequence[str], categorical: Sequence[str]
    ) -> "Formula":
        """A saved formula, parsed and checked again without its table."""
        return cls._read(text, partial(resolve, names=mentioned), others, tuple(categorical), is_saved=True)

    @classmethod
    def _read(
        cls, text: str, find: Callable[[str], str], names: Sequence[str], codes: tuple[str, ...], is_saved: bool = False
    ) -> "Formula":
        left, right = _sides(text)
        response = _factor(left, find)
        right, group_token = group_term.split_off(right)
        group = None if group_token is None else _group_column(group_token, find, response)
        others = [name for name in names if name not in (*response.columns, group)] if any(map(_is_dot, right)) else []
        factors, right_side = _with_placeholders(right, find, others)
        formula = cls(
            text,
            response,
            factors,
            tuple(expand(right_side, allows_repeats=bool(others) or is_saved)),
            tuple(others),
            codes,
            group,
        )
        if not formula.terms:
            raise InputError("The formula has no terms on its right side; add a column, or 1 for an intercept alone.")
        if len(response.suffixes) > 1 or response.label in [factor.label for factor in formula.predictors.values()]:
            raise InputError(f"The response {show(response.label)} must be one column, on the left side only.")
        return formula

    @property
    def predictors(self) -> dict[int, Factor]:
        """The factors that some term uses, by their number."""
        return {k: self.factors[k] for k in sorted({k for term in self.terms for k in term})}

    @property
    def predictor_columns(self) -> tuple[str, ...]:
        return _columns(self.predictors.values())

    @property
    def mentioned(self) -> tuple[str, ...]:
        """Every column that the text names, even in a term that it subtracts."""
        return _columns([self.response, *self.factors, *self._group_factors])

    @property
    def _group_factors(self) -> list[Factor]:
        return [] if self.group is None else [Factor(self.group, self.group)]

    @property
    def wanted(self) -> dict[str, Kind]:
        """The columns to `select` from the table, each with the kind of value that the formula needs."""
        used = [self.response, *self.predictors.values()]
        kinds: dict[str, Kind] = {name: "number" for factor in used for name in factor.numbers}
        kinds |= dict.fromkeys([*self.categorical, *(name for f in used for name in f.categories)], "category")
        if self.group is not None:
            kinds[self.group] = "group"
        return {name: kinds.get(name, "either") for name in _columns([*used, *self._group_factors])}


def _columns(factors: Iterable[Factor]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for factor in factors for name in factor.columns))


def _sides(text: str) -> tuple[Token, list[Token]]:
    """The response, and the tokens to the right of the tilde."""
    if not isinstance(text, str) or len(text) > MAX_LENGTH:
        raise InputError(f"A formula is a text of at most {MAX_LENGTH:,} characters, such as 'y ~ x'.")
    try:
        tokens = list(tokenize(text))
    except FormulaicError:
        raise InputError(f"The formula {show(text)} has an unmatched bracket or quote; close or remove it.") from None
    match tokens:
        case [left, tilde, *right] if _is_factor(left) and tilde.kind is Token.Kind.OPERATOR and tilde.token[0] == "~":
            if tilde.token != "~":  # "~ -1" begins with the one operator "~-"
                right.insert(0, Token(tilde.token[1:], kind="operator"))
            _refuse_split_name(right)
            if right:
                return left, right
    raise InputError(
        f"The formula {show(text)} must read 'response ~ predictors', with one response; "
        "put arithmetic inside I(), and `backticks` around a name with spaces or symbols."
    )


def _refuse_split_name(tokens: list[Token]) -> None:
    for first, second in pairwise(tokens):
        if _is_factor(first) and _is_factor(second):
            name = show(f"{first.token} {second.token}")
            raise InputError(f"The formula has no operator in {name}; add +, or put `backticks` around a name.")


def _is_factor(token: Token) -> bool:
    return token.kind in (Token.Kind.NAME, Token.Kind.PYTHON)


def _is_dot(token: Token) -> bool:
    return token.kind is Token.Kind.VALUE and token.token == "."


def _factor(token: Token, find: Callable[[str], str]) -> Factor:
    if token.kind is Token.Kind.PYTHON:
        return read_factor(token.token, find)
    name = find(token.token)
    return Factor(name, name)


def _group_column(token: Token, find: Callable[[str], str], response: Factor) -> str:
    """The column that follows the bar. It may be written C(g), since its values are labels anyway."""
    column = _factor(token, find).expression if _is_factor(token) else None
    if not isinstance(column, str) or column in response.columns:
        raise InputError(f"The groups {show(token.token)} must be a column of the table, other than the response.")
    return column


def _with_placeholders(
    tokens: list[Token], find: Callable[[str], str], others: list[str]
) -> tuple[tuple[Factor, ...], str]:
    """The distinct factors, and the right side with f0, f1, … in their places."""
    numbers: dict[tuple[str, bool], tuple[int, Factor]] = {}

    def placeholder(factor: Factor) -> str:
        key = factor.label, factor.label == factor.expression  # a column may be called "log(x)"
        return f"f{numbers.setdefault(key, (len(numbers), factor))[0]}"

    if len(others) * sum(map(_is_dot, tokens)) + len(tokens) > 6 * MAX_COEFFICIENTS:
        raise InputError(TOO_MANY)
    pieces: list[str] = []
    for token in tokens:
        if _is_factor(token):
            pieces.append(placeholder(_factor(token, find)))
        elif _is_dot(token):
            pieces.append(f"({' + '.join(placeholder(Factor(name, name)) for name in others) or 1})")
        else:
            pieces.append(_symbol(token.token, pieces[-1] if pieces else ""))
    return tuple(factor for _, factor in numbers.values()), " ".join(pieces)


def _symbol(text: str, previous: str) -> str:
    """The symbol as formulaic spells it: an operator, a bracket, 0, 1, or the order of interactions after **."""
    if text == "in":
        return "%in%"
    if previous in ("**", "^"):
        allowed = r"[1-9]\d{0,8}"
    elif previous in ("*", ":", "/", "%in%"):
        allowed = r"[+-]+|[*:/^()]|\*\*"
    else:
        allowed = r"[+-]+|[*:/^()01]|\*\*"
    if not re.fullmatch(allowed, text):
        raise InputError(SYNTAX.replace("cannot be read", f"cannot have {show(text)} there"))
    return text
