"""Which interval and test suit a function of the parameters: an exact one if it exists, or else the delta method."""

from typing import NamedTuple

import numpy as np

from mle_reference.hypotheses import pivots
from mle_reference.hypotheses.binomial_tests import Binomial, Difference, SameRows, TwoSamples
from mle_reference.hypotheses.coefficients import common_variance_degrees
from mle_reference.hypotheses.pivots import Pivot, Student
from mle_reference.hypotheses.profile_pivots import Inverted
from mle_reference.hypotheses.rates import Ratio
from mle_reference.uncertainty.delta_method import standard_errors
from reports.models.design_capabilities import HasDesign
from reports.questions import trees
from reports.questions.expressions import is_positive
from reports.questions.sides import Sides
from reports.questions.trees import Call, Linear, Tree


class Proportion(NamedTuple):
    """Some cells of one table, as a share of those and some others."""

    successes: frozenset[str]
    failures: frozenset[str]

    @property
    def cells(self) -> frozenset[str]:
        return self.successes | self.failures


def pivot_of(core: Tree, sides: Sides) -> Pivot:
    return (
        _of_coefficients(core, sides)
        or _of_proportions(core, sides)
        or _of_ratio_of_proportions(core, sides)
        or _of_means(core, sides)
        or _of_reciprocal(core, sides)
        or (_of_one_parameter(core, sides) if isinstance(core, str) else None)
        or _by_delta_method(core, sides)
    )


def standard_error(tree: Tree, sides: Sides) -> float:
    """The delta method's."""
    names, gradient = trees.names_in(tree), trees.gradient(tree, sides.centre)
    if sides.are_coefficients(names):
        return sides.coefficients.student(sides.function_of_coefficients(dict(zip(names, gradient, strict=True)))).se
    if of_means := _of_means(tree, sides):  # which exists even if some other class has no estimate
        return of_means.se
    return standard_errors(gradient[None], sides.covariance_of(names))[0]


def _by_delta_method(core: Tree, sides: Sides) -> Pivot:
    layout, names = sides.run.model.layout, trees.names_in(core)
    estimate, se, df = trees.evaluate(core, sides.centre), standard_error(core, sides), np.inf
    if isinstance(sides.run.model, HasDesign):
        gradient = zip(names, trees.gradient(core, sides.centre), strict=True)
        factors = {name: slope for name, slope in gradient if sides.are_coefficients([name])}
        df = sides.coefficients.student(sides.function_of_coefficients(factors)).df if factors else df
    if isinstance(core, str) and layout.block_of(core).kind == "probability":
        return pivots.on_logit_scale(estimate, se, df)
    if trees.is_positive(core, lambda name: is_positive(name, layout)):
        return (pivots.on_logit_scale if trees.is_share(core) else pivots.on_log_scale)(estimate, se, df)
    return Student(estimate, se, df, "delta")


def _of_coefficients(core: Tree, sides: Sides) -> Pivot | None:
    if not sides.are_coefficients(trees.names_in(core)):
        return None
    if linear := trees.as_linear(core):
        return sides.coefficients.pivot(sides.function_of_coefficients(linear.factors), linear.offset)
    if ratio := trees.as_ratio(core):
        functions = np.array([sides.function_of_coefficients(part.factors) for part in ratio])
        return sides.coefficients.ratio(functions, np.array([part.offset for part in ratio]))
    return None


def _of_reciprocal(core: Tree, sides: Sides) -> Pivot | None:
    match core:
        case Call("/", (1.0, denominator)):
            return pivots.Reciprocal(pivot_of(denominator, sides))
    return None


def _of_means(core: Tree, sides: Sides) -> Student | None:
    """A linear function of normal means: the exact t if they have one variance, and otherwise Welch's."""
    linear = trees.as_linear(core)
    if linear is None or any(sides.rows[name].ci_method != "t" for name in linear.factors):
        return None
    variances, degrees = [], []
    for factors in by_group(linear, sides):
        vector = np.array(list(factors.values()))
        variances.append(vector @ sides.covariance_of(list(factors)) @ vector)
        degrees.append(sides.run.model.observations_behind(next(iter(factors))) - 1)
    if pooled := sides.run.model.pooled_degrees:
        return Student(trees.evaluate(core, sides.mle), np.sqrt(sum(variances)), pooled, "t")
    df = common_variance_degrees(np.array(variances), np.array(degrees))
    return Student(trees.evaluate(core, sides.mle), np.sqrt(sum(variances)), df, "t" if len(degrees) == 1 else "welch")


def by_group(linear: Linear, sides: Sides) -> list[dict[str, float]]:
    """The factors of the parameters of each class that the function uses."""
    groups: dict[int | None, dict[str, float]] = {}
    for name, factor in linear.factors.items():
        groups.setdefault(sides.run.model.layout.group_of(name), {})[name] = factor
    return list(groups.values())


def _of_one_parameter(name: str, sides: Sides) -> Pivot | None:
    """The pivot behind the interval that the table of estimates gives."""
    model, row, estimate = sides.run.model, sides.rows[name], sides.mle[name]
    n = model.observations_behind(name)
    match row.ci_method:
        case "gamma":
            return pivots.Gamma(n, n / estimate, 1, "gamma")
        case "chi-square" if estimate > 0:
            means = len(model.coefficient_names) if isinstance(model, HasDesign) else 1
            power = 2 if model.layout.block_of(name).kind == "scale" else 1  # that makes a variance of it
            return pivots.Gamma((model.pooled_degrees or n - means) / 2, n * estimate**power / 2, -power, "chi-square")
        case "fisher-z":
            return pivots.Correlation(estimate, n)
        case "profile" | "mover" as method:
            block, position = model.layout.elements[name]

            def interval_at(level: float) -> tuple[float, float]:
                _, low, high, _ = model.intervals(sides.run.mle, level)[block]
                return np.ravel(low)[position], np.ravel(high)[position]

            return Inverted(estimate, interval_at, method, 0 if is_positive(name, model.layout) else -np.inf)
    return None


def _of_proportions(core: Tree, sides: Sides) -> Binomial | Difference | None:
    match proportions_in(core, sides):
        case [one] if (binomial := as_binomial(one, sides)).n:
            return binomial
        case [first, second]:
            kind = SameRows if first.cells == second.cells else TwoSamples
            return kind(as_binomial(first, sides), as_binomial(second, sides))
    return None


def _of_ratio_of_proportions(core: Tree, sides: Sides) -> Ratio | None:
    pair = [as_binomial(one, sides) for one in proportions_in_ratio(core, sides)]
    return Ratio(*pair) if pair and all(one.n for one in pair) else None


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
