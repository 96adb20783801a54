"""The problem that a study is about: a model on its real rows, and the values taken to be true."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ppl_models.priors import PriorError
from reports import fitting
from reports.analysis.bayesian import has_earlier_priors, problem_of
from reports.analysis.run import Run
from reports.comparison import Comparison
from reports.core.errors import InputError
from reports.core.parameters import Values, mean_of
from reports.core.request import Request
from reports.models.adapter import Adapter
from reports.models.origin import Origin
from reports.storage import run_folder
from reports.studies.study_request import model_or_folder

ON_A_BOUNDARY = ("zero-count", "boundary", "perfect-fit")  # codes of findings
FROM_THE_PRIOR = (
    "Each replicate draws its true values from the prior. A default prior keeps the scales that the real rows gave it."
)


@dataclass(frozen=True)
class Source:
    """A finished run, as a study needs it."""

    model: Adapter  # on the real rows, set to fit both sides with the default solver
    origin: Origin
    name: str | None  # as `ppl-compare study` takes it; None for a comparison in memory
    mle: Values | None  # None if it is missing or on a boundary
    posterior_mean: Values | None  # None if the run has no posterior
    has_earlier_priors: bool = False  # whether it was saved under default priors that have changed since
    misfit: bool = False  # whether a check of the model failed
    best_fit: Values | None = None  # the MLE even on a boundary; None if the likelihood has no finite maximum

    @classmethod
    def open(cls, given: str | Path | Comparison) -> "Source":
        """Return the source for a comparison, a run folder, or a model's name, which means its demo."""
        if isinstance(given, Comparison):
            return cls._from_run(given.run, None)
        found = model_or_folder(given)
        if isinstance(found, Path):
            name = run_folder.manifest_path(found).absolute().parent.resolve().name  # and none of the folders above
            return cls._from_run(run_folder.open_run(found), name if Path(given).name == str(given) else f"./{name}")
        demo = fitting.fit_both(*fitting.demo_model(found, only="mle"))
        return cls._from_run(demo.run, found)

    @classmethod
    def _from_run(cls, run: Run, name: str | None) -> "Source":
        request = replace(run.model.request, only=None, solver=Request.solver, learning_rate=None, epochs=None)
        model = type(run.model)(request, run.model.columns, run.model.data, run.model.weights)
        on_boundary = any(run.result.has_finding(code) for code in ON_A_BOUNDARY)
        mle = run.mle if run.result.frequentist.exists and not on_boundary else None
        posterior_mean = mean_of(run.draws) if run.draws else None
        misfit = bool(Comparison(run).misfit)
        best_fit = None if run.result.frequentist.aic is None else run.mle
        return cls(model, run.origin, name, mle, posterior_mean, has_earlier_priors(run), misfit, best_fit)

    def on_complete_rows(self) -> "Source":
        """Return the source without the rows that have missing values, for models that need every value."""
        rows = self.origin.rows
        if not rows.gaps:
            return self
        complete = np.flatnonzero(~np.isnan(self.model.data[0]).any(axis=1))
        if len(complete) < 10:
            raise InputError(f"This study needs rows with no missing value, and there are only {len(complete)}.")
        origin = replace(self.origin, rows=rows.take(complete))
        return replace(self, model=self.model.from_origin(self.model.request, origin), origin=origin)

    # The truth

    @cached_property
    def truth(self) -> Values:
        """The values that rows are simulated from: the MLE, or else the posterior mean.

        An MLE on a boundary will not do, since it would call some outcomes impossible.
        """
        values = self.mle or self.posterior_mean or self._fit_posterior_mean()
        return self.model.with_derived(values)

    def _fit_posterior_mean(self) -> Values:
        draws = fitting.fit_both(self.model, self.origin).draws
        if not draws:
            raise InputError(
                "This run has neither an MLE nor a posterior to take as the truth; "
                "fit it again with the default priors, or with more rows."
            )
        return mean_of(draws)

    @property
    def truth_note(self) -> str:
        """The sentence that says where the truth came from."""
        if self.mle:
            return "The truth is the maximum likelihood estimate from the real rows."
        return "The truth is the posterior mean from the real rows, because their MLE is missing or on a boundary."

    @property
    def real_or_simulated_note(self) -> str:
        """The sentences that say which rows `real_or_simulated` gives."""
        size = f"n = {self.model.size:,}"
        return f"A replicate of {size} uses the real rows, and one of any other size simulated rows. {self.truth_note}"

    def unfairness_note(self, truth_is_mle: bool) -> str | None:
        """Return the sentence that says how the choice of the truth favours one school, or None if it does not."""
        request = self.model.request
        chosen = list(request.prior)
        if request.smoothing != Request.smoothing:
            chosen.append(f"--smoothing {request.smoothing:g}")
        priors = f"your priors ({'; '.join(chosen)})" if chosen else f"the {request.priors} priors"
        if not truth_is_mle:
            return f"This study favours the posterior, since {priors} helped to choose the truth."
        if chosen:
            return f"This study takes the MLE as true, which counts against {priors} wherever they disagree with it."
        return None

    def drawn_from_prior(self, count: int, seed: int) -> tuple[Values, Values]:
        """Return truths as arrays (draw, …), and the scales that the real rows gave their prior."""
        problem = problem_of(self.model)
        try:
            drawn = problem.prior_draws(count, seed)
        except PriorError as error:
            raise InputError(str(error)) from None
        if drawn is None:
            raise InputError(
                "This study draws the truth from the prior, and this run's prior is improper (it has infinite mass), "
                "so nothing can be drawn; fit it again with the default priors, or with proper ones of your own."
            )
        return self.model.layout.shaped(drawn, leading=1), problem.scales

    @cached_property
    def estimated(self) -> dict[str, int]:
        """The position in the layout of each parameter that is estimated, by name.

        That leaves out those that the user gave, and a lone probability, which must be 1.
        """
        layout = self.model.layout
        positions = {}
        for position, name in enumerate(layout.names):
            block = layout.block_of(name)
            is_lone_probability = block.kind == "probability" and block.shape == (1,)
            if block.name not in self.model.fixed and not is_lone_probability:
                positions[name] = position
        return positions

    # New rows

    def simulated(self, n: int, rng: np.random.Generator, values: Values | None = None) -> Adapter:
        """Return the model on n new rows, drawn from `values` or else from the truth.

        A regression's predictors are the real ones at the real size, and are resampled at any other.
        """
        model = self.model
        like = model.resampled(n, rng)
        return model.with_data(model.simulate(values or self._truth_as_sampled, like, rng))

    @cached_property
    def _truth_as_sampled(self) -> Values:
        """The truth, with the real rows' shares of the classes in place of any that the user gave."""
        return self.model.as_sampled(self.truth)

    def real_or_simulated(self, n: int, rng: np.random.Generator) -> Adapter:
        """Return the model on the real rows if there are n of them, and otherwise on simulated ones."""
        return self.model if n == self.model.size else self.simulated(n, rng)
