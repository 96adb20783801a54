"""The conclusion of an optimizers study of Newton's method, gradient descent and SGD."""

from reports.core.numbers import count
from reports.models.descent_report import solver_name
from reports.studies.records.descent_records import DescentRow


def conclusion(seconds: dict[DescentRow, float], n: int, most_epochs: int) -> list[str]:
    """Return the winners at size n, and a sentence for each algorithm. `seconds` has each row's time to come close."""
    rows = [row for row in seconds if row.n == n]
    epochs = {row: row.epochs for row in rows if row.epochs is not None}
    if not epochs:
        return [f"At n = {n:,}, no data set had a maximum; try a larger size."]
    fewest = min(epochs, key=lambda row: epochs[row])
    fastest = min(epochs, key=lambda row: seconds[row])
    sentences = [
        f"At n = {n:,}, the fewest epochs are taken by {solver_name(fewest.method, fewest.learning_rate)} "
        f"({epochs[fewest]:.0f}), and the least time by {solver_name(fastest.method, fastest.learning_rate)} "
        f"({1000 * seconds[fastest]:.2g} ms)."
    ]
    for algorithm in dict.fromkeys(str(row.algorithm) for row in rows):
        own = [row for row in rows if row.algorithm == algorithm]
        needs = ", ".join(_needs(row, most_epochs) for row in own)
        if len(own) > 1 and all(row.epochs is None for row in own):
            needs = f"over {most_epochs} epochs at each of its rates"
        sentences.append(f"{algorithm[0].upper()}{algorithm[1:]} needs {needs}.")
    return sentences


def _needs(row: DescentRow, most_epochs: int) -> str:
    epochs = f"over {most_epochs} epochs" if row.epochs is None else count(round(row.epochs), "epoch")
    if row.learning_rate is not None:
        return f"{epochs} at rate {row.learning_rate:g}"
    if row.updates is not None and row.updates != row.epochs:
        return f"{epochs} ({row.updates:,.0f} updates)"
    return epochs
