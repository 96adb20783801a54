"""A result against its baseline, in words: what moved, and what was different about the two runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from reports.analysis.changes import Change, find_changes, paired
from reports.core.errors import printable
from reports.core.numbers import count
from reports.core.options import flag
from reports.core.results import Result
from reports.core.wording import listed

MOST_SHOWN = 40


@dataclass(frozen=True)
class CheckReport:
    changes: list[Change]
    circumstances: list[str]  # data, priors, options and versions: these explain a change, and are not one

    def __str__(self) -> str:
        lines = ["Unchanged: every number is within its tolerance or its Monte Carlo error."]
        if self.changes:
            lines = [f"Changed: {count(len(self.changes), 'difference')} from the baseline."]
            lines += [f"  {_describe(change)}" for change in self.changes[:MOST_SHOWN]]
        if len(self.changes) > MOST_SHOWN:
            lines.append(f"  … and {len(self.changes) - MOST_SHOWN:,} more")
        return printable("\n".join([*lines, *self.circumstances]))


def check(baseline: Result, result: Result) -> CheckReport:
    return CheckReport(find_changes(baseline, result), list(_circumstances(baseline, result)))


def _describe(change: Change) -> str:
    """One line, with enough digits to show a moved number's difference."""
    name, field, old, new, allowed = change
    label = f"{name} {field}".strip()
    if allowed is None:
        return f"{label}: {_plain(old)} → {_plain(new)}"
    digits = 1 + next((shown for shown in range(3, 16) if f"{old:.{shown}g}" != f"{new:.{shown}g}"), 16)
    return f"{label}: {old:.{digits}g} → {new:.{digits}g} (moved {new - old:+.2g}; allowed {allowed:.2g})"


def _plain(value: Any) -> str:
    if isinstance(value, tuple):
        return " ".join(map(str, value)) or "none"
    if isinstance(value, float):
        return f"{value:.6g}"
    return "none" if value is None else str(value)


def _circumstances(old: Result, new: Result) -> Iterator[str]:
    options = _differences(old.request.all_options(), new.request.all_options())
    priors = [f"{flag(name)} {options.pop(name)}" for name in ("priors", "prior") if name in options]
    reworded = [
        f"{a.name} {a.prior} → {b.prior}"
        for a, b in paired(old.parameters, new.parameters)
        if a.prior and b.prior and a.prior != b.prior
    ]
    if reworded:
        priors.append(listed(reworded, 2))
    found = {
        "data": _data_differences(old, new),
        "priors": priors,
        "options": [f"{flag(name)} {change}" for name, change in options.items()],
        "versions": [f"{name} {change}" for name, change in _differences(old.versions, new.versions).items()],
    }
    yield from (f"The {topic} changed: {'; '.join(items)}." for topic, items in found.items() if items)
    if same := [topic for topic, items in found.items() if not items]:
        yield f"The same in both: {', '.join(same)}."


def _differences(old: dict[str, Any], new: dict[str, Any]) -> dict[str, str]:
    """ "old → new" for each key whose value differs."""
    names = [name for name in old | new if old.get(name) != new.get(name)]
    return {name: f"{_plain(old.get(name))} → {_plain(new.get(name))}" for name in names}


def _data_differences(old: Result, new: Result) -> list[str]:
    before, after = old.request.sha256, new.request.sha256
    if before and before == after:
        return []
    if old.rows.digest != new.rows.digest:
        return ["the rows used hold different values"]
    return ["the file is different, but the rows used hold the same values"] if before and after else []
