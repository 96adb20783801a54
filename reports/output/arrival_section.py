"""The page's section on the evidence as rows arrive: a figure for each hypothesis, and when each rule would stop."""

import math
from typing import Any

from reports.analysis.run import Run
from reports.core.numbers import percent
from reports.figures import arrival_figure
from reports.figures.canvas import data_uri
from reports.questions.arrival.rules import BAYES_FACTOR, Stop, Stops, first_stops
from reports.questions.arrival.series import Declined, Series, series_in_report
from reports.questions.expressions import Expression

MOST_DRAWN = 3  # hypotheses


def section(run: Run) -> dict[str, Any] | None:
    """What the template needs; None if no question is of a kind that can be followed."""
    found = series_in_report(run, MOST_DRAWN)
    if not found:
        return None
    level = run.result.request.level
    return {
        "drawn": [_drawn(one, level) for one in found if isinstance(one, Series)],
        "reasons": list(dict.fromkeys(one.reason for one in found if isinstance(one, Declined))),
    }


def _drawn(series: Series, level: float) -> dict[str, Any]:
    question, table = series.question, series.table
    stops = first_stops(series, level)
    limits = [value for value in question.within or [question.equals] if value is not None and math.isfinite(value)]
    columns = {name: table[name].to_numpy() for name in table}
    figure = arrival_figure.draw(columns, limits, level, BAYES_FACTOR, _marks(question, stops))
    looks = "after every row" if series.looks_at_every_row else f"at {len(table)} points"
    return {
        "question": question.text,
        "image": data_uri(figure),
        "sentences": sentences(question, stops, level),
        "looks": f"It is computed {looks}, from n = {table['n'].iloc[0]:,} to {table['n'].iloc[-1]:,}.",
        "notes": series.notes,
    }


def _marks(question: Expression, stops: Stops) -> dict[str, int]:
    """Where each rule first stops, by the column that it is marked on."""
    by_column = {
        "p_value": [stops.p_value],
        "probability" if question.within else "median": [stops.posterior],
        "log_bayes_factor": [stops.against, stops.in_favour],
    }
    sizes = {column: [stop.n for stop in some if stop and stop.n] for column, some in by_column.items()}
    return {column: min(found) for column, found in sizes.items() if found}


def sentences(question: Expression, stops: Stops, level: float) -> list[str]:
    """When each rule would first have stopped, and whether that verdict lasted."""
    alpha = f"{1 - level:.6g}"
    found = [_when(stops.p_value, "The p-value", f"falls under {alpha}")]
    if question.equals is None:
        found.append(_when(stops.posterior, "The claim's posterior probability", f"passes {percent(level)}"))
    else:
        found.append(_when(stops.posterior, "The credible interval", f"excludes {question.equals:.10g}"))
    if stops.against and stops.in_favour:
        odds = f"reaches {BAYES_FACTOR:g} to 1"
        sides = [(stops.against, f"{odds} against"), (stops.in_favour, f"{odds} for")]
        reached = sorted((side for side in sides if side[0].n), key=lambda side: side[0].n or 0)
        subject = "the hypothesis" if "=" in question.text else "equal arms"
        found += [_when(stop, "The Bayes factor", f"{event} {subject}") for stop, event in reached]
        if not reached:
            found.append(f"The Bayes factor never {odds} either way.")
    return [sentence for sentence in found if sentence]


def _when(stop: Stop | None, subject: str, event: str) -> str:
    if stop is None:
        return ""
    if stop.n is None:
        return f"{subject} never {event}."
    return f"{subject} first {event} at n = {stop.n:,}" + ("." if stop.holds_at_end else ", but that does not last.")
