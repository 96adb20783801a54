"""What a regression's intervals for a mean rest on. They follow the run's advice, as the answers to questions do."""

from reports.analysis import remedies
from reports.analysis.advice import advice_of
from reports.analysis.run import Run
from reports.models.design_capabilities import HasDesign
from reports.models.fits import Remedy


def remedy_of(run: Run) -> Remedy | None:
    """Firth's fit if there is no MLE, the robust covariance if that is the advice, and otherwise None."""
    if run.uses_firth:
        return Remedy("firth", remedies.usual_coefficients(run))
    if advice_of(run.result).quote != "robust" or not (coefficients := remedies.robust_coefficients(run)):
        return None
    return Remedy("robust", coefficients, remedies.bootstrap_draws(run) if remedies.can_use_bootstrap(run) else None)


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
        note += ", but the credible intervals use your prior and still assume the model"
    if run.model.response_kind == "continuous":
        note += ". The intervals for a new response still assume normal noise with a constant spread"
    return [f"{note}."]
