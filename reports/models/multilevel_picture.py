"""A multilevel model's picture: the groups under no pooling and under both fits."""

import numpy as np

from mle_reference import multilevel
from ppl_models.summaries import group_effects
from ppl_models.summaries.group_effects import GroupMeans
from reports.core.choosing import evenly_spaced
from reports.core.parameters import Values
from reports.figures import shrinkage
from reports.figures.sheet import Sheet

MOST_GROUPS = 20


def draw_groups(
    sheet: Sheet, fit: multilevel.Fit, means: GroupMeans, draws: Values | None, labels: tuple[str, ...], *names: str
) -> None:
    """Each group's level with the predictors at their means. `names` are the groups' column and the response."""
    centre = np.average(means.X, axis=0, weights=means.precision)
    alone = multilevel.unpooled_interval(fit, centre, sheet.level)
    in_order = np.argsort(alone[0], kind="stable")
    shown = in_order[evenly_spaced(len(labels), MOST_GROUPS)]
    plug_in = multilevel.plug_in_interval(fit, np.tile(centre, (len(shown), 1)), shown, sheet.level)
    posterior = None
    if draws:
        drawn = draws["beta"] @ centre + group_effects.draw_effects(
            means.select(shown), draws, np.random.default_rng(0)
        )
        posterior = np.array([drawn.mean(axis=1), *sheet.tails(drawn.T)])
    overall = float(fit.params.beta @ centre)
    levels = shrinkage.Levels(
        [labels[j] for j in shown], np.array(alone)[:, shown], np.array(plug_in), posterior, overall
    )
    shrinkage.draw_groups(sheet, levels, *names)
    sheet.sentences += _caption(sheet, fit, len(labels), *names)


def _caption(sheet: Sheet, fit: multilevel.Fit, groups: int, group_name: str, response_name: str) -> list[str]:
    adjusted = ", with the predictors at their means" if len(fit.params.beta) > 1 else ""
    by = "the MLE of tau, and then using the posterior" if sheet.draws else "the MLE of tau"
    sentences = [
        f"The mean of {response_name} in each {group_name}{adjusted}, with {sheet.percent} intervals.",
        f"Each is shown from its own rows alone, and shrunk towards the overall mean (the grey line) using {by}.",
    ]
    if groups > MOST_GROUPS:
        sentences.append(f"{MOST_GROUPS} of the {groups:,} groups are drawn, evenly from the lowest to the highest.")
    if fit.params.tau == 0:
        sentences.append("That MLE is 0, so it gives every group the same mean.")
    return sentences
