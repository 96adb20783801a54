"""The conclusion of an optimizers study of Newton's method, gradient descent and SGD."""

from reports.studies.records.descent_records import DescentRow

NAMES = {"newton": "Newton's method", "gd": "gradient descent", "sgd": "SGD"}


def conclusion(seconds: dict[DescentRow, float], n: int, most_epochs: int) -> list[str]:
    """Return the winners at size n, and a sentence for each solver. `seconds` has each row's time to come close."""
    rows = [row for row in seconds if row.n == n]
    epochs = {row: row.epochs for row in rows if row.epochs is not None}
    if not epochs:
        return [f"At n = {n:,}, no data set had a maximum to climb to; try a larger size."]
    fewest = min(epochs, key=lambda row: epochs[row])
    fastest = min(epochs, key=lambda row: seconds[row])
    sentences = [
        f"At n = {n:,}, the fewest epochs are taken by {_name(fewest)} ({epochs[fewest]:.0f}), and the least time "
        f"by {_name(fastest)} ({1000 * seconds[fastest]:.2g} ms)."
    ]
    for solver in NAMES:
        own_rule, *fixed_rates = (row for row in rows if row.method == solver)
        sentences.append(_describe_solver(own_rule, fixed_rates, most_epochs))
    return sentences


def _name(row: DescentRow) -> str:
    if row.learning_rate is None:
        return NAMES[row.method]
    return f"{NAMES[row.method]} at rate {row.learning_rate:g}"


def _describe_solver(own_rule: DescentRow, fixed_rates: list[DescentRow], most_epochs: int) -> str:
    def epochs(row: DescentRow) -> str:
        return f"over {most_epochs}" if row.epochs is None else f"{row.epochs:.0f}"

    name = NAMES[own_rule.method]
    text = f"{name[0].upper()}{name[1:]} needs {epochs(own_rule)} epochs"
    if own_rule.updates is not None:
        text += f" ({own_rule.updates:,.0f} updates)"
    if fixed_rates:
        text += " by its own rule, " + ", ".join(f"{epochs(row)} at rate {row.learning_rate:g}" for row in fixed_rates)
    return f"{text}."
