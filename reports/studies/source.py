"""The problem that a study is about: a model bound to real rows, and the values taken to be true."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mle_reference import mvnormal
from reports import fitting
from reports.comparison import Comparison
from reports.core.errors import InputError
from reports.core.parameters import Values
from reports.core.request import Request
from reports.models.adapter import Adapter
from reports.storage import run_folder
from reports.studies.request import model_or_folder

ON_A_BOUNDARY = {"zero-count", "boundary", "perfect-fit"}  # codes of findings


@dataclass(frozen=True)
class Source:
    model: Adapter
    name: str | None  # as `ppl-compare study` takes it; None for a comparison in memory
    mle: Values | None  # None if it is missing or on a boundary
    posterior_mean: Values | None

    @classmethod
    def open(cls, given: str | Path | Comparison) -> "Source":
        if isinstance(given, Comparison):
            return cls._of(given, None)
        found = model_or_folder(given)
        if isinstance(found, Path):
            return cls._of(run_folder.load(found), str(given))
        return cls._of(fitting.run(fitting.demo_model(found, only="mle")), found)

    @classmethod
    def _of(cls, run: Comparison, name: str | None) -> "Source":
        model = run.model.with_data(run.model.data, run.model.weights)
        model.request = replace(model.request, only=None, solver=Request.solver)
        usable = run.result["frequentist"]["exists"] and not ON_A_BOUNDARY & {f["code"] for f in run.findings}
        return cls(model, name, run.mle if usable else None, _mean(run.draws))

    @cached_property
    def truth(self) -> Values:
        """An MLE on a boundary would call some outcomes impossible, so the posterior mean stands in for it."""
        values = self.mle or self.posterior_mean or _mean(fitting.run(self.model).draws)
        if not values:
            raise InputError(
                "This run has neither an MLE nor a posterior to take as the truth; "
                "fit it again with the default priors, or with more rows."
            )
        return values | ({"corr": mvnormal.correlation(values["cov"])} if "corr" in values else {})

    def truth_section(self) -> dict[str, Any]:
        layout = self.model.layout
        values = dict(zip(layout.names, layout.flatten(self.truth), strict=True))
        return {"from": "mle" if self.mle else "posterior mean", "values": values}

    @property
    def truth_note(self) -> str:
        if self.mle:
            return "The truth is the maximum likelihood estimate from the real rows."
        return "The truth is the posterior mean from the real rows, because their MLE is missing or on a boundary."

    @property
    def tilt(self) -> str:
        """How the choice of the truth favours one school in a contest between them, if it does."""
        request = self.model.request
        chosen = [*request.prior, *[f"--smoothing {request.smoothing:g}"] * (request.smoothing != Request.smoothing)]
        priors = f"your priors ({'; '.join(chosen)})" if chosen else f"the {request.priors} priors"
        if not self.mle:
            return f"This contest favours the posterior, since {priors} helped to choose the truth."
        if chosen:
            return f"This assumes that the MLE is true, which counts against {priors} wherever they disagree with it."
        return ""

    def rows_of(self, observations: np.ndarray) -> np.ndarray:
        """The row of each numbered observation, where a row with a count holds that many."""
        weights = self.model.weights
        return observations if weights is None else weights.cumsum().searchsorted(observations, side="right")

    def simulated(self, n: int, rng: np.random.Generator, values: Values | None = None) -> Adapter:
        """The model on n new rows. Predictors are the real ones at the real size, and resampled at any other."""
        model = self.model
        rows = self.rows_of(np.arange(n) if n == model.size else rng.integers(model.size, size=n))
        like = tuple(part[rows] for part in model.data)
        return model.with_data(model.simulate(values or self._generating, like, rng))

    @cached_property
    def _generating(self) -> Values:
        """Class probabilities that the user gave describe a population. A sample has the shares that theirs had."""
        sizes = getattr(self.model, "class_sizes", None)
        return self.truth | ({"weight": sizes / sizes.sum()} if sizes is not None and self.model.fixed else {})

    def real_or_simulated(self, n: int, rng: np.random.Generator) -> Adapter:
        return self.model if n == self.model.size else self.simulated(n, rng)


def _mean(draws: Values | None) -> Values | None:
    return draws and {name: values.mean(axis=0) for name, values in draws.items()}
