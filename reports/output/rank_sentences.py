"""What a table of ranked runs says, in words."""

import numpy as np
import pandas as pd

from reports.core.wording import listed

CRITERIA = {"aic": "AIC", "bic": "BIC", "looic": "LOO"}
TIE = 0.005


def conclusion(table: pd.DataFrame) -> list[str]:
    """Sentences on which run each criterion picks, and how firmly."""
    orders = {criterion: table[f"d_{criterion}"].dropna().sort_values(kind="stable") for criterion in CRITERIA}
    sentences = [_pick(CRITERIA[criterion], order, table.index) for criterion, order in orders.items()]
    if len(orders["looic"]) > 1:
        sentences += _firmness(table.loc[orders["looic"].index])
    picks = {order.index[0] for order in orders.values() if len(order) > 1 and order.iloc[1] > TIE}
    if len(picks) > 1:
        sentences.append(_disagreement(table))
    return sentences + table.attrs.get("notes", [])


def _disagreement(table: pd.DataFrame) -> str:
    text = (
        "The criteria disagree. AIC and LOO estimate how well new rows would be predicted; BIC is better for finding "
        "a true formula or number of components."
    )
    by_bic = table.index[(table["d_bic"] == 0) & _close_by_loo(table)]
    return text + (f" Prefer BIC's pick, {by_bic[0]}, since no run clearly beats it by LOO." if len(by_bic) else "")


def _close_by_loo(table: pd.DataFrame) -> pd.Series:
    """Whether LOO cannot tell each run from the best. Under a gap of 4 the standard error is itself unreliable."""
    return table["d_looic"] < np.fmax(2 * table["d_looic_se"], 4)


def _pick(criterion: str, order: pd.Series, runs: pd.Index) -> str:
    if len(order) < 2:
        return (
            f"{criterion} picks none, since {'only one' if len(order) else 'no'} run has a value that can be trusted."
        )
    absent = [name for name in runs if name not in order.index]
    aside = f" (leaving out {listed(absent)})" if absent else ""
    if order.iloc[1] <= TIE:
        return f"{criterion} is a tie between {listed(list(order.index[order <= TIE]))}{aside}."
    return f"{criterion} picks {order.index[0]}, by {order.iloc[1]:.2f} over {order.index[1]}{aside}."


def _firmness(by_loo: pd.DataFrame) -> list[str]:
    best, others = by_loo.index[0], by_loo.iloc[1:]
    close = others.index[_close_by_loo(others)].tolist()
    unpaired = others.index[others["d_looic_se"].isna()].tolist()
    doubtful = by_loo.index[by_loo["status"].str.contains("Pareto")].tolist()
    sentences = []
    if close:
        sentences.append(
            f"LOO cannot clearly tell {best} from {listed(close)}: the difference is less than 4, or less than "
            "two standard errors."
        )
    if unpaired:
        sentences.append(
            f"The gap to {listed(unpaired)} has no standard error: the rows are ordered or grouped differently."
        )
    if doubtful:
        sentences.append(
            f"LOO may be optimistic for {listed(doubtful)}, where single rows move the posterior a long way."
        )
    return sentences
