"""Both schools' tests of independence in a table of counts, as sentences and as numbers."""

from collections.abc import Sequence

import numpy as np

from mle_reference.uncertainty.independence import IndependenceTest, independence_test
from ppl_models.summaries.best_arm import log_factor_for_a_difference
from ppl_models.summaries.independence import default_factor, log_bayes_factor
from reports.core.answer_records import Independence
from reports.core.json_numbers import finite
from reports.core.numbers import evidence


def both_tests(
    names: Sequence[str], counts: np.ndarray, alpha: np.ndarray | None, own_prior: bool
) -> tuple[list[str], Independence]:
    """The G-test and, given the Dirichlet's parameters `alpha`, the Bayes factor. A third column is the stratum."""
    first, second, *given = names
    test = independence_test(np.atleast_3d(counts))
    claim = f"{first} and {second} are independent" + (f" given {given[0]}" if given else "")
    statements = [f"G-test that {claim}: G = {test.g:.4g} with df = {test.df}, {_p_value_words(test)}."]
    log_factor = None
    if alpha is not None:
        log_factor, prior = _bayes_factor(counts, alpha.reshape(counts.shape), own_prior, test)
        statements.append(f"Bayes factor: {evidence(log_factor, 'for dependence', 'for independence')}, {prior}.")
    return statements, Independence(finite(test.g), test.df, finite(test.p_value), finite(log_factor), test.method)


def tests_of_arms(names: Sequence[str], counts: np.ndarray, alpha: np.ndarray | None) -> tuple[list[str], Independence]:
    """The same for arrays (arm, outcome), where each arm has a Dirichlet of its own."""
    test = independence_test(np.atleast_3d(counts))
    claim = f"{names[1]} has the same probabilities in every arm"
    statements = [f"G-test that {claim}: G = {test.g:.4g} with df = {test.df}, {_p_value_words(test)}."]
    log_factor = None if alpha is None else finite(log_factor_for_a_difference(counts, alpha))
    if log_factor is not None:
        odds = evidence(log_factor, "for a difference between the arms", "for no difference between the arms")
        statements.append(f"Bayes factor: {odds}, with the arms' priors.")
    return statements, Independence(finite(test.g), test.df, finite(test.p_value), log_factor, test.method)


def _p_value_words(test: IndependenceTest) -> str:
    if test.method == "chi-square" or not test.df:
        return f"p = {test.p_value:.3g}"
    reason = "as the counts are too small for chi-square"
    if test.method == "exact":
        return f"p = {test.p_value:.3g} (exact, {reason})"
    none_as_large = test.p_value < 1.5 / (test.tables + 1)
    sign = "≤" if none_as_large else "="
    return f"p {sign} {test.p_value:.2g} (from {test.tables:,} random tables with the same margins, {reason})"


def _bayes_factor(counts: np.ndarray, alpha: np.ndarray, own_prior: bool, test: IndependenceTest) -> tuple[float, str]:
    """Its log, and its priors in words."""
    if (alpha == 1).all() and not own_prior:
        default = default_factor(counts, sparse=test.method != "chi-square")
        if default.uniform_margins:
            return (
                default.log_factor,
                "with Gunel and Dickey's default priors (uniform on the cells or, under independence, on each margin)",
            )
    prior = f"Dirichlet({alpha.flat[0]:g})" if np.ptp(alpha) == 0 else "the given Dirichlet"
    words = f"with {prior} on the cells and, under independence, the priors that this implies for the margins"
    return log_bayes_factor(counts, alpha), words
