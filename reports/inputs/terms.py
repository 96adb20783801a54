"""The algebra of terms, which formulaic does on placeholders (f0, f1, …), so it never sees a user's text."""

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import formulaic
import numpy as np
import pandas as pd
from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser, DefaultOperatorResolver
from formulaic.parser.types import Operator

from reports.core.errors import InputError

MAX_COEFFICIENTS = 1_000
MAX_PRODUCTS = 50_000  # pairs of terms multiplied while one formula is expanded
MAX_ORDER = 8  # factors in one interaction
TOO_MANY = f"The formula has more than {MAX_COEFFICIENTS:,} coefficients; use fewer columns, levels or interactions."
SYNTAX = "The formula's right side cannot be read; join terms with +, : or *, and put arithmetic inside I()."

type Term = tuple[int, ...]  # the factors that it multiplies; none for the intercept


class TermColumns(NamedTuple):
    """A term of a formula, with its columns of the design and those of the interactions that contain it."""

    label: str
    columns: np.ndarray
    containing: np.ndarray


def expand(text: str, allows_repeats: bool) -> list[Term]:
    """The terms of a right side such as "f0 * f1 - 1", in formulaic's order.

    "f0 * f0" is only f0, which is rarely what was meant, so it is refused unless `allows_repeats`.
    """
    operators = _BoundedOperators()
    parser = DefaultFormulaParser(operator_resolver=operators)
    try:
        parsed = formulaic.Formula(text, _parser=parser)
        terms = [tuple(int(f.expr[1:]) for f in term.factors if f.expr != "1") for term in parsed]
    except InputError:
        raise
    except (FormulaicError, ValueError, TypeError, AttributeError, IndexError, RecursionError):
        raise InputError(SYNTAX) from None
    if operators.crossed_with_itself and not allows_repeats:
        raise InputError(
            "In a formula, x*x and x:x only cross x with itself, which gives x; write I(x**2) for a square."
        )
    if len(terms) > MAX_COEFFICIENTS:
        raise InputError(TOO_MANY)
    if any(len(term) > MAX_ORDER for term in terms):
        raise InputError(f"The formula has an interaction of more than {MAX_ORDER} columns; use lower orders.")
    return terms


class _BoundedOperators(DefaultOperatorResolver):
    """formulaic's operators, which here refuse a huge expansion before they start on it."""

    products = 0
    crossed_with_itself = False

    @property
    def operators(self) -> list[Operator]:
        usual = {op.symbol: op for op in super().operators if op.symbol in ("*", ":", "/", "in", "**", "^")}
        bounded = {symbol: partial(self._multiply, op) for symbol, op in usual.items()}
        bounded["**"] = bounded["^"] = partial(self._power, usual[":"])
        return [op for op in super().operators if op.symbol not in usual] + [
            Operator(
                symbol, arity=2, precedence=op.precedence, associativity=op.associativity, to_terms=bounded[symbol]
            )
            for symbol, op in usual.items()
        ]

    def _multiply(self, operator: Operator, left: Any, right: Any) -> Any:
        self.products += len(left) * len(right)
        if operator.symbol in ("*", ":") and 1 in (len(left), len(right)):
            on_left, on_right = ({factor.expr for term in side for factor in term.factors} for side in (left, right))
            self.crossed_with_itself |= bool(on_left & on_right)
        if self.products > MAX_PRODUCTS:
            raise InputError(TOO_MANY)
        return operator.to_terms(left, right)

    def _power(self, interact: Operator, terms: Any, exponent: Any) -> Any:
        (order,) = (int(str(term)) for term in exponent)
        if len(terms) == 1:
            raise InputError("In a formula, x^2 and x**2 only cross x with itself; write I(x**2) for a power.")
        result = terms
        for _ in range(min(order, len(terms)) - 1):
            result = self._multiply(interact, result, terms)
        return result


def count_coefficients(terms: Sequence[Term], categories: Collection[int], widths: Mapping[int, int]) -> int:
    """The number of columns in the design matrix.

    A term spans every product that leaves out some of its categories, and each product is counted once.
    """
    spanned = {
        frozenset(choice) - {None}
        for term in terms
        for choice in itertools.product(*((k, None) if k in categories else (k,) for k in term))
    }
    return sum(math.prod(max(widths[k], 1) for k in product if k is not None) for product in spanned)


def full_rank_coding(terms: Sequence[Term], categories: Collection[int]) -> list[list[tuple[int, bool]]]:
    """Blocks of columns that span the terms once: each block's factors, and whether each drops its reference level."""
    if not categories:
        return [[(k, False) for k in term] for term in terms]
    two_rows = {f"f{k}": pd.Categorical(["a", "b"]) if k in categories else [0.0, 1.0] for term in terms for k in term}
    formula = formulaic.Formula([":".join(f"f{k}" for k in term) or "1" for term in terms], _ordering="none")
    spec = formula.get_model_matrix(pd.DataFrame(two_rows), context={}, output="numpy").model_spec
    return [
        [(int(scoped.factor.expr[1:]), scoped.reduced) for scoped in block.factors]
        for term in spec.structure
        for block in term.scoped_terms
    ]
