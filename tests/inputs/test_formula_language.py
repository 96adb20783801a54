"""Design matrices against formulaic's own, and what a formula may not do."""

import json

import formulaic
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reports.core.errors import InputError
from reports.inputs import Design, Formula, read_table, select, select_like

rng = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "y": rng.gamma(2, size=40),
        "x": rng.uniform(1, 5, 40),
        "dose mg/L": rng.uniform(1, 2, 40),
        "g": rng.choice(["a", "b", "c"], 40),
        "k": rng.integers(1, 4, 40),
    }
)
STATEFUL = ["center(x) + scale(log(x)):g", "standardize(x)", "poly(x, 3) * g", "bs(x, df=6)", "I(center(x)**2)"]


def fit(text, frame=FRAME, counts=None, **options):
    table = read_table(frame)
    formula = Formula.parse(text, table, **options)
    rows = select(table, formula.wanted, counts=counts)
    return Design.learn(formula, rows), rows


@pytest.mark.parametrize(
    "right",
    [
        *STATEFUL,
        *["1", ".", ". - x", "0 + g + x", "-1 + x", "g * C(k)", "g:C(k)", "0 + x:g", "g / x", "x %in% g"],
        *["(x + g + k)**2", "(x + g + C(k))^3 - x:g", "x:k + k + I(x**2)", "k + C(k):x", "{x + 1}"],
        *["`dose mg/L` + log(`dose mg/L`)", "np.log(`x`) + np.sin(2*np.pi*x)", "I(-x/2 % 3)"],
        *["I(x > 2)", "I((x > 2) & (k != 1))", 'I(g == "b")', "poly(x, 2, raw=True)", "bs(x, knots=[2, 3], degree=2)"],
        *["C(g, Treatment('b'))", 'C(g, contr.treatment(base="c")):x + x', "C(k, Treatment(reference=2))"],
    ],
)
def test_names_and_values_are_those_of_formulaic(right):
    design, rows = fit(f"log(y) ~ {right}")
    expected = formulaic.model_matrix(f"log(y) ~ {right}", FRAME)
    assert design.names == tuple(expected.rhs.columns)
    np.testing.assert_allclose(design.matrix(rows), expected.rhs.to_numpy(float), atol=1e-12)
    np.testing.assert_array_equal(design.response_values(rows), np.log(FRAME.y))
    assert (design.response, design.response_column) == ("log(y)", None)


@pytest.mark.parametrize("right", STATEFUL)
def test_counts_give_what_expanded_rows_give(right):
    design, rows = fit(f"y ~ {right}", counts="k")
    expanded = formulaic.model_matrix(right, FRAME.loc[FRAME.index.repeat(FRAME.k)].reset_index())
    np.testing.assert_allclose(np.repeat(design.matrix(rows), FRAME.k, axis=0), expanded, atol=1e-12)


@pytest.mark.parametrize("right", [*STATEFUL, ". - x", "k * x"])
def test_a_saved_design_encodes_new_rows_alike(right):
    design, rows = fit(f"y ~ {right}", categorical=["k"])
    saved = Design.from_json(json.loads(json.dumps(design.to_json(), allow_nan=False)), rows.columns)
    new, _ = select_like(read_table(FRAME[:3]), [rows.column(name) for name in saved.predictor_columns])
    np.testing.assert_array_equal(saved.matrix(new), design.matrix(rows)[:3])


def test_a_new_row_that_cannot_be_encoded_is_all_nan():
    design, rows = fit("y ~ I(log(k) > 0) + g + bs(x, df=4)")
    new = pd.DataFrame({"k": [1, -1, 1, 1, 1], "g": ["a", "a", "z", "a", "a"], "x": [3, 3, 3, 99, None]})
    matrix = design.matrix(select_like(read_table(new), rows.columns[1:])[0])
    assert np.isfinite(matrix[0]).all()
    assert np.isnan(matrix[1:]).all()


@pytest.mark.parametrize(
    "name", ["sigma", "C", "I", "log", "np", "class", "None", "f0", "column0", "Sepal.Length", "µ"]
)
def test_any_column_name_works(name):
    design, rows = fit(f"Y ~ {name} + log({name}) + C(G)", FRAME.rename(columns={"x": name}))
    assert design.names == ("Intercept", name, f"log({name})", "C(g)[T.b]", "C(g)[T.c]")
    np.testing.assert_array_equal(design.matrix(rows)[:, 2], np.log(FRAME.x))


def test_what_a_formula_wants():
    formula = Formula.parse("g ~ . + log(x)", read_table(FRAME), categorical=["K"], exclude=["y"])
    assert formula.wanted == {"g": "either", "x": "number", "dose mg/L": "either", "k": "category"}
    assert formula.predictor_columns == ("x", "dose mg/L", "k")


def test_integers_do_not_overflow():
    design, rows = fit("y ~ 0 + I(t**2)", pd.DataFrame({"y": [1, 2], "t": [10**12, 2 * 10**12]}))
    assert design.matrix(rows).tolist() == [[1e24], [4e24]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y ~ print(x)", "unknown function"),
        ("y ~ np.load(x)", "unknown function"),
        ("y ~ x.sum()", "unknown function"),
        ("y ~ I((x).k)", "not allowed"),
        ("y ~ x[0]", "not allowed"),
        ("y ~ I([x, k])", "not allowed"),
        ("y ~ log(x, k)", "exactly 1 argument"),
        ("y ~ I(x^2)", r"write \*\* instead"),
        ("y ~ x^2", r"write I\(x\*\*2\)"),
        ("y ~ I(x > 1 & k < 2)", "not allowed"),
        ("y ~ I(x * 9**9**9)", "not a finite number"),
        ("y ~ poly(x, 1000000000)", "degree to be a whole number from 1 to 20"),
        ("y ~ poly(x, 10**9)", "options"),
        ("y ~ poly(k, 3)", "more than 3 different values"),
        ("y ~ poly(x, 20):poly(y, 20):bs(x, df=9)", "more than 1,000 coefficients"),
        ("y ~ (" + "+".join(f"I(x + {i})" for i in range(40)) + ")**40", "more than 1,000 coefficients"),
        ("y ~ log(k - 1)", r"Row \d+: 'log\(k - 1\)' is not a finite number where column 'k' is 1"),
        ("y ~ I(1e200 * x):I(1e200 * k)", "not a finite number"),
        ("y ~ log(g)", "column 'g': '.' is not a number"),
        ("y ~ C(g, Treatment('z'))", "no level 'z'"),
        ("y ~ dose mg/L", "backticks"),
        ("y ~ xx", "did you mean 'x'"),
        ("y ~ x | g", "a bar outside a group term"),
        ("y ~ 2 * x", "cannot have '2'"),
        ("y ~ x +", "cannot be read"),
        ("y ~ 0", "no terms"),
        ("y ~ y", "left side only"),
        ("y - x ~ g", "one response"),
        ("x + g", "response ~ predictors"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        fit(text)


def test_a_matrix_past_the_memory_limit_is_refused():
    with pytest.raises(InputError, match="limit is 4 GB"):
        fit("y ~ C(g)", pd.DataFrame({"y": 0.0, "g": np.arange(600_000) % 1000}))


@pytest.mark.parametrize(
    "damage", [{"formula": "y ~ print(x)"}, {"state": {}}, {"state": {"poly(x, 2)": [1]}}, {"names": []}, {"others": 1}]
)
def test_a_saved_design_is_checked(damage):
    design, rows = fit("y ~ poly(x, 2)")
    with pytest.raises(InputError):
        Design.from_json(design.to_json() | damage, rows.columns)


PIECES = [*"xgky.01+-*:/^()~|,`'{}[]= ", "**", "%in%", "2", "1e999", "True", "'a'", "df=", "`dose mg/L`"]
PIECES += [f"{name}(" for name in ("I", "C", "log", "poly", "bs", "scale", "center", "Treatment")]
ARITHMETIC = st.recursive(
    st.sampled_from(["x", "k", "g", "0", "2", "-1", "1e308", "'a'", "[2]", "True"]),
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from(["+", "/", "**", ">", "==", "&"]), inner)
        | st.builds("{}({})".format, st.sampled_from(["log", "center", "scale", "C", "bs"]), inner)
        | st.builds("{}({}, {})".format, st.sampled_from(["poly", "bs", "scale", "C", "power"]), inner, inner)
    ),
    max_leaves=4,
)
TERMS = st.recursive(
    st.sampled_from(["x", "g", "C(k)", ".", "0", "1"]) | ARITHMETIC | ARITHMETIC.map("I({})".format),
    lambda inner: st.builds("({} {} {})".format, inner, st.sampled_from("+-*:/^"), inner),
    max_leaves=4,
)


@settings(max_examples=600)
@given(st.text(max_size=12) | st.lists(st.sampled_from(PIECES), max_size=8).map("".join) | TERMS)
def test_any_formula_gives_a_finite_matrix_or_a_message(right):
    try:
        design, rows = fit(f"y ~ {right}")
    except InputError:
        return
    matrix = design.matrix(rows)
    assert matrix.shape == (40, len(design.names))
    assert np.isfinite(matrix).all()


def learnt(text, frame):
    table = read_table(frame)
    formula = Formula.parse(text, table)
    rows = select(table, formula.wanted)
    return Design.learn(formula, rows), rows


@pytest.mark.parametrize("right", ["x + x*x", "x:x", "k*x*x", "x*(x + k)", "log(x):log(x)"])
def test_a_column_crossed_with_itself_is_refused(right):
    with pytest.raises(InputError, match=r"write I\(x\*\*2\)"):
        Formula.parse(f"y ~ {right}", read_table(FRAME))


@pytest.mark.parametrize("right", ["C(g, Sum)", "C(g, contr.sum) * x", "0 + C(g, Sum)", "C(g, Sum) * C(k, Sum())"])
def test_sum_coding_is_formulaic_s(right):
    frame = pd.DataFrame({"g": list("abc") * 4, "k": [1, 2] * 6, "x": np.arange(12.0) ** 2, "y": np.sin(range(12))})
    design, rows = learnt(f"y ~ {right}", frame)
    expected = formulaic.model_matrix(right, frame)
    assert design.names == tuple(expected.columns)
    np.testing.assert_array_equal(design.matrix(rows), expected)


@pytest.mark.parametrize("right", ["a * b", "a / b", "0 + a:b", "a * b * x", "C(a, Sum) * C(b, Sum)"])
@pytest.mark.parametrize("empty", [("p", "u"), ("q", "u"), ("r", "v")])
def test_an_empty_cell_leaves_a_full_rank_design_of_the_same_span(right, empty):
    cells = [(a, b) for a in "pqr" for b in "uv" if (a, b) != empty] * 3
    frame = pd.DataFrame(cells, columns=["a", "b"]).assign(x=np.sin(range(15)), y=np.cos(range(15)))
    design, rows = learnt(f"y ~ {right}", frame)
    matrix, whole = design.matrix(rows), formulaic.model_matrix(right, frame).to_numpy()
    assert matrix.shape[1] == np.linalg.matrix_rank(matrix) == np.linalg.matrix_rank(np.hstack([matrix, whole]))
    assert f"a {empty[0]!r} and b {empty[1]!r}" in design.notes[0].message

    restored = Design.from_json(json.loads(json.dumps(design.to_json())), rows.columns)
    new = pd.DataFrame([(*empty, 1.0), (*cells[0], 1.0)], columns=["a", "b", "x"])
    new_rows, _ = select_like(read_table(new), [rows.column(name) for name in design.predictor_columns])
    assert np.isnan(restored.matrix(new_rows)).all(axis=1).tolist() == [True, False]
    assert "no row with this combination" in restored.why_undefined(new_rows)[0]


def test_nesting_with_many_unique_inner_labels():
    rooms = np.repeat(np.arange(120), 2)
    frame = pd.DataFrame(
        {"school": [f"s{k // 4}" for k in rooms], "room": [f"r{k}" for k in rooms], "y": np.sin(range(240))}
    )
    design, rows = learnt("y ~ school / room", frame)
    assert len(design.names) == np.linalg.matrix_rank(design.matrix(rows)) == 120


def test_a_spline_says_where_it_is_defined():
    design, rows = learnt("y ~ bs(x, df=4)", pd.DataFrame({"x": np.arange(10.0), "y": np.sin(range(10))}))
    new, _ = select_like(read_table(pd.DataFrame({"x": [4, 12]})), [rows.column("x")])
    assert design.why_undefined(new).tolist() == ["", "'bs(x, df=4)' is defined only from 0 to 9"]
