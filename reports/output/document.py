"""Templates to HTML. Everything is escaped unless a template says otherwise."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from reports.core import numbers
from reports.output import glossary

_environment = Environment(
    loader=PackageLoader("reports.output"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.filters |= {"show": numbers.show, "fixed": numbers.fixed, "counted": numbers.count}
_environment.globals["named"] = str  # a report gives its own, which puts labels for the parameters' names


def document(template: str, **context: Any) -> str:
    """The template, filled in."""
    return _environment.get_template(template).render(context)


def page_with_glossary(template: str, **context: Any) -> str:
    """The template, filled in, with the definitions of the terms that it uses."""
    macros: Any = _environment.get_template("glossary.html").module
    return glossary.with_definitions(document(template, **context), macros.line, macros.section)


def load_templates(prefix: str) -> None:
    """Compile the templates whose names begin so, and those that every page shares."""
    for name in _environment.list_templates():
        if name.startswith((prefix, "base", "glossary", "parts", "style")):
            _environment.get_template(name)
    glossary.terms()
