"""The conclusion of an optimizers study of EM's starts."""

from reports.studies.records.em_starts_records import StartsRow


def conclusion(rows: list[StartsRow], sizes: tuple[int, ...], nearest: int) -> list[str]:
    """Return the sentences for each size, beginning with the size nearest the real one."""
    ordered = [nearest, *(n for n in sizes if n != nearest)]
    return [_describe_size([row for row in rows if row.n == n]) for n in ordered]


def _describe_size(rows: list[StartsRow]) -> str:
    """Return the sentences for one size, from its rows in order of their number of starts."""
    one = rows[0]
    most = rows[-1]
    if one.failures == one.replicates:
        return f"At n = {one.n:,}, no data set had a maximum."
    text = f"At n = {one.n:,}, one start of EM finds the best maximum {one.chance_of_best:.0%} of the time"
    enough = [row.starts for row in rows if row.chance_of_best is not None and row.chance_of_best >= 0.99]
    if not enough:
        text += f", and {most.starts} starts {most.chance_of_best:.0%}"
    elif enough[0] > 1:
        text += f", and {enough[0]} starts 99% or more"
    return (
        f"{text}. The {most.starts} starts end on {one.optima:.1f} distinct maxima on average, and "
        f"{one.discarded:.0%} of them are discarded."
    )
