"""Bayes factors for dependence in a table of counts: of its first two axes, within each level of a third if it has one.

Under dependence the cells have a Dirichlet prior. Under independence each margin has one. Both are conjugate, so

    log factor = log P(cells) − log P(row totals) − log P(column totals)

The two factors here differ in the priors of the margins.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from ppl_models.arrays import Array

MATERIAL_RATIO = 3  # of two Bayes factors; in a 2 × 2 table the margins' priors cannot make so much difference


class DefaultFactor(NamedTuple):
    log_factor: float
    uniform_margins: bool  # whether it is Gunel and Dickey's


def log_marginal_likelihood(counts: Array, alpha: Array) -> float:
    """log P(the sequence of rows), with p integrated out: a ratio of Dirichlet normalising constants."""
    cells = (gammaln(counts + alpha) - gammaln(alpha)).sum()
    return float(cells - gammaln((counts + alpha).sum()) + gammaln(alpha.sum()))


def default_factor(counts: Array, sparse: bool) -> DefaultFactor:
    """Gunel and Dickey's factor, unless the table is `sparse` and that factor rests on its margins.

    Uniform margins do not expect many equal totals. With few rows in each cell, that alone can make strong evidence
    against independence. Independence then gets the margins that uniform cells imply, which do expect them.
    """
    published = gunel_dickey(counts)
    implied = log_bayes_factor(counts, np.ones(counts.shape))
    if sparse and implied < published - np.log(MATERIAL_RATIO):
        return DefaultFactor(implied, uniform_margins=False)
    return DefaultFactor(published, uniform_margins=True)


def gunel_dickey(counts: Array) -> float:
    """Gunel and Dickey's (1974) log factor for a table of fixed total: uniform cells against uniform margins.

    A level that does not occur in a stratum says nothing of dependence there, and is left out.
    """
    total = 0.0
    for stratum in np.atleast_3d(counts).T:
        n = stratum[np.ix_(stratum.any(axis=1), stratum.any(axis=0))]
        if n.size:
            cells, rows, columns = (log_marginal_likelihood(x, np.ones(x.shape)) for x in (n, n.sum(1), n.sum(0)))
            total += cells - rows - columns
    return total


def log_bayes_factor(counts: Array, alpha: Array) -> float:
    """The log factor for a Dirichlet(alpha) on the cells. Each margin keeps the prior that this implies for it.

    That prior holds a pseudo-count for every cell of a margin's level. It expects no rare level, so the factor can take
    a rare one for dependence.
    """
    total = 0.0
    for n, a in zip(np.atleast_3d(counts).T, np.atleast_3d(alpha).T, strict=True):
        margins = sum(log_marginal_likelihood(n.sum(axis), a.sum(axis)) for axis in (0, 1))
        total += log_marginal_likelihood(n, a) - margins
    return total
