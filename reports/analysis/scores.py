"""Both sides' scores on new rows that hold the response."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from reports.analysis.measures import Measured, Sample
from reports.core.numbers import count, p_value, show

SIDES = {"mle": "the MLE", "posterior": "the posterior"}
COLUMNS = [*SIDES, "difference", "se", "p_value"]
SAME_LOSS = 0.001  # nats for each observation: a difference in probability of a thousandth part


class Marks(NamedTuple):
    """How one side did."""

    losses: np.ndarray  # each entry's −log predictive probability or density
    others: dict[str, Measured]
    confusion: pd.DataFrame | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """How well each side predicted rows that it was not fitted to."""

    table: pd.DataFrame  # a row for each score: `mle`, `posterior`, their `difference`, its `se` and its `p_value`
    confusion: dict[str, pd.DataFrame]  # by side, for a model of classes: the observed class against the decision
    rows: int  # that were scored
    observations: int  # that those rows stand for
    conclusion: str
    notes: list[str]

    def __repr__(self) -> str:
        tables = [f"{side}:\n{table.to_string()}" for side, table in self.confusion.items()]
        return "\n\n".join([self.table.to_string(), *tables, "\n".join([self.conclusion, *self.notes])])


def compared(marks: dict[str, Marks], sample: Sample, rows: int, level: float, notes: list[str]) -> Scores:
    """The scores of the sides that have marks, set against each other."""
    measured = {side: {"log_loss": sample.mean(found.losses), **found.others} for side, found in marks.items()}
    table = pd.DataFrame(np.nan, pd.Index(list(next(iter(measured.values()))), name="score"), COLUMNS)
    for name in table.index:
        for side, scores in measured.items():
            table.loc[name, side] = scores[name].value
        if len(measured) == 2:
            table.loc[name, COLUMNS[2:]] = sample.difference(measured["mle"][name], measured["posterior"][name])
    notes = list(notes)
    for side, found in marks.items():
        if ruled_out := round(sample.weights @ np.isposinf(found.losses)):
            gave = f"gave probability 0 to {count(ruled_out, 'observation')}"
            notes.append(f"The log loss of {SIDES[side]} is infinite, because it {gave}.")
    confusion = {side: found.confusion for side, found in marks.items() if found.confusion is not None}
    return Scores(table, confusion, rows, round(sample.weights.sum()), _conclusion(table, level), notes)


def _conclusion(table: pd.DataFrame, level: float) -> str:
    """Which side predicted better. It goes by the log loss alone, which is the one score of the whole distribution."""
    loss = table.loc["log_loss"]
    if loss[list(SIDES)].isna().any():
        return f"Only {SIDES['posterior' if np.isnan(loss['mle']) else 'mle']} has predictions to score."
    if np.isnan(loss["difference"]):
        return "The log loss cannot choose between the sides."
    better = SIDES["posterior" if loss["difference"] < 0 else "mle"]
    if np.isinf(loss["difference"]):
        return f"By log loss, {better} predicts these rows better: the other side ruled out something that happened."
    size = show(abs(loss["difference"]), loss["se"])
    if np.isnan(loss["se"]):
        return f"The log loss of {better} is lower by {size}, but with only one row or group, that could be noise."
    evidence = f"{size} (paired standard error {show(loss['se'], loss['se'])}, p-value {p_value(loss['p_value'])})"
    if loss["p_value"] >= 1 - level:
        return f"Neither side is shown to predict better: their log losses differ by {evidence}, which may be noise."
    if abs(loss["difference"]) < SAME_LOSS:
        return f"The sides predict almost alike: the log loss of {better} is lower, but only by {evidence}."
    return f"By log loss, {better} predicts these rows better, by {evidence}. That is more than noise."
