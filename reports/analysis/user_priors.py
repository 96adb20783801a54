"""The priors that a user typed as NAME=Dist(args), matched to the model's parameters."""

import re

from ppl_models.priors import PriorError, Priors, parse
from reports.core.errors import InputError
from reports.core.wording import closest, loosely
from reports.models.adapter import Adapter

type Target = str | tuple[str, int]  # a whole block, or a position in one

# A label in square brackets may itself hold an equals sign, so the name runs to the last "]" that one follows.
NAME_AND_PRIOR = re.compile(r"(?P<name>.+\] ?|[^=]*)=(?P<prior>.*)", re.DOTALL)


def priors_of(model: Adapter) -> Priors:
    """The request's priors, as `ppl_models` takes them. Raises InputError for one that cannot be used."""
    request, layout = model.request, model.layout
    targets: dict[str, Target] = model.other_names | dict(layout.elements) | {name: name for name in layout.blocks}
    custom: dict[Target, str] = {}
    for text in request.prior:
        name, prior = _split(text)
        target = _find(name, targets)
        block = target if isinstance(target, str) else target[0]
        if target in custom or block in model.fixed:
            raise InputError(f"{name} is given twice; keep one prior for it.")
        try:
            custom[target] = str(parse(prior))
        except PriorError as error:
            raise InputError(f"Prior for {name}: {error}") from None
    return Priors(request.priors, request.smoothing, custom)


def _split(text: str) -> tuple[str, str]:
    """The parameter's name, and the text of its distribution."""
    match = NAME_AND_PRIOR.fullmatch(text)
    if not match or "(" in match["name"].partition("[")[0]:
        raise InputError(f"Cannot read the prior {text!r}; write NAME=Dist(args), as in 'sigma=HalfNormal(2)'.")
    return match["name"].strip(), match["prior"]


def _find(name: str, targets: dict[str, Target]) -> Target:
    """The target of that name, or else of one that differs only in spaces and letter case."""
    if name in targets:
        return targets[name]
    loose = {loosely(other): target for other, target in targets.items()}
    if loosely(name) in loose:
        return loose[loosely(name)]
    close = closest(name, targets, cutoff=0)
    raise InputError(f"This model has no parameter {name!r} to put a prior on; did you mean {close}?")
