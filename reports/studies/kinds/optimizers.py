"""Optimisers: a regression's solvers side by side, or EM from many starts, whichever the model has."""

from reports.core.errors import InputError
from reports.models.capabilities import Descends, HasComponents
from reports.studies.experiment import Experiment
from reports.studies.kinds.descent import Descent
from reports.studies.kinds.em_starts import EmStarts
from reports.studies.source import Source
from reports.studies.study_request import StudyRequest


def optimizers_experiment(source: Source, request: StudyRequest) -> Experiment:
    """Return the experiment that suits the model's solver."""
    if isinstance(source.model, Descends):
        return Descent(source, request)
    if isinstance(source.model, HasComponents):
        return EmStarts(source, request)
    raise InputError(
        f"{source.model.request.model} has only one solver, so there are no optimisers to compare; "
        "this study takes a logistic regression or a mixture."
    )
