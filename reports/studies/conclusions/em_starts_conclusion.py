"""The conclusion of an optimizers study of EM's starts."""

from mle_reference import em
from reports.studies.records.em_starts_records import StartsRow

NAMES = {"plain-em": "plain EM", "accelerated-em": "accelerated EM", "em": "accelerated EM"}


def conclusion(rows: list[StartsRow], sizes: tuple[int, ...], nearest: int) -> list[str]:
    """Return the sentences for each size, beginning with the size nearest the real one."""
    sentences = []
    for n in [nearest, *(n for n in sizes if n != nearest)]:
        plain = [row for row in rows if row.n == n and row.method == "plain-em"]
        accelerated = [row for row in rows if row.n == n and row.method == "accelerated-em"]
        if plain[0].failures == plain[0].replicates:
            sentences.append(f"At n = {n:,}, no data set had a maximum.")
            continue
        steps = em.STEPS_IN_ITERATION * (accelerated[0].iterations or 0)
        sentences += [
            f"At n = {n:,}, {_chances(plain)}.",
            f"Its {plain[-1].starts} starts end on {plain[0].optima:.1f} distinct maxima on average, and "
            f"{plain[0].discarded:.0%} of the starts are discarded.",
            f"From the same starts, {_chances(accelerated)}.",
            f"It takes {steps:,.0f} pairs of E and M steps, where plain EM takes {plain[0].iterations:,.0f}.",
        ]
    return sentences


def _chances(rows: list[StartsRow]) -> str:
    """Return a clause on one method at one size, from its rows in order of their number of starts."""
    one = rows[0]
    most = rows[-1]
    text = f"one start of {NAMES[one.method]} finds the best maximum {one.chance_of_best:.0%} of the time"
    enough = [row.starts for row in rows if row.chance_of_best is not None and row.chance_of_best >= 0.99]
    if not enough:
        return f"{text}; with {most.starts} starts the chance is {most.chance_of_best:.0%}"
    return f"{text}, and {enough[0]} starts raise that to 99% or more" if enough[0] > 1 else text
