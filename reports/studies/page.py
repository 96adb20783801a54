"""A study's page: the conclusion, the figures, the tables, and how to run it again."""

from importlib import import_module
from typing import TYPE_CHECKING

from reports.figures.canvas import data_uri, styled
from reports.output.document import document
from reports.studies.tables import as_table

if TYPE_CHECKING:
    from reports.studies.saved import Study

MOST_ROWS = 2000


def render(study: "Study") -> str:
    result = study.result
    with styled():
        drawn = import_module(f"reports.studies.figures.{result['kind']}").figures(result)
        figures = [(data_uri(figure), caption) for figure, caption in drawn]
    return document(
        "study.html",
        title=study.title,
        study=study,
        figures=figures,
        summary=as_table(result.get("summary", study.rows)),
        details=as_table(study.rows[:MOST_ROWS]) if "summary" in result else None,
    )
