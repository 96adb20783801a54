"""How far each number of an answer may move between two runs before `check` calls it a change."""

import math
from collections.abc import Iterator

from scipy.special import ndtri

from reports.analysis.monte_carlo_noise import error_of_an_end
from reports.core.answer_records import Answer

CLOSE = 1e-3  # standard errors; for a p-value, a statistic or a log Bayes factor, the number's own size
IN_UNITS = ("mle", "firth", "se", "ci_low", "ci_high", "robust_se", "robust_low", "robust_high")
P_VALUES = ("p_value", "p_adjusted", "robust_p_value", "robust_p_adjusted")
SAMPLED = ("median", "cri_low", "cri_high", "probability", "log_bayes_factor")


def tolerances(a: Answer, b: Answer, level: float, effective_draws: float, z: float) -> Iterator[tuple[str, float]]:
    """Each watched field, with the difference that is allowed. A sampled one may differ by z Monte Carlo errors."""
    for field in IN_UNITS:
        yield field, CLOSE * (a.se or 1e-3 * abs(getattr(a, field) or 0))
    for field in P_VALUES:
        yield field, CLOSE * (getattr(a, field) or 0) + 1e-12
    yield "statistic", CLOSE * (1 + (a.statistic or 0))
    yield "df", 0
    errors = [row.mcse_log_bayes_factor or 0 for row in (a, b)]
    yield "log_bayes_factor", z * math.hypot(*errors) + CLOSE * (1 + abs(a.log_bayes_factor or 0))

    per_sd = z * math.sqrt(2 / effective_draws)
    p = ((a.probability or 0) + (b.probability or 0)) / 2
    yield "probability", per_sd * math.sqrt(p * (1 - p)) + z / effective_draws
    normal = ndtri((1 + level) / 2)
    below, above = (max(_reach(row, end) for row in (a, b)) / normal for end in ("cri_low", "cri_high"))
    yield "median", per_sd * math.sqrt(math.pi / 2) * (below + above) / 2
    of_end = per_sd * error_of_an_end(level)
    yield "cri_low", of_end * below
    yield "cri_high", of_end * above


def _reach(row: Answer, end: str) -> float:
    """How far one end of the credible interval is from the median."""
    return 0.0 if row.median is None or getattr(row, end) is None else abs(getattr(row, end) - row.median)
