"""Each option is declared once, so the command line, Python and a saved request must agree on all of them."""

import json
import shlex
from dataclasses import fields

import pytest

from ppl_models.engine.sampling import SAMPLERS, Settings
from ppl_models.priors import Priors
from reports.cli import build_parser
from reports.core import options
from reports.core.request import Request
from reports.core.results import Result

COMMON = {"counts": "n", "sheet": "Sheet 2", "keep_na": True, "priors": "flat", "sampler": "nuts", "only": "mle"}
COMMON |= {"prior": ["a=Normal(0, 1)", "b=Flat()"], "draws": 50, "chains": 2, "seed": 0, "level": 0.5}


@pytest.mark.parametrize(
    ("model", "own"),
    [
        ("logistic", {"formula": "y ~ a + b", "event": "it's", "solver": "gd", "categorical": ["a", "b"]}),
        ("naive-bayes", {"columns": ["a b", "c"], "target": "y", "class_prior": {"u": 0.1, "v": 0.9}}),
        ("categorical", {"columns": "a", "given": "g", "smoothing": 0.5}),
        ("latent-class", {"columns": ["a", "b"], "components": 3}),
    ],
)
def test_a_request_survives_its_own_command_line(model, own):
    request = Request.checked(model, **COMMON, **own)
    parsed = vars(build_parser().parse_args(shlex.split(request.command())[1:]))
    assert set(request.options()) == {*COMMON, *own}
    assert Request.checked(model, **{name: parsed[name] for name in options.declared(Request)}) == request


def test_the_defaults_are_those_of_ppl_models():
    """They are written twice, so that --help need not import NumPy."""
    request, shared = Request("normal"), {field.name for field in fields(Settings)} & set(options.declared(Request))
    assert shared == {"sampler", "draws", "chains", "seed"}
    assert Settings(**{name: getattr(request, name) for name in shared}) == Settings()
    assert Priors(request.priors, request.smoothing) == Priors()
    assert options.declared(Request)["sampler"].choices == SAMPLERS


def test_a_result_is_plain_json_and_converts_back(fitted):
    assert json.loads(json.dumps(fitted.result, allow_nan=False)) == fitted.result
    assert Result.from_json(fitted.result) == fitted.run.result
