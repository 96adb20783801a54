"""Which differences between two results are more than rounding, a solver's stopping error or Monte Carlo error.

Two runs' estimates a and b of one posterior summary differ by Monte Carlo error alone if

    |a - b| ≤ t √(mcse(a)² + mcse(b)²)

where t is Student's quantile at FALSE_ALARMS / 2m. By Bonferroni's inequality, the chance that any of m such
comparisons fails is at most FALSE_ALARMS. Student's distribution allows for the errors being estimates themselves.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from scipy.special import ndtri, stdtrit

from reports.analysis.verdict import differs

type Json = Mapping[str, Any]  # result.json, or a part of it

FALSE_ALARMS = 0.001
CLOSE = 1e-5  # standard errors, for a closed form or Newton's method
CLOSE_AFTER_A_CLIMB = 1e-3  # for EM and the MAP, which can creep towards a boundary
ROUNDING = 1e-12  # of a number's own size
DEGREES = 50  # of freedom of an error that rests on an estimated effective sample size: it is good to about 10%

DETERMINISTIC = ("mle", "se", "ci_low", "ci_high", "firth", "smoothed", "map")
SAMPLED = ("mean", "sd", "median", "cri_low", "cri_high")
TOTALS = {
    "rows": ("read", "used", "observations"),
    "frequentist": ("exists", "log_likelihood", "free_parameters", "aic", "bic", "training_errors"),
    "independence": ("g", "df", "p_value", "log_bayes_factor"),
}


class Change(NamedTuple):
    name: str  # a parameter, or a section of the result
    field: str
    old: Any
    new: Any
    allowed: float | None = None  # how far a number could have moved


class Noise(NamedTuple):
    """The standard error of a difference between two runs, and the degrees of freedom of that estimate."""

    error: float
    degrees: float


def find_changes(old: Json, new: Json) -> list[Change]:
    numbers = [*_members(old, new), *_totals(old, new), *_deterministic(old, new), *_sampled(old, new)]
    numbers.sort(key=lambda change: change.field not in ("", "used", "mle", "mean"))  # what tells most comes first
    return [*_conclusions(old, new, excusable=not numbers), *numbers]


def paired_rows(old: Json, new: Json) -> Iterator[tuple[Json, Json]]:
    for section in ("parameters", "derived"):
        named = {row["name"]: row for row in new[section]}
        yield from ((row, named[row["name"]]) for row in old[section] if row["name"] in named)


def _moved(name: str, field: str, old: Json, new: Json, allowed: float) -> Iterator[Change]:
    a, b = old.get(field), new.get(field)
    if a is None or b is None:
        if a != b:
            yield Change(name, field, a, b)
    elif not abs(a - b) <= allowed + ROUNDING * abs(a):
        yield Change(name, field, a, b, allowed if isinstance(a, float) else None)


def _totals(old: Json, new: Json) -> Iterator[Change]:
    """Differences of these have no unit, so one absolute tolerance serves."""
    for section, fields in TOTALS.items():
        for field in fields:
            yield from _moved(section, field, old.get(section) or {}, new.get(section) or {}, CLOSE)
    for a, b in paired_rows(old, new):
        if not _arbitrary(old):
            yield from _moved(a["name"], "p_value", a, b, CLOSE)


def _members(old: Json, new: Json) -> Iterator[Change]:
    yield from (
        Change(key, "", old.get(key), new.get(key)) for key in ("model", "event") if old.get(key) != new.get(key)
    )
    names = ([row["name"] for row in (*result["parameters"], *result["derived"])] for result in (old, new))
    yield from _come_and_gone(*names)


def _come_and_gone(old: Sequence[str], new: Sequence[str]) -> Iterator[Change]:
    both = set(old) & set(new)
    yield from (Change(name, "", "present", "absent") for name in old if name not in both)
    yield from (Change(name, "", "absent", "present") for name in new if name not in both)


def _arbitrary(result: Json) -> bool:
    """Whether the MLE shown is any one of many that fit equally well."""
    return any(finding["code"] == "unidentified" for finding in result["findings"])


def _deterministic(old: Json, new: Json) -> Iterator[Change]:
    climbed = DETERMINISTIC if old["frequentist"]["solver"] == "em" else ("map",)
    fields = ("map",) if _arbitrary(old) and _arbitrary(new) else DETERMINISTIC
    largest = max(abs(row["mle"] or 0) for row in old["parameters"])
    for a, b in paired_rows(old, new):
        for field in fields:
            # With no uncertainty to measure by, as in a perfect fit, a zero is only zero beside the other estimates.
            scale = _uncertainty(a, field) or 1e-2 * abs(a.get(field) or 0) + 1e-7 * largest
            yield from _moved(a["name"], field, a, b, scale * (CLOSE_AFTER_A_CLIMB if field in climbed else CLOSE))


def _uncertainty(row: Json, field: str) -> float | None:
    width = None if None in (row["ci_low"], row["ci_high"]) else (row["ci_high"] - row["ci_low"]) / 4
    return (row.get("sd") if field == "map" else None) or row.get("se") or width or row.get("sd")


def _sampled(old: Json, new: Json) -> Iterator[Change]:
    level = old["request"]["level"]
    fewest = min((row["ess_bulk"] for r in (old, new) for row in r["parameters"] if row["ess_bulk"]), default=1.0)
    cells = [(a, b, field) for a, b in paired_rows(old, new) for field in SAMPLED if field in a]
    for a, b, field in cells:
        error, degrees = noise(a, b, field, level, fewest)
        allowed = -float(stdtrit(degrees, FALSE_ALARMS / (2 * len(cells)))) * error
        yield from _moved(a["name"], field, a, b, allowed)


def noise(a: Json, b: Json, field: str, level: float, fewest: float) -> Noise:
    """`fewest` is the least effective sample size of any parameter, which stands in for a derived quantity's."""
    if "median" in a:
        if field != "median" or any(row[end] is None for row in (a, b) for end in ("cri_low", "cri_high")):
            return Noise(math.inf, DEGREES)
        spreads = ((row["cri_high"] - row["cri_low"]) / (2 * ndtri((1 + level) / 2)) for row in (a, b))
        return Noise(2 * math.hypot(*spreads) / math.sqrt(fewest), DEGREES)
    if not a["sd"] or not b["sd"]:
        return Noise(0.0, DEGREES)
    key = {"mean": "mcse", "sd": "mcse_sd", "cri_low": "mcse_low", "cri_high": "mcse_high"}[field]
    errors = [row[key] or 0.0 for row in (a, b)]
    if field == "sd":  # compare variances, which are averages: one wild draw then inflates its own error enough
        shares = (row["sd"] / (a["sd"] + b["sd"]) for row in (a, b))
        errors = [error * 2 * share for error, share in zip(errors, shares, strict=True)]
    degrees = [_tail_degrees(row, level) if field.startswith("cri") else DEGREES for row in (a, b)]
    total = math.hypot(*errors)
    if not total:
        return Noise(0.0, DEGREES)
    return Noise(total, 1 / sum((e / total) ** 4 / d for e, d in zip(errors, degrees, strict=True)))  # Satterthwaite


def _tail_degrees(row: Json, level: float) -> float:
    """A quantile's error is measured over 4 √(ESS p (1 - p)) gaps between draws, each worth half a degree."""
    return max(math.sqrt((row["ess_tail"] or 1) * (1 - level**2)), 1.0)


def _conclusions(old: Json, new: Json, excusable: bool) -> Iterator[Change]:
    """A conclusion is a threshold on sampled numbers. If those have not moved, it can only have flipped by chance."""
    if old["verdict"] != new["verdict"] and not (excusable and _verdict_follows(old) and _verdict_follows(new)):
        yield Change("verdict", "", old["verdict"], new["verdict"])
    codes = ([f"finding {finding['code']}" for finding in result["findings"]] for result in (old, new))
    for change in _come_and_gone(*codes):
        chance = change.name == "finding prior-sensitive" and excusable
        if not (chance and _sensitive(old) == (change.old == "present") != _sensitive(new)):
            yield change


def _verdict_follows(result: Json) -> bool:
    return result["verdict"] == ("differ" if any(map(differs, result["parameters"])) else "agree")


def _sensitive(result: Json) -> bool:
    from reports.analysis.sensitivity import THRESHOLD

    return any((row.get("prior_sensitivity") or 0) > THRESHOLD for row in result["parameters"])
