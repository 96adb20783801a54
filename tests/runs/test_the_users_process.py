"""A fit leaves the process and the machine as it found them."""

import io
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from mle_reference.numerics.one_thread import one_thread
from ppl_models.compile_cache import ensure_writable
from ppl_models.engine.threads import one_blas_thread
from reports import InputError, compare, load
from reports.cli import main


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


@pytest.mark.parametrize("first", [one_thread, one_blas_thread])
@pytest.mark.parametrize("second", [one_thread, one_blas_thread])
def test_limits_on_blas_that_overlap_are_lifted(first, second):
    """As in two threads: the fit that began first also ends first."""
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(1) as other:
        early, late = first(), second()
        early.__enter__()
        other.submit(late.__enter__).result()
        early.__exit__(None, None, None)
        other.submit(late.__exit__, None, None, None).result()
        assert blas_threads() == {2}


def test_fits_in_threads_agree_and_restore_the_compiler(table, fitted):
    with pytensor.config.change_flags(cxx="the user's compiler"), ThreadPoolExecutor(3) as pool:
        tables = list(pool.map(lambda _: compare("linear", table, formula="y ~ x + group").table, range(3)))
        assert pytensor.config.cxx == "the user's compiler"
    for found in tables:
        pd.testing.assert_frame_equal(found, fitted.table)


def test_a_fit_inside_the_users_model_adds_nothing_to_it(table):
    with pm.Model() as own:
        pm.Normal("mu")
        comparison = compare("normal", table, columns=["y"], prior={"mu": "Normal(0, 7.5)"})
        assert comparison.prior_draws["mu"].std() == pytest.approx(7.5, rel=0.15)
        comparison.to_pymc()
    assert list(own.named_vars) == ["mu"]


def test_a_tilde_in_the_compile_folder_is_the_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.setenv("PYTENSOR_FLAGS", "base_compiledir=~/cache")
    ensure_writable()
    assert os.listdir(tmp_path) == ["home"]
    assert (tmp_path / "home/cache").is_dir()


@pytest.mark.parametrize("kind", [">f8", ">f4", ">i4", np.longdouble])
def test_big_endian_and_wide_numbers(kind):
    values = np.array([1, 2, 4, 9, 3])
    frame = pd.DataFrame({"x": values.astype(kind), "unused": values.astype(kind)})
    assert compare("normal", frame, columns=["x"], only="mle").mle["mu"] == pytest.approx(3.8)


def test_redirected_predictions_are_utf_8_whatever_the_code_page(table, tmp_path, monkeypatch, plain_page):
    rows = table.assign(won=table.won.map({0: "Łódź", 1: "東京"}))
    rows.to_csv(tmp_path / "rows.csv", index=False)
    compare("logistic", rows, formula="won ~ x", only="mle", out=tmp_path / "run")
    monkeypatch.setattr("sys.stdout", redirected := io.TextIOWrapper(io.BytesIO(), encoding="cp1252"))
    assert main(["predict", str(tmp_path / "run"), str(tmp_path / "rows.csv")]) == 0
    assert "mle_p[Łódź],mle_p[東京]" in redirected.buffer.getvalue().decode()


def test_a_file_that_another_program_holds_stops_a_refit_before_any_change(
    fitted, quick, tmp_path, monkeypatch, plain_page
):
    """Windows refuses to rename or replace a file that is open."""
    fitted.save(tmp_path)
    rename = Path.rename

    def as_on_windows(path, target):
        if path == tmp_path / "posterior.nc":
            raise PermissionError(13, "The process cannot access the file")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", as_on_windows)
    with pytest.raises(InputError, match=r"posterior\.nc, which another program has open"):
        quick.save(tmp_path)
    assert load(tmp_path).verdict == fitted.verdict
