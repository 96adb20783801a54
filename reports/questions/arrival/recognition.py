"""Whether a question is a hypothesis about a proportion, a mean or two arms; and if so, its rows and its methods."""

from reports.core.numbers import show
from reports.models.capabilities import CountsCells, HasArms
from reports.models.design_capabilities import HasDesign
from reports.questions.arrival.followed import Followed, no_difference
from reports.questions.arrival.in_regressions import in_regression, in_sample, lone_mean
from reports.questions.arrival.in_tables import in_table
from reports.questions.expressions import Expression
from reports.questions.parsing import AtLevels, Question
from reports.questions.sides import Sides
from reports.questions.trees import Call

SCOPE = (
    "a hypothesis about one proportion or mean, or about two arms: in categorical or normal, "
    "or in linear or logistic with at most one predictor, of two levels"
)


def recognised(question: Question, sides: Sides) -> Followed | None:
    """The question with its methods and its rows; None if it is not within `SCOPE`. Raises NotFollowed."""
    if isinstance(question, Expression) and question.equals is None and question.within is None:
        return None
    model = sides.run.model
    if isinstance(model, HasDesign):
        return in_regression(question, sides)
    if isinstance(model, HasArms) and _compares_two_arms(question, model, sides):
        earlier, later = model.layout.names[model.event :: 2]
        question = no_difference(question.text, Call("-", (later, earlier)))
    if not isinstance(question, Expression):
        return None
    if isinstance(model, CountsCells):
        return in_table(question, sides)
    return in_sample(question, sides) if question.peeled.core == lone_mean(model) else None


def _compares_two_arms(question: Question, model: HasArms, sides: Sides) -> bool:
    """Whether it is the `effect` of the one column in which two arms differ, on an outcome of two levels."""
    varying = [column for column in sides.run.origin.predictors if len(column.levels or ()) > 1]
    is_effect = isinstance(question, AtLevels) and question.compares and varying == [question.column]
    return is_effect and model.counts.shape == (2, 2)


def usual_question(sides: Sides) -> str | None:
    """The hypothesis to study if the user asked none: no difference, equal shares, or the mean as it was estimated."""
    model, names = sides.run.model, sides.run.model.layout.names
    if mean := lone_mean(model):
        return f"{mean} = {show(sides.mle[mean], sides.rows[mean].se)}"
    if isinstance(model, HasDesign) and len(coefficients := model.layout.positions_of("beta")) <= 2:
        return f"{names[coefficients[-1]]} = 0"
    return model.usual_hypothesis if isinstance(model, CountsCells) else None
