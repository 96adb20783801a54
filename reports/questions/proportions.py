"""Recognising a function of a table's cells as one proportion, as two, or as an odds ratio."""

from itertools import permutations
from typing import NamedTuple

import numpy as np

from mle_reference.hypotheses.binomial_tests import Binomial
from reports.questions import trees
from reports.questions.sides import Sides
from reports.questions.trees import Call, Linear, Tree


class Proportion(NamedTuple):
    """Some cells of one table, as a share of those and some others."""

    successes: frozenset[str]
    failures: frozenset[str]

    @property
    def cells(self) -> frozenset[str]:
        return self.successes | self.failures


def proportions_in_ratio(core: Tree, sides: Sides) -> list[Proportion]:
    """The two proportions of different rows that the function is the ratio of, as a relative risk is; or else none."""
    if isinstance(core, Call) and core.operation == "/":
        match proportions_in(Call("-", core.arguments), sides):
            case [first, second] if first.cells != second.cells:
                return [first, second]
    return []


def proportions_in(core: Tree, sides: Sides) -> list[Proportion]:
    """The one proportion that the function is, or the two that it is the difference of; or else none."""
    if any(sides.rows[name].ci_method != "wilson" for name in trees.names_in(core)):
        return []
    if linear := trees.as_linear(core):
        added = Linear({name: factor for name, factor in linear.factors.items() if factor > 0}, linear.offset)
        found = [_share(part, None, sides) for part in (added, added.plus(linear, -1)) if part.factors]
        found = found if added.factors else []
    else:
        parts = core.arguments if isinstance(core, Call) and core.operation == "-" else (core,)
        found = [proportion_of(part, sides) for part in parts]
    match found:
        case [Proportion() as one]:
            return [one]
        case [Proportion() as first, Proportion() as second]:
            are_cells_of_one_table = first.cells == second.cells and not first.successes & second.successes
            return [first, second] if are_cells_of_one_table or not first.cells & second.cells else []
    return []


def proportion_of(tree: Tree, sides: Sides) -> Proportion | None:
    """A sum of cells, or such a sum over a larger one, which is a conditional probability."""
    if ratio := trees.as_ratio(tree):
        return _share(*ratio, sides)
    linear = trees.as_linear(tree)
    return _share(linear, None, sides) if linear and linear.factors else None


def _share(part: Linear, whole: Linear | None, sides: Sides) -> Proportion | None:
    """One sum of cells, as a share of another, or by default of their whole table."""
    sums = [part] if whole is None else [part, whole]
    if any(one.offset or set(one.factors.values()) != {1} for one in sums):
        return None
    table = frozenset(sides.run.model.layout.table_of(next(iter(part.factors))))
    successes, cells = frozenset(part.factors), table if whole is None else frozenset(whole.factors)
    return Proportion(successes, cells - successes) if successes < cells <= table else None


def as_binomial(proportion: Proportion, sides: Sides) -> Binomial:
    size = sides.run.model.observations_behind(next(iter(proportion.successes)))
    successes, failures = (round(size * sum(sides.mle[name] for name in cells)) for cells in proportion)
    return Binomial(successes, successes + failures)


def counts_of_odds_ratio(core: Tree, sides: Sides) -> np.ndarray | None:
    """The table [[a, b], [c, d]] if the function is (a/b)/(c/d), in any order, for four cells; or else None."""
    above, below = _factors(core)
    cells = {cell for cell in (*above, *below) if isinstance(cell, str) and sides.rows[cell].ci_method == "wilson"}
    if not (len(above) == len(below) == 2 and len(cells) == 4):
        return None
    model = sides.run.model
    a, d = map(str, above)
    for b, c in permutations(map(str, below)):
        if b in model.layout.table_of(a) and c in model.layout.table_of(d):
            counts = [round(model.observations_behind(cell) * sides.mle[cell]) for cell in (a, b, c, d)]
            return np.reshape(counts, (2, 2))
    return None


def _factors(tree: Tree) -> tuple[list[Tree], list[Tree]]:
    """What is multiplied above the line, and what below it."""
    if not (isinstance(tree, Call) and tree.operation in ("*", "/")):
        return [tree], []
    (above, below), second = map(_factors, tree.arguments)
    more_above, more_below = second if tree.operation == "*" else second[::-1]
    return above + more_above, below + more_below
