"""The top of a report, which is also its short form for a notebook. It needs no figure and no further computation."""

import re
from collections.abc import Callable
from typing import Any

from reports.analysis import gap
from reports.core.results import Result
from reports.output import answer_tables, arm_sentences, arm_tables, fields, tables
from reports.output.document import document
from reports.output.headline import IN_HEADLINE, counsel, headline


def fragment(result: Result) -> str:
    """The verdict and the tables, as HTML that can stand inside another page."""
    return document("fragment.html", **opening(result))


def brief_page(result: Result) -> str:
    """A page with the conclusions alone, which a run has until its report is drawn."""
    return document("brief.html", **opening(result), command=result.request.command())


def opening(result: Result) -> dict[str, Any]:
    """What the templates need for the verdict and the tables of estimates."""
    return {
        "title": f"{result.model}: {result.subject}",
        "result": result,
        "headline": headline(result),
        "advice": counsel(result),
        "findings": [finding for finding in result.findings if finding.code not in IN_HEADLINE],
        "robust": tables.robust(result),
        "estimates": tables.estimates(result),
        "derived": tables.derived(result),
        "answers": [(block, tables.of_answers(block)) for block in answer_tables.blocks(result.answers, result)],
        "arm_tables": [(block, tables.of_answers(block)) for block in arm_tables.blocks(result)],
        "arms_conclusion": arm_sentences.conclusion(result),
        "terms": tables.terms(result),
        "about_terms": answer_tables.about_terms(result),
        "summary": answer_tables.summary_sentences(result),
        "named": _relabelling(result.labels),
        "candidates": tables.table(result.candidates, fields.candidates(result)),
        "changed": gap.changed_conclusions(result),
    }


def _relabelling(labels: dict[str, str]) -> Callable[[str], str]:
    """A function that puts labels for names in a text. A quoted question, or a prior to be typed, keeps its names."""
    if not labels:
        return str
    names = "|".join(map(re.escape, sorted(labels, key=len, reverse=True)))
    pattern = re.compile(f"“[^”]*”|(?:{names})(?!=)")
    return lambda text: labels.get(text) or pattern.sub(lambda found: labels.get(found[0], found[0]), text)
