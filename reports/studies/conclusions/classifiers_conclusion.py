"""The conclusion of a classifiers study.

A rule that has no answer for the hard training sets would look good on the rest. So rules are compared only on the
replicates in which both have an answer, and by their differences there, which also cancels the luck of each split.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from reports.core.wording import listed
from reports.studies.monte_carlo import Average, average

BITS = 1  # the column of a rule's scores that follows the error rate


class Rule(NamedTuple):
    """A classifier, and the method by which it is fitted."""

    classifier: str
    method: str

    def __str__(self) -> str:
        return f"{self.classifier} ({self.method})"


type Scores = dict[Rule, np.ndarray]  # at one size, arrays (replicate, score) with NaN for no answer


def contenders(scores: Scores) -> Scores:
    """Return the rules that answered about as often as any, on the replicates in which all of them did."""
    failures = {rule: np.isnan(one[:, BITS]) for rule, one in scores.items()}
    most = min(failed.sum() for failed in failures.values()) + len(next(iter(scores.values()))) // 20
    rules = [rule for rule in scores if failures[rule].sum() <= most]
    shared = ~np.any([failures[rule] for rule in rules], axis=0)
    return {rule: scores[rule][shared] for rule in rules}


def best_rule(scores: Scores) -> Rule | None:
    """Return the contender that costs least, or None if none has a finite cost."""
    costs = {rule: average(one[:, BITS]).mean for rule, one in contenders(scores).items()}
    return min((rule for rule in costs if np.isfinite(costs[rule])), key=lambda rule: costs[rule], default=None)


def extra_bits(scores: Scores, rule: Rule, other: Rule) -> Average:
    """Return how much more one rule costs than another, where both have an answer."""
    with np.errstate(invalid="ignore"):
        return average(scores[rule][:, BITS] - scores[other][:, BITS])


def conclusion(by_size: dict[int, Scores], unseen: Mapping[str, Sequence[str]]) -> list[str]:
    """Return the best rule at the greatest and the least size, then plug-in against predictive at the least.

    `unseen` has, for each classifier, the predictors that it cannot use.
    """
    least, greatest = min(by_size), max(by_size)
    headline = _describe_best(by_size[greatest], greatest)
    for classifier, columns in unseen.items():
        if columns:
            headline += f" The comparison is uneven: {classifier} cannot use {listed(columns)}."
    sentences = [headline]
    if least != greatest:
        sentences.append(_describe_best(by_size[least], least))
    return sentences + [_mle_against_posterior(by_size[least], classifier, least) for classifier in unseen]


def _describe_best(scores: Scores, n: int) -> str:
    best = best_rule(scores)
    if best is None:
        return f"With {n:,} training rows, no classifier has a finite cost."
    shared = contenders(scores)
    error_rate, bits = shared[best].mean(axis=0)
    text = f"With {n:,} training rows, {best} costs least: {bits:.3g} bits a row, with {error_rate:.1%} errors"
    if len(shared[best]) < len(scores[best]):
        text += f", in the {len(shared[best]):,} replicates where the others also have an answer"
    differences = {rule: extra_bits(shared, rule, best) for rule in shared if rule != best}
    close = [str(rule) for rule, extra in differences.items() if extra.mean <= 2 * extra.mcse]
    return f"{text}. Within Monte Carlo error of it: {', '.join(close)}." if close else f"{text}."


def _mle_against_posterior(scores: Scores, classifier: str, n: int) -> str:
    plug_in, predictive = (scores[Rule(classifier, method)][:, BITS] for method in ("mle", "posterior"))
    both = ~np.isnan(plug_in) & ~np.isnan(predictive)
    with_mle, with_posterior = np.sum(~np.isnan(plug_in)), np.sum(~np.isnan(predictive))
    answers = f"the MLE exists in {with_mle:,}, and the posterior in {with_posterior:,}"
    if not both.any():
        return (
            f"At n = {n:,}, the two forms of {classifier} cannot be compared: of {len(both):,} replicates, {answers}."
        )
    text = (
        f"At n = {n:,}, {classifier} has {_describe_cost(plug_in[both])} with the MLE plugged in, "
        f"and {_describe_cost(predictive[both])} with the posterior predictive."
    )
    if not both.all():
        text += f" That is over the {both.sum():,} of {len(both):,} replicates that have both ({answers})."
    return text


def _describe_cost(bits: np.ndarray) -> str:
    if infinite := np.isinf(bits).sum():
        return f"an infinite cost in {infinite:,} of {len(bits):,} replicates"
    return f"a cost of {bits.mean():.3g} bits"
