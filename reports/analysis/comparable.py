"""Whether two likelihoods are of the same thing: the same variables, on the same scale, in the same rows."""

from dataclasses import replace

import numpy as np

from reports.analysis.run import Run
from reports.core.errors import InputError
from reports.core.wording import listed
from reports.inputs import Rows


def require_comparable(name: str, run: Run, other_name: str, other: Run) -> None:
    """Raise InputError, with the cause, unless the two runs' likelihoods can be ranked against each other."""
    mine, theirs = _outcomes(run), _outcomes(other)
    cause = (
        _other_variables(mine, theirs)
        or _other_measure(run, other, mine, theirs)
        or _other_rows(run, other, mine, theirs)
    )
    if cause:
        raise InputError(f"Cannot rank {name} against {other_name}: {cause}.")


def in_step(run: Run, other: Run) -> bool:
    """Whether the same position holds the same observation in both, so that their terms can be paired."""
    a, b = run.origin.rows, other.origin.rows
    pairs = [(a.lines, b.lines), *((a.values[name], b.values[name]) for name in _shared(a, b))]
    mine, theirs = (np.ones(len(rows)) if rows.weights is None else rows.weights for rows in (a, b))
    return all(np.array_equal(x, y, equal_nan=True) for x, y in [(mine, theirs), *pairs])


def _outcomes(run: Run) -> Rows:
    """The rows, with the variables that the likelihood is a distribution of as their columns."""
    found = run.model.outcomes(run.model.data)
    values = {column.name: x.astype(float) for column, x in found.items()}
    return replace(run.origin.rows, columns=tuple(found), values=values)


def _shared(a: Rows, b: Rows) -> list[str]:
    """The columns that both read in the same way."""
    kinds = {column.name: column.levels is None for column in b.columns}
    return [column.name for column in a.columns if kinds.get(column.name) == (column.levels is None)]


def _other_variables(mine: Rows, theirs: Rows) -> str | None:
    first, second = set(mine.values), set(theirs.values)
    if first == second or (len(first) == len(second) == 1 and _respelt(mine, theirs)):
        return None
    cause = f"the first is a likelihood of {listed(list(mine.values))}, and the second of {listed(list(theirs.values))}"
    if first < second or second < first:
        return (
            f"{cause}. A likelihood of more columns cannot be compared with one of fewer; rank runs that model the "
            "same columns"
        )
    return f"{cause}; rank runs of the same response, on the same scale"


def _respelt(mine: Rows, theirs: Rows) -> bool:
    """Whether they are one response under two names, as log(y) and np.log(y)."""
    (a,), (b,) = mine.columns, theirs.columns
    return a.levels == b.levels and np.array_equal(mine.values[a.name], theirs.values[b.name])


def _other_measure(run: Run, other: Run, mine: Rows, theirs: Rows) -> str | None:
    names = [name for name in mine.values if name in theirs.values and name not in _shared(mine, theirs)]
    if run.model.discrete == other.model.discrete and (run.model.discrete or not names):
        return None
    which = listed(names or list(mine.values))
    return f"one gives {which} a probability and the other a density, which depends on its unit; rank runs of one kind"


def _other_rows(run: Run, other: Run, mine: Rows, theirs: Rows) -> str | None:
    a, b = run.origin.rows, other.origin.rows
    advice = "fit both to the same rows"
    if a.dropped != b.dropped:
        advice = "missing values dropped different rows, so remove the incomplete ones from the table and fit again"
    if run.model.size != other.model.size:
        return f"they use other rows ({run.model.size:,} observations against {other.model.size:,}); {advice}"
    shared = _shared(a, b)
    one_table = run.result.request.sha256 == other.result.request.sha256
    dropped_others = one_table and a.dropped != b.dropped and not np.array_equal(a.lines, b.lines)
    if dropped_others or mine.digest() != theirs.digest() or a.digest(shared) != b.digest(shared):
        return f"they use other rows, though equally many; {advice}"
    return None
