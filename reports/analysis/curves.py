"""The prior and the likelihood of the main parameters, as curves to draw beside the posterior."""

from collections.abc import Mapping
from itertools import islice

import numpy as np

from ppl_models.summaries import marginal_priors
from ppl_models.summaries.marginal_priors import MarginalPrior
from reports.analysis import gap
from reports.analysis.run import Run
from reports.core.parameters import Layout
from reports.core.results import ParameterRow
from reports.figures.parameter_curves import Curves
from reports.models.capabilities import HasArms

MOST_DRAWN = 12
POINTS = 70  # across the whole window, and again across each interval
MARGIN = 0.45  # of an interval's width, on each side of it
PRIOR_ROOM = 2.5  # the window takes in the prior too, if that makes it at most this many times as wide
KINDS = ("rate", "coefficient", "location", "probability", "scale", "derived", "covariance")  # the main ones first

type Range = tuple[float, float]


def drawable(run: Run, draws: Mapping[str, np.ndarray]) -> list[ParameterRow]:
    """The parameters that have an interval of some width."""
    return [row for row in run.result.parameters if row.name in draws or row.ci_low != row.ci_high]


def main_parameters(run: Run, rows: list[ParameterRow]) -> list[ParameterRow]:
    """At most `MOST_DRAWN` of the rows, the most important first.

    Those are the ones that the user named, then those with no usable MLE, then those on which the schools differ most,
    and then the rest by kind. The covariance of two columns is drawn only for one of the first three reasons, and
    a mirror image of another probability only for the first.
    """
    layout, request = run.model.layout, run.model.request
    typed = " ".join([*request.ask, *request.prior])

    def importance(row: ParameterRow) -> tuple[bool, bool, float]:
        has_no_usable_mle = (row.mle is None and row.ci_low is not None) or _is_below_its_interval(row)
        return row.name in typed, has_no_usable_mle, max(gap.excess(row), 0)

    def is_worth_drawing(row: ParameterRow) -> bool:
        if _is_mirror_image(run, row.name):
            return row.name in typed
        return any(importance(row)) or not _is_cross_covariance(layout, row.name)

    by_kind = sorted(rows, key=lambda row: KINDS.index(layout.block_of(row.name).kind))
    ranked = sorted(by_kind, key=importance, reverse=True)
    return list(islice(filter(is_worth_drawing, ranked), MOST_DRAWN))


def curves_of(run: Run, rows: list[ParameterRow], draws: Mapping[str, np.ndarray]) -> list[Curves]:
    """The curves of these parameters, in the model's order. If likelihoods are costly, the first rows get theirs."""
    layout = run.model.layout
    priors = {row.name: marginal_prior(run, row) for row in rows}
    values = {row.name: _values(row, priors[row.name], _support(layout, row.name)) for row in rows}
    profiles = run.model.likelihood_profiles(run, values)
    found = []
    for row in sorted(rows, key=lambda row: layout.names.index(row.name)):
        prior, profile = priors[row.name], profiles.get(row.name)
        found.append(
            Curves(
                row=row,
                values=values[row.name],
                likelihood=None if profile is None else np.exp(profile),
                prior=prior.density(values[row.name]) if prior else None,
                prior_is_proper=bool(prior and prior.bulk),
                draws=draws.get(row.name),
            )
        )
    return found


def marginal_prior(run: Run, row: ParameterRow) -> MarginalPrior | None:
    """The prior of one parameter alone; None if it has no prior, or none with a formula."""
    if row.prior is None:
        return None
    layout = run.model.layout
    block = layout.block_of(row.name)
    if block.kind == "derived":
        _, position = layout.elements[row.name]
        covariance = next(name for name, place in layout.elements.items() if place == ("cov", position))
        return marginal_priors.of_correlation(run.rows[covariance].prior or "", block.shape[-1])
    if block.kind == "probability":
        return marginal_priors.of_words(row.prior, table=len(layout.table_of(row.name)))
    if block.kind == "covariance" and not _is_cross_covariance(layout, row.name):
        return marginal_priors.of_words(row.prior, matrix=block.shape[-1])
    return marginal_priors.of_words(row.prior)


def _is_mirror_image(run: Run, name: str) -> bool:
    """Whether it is one minus another probability of its group."""
    model, layout = run.model, run.model.layout
    if layout.block_of(name).kind != "probability" or layout.group_of(name) is None:
        return False
    table = layout.table_of(name)
    return len(table) == 2 and name != table[model.event if isinstance(model, HasArms) else 1]


def _is_cross_covariance(layout: Layout, name: str) -> bool:
    return layout.block_of(name).kind == "covariance" and len(set(layout.index_of(name)[-2:])) == 2


def _support(layout: Layout, name: str) -> Range:
    """The least and the greatest value that the parameter can have."""
    kind = layout.block_of(name).kind
    if kind in ("coefficient", "location") or _is_cross_covariance(layout, name):
        return -np.inf, np.inf
    return {"probability": (0.0, 1.0), "derived": (-1.0, 1.0)}.get(kind, (0.0, np.inf))


def _values(row: ParameterRow, prior: MarginalPrior | None, support: Range) -> np.ndarray:
    """Where to draw the curves: across every interval and estimate, and across the prior if there is room."""
    ends = [(row.ci_low, row.ci_high), (row.cri_low, row.cri_high), (row.robust_low, row.robust_high)]
    intervals = [_widened(low, high, MARGIN) for low, high in ends if low is not None and high is not None]
    others = [value for value in (row.mle, row.firth, row.mean) if value is not None]
    if row.mle is not None and row.se and _is_below_its_interval(row):
        others.append(row.mle - 3 * row.se)  # so that both sides of the likelihood's peak are seen
    window = _covering([*np.ravel(intervals), *others], support)
    if prior and prior.bulk:
        with_prior = _covering([*window, *_widened(*prior.bulk, 0.25)], support)
        if np.ptp(with_prior) <= PRIOR_ROOM * np.ptp(window):
            window = with_prior
    stretches = [np.linspace(*_covering(stretch, support), POINTS) for stretch in (window, *intervals)]
    return np.unique(np.concatenate([*stretches, [] if row.mle is None else [row.mle]]))


def _is_below_its_interval(row: ParameterRow) -> bool:
    """Whether the MLE is so biased, as that of a spread can be, that its own confidence interval excludes it."""
    return row.mle is not None and row.ci_low is not None and row.mle < row.ci_low


def _widened(low: float, high: float, share: float) -> Range:
    return low - share * (high - low), high + share * (high - low)


def _covering(points: list[float] | Range, support: Range) -> Range:
    return max(min(points), support[0]), min(max(points), support[1])
