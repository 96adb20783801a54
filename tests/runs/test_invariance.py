"""Row order, units, level names and --counts change nothing that they should not, in any model.

"Unchanged" is `check`'s own measure: tight for the MLE, its intervals and the MAP, and Monte Carlo error for the rest.
"""

import copy
import json
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from reports import compare
from reports.analysis.changes import find_changes
from reports.core.catalogue import MODELS
from reports.core.results import Result
from reports.fitting import BUNDLED

LOCATIONS = ("reml", "mle", "ci_low", "ci_high", "firth", "map", "mean", "cri_low", "cri_high")
LOCATIONS += ("robust_low", "robust_high", "bootstrap_low", "bootstrap_high")
SPREADS = ("se", "robust_se", "sd", "mcse", "mcse_sd", "mcse_low", "mcse_high")
few = settings(max_examples=2, phases=[Phase.generate])
generators = st.integers(0, 2**32).map(np.random.default_rng)


def changes(old, new):
    return find_changes(*(Result.from_json(json.loads(json.dumps(result))) for result in (old, new)))


@cache
def table_of(model):
    """The columns that the demo uses."""
    options = dict(MODELS[model].demo)
    table = pd.read_csv(BUNDLED / f"{options.pop('data').removeprefix('demo:')}.csv")
    return table[[name for name in table if name in re.findall(r"\w+", str(list(options.values())))]]


def fit(model, table, **options):
    return compare(model, **MODELS[model].demo | {"data": table} | options).result


@cache
def reference(model):
    return fit(model, table_of(model))


def measurements(model):
    """The columns with a unit and an origin. A count has neither, and an exposure's unit has a test of its own."""
    if model == "latent-class":
        return []
    return [name for name in table_of(model).select_dtypes("number") if name not in ("van_drivers_killed", "distance")]


def categories(model):
    return list(table_of(model) if model == "latent-class" else table_of(model).select_dtypes(exclude="number"))


@pytest.mark.parametrize("model", MODELS)
@few
@given(rng=generators)
def test_row_order(model, rng):
    assert changes(reference(model), fit(model, table_of(model).sample(frac=1, random_state=rng), seed=2)) == []


@pytest.mark.parametrize("model", MODELS)
@few
@given(rng=generators)
def test_counts(model, rng):
    table = table_of(model).assign(n=rng.integers(0, 4, len(table_of(model))))
    expanded, counted = fit(model, table.loc[table.index.repeat(table.n)]), fit(model, table, counts="n")
    assert counted["rows"]["observations"] == expanded["rows"]["used"]
    assert changes(expanded, counted | {"rows": expanded["rows"]}) == []


def conversion(name, units, response):
    """(factor, offset) for the parameter, when each column x becomes factor × x + offset."""
    block, columns = name.partition("[")[0], [word for word in re.findall(r"\w+", name) if word in units]
    factor, offset = units[columns[0] if columns else response]
    if block == "beta":
        return units.get(response, (1, 0))[0] / (factor if columns else 1), 0
    if block == "cov":
        return factor * units[columns[1]][0], 0
    return {"mu": (factor, offset), "sigma": (factor, 0), "tau": (factor, 0), "rate": (1 / factor, 0)}.get(
        block, (1, 0)
    )


@pytest.mark.parametrize("model", [model for model in MODELS if measurements(model)])
@few
@given(rng=generators)
def test_units_and_origins(model, rng):
    table, names, formula = table_of(model), measurements(model), MODELS[model].demo.get("formula")
    response = formula.split()[0] if formula else names[0]
    factors = 10 ** rng.uniform(-9, 9, len(names))
    offsets = factors * table[names].std() * rng.uniform(-1e4, 1e4, len(names)) * (model != "exponential")
    units = {response: (1, 0)} | dict(zip(names, zip(factors, offsets, strict=True), strict=True))
    if se := MODELS[model].demo.get("se"):  # it is in the response's unit, and has no origin
        units[se] = (units[response][0], 0)
    found = fit(model, table.assign(**{name: units[name][0] * table[name] + units[name][1] for name in names}), seed=2)

    expected = copy.deepcopy(reference(model))
    for row in expected["parameters"]:
        factor, offset = conversion(row["name"], units, response)
        row |= {field: factor * row[field] + offset for field in LOCATIONS if row.get(field) is not None}
        row |= {field: factor * row[field] for field in SPREADS if row[field] is not None}
    jacobian = len(table) * sum(np.log(units[name][0]) for name in ([response] if formula else names))
    for field, times in [("log_likelihood", -1), ("aic", 2), ("bic", 2)]:
        expected["frequentist"][field] += times * jacobian
    if formula:  # an intercept takes up every origin, so its interval is that of another quantity
        for j, (old, new) in enumerate(zip(expected["parameters"], found["parameters"], strict=True)):
            if old["name"].endswith("Intercept]"):
                slopes = {old["name"].replace("Intercept", name): units[name][1] for name in names}
                for field in ("mle", "map"):
                    taken_up = sum(slopes.get(row["name"], 0) * row[field] for row in expected["parameters"])
                    moved = old[field] + units[response][1] - taken_up
                    assert new[field] == pytest.approx(moved, rel=0, abs=1e-5 * new["se"])
                expected["parameters"][j] = new
        expected["derived"] = found["derived"]
    assert changes(expected, found) == []


@pytest.mark.parametrize("model", [model for model in MODELS if categories(model)])
@few
@given(rng=generators, ending=st.text("aZ9 é東-/'", max_size=5))
def test_level_names(model, rng, ending):
    table, expected = table_of(model).astype(dict.fromkeys(categories(model), str)), copy.deepcopy(reference(model))
    names = {}
    for j, column in enumerate(categories(model)):
        levels = sorted(set(table[column]), key=str.casefold)
        # The order of a formula's levels chooses the reference, and that of a first column numbers the components.
        ordered = "formula" in MODELS[model].demo or (model, j) == ("latent-class", 0)
        ranks = range(len(levels)) if ordered else rng.permutation(len(levels))
        renamed = {level: f"L{rank}{ending}_{j}" for level, rank in zip(levels, ranks, strict=True)}
        table[column] = table[column].map(renamed)
        names |= {new: old for old, new in renamed.items()}
    found = fit(model, table, seed=2)

    def restore(text):
        return re.sub("|".join(map(re.escape, names)), lambda match: names[match[0]], text)

    for row in found["parameters"] + found["derived"]:
        row["name"] = restore(row["name"])
    if "event" in found:
        found["event"] = restore(found["event"])
    for result in (expected, found):  # a contrast is against the first level, whichever that is
        result["derived"] = [row for row in result["derived"] if not row["name"].startswith("P(")]
    assert changes(expected, found) == []
