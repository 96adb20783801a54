"""Where a coverage study's replicates come from, and what is true of them."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from reports.core.counts import rows_holding
from reports.core.errors import InputError
from reports.core.parameters import Values, one_draw
from reports.core.wording import listed
from reports.models.adapter import Adapter
from reports.studies.given_truth import with_given_values
from reports.studies.records.common import Truth
from reports.studies.source import FROM_THE_PRIOR, Source

IF_THE_MODEL_IS_RIGHT = "Simulated rows follow the model exactly, so all of this holds only if the model is right."


class Sample(NamedTuple):
    model: Adapter  # on the replicate's rows
    truth: Values
    clusters: np.ndarray | None = None  # a code for each row


class Population(ABC):
    """A way to make replicates, with the sentences that say what a study of them shows."""

    words: tuple[str, ...]  # after --truth
    record: Truth
    note: str  # what the truth is
    caveat = IF_THE_MODEL_IS_RIGHT
    warning: str | None = None  # it ends the headline
    prior_scales: Values | None = None  # of the default priors; None if each replicate scales them to its own rows

    def __init__(self, source: Source) -> None:
        self.source = source
        self.scored = source.estimated  # the position of each parameter whose estimates are compared with the truth

    @abstractmethod
    def sample(self, n: int, index: int, rng: np.random.Generator) -> Sample:
        """Return the replicate of n rows that has this index."""

    def _record(self, origin: str, values: Values) -> Truth:
        layout = self.source.model.layout
        return Truth(origin, dict(zip(layout.names, layout.flatten(values), strict=True)))


class Fitted(Population):
    """The model, at its fit to the real rows."""

    words: tuple[str, ...] = ("fitted",)

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.truth = source.truth
        self.record = self._record("mle" if source.mle else "posterior mean", self.truth)
        self.note = source.truth_note
        self.warning = _joined(source.unfairness_note(truth_is_mle=bool(source.mle)), _unlike_the_real_rows(source))

    def sample(self, n: int, index: int, rng: np.random.Generator) -> Sample:
        return Sample(self.source.simulated(n, rng, self.source.model.as_sampled(self.truth)), self.truth)


class Given(Fitted):
    """The model, with some parameters at the user's values."""

    def __init__(self, source: Source, words: tuple[str, ...]) -> None:
        super().__init__(source)
        self.words = words
        self.truth = with_given_values(source.model, source.truth, words)
        self.record = self._record("given", self.truth)
        fit = "MLE" if source.mle else "posterior mean"
        self.note = f"The truth has {'; '.join(words)}, and takes anything else from the real rows' {fit}."
        self.warning = _unlike_the_real_rows(source)


class Prior(Population):
    """The model, at a new draw from the prior in each replicate."""

    words = ("prior",)
    note = FROM_THE_PRIOR

    def __init__(self, source: Source, replicates: int, seed: int) -> None:
        super().__init__(source)
        self.truths, self.prior_scales = source.drawn_from_prior(replicates, seed)
        self.record = Truth("prior", {})
        favour = (
            "This study favours the posterior: if the truth is drawn from the prior, a credible interval covers it "
            "exactly as often as promised."
        )
        self.warning = _joined(favour, _unlike_the_real_rows(source))

    def sample(self, n: int, index: int, rng: np.random.Generator) -> Sample:
        truth = one_draw(self.truths, index) | self.source.model.fixed
        return Sample(self.source.simulated(n, rng, truth), truth)


class RealRows(Population):
    """The real table as the population. The truth is the value that fits it best, whether or not the model is right."""

    words = ("rows",)
    caveat = (
        "Resampled rows depart from the model as the real ones do, so these results hold even if the model is wrong. "
        "But they assume that your table is typical: they miss any kind of row that was too rare to appear in it."
    )

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        if not source.best_fit:
            raise InputError(
                "--truth rows takes the real rows' MLE as the truth, and they have none; use --truth fitted."
            )
        if source.model.is_saturated and source.model.size <= source.model.free_parameters:
            raise InputError(
                "--truth rows resamples the rows, and each of these has a parameter to itself, so no estimate could "
                "vary; use --truth fitted."
            )
        self.truth = source.model.with_derived(source.best_fit)
        self.record = self._record("rows", self.truth)
        clusters = source.origin.clusters
        together = source.model.dependent_groups if clusters is None else clusters
        self.members = None if together is None else _rows_of_each(together)
        units = "rows"
        if together is not None:
            units = "whole groups" if clusters is None else "whole clusters"
        self.note = f"Each replicate resamples {units} of the real table, and the truth is that table's MLE."
        if self.members is not None:
            self.note += " The number of rows varies, and n is its average."
        self.warning = source.unfairness_note(truth_is_mle=True)
        self.scored = {name: j for name, j in source.estimated.items() if not self._is_on_a_boundary(name)}
        if left_out := [name for name in source.estimated if name not in self.scored]:
            self.note += (
                f" The true value of {listed(left_out)} is on a boundary, such as 0, which no credible interval "
                "holds, so it is not scored."
            )
        if not self.scored:
            raise InputError(
                "Every parameter's MLE is on a boundary, so --truth rows has no truth; use --truth fitted."
            )

    def _is_on_a_boundary(self, name: str) -> bool:
        kind, value = self.source.model.layout.block_of(name).kind, self.record.values[name]
        return (kind == "probability" and value in (0, 1)) or (kind in ("scale", "rate") and value == 0)

    def sample(self, n: int, index: int, rng: np.random.Generator) -> Sample:
        model = self.source.model
        if self.members is None:
            rows = rows_holding(rng.integers(model.size, size=n), model.weights)
            return Sample(model.with_data(tuple(part[rows] for part in model.data)), self.truth)
        count = max(round(len(self.members) * n / model.size), 2)
        chosen = [self.members[k] for k in rng.integers(len(self.members), size=count)]
        rows = np.concatenate(chosen)
        clusters = np.repeat(np.arange(count), [len(one) for one in chosen])  # a cluster drawn twice is two clusters
        data = tuple(clusters if part is model.dependent_groups else part[rows] for part in model.data)
        weights = None if model.weights is None else model.weights[rows]
        return Sample(model.with_data(data, weights), self.truth, clusters)


def population(source: Source, words: tuple[str, ...], replicates: int, seed: int) -> Population:
    """Return the population that --truth names. By default it is the real rows if the model does not describe them."""
    if not words:
        return RealRows(source) if source.best_fit and _unlike_the_real_rows(source) else Fitted(source)
    if words == Fitted.words:
        return Fitted(source)
    if words == RealRows.words:
        return RealRows(source)
    if words == Prior.words:
        return Prior(source, replicates, seed)
    return Given(source, words)


def _unlike_the_real_rows(source: Source) -> str | None:
    """Return the sentence that says why the real coverage may be lower than the simulated one, or None."""
    if source.origin.clusters is not None:
        cause = "The real rows are clustered, and these simulated ones are not"
    elif source.misfit:
        cause = "The model does not fit the real rows, though it fits these simulated ones"
    else:
        return None
    return f"{cause}, so the real coverage may be lower" + ("; --truth rows measures it." if source.best_fit else ".")


def _joined(*sentences: str | None) -> str | None:
    return " ".join(filter(None, sentences)) or None


def _rows_of_each(clusters: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(clusters, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(clusters[order])) + 1)
