"""What a regression's intervals for a mean rest on. They follow the run's advice, as the answers to questions do."""

import numpy as np

from mle_reference.hypotheses.coefficients import Coefficients, covariance_root
from reports.analysis import remedies
from reports.analysis.advice import advice_of
from reports.analysis.run import Run
from reports.models.design_capabilities import HasDesign
from reports.models.fits import Remedy


def remedy_of(run: Run) -> Remedy | None:
    """Firth's fit if there is no MLE, the robust covariance if that is the advice, and otherwise None."""
    model, result = run.model, run.result
    if not isinstance(model, HasDesign):
        return None
    if not result.frequentist.exists and result.parameters[0].firth is not None:
        firth = model.layout.unflatten(np.array([row.firth for row in result.parameters], dtype=float))
        return Remedy("firth", model.coefficients(run, firth))
    if advice_of(result).quote != "robust" or not (sandwich := remedies.sandwich_of(run)):
        return None
    coefficients = Coefficients(sandwich.estimate.ravel(), covariance_root(sandwich.covariance), sandwich.df, "robust")
    uses_bootstrap = run.draws is not None and not result.request.prior  # it would ignore a prior of the user's
    return Remedy("robust", coefficients, remedies.bootstrap_draws(run) if uses_bootstrap else None)


def remedy_notes(run: Run, remedy: Remedy | None, rows: int) -> list[str]:
    """Sentences on the intervals for so many distinct new rows, if they are not the usual ones or cannot be trusted."""
    advice = advice_of(run.result)
    notes = [f"The run's advice is to quote neither interval. {advice.reason}"] if advice.quote == "neither" else []
    if remedy is None:
        return notes
    assert isinstance(run.model, HasDesign)
    if remedy.kind == "firth":
        kind = "profile" if run.model.can_profile(rows) else "rough Wald"
        return [
            *notes,
            f"Some coefficient has no MLE, so the confidence limits are {kind} limits from Firth's fit.",
        ]
    note = "As advised, the intervals for a mean use the robust covariance"
    if remedy.bootstrap is not None:
        note += " and the Bayesian bootstrap"
    elif run.draws:
        note += "; the posterior's, with your prior, still assume the model"
    if run.model.response_kind == "continuous":
        note += ". Those for a new response still assume normal noise with one spread"
    return [f"{note}."]
