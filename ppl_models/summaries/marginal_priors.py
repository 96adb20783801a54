"""The prior of one parameter alone, from the words that a run records for it. It needs no PyMC."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from ppl_models.arrays import Array
from ppl_models.priors import PriorError, parse
from ppl_models.summaries import densities
from ppl_models.summaries.densities import SCORES, Density

NUMBER = r"([-+.\de]+)"
POINTS = 200  # of the narrower terms of a sum


class MarginalPrior(NamedTuple):
    density: Callable[[Array], Array]
    bulk: tuple[float, float] | None  # the middle 90%; None if it is improper, and so has a shape but no height


@lru_cache
def of_words(words: str, table: int = 0, matrix: int = 0) -> MarginalPrior | None:
    """The prior that the words describe; None if they do not determine it.

    `table` is the number of probabilities that sum to one with this one. For a variance, `matrix` is its number of
    columns.
    """
    if words in ("Flat", "Flat()", "HalfFlat()"):
        return MarginalPrior(np.ones_like, None)
    if power := re.fullmatch(rf"Jeffreys: \w+\^{NUMBER}", words):
        return MarginalPrior(lambda x: x ** float(power[1]), None)
    if table and (dirichlet := re.fullmatch(rf"Dirichlet\({NUMBER}\)", words)):
        words = f"Beta({dirichlet[1]}, {float(dirichlet[1]) * (table - 1)})"
    if matrix and (wishart := re.fullmatch(rf"InverseWishart\({NUMBER}\), scale entry {NUMBER}", words)):
        words = f"InverseGamma({(float(wishart[1]) - matrix + 1) / 2}, {float(wishart[2]) / 2})"
    try:
        terms = [densities.of_prior(*parse(term)) for term in words.removesuffix(", within a Dirichlet").split(" + ")]
    except PriorError:
        return None
    known = [term for term in terms if term is not None]
    return _of_sum(known) if len(known) == len(terms) else None


def of_correlation(words: str, matrix: int) -> MarginalPrior | None:
    """The prior of a correlation ρ, from the words for its covariance; None unless that is an inverse Wishart.

    If the scale's entry is 0, (ρ + 1)/2 has a symmetric Beta distribution.
    """
    wishart = re.fullmatch(rf"InverseWishart\({NUMBER}\), scale entry -?0", words)
    if wishart is None:
        return None
    shape = (float(wishart[1]) - matrix + 1) / 2
    share = densities.of_prior("Beta", {"alpha": shape, "beta": shape})
    assert share is not None
    return _of_sum([Density(lambda rho: share.log_density((rho + 1) / 2) - np.log(2), 2 * share.quantiles - 1)])


def _of_sum(terms: list[Density]) -> MarginalPrior:
    """The prior of a sum of independent terms: the widest one's density, averaged over the values of the others."""
    *narrower, widest = sorted(terms, key=lambda term: np.ptp(np.interp([-1, 1], SCORES, term.quantiles)))
    scores = special.ndtri((np.arange(POINTS) + 0.5) / POINTS)
    rng = np.random.default_rng(0)
    shifts = np.zeros(1)
    for term in narrower:
        shifts = shifts + np.interp(rng.permutation(scores), SCORES, term.quantiles)
    low, high = np.quantile(np.interp(scores, SCORES, widest.quantiles) + shifts, [0.05, 0.95])
    return MarginalPrior(lambda x: np.exp(widest.log_density(x[:, None] - shifts)).mean(axis=1), (low, high))
