"""The shape of result.json in format 1. A saved result is held to it before anything reads it."""

import sys
from types import UnionType
from typing import Any

from reports.analysis.summary import BAYESIAN, FREQUENTIST

NUMBER = int | float | None
TEXT = str | None
INTERVALS = ("ci_low", "ci_high", "cri_low", "cri_high")
PARTICULAR = ("firth?", "smoothed?", "p_value?", "prob_positive?", "prior_sensitivity?", "likelihood_sensitivity?")
PEAKS = ("peak_low?", "peak_high?")

# A list stands for any number of its one item, a tuple for alternatives, and a key that ends in ? may be absent.
RESULT: dict[str, Any] = {
    "model": str,
    "subject": str,
    "request": {"model": str, "level": float}
    | dict.fromkeys(("data", "sha256", "data_from_run?", "data_from_repository?", "saved_as?"), TEXT),
    "rows": {"read": int, "used": int, "observations": int, "dropped": dict, "digest": str},
    "verdict": TEXT,
    "parameters": [
        dict.fromkeys((*FREQUENTIST, *BAYESIAN, *PARTICULAR, *PEAKS), NUMBER)
        | {"name": str, "ci_method": TEXT, "prior": TEXT}
    ],
    "derived": [{"name": str} | dict.fromkeys(("mle", "median", *INTERVALS), NUMBER)],
    "statements": [str],
    "frequentist": {"solver": str, "converged": bool, "exists": bool, "free_parameters": int}
    | dict.fromkeys(("log_likelihood", "aic", "bic", "training_errors?"), NUMBER),
    "bayesian": (None, {"sampler": TEXT} | dict.fromkeys(("chains", "draws", "divergences"), NUMBER)),
    "independence?": dict.fromkeys(("g", "df", "p_value", "log_bayes_factor"), NUMBER),
    "event?": str,
    "findings": [{"code": str, "message": str}],
    "versions": {"ppl-compare": str},
    "loo?": dict | None,
    "misfit?": TEXT,
    "files?": [str],
    "fingerprint?": str,
}


def is_result(saved: Any) -> bool:
    if not _conforms(saved, RESULT) or not saved["parameters"]:
        return False
    sizes = ("se", "sd", "mcse", "mcse_sd", "mcse_low", "mcse_high", "ess_bulk", "ess_tail")
    return all((row[field] or 0) >= 0 for row in saved["parameters"] for field in sizes)


def _conforms(value: Any, shape: Any) -> bool:
    if isinstance(shape, type | UnionType):
        return isinstance(value, shape) and (not isinstance(value, int | float) or abs(value) <= sys.float_info.max)
    if isinstance(shape, list):
        return isinstance(value, list) and all(_conforms(item, shape[0]) for item in value)
    if isinstance(shape, tuple):
        return any(_conforms(value, option) for option in shape)
    if isinstance(shape, dict):
        return isinstance(value, dict) and all(
            _conforms(value[name], part) if (name := key.removesuffix("?")) in value else name != key
            for key, part in shape.items()
        )
    return value is shape
