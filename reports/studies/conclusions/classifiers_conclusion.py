"""The conclusion of a classifiers study."""

from reports.studies.monte_carlo import margin_of_difference
from reports.studies.records.classifiers_records import ClassifierRow


def conclusion(rows: list[ClassifierRow], sizes: tuple[int, ...]) -> list[str]:
    """Return the best rule at the greatest and the least size, then plug-in against predictive at the least."""
    least = sizes[0]
    greatest = sizes[-1]
    sentences = [_describe_best(rows, greatest)]
    if least != greatest:
        sentences.append(_describe_best(rows, least))
    plug_ins = [row for row in rows if row.n == least and row.method == "mle"]
    predictives = [row for row in rows if row.n == least and row.method == "posterior"]
    for plug_in, predictive in zip(plug_ins, predictives, strict=True):
        sentences.append(
            f"At n = {least:,}, {plug_in.classifier} has {_describe_cost(plug_in)} with the MLE plugged in, "
            f"and {_describe_cost(predictive)} with the posterior predictive."
        )
    return sentences


def _describe_best(all_rows: list[ClassifierRow], n: int) -> str:
    """Return a sentence on the rule that costs least at size n.

    Only the rules that answered most often compete, since one that skips the hard training sets would be flattered.
    """
    rows = [row for row in all_rows if row.n == n]
    most_failures = min(row.failures for row in rows) + rows[0].replicates // 20
    costs = {row: row.bits for row in rows if row.failures <= most_failures and row.bits is not None}
    if not costs:
        return f"With {n:,} training rows, no classifier has a finite cost."
    best = min(costs, key=lambda row: costs[row])
    text = (
        f"With {n:,} training rows, {_name(best)} costs least: {best.bits:.3g} bits a row, "
        f"with {best.error_rate:.1%} errors."
    )
    close = []
    for row in costs:
        margin = margin_of_difference(row.bits_mcse, best.bits_mcse)
        if row != best and margin is not None and costs[row] - costs[best] < margin:
            close.append(_name(row))
    if close:
        text += f" Within Monte Carlo error of it: {', '.join(close)}."
    return text


def _name(row: ClassifierRow) -> str:
    return f"{row.classifier} ({row.method})"


def _describe_cost(row: ClassifierRow) -> str:
    if row.failures == row.replicates:
        return "no answer"
    if row.infinite:
        text = f"an infinite cost in {row.infinite:,} of {row.replicates:,} replicates"
    else:
        text = f"a cost of {row.bits:.3g} bits"
    if row.failures:
        text += f" (no answer in {row.failures:,} of {row.replicates:,} replicates)"
    return text
