"""Which interval and test suit a function of the parameters: an exact one if it exists, or else the delta method."""

import numpy as np

from mle_reference.hypotheses import pivots
from mle_reference.hypotheses.binomial_tests import Binomial, Difference, SameRows, TwoSamples
from mle_reference.hypotheses.coefficients import common_variance_degrees, covariance_root
from mle_reference.hypotheses.derived_pivots import ExactOddsRatio, Folded, SpreadRatio
from mle_reference.hypotheses.pivots import Pivot, Student
from mle_reference.hypotheses.profile_pivots import Inverted
from mle_reference.hypotheses.rates import Ratio
from mle_reference.uncertainty.delta_method import standard_errors
from reports.models.design_capabilities import HasDesign
from reports.questions import trees
from reports.questions.expressions import is_positive
from reports.questions.proportions import (
    Proportion,
    as_binomial,
    counts_of_odds_ratio,
    proportions_in,
    proportions_in_ratio,
)
from reports.questions.sides import Sides
from reports.questions.trees import Call, Linear, Tree

OF_NORMALS = ("t", "chi-square", "fisher-z")  # the intervals of a normal sample's parameters
FEW_ROWS = 30
FEW_IN_A_CELL = 5


def pivot_of(core: Tree, sides: Sides) -> Pivot:
    return (
        _of_coefficients(core, sides)
        or _of_proportions(core, sides)
        or _of_ratio_of_proportions(core, sides)
        or _of_means(core, sides)
        or _of_ratio_of_cells(core, sides)
        or _of_odds_ratio(core, sides)
        or _of_reciprocal(core, sides)
        or _of_ratio_of_means(core, sides)
        or _of_ratio_of_spreads(core, sides)
        or _of_size(core, sides)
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
    elif rows := rows_if_few(names, sides):
        df = rows - 1
    if isinstance(core, str) and layout.block_of(core).kind == "probability":
        return pivots.on_logit_scale(estimate, se, df)
    if trees.is_positive(core, lambda name: is_positive(name, layout)):
        return (pivots.on_logit_scale if trees.is_share(core) else pivots.on_log_scale)(estimate, se, df)
    return Student(estimate, se, df, "delta")


def rows_if_few(names: list[str], sides: Sides) -> float | None:
    """The size of the smallest normal sample behind these parameters, if it is too small for a normal quantile."""
    if isinstance(sides.run.model, HasDesign) or any(sides.rows[name].ci_method not in OF_NORMALS for name in names):
        return None
    model = sides.run.model
    rows = model.pooled_degrees + 1 if model.pooled_degrees else min(map(model.observations_behind, names))
    return rows if rows < FEW_ROWS else None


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


def _of_size(core: Tree, sides: Sides) -> Pivot | None:
    match core:
        case Call("abs", (signed,)):
            return Folded(pivot_of(signed, sides), 1)
        case Call("^", (signed, float(power))) if power > 0 and power % 2 == 0:
            return Folded(pivot_of(signed, sides), power)
    return None


def _of_ratio_of_means(core: Tree, sides: Sides) -> Pivot | None:
    ratio, names = trees.as_ratio(core), trees.names_in(core)
    if ratio is None or any(sides.rows[name].ci_method != "t" for name in names):
        return None
    above, below = ratio
    functions = np.array([[part.factors.get(name, 0) for name in names] for part in ratio])
    estimates = functions @ [sides.mle[name] for name in names] + [above.offset, below.offset]

    def degrees(factors: list[float]) -> float:
        return _variance_and_degrees(dict(zip(names, factors @ functions, strict=True)), sides)[1]

    return pivots.Fieller(estimates, functions @ covariance_root(sides.covariance_of(names)), degrees)


def _of_ratio_of_spreads(core: Tree, sides: Sides) -> Pivot | None:
    names = trees.names_in(core)
    if len(names) != 2 or core != Call("/", tuple(names)):
        return None
    if any(sides.rows[name].ci_method != "chi-square" for name in names):
        return None
    first, second = (_of_one_parameter(name, sides) for name in names)
    if not (isinstance(first, pivots.Gamma) and isinstance(second, pivots.Gamma) and first.power == second.power):
        return None
    V = sides.covariance_of(names)
    squared_correlation = V[0, 1] / np.sqrt(V[0, 0] * V[1, 1])  # columns with correlation r give their spreads r²
    return SpreadRatio(first, second, squared_correlation if squared_correlation > 1e-12 else None)


def _of_odds_ratio(core: Tree, sides: Sides) -> Pivot | None:
    """With larger counts the delta method on the log scale serves, which is Woolf's interval."""
    counts = counts_of_odds_ratio(core, sides)
    return ExactOddsRatio(counts) if counts is not None and counts.min() < FEW_IN_A_CELL else None


def _of_ratio_of_cells(core: Tree, sides: Sides) -> Pivot | None:
    """Some cells over others of the same table. That is the odds of the first, among the rows in either."""
    if isinstance(core, Call) and core.operation == "/":
        match proportions_in(Call("-", core.arguments), sides):
            case [first, second] if first.cells == second.cells:
                if (binomial := as_binomial(Proportion(first.successes, second.successes), sides)).n:
                    return pivots.OnScale(binomial, lambda odds: odds / (1 + odds), lambda p: np.divide(p, 1 - p))
    return None


def _of_means(core: Tree, sides: Sides) -> Student | None:
    """A linear function of normal means: the exact t if they have one variance, and otherwise Welch's."""
    linear = trees.as_linear(core)
    if linear is None or any(sides.rows[name].ci_method != "t" for name in linear.factors):
        return None
    variance, df = _variance_and_degrees(linear.factors, sides)
    is_exact = sides.run.model.pooled_degrees or len(by_group(linear, sides)) == 1
    return Student(trees.evaluate(core, sides.mle), np.sqrt(variance), df, "t" if is_exact else "welch")


def _variance_and_degrees(of_means: dict[str, float], sides: Sides) -> tuple[float, float]:
    """Those of a sum of normal means, each times its factor."""
    variances, degrees = [], []
    for factors in by_group(Linear(of_means, 0.0), sides):
        vector = np.array(list(factors.values()))
        variances.append(vector @ sides.covariance_of(list(factors)) @ vector)
        degrees.append(sides.run.model.observations_behind(next(iter(factors))) - 1)
    df = sides.run.model.pooled_degrees or common_variance_degrees(np.array(variances), np.array(degrees))
    return sum(variances), df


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
