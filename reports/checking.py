"""A result against its baseline: what moved, and what was different about the two runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reports import fitting
from reports.analysis.changes import Change, Json, find_changes, paired_rows
from reports.core.errors import InputError, printable
from reports.core.request import Request, flag
from reports.core.wording import listed
from reports.models.adapter import Adapter
from reports.storage import data_path, run_folder

MOST_SHOWN = 40


@dataclass(frozen=True)
class Outcome:
    changes: list[Change]
    circumstances: list[str]  # data, priors, options and versions: these explain a change, and are not one

    def __str__(self) -> str:
        count = len(self.changes)
        lines = ["Unchanged: every number is within its tolerance or its Monte Carlo error."]
        if count:
            lines = [f"Changed: {count:,} difference{'s' * (count > 1)} from the baseline."]
            lines += [f"  {_describe(change)}" for change in self.changes[:MOST_SHOWN]]
            lines += [f"  … and {count - MOST_SHOWN:,} more"] * (count > MOST_SHOWN)
        return printable("\n".join([*lines, *self.circumstances]))


def check(baseline: Json, result: Json) -> Outcome:
    """Both are as result.json holds them."""
    return Outcome(find_changes(baseline, result), list(_circumstances(baseline, result)))


def saved_model(baseline: Json, path: Path, data: str | None = None) -> tuple[Adapter, str]:
    """The baseline's request on today's data, and a sentence on where that was found."""
    request, file = Request.from_json(baseline["request"]), run_folder.manifest_path(path)
    if data is None and (request.data or "").startswith("demo:"):
        data = request.data
    if source := data or data_path.find(baseline["request"], file):
        return fitting.read_model(request, source), f"Ran the request again on {source}."
    lost = f"{request.data} was not found" if data_path.names_a_file(request.data) else "did not come from a file"
    if not (file.parent / run_folder.ARRAYS).is_file():
        raise InputError(f"Cannot run {path} again, because its data {lost}; give the table with --data.")
    return run_folder.load(path).model, f"The data {lost}, so the request ran on the rows saved in the folder."


def _describe(change: Change) -> str:
    name, field, old, new, allowed = change
    label = f"{name} {field}".strip()
    if allowed is None:
        return f"{label}: {_plain(old)} → {_plain(new)}"
    digits = 1 + next((count for count in range(3, 16) if f"{old:.{count}g}" != f"{new:.{count}g}"), 16)
    return f"{label}: {old:.{digits}g} → {new:.{digits}g} (moved {new - old:+.2g}; allowed {allowed:.2g})"


def _plain(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(map(str, value)) or "none"
    return "none" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


def _circumstances(old: Json, new: Json) -> Iterator[str]:
    before, after = (Request.from_json(result["request"]).to_json() for result in (old, new))
    options = {
        name: f"{flag(name)} {_plain(before[name])} → {_plain(after[name])}"
        for name in before
        if name not in ("model", "data", "sha256") and before[name] != after[name]
    }
    priors = [options.pop(name) for name in ("priors", "prior") if name in options]
    reworded = [
        f"{a['name']} {a['prior']} → {b['prior']}"
        for a, b in paired_rows(old, new)
        if a.get("prior") and b.get("prior") and a["prior"] != b["prior"]
    ]
    versions = [
        f"{name} {_plain(old['versions'].get(name))} → {_plain(new['versions'].get(name))}"
        for name in old["versions"] | new["versions"]
        if old["versions"].get(name) != new["versions"].get(name)
    ]
    found = {
        "data": _data_differences(old, new),
        "priors": priors + [listed(reworded, 2)] * bool(reworded),
        "options": list(options.values()),
        "versions": versions,
    }
    yield from (f"The {topic} changed: {'; '.join(items)}." for topic, items in found.items() if items)
    if same := [topic for topic, items in found.items() if not items]:
        yield f"The same in both: {', '.join(same)}."


def _data_differences(old: Json, new: Json) -> list[str]:
    before, after = old["request"]["sha256"], new["request"]["sha256"]
    if before and before == after:
        return []
    if old["rows"]["digest"] != new["rows"]["digest"]:
        return ["the rows used hold different values"]
    return ["the file is different, but the rows used hold the same values"] if before and after else []
