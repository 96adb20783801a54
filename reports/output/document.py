"""Templates to HTML. Everything is escaped unless a template says otherwise."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from reports.core import numbers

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


def load_templates(prefix: str) -> None:
    """Compile the templates whose names begin so, and those that every page shares."""
    for name in _environment.list_templates():
        if name.startswith((prefix, "base", "parts", "style")):
            _environment.get_template(name)
