"""From the rows of a coverage study to its conclusion. A shortfall is named only if chance cannot explain it."""

import math
from collections import defaultdict

import numpy as np
from scipy.special import bdtr

from reports.studies.experiment import FALSE_ALARMS, Row

INTERVALS = {"mle": "The MLE's intervals", "posterior": "The credible intervals", "wald": "Wald's intervals"}
MANY_FAILURES = 0.05  # as a share of the replicates
NOTABLE_MISSES = 1.25  # times the promised share: coverage under 93.75% in place of 95%
NOTABLE_RATIO = 1.05  # of two RMSEs
VAGUE = 0.02  # a Monte Carlo error of coverage above which the absence of a shortfall says little


def summary(rows: list[Row], level: float) -> list[Row]:
    """One row for each size and method, over all the parameters."""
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
        summed.append({"n": n, "method": method, **_coverages(group, level), "rmse_ratio": ratio, **counts})
    return summed


def _usable(row: Row) -> bool:
    return row["failures"] <= MANY_FAILURES * row["replicates"]


def _coverages(group: list[Row], level: float) -> Row:
    known = [row for row in group if not math.isnan(row["coverage"])]
    if not known:
        return dict.fromkeys(("mean_coverage", "lowest", "lowest_mcse", "lowest_for", "short"))
    worst = min(known, key=lambda row: row["coverage"])
    return {
        "mean_coverage": np.mean([row["coverage"] for row in known]),
        **{"lowest": worst["coverage"], "lowest_mcse": worst["coverage_mcse"], "lowest_for": worst["parameter"]},
        "short": sum(_falls_short(row, level, FALSE_ALARMS / len(known)) for row in known),
    }


def _falls_short(row: Row, level: float, alarm: float) -> bool:
    """By enough to matter, and with so few hits that intervals which kept their promise would seldom give them."""
    trials = row["replicates"] - row["failures"]
    matters = 1 - row["coverage"] > NOTABLE_MISSES * (1 - level)
    return matters and bdtr(round(row["coverage"] * trials), trials, level) < alarm


def conclusion(summed: list[Row], gaps: list[Row], n: int, level: float) -> list[str]:
    here = {row["method"]: row for row in summed if row["n"] == n}
    sentences = [f"At n = {n:,}, {_advice(here['mle'], here['posterior'], level)}"]
    sentences += [_of_intervals(here[method], subject, level) for method, subject in INTERVALS.items()]
    if math.isfinite(ratio := here["posterior"]["rmse_ratio"]):
        sentences.append(f"For the median parameter, the posterior mean's RMSE is {ratio:.2f} times the MLE's.")
    for method, subject in INTERVALS.items():
        if short := [f"{row['n']:,}" for row in summed if row["method"] == method and row["short"] and row["n"] != n]:
            sentences.append(f"{subject} fall short at n = {' and '.join(short)}.")
    for row in summed:
        if row["method"] in ("mle", "posterior") and row["n"] != n and not _usable(row):
            lacking = "no MLE" if row["method"] == "mle" else "no converged posterior"
            sentences.append(
                f"At n = {row['n']:,}, {row['failures']:,} of {row['replicates']:,} replicates have {lacking}."
            )
    return sentences + _of_gaps([gap for gap in gaps if math.isfinite(gap["gap"])])


def _advice(mle: Row, posterior: Row, level: float) -> str:
    usable = [row for row in (mle, posterior) if _usable(row)]
    sound = [row["method"] for row in usable if not row["short"]]
    if not sound:
        return "neither school can be taken at its word: each falls short of its coverage or often has no answer."
    if len(sound) == 1:
        trusted, other, row = ("MLE", "posterior", posterior) if sound == ["mle"] else ("posterior", "MLE", mle)
        fault = f"the {other}'s intervals cover too seldom" if row in usable else f"the {other} often has no answer"
        return f"prefer the {trusted}: {fault}."
    error = math.sqrt(level * (1 - level) / mle["replicates"])
    if error > VAGUE:
        return f"neither school shows a shortfall, but these few replicates measure coverage only to ±{error:.0%}."
    ratio = posterior["rmse_ratio"]
    closer = "the posterior mean" if ratio < 1 / NOTABLE_RATIO else "the MLE" if ratio > NOTABLE_RATIO else None
    return "both schools' intervals hold, and " + (f"{closer} is closer to the truth." if closer else "either will do.")


def _of_intervals(row: Row, subject: str, level: float) -> str:
    if row["lowest"] is None:
        return f"{subject} could not be had in any replicate."
    text = f"{subject} cover {row['mean_coverage']:.1%} on average"
    if row["short"]:
        text += (
            f", and fall short of {100 * level:.4g}% for {row['short']} of the parameters; the lowest is "
            f"{row['lowest_for']}, at {row['lowest']:.1%} ± {row['lowest_mcse']:.1%}"
        )
    return text + (f" ({row['failures']:,} of {row['replicates']:,} replicates failed)." if row["failures"] else ".")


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
