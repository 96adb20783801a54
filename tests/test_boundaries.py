"""The two sides check each other, so neither may borrow from the other."""

import ast
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
ALLOWED = {
    "mle_reference": {"numpy", "scipy", "numba", "threadpoolctl"},
    "ppl_models": {"numpy", "scipy", "pymc", "pytensor", "nutpie", "arviz_stats", "threadpoolctl"},
}


def imports(package):
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("package", ALLOWED)
def test_each_side_imports_only_its_own_libraries(package):
    used = {name.partition(".")[0] for name in imports(package)}
    assert used - sys.stdlib_module_names - {package} <= ALLOWED[package]


def test_no_solver_is_a_library_optimiser():
    borrowed = {name for name in imports("mle_reference") if name.startswith("scipy.optimize")}
    assert borrowed <= {"scipy.optimize.linprog", "scipy.optimize.nnls", "scipy.optimize.brentq"}


def test_the_oracles_stay_out_of_the_product():
    assert not {name.partition(".")[0] for name in imports("reports")} & {"sklearn", "statsmodels"}
