"""When each school's rule would first have stopped, had it been applied at every look of a series."""

import math
from typing import NamedTuple

import pandas as pd

from reports.questions.arrival.series import Series

BAYES_FACTOR = 10.0  # the usual threshold for strong evidence


class Stop(NamedTuple):
    n: int | None  # the observations at the first look that met the rule; None if none did
    holds_at_end: bool


class Stops(NamedTuple):
    """Each is None if the series lacks what its rule needs."""

    p_value: Stop | None  # it is under 1 − level
    posterior: Stop | None  # the credible interval leaves out the value, or the claim's probability is above the level
    against: Stop | None  # the Bayes factor reaches its threshold, against the hypothesis
    in_favour: Stop | None  # or for it


def first_stops(series: Series, level: float) -> Stops:
    table, value = series.table, series.question.equals

    def first(column: str, is_met: pd.Series) -> Stop | None:
        if table[column].isna().all():
            return None
        return Stop(int(table["n"][is_met].iloc[0]) if is_met.any() else None, bool(is_met.iloc[-1]))

    if value is None:
        posterior = first("probability", table["probability"] > level)
    else:
        posterior = first("median", (table["cri_low"] > value) | (table["cri_high"] < value))
    return Stops(
        p_value=first("p_value", table["p_value"] < 1 - level),
        posterior=posterior,
        against=first("log_bayes_factor", table["log_bayes_factor"] >= math.log(BAYES_FACTOR)),
        in_favour=first("log_bayes_factor", table["log_bayes_factor"] <= -math.log(BAYES_FACTOR)),
    )
