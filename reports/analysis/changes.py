"""Which differences between two results are more than rounding, a solver's stopping error or Monte Carlo error.

Two runs' estimates a and b of one posterior summary differ by Monte Carlo error alone if

    |a - b| ≤ t √(mcse(a)² + mcse(b)²)

where t is Student's quantile at FALSE_ALARMS / 2m. By Bonferroni's inequality, the chance that any of m such
comparisons fails is at most FALSE_ALARMS. Student's distribution allows for the errors being estimates themselves.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from scipy.special import ndtri, stdtrit

from reports.analysis import answer_changes, arm_numbers
from reports.analysis.monte_carlo_noise import error_of_an_end, noise
from reports.analysis.sensitivity import is_prior_sensitive
from reports.analysis.verdict import compare_intervals
from reports.core.results import ALTERNATIVE_LABELS, DerivedRow, Result, Row

FALSE_ALARMS = 0.001
CLOSE = 1e-5  # standard errors, for a closed form or Newton's method
CLOSE_AFTER_A_SEARCH = 1e-3  # for EM and the MAP, which can creep towards a boundary
ROUNDING = 1e-12  # of a number's own size

# The fields that are watched, and how. A kind of row is held to those of them that it has.
DETERMINISTIC = ("mle", "se", "ci_low", "ci_high", *ALTERNATIVE_LABELS, "map")
SAMPLED = ("mean", "sd", "median", "cri_low", "cri_high")
ROBUST = ("robust_se", "robust_low", "robust_high")
BOOTSTRAP = ("bootstrap_low", "bootstrap_high")
FOUND_BY_CHANCE = ("misfit", "different-optima", "tests-conflict")  # thresholds on simulations, or on draws
SINCE_ADVICE = (*FOUND_BY_CHANCE, "influential-rows")  # findings that a baseline with no advice could not have had
ON_READING = ("reading", "skipped-rows", "all-columns")  # they tell how the table was read, and not the answer
TOTALS = {
    "rows": ("read", "used", "observations"),
    "frequentist": ("exists", "log_likelihood", "free_parameters", "aic", "bic", "training_errors"),
    "independence": ("g", "df", "p_value", "log_bayes_factor"),
}
OLDER_METHODS = ("p_value", "log_bayes_factor")


class Change(NamedTuple):
    name: str  # a parameter, or a section of the result
    field: str
    old: Any
    new: Any
    allowed: float | None = None  # how far a number could have moved


def find_changes(old: Result, new: Result) -> list[Change]:
    """Every difference that matters: the conclusions first, and then the numbers that tell most."""
    numbers = [*_members(old, new), *_totals(old, new), *_deterministic(old, new), *_sampled(old, new)]
    numbers += _robust(old, new)
    numbers += _answers(old, new)
    numbers += _arms(old, new)
    numbers.sort(key=lambda change: change.field not in ("", "used", "mle", "mean"))
    return [*_conclusions(old, new, numbers_moved=bool(numbers)), *numbers]


def paired[R: Row](old: Sequence[R], new: Sequence[R]) -> list[tuple[R, R]]:
    """The rows that both have, matched by name."""
    named = {row.name: row for row in new}
    return [(row, named[row.name]) for row in old if row.name in named]


def paired_rows(old: Result, new: Result) -> list[tuple[Row, Row]]:
    return [*paired(old.parameters, new.parameters), *paired(old.derived, new.derived)]


def _watched(row: Row, fields: Sequence[str]) -> list[str]:
    if isinstance(row, DerivedRow):  # its Firth estimate only repeats its coefficient's
        fields = [field for field in fields if field != "firth"]
    return [field for field in fields if field in row.__struct_fields__]


def _moved(name: str, field: str, old: Any, new: Any, allowed: float) -> Iterator[Change]:
    """The change in one field of two records, if there is one. A record that is None has no numbers."""
    a, b = (None if record is None else getattr(record, field) for record in (old, new))
    return _moved_number(name, field, a, b, allowed)


def _moved_number(name: str, field: str, a: Any, b: Any, allowed: float) -> Iterator[Change]:
    if a is None or b is None:
        if a != b:
            yield Change(name, field, a, b)
    elif not abs(a - b) <= allowed + ROUNDING * abs(a):
        yield Change(name, field, a, b, allowed if isinstance(a, float) else None)


def _totals(old: Result, new: Result) -> Iterator[Change]:
    """Changes in the numbers whose differences have no unit, so that one absolute tolerance serves."""
    for section, fields in TOTALS.items():
        for field in fields:
            if section == "independence" and field in OLDER_METHODS and _has_older_tests(old):
                continue
            yield from _moved(section, field, getattr(old, section), getattr(new, section), CLOSE)
    if not _is_arbitrary(old):
        for a, b in paired(old.parameters, new.parameters):
            yield from _moved(a.name, "p_value", a, b, CLOSE)


def _has_older_tests(result: Result) -> bool:
    """Whether release 0.1.0 saved it, which always took chi-square's p-value, and had another default Bayes factor."""
    return result.independence is not None and result.independence.p_method is None


def _members(old: Result, new: Result) -> Iterator[Change]:
    """Changes in what is modelled, and in which quantities are reported."""
    if old.model != new.model:
        yield Change("model", "", old.model, new.model)
    if old.event != new.event:
        yield Change("event", "", old.event, new.event)
    with_ratios = bool(old.advice and new.advice)  # release 0.1 gave other names to those of interactions and splines
    yield from _come_and_gone(_names(old, with_ratios), _names(new, with_ratios))


def _names(result: Result, with_ratios: bool) -> list[str]:
    derived = [row.name for row in result.derived if with_ratios or "odds ratio" not in row.name]
    return [row.name for row in result.parameters] + derived


def _come_and_gone(old: Sequence[str], new: Sequence[str]) -> Iterator[Change]:
    both = set(old) & set(new)
    yield from (Change(name, "", "present", "absent") for name in old if name not in both)
    yield from (Change(name, "", "absent", "present") for name in new if name not in both)


def _is_arbitrary(result: Result) -> bool:
    """Whether the MLE shown is any one of many that fit equally well."""
    return result.has_finding("unidentified")


def _deterministic(old: Result, new: Result) -> Iterator[Change]:
    """Changes in the numbers that no random draw enters."""
    searched = DETERMINISTIC if old.frequentist.searches else ("map",)
    fields = ("map",) if _is_arbitrary(old) and _is_arbitrary(new) else DETERMINISTIC
    largest = max(abs(row.mle or 0) for row in old.parameters)
    for a, b in paired_rows(old, new):
        for field in _watched(a, fields):
            # With no uncertainty to measure by, as in a perfect fit, a zero is only zero beside the other estimates.
            scale = _uncertainty(a, field) or 1e-2 * abs(getattr(a, field) or 0) + 1e-7 * largest
            yield from _moved(a.name, field, a, b, scale * (CLOSE_AFTER_A_SEARCH if field in searched else CLOSE))


def _uncertainty(row: Row, field: str) -> float | None:
    """The standard error that suits the field best, of those that the row has."""
    from_interval = None if row.ci_low is None or row.ci_high is None else (row.ci_high - row.ci_low) / 4
    if isinstance(row, DerivedRow):
        return from_interval
    if field == "map" and row.sd:
        return row.sd
    return row.se or from_interval or row.sd


def _sampled(old: Result, new: Result) -> Iterator[Change]:
    """Changes in the posterior's summaries that are beyond Monte Carlo error."""
    least_ess = min((row.ess_bulk for row in (*old.parameters, *new.parameters) if row.ess_bulk), default=1.0)
    cells = [(a, b, field) for a, b in paired_rows(old, new) for field in _watched(a, SAMPLED)]
    for a, b, field in cells:
        error, degrees = noise(a, b, field, old.request.level, least_ess)
        allowed = -float(stdtrit(degrees, FALSE_ALARMS / (2 * len(cells)))) * error
        yield from _moved(a.name, field, a, b, allowed)


def _robust(old: Result, new: Result) -> Iterator[Change]:
    """Changes in the robust intervals, if both have them. Whether a run has them can be a matter of chance."""
    if not (old.robust and new.robust):
        return
    pairs = paired(old.parameters, new.parameters)
    for a, b in pairs:
        for field in ROBUST:
            yield from _moved(a.name, field, a, b, CLOSE * (a.robust_se or 0))
    if not (old.robust.draws and new.robust.draws):
        return
    z = ndtri((1 + old.request.level) / 2)
    error = error_of_an_end(old.request.level) * math.sqrt(1 / old.robust.draws + 1 / new.robust.draws)
    allowed = float(-ndtri(FALSE_ALARMS / (4 * len(pairs))) * error)
    for a, b in pairs:
        sd = ((a.bootstrap_high or 0) - (a.bootstrap_low or 0)) / (2 * float(z))
        for field in BOOTSTRAP:
            yield from _moved(a.name, field, a, b, allowed * sd)


def _answers(old: Result, new: Result) -> Iterator[Change]:
    """Changes in the answers to the questions that both runs asked."""
    asked = {row.question for row in old.answers} & {row.question for row in new.answers}
    before, after = (
        {f"{row.question} {row.label}".strip(): row for row in result.answers if row.question in asked}
        for result in (old, new)
    )
    yield from _come_and_gone(list(before), list(after))
    draws = [row.ess_bulk for row in (*old.parameters, *new.parameters)]
    draws += [result.robust.draws for result in (old, new) if result.robust]
    z = -float(ndtri(FALSE_ALARMS / (2 * len(answer_changes.SAMPLED) * max(len(before), 1))))
    for name in filter(after.__contains__, before):
        a, b = before[name], after[name]
        for field, allowed in answer_changes.tolerances(
            a, b, old.request.level, min(filter(None, draws), default=1), z
        ):
            yield from _moved(name, field, a, b, allowed)


def _arms(old: Result, new: Result) -> Iterator[Change]:
    """Changes in the comparison of arms. Its sampled numbers follow from the draws of p, which are watched already."""
    if not (old.arms and new.arms):
        return
    for field in ("rate", "control"):
        if getattr(old.arms, field) != getattr(new.arms, field):
            yield Change("arms", field, getattr(old.arms, field), getattr(new.arms, field))
    after = {arm.rate.level: arm_numbers.without_chance(arm) for arm in new.arms.arms}
    for arm in old.arms.arms:
        new_numbers = after.get(arm.rate.level, {})
        for field, a in arm_numbers.without_chance(arm).items():
            if field in new_numbers:
                allowed = CLOSE * min(abs(a or 0), 1) + ROUNDING
                yield from _moved_number(f"arm {arm.rate.level}", field, a, new_numbers[field], allowed)


def _conclusions(old: Result, new: Result, numbers_moved: bool) -> Iterator[Change]:
    """Changes in the verdict, the advice and the findings.

    Some of these are thresholds on sampled numbers. If no number has moved, such a one has flipped only by chance.
    """
    verdicts_follow = all(result.verdict == compare_intervals(result.parameters) for result in (old, new))
    if old.verdict != new.verdict and (numbers_moved or not verdicts_follow):
        yield Change("verdict", "", old.verdict, new.verdict)
    if (
        old.advice
        and new.advice
        and old.advice.quote != new.advice.quote
        and (numbers_moved or not _by_chance(old, new))
    ):
        yield Change("advice", "", old.advice.quote, new.advice.quote)
    ignored = set() if old.advice and new.advice else set(SINCE_ADVICE)
    ignored.update(ON_READING)
    if not numbers_moved:
        ignored.update(FOUND_BY_CHANCE)
        if _sensitivity_follows(old) and _sensitivity_follows(new):
            ignored.add("prior-sensitive")
    codes = ([f"finding {one.code}" for one in result.findings if one.code not in ignored] for result in (old, new))
    yield from _come_and_gone(*codes)


def _by_chance(old: Result, new: Result) -> bool:
    """Whether two results could have had different advice by chance: only if they had different random numbers."""
    same_request = old.request.all_options() == new.request.all_options()
    return not (same_request and old.parameters == new.parameters and old.findings == new.findings)


def _sensitivity_follows(result: Result) -> bool:
    """Whether the finding of a sensitive prior is there just when a parameter's sensitivity is over the threshold."""
    return result.has_finding("prior-sensitive") == any(map(is_prior_sensitive, result.parameters))
