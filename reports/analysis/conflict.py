"""When a p-value and a Bayes factor point opposite ways."""

import math

from reports.core.numbers import odds
from reports.core.results import Finding

LEAST_ODDS = 3  # a smaller Bayes factor hardly points anywhere


def conflict_finding(null: str, p_value: float | None, log_factor: float | None, level: float) -> Finding | None:
    """The finding, if the tests conflict. `null` names the hypothesis, and `log_factor` is the evidence against it."""
    if p_value is None or log_factor is None or abs(log_factor) < math.log(LEAST_ODDS):
        return None
    rejects = p_value < 1 - level
    if rejects == (log_factor > 0):
        return None
    factor = odds(log_factor)
    if rejects:
        message = (
            f"The p-value ({p_value:.2g}) rejects {null}, but the Bayes factor is {factor} to 1 for it. This is "
            "Lindley's paradox: with much data, an effect can be too large to be chance, yet far smaller than "
            "the Bayes factor's prior expects."
        )
    else:
        message = (
            f"The p-value ({p_value:.2g}) does not reject {null}, but the Bayes factor is {factor} to 1 against it. "
            "Few observations bear on this question, so the test has little power, and the Bayes factor "
            "depends heavily on its prior."
        )
    return Finding("tests-conflict", f"{message} Report both, with the size of the effect.")
