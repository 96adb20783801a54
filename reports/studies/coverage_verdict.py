"""From the rows of a coverage study to its conclusion. A shortfall is named only if chance cannot explain it."""

import math
from collections import defaultdict

import numpy as np
from scipy.special import bdtr

from reports.studies.experiment import FALSE_ALARMS, Row

INTERVALS = {
    "mle": "The MLE's intervals",
    "reported": "The confidence intervals that a fit reports, with or without an MLE,",
    "posterior": "The credible intervals",
    "wald": "Wald's intervals",
}
MANY_FAILURES = 0.05  # as a share of the replicates
NOTABLE_MISSES = 1.25  # times the promised share: coverage under 93.75% in place of 95%
NOTABLE_RATIO = 1.05  # of two RMSEs
VAGUE = 0.02  # a Monte Carlo error of coverage above which the absence of a shortfall says little


def summary(rows: list[Row], errors: dict[tuple[int, str], float], level: float) -> list[Row]:
    """One row for each size and method, over all the parameters. `errors` are those of the mean coverages."""
    groups = defaultdict(list)
    for row in rows:
        groups[row["n"], row["method"]].append(row)
    # The replicates in which an MLE exists are the tame ones, so its RMSE is no yardstick if many have none.
    baseline = {(row["n"], row["parameter"]): row["rmse"] for row in rows if row["method"] == "mle" and _usable(row)}
    summed = []
    for (n, method), group in groups.items():
        ratios = [row["rmse"] / base for row in group if (base := baseline.get((n, row["parameter"]), 0)) > 0]
        ratio = np.median(ratios) if ratios else math.nan
        counts = {"failures": max(row["failures"] for row in group), "replicates": group[0]["replicates"]}
        coverages = _coverages(group, level) | {"mean_coverage_mcse": errors.get((n, method))}
        summed.append({"n": n, "method": method, **coverages, "rmse_ratio": ratio, **counts})
    return summed


def _usable(row: Row) -> bool:
    return row["failures"] <= MANY_FAILURES * row["replicates"]


def _coverages(group: list[Row], level: float) -> Row:
    known = [row for row in group if not math.isnan(row["coverage"])]
    if not known:
        return dict.fromkeys(("mean_coverage", "lowest", "lowest_mcse", "lowest_for", "lowest_trials", "short"))
    worst = min(known, key=lambda row: row["coverage"])
    return {
        "mean_coverage": np.mean([row["coverage"] for row in known]),
        **{"lowest": worst["coverage"], "lowest_mcse": worst["coverage_mcse"], "lowest_for": worst["parameter"]},
        "lowest_trials": worst["replicates"] - worst["failures"],
        "short": sum(_falls_short(row, level, FALSE_ALARMS / len(known)) for row in known),
    }


def _falls_short(row: Row, level: float, alarm: float) -> bool:
    """By enough to matter, and with so few hits that intervals which kept their promise would seldom give them."""
    trials = row["replicates"] - row["failures"]
    matters = 1 - row["coverage"] > NOTABLE_MISSES * (1 - level)
    return matters and bdtr(round(row["coverage"] * trials), trials, level) < alarm


def conclusion(summed: list[Row], gaps: list[Row], n: int, level: float) -> list[str]:
    here = {row["method"]: row for row in summed if row["n"] == n}
    sentences = [f"At n = {n:,}, {_advice(here, level)}"]
    sentences += [_of_intervals(here[method], level) for method in INTERVALS if _worth_a_sentence(method, here)]
    if math.isfinite(ratio := here["posterior"]["rmse_ratio"]):
        sentences.append(f"For the median parameter, the posterior mean's RMSE is {ratio:.2f} times the MLE's.")
    for method, subject in INTERVALS.items():
        if short := [f"{row['n']:,}" for row in summed if row["method"] == method and row["short"] and row["n"] != n]:
            sentences.append(f"{subject} fall short at n = {' and '.join(short)}.")
    for row in summed:
        if row["method"] in ("mle", "posterior") and row["n"] != n and not _usable(row):
            sentences.append(_of_failures(row))
    return sentences + _of_gaps([gap for gap in gaps if math.isfinite(gap["gap"])])


def _worth_a_sentence(method: str, here: dict[str, Row]) -> bool:
    if method == "reported":
        return method in here and here["mle"]["failures"] > 0
    return method != "wald" or here[method]["lowest"] is not None


def _advice(here: dict[str, Row], level: float) -> str:
    """The frequentist school is judged by what a fit reports, which may be Firth's answer in place of the MLE's."""
    frequentist, posterior = here.get("reported", here["mle"]), here["posterior"]
    if _usable(here["mle"]) or not _usable(frequentist):
        return _choice(frequentist, posterior, "MLE", level)
    fallback = "Firth's method" if "firth" in here else "the finite limits"
    choice = _choice(frequentist, posterior, "fallback", level)
    return f"the MLE is often missing, and a fit falls back on {fallback}; {choice}"


def _choice(mle: Row, posterior: Row, name: str, level: float) -> str:
    usable = [row for row in (mle, posterior) if _usable(row)]
    sound = [row for row in usable if not row["short"]]
    if not sound:
        return "neither school can be taken at its word: each falls short of its coverage or often has no answer."
    if len(sound) == 1:
        trusted, other, row = (name, "posterior", posterior) if sound == [mle] else ("posterior", name, mle)
        fault = f"the {other}'s intervals cover too seldom" if row in usable else f"the {other} often has no answer"
        return f"prefer the {trusted}: {fault}."
    error = math.sqrt(level * (1 - level) / mle["replicates"])
    if error > VAGUE:
        return f"neither school shows a shortfall, but these few replicates measure coverage only to ±{error:.0%}."
    ratio = posterior["rmse_ratio"]
    if math.isnan(ratio):
        return "both schools' intervals hold."
    closer = "the posterior mean" if ratio < 1 / NOTABLE_RATIO else "the MLE" if ratio > NOTABLE_RATIO else None
    return "both schools' intervals hold, and " + (f"{closer} is closer to the truth." if closer else "either will do.")


def _of_intervals(row: Row, level: float) -> str:
    if row["lowest"] is None:
        return _of_failures(row)
    text = f"{INTERVALS[row['method']]} cover {row['mean_coverage']:.1%} on average"
    if row["short"]:
        text += (
            f", and fall short of {100 * level:.4g}% for {row['short']} of the parameters; the lowest is "
            f"{row['lowest_for']}, covered in {round(row['lowest'] * row['lowest_trials']):,} "
            f"of {row['lowest_trials']:,} replicates"
        )
    return text + "." + f" {_of_failures(row)}" * (row["failures"] > 0 and row["method"] != "wald")


def _of_failures(row: Row) -> str:
    lacking = {"posterior": "no converged posterior", "reported": "some parameter with no estimate"}
    count = f"{row['failures']:,} of {row['replicates']:,} replicates"
    return f"At n = {row['n']:,}, {count} have {lacking.get(row['method'], 'no MLE')}."


def _of_gaps(gaps: list[Row]) -> list[str]:
    if len(gaps) < 2:
        return []
    first, last = gaps[0], gaps[-1]
    change, noise = last["gap"] - first["gap"], 2 * math.hypot(first["gap_mcse"], last["gap_mcse"])
    verb = "shrinks" if change < -noise else "grows" if change > noise else "goes"
    return [
        f"The gap between the MLE and the posterior mean {verb} from {first['gap']:.2f} posterior standard deviations "
        f"at n = {first['n']:,} to {last['gap']:.2f} at n = {last['n']:,}."
    ]
